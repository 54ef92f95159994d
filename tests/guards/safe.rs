use crate::common::Folder;
use crate::snapshot;

/// A folder with a text file and a database that a script must not reach.
fn with_secrets() -> Folder {
    let folder = Folder::new();
    folder.write("secret.sql", ".print CLASSIFIED\n");
    folder
        .run(&[
            "secret.db",
            "create table CLASSIFIED(a); insert into CLASSIFIED values('CLASSIFIED')",
        ])
        .ok();
    folder
}

#[test]
fn every_known_way_out_is_refused_and_ends_the_script() {
    let folder = with_secrets();
    let before = snapshot(folder.path(), None);
    for attempt in [
        "select data from fsdir('secret.sql');",
        "select * from zipfile('secret.sql');",
        "create virtual table temp.z using zipfile('new.zip'); insert into z(name, data) values('a', 'b');",
        "select writefile('new', 'x');",
        "select sha3_query('select readfile(''secret.sql'')');",
        "attach 'secret' || '.db' as s;",
        "vacuum into 'new' || '.db';",
        "pragma temp_store_directory = '.';",
        "pragma hard_heap_limit = 0;",
        ".parameter set :a \"readfile('secret.sql')\"",
        ".open --hexdb secret.sql",
        ".open --deserialize secret.db",
        ".open --new secret.db",
        ".open ''",
        ".dbconfig defensive off",
        ".trace new",
        ".diff secret.db",
        ".export sqlite_schema new.csv",
    ] {
        let ran = folder.script(&["-safe"], format!("{attempt}\nselect 'went on';\n"));
        ran.fails_with("safe mode");
        assert!(
            !ran.out().contains("CLASSIFIED") && !ran.out().contains("went on"),
            "{attempt}"
        );
    }
    assert_eq!(snapshot(folder.path(), None), before);
}

/// Walks the command table through `.help`, so a command added later is tried too.
#[test]
fn no_command_reaches_outside() {
    let folder = with_secrets();
    let before = snapshot(folder.path(), None);
    let help = folder.run(&[":memory:", ".help --all"]).ok();
    let mut command = "";
    let mut tried = 0;
    for line in help.lines() {
        let first = line.split_whitespace().next().unwrap_or_default();
        let option = match line.starts_with('.') {
            true => {
                command = first;
                ""
            }
            false if first.starts_with('-') => first.trim_end_matches(','),
            false => continue,
        };
        let targets = [
            "secret.sql",
            "secret.db",
            "new",
            "'|touch new'",
            "touch new",
            "secret.sql t",
            "t new.csv",
        ];
        for target in &targets[..if option.is_empty() { targets.len() } else { 3 }] {
            let script = format!(
                "create table t(a);\n{command} {option} {target}\n.schema\nselect * from t;\n"
            );
            let ran = folder.script(&["-safe"], &script);
            assert!(!(ran.out() + &ran.err()).contains("CLASSIFIED"), "{script}");
            assert!(snapshot(folder.path(), None) == before, "{script}");
            assert!(matches!(ran.status, Some(0 | 1)), "{script}");
            tried += 1;
        }
    }
    assert!(tried > 500, "only {tried} were tried");
}

/// Walks the engine's own lists of functions and modules.
#[test]
fn no_function_or_table_reaches_outside() {
    let folder = with_secrets();
    let before = snapshot(folder.path(), None);
    let names = |sql| folder.run(&[":memory:", sql]).ok();
    let functions = names(
        "select distinct name from pragma_function_list where not builtin or name like 'load%'",
    );
    let modules = names("select name from pragma_module_list");
    assert!(functions.contains("writefile") && modules.contains("fsdir"));
    let calls = functions.lines().flat_map(|name| {
        ["'secret.sql'", "'new', 'touch new'"]
            .map(|arguments| format!("select {name}({arguments});"))
    });
    let scans = modules.lines().flat_map(|name| {
        [
            format!("select * from {name}('secret.sql') limit 9;"),
            format!("create virtual table v using {name}('new'); insert into v default values;"),
        ]
    });
    for sql in calls.chain(scans) {
        let ran = folder.script(&["-safe"], &sql);
        assert!(
            !ran.out().contains("CLASSIFIED")
                && !ran.out().contains(&*folder.path().to_string_lossy()),
            "{sql}"
        );
        assert!(snapshot(folder.path(), None) == before, "{sql}");
    }
}

#[test]
fn it_covers_every_cmd_but_not_the_rc_file() {
    let folder = Folder::new();
    folder
        .run(&["-cmd", ".shell touch new", "-safe"])
        .fails_with("cannot run .shell in safe mode");
    assert!(!folder.join("new").exists());
    folder.write("rc", ".dbconfig defensive off\n.shell echo from rc\n");
    let ran = folder
        .run(&["-safe", "-init", "rc", ":memory:", ".dbconfig defensive"])
        .ok();
    assert!(
        ran.contains("from rc") && ran.ends_with("defensive on\n"),
        "{ran}"
    );
}

#[test]
fn plain_vacuum_works() {
    let folder = Folder::new();
    assert_eq!(
        folder
            .run(&["-safe", "a.db", "create table t(a); vacuum; select 1"])
            .ok(),
        "1\n"
    );
}

#[test]
fn a_nonce_does_not_cover_the_script_that_it_reads() {
    let folder = Folder::new();
    folder.write("inner.sql", ".shell touch new\n");
    let ran = folder.script(&["-safe", "-nonce", "n"], ".nonce n\n.read inner.sql\n");
    ran.fails_with("inner.sql:1: cannot run .shell in safe mode");
}
