//! Commands that steer the input: reading, leaving, echoing and timing.

use super::{Call, Command, Flow, Word, Work};
use crate::context::{Context, Origin, Script, Timer};
use crate::error::{Failed, FailureKind};
use crate::files::Reader;
use crate::guard::Effects;

pub(super) const COMMANDS: &[Command] = &[
    Command {
        name: "bail",
        shortest: 3,
        usage: "on|off",
        summary: "Stop a script at its first error",
        effects: Effects::NONE,
        run: |context, call| {
            context.shell.switches.bail = context.boolean(call.only_argument()?);
            Ok(Flow::Continue)
        },
        ..Command::USUAL
    },
    Command {
        name: "changes",
        shortest: 3,
        usage: "on|off",
        summary: "Print the count of changed rows after SQL",
        effects: Effects::NONE,
        run: |context, call| {
            context.shell.switches.changes = context.boolean(call.only_argument()?);
            Ok(Flow::Continue)
        },
        ..Command::USUAL
    },
    Command {
        name: "echo",
        shortest: 1,
        usage: "on|off",
        summary: "Print each command before it runs",
        effects: Effects::NONE,
        run: |context, call| {
            context.shell.switches.echo = context.boolean(call.only_argument()?);
            Ok(Flow::Continue)
        },
        ..Command::USUAL
    },
    Command {
        name: "exit",
        shortest: 2,
        usage: "?CODE?",
        summary: "Exit with CODE as the status",
        details: "With no CODE, or 0, it is the same as .quit.",
        effects: Effects::NONE,
        run: |_, call| match call.next_word().map_or(0, |code| code.integer() as i32) {
            0 => Ok(Flow::Quit),
            code => Ok(Flow::Exit(code)),
        },
        ..Command::USUAL
    },
    Command {
        name: "nonce",
        shortest: 5,
        usage: "NONCE",
        summary: "Lift safe mode for the next command",
        details: "NONCE must be the one given to -nonce. A wrong one ends the program.\n\
                  -readonly, -root and the budgets still hold.",
        effects: Effects::NONE,
        work: Work::TakesSecret,
        run: nonce,
    },
    Command {
        name: "print",
        shortest: 3,
        usage: "TEXT...",
        summary: "Print the arguments, with a space between them",
        effects: Effects::NONE,
        run: print,
        ..Command::USUAL
    },
    Command {
        name: "quit",
        shortest: 1,
        summary: "End the script being read, or exit",
        effects: Effects::NONE,
        run: |_, _| Ok(Flow::Quit),
        ..Command::USUAL
    },
    Command {
        name: "read",
        shortest: 3,
        usage: "FILE",
        summary: "Run the commands in FILE",
        details: "A FILE that starts with | is a program, and its output is run.",
        effects: Effects::READS_FILES,
        work: Work::RunsScript,
        run: |context, call| {
            let script = open_script(context, call.only_argument()?.bytes())?;
            Ok(Flow::Read(Box::new(script)))
        },
    },
    Command {
        name: "timer",
        shortest: 5,
        usage: "on|off|once",
        summary: "Print how long SQL takes",
        effects: Effects::NONE,
        run: |context, call| {
            context.shell.switches.timer = match call.only_argument()? {
                word if word.text() == "once" => Timer::Once,
                word if context.boolean(word) => Timer::On,
                _ => Timer::Off,
            };
            Ok(Flow::Continue)
        },
        ..Command::USUAL
    },
];

fn nonce(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    let given = call.only_argument()?;
    if context.shell.nonce.secret.as_deref() != Some(given.bytes()) {
        let message = format!(
            "line {}: incorrect nonce: \"{given}\"",
            call.input.line_number()
        );
        return Err(Failed::new(FailureKind::Unsafe, message).bare());
    }
    context.shell.nonce.accepted = true;
    Ok(Flow::Continue)
}

fn print(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    let words: Vec<_> = call.arguments().iter().map(Word::bytes).collect();
    let mut line = words.join(&b' ');
    line.push(b'\n');
    // People print colours on purpose, but a script that is not trusted may not.
    let mut out = match context.guard().is_safe() {
        true => context.out(),
        false => context.out().verbatim(),
    };
    std::io::Write::write_all(&mut out, &line)?;
    Ok(Flow::Continue)
}

pub(crate) fn open_script(context: &Context, name: &[u8]) -> Result<Script, Failed> {
    let shown = String::from_utf8_lossy(name).into_owned();
    let reader = Reader::open(context.guard(), name)
        .map_err(|failed| failed.reworded(format!("cannot open \"{shown}\"")))?;
    Ok(Script::new(context.guard(), reader, Origin::File(shown)))
}
