//! Parquet files. A column has one type, which is known only after the last row, so the rows wait
//! in a spool.

use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;

use crate::error::{Failed, FailureKind};
use crate::formats::export::Produce;
use crate::formats::infer::number::MAX_EXACT_INTEGER;
use crate::formats::output::ExportOutput;
use crate::guard::Guard;
use crate::render::{integer_text, real_text};
use crate::rows::{Column, RowSink, Spool, Value};
use crate::schema::Affinity;

/// A row group is closed once its values take about this much memory.
const GROUP_BYTES: usize = 16 << 20;

bitflags::bitflags! {
    /// The kinds of value in a column.
    #[derive(Clone, Copy, PartialEq)]
    struct Kinds: u8 {
        const INTEGER = 1;
        const REAL = 1 << 1;
        const TEXT = 1 << 2;
        const BYTES = 1 << 3;
        const WIDE_INTEGER = 1 << 4;
        const NUMBERS = Self::INTEGER.bits() | Self::REAL.bits() | Self::WIDE_INTEGER.bits();
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Storage {
    Integer,
    Double,
    Text,
    Binary,
}

impl Storage {
    /// The type that holds all of a column's values, and a note if that changes some.
    fn of(kinds: Kinds, column: &Column) -> (Storage, Option<&'static str>) {
        let has = |wanted| kinds.intersects(wanted);
        match Affinity::of(column.declared_type.as_deref().unwrap_or(b"text")) {
            Affinity::Integer if kinds.is_empty() => (Storage::Integer, None),
            Affinity::Real if kinds.is_empty() => (Storage::Double, None),
            _ if kinds == Kinds::BYTES => (Storage::Binary, None),
            _ if has(Kinds::BYTES) => (
                Storage::Binary,
                Some("holds blobs or text that is not UTF-8, so all of it was written as bytes"),
            ),
            _ if !has(Kinds::NUMBERS) => (Storage::Text, None),
            _ if has(Kinds::TEXT) => (
                Storage::Text,
                Some("holds both numbers and text, and was written as text"),
            ),
            _ if !has(Kinds::REAL) => (Storage::Integer, None),
            _ if has(Kinds::WIDE_INTEGER) => (
                Storage::Text,
                Some("holds reals and integers too long for a double, and was written as text"),
            ),
            _ => (
                Storage::Double,
                has(Kinds::INTEGER)
                    .then_some("holds both integers and reals, and was written as doubles"),
            ),
        }
    }

    fn field(self, name: &str) -> Result<Arc<Type>, ParquetError> {
        let (physical, logical) = match self {
            Storage::Integer => (Physical::INT64, None),
            Storage::Double => (Physical::DOUBLE, None),
            Storage::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
            Storage::Binary => (Physical::BYTE_ARRAY, None),
        };
        let builder =
            Type::primitive_type_builder(name, physical).with_repetition(Repetition::OPTIONAL);
        builder.with_logical_type(logical).build().map(Arc::new)
    }
}

pub(crate) fn write(
    guard: &Arc<Guard>,
    out: &mut ExportOutput,
    notes: &mut Vec<String>,
    produce: impl Produce,
) -> Result<(), Failed> {
    let mut collector = Collector {
        spool: Spool::new(guard, u64::MAX),
        columns: Vec::new(),
    };
    produce(&mut collector)?;
    let Collector { spool, columns } = collector;
    let (mut chunks, mut fields) = (Vec::new(), Vec::new());
    for (column, kinds) in &columns {
        let (storage, note) = Storage::of(*kinds, column);
        let name = String::from_utf8_lossy(&column.name);
        notes.extend(note.map(|note| format!("column \"{name}\" {note}")));
        fields.push(storage.field(&name).map_err(refused)?);
        chunks.push(Chunk {
            storage,
            levels: Vec::new(),
            integers: Vec::new(),
            doubles: Vec::new(),
            strings: Vec::new(),
        });
    }
    let _memory = guard.reserve((4 * spool.size()).min(2 * GROUP_BYTES as u64) as usize)?;
    write_groups(guard, &spool, fields, &mut chunks, out).map_err(|failed| out.cause_of(failed))
}

fn refused(error: ParquetError) -> Failed {
    Failed::new(FailureKind::Io, format!("cannot write Parquet: {error}"))
}

fn write_groups(
    guard: &Guard,
    spool: &Spool,
    fields: Vec<Arc<Type>>,
    chunks: &mut [Chunk],
    out: &mut ExportOutput,
) -> Result<(), Failed> {
    let schema = Type::group_type_builder("schema")
        .with_fields(fields)
        .build()
        .map_err(refused)?;
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .build();
    let mut writer =
        SerializedFileWriter::new(out, Arc::new(schema), Arc::new(properties)).map_err(refused)?;
    let mut reader = spool.read(0..spool.rows());
    let (mut done, mut held) = (0, 0);
    while let Some(row) = reader.next_row()? {
        guard.check()?;
        done += 1;
        for (chunk, value) in chunks.iter_mut().zip(row) {
            held += chunk.push(value);
        }
        if held >= GROUP_BYTES || done == spool.rows() {
            guard.report_progress(done, spool.rows());
            let mut group = writer.next_row_group().map_err(refused)?;
            for chunk in chunks.iter_mut() {
                group
                    .next_column()
                    .and_then(|column| column.map_or(Ok(()), |column| chunk.write(column)))
                    .map_err(refused)?;
            }
            group.close().map_err(refused)?;
            held = 0;
        }
    }
    writer.close().map(drop).map_err(refused)
}

/// One column of a row group.
struct Chunk {
    storage: Storage,
    /// 0 for NULL, 1 for a value.
    levels: Vec<i16>,
    integers: Vec<i64>,
    doubles: Vec<f64>,
    strings: Vec<ByteArray>,
}

impl Chunk {
    /// Returns about how much memory the value takes.
    fn push(&mut self, value: Value<'_>) -> usize {
        self.levels.push((value != Value::Null).into());
        match (self.storage, value) {
            (_, Value::Null) => {}
            (Storage::Integer, Value::Integer(integer)) => self.integers.push(integer),
            (Storage::Double, Value::Integer(integer)) => self.doubles.push(integer as f64),
            (Storage::Double, Value::Real(real)) => self.doubles.push(real),
            _ => {
                let mut bytes = value.bytes().to_vec();
                match value {
                    Value::Integer(integer) => integer_text(&mut bytes, integer),
                    Value::Real(real) => real_text(&mut bytes, real),
                    _ => {}
                }
                let size = bytes.len() + 2 * size_of::<ByteArray>();
                self.strings.push(bytes.into());
                return size;
            }
        }
        size_of::<i16>() + size_of::<i64>()
    }

    fn write(&mut self, mut column: SerializedColumnWriter<'_>) -> Result<(), ParquetError> {
        let levels = Some(&self.levels[..]);
        match self.storage {
            Storage::Integer => {
                column
                    .typed::<Int64Type>()
                    .write_batch(&self.integers, levels, None)?
            }
            Storage::Double => {
                column
                    .typed::<DoubleType>()
                    .write_batch(&self.doubles, levels, None)?
            }
            Storage::Text | Storage::Binary => {
                column
                    .typed::<ByteArrayType>()
                    .write_batch(&self.strings, levels, None)?
            }
        };
        self.levels.clear();
        self.integers.clear();
        self.doubles.clear();
        self.strings.clear();
        column.close()
    }
}

/// Stores the rows, and notes the kinds of value in each column.
struct Collector {
    spool: Spool,
    columns: Vec<(Column, Kinds)>,
}

impl RowSink for Collector {
    fn begin(&mut self, columns: &[Column]) -> Result<(), Failed> {
        let unseen = |column: &Column| (column.clone(), Kinds::empty());
        self.columns = columns.iter().map(unseen).collect();
        Ok(())
    }

    fn row(&mut self, row: &[Value<'_>]) -> Result<(), Failed> {
        for (&value, (_, kinds)) in row.iter().zip(&mut self.columns) {
            *kinds |= match value {
                Value::Null => Kinds::empty(),
                Value::Integer(wide) if wide.unsigned_abs() > MAX_EXACT_INTEGER => {
                    Kinds::WIDE_INTEGER
                }
                Value::Integer(_) => Kinds::INTEGER,
                Value::Real(_) => Kinds::REAL,
                Value::Text(text) if str::from_utf8(text).is_ok() => Kinds::TEXT,
                Value::Text(_) | Value::Blob(_) => Kinds::BYTES,
            };
        }
        self.spool.push(row)?;
        self.spool.spill_error().cloned().map_or(Ok(()), Err)
    }

    fn finish(&mut self) -> Result<(), Failed> {
        Ok(())
    }
}
