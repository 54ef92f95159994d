//! Output that differs from sqlite3's on purpose, and results too big for a transcript.

mod common;

use common::Folder;

fn printed(commands: &[&str]) -> String {
    Folder::new().run(&[&[":memory:"], commands].concat()).ok()
}

fn text_literal(bytes: &[u8]) -> String {
    let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    format!("cast(x'{hex}' as text)")
}

fn awkward_text(random: &mut fastrand::Rng) -> Vec<u8> {
    let parts: [&[u8]; 16] = [
        b"word",
        b" ",
        b"\t",
        b"\n",
        b"\r\n",
        b"\r",
        b"\0",
        b"\x1b[1m",
        b"\x01",
        b"\"",
        b"\\",
        b"\xff",
        b"\xe6\x9d",
        "東".as_bytes(),
        "e\u{301}".as_bytes(),
        "👍🏽".as_bytes(),
    ];
    (0..random.usize(..12))
        .flat_map(|_| parts[random.usize(..parts.len())])
        .copied()
        .collect()
}

#[test]
fn infinity_is_a_number_where_a_program_reads_it() {
    for (mode, expected) in [
        ("quote", "9.0e+999,-9.0e+999\n"),
        ("jatom", "9.0e+999,-9.0e+999\n"),
        ("insert", "INSERT INTO tab VALUES(9.0e+999,-9.0e+999);\n"),
        ("jsonl", "{\"a\":9.0e+999,\"b\":-9.0e+999}\n"),
        ("list", "Inf|-Inf\n"),
    ] {
        assert_eq!(
            printed(&[&format!(".mode {mode}"), "select 9e999 a, -9e999 b"]),
            expected
        );
    }
}

#[test]
fn json_parses_and_keeps_any_text() {
    let mut random = fastrand::Rng::with_seed(1);
    let texts: Vec<_> = (0..300).map(|_| awkward_text(&mut random)).collect();
    let rows: Vec<_> = texts
        .iter()
        .map(|text| format!("({})", text_literal(text)))
        .collect();
    let json = printed(&[".mode json", &format!("values {}", rows.join(","))]);
    let parsed: Vec<serde_json::Value> = serde_json::from_str(&json).unwrap();
    assert_eq!(parsed.len(), texts.len());
    for (row, text) in parsed.iter().zip(&texts) {
        assert_eq!(
            row["column1"].as_str().unwrap(),
            String::from_utf8_lossy(text)
        );
    }
}

#[test]
fn csv_keeps_a_nul_when_escaping_is_off() {
    let query = "select 'a' || char(0) || 'b'";
    assert_eq!(printed(&[".mode csv --escape off", query]), "\"a\0b\"\r\n");
}

#[test]
fn a_dump_shows_jsonb_as_text_only_where_that_restores_the_same_bytes() {
    let fill = "create table t(a); insert into t values(jsonb('[1]')), (x'c30131')";
    let dump = printed(&[fill, ".mode --textjsonb on", ".dump"]);
    assert!(
        dump.contains("VALUES(jsonb('[1]'));\nINSERT INTO t VALUES(x'c30131');"),
        "{dump}"
    );
}

#[test]
fn an_emoji_takes_two_cells() {
    let table = printed(&[".mode table", "select '🚀' a, '👨\u{200d}👩\u{200d}👧' b"]);
    let rule = "+----+----+\n";
    assert_eq!(
        table,
        format!("{rule}| a  | b  |\n{rule}| 🚀 | 👨\u{200d}👩\u{200d}👧 |\n{rule}")
    );
}

#[test]
fn a_separator_or_null_string_outlasts_a_later_mode_option() {
    let ran = Folder::new().run(&[
        "-separator",
        ";",
        "-nullvalue",
        "-",
        "-csv",
        ":memory:",
        "select 1, null",
    ]);
    assert_eq!(ran.ok(), "1;-\r\n");
}

