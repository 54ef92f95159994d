//! A write by a caller without write rights.

use serde_json::{Value, json};

use crate::client::assert_says;
use crate::folder::ITEMS;
use crate::team::{Team, token};

const DELETE: &str = "DELETE FROM items WHERE id = (SELECT max(id) FROM items)";

fn execute(team: &Team, who: &str, sql: &str) -> Value {
    team.tool(who, "execute", json!({ "sql": sql }))
        .send()
        .result()
}

/// Calls again with the user's answer to what `asked` asks.
fn answer(team: &Team, asked: &Value, action: &str) -> Value {
    let params = json!({
        "name": "execute", "arguments": {"sql": DELETE}, "requestState": asked["requestState"],
        "inputResponses": {"approval": {"action": action}},
    });
    team.stateless("reader", "tools/call", params)
        .send()
        .result()
}

#[track_caller]
fn url_in(asked: &Value) -> &str {
    let url = asked["inputRequests"]["approval"]["params"]["url"].as_str();
    url.unwrap_or_else(|| panic!("no page in {asked}"))
}

#[test]
fn an_approval_is_good_once_and_for_that_statement() {
    let team = Team::start("--audit audit.jsonl");
    let asked = execute(&team, "reader", DELETE);
    let still_open = answer(&team, &asked, "accept");
    assert_eq!(url_in(&still_open), url_in(&asked));
    assert_eq!(team.decide(url_in(&asked), "boss", "approve").status, 200);
    assert_eq!(team.decide(url_in(&asked), "boss", "approve").status, 404);
    assert_ne!(
        url_in(&execute(&team, "reader", "DELETE FROM items")),
        url_in(&asked)
    );
    assert_eq!(team.items(), ITEMS);

    assert_eq!(
        answer(&team, &still_open, "accept")["structuredContent"]["changes"],
        1
    );
    assert_ne!(url_in(&execute(&team, "reader", DELETE)), url_in(&asked));
    assert_eq!(team.items(), ITEMS - 1);
    let decision = team
        .audit()
        .into_iter()
        .find(|line| line["operation"] == "approve")
        .unwrap();
    assert_eq!([&decision["caller"], &decision["sql"]], ["boss", DELETE]);
}

#[test]
fn only_another_approver_of_that_tenant_decides() {
    let mut team = Team::start("--no-confirm");
    team.tokens.insert(
        "deputy",
        token(&team.folder, "deputy --tenant acme --approver"),
    );
    let asked = execute(&team, "boss", DELETE);
    for who in ["boss", "reader", "writer", "rival"] {
        assert_eq!(
            team.decide(url_in(&asked), who, "approve").status,
            403,
            "{who}"
        );
    }
    assert_eq!(team.decide(url_in(&asked), "deputy", "approve").status, 200);
    url_in(&execute(&team, "reader", DELETE));
    let refused = execute(&team, "loner", "CREATE TABLE t(a)");
    assert_eq!(refused["structuredContent"]["error"]["kind"], "read_only");
    assert_eq!(team.items(), ITEMS);
}

#[test]
fn a_denial_a_decline_or_a_revoked_approver_stops_the_write() {
    let team = Team::start("");
    token(&team.folder, "deputy --tenant acme --approver");
    for (decision, action, revoke, words) in [
        ("deny", "accept", false, "boss denied"),
        ("approve", "decline", false, "declined"),
        ("approve", "accept", true, "no longer"),
    ] {
        let asked = execute(&team, "reader", DELETE);
        team.decide(url_in(&asked), "boss", decision);
        if revoke {
            token(&team.folder, "boss --revoke");
        }
        assert_says(
            &answer(&team, &asked, action)["structuredContent"]["error"]["message"],
            words,
        );
    }
    assert_eq!(team.items(), ITEMS);
}

#[test]
fn an_approval_expires() {
    let team = Team::start("--expire 0.5");
    let asked = execute(&team, "reader", DELETE);
    team.decide(url_in(&asked), "boss", "approve");
    std::thread::sleep(std::time::Duration::from_millis(600));
    assert_ne!(url_in(&execute(&team, "reader", DELETE)), url_in(&asked));
}

#[test]
fn a_client_that_cannot_open_pages_is_given_the_address() {
    let team = Team::start("");
    let params = json!({
        "name": "execute", "arguments": {"sql": "DELETE FROM items WHERE name <> ? -- <b>\u{202e}", "params": ["<i>"]},
        "_meta": {"io.modelcontextprotocol/clientCapabilities": {}},
    });
    let call = || {
        team.stateless("reader", "tools/call", params.clone())
            .send()
            .result()
    };
    let advice = call()["structuredContent"]["error"]["suggestion"].to_string();
    let url = advice
        .split(' ')
        .find(|word| word.starts_with("http"))
        .unwrap();
    let page = team.request(&format!("GET {url}")).send();
    for shown in [
        "reader",
        "main.db",
        "&lt;b&gt;<mark>U+202E</mark>",
        "[\"&lt;i&gt;\"]",
    ] {
        assert_says(&json!(page.body), shown);
    }
    assert!(
        page.header("content-security-policy")
            .unwrap()
            .contains("frame-ancestors 'none'")
    );
    team.decide(url, "boss", "approve");
    assert_eq!(call()["structuredContent"]["changes"], ITEMS);
}
