//! Replacements for the system calls through which SQLite's Unix VFS opens, closes and removes files.

#![cfg_attr(not(unix), allow(dead_code, reason = "only Unix has these calls"))]

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::path::Path;

/// Whether SQLite's calls can be replaced on this system.
pub(crate) const CAN_REPLACE: bool = cfg!(unix);

/// A function that SQLite casts back to the type of the call that it replaces.
pub(crate) type SystemCall = unsafe extern "C" fn();

/// A call of `open`.
pub(crate) struct OpenCall<'a> {
    pub path: &'a Path,
    pub writes: bool,
    pub creates: bool,
    /// The file must be a new one.
    pub is_exclusive: bool,
    /// The same request, for opening through a folder's handle.
    pub options: cap_std::fs::OpenOptions,
    /// Makes the call as SQLite wrote it.
    pub original: &'a dyn Fn() -> io::Result<File>,
}

pub(crate) trait FileCalls {
    fn open(call: &OpenCall<'_>) -> io::Result<File>;
    fn unlink(path: &Path) -> io::Result<()>;
}

/// The calls that lead to `T`, by name. They also keep the rule in `descriptor`.
#[cfg(unix)]
pub(crate) fn replacements<T: FileCalls>() -> Vec<(&'static CStr, SystemCall)> {
    use std::ffi::{c_char, c_int};
    use std::mem::transmute;
    use std::os::fd::FromRawFd;

    use cap_std::fs::{OpenOptions, OpenOptionsExt};

    use super::{descriptor, path_of};

    fn status(result: io::Result<c_int>) -> c_int {
        result.unwrap_or_else(|error| {
            errno::set_errno(errno::Errno(error.raw_os_error().unwrap_or(libc::EACCES)));
            -1
        })
    }

    unsafe extern "C" fn open<T: FileCalls>(
        name: *const c_char,
        flags: c_int,
        mode: c_int,
    ) -> c_int {
        // SAFETY: SQLite passes a C string.
        let path = path_of(unsafe { CStr::from_ptr(name) }.to_bytes());
        // SAFETY: these are SQLite's own arguments, and nothing else owns the new descriptor.
        let original = || unsafe {
            match libc::open(name, flags, mode) {
                -1 => Err(io::Error::last_os_error()),
                descriptor => Ok(File::from_raw_fd(descriptor)),
            }
        };
        let writes = flags & libc::O_ACCMODE != libc::O_RDONLY;
        let mut options = OpenOptions::new();
        options
            .read(true)
            .write(writes)
            .custom_flags(flags & (libc::O_CREAT | libc::O_EXCL))
            .mode(mode as u32);
        let call = OpenCall {
            path: &path,
            writes,
            creates: flags & libc::O_CREAT != 0,
            is_exclusive: flags & libc::O_EXCL != 0,
            options,
            original: &original,
        };
        status(T::open(&call).and_then(|file| descriptor::give_to_sqlite(file, &path)))
    }

    unsafe extern "C" fn close(descriptor: c_int) -> c_int {
        // SAFETY: SQLite gives up a descriptor that it has open.
        status(descriptor::close(unsafe { File::from_raw_fd(descriptor) }).map(|()| 0))
    }

    unsafe extern "C" fn unlink<T: FileCalls>(name: *const c_char) -> c_int {
        // SAFETY: SQLite passes a C string.
        let path = path_of(unsafe { CStr::from_ptr(name) }.to_bytes());
        status(T::unlink(&path).map(|()| 0))
    }

    let calls = [
        (c"open", open::<T> as *const ()),
        (c"close", close as *const ()),
        (c"unlink", unlink::<T> as *const ()),
    ];
    // SAFETY: each is a function, which SQLite calls with the type that it has above.
    let erase = |(name, call)| (name, unsafe { transmute::<*const (), SystemCall>(call) });
    calls.map(erase).into()
}

#[cfg(not(unix))]
pub(crate) fn replacements<T: FileCalls>() -> Vec<(&'static CStr, SystemCall)> {
    Vec::new()
}
