//! A table's formatted cells, stored in a `Spool` between measuring and drawing.
//!
//! A text is stored as a `Text`, and a number's digits as a `Blob`. A text whose width is not its
//! length follows an `Integer`: twice its width, plus one if it has a control character.

use crate::error::Failed;
use crate::render::Align;
use crate::render::encode::ByteClass;
use crate::rows::{Spool, SpooledRow, Value};
use crate::text::width::{Extent, extent};

#[derive(Clone, Copy, Default)]
pub(super) struct Cell<'a> {
    pub text: &'a [u8],
    pub width: usize,
    pub is_number: bool,
    pub has_control: bool,
}

impl Cell<'_> {
    pub fn usual_align(&self) -> Align {
        if self.is_number {
            Align::Right
        } else {
            Align::Left
        }
    }
}

/// Adds a cell to the spool's open row, and returns its size.
#[inline]
pub(super) fn push(spool: &mut Spool, text: &[u8], is_number: bool) -> Result<Extent, Failed> {
    let mut size = Extent {
        width: text.len(),
        ..Extent::default()
    };
    if is_number {
        return spool.push_value(Value::Blob(text)).map(|()| size);
    }
    if ByteClass::among(text, ByteClass::CONTROL.or(ByteClass::HIGH)) != ByteClass::NOTHING {
        size = extent(text);
        let measure = 2 * size.width + usize::from(size.has_control);
        spool.push_value(Value::Integer(measure as i64))?;
    }
    spool.push_value(Value::Text(text)).map(|()| size)
}

#[inline]
pub(super) fn cells_of(mut row: SpooledRow<'_>) -> impl Iterator<Item = Cell<'_>> {
    std::iter::from_fn(move || {
        let (value, measure) = match row.next()? {
            Value::Integer(measure) => (row.next()?, measure as usize),
            value => (value, 2 * value.bytes().len()),
        };
        Some(Cell {
            text: value.bytes(),
            width: measure / 2,
            is_number: matches!(value, Value::Blob(_)),
            has_control: measure % 2 == 1,
        })
    })
}
