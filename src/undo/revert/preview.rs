//! What an undo does, in words: each object, and for each table its first few rows.

use std::collections::BTreeMap;

use crate::render::fit::{encoded, one_line};
use crate::render::sql_literal;
use crate::rows::Value;
use crate::schema::{Object, identifier};
use crate::text::{counted, grouped, shortened};
use crate::undo::layout::{Layout, Role};

const SAMPLE_ROWS: usize = 3;
const WIDEST_VALUE: usize = 30;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verb {
    Remove,
    ChangeBack,
    Restore,
}

impl Verb {
    /// With the word that comes before a table's name.
    fn words(self) -> [&'static str; 2] {
        match self {
            Self::Remove => ["removes", "from"],
            Self::ChangeBack => ["changes back", "in"],
            Self::Restore => ["restores", "to"],
        }
    }
}

#[derive(Default)]
pub(super) struct Preview {
    objects: Vec<String>,
    /// By schema and table.
    rows: BTreeMap<(Vec<u8>, Vec<u8>, Verb), Group>,
}

#[derive(Default)]
struct Group {
    count: u64,
    samples: Vec<String>,
}

fn shown(schema: &[u8], name: &[u8]) -> String {
    let prefix = if schema == b"main" {
        String::new()
    } else {
        one_line(&identifier(schema)) + "."
    };
    prefix + &one_line(&identifier(name))
}

impl Preview {
    pub fn add_line(&mut self, line: String) {
        self.objects.push(line);
    }

    pub fn add_object(&mut self, schema: &[u8], object: &Object, verb: Verb) {
        let kind = object.kind.keyword().to_lowercase();
        self.add_line(format!(
            "{} the {kind} {}",
            verb.words()[0],
            shown(schema, &object.name)
        ));
    }

    fn group(&mut self, schema: &[u8], table: &Layout, verb: Verb) -> Option<&mut Group> {
        let is_shown = table.role == Role::User
            || table.role == Role::Documents && table.name.ends_with(b"content");
        is_shown.then(|| {
            self.rows
                .entry((schema.to_vec(), table.owner().to_vec(), verb))
                .or_default()
        })
    }

    pub fn add_rows(&mut self, schema: &[u8], table: &Layout, verb: Verb, count: u64) {
        if let Some(group) = self.group(schema, table, verb) {
            group.count += count;
        }
    }

    pub fn add_row(
        &mut self,
        schema: &[u8],
        table: &Layout,
        verb: Verb,
        sample: impl FnOnce() -> String,
    ) {
        if let Some(group) = self.group(schema, table, verb) {
            group.count += 1;
            group
                .samples
                .extend((group.samples.len() < SAMPLE_ROWS).then(sample));
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = self.objects.clone();
        for ((schema, table, verb), Group { count, samples }) in
            self.rows.iter().filter(|it| it.1.count > 0)
        {
            let [verb, preposition] = verb.words();
            lines.push(format!(
                "{verb} {} {preposition} {}",
                counted(*count, "row"),
                shown(schema, table)
            ));
            lines.extend(samples.iter().map(|sample| format!("  {sample}")));
            if let (more @ 1.., [_, ..]) = (count - samples.len() as u64, &samples[..]) {
                lines.push(format!("  and {} more", grouped(more)));
            }
        }
        lines
    }
}

fn literal(value: Value<'_>) -> String {
    let start = &value.bytes()[..value.bytes().len().min(4 * WIDEST_VALUE)];
    let value = match value {
        Value::Text(_) => Value::Text(start),
        Value::Blob(_) => Value::Blob(start),
        other => other,
    };
    shortened(
        &one_line(encoded(sql_literal, value).as_bytes()),
        WIDEST_VALUE,
    )
}

pub(super) fn whole(table: &Layout, row: &[Value<'_>]) -> String {
    let field =
        |(name, value): (&Vec<u8>, &Value<'_>)| format!("{}: {}", one_line(name), literal(*value));
    Vec::from_iter(table.columns.iter().zip(row).map(field)).join(", ")
}

/// The key, and each column that goes back to an `old` value.
pub(super) fn update(table: &Layout, row: &[Value<'_>], old: &[(usize, Value<'_>)]) -> String {
    let field = |(place, (name, value)): (usize, (&Vec<u8>, &Value<'_>))| {
        let now = format!("{}: {}", one_line(name), literal(*value));
        match old.iter().find(|old| old.0 == place) {
            Some((_, old)) => Some(format!("{now} → {}", literal(*old))),
            None => table.key.iter().any(|part| part.0 == place).then_some(now),
        }
    };
    Vec::from_iter(table.columns.iter().zip(row).enumerate().filter_map(field)).join(", ")
}

pub(super) fn key(table: &Layout, key: &[Value<'_>]) -> String {
    let term = |((place, _), value): (&(usize, _), &Value<'_>)| {
        format!("{} = {}", one_line(&table.columns[*place]), literal(*value))
    };
    Vec::from_iter(table.key.iter().zip(key).map(term)).join(" and ")
}
