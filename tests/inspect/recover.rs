//! `.recover` and `.intck` on files damaged in known ways.

use crate::common::Folder;

const PAGE: usize = 512;

const ROWS: &str = "pragma page_size=512;
    create table t(id integer primary key, k text not null, v); create index tk on t(k);
    create table w(v, k text primary key) without rowid;
    insert into t select value, 't'||value, iif(value%50, value*1.5, printf('%.2000c','é'))
      from generate_series(1,300);
    insert into w select value, 'w'||value from generate_series(1,300);";

struct Patient(Folder);

impl Patient {
    fn new(sql: &str) -> Self {
        let folder = Folder::new();
        folder.run(&["a.db", "pragma synchronous=off", sql]).ok();
        Self(folder)
    }

    fn ask(&self, file: &str, sql: &str) -> String {
        self.0.run(&[file, sql]).ok().trim_end().to_owned()
    }

    /// The number and the count of cells of the last page of this type in a b-tree.
    fn page(&self, name: &str, kind: &str) -> (usize, usize) {
        let sql = format!(
            "select max(pageno), ncell from dbstat where name='{name}' and pagetype='{kind}'"
        );
        let answer = self.ask("a.db", &sql);
        let (number, cells) = answer.split_once('|').unwrap();
        (number.parse().unwrap(), cells.parse().unwrap())
    }

    fn damage(&self, change: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = self.0.read("a.db");
        change(&mut bytes);
        self.0.write("a.db", bytes);
    }

    fn wipe(&self, page: usize, part: std::ops::Range<usize>) {
        self.damage(|bytes| bytes[(page - 1) * PAGE..][part].fill(0));
    }

    /// Rebuilds the database as `b.db`, and runs `sql` there.
    fn recovered(&self, options: &str, sql: &str) -> String {
        let ran = self.0.run(&["a.db", &format!(".recover {options}")]);
        ran.ok();
        self.0.write("b.db", "");
        self.0
            .script(&["-cmd", "pragma synchronous=off", "b.db"], ran.stdout)
            .ok();
        self.ask("b.db", sql)
    }
}

const COUNTS: &str = "select (select count(*) from t), (select count(*) from w)";

#[test]
fn a_sound_database_comes_back_as_it_was() {
    for encoding in ["utf-8", "utf-16le", "utf-16be"] {
        let patient = Patient::new(&format!(
            "pragma encoding='{encoding}'; pragma auto_vacuum=2; pragma user_version=-3; {ROWS}
             create table \"a'b\"(id integer primary key autoincrement, g as (x||1), s as (x||2) stored, x collate uint);
             insert into \"a'b\"(x) values(char(0,10,13,10,128512)), (x'00ff'), (9e999), (-9223372036854775808), (0);
             delete from \"a'b\" where x=0;
             create table shadow(rowid, _rowid_); insert into shadow(oid, rowid) values(9, 1);
             alter table shadow add later not null default 7;
             create virtual table f using fts5(a); insert into f values('hello');
             create trigger counted after insert on w begin delete from t; end;
             create view v as select 1 as\ngo -- the end\n; create unique index u on t(k, id); analyze;"
        ));
        let facts = "select hex(sha3_query('select * from t; select * from w; select oid, * from shadow;
                       select * from \"a''b\"; select * from sqlite_sequence; select * from sqlite_stat1;
                       select type, name from sqlite_schema order by name'));
                     select * from f('hello'), v; pragma encoding; pragma auto_vacuum; pragma user_version;
                     pragma page_size; pragma integrity_check";
        assert_eq!(
            patient.recovered("", facts),
            patient.ask("a.db", facts),
            "{encoding}"
        );
    }
}

#[test]
fn the_header_is_not_needed() {
    for (setup, part) in [
        ("", 0..100),
        ("", 16..18),
        ("", 28..32),
        ("pragma encoding='utf-16be';", 0..100),
    ] {
        let patient = Patient::new(&format!("{setup}{ROWS}"));
        let sum = "select hex(sha3_query('select * from t; select * from w'))";
        let before = patient.ask("a.db", sum);
        patient.wipe(1, part);
        assert_eq!(patient.recovered("", sum), before);
    }
}

