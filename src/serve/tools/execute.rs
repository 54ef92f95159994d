//! The `execute` tool: try the statements, ask if they destroy much, and only then commit.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::params::Params;
use super::rows::Rows;
use super::script::{Effects, Tried, count_of_rows, try_out};
use super::{Operation, approval};
use crate::serve::ctx::Ctx;
use crate::serve::pool::Purpose;
use crate::serve::problem::{Kind, Problem, Stop, clipped};
use crate::serve::space::Rights;
use crate::serve::team::approvals::Request;
use crate::serve::values::shorten;

/// Updating or deleting more rows than this needs the user's yes.
const FEW_ROWS: u64 = 100;
const CONFIRM: &str = "confirm";
const LONGEST_SHOWN: usize = 2000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Execute {
    /// One or more SQLite statements, separated by semicolons.
    sql: String,
    #[serde(default)]
    params: Params,
    /// Run the statements and report what they did, then undo them.
    #[serde(default)]
    dry_run: bool,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Executed {
    /// False after a dry run.
    committed: bool,
    #[serde(flatten)]
    effects: Effects,
    /// The rows of the last statement that returns any.
    #[serde(skip_serializing_if = "Option::is_none")]
    returned: Option<Rows>,
}

#[derive(Deserialize, JsonSchema)]
struct Confirmation {
    /// Make this change. It cannot be undone.
    #[schemars(title = "Go ahead")]
    confirm: bool,
}

impl Operation for Execute {
    type Output = Executed;

    fn run(self, ctx: &Ctx) -> Result<Executed, Stop> {
        // The approver has read the SQL, and their yes is good for one run: it confirms too.
        let is_approved = ctx.space().rights != Rights::Write;
        if is_approved {
            approval::require(ctx, &self.approval_request(ctx))?;
        }
        let confirms = !self.dry_run && !is_approved;
        let mut confirmed = None;
        if ctx.space().project.is_new() {
            let tried = self.rehearse(ctx)?;
            if self.dry_run {
                return Ok(self.report(ctx, tried));
            }
            if confirms {
                self.confirm(ctx, &tried.effects)?;
                confirmed = Some(tried.effects);
            }
        }
        let tried = ctx.with_database(Purpose::Write, |database| {
            let tried = try_out(ctx, database, &self.sql, &self.params)?;
            if confirms && confirmed.as_ref().map(loss_in) != Some(loss_in(&tried.effects)) {
                self.confirm(ctx, &tried.effects)?;
            }
            if !self.dry_run {
                ctx.commit_transaction(database, tried.effects.changes)?;
            }
            Ok::<_, Stop>(tried)
        })?;
        Ok(self.report(ctx, tried))
    }
}

impl Execute {
    fn rehearse(&self, ctx: &Ctx) -> Result<Tried, Problem> {
        let tried = ctx.with_database(Purpose::Rehearse, |database| {
            try_out(ctx, database, &self.sql, &self.params)
        });
        tried.map_err(|problem| match problem.kind {
            Kind::Sql => problem.suggest(ctx.space().no_database().to_string()),
            _ => problem,
        })
    }

    fn confirm(&self, ctx: &Ctx, effects: &Effects) -> Result<(), Stop> {
        let is_much = effects.updated_or_deleted > FEW_ROWS || !effects.dropped.is_empty();
        if !(is_much && ctx.settings().confirm || ctx.was_asked(CONFIRM)) {
            return Ok(());
        }
        let loss = loss_in(effects);
        if !ctx.client().shows_forms {
            let message =
                format!("this would {loss}, and the client cannot ask the user to confirm");
            let advice = "Use a client that supports elicitation, or have the operator start the \
                          server with --no-confirm.";
            return Err(Problem::new(Kind::Unconfirmed, message)
                .suggest(advice)
                .into());
        }
        let (db, sql) = (&ctx.space().project.name, self.shown());
        let question = format!(
            "This will {loss} in {db}. Go ahead?\n\n{}",
            clipped(sql, LONGEST_SHOWN)
        );
        match ctx.ask(CONFIRM, &question)? {
            Some(Confirmation { confirm: true }) => Ok(()),
            _ => Err(Problem::declined("the user declined").into()),
        }
    }

    /// The SQL with its parameters, for a person to judge.
    fn shown(&self) -> String {
        match self.params.as_json() {
            Some(params) => format!("{}\n\nParameters: {params}", self.sql),
            None => self.sql.clone(),
        }
    }

    fn approval_request(&self, ctx: &Ctx) -> Request {
        Request {
            caller: ctx.space().caller.clone(),
            database: ctx.space().project.name.clone(),
            sql: self.sql.clone(),
            params: self.params.as_json(),
            dry_run: self.dry_run,
        }
    }

    fn report(&self, ctx: &Ctx, tried: Tried) -> Executed {
        let mut effects = tried.effects;
        effects.dropped = shorten(effects.dropped, ctx.settings().result_bytes() / 2);
        Executed {
            committed: !self.dry_run,
            effects,
            returned: tried.returned.map(|returned| returned.attach_to(ctx)),
        }
    }
}

/// What the user stands to lose, as words that follow "this will".
fn loss_in(effects: &Effects) -> String {
    let rows = effects.updated_or_deleted;
    let changed = format!("update or delete {}", count_of_rows(rows));
    let dropped = format!(
        "drop {}",
        clipped(effects.dropped.join(", "), LONGEST_SHOWN)
    );
    match (effects.dropped.is_empty(), rows) {
        (true, _) => changed,
        (false, 0) => dropped,
        (false, _) => format!("{changed} and {dropped}"),
    }
}
