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
    context
        .shell
        .opened()
        .inspect(|database| report.connection(database));
    statement.inspect(|statement| report.statement(statement));
    report.input_and_output();
    Ok(context.out().write_all(report.0.as_bytes())?)
}

#[derive(Default)]
struct Report(String);

fn with_most(gauge: Gauge, unit: &str) -> String {
    format!("{} (max {}){unit}", gauge.now, gauge.most)
}

impl Report {
    fn line(&mut self, label: impl Display, value: impl Display) {
        self.0 += &format!("{:<36} {value}\n", format!("{label}:"));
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
        let memory = process_gauge(ProcessStatus::MemoryUsed);
        self.line("Memory Used", with_most(memory, " bytes"));
        let blocks = process_gauge(ProcessStatus::MallocCount);
        self.line("Number of Outstanding Allocations", with_most(blocks, ""));
        let slots = process_gauge(ProcessStatus::PagecacheUsed);
        if slots.most > 0 {
            self.line("Number of Pcache Pages Used", with_most(slots, " pages"));
        }
        let overflow = process_gauge(ProcessStatus::PagecacheOverflow);
        self.line(
            "Number of Pcache Overflow Bytes",
            with_most(overflow, " bytes"),
        );
        self.bytes(
            "Largest Allocation",
            process_gauge(ProcessStatus::MallocSize).most,
        );
        let largest_page = process_gauge(ProcessStatus::PagecacheSize).most;
        self.bytes("Largest Pcache Allocation", largest_page);
    }

    fn connection(&mut self, database: &Database) {
        let gauge = |which| database.gauge(which, false);
        let slots = gauge(ConnectionStatus::LookasideUsed);
        self.line("Lookaside Slots Used", with_most(slots, ""));
        for (label, which) in [
            (
                "Successful lookaside attempts",
                ConnectionStatus::LookasideHit,
            ),
            (
                "Lookaside failures due to size",
                ConnectionStatus::LookasideMissSize,
            ),
            (
                "Lookaside failures due to OOM",
                ConnectionStatus::LookasideMissFull,
            ),
        ] {
            self.line(label, gauge(which).most);
        }
        self.bytes("Pager Heap Usage", gauge(ConnectionStatus::CacheUsed).now);
        // This is counted from the pages written, so it is read before they are reset.
        let spilled = gauge(ConnectionStatus::TempbufSpill).now;
        for (label, which) in [
            ("Page cache hits", ConnectionStatus::CacheHit),
            ("Page cache misses", ConnectionStatus::CacheMiss),
            ("Page cache writes", ConnectionStatus::CacheWrite),
            ("Page cache spills", ConnectionStatus::CacheSpill),
        ] {
            self.line(label, database.gauge(which, true).now);
        }
        database.gauge(ConnectionStatus::TempbufSpill, true);
        self.line("Temporary data spilled to disk", spilled);
        self.bytes("Schema Heap Usage", gauge(ConnectionStatus::SchemaUsed).now);
        let statements = gauge(ConnectionStatus::StmtUsed).now;
        self.bytes("Statement Heap/Lookaside Usage", statements);
    }

    fn statement(&mut self, statement: &Statement<'_>) {
        let count = |which| statement.counter(which);
        self.line("Fullscan Steps", count(StatementStatus::FullscanStep));
        self.line("Sort Operations", count(StatementStatus::Sort));
        self.line("Autoindex Inserts", count(StatementStatus::Autoindex));
        let bypassed = i64::from(count(StatementStatus::FilterHit));
        let filtered = bypassed + i64::from(count(StatementStatus::FilterMiss));
        if filtered > 0 {
            self.line(
                "Bloom filter bypass taken",
                format!("{bypassed}/{filtered}"),
            );
        }
        self.line("Virtual Machine Steps", count(StatementStatus::VmStep));
        self.line("Reprepare operations", count(StatementStatus::Reprepare));
        self.line("Number of times run", count(StatementStatus::Run));
        self.line(
            "Memory used by prepared stmt",
            count(StatementStatus::Memused),
        );
    }

    /// Linux's account of this process. The name is fixed, so the policy has no say in it.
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
