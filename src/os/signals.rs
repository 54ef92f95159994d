//! SIGTERM and SIGHUP, which ctrlc cannot tell apart from Ctrl-C.

use std::sync::atomic::{AtomicI32, Ordering};

static TERMINATION: AtomicI32 = AtomicI32::new(0);

/// The signal that asked this process to end, if one has.
pub(crate) fn termination() -> Option<i32> {
    Some(TERMINATION.load(Ordering::SeqCst)).filter(|&signal| signal != 0)
}

/// Records SIGTERM and SIGHUP and raises SIGINT, so that they cancel work just as Ctrl-C does.
/// SIGXFSZ is ignored, so that a file size limit becomes a write error that can be reported.
/// The other fatal signals that a process may be sent restore the terminal first.
#[cfg(unix)]
pub(crate) fn catch_termination() {
    /// Longer than the grace that Ctrl-C gives.
    const FORCE_EXIT_SECONDS: libc::c_uint = 4;

    extern "C" fn interrupt(signal: libc::c_int) {
        let is_first = TERMINATION.swap(signal, Ordering::SeqCst) == 0;
        // SAFETY: all three functions are async-signal-safe, and so is the handler.
        unsafe {
            // Restoring the terminal would otherwise suspend a background job.
            libc::signal(libc::SIGTTOU, libc::SIG_IGN);
            // SIGINT may be blocked, or be the line editor's while that waits for a second key.
            if is_first {
                libc::signal(libc::SIGALRM, force_exit as Handler as libc::sighandler_t);
                libc::alarm(FORCE_EXIT_SECONDS);
            }
            libc::raise(libc::SIGINT);
        }
    }
    extern "C" fn force_exit(_: libc::c_int) {
        super::terminal::restore();
        end_by_signal();
        // SAFETY: `_exit` is async-signal-safe. A container's PID 1 survives its own signal.
        unsafe { libc::_exit(1) };
    }
    extern "C" fn restore_and_die(signal: libc::c_int) {
        // SAFETY: both functions are async-signal-safe. The signal arrives once the handler returns.
        unsafe {
            libc::signal(libc::SIGTTOU, libc::SIG_IGN);
            super::terminal::restore();
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    extern "C" fn ignore(_: libc::c_int) {}

    type Handler = extern "C" fn(libc::c_int);
    let handlers: [(_, Handler); _] = [
        (libc::SIGTERM, interrupt),
        (libc::SIGHUP, interrupt),
        (libc::SIGXFSZ, ignore),
        (libc::SIGQUIT, restore_and_die),
        (libc::SIGABRT, restore_and_die),
        (libc::SIGALRM, restore_and_die),
        (libc::SIGUSR1, restore_and_die),
        (libc::SIGUSR2, restore_and_die),
        (libc::SIGXCPU, restore_and_die),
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
    end_by_signal();
    std::process::exit(status)
}

#[cfg(unix)]
fn end_by_signal() {
    if let Some(signal) = termination() {
        // SAFETY: restoring a default action and raising a signal touch no memory.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
}
