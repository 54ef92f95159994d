//! Full-text indexes that refer to the rows of other tables.

use std::collections::{HashMap, HashSet};

use super::{Kind, Object};
use crate::sql::{Token, tokens, unquote};

/// Where the text of an FTS4 or FTS5 table is, if not in the table itself.
pub(crate) enum Content {
    /// In a table or view, whose column `key` the index refers to.
    External { table: Vec<u8>, key: Vec<u8> },
    /// Nowhere that the schema tells of.
    Absent,
}

impl Object {
    pub fn content(&self) -> Option<Content> {
        let mut words = tokens(&self.sql).filter(|token| !token.is_blank());
        words.find(|word| self.is_virtual() && word.is("USING"))?;
        let module = unquote(words.next()?.text).to_ascii_lowercase();
        let (mut table, mut key) = (None, b"rowid".to_vec());
        for argument in arguments(&self.sql) {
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

/// The items of the first list in parentheses.
fn arguments(sql: &[u8]) -> Vec<&[u8]> {
    let text = |words: &[Token]| Some(&sql[words.first()?.start..words.last()?.end()]);
    let mut words = tokens(sql).filter(|token| !token.is_blank());
    words.find(|token| token.is("("));
    let (mut items, mut item, mut depth) = (Vec::new(), Vec::new(), 0);
    for word in words {
        if depth == 0 && (word.is(",") || word.is(")")) {
            items.extend(text(&std::mem::take(&mut item)));
        } else {
            depth += i32::from(word.is("(")) - i32::from(word.is(")"));
            item.push(word);
        }
    }
    items
}

/// The tables among `objects` whose rowids a full-text index among them may refer to.
pub(super) fn indexed_by_rowid(objects: &[Object]) -> HashSet<Vec<u8>> {
    let is_source = |object: &&Object| object.kind <= Kind::View && !object.is_internal();
    let sources = objects.iter().filter(is_source);
    let sources: HashMap<_, _> = sources
        .map(|it| (it.name.to_ascii_lowercase(), it))
        .collect();
    let is_rowid = |name: &Vec<u8>| [&b"rowid"[..], b"_rowid_", b"oid"].contains(&&name[..]);
    // Each name, and whether a rowid is named on the way to it.
    let mut pending = Vec::new();
    for content in objects.iter().filter_map(Object::content) {
        let Content::External { table, key } = content else {
            // It may be any table, other than FTS4's own.
            let tables = sources.values().map(|object| object.name.clone());
            return tables.filter(|name| !name.ends_with(b"_segdir")).collect();
        };
        pending.push((
            table.to_ascii_lowercase(),
            is_rowid(&key.to_ascii_lowercase()),
        ));
    }
    let (mut found, mut seen) = (HashSet::new(), HashSet::new());
    while let Some((name, by_rowid)) = pending.pop() {
        match sources.get(&name).filter(|_| seen.insert((name, by_rowid))) {
            // Any word of a view may name a table. One too many only costs some bytes.
            Some(view) if view.kind == Kind::View => {
                let words = tokens(&view.sql).map(|word| unquote(word.text).to_ascii_lowercase());
                let words: Vec<_> = words.collect();
                let by_rowid = by_rowid || words.iter().any(is_rowid);
                pending.extend(words.into_iter().map(|word| (word, by_rowid)));
            }
            Some(table) if by_rowid => _ = found.insert(table.name.clone()),
            _ => {}
        }
    }
    found
}
