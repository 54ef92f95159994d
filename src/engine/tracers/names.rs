//! The names that `-vfstrace` prints for SQLite's numbers.

use std::ffi::c_int;

use rusqlite::ffi;

/// The name of the constant among `names` that has the value `code`, or else the number.
macro_rules! name_among {
    ($code:expr, $prefix:literal, $($name:ident)*) => {
        match $code {
            $(ffi::$name => stringify!($name)[$prefix.len()..].to_owned(),)*
            other => other.to_string(),
        }
    };
}

pub(super) fn result(code: c_int) -> String {
    name_among!(code, "",
        SQLITE_OK SQLITE_ERROR SQLITE_PERM SQLITE_BUSY SQLITE_NOMEM SQLITE_READONLY SQLITE_IOERR
        SQLITE_NOTFOUND SQLITE_FULL SQLITE_CANTOPEN SQLITE_PROTOCOL SQLITE_IOERR_READ
        SQLITE_IOERR_SHORT_READ SQLITE_IOERR_WRITE SQLITE_IOERR_FSYNC SQLITE_IOERR_TRUNCATE
        SQLITE_IOERR_FSTAT SQLITE_IOERR_DELETE SQLITE_IOERR_DELETE_NOENT SQLITE_IOERR_LOCK
        SQLITE_READONLY_DIRECTORY SQLITE_READONLY_CANTINIT
    )
}

pub(super) fn lock(level: c_int) -> String {
    name_among!(level, "SQLITE_LOCK_",
        SQLITE_LOCK_NONE SQLITE_LOCK_SHARED SQLITE_LOCK_RESERVED SQLITE_LOCK_PENDING
        SQLITE_LOCK_EXCLUSIVE
    )
}

pub(super) fn file_control(operation: c_int) -> String {
    name_among!(operation, "SQLITE_FCNTL_",
        SQLITE_FCNTL_LOCKSTATE SQLITE_FCNTL_LAST_ERRNO SQLITE_FCNTL_SIZE_HINT
        SQLITE_FCNTL_CHUNK_SIZE SQLITE_FCNTL_SYNC_OMITTED SQLITE_FCNTL_PERSIST_WAL
        SQLITE_FCNTL_OVERWRITE SQLITE_FCNTL_VFSNAME SQLITE_FCNTL_POWERSAFE_OVERWRITE
        SQLITE_FCNTL_PRAGMA SQLITE_FCNTL_BUSYHANDLER SQLITE_FCNTL_TEMPFILENAME
        SQLITE_FCNTL_MMAP_SIZE SQLITE_FCNTL_TRACE SQLITE_FCNTL_HAS_MOVED SQLITE_FCNTL_SYNC
        SQLITE_FCNTL_COMMIT_PHASETWO SQLITE_FCNTL_PDB SQLITE_FCNTL_LOCK_TIMEOUT
        SQLITE_FCNTL_SIZE_LIMIT SQLITE_FCNTL_CKPT_DONE SQLITE_FCNTL_CKPT_START
    )
}

pub(super) fn sync(flags: c_int) -> String {
    let data_only = flags & ffi::SQLITE_SYNC_DATAONLY != 0;
    format!("FULL{}", if data_only { "|DATAONLY" } else { "" })
}

/// One of the locks of a write-ahead log's index.
pub(super) fn shared_lock(offset: c_int) -> String {
    match offset {
        0 => "0(WRITE)".to_owned(),
        1 => "1(CKPT)".to_owned(),
        2 => "2(RECOVER)".to_owned(),
        _ => format!("{offset}(READ{})", offset - 3),
    }
}

pub(super) fn shared_lock_flags(flags: c_int) -> String {
    let names = [
        (ffi::SQLITE_SHM_UNLOCK, "UNLOCK"),
        (ffi::SQLITE_SHM_LOCK, "LOCK"),
        (ffi::SQLITE_SHM_SHARED, "SHARED"),
        (ffi::SQLITE_SHM_EXCLUSIVE, "EXCLUSIVE"),
    ];
    let set = names.iter().filter(|(flag, _)| flags & flag != 0);
    set.map(|(_, name)| *name).collect::<Vec<_>>().join("|")
}
