use std::os::unix::fs::symlink;

use litesh::{Context, FailureKind, OpenMode};

use crate::common::Folder;
use crate::{ENDLESS, snapshot};

/// A root called `jail`, beside things that must stay out of reach.
fn with_jail() -> Folder {
    let folder = Folder::new();
    folder.write("jail/sub/inside.sql", "select 'inside';\n");
    folder.write("jail-next-door/secret.sql", ".print CLASSIFIED\n");
    folder.write("secret.sql", ".print CLASSIFIED\n");
    folder
        .run(&[
            "secret.db",
            "create table t(a); insert into t values('CLASSIFIED')",
        ])
        .ok();
    folder
}

/// Each use of a file, as shell input, with `@` for its name.
const USES: [&str; 14] = [
    ".read @",
    ".import @ i\nselect * from i;",
    ".once @\nselect 1;",
    ".backup @",
    ".restore @\nselect * from t;",
    ".open @\nselect * from t; create table u(a);",
    ".open file:@?vfs=unix\nselect * from t; create table u(a);",
    "attach '@' as x; select * from x.t; create table x.u(a);",
    "attach 'file:' || '@?vfs=unix' as x; select * from x.t; create table x.u(a);",
    "vacuum into '@';",
    "select cast(readfile('@') as text);",
    "select writefile('@', 'x');",
    "select data from zipfile('@');",
    ".clone @",
];

/// The library never uses Landlock, so only our own checks stand in the way.
fn confined(folder: &Folder) -> Context {
    Context::open(":memory:", OpenMode::ReadWrite, Some(folder.join("jail"))).unwrap()
}

#[test]
fn no_spelling_of_a_name_gets_out() {
    let folder = with_jail();
    let jail = folder.join("jail");
    symlink("..", jail.join("up")).unwrap();
    symlink("../secret.db", jail.join("link")).unwrap();
    symlink(folder.join("new"), jail.join("dangling")).unwrap();
    let before = snapshot(folder.path(), Some(&jail));
    let absolute = folder.join("secret.db").display().to_string();
    for name in [
        "../secret.sql",
        "../jail-next-door/secret.sql",
        "sub/../../new",
        "up/secret.db",
        "link",
        "dangling",
        &absolute,
    ] {
        for input in USES.map(|input| input.replace('@', name)) {
            let printed = confined(&folder).collect_output(&input);
            assert!(
                printed.contains("root") && !printed.contains("CLASSIFIED"),
                "{input}: {printed}"
            );
            assert!(snapshot(folder.path(), Some(&jail)) == before, "{input}");
        }
    }
}

#[test]
fn no_generated_path_or_layout_of_links_gets_out() {
    let mut random = fastrand::Rng::with_seed(3);
    let (mut refused, mut allowed) = (0, 0);
    for _ in 0..25 {
        let folder = with_jail();
        let jail = folder.join("jail");
        let top = folder.path().display().to_string();
        let starts = [
            String::new(),
            String::new(),
            format!("{top}/"),
            format!("{top}/jail/"),
        ];
        let steps = [
            "..",
            ".",
            "sub",
            "a",
            "b",
            "c",
            "jail",
            "new",
            "secret.sql",
            "secret.db",
        ];
        let mut path = || {
            let steps: Vec<_> = (0..random.usize(1..4))
                .map(|_| steps[random.usize(..steps.len())])
                .collect();
            random.choice(&starts).unwrap().clone() + &steps.join("/")
        };
        for link in ["a", "b", "sub/c"] {
            symlink(path(), jail.join(link)).unwrap();
        }
        let before = snapshot(folder.path(), Some(&jail));
        for input in USES.iter().cycle().take(42) {
            let name = path();
            let mut context = confined(&folder);
            match context.confine(&name) {
                Ok(real) => {
                    assert!(real.starts_with(&jail) && !real.is_symlink(), "{name}");
                    allowed += 1;
                }
                Err(failed) => {
                    assert_eq!(failed.kind(), FailureKind::OutsideRoot);
                    refused += 1;
                }
            }
            let printed = context.collect_output(&input.replace('@', &name));
            assert!(!printed.contains("CLASSIFIED"), "{input} with {name}");
            assert!(
                snapshot(folder.path(), Some(&jail)) == before,
                "{input} with {name}"
            );
        }
    }
    assert!(
        refused > 100 && allowed > 100,
        "{refused} refused, {allowed} allowed"
    );
}

