//! Parquet's values as cells.

use chrono::{DateTime, TimeDelta};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::record::Field;
use parquet::schema::types::Type;

use super::schema::RawSchema;
use crate::formats::infer::number;
use crate::rows::{Cell, RowBuffer};
use crate::text::hex_text;

const SECONDS_PER_DAY: i64 = 86_400;
/// The Julian day of 1970-01-01.
const EPOCH_DAY: i64 = 2_440_588;

pub(crate) fn cell_of(
    field: &Field,
    column: &Type,
    schema: &RawSchema,
    rows: &mut RowBuffer,
) -> Cell {
    if let Some(text) = special_text(field, column) {
        return rows.text(&text);
    }
    match field {
        Field::Null => Cell::Null,
        Field::Bool(truth) => Cell::Integer((*truth).into()),
        Field::Long(number) => Cell::Integer(*number),
        Field::Int(number) => Cell::Integer((*number).into()),
        Field::Double(number) => Cell::Real(*number),
        Field::Str(text) => rows.text(text),
        Field::Bytes(bytes) => Cell::Blob(rows.store(bytes.data())),
        Field::Group(_) | Field::ListInternal(_) | Field::MapInternal(_) => {
            rows.text(&json_of(field, column, schema))
        }
        _ => match number_text(field) {
            text if text == "NaN" => Cell::Real(f64::NAN),
            text => number::exact(&text).unwrap_or_else(|| rows.text(&text)),
        },
    }
}

/// A narrow float gives its shortest digits, so that 0.1 stays 0.1.
fn number_text(field: &Field) -> String {
    match field {
        Field::Float16(number) => format!("{:?}", number.to_f32()),
        Field::Float(number) => format!("{number:?}"),
        Field::Double(number) => format!("{number:?}"),
        Field::Date(number) | Field::TimeMillis(number) => number.to_string(),
        Field::TimeMicros(number)
        | Field::TimestampMillis(number)
        | Field::TimestampMicros(number) => number.to_string(),
        other => other.to_string().trim_end_matches('.').to_owned(),
    }
}

/// The text of a date, time, interval or UUID.
fn special_text(field: &Field, leaf: &Type) -> Option<String> {
    let logical = leaf.get_basic_info().logical_type_ref();
    let infinity = |count: i64| Some(if count < 0 { "-infinity" } else { "infinity" }.to_owned());
    let timestamp = match (field, logical) {
        (Field::Bytes(bytes), _) => return bytes_text(bytes.data(), leaf),
        // DuckDB writes the ends of the range for infinite dates.
        (&Field::Date(days), _) if days.saturating_abs() == i32::MAX => {
            return infinity(days.into());
        }
        (&Field::Date(days), _) => {
            let midnight = DateTime::from_timestamp(i64::from(days) * SECONDS_PER_DAY, 0)?;
            return Some(midnight.date_naive().to_string());
        }
        (&Field::TimeMillis(millis), _) => return clock_text(i64::from(millis) * 1_000_000),
        (&Field::TimeMicros(micros), _) => return clock_text(micros.checked_mul(1000)?),
        (&Field::Long(nanos), Some(LogicalType::Time(_))) => return clock_text(nanos),
        (&Field::TimestampMillis(count) | &Field::TimestampMicros(count), _)
        | (&Field::Long(count), Some(LogicalType::Timestamp(_)))
            if count.saturating_abs() == i64::MAX =>
        {
            return infinity(count);
        }
        (&Field::TimestampMillis(millis), _) => DateTime::from_timestamp_millis(millis)?,
        (&Field::TimestampMicros(micros), _) => DateTime::from_timestamp_micros(micros)?,
        (&Field::Long(nanos), Some(LogicalType::Timestamp(kind)))
            if kind.unit == TimeUnit::NANOS =>
        {
            DateTime::from_timestamp_nanos(nanos)
        }
        _ => return None,
    };
    let is_utc = matches!(logical, Some(LogicalType::Timestamp(kind)) if kind.is_adjusted_to_u_t_c);
    Some(format!(
        "{}{}",
        timestamp.naive_utc(),
        if is_utc { "Z" } else { "" }
    ))
}

