//! Two empty copies of the schema: one that notes what queries ask for, one to try indexes on.

use std::collections::HashMap;

use super::candidates::{Candidate, keys};
use super::probe::Probe;
use crate::engine::inspect::{IndexShape, KeySource, TableShape};
use crate::engine::{Database, ScratchSchema, Switch};
use crate::error::{Failed, unless_stopped};
use crate::extensions;
use crate::rows::Value;
use crate::sql::{quote_name, sql, tokens};

struct Entry {
    kind: Vec<u8>,
    name: Vec<u8>,
    table: Vec<u8>,
    sql: Vec<u8>,
    has_pages: bool,
}

pub(super) struct Trial<'a> {
    database: &'a Database,
    entries: Vec<Entry>,
    planner: ScratchSchema,
    probe: Probe,
    /// The tables of the probe, in its order.
    tables: Vec<(Vec<u8>, TableShape)>,
    pub(super) candidates: Vec<Candidate>,
}

impl<'a> Trial<'a> {
    pub(super) fn new(database: &'a Database) -> Result<Self, Failed> {
        // Virtual tables come first, since they create tables of their own.
        let query = "SELECT type, name, tbl_name, sql, rootpage>0 FROM main.sqlite_schema \
                     WHERE sql NOT NULL AND substr(name,1,7) <> 'sqlite_' \
                     ORDER BY type='trigger', type<>'table', rootpage>0, rowid";
        let entries = database.rows(query, &[], |row| {
            let [kind, name, table, sql] = [0, 1, 2, 3].map(|at| row.value(at).bytes().to_vec());
            Entry {
                kind,
                name,
                table,
                sql,
                has_pages: row.value(4) == Value::Integer(1),
            }
        })?;
        let scratch = || {
            let scratch = ScratchSchema::new(database.guard())?;
            extensions::register(scratch.database(), std::io::sink())?;
            Ok::<_, Failed>(scratch)
        };
        let (planner, probe) = (scratch()?, Probe::new(scratch()?)?);
        planner.database().switch(Switch::TriggerPlans, Some(true));
        let mut tables = Vec::new();
        for entry in &entries {
            let is_copied = unless_stopped(planner.define(&entry.sql))?.is_some();
            if entry.kind == b"table" && entry.has_pages && is_copied {
                let shape = planner.database().table_shape(&entry.name)?;
                unless_stopped(probe.add_table(&entry.name, &shape))?;
                tables.push((entry.name.clone(), shape));
            } else if entry.kind != b"trigger" && !entry.has_pages {
                unless_stopped(probe.scratch.define(&entry.sql))?;
            }
        }
        Ok(Self {
            database,
            entries,
            planner,
            probe,
            tables,
            candidates: Vec::new(),
        })
    }

