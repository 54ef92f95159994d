//! Excel workbooks.

use std::io::{self, BufReader};
use std::sync::{Mutex, OnceLock};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxCellReader, XlsxError};

use super::values::{cell_of, padded, padded_width};
use crate::error::{Failed, FailureKind};
use crate::formats::content::{Content, ContentReader, Expansion};
use crate::formats::notes::{Excerpt, Notes, listing};
use crate::formats::options::AutoOptions;
use crate::formats::reader::{
    Feed, MAX_COLUMNS, RowSource, Stop, contained, too_many_columns, unreadable,
};
use crate::guard::Reservation;
use crate::os::lock;
use crate::rows::Cell;

const KIND: &str = "an xlsx workbook";

/// Merged cells are listed after the rows, so looking for them reads the sheet once more. They are
/// made by hand, in workbooks smaller than this.
const MOST_BYTES_FOR_MERGES: u64 = 2 << 20;

type Book<'a> = Xlsx<BufReader<ContentReader<'a>>>;

pub(crate) struct Workbook<'a> {
    content: &'a Content,
    book: Mutex<Book<'a>>,
    /// A reader gives a cell's formula or its style, but not both. So where some style shows leading
    /// zeros, a second one goes along.
    twin: Option<(Mutex<Book<'a>>, Reservation)>,
    first_padded: OnceLock<(u64, String)>,
    sheet: String,
    skip: u64,
    /// For the strings and styles, which are held in memory.
    _memory: Reservation,
}

impl<'a> Workbook<'a> {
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
                Ok::<_, Failed>((
                    book.map_err(|error| unreadable(content, KIND, error))?,
                    memory,
                ))
            };
            let (mut book, _memory) = open()?;
            let sheet = match &options.sheet {
                Some(wanted) => named_sheet(&book, wanted, content)?,
                None => likeliest_sheet(&mut book, notes)?,
            };
            if content.size < MOST_BYTES_FOR_MERGES {
                note_merged_cells(&mut book, &sheet, notes);
            }
            let pads = (book.worksheet_cells_reader(&sheet))
                .is_ok_and(|cells| cells.styles().iter().any(|style| padded_width(style) > 0));
            let twin = pads.then(open).transpose()?;
            Ok(Workbook {
                twin: twin.map(|(book, memory)| (book.into(), memory)),
                first_padded: OnceLock::new(),
                content,
                book: book.into(),
                sheet,
                skip: options.skip.unwrap_or(0),
                _memory,
            })
        })
    }

    fn feed_cells(&self, feed: &mut Feed) -> Result<(), Stop> {
        let failed = |error| unreadable(self.content, KIND, error);
        let mut book = lock(&self.book);
        let mut cells = book.worksheet_cells_reader(&self.sheet).map_err(failed)?;
        let mut twin = self.twin.as_ref().map(|(book, _)| lock(book));
        let styled = (twin.as_mut()).map(|book| book.worksheet_cells_reader(&self.sheet));
        let mut styled = styled.transpose().map_err(failed)?;
        let mut line = self.skip + 1;
        while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(failed)? {
            let (row, column) = (u64::from(cell.pos.0) + 1, cell.pos.1 as usize);
            let width = styled.as_mut().map_or(Ok(0), next_width).map_err(failed)?;
            let is_uncalculated = cell.value == DataRef::Empty && cell.formula.is_some();
            if row <= self.skip || (cell.value == DataRef::Empty && !is_uncalculated) {
                continue;
            }
            if column >= MAX_COLUMNS {
                return Err(too_many_columns(self.content, row).into());
            }
            if row != line {
                feed.end_row(line, 0..0)?;
                if row > line + 1 {
                    // One blank row stands for the whole gap.
                    feed.end_row(line + 1, 0..0)?;
                }
                line = row;
            }
            let at = feed.rows.open_row_start() + column;
            feed.rows
                .cells
                .resize(feed.rows.cells.len().max(at + 1), Cell::Null);
            feed.rows.cells[at] = if is_uncalculated {
                feed.rows.text(UNCALCULATED)
            } else {
                let cell = cell_of(&cell.value, &mut feed.rows);
                padded(cell, width).map_or(cell, |text| {
                    self.first_padded.get_or_init(|| (row, text.clone()));
                    feed.rows.text(&text)
                })
            };
        }
        feed.end_row(line, 0..0)
    }
}

/// The [`padded_width`] of the next cell.
fn next_width(cells: &mut XlsxCellReader<BufReader<ContentReader>>) -> Result<usize, XlsxError> {
    let style = cells.next_cell_with_style_id()?.map(|(_, style)| style);
    Ok((style.and_then(|style| cells.styles().get(style))).map_or(0, padded_width))
}

/// Stands for a formula that was saved without its result, so that it is reported like an error.
pub(crate) const UNCALCULATED: &str = "#UNCALCULATED!";

impl RowSource for Workbook<'_> {
    fn feed(&self, feed: &mut Feed) -> Result<(), Stop> {
        contained(self.content, KIND, || self.feed_cells(feed))
    }

    fn report(&self, notes: &mut Notes) {
        if let Some((row, text)) = self.first_padded.get() {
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
        held_bytes += if held.contains(&Some(index)) {
            size as usize
        } else {
            0
        };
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
