//! `execute`: all or none, and nothing left behind.

use serde_json::json;

use crate::client::{Client, Era, assert_says};
use crate::folder::{Folder, ITEMS, number};

const INSERT: &str = "INSERT INTO items(name) VALUES ('new')";

#[tokio::test]
async fn a_server_is_read_only_unless_told_otherwise() {
    let folder = Folder::new();
    for options in ["", "--readonly", "--no-confirm"] {
        let client = Client::start(&folder, options).await;
        let error = client.error("execute", json!({"sql": INSERT})).await;
        assert_eq!(error["kind"], "read_only");
        assert_eq!(client.ok("status", json!({})).await["writable"], false);
    }
    assert_eq!(folder.items(), ITEMS);
}

#[tokio::test]
async fn statements_share_parameters_and_report_what_they_did() {
    let folder = Folder::new();
    let client = Client::start(&folder, "--write").await;
    let sql = "CREATE TABLE t(a); INSERT INTO t VALUES (?), (?);
               UPDATE t SET a = a + ? RETURNING a; CREATE INDEX i ON t(a);";
    let done = client
        .ok("execute", json!({"sql": sql, "params": [1, 2, 10]}))
        .await;
    let expected = json!({
        "committed": true, "statements": 4, "changes": 4, "updated_or_deleted": 2, "dropped": [],
        "last_insert_rowid": 2,
        "returned": {"columns": ["a"], "rows": [[11], [12]], "truncated": false},
    });
    assert_eq!(done, expected);
    assert_eq!(folder.number("SELECT sum(a) FROM t"), 23);
}

#[tokio::test]
async fn a_truncated_result_does_not_cut_the_write_short() {
    let folder = Folder::new();
    let client = Client::start(&folder, "--write --max-reply 4K").await;
    let sql = "INSERT INTO items(name) SELECT name || '!' FROM items RETURNING zeroblob(9000)";
    let done = client.ok("execute", json!({ "sql": sql })).await;
    assert_eq!(done["returned"]["truncated"], true);
    assert_eq!(folder.items(), 2 * ITEMS);
}

#[tokio::test]
async fn nothing_in_the_sql_breaks_all_or_none() {
    let folder = Folder::new();
    let client = Client::start(&folder, "--write --root . --no-confirm").await;
    for tail in [
        "SELEC",
        INSERT,
        "INSERT OR FAIL INTO items(name) VALUES ('other'), ('new')",
        "INSERT OR ROLLBACK INTO items(name) VALUES ('new')",
        "COMMIT",
        "/* */ end",
        "ROLLBACK; DELETE FROM items",
        "SAVEPOINT s",
        "BEGIN",
        "ATTACH 'other.db' AS other",
        "VACUUM",
        "VACUUM INTO 'other.db'",
        "PRAGMA journal_mode = OFF",
        "PRAGMA writable_schema = ON",
        "PRAGMA foreign_keys = ON",
        "EXPLAIN PRAGMA ignore_check_constraints = ON",
        "PRAGMA hard_heap_limit = 1",
        "UPDATE sqlite_dbpage SET data = zeroblob(4096)",
        "SELECT writefile('other.db', 'x')",
        "SELECT ?",
        "SELECT 1\0; DELETE FROM items",
    ] {
        let error = client
            .error("execute", json!({"sql": format!("{INSERT}; {tail}")}))
            .await;
        assert!(
            error["offset"].as_u64() > Some(INSERT.len() as u64),
            "{tail}: {error}"
        );
        assert_eq!(folder.items(), ITEMS, "{tail}");
        folder
            .owner()
            .execute_batch("BEGIN EXCLUSIVE; COMMIT")
            .unwrap();
    }
    assert!(!folder.join("other.db").exists());
}

#[tokio::test]
async fn temporary_objects_and_pragmas_end_with_their_call() {
    let folder = Folder::new();
    let client = Client::start(&folder, "--write").await;
    let sql = "PRAGMA foreign_keys = ON; PRAGMA user_version = 7;
               CREATE TABLE child(item REFERENCES items DEFERRABLE INITIALLY DEFERRED);
               CREATE TEMP TRIGGER spoil AFTER INSERT ON items BEGIN DELETE FROM items; END;
               CREATE TEMP TABLE scratch(x); DROP TABLE scratch";
    client.ok("execute", json!({ "sql": sql })).await;
    client.ok("execute", json!({"sql": INSERT})).await;
    assert_eq!(
        (folder.items(), folder.number("PRAGMA user_version")),
        (ITEMS + 1, 7)
    );
    let orphan = "INSERT INTO child VALUES (-1)";
    let unchecked = format!("PRAGMA foreign_keys = OFF; {orphan}");
    client.ok("execute", json!({ "sql": unchecked })).await;
    for dry_run in [true, false] {
        let error = client
            .error("execute", json!({"sql": orphan, "dry_run": dry_run}))
            .await;
        assert_eq!(error["kind"], "constraint");
    }
}

