//! What `.import --auto` works out about a delimited file.

use crate::common::Folder;
use crate::{load, long_file};

const CLEAN: &str = "id,name,price\n1,Zoë,1200.5\n2,Bo,-3.25\n";
const TABLE: &str = "'id','name','price'\n1,'Zoë',1200.5\n2,'Bo',-3.25\n";

#[test]
fn the_ways_of_saving_one_table_give_that_table() {
    let cases: &[(&str, &[&str])] = &[
        (CLEAN, &[]),
        ("\u{feff}id,name,price\r\n1,Zoë,1200.5\r\n2,Bo,-3.25", &[]),
        ("id,name,price\r1,Zoë,1200.5\r2,Bo,-3.25\r", &[]),
        (
            "\"id\",\"name\",\"price\"\n\"1\",\"Zoë\",\"1.2005E+3\"\n\"2\",\"Bo\",\"-3.25\"\n\n\n",
            &[],
        ),
        (
            "id,name,price,\n1,Zoë,1200.5,\n2,Bo,-3.25,\n,,,\n",
            &["1 blank row"],
        ),
        ("sep=|\nid|name|price\n1|Zoë|1200.5\n2|Bo|-3.25\n", &[]),
        (
            "id\tname\tprice\n1\tZoë\t1200.5\n2\tBo\t-3.25\n",
            &["split at \"\\t\""],
        ),
        (
            "id;name;price\n1;Zoë;1.200,5\n2;Bo;-3,25\n",
            &["in.csv:2: column \"price\"", "read as 1200.5", "--decimal"],
        ),
        (
            "id,name,price\n1,Zoë,\"$1,200.50\"\n2,Bo,($3.25)\n",
            &["\"$1,200.50\""],
        ),
        (
            "id , name, price\n1, \"Zoë\" , 1200.5\n2,\u{a0}Bo, -3.25\n",
            &["--no-trim"],
        ),
        (
            "Sales,,\n,,\nid,name,price\n1,Zoë,1200.5\n2,Bo,-3.25\n",
            &["in.csv:1: left out 1 row above", "--skip"],
        ),
        (
            "# made today, by us\nYear,2024\n\nid,name,price\n1,Zoë,1200.5\n2,Bo,-3.25\n",
            &["left out 2 rows above"],
        ),
        (
            "Who,,Money\nid,name,price\n1,Zoë,1200.5\n2,Bo,-3.25\n",
            &["\"Who, Money\""],
        ),
        (
            "id,name,price\n,,EUR\n1,Zoë,1200.5\n2,Bo,-3.25\n",
            &["in.csv:2:", "units", "--keep-rows"],
        ),
        (
            "id,name,price\n1,Zoë,1200.5\n\n2,Bo,-3.25\n",
            &["in.csv:3: left out 1 blank row"],
        ),
        (
            "id,name,price\n1,Zoë,1200.5\nid,name,price\n2,Bo,-3.25\n",
            &["repeated header"],
        ),
        (
            "id,name,price\n1,Zoë,1200.5\n2,Bo,-3.25\nTotal,,1197.25\n\nSource: us\n",
            &["in.csv:4:", "totals", "in.csv:6:", "note"],
        ),
    ];
    for (text, notes) in cases {
        load("in.csv", text, "").gives(TABLE, notes);
    }
}

#[test]
fn encodings_are_recognised() {
    let utf16 = |unit: fn(u16) -> [u8; 2], text: &str| {
        text.encode_utf16().flat_map(unit).collect::<Vec<u8>>()
    };
    load(
        "in.csv",
        utf16(u16::to_le_bytes, &format!("\u{feff}{CLEAN}")),
        "",
    )
    .gives(TABLE, &["UTF-16LE"]);
    let unmarked = utf16(u16::to_be_bytes, CLEAN);
    load("in.csv", &unmarked, "").fails_with("UTF-16 without a byte order mark (--encoding");
    load("in.csv", &unmarked, "--encoding utf-16be").gives(TABLE, &[]);
    load("in.csv", b"\xff\xfe\0\0a\0\0\0", "").fails_with("UTF-32");
    load("in.csv", encoding_rs::WINDOWS_1252.encode(CLEAN).0, "")
        .gives(TABLE, &["windows-1252", "--encoding"]);
    let pounds = b"fee\n\xa35\n\xa36\n";
    load("in.csv", pounds, "").fails_with("--encoding windows-1252");
    load("in.csv", pounds, "--encoding windows-1252").gives("'fee'\n5\n6\n", &["£5"]);
    let russian = encoding_rs::WINDOWS_1251
        .encode("город\nМосква\nНовосибирск\n")
        .0;
    load("in.csv", &russian, "").gives("'город'\n'Москва'\n'Новосибирск'\n", &["windows-1251"]);
    load("in.csv", b"a\n\xe9\n", "--encoding cp1251").gives("'a'\n'й'\n", &[]);
    load("in.csv", b"a\n\xc3\xa9t\xc3\xa9\n\xe9\n", "")
        .fails_with("in.csv:3: the text is not valid UTF-8");
}

