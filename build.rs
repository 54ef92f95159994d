//! Compiles SQLite with the options that `sqlite3` is built with.
//!
//! The `bundled` build of libsqlite3-sys turns foreign keys on and lacks several modules, and
//! its flags can only be changed through the environment, which `cargo install` does not carry.
//! So we compile the same source again and link all of it, which leaves the stock copy unused.

use std::env;

const ENGINE: &str = "src/engine/engine.c";
const ENGINE_HEADER: &str = "src/engine/engine.h";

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
    // Any other value caps the buckets of the hash tables in which SQLite looks up names.
    ("SQLITE_MALLOC_SOFT_LIMIT", "0"),
    ("SQLITE_MAX_EXPR_DEPTH", "10000"),
    ("SQLITE_MAX_VARIABLE_NUMBER", "250000"),
    ("SQLITE_SOUNDEX", "1"),
    ("SQLITE_STRICT_SUBTYPE", "1"),
    ("SQLITE_THREADSAFE", "1"),
    ("SQLITE_USE_URI", "1"),
];

fn main() {
    for file in ["build.rs", ENGINE, ENGINE_HEADER] {
        println!("cargo:rerun-if-changed={file}");
    }
    let source = env::var_os("DEP_SQLITE3_INCLUDE").expect("libsqlite3-sys names its source");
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
        .warnings(false)
        .link_lib_modifier("+whole-archive")
        .compile("litesh_engine");
}
