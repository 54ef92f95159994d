//! Reads one sheet of a workbook. The XML is slow to parse and an import reads its rows several
//! times, so the sheet is parsed once, into a spool.

use std::io::{self, BufReader};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxCellReader, XlsxError};

use super::values::{Shown, cell_of, padded};
use super::writer::SHEET_ROWS;
use crate::error::{Failed, FailureKind};
use crate::formats::AutoOptions;
use crate::formats::content::{Content, ContentReader, Expansion};
use crate::formats::notes::{Excerpt, Notes, listing};
use crate::formats::reader::{MAX_COLUMNS, RowSource, contained, too_many_columns, unreadable};
use crate::rows::{BatchReader, Cell, RowBuffer, Spool, Value, batches_of};
use crate::text::counted;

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
    /// The row and the number of the formulas that were saved without a result.
    uncalculated: Option<(u64, u64)>,
    /// Whether every saved result is 0 or empty, which some libraries write for none.
    are_results_blank: Option<bool>,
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
            // A reader gives a cell's formula or its style, but not both. So if some style says
            // something about values, a second reader runs beside the first.
            let has_styles = cells
                .styles()
                .iter()
                .any(|style| Shown::of(style) != Shown::Plain);
            let mut second = has_styles.then(open).transpose()?;
            let styles = (second.as_mut()).map(|(book, _)| book.worksheet_cells_reader(&sheet));
            let mut file = XlsxFile {
                content,
                rows: Spool::new(&content.guard, u64::MAX),
                first_padded: None,
                uncalculated: None,
                are_results_blank: None,
            };
            file.parse(cells, styles.transpose().map_err(failed)?, options)?;
            Ok(file)
        })
    }

    fn parse(
        &mut self,
        mut cells: Cells,
        mut styles: Option<Cells>,
        options: &AutoOptions,
    ) -> Result<(), Failed> {
        let skip = options.skip.unwrap_or(0);
        let failed = |error| unreadable(self.content, KIND, error);
        let (mut line, mut highest, mut scratch) = (skip + 1, skip + 1, RowBuffer::default());
        let number = |number: u64| Value::Integer(number as i64);
        self.rows.push_value(number(line))?;
        while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(failed)? {
            let (row, column) = (u64::from(cell.pos.0) + 1, cell.pos.1);
            let shown = styles
                .as_mut()
                .map_or(Ok(Shown::Plain), next_shown)
                .map_err(failed)?;
            scratch.clear();
            let mut value = match cell.value {
                _ if row <= skip => continue,
                DataRef::Empty if cell.formula.is_some() => {
                    self.uncalculated.get_or_insert((row, 0)).1 += 1;
                    Cell::Null
                }
                // An export marks a row of NULLs with an empty first cell.
                DataRef::Empty if !(options.keep_rows && column == 0) => continue,
                DataRef::Bool(truth) if options.exact => Cell::Integer(truth.into()),
                _ => cell_of(&cell.value, &mut scratch),
            };
            if cell.formula.is_some() && value != Cell::Null {
                let is_blank = matches!(scratch.value(value), Value::Integer(0) | Value::Text([]));
                *self.are_results_blank.get_or_insert(true) &= is_blank;
            }
            if column as usize >= MAX_COLUMNS {
                return Err(too_many_columns(self.content, row));
            }
            if row != line {
                self.rows.end_row()?;
                // Unless blank rows are loaded, one stands for the whole gap.
                let end = if options.keep_rows {
                    SHEET_ROWS.into()
                } else {
                    highest + 2
                };
                for blank in highest + 1..row.min(end) {
                    self.rows.push(&[number(blank)])?;
                }
                (line, highest) = (row, highest.max(row));
                self.rows.push_value(number(line))?;
            }
            value = shown.apply(value, &mut scratch);
            if let Some(text) = padded(value, shown) {
                value = scratch.text(&text);
                self.first_padded.get_or_insert((row, text));
            }
            self.rows.push_value(number(column.into()))?;
            self.rows.push_value(scratch.value(value))?;
        }
        self.rows.end_row()
    }
}

fn next_shown(cells: &mut Cells) -> Result<Shown, XlsxError> {
    let style = cells.next_cell_with_style_id()?.map(|(_, style)| style);
    Ok((style.and_then(|style| cells.styles().get(style))).map_or(Shown::Plain, Shown::of))
}

/// A zip file has two time stamps for each part. Some writers let them differ, which the library
/// refuses. Any other fault is left for it to report.
pub(crate) fn align_time_stamps(content: &mut Content) -> Result<(), Failed> {
    const LOCAL_OFFSET: u64 = 10;
    const CENTRAL_OFFSET: u64 = 12;
    let mut patches = Vec::new();
    if let Ok(archive) = zip::ZipArchive::new(BufReader::new(content.reader(0))) {
        for part in (0..archive.len()).filter_map(|index| archive.by_index_data(index).ok()) {
            let at = part
                .header_start()
                .saturating_add(LOCAL_OFFSET)
                .min(content.size);
            let stamp = content.bytes_at(part.central_header_start() + CENTRAL_OFFSET, 4)?;
            if content.bytes_at(at, 4)? != stamp {
                patches.push((at, stamp));
            }
        }
    }
    if patches.is_empty() {
        Ok(())
    } else {
        content.patch(&patches)
    }
}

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
        if self.are_results_blank == Some(true) {
            notes.say("every formula's saved result is 0 or empty, so they may never have been calculated");
        }
        if let Some((row, count)) = self.uncalculated {
            let formulas = counted(count, "formula");
            notes.at(row, format_args!("{formulas} without a saved result became NULL, first here; a spreadsheet saves them with results"));
        }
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
