//! Runs the statements of an undo, and for `.undo --sql` also writes them as a script.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;

use crate::engine::{Database, Statement};
use crate::error::Failed;
use crate::os::bytes_of;
use crate::render::fit::one_line;
use crate::render::sql_literal;
use crate::rows::Value;
use crate::schema::{Kind, Object, Schema, identifier};
use crate::sql::{TokenKind, quote_text, sql, tokens};
use crate::undo::layout::{Place, next_packed};
use crate::undo::record::TableName;
use crate::undo::refusal;

const MOST_STATEMENTS: usize = 256;

pub(super) struct Runner<'a> {
    pub database: &'a Database,
    statements: HashMap<Vec<u8>, Statement<'a>>,
    script: Option<&'a mut dyn Write>,
    /// The script has turned defensive mode off.
    is_defenceless: bool,
    /// The statements that bring back the triggers which the script has dropped, by their table.
    suspended: BTreeMap<TableName, Vec<Vec<u8>>>,
}

impl<'a> Runner<'a> {
    pub fn begin(
        database: &'a Database,
        script: Option<&'a mut dyn Write>,
        schemas: &BTreeMap<Place, Vec<u8>>,
    ) -> Result<Self, Failed> {
        let mut runner = Self {
            database,
            statements: HashMap::new(),
            script,
            is_defenceless: false,
            suspended: BTreeMap::new(),
        };
        for (place, schema) in schemas {
            if let Place::File(path) = place {
                runner.print(&sql!(
                    "ATTACH ",
                    quote_text(bytes_of(path)),
                    " AS ",
                    identifier(schema)
                ))?;
            }
        }
        runner.print(b"PRAGMA foreign_keys=OFF")?;
        runner.print(b"BEGIN")?;
        Ok(runner)
    }

    pub fn is_printing(&self) -> bool {
        self.script.is_some()
    }

    fn write(&mut self, line: &[u8]) -> Result<(), Failed> {
        Ok(self
            .script
            .as_mut()
            .map_or(Ok(()), |script| script.write_all(&sql!(line, "\n")))?)
    }

    fn print(&mut self, statement: &[u8]) -> Result<(), Failed> {
        // A definition may end in a comment.
        let ends_in_comment = tokens(statement)
            .last()
            .is_some_and(|it| it.kind == TokenKind::Comment);
        self.write(&sql!(statement, if ends_in_comment { "\n;" } else { ";" }))
    }

    pub fn comment(&mut self, text: &str) -> Result<(), Failed> {
        self.write(&sql!("-- Left out: ", one_line(text.as_bytes())))
    }

    fn statement(
        &mut self,
        sql: &[u8],
        values: &[Value<'_>],
    ) -> Result<&mut Statement<'a>, Failed> {
        if !self.statements.contains_key(sql) {
            if self.statements.len() == MOST_STATEMENTS {
                self.statements.clear();
            }
            self.statements
                .insert(sql.to_vec(), self.database.prepare(sql)?);
        }
        let statement = self
            .statements
            .get_mut(sql)
            .ok_or_else(|| refusal("no statement"))?;
        statement.bind_all(values).map(|()| statement)
    }

    /// The first row of a query, packed.
    pub fn row(&mut self, query: &[u8], values: &[Value<'_>]) -> Result<Option<Vec<u8>>, Failed> {
        let (statement, mut row) = (self.statement(query, values)?, Vec::new());
        let has_row = next_packed(statement, &mut row);
        statement.reset();
        Ok(has_row?.then_some(row))
    }

    /// Runs a statement that is likely to run again. Each `?` in it takes one of `values`.
    pub fn run(&mut self, sql: &[u8], values: &[Value<'_>]) -> Result<(), Failed> {
        self.statement(sql, values)?.run()?;
        if !self.is_printing() {
            return Ok(());
        }
        let (mut text, mut values) = (Vec::new(), values.iter());
        for token in tokens(sql) {
            match token.is("?").then(|| values.next()).flatten() {
                Some(&value) => sql_literal(&mut text, value),
                None => text.extend(token.text),
            }
        }
        self.print(&text)
    }

    /// Runs a definition or a pragma. Only the first statement in `sql` counts.
    pub fn define(&mut self, sql: &[u8]) -> Result<(), Failed> {
        self.statements.clear();
        self.database.prepare(sql)?.run()?;
        self.print(sql)
    }

    /// Call it before writing to a shadow table or the schema table.
    pub fn lower_defences(&mut self) -> Result<(), Failed> {
        match std::mem::replace(&mut self.is_defenceless, true) {
            true => Ok(()),
            false => self.write(b".dbconfig defensive off"),
        }
    }

    /// Makes SQLite read the schema again, and virtual tables their shadow tables.
    pub fn reload(&mut self) -> Result<(), Failed> {
        self.define(b"PRAGMA writable_schema=RESET")
    }

    /// No SQL turns triggers off, so the script drops those of a table that it writes to.
    pub fn suspend_triggers(&mut self, schema: &[u8], table: &[u8]) -> Result<(), Failed> {
        let key = (schema.to_vec(), table.to_vec());
        if !self.is_printing() || self.suspended.contains_key(&key) {
            return Ok(());
        }
        let (objects, mut definitions) = (Schema::read(self.database, schema)?, Vec::new());
        let table = objects.find(Kind::Table, table);
        for trigger in table
            .iter()
            .flat_map(|table| objects.on(table, Kind::Trigger))
        {
            self.print(&sql!(
                "DROP TRIGGER ",
                identifier(schema),
                ".",
                identifier(&trigger.name)
            ))?;
            definitions.push(self.definition(schema, trigger));
        }
        self.suspended.insert(key, definitions);
        Ok(())
    }

    pub fn resume_triggers(&mut self) -> Result<(), Failed> {
        let mut definitions = std::mem::take(&mut self.suspended).into_values().flatten();
        definitions.try_for_each(|definition| self.print(&definition))
    }

    /// The statement that creates `object` in `schema`.
    pub fn definition(&self, schema: &[u8], object: &Object) -> Vec<u8> {
        let name = object
            .words()
            .skip_while(|word| !word.is(object.kind.keyword()))
            .nth(1);
        match name.filter(|_| schema != b"main" || !self.is_printing()) {
            Some(name) => sql!(
                object.sql[..name.start],
                identifier(schema),
                ".",
                object.sql[name.start..]
            ),
            None => object.sql.clone(),
        }
    }

    pub fn finish(&mut self) -> Result<(), Failed> {
        self.print(b"COMMIT")
    }
}
