//! The `schema` tool.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Operation;
use crate::engine::Database;
use crate::error::{Failed, FailureKind};
use crate::rows::Value;
use crate::serve::ctx::Ctx;
use crate::serve::pool::Purpose;
use crate::serve::problem::Stop;
use crate::serve::values::reply_cost;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Schema {
    /// Only the tables whose name, columns, indexes or triggers hold this text, in any case.
    search: Option<String>,
}

#[derive(Default, Serialize, JsonSchema)]
pub(super) struct Tables {
    tables: Vec<Table>,
    /// Whether there were more than a reply holds. Pass `search` to see the others.
    truncated: bool,
}

#[derive(Default, Serialize, JsonSchema)]
struct Table {
    name: String,
    /// "table" or "view".
    #[serde(rename = "type")]
    kind: String,
    columns: Vec<Column>,
    sql: String,
    indexes: Vec<String>,
    triggers: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Column {
    name: String,
    #[serde(rename = "type")]
    declared_type: String,
    not_null: bool,
    primary_key: bool,
}

/// A row of `sqlite_schema`.
pub(super) struct Definition {
    kind: String,
    table: String,
    pub sql: String,
}

/// What the user defined, in the order of creation: not the engine's own tables, nor those that a
/// virtual table keeps for itself.
pub(super) fn definitions(database: &Database) -> Result<Vec<Definition>, Failed> {
    let sql = r"SELECT type, tbl_name, sql FROM sqlite_schema
        WHERE sql NOT NULL AND name NOT LIKE 'sqlite\_%' ESCAPE '\'
        AND name NOT IN (SELECT name FROM temp.pragma_table_list WHERE type = 'shadow') ORDER BY rowid";
    database.rows(sql, &[], |row| Definition {
        kind: row.value(0).lossy().into_owned(),
        table: row.value(1).lossy().into_owned(),
        sql: row.value(2).lossy().into_owned(),
    })
}

impl Operation for Schema {
    type Output = Tables;

    fn run(self, ctx: &Ctx) -> Result<Tables, Stop> {
        let search = self.search.unwrap_or_default().to_lowercase();
        ctx.with_database(Purpose::Read, |database| {
            let mut found = Tables::default();
            let mut room = ctx.settings().result_bytes();
            for mut table in tables(definitions(database)?) {
                database.guard().check()?;
                table.columns = columns(database, &table.name)?;
                if !table.mentions(&search) {
                    continue;
                }
                match room.checked_sub(reply_cost(&table)) {
                    Some(left) => {
                        room = left;
                        found.tables.push(table);
                    }
                    None => found.truncated = true,
                }
            }
            Ok(found)
        })
    }
}

impl Table {
    fn mentions(&self, search: &str) -> bool {
        let names = self.columns.iter().map(|column| &column.name);
        let mut texts = names
            .chain([&self.name, &self.sql])
            .chain(&self.indexes)
            .chain(&self.triggers);
        texts.any(|text| text.to_lowercase().contains(search))
    }
}

/// The tables and views by name, each with its indexes and triggers.
fn tables(definitions: Vec<Definition>) -> Vec<Table> {
    let mut tables = HashMap::<_, Table>::new();
    for Definition { kind, table, sql } in definitions {
        let entry = tables.entry(table.to_ascii_lowercase()).or_default();
        match &*kind {
            "index" => entry.indexes.push(sql),
            "trigger" => entry.triggers.push(sql),
            _ => (entry.name, entry.kind, entry.sql) = (table, kind, sql),
        }
    }
    let mut tables: Vec<_> = tables.into_values().collect();
    tables.sort_by(|a, b| a.name.cmp(&b.name));
    tables
}

/// A view over a table that is gone, or a virtual table whose module is not allowed, has none.
fn columns(database: &Database, table: &str) -> Result<Vec<Column>, Failed> {
    let sql = r#"SELECT name, type, "notnull", pk FROM temp.pragma_table_xinfo(?, 'main') WHERE hidden <> 1"#;
    let columns = database.rows(sql, &[Value::text(table)], |row| Column {
        name: row.value(0).lossy().into_owned(),
        declared_type: row.value(1).lossy().into_owned(),
        not_null: row.value(2) != Value::Integer(0),
        primary_key: row.value(3) != Value::Integer(0),
    });
    columns.or_else(|failed| match failed.kind() {
        FailureKind::Sql | FailureKind::Runtime | FailureKind::Unsafe => Ok(Vec::new()),
        _ => Err(failed),
    })
}
