//! Finding a table by name, and the foreign keys that tie it to others.

use crate::engine::{Database, Statement};
use crate::error::Failed;
use crate::render::fit::{encoded, one_line};
use crate::render::sql_name;
use crate::rows::Value;
use crate::sql::{quote_name, sql};

pub(crate) struct Relation {
    pub schema: Vec<u8>,
    pub name: Vec<u8>,
    pub definition: Vec<u8>,
}

pub(crate) struct ForeignKey {
    pub child: Vec<u8>,
    pub parent: Vec<u8>,
    /// Each column of the child, with the parent's that it refers to.
    pub columns: Vec<(Vec<u8>, Vec<u8>)>,
    /// `ON DELETE CASCADE` and the like, each after a space.
    pub actions: String,
}

/// `name` as it is written in SQL, fit for a screen.
pub(crate) fn written(name: &[u8]) -> String {
    one_line(encoded(sql_name, name).as_bytes())
}

/// `written`, after its schema unless that is `main`.
pub(super) fn qualified(schema: &[u8], name: &[u8]) -> String {
    match schema {
        b"main" => written(name),
        _ => format!("{}.{}", written(schema), written(name)),
    }
}

impl Relation {
    /// The table or view that the engine would take `name` for.
    pub fn find(
        database: &Database,
        schema: Option<&[u8]>,
        name: &[u8],
    ) -> Result<Option<Self>, Failed> {
        let is_wanted =
            |known: &Vec<u8>| schema.is_none_or(|schema| schema.eq_ignore_ascii_case(known));
        for schema in database.search_order().into_iter().filter(is_wanted) {
            let query = sql!(
                "SELECT name, sql FROM ",
                quote_name(&schema),
                ".sqlite_schema WHERE type IN ('table', 'view') AND name = ?1 COLLATE NOCASE"
            );
            let relation = |row: &Statement| Self {
                schema: schema.clone(),
                name: row.value(0).bytes().to_vec(),
                definition: row.value(1).bytes().to_vec(),
            };
            if let Some(found) = database.rows(query, &[Value::Text(name)], relation)?.pop() {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// The table's name and schema, as a pragma function takes them.
    pub fn arguments(&self) -> [Value<'_>; 2] {
        [Value::Text(&self.name), Value::Text(&self.schema)]
    }

    /// The keys that lead from this table, and those that lead to it.
    pub fn foreign_keys(&self, database: &Database) -> Result<Vec<ForeignKey>, Failed> {
        let query = sql!(
            "SELECT s.name, k.\"table\", k.seq, k.\"from\",
                    coalesce(k.\"to\", (SELECT name FROM pragma_table_info(k.\"table\", ?2) WHERE pk = k.seq + 1), '?'),
                    iif(k.on_delete = 'NO ACTION', '', ' ON DELETE ' || k.on_delete)
                        || iif(k.on_update = 'NO ACTION', '', ' ON UPDATE ' || k.on_update)
             FROM ", quote_name(&self.schema), ".sqlite_schema s, pragma_foreign_key_list(s.name, ?2) k
             WHERE s.type = 'table' AND (s.name = ?1 OR k.\"table\" = ?1 COLLATE NOCASE)
             ORDER BY s.name, k.id DESC, k.seq"
        );
        let mut keys: Vec<ForeignKey> = Vec::new();
        database.rows(query, &self.arguments(), |row| {
            let text = |index| row.value(index).bytes().to_vec();
            if row.value(2) == Value::Integer(0) {
                let actions = row.value(5).lossy().into_owned();
                keys.push(ForeignKey {
                    child: text(0),
                    parent: text(1),
                    columns: Vec::new(),
                    actions,
                });
            }
            if let Some(key) = keys.last_mut() {
                key.columns.push((text(3), text(4)));
            }
        })?;
        Ok(keys)
    }
}
