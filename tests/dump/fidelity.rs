//! What sqlite3's dump loses, through every way of copying rows.

use crate::common::Folder;
use crate::output;

const ROWS: &str = "CREATE TABLE \"my docs\"(body);
    INSERT INTO \"my docs\" VALUES('gone'), ('apple'), ('pear');
    DELETE FROM \"my docs\" WHERE body = 'gone';";

/// Checks that `query` gives `expected` in each kind of copy of the database that `script` makes.
#[track_caller]
fn assert_survives(script: &str, query: &str, expected: &str) {
    let folder = Folder::new();
    output(&folder, "a.db", script);
    output(&folder, "a.db", ".clone clone.db");
    let dump = output(&folder, "a.db", ".dump");
    output(&folder, "dump.db", &dump);
    output(&folder, "recover.db", output(&folder, "a.db", ".recover"));
    output(
        &folder,
        "diff.db",
        output(&folder, "diff.db", ".diff --sql a.db"),
    );
    let mut copies = vec!["a.db", "clone.db", "dump.db", "recover.db", "diff.db"];
    if let Some(peer) = std::env::var_os("LITESH_PEER") {
        let peer = folder.program(peer).arg("peer.db").spawn().unwrap();
        crate::common::finish(peer, &dump).ok();
        copies.push("peer.db");
    }
    for copy in copies {
        assert_eq!(
            folder.run(&[copy, query]).ok(),
            expected,
            "{copy}: {script}"
        );
    }
}

fn dump_of(script: &str, command: &str) -> String {
    Folder::new().run(&[":memory:", script, command]).ok()
}

#[test]
fn the_header_settings_are_kept_by_a_whole_dump_alone() {
    let script = "PRAGMA user_version=-7; PRAGMA application_id=1234; CREATE TABLE t(a);";
    assert_survives(
        script,
        "PRAGMA user_version; PRAGMA application_id",
        "-7\n1234\n",
    );
    for command in [".dump t", ".dump --data-only"] {
        assert!(!dump_of(script, command).contains("user_version"));
    }
}

#[test]
fn the_sign_of_zero_is_kept() {
    // Enough rows for the bulk loading of consecutive INSERT lines.
    let script = "CREATE TABLE t(a); INSERT INTO t SELECT iif(value % 2, -0.0, 0.0) FROM generate_series(1, 300);";
    assert_survives(script, "SELECT sum(atan2(a, -1) < 0) FROM t", "150\n");
    let folder = Folder::new();
    output(
        &folder,
        "a.db",
        "CREATE TABLE t(a); INSERT INTO t VALUES(0.0);",
    );
    output(
        &folder,
        "b.db",
        "CREATE TABLE t(a); INSERT INTO t VALUES(-0.0);",
    );
    let patch = folder.run(&["a.db", ".diff --sql b.db"]).ok();
    assert!(patch.contains("UPDATE t SET a=-0.0 WHERE"), "{patch}");
}

#[test]
fn a_search_finds_the_same_rows() {
    let views = "CREATE VIEW inner_view AS SELECT _ROWID_ AS n, body FROM [My Docs];
        CREATE VIEW v AS SELECT * FROM inner_view;";
    for module in [
        "fts5(body, content='my docs')",
        "\"FTS5\"(body, CONTENT = [MY DOCS], content_rowid=oid)",
        "fts5(body, /* short */ c=`my docs`)",
        "fts5(body, content=v, content_r=n)",
        "fts4(body, content=\"my docs\")",
        "fts4(Content=my docs, body)",
    ] {
        let index =
            format!("CREATE VIRTUAL TABLE f USING {module}; INSERT INTO f(f) VALUES('rebuild');");
        let query = "SELECT rowid, body FROM f WHERE f MATCH 'apple'";
        assert_survives(&format!("{ROWS} {views} {index}"), query, "2|apple\n");
    }
}

#[test]
fn a_contentless_index_still_leads_to_its_rows() {
    let index = "CREATE VIRTUAL TABLE f USING fts5(body, content='');
        INSERT INTO f(rowid, body) SELECT rowid, body FROM \"my docs\";";
    let folder = Folder::new();
    output(&folder, "a.db", format!("{ROWS} {index}"));
    output(&folder, "b.db", output(&folder, "a.db", ".dump"));
    let query = "SELECT body FROM \"my docs\" WHERE rowid IN (SELECT rowid FROM f('apple'))";
    assert_eq!(folder.run(&["b.db", query]).ok(), "apple\n");
    let rows = folder.run(&["a.db", ".dump --data-only"]).ok();
    assert!(rows.contains("INSERT INTO f VALUES(NULL);"), "{rows}");
}

#[test]
fn rowids_are_written_only_where_an_index_needs_them() {
    let others = "CREATE TABLE whole(body); INSERT INTO whole VALUES('a'), ('b');
        CREATE TABLE keyed(id UNIQUE, body); INSERT INTO keyed(rowid, id) VALUES(9, 5);
        CREATE VIRTUAL TABLE f USING fts5(body, content=whole);
        CREATE VIRTUAL TABLE g USING fts5(body, content=keyed, content_rowid=id);
        CREATE VIRTUAL TABLE h USING fts3(body, content=\"my docs\");";
    let dump = dump_of(&format!("{ROWS} {others}"), ".dump");
    assert!(!dump.contains("(rowid"), "{dump}");
}