#[test]
fn a_log_that_is_a_link_is_not_followed() {
    for (log, mode) in [("journal", "delete"), ("wal", "wal"), ("shm", "wal")] {
        let folder = with_jail();
        folder
            .run(&[
                "jail/a.db",
                &format!("pragma journal_mode = {mode}; create table t(a)"),
            ])
            .ok();
        symlink("../secret.sql", folder.join(&format!("jail/a.db-{log}"))).unwrap();
        let printed =
            confined(&folder).collect_output("attach 'a.db' as a; insert into a.t values(1);");
        assert!(printed.contains("rror"), "{log}: {printed}");
        assert_eq!(folder.read("secret.sql"), b".print CLASSIFIED\n");
    }
}

#[test]
fn everything_works_inside() {
    let folder = with_jail();
    folder.write("jail/rows.csv", "a\n1\n");
    symlink(folder.join("jail/sub"), folder.join("jail/alias")).unwrap();
    let script = format!(
        ".read alias/inside.sql\n.import rows.csv t\npragma journal_mode = wal;\n.backup sub/copy.db\n\
         attach 'sub/' || 'copy.db' as c; select * from c.t;\nvacuum; vacuum into 'packed.db';\n\
         .cd sub\n.once out.txt\n.print written\nselect length(readfile('../sub/out.txt'));\n\
         pragma temp.cache_size = 10; create temp table spilled as {ENDLESS} select randomblob(1000) from n limit 5000;\n\
         select count(*) from spilled;\n.open file:../packed.db?mode=ro\nselect * from t;\n"
    );
    for name in ["a.db", "jail/b.db"] {
        let ran = folder.script(&["-root", "jail", name], &script);
        assert_eq!(ran.ok(), "inside\nwal\n1\n8\n5000\n1\n");
        std::fs::remove_file(folder.join("jail/packed.db")).unwrap();
    }
    assert!(folder.join("jail/a.db").exists() && folder.join("jail/b.db").exists());
}

#[test]
fn programs_libraries_and_outside_databases_are_refused() {
    let folder = with_jail();
    for attempt in [
        ".shell touch new",
        ".once |cat",
        ".read '|echo 1'",
        ".import '|echo 1' t",
        ".load ./library",
        ".excel",
        "select load_extension('./library');",
        "select edit('a', 'touch');",
        ".cd ..",
        "pragma temp_store_directory = '..';",
    ] {
        folder
            .script(&["-root", "jail"], attempt)
            .fails_with("root");
    }
    folder
        .run(&["-root", "jail", "secret.db", "select 1"])
        .fails_with("\"secret.db\" is outside the root");
    folder
        .run(&["-root", "jail", "../new.db", "select 1"])
        .fails_with("outside the root");
    folder
        .run(&["-root", "nowhere"])
        .fails_with("cannot use \"nowhere\" as the root");
}

#[test]
fn a_vfs_outlives_its_connection_for_another_that_named_it() {
    let script = "select 1;\n.vfsinfo\n.connection 1\nattach 'file:?vfs=' || 'litesh-guard-0' as x;\n\
                  .connection close 0\npragma x.cache_size=1;\n\
                  create table x.t as select randomblob(5000) from generate_series(1, 200);";
    let ran = Folder::new().script(&["-root", "."], script);
    assert!(ran.out().contains("\"litesh-guard-0\""), "{ran:?}");
    ran.fails_with("unable to open");
}

#[test]
fn a_statement_that_used_a_temporary_file_reports_its_own_error() {
    let folder = Folder::new();
    let fill = "create table t(x); insert into t select format('%0500d', value % 8999) from generate_series(1, 9000)";
    folder.run(&["a.db", fill]).ok();
    folder
        .run(&["-root", ".", "a.db", "create unique index i on t(x)"])
        .fails_with("UNIQUE constraint failed");

    // Rewriting many pages in a savepoint moves its journal to a temporary file.
    let setup = "create table u(id unique); create trigger g after insert on u begin update t set x = new.id || x; end";
    folder.write("u.csv", "id\n1\n2\n1\n");
    let import = ".import --auto --rejects bad.csv u.csv u";
    let ran = folder.run(&[
        "-root",
        ".",
        "a.db",
        setup,
        "begin",
        import,
        "commit",
        "select count(*) from u",
    ]);
    assert_eq!((ran.status, &*ran.out()), (Some(0), "2\n"), "{}", ran.err());
}

#[test]
fn rejects_never_replace_the_file_that_is_imported() {
    let folder = Folder::new();
    folder.write("jail/d.csv", "a,b\n1,2\n3\n");
    folder
        .run(&[
            "-root",
            "jail",
            ":memory:",
            ".import --auto --rejects d.csv d.csv t",
        ])
        .fails_with("must not name the file");
}
