//! Commands that send output somewhere else.

use std::io::Write;

use super::{Call, Command, Flow, Word};
use crate::context::{Context, Opener, Sink};
use crate::error::Failed;
use crate::files;
use crate::guard::Effects;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("excel", 5, OPENS_VIEWER, |context, call| {
        redirect(context, call, Extent::Once, Some(Opener::Spreadsheet))
    })
    .summary("Open the next result in a spreadsheet")
    .details("--bom  Start the file with a byte-order mark"),
    Command::new("once", 2, Effects::WRITES_FILES, |context, call| {
        redirect(context, call, Extent::Once, None)
    })
    .usage("?OPTIONS? ?FILE?")
    .summary("Send the output of the next command to FILE")
    .details("FILE and the options are those of .output."),
    Command::new("output", 1, Effects::WRITES_FILES, |context, call| {
        redirect(context, call, Extent::UntilChanged, None)
    })
    .usage("?OPTIONS? ?FILE?")
    .summary("Send output to FILE, or back to standard output")
    .details(
        "FILE may also be |PROGRAM, stdout, stderr, memory or off.\n\
         --bom             Start with a byte-order mark\n\
         -e                Afterwards, open the output in a text editor\n\
         --error-prefix X  Start a dot command's errors with X; empty for the default\n\
         --keep            Keep the current destination\n\
         --plain           With -w, show text as it is and not as a table\n\
         --show            Print what has been sent to memory\n\
         -w                Afterwards, open the output in a web browser\n\
         -x                Afterwards, open the output in a spreadsheet",
    ),
    Command::new("www", 3, OPENS_VIEWER, |context, call| {
        redirect(context, call, Extent::Once, Some(WEB_PAGE))
    })
    .summary("Open the next result in a web browser")
    .details("--plain  Show text as it is and not as a table"),
];

const OPENS_VIEWER: Effects = Effects::WRITES_FILES.union(Effects::RUNS_PROGRAMS);
const WEB_PAGE: Opener = Opener::Browser { plain: false };

#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Once,
    UntilChanged,
}

#[derive(Default)]
struct Request {
    destination: Option<Vec<u8>>,
    opener: Option<Opener>,
    byte_order_mark: bool,
    keep: bool,
}

fn parse(
    context: &mut Context,
    call: &mut Call<'_>,
    opener: Option<Opener>,
) -> Result<Request, Failed> {
    let mut request = Request {
        opener,
        ..Request::default()
    };
    let mut plain = false;
    while let Some(word) = call.next_word() {
        match word.option() {
            Some("bom") => request.byte_order_mark = true,
            Some("plain") => plain = true,
            Some("keep") => request.keep = true,
            Some("e") if opener.is_none() => request.opener = Some(Opener::Editor),
            Some("x") if opener.is_none() => request.opener = Some(Opener::Spreadsheet),
            Some("w") if opener.is_none() => request.opener = Some(Opener::Browser { plain }),
            Some("show") => {
                let captured = context.out().captured().unwrap_or_default();
                context.out().console().write_all(&captured)?;
            }
            Some("error-prefix") => set_error_prefix(context, call.value()?),
            Some(_) => return Err(call.fault("unknown option")),
            None if request.destination.is_some() || request.opener.is_some() => {
                return Err(call.fault("surplus argument"));
            }
            None => {
                let mut words = vec![word.bytes()];
                if word.bytes().starts_with(b"|") {
                    words.extend(std::iter::from_fn(|| call.next_word()).map(Word::bytes));
                }
                request.destination = Some(words.join(&b' '));
            }
        }
    }
    if let Some(Opener::Browser { plain: is_plain }) = &mut request.opener {
        *is_plain = plain;
    }
    Ok(request)
}

pub(super) fn set_error_prefix(context: &mut Context, prefix: &Word) {
    context.shell.switches.error_prefix = Some(prefix.to_string()).filter(|text| !text.is_empty());
}

fn redirect(
    context: &mut Context,
    call: &mut Call<'_>,
    extent: Extent,
    opener: Option<Opener>,
) -> Result<Flow, Failed> {
    let request = parse(context, call, opener)?;
    if request.keep {
        return Ok(Flow::Continue);
    }
    // The new destination is opened even if closing the old one fails.
    let ended = end(context);
    let begun = begin(context, &request);
    if extent == Extent::Once && begun.is_ok() {
        // This command is counted too.
        context.shell.redirect.commands_left = Some(2);
    }
    if let (Err(earlier), Err(_)) = (&ended, &begun) {
        context.warn(format!("Error: {earlier}"));
    }
    begun.and(ended).map(|()| Flow::Continue)
}

fn begin(context: &mut Context, request: &Request) -> Result<(), Failed> {
    let sink = match (request.opener, &request.destination) {
        (Some(opener), _) => Some(super::viewer::begin(context, opener)?),
        (None, Some(name)) => sink_named(context, name)?,
        (None, None) => None,
    };
    context.out().redirect(sink);

    if request.byte_order_mark {
        context.out().write_all(crate::files::BYTE_ORDER_MARK)?;
    }
    if let Some(opener) = request.opener {
        super::viewer::write_opening(context, opener)?;
    }
    Ok(())
}

fn sink_named(context: &Context, name: &[u8]) -> Result<Option<Sink>, Failed> {
    let guard = context.guard();
    Ok(Some(match name {
        b"stdout" => return Ok(None),
        b"stderr" => Sink::standard_error(),
        b"off" => Sink::nowhere(),
        b"memory" => Sink::memory(guard),
        [b'|', line @ ..] => Sink::program(guard, line)?,
        _ => {
            let shown = String::from_utf8_lossy(name);
            let file = files::create(guard, &crate::os::path_of(name)).map_err(|failed| {
                failed.reworded(format!(
                    "cannot open \"{shown}\"\nError: cannot write to \"{shown}\""
                ))
            })?;
            Sink::file(shown, file)
        }
    }))
}

/// Sends output back to the console, and closes the file or program.
pub(crate) fn end(context: &mut Context) -> Result<(), Failed> {
    let redirect = std::mem::take(&mut context.shell.redirect);
    context.shell.tests.active = None;
    if let Some(saved) = redirect.saved_format {
        (context.shell.format, context.null) = saved;
    }
    let finished = match &redirect.viewer {
        Some((opener, _)) => super::viewer::write_closing(context, *opener),
        None => Ok(()),
    };
    let closed = context.out().redirect(None).map(Sink::close).transpose();
    finished.and(closed)?;
    match redirect.viewer {
        Some((_, file)) => super::viewer::show(context, file),
        None => Ok(()),
    }
}

/// Counts one finished command against a `.once`.
#[inline]
pub(crate) fn count_command(context: &mut Context) -> Result<(), Failed> {
    match &mut context.shell.redirect.commands_left {
        Some(1) => return end(context),
        Some(left) => *left -= 1,
        None => {}
    }
    Ok(())
}
