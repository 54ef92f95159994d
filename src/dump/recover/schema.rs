//! Finds the rows of the schema table, and works out what each of them defines.

use std::collections::HashMap;

use super::page::{Cell, TreeKind};
use super::reader::{Node, Reader, Walk};
use super::record::{Encoding, fields};
use crate::engine::inspect::{Storage, TableShape};
use crate::engine::{ScratchSchema, Transaction};
use crate::error::{Failed, unless_stopped};
use crate::guard::Reservation;
use crate::rows::Value;
use crate::sql::{Token, quote_name, sql, tokens, unquote};

const SCHEMA_FIELDS: usize = 5;

/// What a shape takes for a column with a short name.
const BYTES_PER_COLUMN: usize = 160;

/// The kinds of object, in the order in which they are created.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Sequence,
    Table,
    VirtualTable,
    UniqueIndex,
    Index,
    View,
    Trigger,
}

/// A row of the schema table.
pub(super) struct Entry {
    pub(super) root: u32,
    pub(super) is_index: bool,
    name: Vec<u8>,
    sql: Option<Vec<u8>>,
}

/// An object whose definition compiles.
pub(super) struct Object {
    pub(super) kind: Kind,
    pub(super) name: Vec<u8>,
    /// Exactly one statement, without its semicolon.
    pub(super) sql: Vec<u8>,
    pub(super) root: u32,
    pub(super) shape: Option<TableShape>,
    _shape_memory: Option<Reservation>,
}

impl Object {
    fn is_on_a_table(&self) -> bool {
        matches!(self.kind, Kind::UniqueIndex | Kind::Index | Kind::Trigger)
    }

    fn define(&self, scratch: &ScratchSchema) -> Result<(), Failed> {
        match self.kind {
            // Its module may be missing, and its own tables come with the rest.
            Kind::VirtualTable => {
                scratch.define(&sql!("CREATE TABLE ", quote_name(&self.name), "(x)"))
            }
            _ => scratch.define(&self.sql),
        }
    }

    /// The columns that a record holds, in its order, as indexes into the shape's columns.
    pub(super) fn stored_columns(shape: &TableShape) -> Vec<usize> {
        let key = shape.clustered_key.as_deref().unwrap_or_default();
        let rest = (0..shape.columns.len()).filter(|index| {
            !key.contains(index) && shape.columns[*index].storage != Storage::Computed
        });
        key.iter().copied().chain(rest).collect()
    }
}

pub(super) struct Schema {
    pub(super) entries: Vec<Entry>,
    /// The encoding in which the entries were written.
    pub(super) encoding: Option<Encoding>,
    /// Whether the schema's own b-tree showed damage.
    pub(super) damaged: bool,
    bytes: usize,
    memory: Reservation,
}

impl Schema {
    pub(super) fn read(reader: &mut Reader) -> Result<Self, Failed> {
        let mut schema = Self {
            entries: Vec::new(),
            encoding: None,
            damaged: false,
            bytes: 0,
            memory: reader.guard.empty_reservation(),
        };
        let mut walk = Walk::new(1, TreeKind::Table);
        while let Some(node) = reader.next(&mut walk)? {
            schema.add(reader, &node, &node.page.cells)?;
            if !node.page.sound {
                schema.damaged = true;
                let carved = node.page.carve(&node.bytes, TreeKind::Table, SCHEMA_FIELDS);
                schema.add(reader, &node, &carved)?;
            }
        }
        schema.damaged |= walk.is_broken();
        Ok(schema)
    }

