//! `fit`, the mode for a screen: a table that never floods it and says what it left out.

mod blob;
mod cell;
mod grid;
mod json;
mod last;
mod layout;
mod packed;
mod painter;
mod table;

pub(crate) use blob::file_format;
pub(crate) use cell::one_line;
pub(crate) use last::LastResult;
pub(crate) use table::FitTable;

use crate::text::Palette;

/// What a table is drawn on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Canvas {
    /// The table stays within this width, and long values are cut.
    Screen { width: usize },
    /// Every column and all text is there. Text wraps at this width.
    Scroll { width: usize },
}

impl Canvas {
    /// comfy-table counts cells in 16 bits.
    pub(crate) const WIDEST: usize = 60_000;

    fn width(self) -> usize {
        let (Canvas::Screen { width } | Canvas::Scroll { width }) = self;
        width.min(Self::WIDEST)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Look {
    pub canvas: Canvas,
    pub palette: Palette,
    pub null: String,
    pub has_titles: bool,
}

#[derive(Clone, Debug)]
struct Heading {
    name: String,
    declared: Option<String>,
}

/// Rows are drawn this many at a time, or as many as fill `BATCH_BYTES`, since comfy-table holds
/// every cell of a table several times over.
const BATCH_ROWS: usize = 1000;
const BATCH_BYTES: usize = 1 << 20;

/// Packed rows that wait to be drawn together.
#[derive(Default)]
struct Batch {
    rows: Vec<Vec<u8>>,
    bytes: usize,
}

impl Batch {
    /// Adds `row`, and hands over the batch once it is full.
    fn push(&mut self, row: Vec<u8>) -> Option<Vec<Vec<u8>>> {
        self.bytes += row.len();
        self.rows.push(row);
        (self.rows.len() >= BATCH_ROWS || self.bytes >= BATCH_BYTES)
            .then(|| std::mem::take(self).rows)
    }
}

/// The size of the terminal in cells, as `(columns, rows)`.
pub(crate) fn screen_size() -> (usize, usize) {
    // On Unix `size` would start `tput` when there is no terminal. Windows has only `size`.
    let size = match cfg!(windows) {
        true => crossterm::terminal::size(),
        false => crossterm::terminal::window_size().map(|size| (size.columns, size.rows)),
    };
    match size {
        Ok((columns @ 1.., rows @ 1..)) => (columns.into(), rows.into()),
        _ => (80, 24),
    }
}

/// What one of the byte encoders writes for `value`.
pub(crate) fn encoded<T>(encode: impl FnOnce(&mut Vec<u8>, T), value: T) -> String {
    let mut text = Vec::new();
    encode(&mut text, value);
    String::from_utf8_lossy(&text).into_owned()
}
