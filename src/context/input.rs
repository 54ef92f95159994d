//! Where commands come from.

use super::{Author, Context, Report, Script};
use crate::error::Failed;
use crate::sql::Pending;

/// It decides how a failure is placed in its message, and whether the input goes on after one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// A person at a terminal.
    Terminal,
    /// `-interactive` on a pipe: it goes on as a terminal does, but lines are numbered.
    PromptedPipe,
    StandardInput,
    /// A file or `|program`, by the name that was typed.
    File(String),
    /// A SQL argument, by its place on the command line.
    Argument(usize),
    /// The value of a `-cmd`, by its place on the command line.
    OptionValue(usize),
    /// The text given to `Context::collect_output`.
    Collected,
}

impl Origin {
    pub fn is_interactive(&self) -> bool {
        matches!(self, Self::Terminal | Self::PromptedPipe)
    }

    /// Whether nothing more of what was entered together runs after an error, without `.bail`.
    pub fn stops_at_error(&self) -> bool {
        matches!(
            self,
            Self::Terminal | Self::Argument(_) | Self::OptionValue(_)
        )
    }

    pub fn author(&self) -> Author {
        match self {
            Self::Terminal => Author::Person,
            _ => Author::Script,
        }
    }

    /// The name in messages of the form `name:line:`.
    pub fn name(&self) -> &str {
        match self {
            Self::File(name) if name.starts_with('|') => "<pipe>",
            Self::File(name) => name,
            Self::Argument(_) | Self::OptionValue(_) => "<cmdline>",
            _ => "<stdin>",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Line {
    Read,
    End,
    /// Forget the unfinished statement: the user pressed Ctrl-C.
    Discard,
}

/// One unit of work, with its text.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Step<'a> {
    /// The text starts with the statement. Others may follow it.
    Statement(&'a [u8]),
    DotCommand(&'a [u8]),
}

/// A source of lines for the one input loop.
pub(crate) trait Input {
    /// Appends the next line to `text`, without its line ending.
    fn read_line(
        &mut self,
        context: &mut Context,
        pending: Pending,
        text: &mut Vec<u8>,
    ) -> Result<Line, Failed>;

    /// The number of the line last read.
    fn line_number(&self) -> u64;

    fn origin(&self) -> &Origin;

    fn as_script(&mut self) -> Option<&mut Script> {
        None
    }

    /// Called before a statement is compiled, or a dot command is looked up.
    fn before(&mut self, _context: &mut Context, _step: Step<'_>) {}

    /// Called as soon as a step has failed, with the statements on its line that will not run.
    fn stop_at_failure(&mut self, _context: &mut Context, _not_run: &[u8]) {}

    /// Called once the step is over and its failure, if any, has been printed. A `.read` is over
    /// when its file is.
    fn after(&mut self, _context: &mut Context, _step: Step<'_>, _report: &Report) {}
}
