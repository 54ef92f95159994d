//! `.stats`

use std::fmt::Display;
use std::io::Write;

use crate::commands::{Call, Flow};
use crate::context::Context;
use crate::context::inspection::Stats;
use crate::engine::inspect::{
    ConnectionStatus, Gauge, ProcessStatus, StatementStatus, process_gauge,
};
use crate::engine::{Database, Statement};
use crate::error::Failed;

pub(super) fn stats(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    match call.arguments() {
        [] => print_stats(context, None)?,
        [word] => {
            context.shell.inspection.stats = match word.text() {
                "stmt" | "2" => Stats::WithColumns,
                "vmstep" | "3" => Stats::StepsOnly,
                _ if context.boolean(word) => Stats::On,
                _ => Stats::Off,
            }
        }
        _ => return Err(call.usage()),
    }
    Ok(Flow::Continue)
}

/// Prints the counters, with those of `statement` if one has just run.
pub(crate) fn print_stats(
    context: &Context,
    statement: Option<&Statement<'_>>,
) -> Result<(), Failed> {
    let mut report = Report::default();
    match (context.shell.inspection.stats, statement) {
        (Stats::StepsOnly, None) => return Ok(()),
        (Stats::StepsOnly, Some(statement)) => {
            let steps = statement.counter(StatementStatus::VmStep);
            return context.print(format!("VM-steps: {steps}"));
        }
        (Stats::WithColumns, Some(statement)) => report.columns(statement),
        _ => {}
    }
    report.process();
    let database = context.shell.opened();
    database.inspect(|database| report.connection(database));
    statement.inspect(|statement| report.statement(statement));
    report.input_and_output();
    Ok(context.out().write_all(report.0.as_bytes())?)
}

#[derive(Default)]
struct Report(String);

impl Report {
    fn line(&mut self, label: impl Display, value: impl Display) {
        self.0 += &format!("{:<36} {value}\n", format!("{label}:"));
    }

    fn gauge(&mut self, label: &str, Gauge { now, peak }: Gauge, unit: &str) {
        self.line(label, format!("{now} (max {peak}){unit}"));
    }

    fn bytes(&mut self, label: &str, bytes: i64) {
        self.line(label, format!("{bytes} bytes"));
    }

    fn columns(&mut self, statement: &Statement<'_>) {
        self.line("Number of output columns", statement.column_count());
        for (index, column) in statement.columns().iter().enumerate() {
            let [schema, table, origin] = statement.origin(index);
            for (label, text) in [
                ("name", Some(&column.name[..])),
                ("declared type", column.declared_type.as_deref()),
                ("database name", schema),
                ("table name", table),
                ("origin name", origin),
            ] {
                let text = String::from_utf8_lossy(text.unwrap_or(b"(null)"));
                self.line(format!("Column {index} {label}"), text);
            }
        }
    }

    fn process(&mut self) {
        use ProcessStatus::*;
        let gauge = process_gauge;
        self.gauge("Memory Used", gauge(MemoryUsed), " bytes");
        self.gauge("Number of Outstanding Allocations", gauge(MallocCount), "");
        let slots = gauge(PagecacheUsed);
        if slots.peak > 0 {
            self.gauge("Number of Pcache Pages Used", slots, " pages");
        }
        let overflow = gauge(PagecacheOverflow);
        self.gauge("Number of Pcache Overflow Bytes", overflow, " bytes");
        self.bytes("Largest Allocation", gauge(MallocSize).peak);
        self.bytes("Largest Pcache Allocation", gauge(PagecacheSize).peak);
    }

    fn connection(&mut self, database: &Database) {
        use ConnectionStatus::*;
        let gauge = |which| database.gauge(which, false);
        self.gauge("Lookaside Slots Used", gauge(LookasideUsed), "");
        for (label, which) in [
            ("Successful lookaside attempts", LookasideHit),
            ("Lookaside failures due to size", LookasideMissSize),
            ("Lookaside failures due to OOM", LookasideMissFull),
        ] {
            self.line(label, gauge(which).peak);
        }
        self.bytes("Pager Heap Usage", gauge(CacheUsed).now);
        // This is computed from the pages written, so it is read before they are reset.
        let spilled = gauge(TempbufSpill).now;
        let take = |which| database.gauge(which, true).now;
        self.line("Page cache hits", take(CacheHit));
        self.line("Page cache misses", take(CacheMiss));
        self.line("Page cache writes", take(CacheWrite));
        self.line("Page cache spills", take(CacheSpill));
        take(TempbufSpill);
        self.line("Temporary data spilled to disk", spilled);
        self.bytes("Schema Heap Usage", gauge(SchemaUsed).now);
        self.bytes("Statement Heap/Lookaside Usage", gauge(StmtUsed).now);
    }

    fn statement(&mut self, statement: &Statement<'_>) {
        use StatementStatus::*;
        let count = |which| i64::from(statement.counter(which));
        self.line("Fullscan Steps", count(FullscanStep));
        self.line("Sort Operations", count(Sort));
        self.line("Autoindex Inserts", count(Autoindex));
        let (hits, tests) = (count(FilterHit), count(FilterHit) + count(FilterMiss));
        if tests > 0 {
            self.line("Bloom filter bypass taken", format!("{hits}/{tests}"));
        }
        self.line("Virtual Machine Steps", count(VmStep));
        self.line("Reprepare operations", count(Reprepare));
        self.line("Number of times run", count(Run));
        self.line("Memory used by prepared stmt", count(Memused));
    }

    /// Linux's I/O counters for this process. The path is fixed, so the guard is not asked.
    fn input_and_output(&mut self) {
        let account = std::fs::read_to_string("/proc/self/io").unwrap_or_default();
        for (key, count) in account.lines().filter_map(|line| line.split_once(": ")) {
            let label = match key {
                "rchar" => "Bytes received by read()",
                "wchar" => "Bytes sent to write()",
                "syscr" => "Read() system calls",
                "syscw" => "Write() system calls",
                "read_bytes" => "Bytes read from storage",
                "write_bytes" => "Bytes written to storage",
                "cancelled_write_bytes" => "Cancelled write bytes",
                _ => continue,
            };
            self.line(label, count);
        }
    }
}
