//! Undoing while an application goes on writing.

use crate::{DATABASE, Shop};

const PETS: &str = "CREATE TABLE pets(id INTEGER PRIMARY KEY AUTOINCREMENT, name UNIQUE, age);
    CREATE TABLE toys(pet REFERENCES pets, name);
    INSERT INTO pets VALUES(1, 'Rex', 3), (2, 'Tom', 4), (3, 'Bo', 5);";

#[test]
fn other_rows_are_left_as_the_application_wrote_them() {
    for change in [
        "UPDATE pets SET age = 0 WHERE id < 3",
        "DELETE FROM pets WHERE id = 1",
        "ALTER TABLE pets ADD colour DEFAULT grey",
        "ALTER TABLE pets RENAME age TO years",
        "ALTER TABLE pets DROP age",
        "CREATE INDEX by_age ON pets(age); DROP TABLE toys",
    ] {
        let shop = Shop::new(PETS);
        shop.change(change);
        shop.other("INSERT INTO pets(name) VALUES('Kit')");
        shop.must(".undo");
        let state =
            shop.other("SELECT * FROM pets; SELECT count(*) FROM toys; PRAGMA integrity_check");
        assert_eq!(
            state, "1|Rex|3\n2|Tom|4\n3|Bo|5\n4|Kit|\n0\nok\n",
            "{change}"
        );
    }
}

#[test]
fn what_has_changed_since_is_named_and_nothing_is_undone() {
    for (change, later, cause) in [
        (
            "UPDATE pets SET age = 0",
            "UPDATE pets SET name = 'Max' WHERE id = 2",
            "the row of pets with id = 2 has changed since",
        ),
        (
            "DELETE FROM pets WHERE id = 1",
            "INSERT INTO pets(name) VALUES('Rex')",
            "UNIQUE constraint failed: pets.name",
        ),
        (
            "INSERT INTO pets VALUES(9, 'Kit', 1)",
            "INSERT INTO toys VALUES(9, 'ball')",
            "1 row of toys would have no parent in pets",
        ),
        (
            "DELETE FROM pets WHERE id = 1",
            "ALTER TABLE pets ADD colour",
            "the table pets has been altered or dropped",
        ),
        (
            "DROP TABLE toys",
            "CREATE VIEW toys AS SELECT 1",
            "the view toys has been created since",
        ),
        (
            "CREATE TABLE t AS SELECT 1 a",
            "UPDATE t SET a = 2",
            "the rows of the new table t have changed",
        ),
        (
            "CREATE TABLE t(a)",
            "CREATE INDEX i ON t(a)",
            "the index i has been created since",
        ),
        (
            "ALTER TABLE pets ADD colour",
            "UPDATE pets SET colour = 'red' WHERE id = 1",
            "the new column colour of pets has been given values",
        ),
        (
            "ALTER TABLE pets RENAME age TO years",
            "CREATE INDEX i ON pets(years)",
            "the schema has changed since",
        ),
        (
            "ALTER TABLE pets RENAME age TO years",
            "CREATE VIEW v AS SELECT years FROM pets",
            "the view v would no longer work",
        ),
        (
            "PRAGMA user_version = 1",
            "PRAGMA user_version = 2",
            "user_version has changed since",
        ),
    ] {
        let shop = Shop::new(PETS);
        shop.change(change);
        shop.other(later);
        shop.refuses(cause);
    }
}

#[test]
fn an_id_is_never_handed_out_twice() {
    let shop = Shop::new(PETS);
    shop.change("INSERT INTO pets(name) VALUES('Kit')");
    shop.must(".undo");
    shop.change("DROP TABLE pets");
    shop.must(".undo");
    assert_eq!(
        shop.other("INSERT INTO pets(name) VALUES('Max') RETURNING id"),
        "5\n"
    );
}

