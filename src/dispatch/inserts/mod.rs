//! Restoring a dump: what it needs of the connection, and a fast way through its rows.
//!
//! Compiling is most of the cost of a one-row `INSERT`. So a run of lines that differ only in
//! their literals is compiled once, and the literals are bound.

mod defences;
mod line;
mod program;
mod rows;
mod writer;

use memchr::{memchr, memchr_iter};

use crate::context::{Context, Input, Script, Timer};
use crate::db::{Database, Statement, Value};
use crate::error::Failed;
use crate::os::has_spare_core;
use crate::render::{AutoPlan, Mode};
use line::head_length;
use rows::Rows;
use writer::Writer;

/// A shorter run is not worth compiling for.
const SHORTEST_RUN: usize = 4;
/// Parsed before it is known whether the run compiles, or is long enough for a second thread.
const FIRST_ROWS: usize = 256;
const BYTES_WORTH_A_THREAD: usize = 32 << 10;
const LONGEST_REST: u32 = 1024;
/// Keeps a script of varied statements from paying for a look at each.
const REST_AFTER_LONE_INSERT: u32 = 16;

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
        let unread = script.unread();
        let Some(head) = head_length(unread).map(|length| &unread[..length]) else {
            return Ok(());
        };
        if !starts_a_run(head, unread) {
            self.resting = REST_AFTER_LONE_INSERT;
            return Ok(());
        }
        let head = head.to_vec();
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

/// Whether the next few lines of `text` start with `head` too.
fn starts_a_run(head: &[u8], text: &[u8]) -> bool {
    let alike = memchr_iter(b'\n', text).take_while(|&end| text[end + 1..].starts_with(head));
    alike.take(SHORTEST_RUN - 1).count() == SHORTEST_RUN - 1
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
    let mut cast = None;
    let mut to_real = |digits: &[u8]| engine_real(database, &mut cast, digits);
    let mut near = Rows::new(database.guard(), head, None);
    near.parse(script.unread(), FIRST_ROWS, &mut to_real);
    let width = near.width().filter(|_| near.len() >= SHORTEST_RUN);
    let Some(mut writer) = width.and_then(|width| Writer::new(database, head, width)) else {
        return Ok(());
    };
    let mut far = Rows::new(database.guard(), head, width);
    let mut taken = Taken::default();
    let mut written = taken.write(&mut writer, &near);
    loop {
        script.consume(taken.bytes, taken.lines);
        // A trigger may have printed, and another program may be waiting for that.
        written.and(context.shell.output.settle())?;
        if near.ends_the_run() || !script.unread().contains(&b'\n') && !script.read_more() {
            return Ok(());
        }
        taken = Taken::default();
        let (first, second) = divided(script.unread());
        far.clear();
        written = std::thread::scope(|scope| {
            if !second.is_empty() {
                // What this leaves, for want of a thread or of the engine, comes round again.
                let parse = || far.parse(second, usize::MAX, &mut |_| None);
                let _ = std::thread::Builder::new().spawn_scoped(scope, parse);
            }
            near.parse(first, usize::MAX, &mut to_real);
            taken.write(&mut writer, &near)
        });
        if written.is_ok() && taken.bytes == first.len() {
            written = taken.write(&mut writer, &far);
        }
    }
}

/// Cuts `text` after a line, so that another thread can parse the second part in about the time
/// that this one takes to parse and insert the first.
fn divided(text: &[u8]) -> (&[u8], &[u8]) {
    let quarter = text.len() / 4;
    let line_end = memchr(b'\n', &text[quarter..]).map(|at| quarter + at + 1);
    let cut = line_end.filter(|_| text.len() >= BYTES_WORTH_A_THREAD && has_spare_core());
    text.split_at(cut.unwrap_or(text.len()))
}

/// How much of the script has been run.
#[derive(Default)]
struct Taken {
    bytes: usize,
    lines: u64,
}

impl Taken {
    fn write(&mut self, writer: &mut Writer<'_>, rows: &Rows<'_>) -> Result<(), Failed> {
        let (tried, written) = writer.write(rows.literals(), rows.len());
        self.bytes += rows.bytes_of_first(tried);
        self.lines += tried as u64;
        written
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
