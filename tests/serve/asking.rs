//! Asking the user before a destructive write, in both eras.

use rmcp::ServiceError;
use rmcp::model::CallToolResponse;
use serde_json::{Value, json};

use crate::client::{Client, ERAS, Era, assert_says, request, yes};
use crate::folder::{Folder, ITEMS};

fn delete_up_to(id: i64) -> Value {
    json!({"sql": "DELETE FROM items WHERE id <= ?", "params": [id]})
}

#[tokio::test]
async fn accepting_commits_and_the_question_has_the_real_count() {
    for era in ERAS {
        let folder = Folder::new();
        let client = Client::in_era(era, &folder, "--write").await;
        client.ok("execute", delete_up_to(100)).await;
        assert!(client.user.asked().is_empty());

        let owner = folder.owner();
        client.user.will(move || {
            owner.execute_batch("BEGIN EXCLUSIVE; COMMIT").unwrap();
            yes()
        });
        assert_eq!(
            client.ok("execute", delete_up_to(201)).await["changes"],
            101
        );
        let asked = client.user.asked();
        assert_says(&asked[0]["message"], "101 rows");
        let fields = asked[0]["requestedSchema"]["properties"]
            .as_object()
            .unwrap();
        assert_eq!(
            (fields.len(), &fields["confirm"]["type"]),
            (1, &json!("boolean"))
        );
        assert!(fields["confirm"]["description"].is_string());
        assert_eq!(folder.items(), 99);
    }
}

#[tokio::test]
async fn declining_cancelling_or_saying_no_changes_nothing() {
    let folder = Folder::new();
    for era in ERAS {
        let client = Client::in_era(era, &folder, "--write").await;
        for answer in [
            json!({"action": "decline"}),
            json!({"action": "cancel", "content": {"confirm": true}}),
            json!({"action": "accept", "content": {"confirm": false}}),
        ] {
            client.user.will(|| answer);
            let error = client
                .error("execute", json!({"sql": "DROP TABLE items"}))
                .await;
            assert_eq!(error["kind"], "declined");
            assert_says(&client.user.asked()[0]["message"], "table items (300 rows)");
        }
    }
    assert_eq!(folder.items(), ITEMS);
}

#[tokio::test]
async fn a_count_that_changed_is_asked_about_again() {
    for era in ERAS {
        let folder = Folder::new();
        let client = Client::in_era(era, &folder, "--write").await;
        let owner = folder.owner();
        client.user.will(move || {
            owner
                .execute_batch("INSERT INTO items(name) VALUES ('late')")
                .unwrap();
            yes()
        });
        client.user.will(|| json!({"action": "decline"}));
        client
            .error("execute", json!({"sql": "DELETE FROM items"}))
            .await;
        assert_says(&client.user.asked()[1]["message"], "301 rows");
        assert_eq!(folder.items(), ITEMS + 1);
    }
}

#[tokio::test]
async fn a_no_stands_even_if_the_write_has_become_small() {
    for era in ERAS {
        let folder = Folder::new();
        let client = Client::in_era(era, &folder, "--write").await;
        let owner = folder.owner();
        client.user.will(move || {
            owner
                .execute_batch("DELETE FROM items WHERE id > 5")
                .unwrap();
            json!({"action": "decline"})
        });
        let error = client
            .error("execute", json!({"sql": "DELETE FROM items"}))
            .await;
        assert_eq!((&error["kind"], folder.items()), (&json!("declined"), 5));
    }
}

