//! Reads one sheet of a workbook. The XML is slow to parse and an import reads its rows several
//! times, so the sheet is parsed once, into a spool.

use std::io::{self, BufReader};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxCellReader, XlsxError};

use super::values::{cell_of, padded, padded_width};
use crate::error::{Failed, FailureKind};
use crate::formats::AutoOptions;
use crate::formats::content::{Content, ContentReader, Expansion};
use crate::formats::notes::{Excerpt, Notes, listing};
use crate::formats::reader::{MAX_COLUMNS, RowSource, contained, too_many_columns, unreadable};
use crate::rows::{BatchReader, Cell, RowBuffer, Spool, Value, batches_of};

const KIND: &str = "an xlsx workbook";

/// Merged cells are listed after the rows, so finding them takes another pass over the sheet.
/// People make them by hand, so only workbooks smaller than this are searched.
const MOST_BYTES_FOR_MERGES: u64 = 2 << 20;

type Book<'a> = Xlsx<BufReader<ContentReader<'a>>>;
type Cells<'book, 'a> = XlsxCellReader<'book, BufReader<ContentReader<'a>>>;

pub(crate) struct XlsxFile<'a> {
    content: &'a Content,
    /// Each row is its number, then the column and the value of each cell that has one.
    rows: Spool,
    first_padded: Option<(u64, String)>,
}

impl<'a> XlsxFile<'a> {
    pub fn open(
        content: &'a Content,
        options: &AutoOptions,
        notes: &mut Notes,
    ) -> Result<Self, Failed> {
        contained(content, KIND, || {
            let held_bytes = check_parts(content)?;
            let open = || {
                let memory = content.guard.reserve(held_bytes)?;
                let book = Book::new(BufReader::new(content.reader(0)));
                let book = book.map_err(|error| unreadable(content, KIND, error));
                book.map(|book| (book, memory))
            };
            let (mut book, _memory) = open()?;
            let sheet = match &options.sheet {
                Some(wanted) => named_sheet(&book, wanted, content)?,
                None => likeliest_sheet(&mut book, notes)?,
            };
            if content.size < MOST_BYTES_FOR_MERGES {
                note_merged_cells(&mut book, &sheet, notes);
            }
            let failed = |error| unreadable(content, KIND, error);
            let cells = book.worksheet_cells_reader(&sheet).map_err(failed)?;
            // A reader gives a cell's formula or its style, but not both. So if some style shows
            // leading zeros, a second reader runs beside the first.
            let pads = cells.styles().iter().any(|style| padded_width(style) > 0);
            let mut second = pads.then(open).transpose()?;
            let styles = (second.as_mut()).map(|(book, _)| book.worksheet_cells_reader(&sheet));
            let mut file = XlsxFile {
                content,
                rows: Spool::new(&content.guard, u64::MAX),
                first_padded: None,
            };
            let skip = options.skip.unwrap_or(0);
            file.parse(cells, styles.transpose().map_err(failed)?, skip)?;
            Ok(file)
        })
    }

    fn parse(
        &mut self,
        mut cells: Cells,
        mut styles: Option<Cells>,
        skip: u64,
    ) -> Result<(), Failed> {
        let failed = |error| unreadable(self.content, KIND, error);
        let (mut line, mut scratch) = (skip + 1, RowBuffer::default());
        let number = |number: u64| Value::Integer(number as i64);
        self.rows.push_value(number(line))?;
        while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(failed)? {
            let (row, column) = (u64::from(cell.pos.0) + 1, cell.pos.1);
            let width = styles.as_mut().map_or(Ok(0), next_width).map_err(failed)?;
            scratch.clear();
            let mut value = match cell.value {
                _ if row <= skip => continue,
                DataRef::Empty if cell.formula.is_none() => continue,
                DataRef::Empty => scratch.text(UNCALCULATED),
                _ => cell_of(&cell.value, &mut scratch),
            };
            if column as usize >= MAX_COLUMNS {
                return Err(too_many_columns(self.content, row));
            }
            if row != line {
                self.rows.end_row()?;
                if row > line + 1 {
                    // One blank row stands for the whole gap.
                    self.rows.push(&[number(line + 1)])?;
                }
                line = row;
                self.rows.push_value(number(line))?;
            }
            if let Some(text) = padded(value, width) {
                value = scratch.text(&text);
                self.first_padded.get_or_insert((row, text));
            }
            self.rows.push_value(number(column.into()))?;
            self.rows.push_value(scratch.value(value))?;
        }
        self.rows.end_row()
    }
}

/// The [`padded_width`] of the next cell.
fn next_width(cells: &mut Cells) -> Result<usize, XlsxError> {
    let style = cells.next_cell_with_style_id()?.map(|(_, style)| style);
    Ok((style.and_then(|style| cells.styles().get(style))).map_or(0, padded_width))
}

/// Stands for a formula that was saved without its result, so that it is reported like an error.
pub(crate) const UNCALCULATED: &str = "#UNCALCULATED!";

