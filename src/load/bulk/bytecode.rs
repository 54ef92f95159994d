//! Reads an INSERT's bytecode, to learn what it does beyond storing a row. `fast_path/tests.rs` checks
//! the answers for each kind of table, since opcodes can change with SQLite's version.

use crate::engine::Database;
use crate::error::Failed;
use crate::rows::Value;

/// Functions whose answer depends on the statements before.
const COUNTER_FUNCTIONS: [&[u8]; 3] = [b"changes(", b"total_changes(", b"last_insert_rowid("];

struct Instruction {
    opcode: String,
    p1: i64,
    p2: i64,
    p4: Vec<u8>,
    comment: Vec<u8>,
}

pub(super) struct Bytecode(Vec<Instruction>);

impl Bytecode {
    pub fn of(database: &Database, statement: &[u8]) -> Result<Self, Failed> {
        // `EXPLAIN` would set `changes()` to 0.
        let query = "SELECT opcode, p1, p2, p4, comment FROM bytecode(?1)";
        let instructions = database.rows(query, &[Value::Text(statement)], |row| Instruction {
            opcode: row.value(0).lossy().into_owned(),
            p1: row.value(1).integer().unwrap_or(0),
            p2: row.value(2).integer().unwrap_or(0),
            p4: row.value(3).bytes().to_vec(),
            comment: row.value(4).bytes().to_vec(),
        });
        instructions.map(Self)
    }

    fn all(&self, opcodes: &[&str]) -> impl Iterator<Item = &Instruction> {
        self.0
            .iter()
            .filter(|step| opcodes.contains(&&*step.opcode))
    }

    fn has(&self, opcodes: &[&str]) -> bool {
        self.all(opcodes).next().is_some()
    }

    /// Whether no trigger, virtual table, foreign key or function can see the rows come in.
    pub fn is_unobserved(&self) -> bool {
        let reads_a_counter = |call: &Instruction| {
            COUNTER_FUNCTIONS
                .iter()
                .any(|name| call.p4.starts_with(name))
        };
        !self.has(&["Program", "VUpdate", "FkCounter"])
            && !self.all(&["Function", "PureFunc"]).any(reads_a_counter)
    }

    /// Whether SQLite can roll back this statement without the rest of the transaction.
    pub fn has_statement_journal(&self) -> bool {
        self.all(&["Transaction"])
            .any(|step| step.comment == b"usesStmtJournal=1")
    }

    /// Whether it can fail in a way that OR FAIL does not cover. A mistyped rowid is checked apart.
    pub fn may_abort(&self) -> bool {
        self.calls_functions() || self.has(&["TypeCheck", "Concat"])
    }

    pub fn calls_functions(&self) -> bool {
        self.has(&["Function", "PureFunc"])
    }

    pub fn fills_an_index(&self) -> bool {
        self.has(&["IdxInsert"])
    }

    pub fn counts_for_autoincrement(&self) -> bool {
        self.has(&["MemMax"])
    }

    pub fn reads_only_the_rowid(&self) -> bool {
        self.has(&["Rowid"]) && !self.has(&["Column"])
    }

    /// The number of the schema that it writes to.
    pub fn schema(&self) -> Option<usize> {
        let written = self.all(&["Transaction"]).find(|step| step.p2 != 0)?;
        usize::try_from(written.p1).ok()
    }

    /// Which parameter of a one-row statement, counting from 0, becomes the rowid.
    pub fn rowid_parameter(&self) -> Option<usize> {
        let register = self.all(&["MustBeInt"]).next()?.p1;
        let loaded = self.all(&["Variable"]).find(|step| step.p2 == register)?;
        usize::try_from(loaded.p1 - 1).ok()
    }

    pub fn writes_a_rowid_table(&self) -> bool {
        self.has(&["NewRowid"])
    }

    pub fn takes_a_rowid(&self) -> bool {
        self.has(&["MustBeInt"])
    }
}
