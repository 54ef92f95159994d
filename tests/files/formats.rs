//! JSON, compressed files, and damaged ones.

use std::io::Write;

use crate::common::Folder;
use crate::{load, long_file, show};

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn json_comes_in_several_shapes() {
    let table = "'a','b'\n1,'x'\n2,NULL\n";
    for name in ["in.json", "in.jsonl", "in.txt"] {
        load(
            name,
            "{\"a\":1,\"b\":\"x\"}\r\n\r\n{\"b\":null,\"a\":2}",
            "",
        )
        .gives(table, &[]);
        load(
            name,
            "\u{feff}[\n {\"a\": 1, \"b\": \"\\u0078\"},\n {\"a\": 2}\n]\n",
            "",
        )
        .gives(table, &[]);
        load(name, "{\n\"a\": 1, \"b\": \"x\"\n}\n{\n\"a\": 2\n}\n", "").gives(table, &[]);
    }
    load(
        "in.json",
        r#"{"count": 2, "data": [{"a":1,"b":"x"}, {"a":2}]}"#,
        "",
    )
    .gives(table, &["rows from \"data\""]);
    load(
        "in.json",
        r#"{"data": [{"a":1,"b":"x"}, {"a":2,"b":NaN}]}"#,
        "",
    )
    .gives(table, &["rows from \"data\"", "NaN"]);
}

#[test]
fn json_values_keep_their_types() {
    load("in.jsonl", "// ours\n{\"a\": NaN, \"b\": \"NaN\"}\n", "").gives(
        "'a','b'\nNULL,'NaN'\n",
        &["in.jsonl:1: left out comment", "in.jsonl:2: NaN"],
    );
    let text = r#"{"n": 12345678901234567890, "s": "007", "t": true, "o": {"k": [1, "a b"], "p": {"q": 2.5}}}"#;
    let start = "'12345678901234567890','007',1";
    load("in.json", text, "").gives(
        &format!("'n','s','t','o'\n{start},'{{\"k\":[1,\"a b\"],\"p\":{{\"q\":2.5}}}}'\n"),
        &["too many digits"],
    );
    load("in.json", text, "--flatten").gives(
        &format!("'n','s','t','o_k','o_p_q'\n{start},'[1,\"a b\"]',2.5\n"),
        &["too many digits"],
    );
    load("in.jsonl", "{\"v\":1}\n{\"v\":\"x\"}\n", "")
        .gives("'v'\n1\n'x'\n", &["both numbers and text"]);
}

#[test]
fn an_empty_array_adds_no_rows() {
    let ran = Folder::new().script(
        &[
            ":memory:",
            "create table t(a)",
            ".import --auto - t",
            "select count(*) from t",
        ],
        "[]",
    );
    assert_eq!(ran.ok(), "0\n");
}

#[test]
fn a_key_that_comes_late_makes_a_column() {
    let folder = Folder::new();
    folder.write(
        "in.jsonl",
        long_file("", |number| format!("{{\"a\":{number}}}"), "{\"late\":1}"),
    );
    assert_eq!(
        folder
            .run(&["in.jsonl", "select count(a), count(late) from \"in\""])
            .ok(),
        "20000|1\n"
    );
}

#[test]
fn broken_json_is_named_by_line() {
    load("in.jsonl", "\n{'a': 1}", "").fails_with("in.jsonl:2: invalid JSON");
    load("in.jsonl", "{\"a\":1}\n{\"a\":}\n{\"a\":3}\n", "").fails_with("in.jsonl:2: invalid JSON");
    load(
        "in.jsonl",
        "{\"a\":1}\n{\"a\":}\n{\"a\":3}\n",
        "--rejects r",
    )
    .gives("'a'\n1\n3\n", &["in.jsonl:2: rejected"]);
    load("in.json", "[{\"a\":1},\n{\"a\":2}", "").fails_with("ends inside the array");
    load("in.json", "[{\"a\":1,\"a\":2}]", "").fails_with("occurs twice");
    load("in.json", "[".repeat(100_000), "").fails_with("invalid JSON");
}

#[test]
fn compressed_files_need_no_option() {
    let folder = Folder::new();
    let packed = gzip(b"a\n1\n");
    folder.write("t.csv.gz", &packed);
    folder.write("other", zstd::encode_all(&b"[{\"a\":1}]"[..], 0).unwrap());
    folder.write("cut.gz", &packed[..packed.len() - 4]);
    for import in [
        ".import t.csv.gz",
        ".import --csv t.csv.gz t",
        ".import other t",
        ".import '|cat t.csv.gz' t",
    ] {
        show(&folder, import).gives("'a'\n1\n", &[]);
    }
    show(&folder, ".import cut.gz t").fails_with("cannot read \"cut.gz\"");
}

#[test]
fn a_damaged_binary_file_never_crashes() {
    let folder = Folder::new();
    let mut random = fastrand::Rng::with_seed(8);
    for name in ["t.parquet", "t.xlsx"] {
        folder
            .run(&[
                ":memory:",
                &format!(".export \"values (1, 'a', 2.5), (2, 'b', null)\" {name}"),
            ])
            .ok();
        let sound = folder.read(name);
        let mut script = String::new();
        for number in 0..60 {
            let mut bytes = sound.clone();
            bytes[random.usize(8..sound.len())] = random.u8(..);
            folder.write(&format!("{number}{name}"), bytes);
            script += &format!(".import --auto {number}{name}\n");
        }
        let ran = folder.script(&[], script);
        assert!(
            ran.status == Some(1) && !ran.err().contains("panicked"),
            "{}",
            ran.err()
        );
    }
}

#[test]
fn padding_around_compressed_data_is_passed_over() {
    let padded = [gzip(b"a\n1\n"), vec![0; 9], gzip(b"2\n"), vec![0; 200_000]].concat();
    load("in.csv.gz", padded, "").gives("'a'\n1\n2\n", &[]);
    load(
        "in.csv.gz",
        [gzip(b"a\n1\n"), b"\0more text".to_vec()].concat(),
        "",
    )
    .fails_with("cannot read");
    let frame = zstd::encode_all(&b"a\n1\n"[..], 0).unwrap();
    load(
        "in.csv.zst",
        [&b"\x5e\x2a\x4d\x18\x02\0\0\0hi"[..], &frame].concat(),
        "",
    )
    .gives("'a'\n1\n", &[]);
}

#[test]
fn pages_of_json_and_the_shapes_of_pandas_are_tables() {
    let table = "'a','b'\n1,'x'\n2,'y'\n";
    load(
        "in.json",
        "[{\"a\":1,\"b\":\"x\"}]\n[]\n[{\"a\":2,\"b\":\"y\"}]\n",
        "",
    )
    .gives(table, &[]);
    for (shape, text) in [
        ("columns", r#"{"a":{"0":1,"1":2},"b":{"0":"x","1":"y"}}"#),
        ("index", r#"{"0":{"a":1,"b":"x"},"1":{"a":2,"b":"y"}}"#),
        (
            "split",
            r#"{"columns":["a","b"],"index":[0,1],"data":[[1,"x"],[2,"y"]]}"#,
        ),
    ] {
        load("in.json", text, "").gives(table, &[shape]);
    }
    load(
        "in.json",
        r#"{"p":{"a":1,"b":"x"},"q":{"a":2,"b":"y"}}"#,
        "",
    )
    .gives(
        "'index','a','b'\n'p',1,'x'\n'q',2,'y'\n",
        &["\"index\" shape"],
    );
    load("in.json", r#"{"home":{"x":1}}"#, "").gives("'home'\n'{\"x\":1}'\n", &[]);
}
