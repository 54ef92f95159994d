//! Nothing that reads or writes a file releases the locks on an open database.

use crate::common::{Folder, LITESH};

/// Every way to reach a file by its name, which is `{}`.
const READERS: &[&str] = &[
    "select length(readfile('{}'));",
    "select sum(length(data)) from fsdir('{}');",
    "select count(*) from zipfile('{}');",
    ".import --csv {} temp.z",
    ".import --auto {} z",
    ".read {}",
    ".load ./{}",
    "select load_extension('./{}');",
    ".archive -cf copy.zip {}",
    ".archive -tf {}",
    ".output {}\n.output",
    ".backup {}",
    ".restore {}",
    ".diff {}",
    ".connection 1\n.open {}\nselect 1 from sqlite_schema;\n.open :memory:\n.connection 0",
    ".connection 1\n.open --deserialize {}\n.open :memory:\n.connection 0",
    ".connection 1\n.open --hexdb {}\n.open :memory:\n.connection 0",
    ".connection 1\n.open file:{}?immutable=1\n.open :memory:\n.connection 0",
    ".connection 1\n.open file:{}?vfs=unix-none\n.open :memory:\n.connection 0",
    ".connection 1\nattach 'file:{}?nolock=1' as x;\ndetach x;\n.connection 0",
];

/// Runs `setup`, then each reader on each of `names`, and checks that other writers stay locked out.
fn assert_locks_survive(setup: &str, names: &[&str]) {
    for name in names {
        let folder = Folder::new();
        folder.run(&["a.db", "create table t(x)"]).ok();
        let mut script = format!("{setup}\n");
        for (number, reader) in READERS.iter().enumerate() {
            let intrude = format!("{LITESH} a.db 'insert into t values({number})'");
            script += &format!("{}\n.shell {intrude}\n", reader.replace("{}", name));
        }
        let ran = folder.script(&[], script + ".print done\n");
        assert!(ran.out().ends_with("done\n"), "{ran:?}");
        let first = folder.run(&["a.db", "select min(x) from t"]).ok();
        let culprit = first
            .trim()
            .parse()
            .ok()
            .map(|number: usize| READERS[number]);
        assert_eq!(culprit, None, "{name}");
    }
}

#[test]
fn a_write_lock_survives_under_any_name() {
    let links = ".shell ln a.db hard && ln -s a.db soft";
    let setup = format!("{links}\n.open a.db\nbegin immediate;");
    assert_locks_survive(&setup, &["a.db", "hard", "soft"]);
}

#[test]
fn the_lock_of_an_attached_database_survives() {
    assert_locks_survive("attach 'a.db' as a;\nbegin immediate;", &["a.db"]);
}

#[test]
fn the_locks_of_a_wal_survive() {
    let setup = ".open a.db\npragma journal_mode=wal;\nbegin immediate;";
    assert_locks_survive(setup, &["a.db", "a.db-shm"]);
}

#[test]
fn a_lock_survives_what_another_confined_context_reads() {
    let folder = Folder::new();
    let open = |name: &str| {
        let root = Some(folder.path().to_owned());
        litesh::Context::open(name, litesh::OpenMode::ReadWrite, root).unwrap()
    };
    let (mut owner, mut other) = (open("a.db"), open(":memory:"));
    owner.collect_output("create table t(x); begin immediate;");
    for reader in READERS {
        other.collect_output(&reader.replace("{}", "a.db"));
        let intruder = folder.run(&["a.db", "insert into t values(1)"]);
        assert!(intruder.err().contains("database is locked"), "{reader}");
    }
}

#[test]
fn a_file_that_was_open_before_the_database_is_closed_safely() {
    let folder = Folder::new();
    folder.run(&["a.db", "create table t(x)"]).ok();
    // The script's descriptor is closed after the script's own file has become the database.
    let script = ".shell cat a.db > b.db\n.open b.db\nbegin immediate;\n.quit\n";
    folder.write("b.db", script);
    let intrude = format!(".shell {LITESH} b.db 'insert into t values(1)'");
    let ran = folder.script(&[], format!(".read b.db\n{intrude}\n"));
    assert!(ran.err().contains("database is locked"), "{ran:?}");
}

#[test]
fn reading_the_open_database_again_and_again_needs_few_descriptors() {
    let folder = Folder::new();
    let reopen = ".open file:a.db?immutable=1\n.open a.db\nselect count(*) from t;\n".repeat(100);
    let script = format!(
        "create table t(x);\n\
         select count(readfile('a.db' || substr('', value))) from generate_series(1, 500);\n\
         .connection 1\n{reopen}"
    );
    let mut command = folder.program("sh");
    command.args(["-c", "ulimit -n 40 && exec \"$0\" a.db", LITESH]);
    let ran = crate::common::finish(command.spawn().unwrap(), script.as_bytes());
    assert_eq!(ran.ok(), format!("500\n{}", "0\n".repeat(100)));
}

#[test]
fn no_context_overwrites_the_database_of_another() {
    let folder = Folder::new();
    let open = |name: &str| {
        let root = Some(folder.path().to_owned());
        litesh::Context::open(name, litesh::OpenMode::ReadWrite, root).unwrap()
    };
    let (mut owner, mut other) = (open("a.db"), open(":memory:"));
    owner.collect_output("create table t(x); insert into t values(1);");
    for writer in [
        ".output a.db",
        "select writefile('a.db', '');",
        ".export --format csv 'select 1' a.db",
    ] {
        let printed = other.collect_output(writer);
        assert!(
            printed.contains("part of an open database"),
            "{writer}: {printed}"
        );
    }
    assert_eq!(owner.collect_output("select x from t;"), "1\n");
}

#[test]
fn an_archive_holds_an_open_database_as_of_its_last_commit() {
    for (mode, archive) in [
        ("wal", "copy.zip"),
        ("wal", "copy.sqlar"),
        ("delete", "copy.zip"),
    ] {
        let folder = Folder::new();
        folder.write("d/notes", "text");
        let script = format!(
            "pragma journal_mode={mode};\ncreate table t(x);\ninsert into t values(1);\n\
             .archive -cf {archive} d\ninsert into t values(2);\n\
             begin;\ninsert into t values(3);\n.archive -uf {archive} d\n"
        );
        folder.script(&["d/a.db"], script).ok();
        let members = folder.run(&["-A", "-tf", archive]).ok();
        assert_eq!(members.matches("a.db").count(), 1, "{members}");
        folder.run(&["-A", "-xf", archive, "-C", "out"]).ok();
        let check = [
            "out/d/a.db",
            "pragma integrity_check",
            "select group_concat(x) from t",
        ];
        assert_eq!(folder.run(&check).ok(), "ok\n1,2\n", "{mode} {archive}");
        assert_eq!(folder.read("out/d/notes"), b"text");
    }
}
