//! A database held in memory as the image of a file.

use rusqlite::ffi;

use super::Database;
use crate::error::Failed;

impl Database {
    /// Replaces `main` with `size` bytes that `fill` supplies. It may grow to `most` bytes.
    pub fn load_image(
        &self,
        size: u64,
        most: Option<i64>,
        fill: impl FnOnce(&mut [u8]) -> Result<(), Failed>,
    ) -> Result<(), Failed> {
        let mut flags = ffi::SQLITE_DESERIALIZE_FREEONCLOSE | ffi::SQLITE_DESERIALIZE_RESIZEABLE;
        if self.is_readonly("main") || self.guard().is_readonly() {
            flags |= ffi::SQLITE_DESERIALIZE_READONLY;
        }
        let size = usize::try_from(size).map_err(|_| self.guard().out_of_memory())?;
        let (handle, main) = (self.handle(), c"main".as_ptr());
        // SAFETY: the allocation holds `size` bytes, zeroed before they are lent. SQLite
        // takes it over, and frees it even if it fails.
        unsafe {
            let image = ffi::sqlite3_malloc64(size.max(1) as u64).cast::<u8>();
            if image.is_null() {
                return Err(self.guard().out_of_memory());
            }
            image.write_bytes(0, size);
            let bytes = std::slice::from_raw_parts_mut(image, size);
            fill(bytes).inspect_err(|_| ffi::sqlite3_free(image.cast()))?;
            // An image has no write-ahead log, and SQLite refuses one whose header says so.
            if let Some(versions @ [2, 2]) = bytes.get_mut(18..20) {
                versions.fill(1);
            }
            // SQLite attaches the image, which is not the user's ATTACH.
            self.hooks.authorizer.housekeeping.set(true);
            let code =
                ffi::sqlite3_deserialize(handle, main, image, size as i64, size as i64, flags);
            self.hooks.authorizer.housekeeping.set(false);
            self.check(code)?;
        }
        if let Some(most) = most {
            self.size_limit(b"main", most);
        }
        Ok(())
    }
}
