use super::*;
use crate::engine::{Database, Open};

fn open(schema: &str) -> Database {
    let database = Database::open(&Default::default(), Open::in_memory()).unwrap();
    database.execute(schema).unwrap();
    let scope = Scope::Everything;
    Recorder::attach(
        &database,
        &Settings {
            scope,
            ..Settings::default()
        },
    );
    database
}

/// `None` if it changed nothing.
fn record(database: &Database, sql: &str) -> Option<Change> {
    let recorder = Recorder::of(database).unwrap();
    let earlier = recorder.changes(database).unwrap().len();
    // A statement that fails may still have changed rows.
    let _ = database.execute(sql);
    recorder.changes(database).unwrap().into_iter().nth(earlier)
}

fn revert(database: &Database, change: &Change) -> Result<(), Failed> {
    Recorder::of(database)
        .unwrap()
        .revert(database, change, Manner::Apply)
        .map(drop)
}

/// Every row of every table, in the order of a scan.
fn contents(database: &Database) -> Vec<String> {
    let list = "select schema || '.' || name from pragma_table_list where name not like 'sqlite%' order by 1";
    let tables = database
        .rows(list, &[], |row| row.value(0).lossy().into_owned())
        .unwrap();
    let rows = tables.iter().map(|table| {
        let show = |row: &crate::engine::Statement| {
            format!(
                "{table} {:?}",
                (0..row.column_count())
                    .map(|at| row.value(at))
                    .collect::<Vec<_>>()
            )
        };
        database
            .rows(format!("select * from {table} not indexed"), &[], show)
            .unwrap()
    });
    rows.flatten().collect()
}

#[track_caller]
fn assert_undone(schema: &str, write: &str) {
    let database = open(schema);
    let before = contents(&database);
    let recorded = record(&database, write).unwrap();
    assert_ne!(contents(&database), before);
    revert(&database, &recorded).unwrap();
    assert_eq!(contents(&database), before);
}

#[track_caller]
fn assert_refused(schema: &str, write: &str, later: &str, reason: &str) {
    let database = open(schema);
    let recorded = record(&database, write).unwrap();
    record(&database, later);
    let before = contents(&database);
    let failed = revert(&database, &recorded).unwrap_err();
    assert!(failed.message().contains(reason), "{failed}");
    assert_eq!(contents(&database), before);
    assert!(!database.in_transaction());
}

const FAMILY: &str = "pragma foreign_keys = on;
    create table parent(id integer primary key, name);
    create table child(parent references parent on delete cascade on update cascade, note);
    create table log(entry);
    create trigger a after delete on child begin insert into log values(old.note); end;
    create trigger b after insert on child begin insert into log values('new'); end;
    insert into parent values(1, 'a'), (2, 'b'); insert into child values(1, 'x'), (1, 'x'), (2, 'y');";

#[test]
fn cascades_and_triggers_are_undone_and_do_not_fire_again() {
    assert_undone(FAMILY, "delete from parent");
    assert_undone(FAMILY, "update parent set id = id + 10");
    assert_undone(FAMILY, "insert into child values(2, 'z')");
}

#[test]
fn every_kind_of_table_is_covered() {
    assert_undone(
        "create temp table t(a); insert into t values(1), (2)",
        "delete from t",
    );
    assert_undone(
        "attach '' as x; create table x.t(a); insert into t values(1)",
        "update t set a = 1.0",
    );
    assert_undone(
        "create table t(a text primary key); insert into t values('z'), ('a'), ('m')",
        "delete from t",
    );
    assert_undone(
        "create table t(a, b, primary key(b, a)) without rowid; insert into t values(1, 2)",
        "update t set a = 5",
    );
    assert_undone(
        "create table t(a, g as (a * 2), s as (a + 1) stored, b real); insert into t values(1, 2)",
        "delete from t",
    );
    assert_undone(
        "create table t(a); insert into t values(1); alter table t add b default 7",
        "delete from t",
    );
    assert_undone(
        "create table t(rowid, a); insert into t values(9, 1), (9, 2)",
        "delete from t where a = 1",
    );
    assert_undone(
        "create table t(a); create view v as select * from t;
         create trigger i instead of insert on v begin insert into t values(new.a); end",
        "insert into v values(1)",
    );
}

#[test]
fn what_a_failed_statement_left_is_undone() {
    assert_undone(
        "create table t(a unique); insert into t values(3)",
        "insert or fail into t values(1), (2), (3)",
    );
}

