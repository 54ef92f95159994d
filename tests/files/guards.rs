//! The policy and the budgets.

use crate::common::Folder;
use crate::formats::gzip;
use crate::long_file;

#[test]
fn safe_mode_and_the_root_hold() {
    let folder = Folder::new();
    folder.write("outside.csv", "a\n1\n");
    folder.write("root/in.csv.gz", gzip(b"a\n1\n"));
    folder
        .run(&["-safe", ":memory:", ".export 'select 1' o.csv"])
        .fails_with("cannot run .export in safe mode");
    let confined = |command: &str| folder.run(&["-root", "root", ":memory:", command]);
    for command in [
        ".import --auto ../outside.csv",
        ".import ../outside.csv t",
        ".import '|true' t",
        ".export 'select 1' ../o.csv",
        ".import --rejects ../r in.csv.gz t",
    ] {
        confined(command).fails_with("root");
    }
    for command in [
        ".import in.csv.gz t",
        ".export 'select 1' o.xlsx",
        ".export 'select 1' o.parquet",
        ".summarize select 1",
    ] {
        confined(command).ok();
    }
}

#[test]
fn budgets_stop_an_import_or_an_export() {
    let folder = Folder::new();
    folder.write("in.csv", long_file("a", |number| number.to_string(), "0"));
    for import in [".import --csv in.csv t", ".import --auto in.csv t"] {
        folder
            .run(&["-max-rows", "100", "a.db", import])
            .fails_with("row budget");
    }
    assert_eq!(
        folder
            .run(&["a.db", "select count(*) from sqlite_schema"])
            .ok(),
        "0\n"
    );
    let endless = "with n(i) as (select 1 union all select i + 1 from n) select i from n";
    for name in ["o.csv", "o.parquet", "o.xlsx"] {
        folder
            .run(&[
                "-max-output",
                "1K",
                ":memory:",
                &format!(".export '{endless}' {name}"),
            ])
            .fails_with("output budget");
        assert!(!folder.join(name).exists());
    }
}

#[test]
fn a_decompression_bomb_is_refused() {
    let folder = Folder::new();
    folder.write(
        "bomb.csv.zst",
        zstd::encode_all(&vec![b'0'; 1 << 20][..], 0)
            .unwrap()
            .repeat(10_000),
    );
    folder
        .run(&["-max-memory", "64M", ":memory:", ".import bomb.csv.zst t"])
        .fails_with("decompression bomb");
}

#[test]
fn a_row_beyond_the_memory_budget_is_refused() {
    let folder = Folder::new();
    folder.write("in.csv", format!("a\n\"{}", "x".repeat(3 << 20)));
    folder
        .run(&["-max-memory", "16M", ":memory:", ".import --csv in.csv t"])
        .fails_with("in.csv:2: the row is too long");
}
