//! Restoring a dump: what it needs of the connection, and a fast way through its rows.
//!
//! Compiling is most of the cost of a one-row `INSERT`. So a run of lines that differ only in
//! their literals is compiled once, and the literals are bound.

mod defences;
mod line;
mod program;
mod writer;

use memchr::memchr_iter;

use crate::context::{Context, Input, Script, Timer};
use crate::db::{Database, Statement, Value};
use crate::error::Failed;
use crate::render::{AutoPlan, Mode};
use line::{Literals, head_length};
use writer::Writer;

/// A shorter run is not worth compiling for.
const SHORTEST_RUN: usize = 4;
const LONGEST_REST: u32 = 1024;

/// What the input loop keeps for this module, for one input.
#[derive(Default)]
pub(super) struct Restorer {
    /// Commands to leave to the plain path, since the last runs ended too soon to pay.
    resting: u32,
    last_rest: u32,
}

impl Restorer {
    /// Called between statements. Runs and consumes the lines at the head of `script` that it
    /// can run faster, up to and including one that fails, whose number it returns.
    pub fn run_plain_inserts(
        &mut self,
        context: &mut Context,
        script: &mut Script,
    ) -> Result<(), (u64, Failed)> {
        if self.resting > 0 {
            self.resting -= 1;
            return Ok(());
        }
        let Some(head) = start_of_run(script.unread()).map(<[u8]>::to_vec) else {
            return Ok(());
        };
        let first_line = script.line_number();
        let ran = match context.shell.opened() {
            Some(database) if !is_watched(context, database) => {
                run(context, database, script, &head)
            }
            _ => Ok(()),
        };
        let has_paid = script.line_number() - first_line >= SHORTEST_RUN as u64;
        self.last_rest = if has_paid {
            0
        } else {
            (self.last_rest * 2).clamp(1, LONGEST_REST)
        };
        self.resting = self.last_rest;
        ran.map_err(|failed| (script.line_number(), failed))
    }

    /// Called before each piece of SQL input on the plain path.
    pub fn before_sql(&mut self, context: &mut Context, sql: &[u8]) {
        defences::lower_for_dump(&mut context.shell, sql);
    }

    pub fn after_sql(&mut self, context: &mut Context) {
        defences::raise_after_dump(&mut context.shell);
    }
}

/// The `INSERT INTO name VALUES` with which the first few lines of `text` all start.
fn start_of_run(text: &[u8]) -> Option<&[u8]> {
    let head = &text[..head_length(text)?];
    let alike = memchr_iter(b'\n', text).take_while(|&end| text[end + 1..].starts_with(head));
    (alike.take(SHORTEST_RUN - 1).count() == SHORTEST_RUN - 1).then_some(head)
}

/// Whether anything is printed, used up or bounded statement by statement.
fn is_watched(context: &Context, database: &Database) -> bool {
    let (shell, switches) = (&context.shell, &context.shell.switches);
    switches.echo
        || switches.changes
        || switches.timer != Timer::Off
        || shell.nonce.accepted
        || shell.redirect.commands_left.is_some()
        || shell.format.is_once()
        || shell.format.spec.auto_plan != AutoPlan::Off
        || shell.format.spec.mode == Mode::Count
        || shell.inspection.watches_statements()
        || database.is_observed()
        || writer::has_tight_limits(database)
}

fn run(
    context: &Context,
    database: &Database,
    script: &mut Script,
    head: &[u8],
) -> Result<(), Failed> {
    let mut rows = Rows::new(database, head);
    let mut writer = None;
    loop {
        rows.parse(script.unread());
        if writer.is_none() && rows.ends.len() >= SHORTEST_RUN {
            writer = Writer::new(database, head, rows.width);
        }
        let Some(writer) = &mut writer else {
            return Ok(());
        };
        let (attempted, written) = writer.write(&rows.literals, rows.ends.len());
        script.consume(
            rows.ends[..attempted].last().map_or(0, |end| *end),
            attempted as u64,
        );
        // A trigger may have printed, and another program may be waiting for that.
        written.and(context.shell.output.settle())?;
        let has_whole_line = script.unread().contains(&b'\n');
        if has_whole_line || !script.read_more() {
            return Ok(());
        }
    }
}

/// The rows of the lines that have arrived.
struct Rows<'a> {
    database: &'a Database,
    head: &'a [u8],
    /// The number of values in the first row, and so in all.
    width: usize,
    literals: Literals,
    /// Where each row's line ends.
    ends: Vec<usize>,
    to_real: Option<Statement<'a>>,
}

impl<'a> Rows<'a> {
    fn new(database: &'a Database, head: &'a [u8]) -> Self {
        Self {
            database,
            head,
            width: 0,
            literals: Literals::default(),
            ends: Vec::new(),
            to_real: None,
        }
    }

    /// Takes lines from `text` as long as they belong to the run.
    fn parse(&mut self, text: &[u8]) {
        self.literals.clear();
        self.ends.clear();
        let mut engine_real = |digits: &[u8]| engine_real(self.database, &mut self.to_real, digits);
        let mut at = 0;
        while let Some(row) = text[at..].strip_prefix(self.head)
            && let Some(length) = self.literals.push_row(row, &mut engine_real)
        {
            if self.width == 0 {
                self.width = self.literals.len();
            }
            let length = self.head.len() + length;
            let is_allowed = self.database.guard().check_sql_length(length).is_ok();
            if !is_allowed || self.literals.len() != (self.ends.len() + 1) * self.width {
                break;
            }
            at += length;
            self.ends.push(at);
        }
    }
}

fn engine_real<'db>(
    database: &'db Database,
    cast: &mut Option<Statement<'db>>,
    digits: &[u8],
) -> Option<f64> {
    if cast.is_none() {
        *cast = database.prepare("SELECT CAST(?1 AS REAL)").ok();
    }
    let cast = cast.as_mut()?;
    cast.bind(1, Value::Text(digits))
        .and_then(|()| cast.step())
        .ok()?;
    let number = match cast.value(0) {
        Value::Real(number) => Some(number),
        _ => None,
    };
    cast.reset();
    number
}
