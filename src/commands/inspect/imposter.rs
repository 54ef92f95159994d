//! `.imposter`

use crate::commands::{Call, Flow};
use crate::context::Context;
use crate::engine::Database;
use crate::engine::inspect::TestControl;
use crate::error::Failed;
use crate::schema::{IndexColumn, KeySource, Kind, Schema};
use crate::sql::{quote_name, sql};

const READ_ONLY: i32 = 2;
const USAGE: &str = "Usage: .imposter INDEX IMPOSTER\n       .imposter off";

pub(super) fn imposter(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    let database = context.database()?;
    let control = |mode, root| {
        database.test_control(TestControl::Imposter {
            schema: b"main",
            mode,
            root,
        })
    };
    match call.arguments() {
        [off] if off.text().eq_ignore_ascii_case("off") => drop(control(0, 1)?),
        [index, table] => {
            let missing = || Failed::usage(format!("no such index: \"{index}\""));
            let (root, create) =
                definition(database, index.bytes(), table.bytes())?.ok_or_else(missing)?;
            control(READ_ONLY, root)?;
            let created = database.execute(&create);
            control(0, 0)?;
            created.map_err(|failed| {
                let message = sql!("Error in [", create, "]: ", failed.message_bytes());
                failed.reworded_bare(message)
            })?;
            context.print_unredirected(sql!(create, ";"))?;
        }
        _ => return Err(Failed::usage(USAGE)),
    }
    Ok(Flow::Continue)
}

/// The root page of `index`, and the SQL for a table with the same layout.
fn definition(
    database: &Database,
    index: &[u8],
    table: &[u8],
) -> Result<Option<(i32, Vec<u8>)>, Failed> {
    let schema = Schema::main(database)?;
    let mut btrees = schema.btrees();
    let found = btrees.find(|it| it.name.eq_ignore_ascii_case(index));
    let columns = IndexColumn::read_all(database, b"main", index)?;
    let Some(found) = found.filter(|_| !columns.is_empty()) else {
        return Ok(None);
    };
    let name = |(column, number): (&IndexColumn, usize)| match column.source {
        KeySource::Column(_) => quote_name(&column.name),
        KeySource::Rowid => quote_name("_ROWID_"),
        KeySource::Expression => quote_name(format!("expr{number}")),
    };
    let names = Vec::from_iter(columns.iter().zip(1..).map(name));
    let is_key = |column: &&IndexColumn| column.is_key || found.kind == Kind::Index;
    let key = columns.iter().filter(is_key).count();
    let (all, key) = (names.join(&b','), names[..key].join(&b','));
    let body = sql!("(", all, ",PRIMARY KEY(", key, "))WITHOUT ROWID");
    let create = sql!("CREATE TABLE ", quote_name(table), body);
    Ok(Some((found.root_page.cast_signed(), create)))
}