#[tokio::test]
async fn a_dry_run_counts_without_asking_or_changing() {
    let folder = Folder::new();
    let client = Client::start(&folder, "--write").await;
    let sql = "DELETE FROM items; DROP TABLE items";
    let done = client
        .ok("execute", json!({"sql": sql, "dry_run": true}))
        .await;
    assert_eq!(
        (&done["committed"], &done["changes"]),
        (&json!(false), &json!(ITEMS))
    );
    assert_says(&done["dropped"][0], "table items");
    assert_eq!(folder.items(), ITEMS);
    let altered =
        "ALTER TABLE items ADD x NOT NULL DEFAULT 1; ALTER TABLE items ALTER x DROP NOT NULL;
                   ALTER TABLE items DROP x";
    let done = client
        .ok("execute", json!({"sql": altered, "dry_run": true}))
        .await;
    assert_eq!(
        done["dropped"],
        json!(["a constraint of table items", "column x of table items"])
    );
    let misspelt = client
        .error("execute", json!({"sql": INSERT, "dryrun": true}))
        .await;
    assert_says(&misspelt["message"], "dry_run");
}

#[tokio::test]
async fn only_a_write_that_succeeds_creates_a_database() {
    let folder = Folder::new();
    let client = Client::start(&folder, "--write --root .").await;
    let create = "CREATE TABLE t AS SELECT 5 AS a";
    let error = client
        .error("execute", json!({"sql": INSERT, "db": "new.db"}))
        .await;
    assert_says(&error["suggestion"], "app.db");
    client
        .ok(
            "execute",
            json!({"sql": create, "db": "new.db", "dry_run": true}),
        )
        .await;
    assert!(!folder.join("new.db").exists());
    client
        .ok("execute", json!({"sql": create, "db": "new.db"}))
        .await;
    assert_eq!(number(&folder.join("new.db"), "SELECT a FROM t"), 5);
    assert_eq!(
        client.rows("SELECT count(*) FROM items").await,
        json!([[ITEMS]])
    );

    std::fs::remove_file(folder.join("app.db")).unwrap();
    assert_eq!(
        client.error("execute", json!({ "sql": create })).await["kind"],
        "not_found"
    );
    assert!(!folder.join("app.db").exists());
}

#[tokio::test]
async fn with_no_file_there_is_a_scratch_database() {
    let folder = Folder::new();
    let client = Client::connect(Era::Handshake, &folder, "--write", true).await;
    client
        .ok("execute", json!({"sql": "CREATE TABLE t AS SELECT 5"}))
        .await;
    assert_eq!(client.rows("SELECT * FROM t").await, json!([[5]]));
    assert_eq!(client.ok("status", json!({})).await["db"], ":memory:");
}

#[tokio::test]
async fn a_commit_waits_for_the_journal_to_be_gone_from_the_disk() {
    const EXTRA: i64 = 3;
    let folder = Folder::new();
    let client = Client::start(&folder, "--write").await;
    let done = client
        .ok("execute", json!({"sql": "PRAGMA synchronous"}))
        .await;
    assert_eq!(done["returned"]["rows"], json!([[EXTRA]]));
}

#[tokio::test]
async fn foreign_keys_hold_for_execute_and_import() {
    let folder = Folder::new();
    let client = Client::start(&folder, "--write --root .").await;
    let sql = "CREATE TABLE child(item REFERENCES items ON DELETE CASCADE);
               CREATE TABLE staff(id INTEGER PRIMARY KEY, boss REFERENCES staff);
               INSERT INTO child VALUES (1), (2); DELETE FROM items WHERE id = 1";
    let done = client.ok("execute", json!({ "sql": sql })).await;
    assert_eq!(done["updated_or_deleted"], 2);
    std::fs::write(folder.join("child.csv"), "item\n3\n999\n").unwrap();
    std::fs::write(folder.join("staff.csv"), "id,boss\n1,2\n2,3\n").unwrap();
    for (tool, arguments) in [
        ("execute", json!({"sql": "INSERT INTO child VALUES (999)"})),
        ("import", json!({"file": "child.csv"})),
        ("import", json!({"file": "staff.csv"})),
    ] {
        assert_says(
            &client.error(tool, arguments).await["message"],
            "FOREIGN KEY",
        );
    }
    assert_eq!(client.rows("SELECT * FROM child").await, json!([[2]]));
    std::fs::write(folder.join("staff.csv"), "id,boss\n1,2\n2,2\n").unwrap();
    assert_eq!(
        client.ok("import", json!({"file": "staff.csv"})).await["rows"],
        2
    );
}

#[tokio::test]
async fn foreign_keys_can_be_turned_off_in_any_spelling() {
    let folder = Folder::new();
    let setup = "CREATE TABLE child(item REFERENCES items)";
    folder.owner().execute_batch(setup).unwrap();
    let client = Client::start(&folder, "--write").await;
    for pragma in [
        "PRAGMA \"foreign_keys\"=off",
        "pragma [main].foreign_keys=0",
        "; /* first */ PRAGMA `temp` . 'FOREIGN_KEYS'(no)",
    ] {
        let sql = format!("{pragma}; INSERT INTO child VALUES (-1)");
        client.ok("execute", json!({ "sql": sql })).await;
    }
    assert_eq!(folder.number("SELECT count(*) FROM child"), 3);
    let asked = json!({"sql": "PRAGMA main.foreign_keys"});
    let done = client.ok("execute", asked).await;
    assert_eq!(done["returned"]["rows"], json!([[1]]));
}
