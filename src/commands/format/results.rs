//! Printing a result in the context's format.

use crate::context::{Context, Output};
use crate::engine::text::USUAL_DIGITS;
use crate::engine::{Pace, Statement, Streamed};
use crate::error::Failed;
use crate::render::{Audience, Counter, Destination, Mode};

impl Context {
    /// For a sink that prints to `out`. It escapes text by itself, so `out` should be verbatim.
    pub(crate) fn destination<'a>(&'a self, out: &'a mut Output) -> Destination<'a> {
        let format = &self.shell.format;
        let digits = self.shell.opened().map(|it| it.float_digits(None));
        Destination {
            audience: if out.is_screen() {
                Audience::Terminal
            } else {
                format.audience
            },
            out,
            guard: self.guard(),
            screen_width: format.screen_width,
            real_digits: digits.unwrap_or(USUAL_DIGITS),
        }
    }

    /// Runs `statement` and prints all its rows in the current mode.
    pub(crate) fn print_rows(&self, statement: &mut Statement<'_>) -> Result<(), Failed> {
        self.print_rows_at(Pace::default(), statement).map(drop)
    }

    pub(crate) fn print_rows_at(
        &self,
        pace: Pace,
        statement: &mut Statement<'_>,
    ) -> Result<Streamed, Failed> {
        let spec = &self.shell.format.spec;
        if matches!(spec.mode, Mode::Count | Mode::Off) || statement.column_count() == 0 {
            let mut counter = Counter::default();
            let counted = statement.stream(&mut counter);
            if spec.mode == Mode::Count && !counted.as_ref().is_err_and(Failed::is_stop) {
                self.print(counter.rows.to_string())?;
            }
            return counted;
        }
        if let Some(mut table) = self.fit_table() {
            return statement.stream(&mut table);
        }
        let mut out = self.out().verbatim();
        let mut rows = self.destination(&mut out).rows(spec, &self.null);
        statement.stream_at(pace, &mut *rows)
    }
}
