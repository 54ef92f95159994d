//! The one rule for when a write needs the user's yes. `execute` and `import` both run first and
//! ask before they commit, so the question has the true counts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::serve::ctx::Ctx;
use crate::serve::problem::{Kind, Problem, Stop, clipped};

/// Updating or deleting more rows than this needs the user's yes.
const FEW_ROWS: u64 = 100;
const KEY: &str = "confirm";
const LONGEST_SHOWN: usize = 2000;

/// What a write takes away.
#[derive(Default, PartialEq, Serialize, JsonSchema)]
pub(super) struct Loss {
    /// Existing rows that were updated, replaced or deleted, also by triggers and cascades.
    pub updated_or_deleted: u64,
    /// The tables, columns, indexes, views and triggers that were dropped.
    pub dropped: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Confirmation {
    /// Make this change.
    #[schemars(title = "Go ahead")]
    confirm: bool,
}

impl Loss {
    /// Succeeds if the loss is small or the user accepts it. `cause` is shown with the question.
    pub fn confirm(&self, ctx: &Ctx, cause: String) -> Result<(), Stop> {
        let is_large = self.updated_or_deleted > FEW_ROWS || !self.dropped.is_empty();
        if !(is_large && ctx.settings().confirm || ctx.was_asked(KEY)) {
            return Ok(());
        }
        let loss = self.in_words();
        if !ctx.client().shows_forms {
            let message =
                format!("this would {loss}, and the client cannot ask the user to confirm");
            let advice = "Use a client that supports elicitation, or have the operator start the \
                          server with --no-confirm.";
            return Err(Stop::Failed(Problem {
                needs_forms: true,
                ..Problem::new(Kind::Unconfirmed, message).suggest(advice)
            }));
        }
        let (db, cause) = (&ctx.space().project.name, clipped(cause, LONGEST_SHOWN));
        match ctx.ask(
            KEY,
            &format!("This will {loss} in {db}. Go ahead?\n\n{cause}"),
        )? {
            Some(Confirmation { confirm: true }) => Ok(()),
            _ => Err(Problem::declined("the user declined").into()),
        }
    }

    /// Words that follow "this will".
    fn in_words(&self) -> String {
        let changed = format!(
            "update or delete {}",
            count_of_rows(self.updated_or_deleted)
        );
        let dropped = format!("drop {}", clipped(self.dropped.join(", "), LONGEST_SHOWN));
        match (self.dropped.is_empty(), self.updated_or_deleted) {
            (true, _) => changed,
            (false, 0) => dropped,
            (false, _) => format!("{changed} and {dropped}"),
        }
    }
}

pub(super) fn count_of_rows(count: u64) -> String {
    format!("{count} {}", if count == 1 { "row" } else { "rows" })
}
