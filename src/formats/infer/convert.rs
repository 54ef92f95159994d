//! Turns a file's rows into a table's, by a plan.

use std::mem;

use super::DataFile;
use super::cells::cell_text;
use super::classify::{Footer, RowClassifier};
use super::plan::ImportPlan;
use super::rule::Kind;
use crate::error::Failed;
use crate::formats::notes::{Excerpt, Notes};
use crate::formats::reader::Stop;
use crate::rows::{Cell, Deliver, Remark, Row, RowBuffer};

/// Delivers the rows, with a remark on each bad one, which keeps the cells that it had. Returns the
/// notes, or `None` on meeting a row that a plan made from the first rows did not foresee.
pub(crate) fn convert(
    data: &DataFile,
    plan: &ImportPlan,
    deliver: &mut Deliver,
) -> Result<Option<Notes>, Failed> {
    let mut converter = Converter {
        plan,
        classifier: RowClassifier::new(&data.layout, data.format, data.options),
        cells: Vec::new(),
        rows: Vec::new(),
        remarks: Vec::new(),
        ends_in_footer: false,
        first_total_line: None,
    };
    let is_complete = data.source.scan(|rows| {
        converter.convert_rows(rows).ok_or(Stop::Enough)?;
        Ok(deliver(rows)?)
    })?;
    if !is_complete || (converter.ends_in_footer && !plan.is_final) {
        return Ok(None);
    }
    let mut notes = plan.notes.clone();
    data.source.report(&mut notes);
    converter.classifier.report(&mut notes);
    if let Some(line) = converter.first_total_line {
        notes.at(
            line,
            "this row may be a total, but that could not be confirmed, so it was loaded as data",
        );
    }
    Ok(Some(notes))
}

struct Converter<'a> {
    plan: &'a ImportPlan,
    classifier: RowClassifier<'a>,
    /// The bunch as it was read, while the converted one takes its place.
    cells: Vec<Cell>,
    rows: Vec<Row>,
    remarks: Vec<Remark>,
    ends_in_footer: bool,
    first_total_line: Option<u64>,
}

impl Converter<'_> {
    fn convert_rows(&mut self, out: &mut RowBuffer) -> Option<()> {
        self.classifier.trim(out);
        mem::swap(&mut self.cells, &mut out.cells);
        mem::swap(&mut self.rows, &mut out.rows);
        mem::swap(&mut self.remarks, &mut out.remarks);
        let mut remarks = self.remarks.drain(..).peekable();
        for (index, row) in self.rows.drain(..).enumerate() {
            let cells = &self.cells[row.cells.clone()];
            let remark = remarks
                .next_if(|remark| remark.row == index)
                .map(|remark| remark.text);
            let Some(class) = self
                .classifier
                .classify(out, &row, cells, remark.as_deref())
            else {
                continue;
            };
            self.ends_in_footer = class.footer.is_some();
            if self.ends_in_footer && self.plan.omitted_lines.contains(&row.line) {
                continue;
            }
            if let Some(Footer::Total { .. }) = class.footer {
                self.first_total_line.get_or_insert(row.line);
            }
            let is_bad_row =
                self.plan.is_final || (class.fault.is_some() && class.footer.is_none());
            if let Some(fault) = class
                .fault
                .or_else(|| push_values(self.plan, cells, out).err())
            {
                is_bad_row.then_some(())?;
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
fn push_values(plan: &ImportPlan, cells: &[Cell], out: &mut RowBuffer) -> Result<(), String> {
    let cell_at = |field: usize| cells.get(field).copied().unwrap_or(Cell::Null);
    let mut unplanned = plan
        .empty_fields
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
