//! JSON arrays, JSON Lines, and values that simply follow one another.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Mutex;

use serde_json::value::RawValue;

use super::json_text::{
    line_length, members, parts, value_length, without_nonfinite, write_compact,
};
use super::json_window::Window;
use super::{Feed, MAX_COLUMNS, Position, Source, Stop, text_start, too_many_columns};
use crate::db::load::{Cell, Rows, Span};
use crate::error::Failed;
use crate::os::lock;
use crate::transfer::import::auto::content::Content;
use crate::transfer::import::auto::notes::{Excerpt, Notes, refusal};
use crate::transfer::import::auto::options::{AutoOptions, FileFormat};
use crate::transfer::import::number;

/// Objects nested deeper than this stay JSON text under `--flatten`.
const MAX_FLATTENED_DEPTH: usize = 16;

pub(super) fn seems_json(text: &[u8]) -> bool {
    match text
        .split_first()
        .map(|(first, rest)| (first, rest.trim_ascii_start()))
    {
        Some((b'{', rest)) => matches!(rest, [b'"' | b'}', ..]),
        Some((b'[', rest)) => matches!(rest, [b'{' | b'[' | b']' | b'"', ..]),
        _ => false,
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Framing {
    Lines,
    Values,
    /// Arrays whose elements are the rows.
    Arrays,
    /// One such array inside an object, whose other members are passed over.
    InnerArray,
}

pub(super) struct Json<'a> {
    content: &'a Content,
    start: Position,
    framing: Framing,
    columns: Mutex<Columns>,
}

impl<'a> Json<'a> {
    pub(super) fn open(
        content: &'a Content,
        format: FileFormat,
        options: &AutoOptions,
        notes: &mut Notes,
    ) -> Result<Self, Failed> {
        let start = text_start(content, options)?;
        let columns = Mutex::new(Columns {
            flatten: options.flatten,
            ..Columns::default()
        });
        let mut json = Json {
            content,
            start,
            framing: Framing::Lines,
            columns,
        };
        let mut window = Window::new(content, start);
        let first = window
            .next_token()?
            .ok_or_else(|| notes.refusal("empty file"))?;
        let sample = window.unread();
        let (line, rest) = sample.split_at(line_length(sample).unwrap_or(sample.len()));
        let fills_line = value_length(line) == Some(line.trim_ascii_end().len());
        json.framing = match first {
            b'[' if fills_line && rest.trim_ascii_start().starts_with(b"[") => Framing::Lines,
            b'[' => Framing::Arrays,
            _ if fills_line && !rest.trim_ascii().is_empty() => Framing::Lines,
            _ if format == FileFormat::JsonLines && line.trim_ascii() != b"{" => Framing::Lines,
            _ => Framing::Values,
        };
        if json.framing == Framing::Values && first == b'{' && format != FileFormat::JsonLines {
            json.find_inner_array(window, notes)?;
        }
        Ok(json)
    }

    /// Takes the rows from the one array of objects in a file such as `{"data": [...]}`.
    fn find_inner_array(&mut self, mut window: Window, notes: &mut Notes) -> Result<(), Failed> {
        let at = window.position;
        let text = window.take(value_length)?;
        let Ok(object) = serde_json::from_slice::<&RawValue>(text).map(RawValue::get) else {
            return Ok(());
        };
        let holds_objects = |(_, value): &(&str, &str)| {
            value.starts_with('[')
                && parts(value)
                    .next()
                    .is_some_and(|part| part.starts_with('{'))
        };
        let arrays: Vec<(&str, &str)> = members(object).filter(holds_objects).take(2).collect();
        let [(key, array)] = arrays[..] else {
            return Ok(());
        };
        let (key, inner) = (
            key.trim_matches('"').to_owned(),
            at.after(&text[..array.as_ptr().addr() - text.as_ptr().addr()]),
        );
        if window.next_token()?.is_none() {
            notes.at(inner.line, format_args!("took the rows from {} and left out the rest (--format jsonl makes one row of it all)", Excerpt(&key)));
            (self.start, self.framing) = (inner, Framing::InnerArray);
        }
        Ok(())
    }

    fn feed_array(&self, window: &mut Window, feed: &mut Feed) -> Result<(), Stop> {
        let broken = |window: &Window, cause: &str| {
            refusal(
                &format!("{}:{}", self.content.name, window.position.line),
                cause,
            )
        };
        if window.next_token()? != Some(b'[') {
            return Err(broken(window, "invalid JSON: text after the end of the array").into());
        }
        window.advance(1);
        while window.next_token()?.is_some_and(|byte| byte != b']') {
            self.feed_record(window, value_length, feed)?;
            match window.next_token()? {
                Some(b',') => drop(window.advance(1)),
                Some(b']') | None => {}
                Some(_) => {
                    return Err(broken(window, "invalid JSON: expected \",\" or \"]\"").into());
                }
            }
        }
        if window.next_token()?.is_none() {
            return Err(broken(window, "invalid JSON: the file ends inside the array").into());
        }
        window.advance(1);
        Ok(())
    }

    fn feed_record(
        &self,
        window: &mut Window,
        length: fn(&[u8]) -> Option<usize>,
        feed: &mut Feed,
    ) -> Result<(), Stop> {
        let at = window.position;
        let text = window.take(length)?;
        let mut columns = lock(&self.columns);
        if let Err(cause) = columns.push_text(text, at.line, &mut feed.rows) {
            feed.rows.remark(cause);
        }
        if columns.paths.len() > MAX_COLUMNS {
            return Err(too_many_columns(self.content, at.line).into());
        }
        let source = at.offset..at.offset + text.len() as u64;
        columns.first_comment_line = columns.first_comment_line.or(window.first_comment_line);
        drop(columns);
        feed.end_row(at.line, source)
    }
}

impl Source for Json<'_> {
    fn feed(&self, feed: &mut Feed) -> Result<(), Stop> {
        let mut window = Window::new(self.content, self.start);
        while window.next_token()?.is_some() {
            match self.framing {
                Framing::Lines => self.feed_record(&mut window, line_length, feed)?,
                Framing::Values => self.feed_record(&mut window, value_length, feed)?,
                Framing::Arrays => self.feed_array(&mut window, feed)?,
                Framing::InnerArray => return self.feed_array(&mut window, feed),
            }
        }
        Ok(())
    }

    fn report(&self, notes: &mut Notes) {
        let columns = lock(&self.columns);
        if let Some(line) = columns.first_comment_line {
            notes.at(line, "left out comment lines, first here");
        }
        if let Some(line) = columns.first_nonfinite_line {
            notes.at(
                line,
                "NaN and Infinity are not JSON, and were read as NULL and infinity",
            );
        }
    }

    fn names(&self) -> Vec<String> {
        lock(&self.columns)
            .paths
            .iter()
            .map(|path| path.replace('\0', "_"))
            .collect()
    }
}

