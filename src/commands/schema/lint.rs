//! `.lint fkey-indexes`: foreign keys that make a change to the parent scan the whole child.

use crate::commands::{Call, Flow, Word};
use crate::context::Context;
use crate::engine::Database;
use crate::error::Failed;
use crate::rows::Value;
use crate::schema::{ForeignKey, Schema, listed};
use crate::sql::{quote_text, sql};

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

fn report(
    context: &Context,
    database: &Database,
    verbose: bool,
    by_parent: bool,
) -> Result<(), Failed> {
    let mut keys = Schema::main(database)?.foreign_keys(|_| true)?;
    // sqlite3 takes the keys of each table from last to first.
    for of_child in keys.chunk_by_mut(|one, other| one.child == other.child) {
        of_child.reverse();
    }
    if by_parent {
        keys.sort_by(|one, other| one.parent.cmp(&other.parent));
    }
    let (indent, mut last_parent) = (if by_parent { "    " } else { "" }, None);
    for key in &keys {
        let needs_index = !is_indexed(database, key)?;
        if !needs_index && !verbose {
            continue;
        }
        if by_parent && last_parent.replace(&key.parent) != Some(&key.parent) {
            context.print(sql!("-- Parent table ", key.parent))?;
        }
        context.print(sql!(indent, advice(database, key, needs_index)))?;
    }
    Ok(())
}

fn advice(database: &Database, key: &ForeignKey, needs_index: bool) -> Vec<u8> {
    let (from, to): (Vec<_>, Vec<_>) = key.columns.iter().cloned().unzip();
    let target = match to.iter().all(Vec::is_empty) {
        true => sql!("(null)"),
        false => sql!(key.parent, "(", to.join(&b','), ")"),
    };
    if !needs_index {
        let link = sql!(key.child, "(", listed(from, ", "), ") -> ", target);
        return sql!("/* no extra indexes required for ", link, " */");
    }
    let name = quote_text(sql!(key.child, "_", from.join(&b'_')));
    let columns = listed(collated(database, key, ""), ", ");
    let on = sql!(quote_text(&key.child), "(", columns, ")");
    sql!("CREATE INDEX ", name, " ON ", on, "; --> ", target)
}

/// Each column of the child, then `suffix`, then the parent's collation if that is another.
/// Children are looked up in that collation, so an index must use it too.
fn collated(database: &Database, key: &ForeignKey, suffix: &str) -> Vec<Vec<u8>> {
    let collation = |table, column| database.collation(b"main", table, column);
    let terms = key.columns.iter().map(|(from, to)| {
        match collation(&key.parent, to).zip(collation(&key.child, from)) {
            Some((theirs, own)) if !theirs.eq_ignore_ascii_case(&own) => {
                sql!(quote_text(from), suffix, " COLLATE ", theirs)
            }
            _ => sql!(quote_text(from), suffix),
        }
    });
    terms.collect()
}

/// Asks the planner how it would find the children of one parent.
fn is_indexed(database: &Database, key: &ForeignKey) -> Result<bool, Failed> {
    let (child, terms) = (quote_text(&key.child), collated(database, key, "=?"));
    let condition = listed(terms.iter().map(|term| sql!(child, ".", term)), " AND ");
    let query = sql!("SELECT 1 FROM ", child, " WHERE ", condition);
    let mut plan = database.prepare(sql!("EXPLAIN QUERY PLAN ", query))?;
    if !plan.step()? {
        return Ok(false);
    }
    let sought = vec!["*=?"; terms.len()].join(" AND ");
    let by_index = sql!("SEARCH * USING COVERING INDEX*(", sought, ")");
    let test =
        "SELECT 1 WHERE ?1 GLOB ?2 OR ?1 GLOB 'SEARCH * USING INTEGER PRIMARY KEY (rowid=?)'";
    let matches = database.rows(test, &[plan.value(3), Value::Text(&by_index)], |_| ())?;
    Ok(!matches.is_empty())
}
