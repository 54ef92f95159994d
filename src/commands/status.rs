//! Commands that describe the shell itself.

use super::{Call, Command, Flow};
use crate::context::Context;
use crate::engine::{self, Database};
use crate::error::Failed;
use crate::guard::{Effects, Guard, Size};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("status", 5, Effects::NONE, status)
        .summary("Show the file, transaction, guards, budgets and recovery"),
    Command::new("version", 1, Effects::NONE, |context, _| {
        context.print(format!("SQLite {}", engine::engine_version()))?;
        let version = env!("CARGO_PKG_VERSION");
        context.print(format!("litesh {version} ({}-bit)", usize::BITS))?;
        Ok(Flow::Continue)
    })
    .summary("Show the versions of SQLite and litesh"),
];

fn status(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    if !call.arguments().is_empty() {
        return Err(call.usage());
    }
    let database = context.database()?;
    let file = match database.file("main") {
        Some(file) => file.display().to_string(),
        None if context.path().is_empty() => "(temporary)".into(),
        None => context.path().into(),
    };
    let is_open = database.in_transaction();
    let transaction = if is_open { "open" } else { "none" };
    let strays = context.stray_log_segments().iter().map(|stray| {
        let path = stray.kept_as.as_ref().unwrap_or(&stray.path);
        format!("{} ({} bytes)", path.display(), stray.size)
    });
    for (label, value) in [
        ("file", file),
        ("journal mode", journal_mode(database)),
        ("transaction", transaction.into()),
        ("guards", listed(guards(context.guard(), database))),
        ("budgets", listed(budgets(context.guard()))),
        ("recovery", context.recovery().to_string()),
        ("stray logs", listed(strays)),
    ] {
        context.print(format!("{label:>12}: {value}"))?;
    }
    Ok(Flow::Continue)
}

fn listed(items: impl Iterator<Item = String>) -> String {
    items
        .reduce(|list, item| format!("{list}, {item}"))
        .unwrap_or_else(|| "none".into())
}

/// Never fails, since `.status` is most useful when the file cannot be read.
fn journal_mode(database: &Database) -> String {
    let mode = database.rows("PRAGMA main.journal_mode", &[], |row| {
        row.value(0).lossy().into_owned()
    });
    mode.map_or_else(|failed| format!("unknown ({failed})"), |rows| rows.concat())
}

fn guards(guard: &Guard, database: &Database) -> impl Iterator<Item = String> {
    let guards = [
        guard.is_safe().then(|| "safe".into()),
        (guard.is_readonly() || database.is_readonly("main")).then(|| "readonly".into()),
        guard
            .root()
            .map(|root| format!("root {}", root.path().display())),
        crate::os::is_restricted().then(|| "Landlock".into()),
    ];
    guards.into_iter().flatten()
}

fn budgets(guard: &Guard) -> impl Iterator<Item = String> {
    let limits = guard.limits();
    let size = |name: &str, most: Option<u64>| most.map(|most| format!("{name} {}", Size(most)));
    let time = |name: &str, most: Option<std::time::Duration>| {
        most.map(|most| format!("{name} {} s", most.as_secs_f64()))
    };
    let budgets = [
        time("max-time", limits.time),
        time("max-total-time", guard.total_time_budget()),
        limits.rows.map(|rows| format!("max-rows {rows}")),
        size("max-output", limits.bytes),
        size("max-sql", guard.sql_budget()),
        size("max-memory", guard.memory_budget()),
        size("max-db-size", guard.database_budget()),
        size("max-disk", guard.disk_budget().map(|budget| budget.limit())),
    ];
    budgets.into_iter().flatten()
}
