//! A table as the record sees it: where it is, what a row of it holds, and how a row is found.

use std::path::PathBuf;

use super::event::{RowEvent, Unpacker, digest, pack};
use super::refusal;
use crate::engine::{Database, Statement};
use crate::error::Failed;
use crate::os::{bytes_of, path_of};
use crate::rows::Value;
use crate::schema::{Affinity, Content, Kind, Rowid, Schema, Storage, Table, identifier, listed};
use crate::sql::sql;

/// A schema, named so that another process can find it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    Main,
    /// An attached database.
    File(PathBuf),
    /// `temp` or a database in memory, with the token of the connection that has it.
    Private(i64, Vec<u8>),
}

impl Place {
    pub fn pack(&self, out: &mut Vec<u8>) {
        match self {
            Self::Main => pack(out, Value::Null),
            Self::File(path) => pack(out, Value::Blob(bytes_of(path))),
            Self::Private(token, schema) => {
                pack(out, Value::Integer(*token));
                pack(out, Value::Text(schema));
            }
        }
    }

    pub fn unpack(values: &mut Unpacker<'_>) -> Option<Self> {
        Some(match values.next()? {
            Value::Null => Self::Main,
            Value::Integer(token) => Self::Private(token, values.bytes()?.to_vec()),
            path => Self::File(path_of(path.bytes()).into_owned()),
        })
    }

    /// The name that this connection, whose token is `own`, has for it.
    pub fn schema(&self, database: &Database, own: i64) -> Option<Vec<u8>> {
        let mut schemas = database.schemas().into_iter();
        match self {
            Self::Main => schemas.next(),
            Self::File(path) => schemas.find(|it| database.file(it).as_ref() == Some(path)),
            Self::Private(token, name) => schemas.find(|it| *token == own && it == name),
        }
    }
}

/// What a table is for. The last five are shadow tables, in which a virtual table keeps its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    User,
    /// `sqlite_stat1` and its like, which are never worth refusing an undo for.
    Statistics,
    /// One that can only be put back exactly as it was.
    Shadow,
    /// The texts or sizes of a full-text table, a row for each document.
    Documents,
    /// A part of a full-text index that can be rebuilt from its documents.
    TextIndex,
    RtreeNodes,
    RtreeEntries,
    RtreeParents,
}

impl Role {
    const ALL: [Self; 8] = {
        use Role::*;
        [
            User,
            Statistics,
            Shadow,
            Documents,
            TextIndex,
            RtreeNodes,
            RtreeEntries,
            RtreeParents,
        ]
    };

    fn of(database: &Database, schema: &[u8], table: &[u8]) -> Result<Self, Failed> {
        if table.starts_with(b"sqlite_stat") {
            return Ok(Self::Statistics);
        }
        let (owner, suffix) = split_shadow_name(table);
        let role = match suffix {
            b"content" | b"docsize" => Self::Documents,
            b"data" | b"idx" | b"segments" | b"segdir" | b"stat" => Self::TextIndex,
            b"config" => Self::Shadow,
            b"node" => Self::RtreeNodes,
            b"rowid" => Self::RtreeEntries,
            b"parent" => Self::RtreeParents,
            _ => return Ok(Self::User),
        };
        let schema = Schema::read(database, schema)?;
        let Some(owner) = schema.find(Kind::Table, owner) else {
            return Ok(Self::User);
        };
        Ok(
            match (&owner.module().unwrap_or_default()[..], role.is_rtree()) {
                (b"fts4" | b"fts5", false) if matches!(owner.content(), Some(Content::Absent)) => {
                    Self::Shadow
                }
                (b"fts3" | b"fts4" | b"fts5", false)
                | (b"rtree" | b"rtree_i32" | b"geopoly", true) => role,
                _ => Self::User,
            },
        )
    }

    pub fn is_rtree(self) -> bool {
        matches!(
            self,
            Self::RtreeNodes | Self::RtreeEntries | Self::RtreeParents
        )
    }

    pub fn is_shadow(self) -> bool {
        !matches!(self, Self::User | Self::Statistics)
    }
}

/// `(owner, suffix)`
fn split_shadow_name(table: &[u8]) -> (&[u8], &[u8]) {
    memchr::memrchr(b'_', table).map_or((table, b""), |at| (&table[..at], &table[at + 1..]))
}

#[derive(Debug)]
pub(super) struct Layout {
    pub place: Place,
    pub name: Vec<u8>,
    pub role: Role,
    /// As SQL: the rowid if no column holds it, then the columns that are not generated.
    pub columns: Vec<Vec<u8>>,
    /// Places in `columns`, each with its ` COLLATE` clause: the rowid, or else the primary key.
    pub key: Vec<(usize, Vec<u8>)>,
    /// For each of `columns`. Not stored, since only the pre-update hook needs it.
    pub sources: Vec<Source>,
}

/// Where the pre-update hook finds a value.
#[derive(Clone, Copy, Debug)]
pub(super) enum Source {
    Rowid,
    Column(usize),
    /// SQLite stores a whole REAL as an integer, and the hook may show it so.
    RealColumn(usize),
}