    /// Adds the leaves of the schema table that its b-tree no longer leads to.
    pub(super) fn adopt_orphans(
        &mut self,
        reader: &mut Reader,
        is_free: impl Fn(u32) -> bool,
    ) -> Result<(), Failed> {
        for number in 2..=reader.page_count() {
            if reader.is_reached(number) || is_free(number) {
                continue;
            }
            let node = reader.node(number)?;
            let is_entry = |cell: &Cell| {
                let local = fields(&node.bytes[cell.local.0..cell.local.1]);
                cell.rowid.is_some() && Entry::parse(&local).is_some()
            };
            if node.page.cells.iter().take(3).any(is_entry) {
                reader.visit(number);
                self.add(reader, &node, &node.page.cells)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, reader: &mut Reader, node: &Node, cells: &[Cell]) -> Result<(), Failed> {
        for cell in cells {
            let payload = reader.payload(&node.bytes, cell)?;
            if let Some((entry, encoding)) = Entry::parse(&fields(&payload)) {
                self.encoding.get_or_insert(encoding);
                self.bytes += entry.footprint();
                self.memory.resize(self.bytes)?;
                self.entries.push(entry);
            }
        }
        Ok(())
    }

    /// The objects that can be created, in order, and the names of those that cannot.
    pub(super) fn define(
        &self,
        scratch: &ScratchSchema,
    ) -> Result<(Vec<Object>, Vec<&[u8]>), Failed> {
        let mut unusable = Vec::new();
        let mut candidates = Vec::new();
        for entry in &self.entries {
            match entry.sql.as_deref().map(|sql| classify(sql, entry.root)) {
                Some(Some(object)) => candidates.push((object, &entry.name)),
                None if entry.is_index => {}
                _ => unusable.push(entry.name.as_slice()),
            }
        }
        candidates.sort_by_key(|(object, _)| object.kind);
        let mut objects: Vec<Object> = Vec::new();
        // Triggers have names of their own. All other objects share theirs.
        let mut places = HashMap::new();
        for (mut object, name) in candidates {
            let key = (
                object.kind == Kind::Trigger,
                object.name.to_ascii_lowercase(),
            );
            let table = places.get(&(false, table_of(&object.sql)));
            let table = table.filter(|_| object.is_on_a_table());
            let table = table.map(|&place| &objects[place]);
            if places.contains_key(&key) || !can_create(scratch, table, &mut object)? {
                unusable.push(name);
            } else {
                places.insert(key, objects.len());
                objects.push(object);
            }
        }
        Ok((objects, unusable))
    }
}

impl Entry {
    /// The memory that it takes, together with the object that is made from it.
    fn footprint(&self) -> usize {
        let text = self.name.len() + self.sql.as_ref().map_or(0, Vec::len);
        2 * (size_of::<Self>() + size_of::<Object>() + text)
    }

    fn parse(fields: &[Value]) -> Option<(Self, Encoding)> {
        let [Value::Text(kind), Value::Text(name), _, root, sql] = fields else {
            return None;
        };
        let spelled = |encoding: &Encoding, words: &[&str]| {
            let kind = encoding.decode(kind);
            words.iter().any(|word| word.as_bytes() == &*kind)
        };
        let text = |encoding: Encoding| match sql {
            Value::Text(sql) => Some(encoding.decode(sql).into_owned()),
            _ => None,
        };
        let mut encodings = Encoding::ALL.into_iter();
        let encoding = encodings.find(|encoding| {
            spelled(encoding, &["table", "index", "view", "trigger"])
                || text(*encoding).is_some_and(|sql| sql.starts_with(b"CREATE TABLE "))
        })?;
        let Value::Integer(root) = root else {
            return None;
        };
        let entry = Self {
            root: u32::try_from(*root).unwrap_or(0),
            is_index: spelled(&encoding, &["index"]),
            name: encoding.decode(name).into_owned(),
            sql: text(encoding),
        };
        Some((entry, encoding))
    }
}

/// Reads the start of a definition. `CREATE TABLE ... AS SELECT` is refused: it would run a query.
fn classify(sql: &[u8], root: u32) -> Option<Object> {
    let words: Vec<Token> = tokens(sql)
        .filter(|token| !token.is_blank())
        .take(4)
        .collect();
    let [create, second, third, fourth] = words.as_slice() else {
        return None;
    };
    let (kind, name) = match second.text.to_ascii_uppercase().as_slice() {
        _ if !create.is("CREATE") => return None,
        b"TABLE" if fourth.is("(") && third.is("sqlite_sequence") => (Kind::Sequence, third),
        b"TABLE" if fourth.is("(") => (Kind::Table, third),
        b"VIRTUAL" => (Kind::VirtualTable, fourth),
        b"UNIQUE" => (Kind::UniqueIndex, fourth),
        b"INDEX" => (Kind::Index, third),
        b"VIEW" => (Kind::View, third),
        b"TRIGGER" => (Kind::Trigger, third),
        _ => return None,
    };
    Some(Object {
        kind,
        name: unquote(name.text),
        sql: sql.to_vec(),
        root,
        shape: None,
        _shape_memory: None,
    })
}

/// The table or view that an index or trigger is on, in lower case.
fn table_of(sql: &[u8]) -> Vec<u8> {
    let words = tokens(sql).filter(|token| !token.is_blank());
    let words: Vec<_> = words.skip_while(|word| !word.is("ON")).take(4).collect();
    match &words[..] {
        [_, _, dot, name] if dot.is(".") => unquote(name.text).to_ascii_lowercase(),
        [_, name, ..] => unquote(name.text).to_ascii_lowercase(),
        _ => Vec::new(),
    }
}

/// Tries the object beside nothing but its table, since each `CREATE` scans the whole schema.
fn can_create(
    scratch: &ScratchSchema,
    table: Option<&Object>,
    object: &mut Object,
) -> Result<bool, Failed> {
    let _rolled_back = Transaction::begin(scratch.database())?;
    let table = table.map_or(Ok(()), |table| table.define(scratch));
    Ok(unless_stopped(table.and_then(|()| create(scratch, object)))?.is_some())
}

/// Creates the object in the scratch, and cuts its text down to the one statement that did so.
fn create(scratch: &ScratchSchema, object: &mut Object) -> Result<(), Failed> {
    let length = scratch.prepare(&object.sql)?.sql().len();
    let statement = tokens(&object.sql[..length]);
    let last = statement
        .filter(|token| !token.is_blank() && !token.is(";"))
        .last();
    object.sql.truncate(last.map_or(0, |token| token.end()));
    object.define(scratch)?;
    if object.kind <= Kind::Table {
        let database = scratch.database();
        let shape = database.table_shape(&object.name)?;
        let bytes = shape.columns.len() * BYTES_PER_COLUMN;
        object._shape_memory = Some(database.guard().reserve(bytes)?);
        object.shape = Some(shape);
    }
    Ok(())
}
