//! `.show`

use crate::commands::{Call, Flow};
use crate::context::Context;
use crate::error::Failed;
use crate::render::{AutoPlan, c_string};

pub(super) fn run(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    if !call.arguments().is_empty() {
        return Err(call.usage());
    }
    let (shell, spec) = (&context.shell, &context.shell.format.spec);
    let quoted = |text: &[u8]| {
        let mut quoted = Vec::new();
        c_string(&mut quoted, text);
        quoted
    };
    let switch = |is_on| Vec::from(if is_on { "on" } else { "off" });
    let eqp = match spec.auto_plan {
        AutoPlan::Off => "off",
        AutoPlan::On => "on",
        AutoPlan::Trigger => "trigger",
        AutoPlan::Full => "full",
    };
    let widths = String::from_iter(spec.widths.iter().map(|width| format!("{width} ")));
    let explain = if spec.lays_out_plans { "auto" } else { "off" };
    let output = context.out().redirected_to().map(Vec::from);
    let filename = shell.connections.source().name.clone();
    let settings = [
        ("echo", switch(shell.switches.echo)),
        ("eqp", eqp.into()),
        ("explain", explain.into()),
        ("headers", switch(spec.titles)),
        ("mode", spec.mode.name().into()),
        ("nullvalue", quoted(context.null.as_bytes())),
        ("output", output.unwrap_or("stdout".into())),
        ("colseparator", quoted(&spec.column_separator)),
        ("rowseparator", quoted(&spec.row_separator)),
        ("stats", shell.inspection.stats_name().into()),
        ("width", widths.into()),
        ("filename", filename.unwrap_or_default()),
    ];
    for (name, value) in settings {
        context.print([format!("{name:>12}: ").into_bytes(), value].concat())?;
    }
    Ok(Flow::Continue)
}
