//! The shapes in which pandas writes a table as one JSON object: `columns`, `index` and `split`.

use std::io::{BufWriter, Write};

use serde_json::value::RawValue;

use super::text::{members, parts, value_length, write_compact};
use super::window::Window;
use crate::error::Failed;
use crate::files::{self, temporary_write_failed};
use crate::formats::content::Content;
use crate::formats::notes::Notes;
use crate::formats::reader::text_start;
use crate::formats::{AutoOptions, distinct_names};

/// All of it is JSON text.
struct Frame<'a> {
    shape: &'static str,
    names: Vec<&'a str>,
    labels: Vec<&'a str>,
    rows: Vec<Vec<&'a str>>,
}

/// If the file is such an object, replaces it by a line for each row, and returns `true`.
pub(crate) fn unfold_frame(
    content: &mut Content,
    options: &AutoOptions,
    notes: &mut Notes,
) -> Result<bool, Failed> {
    let mut window = Window::new(content, text_start(content, options)?);
    if options.skip.is_some() || window.next_token()? != Some(b'{') {
        return Ok(false);
    }
    let start = window.position;
    let text = window.take(value_length)?;
    let Ok(object) = serde_json::from_slice::<&RawValue>(text) else {
        return Ok(false);
    };
    if Window::new(content, start.after(text))
        .next_token()?
        .is_some()
    {
        return Ok(false);
    }
    let Some(frame) = split(object.get()).or_else(|| nested(object.get())) else {
        return Ok(false);
    };
    // Each row will repeat the names.
    let names: usize = frame.names.iter().map(|name| name.len()).sum();
    content.check_expansion(names as u64 * frame.rows.len() as u64)?;
    let file = files::temporary(&content.guard)?;
    frame
        .write(BufWriter::new(&file))
        .map_err(temporary_write_failed)?;
    let shape = frame.shape;
    notes.say(format_args!(
        "read as a table in pandas' \"{shape}\" shape (--format jsonl makes one row of it all)"
    ));
    content.replace_with(file)?;
    Ok(true)
}

/// `{"columns": [...], "index": [...], "data": [[...], ...]}`
fn split(object: &str) -> Option<Frame<'_>> {
    fn elements(array: &str) -> Option<Vec<&str>> {
        array.starts_with('[').then(|| parts(array).collect())
    }
    let member = |name| elements(members(object).find(|(key, _)| *key == name)?.1);
    let (names, labels) = (member("\"columns\"")?, member("\"index\""));
    let rows = member("\"data\"")?
        .into_iter()
        .map(elements)
        .collect::<Option<Vec<_>>>()?;
    let is_whole = !rows.is_empty()
        && rows.iter().all(|row| row.len() == names.len())
        && labels
            .as_ref()
            .is_none_or(|labels| labels.len() == rows.len());
    is_whole.then(|| Frame {
        shape: "split",
        names,
        labels: labels.unwrap_or_default(),
        rows,
    })
}

/// An object of objects that all have the same keys. Numbers as keys, the types of the values
/// or else their count must show which of the two levels are the rows.
fn nested(object: &str) -> Option<Frame<'_>> {
    let (mut outer, mut inner, mut grid) = (Vec::new(), Vec::new(), Vec::new());
    for (key, value) in members(object) {
        let (keys, values): (Vec<_>, Vec<_>) =
            value.starts_with('{').then(|| members(value).unzip())?;
        (!keys.is_empty() && (inner.is_empty() || keys == inner)).then_some(())?;
        inner = keys;
        outer.push(key);
        grid.push(values);
    }
    let turned: Vec<Vec<&str>> = (0..inner.len())
        .map(|at| grid.iter().map(|line| line[at]).collect())
        .collect();
    let are_numbers = |keys: &[&str]| {
        keys.iter()
            .all(|key| key.trim_matches('"').parse::<i64>().is_ok())
    };
    let are_uniform = |lines: &[Vec<&str>]| {
        let kind = |value: &&str| {
            (*value != "null").then(|| {
                (
                    value.starts_with('"'),
                    !value.starts_with('"') && value.contains('.'),
                )
            })
        };
        lines.iter().all(|line| {
            let mut kinds = line.iter().filter_map(kind);
            kinds
                .next()
                .is_none_or(|first| kinds.all(|other| other == first))
        })
    };
    let is_by_column = match (are_numbers(&inner), are_numbers(&outer)) {
        _ if outer.is_empty() => return None,
        (true, _) => true,
        (_, true) => false,
        _ if outer.len() > 1 && are_uniform(&grid) != are_uniform(&turned) => are_uniform(&grid),
        _ if outer.len().min(inner.len()) > 1 && outer.len() != inner.len() => {
            inner.len() > outer.len()
        }
        _ => return None,
    };
    Some(match is_by_column {
        true => Frame {
            shape: "columns",
            names: outer,
            labels: inner,
            rows: turned,
        },
        false => Frame {
            shape: "index",
            names: inner,
            labels: outer,
            rows: grid,
        },
    })
}

impl Frame<'_> {
    /// The rows' labels become the column `index`, unless they merely count from 0.
    fn write(&self, mut out: impl Write) -> std::io::Result<()> {
        let is_count = |(label, at): (&&str, u64)| label.trim_matches('"') == at.to_string();
        let has_labels = !self.labels.iter().zip(0..).all(is_count);
        let is_integer = |text: &str| {
            text.parse::<i64>()
                .is_ok_and(|number| number.to_string() == text)
        };
        let are_integers = self
            .labels
            .iter()
            .all(|label| is_integer(label.trim_matches('"')));
        let name = |json: &&str| {
            serde_json::from_str(json)
                .unwrap_or_else(|_| json.to_string())
                .into_bytes()
        };
        let names = has_labels
            .then_some(&"index")
            .into_iter()
            .chain(&self.names);
        let keys: Vec<String> = (distinct_names(&names.map(name).collect::<Vec<_>>()).iter())
            .map(|name| serde_json::Value::from(String::from_utf8_lossy(name)).to_string())
            .collect();
        for (at, row) in self.rows.iter().enumerate() {
            let label = self.labels.get(at).filter(|_| has_labels);
            let label = label.map(|label| {
                if are_integers {
                    label.trim_matches('"')
                } else {
                    label
                }
            });
            let mut line = b"{".to_vec();
            for (key, value) in keys.iter().zip(label.iter().chain(row)) {
                line.extend((line.len() > 1).then_some(b','));
                write!(line, "{key}:")?;
                write_compact(value.as_bytes(), &mut line);
            }
            line.extend_from_slice(b"}\n");
            out.write_all(&line)?;
        }
        out.flush()
    }
}
