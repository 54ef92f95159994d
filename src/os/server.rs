//! What only `litesh-serve` needs of the system.

use std::fs::{File, Metadata};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// On Windows, `SO_REUSEADDR` would let another program take a port that is in use.
pub(crate) const MAY_REUSE_ADDRESS: bool = !cfg!(windows);

/// Catches SIGINT and SIGTERM from now on. The result is ready once one has come.
#[cfg(unix)]
pub(crate) fn termination() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
pub(crate) fn termination() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { interrupt.recv().await.unwrap_or_default() })
}

/// From now on, new files and folders are for this user alone. SQLite still gives a journal or a
/// WAL the permissions of its database. On Windows a file has those of its folder.
pub(crate) fn create_files_privately() {
    // SAFETY: it takes an integer and cannot fail.
    #[cfg(unix)]
    unsafe {
        libc::umask(0o077)
    };
}

/// Raises the limit on open descriptors towards `wanted` as far as allowed, and returns it.
#[cfg(unix)]
pub(crate) fn allow_descriptors(wanted: usize) -> usize {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the first call only fills in the struct, and the second only reads it.
    unsafe {
        libc::getrlimit(libc::RLIMIT_NOFILE, &raw mut limit);
        let raised = libc::rlimit {
            rlim_cur: limit.rlim_max.min(wanted as libc::rlim_t),
            ..limit
        };
        if raised.rlim_cur > limit.rlim_cur
            && libc::setrlimit(libc::RLIMIT_NOFILE, &raw const raised) == 0
        {
            limit = raised;
        }
    }
    usize::try_from(limit.rlim_cur).unwrap_or(usize::MAX)
}

#[cfg(not(unix))]
pub(crate) fn allow_descriptors(wanted: usize) -> usize {
    wanted
}

/// Makes the calling thread give way to others, on Linux and macOS.
pub(crate) fn lower_thread_priority() {
    // SAFETY: it takes an integer. On Linux it affects only this thread.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::nice(10)
    };
    // SAFETY: it takes two integers.
    #[cfg(target_os = "macos")]
    unsafe {
        libc::pthread_set_qos_class_self_np(libc::qos_class_t::QOS_CLASS_UTILITY, 0)
    };
}

/// Whether the journals that SQLite creates for this database would not belong to its owner.
/// When it runs as root, SQLite hands them over.
#[cfg(unix)]
pub(crate) fn is_another_users(database: &Path) -> bool {
    // SAFETY: it takes nothing and cannot fail.
    let user = unsafe { libc::geteuid() };
    user != 0 && database.metadata().is_ok_and(|file| file.uid() != user)
}

#[cfg(not(unix))]
pub(crate) fn is_another_users(_: &Path) -> bool {
    false
}

/// Asks without opening the file, since closing it would drop the process's locks on it.
#[cfg(unix)]
pub(crate) fn may_write(path: &Path) -> bool {
    let path = std::ffi::CString::new(super::bytes_of(path));
    // SAFETY: the path is a C string that outlives the call.
    path.is_ok_and(|path| unsafe { libc::access(path.as_ptr(), libc::W_OK) } == 0)
}

#[cfg(not(unix))]
pub(crate) fn may_write(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|file| !file.permissions().readonly())
}

/// Tells a file from another that was put in its place, where the system can.
pub(crate) fn inode(file: &Metadata) -> Option<u64> {
    #[cfg(unix)]
    return Some(file.ino());
    #[cfg(not(unix))]
    {
        let _ = file;
        None
    }
}

/// Gives `new` the owner of `old`, if root is replacing another user's file.
#[cfg(unix)]
pub(crate) fn keep_owner(old: &Path, new: &File) -> io::Result<()> {
    match old.metadata() {
        Ok(old) if old.uid() != 0 && new.metadata()?.uid() == 0 => {
            std::os::unix::fs::fchown(new, Some(old.uid()), None)
        }
        _ => Ok(()),
    }
}

#[cfg(not(unix))]
pub(crate) fn keep_owner(_: &Path, _: &File) -> io::Result<()> {
    Ok(())
}

/// Waits for an exclusive lock on a folder, which lasts until the result is closed. Syncing the
/// result makes a rename in the folder durable.
pub(crate) fn lock_folder(folder: &Path) -> io::Result<File> {
    // Windows cannot lock a folder, so a file in it stands in.
    let file = match cfg!(windows) {
        true => File::create(folder.join(".litesh-lock"))?,
        false => File::open(folder)?,
    };
    file.lock().map(|()| file)
}
