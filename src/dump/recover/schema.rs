//! Finds the rows of the schema table, and works out what each of them defines.

use std::collections::HashMap;

use super::page::{Cell, TreeKind};
use super::reader::{Node, Reader, Walk};
use super::record::{Encoding, fields};
use crate::engine::{ScratchSchema, Transaction};
use crate::error::{Failed, unless_stopped};
use crate::guard::Reservation;
use crate::rows::Value;
use crate::schema::{Column, Kind, Object, Table};
use crate::sql::{quote_name, sql, tokens, unquote};

const SCHEMA_FIELDS: usize = 5;

/// What a column with a short name takes in memory.
const BYTES_PER_COLUMN: usize = size_of::<Column>() + 96;

/// The order in which objects are created.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    Counters,
    Table,
    VirtualTable,
    /// The last before the rows, so that it keeps out those that damage made alike.
    UniqueIndex,
    Index,
    View,
    Trigger,
}

/// A row of the schema table.
pub(super) struct Entry {
    pub root: u32,
    pub is_index: bool,
    name: Vec<u8>,
    sql: Option<Vec<u8>>,
}

/// An object whose definition compiles.
pub(super) struct Definition {
    pub stage: Stage,
    /// Its text is exactly one statement, without the semicolon.
    pub object: Object,
    /// Of a table that has pages.
    pub table: Option<Table>,
}

/// What is left of the schema table.
pub(super) struct Schema {
    pub entries: Vec<Entry>,
    /// The encoding in which the entries were written.
    pub encoding: Option<Encoding>,
    /// Whether the schema's own b-tree showed damage.
    pub damaged: bool,
    bytes: usize,
    memory: Reservation,
}

impl Schema {
    pub fn read(reader: &mut Reader) -> Result<Self, Failed> {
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
    pub fn adopt_orphans(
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
    pub fn define(
        &mut self,
        scratch: &ScratchSchema,
    ) -> Result<(Vec<Definition>, Vec<Vec<u8>>), Failed> {
        let (mut candidates, mut unusable) = (Vec::new(), Vec::new());
        for entry in &self.entries {
            match entry.sql.as_deref().map(|sql| classify(sql, entry.root)) {
                Some(Some(definition)) => candidates.push((definition, &entry.name)),
                None if entry.is_index => {}
                _ => unusable.push(entry.name.clone()),
            }
        }
        candidates.sort_by_key(|(definition, _)| definition.stage);
        // Triggers have names of their own. All other objects share theirs.
        let key = |kind, name: &[u8]| (kind == Kind::Trigger, name.to_ascii_lowercase());
        let (mut defined, mut places) = (Vec::<Definition>::new(), HashMap::new());
        for (mut definition, name) in candidates {
            let Object { kind, parent, .. } = &definition.object;
            let own = key(*kind, &definition.object.name);
            let parent = places
                .get(&key(Kind::Table, parent))
                .map(|&at: &usize| &defined[at].object);
            if places.contains_key(&own)
                || unless_stopped(definition.try_out(scratch, parent))?.is_none()
            {
                unusable.push(name.clone());
                continue;
            }
            self.bytes +=
                definition.table.as_ref().map_or(0, |it| it.columns.len()) * BYTES_PER_COLUMN;
            self.memory.resize(self.bytes)?;
            places.insert(own, defined.len());
            defined.push(definition);
        }
        Ok((defined, unusable))
    }
}

impl Entry {
    /// The memory that it takes, together with the object that is made from it.
    fn footprint(&self) -> usize {
        let text = self.name.len() + self.sql.as_ref().map_or(0, Vec::len);
        2 * (size_of::<Self>() + size_of::<Definition>() + text)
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

/// Reads the start of a definition, which is trusted more than the other fields of its row.
/// `CREATE TABLE ... AS SELECT` is refused: it would run a query.
fn classify(sql: &[u8], root_page: u32) -> Option<Definition> {
    let words = || tokens(sql).filter(|token| !token.is_blank());
    let [create, second, third, fourth] = Vec::from_iter(words().take(4))[..] else {
        return None;
    };
    let (stage, kind, name) = match second.text.to_ascii_uppercase().as_slice() {
        _ if !create.is("CREATE") => return None,
        b"TABLE" if !fourth.is("(") => return None,
        b"TABLE" if third.is("sqlite_sequence") => (Stage::Counters, Kind::Table, third),
        b"TABLE" => (Stage::Table, Kind::Table, third),
        b"VIRTUAL" => (Stage::VirtualTable, Kind::Table, fourth),
        b"UNIQUE" => (Stage::UniqueIndex, Kind::Index, fourth),
        b"INDEX" => (Stage::Index, Kind::Index, third),
        b"VIEW" => (Stage::View, Kind::View, third),
        b"TRIGGER" => (Stage::Trigger, Kind::Trigger, third),
        _ => return None,
    };
    let parent = match Vec::from_iter(words().skip_while(|word| !word.is("ON")).take(4))[..] {
        _ if kind <= Kind::View => name,
        [_, _, dot, parent] if dot.is(".") => parent,
        [_, parent, ..] => parent,
        _ => return None,
    };
    let object = Object {
        kind,
        name: unquote(name.text),
        parent: unquote(parent.text),
        sql: sql.to_vec(),
        root_page,
        ..Object::default()
    };
    let table = None;
    Some(Definition {
        stage,
        object,
        table,
    })
}

impl Definition {
    /// Creates the object, and cuts its text down to the one statement that did so. It is tried
    /// beside nothing but its parent, since each `CREATE` scans the whole schema.
    fn try_out(&mut self, scratch: &ScratchSchema, parent: Option<&Object>) -> Result<(), Failed> {
        let create = |object: &Object| match object.is_virtual() {
            // Its module may be missing, and its own tables come with the rest.
            true => scratch.define(&sql!("CREATE TABLE ", quote_name(&object.name), "(x)")),
            false => scratch.define(&object.sql),
        };
        let (object, database) = (&mut self.object, scratch.database());
        let _rolled_back = Transaction::begin(database)?;
        parent.map_or(Ok(()), create)?;
        let length = scratch.prepare(&object.sql)?.sql().len();
        let words = object.words().take_while(|word| word.start < length);
        let end = words.filter(|word| !word.is(";")).last().map(|it| it.end());
        object.sql.truncate(end.unwrap_or(0).min(length));
        create(object)?;
        if object.is_stored_table() {
            self.table = Some(Table::read(database, b"main", &object.name)?);
        }
        Ok(())
    }
}
