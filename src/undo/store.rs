//! One database's record: a SQLite file, or the same in memory.

use std::path::Path;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use super::event::{Event, Frame, RowEvent, Tag, Unpacker, digest, frames};
use super::layout::{Place, Role};
use super::{Limits, damaged, refusal};
use crate::engine::{Access, Database, Open, Statement};
use crate::error::Failed;
use crate::os::bytes_of;
use crate::rows::Value::{self, Blob, Integer, Null, Text};
use crate::schema::Kind;

const VERSION: i64 = 1;
const LOCK_WAIT_MILLIS: i32 = 2000;

/// `application_id` spells `LiUn`.
const SCHEMA: &str = "
PRAGMA application_id = 1281971566;
PRAGMA user_version = 1;
CREATE TABLE subject(      -- one row, about the database
  path BLOB,
  file_id INTEGER,
  fingerprint INTEGER,     -- as litesh last left the file
  sample BLOB,
  disturbed_at INTEGER,    -- someone else last wrote just before this chunk
  first_change INTEGER     -- earlier ones were made to another file of this name
);
INSERT INTO subject VALUES(NULL, NULL, NULL, NULL, 0, 0);
CREATE TABLE change(
  number INTEGER PRIMARY KEY AUTOINCREMENT, time REAL, who TEXT, what TEXT, is_skipped INTEGER
);
CREATE TABLE pass(         -- the change itself, then each undo and redo of it
  id INTEGER PRIMARY KEY AUTOINCREMENT, change REFERENCES change ON DELETE CASCADE, is_undo INTEGER
);
CREATE TABLE chunk(
  id INTEGER PRIMARY KEY AUTOINCREMENT, pass REFERENCES pass ON DELETE CASCADE,
  checksum INTEGER, events BLOB
);
CREATE TABLE effect(       -- a summary of each chunk, which outlasts its events
  pass REFERENCES pass ON DELETE CASCADE, chunk INTEGER,
  action TEXT, kind TEXT, place BLOB, name TEXT, count INTEGER
);
CREATE TABLE pending(first, last); -- chunks whose transaction is not known to have committed
CREATE INDEX change_time ON change(time);
CREATE INDEX pass_change ON pass(change);
CREATE INDEX chunk_pass ON chunk(pass);
CREATE INDEX effect_pass ON effect(pass);
";

/// What a pass did to one table or other object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Effect {
    pub action: Action,
    pub kind: Kind,
    pub place: Place,
    /// For a gap, the reason.
    pub name: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Action {
    Gap,
    Dropped,
    Created,
    Altered,
    Deleted,
    Updated,
    Inserted,
    /// A header's setting.
    Set,
    /// What a virtual table stores.
    Indexed,
    /// Statistics, counters and the like, which are not listed.
    Maintained,
}

impl Action {
    const NAMES: [(Self, &str); 10] = [
        (Self::Gap, "gap"),
        (Self::Dropped, "dropped"),
        (Self::Created, "created"),
        (Self::Altered, "altered"),
        (Self::Deleted, "deleted"),
        (Self::Updated, "updated"),
        (Self::Inserted, "inserted"),
        (Self::Set, "set"),
        (Self::Indexed, "indexed"),
        (Self::Maintained, "maintained"),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }
}

/// The `subject` row.
pub(super) struct Subject {
    pub file_id: Option<i64>,
    pub fingerprint: Option<i64>,
    pub sample: Vec<u8>,
    pub disturbed_at: i64,
    pub first_change: i64,
}

pub(super) struct Store(pub Database);

pub(super) fn now() -> f64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_secs_f64()
}

pub(super) fn number(row: &Statement<'_>, column: usize) -> i64 {
    row.value(column).integer().unwrap_or(0)
}

impl Store {
    /// The file must exist. The record has a guard of its own, since no input can name it.
    pub fn open(file: Option<&Path>) -> Result<Self, Failed> {
        let name = file.map_or(&b":memory:"[..], bytes_of);
        let store = Self(Database::open_internal(
            &Arc::default(),
            Open::named(name, Access::Existing),
        )?);
        store.0.set_busy_timeout(LOCK_WAIT_MILLIS);
        // A killed process loses nothing without syncs, and each would slow the user's commit.
        store
            .0
            .execute("PRAGMA synchronous=OFF; PRAGMA foreign_keys=ON; PRAGMA secure_delete=FAST")?;
        let version = || store.0.pragma(b"main", "user_version");
        if version()? == 0 {
            store
                .0
                .execute("PRAGMA page_size=8192; PRAGMA auto_vacuum=FULL; BEGIN IMMEDIATE")?;
            if version()? == 0 {
                store.0.execute(SCHEMA)?;
            }
            store.0.execute("COMMIT")?;
        }
        match version()? {
            VERSION => Ok(store),
            other => Err(refusal(format!(
                "the record has version {other}, from a newer litesh"
            ))),
        }
    }

