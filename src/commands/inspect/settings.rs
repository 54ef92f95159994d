//! `.dbconfig`, `.limit` and `.load`.

use super::small_integer;
use crate::commands::{Call, Flow, Word};
use crate::context::Context;
use crate::engine::{Limit, Switch};
use crate::error::Failed;
use crate::guard::{Effects, Subject};

/// `fp_digits` is a number, and the rest are switches.
const OPTIONS: [(&str, Option<Switch>); 22] = [
    ("attach_create", Some(Switch::AttachCreate)),
    ("attach_write", Some(Switch::AttachWrite)),
    ("comments", Some(Switch::Comments)),
    ("defensive", Some(Switch::Defensive)),
    ("dqs_ddl", Some(Switch::DqsDdl)),
    ("dqs_dml", Some(Switch::DqsDml)),
    ("enable_fkey", Some(Switch::ForeignKeys)),
    ("enable_qpsg", Some(Switch::StablePlans)),
    ("enable_trigger", Some(Switch::Triggers)),
    ("enable_view", Some(Switch::Views)),
    ("fts3_tokenizer", Some(Switch::Fts3Tokenizer)),
    ("fp_digits", None),
    ("legacy_alter_table", Some(Switch::LegacyAlterTable)),
    ("legacy_file_format", Some(Switch::LegacyFileFormat)),
    ("load_extension", Some(Switch::LoadExtension)),
    ("no_ckpt_on_close", Some(Switch::NoCheckpointOnClose)),
    ("reset_database", Some(Switch::ResetDatabase)),
    ("reverse_scanorder", Some(Switch::ReverseScanOrder)),
    ("stmt_scanstatus", Some(Switch::ScanStatus)),
    ("trigger_eqp", Some(Switch::TriggerPlans)),
    ("trusted_schema", Some(Switch::TrustedSchema)),
    ("writable_schema", Some(Switch::WritableSchema)),
];

const LIMITS: [(&str, Limit); 13] = [
    ("length", Limit::Length),
    ("sql_length", Limit::SqlLength),
    ("column", Limit::Column),
    ("expr_depth", Limit::ExprDepth),
    ("parser_depth", Limit::ParserDepth),
    ("compound_select", Limit::CompoundSelect),
    ("vdbe_op", Limit::VdbeOp),
    ("function_arg", Limit::FunctionArg),
    ("attached", Limit::Attached),
    ("like_pattern_length", Limit::LikePatternLength),
    ("variable_number", Limit::VariableNumber),
    ("trigger_depth", Limit::TriggerDepth),
    ("worker_threads", Limit::WorkerThreads),
];

/// Limits that sqlite3 3.53 lacks. They stay out of its list and its abbreviations.
const NEWER_LIMITS: [(&str, Limit); 3] = [
    ("schema", Limit::Schema),
    ("trigger_steps", Limit::TriggerSteps),
    ("ctes", Limit::Ctes),
];

pub(super) fn dbconfig(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    let Some(name) = call.next_word() else {
        OPTIONS
            .iter()
            .try_for_each(|&option| show_option(context, option, None))?;
        return Ok(Flow::Continue);
    };
    match OPTIONS.iter().find(|option| option.0 == name.text()) {
        Some(&option) => show_option(context, option, call.next_word())?,
        None => {
            let hint = "Enter \".dbconfig\" with no arguments for a list";
            let failed = call.fault("unknown dbconfig").with_hint(hint);
            return Ok(Flow::Complain(failed));
        }
    }
    Ok(Flow::Continue)
}

fn show_option(
    context: &Context,
    (name, switch): (&str, Option<Switch>),
    value: Option<&Word>,
) -> Result<(), Failed> {
    let database = context.database()?;
    let Some(switch) = switch else {
        let digits = database.float_digits(value.map(small_integer));
        return context.print(format!("{name:>19} {digits}"));
    };
    let value = value.map(|word| context.boolean(word));
    if switch == Switch::Defensive && value == Some(false) {
        let subject = Subject::Action("turn off defensive mode");
        context.guard().permit(Effects::WEAKENS_GUARDS, subject)?;
    }
    if switch == Switch::AttachWrite && value == Some(true) {
        let subject = Subject::Action("turn on attach_write");
        context.guard().permit(Effects::WRITES_DATABASE, subject)?;
    }
    let is_on = database.switch(switch, value);
    let state = if is_on { "on" } else { "off" };
    context.print(format!("{name:>19} {state}"))
}

pub(super) fn limit(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    let database = context.database()?;
    let show = |(name, limit)| {
        context.print_unredirected(format!("{name:>20} {}", database.limit(limit, None)))
    };
    match call.arguments() {
        [] => LIMITS.into_iter().try_for_each(show)?,
        [name] => show(find_limit(name)?)?,
        [name, value] => {
            let (limit, value) = (find_limit(name)?.1, small_integer(value));
            if value > database.limit(limit, None) {
                let subject = Subject::Action("raise a limit");
                context.guard().permit(Effects::WEAKENS_GUARDS, subject)?;
            }
            database.limit(limit, Some(value));
            let value = database.limit(limit, None);
            context.shell.inspection.limits.insert(limit, value);
        }
        _ => return Err(Failed::usage("Usage: .limit NAME ?NEW-VALUE?")),
    }
    Ok(Flow::Continue)
}

fn find_limit(word: &Word) -> Result<(&'static str, Limit), Failed> {
    let typed = word.text().to_ascii_lowercase();
    let abbreviated = LIMITS.iter().filter(|limit| limit.0.starts_with(&typed));
    let newer = NEWER_LIMITS.iter().filter(|limit| limit.0 == typed);
    match Vec::from_iter(abbreviated.chain(newer))[..] {
        [&limit] => Ok(limit),
        [_, _, ..] => Err(Failed::usage(format!("ambiguous limit: \"{word}\""))),
        [] => Err(Failed::usage(format!(
            "unknown limit: \"{word}\"\nenter \".limits\" with no arguments for a list."
        ))),
    }
}

pub(super) fn load(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    let library = call.next_word().filter(|word| !word.bytes().is_empty());
    let library = library.ok_or_else(|| call.usage())?;
    let entry = call.next_word().map(Word::bytes);
    context.database()?.load_extension(library.bytes(), entry)?;
    Ok(Flow::Continue)
}
