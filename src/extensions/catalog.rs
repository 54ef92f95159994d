//! The one table of what the shell adds to SQL. Each entry declares what it may reach.

use std::ffi::{CStr, c_int};

use super::{
    completion, compression, decimal, encodings, fileio, fsdir, hashes, ieee754, misc, regexp,
    schema, series, zipfile,
};
use crate::engine::extend::{
    Aggregate, Body, Collation, Extension, Form, Module, Scalar, Table, Traits,
};
use crate::guard::Effects;

const NONE: Effects = Effects::NONE;
const READS: Effects = Effects::READS_FILES;
const WRITES: Effects = Effects::WRITES_FILES;
const FILES: Effects = Effects::FILES;
const PROGRAMS: Effects = Effects::RUNS_PROGRAMS.union(FILES);

const PLAIN: Traits = Traits::empty();
const INNOCUOUS: Traits = Traits::INNOCUOUS;
const PURE: Traits = Traits::DETERMINISTIC.union(INNOCUOUS);
const DIRECT: Traits = Traits::DIRECT_ONLY;
const PURE_DIRECT: Traits = PURE.union(DIRECT);

const ANY: &[c_int] = &[-1];

#[rustfmt::skip]
pub(super) static EXTENSIONS: &[Extension] = &[
    scalar(c"base64",              &[1],    PURE_DIRECT, NONE,     encodings::base64),
    scalar(c"base85",              &[1],    PURE_DIRECT, NONE,     encodings::base85),
    scalar(c"is_base85",           &[1],    PURE,        NONE,     encodings::is_base85),
    scalar(c"decimal",             &[1, 2], PURE,        NONE,     decimal::plain),
    scalar(c"decimal_add",         &[2],    PURE,        NONE,     decimal::add),
    scalar(c"decimal_cmp",         &[2],    PURE,        NONE,     decimal::compare),
    scalar(c"decimal_exp",         &[1, 2], PURE,        NONE,     decimal::scientific),
    scalar(c"decimal_mul",         &[2],    PURE,        NONE,     decimal::multiply),
    scalar(c"decimal_pow2",        &[1],    PURE,        NONE,     decimal::power_of_two),
    scalar(c"decimal_sub",         &[2],    PURE,        NONE,     decimal::subtract),
    scalar(c"ieee754",             &[1, 2], INNOCUOUS,   NONE,     ieee754::convert),
    scalar(c"ieee754_exponent",    &[1],    INNOCUOUS,   NONE,     ieee754::exponent),
    scalar(c"ieee754_from_blob",   &[1],    INNOCUOUS,   NONE,     ieee754::from_blob),
    scalar(c"ieee754_from_int",    &[1],    INNOCUOUS,   NONE,     ieee754::from_int),
    scalar(c"ieee754_inc",         &[2],    INNOCUOUS,   NONE,     ieee754::increment),
    scalar(c"ieee754_mantissa",    &[1],    INNOCUOUS,   NONE,     ieee754::mantissa),
    scalar(c"ieee754_to_blob",     &[1],    INNOCUOUS,   NONE,     ieee754::to_blob),
    scalar(c"ieee754_to_int",      &[1],    INNOCUOUS,   NONE,     ieee754::to_int),
    scalar(c"dtostr",              &[1, 2], PLAIN,       NONE,     ieee754::to_exact_text),
    scalar(c"strtod",              &[1],    PLAIN,       NONE,     ieee754::from_text),
    scalar(c"sha1",                &[1],    PURE,        NONE,     hashes::sha1),
    scalar(c"sha1b",               &[1],    PURE,        NONE,     hashes::sha1_blob),
    scalar(c"sha1_query",          &[1],    DIRECT,      NONE,     hashes::sha1_query),
    scalar(c"sha3",                &[1, 2], PURE,        NONE,     hashes::sha3),
    scalar(c"sha3_query",          &[1, 2], DIRECT,      NONE,     hashes::sha3_query),
    scalar(c"regexp",              &[2],    PURE,        NONE,     regexp::exact),
    scalar(c"regexpi",             &[2],    PURE,        NONE,     regexp::ignoring_case),
    scalar(c"stmtrand",            &[0, 1], PLAIN,       NONE,     misc::statement_random),
    scalar(c"usleep",              &[1],    PLAIN,       NONE,     misc::sleep_micros),
    scalar(c"edit",                &[1, 2], PLAIN,       PROGRAMS, fileio::edit),
    scalar(c"lsmode",              &[1],    PLAIN,       NONE,     fileio::list_mode),
    scalar(c"readfile",            &[1],    DIRECT,      READS,    fileio::read),
    scalar(c"realpath",            &[1],    PLAIN,       READS,    fileio::real_path),
    scalar(c"writefile",           ANY,     DIRECT,      WRITES,   fileio::write),
    scalar(c"sqlar_compress",      &[1],    INNOCUOUS,   NONE,     compression::sqlar_compress),
    scalar(c"sqlar_uncompress",    &[2],    INNOCUOUS,   NONE,     compression::sqlar_uncompress),
    scalar(c"shell_add_schema",    &[3],    PLAIN,       NONE,     schema::add_schema),
    scalar(c"shell_format_schema", &[2],    PLAIN,       NONE,     schema::format_schema),
    scalar(c"shell_module_schema", &[1],    PLAIN,       NONE,     schema::module_schema),
    scalar(c"shell_putsnl",        &[1],    PLAIN,       NONE,     misc::print_line),

    aggregate::<decimal::Sum>(c"decimal_sum", &[1], PURE, NONE),
    aggregate::<hashes::Sha3Aggregate>(c"sha3_agg", &[1, 2], PURE, NONE),
    aggregate::<zipfile::Builder>(c"zipfile", ANY, PLAIN, NONE),

    collation(c"uint", misc::collate_uint),
    collation(c"decimal", decimal::collate),

    table::<completion::Completion>(c"completion", NONE),
    table::<fsdir::Fsdir>(c"fsdir", READS),
    table::<series::Series>(c"generate_series", NONE),
    table::<zipfile::Zipfile>(c"zipfile", FILES),
];