    pub fn run(&self, sql: &str, parameters: &[Value<'_>]) -> Result<(), Failed> {
        self.0.rows(sql, parameters, |_| ()).map(drop)
    }

    pub fn numbers(&self, sql: &str, parameters: &[Value<'_>]) -> Result<Vec<i64>, Failed> {
        self.0.rows(sql, parameters, |row| number(row, 0))
    }

    fn insert(&self, sql: &str, parameters: &[Value<'_>]) -> Result<i64, Failed> {
        self.run(sql, parameters)
            .map(|()| self.0.last_insert_rowid())
    }

    /// Runs bookkeeping that a later run can make up for, unless another shell has the lock.
    pub fn when_free(&self, work: impl FnOnce() -> Result<(), Failed>) {
        let _ = self.0.without_waiting(|| self.0.all_or_nothing(work));
    }

    pub fn subject(&self) -> Result<Subject, Failed> {
        let query = "SELECT file_id, fingerprint, sample, disturbed_at, first_change FROM subject";
        let read = |row: &Statement<'_>| Subject {
            file_id: row.value(0).integer(),
            fingerprint: row.value(1).integer(),
            sample: row.value(2).bytes().to_vec(),
            disturbed_at: number(row, 3),
            first_change: number(row, 4),
        };
        self.0.rows(query, &[], read)?.pop().ok_or_else(damaged)
    }

    /// Starts a pass over the change `number`, or over a new change.
    pub fn add_pass(
        &self,
        number: Option<i64>,
        is_undo: bool,
        [who, what]: [&str; 2],
    ) -> Result<i64, Failed> {
        let add_change = || {
            let values = [Value::Real(now()), Value::text(who), Value::text(what)];
            self.insert("INSERT INTO change VALUES(NULL, ?, ?, ?, 0)", &values)
        };
        let values = [
            Integer(number.map_or_else(add_change, Ok)?),
            Integer(is_undo.into()),
        ];
        self.insert("INSERT INTO pass VALUES(NULL, ?, ?)", &values)
    }

    pub fn add_chunk(&self, pass: i64, events: &[u8]) -> Result<i64, Failed> {
        let values = [Integer(pass), Integer(digest(events)), Blob(events)];
        let chunk = self.insert("INSERT INTO chunk VALUES(NULL, ?, ?, ?)", &values)?;
        for (effect, count) in summarize(&frames(events, 0, Vec::new())?)? {
            let mut place = Vec::new();
            effect.place.pack(&mut place);
            let [action, kind] = [effect.action.name(), effect.kind.keyword()].map(Value::text);
            let values = [
                Integer(pass),
                Integer(chunk),
                action,
                kind,
                Blob(&place),
                Text(&effect.name),
                Integer(count),
            ];
            self.run("INSERT INTO effect VALUES(?, ?, ?, ?, ?, ?, ?)", &values)?;
        }
        Ok(chunk)
    }

    /// Its pass and its events.
    pub fn chunk(&self, id: i64) -> Result<(i64, Vec<u8>), Failed> {
        let read = |row: &Statement<'_>| {
            let events = row.value(2).bytes();
            (digest(events) == number(row, 1)).then(|| (number(row, 0), events.to_vec()))
        };
        let found = self.0.rows(
            "SELECT pass, checksum, events FROM chunk WHERE id = ?",
            &[Integer(id)],
            read,
        )?;
        found.into_iter().flatten().next().ok_or_else(damaged)
    }

    /// Removes chunks that were rolled back, and the passes and changes that have no others.
    pub fn discard(&self, first: i64, last: i64) -> Result<(), Failed> {
        let range = [Integer(first), Integer(last)];
        self.run("DELETE FROM effect WHERE chunk BETWEEN ? AND ?", &range)?;
        self.run("DELETE FROM chunk WHERE id BETWEEN ? AND ?", &range)?;
        self.0.execute(
            "DELETE FROM pass WHERE id NOT IN (SELECT pass FROM effect);
             DELETE FROM change WHERE number NOT IN (SELECT change FROM pass)",
        )
    }

    pub fn effects(&self, pass: i64) -> Result<Vec<(Effect, i64)>, Failed> {
        let query = "SELECT action, kind, place, name, sum(count) FROM effect WHERE pass = ? GROUP BY 1, 2, 3, 4";
        let read = |row: &Statement<'_>| {
            let action = Action::NAMES
                .iter()
                .find(|it| it.1.as_bytes() == row.value(0).bytes())?
                .0;
            let effect = Effect {
                action,
                kind: Kind::named(row.value(1).bytes())?,
                place: Place::unpack(&mut Unpacker(row.value(2).bytes()))?,
                name: row.value(3).bytes().to_vec(),
            };
            Some((effect, number(row, 4)))
        };
        let effects: Option<Vec<_>> = self
            .0
            .rows(query, &[Integer(pass)], read)?
            .into_iter()
            .collect();
        let mut effects = effects.ok_or_else(damaged)?;
        effects.sort();
        Ok(effects)
    }

