//! Standard input and output for a protocol's sole use.

use std::fs::File;
use std::io;

use super::files::duplicate;

/// Returns standard input and output, and leaves the rest of the process an empty input and
/// standard error in their places, so that no stray print or read can break the protocol.
pub(crate) fn take() -> io::Result<(File, File)> {
    let streams = (duplicate(io::stdin())?, duplicate(io::stdout())?);
    #[cfg(unix)]
    {
        use std::os::fd::AsRawFd;
        let nothing = File::open("/dev/null")?;
        for (new, standard) in [
            (nothing.as_raw_fd(), libc::STDIN_FILENO),
            (libc::STDERR_FILENO, libc::STDOUT_FILENO),
        ] {
            // SAFETY: both descriptors are open, and the standard one stays open under its number.
            if unsafe { libc::dup2(new, standard) } < 0 {
                return Err(io::Error::last_os_error());
            }
        }
    }
    Ok(streams)
}