/// A time of day, up to `24:00:00`.
fn clock_text(nanos: i64) -> Option<String> {
    let clock = DateTime::from_timestamp_nanos(nanos).time().to_string();
    (nanos >= 0).then(|| format!("{:02}{}", nanos / 3_600_000_000_000, &clock[2..]))
}

fn bytes_text(bytes: &[u8], leaf: &Type) -> Option<String> {
    let info = leaf.get_basic_info();
    if info.logical_type_ref() == Some(&LogicalType::Uuid) && bytes.len() == 16 {
        let hex = hex_text(bytes);
        return Some(
            [
                &hex[..8],
                &hex[8..12],
                &hex[12..16],
                &hex[16..20],
                &hex[20..],
            ]
            .join("-"),
        );
    }
    let (&[first, second, third], []) = bytes.as_chunks::<4>() else {
        return None;
    };
    if info.converted_type() == ConvertedType::INTERVAL {
        let [months, days, millis] = [first, second, third].map(u32::from_le_bytes);
        return Some(format!("P{months}M{days}DT{}S", f64::from(millis) / 1000.0));
    }
    // Spark and Impala write the nanoseconds within a day, then the day.
    (leaf.is_primitive() && leaf.get_physical_type() == Physical::INT96).then_some(())?;
    let nanos = TimeDelta::nanoseconds(i64::from_le_bytes(*bytes.first_chunk()?));
    let days = i64::from(i32::from_le_bytes(third)) - EPOCH_DAY;
    let timestamp =
        DateTime::from_timestamp(days * SECONDS_PER_DAY, 0)?.checked_add_signed(nanos)?;
    Some(timestamp.naive_utc().to_string())
}

fn json_of(field: &Field, mut kind: &Type, schema: &RawSchema) -> String {
    let string = |text: &str| serde_json::Value::from(text).to_string();
    let object = |members: Vec<String>| format!("{{{}}}", members.join(","));
    // The groups that wrap a list's elements or a map's entries have one field each.
    while kind.is_group()
        && let [inner] = kind.get_fields()
    {
        kind = inner;
    }
    if let Some(text) = special_text(field, kind) {
        return string(&text);
    }
    match field {
        Field::Str(text) => string(text),
        Field::Bytes(bytes) => string(&hex_text(bytes.data())),
        Field::ListInternal(list) => {
            let elements = list
                .elements()
                .iter()
                .map(|element| json_of(element, kind, schema));
            format!("[{}]", elements.collect::<Vec<_>>().join(","))
        }
        Field::Group(group) => {
            let member = |(name, field): (&String, &Field)| {
                let kind = schema.original(name).unwrap_or(kind);
                format!("{}:{}", string(kind.name()), json_of(field, kind, schema))
            };
            object(group.get_column_iter().map(member).collect())
        }
        Field::MapInternal(map) => {
            let kinds = kind.get_fields();
            let member = |(key, value): &(Field, Field)| {
                let (key, value) = (
                    json_of(key, &kinds[0], schema),
                    json_of(value, &kinds[1], schema),
                );
                format!(
                    "{}:{value}",
                    if key.starts_with('"') {
                        key
                    } else {
                        string(&key)
                    }
                )
            };
            object(map.entries().iter().map(member).collect())
        }
        Field::Decimal(_) => match number::exact(&number_text(field)) {
            Some(Cell::Integer(integer)) => integer.to_string(),
            Some(Cell::Real(real)) => format!("{real:?}"),
            _ => string(&number_text(field)),
        },
        _ => number_text(field)
            .replace("NaN", "null")
            .replace("inf", "9e999"),
    }
}
