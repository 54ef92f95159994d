//! The `undo` tool, with which an agent takes back its own changes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Operation;
use super::confirm::Loss;
use crate::serve::ctx::Ctx;
use crate::serve::pool::Purpose;
use crate::serve::problem::{Kind, Problem, Stop};
use crate::undo::{Manner, State};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Undo {
    /// Report what would be undone, and change nothing.
    #[serde(default)]
    dry_run: bool,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Undone {
    /// False after a dry run.
    committed: bool,
    /// The change's number, as `.undo --list` shows it in the shell.
    change: i64,
    /// The start of the change's first statement.
    what: String,
    /// The rows and objects that the change had touched.
    touched: String,
}

impl Operation for Undo {
    type Output = Undone;

    fn run(self, ctx: &Ctx) -> Result<Undone, Stop> {
        let nothing = || {
            Problem::new(
                Kind::NotFound,
                "you have made no change that is still to undo",
            )
        };
        if ctx.space().project.is_new() {
            return Err(nothing().into());
        }
        ctx.with_context(Purpose::Write, |context| {
            let (database, recorder) = context.recorder()?;
            let mut changes = recorder.changes(database)?.into_iter();
            let own =
                changes.rfind(|it| it.state == State::Applied && it.who == ctx.settings().undo.who);
            let change = own.ok_or_else(nothing)?;
            let revert = |manner| {
                let reverted = recorder.revert(database, &change, manner).map(drop);
                reverted.map_err(|failed| {
                    let message = format!("cannot undo \"{}\": {failed}", change.what);
                    failed.reworded(message)
                })
            };
            revert(Manner::Rehearse)?;
            if !self.dry_run {
                let (rows, dropped) = change.at_stake();
                let loss = Loss {
                    updated_or_deleted: rows,
                    dropped,
                };
                loss.confirm(
                    ctx,
                    format!("Undo change {}: {}", change.number, change.what),
                )?;
                database.execute("PRAGMA synchronous = EXTRA")?;
                ctx.commit(rows, || revert(Manner::Apply))?;
            }
            Ok(Undone {
                committed: !self.dry_run,
                change: change.number,
                touched: change.summary(),
                what: change.what,
            })
        })
    }
}
