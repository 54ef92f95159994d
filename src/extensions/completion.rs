//! `completion(PREFIX, WHOLELINE)`: the keywords and names that start with a prefix.

use std::collections::BTreeSet;
use std::ffi::CStr;

use crate::engine::extend::{Argument, Cursor, Host, IndexPlan, Reply, Trust, VirtualTable};
use crate::engine::keywords;
use crate::error::Failed;
use crate::sql::{quote_name, quote_text, sql, starts_with_ignore_case};

const CANDIDATE: usize = 0;
const PREFIX: usize = 1;
const WHOLE_LINE: usize = 2;

/// The kind of a candidate, numbered as the `phase` column shows it.
#[derive(Clone, Copy)]
enum Phase {
    Keyword = 1,
    Database = 7,
    Table = 8,
    Column = 9,
}

#[derive(Default)]
pub(super) struct Completion;

impl VirtualTable for Completion {
    const SCHEMA: &'static CStr =
        c"CREATE TABLE x(candidate TEXT,prefix TEXT HIDDEN,wholeline TEXT HIDDEN,phase INT HIDDEN)";
    const TRUST: Trust = Trust::Innocuous;
    type Cursor = Candidates;

    /// The plan's number is the sum of the columns that are given.
    fn plan(&self, plan: &mut IndexPlan) -> Result<(), Failed> {
        let given: Vec<_> = [PREFIX as i32, WHOLE_LINE as i32]
            .into_iter()
            .filter(|&column| plan.take_parameter(column))
            .collect();
        plan.set_number(given.iter().sum());
        plan.set_cost(5000.0 - 1000.0 * given.len() as f64);
        plan.set_rows(500 - 100 * given.len() as i64);
        Ok(())
    }

    fn scan(&self, host: &Host, plan: i32, arguments: &[Argument]) -> Result<Candidates, Failed> {
        let given = |column: usize, argument: Option<&Argument>| match argument {
            Some(argument) if plan & column as i32 != 0 => argument.text().unwrap_or(b"").to_vec(),
            _ => Vec::new(),
        };
        let mut prefix = given(PREFIX, arguments.first());
        let line = given(WHOLE_LINE, arguments.last());
        if prefix.is_empty() {
            let mut words = line.rsplit(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_');
            prefix = words.next().unwrap_or_default().to_vec();
        }
        let mut found = every_candidate(host)?;
        found.retain(|(_, word)| starts_with_ignore_case(word, &prefix));
        Ok(Candidates {
            found,
            row: 0,
            prefix,
            line,
        })
    }
}

fn every_candidate(host: &Host) -> Result<Vec<(Phase, Vec<u8>)>, Failed> {
    let databases = host.texts("PRAGMA database_list", 1)?;
    let (mut tables, mut columns) = (BTreeSet::new(), BTreeSet::new());
    for database in &databases {
        let schema = sql!(quote_name(database), ".sqlite_schema");
        tables.extend(host.texts(sql!("SELECT name FROM ", schema), 0)?);
        for table in host.texts(sql!("SELECT name FROM ", schema, " WHERE type='table'"), 0)? {
            // A virtual table whose module is missing has no columns to offer.
            let pragma = sql!("PRAGMA ", quote_name(database), ".table_xinfo=");
            let names = host.texts(sql!(pragma, quote_text(table)), 1);
            columns.extend(super::unless_stopped(names)?.unwrap_or_default());
        }
    }
    let found = keywords().map(|keyword| (Phase::Keyword, keyword.to_vec()));
    let found = found.chain(databases.into_iter().map(|name| (Phase::Database, name)));
    let found = found.chain(tables.into_iter().map(|name| (Phase::Table, name)));
    Ok(found
        .chain(columns.into_iter().map(|name| (Phase::Column, name)))
        .collect())
}

pub(super) struct Candidates {
    found: Vec<(Phase, Vec<u8>)>,
    row: usize,
    prefix: Vec<u8>,
    line: Vec<u8>,
}

impl Cursor for Candidates {
    fn advance(&mut self, _: &Host) -> Result<bool, Failed> {
        self.row += 1;
        Ok(self.row <= self.found.len())
    }

    fn column(&mut self, _: &Host, column: usize) -> Result<Reply<'_>, Failed> {
        let (phase, candidate) = &self.found[self.row - 1];
        let text = match column {
            CANDIDATE => candidate,
            PREFIX => &self.prefix,
            WHOLE_LINE => &self.line,
            _ => return Ok(Reply::Integer(*phase as i64)),
        };
        Ok(if text.is_empty() && column != CANDIDATE {
            Reply::Null
        } else {
            Reply::Text(text.into())
        })
    }

    fn rowid(&self) -> i64 {
        self.row as i64
    }
}
