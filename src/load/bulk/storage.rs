//! The settings of the database that rows go into.

use std::path::PathBuf;

use super::bytecode::Bytecode;
use crate::engine::Database;
use crate::guard::with_suffix;
use crate::sql::{quote_name, sql};

/// Below this, `max_page_count` has been set.
const USUAL_MOST_PAGES: i64 = 1 << 30;
/// Below this, `-maxsize` has been set.
const USUAL_LARGEST_IMAGE: i64 = 1 << 30;

pub(super) struct Storage {
    pub has_size_limit: bool,
    /// Without one, a statement that fails is not undone.
    pub has_journal: bool,
    /// Where new pages go, if SQLite will wait for them to reach the disk.
    pub synced_file: Option<PathBuf>,
}

impl Storage {
    /// The settings of the schema that `bytecode` writes to.
    pub fn of(database: &Database, bytecode: &Bytecode) -> Option<Self> {
        let schema = database.schemas().into_iter().nth(bytecode.schema()?)?;
        let pragma = |name| sql!("PRAGMA ", quote_name(&schema), ".", name);
        let modes = database.rows(pragma("journal_mode"), &[], |row| {
            row.value(0).bytes().to_vec()
        });
        let mode = modes.ok()?.pop()?;
        let is_synced = database.integer(pragma("synchronous")).ok()? != Some(0);
        let file = database.file(&schema).filter(|_| is_synced);
        let suffix = if mode == b"wal" { "-wal" } else { "" };
        let most_pages = database.integer(pragma("max_page_count")).ok()??;
        let most_bytes = database.size_limit(&schema, -1);
        Some(Self {
            has_size_limit: most_pages < USUAL_MOST_PAGES
                || (0..USUAL_LARGEST_IMAGE).contains(&most_bytes),
            has_journal: mode != b"off",
            synced_file: file.map(|file| with_suffix(&file, suffix)),
        })
    }
}
