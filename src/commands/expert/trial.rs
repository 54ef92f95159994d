//! Two empty copies of the schema: one that notes what queries ask for, one to try indexes on.

use std::collections::HashMap;

use super::candidates::{Candidate, keys};
use super::probe::Probe;
use crate::engine::{Database, ScratchSchema, Switch};
use crate::error::{Failed, unless_stopped};
use crate::extensions;
use crate::rows::Value;
use crate::schema::{Index, IndexColumn, KeyPart, KeySource, Kind, Object, Schema, Table, listed};
use crate::sql::{quote_name, sql, tokens};

pub(super) struct Trial<'a> {
    schema: Schema<'a>,
    planner: ScratchSchema,
    probe: Probe,
    /// The tables of the probe, in its order.
    tables: Vec<Table>,
    pub candidates: Vec<Candidate>,
}

impl<'a> Trial<'a> {
    pub fn new(database: &'a Database) -> Result<Self, Failed> {
        let schema = Schema::main(database)?;
        let scratch = || {
            let scratch = ScratchSchema::new(database.guard())?;
            extensions::register(scratch.database(), std::io::sink())?;
            Ok::<_, Failed>(scratch)
        };
        let (planner, probe) = (scratch()?, Probe::new(scratch()?)?);
        planner.database().switch(Switch::TriggerPlans, Some(true));
        let mut objects = Vec::from_iter(schema.objects.iter().filter(|it| !it.is_internal()));
        // Virtual tables come first, since they create tables of their own.
        objects.sort_by_key(|object| (object.kind, !object.is_virtual()));
        let mut tables = Vec::new();
        for object in objects {
            let is_copied = unless_stopped(planner.define(&object.sql))?.is_some();
            if object.is_stored_table() && is_copied {
                let table = Table::read(planner.database(), b"main", &object.name)?;
                unless_stopped(probe.add_table(&table))?;
                tables.push(table);
            } else if object.kind == Kind::View || object.is_virtual() {
                unless_stopped(probe.scratch.define(&object.sql))?;
            }
        }
        Ok(Self {
            schema,
            planner,
            probe,
            tables,
            candidates: Vec::new(),
        })
    }

    /// The indexes of `table`, with the candidates so far.
    fn indexes(&self, table: &Table) -> Result<Vec<Index>, Failed> {
        Index::read_all(self.planner.database(), b"main", &table.name)
    }

    fn is_taken(&self, name: &[u8]) -> bool {
        let is_defined = |&kind| self.schema.find(kind, name).is_some();
        let is_candidate = |it: &Candidate| it.name.eq_ignore_ascii_case(name);
        Kind::ALL.iter().any(is_defined) || self.candidates.iter().any(is_candidate)
    }

