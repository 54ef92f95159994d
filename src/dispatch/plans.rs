//! Shows a statement's result, and its plan where that is asked for.

use crate::context::Context;
use crate::engine::explain::Yield;
use crate::engine::{Pace, Statement, Streamed, Switch};
use crate::error::Failed;
use crate::render::AutoPlan;

/// Runs `statement`, whose parameters are bound, and prints its rows. `pace.most_rows` holds
/// the context's `limit`, which `fit` applies in its own way.
pub(super) fn show(
    context: &Context,
    statement: &mut Statement<'_>,
    pace: Pace,
) -> Result<Streamed, Failed> {
    let spec = &context.shell.format.spec;
    match statement.yields() {
        Yield::Rows if spec.auto_plan != AutoPlan::Off => {
            show_plans(context, statement, spec.auto_plan)?
        }
        Yield::Bytecode | Yield::Plan if spec.lays_out_plans => return explain(context, statement),
        _ => {}
    }
    context.print_rows_at(pace, statement)
}

fn explain(context: &Context, statement: &mut Statement<'_>) -> Result<Streamed, Failed> {
    let mut out = context.out().verbatim();
    let destination = context.destination(&mut out);
    match statement.yields() {
        Yield::Bytecode => statement.stream(&mut destination.bytecode()),
        _ => statement.stream(&mut destination.plan()),
    }
}

fn show_plans(
    context: &Context,
    statement: &mut Statement<'_>,
    detail: AutoPlan,
) -> Result<(), Failed> {
    let database = statement.database();
    let with_triggers = detail >= AutoPlan::Trigger || database.switch(Switch::TriggerPlans, None);
    let mut show = |wanted| {
        statement.set_yield(wanted)?;
        explain(context, statement).map(drop)
    };
    database.with_switch(Switch::TriggerPlans, with_triggers, || {
        show(Yield::Plan)?;
        if detail == AutoPlan::Full {
            show(Yield::Bytecode)
        } else {
            Ok(())
        }
    })?;
    statement.set_yield(Yield::Rows)
}
