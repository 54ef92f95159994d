//! JSON arrays, JSON Lines, and values that simply follow one another.

use std::sync::Mutex;

use serde_json::value::RawValue;

use super::columns::Columns;
use super::text::{line_length, members, parts, value_length, without_nonfinite};
use super::window::Window;
use crate::error::Failed;
use crate::formats::content::Content;
use crate::formats::notes::{Excerpt, Notes, refusal};
use crate::formats::options::{AutoOptions, FileFormat};
use crate::formats::reader::{
    Feed, MAX_COLUMNS, Position, RowSource, Stop, text_start, too_many_columns,
};
use crate::os::lock;

pub(crate) fn seems_json(text: &[u8]) -> bool {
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

pub(crate) struct Json<'a> {
    content: &'a Content,
    start: Position,
    framing: Framing,
    columns: Mutex<Columns>,
}

impl<'a> Json<'a> {
    pub fn open(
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
        let is_json = |text: &[u8]| serde_json::from_slice::<&RawValue>(text).is_ok();
        let is_sound = is_json(text) || is_json(&without_nonfinite(text));
        let Some(object) = str::from_utf8(text).ok().filter(|_| is_sound) else {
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

impl RowSource for Json<'_> {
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
