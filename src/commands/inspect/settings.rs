//! `.dbconfig`, `.limit` and `.load`.

use rusqlite::ffi;

use super::{Choice, choose, small_integer};
use crate::commands::{Call, Flow, Word};
use crate::context::Context;
use crate::error::Failed;
use crate::guard::{Effects, Subject};

const OPTIONS: [(&str, i32); 22] = [
    ("attach_create", ffi::SQLITE_DBCONFIG_ENABLE_ATTACH_CREATE),
    ("attach_write", ffi::SQLITE_DBCONFIG_ENABLE_ATTACH_WRITE),
    ("comments", ffi::SQLITE_DBCONFIG_ENABLE_COMMENTS),
    ("defensive", ffi::SQLITE_DBCONFIG_DEFENSIVE),
    ("dqs_ddl", ffi::SQLITE_DBCONFIG_DQS_DDL),
    ("dqs_dml", ffi::SQLITE_DBCONFIG_DQS_DML),
    ("enable_fkey", ffi::SQLITE_DBCONFIG_ENABLE_FKEY),
    ("enable_qpsg", ffi::SQLITE_DBCONFIG_ENABLE_QPSG),
    ("enable_trigger", ffi::SQLITE_DBCONFIG_ENABLE_TRIGGER),
    ("enable_view", ffi::SQLITE_DBCONFIG_ENABLE_VIEW),
    ("fts3_tokenizer", ffi::SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER),
    ("fp_digits", ffi::SQLITE_DBCONFIG_FP_DIGITS),
    (
        "legacy_alter_table",
        ffi::SQLITE_DBCONFIG_LEGACY_ALTER_TABLE,
    ),
    (
        "legacy_file_format",
        ffi::SQLITE_DBCONFIG_LEGACY_FILE_FORMAT,
    ),
    ("load_extension", ffi::SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION),
    ("no_ckpt_on_close", ffi::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE),
    ("reset_database", ffi::SQLITE_DBCONFIG_RESET_DATABASE),
    ("reverse_scanorder", ffi::SQLITE_DBCONFIG_REVERSE_SCANORDER),
    ("stmt_scanstatus", ffi::SQLITE_DBCONFIG_STMT_SCANSTATUS),
    ("trigger_eqp", ffi::SQLITE_DBCONFIG_TRIGGER_EQP),
    ("trusted_schema", ffi::SQLITE_DBCONFIG_TRUSTED_SCHEMA),
    ("writable_schema", ffi::SQLITE_DBCONFIG_WRITABLE_SCHEMA),
];

const LIMITS: [(&str, i32); 13] = [
    ("length", ffi::SQLITE_LIMIT_LENGTH),
    ("sql_length", ffi::SQLITE_LIMIT_SQL_LENGTH),
    ("column", ffi::SQLITE_LIMIT_COLUMN),
    ("expr_depth", ffi::SQLITE_LIMIT_EXPR_DEPTH),
    ("parser_depth", ffi::SQLITE_LIMIT_PARSER_DEPTH),
    ("compound_select", ffi::SQLITE_LIMIT_COMPOUND_SELECT),
    ("vdbe_op", ffi::SQLITE_LIMIT_VDBE_OP),
    ("function_arg", ffi::SQLITE_LIMIT_FUNCTION_ARG),
    ("attached", ffi::SQLITE_LIMIT_ATTACHED),
    ("like_pattern_length", ffi::SQLITE_LIMIT_LIKE_PATTERN_LENGTH),
    ("variable_number", ffi::SQLITE_LIMIT_VARIABLE_NUMBER),
    ("trigger_depth", ffi::SQLITE_LIMIT_TRIGGER_DEPTH),
    ("worker_threads", ffi::SQLITE_LIMIT_WORKER_THREADS),
];

/// Limits that sqlite3 3.53 lacks. They stay out of its list and its abbreviations.
const NEWER_LIMITS: [(&str, i32); 3] = [
    ("schema", ffi::SQLITE_LIMIT_SCHEMA),
    ("trigger_steps", ffi::SQLITE_LIMIT_TRIGGER_STEPS),
    ("ctes", ffi::SQLITE_LIMIT_CTES),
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
            return Ok(Flow::Complain(
                call.fault("unknown dbconfig").with_hint(hint),
            ));
        }
    }
    Ok(Flow::Continue)
}

fn show_option(
    context: &Context,
    (name, code): (&str, i32),
    value: Option<&Word>,
) -> Result<(), Failed> {
    let database = context.database()?;
    if code == ffi::SQLITE_DBCONFIG_FP_DIGITS {
        let digits = database.float_digits(value.map(small_integer));
        return context.print(format!("{name:>19} {digits}"));
    }
    let value = value.map(|word| context.boolean(word));
    if code == ffi::SQLITE_DBCONFIG_DEFENSIVE && value == Some(false) {
        let subject = Subject::Action("turn off defensive mode");
        context.guard().permit(Effects::WEAKENS_GUARDS, subject)?;
    }
    if code == ffi::SQLITE_DBCONFIG_ENABLE_ATTACH_WRITE && value == Some(true) {
        let subject = Subject::Action("turn on attach_write");
        context.guard().permit(Effects::WRITES_DATABASE, subject)?;
    }
    let state = if database.switch(code, value) {
        "on"
    } else {
        "off"
    };
    context.print(format!("{name:>19} {state}"))
}

pub(super) fn limit(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    let database = context.database()?;
    let show = |(name, code)| {
        context.print_unredirected(format!("{name:>20} {}", database.limit(code, None)))
    };
    match call.arguments() {
        [] => LIMITS.into_iter().try_for_each(show)?,
        [name] => show(find_limit(name)?)?,
        [name, value] => {
            let (code, value) = (find_limit(name)?.1, small_integer(value));
            if value > database.limit(code, None) {
                let subject = Subject::Action("raise a limit");
                context.guard().permit(Effects::WEAKENS_GUARDS, subject)?;
            }
            database.limit(code, Some(value));
            let value = database.limit(code, None);
            context.shell.inspection.limits.insert(code, value);
        }
        _ => return Err(Failed::usage("Usage: .limit NAME ?NEW-VALUE?")),
    }
    Ok(Flow::Continue)
}

fn find_limit(word: &Word) -> Result<(&'static str, i32), Failed> {
    let typed = word.text().to_ascii_lowercase();
    let abbreviated = LIMITS
        .into_iter()
        .filter(|limit| limit.0.starts_with(&typed));
    match choose(abbreviated.chain(NEWER_LIMITS.into_iter().filter(|limit| limit.0 == typed))) {
        Choice::One(limit) => Ok(limit),
        Choice::Several => Err(Failed::usage(format!("ambiguous limit: \"{word}\""))),
        Choice::None => Err(Failed::usage(format!(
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
