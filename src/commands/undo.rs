//! `.undo` and `.redo`.

use std::io::Write;

use super::terminal::confirm;
use super::{Call, Command, Flow, misuse};
use crate::context::Context;
use crate::engine::Database;
use crate::error::Failed;
use crate::guard::{Effects, Subject};
use crate::render::fit::screen_size;
use crate::rows::Value;
use crate::text::{Style, shortened};
use crate::undo::{Change, Manner, Recorder, State};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("undo", 2, Effects::NONE, |context, call| {
        run(context, call, Direction::Undo)
    })
    .usage("?OPTIONS? ?N?")
    .summary("Take back the last change, or change number N")
    .details(
        "A change is a typed statement or command, or a whole script. This shows what\n\
             it will do, and asks. It changes nothing if the same rows or objects have\n\
             changed since. The record is kept in your state folder: 7 days and 1G of each\n\
             database, or LITESH_UNDO_DAYS and LITESH_UNDO_SIZE.\n\
             --yes     Do not ask. A script needs this\n\
             --list    List the recorded changes\n\
             --sql     Print the SQL that would undo it, and change nothing\n\
             --skip    Leave the change as it is, to reach the one before\n\
             --forget  Delete this database's record",
    ),
    Command::new("redo", 3, Effects::NONE, |context, call| {
        run(context, call, Direction::Redo)
    })
    .usage("?OPTIONS? ?N?")
    .summary("Take back the last undo, or that of change number N")
    .details(
        "--yes  Do not ask. A script needs this\n\
             --sql  Print the SQL that would redo it, and change nothing",
    ),
];

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Undo,
    Redo,
}