    /// Frees the events that can never be replayed: of a pass that a later one has reverted, and
    /// of one with a gap.
    pub fn drop_dead_events(&self) -> Result<(), Failed> {
        self.0.execute(
            "DELETE FROM chunk WHERE NOT EXISTS (SELECT 1 FROM pending) AND pass IN (
               SELECT id FROM pass WHERE id NOT IN (SELECT max(id) FROM pass GROUP BY change)
               UNION SELECT pass FROM effect WHERE action = 'gap')",
        )
    }

    /// Forgets the changes that are too old, then the oldest others until the rest fit.
    pub fn prune(&self, limits: Limits) -> Result<(), Failed> {
        let oldest = Value::Real(now() - limits.age.as_secs_f64());
        self.run("DELETE FROM change WHERE time < ?", &[oldest])?;
        let pragma = |name| self.0.pragma(b"main", name);
        while ((pragma("page_count")? - pragma("freelist_count")?) * pragma("page_size")?) as u64
            > limits.bytes
        {
            self.0.execute(
                "DELETE FROM change WHERE number = (SELECT min(number) FROM change)
                   AND number < (SELECT max(number) FROM change)",
            )?;
            if self.0.changes() == 0 {
                break;
            }
        }
        Ok(())
    }

    pub fn set_state(&self, fingerprint: i64, sample: Option<&[u8]>) -> Result<(), Failed> {
        let values = [Integer(fingerprint), sample.map_or(Null, Blob)];
        self.run("UPDATE subject SET fingerprint = ?, sample = ?", &values)
    }
}

/// What the events of one chunk did, with the number of rows.
fn summarize(frames: &[Frame<'_>]) -> Result<Vec<(Effect, i64)>, Failed> {
    let mut effects = std::collections::BTreeMap::new();
    let mut add = |action, kind, place: &Place, name: &[u8], count: i64| {
        let effect = Effect {
            action,
            kind,
            place: place.clone(),
            name: name.to_vec(),
        };
        *effects.entry(effect).or_default() += count;
    };
    let is_alike = |one: &Frame<'_>, other: &Frame<'_>| {
        matches!(
            one.tag,
            Tag::Inserted | Tag::Updated | Tag::Deleted | Tag::Carried
        ) && one.tag == other.tag
            && one.table.as_ref().map(Arc::as_ptr) == other.table.as_ref().map(Arc::as_ptr)
    };
    for run in frames.chunk_by(is_alike) {
        match run[0].event()? {
            Event::Row(table, event) => {
                let (action, count) = match (table.role, event) {
                    (Role::User, RowEvent::Inserted { .. }) => (Action::Inserted, run.len() as i64),
                    (Role::User, RowEvent::Updated { .. }) => (Action::Updated, run.len() as i64),
                    (Role::User, RowEvent::Deleted(_)) => (Action::Deleted, run.len() as i64),
                    (Role::User, RowEvent::Contents { rows, .. }) => (Action::Inserted, rows),
                    (Role::User | Role::Statistics, _) => (Action::Maintained, 0),
                    _ => (Action::Indexed, 0),
                };
                add(action, Kind::Table, &table.place, table.owner(), count);
            }
            Event::Definitions(place, edits) => {
                for edit in edits {
                    let (action, object) = match (edit.before, edit.after) {
                        (Some(before), None) => (Action::Dropped, before),
                        (None, Some(after)) => (Action::Created, after),
                        (_, after) => (Action::Altered, after.unwrap_or_default()),
                    };
                    let action = if object.is_internal() {
                        Action::Maintained
                    } else {
                        action
                    };
                    add(action, object.kind, &place, &object.name, 1);
                }
            }
            Event::Setting(place, name, _) => add(Action::Set, Kind::Table, &place, name, 1),
            Event::Counter(place, name, _) => add(Action::Maintained, Kind::Table, &place, name, 0),
            Event::Gap(reason) => add(Action::Gap, Kind::Table, &Place::Main, reason, 1),
        }
    }
    Ok(effects.into_iter().collect())
}
