//! The command-line options that set the format.

use super::clamped_width;
use crate::context::Context;
use crate::error::Failed;
use crate::render::{AutoPlan, Escape, Mode};

#[derive(Clone, Debug)]
pub(crate) enum FormatFlag {
    /// `-csv`, `-box` and the like.
    Mode(Mode),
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
    context: &mut Context,
    flag: &FormatFlag,
    earlier: &[FormatFlag],
) -> Result<(), Failed> {
    let format = &mut context.shell.format;
    match flag {
        FormatFlag::Mode(mode) => {
            format.spec.switch_to(*mode, &mut context.null);
            let outlasts_mode = |flag: &&FormatFlag| {
                matches!(flag, FormatFlag::Separator(_) | FormatFlag::NullValue(_))
            };
            for flag in earlier.iter().filter(outlasts_mode) {
                apply_flag(context, flag, &[])?;
            }
        }
        FormatFlag::Header(shown) => format.spec.pin_titles(*shown),
        FormatFlag::Separator(text) => format.spec.column_separator.clone_from(text),
        FormatFlag::Newline(text) => format.spec.row_separator.clone_from(text),
        FormatFlag::NullValue(text) => context.null = String::from_utf8_lossy(text).into_owned(),
        FormatFlag::Escape(name) => format.spec.escape = escape_named(name)?,
        FormatFlag::ScreenWidth(..2) => return Err(Failed::usage("minimum --screenwidth is 2")),
        FormatFlag::ScreenWidth(width) => {
            format.screen_width = Some(clamped_width(*width).unsigned_abs())
        }
        FormatFlag::QueryPlan { full: true } => format.spec.auto_plan = AutoPlan::Full,
        FormatFlag::QueryPlan { full: false } => format.spec.auto_plan = AutoPlan::On,
    }
    Ok(())
}

fn escape_named(name: &str) -> Result<Escape, Failed> {
    let mut known = Escape::NAMES.into_iter();
    let found = known.find(|(known, _)| known.eq_ignore_ascii_case(name));
    let choices = Escape::NAMES.map(|(known, _)| known).join(" ");
    let message = format!("unknown control character escape mode \"{name}\" - choices: {choices}");
    Ok(found.ok_or_else(|| Failed::usage(message))?.1)
}
