//! Writes Markdown and HTML tables.

use super::export::Produce;
use super::output::ExportOutput;
use super::text_table::Notation;
use crate::error::Failed;
use crate::render::html_text;

const HTML_START: &str = "<!DOCTYPE html>\n<html>\n<head>\n<meta charset=\"utf-8\">\n<title>Table</title>\n<style>\n\
    table { border-collapse: collapse; }\n\
    th, td { border: 1px solid #999; padding: 2px 8px; white-space: pre-wrap; }\n\
    </style>\n</head>\n<body>\n<table>\n";

pub(super) fn write_markdown(out: &mut ExportOutput, produce: impl Produce) -> Result<(), Failed> {
    let notation = Notation {
        rule: Some("---"),
        ..Notation::lines(["| ", " | ", " |\n"], &markdown_text)
    };
    notation.write(out, produce)
}

pub(super) fn write_html(out: &mut ExportOutput, produce: impl Produce) -> Result<(), Failed> {
    let notation = Notation {
        start: HTML_START,
        header: Some([
            "<thead>\n<tr><th>",
            "</th><th>",
            "</th></tr>\n</thead>\n<tbody>\n",
        ]),
        end: "</tbody>\n</table>\n</body>\n</html>\n",
        ..Notation::lines(["<tr><td>", "</td><td>", "</td></tr>\n"], &page_text)
    };
    notation.write(out, produce)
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
