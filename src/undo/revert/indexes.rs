//! Full-text and R-tree indexes that others may have written to since.
//!
//! Their shadow tables mix all entries together, so old rows cannot always be put back.
//! A full-text index is rebuilt from its documents, and an R-tree is changed entry by entry.

use std::collections::{BTreeMap, BTreeSet};

use super::Reverter;
use super::rows::scratch_table;
use crate::error::Failed;
use crate::render::fit::one_line;
use crate::rows::Value;
use crate::schema::{Kind, Schema, identifier};
use crate::sql::sql;
use crate::undo::damaged;
use crate::undo::event::{RowEvent, Unpacker, packed};
use crate::undo::layout::{Layout, Role};
use crate::undo::store::{Action, Effect};

/// How shadow tables are put back. The second way is tried only if the first meets a conflict.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Indexes {
    /// Row by row, as any table.
    Exactly,
    /// Through their virtual table.
    ByEntry,
}

/// By schema and name.
#[derive(Default)]
pub(super) struct StaleIndexes {
    full_text: BTreeSet<(Vec<u8>, Vec<u8>)>,
    rtrees: BTreeMap<(Vec<u8>, Vec<u8>), Rtree>,
}

/// The rows of an R-tree's shadow tables, packed and by key, before and after the change.
#[derive(Default)]
struct Rtree {
    /// `(nodeno, data)`
    nodes: BTreeMap<i64, [Option<Vec<u8>>; 2]>,
    /// `(rowid, nodeno, auxiliary columns…)`
    entries: BTreeMap<i64, [Option<Vec<u8>>; 2]>,
}

impl Rtree {
    /// Events come newest first.
    fn note(&mut self, role: Role, event: &RowEvent<'_>) {
        let (row, is_insert) = match event {
            RowEvent::Inserted { row, .. } => (row, true),
            RowEvent::Deleted(row) => (row, false),
            _ => return,
        };
        let rows = match role {
            Role::RtreeNodes => &mut self.nodes,
            Role::RtreeEntries => &mut self.entries,
            _ => return,
        };
        let key = row.first().and_then(|key| key.integer()).unwrap_or(0);
        let row = packed(row.iter().copied());
        let sides = rows
            .entry(key)
            .or_insert_with(|| [None, is_insert.then(|| row.clone())]);
        sides[0] = (!is_insert).then_some(row);
    }

    /// An entry as a row of the virtual table. `None` if its node was not touched.
    fn row(&self, entry: &[u8], side: usize, shape: Shape) -> Option<Vec<u8>> {
        let mut entry = Unpacker(entry);
        let (id, node) = (entry.integer()?, entry.integer()?);
        let mut row = vec![Value::Integer(id)];
        if shape.coordinates > 0 {
            // Four bytes of header, the last two a count; then cells of an id and the coordinates.
            let node = Unpacker(self.nodes.get(&node)?[side].as_ref()?)
                .nth(1)?
                .bytes();
            let count = u16::from_be_bytes(node.get(2..4)?.try_into().ok()?);
            let mut cells = node[4..]
                .chunks_exact(8 + 4 * shape.coordinates)
                .take(count.into());
            let cell = cells.find(|cell| cell[..8] == id.to_be_bytes())?;
            row.extend(
                cell[8..]
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&bytes| match shape.has_integers {
                        true => Value::Integer(i32::from_be_bytes(bytes).into()),
                        false => Value::Real(f32::from_be_bytes(bytes).into()),
                    }),
            );
        }
        Some(packed(row.into_iter().chain(entry)))
    }
}

#[derive(Clone, Copy)]
struct Shape {
    coordinates: usize,
    has_integers: bool,
}

