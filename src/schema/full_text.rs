//! Full-text indexes that refer to the rows of other tables.

use std::collections::HashSet;

use super::{Kind, Object, Schema};
use crate::sql::unquote;

/// Where the text of an FTS4 or FTS5 table is, if not in the table itself.
pub(crate) enum Content {
    /// In a table or view, whose column `key` the index refers to.
    External { table: Vec<u8>, key: Vec<u8> },
    /// Nowhere that the schema tells of.
    Absent,
}

impl Object {
    pub fn content(&self) -> Option<Content> {
        let module = self.module()?;
        let (mut table, mut key) = (None, b"rowid".to_vec());
        for argument in self.list().0.iter().filter_map(|words| self.span(words)) {
            let Some(equals) = memchr::memchr(b'=', argument) else {
                continue;
            };
            let name = argument[..equals].trim_ascii_end().to_ascii_lowercase();
            let value = unquote(argument[equals + 1..].trim_ascii_start());
            // FTS5 takes any start of an option's name for the option.
            match &module[..] {
                b"fts4" if name == b"content" => table = Some(value),
                b"fts5" if b"content".starts_with(&name) => table = Some(value),
                b"fts5" if b"content_rowid".starts_with(&name) => key = value,
                _ => {}
            }
        }
        table.map(|table| match table.is_empty() {
            true => Content::Absent,
            false => Content::External { table, key },
        })
    }
}

impl Schema<'_> {
    /// The tables whose rowids a full-text index among `objects` may refer to.
    pub fn indexed_by_rowid(&self, objects: &[&Object]) -> HashSet<&[u8]> {
        let is_rowid = |name: &[u8]| {
            matches!(
                &name.to_ascii_lowercase()[..],
                b"rowid" | b"_rowid_" | b"oid"
            )
        };
        // Each name, and whether a rowid is named on the way to it.
        let mut pending = Vec::new();
        for content in objects.iter().filter_map(|object| object.content()) {
            let Content::External { table, key } = content else {
                // It may be any table, other than SQLite's and FTS4's own.
                let tables = self.all(Kind::Table).filter(|it| !it.is_internal());
                let names = tables.map(|table| &table.name[..]);
                return names.filter(|name| !name.ends_with(b"_segdir")).collect();
            };
            pending.push((table, is_rowid(&key)));
        }
        let (mut found, mut seen) = (HashSet::new(), HashSet::new());
        while let Some((name, by_rowid)) = pending.pop() {
            let object = self.table_or_view(&name);
            match object.filter(|object| seen.insert((&object.name, by_rowid))) {
                // Any word of a view may name a table. One too many only costs some bytes.
                Some(view) if view.kind == Kind::View => {
                    let names = || view.words().map(|word| unquote(word.text));
                    let by_rowid = by_rowid || names().any(|name| is_rowid(&name));
                    pending.extend(names().map(|name| (name, by_rowid)));
                }
                Some(table) if by_rowid => _ = found.insert(&table.name[..]),
                _ => {}
            }
        }
        found
    }
}
