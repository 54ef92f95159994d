//! Keeps the journal of `.undo` in step with what a person runs.

use std::sync::atomic::Ordering::SeqCst;

use super::{Context, Report, Work};
use crate::engine::Database;
use crate::error::{Failed, FailureKind};
use crate::render::fit::one_line;
use crate::sql::{Verb, savepoint_name, tokens};
use crate::text::shortened;
use crate::undo::{Journal, Recording};

const WIDEST_EXCERPT: usize = 60;

impl Context {
    pub(super) fn record_statement(
        &self,
        sql: &[u8],
        report: &Report,
        recording: Option<Recording<'_>>,
        was_in_transaction: bool,
    ) {
        self.update_journal(was_in_transaction && report.failure.is_some(), |journal| {
            let recording = recording.filter(|_| report.total_changes > 0);
            if let Some(record) = recording.and_then(|it| it.finish().transpose()) {
                journal.push(excerpt(sql), record);
            }
            match report.verb {
                _ if report.failure.is_some() => {}
                verb if verb.changes_schema() && report.schema_changed != Some(false) => {
                    push_unrecorded(journal, sql, "it changed the schema");
                }
                Verb::SetHeader => push_unrecorded(journal, sql, "it changed the file's header"),
                Verb::Savepoint => journal.savepoint(savepoint_name(sql)),
                Verb::Release => journal.release(&savepoint_name(sql)),
                Verb::RollbackTo => journal.roll_back(Some(&savepoint_name(sql))),
                Verb::Rollback => journal.roll_back(None),
                _ => {}
            }
        });
    }

    pub(super) fn record_command(
        &self,
        line: &[u8],
        work: Work,
        report: &Report,
        was_in_transaction: bool,
    ) {
        let failure = report.failure.as_ref();
        let has_written = match work {
            Work::WritesPages => failure.is_none(),
            // Its rows were counted, and then rolled back.
            Work::WritesRows if failure.is_some_and(Failed::is_stop) => false,
            Work::WritesRows | Work::RunsScript => {
                report.total_changes > 0 || report.schema_changed == Some(true)
            }
            Work::Ordinary | Work::TakesSecret => false,
        };
        // A script may have committed before it failed.
        let failed_inside = was_in_transaction && failure.is_some() && work != Work::RunsScript;
        self.update_journal(failed_inside, |journal| {
            if has_written {
                let reason = "what dot commands and scripts write is not recorded";
                push_unrecorded(journal, line, reason);
            }
        });
    }

    fn update_journal(&self, failed_in_transaction: bool, update: impl FnOnce(&mut Journal)) {
        // The Ctrl-C that was meant for the statement must not stop its record.
        let cancel = self.guard().cancel_flag();
        let was_cancelled = cancel.swap(false, SeqCst);
        let mut journal = self.shell.journal.borrow_mut();
        journal.follow(self.shell.opened().map(Database::serial));
        update(&mut journal);
        if !self.shell.in_transaction() {
            if failed_in_transaction {
                journal.roll_back(None);
            }
            journal.settle();
        }
        cancel.fetch_or(was_cancelled, SeqCst);
    }
}

/// Notes a write that has no record, so that `.undo` does not take the one before it for the last.
fn push_unrecorded(journal: &mut Journal, typed: &[u8], reason: &str) {
    let reason = Failed::new(FailureKind::Runtime, reason);
    journal.push(excerpt(typed), Err(reason));
}

/// The start of a statement or command, on one line.
pub(crate) fn excerpt(sql: &[u8]) -> String {
    let words = tokens(sql)
        .take(4 * WIDEST_EXCERPT)
        .map(|token| match token.is_blank() {
            true => " ".into(),
            false => one_line(&token.text[..token.text.len().min(8 * WIDEST_EXCERPT)]),
        });
    let text: String = words.collect();
    let words: Vec<_> = text.split_whitespace().collect();
    shortened(&words.join(" "), WIDEST_EXCERPT)
}
