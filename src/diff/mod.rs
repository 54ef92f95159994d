//! What differs between two databases, as a report or as the SQL that turns one into the other.

mod patch;
mod report;
mod rows;

use std::collections::{HashMap, HashSet};

pub(crate) use patch::patch;
pub(crate) use report::report;

use crate::dump::{Content, Kind, Object, SETTINGS, Table, listed};
use crate::engine::Database;
use crate::engine::backup::Snapshot;
use crate::engine::inspect::TableKind;
use crate::error::Failed;
use crate::render::sql_literal;
use crate::rows::Value;

/// The main schema of one of the two databases, as it stood when the comparison began.
struct Side<'a> {
    database: &'a Database,
    objects: Vec<Object>,
    places: HashMap<Identity, usize>,
    /// The tables in which virtual tables keep their data.
    shadows: HashSet<Vec<u8>>,
    _snapshot: Snapshot<'a>,
}

type Identity = (Kind, Vec<u8>);

fn identity(kind: Kind, name: &[u8]) -> Identity {
    (kind, name.to_ascii_lowercase())
}

impl<'a> Side<'a> {
    fn read(database: &'a Database) -> Result<Self, Failed> {
        let _snapshot = database.snapshot(b"main")?;
        let objects = Object::all(database)?;
        let places = objects
            .iter()
            .map(|object| identity(object.kind, &object.name))
            .zip(0..)
            .collect();
        let tables = database.table_kinds()?.into_iter();
        let shadows = tables
            .filter_map(|(name, kind)| (kind == TableKind::Shadow).then_some(name))
            .collect();
        Ok(Self {
            database,
            objects,
            places,
            shadows,
            _snapshot,
        })
    }

    /// The objects that a user made.
    fn own(&self) -> impl DoubleEndedIterator<Item = &Object> {
        let is_shadow =
            |object: &Object| object.kind == Kind::Table && self.shadows.contains(&object.name);
        self.objects
            .iter()
            .filter(move |object| !object.is_internal() && !is_shadow(object))
    }

    fn own_of(&self, kind: Kind) -> impl DoubleEndedIterator<Item = &Object> {
        self.own().filter(move |object| object.kind == kind)
    }

    fn find(&self, kind: Kind, name: &[u8]) -> Option<&Object> {
        self.places
            .get(&identity(kind, name))
            .map(|&place| &self.objects[place])
    }

    /// Whether this side defines `object` in the same words.
    fn has(&self, object: &Object) -> bool {
        let own = self.find(object.kind, &object.name);
        own.is_some_and(|own| own.sql.trim_ascii_end() == object.sql.trim_ascii_end())
    }

    fn shadows_of<'s>(&'s self, owner: &'s Object) -> impl Iterator<Item = &'s Object> {
        let is_its = move |object: &&Object| {
            object.is_named_after(owner)
                && !object.name[owner.name.len() + 1..].contains(&b'_')
                && self.shadows.contains(&object.name)
        };
        self.objects.iter().filter(is_its)
    }

    /// Where the rows of a table are.
    fn storage(&self, table: &Object) -> Storage {
        if !table.is_virtual() {
            return Storage::Own;
        }
        match table.content() {
            _ if self.shadows_of(table).next().is_none() => Storage::Outside,
            None => Storage::Own,
            Some(Content::Absent) => Storage::IndexOnly,
            Some(Content::External { .. }) => Storage::Derived,
        }
    }

    fn table(&self, object: &Object) -> Result<Table, Failed> {
        Table::read(self.database, &object.name)
    }

    fn setting(&self, name: &str) -> Result<i64, Failed> {
        Ok(self
            .database
            .integer(format!("PRAGMA main.{name}"))?
            .unwrap_or(0))
    }

    /// Each autoincrement counter, as the values of its row.
    fn counters(&self) -> Result<Vec<Vec<u8>>, Failed> {
        if self.find(Kind::Table, b"sqlite_sequence").is_none() {
            return Ok(Vec::new());
        }
        let query = "SELECT name, seq FROM main.sqlite_sequence ORDER BY 1, 2";
        self.database
            .rows(query, &[], |row| literals(&[row.value(0), row.value(1)]))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Storage {
    /// They can be read and written like any table's.
    Own,
    /// A full-text index of another table.
    Derived,
    /// A full-text index whose text is kept nowhere.
    IndexOnly,
    /// Not in the database.
    Outside,
}

fn literal(value: Value<'_>) -> Vec<u8> {
    let mut out = Vec::new();
    sql_literal(&mut out, value);
    out
}

fn literals(row: &[Value<'_>]) -> Vec<u8> {
    listed(&row.iter().copied().map(literal).collect::<Vec<_>>())
}
