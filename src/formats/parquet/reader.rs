//! Reads Parquet, one row group at a time.

use std::io::{BufReader, Read, Seek, SeekFrom};
use std::sync::{Arc, OnceLock};

use parquet::basic::{ConvertedType, Repetition};
use parquet::errors::ParquetError;
use parquet::file::metadata::page_index::RowGroupPageIndex;
use parquet::file::metadata::{FileMetaData, ParquetMetaDataReader, RowGroupMetaData};
use parquet::file::properties::ReaderProperties;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedRowGroupReader;
use parquet::record::Field;
use parquet::record::reader::{ReaderIter, TreeBuilder};
use parquet::schema::types::{Type, TypePtr};

use super::checks;
use super::schema::RawSchema;
use super::values::cell_of;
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
    metadata: FileMetaData,
    schema: RawSchema,
    groups: Vec<RowGroupMetaData>,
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
        let read_footer = || {
            let footer = ParquetMetaDataReader::new().parse_and_finish(&content.handle())?;
            let schema = RawSchema::of(footer.file_metadata().schema())?;
            let groups = footer.row_groups().iter().map(|group| schema.group(group));
            let groups = groups.collect::<Result<Vec<_>, _>>()?;
            Ok::<_, ParquetError>((footer.file_metadata().clone(), schema, groups))
        };
        let (metadata, schema, groups) = contained(content, KIND, || {
            read_footer().map_err(|error| unreadable(content, KIND, error))
        })?;
        let chunks = groups.iter().flat_map(|group| group.columns());
        let largest = contained(content, KIND, || checks::check_pages(content, chunks))?;
        let _memory = content.guard.reserve(largest)?;
        let parquet = ParquetFile {
            content,
            metadata,
            schema,
            groups,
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
        self.metadata.schema().get_fields()
    }

    fn rows_of(&self, group: &RowGroupMetaData) -> Result<ReaderIter, ParquetError> {
        let (file, no_index) = (
            Arc::new(self.content.handle()),
            RowGroupPageIndex::new(0, None),
        );
        let properties = Arc::new(ReaderProperties::builder().build());
        let reader = SerializedRowGroupReader::new(file, group, no_index, properties)?;
        TreeBuilder::new().as_iter(group.schema_descr_ptr(), &reader)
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
                let cell = cell_of(field, column, &self.schema, rows);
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

impl RowSource for ParquetFile<'_> {
    fn reader(&self) -> Box<dyn BatchReader + '_> {
        let total = self.metadata.num_rows().max(0) as u64;
        let (mut groups, mut group) = (self.groups.iter(), None::<ReaderIter>);
        let mut next_row = move || loop {
            if let Some(row) = group.as_mut().and_then(Iterator::next) {
                return row.map(|row| Some(row.into_columns()));
            }
            // Free one group's pages before reading the next one's.
            group = None;
            let Some(next) = groups.next() else {
                return Ok(None);
            };
            group = Some(self.rows_of(next)?);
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
