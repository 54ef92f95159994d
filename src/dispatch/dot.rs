//! Running one dot command, through the gate.

use super::{DEEPEST_NESTING, Run, Stop};
use crate::commands::{self, Call, Flow, Word, room_for_words, split_words};
use crate::context::{Script, Step};
use crate::error::Failed;
use crate::guard::{Effects, Subject};

impl Run<'_> {
    pub(super) fn dot_command(&mut self, typed: &[u8]) {
        self.input.before(self.context, Step::DotCommand(typed));
        let room = self.context.guard().reserve(room_for_words(typed));
        let words = split_words(if room.is_ok() { typed } else { b"" });
        let was_in_transaction = self.context.shell.in_transaction();
        let mut failure = None;
        match room.and_then(|_room| self.call(typed, &words)) {
            Ok(Flow::Continue) => {}
            Ok(Flow::Complain(complaint)) => self.complain(&complaint, typed, &words),
            Ok(Flow::Read(script)) => failure = self.read(*script),
            Ok(Flow::Quit) => self.outcome.stop = Some(Stop::Quit),
            Ok(Flow::Exit(status)) => self.outcome.stop = Some(Stop::Exit(status)),
            Err(failed) => {
                let failed = self.telling_of_rollback(failed, was_in_transaction);
                self.fail_in_command(failed.clone(), typed, &words);
                failure = Some(failed);
            }
        }
        self.deliver(failure.is_some());
        self.count_against_once();
        self.input
            .after(self.context, Step::DotCommand(typed), failure.as_ref());
    }

    fn call(&mut self, typed: &[u8], words: &[Word]) -> Result<Flow, Failed> {
        let guard = self.context.guard().clone();
        let _scope = guard.begin_command();
        let _grant = self.take_nonce().map(|_| guard.grant(Effects::all()));
        guard.check()?;
        self.echo(typed)?;
        // Only SQL that comes straight after `.expert` is for it.
        self.context.shell.inspection.expert = None;
        let Some(name) = words.first() else {
            return Ok(Flow::Continue);
        };
        let command = commands::find(name.text()).ok_or_else(|| commands::unknown(name.bytes()))?;
        guard.permit(command.effects, Subject::Command(command.name))?;
        (command.run)(
            self.context,
            &mut Call::new(command, typed, words, self.input),
        )
    }

    /// Runs a nested script, and returns its first failure.
    fn read(&mut self, mut script: Script) -> Option<Failed> {
        if self.depth >= DEEPEST_NESTING {
            let (name, line) = (self.input.origin().name(), self.input.line_number());
            let failed = Failed::usage(format!(
                "{name}: Input nesting limit ({DEEPEST_NESTING}) reached at line {line}. Check recursion."
            ));
            self.fail(failed.clone());
            return Some(failed);
        }
        let inner = Run::new(self.context, &mut script, self.outermost, self.depth + 1).all_lines();
        if let Some(failed) = &inner.failure {
            self.note(failed.clone());
        }
        match inner.stop {
            Some(Stop::Abort) if self.input.origin().is_interactive() => {}
            Some(Stop::Abort | Stop::Exit(_)) => self.outcome.stop = inner.stop,
            _ => {}
        }
        inner.failure
    }
}
