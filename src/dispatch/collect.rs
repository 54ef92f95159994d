//! Shell input as a function call.

use super::{Outcome, report_alone};
use crate::commands::redirect;
use crate::context::{Context, Origin, Script, Sink};

impl Context {
    /// Runs shell input, dot commands included, and returns all that it printed, errors too.
    ///
    /// The whole input shares one allowance of the [`limits`](Self::limits), and ends when that
    /// is spent. `.quit` and `.exit` end the input, not the process.
    ///
    /// ```
    /// # use litesh::{Context, OpenMode};
    /// # let mut context = Context::open(":memory:", OpenMode::ReadWrite, None)?;
    /// let printed = context.collect_output(".mode json\nselect 1 as n;\n.quit\nselect 2;");
    /// assert_eq!(printed, "[{\"n\":1}]\n");
    /// # Ok::<(), litesh::Failed>(())
    /// ```
    pub fn collect_output(&mut self, input: &str) -> String {
        self.run_collected(input).0
    }

    /// `collect_output`, together with how the input ended.
    pub(crate) fn run_collected(&mut self, input: &str) -> (String, Outcome) {
        let guard = self.guard().clone();
        let _scope = guard.begin_command();
        let console = self.out().replace_console(Sink::memory(&guard));
        let mut script = Script::from_text(&guard, input.into(), Origin::Collected);
        let mut outcome = super::run(self, &mut script);
        self.shell.safeguards.take();
        if let Err(failed) = redirect::end(self) {
            report_alone(self, &failed);
            outcome.failure.get_or_insert(failed);
        }
        let printed = self
            .out()
            .replace_console(console)
            .close()
            .unwrap_or_default();
        (String::from_utf8_lossy(&printed).into_owned(), outcome)
    }
}