    /// The statements in `text`, each known to compile.
    pub fn split<'t>(&self, mut text: &'t [u8]) -> Result<Vec<&'t [u8]>, Failed> {
        let mut queries = Vec::new();
        while tokens(text).any(|token| !token.is_blank() && !token.is(";")) {
            let (query, rest) = text.split_at(self.planner.prepare(text)?.sql().len());
            queries.push(query);
            text = rest;
        }
        Ok(queries)
    }

    /// Creates every index that some way of running the queries could use.
    pub fn propose(&mut self, queries: &[&[u8]]) -> Result<(), Failed> {
        for query in queries {
            // A virtual table cannot return what it changes, and that has no bearing on the plan.
            let returning = tokens(query).find(|token| token.is("RETURNING"));
            let query_proper = &query[..returning.map_or(query.len(), |token| token.start)];
            unless_stopped(self.probe.scratch.prepare(query_proper))?;
            self.probe_triggers(query)?;
        }
        for scan in self.probe.take_scans().iter().rev() {
            let table = &self.tables[scan.table];
            for key in keys(scan, table) {
                if self.indexes(table)?.iter().any(|it| key.is_served_by(it)) {
                    continue;
                }
                let candidate = key.candidate(table, |name| self.is_taken(name));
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
            if let Some(trigger) = name.and_then(|name| self.schema.find(Kind::Trigger, name)) {
                unless_stopped(self.probe_trigger(trigger))?;
            }
        }
        Ok(())
    }

    /// A virtual table can have no trigger, so a view with the same columns carries this one.
    fn probe_trigger(&self, trigger: &Object) -> Result<(), Failed> {
        let mut words = trigger.words().skip_while(|word| !word.is("ON"));
        let body = words.find(|word| word.is("WHEN") || word.is("BEGIN"));
        let body = &trigger.sql[body.map_or(0, |word| word.start)..];
        let table = Table::read(self.planner.database(), b"main", &trigger.parent)?;
        let mut names = Vec::from_iter(table.columns.iter().map(|it| quote_name(&it.name)));
        names.extend(table.rowid_name().map(|_| b"rowid".to_vec()));
        let columns = listed(names.iter().map(|name| sql!("NULL AS ", name)), ",");
        let (scratch, host) = (&self.probe.scratch, "\"trigger host\" ");
        scratch.define(&sql!("DROP VIEW IF EXISTS temp.", host))?;
        scratch.define(&sql!("CREATE TEMP VIEW ", host, "AS SELECT ", columns))?;
        let create = "CREATE TEMP TRIGGER fired INSTEAD OF UPDATE ON ";
        scratch.define(&sql!(create, host, body))?;
        let update = sql!("UPDATE ", host, "SET ", names[0], "=NULL");
        scratch.prepare(&update).map(drop)
    }

    /// Gives the planner statistics from `percent` of the real rows, and returns them by index.
    pub fn sample(&self, percent: u8) -> Result<HashMap<Vec<u8>, String>, Failed> {
        let mut statistics = HashMap::new();
        if percent == 0 || self.candidates.is_empty() {
            return Ok(statistics);
        }
        let planner = self.planner.database();
        planner.execute("ANALYZE; DELETE FROM sqlite_stat1")?;
        for table in &self.tables {
            for index in self.indexes(table)? {
                if let Some(statistic) = self.measure(table, &index, percent)? {
                    let row = [&table.name, &index.name, statistic.as_bytes()].map(Value::Text);
                    planner.rows("INSERT INTO sqlite_stat1 VALUES(?,?,?)", &row, |_| ())?;
                    statistics.insert(index.name, statistic);
                }
            }
        }
        planner.execute("ANALYZE sqlite_schema")?;
        Ok(statistics)
    }

    /// The sample's rows, then the rows that share a value of each prefix of the key, on average.
    fn measure(&self, table: &Table, index: &Index, percent: u8) -> Result<Option<String>, Failed> {
        if index.is_partial || index.key().any(|it| it.source == KeySource::Expression) {
            return Ok(None);
        }
        let term = |it: &IndexColumn| KeyPart::new(quote_name(&it.name), it).collated();
        let terms = Vec::from_iter(index.key().map(term));
        // Every so many rows rather than at random, so that the advice is the same each time.
        let numbered = table.select(&[b"*, row_number() OVER () - 1 AS \"row number\"".into()]);
        let filter = format!(" WHERE \"row number\" * {percent} % 100 < {percent}");
        let count = |columns: Vec<u8>| {
            let sample = sql!("SELECT ", columns, " FROM (", numbered, ")", filter);
            let count = sql!("SELECT count(*) FROM (", sample, ")");
            Ok::<_, Failed>(self.schema.database.integer(count)?.unwrap_or(0))
        };
        let rows = count(sql!("1"))?;
        let mut statistic = rows.to_string();
        for length in 1..=terms.len() {
            let distinct = count(sql!("DISTINCT ", terms[..length].join(&b',')))?;
            statistic += &format!(" {}", (rows + distinct / 2) / distinct.max(1));
        }
        Ok((rows > 0).then_some(statistic))
    }

    /// The steps of the plan for `query`, with the candidates in place.
    pub fn plan(&self, query: &[u8]) -> Result<Vec<Vec<u8>>, Failed> {
        let mut plan = self.planner.prepare(&sql!("EXPLAIN QUERY PLAN ", query))?;
        let mut steps = Vec::new();
        while plan.step()? {
            steps.push(plan.value(3).bytes().to_vec());
        }
        steps.retain(|step| !step.starts_with(b"-"));
        Ok(steps)
    }
}
