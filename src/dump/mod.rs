//! A database as the SQL that builds it again, and the other ways to copy one.

pub(crate) mod copy;
pub(crate) mod hexdb;
pub(crate) mod recover;
mod salvage;
mod script;

use std::collections::HashSet;
use std::io::Write;

pub(crate) use salvage::is_malformed;
pub(crate) use script::{BEGIN, DEFENSIVE_WARNING, definition, for_a_shell};

use self::salvage::{Losses, despite_damage, is_unreadable, salvage};
use self::script::schema_entry;
use crate::engine::Database;
use crate::error::{Failed, unless_stopped};
use crate::guard::Guard;
use crate::render::{Format, insert_rows};
use crate::rows::{Column, RowSink, Value};
use crate::schema::{Kind, Object, Rowid, Schema, Table, identifier};
use crate::sql::sql;

#[derive(Debug, Default)]
pub(crate) struct Options {
    pub data_only: bool,
    pub without_internal_tables: bool,
    pub preserve_rowids: bool,
    /// Spend a pass on knowing the total, for a person who watches the progress.
    pub counts_rows_first: bool,
    /// `LIKE` patterns for the names of the objects. With none, all are dumped.
    pub patterns: Vec<Vec<u8>>,
}

/// Writes all that can be read. Only a whole dump ends in `COMMIT;`.
pub(crate) fn dump(
    database: &Database,
    options: &Options,
    format: &Format,
    out: &mut (dyn Write + Send),
) -> Result<(), Failed> {
    let mut dump = Dump {
        database,
        options,
        format,
        out,
        rows: 0,
        expected_rows: 0,
        schema_is_writable: false,
        counters_have_moved: false,
    };
    despite_damage(database, b"main", |losses| dump.run(losses))
}

struct Dump<'a> {
    database: &'a Database,
    options: &'a Options,
    format: &'a Format,
    out: &'a mut (dyn Write + Send),
    rows: u64,
    /// 0 if unknown.
    expected_rows: u64,
    schema_is_writable: bool,
    /// Restoring the rows so far sets an autoincrement counter.
    counters_have_moved: bool,
}

impl Dump<'_> {
    fn run(&mut self, mut losses: Losses) -> Result<(), Failed> {
        let database = self.database;
        let read = || Ok((database.snapshot(b"main")?, Schema::main(database)?));
        let (_snapshot, schema) = match read() {
            Ok(read) => read,
            Err(failed) => return self.without_schema(failed),
        };
        let objects = chosen(&schema, &self.options.patterns)?;
        if self.options.counts_rows_first {
            self.expected_rows = rows_in(database, &objects);
        }
        if objects.iter().any(|object| object.is_virtual()) {
            self.write(DEFENSIVE_WARNING)?;
        }
        self.structure(BEGIN)?;
        let written = self.objects(&schema, &objects, &mut losses);
        let hint = "The dump holds the rows that could be read, and does not commit. \
                    .recover may find more.";
        match written.and(losses.into_result(hint)) {
            Ok(()) => self.structure("COMMIT;\n"),
            Err(failed) => {
                // The output may be the very thing that failed.
                let _ = self.structure("ROLLBACK;\n");
                Err(failed)
            }
        }
    }

    /// Reports a schema that cannot be read as sqlite3 does.
    fn without_schema(&mut self, failed: Failed) -> Result<(), Failed> {
        let is_plain = !failed.is_stop() && failed.hint().is_none();
        let Some(code) = failed.primary_code().filter(|_| is_plain) else {
            return Err(failed);
        };
        self.structure(BEGIN)?;
        self.write(format!("/**** ERROR: ({code}) {failed} *****/\n"))?;
        self.structure("ROLLBACK; -- due to errors\n")?;
        Err(Failed::new(failed.kind(), format!("sql error: {failed} ({code})")).bare())
    }

    fn objects(
        &mut self,
        schema: &Schema,
        objects: &[&Object],
        losses: &mut Losses,
    ) -> Result<(), Failed> {
        // The settings belong to the database as a whole.
        for (name, value) in schema.settings()? {
            if value != 0 && self.options.patterns.is_empty() {
                self.structure(format!("PRAGMA {name}={value};\n"))?;
            }
        }
        let indexed = schema.indexed_by_rowid(objects);
        for object in objects {
            self.database.guard().check()?;
            if object.kind != Kind::Table {
                self.structure(definition(object))?;
            } else if let Err(failed) = self.table(object, indexed.contains(&*object.name)) {
                losses.note(&sql!("table ", identifier(&object.name)), failed)?;
            }
        }
        match self.schema_is_writable {
            true => self.write("PRAGMA writable_schema=OFF;\n"),
            false => Ok(()),
        }
    }

    /// `is_indexed` says that a full-text index may refer to its rowids.
    fn table(&mut self, table: &Object, is_indexed: bool) -> Result<(), Failed> {
        if table.is_internal() {
            return self.internal_table(table);
        }
        if table.is_virtual() && !self.options.data_only {
            self.make_schema_writable()?;
            return self.write(for_a_shell(&schema_entry(table)));
        }
        let create = definition(table);
        // sqlite3 does this for a name in quotes, such as a shadow table has.
        self.structure(match create.strip_prefix(b"CREATE TABLE ") {
            Some(rest @ [b'"' | b'\'', ..]) => sql!("CREATE TABLE IF NOT EXISTS ", rest),
            _ => create,
        })?;
        let before = self.rows;
        // A virtual table's rowids are in its shadow tables.
        self.rows_of(table, is_indexed && !table.is_virtual())?;
        self.counters_have_moved |= self.rows > before && table.has_keyword("AUTOINCREMENT");
        Ok(())
    }

    fn internal_table(&mut self, table: &Object) -> Result<(), Failed> {
        let has_counters = || self.database.integer("SELECT 1 FROM main.sqlite_sequence");
        if self.options.without_internal_tables {
            return Ok(());
        } else if table.is_statistics() {
            self.structure("ANALYZE sqlite_schema;\n")?;
        } else if table.is_counters() && (self.counters_have_moved || has_counters()?.is_some()) {
            self.make_schema_writable()?;
            self.write("CREATE TABLE IF NOT EXISTS sqlite_sequence(name,seq);\n")?;
            self.write("DELETE FROM sqlite_sequence;\n")?;
        } else {
            return Ok(());
        }
        self.rows_of(table, false)
    }

    fn rows_of(&mut self, object: &Object, is_indexed: bool) -> Result<(), Failed> {
        let (database, guard, before) = (self.database, self.database.guard(), self.rows);
        let table = Table::read(database, b"main", &object.name)?;
        let needs_rowids = self.options.preserve_rowids
            || is_indexed && unless_stopped(keeps_its_rowids(database, &table))? != Some(true);
        let with_rowid = table.names_with_rowid();
        let (target, columns) = match needs_rowids {
            true => (table.insert_target(&with_rowid), with_rowid),
            false => (
                sql!("INTO ", table.sql_name(), " VALUES"),
                table.plain_names(),
            ),
        };
        let mut query = database.prepare(table.select(&columns))?;
        let head = for_a_shell(&sql!("INSERT ", target));
        let mut inserts = insert_rows(head, self.format, self.out, guard);
        inserts.begin(&query.columns())?;
        let mut sink = Counted {
            sink: &mut inserts,
            rows: &mut self.rows,
            expected_rows: self.expected_rows,
            guard,
        };
        let read = query.stream(&mut sink).map(drop).or_else(|failed| {
            if is_unreadable(&failed) && !object.is_virtual() {
                let taken = *sink.rows - before;
                salvage(database, &table, &columns, taken, &mut |row| sink.row(row))?;
            }
            Err(failed)
        });
        read.and(inserts.finish())
    }

    fn make_schema_writable(&mut self) -> Result<(), Failed> {
        match std::mem::replace(&mut self.schema_is_writable, true) {
            true => Ok(()),
            false => self.write("PRAGMA writable_schema=ON;\n"),
        }
    }

    /// Writes what `--data-only` leaves out.
    fn structure(&mut self, text: impl AsRef<[u8]>) -> Result<(), Failed> {
        match self.options.data_only {
            true => Ok(()),
            false => self.write(text),
        }
    }

    fn write(&mut self, text: impl AsRef<[u8]>) -> Result<(), Failed> {
        Ok(self.out.write_all(text.as_ref())?)
    }
}

