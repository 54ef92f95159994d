//! SIGTERM and SIGHUP, which ctrlc cannot tell apart from Ctrl-C.

use std::sync::atomic::{AtomicI32, Ordering};

static TERMINATION: AtomicI32 = AtomicI32::new(0);

/// The signal that asked this process to end, if one has.
pub(crate) fn termination() -> Option<i32> {
    Some(TERMINATION.load(Ordering::SeqCst)).filter(|&signal| signal != 0)
}

/// Turns SIGTERM and SIGHUP into a noted Ctrl-C, so that work stops by the one way there is.
/// Also makes a file size limit a write error that can be reported, and not a sudden death.
#[cfg(unix)]
pub(crate) fn catch_termination() {
    extern "C" fn note(signal: libc::c_int) {
        TERMINATION.store(signal, Ordering::SeqCst);
        // SAFETY: `raise` is async-signal-safe.
        unsafe { libc::raise(libc::SIGINT) };
    }
    extern "C" fn carry_on(_: libc::c_int) {}

    type Handler = extern "C" fn(libc::c_int);
    let handlers: [(_, Handler); 3] = [
        (libc::SIGTERM, note),
        (libc::SIGHUP, note),
        (libc::SIGXFSZ, carry_on),
    ];
    for (signal, handler) in handlers {
        // SAFETY: the handlers do only what a signal handler may.
        unsafe {
            // Under nohup the signal is ignored, and stays so.
            if libc::signal(signal, handler as libc::sighandler_t) == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
    }
}

#[cfg(not(unix))]
pub(crate) fn catch_termination() {}

/// Ends the process: by the signal that asked for it, so that the parent sees the true cause,
/// or else with `status`.
pub(crate) fn exit_at_once(status: i32) -> ! {
    #[cfg(unix)]
    if let Some(signal) = termination() {
        // SAFETY: restoring a default action and raising a signal touch no memory.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    std::process::exit(status)
}
