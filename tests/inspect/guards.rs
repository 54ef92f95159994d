//! None of these commands is a way around safe mode, read-only mode, the root or a budget.

use crate::common::Folder;

const ENDLESS: &str = "with c(x) as (select 1 union all select x+1 from c) select count(*) from c;";

#[test]
fn safe_mode_lets_nothing_weaken_it() {
    let folder = Folder::new();
    for script in [
        ".dbconfig defensive off",
        ".dbconfig defensive nonsense",
        ".limit length 100\n.limit length 101",
        ".limit length 100\n.open\n.limit length 101",
        ".limit worker_threads 4",
        ".filectrl chunk_size 1G",
        ".filectrl size_limit 1T",
        ".testctrl internal_functions",
        ".testctrl prng_seed 1",
        ".testctrl imposter main 1 1",
        ".trace out.txt",
        ".load x",
        ".session open main s\n.session patchset out.txt",
        ".open --hexdb in.txt",
    ] {
        let ran = folder.script(
            &["-safe", "-unsafe-testing"],
            format!("{script}\n.print reached\n"),
        );
        ran.fails_with("in safe mode");
        assert!(!ran.out().contains("reached"), "{script}");
    }
    assert!(!folder.join("out.txt").exists());
}

#[test]
fn safe_mode_still_allows_tightening_and_looking() {
    let script = ".dbconfig defensive\n.limit column 50\n.limit column\ncreate table t(a);\n.intck\n.recover\n";
    let out = Folder::new()
        .script(&["-safe", "-unsafe-testing"], script)
        .ok();
    assert!(
        out.contains("defensive on\n") && out.contains("column 50\n"),
        "{out}"
    );
    assert!(
        out.contains("0 errors") && out.contains("CREATE TABLE t(a);"),
        "{out}"
    );
}

#[test]
fn reading_a_damaged_file_leaves_the_protections_on() {
    let folder = Folder::new();
    folder
        .run(&[
            "a.db",
            "create table t(a); insert into t values(zeroblob(9000))",
        ])
        .ok();
    folder.write("a.db", &folder.read("a.db")[..8192]);
    let out = folder.run(&["-safe", "a.db", ".recover", ".dbconfig"]).ok();
    assert!(
        out.contains(" defensive on\n") && out.contains("writable_schema off\n"),
        "{out}"
    );
    folder
        .run(&["a.db", ".recover", "select * from t"])
        .fails_with("malformed");
}

#[test]
fn no_file_is_written_outside_the_root_or_over_the_database() {
    let folder = Folder::new();
    folder.write("root/keep", "");
    folder.run(&["root/a.db", "create table t(a)"]).ok();
    let before = folder.read("root/a.db");
    for command in [".trace", ".log", ".session changeset"] {
        let run = |flag: &[&str], file: &str| {
            let script = format!(".session open main s\n{command} {file}\nselec;\n");
            folder.script(&[flag, &["root/a.db"]].concat(), script)
        };
        run(&["-root", "root"], "../out").fails_with("root");
        run(&["-readonly"], "root/a.db").fails_with("readonly database");
        run(&[], "root/a.db").fails_with("open database");
    }
    assert!(!folder.join("out").exists());
    assert_eq!(folder.read("root/a.db"), before);
}

#[test]
fn a_progress_handler_does_not_displace_the_time_budget() {
    for progress in [".progress 0", ".progress 2000000000", ".progress 10 -q"] {
        let ran = Folder::new().run(&["-max-time", "0.2", ":memory:", progress, ENDLESS]);
        ran.fails_with("-max-time");
    }
}

#[test]
fn recovery_and_hex_text_keep_to_the_budgets() {
    let folder = Folder::new();
    folder
        .run(&[
            "a.db",
            "create table t as select value from generate_series(1,999)",
        ])
        .ok();
    for (flag, command) in [
        ("-max-rows", ".recover"),
        ("-max-output", ".recover"),
        ("-max-output", ".dbtotxt"),
    ] {
        let ran = folder.run(&[flag, "500", "a.db", command]);
        ran.fails_with(flag);
        assert!(!ran.out().contains("COMMIT") && !ran.out().contains("| end"));
    }
    let huge = ".open --hexdb\n| size 2000000000 pagesize 4096 filename x\n| end x\n";
    folder
        .script(&["-max-memory", "64M"], huge)
        .fails_with("-max-memory");
}

#[cfg(target_os = "linux")]
#[test]
fn a_trace_log_or_changeset_that_cannot_be_written_is_a_failure() {
    let folder = Folder::new();
    let changed = "create table t(a primary key);\n.session open main s\n.session attach t\ninsert into t values(1);";
    for script in [
        ".trace /dev/full\nselect 1;".to_owned(),
        ".log /dev/full\nselect \"x\";".to_owned(),
        format!("{changed}\n.session changeset /dev/full"),
    ] {
        folder.script(&[], script).fails_with("No space left");
    }
    folder
        .script(&[], ".trace no/such\n")
        .fails_with("cannot open \"no/such\"");
}

#[cfg(target_os = "linux")]
#[test]
fn a_destination_that_fails_does_not_hide_the_failure_of_the_one_before() {
    let ran = Folder::new().script(&[], ".output |false\n.output no/such\n");
    ran.fails_with("\"false\" failed").fails_with("no/such");
}
