//! `.diskused`

use super::schema_argument;
use crate::commands::{Call, Flow};
use crate::context::Context;
use crate::engine::Database;
use crate::error::Failed;
use crate::rows::Value;
use crate::sql::{quote_name, sql};
use crate::text::display_width;

/// The space that one table or index takes.
struct Usage {
    /// Indented for an index.
    name: String,
    entries: i64,
    pages: i64,
    unused_bytes: i64,
}

pub(super) fn diskused(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    if call.arguments().len() > 1 {
        return Err(call.usage());
    }
    let (database, schema) = (context.database()?, schema_argument(call));
    let pragma = |name| database.pragma(schema, name);
    let (pages, page_size) = (pragma("page_count")?, pragma("page_size")?);
    let free = pragma("freelist_count")?;
    let trees = measure(database, schema)?;
    let other = pages - free - trees.iter().map(|tree| tree.pages).sum::<i64>();
    let percent =
        |part: i64, whole: i64| format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64);
    let row = |name: &str, entries, count: i64, unused| {
        let (size, share) = (size_text(count * page_size), percent(count, pages));
        [name.into(), entries, count.to_string(), size, share, unused]
    };
    let mut rows = vec![["name", "entries", "pages", "size", "share", "unused"].map(String::from)];
    for tree in trees {
        let unused = percent(tree.unused_bytes, tree.pages * page_size);
        let entries = tree.entries.to_string();
        rows.push(row(&tree.name, entries, tree.pages, unused));
    }
    for (name, count) in [("(free pages)", free), ("(other pages)", other)] {
        if count > 0 {
            rows.push(row(name, String::new(), count, String::new()));
        }
    }
    rows.push(row("(total)", String::new(), pages, String::new()));
    print_aligned(context, &rows)?;
    Ok(Flow::Continue)
}

/// Each table followed by its indexes, with the largest such group first.
fn measure(database: &Database, schema: &[u8]) -> Result<Vec<Usage>, Failed> {
    // Interior cells of an index are entries, but those of a rowid table are not. Only an
    // index has a payload there.
    let query = sql!(
        "SELECT iif(i.name IS NULL, '', '  ') || t.name, entries, pages, unused
         FROM (SELECT name, sum(ncell * (pagetype='leaf' OR payload>0)) AS entries,
                      count(*) AS pages, sum(unused) AS unused FROM dbstat(?1) GROUP BY name) AS t
         LEFT JOIN ",
        quote_name(schema),
        ".sqlite_schema AS i ON i.type='index' AND i.name=t.name
         ORDER BY sum(pages) OVER (PARTITION BY coalesce(tbl_name, t.name)) DESC,
                  coalesce(tbl_name, t.name), i.name NOT NULL, pages DESC, t.name"
    );
    database.rows(query, &[Value::Text(schema)], |row| {
        let number = |column| row.value(column).integer().unwrap_or(0);
        Usage {
            name: row.value(0).lossy().into_owned(),
            entries: number(1),
            pages: number(2),
            unused_bytes: number(3),
        }
    })
}

fn size_text(bytes: i64) -> String {
    let (mut size, mut units) = (bytes as f64 / 1024.0, &["KiB", "MiB", "GiB", "TiB"][..]);
    while size >= 1024.0 && units.len() > 1 {
        (size, units) = (size / 1024.0, &units[1..]);
    }
    format!("{size:.1} {}", units[0])
}

/// Aligns the first column left and the others right.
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
