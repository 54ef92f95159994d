//! Writes CSV and TSV.

use crate::error::Failed;
use crate::formats::export::Produce;
use crate::formats::output::ExportOutput;
use crate::formats::text_table::Notation;
use crate::sql::write_quoted;

pub(crate) fn write_csv(out: &mut ExportOutput, produce: impl Produce) -> Result<(), Failed> {
    Notation::lines(["", ",", "\n"], |out, text| field(out, text, b',')).write(out, produce)
}

pub(crate) fn write_tsv(out: &mut ExportOutput, produce: impl Produce) -> Result<(), Failed> {
    Notation::lines(["", "\t", "\n"], |out, text| field(out, text, b'\t')).write(out, produce)
}

/// Empty text is quoted, to tell it from NULL.
fn field(out: &mut Vec<u8>, text: &[u8], separator: u8) {
    let is_special = |&byte: &u8| byte < b' ' || byte == b'"' || byte == separator;
    if matches!(text, [] | [b' ' | 0xef, ..] | [.., b' ']) || text.iter().any(is_special) {
        write_quoted(out, text, b'"');
    } else {
        out.extend_from_slice(text);
    }
}
