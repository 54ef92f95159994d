//! Rows as text. A mode is a preset over one `Spec`, and each style has a `RowSink`.

mod bytecode;
mod describe;
mod encode;
mod excerpt;
pub(crate) mod fit;
mod format;
mod lines;
mod mode;
mod plan;
mod printer;
mod records;
mod settings;
mod spec;
mod table;

use std::io::Write;
use std::sync::Arc;

pub(crate) use encode::{
    Audience, c_string, html_text, integer_text, printable, real_text, sql_literal,
};
pub(crate) use excerpt::excerpt;
pub(crate) use format::Format;
pub(crate) use mode::Mode;
pub(crate) use spec::{
    Align, AutoPlan, BlobQuote, Escape, Limits, Quote, ScreenWidth, Spec, WIDEST,
};

use crate::engine::text::USUAL_DIGITS;
use crate::error::Failed;
use crate::guard::Guard;
use crate::rows::{Column, RowSink, Value};
use mode::{Frame, Style};
use printer::Printer;
use records::{Notation, Records};
use settings::Settings;

/// Where a result goes.
pub(crate) struct Destination<'a> {
    pub out: &'a mut (dyn Write + Send),
    pub guard: &'a Arc<Guard>,
    pub audience: Audience,
    /// Stands for the terminal's width.
    pub screen_width: Option<u16>,
    /// The connection's setting, from `.dbconfig fp_digits`.
    pub real_digits: i32,
}

impl<'a> Destination<'a> {
    pub fn rows(self, spec: &'a Spec, null: &'a str) -> Box<dyn RowSink + 'a> {
        let mut settings = Settings::new(spec, null, self.audience, self.screen_width);
        settings.encoder.real_digits = self.real_digits;
        let printer = Printer::new(self.out, self.guard).for_audience(self.audience);
        match spec.mode.preset().style {
            Style::Records(notation) => Box::new(Records::new(notation, settings, printer)),
            Style::Table(frame) => Box::new(table::Table::new(frame, settings, printer)),
            Style::Lines => Box::new(lines::Lines::new(settings, printer)),
            Style::Nothing => Box::new(Counter::default()),
        }
    }

    /// For the rows of EXPLAIN.
    pub fn bytecode(self) -> impl RowSink + 'a {
        bytecode::Bytecode::new(Printer::new(self.out, self.guard), self.audience)
    }

    /// For the rows of EXPLAIN QUERY PLAN.
    pub fn plan(self) -> impl RowSink + 'a {
        plan::QueryPlanTree::new(Printer::new(self.out, self.guard), self.audience)
    }
}

/// Writes rows in the mode of `spec` to something that is not a terminal.
pub(crate) fn sink<'a>(
    spec: &'a Spec,
    null: &'a str,
    out: &'a mut (dyn Write + Send),
    guard: &'a Arc<Guard>,
) -> Box<dyn RowSink + 'a> {
    Destination {
        out,
        guard,
        audience: Audience::Anyone,
        screen_width: None,
        real_digits: USUAL_DIGITS,
    }
    .rows(spec, null)
}

/// Writes statements that start with `head`, such as `INSERT INTO t VALUES`, and restore the rows.
pub(crate) fn insert_rows<'a>(
    head: Vec<u8>,
    format: &'a Format,
    out: &'a mut (dyn Write + Send),
    guard: &'a Arc<Guard>,
) -> impl RowSink + 'a {
    let settings = Settings::for_restoring(&format.spec);
    Records::new(Notation::Insert, settings, Printer::new(out, guard)).with_head(head)
}

/// Prints nothing.
#[derive(Default)]
pub(crate) struct Counter {
    pub rows: u64,
}

impl RowSink for Counter {
    fn begin(&mut self, _: &[Column]) -> Result<(), Failed> {
        Ok(())
    }

    fn row(&mut self, _: &[Value<'_>]) -> Result<(), Failed> {
        self.rows += 1;
        Ok(())
    }

    fn ignores_values(&self) -> bool {
        true
    }

    fn finish(&mut self) -> Result<(), Failed> {
        Ok(())
    }
}
