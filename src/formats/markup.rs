//! The formats that are text.

use std::io::Write;
use std::sync::Arc;

use super::ExportFormat;
use crate::error::Failed;
use crate::guard::Guard;
use crate::render;
use crate::render::{Escape, Mode, Spec, html_text, integer_text, real_text};
use crate::rows::{Column, RowSink, Value};
use crate::sql::write_quoted;

const HTML_START: &str = "<!DOCTYPE html>\n<html>\n<head>\n<meta charset=\"utf-8\">\n<title>Table</title>\n<style>\n\
    table { border-collapse: collapse; }\n\
    th, td { border: 1px solid #999; padding: 2px 8px; white-space: pre-wrap; }\n\
    </style>\n</head>\n<body>\n<table>\n";

pub(crate) fn write(
    guard: &Arc<Guard>,
    format: ExportFormat,
    out: &mut (dyn Write + Send),
    produce: impl FnOnce(&mut dyn RowSink) -> Result<(), Failed>,
) -> Result<(), Failed> {
    let mode = match format {
        ExportFormat::Json => Mode::Json,
        ExportFormat::JsonLines => Mode::JsonLines,
        _ => {
            return produce(&mut Table {
                notation: Notation::of(format),
                out,
                buffer: Vec::new(),
            });
        }
    };
    let mut null = String::new();
    let spec = Spec {
        escape: Escape::Off,
        ..Spec::new(mode, &mut null)
    };
    produce(&mut *render::sink(&spec, &null, out, guard))
}

/// The text around the cells of a row: before the first, between two, and after the last.
type Frame = [&'static str; 3];

/// The shell's modes of these names follow sqlite3's, which are for reading: they quote more than they
/// must or escape less, and give no header to an empty table.
struct Notation {
    start: &'static str,
    header: Frame,
    rule: Option<&'static str>,
    row: Frame,
    end: &'static str,
    text: fn(&mut Vec<u8>, &[u8]),
}

impl Notation {
    fn of(format: ExportFormat) -> Notation {
        let lines = |frame, text| Notation {
            start: "",
            header: frame,
            rule: None,
            row: frame,
            end: "",
            text,
        };
        match format {
            ExportFormat::Tsv => lines(["", "\t", "\n"], |out, text| {
                delimited_text(out, text, b'\t')
            }),
            ExportFormat::Markdown => Notation {
                rule: Some("---"),
                ..lines(["| ", " | ", " |\n"], markdown_text)
            },
            ExportFormat::Html => Notation {
                start: HTML_START,
                header: [
                    "<thead>\n<tr><th>",
                    "</th><th>",
                    "</th></tr>\n</thead>\n<tbody>\n",
                ],
                end: "</tbody>\n</table>\n</body>\n</html>\n",
                ..lines(["<tr><td>", "</td><td>", "</td></tr>\n"], page_text)
            },
            _ => lines(["", ",", "\n"], |out, text| delimited_text(out, text, b',')),
        }
    }
}

/// Empty text is quoted, to tell it from NULL.
fn delimited_text(out: &mut Vec<u8>, text: &[u8], separator: u8) {
    let is_special = |&byte: &u8| byte < b' ' || byte == b'"' || byte == separator;
    if matches!(text, [] | [b' ' | 0xef, ..] | [.., b' ']) || text.iter().any(is_special) {
        write_quoted(out, text, b'"');
    } else {
        out.extend_from_slice(text);
    }
}

fn markdown_text(out: &mut Vec<u8>, text: &[u8]) {
    let is_in_word = |at: usize| {
        at > 0
            && text[at - 1].is_ascii_alphanumeric()
            && text.get(at + 1).is_some_and(u8::is_ascii_alphanumeric)
    };
    for (at, &byte) in text.iter().enumerate() {
        match byte {
            b'_' if is_in_word(at) => out.push(byte),
            b'|' | b'\\' | b'*' | b'_' | b'`' | b'[' | b']' | b'~' => {
                out.extend_from_slice(&[b'\\', byte])
            }
            b'\n' => out.extend_from_slice(b"<br>"),
            b'<' | b'>' | b'&' | b'\r' | 0 => page_text(out, &[byte]),
            b' ' if at == 0 || at + 1 == text.len() => out.extend_from_slice(b"&#32;"),
            _ => out.push(byte),
        }
    }
}

fn page_text(out: &mut Vec<u8>, text: &[u8]) {
    for piece in text.split_inclusive(|byte| matches!(byte, b'\r' | 0)) {
        let (plain, escape) = match piece {
            [plain @ .., b'\r'] => (plain, "&#13;"),
            [plain @ .., 0] => (plain, "\u{fffd}"),
            plain => (plain, ""),
        };
        html_text(out, plain);
        out.extend_from_slice(escape.as_bytes());
    }
}

struct Table<'a> {
    notation: Notation,
    out: &'a mut (dyn Write + Send),
    buffer: Vec<u8>,
}

impl Table<'_> {
    fn line<'v>(
        &mut self,
        [before, between, after]: Frame,
        values: impl Iterator<Item = Value<'v>>,
    ) {
        let out = &mut self.buffer;
        for (index, value) in values.enumerate() {
            out.extend_from_slice(if index == 0 { before } else { between }.as_bytes());
            match value {
                Value::Null => {}
                Value::Integer(integer) => integer_text(out, integer),
                Value::Real(real) => real_text(out, real),
                Value::Text(text) | Value::Blob(text) => (self.notation.text)(out, text),
            }
        }
        out.extend_from_slice(after.as_bytes());
    }

    fn pass_on(&mut self) -> Result<(), Failed> {
        self.out.write_all(&self.buffer)?;
        self.buffer.clear();
        Ok(())
    }
}

impl RowSink for Table<'_> {
    fn begin(&mut self, columns: &[Column]) -> Result<(), Failed> {
        self.buffer
            .extend_from_slice(self.notation.start.as_bytes());
        self.line(
            self.notation.header,
            columns.iter().map(|column| Value::Text(&column.name)),
        );
        if let Some(rule) = self.notation.rule {
            self.line(
                self.notation.header,
                columns.iter().map(|_| Value::text(rule)),
            );
        }
        Ok(())
    }

    fn row(&mut self, row: &[Value<'_>]) -> Result<(), Failed> {
        self.line(self.notation.row, row.iter().copied());
        if self.buffer.len() < 64 << 10 {
            Ok(())
        } else {
            self.pass_on()
        }
    }

    fn finish(&mut self) -> Result<(), Failed> {
        self.buffer.extend_from_slice(self.notation.end.as_bytes());
        self.pass_on()
    }
}