#[test]
fn reserved_bytes_are_found_without_the_header() {
    let patient = Patient::new("");
    patient
        .0
        .run(&["a.db", ".filectrl reserve_bytes 12", ROWS])
        .ok();
    patient.wipe(1, 0..100);
    assert_eq!(
        patient.recovered("", "select count(*), max(length(v)) from t"),
        "300|2000"
    );
}

#[test]
fn definitions_are_found_on_a_schema_page_that_lost_its_directory() {
    let patient = Patient::new(ROWS);
    patient.wipe(1, 0..130);
    assert_eq!(patient.recovered("", COUNTS), "300|300");
}

#[test]
fn without_a_schema_every_row_is_lost_and_found() {
    let patient = Patient::new(ROWS);
    patient.wipe(1, 100..PAGE);
    let found = "select count(*) filter (where nfield=3), count(*) filter (where c0 like 'w%') from \"l f\"";
    assert_eq!(
        patient.recovered("--lost-and-found 'l f'", found),
        "300|300"
    );
}

#[test]
fn rows_below_a_lost_interior_page_are_lost_and_found() {
    let patient = Patient::new(&format!("{ROWS} create table lost_and_found(x);"));
    patient.wipe(patient.page("t", "internal").0, 0..PAGE);
    let findings = patient.0.run(&["a.db", ".intck"]).out();
    assert!(findings.contains("corruption found while scanning database object t\n"));
    let found = "select count(*), sum(id), max(length(c2)) from lost_and_found_0";
    assert_eq!(patient.recovered("", found), "300|45150|2000");
    assert_eq!(patient.ask("b.db", COUNTS), "0|300");
}

#[test]
fn a_lost_leaf_costs_only_its_rows_and_a_lost_directory_none() {
    let patient = Patient::new(ROWS);
    let (page, cells) = patient.page("t", "leaf");
    patient.wipe(page, 0..8);
    assert_eq!(
        patient.recovered("", "select count(*) from lost_and_found"),
        cells.to_string()
    );
    patient.wipe(page, 0..PAGE);
    assert_eq!(
        patient.recovered("", COUNTS),
        format!("{}|300", 300 - cells)
    );
}

#[test]
fn a_value_keeps_what_its_overflow_chain_still_leads_to() {
    let patient = Patient::new(
        "pragma page_size=512; create table t(a); insert into t values(printf('%.3000c','x'))",
    );
    patient.damage(|bytes| bytes[3 * PAGE..][..4].copy_from_slice(&3u32.to_be_bytes()));
    assert_eq!(
        patient.recovered(
            "",
            "select length(a) between 1016 and 1999, trim(a,'x') from t"
        ),
        "1|"
    );
}

#[test]
fn a_truncated_file_gives_the_rows_that_it_still_holds() {
    let patient = Patient::new(ROWS);
    let (page, cells) = patient.page("w", "leaf");
    patient.damage(|bytes| bytes.truncate((page - 1) * PAGE));
    assert_eq!(
        patient.recovered("", COUNTS),
        format!("300|{}", 300 - cells)
    );
}

#[test]
fn deleted_rows_are_found_unless_the_freelist_is_ignored() {
    let patient = Patient::new(&format!("{ROWS} pragma secure_delete=off; drop table w;"));
    assert_eq!(
        patient.recovered("", "select count(*)>200 from lost_and_found"),
        "1"
    );
    assert_eq!(
        patient.recovered(
            "--ignore-freelist",
            "select group_concat(name) from sqlite_schema"
        ),
        "t,tk"
    );
}

#[test]
fn a_check_that_pauses_does_not_circle_among_keys_out_of_order() {
    let patient = Patient::new(ROWS);
    let (last, _) = patient.page("t", "leaf");
    let first: usize = patient
        .ask(
            "a.db",
            "select min(pageno) from dbstat where name='t' and pagetype='leaf'",
        )
        .parse()
        .unwrap();
    patient.damage(|bytes| bytes.copy_within((first - 1) * PAGE..first * PAGE, (last - 1) * PAGE));
    let findings = patient.0.run(&["a.db", ".intck 1"]).out();
    assert!(
        findings.contains("corruption found while scanning database object t\n"),
        "{findings}"
    );
}