const fn scalar(
    name: &'static CStr,
    arities: &'static [c_int],
    traits: Traits,
    effects: Effects,
    function: Scalar,
) -> Extension {
    Extension {
        name,
        effects,
        form: Form::Function {
            arities,
            traits,
            body: Body::scalar(function),
        },
    }
}

const fn aggregate<A: Aggregate>(
    name: &'static CStr,
    arities: &'static [c_int],
    traits: Traits,
    effects: Effects,
) -> Extension {
    Extension {
        name,
        effects,
        form: Form::Function {
            arities,
            traits,
            body: Body::aggregate::<A>(),
        },
    }
}

const fn collation(name: &'static CStr, compare: Collation) -> Extension {
    Extension {
        name,
        effects: NONE,
        form: Form::Collation(compare),
    }
}

const fn table<T: Table>(name: &'static CStr, effects: Effects) -> Extension {
    Extension {
        name,
        effects,
        form: Form::Table(Module::of::<T>()),
    }
}

/// For the authorizer, which refuses a function before its statement starts.
pub(crate) fn effects_of(name: &[u8]) -> Effects {
    let is_named = |entry: &&Extension| {
        matches!(entry.form, Form::Function { .. })
            && entry.name.to_bytes().eq_ignore_ascii_case(name)
    };
    EXTENSIONS
        .iter()
        .find(is_named)
        .map_or(NONE, |entry| entry.effects)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::engine::Database;
    use crate::error::FailureKind;
    use crate::guard::Guard;

    /// Statements that use an entry, with `file` for every argument.
    fn uses(entry: &Extension, file: &str) -> Vec<String> {
        let name = entry.name.to_str().unwrap();
        let call = |&arity: &c_int| {
            let arguments = vec![format!("'{file}'"); usize::try_from(arity).unwrap_or(2)];
            format!("SELECT {name}({})", arguments.join(","))
        };
        match entry.form {
            Form::Function { arities, .. } => arities.iter().map(call).collect(),
            Form::Table(_) => vec![format!("SELECT * FROM {name}('{file}') LIMIT 1")],
            Form::Collation(_) => vec![format!("SELECT 'a' < '{file}' COLLATE {name}")],
        }
    }

    /// The authorizer is not told of the functions here, so only the gate stands in the way. An
    /// entry that reached a file without declaring it would be refused by `files`, in other words.
    #[test]
    fn safe_mode_refuses_exactly_the_entries_that_declare_effects() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("file");
        let guard = Arc::new(Guard::default());
        let database = Database::scratch(&guard).unwrap();
        database
            .extend(EXTENSIONS, Box::new(std::io::sink()))
            .unwrap();
        guard.make_safe();
        for entry in EXTENSIONS {
            for sql in uses(entry, file.to_str().unwrap()) {
                let refusal = database
                    .execute(&sql)
                    .err()
                    .filter(|failed| failed.kind() == FailureKind::Unsafe);
                let names_entry =
                    refusal.map(|failed| failed.message().contains(entry.name.to_str().unwrap()));
                assert_eq!(
                    names_entry,
                    (!entry.effects.is_empty()).then_some(true),
                    "{sql}"
                );
            }
        }
        assert!(!file.exists());
    }

    #[test]
    fn a_panic_becomes_an_error() {
        static BROKEN: [Extension; 1] = [scalar(c"broken", &[0], PLAIN, NONE, |_| {
            panic!("on purpose")
        })];
        let database = Database::scratch(&Arc::default()).unwrap();
        database.extend(&BROKEN, Box::new(std::io::sink())).unwrap();
        let failed = database.execute("SELECT broken()").unwrap_err();
        assert!(failed.message().starts_with("internal error"));
    }
}
