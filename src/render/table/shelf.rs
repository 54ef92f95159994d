//! Keeps the cells of a long table in a temporary file until they are drawn.

use std::io::{Read, Seek, Write};

use crate::error::Failed;
use crate::files::{self, File};
use crate::guard::Guard;

/// Cells go to the file in pieces of this size, so a smaller table never has one.
const PIECE_BYTES: usize = 2 << 20;
/// An endless query must not fill the disk.
const MOST_PIECES: usize = 2048;

/// The default one takes nothing.
#[derive(Default)]
pub(super) struct Shelf {
    file: Option<File>,
    /// The length of each piece, which holds whole rows.
    pieces: Vec<usize>,
    takes_more: bool,
}

impl Shelf {
    /// A guarded table stays in memory, where a budget can bound it.
    pub fn new(guard: &Guard) -> Self {
        let is_guarded =
            guard.is_safe() || guard.root().is_some() || guard.memory_budget().is_some();
        Self {
            takes_more: !is_guarded,
            ..Self::default()
        }
    }

    /// Empties `bytes` if they are many. Without room on the disk, they and all later ones stay.
    #[inline]
    pub fn take_if_full(&mut self, bytes: &mut Vec<u8>, guard: &Guard) {
        if bytes.len() >= PIECE_BYTES && self.takes_more {
            self.take(bytes, guard);
        }
    }

    fn take(&mut self, bytes: &mut Vec<u8>, guard: &Guard) {
        if self.file.is_none() {
            self.file = files::temporary(guard).ok();
        }
        let file = self.file.as_mut();
        self.takes_more = self.pieces.len() < MOST_PIECES
            && file.is_some_and(|file| file.write_all(bytes).is_ok());
        if self.takes_more {
            self.pieces.push(bytes.len());
            bytes.clear();
        }
    }

    /// Gives each piece to `draw`, in order.
    pub fn replay(&self, mut draw: impl FnMut(&[u8]) -> Result<(), Failed>) -> Result<(), Failed> {
        let Some(mut file) = self.file.as_ref() else {
            return Ok(());
        };
        let unreadable = |error| Failed::io("cannot read a table's temporary file", error);
        file.rewind().map_err(unreadable)?;
        let mut piece = Vec::new();
        for &length in &self.pieces {
            piece.resize(length, 0);
            file.read_exact(&mut piece).map_err(unreadable)?;
            draw(&piece)?;
        }
        Ok(())
    }
}
