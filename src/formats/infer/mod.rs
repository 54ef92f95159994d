//! Works out the table in a data file: where it starts, its names and the type of each column.

mod body;
pub(crate) mod cells;
mod choose;
mod choose_dates;
mod choose_numbers;
mod classify;
mod convert;
pub(crate) mod date;
mod header;
mod labels;
mod layout;
mod matching;
pub(crate) mod number;
mod plan;
mod profile;
mod rule;
mod sample;
mod survey;

use std::io::Read;
use std::path::Path;

use super::content::Content;
use super::identify::stem_and_format;
use super::notes::Notes;
use super::reader::{self, RowSource};
use super::{AutoOptions, FileFormat};
use crate::error::Failed;
use crate::files;
use crate::guard::Guard;
pub(crate) use convert::Converter;
use layout::Layout;
pub(crate) use plan::{ImportPlan, PlannedColumn};
pub(crate) use survey::Extent;

/// A file that is open and understood, down to where its table starts.
pub(crate) struct DataFile<'a> {
    pub content: &'a Content,
    pub format: FileFormat,
    pub source: Box<dyn RowSource + 'a>,
    pub layout: Layout,
    pub options: &'a AutoOptions,
    pub notes: Notes,
}

/// The table that a file is loaded into when none is named: `sales` for `data/sales.csv.gz`.
pub(crate) fn table_name_for(path: &Path) -> String {
    stem_and_format(path).0
}

/// Whether `path` names a data file to query, and not a database.
pub(crate) fn is_data_file(guard: &Guard, path: &Path) -> bool {
    let mut head = Vec::new();
    let is_pipe =
        || files::metadata(guard, path).is_ok_and(|file| !file.is_file() && !file.is_dir());
    let mut has_other_content = || {
        let read = files::open(guard, path).map(|file| file.take(16).read_to_end(&mut head));
        matches!(read, Ok(Ok(_))) && head != files::DATABASE_HEADER
    };
    stem_and_format(path).1.is_some() && (is_pipe() || has_other_content())
}

impl<'a> DataFile<'a> {
    pub fn open(
        content: &'a Content,
        format: FileFormat,
        options: &'a AutoOptions,
        mut notes: Notes,
    ) -> Result<Self, Failed> {
        let source = reader::open(content, format, options, &mut notes)?;
        let layout = if format.is_grid() {
            layout::find(&*source, options, &mut notes)?
        } else {
            Layout::default()
        };
        Ok(DataFile {
            content,
            format,
            source,
            layout,
            options,
            notes,
        })
    }

    /// The names that the file gives its fields; none if it has no header.
    pub fn names(&self) -> Vec<String> {
        if self.format.is_grid() {
            self.layout.names.clone()
        } else {
            self.source.names()
        }
    }
}