/// The objects that the patterns name, with the tables of their virtual tables, in dump order.
fn chosen<'a>(schema: &'a Schema, patterns: &[Vec<u8>]) -> Result<Vec<&'a Object>, Failed> {
    let mut objects: Vec<_> = schema.objects.iter().collect();
    if !patterns.is_empty() {
        let like = r"SELECT 1 WHERE ?1 LIKE ?2 ESCAPE '\'";
        let mut like = schema.database.prepare(like)?;
        let mut named = HashSet::new();
        for object in &schema.objects {
            for pattern in patterns {
                like.bind_all(&[Value::Text(&object.name), Value::Text(pattern)])?;
                named.extend(like.step()?.then_some(&object.name[..]));
                like.reset();
            }
        }
        let is_owner = |name: &[u8]| {
            let table = || schema.find(Kind::Table, name);
            named.contains(name) && table().is_some_and(Object::is_virtual)
        };
        objects.retain(|Object { name, .. }| {
            named.contains(&name[..])
                || memchr::memchr_iter(b'_', name).any(|at| is_owner(&name[..at]))
        });
    }
    objects.sort_by_key(|object| (object.kind, object.is_counters()));
    Ok(objects)
}

/// Whether the rows get their rowids again when they are inserted without them, in dump order.
fn keeps_its_rowids(database: &Database, table: &Table) -> Result<bool, Failed> {
    if table.rowid != Rowid::Hidden {
        return Ok(true);
    }
    let mut rows = database.prepare(table.select(&table.names_with_rowid()))?;
    let mut rowids = 1..;
    while rows.step()? {
        if rows.value(0).integer() != rowids.next() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// A table that cannot be counted adds nothing: dumping it tells why.
fn rows_in(database: &Database, objects: &[&Object]) -> u64 {
    let count = |table: &&Object| {
        database.guard().check().ok()?;
        // The condition makes the count a loop that a cancel can stop.
        let rows = sql!("main.", identifier(&table.name), " WHERE 1");
        database.integer(sql!("SELECT count(*) FROM ", rows)).ok()?
    };
    let tables = objects.iter().filter(|object| object.is_stored_table());
    tables.filter_map(count).map(i64::unsigned_abs).sum()
}

/// Counts the rows of a sink that its owner begins and finishes, since salvaged rows may follow.
struct Counted<'a> {
    sink: &'a mut dyn RowSink,
    rows: &'a mut u64,
    expected_rows: u64,
    guard: &'a Guard,
}

impl RowSink for Counted<'_> {
    fn begin(&mut self, _: &[Column]) -> Result<(), Failed> {
        Ok(())
    }

    fn row(&mut self, row: &[Value<'_>]) -> Result<(), Failed> {
        *self.rows += 1;
        if self.rows.is_multiple_of(1024) {
            self.guard.report_progress(*self.rows, self.expected_rows);
        }
        self.sink.row(row)
    }

    fn flush(&mut self) -> Result<(), Failed> {
        self.sink.flush()
    }

    fn finish(&mut self) -> Result<(), Failed> {
        Ok(())
    }
}
