//! What an `INSERT` of several rows would do, as its bytecode tells.

use crate::db::Database;
use crate::error::Failed;
use crate::sql::{quote_name, sql};

/// Below this, `max_page_count` has been set, and it matters at which row the database is full.
const USUAL_MOST_PAGES: i64 = 1 << 30;

struct Instruction {
    opcode: String,
    operands: [i64; 2],
}

pub(super) struct Program(Vec<Instruction>);

impl Program {
    pub fn of(database: &Database, insert: &[u8]) -> Result<Self, Failed> {
        let instructions = database.rows(sql!("EXPLAIN ", insert), &[], |row| Instruction {
            opcode: row.value(1).lossy().into_owned(),
            operands: [2, 3].map(|index| row.value(index).integer().unwrap_or(0)),
        });
        instructions.map(Self)
    }

    fn operands_of(&self, opcodes: &[&str]) -> impl Iterator<Item = [i64; 2]> {
        let found = self
            .0
            .iter()
            .filter(|step| opcodes.contains(&&*step.opcode));
        found.map(|step| step.operands)
    }

    fn has(&self, opcodes: &[&str]) -> bool {
        self.operands_of(opcodes).next().is_some()
    }

    /// The engine keeps the means to undo a statement only if a constraint may abort it.
    pub fn is_journalled(&self) -> bool {
        const ABORT: i64 = 2;
        self.operands_of(&["Halt", "HaltIfNull"])
            .any(|[_, action]| action == ABORT)
    }

    pub fn fills_an_index(&self) -> bool {
        self.has(&["IdxInsert"])
    }

    /// Whether it does just what its rows would do one by one, or else fails without a trace.
    pub fn is_all_or_nothing(&self, database: &Database) -> Result<bool, Failed> {
        // Triggers, virtual tables, foreign keys, and functions that can see what came before.
        let is_observed = self.has(&["Program", "VUpdate", "FkCounter", "Function"]);
        let may_fail = self.has(&["TypeCheck", "MustBeInt", "PureFunc"]);
        if is_observed || may_fail && !self.is_journalled() {
            return Ok(false);
        }
        let written = self
            .operands_of(&["Transaction"])
            .find(|&[_, writes]| writes != 0);
        let schema =
            written.and_then(|[number, _]| database.schemas().into_iter().nth(number as usize));
        let Some(pragma) = schema.map(|schema| sql!("PRAGMA ", quote_name(schema), ".")) else {
            return Ok(false);
        };
        let is_off = database.rows(sql!(pragma, "journal_mode"), &[], |row| {
            row.value(0).bytes() == b"off"
        })?;
        let most_pages = database.integer(sql!(pragma, "max_page_count"))?;
        Ok(is_off == [false] && most_pages >= Some(USUAL_MOST_PAGES))
    }
}
