//! How `.filectrl` and `.testctrl` find, list and explain their subcommands.

use crate::commands::{Flow, Word, misuse};
use crate::context::Context;
use crate::error::Failed;

/// A name, and the arguments that it takes.
pub(in crate::commands) type Control = (&'static str, &'static str);

/// Calls `apply` with the full name of the control that `words` start with, and the other words.
/// `apply` returns `false` if they are not valid arguments for that control.
pub(in crate::commands) fn run(
    context: &Context,
    command: &str,
    noun: &str,
    known: &[Control],
    words: &[Word],
    apply: impl FnOnce(&str, &[Word]) -> Result<bool, Failed>,
) -> Result<Flow, Failed> {
    let typed = words
        .first()
        .map_or("help", |word| word.option().unwrap_or(word.text()));
    let advice = format!("Use \".{command} --help\" for help");
    if typed == "help" {
        context.print(format!("Available {noun}s:"))?;
        for (name, arguments) in known {
            context.print(format!("  .{command} {name} {arguments}"))?;
        }
        return Err(Failed::usage(format!("name a {noun}")).silent());
    }
    match Vec::from_iter(known.iter().filter(|control| control.0.starts_with(typed)))[..] {
        [(name, arguments)] if !apply(name, &words[1..])? => {
            let usage = format!("Usage: .{command} {name} {arguments}");
            context.print(&usage)?;
            return Err(Failed::usage(usage).silent());
        }
        [_] => {}
        [] => context.warn(format!("Error: unknown {noun}: {typed}\n{advice}")),
        _ => return Err(misuse(format!("ambiguous {noun}: \"{typed}\"\n{advice}"))),
    }
    Ok(Flow::Continue)
}
