//! The rows of the lines that belong to one run.

use super::line::{EngineReal, Literals};
use crate::guard::Guard;

pub(super) struct Rows<'a> {
    guard: &'a Guard,
    head: &'a [u8],
    /// The number of values in the first row, and so in all.
    width: Option<usize>,
    literals: Literals,
    /// Where each row's line ends.
    ends: Vec<usize>,
    /// A whole line follows that is no row.
    ends_the_run: bool,
}

impl<'a> Rows<'a> {
    pub fn new(guard: &'a Guard, head: &'a [u8], width: Option<usize>) -> Self {
        Self {
            guard,
            head,
            width,
            literals: Literals::default(),
            ends: Vec::new(),
            ends_the_run: false,
        }
    }

    pub fn width(&self) -> Option<usize> {
        self.width
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn ends_the_run(&self) -> bool {
        self.ends_the_run
    }

    pub fn literals(&self) -> &Literals {
        &self.literals
    }

    /// The length of the lines of the first `rows`.
    pub fn bytes_of_first(&self, rows: usize) -> usize {
        self.ends[..rows].last().map_or(0, |end| *end)
    }

    pub fn clear(&mut self) {
        self.literals.clear();
        self.ends.clear();
    }

    /// Replaces the rows with up to `most` from the start of `text`.
    pub fn parse(&mut self, text: &[u8], most: usize, engine_real: &mut EngineReal<'_>) {
        self.clear();
        let mut at = 0;
        while self.len() < most
            && let Some(row) = text[at..].strip_prefix(self.head)
            && let Some(length) = self.literals.push_row(row, engine_real)
        {
            let width = *self.width.get_or_insert(self.literals.len());
            let length = self.head.len() + length;
            let is_allowed = self.guard.check_sql_length(length).is_ok();
            if !is_allowed || self.literals.len() != (self.len() + 1) * width {
                break;
            }
            at += length;
            self.ends.push(at);
        }
        self.ends_the_run = self.len() < most && text[at..].contains(&b'\n');
    }
}
