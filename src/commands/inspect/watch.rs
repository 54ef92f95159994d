//! `.trace`, `.auth` and `.log`, which print from SQLite's callbacks.

use std::io::Write;

use crate::commands::{Call, Flow, Word};
use crate::context::Context;
use crate::context::inspection::Outlet;
use crate::engine::inspect::{Event, TraceEvents, Tracer};
use crate::engine::{Action, Authorizer};
use crate::error::Failed;
use crate::files;
use crate::guard::{Effects, Subject};
use crate::render::c_string;

fn open_outlet(context: &Context, name: &Word) -> Result<Option<Outlet>, Failed> {
    let guard = context.guard();
    Ok(match name.text() {
        "off" => None,
        "stdout" => Some(Outlet::Stream(context.out().console())),
        "stderr" => Some(Outlet::Stream(context.out().errors())),
        _ => {
            let unopened = |failed: Failed| failed.reworded(format!("cannot open \"{name}\""));
            let file = files::create(guard, &name.path()).map_err(unopened)?;
            Some(Outlet::file(guard, name.to_string(), file))
        }
    })
}

pub(super) fn trace(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    let mut events = TraceEvents::empty();
    let mut earlier = Ok(());
    context.database()?;
    while let Some(word) = call.next_word() {
        match word.option() {
            Some("expanded") => context.shell.inspection.trace_expands = true,
            Some("plain") => context.shell.inspection.trace_expands = false,
            Some("close") => events |= TraceEvents::CLOSE,
            Some("profile") => events |= TraceEvents::PROFILE,
            Some("row") => events |= TraceEvents::ROW,
            Some("stmt") => events |= TraceEvents::STMT,
            Some(_) => {
                let message = format!("Unknown option \"{word}\" on \".trace\"");
                return Err(Failed::usage(message));
            }
            None => {
                let outlet = open_outlet(context, word)?;
                let replaced = std::mem::replace(&mut context.shell.inspection.trace, outlet);
                earlier = earlier.and(replaced.map_or(Ok(()), |outlet| outlet.settle()));
            }
        }
    }
    let inspection = &context.shell.inspection;
    if events.is_empty() {
        events = TraceEvents::STMT;
    }
    let tracer = inspection.trace.clone().map(|outlet| Tracer {
        events,
        expanded: inspection.trace_expands,
        call: Box::new(move |event| print_event(&outlet, event)),
    });
    context.database()?.trace(tracer);
    earlier.map(|()| Flow::Continue)
}

fn print_event(outlet: &Outlet, event: Event<'_>) {
    let (mut sql, ending) = match event {
        Event::Closed => return outlet.print(&[b"-- closing database connection"]),
        Event::Running(sql) => (sql, ";".to_owned()),
        Event::Finished { sql, nanoseconds } => (sql, format!("; -- {nanoseconds} ns")),
    };
    while let Some(shorter) = sql.strip_suffix(b";") {
        sql = shorter;
    }
    outlet.print(&[sql, ending.as_bytes()]);
}

pub(super) fn auth(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    let is_on = context.boolean(call.only_argument()?);
    let mut out = context.out();
    let observer: Authorizer = Box::new(move |action| Ok(out.write_all(&describe(action))?));
    context
        .database()?
        .observe_actions(is_on.then_some(observer));
    Ok(Flow::Continue)
}

fn describe(action: &Action<'_>) -> Vec<u8> {
    let name = action.kind.name();
    let mut line = format!("authorizer: {name}").into_bytes();
    for detail in action.details {
        line.push(b' ');
        match detail {
            Some(text) => c_string(&mut line, text),
            None => line.extend_from_slice(b"NULL"),
        }
    }
    line.push(b'\n');
    line
}

pub(super) fn log(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    let name = call.only_argument()?;
    let guard = context.guard().clone();
    let may_write = guard.permit(Effects::WRITES_FILES, Subject::Command("log"));
    let outlet = match name.text() {
        "on" => Some(Outlet::Stream(context.out().console())),
        "off" => None,
        _ if may_write.is_err() => {
            let message = b"cannot set .log to anything other than \"on\" or \"off\"\n";
            context.out().console().write_all(message)?;
            None
        }
        _ => open_outlet(context, name)?,
    };
    context.shell.inspection.log_to(outlet, &guard)?;
    Ok(Flow::Continue)
}
