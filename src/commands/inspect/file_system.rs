//! `.filectrl`, `.vfsinfo`, `.vfslist` and `.vfsname`.

use super::controls::{self, Control};
use super::small_integer;
use crate::commands::{Call, Flow, Word};
use crate::context::Context;
use crate::engine::extend::append_vfs;
use crate::engine::inspect::{FileSwitch, VfsInfo, registered_file_systems};
use crate::error::{Failed, FailureKind};
use crate::guard::{Effects, Subject};

const CONTROLS: &[Control] = &[
    ("chunk_size", "SIZE"),
    ("data_version", ""),
    ("has_moved", ""),
    ("lock_timeout", "MILLISEC"),
    ("persist_wal", "[BOOLEAN]"),
    ("psow", "[BOOLEAN]"),
    ("reserve_bytes", "[N]"),
    ("size_limit", "[LIMIT]"),
    ("tempfilename", ""),
];

pub(super) fn filectrl(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    context.database()?;
    let (schema, words) = match call.arguments() {
        [option, schema, rest @ ..] if option.option() == Some("schema") && !rest.is_empty() => {
            (schema.bytes(), rest)
        }
        words => (&b"main"[..], words),
    };
    let apply = |name: &str, arguments: &[Word]| control_file(context, schema, name, arguments);
    controls::run(context, "filectrl", "file-control", CONTROLS, words, apply)
}

/// `false` if the arguments do not suit the control.
fn control_file(
    context: &Context,
    schema: &[u8],
    name: &str,
    arguments: &[Word],
) -> Result<bool, Failed> {
    let database = context.database()?;
    let set = |switch, value| database.file_switch(schema, switch, value);
    let set_and_show = |switch, value: Option<i32>| {
        value.map(|value| set(switch, value));
        context.print(set(switch, -1).to_string())
    };
    let boolean = || arguments.first().map(|word| context.boolean(word).into());
    let number = arguments.first().map(small_integer);
    match (name, arguments) {
        ("chunk_size", [size]) => {
            permit_growth(context)?;
            set(FileSwitch::ChunkSize, small_integer(size));
        }
        ("lock_timeout", [millis]) => drop(set(FileSwitch::LockTimeout, small_integer(millis))),
        ("data_version", []) => set_and_show(FileSwitch::DataVersion, None)?,
        ("has_moved", []) => context.print(set(FileSwitch::HasMoved, 0).to_string())?,
        ("persist_wal", [] | [_]) => set_and_show(FileSwitch::PersistWal, boolean())?,
        ("psow", [] | [_]) => set_and_show(FileSwitch::PowersafeOverwrite, boolean())?,
        ("reserve_bytes", _) => set_and_show(FileSwitch::ReserveBytes, number)?,
        ("size_limit", [] | [_]) => {
            let most = arguments.first().map_or(-1, Word::integer);
            if most > database.size_limit(schema, -1) {
                let subject = Subject::Action("raise a limit");
                context.guard().permit(Effects::WEAKENS_GUARDS, subject)?;
            }
            context.print(database.size_limit(schema, most).to_string())?;
        }
        ("tempfilename", []) => database
            .temporary_file_name(schema)
            .map_or(Ok(()), |name| context.print(name))?,
        _ => return Ok(false),
    }
    Ok(true)
}

/// A file that grows in chunks can be far larger than the pages that the budget counts.
fn permit_growth(context: &Context) -> Result<(), Failed> {
    let (guard, action) = (context.guard(), "set a chunk size");
    guard.permit(Effects::WEAKENS_GUARDS, Subject::Action(action))?;
    guard.database_budget().map_or(Ok(()), |_| {
        let message = format!("cannot {action} under a database size budget (-max-db-size)");
        Err(Failed::new(FailureKind::Budget, message))
    })
}

fn describe(vfs: &VfsInfo, is_current: bool) -> String {
    let note = if is_current { "  <--- CURRENT" } else { "" };
    format!(
        "vfs.zName      = \"{}\"{note}\nvfs.iVersion   = {}\nvfs.szOsFile   = {}\nvfs.mxPathname = {}",
        vfs.name, vfs.version, vfs.file_size, vfs.longest_path
    )
}

pub(super) fn vfsinfo(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    let database = context.shell.opened();
    if let Some(vfs) = database.and_then(|it| it.vfs(only_schema(call))) {
        context.print(describe(&vfs, false))?;
    }
    Ok(Flow::Continue)
}

pub(super) fn vfslist(context: &mut Context, _: &mut Call<'_>) -> Result<Flow, Failed> {
    let current = context.shell.opened().and_then(|it| it.vfs(b"main"));
    // It is registered as the first database opens, which may not have happened yet.
    append_vfs();
    let described: Vec<_> = registered_file_systems()
        .iter()
        .map(|vfs| describe(vfs, Some(vfs) == current.as_ref()))
        .collect();
    context.print(described.join("\n-----------------------------------\n"))?;
    Ok(Flow::Continue)
}

pub(super) fn vfsname(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    let database = context.shell.opened();
    if let Some(name) = database.and_then(|it| it.vfs_stack(only_schema(call))) {
        context.print(name)?;
    }
    Ok(Flow::Continue)
}

/// With more than one argument, sqlite3 ignores them all.
fn only_schema<'a>(call: &Call<'a>) -> &'a [u8] {
    call.only_argument().map_or(b"main", Word::bytes)
}
