//! Output that is written to a private temporary file, then opened in another program.

use std::io::Write;

use tempfile::TempPath;

use crate::context::{Context, Opener, Sink};
use crate::error::Failed;
use crate::files;
use crate::guard::{Effects, Subject};
use crate::os::shell::OPENER;

/// Creates the file, and switches to the format that its viewer wants.
pub(super) fn begin(context: &mut Context, opener: Opener) -> Result<Sink, Failed> {
    context
        .guard()
        .permit(Effects::RUNS_PROGRAMS, Subject::Action("run programs"))?;
    let suffix = match opener {
        Opener::Editor => ".txt",
        Opener::Spreadsheet => ".csv",
        Opener::Browser { .. } => ".html",
    };
    let (file, path) = files::named_temporary(context.guard(), suffix)?.into_parts();
    let file = files::File::counted(context.guard(), file);
    let sink = Sink::file(path.to_string_lossy(), file);
    context.shell.redirect.saved_format =
        Some((context.shell.format.clone(), context.null.clone()));
    match opener {
        Opener::Spreadsheet => context.shell.format.switch_to_spreadsheet(),
        Opener::Browser { plain: false } => context.shell.format.switch_to_web_page(),
        Opener::Browser { plain: true } | Opener::Editor => {}
    }
    context.shell.redirect.viewer = Some((opener, path));
    Ok(sink)
}

pub(super) fn write_opening(context: &Context, opener: Opener) -> Result<(), Failed> {
    let text: &[u8] = match opener {
        Opener::Browser { plain: true } => b"<!DOCTYPE html>\n<BODY>\n<PLAINTEXT>\n",
        Opener::Browser { plain: false } => b"<!DOCTYPE html>\n<HTML><BODY><PRE>\n",
        _ => b"",
    };
    Ok(context.out().write_all(text)?)
}

pub(super) fn write_closing(context: &Context, opener: Opener) -> Result<(), Failed> {
    match opener {
        Opener::Browser { plain: false } => context.print("</PRE></BODY></HTML>"),
        _ => Ok(()),
    }
}

pub(super) fn show(context: &Context, file: TempPath) -> Result<(), Failed> {
    // The viewer may read the file after we exit, so it is not deleted.
    let file = file
        .keep()
        .map_err(|error| Failed::io("cannot keep the output", error.error))?;
    files::run_on_file(context.guard(), OPENER.as_ref(), &file)
}
