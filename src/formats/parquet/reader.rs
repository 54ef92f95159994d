//! Parquet files.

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
use parquet::schema::types::{Type, TypePtr};

use super::checks;
use super::values::{cell_of, int96_text};
use crate::error::Failed;
use crate::files::File;
use crate::formats::content::Content;
use crate::formats::notes::Notes;
use crate::formats::options::AutoOptions;
use crate::formats::reader::{
    Feed, MAX_COLUMNS, RowSource, Stop, contained, too_many_columns, unreadable,
};
use crate::guard::Reservation;
use crate::rows::{Cell, RowBuffer};

pub(super) const KIND: &str = "Parquet";

pub(crate) struct Parquet<'a> {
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

impl<'a> Parquet<'a> {
    pub fn open(content: &'a Content, options: &AutoOptions) -> Result<Self, Failed> {
        checks::check_footer(content)?;
        let reader = contained(content, KIND, || {
            SerializedFileReader::new(content.handle())
                .map_err(|error| unreadable(content, KIND, error))
        })?;
        let chunks = (reader.metadata().row_groups().iter()).flat_map(|group| group.columns());
        let largest = contained(content, KIND, || checks::check_pages(content, chunks))?;
        let _memory = content.guard.reserve(largest)?;
        let parquet = Parquet {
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

    fn feed_rows(&self, feed: &mut Feed) -> Result<(), Stop> {
        let failed = |error| unreadable(self.content, KIND, error);
        let total = self.reader.metadata().file_metadata().num_rows().max(0) as u64;
        let mut number = 0;
        for index in 0..self.reader.num_row_groups() {
            let group = self.reader.get_row_group(index).map_err(failed)?;
            let mut moments = self.int96_readers(&*group).map_err(failed)?;
            for row in group.get_row_iter(None).map_err(failed)? {
                let mut fields = row.map_err(failed)?.into_columns();
                number += 1;
                self.content.guard.check()?;
                self.content.guard.report_progress(number, total);
                for (column, reader) in &mut moments {
                    if let Some(text) = next_moment(reader).map_err(failed)? {
                        fields[*column].1 = Field::Str(text);
                    }
                }
                if number > self.skip {
                    self.feed_row(&fields, number, feed)?;
                }
            }
        }
        Ok(())
    }

    fn feed_row(
        &self,
        fields: &[(String, Field)],
        number: u64,
        feed: &mut Feed,
    ) -> Result<(), Stop> {
        for (column, (_, field)) in self.columns().iter().zip(fields) {
            self.push(column, field, &mut feed.rows);
        }
        let is_nan = |cell: &Cell| matches!(cell, Cell::Real(real) if real.is_nan());
        if feed.rows.cells[feed.rows.open_row_start()..]
            .iter()
            .any(is_nan)
        {
            self.first_nan_row.get_or_init(|| number);
        }
        feed.end_row(number, 0..0)
    }

    /// The library's rows cut INT96 timestamps to milliseconds, so those that are columns of their
    /// own are read a second time, whole.
    fn int96_readers(
        &self,
        group: &dyn RowGroupReader,
    ) -> Result<Vec<(usize, Moments)>, ParquetError> {
        let schema = group.metadata().schema_descr();
        let is_wanted = |&leaf: &usize| {
            let column = schema.column(leaf);
            column.physical_type() == Physical::INT96
                && column.path().parts().len() == 1
                && column.max_rep_level() == 0
        };
        let reader = |leaf| {
            let reader = get_typed_column_reader(group.get_column_reader(leaf)?);
            Ok((schema.get_column_root_idx(leaf), reader))
        };
        (0..schema.num_columns())
            .filter(is_wanted)
            .map(reader)
            .collect()
    }
}

type Moments = ColumnReaderImpl<Int96Type>;

fn next_moment(reader: &mut Moments) -> Result<Option<String>, ParquetError> {
    let mut values = Vec::new();
    reader.read_records(1, Some(&mut Vec::new()), None, &mut values)?;
    Ok(values.first().and_then(int96_text))
}

impl RowSource for Parquet<'_> {
    fn feed(&self, feed: &mut Feed) -> Result<(), Stop> {
        contained(self.content, KIND, || self.feed_rows(feed))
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
