//! Shows a statement's result, and its plan where that is asked for.

use std::io::Write;

use crate::context::Context;
use crate::db::{Column, Pace, RowSink, Statement, Streamed, Value};
use crate::error::Failed;

/// Runs `statement`, whose parameters are bound, and prints its rows. `pace.most_rows` holds
/// the context's `limit`, which `fit` applies in its own way.
pub(super) fn show(
    context: &Context,
    statement: &mut Statement<'_>,
    pace: Pace,
) -> Result<Streamed, Failed> {
    struct List(crate::context::Output);
    impl RowSink for List {
        fn begin(&mut self, _: &[Column]) -> Result<(), Failed> {
            Ok(())
        }
        fn row(&mut self, row: &[Value<'_>]) -> Result<(), Failed> {
            let cells = row.iter().map(|value| match value {
                Value::Integer(n) => n.to_string().into_bytes(),
                Value::Real(n) => format!("{n:?}").into_bytes(),
                other => other.bytes().to_vec(),
            });
            self.0.write_all(&cells.collect::<Vec<_>>().join(&b'|'))?;
            Ok(self.0.write_all(b"\n")?)
        }
        fn finish(&mut self) -> Result<(), Failed> {
            Ok(())
        }
    }
    statement.stream_at(pace, &mut List(context.out().verbatim()))
}

/// Called after each piece of SQL input.
pub(super) fn after_input(_context: &mut Context) {}
