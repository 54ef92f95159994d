//! `.export`

use crate::common::{Folder, Ran};

const TABLE: &str = "create table t(id integer, name text, x real);
    insert into t values (1, 'a, \"b\"' || char(10) || 'é', 0.1 + 0.2), (2, '1+1=', null), (-3, null, 1e300)";

fn export(folder: &Folder, arguments: &str) -> Ran {
    folder.run(&[":memory:", TABLE, &format!(".export {arguments}")])
}

fn exported(what: &str, name: &str) -> String {
    let folder = Folder::new();
    export(&folder, &format!("{what} {name}")).ok();
    String::from_utf8(folder.read(name)).unwrap()
}

#[test]
fn every_format_comes_back_the_same() {
    for name in [
        "o.csv",
        "o.TSV",
        "o.json",
        "o.jsonl",
        "o.xlsx",
        "o.parquet",
        "o.csv.gz",
        "o.jsonl.zst",
        "o.parquet.gz",
    ] {
        let (out, back) = (
            format!(".export t {name}"),
            format!(".import --auto {name} back"),
        );
        let compare = "select count(*), (select count(*) from back) from (select * from t intersect select * from back)";
        assert_eq!(
            Folder::new()
                .run(&[":memory:", TABLE, &out, &back, compare])
                .ok(),
            "3|3\n",
            "{name}"
        );
    }
}

#[test]
fn computed_reals_come_back_exactly() {
    let table = "create table r as select sin(value) * pow(10, value % 44 - 22) as x from generate_series(1, 5000)";
    for name in ["o.csv", "o.json"] {
        let (out, back) = (
            format!(".export r {name}"),
            format!(".import --auto {name} back"),
        );
        let compare = "select count(*) from r join back on r.rowid = back.rowid and +r.x = +back.x";
        assert_eq!(
            Folder::new()
                .run(&[":memory:", table, &out, &back, compare])
                .ok(),
            "5000\n"
        );
    }
}

#[test]
fn text_formats_escape_what_they_must() {
    let query = "select 'a|b <i>' as \"c,d\", 'x' || char(9) as e, null as f, 2.0 as g";
    assert_eq!(
        exported(query, "o.csv"),
        "\"c,d\",e,f,g\na|b <i>,\"x\t\",,2.0\n"
    );
    assert_eq!(
        exported(query, "o.tsv"),
        "c,d\te\tf\tg\na|b <i>\t\"x\t\"\t\t2.0\n"
    );
    assert_eq!(
        exported(query, "o.jsonl"),
        "{\"c,d\":\"a|b <i>\",\"e\":\"x\\t\",\"f\":null,\"g\":2.0}\n"
    );
    assert_eq!(
        exported(query, "o.md"),
        "| c,d | e | f | g |\n| --- | --- | --- | --- |\n| a\\|b &lt;i&gt; | x\t |  | 2.0 |\n"
    );
    assert!(
        exported(query, "o.html")
            .contains("<tr><td>a|b &lt;i&gt;</td><td>x\t</td><td></td><td>2.0</td></tr>\n</tbody>")
    );
    assert_eq!(
        exported("select '' as a, null as b", "o.csv"),
        "a,b\n\"\",\n"
    );
}

#[test]
fn no_rows_still_make_a_sound_file() {
    assert_eq!(exported("select * from t where 0", "o.csv"), "id,name,x\n");
    assert_eq!(exported("select * from t where 0", "o.json"), "[]\n");
}

#[test]
fn what_a_format_cannot_keep_is_reported() {
    for (arguments, note) in [
        (
            "select x'00ff' as b o.csv",
            "o.csv: column \"b\": 1 blob written as hexadecimal",
        ),
        ("select cast(x'ff' as text) o.json", "U+FFFD"),
        ("select 1 as a, 2 as a o.jsonl", "written as \"a_2\""),
        (
            "select 1234567890123456789 o.xlsx",
            "over 15 digits written as text",
        ),
        ("\"values (1), ('a')\" o.parquet", "both numbers and text"),
    ] {
        export(&Folder::new(), arguments).gives("", &[note]);
    }
}

#[test]
fn a_failure_leaves_the_old_file() {
    let folder = Folder::new();
    for name in ["o.csv", "o.xlsx", "o.parquet"] {
        folder.write(name, "precious");
        export(
            &folder,
            &format!("\"select json(iif(id > 0, id, '{{')) from t\" {name}"),
        )
        .fails_with("malformed JSON");
        assert_eq!(folder.read(name), b"precious");
    }
    export(&folder, "\"select printf('%40000s', 'x') as long\" o.xlsx")
        .fails_with("row 1, column \"long\": too long");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 3);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_reported_once() {
    for format in ["csv", "json.gz", "xlsx", "parquet"] {
        let ran = export(&Folder::new(), &format!("--format {format} t /dev/full"));
        assert_eq!(
            ran.fails_with("No space left").err().lines().count(),
            1,
            "{}",
            ran.err()
        );
    }
}

