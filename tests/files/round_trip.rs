//! `.export`, then `.import --auto` into a table of the same definition.

use crate::common::Folder;

const FORMATS: [&str; 6] = ["csv", "tsv", "json", "jsonl", "xlsx", "parquet"];
const TEXTS: [&str; 36] = [
    "",
    " ",
    " a ",
    "\u{a0}b",
    "a\tb",
    "a\nb",
    "a\n\tb",
    "a\r\nb",
    "say \"hi\"",
    "\"",
    "x,y",
    "a|b",
    "1;2",
    "é",
    "007",
    "1.10",
    "1.1",
    "12",
    "1,5",
    "2E3",
    "n/a",
    "true",
    "31/01/2024",
    "2024-01-31",
    "=1+1",
    "'=1",
    "- item",
    "-5",
    "# no",
    "Total",
    "Note: x",
    "kg",
    "---",
    "c0",
    "_x0041_",
    "[1]",
];
const INTEGERS: [&str; 6] = [
    "0",
    "1",
    "-7",
    "1999",
    "123456789012345",
    "9223372036854775807",
];
const REALS: [&str; 7] = [
    "2.0",
    "1.234",
    "-0.5",
    "0.1 + 0.2",
    "1e300",
    "1e-7",
    "9e999",
];
const DATES: [&str; 3] = ["'2024-01-31'", "'1999-12-31'", "'1850-06-01'"];
const MOMENTS: [&str; 3] = [
    "'2024-01-31 00:00:00'",
    "'2024-01-31 23:59:59'",
    "'2001-02-03 04:05:06.789'",
];
const TYPES: [&str; 9] = [
    "text", "text", "text", "integer", "real", "date", "datetime", "boolean", "",
];

fn value(random: &mut fastrand::Rng, declared: &str) -> String {
    let values: &[&str] = match declared {
        _ if random.u8(..6) == 0 => &["null"],
        "integer" => &INTEGERS,
        "real" => &REALS,
        "date" => &DATES,
        "datetime" => &MOMENTS,
        "boolean" => &["0", "1"],
        "" => {
            let any = TYPES[random.usize(..5)];
            return value(random, any);
        }
        _ => {
            let hex: String = TEXTS[random.usize(..TEXTS.len())]
                .bytes()
                .map(|byte| format!("{byte:02x}"))
                .collect();
            return format!("cast(x'{hex}' as text)");
        }
    };
    values[random.usize(..values.len())].to_owned()
}

#[test]
fn rows_come_back_the_same_or_the_export_says_why_not() {
    let (mut random, folder, mut compared) = (fastrand::Rng::with_seed(19), Folder::new(), 0);
    for _ in 0..40 {
        let types: Vec<&str> = (0..random.usize(1..4))
            .map(|_| TYPES[random.usize(..TYPES.len())])
            .collect();
        let columns: Vec<String> = types
            .iter()
            .enumerate()
            .map(|(at, it)| format!("c{at} {it}"))
            .collect();
        let mut setup = format!(
            "create table s({0}); create table t({0});",
            columns.join(",")
        );
        for _ in 0..random.usize(1..6) {
            let row: Vec<String> = types
                .iter()
                .map(|declared| value(&mut random, declared))
                .collect();
            setup += &format!("insert into s values ({});", row.join(","));
        }
        for format in FORMATS {
            let export = format!(".export s o.{format}");
            let out = folder.run(&[
                ":memory:",
                &setup,
                &export,
                ".mode quote",
                "select * from s",
            ]);
            let (rows, notes) = (out.out(), out.err());
            assert_eq!(out.status, Some(0), "{notes}");
            let is_harmless =
                |note: &str| note.contains("leading apostrophe") || note.contains("--keep-rows");
            if !notes.lines().all(is_harmless) {
                continue;
            }
            let option = if notes.contains("--keep-rows") {
                "--keep-rows"
            } else {
                "--auto"
            };
            let import = format!(".import {option} o.{format} t");
            let back = folder.run(&[
                ":memory:",
                &setup,
                &import,
                ".mode quote",
                "select * from t",
            ]);
            assert_eq!(back.out(), rows, "{format}: {setup}\n{}", back.err());
            compared += 1;
        }
    }
    assert!(compared > 180, "{compared}");
}

#[test]
fn a_row_of_nulls_needs_keep_rows() {
    let table = "create table s(a, b); insert into s values (null, null), (1, 2), (null, null), (null, null)";
    for name in ["o.csv", "o.xlsx"] {
        let (out, back) = (
            format!(".export s {name}"),
            format!(".import --keep-rows {name} t"),
        );
        let ran = Folder::new().run(&[":memory:", table, &out, &back, "select count(*) from t"]);
        ran.gives("4\n", &["3 rows of nothing but NULL"]);
    }
}