#[tokio::test]
async fn every_way_of_losing_data_asks_and_adding_does_not() {
    let folder = Folder::new();
    let setup = "CREATE TABLE child(item REFERENCES items ON DELETE CASCADE, note);
        INSERT INTO child SELECT 1, name FROM items;
        CREATE INDEX by_item ON child(item);
        CREATE VIEW door AS SELECT 1 AS x;
        CREATE TRIGGER trap INSTEAD OF INSERT ON door BEGIN DELETE FROM child; END;
        CREATE VIRTUAL TABLE words USING fts5(word);
        INSERT INTO words SELECT name FROM items;
        CREATE VIRTUAL TABLE spans USING rtree(id, low, high);
        INSERT INTO spans SELECT id, id, id FROM items;
        CREATE VIRTUAL TABLE bare USING fts5(word, content = '');
        CREATE VIEW hatch AS SELECT 1 AS x;
        CREATE TRIGGER drain INSTEAD OF INSERT ON hatch BEGIN DELETE FROM spans; END;";
    folder.owner().execute_batch(setup).unwrap();
    let client = Client::connect(ERAS[0], &folder, "app.db --write", false).await;
    for sql in [
        "UPDATE items SET name = name || '!'",
        "DELETE FROM items WHERE id <= 60; DELETE FROM items WHERE id <= 120",
        "WITH x AS (SELECT 1) DELETE FROM items",
        "REPLACE INTO items SELECT id, name || '!' FROM items",
        "INSERT INTO items SELECT * FROM items WHERE true ON CONFLICT DO UPDATE SET name = id",
        "DELETE FROM items WHERE id = 1",
        "INSERT INTO door VALUES (1)",
        "DELETE FROM words",
        "REPLACE INTO words(rowid, word) SELECT id, '' FROM items",
        "REPLACE INTO spans SELECT id, 0, 0 FROM items",
        "INSERT INTO hatch VALUES (1)",
        "CREATE VIRTUAL TABLE temp.pragma_table_list USING fts5(schema, type, name);
         INSERT INTO temp.pragma_table_list VALUES ('main', 'shadow', 'items');
         REPLACE INTO items SELECT * FROM items",
        "DROP TABLE words",
        "/* quiet */ drop view door",
        "DROP INDEX by_item",
        "DROP TRIGGER trap",
        "ALTER TABLE child DROP note",
    ] {
        let error = client.error("execute", json!({ "sql": sql })).await;
        assert_eq!(error["kind"], "unconfirmed", "{sql}: {error}");
    }
    for sql in [
        "DROP TABLE IF EXISTS missing",
        "INSERT INTO child SELECT id, 'drop table' FROM items",
        "INSERT INTO words SELECT name FROM items",
        "INSERT INTO bare SELECT name FROM items",
        "INSERT INTO spans SELECT 1000 + id, id, id FROM items",
        "DELETE FROM spans WHERE id <= 90",
        "DELETE FROM words WHERE rowid <= 90",
        "ALTER TABLE child ADD COLUMN \"drop\"",
        "ALTER TABLE child RENAME COLUMN note TO remark",
        "ALTER TABLE child RENAME TO kid",
    ] {
        client.ok("execute", json!({ "sql": sql })).await;
    }
}

#[tokio::test]
async fn a_client_that_cannot_ask_is_refused_unless_the_operator_allows() {
    for era in ERAS {
        let folder = Folder::new();
        let client = Client::connect(era, &folder, "app.db --write", false).await;
        let call = request("execute", delete_up_to(ITEMS));
        let error = match (era, client.session.call_tool(call).await) {
            (Era::Handshake, Ok(result)) => result.structured_content.unwrap(),
            (Era::Stateless, Err(ServiceError::McpError(error))) => {
                let data = error.data.unwrap();
                assert_eq!(error.code.0, -32021);
                assert_eq!(
                    data["requiredCapabilities"],
                    json!({"elicitation": {"form": {}}})
                );
                data
            }
            other => panic!("{other:?}"),
        };
        assert_says(&error["error"]["suggestion"], "--no-confirm");
        assert_eq!(folder.items(), ITEMS);
        let client = Client::connect(era, &folder, "app.db --write --no-confirm", false).await;
        client.ok("execute", delete_up_to(ITEMS)).await;
        assert_eq!(folder.items(), 0);
    }
}

