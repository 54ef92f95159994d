//! A database as the SQL that builds it again.

pub(crate) mod copy;
mod full_text;
pub(crate) mod hexdb;
mod object;
pub(crate) mod recover;
mod salvage;
mod script;
mod table;

use std::collections::HashSet;
use std::io::Write;

pub(crate) use full_text::Content;
pub(crate) use object::{Kind, Object};
pub(crate) use salvage::{despite_damage, is_malformed, salvage};
pub(crate) use script::{DEFENSIVE_WARNING, definition, for_a_shell, schema_entry};
pub(crate) use table::{KeyColumn, Rowid, Table, current_row, listed, spelled};

use crate::engine::Database;
use crate::error::{Failed, FailureKind, unless_stopped};
use crate::guard::Guard;
use crate::render::Format;
use crate::rows::{Column, RowSink, Value};
use crate::sql::{quote_text, sql};

/// Pragmas of the header that belong to the application.
pub(crate) const SETTINGS: [&str; 2] = ["user_version", "application_id"];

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
        indexed_by_rowid: HashSet::new(),
        losses: Losses::default(),
    };
    despite_damage(database, b"main", |damage| dump.run(damage))
}

/// What could not be read, while the work went on.
#[derive(Default)]
pub(crate) struct Losses(Option<Failed>);

impl Losses {
    /// Notes that `part` could not be read. A failure that must end the work is handed back.
    pub fn note(&mut self, part: &[u8], failed: Failed) -> Result<(), Failed> {
        let is_from_engine = failed.engine_code().is_some();
        if failed.is_stop() || !is_from_engine {
            return Err(failed);
        }
        let part = String::from_utf8_lossy(part);
        let earlier = self
            .0
            .take()
            .map(|earlier| format!("{earlier}\nError: "))
            .unwrap_or_default();
        self.0 = Some(Failed::new(
            failed.kind(),
            format!("{earlier}cannot read all of {part}: {failed}"),
        ));
        Ok(())
    }

    pub fn into_result(self, hint: &str) -> Result<(), Failed> {
        self.0.map_or(Ok(()), |failed| Err(failed.with_hint(hint)))
    }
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
    indexed_by_rowid: HashSet<Vec<u8>>,
    losses: Losses,
}

