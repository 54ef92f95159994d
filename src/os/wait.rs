//! Waiting for input with a timeout, so that the caller can check for a cancel.

use std::fs::File;
use std::time::Duration;

/// Whether `wait_readable` can tell. Elsewhere it always answers `Ready`.
pub(crate) const CAN_WAIT: bool = cfg!(unix);

#[cfg_attr(not(unix), expect(dead_code, reason = "only Unix can wait"))]
pub(crate) enum Readiness {
    /// A read will not block. It may report the end or an error.
    Ready,
    TimedOut,
    Signalled,
}

#[cfg(unix)]
pub(crate) fn wait_readable(file: &File, timeout: Duration) -> Readiness {
    use std::os::fd::AsRawFd;
    let mut watched = libc::pollfd {
        fd: file.as_raw_fd(),
        events: libc::POLLIN,
        revents: 0,
    };
    let millis = i32::try_from(timeout.as_millis()).unwrap_or(i32::MAX);
    // SAFETY: the pointer is to one `pollfd` that outlives the call.
    match unsafe { libc::poll(&raw mut watched, 1, millis) } {
        0 => Readiness::TimedOut,
        -1 if std::io::Error::last_os_error().kind() == std::io::ErrorKind::Interrupted => {
            Readiness::Signalled
        }
        _ => Readiness::Ready,
    }
}

#[cfg(not(unix))]
pub(crate) fn wait_readable(_: &File, _: Duration) -> Readiness {
    Readiness::Ready
}
