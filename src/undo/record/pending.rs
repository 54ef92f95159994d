//! Chunks whose transaction may not have committed.
//!
//! The record commits just before the database does, and notes the outcome just after. A process
//! that is killed in between leaves its chunks pending, and the next one looks at the database.

use std::collections::HashMap;

use crate::engine::{Database, Transaction};
use crate::error::Failed;
use crate::rows::Value;
use crate::schema::Schema;
use crate::undo::event::{Event, RowEvent, frames, packed};
use crate::undo::layout::Place;
use crate::undo::store::{Store, number};

/// How many rows and definitions are looked at. Others may have written to a few of them since.
const MOST_WITNESSES: usize = 100;

pub(super) fn settle(
    store: &Store,
    first: i64,
    last: i64,
    has_committed: bool,
) -> Result<(), Failed> {
    store.run(
        "DELETE FROM pending WHERE first = ?",
        &[Value::Integer(first)],
    )?;
    match has_committed {
        true => Ok(()),
        false => store.discard(first, last),
    }
}

/// Settles what is pending, unless the database or the record is busy.
pub(super) fn resolve(store: &Store, database: &Database) {
    let pending = || {
        store.0.rows("SELECT first, last FROM pending", &[], |row| {
            (number(row, 0), number(row, 1))
        })
    };
    if pending().unwrap_or_default().is_empty() {
        return;
    }
    store.when_free(|| {
        // Whoever is still committing holds this lock.
        let _transaction = Transaction::begin(database)?;
        database.without_waiting(|| database.lock_for_writing(b"main"))?;
        for (first, last) in pending()? {
            let has_committed = match store.chunk(last) {
                Ok((_, events)) => shows(database, &events)?,
                Err(_) => true,
            };
            settle(store, first, last, has_committed)?;
        }
        Ok(())
    });
}

/// Whether most of the last events of a transaction can be seen in the database.
fn shows(database: &Database, events: &[u8]) -> Result<bool, Failed> {
    let (mut votes, mut last_by_row) = (Vec::new(), HashMap::new());
    for frame in frames(events, 0, Vec::new())?.iter().rev() {
        let schema = |place: &Place| place.schema(database, 0);
        match frame.event()? {
            Event::Row(table, event) if let Some(schema) = schema(&table.place) => {
                let key = match &event {
                    RowEvent::Inserted { key, .. } | RowEvent::Updated { key, .. } => key.clone(),
                    RowEvent::Deleted(row) => table.key_of(row),
                    _ => Vec::new(),
                };
                let row = (schema.clone(), table.name.clone(), packed(key));
                if let Some((vote, was_deleted)) = last_by_row.get(&row) {
                    // A row that was inserted and deleted again is absent either way.
                    let tells_nothing = *was_deleted && matches!(event, RowEvent::Inserted { .. });
                    if tells_nothing {
                        votes[*vote] = None;
                    }
                } else if votes.len() < MOST_WITNESSES {
                    last_by_row.insert(row, (votes.len(), matches!(event, RowEvent::Deleted(_))));
                    votes.push(Some(
                        table.shows(database, &schema, &event).unwrap_or(false),
                    ));
                }
            }
            // Earlier events are about a schema that no longer exists.
            Event::Definitions(place, edits) if let Some(schema) = schema(&place) => {
                let schema = Schema::read(database, &schema)?;
                let is_shown = edits.iter().all(|edit| match (&edit.before, &edit.after) {
                    (_, Some(after)) => after.is_internal() || schema.has(after),
                    (before, None) => !before.iter().any(|before| schema.has(before)),
                });
                votes.push(Some(is_shown));
                break;
            }
            Event::Setting(place, name, [_, new]) if let Some(schema) = schema(&place) => {
                votes.push(Some(
                    database.pragma(&schema, &String::from_utf8_lossy(name))? == new,
                ));
            }
            _ => {}
        }
    }
    let count = |vote| votes.iter().filter(|it| **it == Some(vote)).count();
    Ok(count(true) > count(false) || count(false) == 0)
}