/// A long result is formatted on a second thread, and written in pieces.
#[test]
fn a_long_result_is_whole_and_in_order() {
    let query = "select value n, 'é' || value s from generate_series(1, 20000)";
    let rows = |row: fn(u32) -> String| (1..=20_000).map(row).collect::<String>();
    assert!(printed(&[".mode csv", query]) == rows(|n| format!("{n},\"é{n}\"\r\n")));
    let table = printed(&[".mode markdown --titles off", query]);
    assert!(table == rows(|n| format!("| {n:5} | é{n:<5} |\n")));
}

#[test]
fn a_table_is_the_same_in_memory_and_by_way_of_a_file() {
    let folder = Folder::new();
    let query =
        "select value, printf('%.*c', value % 300, 'é'), iif(value = 9000, 'a' || char(10) || 'b')
                 from generate_series(1, 20000)";
    let in_memory = folder
        .run(&["-box", "-max-memory", "1G", ":memory:", query])
        .ok();
    assert_eq!(in_memory.lines().count(), 40_004);
    for temporary in [".", "missing"] {
        let mut shell = folder.command(&["-box", ":memory:", query]);
        let shell = shell.env("TMPDIR", folder.join(temporary)).spawn().unwrap();
        assert!(common::finish(shell, b"").ok() == in_memory, "{temporary}");
    }
}

#[test]
fn a_csv_field_is_quoted_wherever_it_holds_the_separator() {
    for length in 0..20 {
        let (padding, query) = ("a".repeat(length), |text| format!("select {text}"));
        let fields = format!("'{padding}', ';{padding}', '{padding};', '{padding},'");
        assert_eq!(
            printed(&[".mode csv", ".separator ; \"\\n\"", &query(fields)]).replace("\"\";", ";"),
            format!("{padding};\";{padding}\";\"{padding};\";{padding},\n")
        );
    }
}

#[test]
fn any_text_under_any_options_comes_to_an_end() {
    let mut random = fastrand::Rng::with_seed(2);
    let modes = [
        "box", "column", "split", "markdown", "line", "psql", "csv", "insert", "html",
    ];
    let numbered = [
        "--wrap",
        "--sw",
        "--widths",
        "--charlimit",
        "--linelimit",
        "--titlelimit",
    ];
    let mut script = String::new();
    for _ in 0..1500 {
        script += &format!(".mode batch\n.mode {}", modes[random.usize(..modes.len())]);
        script += random
            .choice([
                " --escape off",
                " --ww",
                " --wordwrap off",
                " --quote relaxed",
            ])
            .unwrap();
        for _ in 0..3 {
            script += &format!(
                " {} {}",
                numbered[random.usize(..numbered.len())],
                random.i32(-2..8)
            );
        }
        let [a, b] = [(); 2].map(|()| text_literal(&awkward_text(&mut random)));
        script += &format!("\nselect {a} \"東\t\u{301}\" union all select {b};\n");
    }
    let ran = Folder::new().script(&[], script + ".print the end\n");
    assert_eq!((ran.err(), ran.status), (String::new(), Some(0)));
    assert!(ran.stdout.ends_with(b"the end\n"));
}

#[test]
fn a_table_counts_against_the_memory_budget() {
    let query = "select printf('%.1000c', 'x') from generate_series(1, 100000)";
    let ran = Folder::new().run(&["-max-memory", "20M", "-box", ":memory:", query]);
    assert!(ran.fails_with("memory").stdout.is_empty());
}

#[test]
fn text_that_is_repeated_counts_against_the_memory_budget() {
    let (long, unseen) = ("x".repeat(1 << 20), "\u{301}".repeat(1 << 19));
    let nulls = ",null".repeat(999);
    let tags: String = (0..300).map(|n| format!(".mode --tag t{n}\n")).collect();
    let keys = ",foreign key(a) references p(a)".repeat(999);
    for script in [
        format!(".nullvalue {long}\nselect 1{nulls};"),
        format!(".separator {long}\nselect 1{nulls};"),
        format!(".mode box --null {unseen}\nselect 1{nulls};"),
        format!(".mode line --colsep {long}\nselect 1{nulls};"),
        format!(".mode line\nselect 1 as {long}{nulls};"),
        format!(".nullvalue {long}\n{tags}"),
        format!("create table {long}(a{keys});\n.lint fkey-indexes"),
    ] {
        Folder::new()
            .script(&["-bail", "-max-memory", "32M"], script)
            .fails_with("memory");
    }
}

