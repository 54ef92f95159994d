//! Loads one run of INSERT lines that differ only in their literals.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use memchr::memchr;

use super::SHORTEST_RUN;
use crate::context::{Input, Output, Script};
use crate::engine::{Database, Statement};
use crate::error::Failed;
use crate::fast_path::FastPath;
use crate::guard::Guard;
use crate::load::bulk::{Inserter, Refusal};
use crate::load::insert_line::{EngineReal, Head, push_values};
use crate::rows::{BatchReader, RowBuffer, Value, read_ahead};

/// Parsed before it is known whether the run compiles.
const FIRST_ROWS: usize = 128;
/// Parsed at a time early in a run, so that frequent failures waste little parsing.
const EARLY_ROWS: usize = 513;
const ROWS_BEFORE_THREAD: usize = 2000;
const BYTES_WORTH_A_THREAD: usize = 32 << 10;
/// How long the second thread waits for a pipe. Nothing else could end its wait when a row fails.
const PATIENCE: Duration = Duration::from_millis(5);
/// Keeps a line within the limits that `has_tight_limits` asks for.
const LONGEST_LINE: usize = 256 << 10;

/// Runs the lines of `script` that start with `head`, up to and including one that fails.
pub(super) fn insert(
    database: &Database,
    output: &Output,
    script: &mut Script,
    head: &[u8],
) -> Result<(), Failed> {
    let has_failed = AtomicBool::new(false);
    let mut parser = Parser {
        guard: database.guard(),
        script,
        head,
        width: None,
        has_ended: false,
        is_starved: false,
        has_failed: &has_failed,
    };
    let first = parser.parse(FIRST_ROWS);
    let width = parser.width.filter(|_| first.len() >= SHORTEST_RUN);
    let insert = width.and_then(|width| Some(Head::of(head)?.insert(width)));
    // If it does not compile, or `PRAGMA count_changes` gives it a result, run the lines normally.
    let inserter = insert.and_then(|insert| Inserter::of(database, insert).ok());
    let mut unused = UnusedLines::default();
    let ran = match inserter.filter(|inserter| inserter.statement().column_count() == 0) {
        Some(inserter) => run(&mut parser, &first, inserter, output, &mut unused),
        None => {
            unused.keep(&first, 0);
            Ok(())
        }
    };
    parser.script.put_back(&unused.text, unused.lines);
    ran
}

fn run(
    parser: &mut Parser<'_>,
    first: &RowBuffer,
    inserter: Inserter<'_>,
    output: &Output,
    unused: &mut UnusedLines,
) -> Result<(), Failed> {
    let mut writer = Writer {
        inserter,
        output,
        unused,
        rows_seen: 0,
        failure: None,
        has_failed: parser.has_failed,
    };
    writer.write(first);
    while writer.failure.is_none() && parser.await_line() {
        let is_long = writer.rows_seen >= ROWS_BEFORE_THREAD
            && parser.script.unread().len() >= BYTES_WORTH_A_THREAD;
        if is_long {
            let consume = |rows: &RowBuffer| {
                writer.write(rows);
                Ok(())
            };
            parser.is_starved = false;
            read_ahead(parser, consume)?;
        } else {
            writer.write(&parser.parse(EARLY_ROWS));
        }
    }
    writer.failure.map_or(Ok(()), Err)
}

/// Lines that were parsed but not run, to be put back into the script.
#[derive(Default)]
struct UnusedLines {
    text: Vec<u8>,
    lines: u64,
}

impl UnusedLines {
    fn keep(&mut self, rows: &RowBuffer, from: usize) {
        for row in &rows.rows[from..] {
            let line = row.source.start as usize..row.source.end as usize;
            self.text.extend_from_slice(&rows.bytes[line]);
            self.lines += 1;
        }
    }
}

struct Writer<'a> {
    inserter: Inserter<'a>,
    output: &'a Output,
    unused: &'a mut UnusedLines,
    rows_seen: usize,
    failure: Option<Failed>,
    /// Tells the parser's thread.
    has_failed: &'a AtomicBool,
}

