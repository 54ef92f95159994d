//! Faults, on the real program: it loses nothing, and never reports success after a failure.

#![cfg(unix)]

mod bounds;
#[path = "../common/mod.rs"]
mod common;
mod damage;
mod disks;
mod kills;
mod signals;

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Command};

use common::{Folder, Ran};

/// SQL that gives the table `t` the rows 1 to `rows`, of about 100 bytes each.
fn table_of(rows: u32) -> String {
    format!(
        "CREATE TABLE t(id INTEGER PRIMARY KEY, body TEXT);
         INSERT INTO t SELECT value, format('%0100d', value) FROM generate_series(1, {rows});"
    )
}

fn csv_of(rows: u32) -> String {
    (1..=rows)
        .map(|id| format!("{},{id:0100}\n", id + 1_000_000))
        .collect()
}

/// The number of rows in `t`, after checking that the database is sound.
#[track_caller]
fn sound_rows(folder: &Folder, database: &str) -> u32 {
    let printed = folder
        .run(&[database, "PRAGMA integrity_check", "SELECT count(*) FROM t"])
        .ok();
    let count = printed
        .strip_prefix("ok\n")
        .unwrap_or_else(|| panic!("{printed}"));
    count.trim().parse().unwrap()
}

fn file_names(folder: &Folder) -> Vec<String> {
    let entries = folder.path().read_dir().unwrap();
    let mut names: Vec<_> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

enum Cap {
    FileSize,
    Memory,
    Stack,
}

fn capped(mut command: Command, cap: Cap, bytes: libc::rlim_t) -> Command {
    let resource = match cap {
        Cap::FileSize => libc::RLIMIT_FSIZE,
        Cap::Memory => libc::RLIMIT_DATA,
        Cap::Stack => libc::RLIMIT_STACK,
    };
    let limit = libc::rlimit {
        rlim_cur: bytes,
        rlim_max: bytes,
    };
    // SAFETY: the closure makes one system call, which is safe between fork and exec.
    unsafe {
        command.pre_exec(move || match libc::setrlimit(resource, &limit) {
            0 => Ok(()),
            _ => Err(std::io::Error::last_os_error()),
        })
    };
    command
}

fn run(mut command: Command, input: impl AsRef<[u8]>) -> Ran {
    common::finish(command.spawn().unwrap(), input.as_ref())
}

/// A shell that is kept running, with its input open.
struct Session {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Session {
    /// Returns once `script` has run.
    fn after(folder: &Folder, database: &str, script: &str) -> Self {
        let mut child = folder.command(&["-bail", database]).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let mut session = Self { child, output };
        session.send(&format!("{script}\n.print ready\n"));
        session.wait_for("ready");
        session
    }

    fn send(&mut self, text: &str) {
        self.child
            .stdin
            .as_mut()
            .unwrap()
            .write_all(text.as_bytes())
            .unwrap();
    }

    fn wait_for(&mut self, start: &str) {
        let found = self
            .output
            .by_ref()
            .lines()
            .any(|line| line.unwrap().starts_with(start));
        assert!(found, "it ended before {start:?}");
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
