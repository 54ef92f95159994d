//! Compiles SQLite with the options that `sqlite3` is built with.
//!
//! The `bundled` engine of libsqlite3-sys turns foreign keys on and lacks several modules, and
//! its flags can only be changed through the environment, which `cargo install` does not carry.
//! So we compile the same source again and link all of it, which leaves the stock copy unused.
//!
//! A release build with GCC compiles it twice: first to count where `benches/engine` spends its
//! time, and then with those counts. `LITESH_UNTRAINED_ENGINE=1` skips the first.

#[path = "benches/start/link.rs"]
mod link;

use std::error::Error;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

const ENGINE: &str = "src/engine/engine.c";
const ENGINE_HEADER: &str = "src/engine/engine.h";
const TRAINER: &str = "benches/engine/train.c";
const TRAINING: &str = "benches/engine/train.sql";
const SKIP_TRAINING: &str = "LITESH_UNTRAINED_ENGINE";
/// Has GCC optimise the functions that the training never calls as it would without one.
const PARTIAL_TRAINING: &str = "-fprofile-partial-training";

const ENABLED: &[&str] = &[
    "BYTECODE_VTAB",
    "COLUMN_METADATA",
    "DBPAGE_VTAB",
    "DBSTAT_VTAB",
    "EXPLAIN_COMMENTS",
    "FTS3",
    "FTS3_PARENTHESIS",
    "FTS3_TOKENIZER",
    "FTS4",
    "FTS5",
    "GEOPOLY",
    "MATH_FUNCTIONS",
    "OFFSET_SQL_FUNC",
    "PERCENTILE",
    "PREUPDATE_HOOK",
    "RTREE",
    "SESSION",
    "STAT4",
    "STMTVTAB",
    "STMT_SCANSTATUS",
    "UNLOCK_NOTIFY",
];

const DEFINED: &[(&str, &str)] = &[
    ("HAVE_ISNAN", "1"),
    ("SQLITE_DQS", "3"),
    ("SQLITE_LIKE_DOESNT_MATCH_BLOBS", "1"),
    ("SQLITE_MAX_EXPR_DEPTH", "10000"),
    ("SQLITE_MAX_VARIABLE_NUMBER", "250000"),
    ("SQLITE_SOUNDEX", "1"),
    ("SQLITE_STRICT_SUBTYPE", "1"),
    ("SQLITE_THREADSAFE", "1"),
    ("SQLITE_USE_URI", "1"),
];

fn main() {
    for file in ["build.rs", ENGINE, ENGINE_HEADER, TRAINER, TRAINING] {
        println!("cargo:rerun-if-changed={file}");
    }
    println!("cargo:rerun-if-env-changed={SKIP_TRAINING}");
    let source = env::var_os("DEP_SQLITE3_INCLUDE").expect("libsqlite3-sys names its source");
    let mut engine = engine(Path::new(&source));
    if can_train(&engine) {
        match train(&engine) {
            Ok(()) => {
                engine.flag("-fprofile-use").flag(PARTIAL_TRAINING);
                // Or `memcpy` would become a loop that suits only the lengths of the training.
                engine.flag_if_supported("-mstringop-strategy=libcall");
            }
            Err(error) => println!("cargo:warning=the engine is built untrained: {error}"),
        }
    }
    engine
        .link_lib_modifier("+whole-archive")
        .compile("litesh_engine");
    link::for_a_quick_start();
}

fn engine(source: &Path) -> cc::Build {
    let mut build = cc::Build::new();
    build.file(ENGINE).include(source);
    for option in ENABLED {
        build.define(&format!("SQLITE_ENABLE_{option}"), None);
    }
    for (name, value) in DEFINED {
        build.define(name, *value);
    }
    if env::var_os("CARGO_CFG_UNIX").is_some() {
        for function in ["HAVE_LOCALTIME_R", "HAVE_GMTIME_R", "HAVE_USLEEP"] {
            build.define(function, "1");
        }
    }
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        build.define("HAVE_FDATASYNC", "1");
    }
    build
        .opt_level(2)
        // Lets the engine inline calls to its own public functions, such as `sqlite3_free`.
        .flag_if_supported("-fno-semantic-interposition")
        .debug(false)
        .warnings(false);
    build
}

/// The trainer must run on this machine, and other compilers need tools of their own.
fn can_train(engine: &cc::Build) -> bool {
    env::var("PROFILE").is_ok_and(|profile| profile == "release")
        && env::var_os(SKIP_TRAINING).is_none()
        && env::var_os("HOST") == env::var_os("TARGET")
        && env::var_os("CARGO_CFG_UNIX").is_some()
        && engine.get_compiler().is_like_gnu()
        && engine.is_flag_supported(PARTIAL_TRAINING).unwrap_or(false)
}

/// Leaves the counts beside the engine's object file, where the next compilation looks for them.
fn train(engine: &cc::Build) -> Result<(), Box<dyn Error>> {
    let mut counting = engine.clone();
    counting.flag("-fprofile-generate");
    let objects = counting.try_compile_intermediates()?;
    for object in &objects {
        // New counts would be added to those of an earlier build.
        fs::remove_file(object.with_extension("gcda")).ok();
    }
    let folder = PathBuf::from(env::var_os("OUT_DIR").ok_or("no OUT_DIR")?).join("training");
    fs::remove_dir_all(&folder).ok();
    fs::create_dir(&folder)?;
    let trainer = folder.join("train");
    let mut link = counting.try_get_compiler()?.to_command();
    link.arg(TRAINER).args(objects).arg("-o").arg(&trainer);
    run(link.args(["-lm", "-ldl", "-pthread"]))?;
    run(Command::new(trainer)
        .arg(folder.join("training.db"))
        .env_remove("GCOV_PREFIX")
        .stdin(File::open(TRAINING)?))?;
    Ok(fs::remove_dir_all(folder)?)
}

fn run(command: &mut Command) -> io::Result<()> {
    let output = command.output()?;
    if output.status.success() {
        return Ok(());
    }
    let (program, errors) = (command.get_program(), &output.stderr);
    let cause = String::from_utf8_lossy(errors).replace('\n', " ");
    Err(io::Error::other(format!("{program:?} failed: {cause}")))
}
