//! Where an import's bytes come from.

use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::csv::parser::{MAX_ROW_BYTES, ReadError};
use crate::error::{Failed, FailureKind};
use crate::files::{self, File};
use crate::guard::{Guard, Size};

/// A kind of file that its first bytes identify.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Signature {
    Gzip,
    Zstd,
    Zip,
    Parquet,
}

impl Signature {
    pub fn of(head: &[u8]) -> Option<Signature> {
        match head {
            [0x1f, 0x8b, 0x08, ..] => Some(Signature::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Some(Signature::Zstd)
            }
            [b'P', b'K', 3, 4, ..] => Some(Signature::Zip),
            // Text may begin with PAR1 too, but not go on with a control character.
            [b'P', b'A', b'R', b'1', 0x15 | 0x16 | 0x19, ..] => Some(Signature::Parquet),
            _ => None,
        }
    }
}

/// An open file, pipe or piece of a script, to be read once.
pub(crate) struct Input {
    /// How messages name it.
    pub name: String,
    pub first_line: u64,
    /// The file itself, when it can be read more than once.
    pub regular_file: Option<File>,
    pub size: Option<u64>,
    head: Cursor<Vec<u8>>,
    /// `None` when `head` is all there is.
    rest: Option<files::Reader>,
}

impl Input {
    pub fn file(guard: &Arc<Guard>, path: &Path) -> Result<Input, Failed> {
        let file = files::open(guard, path)?;
        let name = path.display().to_string();
        let reader = files::Reader::new(guard, file.clone(), &*name);
        let size = reader.size();
        // Files under /proc claim to be empty.
        let regular_file = size.is_some_and(|size| size > 0).then_some(file);
        Ok(Input {
            regular_file,
            size,
            ..Input::stream(name, Some(reader))
        })
    }

    /// The output of `|COMMAND`.
    pub fn command(guard: &Arc<Guard>, bar_and_command: &[u8]) -> Result<Input, Failed> {
        Ok(Input::stream(
            "<pipe>".into(),
            Some(files::Reader::open(guard, bar_and_command)?),
        ))
    }

    pub fn standard_input(guard: &Arc<Guard>) -> Result<Input, Failed> {
        Ok(Input::stream(
            "<stdin>".into(),
            Some(files::Reader::standard_input(guard)?),
        ))
    }

    /// Text that stands in the script `name`, from `first_line` on.
    pub fn inline(name: String, first_line: u64, text: Vec<u8>) -> Input {
        Input {
            first_line,
            head: Cursor::new(text),
            ..Input::stream(name, None)
        }
    }

    fn stream(name: String, rest: Option<files::Reader>) -> Input {
        Input {
            name,
            first_line: 1,
            regular_file: None,
            size: None,
            head: Cursor::default(),
            rest,
        }
    }

    /// Whether it is compressed, a workbook or Parquet: nothing that could be split at separators.
    pub fn is_binary(&mut self) -> Result<bool, Failed> {
        let head = self.head.get_mut();
        if let Some(rest) = &mut self.rest {
            rest.take(5 - head.len() as u64).read_to_end(head)?;
        }
        Ok(Signature::of(head).is_some())
    }

    /// Whether a read may have to wait for another program.
    pub fn may_pause(&self) -> bool {
        self.rest.as_ref().is_some_and(files::Reader::may_pause)
    }

    /// Whether a read would return at once, after waiting up to `patience` for that.
    pub fn is_ready(&self, patience: Duration) -> bool {
        self.head.position() < self.head.get_ref().len() as u64
            || self
                .rest
                .as_ref()
                .is_none_or(|rest| rest.is_ready(patience))
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match (self.head.read(buffer)?, &mut self.rest) {
            (0, Some(rest)) => rest.read(buffer),
            (count, _) => Ok(count),
        }
    }
}

/// The longest row that may be read. SQLite copies it twice, and several are in flight.
pub(crate) fn max_row_bytes(guard: &Guard) -> usize {
    let share = guard.memory_budget().map_or(u64::MAX, |budget| budget / 8);
    share.min(MAX_ROW_BYTES as u64) as usize
}

pub(crate) fn read_failure(guard: &Guard, name: &str, error: ReadError) -> Failed {
    match error {
        ReadError::Io(error) => Failed::io(format!("cannot read \"{name}\""), error),
        ReadError::RowTooLong { line } if max_row_bytes(guard) < MAX_ROW_BYTES => {
            let message = format!(
                "{name}:{line}: the row is too long: {}",
                guard.out_of_memory()
            );
            Failed::new(FailureKind::Budget, message)
        }
        ReadError::RowTooLong { line } => {
            let most = Size(MAX_ROW_BYTES as u64);
            let message = format!(
                "{name}:{line}: the row is longer than the limit of {most}; is a quote left open?"
            );
            Failed::new(FailureKind::Budget, message)
        }
    }
}
