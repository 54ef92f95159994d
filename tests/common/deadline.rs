//! Deadlines that cover every wait: each child has one, and so has the test program itself.

use std::ffi::OsStr;
use std::io::Write;
use std::process::Command;
use std::sync::LazyLock;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

/// Shorter than the test program's, so that a child that hangs fails only its own test.
const CHILD_SECONDS: u32 = 240;
const STALL: Duration = Duration::from_secs(300);

/// Ends the test program unless this is called again within five minutes. Every folder and every
/// child does so; a test that has neither calls it itself.
pub fn watch() {
    static WATCHDOG: LazyLock<Sender<()>> = LazyLock::new(|| {
        let (sender, progress) = mpsc::channel();
        std::thread::spawn(move || {
            while progress.recv_timeout(STALL).is_ok() {}
            // Past the harness, which would capture `eprintln!`.
            let _ = writeln!(std::io::stderr(), "a test has hung for {STALL:?}");
            std::process::exit(101);
        });
        sender
    });
    WATCHDOG.send(()).unwrap();
}

/// The one way for a test to start a program. The child gets the default handling of every signal,
/// whatever `nohup` or a background job passed down, and SIGALRM ends it at its deadline.
pub fn program(name: impl AsRef<OsStr>) -> Command {
    watch();
    let mut command = Command::new(name);
    // No test may write to the real state folder.
    command
        .env("HOME", env!("CARGO_TARGET_TMPDIR"))
        .env_remove("XDG_STATE_HOME");
    // SAFETY: between fork and exec the closure makes only async-signal-safe calls.
    #[cfg(unix)]
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(&mut command, || {
            for signal in 1..32 {
                libc::signal(signal, libc::SIG_DFL);
            }
            let mut none = std::mem::zeroed();
            libc::sigemptyset(&raw mut none);
            libc::sigprocmask(libc::SIG_SETMASK, &raw const none, std::ptr::null_mut());
            libc::alarm(CHILD_SECONDS);
            Ok(())
        });
    }
    command
}
