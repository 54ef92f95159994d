//! Reads Parquet, one row group at a time.

use std::io::{BufReader, Read, Seek, SeekFrom};
use std::sync::OnceLock;

use parquet::basic::{ConvertedType, Repetition, Type as Physical};
use parquet::column::reader::{ColumnReaderImpl, get_typed_column_reader};
use parquet::data_type::Int96Type;
use parquet::errors::ParquetError;
use parquet::file::reader::{
    ChunkReader, FileReader, Length, RowGroupReader, SerializedFileReader,
};
use parquet::record::Field;
use parquet::record::reader::{ReaderIter, TreeBuilder};
use parquet::schema::types::{Type, TypePtr};

use super::checks;
use super::values::{cell_of, int96_text};
use crate::error::Failed;
use crate::files::File;
use crate::formats::AutoOptions;
use crate::formats::content::Content;
use crate::formats::notes::Notes;
use crate::formats::reader::{MAX_COLUMNS, RowSource, contained, too_many_columns, unreadable};
use crate::guard::Reservation;
use crate::rows::{BatchReader, Cell, RowBuffer, batches_of};

pub(super) const KIND: &str = "Parquet";

pub(crate) struct ParquetFile<'a> {
    content: &'a Content,
    reader: SerializedFileReader<File>,
    flatten: bool,
    skip: u64,
    first_nan_row: OnceLock<u64>,
    /// For the pages being read, which are at most a row group.
    _memory: Reservation,
}

impl Length for File {
    fn len(&self) -> u64 {
        self.metadata().map_or(0, |file| file.len())
    }
}

impl ChunkReader for File {
    type T = BufReader<File>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        let mut file = self.clone();
        file.seek(SeekFrom::Start(start))?;
        Ok(BufReader::new(file))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<bytes::Bytes, ParquetError> {
        let mut bytes = vec![0; length];
        self.get_read(start)?.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

impl<'a> ParquetFile<'a> {
    pub fn open(content: &'a Content, options: &AutoOptions) -> Result<Self, Failed> {
        checks::check_footer(content)?;
        let reader = contained(content, KIND, || {
            SerializedFileReader::new(content.handle())
                .map_err(|error| unreadable(content, KIND, error))
        })?;
        let chunks = (reader.metadata().row_groups().iter()).flat_map(|group| group.columns());
        let largest = contained(content, KIND, || checks::check_pages(content, chunks))?;
        let _memory = content.guard.reserve(largest)?;
        let parquet = ParquetFile {
            content,
            reader,
            flatten: options.flatten,
            skip: options.skip.unwrap_or(0),
            first_nan_row: OnceLock::new(),
            _memory,
        };
        if parquet.names().len() > MAX_COLUMNS {
            return Err(too_many_columns(content, 1));
        }
        Ok(parquet)
    }

    fn columns(&self) -> &[TypePtr] {
        self.reader.metadata().file_metadata().schema().get_fields()
    }

    /// The members of a struct that `--flatten` spreads into columns.
    fn spread<'t>(&self, column: &'t Type) -> Option<&'t [TypePtr]> {
        let info = column.get_basic_info();
        let is_struct = column.is_group()
            && info.converted_type() == ConvertedType::NONE
            && info.repetition() != Repetition::REPEATED;
        (self.flatten && is_struct).then(|| column.get_fields())
    }

    fn collect_names(&self, column: &Type, prefix: &str, names: &mut Vec<String>) {
        let name = format!("{prefix}{}", column.name());
        match self.spread(column) {
            Some(members) => members
                .iter()
                .for_each(|member| self.collect_names(member, &format!("{name}_"), names)),
            None => names.push(name),
        }
    }