#[test]
fn rowids_are_kept_unless_told_otherwise() {
    let patient = Patient::new("create table t(a); insert into t(rowid, a) values(7, 1)");
    assert_eq!(patient.recovered("", "select rowid from t"), "7");
    assert_eq!(patient.recovered("-no-rowids", "select rowid from t"), "1");
    patient
        .0
        .run(&["a.db", ".recover -x"])
        .fails_with("unexpected option: -x");
}

#[test]
fn rows_still_in_the_log_are_seen_even_with_a_broken_schema() {
    let patient = Patient::new("pragma journal_mode=wal");
    let broken = "create table t(a); insert into t values('kept'); create table u(a);
                  pragma writable_schema=on; update sqlite_schema set sql='CREATE TABLE u(' where name='u'";
    patient
        .0
        .run(&[
            "-unsafe-testing",
            "a.db",
            ".dbconfig no_ckpt_on_close on",
            broken,
        ])
        .ok();
    assert_eq!(patient.recovered("", "select * from t"), "kept");
}

#[test]
fn a_definition_cannot_smuggle_commands_or_run_a_query() {
    let patient = Patient::new("create table t(a); create table u(a); insert into t values(1)");
    let forge = "pragma writable_schema=on;
        update sqlite_schema set sql='CREATE TABLE t(a);'||char(10)||'.print smuggled' where name='t';
        update sqlite_schema set sql='CREATE TABLE u AS WITH c AS (SELECT 1 UNION ALL SELECT * FROM c) SELECT * FROM c' where name='u'";
    patient.0.run(&["-unsafe-testing", "a.db", forge]).ok();
    let script = patient.ask("a.db", ".recover");
    assert!(
        !script.contains("smuggled") && script.contains("\"u\" could not be recovered"),
        "{script}"
    );
}

#[test]
fn random_damage_always_gives_a_script_that_loads() {
    let patient = Patient::new(ROWS);
    let sound = patient.0.read("a.db");
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..25 {
        patient.damage(|bytes| {
            bytes.clone_from(&sound);
            for _ in 0..40 {
                let reach = if random.bool() { 16 } else { PAGE };
                let at = random.usize(1..sound.len() / PAGE) * PAGE + random.usize(..reach);
                bytes[at] = random.u8(..);
            }
        });
        assert!(
            patient
                .0
                .run(&["a.db", ".intck 7"])
                .out()
                .ends_with(" errors\n")
        );
        assert_eq!(patient.recovered("", "pragma integrity_check"), "ok");
    }
}

#[test]
fn the_schema_counts_against_the_memory_budget() {
    let padding = "x".repeat(50_000);
    let columns: Vec<_> = (0..1000).map(|number| format!("c{number}")).collect();
    for body in [format!("a /*{padding}*/"), columns.join(",")] {
        let folder = Folder::new();
        let tables = (0..40).map(|number| format!("create table t{number}({body});"));
        folder
            .script(
                &["a.db"],
                format!("begin; {} commit;", tables.collect::<String>()),
            )
            .ok();
        let within = |budget, command| folder.run(&["-max-memory", budget, "a.db", command]);
        within("5M", "select * from t0").ok();
        within("5M", ".recover").fails_with("memory budget");
        within("40M", ".recover").ok();
    }
}

/// Keeping them all in one scratch database takes a page for each, and time for each pair.
#[test]
fn definitions_are_tried_one_at_a_time() {
    let table = |n| {
        format!(
            "create table t{n}(a); create index i{n} on t{n}(a);
             create trigger i{n} after insert on main.T{n} begin select 1; end;"
        )
    };
    let tables: String = (0..400).map(table).collect();
    let patient = Patient::new(&format!("pragma page_size=512; begin; {tables} commit"));
    let script = patient
        .0
        .run(&["-max-memory", "3M", "a.db", ".recover"])
        .ok();
    assert_eq!(script.matches("\nCREATE ").count(), 1200);
}