impl Layout {
    pub fn read(
        database: &Database,
        place: Place,
        schema: &[u8],
        name: &[u8],
    ) -> Result<Self, Failed> {
        let table = Table::read(database, schema, name)?;
        let hidden = || refusal(sql!("the columns of \"", name, "\" hide its rowid"));
        let (stored_key, columns) = (
            table.stored_key().ok_or_else(hidden)?,
            table.names_with_rowid(),
        );
        let key = stored_key.into_iter().map(|part| {
            let place = columns.iter().position(|column| *column == part.expression);
            Ok((place.ok_or_else(hidden)?, part.collate))
        });
        let numbered = table.columns.iter().enumerate();
        let sources = numbered
            .filter(|(_, column)| column.storage == Storage::Plain)
            .map(
                |(number, column)| match Affinity::of(&column.declared_type) {
                    _ if table.rowid == Rowid::Column(number) => Source::Rowid,
                    Affinity::Real => Source::RealColumn(number),
                    _ => Source::Column(number),
                },
            );
        let rowid = (table.rowid == Rowid::Hidden).then_some(Source::Rowid);
        Ok(Self {
            place,
            name: name.to_vec(),
            role: Role::of(database, schema, name)?,
            key: key.collect::<Result<_, Failed>>()?,
            sources: rowid.into_iter().chain(sources).collect(),
            columns,
        })
    }

    pub fn pack(&self, out: &mut Vec<u8>) {
        self.place.pack(out);
        pack(out, Value::Text(&self.name));
        pack(out, Value::Integer(self.role as i64));
        pack(out, Value::Integer(self.key.len() as i64));
        for (place, collate) in &self.key {
            pack(out, Value::Integer(*place as i64));
            pack(out, Value::Text(collate));
        }
        self.columns
            .iter()
            .for_each(|name| pack(out, Value::Text(name)));
    }

    pub fn unpack(mut values: Unpacker<'_>) -> Option<Self> {
        let (place, name) = (Place::unpack(&mut values)?, values.bytes()?.to_vec());
        let role = *Role::ALL.get(values.integer()? as usize)?;
        let key: Vec<_> = (0..values.integer()?)
            .map(|_| Some((values.integer()? as usize, values.bytes()?.to_vec())))
            .collect::<Option<_>>()?;
        let columns: Vec<_> = values.map(|name| name.bytes().to_vec()).collect();
        let is_sound = key.iter().all(|part| part.0 < columns.len());
        is_sound.then_some(Self {
            place,
            name,
            role,
            columns,
            key,
            sources: Vec::new(),
        })
    }

    /// The table that the user knows: for a shadow table, the virtual one.
    pub fn owner(&self) -> &[u8] {
        match self.role.is_shadow() {
            true => split_shadow_name(&self.name).0,
            false => &self.name,
        }
    }

    pub fn qualified(&self, schema: &[u8]) -> Vec<u8> {
        sql!(identifier(schema), ".", identifier(&self.name))
    }

    pub fn select(&self, schema: &[u8]) -> Vec<u8> {
        sql!(
            "SELECT ",
            self.columns.join(&b','),
            " FROM ",
            self.qualified(schema)
        )
    }

    /// A `WHERE` clause with a parameter for each part of the key.
    pub fn where_key(&self) -> Vec<u8> {
        let term =
            |(place, collate): &(usize, Vec<u8>)| sql!(self.columns[*place], collate, " = ?");
        sql!(" WHERE ", listed(self.key.iter().map(term), " AND "))
    }

    pub fn key_of<'a>(&self, row: &[Value<'a>]) -> Vec<Value<'a>> {
        self.key.iter().map(|part| row[part.0]).collect()
    }

    /// Calls `visit` with each row, packed, that the clause `filter` lets through.
    pub fn scan(
        &self,
        database: &Database,
        schema: &[u8],
        (filter, parameters): (&[u8], &[Value<'_>]),
        mut visit: impl FnMut(&[u8]) -> bool,
    ) -> Result<(), Failed> {
        let mut rows = database.prepare(sql!(self.select(schema), filter))?;
        rows.bind_all(parameters)?;
        let mut row = Vec::new();
        while next_packed(&mut rows, &mut row)? && visit(&row) {}
        Ok(())
    }

    /// The number of rows, and a digest of them that does not depend on their order.
    pub fn contents(&self, database: &Database, schema: &[u8]) -> Result<(i64, i64), Failed> {
        let (mut rows, mut sum) = (0, 0_i64);
        self.scan(database, schema, (b"", &[]), |row| {
            (rows, sum) = (rows + 1, sum.wrapping_add(digest(row)));
            true
        })?;
        Ok((rows, sum))
    }

    /// Whether the table is as `event` left it.
    pub fn shows(
        &self,
        database: &Database,
        schema: &[u8],
        event: &RowEvent<'_>,
    ) -> Result<bool, Failed> {
        let (key, expected) = match event {
            RowEvent::Inserted { key, digest, .. } | RowEvent::Updated { key, digest, .. } => {
                (key.clone(), Some(*digest))
            }
            RowEvent::Deleted(row) => (self.key_of(row), None),
            RowEvent::Carried(_) => return Ok(true),
            RowEvent::Contents { rows, digest } => {
                return Ok(self.contents(database, schema)? == (*rows, *digest));
            }
        };
        let mut found = None;
        self.scan(database, schema, (&self.where_key(), &key), |row| {
            found = Some(digest(row));
            false
        })?;
        Ok(found == expected)
    }
}

/// Steps `rows`, and packs the next row into `row`.
pub(super) fn next_packed(rows: &mut Statement<'_>, row: &mut Vec<u8>) -> Result<bool, Failed> {
    row.clear();
    let has_row = rows.step()?;
    if has_row {
        let width = rows.column_count();
        rows.row(width)?.for_each(|value| pack(row, value));
    }
    Ok(has_row)
}
