//! `.describe`.

use std::io::Write;

use unicode_width::UnicodeWidthStr;

use super::names::{qualified, written};
use crate::commands::{Call, Flow};
use crate::context::Context;
use crate::engine::Database;
use crate::error::{Failed, FailureKind};
use crate::render::fit::one_line;
use crate::schema::{Column, ForeignKey, Index, Kind, Object, Rowid, Schema, Storage, Table};
use crate::sql::{Token, sql, tokens, unquote};
use crate::text::{Palette, Style, counted};

/// The fields of one line of a section.
type Line = [String; 3];

pub(super) fn run(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    let (schema, object) = &find(context.database()?, call)?;
    let table = &schema.table(&object.name)?;
    let is_this = |name: &[u8]| name.eq_ignore_ascii_case(&object.name);
    let keys = schema.foreign_keys(is_this)?;
    let references = |end: fn(&ForeignKey) -> &[u8]| {
        let ours = keys.iter().filter(|key| is_this(end(key)));
        ours.map(reference).collect()
    };
    let columns = table.columns.iter().map(|it| column(table, it));
    let indexes = table.indexes.iter().rev().map(|it| index(schema, it));
    let triggers = schema.on(object, Kind::Trigger).map(trigger);
    let sections: [(_, Vec<_>); _] = [
        ("Columns", columns.collect()),
        ("Indexes", indexes.collect()),
        ("References", references(|key| &key.child)),
        ("Referenced by", references(|key| &key.parent)),
        ("Triggers", triggers.collect()),
    ];
    let palette = context.look().palette;
    let mut text = title(schema.database, object, table, palette)?;
    for (heading, lines) in sections.iter().filter(|(_, lines)| !lines.is_empty()) {
        text += &(palette.paint(Style::Faint, heading) + "\n" + &aligned(lines));
    }
    context.out().verbatim().write_all(text.as_bytes())?;
    Ok(Flow::Continue)
}

/// Takes the argument as `schema.name` with SQL's quoting, or else as a name.
fn find<'db>(database: &'db Database, call: &Call<'_>) -> Result<(Schema<'db>, Object), Failed> {
    let rest = call.rest_from(1);
    let (schema, name) = match &Vec::from_iter(tokens(rest))[..] {
        [schema, dot, name] if dot.is(".") => (Some(unquote(schema.text)), unquote(name.text)),
        [name] => (None, unquote(name.text)),
        _ => (None, call.only_argument()?.bytes().to_vec()),
    };
    let typed = call.only_argument().map_or(rest, |word| word.bytes());
    let found = match Schema::locate(database, schema.as_deref(), &name)? {
        None => Schema::locate(database, None, typed)?,
        found => found,
    };
    found.ok_or_else(|| Failed::new(FailureKind::Sql, sql!("no such table: ", typed)))
}

fn title(
    database: &Database,
    object: &Object,
    table: &Table,
    palette: Palette,
) -> Result<String, Failed> {
    let kind = match object.kind {
        Kind::View => "view",
        _ if object.is_virtual() => "virtual table",
        _ if table.rowid == Rowid::Absent => "table, without rowid",
        _ => "table",
    };
    let strict = if object.is_strict() { ", strict" } else { "" };
    let rows = database.integer(table.select(&[b"count(*)".into()]))?;
    let rows = counted(rows.unwrap_or(0) as u64, "row");
    let name = palette.paint(Style::Strong, &qualified(&table.schema, &table.name));
    Ok(format!("{name}: {kind}{strict}, {rows}\n"))
}

fn column(table: &Table, column: &Column) -> Line {
    let key = column.key_place.map(|place| match table.key.len() {
        ..2 => "primary key".into(),
        width => format!("primary key ({place} of {width})"),
    });
    let not_null = column.not_null.then(|| "not null".into());
    let default = column.default.as_deref().map(one_line);
    let default = default.map(|text| format!("default {text}"));
    let storage = match column.storage {
        Storage::Plain => None,
        Storage::Hidden => Some("hidden".into()),
        Storage::Computed => Some("generated".into()),
        Storage::Stored => Some("generated, stored".into()),
    };
    let notes = Vec::from_iter([key, not_null, default, storage].into_iter().flatten());
    let declared = one_line(&column.declared_type);
    [written(&column.name), declared, notes.join(", ")]
}

fn index(schema: &Schema, index: &Index) -> Line {
    let flat = |token: Token| match token.is_blank() {
        true => " ".into(),
        false => one_line(token.text),
    };
    // What was written has the expressions and the WHERE clause, which no pragma gives.
    let key = match schema.find(Kind::Index, &index.name) {
        Some(Object { sql, .. }) => tokens(sql).skip_while(|it| !it.is("(")).map(flat).collect(),
        None => name_list(index.key().map(|column| &column.name)),
    };
    let kind = match (index.is_primary, index.is_unique) {
        (true, _) => "primary key",
        (false, true) => "unique",
        (false, false) => "",
    };
    [written(&index.name), key, kind.into()]
}

fn trigger(trigger: &Object) -> Line {
    // SQLite stores `CREATE TRIGGER name` whatever was written.
    let event = trigger.words().skip(3).take_while(|word| !word.is("on"));
    let event = Vec::from_iter(event.map(|word| one_line(word.text))).join(" ");
    let name = written(&trigger.name);
    [name, event.replace(" ,", ","), String::new()]
}

fn reference(key: &ForeignKey) -> Line {
    let from = written(&key.child) + &name_list(key.columns.iter().map(|(from, _)| from));
    let to = written(&key.parent) + &name_list(key.columns.iter().map(|(_, to)| to));
    let actions = [("delete", &key.on_delete), ("update", &key.on_update)]
        .map(|(event, action)| Some(format!("on {event} {}", action.as_ref()?.to_lowercase())));
    let actions = Vec::from_iter(actions.into_iter().flatten()).join(" ");
    [format!("{from} → {to}"), actions, String::new()]
}

/// `(a, b)`, with `"?"` for a name that is not known.
fn name_list<'a>(names: impl Iterator<Item = &'a Vec<u8>>) -> String {
    let names = names.map(|name| written(if name.is_empty() { b"?" } else { name }));
    format!("({})", Vec::from_iter(names).join(", "))
}

fn aligned(lines: &[Line]) -> String {
    const WIDEST_PADDING: usize = 60;
    let widest = |at: usize| lines.iter().map(|line| line[at].width()).max();
    let widths = [0, 1, 2].map(|at| widest(at).unwrap_or(0).min(WIDEST_PADDING));
    let mut text = String::new();
    for line in lines {
        for (field, width) in line.iter().zip(widths) {
            let padding = width.saturating_sub(field.width());
            text += &format!("  {field}{:padding$}", "");
        }
        text.truncate(text.trim_end().len());
        text.push('\n');
    }
    text
}