    /// The statements in `text`, each known to compile.
    pub(super) fn split<'t>(&self, mut text: &'t [u8]) -> Result<Vec<&'t [u8]>, Failed> {
        let mut queries = Vec::new();
        while tokens(text).any(|token| !token.is_blank() && !token.is(";")) {
            let (query, rest) = text.split_at(self.planner.prepare(text)?.sql().len());
            queries.push(query);
            text = rest;
        }
        Ok(queries)
    }

    /// Creates every index that some way of running the queries could use.
    pub(super) fn propose(&mut self, queries: &[&[u8]]) -> Result<(), Failed> {
        for query in queries {
            // A virtual table cannot return what it changes, and that has no bearing on the plan.
            let returning = tokens(query).find(|token| token.is("RETURNING"));
            let query_proper = &query[..returning.map_or(query.len(), |token| token.start)];
            unless_stopped(self.probe.scratch.prepare(query_proper))?;
            self.probe_triggers(query)?;
        }
        for scan in self.probe.take_scans().iter().rev() {
            let (table, shape) = &self.tables[scan.table];
            for key in keys(scan, shape) {
                let indexes = self.planner.database().index_shapes(table)?;
                if indexes.iter().any(|index| key.is_served_by(index)) {
                    continue;
                }
                let names = || {
                    self.entries
                        .iter()
                        .map(|it| &it.name)
                        .chain(self.candidates.iter().map(|it| &it.name))
                };
                let candidate = key.candidate(table, shape, |name| {
                    names().any(|it| it.eq_ignore_ascii_case(name))
                });
                self.planner.define(&candidate.sql)?;
                self.candidates.push(candidate);
            }
        }
        Ok(())
    }

    /// Compiles the bodies of the triggers that `query` fires against the probe.
    fn probe_triggers(&self, query: &[u8]) -> Result<(), Failed> {
        let Some(mut listing) = unless_stopped(self.planner.prepare(&sql!("EXPLAIN ", query)))?
        else {
            return Ok(());
        };
        while listing.step()? {
            let name = listing.value(5).bytes().strip_prefix(b"-- TRIGGER ");
            let is_fired =
                |entry: &&Entry| entry.kind == b"trigger" && Some(&entry.name[..]) == name;
            if let Some(trigger) = self.entries.iter().find(is_fired) {
                unless_stopped(self.probe_trigger(trigger))?;
            }
        }
        Ok(())
    }

    /// A virtual table can have no trigger, so a view with the same columns carries this one.
    fn probe_trigger(&self, trigger: &Entry) -> Result<(), Failed> {
        let words: Vec<_> = tokens(&trigger.sql)
            .filter(|token| !token.is_blank())
            .collect();
        let body = words
            .iter()
            .skip_while(|word| !word.is("ON"))
            .find(|word| word.is("WHEN") || word.is("BEGIN"));
        let body = &trigger.sql[body.map_or(0, |word| word.start)..];
        let shape = self.planner.database().table_shape(&trigger.table)?;
        let names = shape.columns.iter().map(|it| quote_name(&it.name));
        let names: Vec<_> = names
            .chain(shape.rowid_name().map(|_| b"rowid".to_vec()))
            .collect();
        let columns: Vec<_> = names.iter().map(|name| sql!("NULL AS ", name)).collect();
        let scratch = &self.probe.scratch;
        scratch.define(b"DROP VIEW IF EXISTS temp.\"trigger host\"")?;
        scratch.define(&sql!(
            "CREATE TEMP VIEW \"trigger host\" AS SELECT ",
            columns.join(&b',')
        ))?;
        scratch.define(&sql!(
            "CREATE TEMP TRIGGER fired INSTEAD OF UPDATE ON \"trigger host\" ",
            body
        ))?;
        scratch
            .prepare(&sql!("UPDATE \"trigger host\" SET ", names[0], "=NULL"))
            .map(drop)
    }

    /// Gives the planner statistics from `percent` of the real rows, and returns them by index.
    pub(super) fn sample(&self, percent: u8) -> Result<HashMap<Vec<u8>, String>, Failed> {
        let mut statistics = HashMap::new();
        if percent == 0 || self.candidates.is_empty() {
            return Ok(statistics);
        }
        let planner = self.planner.database();
        planner.execute("ANALYZE; DELETE FROM sqlite_stat1")?;
        for (table, _) in &self.tables {
            for index in planner.index_shapes(table)? {
                if let Some(statistic) = self.measure(table, &index, percent)? {
                    let row = [
                        Value::Text(table),
                        Value::Text(&index.name),
                        Value::text(&statistic),
                    ];
                    planner.rows("INSERT INTO sqlite_stat1 VALUES(?,?,?)", &row, |_| ())?;
                    statistics.insert(index.name, statistic);
                }
            }
        }
        planner.execute("ANALYZE sqlite_schema")?;
        Ok(statistics)
    }

    /// The sample's rows, then the rows that share a value of each prefix of the key, on average.
    fn measure(
        &self,
        table: &[u8],
        index: &IndexShape,
        percent: u8,
    ) -> Result<Option<String>, Failed> {
        let key = || index.columns.iter().filter(|column| column.is_key);
        if index.is_partial || key().any(|column| column.source == KeySource::Expression) {
            return Ok(None);
        }
        let terms: Vec<_> = key()
            .map(|it| sql!(quote_name(&it.name), " COLLATE ", quote_name(&it.collation)))
            .collect();
        // Every so many rows rather than at random, so that the advice is the same each time.
        let sample = sql!(
            " FROM (SELECT *, row_number() OVER () - 1 AS \"row number\" FROM main.",
            quote_name(table),
            format!(") WHERE \"row number\" * {percent} % 100 < {percent}")
        );
        let count = |rows: Vec<u8>| {
            self.database
                .integer(sql!("SELECT count(*)", rows))
                .map(Option::unwrap_or_default)
        };
        let rows = count(sample.clone())?;
        let mut statistic = rows.to_string();
        for length in 1..=terms.len() {
            let distinct = count(sql!(
                " FROM (SELECT DISTINCT ",
                terms[..length].join(&b','),
                sample,
                ")"
            ))?;
            statistic += &format!(" {}", (rows + distinct / 2) / distinct.max(1));
        }
        Ok((rows > 0).then_some(statistic))
    }

    /// The steps of the plan for `query`, with the candidates in place.
    pub(super) fn plan(&self, query: &[u8]) -> Result<Vec<Vec<u8>>, Failed> {
        let mut plan = self.planner.prepare(&sql!("EXPLAIN QUERY PLAN ", query))?;
        let mut steps = Vec::new();
        while plan.step()? {
            steps.push(plan.value(3).bytes().to_vec());
        }
        steps.retain(|step| !step.starts_with(b"-"));
        Ok(steps)
    }
}
