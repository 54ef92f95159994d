//! Holds the rows for xlsx and Parquet, where a column's type is known only after its last value.

use std::ops::Range;
use std::sync::Arc;

use chrono::{NaiveDate, NaiveTime, Timelike};

use super::export::Produce;
use super::infer::date::is_iso;
use super::infer::number::MAX_EXACT_INTEGER;
use crate::error::Failed;
use crate::guard::Guard;
use crate::rows::{Column, RowSink, Spool, Value};

pub(super) const MICROS_PER_DAY: i64 = 86_400_000_000;
/// A spreadsheet's calendar is wrong before March 1900.
const FIRST_SHEET_DAY: i64 = -25_508;

bitflags::bitflags! {
    /// The kinds of value in a column.
    #[derive(Clone, Copy, PartialEq)]
    pub(super) struct Kinds: u8 {
        const INTEGER = 1;
        const REAL = 1 << 1;
        const TEXT = 1 << 2;
        const BYTES = 1 << 3;
        const WIDE_INTEGER = 1 << 4;
        const NUMBERS = Self::INTEGER.bits() | Self::REAL.bits() | Self::WIDE_INTEGER.bits();
    }
}

/// A type that SQLite lacks, and that a column's declared type and all its values agree on.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Boolean,
    Date,
    Time,
    Timestamp,
    UtcTimestamp,
}

pub(super) struct Typed {
    meaning: Meaning,
    /// Microseconds since 1970 or since midnight, or 0 or 1.
    pub count: i64,
    /// An import spells it as it was.
    is_canonical: bool,
}

impl Typed {
    pub fn of(value: Value<'_>) -> Option<Typed> {
        let text = match value {
            Value::Integer(count @ 0..=1) => {
                return Some(Typed {
                    meaning: Meaning::Boolean,
                    count,
                    is_canonical: true,
                });
            }
            Value::Text(text) => str::from_utf8(text).ok()?,
            _ => return None,
        };
        let clock = |text: &str| {
            let is_plain = text.get(2..3) == Some(":") && text.len() <= 15 && !text.contains(' ');
            let time = text
                .parse::<NaiveTime>()
                .ok()
                .filter(|time| is_plain && time.nanosecond() < 1_000_000_000)?;
            Some((
                (time - NaiveTime::MIN).num_microseconds()?,
                time.to_string() == text,
            ))
        };
        if !is_iso(text.as_bytes()) {
            let (count, is_canonical) = clock(text)?;
            return Some(Typed {
                meaning: Meaning::Time,
                count,
                is_canonical,
            });
        }
        let (day, rest) = text.split_at(10);
        let start = day
            .parse::<NaiveDate>()
            .ok()?
            .and_time(NaiveTime::MIN)
            .and_utc()
            .timestamp_micros();
        let (meaning, (micros, is_canonical)) = match rest.strip_suffix('Z') {
            _ if rest.is_empty() => (Meaning::Date, (0, true)),
            Some(rest) => (Meaning::UtcTimestamp, clock(&rest[1..])?),
            None => (Meaning::Timestamp, clock(&rest[1..])?),
        };
        Some(Typed {
            meaning,
            count: start + micros,
            is_canonical: is_canonical && !rest.starts_with('T'),
        })
    }
}

pub(super) struct HeldColumn {
    pub name: String,
    pub declared_type: Option<Vec<u8>>,
    pub kinds: Kinds,
    pub meaning: Option<Meaning>,
    /// A spreadsheet has no time zones, microseconds or early dates.
    pub fits_a_sheet: bool,
    is_respelled: bool,
}

impl HeldColumn {
    fn new(column: &Column) -> Self {
        let declared = String::from_utf8_lossy(column.declared_type.as_deref().unwrap_or_default());
        HeldColumn {
            name: String::from_utf8_lossy(&column.name).into_owned(),
            declared_type: column.declared_type.clone(),
            kinds: Kinds::empty(),
            meaning: match &*declared.to_ascii_uppercase() {
                "DATE" => Some(Meaning::Date),
                "TIME" => Some(Meaning::Time),
                name if name.contains("DATE") || name.contains("TIME") => Some(Meaning::Timestamp),
                name => name.contains("BOOL").then_some(Meaning::Boolean),
            },
            fits_a_sheet: true,
            is_respelled: false,
        }
    }

    fn observe(&mut self, value: Value<'_>) {
        let kind = match value {
            Value::Null => return,
            Value::Integer(wide) if wide.unsigned_abs() > MAX_EXACT_INTEGER => Kinds::WIDE_INTEGER,
            Value::Integer(_) => Kinds::INTEGER,
            Value::Real(_) => Kinds::REAL,
            Value::Text(text) if str::from_utf8(text).is_ok() => Kinds::TEXT,
            Value::Text(_) | Value::Blob(_) => Kinds::BYTES,
        };
        self.meaning = self
            .meaning
            .and_then(|known| self.meaning_with(known, &Typed::of(value)?));
        self.kinds |= kind;
    }

    fn meaning_with(&mut self, known: Meaning, typed: &Typed) -> Option<Meaning> {
        self.is_respelled |= !typed.is_canonical;
        self.fits_a_sheet &= match typed.meaning {
            Meaning::Boolean => true,
            Meaning::UtcTimestamp => false,
            _ => typed.count % 1000 == 0 && typed.count >= FIRST_SHEET_DAY * MICROS_PER_DAY,
        };
        match (known, typed.meaning) {
            (known, found) if known == found => Some(known),
            (Meaning::Boolean, _) | (_, Meaning::Boolean) => None,
            (_, found) if self.kinds.is_empty() => Some(found),
            (Meaning::Date, Meaning::Timestamp) | (Meaning::Timestamp, Meaning::Date) => {
                self.is_respelled = true;
                Some(Meaning::Timestamp)
            }
            _ => None,
        }
    }

    /// For a column that is written with its meaning.
    pub fn respelling_note(&self) -> Option<String> {
        let fate =
            "was written as real times, which an import spells in full, as in 2024-01-31 09:05:00";
        self.is_respelled
            .then(|| format!("column \"{}\" {fate}", self.name))
    }
}

pub(super) struct HeldTable {
    pub columns: Vec<HeldColumn>,
    /// Its place in the spool.
    pub rows: Range<u64>,
}

pub(super) struct Collected {
    pub spool: Spool,
    pub tables: Vec<HeldTable>,
}

impl Collected {
    pub fn from(guard: &Arc<Guard>, produce: impl Produce) -> Result<Self, Failed> {
        let mut collected = Collected {
            spool: Spool::new(guard, u64::MAX),
            tables: Vec::new(),
        };
        produce(&mut collected)?;
        Ok(collected)
    }
}

impl RowSink for Collected {
    fn begin(&mut self, columns: &[Column]) -> Result<(), Failed> {
        self.tables.push(HeldTable {
            columns: columns.iter().map(HeldColumn::new).collect(),
            rows: self.spool.rows()..self.spool.rows(),
        });
        Ok(())
    }

    fn row(&mut self, row: &[Value<'_>]) -> Result<(), Failed> {
        if let Some(table) = self.tables.last_mut() {
            table.rows.end += 1;
            (table.columns.iter_mut().zip(row)).for_each(|(column, &value)| column.observe(value));
        }
        self.spool.push(row)?;
        self.spool.spill_error().cloned().map_or(Ok(()), Err)
    }

    fn finish(&mut self) -> Result<(), Failed> {
        Ok(())
    }
}
