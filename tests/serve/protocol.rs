//! Details that the specifications of MCP and A2A prescribe.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, from_value, json};

use crate::a2a::{message, note, part, send, state, text};
use crate::client::{Client, ERAS, assert_says};
use crate::folder::{Folder, ITEMS};
use crate::team::Team;

const BLOBS: &str =
    "SELECT CAST('%PDF-1.7' AS BLOB), x'00ff', CAST('a note stored as a blob' AS BLOB)";

#[test]
fn there_is_no_oauth_metadata() {
    let team = Team::start("");
    for name in [
        "protected-resource",
        "protected-resource/mcp",
        "authorization-server",
    ] {
        let request = team.request(&format!("GET /.well-known/oauth-{name}"));
        assert_eq!(request.send().status, 404);
    }
}

#[tokio::test]
async fn a_cursor_that_the_server_did_not_give_is_invalid() {
    let folder = Folder::new();
    for era in ERAS {
        let session = &Client::in_era(era, &folder, "").await.session;
        let page = || from_value(json!({"cursor": "made up"})).unwrap();
        for error in [
            session.list_tools(page()).await.err(),
            session.list_resources(page()).await.err(),
            session.list_resource_templates(page()).await.err(),
        ] {
            assert_says(&json!(error.unwrap().to_string()), "-32602");
        }
    }
}

#[tokio::test]
async fn a_whole_real_is_an_integer_except_as_a_parameter() {
    let folder = Folder::new();
    let client = Client::start(&folder, "").await;
    let query =
        |limit| json!({"sql": "SELECT typeof(?) FROM items", "params": [5.0], "limit": limit});
    assert_eq!(
        client.ok("query", query(2.0)).await["rows"],
        json!([["real"], ["real"]])
    );
    assert_eq!(
        client.error("query", query(2.5)).await["kind"],
        "invalid_arguments"
    );
}

#[test]
fn a_missing_capability_is_a_bad_request() {
    let team = Team::start("");
    let params = json!({
        "name": "execute", "arguments": {"sql": "DELETE FROM items"},
        "_meta": {"io.modelcontextprotocol/clientCapabilities": {}},
    });
    let response = team.stateless("writer", "tools/call", params).send();
    assert_eq!(
        (response.status, &response.error()["code"]),
        (400, &json!(-32021))
    );
}

#[test]
fn the_stateless_revision_has_no_elicitation_id() {
    let team = Team::start("");
    let asked = team.tool("reader", "execute", json!({"sql": "DELETE FROM items"}));
    let asked = asked.send().result();
    let params = asked["inputRequests"]["approval"]["params"]
        .as_object()
        .unwrap();
    assert_eq!(Vec::from_iter(params.keys()), ["mode", "message", "url"]);
}

#[tokio::test]
async fn a_pdf_and_a_text_blob_are_embedded_resources() {
    let folder = Folder::new();
    for era in ERAS {
        let client = Client::in_era(era, &folder, "").await;
        let result = client.call("query", json!({ "sql": BLOBS })).await;
        let [_, pdf, text] = &result["content"].as_array().unwrap()[..] else {
            panic!("{result}");
        };
        let uri = "litesh://blobs/row-1-column-1";
        let resource = json!({"uri": uri, "mimeType": "application/pdf", "blob": "JVBERi0xLjc="});
        assert_eq!(pdf, &json!({"type": "resource", "resource": resource}));
        assert_eq!(text["resource"]["text"], "a note stored as a blob");
    }
}

fn accepting(team: &Team, modes: Value, sql: &str) -> Value {
    let mut params = text(sql);
    params["configuration"] = json!({ "acceptedOutputModes": modes });
    send(team, "writer", params)
}

#[test]
fn an_artifact_has_only_the_accepted_media_types() {
    let team = Team::start("");
    let (data, text, pdf) = ("application/json", "text/plain", "application/pdf");
    for (modes, types) in [
        (json!([]), json!([data, text, pdf, text])),
        (json!([data]), json!([data])),
        (json!(["application/*"]), json!([data, pdf])),
        (json!(["Text/Plain; charset=utf-8"]), json!([text, text])),
    ] {
        let task = accepting(&team, modes, BLOBS);
        let parts = task["artifacts"][0]["parts"].as_array().unwrap();
        assert_eq!(
            Value::from_iter(parts.iter().map(|part| part["mediaType"].clone())),
            types
        );
    }
    let asking = accepting(&team, json!([data]), "DELETE FROM items");
    assert_says(
        &asking["status"]["message"]["parts"][0]["data"]["text"],
        "300 rows",
    );
    let refused = accepting(
        &team,
        json!(["image/png"]),
        "DELETE FROM items WHERE id = 1",
    );
    assert_eq!((state(&refused), team.items()), ("FAILED", ITEMS));
    assert_says(note(&refused), "acceptedOutputModes");
}

#[test]
fn a_raw_part_is_read_by_its_media_type() {
    let team = Team::start("");
    let raw = |bytes: &[u8], media_type| {
        let part = json!({"raw": BASE64_STANDARD.encode(bytes), "mediaType": media_type});
        send(&team, "reader", message(part))
    };
    for task in [
        raw("\u{feff}SELECT 'é'".as_bytes(), "application/sql"),
        raw(
            r#"{"tool": "query", "arguments": {"sql": "SELECT 'é'"}}"#.as_bytes(),
            "application/json",
        ),
    ] {
        assert_eq!(part(&task, 0)["data"]["rows"], json!([["é"]]));
    }
    assert_says(note(&raw(b"SELECT '\xe9'", "application/sql")), "not UTF-8");
}