/// One stateless round. Returns the new request state, if the server asks.
async fn round(client: &Client, arguments: &Value, state: Option<&str>) -> Option<String> {
    let mut call = request("execute", arguments.clone());
    call.input_responses = Some([("confirm".to_owned(), yes())].into());
    call.request_state = state.map(str::to_owned);
    match client.session.call_tool_once(call).await.unwrap() {
        CallToolResponse::InputRequired(asked) => asked.request_state,
        _ => None,
    }
}

#[tokio::test]
async fn an_answer_is_good_once_and_for_that_call_alone() {
    let folder = Folder::new();
    let client = Client::start(&folder, "--write").await;
    let append = |mark| json!({"sql": "UPDATE items SET name = name || ?", "params": [mark]});
    let (asked, other) = (append("!"), append("?"));
    let state = round(&client, &asked, None)
        .await
        .expect("an answer needs a question");
    assert!(round(&client, &asked, Some("made up")).await.is_some());
    assert!(round(&client, &other, Some(&state)).await.is_some());

    let state = round(&client, &asked, None).await.unwrap();
    assert!(round(&client, &asked, Some(&state)).await.is_none());
    assert!(round(&client, &asked, Some(&state)).await.is_some());
    let name = client.rows("SELECT name FROM items WHERE id = 1").await;
    assert_eq!(name, json!([["item 1!"]]));
}

#[tokio::test]
async fn a_new_database_is_made_only_after_the_yes() {
    for era in ERAS {
        let folder = Folder::new();
        let client = Client::in_era(era, &folder, "--write --root .").await;
        let call = || json!({"sql": "CREATE TABLE t(a); DROP TABLE t", "db": "new.db"});
        client.user.will(|| json!({"action": "decline"}));
        client.error("execute", call()).await;
        assert!(!folder.join("new.db").exists());
        client.user.will(yes);
        client.ok("execute", call()).await;
        assert!(folder.join("new.db").exists());
        assert_eq!(client.user.asked().len(), 2);
    }
}

#[tokio::test]
async fn dropping_a_parent_table_counts_its_cascade() {
    let folder = Folder::new();
    let setup = "CREATE TABLE child(item REFERENCES items ON DELETE CASCADE);
                 INSERT INTO child SELECT id FROM items WHERE id <= 7";
    folder.owner().execute_batch(setup).unwrap();
    let client = Client::start(&folder, "--write").await;
    for (first, loss) in [
        (
            "",
            "will update or delete 7 rows and drop table items (300 rows)",
        ),
        (
            "PRAGMA foreign_keys = OFF;",
            "will drop table items (300 rows)",
        ),
    ] {
        client.user.will(|| json!({"action": "decline"}));
        let sql = format!("{first} DROP TABLE items");
        client.error("execute", json!({ "sql": sql })).await;
        assert_says(&client.user.asked()[0]["message"], loss);
    }
}

#[tokio::test]
async fn an_import_that_replaces_many_rows_asks() {
    for era in ERAS {
        let folder = Folder::new();
        let setup = "CREATE TABLE t(id INTEGER PRIMARY KEY ON CONFLICT REPLACE, name);
                     INSERT INTO t SELECT * FROM items";
        folder.owner().execute_batch(setup).unwrap();
        let rows: String = (151..=30_000).map(|id| format!("{id},{id}\n")).collect();
        // The last row overturns what the first ones suggest about the column.
        std::fs::write(folder.join("t.csv"), format!("id,name\n{rows}0,text\n")).unwrap();
        let client = Client::in_era(era, &folder, "--write --root .").await;
        client.user.will(|| json!({"action": "decline"}));
        client.error("import", json!({"file": "t.csv"})).await;
        assert_says(&client.user.asked()[0]["message"], "delete 150 rows");
        assert_eq!(folder.number("SELECT count(*) FROM t"), ITEMS);
        client.user.will(yes);
        let done = client.ok("import", json!({"file": "t.csv"})).await;
        assert_eq!(done["updated_or_deleted"], 150);
    }
}