#[test]
fn later_changes_are_never_overwritten() {
    let schema = "create table t(id integer primary key, a unique on conflict replace, b); insert into t values(1, 1, 1), (2, 2, 2)";
    assert_refused(
        schema,
        "update t set a = a + 5",
        "update t set b = 9 where id = 2",
        "changed since",
    );
    assert_refused(
        schema,
        "insert into t values(3, 3, 3)",
        "update t set b = 9",
        "changed since",
    );
    assert_refused(
        schema,
        "delete from t",
        "insert into t values(2, 7, 7)",
        "changed since",
    );
    assert_refused(
        schema,
        "delete from t",
        "insert into t values(7, 2, 7)",
        "UNIQUE",
    );
    assert_refused(
        schema,
        "delete from t",
        "alter table t add c",
        "altered or dropped",
    );
    assert_refused(
        FAMILY,
        "insert into parent values(3, 'c')",
        "insert into child values(3, 'z')",
        "foreign key",
    );
}

#[test]
fn indexed_tables_and_null_keys_are_covered() {
    let indexed = "create table t(a); create virtual table f using fts5(a);
                   create trigger i after insert on t begin insert into f values(new.a); end";
    assert_undone(indexed, "insert into t values('x')");
    assert_undone(
        "create table t(a primary key); insert into t values(1), (null)",
        "delete from t",
    );
    assert_undone(
        "create table t(a primary key)",
        "insert into t values(1), (null)",
    );
}

#[test]
fn what_cannot_be_undone_whole_is_refused() {
    let watched =
        "create temp trigger w after insert on parent begin insert into log values(1); end";
    assert_refused(FAMILY, "delete from parent", watched, "temporary trigger");
}

#[test]
fn a_change_past_the_bound_still_happens() {
    let database = open("create table t(a); insert into t values(1), (2), (3), (4)");
    database
        .execute("update t set a = zeroblob(1 << 20)")
        .unwrap();
    database.guard().set_memory_budget(Some(16 << 20), || 0);
    let recorded = record(&database, "delete from t").unwrap();
    let failed = revert(&database, &recorded).unwrap_err();
    assert_eq!(
        failed.message(),
        "it changed more than the 2 MiB that is kept"
    );
    assert!(contents(&database).is_empty());
}

#[test]
fn any_run_of_writes_unwinds_to_its_start() {
    let mut random = fastrand::Rng::with_seed(11);
    for key in [
        "k",
        "k integer primary key",
        "k text primary key",
        "k real primary key",
    ] {
        let database = open(&format!("create table t({key}, u unique, v)"));
        let mut done = Vec::new();
        for _ in 0..120 {
            let (a, b) = (random.u8(..8), random.u8(..8));
            let write = match random.u8(..7) {
                0 => format!("delete from t where k % 3 = {a}"),
                1 => format!("update or replace t set k = k + {a} - 4 where u > {b}"),
                2 => "update or fail t set u = u - 1".into(),
                3 => format!("update or replace t set u = {b}, v = x'0{a}' where k = {a}"),
                _ => format!("replace into t values({a}, {b}, null), ({b} + 8, {a} + 8, {a}.5)"),
            };
            let mut before = contents(&database);
            before.sort();
            done.extend(record(&database, &write).map(|recorded| (write, recorded, before)));
        }
        for (write, recorded, before) in done.into_iter().rev() {
            revert(&database, &recorded)
                .unwrap_or_else(|failed| panic!("{key}: {write}: {failed}"));
            let mut now = contents(&database);
            now.sort();
            assert_eq!(now, before, "{key}: {write}");
        }
    }
}

#[test]
fn the_record_follows_rollbacks() {
    let database = open("create table t(a)");
    let recorder = Recorder::of(&database).unwrap();
    let states = || {
        Vec::from_iter(
            recorder
                .changes(&database)
                .unwrap()
                .iter()
                .map(|it| it.state),
        )
    };
    let committed = record(&database, "insert into t values(1)").unwrap();
    record(&database, "begin");
    revert(&database, &committed).unwrap();
    record(&database, "insert into t values(2); savepoint s");
    record(&database, "insert into t values(3)");
    record(&database, "rollback to S");
    assert_eq!(states(), [State::Undone, State::Applied]);
    record(&database, "rollback");
    assert_eq!(states(), [State::Applied]);
}
