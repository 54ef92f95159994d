//! Every cell of a result, packed into one buffer: a header of a byte or two, then the text.

use crate::error::Failed;
use crate::guard::Reservation;
use crate::render::Align;
use crate::render::encode::ByteClass;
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

// The low bits of a header. The rest of it is the length of the text.
const NUMBER: usize = 0;
const ASCII: usize = 1;
/// This kind and the next are followed by their width.
const UNICODE: usize = 2;
const WITH_CONTROL: usize = 3;
const KIND_BITS: u32 = 2;

const LONGEST_HEADER: usize = 20;

pub(super) struct Cells {
    pub bytes: Vec<u8>,
    pub count: usize,
    reservation: Reservation,
}

impl Cells {
    pub fn new(reservation: Reservation) -> Self {
        Self {
            bytes: Vec::new(),
            count: 0,
            reservation,
        }
    }

    #[inline]
    pub fn push(&mut self, text: &[u8], is_number: bool) -> Result<Extent, Failed> {
        self.reservation
            .make_room(&mut self.bytes, LONGEST_HEADER + text.len())?;
        let mut size = Extent {
            width: text.len(),
            ..Extent::default()
        };
        let length = text.len() << KIND_BITS;
        if is_number {
            push_number(&mut self.bytes, length | NUMBER);
        } else if ByteClass::among(text, ByteClass::CONTROL.or(ByteClass::HIGH))
            == ByteClass::NOTHING
        {
            push_number(&mut self.bytes, length | ASCII);
        } else {
            size = extent(text);
            push_number(
                &mut self.bytes,
                length
                    | if size.has_control {
                        WITH_CONTROL
                    } else {
                        UNICODE
                    },
            );
            push_number(&mut self.bytes, size.width);
        }
        self.bytes.extend_from_slice(text);
        self.count += 1;
        Ok(size)
    }

    pub fn iter(&self) -> Cursor<'_> {
        Cursor(&self.bytes)
    }
}

pub(super) struct Cursor<'a>(pub &'a [u8]);

impl<'a> Iterator for Cursor<'a> {
    type Item = Cell<'a>;

    #[inline]
    fn next(&mut self) -> Option<Cell<'a>> {
        let header = take_number(&mut self.0)?;
        let (length, kind) = (header >> KIND_BITS, header & ((1 << KIND_BITS) - 1));
        let width = if kind >= UNICODE {
            take_number(&mut self.0)?
        } else {
            length
        };
        Some(Cell {
            text: self.0.split_off(..length)?,
            width,
            is_number: kind == NUMBER,
            has_control: kind == WITH_CONTROL,
        })
    }
}

/// Seven bits to a byte, the lowest first.
#[inline]
fn push_number(bytes: &mut Vec<u8>, mut number: usize) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

#[inline]
fn take_number(bytes: &mut &[u8]) -> Option<usize> {
    let (mut number, mut shift) = (0, 0);
    loop {
        let byte = *bytes.split_off_first()?;
        number |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
        shift += 7;
    }
}
