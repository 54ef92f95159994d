//! The operations behind resources and links. Their results are text.

use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Operation;
use super::params::Params;
use super::statements::read;
use crate::engine::Statement;
use crate::error::Failed;
use crate::formats::{ExportOptions, FileFormat, FileKind, export};
use crate::guard::Size;
use crate::rows::{RowSink, Value};
use crate::schema::Schema;
use crate::serve::call::Reply;
use crate::serve::ctx::Ctx;
use crate::serve::pool::Purpose;
use crate::serve::problem::{Kind, Problem, Stop};
use crate::serve::values::measure;

#[derive(Serialize, Deserialize, JsonSchema)]
pub(in crate::serve) struct Document {
    pub text: String,
    /// Says so if `text` is not all there is.
    pub cut: Option<String>,
}

impl Document {
    pub fn from_outcome(outcome: Result<Reply, Stop>) -> Result<Self, Problem> {
        match outcome {
            Ok(reply) => Ok(serde_json::from_value(reply.result)?),
            Err(Stop::Failed(problem)) => Err(problem),
            Err(Stop::NeedsInput(_)) => {
                Err(Problem::new(Kind::Internal, "a read asked a question"))
            }
        }
    }

    /// As many whole `pieces` as a reply holds. `is_all` says whether none was left out before.
    fn of(pieces: impl Iterator<Item = impl AsRef<str>>, mut is_all: bool, ctx: &Ctx) -> Self {
        let mut room = ctx.settings().result_bytes();
        let mut text = String::new();
        for piece in pieces {
            let Some(left) = room.checked_sub(measure(piece.as_ref()).0 - "\"\"".len()) else {
                is_all = false;
                break;
            };
            room = left;
            text.push_str(piece.as_ref());
        }
        let most = Size(ctx.settings().reply_bytes as u64);
        let cut = (!is_all).then(|| format!("This was cut short at the reply limit of {most}."));
        Self { text, cut }
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct SchemaSql {}

impl Operation for SchemaSql {
    type Output = Document;

    fn run(self, ctx: &Ctx) -> Result<Document, Stop> {
        let all = ctx.with_database(Purpose::Read, |database| {
            Ok::<_, Stop>(Schema::main(database)?.user_defined()?.objects)
        })?;
        Ok(Document::of(
            all.iter()
                .map(|one| format!("{};\n", String::from_utf8_lossy(&one.sql))),
            true,
            ctx,
        ))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct FullResult {
    sql: String,
    params: Params,
}

impl Operation for FullResult {
    type Output = Document;

    fn run(self, ctx: &Ctx) -> Result<Document, Stop> {
        let kind = FileKind {
            format: FileFormat::Csv,
            compression: None,
        };
        let room = AtomicUsize::new(ctx.settings().result_bytes());
        let mut csv = Metered(Vec::new(), &room);
        let mut is_all = false;
        ctx.with_context(Purpose::Read, |context| {
            read(context, &self.sql, &self.params, |statement| {
                export(
                    context.guard(),
                    kind,
                    &ExportOptions::default(),
                    &mut csv,
                    |sink| {
                        is_all = feed(statement, sink, &room)?;
                        sink.finish()
                    },
                )
            })
        })?;
        let csv = String::from_utf8_lossy(&csv.0);
        let mut in_quotes = false;
        let records = csv.split_inclusive(|c| {
            in_quotes ^= c == '"';
            c == '\n' && !in_quotes
        });
        Ok(Document::of(records, is_all, ctx))
    }
}

/// Gives `sink` rows, with blobs as base64, while there is room. Returns whether that was all.
fn feed(
    statement: &mut Statement<'_>,
    sink: &mut dyn RowSink,
    room: &AtomicUsize,
) -> Result<bool, Failed> {
    let mut has_row = statement.step()?;
    sink.begin(&statement.columns())?;
    while has_row {
        let values = (0..statement.column_count()).map(|index| statement.try_value(index));
        let row = values.collect::<Result<Vec<_>, _>>()?;
        if row.iter().map(|value| value.bytes().len()).sum::<usize>() >= room.load(Relaxed) {
            return Ok(false);
        }
        let encoded: Vec<_> = (row.iter())
            .map(|value| {
                matches!(value, Value::Blob(_)).then(|| BASE64_STANDARD.encode(value.bytes()))
            })
            .collect();
        let shown = row
            .iter()
            .zip(&encoded)
            .map(|(value, text)| text.as_ref().map_or(*value, Value::text));
        sink.row(&shown.collect::<Vec<_>>())?;
        has_row = statement.step()?;
    }
    Ok(true)
}

/// Keeps what is written, and takes its length from the room that is left.
struct Metered<'a>(Vec<u8>, &'a AtomicUsize);

impl Write for Metered<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1
            .store(self.1.load(Relaxed).saturating_sub(bytes.len()), Relaxed);
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
