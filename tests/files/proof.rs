//! An import changes or leaves out only what the file proves.

use crate::common::Folder;
use crate::{load, long_file};

/// The answer to `query` after `text` is imported as `t`, and the notes.
fn ask(text: &str, query: &str) -> (String, String) {
    let ran = Folder::new().script(&[":memory:", ".import --auto - t", query], text);
    (ran.out().trim_end().to_owned(), ran.err())
}

#[test]
fn a_row_that_could_be_data_is_data() {
    for (text, rows) in [
        (
            "source,campaign,cost\n(direct),(not set),\nweb,brand,5.5\nmail,brand,6\n",
            "3",
        ),
        ("size,n\nL,\n1,2\n3,4\n", "3"),
        ("lead,zinc\nND,ND\n0.5,0.8\n0.6,0.7\n", "3"),
        ("floor,rooms\nG,\n1,10\n2,12\n3,12\n", "4"),
        (
            "firm,rank,sales\nAcme,1,380\nBolt,2,240\nTotal,3,260\n",
            "3",
        ),
        ("firm,sales\nAcme,1\nBolt,2\nTotal Energies,3\n", "3"),
        ("name,n\nAda,1\nBo,2\nCy,4\n,7\n", "4"),
        ("k,v\na,0.001\nb,0.002\nTotal,0.009\n", "3"),
        ("title,year\nHeat,1995\n# 1 Hit,\nDune,2021\n", "3"),
        ("title,year\nHeat,1995\nDune,2021\nSource Code,\n", "3"),
        ("children,share\n1,40\n2,35\n3 or more,\n", "3"),
        ("1,,,\n2,a,b,c\n3,d,e,f\n", "3"),
        ("genres\nAction|Drama\nComedy|Drama\nHorror|Crime\n", "3"),
        ("name\nSmith, John\nDoe, Jane\n", "2"),
        ("pair\n1;2\n3;4\n", "2"),
    ] {
        assert_eq!(ask(text, "select count(*) from t").0, rows, "{text}");
    }
}

#[test]
fn headers_of_other_programs_are_headers() {
    for (text, names) in [
        (",rating\nAnn,1950\nBob,2300\nCy,1500\n", "column1,rating 3"),
        (
            ",math,art\nAnn,5,\nBob,6,\nCy,ND,ND\nDi,8,1\nEd,3,2\n",
            "column1,math,art 5",
        ),
        (",0,1,2\n0,5,3,9\n1,4,4,1\n", "column1,0,1,2 2"),
        (",0\n0,1.5\n1,2.5\n", "column1,0 2"),
        (
            "store,1,2,3\nRome,1.5,2.5,3.5\nOslo,4.25,5.5,6.5\n",
            "store,1,2,3 2",
        ),
        ("a,1,2,3\nb,4,5,6\n", "column1,column2,column3,column4 2"),
        (
            "id,Cook?,Rate,\n,Response,Oven,Wok\n1,Yes,good,bad\n2,No,bad,bad\n",
            "id,Cook? Response,Rate Oven,Rate Wok 2",
        ),
        (
            "StartDate,Q1\nStart Date,How old?\n2024-01-31,30\n2024-02-01,41\n",
            "Start Date,Q1 How old? 2",
        ),
        ("Our report\nfoo,bar,baz\nx,y,z\n", "foo,bar,baz 1"),
        ("0,1,2,3,4\n7,3,9,1,1\n", "0,1,2,3,4 1"),
        (
            "Who,,Pay\n,age,net\nAda,30,5\nBo,41,6\n",
            "Who,age,Pay net 2",
        ),
        ("Report\nname;town\nAda;Rome\n", "name,town 1"),
    ] {
        let query = "select group_concat(name) || ' ' || (select count(*) from t) from pragma_table_info('t')";
        assert_eq!(ask(text, query).0, names);
    }
    let table = r#"create table t("2023", "7")"#;
    let arguments = [":memory:", table, ".import --auto - t", "select * from t"];
    Folder::new()
        .script(&arguments, "7,2023\n1,2\n")
        .gives("2|1\n", &[]);
}

#[test]
fn codes_stay_text_and_quantities_do_not() {
    for (values, expected) in [
        ("1.1 1.9 1.10", "text"),
        ("1.9 1.10 1.11", "text"),
        ("123456789 12345E108 987654321", "text"),
        ("+44 +1 +49", "text"),
        ("192.168.100.200 172.116.254.101", "text"),
        ("(1979) (1995)", "text"),
        ("(1979) 1995", "text"),
        ("9.3333333333333333 100.6666666666666667", "text"),
        ("00501 00544", "text"),
        ("1.5 1.50 2.05", "real"),
        ("1.50 2.25 3.5", "real"),
        ("0.5 1e-05 3", "real"),
        ("+5 -3 4", "integer"),
        ("(120) 1995 35", "integer"),
    ] {
        let text = format!("k;v\nx;{}\n", values.replace(' ', "\nx;"));
        let (found, notes) = ask(&text, "select group_concat(distinct typeof(v)) from t");
        assert_eq!(
            (&*found, notes.contains("stays text")),
            (expected, expected == "text"),
            "{values}"
        );
    }
    assert_eq!(ask("v\n2024.1.2\n", "select v from t").0, "2024.1.2");
}

#[test]
fn a_version_in_the_last_row_keeps_the_column_text() {
    for (usual, last) in [("1.1", "x,1.10"), ("1.10", "x,1.1"), ("12", "x,557E90")] {
        let text = long_file("k,v", |_| format!("key,{usual}"), last);
        assert_eq!(
            ask(&text, "select count(distinct v), typeof(v) from t").0,
            "2|text"
        );
    }
}

#[test]
fn a_text_column_takes_text_as_it_is_written() {
    let into = |options: &str, text: &str| {
        let import = format!(".import --auto {options} - t");
        let table = "create table t(n integer, v text)";
        Folder::new().script(
            &[":memory:", table, &import, ".mode quote", "select * from t"],
            text,
        )
    };
    into("", "n,v\n1, a \n\"\",\"\"\n3,n/a\n4,\n")
        .gives("1,' a '\nNULL,''\n3,'n/a'\n4,NULL\n", &[]);
    into("", "n, v\n1, a\n").gives("1,'a'\n", &["took off the spaces"]);
    into("", "n,v\n1,31/01/2024\n").gives("1,'31/01/2024'\n", &["--dates"]);
    into("--dates dmy", "n,v\n1,31/01/2024\n").gives("1,'2024-01-31'\n", &[]);
}

#[test]
fn exact_guesses_nothing() {
    let text = "1,2\n,kg\n 5,n/a\n,\n\"\",'=1\n31/01/2024,true\nTotal,5\n";
    let rows = "NULL,'kg'\n' 5','n/a'\nNULL,NULL\n'','''=1'\n'31/01/2024','true'\n'Total','5'\n";
    load("in.csv", text, "--exact").gives(&format!("'1','2'\n{rows}"), &[]);
    load("in.json", r#"[{"d":"31/01/2024","n":1}]"#, "--exact")
        .gives("'d','n'\n'31/01/2024',1\n", &[]);
}