#[test]
fn what_is_ambiguous_is_named_and_has_an_option() {
    let days = "day\n01/02/2024\n03/04/2024\n";
    load("in.csv", days, "").gives(
        "'day'\n'01/02/2024'\n'03/04/2024'\n",
        &["in.csv:2:", "ambiguous", "--dates"],
    );
    load("in.csv", days, "--dates mdy").gives("'day'\n'2024-01-02'\n'2024-03-04'\n", &[]);
    load("in.csv", "day\n01/02/2024\n13/04/2024\n", "").gives(
        "'day'\n'2024-02-01'\n'2024-04-13'\n",
        &["read as 2024-02-01"],
    );
    let amounts = "k,n\na,\"1,234\"\n";
    load("in.csv", amounts, "").gives(
        "'k','n'\n'a','1,234'\n",
        &["may be 1234 or 1.234", "--decimal"],
    );
    load("in.csv", amounts, "--decimal point").gives("'k','n'\n'a',1234\n", &[]);
    load("in.csv", amounts, "--decimal comma").gives("'k','n'\n'a',1.234\n", &[]);
    load("in.csv", amounts, "--type n=real").fails_with("ambiguous");
}

#[test]
fn a_row_called_total_is_data_unless_it_adds_up() {
    let firms = "firm,sales\nShell,5\nBP,4\nTotal,";
    load("in.csv", format!("{firms}3"), "").gives(
        "'firm','sales'\n'Shell',5\n'BP',4\n'Total',3\n",
        &["in.csv:4:", "may be a total"],
    );
    load("in.csv", format!("{firms}9"), "")
        .gives("'firm','sales'\n'Shell',5\n'BP',4\n", &["totals row"]);
    load("in.csv", format!("{firms}9"), "--keep-rows")
        .gives("'firm','sales'\n'Shell',5\n'BP',4\n'Total',9\n", &[]);
}

#[test]
fn headers_are_told_from_data() {
    load("in.csv", "Staff\n\nname\nAda\n", "").gives("'name'\n'Ada'\n", &["above the table"]);
    load("in.csv", "a,1\nb,2\n", "").gives(
        "'column1','column2'\n'a',1\n'b',2\n",
        &["no header", "--header"],
    );
    load("in.csv", "a,1\nb,2\n", "--header").gives("'a','1'\n'b',2\n", &[]);
    load("in.csv", "a,b\nc,d\n", "--no-header")
        .gives("'column1','column2'\n'a','b'\n'c','d'\n", &[]);
    load("in.csv", "land,2023,2024\nx,5,6\n", "")
        .gives("'land','2023','2024'\n'x',5,6\n", &["--no-header"]);
    load("in.csv", ",n,N\n0,5,6\n1,7,8\n", "").gives(
        "'column1','n_2','N_3'\n0,5,6\n1,7,8\n",
        &["no name", "same name"],
    );
    load("in.csv", "x;y;z\nk,v\na,b\n", "--skip 1").gives("'k','v'\n'a','b'\n", &[]);
}

#[test]
fn a_header_of_text_over_text_is_named_if_it_could_be_data() {
    for (text, is_doubtful) in [
        ("Ada,London\nBo,Oslo\nCy,Rome\n", true),
        ("ada,ada@example.com\nbo,bo.b@example.org\n", true),
        ("AB-102,bolt\nCD-77,nut\n", true),
        ("bolt,steel\nnut,brass\npin,steel\n", true),
        ("Name,City\nBo,Oslo\nCy,Rome\n", false),
        ("Fruit,Colours\nLime,Green\nPlum,Blue\n", false),
        ("who,whence\nBo,Oslo\nCy,Rome\n", false),
        ("c1,c2\nv1,v2\nw1,w2\n", false),
        ("name,kind\nname,text\nborn,date\n", false),
    ] {
        let notes = load("in.csv", text, "").err();
        let expected = "in.csv:1: this row was taken as the header, though it is like the others";
        assert_eq!(
            (notes.starts_with(expected), notes.is_empty()),
            (is_doubtful, !is_doubtful),
            "{text}"
        );
        assert_eq!(load("in.csv", text, "--header").err(), "");
    }
    let into_a_table = [
        ":memory:",
        "create table t(ada, london)",
        ".import --auto - t",
    ];
    let ran = Folder::new().script(&into_a_table, "Ada,London\nBo,Oslo\nCy,Rome\n");
    ran.gives("", &[]);
}

#[test]
fn a_second_header_is_named() {
    for (second, rest) in [
        ("Who,Q1,Q4", "a,1,2\nb,3,4\nc,5,6"),
        ("Who,2023,2024", "a,1,2\nb,3,4\nc,5,6"),
        ("Name,City,Company", "Ada,Rome,X\nBo,Oslo,Y"),
    ] {
        let text = format!("Person,Home,Work\n{second}\n{rest}\n");
        let notes = load("in.csv", &text, "").err();
        assert!(
            notes.starts_with("in.csv:2: ") && notes.contains("a second header"),
            "{notes}"
        );
        assert!(!load("in.csv", &text, "--skip 1").err().contains("second"));
    }
    assert_eq!(
        load("in.csv", "k,v,w\na,1850,2048\nb,3,4\nc,5,6\n", "").err(),
        ""
    );
}

