//! `.testctrl`

mod faults;
mod optimizations;

use std::hash::{BuildHasher, RandomState};

use super::inspect::controls::{self, Control};
use super::inspect::small_integer;
use crate::commands::{Call, Flow, Word};
use crate::context::Context;
use crate::engine::inspect::{TestControl, run_bit_vector_test};
use crate::error::Failed;
use crate::guard::{Effects, Subject};

/// What a control affects, which decides who may use it.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Connection,
    /// It affects the whole process or exposes SQLite's internals, so safe mode refuses it.
    Process,
    /// It can damage a database, so it also needs `-unsafe-testing`.
    Unsafe,
}

const CONTROLS: [(Control, Scope); 20] = [
    (("always", "BOOLEAN"), Scope::Unsafe),
    (("assert", "BOOLEAN"), Scope::Unsafe),
    (("bitvec_test", "SIZE INT-ARRAY"), Scope::Unsafe),
    (("byteorder", ""), Scope::Connection),
    (("extra_schema_checks", "BOOLEAN"), Scope::Process),
    (("fault_install", "args..."), Scope::Unsafe),
    (("fk_no_action", "BOOLEAN"), Scope::Connection),
    (("imposter", "SCHEMA ON/OFF ROOTPAGE"), Scope::Unsafe),
    (("internal_functions", ""), Scope::Process),
    (("json_selfcheck", "BOOLEAN"), Scope::Connection),
    (("localtime_fault", "BOOLEAN"), Scope::Process),
    (("never_corrupt", "BOOLEAN"), Scope::Unsafe),
    (("optimizations", "DISABLE-MASK ..."), Scope::Connection),
    (("pending_byte", "OFFSET  "), Scope::Unsafe),
    (("prng_restore", ""), Scope::Process),
    (("prng_save", ""), Scope::Process),
    (("prng_seed", "SEED ?db?"), Scope::Process),
    (("seek_count", ""), Scope::Connection),
    (("sorter_mmap", "NMAX"), Scope::Connection),
    (("tune", "ID VALUE"), Scope::Unsafe),
];

pub(super) fn testctrl(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    context.database()?;
    let unsafe_testing = context.shell.inspection.unsafe_testing;
    let offered = CONTROLS
        .iter()
        .filter(|(_, scope)| unsafe_testing || *scope != Scope::Unsafe);
    let known: Vec<_> = offered.map(|(control, _)| *control).collect();
    let run = |name: &str, arguments: &[Word]| {
        let entry = CONTROLS.iter().find(|(control, _)| control.0 == name);
        if entry.is_some_and(|(_, scope)| *scope != Scope::Connection) {
            let command = format!("testctrl {name}");
            let subject = Subject::Command(&command);
            context.guard().permit(Effects::WEAKENS_GUARDS, subject)?;
        }
        match name {
            "bitvec_test" => test_bit_vectors(context, arguments)?,
            "fault_install" => faults::configure(context, arguments)?,
            "optimizations" => optimizations::configure(context, arguments)?,
            _ => return apply(context, name, arguments),
        }
        Ok(true)
    };
    let words = call.arguments();
    controls::run(context, "testctrl", "test-control", &known, words, run)
}

/// `false` if the arguments are not valid. As in sqlite3, that is always so for
/// `extra_schema_checks`, and for `tune`, which only a debugging build has.
fn apply(context: &Context, name: &str, arguments: &[Word]) -> Result<bool, Failed> {
    use TestControl::*;
    let on = |word| context.boolean(word);
    let control = match (name, arguments) {
        ("always", [word]) => Always(on(word)),
        ("assert", [word]) => Assert(on(word)),
        ("byteorder", []) => ByteOrder,
        ("fk_no_action", [word]) => ForeignKeysTakeNoAction(word.boolean().unwrap_or(false)),
        ("imposter", [schema, mode, root]) => Imposter {
            schema: schema.bytes(),
            mode: small_integer(mode),
            root: small_integer(root),
        },
        ("internal_functions", _) => ToggleInternalFunctions,
        ("json_selfcheck", []) => JsonSelfCheck(-1),
        ("json_selfcheck", [word, ..]) => JsonSelfCheck(on(word).into()),
        ("localtime_fault", [word]) => LocalTimeFault(on(word)),
        ("never_corrupt", [word]) => NeverCorrupt(on(word)),
        ("pending_byte", [offset]) => PendingByte(offset.integer() as u32),
        ("prng_restore", []) => RestoreRandomness,
        ("prng_save", []) => SaveRandomness,
        ("prng_seed", [seed]) => Seed(choose_seed(context, seed)?),
        ("prng_seed", [seed, _]) => {
            let seed = choose_seed(context, seed)?;
            // Loads the schema cookie.
            context.database()?.execute("PRAGMA page_count")?;
            SeedFromSchema(seed)
        }
        ("seek_count", _) => SeekCount,
        ("sorter_mmap", [most]) => SorterMapping(small_integer(most)),
        _ => return Ok(false),
    };
    let answer = context.database()?.test_control(control)?;
    if let Always(_) | Assert(_) | ByteOrder | JsonSelfCheck(-1) | SeekCount = control {
        context.print(answer.to_string())?;
    }
    Ok(true)
}

fn choose_seed(context: &Context, word: &Word) -> Result<i32, Failed> {
    if word.text() != "random" {
        return Ok(word.integer() as i32);
    }
    let seed = RandomState::new().hash_one(()) as i32;
    context.print(format!("-- random seed: {seed}"))?;
    Ok(seed)
}

fn test_bit_vectors(context: &Context, arguments: &[Word]) -> Result<(), Failed> {
    let [size, program] = arguments else {
        return Err(Failed::usage(
            "ERROR - should be:  \".testctrl bitvec_test SIZE  INT-ARRAY\"",
        ));
    };
    let numbers = program.text().split(|c: char| !c.is_ascii_digit());
    let program = numbers.filter_map(|number| number.parse().ok()).collect();
    let result = run_bit_vector_test(small_integer(size), program);
    context.print(format!("result: {result}"))
}
