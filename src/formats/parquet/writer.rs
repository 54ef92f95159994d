//! Writes Parquet.

use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DoubleType, Int32Type, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;

use crate::error::{Failed, FailureKind};
use crate::formats::collected::{Collected, HeldColumn, Kinds, MICROS_PER_DAY, Meaning, Typed};
use crate::formats::export::Produce;
use crate::formats::output::ExportOutput;
use crate::guard::Guard;
use crate::render::{integer_text, real_text};
use crate::rows::{Spool, Value};
use crate::schema::Affinity;

/// A row group is closed once its values take about this much memory.
const GROUP_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Storage {
    Integer,
    Double,
    Text,
    Binary,
    Typed(Meaning),
}

impl Storage {
    /// The type that holds all of a column's values, and a note if that changes some.
    fn of(column: &HeldColumn) -> (Storage, Option<&'static str>) {
        if let Some(meaning) = column.meaning {
            return (Storage::Typed(meaning), None);
        }
        let kinds = column.kinds;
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
            Storage::Typed(Meaning::Boolean) => (Physical::BOOLEAN, None),
            Storage::Typed(Meaning::Date) => (Physical::INT32, Some(LogicalType::Date)),
            Storage::Typed(Meaning::Time) => (
                Physical::INT64,
                Some(LogicalType::time(false, TimeUnit::MICROS)),
            ),
            Storage::Typed(meaning) => {
                let is_utc = meaning == Meaning::UtcTimestamp;
                (
                    Physical::INT64,
                    Some(LogicalType::timestamp(is_utc, TimeUnit::MICROS)),
                )
            }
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
    let Collected { spool, tables } = Collected::from(guard, produce)?;
    let (mut chunks, mut fields) = (Vec::new(), Vec::new());
    for column in tables.iter().flat_map(|table| &table.columns) {
        let ((storage, note), name) = (Storage::of(column), &column.name);
        notes.extend(column.meaning.and_then(|_| column.respelling_note()));
        notes.extend(note.map(|note| format!("column \"{name}\" {note}")));
        fields.push(storage.field(name).map_err(refused)?);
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
            (Storage::Typed(_), _) => self
                .integers
                .extend(Typed::of(value).map(|typed| typed.count)),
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
            Storage::Typed(Meaning::Boolean) => {
                let truths: Vec<bool> = self.integers.iter().map(|&count| count != 0).collect();
                column
                    .typed::<BoolType>()
                    .write_batch(&truths, levels, None)?
            }
            Storage::Typed(Meaning::Date) => {
                let days: Vec<i32> = self
                    .integers
                    .iter()
                    .map(|count| (count / MICROS_PER_DAY) as i32)
                    .collect();
                column
                    .typed::<Int32Type>()
                    .write_batch(&days, levels, None)?
            }
            Storage::Integer | Storage::Typed(_) => {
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
