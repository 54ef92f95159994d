//! Turns a file's rows into a table's, by a plan.

use std::mem;

use super::Job;
use super::cells::cell_text;
use super::plan::Plan;
use super::rule::Kind;
use super::sieve::{Doubt, Sieve};
use crate::error::Failed;
use crate::formats::notes::{Excerpt, Notes};
use crate::formats::reader::Stop;
use crate::rows::{Cell, Deliver, Remark, Row, RowBuffer};

/// Delivers the rows, with a remark on each bad one, which keeps the cells that it had. Returns the
/// notes, or `None` on meeting a row that a plan made from the first rows did not foresee.
pub(crate) fn convert(
    job: &Job,
    plan: &Plan,
    deliver: &mut Deliver,
) -> Result<Option<Notes>, Failed> {
    let mut converter = Converter {
        plan,
        sieve: Sieve::new(&job.layout, job.format, job.options),
        cells: Vec::new(),
        rows: Vec::new(),
        remarks: Vec::new(),
        ends_in_doubt: false,
        first_total_line: None,
    };
    let is_complete = job.source.scan(|rows| {
        converter.convert_rows(rows).ok_or(Stop::Enough)?;
        Ok(deliver(rows)?)
    })?;
    if !is_complete || (converter.ends_in_doubt && !plan.is_final) {
        return Ok(None);
    }
    let mut notes = plan.notes.clone();
    job.source.report(&mut notes);
    converter.sieve.report(&mut notes);
    if let Some(line) = converter.first_total_line {
        notes.at(
            line,
            "this row may be a total, but that could not be confirmed, so it was loaded as data",
        );
    }
    Ok(Some(notes))
}

struct Converter<'a> {
    plan: &'a Plan,
    sieve: Sieve<'a>,
    /// The bunch as it was read, while the converted one takes its place.
    cells: Vec<Cell>,
    rows: Vec<Row>,
    remarks: Vec<Remark>,
    ends_in_doubt: bool,
    first_total_line: Option<u64>,
}

impl Converter<'_> {
    fn convert_rows(&mut self, out: &mut RowBuffer) -> Option<()> {
        self.sieve.tidy(out);
        mem::swap(&mut self.cells, &mut out.cells);
        mem::swap(&mut self.rows, &mut out.rows);
        mem::swap(&mut self.remarks, &mut out.remarks);
        let mut remarks = self.remarks.drain(..).peekable();
        for (index, row) in self.rows.drain(..).enumerate() {
            let cells = &self.cells[row.cells.clone()];
            let remark = remarks
                .next_if(|remark| remark.row == index)
                .map(|remark| remark.text);
            let Some(verdict) = self.sieve.judge(out, &row, cells, remark.as_deref()) else {
                continue;
            };
            self.ends_in_doubt = verdict.doubt.is_some();
            if self.ends_in_doubt && self.plan.omitted_lines.contains(&row.line) {
                continue;
            }
            if let Some(Doubt::Total { .. }) = verdict.doubt {
                self.first_total_line.get_or_insert(row.line);
            }
            let is_foreseen =
                self.plan.is_final || (verdict.fault.is_some() && verdict.doubt.is_none());
            if let Some(fault) = verdict
                .fault
                .or_else(|| push_values(self.plan, cells, out).err())
            {
                is_foreseen.then_some(())?;
                out.cells.truncate(out.open_row_start());
                out.cells.extend_from_slice(cells);
                out.remark(fault);
            }
            out.end_row(row.line, row.source);
        }
        self.cells.clear();
        Some(())
    }
}

#[inline]
fn push_values(plan: &Plan, cells: &[Cell], out: &mut RowBuffer) -> Result<(), String> {
    let cell_at = |field: usize| cells.get(field).copied().unwrap_or(Cell::Null);
    let mut unplanned = plan
        .vacant_fields
        .iter()
        .copied()
        .chain(plan.field_count..cells.len());
    // A key that first appears late makes a column even if its value is null.
    let has_new_key = !plan.is_final && cells.len() > plan.field_count;
    if has_new_key || unplanned.any(|field| cell_at(field) != Cell::Null) {
        return Err("it has a value outside the table's columns".to_owned());
    }
    for column in &plan.columns {
        let cell = cell_at(column.field);
        let Some(value) = column.rule.apply(cell, out) else {
            let expected = match column.rule.kind {
                Kind::Integer => "an integer",
                Kind::Real => "a number",
                Kind::Date => "a date",
                _ => "like the others",
            };
            let name = String::from_utf8_lossy(&column.name);
            return Err(format!(
                "column {}: {} is not {expected}",
                Excerpt(&name),
                Excerpt(&cell_text(out, cell))
            ));
        };
        out.cells.push(value);
    }
    Ok(())
}
