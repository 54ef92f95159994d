//! `.scanstats`

use std::io::Write;

use crate::commands::{Call, Flow};
use crate::context::Context;
use crate::context::inspection::ScanStats;
use crate::engine::inspect::PlanStep;
use crate::engine::{Statement, Switch};
use crate::error::Failed;
use crate::rows::Value;
use crate::text::display_width;

pub(super) fn scanstats(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    let [word] = call.arguments() else {
        return Err(Failed::usage("Usage: .scanstats on|off|est"));
    };
    let wanted = match word.text() {
        "est" => ScanStats::WithEstimates,
        "vm" => ScanStats::Bytecode,
        _ if context.boolean(word) => ScanStats::On,
        _ => ScanStats::Off,
    };
    context.shell.inspection.scan_stats = wanted;
    for database in context.shell.connections.all_opened() {
        database.switch(Switch::ScanStatus, Some(wanted != ScanStats::Off));
    }
    Ok(Flow::Continue)
}

pub(crate) fn print_scan_stats(context: &Context, statement: &Statement<'_>) -> Result<(), Failed> {
    let text = match context.shell.inspection.scan_stats {
        ScanStats::Bytecode => instruction_costs(statement)?,
        detail => plan_costs(&statement.plan_steps(), statement.cycles(), detail),
    };
    Ok(context.out().write_all(text.as_bytes())?)
}

fn plan_costs(steps: &[PlanStep], total: u64, detail: ScanStats) -> String {
    if steps.is_empty() {
        return String::new();
    }
    let estimates = detail == ScanStats::WithEstimates;
    let heading = if estimates { "  Est." } else { "" };
    let rule = if estimates { "  -----" } else { "" };
    let mut lines = vec![
        (String::new(), format!("Cycles      Loops  Rows {heading}")),
        (String::new(), format!("----------  -----  -----{rule}")),
        ("QUERY PLAN".to_owned(), share(Some(total), total)),
    ];
    for (branch, step) in branches(steps) {
        let estimate = (estimates && step.rows.is_some()).then(|| step.estimate.round() as u64);
        let [loops, rows, estimate] =
            [step.loops, step.rows, estimate].map(|it| it.map(abbreviate).unwrap_or_default());
        let cycles = share(step.cycles, total);
        let costs = format!("{cycles}  {loops:>5}  {rows:>5}  {estimate:>5}");
        lines.push((branch + &step.text, costs));
    }
    let width_of = |text: &String| display_width(text.as_bytes());
    let width = lines.iter().fold(0, |max, line| width_of(&line.0).max(max));
    let joined = lines.iter().map(|(text, costs)| {
        let gap = " ".repeat(width + 2 - width_of(text));
        format!("{text}{gap}{costs}").trim_end().to_owned() + "\n"
    });
    joined.collect()
}

/// The steps, depth first, each with its part of the tree drawing.
fn branches(steps: &[PlanStep]) -> Vec<(String, &PlanStep)> {
    let below = |parent: Option<i32>, indent: String| {
        let is_child = |step: &&PlanStep| match parent {
            Some(parent) => step.parent == parent && step.id > parent,
            None => !steps
                .iter()
                .any(|it| it.id == step.parent && it.id < step.id),
        };
        let children = steps.iter().filter(is_child).rev().enumerate();
        children
            .map(|(from_end, step)| (indent.clone(), from_end == 0, step))
            .collect::<Vec<_>>()
    };
    let mut pending = below(None, String::new());
    let mut drawn = Vec::new();
    while let Some((indent, is_last, step)) = pending.pop() {
        let branch = if is_last { "`--" } else { "|--" };
        let stem = if is_last { "   " } else { "|  " };
        drawn.push((indent.clone() + branch, step));
        pending.extend(below(Some(step.id), indent + stem));
    }
    drawn
}

fn share(cycles: Option<u64>, total: u64) -> String {
    let text = cycles.map(|cycles| {
        let percent = (100.0 * cycles as f64 / total.max(1) as f64).round();
        format!("{:>5} {percent:>3}%", abbreviate(cycles))
    });
    format!("{:<10}", text.unwrap_or_default())
}

/// A count in at most five characters.
fn abbreviate(count: u64) -> String {
    if count < 10_000 {
        return count.to_string();
    }
    let (mut scaled, mut units) = (count as f64 / 1000.0, "KMGTPE");
    while scaled >= 999.5 {
        (scaled, units) = (scaled / 1000.0, &units[1..]);
    }
    let decimals = usize::from(scaled < 9.995) + usize::from(scaled < 99.95);
    format!("{scaled:.decimals$}{}", &units[..1])
}

fn instruction_costs(statement: &Statement<'_>) -> Result<String, Failed> {
    const COLUMNS: [(&str, usize); 10] = [
        ("ncycle", 10),
        ("nexec", 6),
        ("addr", 4),
        ("opcode", 13),
        ("p1", 4),
        ("p2", 4),
        ("p3", 4),
        ("p4", 13),
        ("p5", 2),
        ("comment", 13),
    ];
    let line = |cell: &dyn Fn(usize) -> String| {
        let padded = |at: usize| format!("{:<1$}", cell(at), COLUMNS[at].1);
        let cells = Vec::from_iter((0..COLUMNS.len()).map(padded));
        cells.join("  ").trim_end().to_owned() + "\n"
    };
    let rows = statement.instructions(&COLUMNS.map(|column| column.0).join(","), |row| {
        line(&|at| match row.value(at) {
            Value::Integer(number) => number.to_string(),
            other => other.lossy().into_owned(),
        })
    })?;
    Ok(line(&|at| COLUMNS[at].0.to_owned())
        + &line(&|at| "-".repeat(COLUMNS[at].1))
        + &rows.concat())
}

#[cfg(test)]
mod tests {
    #[test]
    fn counts_fit_five_characters() {
        let counts = [9999, 10_000, 150_000, 999_999, 60_048_488, u64::MAX];
        assert_eq!(
            counts.map(super::abbreviate),
            ["9999", "10.0K", "150K", "1.00M", "60.0M", "18.4E"]
        );
    }
}
