//! Reads a database many pages at a time while the engine asks for them in order.
//!
//! It wraps the methods of an open file, since a VFS of its own would show in `.vfsname`. What was
//! read ahead is forgotten at every change of a lock, so it never outlasts a transaction.

use std::cell::RefCell;
use std::ffi::{c_int, c_void};
use std::ptr::fn_addr_eq;

use rusqlite::ffi::{self, sqlite3_file, sqlite3_io_methods};

use super::EngineFile;
use crate::engine::Database;

const WINDOW_BYTES: usize = 64 << 10;
const READS_IN_ORDER_FIRST: u32 = 8;

/// The file owns it, and frees it on closing.
#[repr(C)]
struct ReadAhead {
    /// First, so that the file's pointer to them leads here.
    methods: sqlite3_io_methods,
    base: sqlite3_io_methods,
    window: RefCell<Window>,
}

/// Calls a method that was wrapped. It must stand in an `unsafe` block.
macro_rules! call_base {
    ($file:ident, $method:ident $(, $argument:expr)*) => {
        of($file).base.$method.map_or(ffi::SQLITE_IOERR, |method| method($file $(, $argument)*))
    };
}

/// A method that forgets the window and is then passed on.
macro_rules! forgetting {
    ($method:ident $(, $argument:ident: $type:ty)*) => {{
        unsafe extern "C" fn forget(file: *mut sqlite3_file $(, $argument: $type)*) -> c_int {
            // SAFETY: the engine calls it on a wrapped file, and the call is passed on unchanged.
            unsafe {
                of(file).window.borrow_mut().forget();
                call_base!(file, $method $(, $argument)*)
            }
        }
        forget as _
    }};
}

impl Database {
    /// Wraps the main file if it is the usual kind. Other kinds are told apart by their methods.
    pub(in crate::engine) fn read_ahead(&self) {
        let is_usual = || self.vfs(b"main").is_some_and(|vfs| vfs.name == "unix");
        let file = self
            .engine_file(b"main")
            .filter(|_| cfg!(target_os = "linux") && is_usual());
        let Some(file) = file.map(EngineFile::raw) else {
            return;
        };
        // SAFETY: the file is open, and the methods of this VFS have every field.
        let base = unsafe { *(*file).pMethods };
        // With a shared cache, another connection may have been here first.
        if base
            .xClose
            .is_some_and(|theirs| fn_addr_eq(theirs, close as Close))
        {
            return;
        }
        let methods = sqlite3_io_methods {
            xClose: Some(close),
            xRead: Some(read),
            xWrite: Some(write),
            xTruncate: Some(forgetting!(xTruncate, size: i64)),
            xLock: Some(forgetting!(xLock, level: c_int)),
            xUnlock: Some(forgetting!(xUnlock, level: c_int)),
            xShmLock: Some(forgetting!(xShmLock, first: c_int, count: c_int, flags: c_int)),
            ..base
        };
        let window = RefCell::default();
        let wrapper = Box::new(ReadAhead {
            methods,
            base,
            window,
        });
        // SAFETY: the file is open and idle.
        unsafe { (*file).pMethods = Box::into_raw(wrapper).cast() };
    }
}

type Close = unsafe extern "C" fn(*mut sqlite3_file) -> c_int;

unsafe extern "C" fn close(file: *mut sqlite3_file) -> c_int {
    // SAFETY: the engine closes a file once, and then uses none of its methods.
    unsafe {
        let wrapper = (*file).pMethods.cast::<ReadAhead>().cast_mut();
        let code = call_base!(file, xClose);
        drop(Box::from_raw(wrapper));
        code
    }
}

/// # Safety
/// `read_ahead` wrapped the file, which is open for `'a`.
unsafe fn of<'a>(file: *mut sqlite3_file) -> &'a ReadAhead {
    // SAFETY: the caller's promise.
    unsafe { &*(*file).pMethods.cast() }
}

unsafe extern "C" fn read(
    file: *mut sqlite3_file,
    into: *mut c_void,
    length: c_int,
    offset: i64,
) -> c_int {
    let fill = |bytes: &mut [u8]| {
        let (into, length) = (bytes.as_mut_ptr().cast(), bytes.len() as c_int);
        // SAFETY: the file is wrapped and open, and the buffer has the length given.
        unsafe { call_base!(file, xRead, into, length, offset) == ffi::SQLITE_OK }
    };
    // SAFETY: the engine calls it on a wrapped file, with room for `length` bytes.
    unsafe {
        match of(file)
            .window
            .borrow_mut()
            .read(offset, length as usize, fill)
        {
            Some(bytes) => into.copy_from_nonoverlapping(bytes.as_ptr().cast(), bytes.len()),
            None => return call_base!(file, xRead, into, length, offset),
        }
    }
    ffi::SQLITE_OK
}

