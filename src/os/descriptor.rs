//! Closing files without releasing SQLite's locks.
//!
//! On POSIX systems, closing any descriptor of a file releases every lock that the process holds
//! on that file. So one rule covers the whole process: while SQLite has a file open, no other
//! descriptor of that file is closed. It is parked instead, handed out again when the file is next
//! opened, and closed together with SQLite's last one. Windows locks belong to one handle, and
//! need none of this.

use std::fs::File;
use std::io;
use std::ops::Deref;

pub(super) use system::close;
#[cfg(unix)]
pub(super) use system::give_to_sqlite;
pub(crate) use system::{is_open_in_sqlite, reuse_parked};

/// An open file that is closed by the rule above.
pub(crate) struct Descriptor(Option<File>);

impl Descriptor {
    /// Nothing may use it afterwards.
    pub fn close(&mut self) -> io::Result<()> {
        self.0.take().map_or(Ok(()), close)
    }
}

impl From<File> for Descriptor {
    fn from(file: File) -> Self {
        Self(Some(file))
    }
}

impl Deref for Descriptor {
    type Target = File;

    fn deref(&self) -> &File {
        self.0.as_ref().expect("the descriptor is open")
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        let _ = self.close();
    }
}

#[cfg(unix)]
mod system {
    use std::collections::BTreeMap;
    use std::io::Seek;
    use std::os::fd::{AsRawFd, IntoRawFd, RawFd};
    use std::path::Path;
    use std::sync::Mutex;

    use cap_std::fs::{Metadata, MetadataExt};

    use super::*;
    use crate::os::{bytes_of, lock, path_of};

    #[derive(Default)]
    struct Descriptors {
        /// Never empty.
        in_sqlite: Vec<RawFd>,
        parked: Vec<File>,
        is_shm: bool,
    }

    /// By device and inode, which no name or link disguises.
    static OPEN_IN_SQLITE: Mutex<BTreeMap<(u64, u64), Descriptors>> = Mutex::new(BTreeMap::new());

    fn identity(file: &Metadata) -> (u64, u64) {
        (file.dev(), file.ino())
    }

    pub(crate) fn is_open_in_sqlite(file: &Metadata) -> bool {
        lock(&OPEN_IN_SQLITE).contains_key(&identity(file))
    }

    /// Gives `file`, opened at `path`, to SQLite, which must hand it back to `close`.
    ///
    /// The `-shm` file of an open database is refused a second time. SQLite shares one descriptor
    /// for it, so this would be an attempt to use it as a database, whose unlocking covers every byte.
    pub(in crate::os) fn give_to_sqlite(file: File, path: &Path) -> io::Result<RawFd> {
        let metadata = Metadata::from_file(&file)?;
        if !metadata.is_file() {
            return Ok(file.into_raw_fd());
        }
        let is_shm = (bytes_of(path).strip_suffix(b"-shm"))
            .and_then(|database| path_of(database).metadata().ok())
            .is_some_and(|database| is_open_in_sqlite(&Metadata::from_just_metadata(database)));
        let mut open = lock(&OPEN_IN_SQLITE);
        let descriptors = open.entry(identity(&metadata)).or_default();
        if (is_shm || descriptors.is_shm) && !descriptors.in_sqlite.is_empty() {
            descriptors.parked.push(file);
            return Err(io::Error::from_raw_os_error(libc::EBUSY));
        }
        descriptors.is_shm = is_shm;
        descriptors.in_sqlite.push(file.as_raw_fd());
        Ok(file.into_raw_fd())
    }

    /// A parked descriptor of the file that `find` describes, to use in place of a new one.
    /// Otherwise a loop that reads the open database would run out of descriptors.
    pub(crate) fn reuse_parked(
        find: impl FnOnce() -> io::Result<Metadata>,
        writable: bool,
    ) -> Option<File> {
        let is_any_parked = (lock(&OPEN_IN_SQLITE).values()).any(|open| !open.parked.is_empty());
        let wanted = identity(&is_any_parked.then(find)?.ok()?);
        let access = if writable {
            libc::O_RDWR
        } else {
            libc::O_RDONLY
        };
        // SAFETY: the call only reads the flags of an open descriptor.
        let flags = |file: &File| unsafe { libc::fcntl(file.as_raw_fd(), libc::F_GETFL) };
        let mut open = lock(&OPEN_IN_SQLITE);
        let parked = &mut open.get_mut(&wanted)?.parked;
        let index = parked.iter().position(|mut file| {
            flags(file) & (libc::O_ACCMODE | libc::O_APPEND) == access && file.rewind().is_ok()
        })?;
        Some(parked.swap_remove(index))
    }

    pub(in crate::os) fn close(file: File) -> io::Result<()> {
        let Some(metadata) = Metadata::from_file(&file).ok().filter(Metadata::is_file) else {
            return close_now(file);
        };
        // Held until the file is closed, so that SQLite cannot open and lock it in between.
        let mut open = lock(&OPEN_IN_SQLITE);
        if let Some(descriptors) = open.get_mut(&identity(&metadata)) {
            descriptors.in_sqlite.retain(|&fd| fd != file.as_raw_fd());
            if !descriptors.in_sqlite.is_empty() {
                descriptors.parked.push(file);
                return Ok(());
            }
            open.remove(&identity(&metadata));
        }
        // Nobody can open a file that has no name, and freeing a large one is slow.
        if metadata.nlink() == 0 {
            drop(open);
        }
        close_now(file)
    }

    /// Unlike dropping the file, this reports an error.
    fn close_now(file: File) -> io::Result<()> {
        // SAFETY: the descriptor is ours, and `into_raw_fd` keeps it from being closed twice.
        match unsafe { libc::close(file.into_raw_fd()) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

#[cfg(not(unix))]
mod system {
    use cap_std::fs::Metadata;

    use super::*;

    pub(crate) fn is_open_in_sqlite(_: &Metadata) -> bool {
        false
    }

    pub(crate) fn reuse_parked(_: impl FnOnce() -> io::Result<Metadata>, _: bool) -> Option<File> {
        None
    }

    pub(in crate::os) fn close(_: File) -> io::Result<()> {
        Ok(())
    }
}