impl RowSource for XlsxFile<'_> {
    fn reader(&self) -> Box<dyn BatchReader + '_> {
        let (guard, total) = (&self.content.guard, self.rows.rows());
        let (mut reader, mut done) = (self.rows.read(0..total), 0);
        batches_of(move |rows| {
            guard.check()?;
            let Some(mut values) = reader.next_row()? else {
                return Ok(false);
            };
            let line = values.next().and_then(Value::integer).unwrap_or(0);
            while let (Some(Value::Integer(column)), Some(value)) = (values.next(), values.next()) {
                let at = rows.open_row_start() + column as usize;
                rows.cells.resize(rows.cells.len().max(at + 1), Cell::Null);
                rows.cells[at] = Cell::copy(value, &mut rows.bytes);
            }
            rows.end_row(line as u64, 0..0);
            done += 1;
            guard.report_progress(done, total);
            Ok(true)
        })
    }

    fn report(&self, notes: &mut Notes) {
        if let Some((row, text)) = &self.first_padded {
            let text = Excerpt(text);
            let note = format!("numbers shown like {text} were read with their zeros (see --type)");
            notes.at(*row, note);
        }
    }
}

/// Unpacks every part once, since the sizes that a zip file declares may be false. Returns the size
/// of those that will be held in memory.
fn check_parts(content: &Content) -> Result<usize, Failed> {
    let failed = |error| unreadable(content, KIND, error);
    let mut archive = zip::ZipArchive::new(BufReader::new(content.reader(0))).map_err(failed)?;
    let has_part = |name| archive.index_for_name(name).is_some();
    if has_part("content.xml") || has_part("xl/workbook.bin") || !has_part("[Content_Types].xml") {
        return Err(unreadable(
            content,
            KIND,
            "it is another kind of zip file; unpack it, or save it as .xlsx",
        ));
    }
    let held = ["xl/sharedStrings.xml", "xl/styles.xml"].map(|name| archive.index_for_name(name));
    let (mut total, mut held_bytes) = (0, 0);
    for index in 0..archive.len() {
        let mut part = Expansion {
            content,
            decoder: archive.by_index(index).map_err(failed)?,
            total: &mut total,
        };
        let size = io::copy(&mut part, &mut io::sink());
        let size = size.map_err(|error| {
            Failed::io(format!("{}: cannot be read as {KIND}", content.name), error)
        })?;
        if held.contains(&Some(index)) {
            held_bytes += size as usize;
        }
    }
    Ok(held_bytes)
}

fn note_merged_cells(book: &mut Book, sheet: &str, notes: &mut Notes) {
    let merges = book.merge_cells_by_sheet_name(sheet).unwrap_or_default();
    if let Some(merge) = merges.iter().find(|merge| merge.end.0 > merge.start.0) {
        notes.at(
            u64::from(merge.start.0) + 1,
            "cells are merged across rows here; only the first of them has the value",
        );
    }
}

fn named_sheet(book: &Book, wanted: &str, content: &Content) -> Result<String, Failed> {
    let names = book.sheet_names();
    let by_name = names
        .iter()
        .find(|name| name.to_lowercase() == wanted.to_lowercase());
    let by_number = || names.get(wanted.parse::<usize>().ok()?.checked_sub(1)?);
    by_name.or_else(by_number).cloned().ok_or_else(|| {
        let message = format!(
            "{}: no sheet {}; it has {}",
            content.name,
            Excerpt(wanted),
            listing(&names)
        );
        Failed::new(FailureKind::Usage, message)
    })
}

/// The first visible sheet that holds a table, or failing that anything.
fn likeliest_sheet(book: &mut Book, notes: &mut Notes) -> Result<String, Failed> {
    let sheets = book.sheets_metadata().to_vec();
    let mut filled = Vec::new();
    for sheet in sheets
        .into_iter()
        .filter(|sheet| sheet.typ == SheetType::WorkSheet)
    {
        if let Some(is_table) = holds_table(book, &sheet.name) {
            filled.push((
                sheet.visible != SheetVisible::Visible,
                !is_table,
                sheet.name,
            ));
        }
    }
    let best = (0..filled.len()).min_by_key(|&index| (filled[index].0, filled[index].1));
    let (.., name) = filled.remove(best.ok_or_else(|| notes.refusal("the workbook is empty"))?);
    if !filled.is_empty() {
        let others = listing(filled.iter().map(|(.., name)| name));
        notes.say(format_args!(
            "read the sheet {} and not {others} (--sheet chooses)",
            Excerpt(&name)
        ));
    }
    Ok(name)
}

/// Whether two of a sheet's first rows have several cells; `None` if it is empty.
fn holds_table(book: &mut Book, name: &str) -> Option<bool> {
    // A damaged sheet counts as a table, so that reading it reports the damage.
    let Ok(mut cells) = book.worksheet_cells_reader(name) else {
        return Some(true);
    };
    let mut rows = Vec::new();
    while rows.len() < 2 * MAX_COLUMNS {
        match cells.next_cell() {
            Ok(Some(cell)) if *cell.get_value() == DataRef::Empty => {}
            Ok(Some(cell)) => rows.push(cell.get_position().0),
            Ok(None) => break,
            Err(_) => return Some(true),
        }
    }
    let wide_rows = rows
        .chunk_by(|a, b| a == b)
        .filter(|row| row.len() > 1)
        .count();
    (!rows.is_empty()).then_some(wide_rows > 1 || rows.len() > 20)
}
