//! Virtual tables without rows that record what the planner asks of them. `.expert` learns from
//! them which columns a query compares and sorts by.

use std::cell::RefCell;
use std::ffi::{CStr, CString};

use crate::engine::extend::{
    Argument, Comparison, Cursor, Extension, Form, Host, IndexPlan, Module, Reply, Trust,
    VirtualTable, fault,
};
use crate::engine::{ScratchSchema, sql_text};
use crate::error::Failed;
use crate::guard::Effects;
use crate::schema::{Storage, Table};
use crate::sql::{quote_name, sql};

/// A column, as a comparison or an ordering uses it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Term {
    pub column: usize,
    pub collation: Vec<u8>,
    pub descending: bool,
}

/// One way of reading a table that the planner considered.
#[derive(Debug, Default)]
pub(super) struct Scan {
    /// The position of the table among those given to `Probe::add_table`.
    pub table: usize,
    pub equal: Vec<Term>,
    pub range: Vec<Term>,
    pub order: Vec<Term>,
}

// SQLite connects to tables and plans a statement on the thread that compiles it.
thread_local! {
    static TABLES: RefCell<Vec<ProbeTable>> = const { RefCell::new(Vec::new()) };
    static SCANS: RefCell<Vec<Scan>> = const { RefCell::new(Vec::new()) };
}

static MODULE: [Extension; 1] = [Extension {
    name: c"probe",
    effects: Effects::NONE,
    form: Form::Table(Module::of::<ProbeTable>()),
}];

/// A database of such tables. Statements are compiled against it and never run. A thread has
/// one at a time.
pub(super) struct Probe {
    pub scratch: ScratchSchema,
}

impl Probe {
    pub fn new(scratch: ScratchSchema) -> Result<Self, Failed> {
        TABLES.take();
        SCANS.take();
        scratch
            .database()
            .extend(&MODULE, Box::new(std::io::sink()))?;
        Ok(Self { scratch })
    }

    pub fn add_table(&self, table: &Table) -> Result<(), Failed> {
        let mut columns = Vec::new();
        for column in &table.columns {
            self.scratch.assume_collation(&column.collation)?;
            let is_plain = column.storage == Storage::Plain;
            let hidden = if is_plain { "" } else { " HIDDEN" };
            let (name, collation) = (quote_name(&column.name), quote_name(&column.collation));
            let not_null = if column.not_null { " NOT NULL" } else { "" };
            columns.push(sql!(name, hidden, not_null, " COLLATE ", collation));
        }
        let collations = table.columns.iter().map(|it| it.collation.clone());
        let probe = ProbeTable {
            number: TABLES.with_borrow(Vec::len),
            schema: sql_text(&sql!("CREATE TABLE x(", columns.join(&b','), ")"))?,
            collations: collations.collect(),
        };
        let module = format!(" USING probe({})", probe.number);
        TABLES.with_borrow_mut(|tables| tables.push(probe));
        self.scratch
            .define(&sql!("CREATE VIRTUAL TABLE ", table.sql_name(), module))
    }

    /// The scans recorded since the last call.
    pub fn take_scans(&self) -> Vec<Scan> {
        SCANS.take()
    }
}

#[derive(Clone, Default)]
struct ProbeTable {
    number: usize,
    schema: CString,
    collations: Vec<Vec<u8>>,
}

impl VirtualTable for ProbeTable {
    const SCHEMA: &'static CStr = c"";
    const TRUST: Trust = Trust::Innocuous;
    const WRITABLE: bool = true;
    type Cursor = NoRows;

    fn connect(arguments: Option<&[&[u8]]>) -> Result<Self, Failed> {
        let number =
            arguments.and_then(|it| str::from_utf8(it.first()?).ok()?.parse::<usize>().ok());
        let table = TABLES.with_borrow(|tables| tables.get(number?).cloned());
        table.ok_or_else(|| fault("no such table: probe"))
    }

    fn schema(&self) -> &CStr {
        &self.schema
    }

    fn plan(&self, plan: &mut IndexPlan) -> Result<(), Failed> {
        use Comparison::{Above, AtLeast, AtMost, Below, Equal, Is, IsNull};
        let term = |column, collation, descending| Term {
            column,
            collation,
            descending,
        };
        let mut scan = Scan {
            table: self.number,
            ..Scan::default()
        };
        for (index, constraint) in Vec::from_iter(plan.constraints().enumerate()) {
            let terms = match constraint.comparison {
                Equal | Is | IsNull => &mut scan.equal,
                Above | AtLeast | Below | AtMost => &mut scan.range,
                _ => continue,
            };
            if let (true, Ok(column)) = (constraint.usable, constraint.column.try_into()) {
                terms.push(term(column, plan.collation(index).to_vec(), false));
                // Using a join's term makes the planner ask again without it.
                plan.pass(index);
            }
        }
        plan.set_cost(1e6 / (scan.equal.len() + scan.range.len() + 1) as f64);
        let order = plan.order_by().map_while(|(column, descending)| {
            let column: usize = column.try_into().ok()?;
            Some(term(column, self.collations[column].clone(), descending))
        });
        scan.order = order.collect();
        SCANS.with_borrow_mut(|scans| scans.push(scan));
        Ok(())
    }

    fn scan(&self, _: &Host, _: i32, _: &[Argument]) -> Result<NoRows, Failed> {
        Ok(NoRows)
    }
}

struct NoRows;

impl Cursor for NoRows {
    fn advance(&mut self, _: &Host) -> Result<bool, Failed> {
        Ok(false)
    }

    fn column(&mut self, _: &Host, _: usize) -> Result<Reply<'_>, Failed> {
        Ok(Reply::Null)
    }

    fn rowid(&self) -> i64 {
        0
    }
}