    fn push(&self, column: &Type, field: &Field, rows: &mut RowBuffer) {
        match (self.spread(column), field) {
            (Some(members), Field::Group(group)) => {
                members
                    .iter()
                    .zip(group.get_column_iter())
                    .for_each(|(member, (_, field))| self.push(member, field, rows));
            }
            (Some(members), _) => members
                .iter()
                .for_each(|member| self.push(member, &Field::Null, rows)),
            (None, _) => {
                let cell = cell_of(field, column.get_basic_info().logical_type_ref(), rows);
                rows.cells.push(cell);
            }
        }
    }

    fn push_row(&self, fields: &[(String, Field)], number: u64, rows: &mut RowBuffer) {
        for (column, (_, field)) in self.columns().iter().zip(fields) {
            self.push(column, field, rows);
        }
        let is_nan = |cell: &Cell| matches!(cell, Cell::Real(real) if real.is_nan());
        if rows.cells[rows.open_row_start()..].iter().any(is_nan) {
            self.first_nan_row.get_or_init(|| number);
        }
        rows.end_row(number, 0..0);
    }
}

/// The rows of one row group.
struct GroupReader {
    rows: ReaderIter,
    /// The library's rows cut INT96 timestamps to milliseconds, so top-level columns of them are
    /// read a second time, whole.
    timestamps: Vec<(usize, ColumnReaderImpl<Int96Type>)>,
}

impl GroupReader {
    fn new(group: &dyn RowGroupReader) -> Result<Self, ParquetError> {
        let schema = group.metadata().schema_descr_ptr();
        let mut timestamps = Vec::new();
        for (leaf, column) in schema.columns().iter().enumerate() {
            let is_top_level = column.path().parts().len() == 1 && column.max_rep_level() == 0;
            if is_top_level && column.physical_type() == Physical::INT96 {
                let reader = get_typed_column_reader(group.get_column_reader(leaf)?);
                timestamps.push((schema.get_column_root_idx(leaf), reader));
            }
        }
        let rows = TreeBuilder::new().as_iter(schema, group)?;
        Ok(Self { rows, timestamps })
    }

    fn next_row(&mut self) -> Result<Option<Vec<(String, Field)>>, ParquetError> {
        let Some(row) = self.rows.next() else {
            return Ok(None);
        };
        let mut fields = row?.into_columns();
        for (column, reader) in &mut self.timestamps {
            let mut values = Vec::new();
            reader.read_records(1, Some(&mut Vec::new()), None, &mut values)?;
            if let Some(text) = values.first().and_then(int96_text) {
                fields[*column].1 = Field::Str(text);
            }
        }
        Ok(Some(fields))
    }
}

impl RowSource for ParquetFile<'_> {
    fn reader(&self) -> Box<dyn BatchReader + '_> {
        let total = self.reader.metadata().file_metadata().num_rows().max(0) as u64;
        let (mut groups, mut group) = (0..self.reader.num_row_groups(), None::<GroupReader>);
        let mut next_row = move || loop {
            if let Some(fields) = group.as_mut().map_or(Ok(None), GroupReader::next_row)? {
                return Ok::<_, ParquetError>(Some(fields));
            }
            // Free one group's pages before reading the next one's.
            group = None;
            let Some(index) = groups.next() else {
                return Ok(None);
            };
            group = Some(GroupReader::new(&*self.reader.get_row_group(index)?)?);
        };
        let (content, mut number) = (self.content, 0);
        batches_of(move |rows| {
            contained(content, KIND, || {
                let Some(fields) = next_row().map_err(|error| unreadable(content, KIND, error))?
                else {
                    return Ok(false);
                };
                number += 1;
                content.guard.check()?;
                content.guard.report_progress(number, total);
                if number > self.skip {
                    self.push_row(&fields, number, rows);
                }
                Ok(true)
            })
        })
    }

    fn report(&self, notes: &mut Notes) {
        if let Some(&row) = self.first_nan_row.get() {
            notes.at(row, "SQLite has no NaN, so it was read as NULL, first here");
        }
    }

    fn names(&self) -> Vec<String> {
        let mut names = Vec::new();
        self.columns()
            .iter()
            .for_each(|column| self.collect_names(column, "", &mut names));
        names
    }
}