/// serde_json's words, with its position made one in the file.
fn describe(error: &serde_json::Error, first_line: u64) -> String {
    let text = error.to_string();
    let cause = text
        .rsplit_once(" at line ")
        .map_or(&*text, |(cause, _)| cause);
    match error.line() as u64 {
        0 | 1 => format!("invalid JSON: {cause} at character {}", error.column()),
        line => format!("invalid JSON: {cause} on line {}", first_line + line - 1),
    }
}

/// The keys met so far, where a NUL joins those of a flattened path, and what else the text held.
#[derive(Default)]
struct Columns {
    flatten: bool,
    paths: Vec<String>,
    indexes: HashMap<String, usize>,
    first_comment_line: Option<u64>,
    first_nonfinite_line: Option<u64>,
}

impl Columns {
    fn push_text(&mut self, text: &[u8], line: u64, rows: &mut Rows) -> Result<(), String> {
        let error = match serde_json::from_slice::<&RawValue>(text) {
            Ok(record) => return self.push_record(record.get(), rows),
            Err(error) => error,
        };
        let mended = without_nonfinite(text);
        let record =
            serde_json::from_slice::<&RawValue>(&mended).map_err(|_| describe(&error, line))?;
        self.first_nonfinite_line.get_or_insert(line);
        self.push_record(record.get(), rows)
    }

    fn push_record(&mut self, record: &str, rows: &mut Rows) -> Result<(), String> {
        match record.as_bytes()[0] {
            b'{' => self.push_object(record, "", 0, rows),
            b'[' => parts(record)
                .zip(1..)
                .try_for_each(|(value, number)| self.push(&format!("column{number}"), value, rows)),
            _ => self.push("value", record, rows),
        }
    }

    fn push_object(
        &mut self,
        object: &str,
        prefix: &str,
        depth: usize,
        rows: &mut Rows,
    ) -> Result<(), String> {
        for (key, value) in members(object) {
            let key = unquote(key)?;
            let path = if depth == 0 {
                key
            } else {
                Cow::Owned(format!("{prefix}\0{key}"))
            };
            if self.flatten
                && value.starts_with('{')
                && depth < MAX_FLATTENED_DEPTH
                && parts(value).next().is_some()
            {
                self.push_object(value, &path, depth + 1, rows)?;
            } else {
                self.push(&path, value, rows)?;
            }
        }
        Ok(())
    }

    fn push(&mut self, path: &str, value: &str, rows: &mut Rows) -> Result<(), String> {
        let start = rows.open_row_start();
        let next = rows.cells.len() - start;
        // Records mostly keep their keys in one order.
        let known = if self.paths.get(next).is_some_and(|known| known == path) {
            Some(next)
        } else {
            self.indexes.get(path).copied()
        };
        let index = match known {
            Some(index) => index,
            None if self.paths.len() > MAX_COLUMNS => return Ok(()),
            None => {
                self.indexes.insert(path.to_owned(), self.paths.len());
                self.paths.push(path.to_owned());
                self.paths.len() - 1
            }
        };
        rows.cells
            .resize(rows.cells.len().max(start + index + 1), Cell::Null);
        if rows.cells[start + index] != Cell::Null {
            return Err(format!("the key {} occurs twice", Excerpt(path)));
        }
        rows.cells[start + index] = cell_of(value, rows)?;
        Ok(())
    }
}

fn unquote(string: &str) -> Result<Cow<'_, str>, String> {
    if !string.contains('\\') {
        return Ok(Cow::Borrowed(&string[1..string.len() - 1]));
    }
    serde_json::from_str::<String>(string)
        .map(Cow::Owned)
        .map_err(|error| describe(&error, 1))
}

fn cell_of(value: &str, rows: &mut Rows) -> Result<Cell, String> {
    Ok(match value.as_bytes()[0] {
        b'n' => Cell::Null,
        b't' => Cell::Integer(1),
        b'f' => Cell::Integer(0),
        b'"' => rows.text(&unquote(value)?),
        b'{' | b'[' => {
            let start = rows.bytes.len();
            write_compact(value.as_bytes(), &mut rows.bytes);
            Cell::Text(Span::new(start..rows.bytes.len()))
        }
        _ => number::exact(value).unwrap_or_else(|| rows.text(value)),
    })
}
