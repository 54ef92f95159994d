//! `.session`

use std::io::Write;

use crate::commands::{Call, Flow, Word};
use crate::context::Context;
use crate::engine::inspect::{Session, SetKind};
use crate::error::Failed;
use crate::files::Replacement;
use crate::guard::{Effects, Subject};

const MAX_SESSIONS: usize = 4;

pub(super) fn session(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    let database = context.database()?;
    let is_named = |session: &Session, name: &Word| session.name == name.bytes();
    let (chosen, words) = match call.arguments() {
        [name, rest @ ..]
            if !rest.is_empty()
                && let Some(index) =
                    database.sessions().iter().position(|it| is_named(it, name)) =>
        {
            (index, rest)
        }
        words => (0, words),
    };
    let (verb, arguments) = words
        .split_first()
        .map_or(("", words), |(verb, rest)| (verb.text(), rest));
    let understood = match (verb, arguments) {
        ("open", [schema, name]) => {
            if database.sessions().iter().any(|it| is_named(it, name)) {
                context.warn(format!("Session \"{name}\" already exists"));
            } else if database.sessions().len() == MAX_SESSIONS {
                context.warn(format!("Maximum of {MAX_SESSIONS} sessions"));
            } else {
                database.open_session(schema.bytes(), name.bytes())?;
            }
            true
        }
        ("list", _) => {
            for (index, session) in database.sessions().iter().enumerate() {
                context.print([format!("{index} ").as_bytes(), &session.name].concat())?;
            }
            true
        }
        ("close", []) => {
            let mut sessions = database.sessions();
            if chosen < sessions.len() {
                sessions.swap_remove(chosen);
            }
            true
        }
        _ => {
            let mut sessions = database.sessions();
            control(context, sessions.get_mut(chosen), verb, arguments)?
        }
    };
    if !understood {
        context.print(call.command.full_help())?;
    }
    Ok(Flow::Continue)
}

/// `false` if the verb is unknown or its arguments are not valid.
fn control(
    context: &Context,
    session: Option<&mut Session>,
    verb: &str,
    arguments: &[Word],
) -> Result<bool, Failed> {
    if matches!(verb, "changeset" | "patchset") {
        let action = format!("run \".session {verb}\"");
        let subject = Subject::Action(&action);
        context.guard().permit(Effects::WRITES_FILES, subject)?;
    }
    let setting = || arguments.first().map(|word| context.boolean(word));
    let show = |session: &Session, flag: bool| {
        let rest = format!(" {verb} flag = {}", u8::from(flag));
        context.print([b"session ", &session.name[..], rest.as_bytes()].concat())
    };
    match (verb, arguments, session) {
        ("attach" | "changeset" | "patchset", [_], None) => {
            context.warn("ERROR: No sessions are open")
        }
        ("attach", [table], Some(session)) => {
            let table = Some(table.bytes()).filter(|&table| table != b"*");
            session.attach(context.database()?, table)?;
        }
        ("changeset", [file], Some(session)) => save(context, session, SetKind::Changeset, file)?,
        ("patchset", [file], Some(session)) => save(context, session, SetKind::Patchset, file)?,
        ("enable", [] | [_], Some(session)) => show(session, session.enabled(setting()))?,
        ("indirect", [] | [_], Some(session)) => show(session, session.indirect(setting()))?,
        ("isempty", [], Some(session)) => show(session, session.is_empty())?,
        ("filter", [_, ..], Some(session)) => {
            session.reject(&arguments.iter().map(Word::bytes).collect::<Vec<_>>())?
        }
        ("enable" | "indirect", [] | [_], None)
        | ("isempty", [], None)
        | ("filter", [_, ..], None) => {}
        _ => return Ok(false),
    }
    Ok(true)
}

fn save(context: &Context, session: &Session, kind: SetKind, name: &Word) -> Result<(), Failed> {
    let path = name.path();
    let message = format!("ERROR: cannot open \"{name}\" for writing");
    let replacement = Replacement::begin(context.guard(), &path);
    let replacement = replacement.map_err(|failed| failed.reworded_bare(message))?;
    session.stream_changes(context.database()?, kind, |bytes| {
        context.guard().count_output(bytes.len())?;
        let written = replacement.file().write_all(bytes);
        written.map_err(|error| Failed::io(format!("cannot write to \"{name}\""), error))
    })?;
    replacement.commit()
}