impl Direction {
    /// The verb, and its two participles.
    fn words(self) -> [&'static str; 3] {
        match self {
            Self::Undo => ["undo", "Undoing", "Undone"],
            Self::Redo => ["redo", "Redoing", "Redone"],
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Request {
    Revert,
    List,
    Print,
    Skip,
    Forget,
}

fn run(context: &mut Context, call: &mut Call<'_>, direction: Direction) -> Result<Flow, Failed> {
    let (mut request, mut number, mut asks) = (Request::Revert, None, true);
    while let Some(word) = call.next_word() {
        let is_open = request == Request::Revert;
        match word.option() {
            Some("yes" | "y") => asks = false,
            Some("sql") if is_open => request = Request::Print,
            Some("list") if is_open && number.is_none() => request = Request::List,
            Some("skip") if is_open && direction == Direction::Undo => request = Request::Skip,
            Some("forget") if is_open && number.is_none() && direction == Direction::Undo => {
                request = Request::Forget
            }
            None if number.is_none() && !matches!(request, Request::List | Request::Forget) => {
                number = Some(
                    word.text()
                        .parse()
                        .map_err(|_| call.fault("not the number of a change"))?,
                );
            }
            Some("sql" | "list" | "skip" | "forget") | None => {
                return Err(call.fault("this does not go with the rest"));
            }
            Some(_) => return Err(call.fault("unknown option")),
        }
    }
    let (database, recorder) = context.recorder()?;
    if request == Request::Forget {
        let done = if recorder.forget()? {
            "The record of this database's changes is deleted."
        } else {
            "This database has no record."
        };
        context.warn(done);
        return Ok(Flow::Continue);
    }
    let changes = recorder.changes(database)?;
    if request == Request::List {
        return list(context, changes).map(|()| Flow::Continue);
    }
    let change = choose(changes, number, direction)?;
    match request {
        Request::Skip => {
            recorder.skip(&change)?;
            context.warn(format!("Left as it is: {}", change.what));
        }
        Request::Print => {
            _ = revert(
                context,
                &change,
                direction,
                Manner::Print(&mut context.out()),
            )?
        }
        _ if asks && !is_confirmed(context, call, &change, direction)? => {
            context.warn("Nothing was changed.")
        }
        _ => {
            revert(context, &change, direction, Manner::Apply)?;
            context.warn(format!("{}: {}", direction.words()[2], change.what));
        }
    }
    Ok(Flow::Continue)
}

fn choose(
    changes: Vec<Change>,
    number: Option<i64>,
    direction: Direction,
) -> Result<Change, Failed> {
    let has_foreign = changes.iter().any(|change| change.state == State::Foreign);
    let mut latest_first = changes.into_iter().rev();
    let Some(number) = number else {
        let wanted = if direction == Direction::Undo {
            State::Applied
        } else {
            State::Undone
        };
        return latest_first.find(|change| change.state == wanted).ok_or_else(|| {
            misuse(format!("nothing to {}", direction.words()[0])).with_hint(match has_foreign {
                true => "The recorded changes were made to another database that had this file's name.",
                false => "Changes are recorded at a terminal, and in a script that runs from one or with -undo on.",
            })
        });
    };
    let change = latest_first.find(|change| change.number == number);
    match change.ok_or_else(|| misuse(format!("there is no change {number}; see .undo --list")))? {
        change if (change.state == State::Undone) == (direction == Direction::Redo) => Ok(change),
        _ if direction == Direction::Undo => {
            Err(misuse(format!("change {number} is undone already")))
        }
        _ => Err(misuse(format!("change {number} is not undone"))),
    }
}

fn revert<'a>(
    context: &'a Context,
    change: &Change,
    direction: Direction,
    manner: Manner<'a>,
) -> Result<Vec<String>, Failed> {
    let verb = direction.words()[0];
    context
        .guard()
        .permit(Effects::WRITES_DATABASE, Subject::Command(verb))?;
    let (database, recorder): (&Database, &Recorder) = context.recorder()?;
    recorder.revert(database, change, manner).map_err(|failed| {
        let message = format!("cannot {verb} \"{}\": {failed}", change.what);
        failed.unless_stop(|failed| {
            failed.reworded(message).with_hint(match direction {
                Direction::Undo => "Nothing was changed. \".undo --skip\" passes over this change.",
                Direction::Redo => "Nothing was changed.",
            })
        })
    })
}

fn is_confirmed(
    context: &mut Context,
    call: &mut Call<'_>,
    change: &Change,
    direction: Direction,
) -> Result<bool, Failed> {
    let [verb, doing, _] = direction.words();
    if !call.is_typed() {
        return Err(misuse(format!(
            ".{verb} cannot ask from a script: add --yes to {verb} \"{}\"",
            change.what
        )));
    }
    let lines = revert(context, change, direction, Manner::Rehearse)?;
    let mut console = context.out().console().verbatim();
    writeln!(
        console,
        "{doing} {}",
        context.look().palette.paint(Style::Strong, &change.what)
    )?;
    for line in lines {
        writeln!(
            console,
            "  {}",
            shortened(&line, screen_size().0.saturating_sub(3))
        )?;
    }
    console.flush()?;
    confirm(context, call, &format!("{} it?", &doing[..4]))
}

/// Prints them as a result, so that any output mode applies.
fn list(context: &Context, mut changes: Vec<Change>) -> Result<(), Failed> {
    changes.retain(|change| change.state != State::Foreign);
    changes.sort_by_key(|change| change.number);
    let table = Database::scratch(context.guard())?;
    table.execute("CREATE TABLE change(number INTEGER, time TEXT, who TEXT, what TEXT, touched TEXT, state TEXT)")?;
    let mut insert = table.prepare("INSERT INTO change VALUES(?, ?, ?, ?, ?, ?)")?;
    for change in &changes {
        let (summary, state) = (
            change.summary(),
            format!("{:?}", change.state).to_lowercase(),
        );
        let [time, who, what, summary, state] =
            [&change.time, &change.who, &change.what, &summary, &state].map(Value::text);
        insert.bind_all(&[
            Value::Integer(change.number),
            time,
            who,
            what,
            summary,
            state,
        ])?;
        insert.run()?;
    }
    context.print_rows(&mut table.prepare("SELECT * FROM change")?)
}