unsafe extern "C" fn write(
    file: *mut sqlite3_file,
    from: *const c_void,
    length: c_int,
    offset: i64,
) -> c_int {
    // SAFETY: the engine calls it on a wrapped file, and the call is passed on unchanged.
    unsafe {
        of(file).window.borrow_mut().note_write(offset, length);
        call_base!(file, xWrite, from, length, offset)
    }
}

/// A copy of the part of the file that a scan is about to read.
#[derive(Default)]
struct Window {
    bytes: Vec<u8>,
    /// Where they lie in the file; empty if they are not to be used.
    held: std::ops::Range<i64>,
    /// The end of the last read.
    next: i64,
    reads_in_order: u32,
}

impl Window {
    fn forget(&mut self) {
        (self.held, self.reads_in_order) = (0..0, 0);
    }

    fn note_write(&mut self, offset: i64, length: c_int) {
        if offset < self.held.end && offset + i64::from(length) > self.held.start {
            self.forget();
        }
    }

    /// `None` leaves the read to the file, which then also reports any error. `fill` reads from
    /// `offset` on, and tells whether it got everything.
    fn read(
        &mut self,
        offset: i64,
        length: usize,
        fill: impl FnOnce(&mut [u8]) -> bool,
    ) -> Option<&[u8]> {
        let end = offset + length as i64;
        // A scan steps over the odd page of another tree.
        let is_in_order = (0..=length as i64).contains(&(offset - self.next));
        self.next = end;
        if !is_in_order || length > WINDOW_BYTES / 4 {
            self.forget();
            return None;
        }
        self.reads_in_order = self.reads_in_order.saturating_add(1);
        if end > self.held.end {
            (self.reads_in_order > READS_IN_ORDER_FIRST).then_some(())?;
            self.bytes.resize(WINDOW_BYTES, 0);
            if !fill(&mut self.bytes) {
                self.forget();
                return None;
            }
            self.held = offset..offset + WINDOW_BYTES as i64;
        }
        self.bytes
            .get((offset - self.held.start) as usize..)?
            .get(..length)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::engine::{Access, Open};
    use crate::os::bytes_of;

    #[test]
    fn the_window_gives_what_the_file_holds() {
        let mut random = fastrand::Rng::with_seed(4);
        let mut file: Vec<u8> = (0..400_000).map(|_| random.u8(..)).collect();
        let (mut window, mut at, mut served) = (Window::default(), 0, 0);
        for _ in 0..20_000 {
            let length = [1024, 100, 32_768][random.usize(..100).saturating_sub(97)];
            match random.u8(..60) {
                0 => at = random.usize(..file.len()),
                1..5 => at += length,
                5..9 => {
                    let near = (at + random.usize(..80_000)).saturating_sub(10_000) % 399_000;
                    random.fill(&mut file[near..near + 1000]);
                    window.note_write(near as i64, 1000);
                }
                _ => {}
            }
            let part = |length| file.get(at..at + length);
            let fill = |into: &mut [u8]| {
                part(into.len())
                    .map(|part| into.copy_from_slice(part))
                    .is_some()
            };
            if let Some(bytes) = window.read(at as i64, length, fill) {
                assert!(Some(bytes) == part(length));
                served += 1;
            }
            at = (at + length) % file.len();
        }
        assert!(served > 2000, "{served}");
    }

    #[test]
    fn a_scan_that_resumes_sees_what_another_connection_wrote() {
        for journal in ["delete", "wal"] {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("a.db");
            let open = Open::named(bytes_of(&path), Access::Create);
            let [reader, writer] = [(); 2].map(|()| Database::open(&Arc::default(), open).unwrap());
            let fill = "CREATE TABLE t(n, padding);
                WITH n(i) AS (VALUES(1) UNION ALL SELECT i + 1 FROM n WHERE i < 300)
                INSERT INTO t SELECT 10, zeroblob(3000) FROM n; PRAGMA wal_checkpoint(TRUNCATE)";
            writer
                .execute(format!("PRAGMA journal_mode = {journal}; {fill}"))
                .unwrap();
            for round in 0..9 {
                let part = format!(
                    "SELECT max(n) + min(n) FROM t WHERE rowid > {} AND rowid < {}",
                    round * 30,
                    round * 30 + 30
                );
                assert_eq!(reader.integer(part).unwrap(), Some(2 * (10 + round)));
                writer
                    .execute("UPDATE t SET n = n + 1; PRAGMA wal_checkpoint(TRUNCATE)")
                    .unwrap();
            }
        }
    }
}