#[test]
fn the_schema_commands_report_a_file_that_is_not_a_database() {
    let folder = Folder::new();
    folder.write("notes.db", "Not a database.\n".repeat(100));
    for command in [
        ".tables",
        ".indexes",
        ".schema",
        ".fullschema",
        ".lint fkey-indexes",
    ] {
        folder
            .run(&["notes.db", command])
            .fails_with("file is not a database");
    }
}

/// What a viewer would be shown.
#[cfg(unix)]
fn viewed(script: &str) -> String {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::new();
    for opener in ["xdg-open", "open"] {
        folder.write(opener, "#!/bin/sh\ncat \"$1\" && rm \"$1\"\n");
        std::fs::set_permissions(folder.join(opener), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let path = format!("{}:/usr/bin:/bin", folder.path().display());
    let child = folder
        .command(&[":memory:"])
        .env("PATH", path)
        .spawn()
        .unwrap();
    common::finish(child, script.as_bytes()).ok()
}

#[cfg(unix)]
#[test]
fn a_spreadsheet_gets_no_formula() {
    let shown = viewed(".excel\nselect '=1+1', '@x', '-2', -3, 'a,b';\nselect '=1+1', 2;\n");
    assert_eq!(shown, "\"'=1+1\",\"'@x\",-2,-3,\"a,b\"\r\n=1+1|2\n");
}

#[cfg(unix)]
#[test]
fn a_browser_gets_a_table_of_escaped_text() {
    let shown = viewed(".headers on\n.www\nselect '<script>' a;\n");
    assert!(
        shown.contains("'2'>\n<TR>\n<TH>a\n</TR>\n<TR>\n<TD>&lt;script&gt;\n</TR>\n</TABLE>\n"),
        "{shown}"
    );
}

#[test]
fn the_formatting_thread_and_the_temporary_file_change_nothing() {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(11));
    let mut value = |_| match random.u8(..8) {
        0 => "NULL".to_owned(),
        1 => random.i64(..).to_string(),
        2 => format!("{:e}", random.f64() * 10_f64.powi(random.i32(-9..20))),
        3 => format!("cast({} as blob)", text_literal(&awkward_text(&mut random))),
        4 => format!("'{}'", "long ".repeat(random.usize(..100))),
        _ => text_literal(&awkward_text(&mut random)),
    };
    let row = |_| format!("({})", [0; 3].map(&mut value).join(","));
    let rows: Vec<_> = (0..500).map(row).collect();
    let fill = format!(
        "create table t(a, b, c); insert into t values {};",
        rows.join(",")
    );
    folder.script(&["a.db"], fill).ok();
    let query = "select t.* from generate_series(1, 24) cross join t";
    let with_huge_row =
        format!("{query} union all select 1, printf('%.*c', 2e6, 'x'), 2 union all {query}");
    for mode in ["csv", "json", "insert", "line", "box", "markdown"] {
        let query = if mode == "markdown" || mode == "box" {
            query
        } else {
            &with_huge_row
        };
        let mode = format!(".mode {mode}");
        // A trace keeps rows on one thread, and a memory budget keeps a table in memory.
        let plain = [
            "-max-memory",
            "1G",
            "a.db",
            ".trace /dev/null",
            &mode,
            query,
        ];
        let [fast, plain] = [&["a.db", &mode, query][..], &plain].map(|it| folder.run(it));
        assert!(
            fast.status == Some(0) && fast.stdout == plain.stdout,
            "{mode}"
        );
    }
}
