//! Writes CSV and TSV.

use super::separator::CANDIDATES;
use crate::error::Failed;
use crate::formats::export::Produce;
use crate::formats::output::ExportOutput;
use crate::formats::text_table::Notation;
use crate::formats::{ExportOptions, FileFormat};
use crate::sql::write_quoted;

pub(crate) fn write(
    format: FileFormat,
    options: &ExportOptions,
    out: &mut ExportOutput,
    produce: impl Produce,
) -> Result<(), Failed> {
    let usual = if format == FileFormat::Tsv {
        b'\t'
    } else {
        b','
    };
    let separator = options.separator.unwrap_or(usual);
    let between = char::from(separator).to_string();
    let frame = ["", &between, "\n"];
    let text = |out: &mut Vec<u8>, text: &[u8]| field(out, text, |byte| byte == separator);
    // No row shows the separator of a single column, so a reader could take any for it.
    let sole_text = |out: &mut Vec<u8>, text: &[u8]| {
        field(out, text, |byte| {
            byte == separator || CANDIDATES.contains(&byte)
        })
    };
    let notation = Notation {
        start: if options.has_bom { "\u{feff}" } else { "" },
        header: (!options.omits_header).then_some(frame),
        sole_text: &sole_text,
        ..Notation::lines(frame, &text)
    };
    notation.write(out, produce)
}

/// Quotes tell empty text from NULL, and spaces at the ends from padding.
fn field(out: &mut Vec<u8>, text: &[u8], is_separator: impl Fn(u8) -> bool) {
    let is_special = |&byte: &u8| byte < b' ' || byte == b'"' || is_separator(byte);
    let is_padded = || str::from_utf8(text).is_ok_and(|text| text.trim().len() < text.len());
    let has_odd_end = match text {
        [b'!'..=b'~', .., b'!'..=b'~'] => false,
        // The second may start a byte order mark.
        [] | [0xef, ..] => true,
        _ => is_padded(),
    };
    if has_odd_end || text.iter().any(is_special) {
        write_quoted(out, text, b'"');
    } else {
        out.extend_from_slice(text);
    }
}
