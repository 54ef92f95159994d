//! The writes that can be taken back, newest last, kept in step with transactions.

use std::collections::VecDeque;

use super::{MOST_BYTES, Recorded};
use crate::error::Failed;

const MOST_ENTRIES: usize = 1000;

pub(crate) struct Entry {
    /// The start of what was typed.
    pub statement: String,
    /// Or why it cannot be undone.
    pub record: Result<Recorded, Failed>,
    bytes: usize,
    written_at: u64,
    /// Undone in the open transaction, so a rollback would bring it back.
    undone_at: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Journal {
    /// The serial number of the connection that the entries are for.
    connection: Option<u64>,
    entries: VecDeque<Entry>,
    /// Counts writes and undoings.
    clock: u64,
    /// When the open transaction began.
    began_at: u64,
    savepoints: Vec<(Vec<u8>, u64)>,
    has_forgotten: bool,
}

impl Journal {
    /// Starts afresh if another database has been opened.
    pub fn follow(&mut self, connection: Option<u64>) {
        if self.connection != connection {
            *self = Self {
                connection,
                ..Self::default()
            };
        }
    }

    pub fn push(&mut self, statement: String, record: Result<Recorded, Failed>) {
        self.clock += 1;
        let bytes = record.as_ref().map_or(0, Recorded::bytes);
        self.entries.push_back(Entry {
            statement,
            record,
            bytes,
            written_at: self.clock,
            undone_at: None,
        });
        let mut total: usize = self.entries.iter().map(|entry| entry.bytes).sum();
        while self.entries.len() > MOST_ENTRIES || (total > MOST_BYTES && self.entries.len() > 1) {
            total -= self.entries.pop_front().map_or(0, |oldest| oldest.bytes);
            self.has_forgotten = true;
        }
    }

    /// Whether older writes had to make room.
    pub fn has_forgotten(&self) -> bool {
        self.has_forgotten
    }

    pub fn last(&self) -> Option<&Entry> {
        self.entries.iter().rfind(|entry| entry.undone_at.is_none())
    }

    pub fn mark_last_undone(&mut self) {
        self.clock += 1;
        if let Some(entry) = self
            .entries
            .iter_mut()
            .rfind(|entry| entry.undone_at.is_none())
        {
            entry.undone_at = Some(self.clock);
        }
    }

    /// No transaction is open: all that has happened is final.
    pub fn settle(&mut self) {
        self.entries.retain(|entry| entry.undone_at.is_none());
        self.savepoints.clear();
        self.began_at = self.clock;
    }

    pub fn savepoint(&mut self, name: Vec<u8>) {
        self.savepoints.push((name, self.clock));
    }

    pub fn release(&mut self, name: &[u8]) {
        if let Some(index) = self.find(name) {
            self.savepoints.truncate(index);
        }
    }

    /// Follows a rollback to a savepoint, or of the whole transaction.
    pub fn roll_back(&mut self, savepoint: Option<&[u8]>) {
        let index = savepoint.and_then(|name| self.find(name));
        let moment = index.map_or(self.began_at, |index| self.savepoints[index].1);
        self.savepoints.truncate(index.map_or(0, |index| index + 1));
        self.entries.retain(|entry| entry.written_at <= moment);
        for entry in &mut self.entries {
            entry.undone_at.take_if(|undone_at| *undone_at > moment);
        }
    }

    fn find(&self, name: &[u8]) -> Option<usize> {
        self.savepoints
            .iter()
            .rposition(|(known, _)| known.eq_ignore_ascii_case(name))
    }
}
