//! `.testctrl`

mod faults;
mod optimizations;

use std::hash::{BuildHasher, RandomState};

use super::inspect::controls::{Control, Controls};
use super::inspect::small_integer;
use crate::commands::{Call, Flow, Word};
use crate::context::Context;
use crate::engine::inspect::{TestControl, run_bit_vector_test};
use crate::error::Failed;
use crate::guard::{Effects, Subject};

/// How far a control reaches.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Connection,
    /// It holds for the whole process or uncovers the engine's insides, so safe mode refuses it.
    Engine,
    /// It can damage a database, so it also needs `-unsafe-testing`.
    Damage,
}

const CONTROLS: [(Control, Reach); 20] = [
    (("always", "BOOLEAN"), Reach::Damage),
    (("assert", "BOOLEAN"), Reach::Damage),
    (("bitvec_test", "SIZE INT-ARRAY"), Reach::Damage),
    (("byteorder", ""), Reach::Connection),
    (("extra_schema_checks", "BOOLEAN"), Reach::Engine),
    (("fault_install", "args..."), Reach::Damage),
    (("fk_no_action", "BOOLEAN"), Reach::Connection),
    (("imposter", "SCHEMA ON/OFF ROOTPAGE"), Reach::Damage),
    (("internal_functions", ""), Reach::Engine),
    (("json_selfcheck", "BOOLEAN"), Reach::Connection),
    (("localtime_fault", "BOOLEAN"), Reach::Engine),
    (("never_corrupt", "BOOLEAN"), Reach::Damage),
    (("optimizations", "DISABLE-MASK ..."), Reach::Connection),
    (("pending_byte", "OFFSET  "), Reach::Damage),
    (("prng_restore", ""), Reach::Engine),
    (("prng_save", ""), Reach::Engine),
    (("prng_seed", "SEED ?db?"), Reach::Engine),
    (("seek_count", ""), Reach::Connection),
    (("sorter_mmap", "NMAX"), Reach::Connection),
    (("tune", "ID VALUE"), Reach::Damage),
];

pub(super) fn testctrl(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    context.database()?;
    let unsafe_testing = context.shell.inspection.unsafe_testing;
    let offered = CONTROLS
        .iter()
        .filter(|(_, reach)| unsafe_testing || *reach != Reach::Damage);
    let known = offered.map(|(control, _)| *control).collect();
    let controls = Controls {
        command: "testctrl",
        noun: "test-control",
        known,
    };
    controls.run(context, call.arguments(), |name, arguments| {
        if CONTROLS
            .iter()
            .any(|(control, reach)| control.0 == name && *reach != Reach::Connection)
        {
            let command = format!("testctrl {name}");
            context
                .guard()
                .permit(Effects::WEAKENS_GUARDS, Subject::Command(&command))?;
        }
        match name {
            "bitvec_test" => test_bit_vectors(context, arguments)?,
            "fault_install" => faults::configure(context, arguments)?,
            "optimizations" => optimizations::configure(context, arguments)?,
            _ => return apply(context, name, arguments),
        }
        Ok(true)
    })
}

/// `false` if the arguments do not suit the control. As in sqlite3, none suit
/// `extra_schema_checks`, nor `tune`, which only a debugging build has.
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
        ("prng_seed", [seed] | [seed, _]) => Seed {
            seed: choose_seed(context, seed)?,
            from_schema: arguments.len() == 2,
        },
        ("seek_count", _) => SeekCount,
        ("sorter_mmap", [most]) => SorterMapping(small_integer(most)),
        _ => return Ok(false),
    };
    let database = context.database()?;
    if let Seed {
        from_schema: true, ..
    } = control
    {
        database.execute("PRAGMA page_count")?;
    }
    let answer = database.test_control(control)?;
    if matches!(
        control,
        Always(_) | Assert(_) | ByteOrder | JsonSelfCheck(-1) | SeekCount
    ) {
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
    context.print(format!(
        "result: {}",
        run_bit_vector_test(small_integer(size), program)
    ))
}
