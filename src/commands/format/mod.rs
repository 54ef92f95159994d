//!

use super::Command;

pub(super) const COMMANDS: &[Command] = &[];

/// A command-line option that sets the format.
#[derive(Clone, Debug)]
pub(crate) enum FormatFlag {
    /// `-csv`, `-box` and the like, by the option's name.
    Mode(&'static str),
    Header(bool),
    Separator(Vec<u8>),
    Newline(Vec<u8>),
    NullValue(Vec<u8>),
    Escape(String),
    ScreenWidth(i64),
    /// `-eqp` and `-eqpfull`.
    QueryPlan {
        full: bool,
    },
}

/// Applies `flag`, which comes after the `earlier` ones on the command line.
pub(crate) fn apply_flag(
    _context: &mut crate::Context,
    _flag: &FormatFlag,
    _earlier: &[FormatFlag],
) -> Result<(), crate::Failed> {
    Ok(())
}