#[test]
fn full_text_and_spatial_indexes_keep_the_entries_of_the_application() {
    let shop = Shop::new(
        "CREATE TABLE docs(body, is_public);
         CREATE VIRTUAL TABLE outer_text USING fts5(body, content=docs);
         CREATE VIRTUAL TABLE own_text USING fts4(body);
         CREATE VIRTUAL TABLE places USING rtree(id, low, high, +label);
         CREATE TRIGGER added AFTER INSERT ON docs WHEN new.is_public BEGIN
           INSERT INTO outer_text(rowid, body) VALUES(new.rowid, new.body); END;
         CREATE TRIGGER removed AFTER DELETE ON docs WHEN old.is_public BEGIN
           INSERT INTO outer_text(outer_text, rowid, body) VALUES('delete', old.rowid, old.body); END;
         INSERT INTO docs VALUES('apple pie', 1), ('apple secret', 0);
         INSERT INTO own_text VALUES('apple tart'), ('pear');
         INSERT INTO places SELECT value, value, value + 0.1, 'old' FROM generate_series(1, 200);",
    );
    let places = "SELECT sum(low), sum(high), group_concat(label, '') FROM (SELECT * FROM places WHERE id <= 200 ORDER BY id)";
    let before = shop.other(places);
    shop.change(
        "DELETE FROM docs WHERE rowid = 1; DELETE FROM own_text WHERE rowid = 1;
         DELETE FROM places WHERE id < 90; UPDATE places SET high = 999, label = 'new' WHERE id > 150",
    );
    shop.other(
        "INSERT INTO docs VALUES('apple juice', 1); INSERT INTO own_text VALUES('apple cake');
         INSERT INTO places VALUES(500, 160, 900, 'app')",
    );
    shop.must(".undo");
    let found = shop.other(
        "SELECT body FROM outer_text('apple'); SELECT body FROM own_text WHERE body MATCH 'apple';
         SELECT id FROM places WHERE high > 800; SELECT rtreecheck('places'); PRAGMA integrity_check(own_text)",
    );
    assert_eq!(
        found,
        "apple pie\napple juice\napple tart\napple cake\n500\nok\nok\n"
    );
    assert_eq!(shop.other(places), before);
}

#[test]
fn an_index_that_nobody_else_wrote_to_comes_back_exactly() {
    let shop = Shop::new(&format!("{PETS} CREATE VIEW early AS SELECT * FROM places"));
    shop.other(".backup copy.db");
    let before = shop.dump();
    shop.change("CREATE VIRTUAL TABLE places USING rtree(id, low, high); CREATE VIRTUAL TABLE words USING fts5(a)");
    shop.change("INSERT INTO places VALUES(1, 1, 2); INSERT INTO words VALUES('a')");
    shop.run(&["BEGIN", ".restore copy.db", "COMMIT"]).ok();
    for _ in 0..3 {
        shop.other("PRAGMA user_version = 0");
        shop.must(".undo");
    }
    assert_eq!(shop.dump(), before);
}

#[test]
fn an_earlier_change_can_be_undone_by_its_number() {
    let shop = Shop::new(PETS);
    shop.change("DELETE FROM pets WHERE id = 1");
    shop.change("UPDATE pets SET age = 9");
    shop.must(".undo 1");
    shop.try_to(".undo 1")
        .fails_with("change 1 is undone already");
    shop.try_to(".undo 3").fails_with("there is no change 3");
    assert_eq!(shop.other("SELECT group_concat(age) FROM pets"), "3,9,9\n");
    shop.0.run(&[DATABASE, ".undo"]).fails_with("add --yes");
}

#[test]
fn the_printed_sql_undoes_the_change_without_firing_triggers() {
    let log = "CREATE TABLE log(a); CREATE TRIGGER noted AFTER INSERT ON pets BEGIN INSERT INTO log VALUES(1); END";
    let shop = Shop::new(&format!(
        "{PETS} {log}; INSERT INTO toys VALUES(1, 'it''s ?')"
    ));
    let sorted_dump = || {
        let mut lines: Vec<_> = shop.dump().lines().map(String::from).collect();
        lines.sort();
        lines
    };
    let before = sorted_dump();
    shop.change("DELETE FROM pets WHERE id = 2; DROP TABLE toys; ALTER TABLE pets DROP age; CREATE TABLE t AS SELECT 1");
    let changed = shop.dump();
    let script = shop.other(".undo --sql");
    assert_eq!(shop.dump(), changed);
    shop.0.script(&["-bail", DATABASE], script).ok();
    assert_eq!(sorted_dump(), before);
}

#[test]
fn a_script_is_undone_in_every_file_that_it_wrote() {
    let shop = Shop::new(&format!(
        "{PETS} ATTACH 'old.db' AS old; CREATE TABLE old.pets(id, name, age)"
    ));
    shop.change(
        "ATTACH 'old.db' AS old; CREATE TEMP TABLE ids AS SELECT 1 id;
         INSERT INTO old.pets SELECT * FROM pets WHERE id IN ids; DELETE FROM pets WHERE id IN ids",
    );
    shop.must(".undo");
    let counts = "ATTACH 'old.db' AS old; SELECT count(*) FROM pets; SELECT count(*) FROM old.pets";
    assert_eq!(shop.other(counts), "3\n0\n");
}
