//! `.describe`.

use std::io::Write;

use unicode_width::UnicodeWidthStr;

use super::relations::{ForeignKey, Relation, qualified, written};
use crate::commands::{Call, Flow};
use crate::context::Context;
use crate::engine::{Database, Statement};
use crate::error::{Failed, FailureKind};
use crate::render::fit::one_line;
use crate::rows::Value;
use crate::sql::{quote_name, sql, tokens, unquote};
use crate::text::{Palette, Style, counted};

/// Lines of aligned fields under a title.
struct Section {
    title: &'static str,
    lines: Vec<Vec<String>>,
}

pub(super) fn run(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    let database = context.database()?;
    let table = &find(database, call)?;
    let keys = table.foreign_keys(database)?;
    let sections = [
        Section {
            title: "Columns",
            lines: columns(database, table)?,
        },
        Section {
            title: "Indexes",
            lines: indexes(database, table)?,
        },
        Section {
            title: "References",
            lines: keys
                .iter()
                .filter(|key| key.child == table.name)
                .map(reference)
                .collect(),
        },
        Section {
            title: "Referenced by",
            lines: keys
                .iter()
                .filter(|key| key.parent.eq_ignore_ascii_case(&table.name))
                .map(reference)
                .collect(),
        },
        Section {
            title: "Triggers",
            lines: triggers(database, table)?,
        },
    ];
    let palette = context.look().palette;
    let mut text = title(database, table, palette)?;
    for section in sections.iter().filter(|section| !section.lines.is_empty()) {
        text += &section.draw(palette);
    }
    context.out().verbatim().write_all(text.as_bytes())?;
    Ok(Flow::Continue)
}

/// Takes the argument as a name, or else as `schema.name` with SQL's quoting.
fn find(database: &Database, call: &Call<'_>) -> Result<Relation, Failed> {
    let parts: Vec<_> = tokens(call.rest_from(1)).collect();
    let (schema, name) = match &parts[..] {
        [schema, dot, name] if dot.is(".") => (Some(unquote(schema.text)), unquote(name.text)),
        [name] => (None, unquote(name.text)),
        _ => (None, call.only_argument()?.bytes().to_vec()),
    };
    let typed = call
        .only_argument()
        .map_or(call.rest_from(1), |word| word.bytes());
    let found = match Relation::find(database, schema.as_deref(), &name)? {
        None => Relation::find(database, None, typed)?,
        found => found,
    };
    found.ok_or_else(|| Failed::new(FailureKind::Sql, sql!("no such table: ", typed)))
}

fn title(database: &Database, table: &Relation, palette: Palette) -> Result<String, Failed> {
    let words: Vec<_> = tokens(&table.definition)
        .filter(|token| !token.is_blank())
        .collect();
    let kind = match words.get(1) {
        Some(word) if word.is("view") => "view",
        Some(word) if word.is("virtual") => "virtual table",
        _ => "table",
    };
    let options = words
        .rsplit(|token| token.is(")"))
        .next()
        .filter(|_| kind == "table")
        .unwrap_or_default();
    let options = [("rowid", ", without rowid"), ("strict", ", strict")].map(|(word, note)| {
        if options.iter().any(|token| token.is(word)) {
            note
        } else {
            ""
        }
    });
    let count = sql!(
        "SELECT count(*) FROM ",
        quote_name(&table.schema),
        ".",
        quote_name(&table.name)
    );
    let rows = counted(database.integer(count)?.unwrap_or(0) as u64, "row");
    let name = palette.paint(Style::Strong, &qualified(&table.schema, &table.name));
    Ok(format!("{name}: {kind}{}, {rows}\n", options.concat()))
}

fn columns(database: &Database, table: &Relation) -> Result<Vec<Vec<String>>, Failed> {
    let query = "SELECT name, type, concat_ws(', ',
                     CASE WHEN pk = 0 THEN NULL WHEN max(pk) OVER () = 1 THEN 'primary key'
                          ELSE 'primary key (' || pk || ' of ' || max(pk) OVER () || ')' END,
                     iif(\"notnull\", 'not null', NULL),
                     'default ' || dflt_value,
                     CASE hidden WHEN 1 THEN 'hidden' WHEN 2 THEN 'generated' WHEN 3 THEN 'generated, stored' END)
                 FROM pragma_table_xinfo(?1, ?2) ORDER BY cid";
    database.rows(query, &table.arguments(), |row| {
        vec![written(row.value(0).bytes()), text(row, 1), text(row, 2)]
    })
}

