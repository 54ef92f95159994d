//! The recorded changes of a database, as a user sees them.

use super::layout::Place;
use super::record::Recorder;
use super::store::{Action, Effect, number};
use crate::engine::Database;
use crate::error::Failed;
use crate::render::fit::one_line;
use crate::rows::Value;
use crate::text::counted;

pub(crate) struct Change {
    pub number: i64,
    /// Local time, as `2026-01-31 14:05:09`.
    pub time: String,
    pub who: String,
    /// The start of the first statement or command in it that wrote.
    pub what: String,
    pub state: State,
    /// Of the change itself, and not of an undo.
    effects: Vec<(Effect, i64)>,
    /// The last of its passes, which is the one to revert.
    pub(super) pass: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    Applied,
    /// Applied, but `.undo` without a number passes over it.
    Skipped,
    Undone,
    /// It was made to another file that had this name.
    Foreign,
}

impl Change {
    /// The rows and objects that it touched, in a few words.
    pub fn summary(&self) -> String {
        let phrase = |(effect, count): &(Effect, i64)| {
            let (action, name) = (effect.action.name(), one_line(&effect.name));
            Some(match effect.action {
                Action::Gap => format!("not recorded: {name}"),
                Action::Dropped | Action::Created | Action::Altered => {
                    format!("{} {name} {action}", effect.kind.keyword().to_lowercase())
                }
                Action::Deleted | Action::Updated | Action::Inserted if *count > 0 => {
                    format!("{name}: {} {action}", counted(*count as u64, "row"))
                }
                Action::Set => format!("{name} set"),
                Action::Indexed => format!("{name} changed"),
                _ => return None,
            })
        };
        let mut phrases: Vec<_> = self.effects.iter().filter_map(phrase).collect();
        const MOST_PHRASES: usize = 8;
        if phrases.len() > MOST_PHRASES {
            let more = phrases.len() - MOST_PHRASES;
            phrases.splice(MOST_PHRASES.., [format!("and {more} more")]);
        }
        phrases.join("; ")
    }

    /// What undoing it takes away: the rows that it inserted or updated, and what it created.
    #[cfg(feature = "serve")]
    pub fn at_stake(&self) -> (u64, Vec<String>) {
        let (mut rows, mut objects) = (0, Vec::new());
        for (effect, count) in &self.effects {
            let kind = effect.kind.keyword().to_lowercase();
            match effect.action {
                Action::Inserted | Action::Updated => rows += *count as u64,
                Action::Created => objects.push(format!("{kind} {}", one_line(&effect.name))),
                _ => {}
            }
        }
        (rows, objects)
    }
}

impl Recorder {
    /// Ends the running change, and lists them all in the order of their last passes.
    pub fn changes(&self, database: &Database) -> Result<Vec<Change>, Failed> {
        self.end_change(database);
        let mut state = self.state();
        let (token, file) = (state.token, &mut state.log.file);
        if !database.in_transaction() {
            database.quietly(|| file.refresh(database));
        }
        let (limits, is_foreign) = (file.limits(), file.is_foreign);
        let Some(store) = file.existing()? else {
            return Ok(Vec::new());
        };
        if !store.0.in_transaction() {
            store.when_free(|| store.prune(limits));
        }
        let first_change = if is_foreign {
            i64::MAX
        } else {
            store.subject()?.first_change
        };
        let query =
            "SELECT number, datetime(time, 'unixepoch', 'localtime'), who, what, is_skipped,
                       max(id), is_undo, (SELECT min(id) FROM pass WHERE change = number)
                     FROM change JOIN pass ON change = number GROUP BY number ORDER BY 6";
        let changes = store.0.rows(query, &[], |row| {
            Ok(Change {
                number: number(row, 0),
                time: row.value(1).lossy().into(),
                who: row.value(2).lossy().into(),
                what: row.value(3).lossy().into(),
                state: match (number(row, 6), number(row, 4)) {
                    _ if number(row, 0) < first_change => State::Foreign,
                    (0, 0) => State::Applied,
                    (0, _) => State::Skipped,
                    _ => State::Undone,
                },
                pass: number(row, 5),
                effects: store.effects(number(row, 7))?,
            })
        })?;
        let mut changes = changes.into_iter().collect::<Result<Vec<_>, Failed>>()?;
        // Another connection's temporary tables are gone, or none of this one's business.
        for change in &mut changes {
            let is_private =
                |place: &Place| matches!(place, Place::Private(other, _) if *other != token);
            change
                .effects
                .retain(|(effect, _)| !is_private(&effect.place));
        }
        changes.retain(|change| !change.effects.is_empty());
        Ok(changes)
    }

    pub fn skip(&self, change: &Change) -> Result<(), Failed> {
        let number = [Value::Integer(change.number)];
        self.state()
            .log
            .file
            .store()?
            .run("UPDATE change SET is_skipped = 1 WHERE number = ?", &number)
    }
}
