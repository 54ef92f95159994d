//! Commands that inspect or tune SQLite.

pub(super) mod controls;
mod file_system;
mod flags;
mod imposter;
mod pages;
mod progress;
mod scans;
mod session;
mod settings;
mod space;
mod stats;
mod watch;

pub(crate) use super::expert::advise;
pub(crate) use flags::{EngineFlag, apply_flags};
pub(super) use pages::read_hex;
pub(crate) use scans::print_scan_stats;
pub(crate) use stats::print_stats;

use super::{Call, Command, Flow, Run, Word, expert, integrity, testing};
use crate::context::Context;
use crate::error::Failed;
use crate::guard::Effects;

pub(super) const COMMANDS: &[Command] = &[
    Command {
        name: "auth",
        shortest: 1,
        usage: "ON|OFF",
        summary: "Show each call of the authorizer",
        effects: Effects::NONE,
        run: watch::auth,
        ..Command::USUAL
    },
    unlisted("breakpoint", 3, debugging_aid),
    Command {
        name: "dbconfig",
        shortest: 3,
        usage: "?OPTION? ?VALUE?",
        summary: "List, show or set the connection's options",
        effects: Effects::NONE,
        run: settings::dbconfig,
        ..Command::USUAL
    },
    Command {
        name: "dbinfo",
        shortest: 3,
        usage: "?DB?",
        summary: "Show the file header and count the schema's objects",
        effects: Effects::NONE,
        run: pages::dbinfo,
        ..Command::USUAL
    },
    Command {
        name: "dbtotxt",
        shortest: 3,
        summary: "Print the database file as hexadecimal text",
        details: ".open --hexdb reads that text back.",
        effects: Effects::NONE,
        run: pages::dbtotxt,
        ..Command::USUAL
    },
    Command {
        name: "diskused",
        shortest: 3,
        usage: "?DB?",
        summary: "Show the space that each table and index takes",
        effects: Effects::NONE,
        run: space::diskused,
        ..Command::USUAL
    },
    Command {
        name: "expert",
        shortest: 4,
        usage: "?OPTIONS?",
        summary: "Suggest indexes for the next SQL, without running it",
        details: "--sample N  Take statistics from N percent of each table\n\
                  --verbose   Also list every index that was tried",
        effects: Effects::NONE,
        run: expert::expert,
        ..Command::USUAL
    },
    Command {
        name: "filectrl",
        shortest: 1,
        usage: "CMD ...",
        summary: "Run a file control on the database file",
        details: "--help           List the commands\n\
                  --schema SCHEMA  The file of SCHEMA instead of main",
        effects: Effects::NONE,
        run: file_system::filectrl,
        ..Command::USUAL
    },
    Command {
        name: "imposter",
        shortest: 5,
        usage: "INDEX TABLE",
        summary: "Show the entries of INDEX as the read-only table TABLE",
        details: ".imposter off forgets all such tables.",
        effects: Effects::NONE,
        run: imposter::imposter,
        ..Command::USUAL
    },
    Command {
        name: "intck",
        shortest: 3,
        usage: "?STEPS_PER_UNLOCK?",
        summary: "Read every table and index, and check that they agree",
        details: "With a number, release the lock after that many rows.",
        effects: Effects::NONE,
        run: integrity::intck,
        ..Command::USUAL
    },
    Command {
        name: "limit",
        shortest: 5,
        usage: "NAME ?NEW-VALUE?",
        summary: "List, show or set SQLite's limits",
        details: "The limits schema, trigger_steps and ctes are not listed, and are named in full.",
        effects: Effects::NONE,
        run: settings::limit,
        ..Command::USUAL
    },
    unlisted("limits", 6, settings::limit),
    Command {
        name: "load",
        shortest: 1,
        usage: "FILE ?ENTRYPOINT?",
        summary: "Load an extension from a shared library",
        effects: Effects::LOADS_CODE,
        run: settings::load,
        ..Command::USUAL
    },
    Command {
        name: "log",
        shortest: 3,
        usage: "FILENAME",
        summary: "Print SQLite's error log",
        details: "FILENAME may also be on, off, stdout or stderr.",
        effects: Effects::NONE,
        run: watch::log,
        ..Command::USUAL
    },
    Command {
        name: "progress",
        shortest: 3,
        usage: "N ?OPTIONS?",
        summary: "Print a line after every N bytecode instructions",
        details: "--limit N    Interrupt at the Nth line\n\
                  --once       Interrupt only the first time\n\
                  --quiet, -q  Print only when interrupting\n\
                  --reset      Restart the count for each input, and after an interrupt\n\
                  --timeout S  Interrupt SQL that has run for S seconds",
        effects: Effects::NONE,
        run: progress::progress,
        ..Command::USUAL
    },
    Command {
        name: "recover",
        shortest: 1,
        usage: "?OPTIONS?",
        summary: "Print SQL that rebuilds what a damaged database still holds",
        details: "--ignore-freelist       Leave out free pages, which may hold deleted rows\n\
                  --lost-and-found TABLE  Put rows of no known table in TABLE, not lost_and_found\n\
                  --no-rowids             Keep only rowids that are an INTEGER PRIMARY KEY",
        effects: Effects::NONE,
        run: pages::recover,
        ..Command::USUAL
    },
    Command {
        name: "scanstats",
        shortest: 1,
        usage: "on|off|est|vm",
        summary: "Show what each step of a query's plan cost",
        details: "est  Add the planner's estimate of the rows in each loop\n\
                  vm   Show the cost of each instruction instead",
        effects: Effects::NONE,
        run: scans::scanstats,
        ..Command::USUAL
    },
    unlisted("scanstatus", 9, scans::scanstats),
    unlisted("selecttrace", 11, debugging_aid),
    Command {
        name: "session",
        shortest: 3,
        usage: "?NAME? CMD ...",
        summary: "Record changes, and save them for applying elsewhere",
        details: "open DB NAME       Start a session on the schema DB\n\
                  list               List the sessions\n\
                  attach TABLE       Record TABLE, or * for every table\n\
                  filter GLOB...     Record every table but those that match\n\
                  enable ?on|off?    Show or set whether it is recording\n\
                  indirect ?on|off?  Show or set whether changes count as indirect\n\
                  isempty            Show whether it has recorded nothing\n\
                  changeset FILE     Save the changes, with the old values\n\
                  patchset FILE      Save the changes, without the old values\n\
                  close              End the session\n\
                  NAME defaults to the first session.",
        effects: Effects::NONE,
        run: session::session,
        ..Command::USUAL
    },
    Command {
        name: "stats",
        shortest: 2,
        usage: "?on|off|stmt|vmstep?",
        summary: "Show SQLite's counters, now or after each statement",
        details: "stmt    Also describe the result's columns\n\
                  vmstep  Show only the number of instructions run",
        effects: Effects::NONE,
        run: stats::stats,
        ..Command::USUAL
    },
    unlisted("testctrl", 8, testing::testctrl),
    Command {
        name: "trace",
        shortest: 1,
        usage: "?OPTIONS? ?FILE?",
        summary: "Print each statement as it runs",
        details: "FILE may also be stdout, stderr or off.\n\
                  --close     Also when the connection closes\n\
                  --expanded  With the values of parameters\n\
                  --plain     As it was written (the default)\n\
                  --profile   When it ends, with the time that it took\n\
                  --row       At each row\n\
                  --stmt      When it starts (the default)",
        effects: Effects::NONE,
        run: watch::trace,
        ..Command::USUAL
    },
    unlisted("treetrace", 9, debugging_aid),
    Command {
        name: "vfsinfo",
        shortest: 2,
        usage: "?DB?",
        summary: "Describe the VFS in use",
        effects: Effects::NONE,
        run: file_system::vfsinfo,
        ..Command::USUAL
    },
    Command {
        name: "vfslist",
        shortest: 4,
        summary: "Describe every registered VFS",
        effects: Effects::NONE,
        run: file_system::vfslist,
        ..Command::USUAL
    },
    Command {
        name: "vfsname",
        shortest: 4,
        usage: "?DB?",
        summary: "Name the stack of VFSes in use",
        effects: Effects::NONE,
        run: file_system::vfsname,
        ..Command::USUAL
    },
    unlisted("wheretrace", 1, debugging_aid),
];

const fn unlisted(name: &'static str, shortest: usize, run: Run) -> Command {
    Command {
        name,
        shortest,
        effects: Effects::NONE,
        run,
        ..Command::USUAL
    }
}

/// As in sqlite3, these commands do nothing without a debugging build of SQLite.
fn debugging_aid(_: &mut Context, _: &mut Call<'_>) -> Result<Flow, Failed> {
    Ok(Flow::Continue)
}

/// The schema that the first argument names, or `main`.
fn schema_argument<'a>(call: &Call<'a>) -> &'a [u8] {
    call.arguments().first().map_or(b"main", Word::bytes)
}

/// A number that SQLite takes as an `int`.
pub(super) fn small_integer(word: &Word) -> i32 {
    word.integer().clamp(i32::MIN.into(), i32::MAX.into()) as i32
}

/// What an abbreviation stands for.
enum Choice<T> {
    One(T),
    None,
    Several,
}

fn choose<T>(mut matching: impl Iterator<Item = T>) -> Choice<T> {
    match (matching.next(), matching.next()) {
        (Some(only), None) => Choice::One(only),
        (None, _) => Choice::None,
        _ => Choice::Several,
    }
}
