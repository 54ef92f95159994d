//! The `execute` tool: try the statements, ask if they destroy much, and only then commit.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::params::Params;
use super::rows::Rows;
use super::script::{Effects, Uncommitted, run_script};
use super::{Operation, approval};
use crate::serve::ctx::Ctx;
use crate::serve::pool::Purpose;
use crate::serve::problem::{Kind, Problem, Stop};
use crate::serve::space::Rights;
use crate::serve::team::approvals::Request;
use crate::serve::values::shorten;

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
            let uncommitted = self.rehearse(ctx)?;
            if self.dry_run {
                return Ok(self.report(ctx, uncommitted));
            }
            if confirms {
                uncommitted.effects.loss.confirm(ctx, self.shown())?;
                confirmed = Some(uncommitted.effects.loss);
            }
        }
        let uncommitted = ctx.with_context(Purpose::Write, |context| {
            let (uncommitted, transaction) = run_script(ctx, context, &self.sql, &self.params)?;
            if confirms && confirmed.as_ref() != Some(&uncommitted.effects.loss) {
                uncommitted.effects.loss.confirm(ctx, self.shown())?;
            }
            if !self.dry_run {
                transaction.commit(ctx, uncommitted.effects.changes)?;
            }
            Ok::<_, Stop>(uncommitted)
        })?;
        Ok(self.report(ctx, uncommitted))
    }
}

impl Execute {
    fn rehearse(&self, ctx: &Ctx) -> Result<Uncommitted, Problem> {
        let uncommitted = ctx.with_context(Purpose::Rehearse, |context| {
            run_script(ctx, context, &self.sql, &self.params).map(|(uncommitted, _)| uncommitted)
        });
        uncommitted.map_err(|problem| match problem.kind {
            Kind::Sql => problem.suggest(ctx.space().no_database().to_string()),
            _ => problem,
        })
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

    fn report(&self, ctx: &Ctx, uncommitted: Uncommitted) -> Executed {
        let mut effects = uncommitted.effects;
        effects.loss.dropped = shorten(effects.loss.dropped, ctx.settings().result_bytes() / 2);
        Executed {
            committed: !self.dry_run,
            effects,
            returned: uncommitted.returned.map(|returned| returned.attach_to(ctx)),
        }
    }
}
