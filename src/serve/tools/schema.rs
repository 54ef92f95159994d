//! The `schema` tool.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Operation;
use crate::error::{Failed, FailureKind};
use crate::schema::{self, Kind, Object, Storage};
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

#[derive(Serialize, JsonSchema)]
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

impl Operation for Schema {
    type Output = Tables;

    fn run(self, ctx: &Ctx) -> Result<Tables, Stop> {
        let search = self.search.unwrap_or_default().to_lowercase();
        ctx.with_database(Purpose::Read, |database| {
            let mut found = Tables::default();
            let mut room = ctx.settings().result_bytes();
            let schema = schema::Schema::main(database)?.user_defined()?;
            let mut objects = Vec::from_iter(schema.all(Kind::Table).chain(schema.all(Kind::View)));
            objects.sort_by_key(|object| &object.name);
            for object in objects {
                database.guard().check()?;
                let table = Table::of(&schema, object)?;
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
    fn of(schema: &schema::Schema, object: &Object) -> Result<Self, Failed> {
        use FailureKind::{Runtime, Sql, Unsafe};
        let columns = match schema::Column::read_all(schema.database, &schema.name, &object.name) {
            // A view over a table that is gone, or a virtual table whose module is not allowed.
            Err(failed) if matches!(failed.kind(), Sql | Runtime | Unsafe) => Vec::new(),
            columns => columns?,
        };
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let shown = columns.iter().filter(|it| it.storage != Storage::Hidden);
        let columns = shown.map(|column| Column {
            name: text(&column.name),
            declared_type: text(&column.declared_type),
            not_null: column.not_null,
            primary_key: column.key_place.is_some(),
        });
        let definitions = |kind| schema.on(object, kind).map(|it| text(&it.sql)).collect();
        Ok(Self {
            name: text(&object.name),
            kind: object.kind.keyword().to_lowercase(),
            columns: columns.collect(),
            sql: text(&object.sql),
            indexes: definitions(Kind::Index),
            triggers: definitions(Kind::Trigger),
        })
    }

    fn mentions(&self, search: &str) -> bool {
        let names = self.columns.iter().map(|column| &column.name);
        let mut texts = names
            .chain([&self.name, &self.sql])
            .chain(&self.indexes)
            .chain(&self.triggers);
        texts.any(|text| text.to_lowercase().contains(search))
    }
}
