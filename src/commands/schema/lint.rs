//! `.lint fkey-indexes`: foreign keys that make a change to the parent scan the whole child.

use crate::commands::{Call, Flow, Word};
use crate::context::Context;
use crate::engine::Database;
use crate::error::Failed;
use crate::guard::Reservation;
use crate::rows::Value;
use crate::sql::{quote_text, sql};

const KEY_COLUMNS: &str = "
    SELECT child.name, key.id, key.\"table\", key.\"from\", coalesce(key.\"to\", parent.name)
    FROM sqlite_schema AS child
    JOIN pragma_foreign_key_list(child.name) AS key
    LEFT JOIN pragma_table_info(key.\"table\") AS parent ON parent.pk = key.seq + 1
    ORDER BY child.name, key.id, key.seq";

/// Each name is kept, and copied again into the query that tests its key.
const COPIES: usize = 4;

/// One column of a foreign key.
struct Link {
    child: Vec<u8>,
    key: Option<i64>,
    parent: Vec<u8>,
    from: Vec<u8>,
    /// Empty if the key names no column and the parent has no primary key.
    to: Vec<u8>,
}

pub(super) fn run(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    let abbreviates = |word: &Word, shortest, name: &str| {
        word.bytes().len() >= shortest && name.starts_with(&word.text().to_ascii_lowercase())
    };
    let (database, name) = (context.database()?, &call.words[0]);
    // sqlite3 does not count a wrong use of this command as a failure.
    let Some(check) = call
        .next_word()
        .filter(|word| abbreviates(word, 1, "fkey-indexes"))
    else {
        context.warn(format!(
            "Usage {name} sub-command ?switches...?\nWhere sub-commands are:\n    fkey-indexes"
        ));
        return Ok(Flow::Continue);
    };
    let (mut verbose, mut by_parent) = (false, false);
    while let Some(word) = call.next_word() {
        verbose |= abbreviates(word, 2, "-verbose");
        by_parent |= abbreviates(word, 2, "-groupbyparent");
        if !abbreviates(word, 2, "-verbose") && !abbreviates(word, 2, "-groupbyparent") {
            context.warn(format!("Usage: {name} {check} ?-verbose? ?-groupbyparent?"));
            return Ok(Flow::Continue);
        }
    }
    report(context, database, verbose, by_parent)
        .map_err(|failed| failed.unless_stop(Failed::bare))?;
    Ok(Flow::Continue)
}

fn links(database: &Database) -> Result<(Vec<Link>, Reservation), Failed> {
    let mut query = database.prepare(KEY_COLUMNS)?;
    let (mut links, mut room, mut bytes) = (Vec::new(), database.guard().empty_reservation(), 0);
    while query.step()? {
        let names: usize = (0..query.column_count())
            .map(|index| query.value(index).bytes().len())
            .sum();
        bytes += COPIES * (size_of::<Link>() + names);
        room.resize(bytes)?;
        let text = |index| query.value(index).bytes().to_vec();
        links.push(Link {
            child: text(0),
            key: query.value(1).integer(),
            parent: text(2),
            from: text(3),
            to: text(4),
        });
    }
    Ok((links, room))
}

fn report(
    context: &Context,
    database: &Database,
    verbose: bool,
    by_parent: bool,
) -> Result<(), Failed> {
    let (links, _room) = links(database)?;
    let mut keys: Vec<_> = links
        .chunk_by(|a, b| (&a.child, a.key) == (&b.child, b.key))
        .collect();
    if by_parent {
        keys.sort_by_key(|key| &key[0].parent);
    }
    let (indent, mut last_parent) = (if by_parent { "    " } else { "" }, None);
    for key in keys {
        let (parent, needs_index) = (&key[0].parent, !is_indexed(database, key)?);
        if !needs_index && !verbose {
            continue;
        }
        if by_parent && last_parent.replace(parent) != Some(parent) {
            context.print(sql!("-- Parent table ", parent))?;
        }
        context.print(sql!(indent, advice(database, key, needs_index)))?;
    }
    Ok(())
}

fn advice(database: &Database, key: &[Link], needs_index: bool) -> Vec<u8> {
    let Link { child, parent, .. } = &key[0];
    let from = |separator| joined(key, separator, |link| link.from.clone());
    let target = match key.iter().any(|link| !link.to.is_empty()) {
        true => sql!(parent, "(", joined(key, ",", |link| link.to.clone()), ")"),
        false => sql!("(null)"),
    };
    if !needs_index {
        let source = sql!(child, "(", from(", "), ")");
        return sql!(
            "/* no extra indexes required for ",
            source,
            " -> ",
            target,
            " */"
        );
    }
    let columns = joined(key, ", ", |link| {
        sql!(quote_text(&link.from), collate_clause(database, link))
    });
    let name = quote_text(sql!(child, "_", from("_")));
    let on = sql!(quote_text(child), "(", columns, ")");
    sql!("CREATE INDEX ", name, " ON ", on, "; --> ", target)
}

fn joined(key: &[Link], separator: &str, text: impl Fn(&Link) -> Vec<u8>) -> Vec<u8> {
    key.iter()
        .map(text)
        .collect::<Vec<_>>()
        .join(separator.as_bytes())
}

/// Children are looked up in the parent's collation, so an index must use that too.
fn collate_clause(database: &Database, link: &Link) -> Vec<u8> {
    match (
        database.collation(&link.parent, &link.to),
        database.collation(&link.child, &link.from),
    ) {
        (Some(parent), Some(child)) if !parent.eq_ignore_ascii_case(&child) => {
            sql!(" COLLATE ", parent)
        }
        _ => Vec::new(),
    }
}

/// Asks the planner how it would find the children of one parent.
fn is_indexed(database: &Database, key: &[Link]) -> Result<bool, Failed> {
    let child = quote_text(&key[0].child);
    let equality = |link: &Link| {
        sql!(
            child,
            ".",
            quote_text(&link.from),
            "=?",
            collate_clause(database, link)
        )
    };
    let mut plan = database.prepare(sql!(
        "EXPLAIN QUERY PLAN SELECT 1 FROM ",
        child,
        " WHERE ",
        joined(key, " AND ", equality)
    ))?;
    if !plan.step()? {
        return Ok(false);
    }
    let by_index = sql!(
        "SEARCH * USING COVERING INDEX*(",
        joined(key, " AND ", |_| sql!("*=?")),
        ")"
    );
    let test =
        "SELECT 1 WHERE ?1 GLOB ?2 OR ?1 GLOB 'SEARCH * USING INTEGER PRIMARY KEY (rowid=?)'";
    Ok(!database
        .rows(test, &[plan.value(3), Value::Text(&by_index)], |_| ())?
        .is_empty())
}
