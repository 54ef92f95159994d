//! Parquet files.

use chrono::{DateTime, NaiveTime};
use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::{Type, TypePtr};

use super::{Feed, MAX_COLUMNS, Source, Stop, contained, too_many_columns, unreadable};
use crate::db::load::{Cell, Rows};
use crate::error::Failed;
use crate::guard::Reservation;
use crate::transfer::import::auto::content::Content;
use crate::transfer::import::auto::options::AutoOptions;
use crate::transfer::import::number;

const KIND: &str = "Parquet";

pub(super) struct Parquet<'a> {
    content: &'a Content,
    reader: SerializedFileReader<std::fs::File>,
    flatten: bool,
    skip: u64,
    /// For the pages being read, which are at most a row group.
    _memory: Reservation,
}

impl<'a> Parquet<'a> {
    pub(super) fn open(content: &'a Content, options: &AutoOptions) -> Result<Self, Failed> {
        if let Some(fault) = super::parquet_footer::fault(content)? {
            return Err(unreadable(content, KIND, fault));
        }
        let reader = contained(content, KIND, || {
            SerializedFileReader::new(content.handle()?)
                .map_err(|error| unreadable(content, KIND, error))
        })?;
        let pages = reader
            .metadata()
            .row_groups()
            .iter()
            .flat_map(|group| group.columns());
        let sizes = pages.map(|column| column.uncompressed_size().max(0) as u64);
        content.check_expansion(sizes.clone().fold(0, u64::saturating_add))?;
        let _memory = content.guard.reserve(sizes.max().unwrap_or(0) as usize)?;
        let parquet = Parquet {
            content,
            reader,
            flatten: options.flatten,
            skip: options.skip.unwrap_or(0),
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

    fn push(&self, column: &Type, field: &Field, rows: &mut Rows) {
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
        for (row, number) in self.reader.get_row_iter(None).map_err(failed)?.zip(1..) {
            let row = row.map_err(failed)?;
            self.content.guard.check()?;
            self.content.guard.report_progress(number, total);
            if number > self.skip {
                for (column, (_, field)) in self.columns().iter().zip(row.get_column_iter()) {
                    self.push(column, field, &mut feed.rows);
                }
                feed.end_row(number, 0..0)?;
            }
        }
        Ok(())
    }
}

impl Source for Parquet<'_> {
    fn feed(&self, feed: &mut Feed) -> Result<(), Stop> {
        contained(self.content, KIND, || self.feed_rows(feed))
    }

    fn names(&self) -> Vec<String> {
        let mut names = Vec::new();
        self.columns()
            .iter()
            .for_each(|column| self.collect_names(column, "", &mut names));
        names
    }
}

fn cell_of(field: &Field, logical: Option<&LogicalType>, rows: &mut Rows) -> Cell {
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
            rows.text(
                &[
                    &hex[..8],
                    &hex[8..12],
                    &hex[12..16],
                    &hex[16..20],
                    &hex[20..],
                ]
                .join("-"),
            )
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
        |nanos: i64| Some((NaiveTime::MIN + chrono::TimeDelta::nanoseconds(nanos)).to_string());
    let moment = match (field, logical) {
        (Field::Date(days), _) => {
            return Some(
                DateTime::from_timestamp(i64::from(*days) * 86_400, 0)?
                    .date_naive()
                    .to_string(),
            );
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
    Some(format!(
        "{}{}",
        moment.naive_utc(),
        if is_utc { "Z" } else { "" }
    ))
}

fn hex_text(bytes: &[u8]) -> String {
    let mut text = Vec::new();
    crate::render::hex(&mut text, bytes);
    String::from_utf8_lossy(&text).into_owned()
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
        Field::ListInternal(list) => format!(
            "[{}]",
            list.elements()
                .iter()
                .map(json_of)
                .collect::<Vec<_>>()
                .join(",")
        ),
        Field::Group(group) => object(
            group
                .get_column_iter()
                .map(|(name, field)| format!("{}:{}", string(name), json_of(field)))
                .collect(),
        ),
        Field::MapInternal(map) => {
            let key_text = |key: &Field| {
                Some(json_of(key)).map(|key| {
                    if key.starts_with('"') {
                        key
                    } else {
                        string(&key)
                    }
                })
            };
            object(
                map.entries()
                    .iter()
                    .filter_map(|(key, value)| {
                        Some(format!("{}:{}", key_text(key)?, json_of(value)))
                    })
                    .collect(),
            )
        }
        _ => number_text(field)
            .replace("NaN", "null")
            .replace("inf", "9e999"),
    }
}