impl Writer<'_> {
    fn write(&mut self, rows: &RowBuffer) {
        if self.failure.is_some() {
            return self.unused.keep(rows, 0);
        }
        self.rows_seen = self.rows_seen.saturating_add(rows.len());
        FastPath::ParsedInsert.count(rows.len());
        let inserted = self.inserter.insert_until_refused(rows, 0..rows.len());
        // A trigger may have printed, and another program may be waiting for that.
        self.failure = self.output.settle().err();
        if let Err(Refusal { row, cause }) = inserted {
            self.unused.keep(rows, row + 1);
            self.failure = Some(cause);
        }
        self.has_failed.store(self.failure.is_some(), Relaxed);
    }
}

struct Parser<'a> {
    guard: &'a Arc<Guard>,
    script: &'a mut Script,
    head: &'a [u8],
    /// The number of values in the first row, and so in all.
    width: Option<usize>,
    /// The next line is no row of this run.
    has_ended: bool,
    /// The last batch took every line that had arrived.
    is_starved: bool,
    has_failed: &'a AtomicBool,
}

impl BatchReader for Parser<'_> {
    /// Has no batch once the run has ended, a row has failed or the input has paused.
    fn next_batch(&mut self, rows: &mut RowBuffer) -> Result<bool, Failed> {
        if self.has_ended
            || self.has_failed.load(Relaxed)
            || self.is_starved && !self.script.read_more(Some(PATIENCE))
        {
            return Ok(false);
        }
        rows.clear();
        with_engine_real(self.guard, |engine_real| {
            loop {
                self.fill(rows, usize::MAX, engine_real);
                self.is_starved = !self.has_ended && !rows.is_full();
                if !self.is_starved || !self.script.read_more(Some(Duration::ZERO)) {
                    return Ok(true);
                }
            }
        })
    }
}

impl Parser<'_> {
    /// Whether the run may go on, once a whole line has arrived.
    fn await_line(&mut self) -> bool {
        while !self.has_ended && !self.script.unread().contains(&b'\n') {
            self.has_ended = !self.script.read_more(None);
        }
        !self.has_ended
    }

    fn parse(&mut self, most: usize) -> RowBuffer {
        let mut rows = RowBuffer::default();
        with_engine_real(self.guard, |engine_real| {
            self.fill(&mut rows, most, engine_real);
        });
        rows
    }

    /// Moves the lines that have arrived into `rows`, until that is full or has `most`.
    fn fill(&mut self, rows: &mut RowBuffer, most: usize, engine_real: &mut EngineReal<'_>) {
        while rows.len() < most
            && !rows.is_full()
            && let Some(end) = memchr(b'\n', self.script.unread())
        {
            if self.take_line(end + 1, rows, engine_real).is_none() {
                rows.cells.truncate(rows.open_row_start());
                self.has_ended = true;
                return;
            }
        }
    }

    #[inline]
    fn take_line(
        &mut self,
        length: usize,
        rows: &mut RowBuffer,
        engine_real: &mut EngineReal<'_>,
    ) -> Option<()> {
        let line = &self.script.unread()[..length];
        (line.starts_with(self.head) && length <= LONGEST_LINE).then_some(())?;
        self.guard.check_sql_length(length).ok()?;
        let copy = rows.store(line).range();
        push_values(line, self.head.len(), rows, engine_real)?;
        let width = rows.cells.len() - rows.open_row_start();
        (*self.width.get_or_insert(width) == width).then_some(())?;
        self.script.skip_line(length);
        rows.end_row(
            self.script.line_number(),
            copy.start as u64..copy.end as u64,
        );
        Some(())
    }
}

/// Gives `work` a function that has SQLite parse a decimal. Its connection opens on first use.
fn with_engine_real<T>(guard: &Arc<Guard>, work: impl FnOnce(&mut EngineReal<'_>) -> T) -> T {
    let database = OnceCell::new();
    let mut cast: Option<Statement<'_>> = None;
    work(&mut |digits| {
        if cast.is_none() {
            let database = database.get_or_init(|| Database::scratch(guard).ok());
            cast = database.as_ref()?.prepare("SELECT CAST(?1 AS REAL)").ok();
        }
        let cast = cast.as_mut()?;
        cast.reset();
        cast.bind(1, Value::Text(digits)).ok()?;
        match cast.step().ok()?.then(|| cast.value(0))? {
            Value::Real(number) => Some(number),
            _ => None,
        }
    })
}