fn indexes(database: &Database, table: &Relation) -> Result<Vec<Vec<String>>, Failed> {
    let query = sql!(
        "SELECT i.name, CASE WHEN origin = 'pk' THEN 'primary key' WHEN \"unique\" THEN 'unique' END, s.sql
         FROM pragma_index_list(?1, ?2) i LEFT JOIN ", quote_name(&table.schema),
        ".sqlite_schema s ON s.type = 'index' AND s.name = i.name ORDER BY i.seq DESC"
    );
    let line = |row: &Statement| {
        let (name, definition) = (row.value(0).bytes(), row.value(2).bytes());
        // What was written has the expressions and the WHERE clause, which no pragma gives.
        let key = match tokens(definition).find(|token| token.is("(")) {
            Some(open) => flattened(&definition[open.start..]),
            None => {
                let (query, names) = (
                    "SELECT name FROM pragma_index_info(?1, ?2)",
                    [name, &table.schema].map(Value::Text),
                );
                format!(
                    "({})",
                    database
                        .rows(query, &names, |row| written(row.value(0).bytes()))?
                        .join(", ")
                )
            }
        };
        Ok(vec![written(name), key, text(row, 1)])
    };
    database
        .rows(query, &table.arguments(), line)?
        .into_iter()
        .collect()
}

fn triggers(database: &Database, table: &Relation) -> Result<Vec<Vec<String>>, Failed> {
    let query = sql!(
        "SELECT name, sql FROM ",
        quote_name(&table.schema),
        ".sqlite_schema WHERE type = 'trigger' AND tbl_name = ?1 COLLATE NOCASE"
    );
    database.rows(query, &[Value::Text(&table.name)], |row| {
        // The engine stores `CREATE TRIGGER name` whatever was written.
        let words = tokens(row.value(1).bytes())
            .filter(|token| !token.is_blank())
            .skip(3);
        let event: Vec<_> = words
            .take_while(|token| !token.is("on"))
            .map(|token| one_line(token.text))
            .collect();
        vec![
            written(row.value(0).bytes()),
            event.join(" ").replace(" ,", ","),
        ]
    })
}

fn reference(key: &ForeignKey) -> Vec<String> {
    let (from, to): (Vec<_>, Vec<_>) = key
        .columns
        .iter()
        .map(|(from, to)| (written(from), written(to)))
        .unzip();
    let (child, parent) = (written(&key.child), written(&key.parent));
    let link = format!("{child}({}) → {parent}({})", from.join(", "), to.join(", "));
    vec![link, key.actions.trim().to_lowercase()]
}

fn text(row: &Statement, index: usize) -> String {
    one_line(row.value(index).bytes())
}

fn flattened(sql: &[u8]) -> String {
    tokens(sql)
        .map(|token| {
            if token.is_blank() {
                " ".into()
            } else {
                one_line(token.text)
            }
        })
        .collect()
}

impl Section {
    fn draw(&self, palette: Palette) -> String {
        const WIDEST_PADDING: usize = 60;
        let width = |at: usize| {
            self.lines
                .iter()
                .map(|line| line[at].width())
                .max()
                .unwrap_or(0)
        };
        let widths: Vec<_> = (0..self.lines[0].len())
            .map(|at| width(at).min(WIDEST_PADDING))
            .collect();
        let mut text = palette.paint(Style::Faint, self.title) + "\n";
        for fields in &self.lines {
            let padded = |(field, width): (&String, &usize)| {
                format!(
                    "  {field}{}",
                    " ".repeat(width.saturating_sub(field.width()))
                )
            };
            text += fields
                .iter()
                .zip(&widths)
                .map(padded)
                .collect::<String>()
                .trim_end();
            text.push('\n');
        }
        text
    }
}
