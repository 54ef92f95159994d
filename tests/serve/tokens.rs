//! `litesh-serve token`, and the checks that `litesh-serve http` makes before it starts.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

use serde_json::{Value, json};

use crate::client::assert_says;
use crate::folder::Folder;
use crate::team::{Team, run, token};

#[track_caller]
fn assert_refused(folder: &Folder, arguments: &str, cause: &str) {
    let ended = run(folder, arguments);
    assert!(
        !ended.status.success() && ended.stdout.is_empty(),
        "{arguments}"
    );
    assert_says(&json!(String::from_utf8_lossy(&ended.stderr)), cause);
}

#[test]
fn the_file_is_private_versioned_and_holds_no_token() {
    let folder = Folder::new();
    let tokens: Vec<_> = std::thread::scope(|scope| {
        let folder = &folder;
        let issue = |n| scope.spawn(move || token(folder, &format!("user{n} --tenant acme")));
        let issuing: Vec<_> = (0..8).map(issue).collect();
        issuing
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    });
    let file = folder.join("callers.json");
    let text = fs::read_to_string(&file).unwrap();
    assert!(
        tokens
            .iter()
            .all(|token| !token.contains('\n') && !text.contains(&token[7..]))
    );
    let contents: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(
        (
            &contents["version"],
            contents["callers"].as_array().unwrap().len()
        ),
        (&json!(1), 8)
    );
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn bad_names_and_files_are_refused_and_nothing_is_lost() {
    let folder = Folder::new();
    token(&folder, "ann --tenant acme");
    token(&folder, "ann --tenant other");
    let before = fs::read(folder.join("callers.json")).unwrap();
    for (arguments, cause) in [
        ("bob --tenant ..", "cannot name a tenant"),
        ("bob --tenant a/b", "cannot name a tenant"),
        ("bob --tenant .tasks.db", "cannot name a tenant"),
        ("bob --tenant ACME", "only in case"),
        ("<b> --tenant acme", "cannot name a caller"),
        ("bob", "--tenant"),
        ("bob --revoke", "has no token"),
        ("ann --revoke", "several tenants"),
    ] {
        assert_refused(
            &folder,
            &format!("token {arguments} --callers callers.json"),
            cause,
        );
    }
    assert_eq!(fs::read(folder.join("callers.json")).unwrap(), before);
    for (contents, cause) in [
        ("{\"version\": 2}", "version is 2"),
        ("{\"vers", "cannot read"),
    ] {
        fs::write(folder.join("odd.json"), contents).unwrap();
        assert_refused(&folder, "token bob --tenant acme --callers odd.json", cause);
        assert_eq!(
            fs::read_to_string(folder.join("odd.json")).unwrap(),
            contents
        );
    }
}

#[test]
fn tokens_change_without_a_restart() {
    let mut team = Team::start("");
    let status = |team: &Team, who| team.tool(who, "status", json!({})).send().status;
    assert_eq!(status(&team, "writer"), 200);
    token(&team.folder, "writer --revoke");
    assert_eq!(status(&team, "writer"), 401);
    let renewed = token(&team.folder, "reader --tenant acme");
    assert_eq!(status(&team, "reader"), 401);
    team.tokens.insert("reader", renewed);
    assert_eq!(status(&team, "reader"), 200);
    fs::write(team.folder.join("callers.json"), "{").unwrap();
    assert_eq!(status(&team, "reader"), 401);
}

#[test]
fn a_server_that_would_be_unsafe_does_not_start() {
    let folder = Folder::new();
    token(&folder, "ann --tenant acme");
    fs::create_dir_all(folder.join("data/acme")).unwrap();
    let newer = rusqlite::Connection::open(folder.join("newer.db")).unwrap();
    let header = "CREATE TABLE t(a); PRAGMA application_id = 0x4c747354; PRAGMA user_version = 2";
    newer.execute_batch(header).unwrap();
    for (options, cause) in [
        ("--listen 0.0.0.0:0", "--tls-cert"),
        ("--listen 0 --behind-proxy", "--public-url"),
        ("--listen 0 --public-url https://db.example/path", "no path"),
        ("--listen 0 --tls-cert app.db --tls-key app.db", "app.db"),
        ("--listen 0 --audit data/acme/audit.jsonl", "tenant's root"),
        ("--listen 0 --tasks data/acme/tasks.db", "tenant's root"),
        ("--listen 0 --audit callers.json", "the same file"),
        ("--listen 0 --audit data/.tasks.db", "the same file"),
        ("--listen 0 --tasks app.db", "some other database"),
        ("--listen 0 --tasks newer.db", "version is 2"),
    ] {
        assert_refused(
            &folder,
            &format!("http --root data --callers callers.json {options}"),
            cause,
        );
    }
    assert_refused(
        &folder,
        "http --listen 0 --root data --callers missing.json",
        "missing.json",
    );
}

#[test]
fn an_edit_leaves_the_file_to_its_owner() {
    let folder = Folder::new();
    let file = folder.join("callers.json");
    token(&folder, "ann --tenant acme");
    // Only root can give it away; anybody else stays its owner.
    let _ = chown(&file, Some(4321), None);
    let owner = file.metadata().unwrap().uid();
    token(&folder, "bob --tenant acme");
    assert_eq!(file.metadata().unwrap().uid(), owner);
}

#[test]
fn a_second_server_on_the_same_tasks_is_refused() {
    let team = Team::start("");
    let second = "http --listen 0 --root data --callers callers.json";
    assert_refused(&team.folder, second, "another server is using it");
}

#[test]
fn the_server_prints_its_man_page() {
    let printed = run(&Folder::new(), "--generate man");
    assert!(printed.status.success());
    assert_eq!(printed.stdout, include_bytes!("../../man/litesh-serve.1"));
}
