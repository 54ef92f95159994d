//! `.cd`, `.shell` and `.system`.

use super::{Call, Command, Flow, Word};
use crate::context::Context;
use crate::error::Failed;
use crate::files;
use crate::guard::Effects;
use crate::os::os_text;

const SHELL: Command = Command::new("shell", 2, Effects::RUNS_PROGRAMS, shell)
    .usage("COMMAND...")
    .summary("Run COMMAND in the system's shell");

pub(super) const COMMANDS: &[Command] = &[
    Command::new("cd", 2, Effects::READS_FILES, change_folder)
        .usage("DIRECTORY")
        .summary("Change the working directory"),
    SHELL,
    SHELL.alias("system", 2).summary("The same as .shell"),
];

fn change_folder(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    let folder = call.only_argument()?;
    let refusal = |_| Failed::usage(format!("Cannot change to directory \"{folder}\""));
    files::change_folder(context.guard(), &folder.path())
        .map_err(|failed| failed.unless_stop(refusal))?;
    Ok(Flow::Continue)
}

fn shell(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    if call.arguments().is_empty() {
        return Err(Failed::usage("Usage: .system COMMAND"));
    }
    let quoted = |word: &Word| match word.bytes().contains(&b' ') {
        true => [b"\"", word.bytes(), b"\""].concat(),
        false => word.bytes().to_vec(),
    };
    let line = Vec::from_iter(call.arguments().iter().map(quoted)).join(&b' ');
    let mut command = files::shell_command(context.guard(), os_text(&line))?;
    context.out().settle()?;
    let status = command
        .status()
        .map_err(|error| Failed::io("cannot run the system's shell", error))?;
    if !status.success() {
        let code = crate::os::shell::raw_status(status);
        context.warn(format!("System command returns {code}"));
    }
    Ok(Flow::Continue)
}