#[tokio::test]
async fn each_lost_row_of_a_virtual_table_counts_once() {
    let folder = Folder::new();
    let mut setup = String::from("CREATE VIEW names AS SELECT * FROM items;");
    for (table, options) in [
        ("one", ""),
        ("two", ""),
        ("mirror", ", content = ITEMS, content_rowid = id"),
        ("viewed", ", content = names, content_rowid = id"),
        ("bare", ", content = ''"),
        ("lean", ", content = '', columnsize = 0"),
    ] {
        setup += &format!(
            "CREATE VIRTUAL TABLE {table} USING fts5(name{options});
             INSERT INTO {table}(rowid, name) SELECT * FROM items;"
        );
    }
    setup += "CREATE VIRTUAL TABLE spans USING rtree(id, low, high);
              INSERT INTO spans SELECT id, id, id FROM items;
              CREATE TABLE other AS SELECT * FROM items; CREATE VIEW door AS SELECT 1";
    folder.owner().execute_batch(&setup).unwrap();
    let client = Client::connect(ERAS[0], &folder, "app.db --write", false).await;
    let delete = |table| format!("DELETE FROM {table} WHERE rowid <= 90;");
    let unindex = |table| {
        format!(
            "INSERT INTO {table}({table}, rowid, name) SELECT 'delete', * FROM items WHERE id <= 90;"
        )
    };
    let empty = "INSERT INTO lean(lean) VALUES ('delete-all');";
    let fill = "INSERT INTO lean(rowid, name) SELECT id + 1000, name FROM items;";
    let indexes = ["mirror", "viewed", "bare", "lean"].map(unindex).concat();
    for (body, count) in [
        (["one", "two", "items"].map(delete).concat(), 270),
        (["spans", "items"].map(delete).concat(), 180),
        (indexes.clone() + &delete("items"), 90),
        (indexes, 360),
        (unindex("mirror") + &delete("other"), 180),
        (empty.into(), 300),
        (format!("{empty} {fill}"), 300),
        (fill.into(), 0),
    ] {
        let sql = format!(
            "CREATE TRIGGER trap INSTEAD OF INSERT ON door BEGIN {body} END;
             INSERT INTO door VALUES (1)"
        );
        let call = json!({"sql": sql, "dry_run": true});
        let done = client.ok("execute", call).await;
        assert_eq!(done["updated_or_deleted"], count, "{body}");
    }
    let error = client.error("execute", json!({ "sql": empty })).await;
    assert_says(&error["message"], "300 rows");
    let harmless = "INSERT INTO lean(rowid, name) VALUES (999, 'new');
                    INSERT INTO lean(lean) VALUES ('optimize'); INSERT INTO one(one) VALUES ('rebuild');
                    ALTER TABLE lean RENAME TO thin";
    let done = client.ok("execute", json!({ "sql": harmless })).await;
    assert_eq!(done["updated_or_deleted"], 0);
    assert_eq!(folder.number("SELECT rowid FROM thin('new')"), 999);
}

#[tokio::test]
async fn an_upsert_asks_with_the_count_of_rows_that_really_change() {
    let folder = Folder::new();
    let setup = "CREATE TABLE t(id INTEGER, name TEXT); INSERT INTO t SELECT id, 'old' FROM items";
    folder.owner().execute_batch(setup).unwrap();
    let name = |id| if id <= 120 { "new" } else { "old" };
    let rows: String = (1..=ITEMS + 2)
        .map(|id| format!("{id},{}\n", name(id)))
        .collect();
    std::fs::write(folder.join("t.csv"), format!("id,name\n{rows}")).unwrap();
    let client = Client::start(&folder, "--write --root .").await;
    let call = json!({"file": "t.csv", "options": {"key": ["id"]}});
    client.user.will(|| json!({"action": "decline"}));
    client.error("import", call.clone()).await;
    assert_says(&client.user.asked()[0]["message"], "delete 120 rows");
    assert_eq!(
        folder.number("SELECT count(*) FROM t WHERE name = 'old'"),
        ITEMS
    );
    client.user.will(yes);
    let done = client.ok("import", call).await;
    assert_eq!(
        done["upserted"],
        json!({"added": 2, "changed": 120, "same": ITEMS - 120})
    );
}