impl Dump<'_> {
    fn run(&mut self, damage: Option<Failed>) -> Result<(), Failed> {
        let database = self.database;
        let snapshot = database.snapshot(b"main");
        let chosen =
            snapshot.and_then(|snapshot| Ok((snapshot, chosen(database, &self.options.patterns)?)));
        let (_snapshot, objects) = match chosen {
            Ok(chosen) => chosen,
            Err(failed) => return self.without_schema(failed),
        };
        if let Some(damage) = damage {
            self.losses.note(b"the database", damage)?;
        }
        if self.options.counts_rows_first {
            self.expected_rows = rows_in(database, &objects);
        }
        if objects.iter().any(Object::is_virtual) {
            self.write(DEFENSIVE_WARNING)?;
        }
        self.begin()?;
        self.indexed_by_rowid = full_text::indexed_by_rowid(&objects);
        let written = self.settings().and_then(|()| self.objects(&objects));
        let hint = "The dump holds the rows that could be read, and does not commit. \
                    .recover may find more.";
        match written.and(std::mem::take(&mut self.losses).into_result(hint)) {
            Ok(()) => self.frame("COMMIT;\n"),
            Err(failed) => {
                // The output may be the very thing that failed.
                let _ = self.frame("ROLLBACK;\n");
                Err(failed)
            }
        }
    }

    fn without_schema(&mut self, failed: Failed) -> Result<(), Failed> {
        let code = failed
            .primary_code()
            .filter(|_| !failed.is_stop() && failed.hint().is_none());
        let Some(code) = code else {
            return Err(failed);
        };
        self.begin()?;
        self.write(format!("/**** ERROR: ({code}) {failed} *****/\n"))?;
        self.frame("ROLLBACK; -- due to errors\n")?;
        Err(Failed::new(failed.kind(), format!("sql error: {failed} ({code})")).bare())
    }

    fn begin(&mut self) -> Result<(), Failed> {
        self.frame("PRAGMA foreign_keys=OFF;\nBEGIN TRANSACTION;\n")
    }

    /// They belong to the database as a whole, so a dump of some objects leaves them out.
    fn settings(&mut self) -> Result<(), Failed> {
        for name in SETTINGS {
            let value = self.database.integer(format!("PRAGMA main.{name}"))?;
            if let Some(value) = value.filter(|&it| it != 0 && self.options.patterns.is_empty()) {
                self.frame(format!("PRAGMA {name}={value};\n"))?;
            }
        }
        Ok(())
    }

    fn objects(&mut self, objects: &[Object]) -> Result<(), Failed> {
        for object in objects {
            self.database.guard().check()?;
            if object.kind != Kind::Table {
                self.frame(definition(object))?;
            } else if let Err(failed) = self.table(object) {
                self.losses
                    .note(&sql!("table ", spelled(&object.name)), failed)?;
            }
        }
        match self.schema_is_writable {
            true => self.write("PRAGMA writable_schema=OFF;\n"),
            false => Ok(()),
        }
    }

    fn table(&mut self, table: &Object) -> Result<(), Failed> {
        if table.is_internal() {
            return self.internal_table(table);
        }
        if table.is_virtual() && !self.options.data_only {
            self.make_schema_writable()?;
            return self.write(for_a_shell(&schema_entry(table)));
        }
        let create = definition(table);
        // So sqlite3 writes a name in quotes, as the tables of virtual tables have.
        match create.strip_prefix(b"CREATE TABLE ") {
            Some(rest @ [b'"' | b'\'', ..]) => {
                self.frame(sql!("CREATE TABLE IF NOT EXISTS ", rest))?
            }
            _ => self.frame(create)?,
        }
        let before = self.rows;
        self.rows_of(table)?;
        self.counters_have_moved |= self.rows > before && table.has_keyword("AUTOINCREMENT");
        Ok(())
    }

    fn internal_table(&mut self, table: &Object) -> Result<(), Failed> {
        let has_counters = || self.database.integer("SELECT 1 FROM main.sqlite_sequence");
        if self.options.without_internal_tables {
            return Ok(());
        } else if table.is_statistics() {
            self.frame("ANALYZE sqlite_schema;\n")?;
        } else if table.is_counters() && (self.counters_have_moved || has_counters()?.is_some()) {
            self.make_schema_writable()?;
            self.write("CREATE TABLE IF NOT EXISTS sqlite_sequence(name,seq);\n")?;
            self.write("DELETE FROM sqlite_sequence;\n")?;
        } else {
            return Ok(());
        }
        self.rows_of(table)
    }

    fn rows_of(&mut self, object: &Object) -> Result<(), Failed> {
        let (database, before) = (self.database, self.rows);
        let table = Table::read(database, &object.name)?;
        let needs_rowids = self.options.preserve_rowids
            || self.indexed_by_rowid.contains(&object.name)
                && matches!(table.rowid, Rowid::Hidden(_))
                && unless_stopped(is_numbered_in_order(database, &table))? != Some(true);
        let (columns, head) = if needs_rowids {
            let columns = table.columns_with_rowid();
            let head = table.insert_head(&columns);
            (columns, head)
        } else {
            (
                table.columns.clone(),
                sql!("INSERT INTO ", table.name, " VALUES"),
            )
        };
        let mut query = database.prepare(table.select(&columns))?;
        let guard = database.guard();
        let mut inserts =
            crate::render::insert_rows(for_a_shell(&head), self.format, self.out, guard);
        inserts.begin(&query.columns())?;
        let mut sink = Counted {
            sink: &mut inserts,
            rows: &mut self.rows,
            expected_rows: self.expected_rows,
            guard,
        };
        let read = query.stream(&mut sink).map(drop).or_else(|failed| {
            if failed.kind() == FailureKind::Corrupt && !object.is_virtual() {
                salvage(
                    database,
                    &table,
                    &columns,
                    *sink.rows - before,
                    &mut |row| sink.row(row),
                )?;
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
    fn frame(&mut self, text: impl AsRef<[u8]>) -> Result<(), Failed> {
        if self.options.data_only {
            Ok(())
        } else {
            self.write(text)
        }
    }

    fn write(&mut self, text: impl AsRef<[u8]>) -> Result<(), Failed> {
        Ok(self.out.write_all(text.as_ref())?)
    }
}

/// The objects that the patterns name, with the tables of their virtual tables, in dump order.
fn chosen(database: &Database, patterns: &[Vec<u8>]) -> Result<Vec<Object>, Failed> {
    let mut objects = Object::all(database)?;
    if !patterns.is_empty() {
        let like = |pattern| sql!("name LIKE ", quote_text(pattern), r" ESCAPE '\'");
        let condition = patterns
            .iter()
            .map(like)
            .collect::<Vec<_>>()
            .join(&b" OR "[..]);
        let named = Object::matching(database, &condition)?;
        let names: HashSet<_> = named.iter().map(|object| &object.name).collect();
        let owners: Vec<_> = named.iter().filter(|object| object.is_virtual()).collect();
        objects.retain(|object| {
            names.contains(&object.name) || owners.iter().any(|owner| object.is_named_after(owner))
        });
    }
    objects.sort_by_key(|object| (object.kind, object.is_counters()));
    Ok(objects)
}

/// Whether the rows get their rowids again when they are inserted in the order of a dump.
fn is_numbered_in_order(database: &Database, table: &Table) -> Result<bool, Failed> {
    let mut rows = database.prepare(table.select(&table.columns_with_rowid()))?;
    let mut rowids = 1..;
    while rows.step()? {
        if rows.value(0).integer() != rowids.next() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// A table that cannot be counted adds nothing: dumping it tells why.
fn rows_in(database: &Database, objects: &[Object]) -> u64 {
    // The condition makes the count a loop that a cancel can stop.
    let count = |table: &Object| {
        database.guard().check().ok()?;
        database
            .integer(sql!(
                "SELECT count(*) FROM main.",
                spelled(&table.name),
                " WHERE 1"
            ))
            .ok()?
    };
    let tables = objects
        .iter()
        .filter(|object| object.kind == Kind::Table && !object.is_virtual());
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