#[test]
fn wrong_arguments_are_named() {
    let folder = Folder::new();
    export(&folder, "t").fails_with("Usage: .export");
    export(&folder, "t o.doc").fails_with("cannot tell the format");
    export(&folder, "--fast t o.csv").fails_with("unknown option");
    export(&folder, "nope o.csv").fails_with("no such table: nope");
    export(&folder, "t no/o.csv").fails_with("cannot open \"no/o.csv\"");
    export(&folder, "\"delete from t returning id\" o.csv").fails_with("only reads");
    export(&folder, "\"select 1; drop table t\" o.csv").fails_with("one query");
    assert_eq!(
        export(&folder, "--format csv \"select id from main.t limit 1\" -").ok(),
        "id\n1\n"
    );
    assert_eq!(exported("main.t", "o.csv"), exported("t", "o.csv"));
}

#[test]
fn text_that_a_spreadsheet_would_run_gets_an_apostrophe() {
    let line = |text: &str, option: &str| {
        let query = format!("\"select '{}' as v\"", text.replace('\'', "''"));
        let ran = Folder::new().run(&[
            ":memory:",
            &format!(".export {option} --no-header --format csv {query} -"),
        ]);
        (
            ran.out().replace('"', ""),
            ran.err().contains("leading apostrophe"),
        )
    };
    for text in [
        "=1+1",
        "+A1",
        "-2+3",
        "@SUM(A1)",
        "- 1+cmd|' /C calc'!A0",
        " =1",
        "'=1",
    ] {
        assert_eq!(line(text, ""), (format!("'{text}\n"), true));
        assert_eq!(line(text, "--raw"), (format!("{text}\n"), false));
    }
    for text in [
        "-5",
        "-1.5e+3",
        "+1 (555) 123-4567",
        "- buy milk (2 l)",
        "-",
        "@ada",
        "'tis",
    ] {
        assert_eq!(line(text, ""), (format!("{text}\n"), false));
    }
    export(&Folder::new(), "--format tsv select -5 as [=a] -").gives("'=a\n-5\n", &["apostrophe"]);
}

#[test]
fn options_shape_the_file() {
    let query = "select 'a;b' as x, 'c,d' as y";
    assert_eq!(
        exported(&format!("--colsep ; --bom {query}"), "o.csv"),
        "\u{feff}x;y\n\"a;b\";c,d\n"
    );
    for (arguments, cause) in [
        ("--bom t o.json", "are for CSV and TSV"),
        ("--no-header t o.parquet", "--no-header is for"),
        ("--colsep . t o.csv", "part of a number"),
        ("t t o.csv", "only a workbook"),
        ("t nope o.xlsx", "no such table: nope"),
    ] {
        export(&Folder::new(), arguments).fails_with(cause);
    }
}

#[test]
fn several_tables_get_a_sheet_each() {
    let ran = Folder::new().run(&[
        ":memory:",
        "create table a as select 1 x; create table \"b/c\" as select 'two' y",
        ".export a b/c o.xlsx",
        ".import --sheet a o.xlsx one",
        ".import --sheet b_c o.xlsx two",
        "select x, y from one, two",
    ]);
    ran.gives("1|two\n", &["is called \"b_c\""]);
}

#[test]
fn declared_dates_and_booleans_are_real_ones() {
    use calamine::{Data, Reader};
    use parquet::file::reader::{FileReader, SerializedFileReader};

    let folder = Folder::new();
    let table = "create table s(d date, m datetime, h time, b boolean, odd date, plain text);
        insert into s values ('2024-01-31', '2024-01-31T12:00', '06:00:00', 1, 'soon', '2024-01-31')";
    let ran = folder.run(&[":memory:", table, ".export s o.xlsx", ".export s o.parquet"]);
    ran.gives("", &["column \"m\" was written as real times"]);
    let mut book = calamine::open_workbook_auto(folder.join("o.xlsx")).unwrap();
    let sheet = book.worksheet_range_at(0).unwrap().unwrap();
    let shown = |cell: &Data| match cell {
        Data::DateTime(moment) => format!("day {}", moment.as_f64()),
        other => other.to_string(),
    };
    let cells: Vec<String> = sheet[1].iter().map(shown).collect();
    assert_eq!(
        cells,
        [
            "day 45322",
            "day 45322.5",
            "day 0.25",
            "true",
            "soon",
            "2024-01-31"
        ]
    );
    let file = SerializedFileReader::new(bytes::Bytes::from(folder.read("o.parquet"))).unwrap();
    let row = file.get_row_iter(None).unwrap().next().unwrap().unwrap();
    let fields: Vec<String> = row
        .get_column_iter()
        .map(|(_, field)| format!("{field:?}"))
        .collect();
    assert_eq!(
        fields.join(" "),
        r#"Date(19753) TimestampMicros(1706702400000000) TimeMicros(21600000000) Bool(true) Str("soon") Str("2024-01-31")"#
    );
}
