//! Reports whose numbers vary, the tracing options, and extensions.

use crate::common::Folder;

const JOIN: &str = "create table a(x); create table b(y integer primary key);
    insert into a select value from generate_series(1,20000); insert into b values(1),(2);";

/// What follows `label` on its line.
fn field<'a>(report: &'a str, label: &str) -> &'a str {
    let found = report.lines().find_map(|line| line.strip_prefix(label));
    found
        .unwrap_or_else(|| panic!("no {label:?} in {report}"))
        .trim()
}

#[test]
fn stats_count_what_the_statement_did() {
    let out = Folder::new()
        .run(&[
            ":memory:",
            JOIN,
            ".stats stmt",
            "select x as n from a order by -x limit 1",
        ])
        .ok();
    assert_eq!(field(&out, "Column 0 origin name:"), "x");
    assert_eq!(field(&out, "Fullscan Steps:"), "19999");
    assert_eq!(field(&out, "Sort Operations:"), "1");
    assert!(!field(&out, "Memory Used:").starts_with('0'));
}

#[test]
fn the_memory_options_reach_the_engine() {
    let options = "-stats -lookaside 128 20 -pagecache 4096 10 -mmap 100000 -no-rowid-in-view a.db";
    let arguments: Vec<_> = options
        .split(' ')
        .chain(["pragma mmap_size", "create table t(a)"])
        .collect();
    let out = Folder::new().run(&arguments).ok();
    assert!(out.starts_with("100000\n"), "{out}");
    assert!(
        field(&out, "Lookaside Slots Used:").ends_with("(max 20)"),
        "{out}"
    );
    assert!(field(&out, "Number of Pcache Pages Used:").ends_with("pages"));
}

#[test]
fn scanstats_show_loops_and_rows() {
    let folder = Folder::new();
    let profile = |mode| {
        folder
            .run(&[
                ":memory:",
                JOIN,
                mode,
                "select count(*) from a cross join b on y=x",
            ])
            .ok()
    };
    let words = |out: &str, label| {
        field(out, label)
            .split_whitespace()
            .skip(2)
            .collect::<Vec<_>>()
            .join(" ")
    };
    let out = profile(".scanstats on");
    assert_eq!(words(&out, "|--SCAN a"), "1 20.0K");
    assert_eq!(
        words(&out, "`--SEARCH b USING INTEGER PRIMARY KEY (rowid=?)"),
        "20.0K 2"
    );
    assert_eq!(
        words(&profile(".scanstats est"), "|--SCAN a"),
        "1 20.0K 1.05M"
    );
    let listing = profile(".scanstats vm");
    assert!(
        listing
            .lines()
            .any(|line| line.contains(" 20000 ") && line.contains("SeekRowid")),
        "{listing}"
    );
    assert_eq!(profile(".scanstats off"), "2\n");
}

#[test]
fn a_progress_timeout_stops_one_statement_and_a_profile_times_it() {
    let script = ".progress --timeout 0.05\n\
                  with c(x) as (select 1 union all select x+1 from c) select count(*) from c;\n\
                  .progress 0\n.trace --profile stdout\nselect 1;\n";
    let out = Folder::new()
        .script(&[], script)
        .fails_with("interrupted")
        .out();
    assert!(out.starts_with("Progress timeout after "), "{out}");
    assert!(field(&out, "select 1; --").ends_with(" ns"));
}

#[test]
fn the_tracing_options_print_calls_and_change_no_result() {
    for (option, call) in [
        ("-memtrace", "MEMTRACE: allocate "),
        ("-pcachetrace", "PCACHETRACE: xFetch("),
        (
            "-vfstrace",
            "trace.xWrite(a.db-wal,n=4096,ofst=56) -> SQLITE_OK",
        ),
    ] {
        for root in [&[][..], &["-root", "."]] {
            let sql = "pragma journal_mode=wal; create table t as select 7; select * from t";
            let ran = Folder::new().run(&[root, &[option, "a.db", sql]].concat());
            assert_eq!((ran.status, &*ran.out()), (Some(0), "wal\n7\n"), "{option}");
            assert!(ran.err().contains(call), "{}", ran.err());
        }
    }
}

#[cfg(unix)]
#[test]
fn the_list_of_file_systems_marks_the_one_in_use() {
    let out = Folder::new()
        .run(&[
            "-vfs",
            "unix-none",
            "a.db",
            "select 1",
            ".vfsinfo",
            ".vfslist",
        ])
        .ok();
    assert_eq!(field(&out, "vfs.zName      ="), "\"unix-none\"");
    assert!(
        out.contains("\"unix-none\"  <--- CURRENT\n") && out.contains("\"unix\"\n"),
        "{out}"
    );
}

#[cfg(unix)]
#[test]
fn a_real_extension_loads_unless_a_guard_is_on() {
    // The engine's table of routines only ever grows, so these places in it need no header.
    const SOURCE: &str = r#"
        enum { CREATE_FUNCTION = 45, MPRINTF = 69, RESULT_INT = 82, VALUE_INT = 106 };
        typedef void Function(void *, int, void **);
        static void **routines;
        static void twice(void *call, int count, void **values) {
            int value = ((int (*)(void *))routines[VALUE_INT])(values[0]);
            ((void (*)(void *, int))routines[RESULT_INT])(call, 2 * value);
        }
        int sqlite3_twice_init(void *db, char **error, void **api) {
            typedef int Create(void *, const char *, int, int, void *, Function *, void *, void *);
            routines = api;
            return ((Create *)api[CREATE_FUNCTION])(db, "twice", 1, 1, 0, twice, 0, 0);
        }
        int refuse(void *db, char **error, void **api) {
            *error = ((char *(*)(const char *, ...))api[MPRINTF])("not today");
            return 1;
        }"#;
    let folder = Folder::new();
    folder.write("twice.c", SOURCE);
    let library = format!("twice{}", std::env::consts::DLL_SUFFIX);
    let mut compiler = folder.program("cc");
    compiler.args(["-shared", "-fPIC", "twice.c", "-o", &library]);
    crate::common::finish(compiler.spawn().unwrap(), b"").ok();
    for load in [
        ".load ./twice",
        ".load ./twice sqlite3_twice_init",
        "select 1 where load_extension('./twice')",
    ] {
        assert_eq!(
            folder.run(&[":memory:", load, "select twice(21)"]).ok(),
            "42\n"
        );
        folder
            .run(&["-safe", ":memory:", load])
            .fails_with("safe mode");
        folder
            .run(&["-root", ".", ":memory:", load])
            .fails_with("confined");
    }
    folder
        .run(&[":memory:", ".load ./twice refuse"])
        .fails_with("not today");
    folder
        .run(&[":memory:", ".load ./twice absent"])
        .fails_with("absent");
}
