//! The shell at a terminal.

use std::path::PathBuf;

use crate::context::{Context, Origin, Script};
use crate::dispatch::{self, Outcome};
use crate::error::Failed;
use crate::files::Reader;

/// Creates the history file if need be, and returns what Landlock must leave writable for it.
pub(crate) fn prepare_history() -> Option<PathBuf> {
    None
}

/// Reads commands from the user until they leave. The cancel flag is ours to clear.
pub(crate) fn run(context: &mut Context) -> Result<Outcome, Failed> {
    let reader = Reader::standard_input(context.guard())?;
    Ok(dispatch::run(
        context,
        &mut Script::new(context.guard(), reader, Origin::Terminal),
    ))
}
