//! An agent's writes are recorded, for it and for its owner.

use std::process::Stdio;

use serde_json::json;

use crate::client::{Client, assert_says};
use crate::common::{LITESH, finish, program};
use crate::folder::{Folder, ITEMS};

fn shell(folder: &Folder, command: &str) -> String {
    let mut shell = program(LITESH);
    shell
        .args(["-undo", "on", "app.db", command])
        .current_dir(folder.path());
    finish(shell.stdout(Stdio::piped()).spawn().unwrap(), b"").out()
}

#[tokio::test]
async fn an_agent_undoes_its_own_writes_and_its_owner_can_list_them() {
    for options in ["--write --no-confirm", "--write --no-confirm --root ."] {
        let folder = Folder::new();
        let client = Client::start(&folder, options).await;
        let shell = |command| shell(&folder, command);
        client
            .ok("execute", json!({"sql": "DROP TABLE items"}))
            .await;
        client
            .ok(
                "execute",
                json!({"sql": "CREATE TABLE t(a)", "dry_run": true}),
            )
            .await;
        shell("CREATE TABLE mine(a)");
        assert_says(&shell(".undo --list").into(), "|agent of ");
        let undone = client.ok("undo", json!({})).await;
        assert_eq!(
            (&undone["change"], &undone["what"]),
            (&json!(1), &json!("DROP TABLE items"))
        );
        assert_eq!(
            (folder.items(), folder.number("SELECT count(*) FROM mine")),
            (ITEMS, 0)
        );
        assert_eq!(client.error("undo", json!({})).await["kind"], "not_found");
    }
}

#[tokio::test]
async fn with_no_undo_nothing_is_recorded() {
    let folder = Folder::new();
    let client = Client::start(&folder, "--write --no-undo").await;
    client
        .ok("execute", json!({"sql": "CREATE TABLE t(a)"}))
        .await;
    assert_eq!(client.error("undo", json!({})).await["kind"], "refused");
    assert_eq!(shell(&folder, ".undo --list"), "");
}
