//! The options of the `import` tool. Its notes and failures name them as `.import --auto` does.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::serve::problem::Problem;
use crate::transfer::import::{AutoOptions, ColumnType, Dates, DayOrder, DecimalMark};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ImportOptions {
    /// The character between columns.
    colsep: Option<char>,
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
    /// Give each field of a nested JSON object a column.
    flatten: Option<bool>,
    /// Leave out the columns that an existing table lacks.
    ignore_extra: Option<bool>,
}

const DATES: [(&str, Dates); 3] = [
    ("dmy", Dates::Ordered(DayOrder::DayFirst)),
    ("mdy", Dates::Ordered(DayOrder::MonthFirst)),
    ("keep", Dates::Keep),
];
const DECIMAL_MARKS: [(&str, DecimalMark); 2] =
    [("point", DecimalMark::Point), ("comma", DecimalMark::Comma)];
const TYPES: [(&str, ColumnType); 4] = [
    ("integer", ColumnType::Integer),
    ("real", ColumnType::Real),
    ("text", ColumnType::Text),
    ("date", ColumnType::Date),
];

impl ImportOptions {
    pub fn resolve(self) -> Result<AutoOptions, Problem> {
        let separator = self.colsep.map(|mark| {
            let byte = u8::try_from(mark)
                .ok()
                .filter(|byte| byte.is_ascii() && !b"\r\n".contains(byte));
            byte.ok_or_else(|| {
                Problem::invalid("`colsep` must be an ASCII character within a line")
            })
        });
        let dates = self.dates.map(|word| chosen("dates", &word, &DATES));
        let decimal_mark = self
            .decimal
            .map(|word| chosen("decimal", &word, &DECIMAL_MARKS));
        let types = self.types.into_iter().flatten();
        let types = types.map(|(column, word)| Ok((column, chosen("type", &word, &TYPES)?)));
        Ok(AutoOptions {
            column_separator: separator.transpose()?,
            encoding: self.encoding,
            sheet: self.sheet,
            skip: self.skip,
            has_header: self.header,
            dates: dates.transpose()?.unwrap_or_default(),
            decimal_mark: decimal_mark.transpose()?,
            nulls: self.null.unwrap_or_default(),
            types: types.collect::<Result<_, Problem>>()?,
            all_text: self.text == Some(true),
            keep_rows: self.keep_rows == Some(true),
            flatten: self.flatten == Some(true),
            ignore_extra: self.ignore_extra == Some(true),
            ..AutoOptions::default()
        })
    }
}

fn chosen<T: Copy>(option: &str, word: &str, choices: &[(&str, T)]) -> Result<T, Problem> {
    let found = choices
        .iter()
        .find(|choice| word.eq_ignore_ascii_case(choice.0));
    found.map(|choice| choice.1).ok_or_else(|| {
        let words: Vec<_> = choices.iter().map(|choice| choice.0).collect();
        Problem::invalid(format!("`{option}` must be one of: {}", words.join(", ")))
    })
}