#[test]
fn day_numbers_are_named_unless_they_seem_to_be_something_else() {
    for (name, values, is_named) in [
        ("hired", "30001", true),
        ("x", "45322\n45401\n44987", true),
        ("salary", "45322\n45401\n44987", false),
        ("x", "45000\n42500\n48000", false),
        ("x", "45322\n45401\n21987", false),
    ] {
        let notes = load("in.csv", format!("{name}\n{values}\n"), "").err();
        assert_eq!(notes.contains("day numbers"), is_named, "{name} {values}");
    }
    load("in.csv", "day\n2024-01-31\n2024-31-01\n", "--type day=date")
        .fails_with("in.csv:3: column \"day\": \"2024-31-01\" is not a date");
}

#[test]
fn cells_get_types_without_losing_anything() {
    let text = "zip,n,ok,big\n007,n/a,TRUE,12345678901234567890\n120,5,false,\n";
    let typed = "'zip','n','ok','big'\n'007',NULL,1,'12345678901234567890'\n'120',5,0,NULL\n";
    load("in.csv", text, "").gives(
        typed,
        &[
            "1 cell like \"n/a\" became NULL",
            "true and false",
            "\"007\" would lose",
        ],
    );
    load("in.csv", text, "--text").gives(
        "'zip','n','ok','big'\n'007','n/a','TRUE','12345678901234567890'\n'120','5','false',NULL\n",
        &[],
    );
    load("in.csv", "n\n1\n2\nabout 3\n", "")
        .gives("'n'\n'1'\n'2'\n'about 3'\n", &["in.csv:4:", "stays text"]);
    load("in.csv", "n\n1\n?\n", "--null ?").gives("'n'\n1\nNULL\n", &[]);
    load("in.csv", "date\n45322\n", "--type date=date").gives("'date'\n'2024-01-31'\n", &[]);
    load("in.csv", "price\n1,5\n2,25\n", "").gives("'price'\n1.5\n2.25\n", &["--decimal"]);
}

#[test]
fn a_surprise_in_the_last_row_changes_the_whole_column() {
    for (value, last, expected, note) in [
        ("12", "x,007", "text|12|20001", "stays text"),
        (
            "12",
            "x,12345678901234567890",
            "text|12|20001",
            "too many digits",
        ),
        ("12", "x,2.5", "real|12.0|20001", ""),
        (
            "2.5",
            "x,9007199254740993",
            "text|2.5|20001",
            "too many digits",
        ),
        ("12", "x,\"1,234\"", "text|12|20001", "ambiguous"),
        ("12", "x,n/a", "integer|12|20001", "became NULL"),
        ("", "x,5", "null||20001", ""),
        (
            "01/02/2024",
            "x,01/31/2024",
            "text|2024-01-02|20001",
            "dates like",
        ),
        ("2", "Total,40000", "integer|2|20000", "totals row"),
    ] {
        let folder = Folder::new();
        folder.write("in.csv", long_file("k,v", |_| format!("key,{value}"), last));
        let query = "select typeof(v), v, (select count(*) from t) from t limit 1";
        let ran = folder.run(&[":memory:", ".import --auto '|cat in.csv' t", query]);
        ran.gives(
            &format!("{expected}\n"),
            &[note][..usize::from(!note.is_empty())],
        );
    }
}

#[test]
fn a_stray_quote_in_a_tsv_is_text() {
    let rows = "'item','n'\n'\"Big box',1\n'pipe 6\"',2\n";
    load("in.tsv", "item\tn\n\"Big box\t1\npipe 6\"\t2\n", "")
        .gives(rows, &["in.tsv:2:", "--quote"]);
    load("in.tsv", "item\tn\n\"a\tb\"\t1\n", "--no-trim")
        .gives("'item','n'\nunistr('a\\u0009b'),1\n", &[]);
    load("in.csv", "item,n\n\"Big box,1\nx,2\n", "")
        .fails_with("in.csv:2: a quote is never closed");
}

#[test]
fn files_without_a_table_are_refused() {
    load("in.csv", "", "").fails_with("in.csv: empty file");
    load("in.csv", "\n \n", "").fails_with("in.csv: empty file");
    load("in.xls", b"\xd0\xcf\x11\xe0\xa1\xb1", "").fails_with("save it as .xlsx");
    load("in", "BZh11AY&SY", "").fails_with("bzip2 -dc");
    load("in.csv", "<!DOCTYPE html><p>Sign in", "").fails_with("HTML");
    load("in.csv", CLEAN, "--type nope=text")
        .fails_with("the columns are \"id\", \"name\", \"price\"");
    load("in.csv", CLEAN, "--sheet 1").fails_with("--sheet is for workbooks");
    load("in.csv", CLEAN, "--dates soon").fails_with("expected dmy, mdy or keep");
}
