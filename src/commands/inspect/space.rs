//! `.diskused`

use std::cmp::Reverse;
use std::collections::HashMap;

use super::schema_argument;
use crate::commands::{Call, Flow};
use crate::context::Context;
use crate::engine::Database;
use crate::error::Failed;
use crate::rows::Value;
use crate::sql::{quote_name, sql};
use crate::text::display_width;

/// What one b-tree takes.
struct Usage {
    name: String,
    /// The table itself, or the one that an index belongs to.
    table: String,
    entries: Option<i64>,
    pages: i64,
    unused_bytes: i64,
}

pub(super) fn diskused(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    if call.arguments().len() > 1 {
        return Err(call.usage());
    }
    let (database, schema) = (context.database()?, schema_argument(call));
    let pragma = |name| {
        let value = database.integer(sql!("PRAGMA ", quote_name(schema), ".", name));
        value.map(Option::unwrap_or_default)
    };
    let (pages, page_size, free) = (
        pragma("page_count")?,
        pragma("page_size")?,
        pragma("freelist_count")?,
    );
    let trees = measure(database, schema)?;
    let other = pages - free - trees.iter().map(|tree| tree.pages).sum::<i64>();
    let percent =
        |part: i64, whole: i64| format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64);
    let row = |name: String, entries: String, count: i64, unused: String| {
        [
            name,
            entries,
            count.to_string(),
            size_text(count * page_size),
            percent(count, pages),
            unused,
        ]
    };
    let mut rows = vec![["name", "entries", "pages", "size", "share", "unused"].map(String::from)];
    for tree in trees {
        let indent = if tree.name == tree.table { "" } else { "  " };
        let entries = tree
            .entries
            .map(|count| count.to_string())
            .unwrap_or_default();
        let unused = percent(tree.unused_bytes, tree.pages * page_size);
        rows.push(row(
            format!("{indent}{}", tree.name),
            entries,
            tree.pages,
            unused,
        ));
    }
    for (name, count) in [("(free pages)", free), ("(other pages)", other)] {
        if count > 0 {
            rows.push(row(name.into(), String::new(), count, String::new()));
        }
    }
    rows.push(row("(total)".into(), String::new(), pages, String::new()));
    print_aligned(context, &rows)?;
    Ok(Flow::Continue)
}

/// Tables by their size together with their indexes, each followed by those.
fn measure(database: &Database, schema: &[u8]) -> Result<Vec<Usage>, Failed> {
    let owners = sql!(
        "SELECT name, tbl_name FROM ",
        quote_name(schema),
        ".sqlite_schema WHERE type='index'"
    );
    let owners = database.rows(owners, &[], |row| {
        [0, 1].map(|at| row.value(at).lossy().into_owned()).into()
    })?;
    let owners: HashMap<String, String> = owners.into_iter().collect();
    // Interior cells of an index are entries, but those of a rowid table are not. Only an
    // index has a payload there.
    let query = "SELECT name, sum(ncell * (pagetype='leaf' OR payload>0)), count(*), sum(unused) \
                 FROM dbstat(?1) GROUP BY name";
    let mut trees = database.rows(query, &[Value::Text(schema)], |row| {
        let name = row.value(0).lossy().into_owned();
        Usage {
            table: owners.get(&name).unwrap_or(&name).clone(),
            name,
            entries: row.value(1).integer(),
            pages: row.value(2).integer().unwrap_or(0),
            unused_bytes: row.value(3).integer().unwrap_or(0),
        }
    })?;
    let mut totals = HashMap::new();
    for tree in &trees {
        *totals.entry(tree.table.clone()).or_insert(0) += tree.pages;
    }
    trees.sort_by_cached_key(|tree| {
        let is_index = tree.name != tree.table;
        (
            Reverse(totals[&tree.table]),
            tree.table.clone(),
            is_index,
            Reverse(tree.pages),
        )
    });
    Ok(trees)
}

fn size_text(bytes: i64) -> String {
    let (mut size, mut units) = (bytes as f64 / 1024.0, &["KiB", "MiB", "GiB", "TiB"][..]);
    while size >= 1024.0 && units.len() > 1 {
        (size, units) = (size / 1024.0, &units[1..]);
    }
    format!("{size:.1} {}", units[0])
}

/// The first column to the left, and the others to the right.
fn print_aligned(context: &Context, rows: &[[String; 6]]) -> Result<(), Failed> {
    let width_of = |cell: &String| display_width(cell.as_bytes());
    let widths: [usize; 6] =
        std::array::from_fn(|at| rows.iter().map(|row| width_of(&row[at])).max().unwrap_or(0));
    for [name, numbers @ ..] in rows {
        let mut line = name.clone() + &" ".repeat(widths[0] - width_of(name));
        for (cell, width) in numbers.iter().zip(&widths[1..]) {
            line += &format!("  {cell:>width$}");
        }
        context.print(line.trim_end())?;
    }
    Ok(())
}
