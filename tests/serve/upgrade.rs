//! The files that version 0.1.0 wrote, in `released/`, still open whole.

use serde_json::{Value, json};

use crate::a2a::{after, part, reply, send, state};
use crate::client::assert_says;
use crate::folder::seed;
use crate::team::Team;

#[test]
fn a_released_callers_file_and_task_store_open_whole() {
    // The tokens, and the tasks as that version listed them.
    let expected: Value = serde_json::from_str(include_str!("released/expected.json")).unwrap();
    let mut team = Team::start("--keep-tasks 1e9 --expire 1e9");
    team.restart_after(|folder| {
        seed(&folder.join("data/acme/second.db"));
        let put = |name, bytes: &[u8]| std::fs::write(folder.join(name), bytes).unwrap();
        put("callers.json", include_bytes!("released/callers.json"));
        put("data/.tasks.db", include_bytes!("released/tasks.db"));
        put("data/.tasks.db-wal", b"");
    });
    for (who, tenant, writable) in [
        ("writer", "acme", true),
        ("reader", "acme", false),
        ("boss", "acme", false),
        ("rival", "other", true),
    ] {
        team.tokens
            .insert(who, expected["tokens"][who].as_str().unwrap().into());
        let status = team.call(who, "status", json!({}));
        assert_eq!(
            (&status["tenant"], &status["writable"]),
            (&json!(tenant), &json!(writable))
        );
    }
    for who in ["writer", "rival"] {
        let listed = team.a2a(who, "ListTasks", json!({"includeArtifacts": true}));
        assert_eq!(listed.send().result()["tasks"], expected["tasks"][who]);
    }
    let [asking, _, on_second] = &expected["tasks"]["writer"].as_array().unwrap()[..] else {
        unreachable!()
    };
    let task = send(&team, "writer", after(on_second, "PRAGMA database_list"));
    assert_says(&part(&task, 1)["text"], "second.db");
    let task = send(&team, "writer", reply(asking, "yes"));
    assert_eq!((state(&task), team.items()), ("COMPLETED", 0));
}