impl Reverter<'_> {
    /// Notes an event of a shadow table, and tells whether nothing else is to be done with it.
    pub(super) fn leaves_to_virtual_table(
        &mut self,
        schema: &[u8],
        table: &Layout,
        event: &RowEvent<'_>,
    ) -> bool {
        let is_exact = self.indexes == Indexes::Exactly || self.recreated.contains(table.owner());
        let name = || (schema.to_vec(), table.owner().to_vec());
        match table.role {
            Role::User | Role::Statistics | Role::Shadow => false,
            // The documents and the entries tell whether a new index has changed since.
            Role::TextIndex | Role::RtreeNodes | Role::RtreeParents
                if self.indexes == Indexes::ByEntry
                    && matches!(event, RowEvent::Contents { .. }) =>
            {
                true
            }
            _ if matches!(event, RowEvent::Contents { .. }) => false,
            _ if is_exact => false,
            Role::Documents | Role::TextIndex => {
                self.stale.full_text.insert(name());
                table.role == Role::TextIndex
            }
            role => {
                self.stale
                    .rtrees
                    .entry(name())
                    .or_default()
                    .note(role, event);
                true
            }
        }
    }

    /// A node can be put back without a conflict, and yet no longer enclose a later entry.
    pub(super) fn check_rtrees(&mut self, effects: &[Effect]) -> Result<(), Failed> {
        let is_doubtful = self.is_disturbed && self.indexes == Indexes::Exactly;
        for effect in effects
            .iter()
            .filter(|it| is_doubtful && it.action == Action::Indexed)
        {
            let Some(schema) = self.schemas.get(&effect.place) else {
                continue;
            };
            let objects = Schema::read(self.runner.database, schema)?;
            let module = objects
                .find(Kind::Table, &effect.name)
                .and_then(|it| it.module());
            if module.is_some_and(|module| !module.starts_with(b"fts")) {
                self.runner.reload()?;
                let names = [schema, &effect.name].map(Value::text);
                if self
                    .runner
                    .row(b"SELECT 1 WHERE rtreecheck(?, ?) = 'ok'", &names)?
                    .is_none()
                {
                    self.conflict(format!(
                        "the index {} has changed since",
                        one_line(&effect.name)
                    ))?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn update_stale_indexes(&mut self) -> Result<(), Failed> {
        let StaleIndexes { full_text, rtrees } = std::mem::take(&mut self.stale);
        for (schema, name) in full_text {
            self.rebuild(&schema, &name)?;
        }
        rtrees
            .into_iter()
            .try_for_each(|((schema, name), rtree)| self.revert_entries(&schema, &name, &rtree))
    }

    fn rebuild(&mut self, schema: &[u8], name: &[u8]) -> Result<(), Failed> {
        let objects = Schema::read(self.runner.database, schema)?;
        let qualified = |name: &[u8]| sql!(identifier(schema), ".", identifier(name));
        if objects.find(Kind::Table, name).is_none() {
            return self.conflict(format!(
                "the table {} has been dropped since",
                one_line(name)
            ));
        }
        let rebuild = sql!(
            "INSERT INTO ",
            qualified(name),
            "(",
            identifier(name),
            ") VALUES('rebuild')"
        );
        self.runner.reload()?;
        let Some(sizes) = objects.find(Kind::Table, &sql!(name, "_docsize")) else {
            return self.runner.define(&rebuild);
        };
        // The triggers of an external-content index may leave some rows out, and a rebuild does not.
        let indexed = sql!("SELECT rowid FROM ", qualified(&sizes.name));
        let others = sql!(indexed, " EXCEPT SELECT * FROM ", scratch_table());
        self.runner
            .define(&sql!("CREATE TABLE ", scratch_table(), " AS ", indexed))?;
        self.runner.define(&rebuild)?;
        self.runner.define(&sql!(
            "DELETE FROM ",
            qualified(name),
            " WHERE rowid IN (",
            others,
            ")"
        ))?;
        self.runner.define(&sql!("DROP TABLE ", scratch_table()))
    }

    fn revert_entries(&mut self, schema: &[u8], name: &[u8], rtree: &Rtree) -> Result<(), Failed> {
        let objects = Schema::read(self.runner.database, schema)?;
        let Some(module) = objects.find(Kind::Table, name).and_then(|it| it.module()) else {
            return self.conflict(format!(
                "the table {} has been dropped since",
                one_line(name)
            ));
        };
        let (table, entries) = (objects.table(name)?, objects.table(&sql!(name, "_rowid"))?);
        let mut columns = table.plain_names();
        if module == b"geopoly" {
            columns.insert(0, b"rowid".to_vec());
        }
        let shape = Shape {
            coordinates: (columns.len() + 1)
                .checked_sub(entries.columns.len())
                .ok_or_else(damaged)?,
            has_integers: module == b"rtree_i32",
        };
        let (qualified, by_id) = (table.qualified_name(), sql!(" WHERE ", columns[0], " = ?"));
        let (select, delete) = (
            sql!(table.select(&columns), by_id),
            sql!("DELETE FROM ", qualified, by_id),
        );
        let marks = vec!["?"; columns.len()].join(",");
        let insert = sql!(
            "INSERT INTO ",
            qualified,
            "(",
            columns.join(&b','),
            ") VALUES(",
            marks,
            ")"
        );
        for (&id, sides) in &rtree.entries {
            let now = self.runner.row(&select, &[Value::Integer(id)])?;
            // If only an auxiliary column changed, the coordinates are those of today.
            let with_todays = |entry: &[u8]| {
                let coordinates =
                    Unpacker(now.as_deref().unwrap_or_default()).take(1 + shape.coordinates);
                packed(coordinates.chain(Unpacker(entry).skip(2)))
            };
            let [old, new] = [0, 1].map(|side| {
                let entry = sides[side].as_ref()?;
                Some(
                    rtree
                        .row(entry, side, shape)
                        .unwrap_or_else(|| with_todays(entry)),
                )
            });
            if old == new {
                // It only moved from one node to another.
            } else if now != new {
                self.conflict(format!(
                    "the entry {id} of {} has changed since",
                    one_line(name)
                ))?;
            } else {
                self.runner.run(&delete, &[Value::Integer(id)])?;
                old.iter()
                    .try_for_each(|old| self.runner.run(&insert, &Vec::from_iter(Unpacker(old))))?;
            }
        }
        Ok(())
    }
}
