//! Runs the real program in a folder of its own.

#![allow(dead_code, reason = "each test program uses a different part")]

mod deadline;

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub use deadline::{program, watch};

pub const LITESH: &str = env!("CARGO_BIN_EXE_litesh");

/// A scratch folder, which is also the program's working and home folder.
pub struct Folder {
    _folder: tempfile::TempDir,
    path: PathBuf,
}

#[derive(Debug)]
pub struct Ran {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// `None` if a signal ended it.
    pub status: Option<i32>,
}

impl Folder {
    pub fn new() -> Self {
        watch();
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().canonicalize().unwrap();
        Self {
            _folder: folder,
            path,
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.join(name).parent().unwrap()).unwrap();
        std::fs::write(self.join(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.join(name)).unwrap()
    }

    /// A program, set to run here in a bare environment with all three streams piped.
    pub fn program(&self, name: impl AsRef<OsStr>) -> Command {
        let mut command = program(name);
        command
            .current_dir(&self.path)
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap_or_default())
            .envs([("LANG", "C.UTF-8"), ("TZ", "UTC")])
            .env("HOME", &self.path)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn command(&self, arguments: &[impl AsRef<OsStr>]) -> Command {
        let mut command = self.program(LITESH);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::arg0(&mut command, "litesh");
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.script(arguments, "")
    }

    pub fn script(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
        finish(self.command(arguments).spawn().unwrap(), input.as_ref())
    }
}

/// Feeds `input` to `child`, and waits for it.
pub fn finish(mut child: Child, input: &[u8]) -> Ran {
    let stdin = child.stdin.take();
    let output = std::thread::scope(|scope| {
        // The program may rightly stop before it has read everything.
        scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input)));
        child.wait_with_output().unwrap()
    });
    Ran {
        stdout: output.stdout,
        stderr: output.stderr,
        status: output.status.code(),
    }
}

impl Ran {
    pub fn out(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    pub fn err(&self) -> String {
        String::from_utf8_lossy(&self.stderr).into_owned()
    }

    /// Standard output, after checking that it succeeded and printed no error.
    #[track_caller]
    pub fn ok(&self) -> String {
        assert_eq!((self.status, &*self.err()), (Some(0), ""), "{}", self.out());
        self.out()
    }

    /// Checks that it failed with status 1 and a message that holds `cause`.
    #[track_caller]
    pub fn fails_with(&self, cause: &str) -> &Self {
        assert!(
            self.err().contains(cause),
            "no {cause:?} in {:?}",
            self.err()
        );
        assert_eq!(self.status, Some(1), "{}", self.err());
        self
    }
}

/// Waits, for longer than any sound machine needs, until `condition` holds.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(
            start.elapsed() < Duration::from_secs(60),
            "still waiting for {what}"
        );
        std::thread::sleep(Duration::from_millis(2));
    }
}

#[cfg(unix)]
pub fn signal(child: &Child, signal: i32) {
    // SAFETY: sends a signal to a child that has not been waited for.
    unsafe { libc::kill(child.id() as i32, signal) };
}
