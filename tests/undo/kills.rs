//! After SIGKILL, a change is either committed and undoable, or neither.

use std::io::Write;
use std::time::Duration;

use crate::{DATABASE, Shop};

const TABLE: &str = "CREATE TABLE t(id INTEGER PRIMARY KEY, n); INSERT INTO t SELECT value, 0 FROM generate_series(1, 50)";

#[test]
fn whatever_a_killed_script_committed_is_undone() {
    let mut random = fastrand::Rng::with_seed(1);
    let step = "UPDATE t SET n = n + 1;\nCREATE TABLE u AS SELECT * FROM t;\nDROP TABLE u;\n";
    for round in 0..24 {
        let journal = if round % 2 == 0 { "delete" } else { "wal" };
        let shop = Shop::new(&format!("PRAGMA journal_mode={journal}; {TABLE}"));
        let before = shop.dump();
        let mut child = shop.0.command(&["-undo", "on", DATABASE]).spawn().unwrap();
        child
            .stdin
            .as_mut()
            .unwrap()
            .write_all(step.repeat(300).as_bytes())
            .unwrap();
        crate::common::wait_until("the record", || !shop.records().is_empty());
        std::thread::sleep(Duration::from_micros(random.u64(..60_000)));
        child.kill().unwrap();
        child.wait().unwrap();
        match shop.dump() == before {
            true => assert_eq!(shop.list(), "", "round {round}"),
            false => shop.must(".undo"),
        }
        assert_eq!(shop.dump(), before, "round {round}");
    }
}

/// The moments between the two commits are short, so these put the files in those states.
#[test]
fn a_change_whose_outcome_was_never_noted_is_judged_by_the_database() {
    for change in [
        "UPDATE t SET n = 1",
        "DELETE FROM t",
        "DROP TABLE t",
        "ALTER TABLE t ADD c",
        "PRAGMA user_version = 3",
    ] {
        for has_committed in [true, false] {
            let shop = Shop::new(TABLE);
            let (before, bytes) = (shop.dump(), shop.0.read(DATABASE));
            shop.change(change);
            let unsettle = "INSERT INTO pending SELECT min(id), max(id) FROM chunk; UPDATE subject SET sample = NULL";
            shop.0
                .run(&[shop.records()[0].to_str().unwrap(), unsettle])
                .ok();
            match has_committed {
                true => shop.must(".undo"),
                false => shop.0.write(DATABASE, bytes),
            }
            assert_eq!(
                shop.list().lines().count(),
                usize::from(has_committed),
                "{change}"
            );
            assert_eq!(shop.dump(), before);
        }
    }
}
