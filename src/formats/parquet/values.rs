//! Parquet's values as cells.

use chrono::{DateTime, NaiveTime, TimeDelta};
use parquet::basic::{LogicalType, TimeUnit};
use parquet::data_type::Int96;
use parquet::record::Field;

use crate::formats::infer::number;
use crate::rows::{Cell, RowBuffer};
use crate::text::hex_text;

pub(crate) fn cell_of(field: &Field, logical: Option<&LogicalType>, rows: &mut RowBuffer) -> Cell {
    if let Some(text) = time_text(field, logical) {
        return rows.text(&text);
    }
    match field {
        Field::Null => Cell::Null,
        Field::Bool(truth) => Cell::Integer((*truth).into()),
        Field::Long(number) => Cell::Integer(*number),
        Field::Int(number) => Cell::Integer((*number).into()),
        Field::Double(number) => Cell::Real(*number),
        Field::Str(text) => rows.text(text),
        Field::Bytes(bytes) if logical == Some(&LogicalType::Uuid) && bytes.len() == 16 => {
            let hex = hex_text(bytes.data());
            let groups = [0..8, 8..12, 12..16, 16..20, 20..32].map(|digits| &hex[digits]);
            rows.text(&groups.join("-"))
        }
        Field::Bytes(bytes) => Cell::Blob(rows.store(bytes.data())),
        Field::Group(_) | Field::ListInternal(_) | Field::MapInternal(_) => {
            rows.text(&json_of(field))
        }
        _ => {
            let text = number_text(field);
            if text == "NaN" {
                Cell::Real(f64::NAN)
            } else {
                number::exact(&text).unwrap_or_else(|| rows.text(&text))
            }
        }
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

fn time_text(field: &Field, logical: Option<&LogicalType>) -> Option<String> {
    let time_of_day =
        |nanos: i64| Some((NaiveTime::MIN + TimeDelta::nanoseconds(nanos)).to_string());
    let timestamp = match (field, logical) {
        (Field::Date(days), _) => {
            let midnight = DateTime::from_timestamp(i64::from(*days) * 86_400, 0)?;
            return Some(midnight.date_naive().to_string());
        }
        (Field::TimeMillis(millis), _) => return time_of_day(i64::from(*millis) * 1_000_000),
        (Field::TimeMicros(micros), _) => return time_of_day(micros.checked_mul(1000)?),
        (Field::Long(nanos), Some(LogicalType::Time(_))) => return time_of_day(*nanos),
        (Field::TimestampMillis(millis), _) => DateTime::from_timestamp_millis(*millis)?,
        (Field::TimestampMicros(micros), _) => DateTime::from_timestamp_micros(*micros)?,
        (Field::Long(nanos), Some(LogicalType::Timestamp(kind)))
            if kind.unit == TimeUnit::NANOS =>
        {
            DateTime::from_timestamp_nanos(*nanos)
        }
        _ => return None,
    };
    let is_utc = matches!(logical, Some(LogicalType::Timestamp(kind)) if kind.is_adjusted_to_u_t_c);
    Some(timestamp.naive_utc().to_string() + if is_utc { "Z" } else { "" })
}

/// The timestamp that Spark and Impala write: nanoseconds within a day, then the day.
pub(crate) fn int96_text(timestamp: &Int96) -> Option<String> {
    let nanos = u64::from(timestamp.data()[1]) << 32 | u64::from(timestamp.data()[0]);
    let rest = TimeDelta::nanoseconds((nanos % 1_000_000) as i64);
    let timestamp =
        DateTime::from_timestamp_millis(timestamp.to_millis())?.checked_add_signed(rest)?;
    Some(timestamp.naive_utc().to_string())
}

fn json_of(field: &Field) -> String {
    let string = |text: &str| serde_json::Value::from(text).to_string();
    let object = |members: Vec<String>| format!("{{{}}}", members.join(","));
    if let Some(text) = time_text(field, None) {
        return string(&text);
    }
    match field {
        Field::Str(text) => string(text),
        Field::Bytes(bytes) => string(&hex_text(bytes.data())),
        Field::ListInternal(list) => {
            let elements: Vec<_> = list.elements().iter().map(json_of).collect();
            format!("[{}]", elements.join(","))
        }
        Field::Group(group) => {
            let member =
                |(name, field): (&String, _)| format!("{}:{}", string(name), json_of(field));
            object(group.get_column_iter().map(member).collect())
        }
        Field::MapInternal(map) => {
            let member = |(key, value): &(Field, Field)| match json_of(key) {
                key if key.starts_with('"') => format!("{key}:{}", json_of(value)),
                key => format!("{}:{}", string(&key), json_of(value)),
            };
            object(map.entries().iter().map(member).collect())
        }
        _ => number_text(field)
            .replace("NaN", "null")
            .replace("inf", "9e999"),
    }
}
