use crate::common::Folder;

const REACHING: [(&str, &str); 7] = [
    ("select readfile('secret')", "the readfile() function"),
    ("select writefile('new', 1)", "the writefile() function"),
    ("select realpath('secret')", "the realpath() function"),
    ("select edit('a', 'touch new')", "the edit() function"),
    ("select * from fsdir('secret')", "the fsdir table"),
    ("select * from zipfile('secret')", "the zipfile table"),
    (
        "create virtual table z using zipfile('new'); insert into z(name, data) values(1, 2)",
        "the zipfile table",
    ),
];

#[test]
fn safe_mode_refuses_whatever_reaches_a_file_and_ends_the_script() {
    let folder = Folder::new();
    folder.write("secret", "hidden");
    for (sql, subject) in REACHING {
        for sql in [
            sql.to_owned(),
            format!("select sha3_query('{}')", sql.replace('\'', "''")),
        ] {
            if sql.contains("sha3_query('create") {
                continue;
            }
            let ran = folder.script(&["-safe"], format!("{sql};\nselect 'went on';"));
            ran.fails_with(&format!("line 1: cannot use {subject} in safe mode\n"));
            assert_eq!(
                (ran.out(), folder.names()),
                (String::new(), vec!["secret".to_owned()]),
                "{sql}"
            );
        }
    }
}

#[test]
fn a_nonce_lets_one_statement_read_a_file() {
    let folder = Folder::new();
    folder.write("a", "text");
    let ran = folder.script(
        &["-safe", "-nonce", "n"],
        ".nonce n\nselect data from fsdir('a');\nselect data from fsdir('a');",
    );
    assert_eq!(
        ran.fails_with("line 3: cannot use the fsdir table").out(),
        "text\n"
    );
}

#[test]
fn file_functions_work_inside_the_root() {
    let folder = Folder::new();
    folder.write("root/d/a", "text");
    let script = "select readfile('d/a'), writefile('e/f/b', 'new', 33152, 1000);
        select name, data from fsdir('e') order by name;
        select lsmode(mode), mtime from fsdir('e/f/b');
        select count(*) from fsdir('.');
        create virtual table z using zipfile('z.zip');
        insert into z(name, data) values('m', 'member');
        select data from zipfile('z.zip');\n.ar -xf z.zip -C out\n.ar -cf d.db d\n.ar -tf d.db";
    let printed = folder.script(&["-root", "root"], script).ok();
    assert_eq!(
        printed,
        "text|3\ne|\ne/f|\ne/f/b|new\n-rw-------|1000\n6\nmember\nd\nd/a\n"
    );
    assert_eq!(folder.read("root/out/m"), b"member");
    assert_eq!(folder.names(), ["root"]);
}

#[cfg(unix)]
#[test]
fn nothing_leaves_the_root() {
    let folder = Folder::new();
    folder.write("secret", "hidden");
    folder.write("root/a", "");
    std::os::unix::fs::symlink("..", folder.join("root/up")).unwrap();
    for outside in ["..", "up", folder.path().to_str().unwrap()] {
        for command in [
            "select readfile('@/secret')",
            "select realpath('@/secret')",
            "select writefile('@/new', 1)",
            "select writefile('@/new', null, 16877)",
            "select writefile('@/new', 'a', 41471)",
            "select * from fsdir('@/secret')",
            "select * from fsdir('secret', '@')",
            "select * from zipfile('@/secret')",
            "create virtual table z using zipfile('@/new'); insert into z(name, data) values(1, 2)",
            ".ar -cf a.db @/secret",
            ".ar -cf @/new a",
            ".ar -cf @/new.zip a",
            ".ar -ca @/secret a",
        ] {
            let command = command.replace('@', outside);
            let ran = folder.run(&["-root", "root", ":memory:", &command]);
            assert_eq!(ran.fails_with("is outside the root").out(), "", "{command}");
        }
    }
    assert_eq!(folder.names(), ["root", "secret"]);
    assert_eq!(folder.read("secret"), b"hidden");
}

#[test]
fn a_readonly_database_cannot_be_overwritten_by_a_function_or_an_archive() {
    let folder = Folder::new();
    folder.write("a.db", "from the archive");
    folder.sql(".ar -cf packed.zip a.db");
    std::fs::remove_file(folder.join("a.db")).unwrap();
    folder.run(&["a.db", "create table t(a)"]).ok();
    let before = folder.read("a.db");
    for command in [
        "select writefile('a.db', 1)",
        "select writefile('a.db-journal', 1)",
        "select writefile('a.db', 'x', 41471)",
        ".ar -xf packed.zip",
        ".ar -c packed.zip",
        ".ar -cf a.db packed.zip",
    ] {
        folder
            .run(&["-readonly", "a.db", command])
            .fails_with("readonly database");
    }
    assert_eq!(folder.read("a.db"), before);
    assert_eq!(
        folder
            .run(&["-readonly", "a.db", "select writefile('b', 'ok')"])
            .ok(),
        "2\n"
    );
}

#[test]
fn long_calls_stop_at_the_time_budget() {
    let folder = Folder::new();
    for sql in [
        "select usleep(2000000000)",
        "select count(*) from generate_series(1, 1e18)",
        "select sha3_query('select * from generate_series(1, 1e18)')",
        "select decimal_mul(nines, nines) from (select printf('%.*c', 20000000, '9') nines)",
        "select sqlar_compress(randomblob(50000000))",
    ] {
        folder
            .run(&["-max-time", "0.05", ":memory:", sql])
            .fails_with("-max-time");
    }
}

#[test]
fn bombs_are_refused_under_the_budgets() {
    let folder = Folder::new();
    folder.sql("select writefile('bomb.zip', zipfile('zeros', zeroblob(5000000)))");
    let pack = "create table sqlar as select 'zeros' name, 33188 mode, 0 mtime, 5000000 sz, sqlar_compress(zeroblob(5000000)) data";
    folder.run(&["bomb.db", pack]).ok();
    for command in [".ar -xf bomb.zip", ".ar -xf bomb.db"] {
        for flag in ["-max-memory", "-max-output"] {
            folder
                .run(&[flag, "4M", ":memory:", command])
                .fails_with(flag);
        }
    }
    assert!(!folder.has("zeros"));
    let understated = "select sqlar_uncompress(data, 10) from sqlar";
    folder
        .run(&["bomb.db", understated])
        .fails_with("error in uncompress()");
}

#[test]
fn a_query_that_hashes_itself_is_stopped() {
    let sql = "create table t(q); insert into t values('select sha3_query(q) from t'); select sha3_query(q) from t";
    Folder::new()
        .run(&[":memory:", sql])
        .fails_with("nested more than 16 deep");
}

#[test]
fn a_query_that_fails_has_no_hash() {
    let sql = "select sha3_query('select abs(-9223372036854775808)')";
    Folder::new()
        .run(&[":memory:", sql])
        .fails_with("integer overflow");
}

#[cfg(target_os = "linux")]
#[test]
fn writefile_reports_a_full_disk() {
    Folder::new()
        .run(&[":memory:", "select writefile('/dev/full', 'a')"])
        .fails_with("No space left");
}

#[cfg(unix)]
#[test]
fn edit_returns_what_the_editor_saved() {
    let folder = Folder::new();
    folder.write("new", "one\r\ntwo");
    let edited = folder.sql("select hex(edit('a', 'cp new')), quote(edit(x'00', 'cp new'))");
    assert_eq!(edited, "6F6E650A74776F|X'6F6E650D0A74776F'\n");
}
