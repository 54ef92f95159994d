//! The options of the `import` tool. Its notes and failures name them as `.import --auto` does.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::formats::{AutoOptions, Choice};
use crate::serve::problem::Problem;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ImportOptions {
    /// "csv", "tsv", "json", "jsonl", "xlsx" or "parquet".
    format: Option<String>,
    /// The character between columns.
    colsep: Option<char>,
    /// The character around fields, or "none".
    quote: Option<String>,
    /// The character that escapes a quote inside a quoted field.
    qesc: Option<char>,
    /// A label such as "windows-1251".
    encoding: Option<String>,
    /// The name or number of a workbook's sheet.
    sheet: Option<String>,
    /// Lines to pass over before the table.
    skip: Option<u64>,
    /// Whether the first row names the columns.
    header: Option<bool>,
    /// "dmy" or "mdy" for the order in dates, or "keep" to leave them as they are.
    dates: Option<String>,
    /// The decimal mark: "point" or "comma".
    decimal: Option<String>,
    /// The texts that mean NULL.
    null: Option<Vec<String>>,
    /// For a column's name: "integer", "real", "text" or "date".
    #[serde(rename = "type")]
    types: Option<BTreeMap<String, String>>,
    /// Make text of every column that `type` does not name.
    text: Option<bool>,
    /// Keep rows of units, totals and notes as data.
    keep_rows: Option<bool>,
    /// Keep the spaces around names and values.
    no_trim: Option<bool>,
    /// Give each field of a nested JSON object a column.
    flatten: Option<bool>,
    /// Leave out the columns that an existing table lacks.
    ignore_extra: Option<bool>,
    /// Add them to the table.
    add_columns: Option<bool>,
    /// Update the rows that have the same primary key, and add the others.
    upsert: Option<bool>,
    /// Upsert by these columns.
    key: Option<Vec<String>>,
    /// Guess nothing about rows and values.
    exact: Option<bool>,
}

impl ImportOptions {
    pub fn resolve(self) -> Result<AutoOptions, Problem> {
        let types = self.types.into_iter().flatten();
        let types = types.map(|(column, word)| {
            Ok((column, chosen("type", &word, "integer, real, text, date")?))
        });
        let mut options = AutoOptions {
            format: optional(
                "format",
                self.format,
                "csv, tsv, json, jsonl, xlsx, parquet",
            )?,
            column_separator: mark("colsep", self.colsep)?,
            quoting: optional("quote", self.quote, "an ASCII character, none")?.unwrap_or_default(),
            quoted_escape: mark("qesc", self.qesc)?,
            encoding: self.encoding,
            sheet: self.sheet,
            skip: self.skip,
            has_header: self.header,
            dates: optional("dates", self.dates, "dmy, mdy, keep")?.unwrap_or_default(),
            decimal_mark: optional("decimal", self.decimal, "point, comma")?,
            nulls: self.null.unwrap_or_default(),
            types: types.collect::<Result<_, Problem>>()?,
            all_text: self.text == Some(true),
            keep_rows: self.keep_rows == Some(true),
            keep_spaces: self.no_trim == Some(true),
            flatten: self.flatten == Some(true),
            ignore_extra: self.ignore_extra == Some(true),
            add_columns: self.add_columns == Some(true),
            upsert: self.upsert == Some(true) || self.key.is_some(),
            key: self.key.unwrap_or_default(),
            ..AutoOptions::default()
        };
        if self.exact == Some(true) {
            options.make_exact();
        }
        Ok(options)
    }
}

pub(super) fn mark(option: &str, given: Option<char>) -> Result<Option<u8>, Problem> {
    match given {
        Some(mark) if !mark.is_ascii() || "\r\n".contains(mark) => Err(Problem::invalid(format!(
            "`{option}` must be an ASCII character within a line"
        ))),
        _ => Ok(given.map(|mark| mark as u8)),
    }
}

fn optional<T: Choice>(
    option: &str,
    word: Option<String>,
    words: &str,
) -> Result<Option<T>, Problem> {
    word.map(|word| chosen(option, &word, words)).transpose()
}

fn chosen<T: Choice>(option: &str, word: &str, words: &str) -> Result<T, Problem> {
    T::named(word).ok_or_else(|| Problem::invalid(format!("`{option}` must be one of: {words}")))
}
