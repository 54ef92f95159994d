use crate::common::Folder;

/// Makes `a.db` and `a.zip`, each with these rows of name, mode and data.
fn craft(folder: &Folder, rows: &str) {
    let sql = format!(
        "create table sqlar as select column1 name, column2 mode, 1000 mtime,
            iif(column2 = 41471, -1, coalesce(length(column3), 0)) sz, column3 data from (values {rows});
         select writefile('a.zip', zipfile(name, mode, mtime, data)) from sqlar"
    );
    folder.run(&["a.db", &sql]).ok();
}

#[cfg(unix)]
#[test]
fn a_tree_comes_back_with_its_contents_modes_times_and_links() {
    let folder = Folder::new();
    folder.sql(
        "select writefile('d/sub/big', randomblob(5000) || zeroblob(90000), 33261, 1000000001),
            writefile('d/empty', x'', 33152, 7), writefile('d/link', '/no/where', 41471),
            writefile('d/sub', null, 16832, 1000000003), writefile('d', null, 16877, 500000000)",
    );
    let tree = |base: &str| {
        folder.sql(&format!("select name, mode, iif(mode = 41471, 0, mtime), sha1(data) from fsdir('d', '{base}') order by 1"))
    };
    for (option, file) in [("f", "a.db"), ("f", "a.zip"), ("a", "host")] {
        folder.sql(&format!(".ar -c{option} {file} d"));
        for _ in 0..2 {
            folder.sql(&format!(".ar -xf {file} -C {file}.out"));
            assert_eq!(tree(&format!("{file}.out")), tree("."), "{file}");
        }
    }
}

#[cfg(unix)]
#[test]
fn extraction_never_leaves_its_folder() {
    for archive in ["a.db", "a.zip"] {
        let folder = Folder::new();
        folder.write("victim", "untouched");
        folder.write("out/keep", "");
        std::os::unix::fs::symlink("..", folder.join("out/old")).unwrap();
        std::os::unix::fs::symlink("../created", folder.join("out/dangling")).unwrap();
        craft(
            &folder,
            "('../victim', 33188, 'x'), ('a/../../victim', 33188, 'x'), ('old/victim', 33188, 'x'),
             ('dangling', 33188, 'x'), ('old/made', 16877, null), ('up', 41471, '..'),
             ('up/victim2', 41471, 'x'), ('/absolute', 33188, 'inside'), ('good', 33188, 'fine')",
        );
        let ran = folder.run(&[":memory:", &format!(".ar -xf {archive} -C out")]);
        ran.fails_with("not extracted, since it would leave the folder: ../victim");
        assert_eq!(ran.err().lines().count(), 6, "{}", ran.err());
        assert_eq!(folder.names(), ["a.db", "a.zip", "out", "victim"]);
        assert_eq!(folder.read("victim"), b"untouched");
        assert_eq!(
            (folder.read("out/good"), folder.read("out/absolute")),
            (b"fine".into(), b"inside".into())
        );
    }
}

#[test]
fn an_absolute_name_is_not_followed_out_of_the_current_folder() {
    let (folder, other) = (Folder::new(), Folder::new());
    craft(
        &folder,
        &format!("('{}', 33188, 'x')", other.join("file").display()),
    );
    folder
        .run(&["a.db", ".ar -x"])
        .fails_with("would leave the folder");
    assert!(!other.has("file"));
}

#[test]
fn a_failed_change_leaves_the_old_archive_whole_and_a_new_one_absent() {
    let folder = Folder::new();
    folder.write("old", "1");
    folder.write("new", "2");
    for archive in ["a.db", "a.zip"] {
        let failing = format!(".ar -cf {archive} new missing");
        assert_eq!(folder.run(&[":memory:", &failing]).status, Some(1));
        assert!(!folder.has(archive));
        folder.sql(&format!(".ar -cf {archive} old"));
        let ran = folder.run(&[":memory:", &failing]);
        assert_eq!(
            (ran.out(), ran.status),
            ("ERROR: cannot stat file: missing\n".into(), Some(1))
        );
        assert_eq!(folder.sql(&format!(".ar -tf {archive}")), "old\n");
    }
    assert_eq!(folder.names(), ["a.db", "a.zip", "new", "old"]);
}

#[test]
fn a_dry_run_creates_nothing() {
    let folder = Folder::new();
    folder.write("a", "1");
    for archive in ["a.db", "a.zip"] {
        assert!(
            folder
                .sql(&format!(".ar -cnf {archive} a"))
                .contains("REPLACE INTO")
        );
    }
    assert_eq!(folder.names(), ["a"]);
}

#[test]
fn members_of_a_zip_file_can_be_chosen_and_removed() {
    let folder = Folder::new();
    craft(
        &folder,
        "('d', 16877, null), ('d/a', 33188, '1'), ('e', 33188, '2')",
    );
    assert_eq!(folder.sql(".ar -tf a.zip d"), "d/\nd/a\n");
    folder.sql(".ar -rf a.zip d");
    assert_eq!(folder.run(&["-Atf", "a.zip"]).ok(), "e\n");
    folder
        .run(&["-Atf", "a.zip", "d"])
        .fails_with("not found in archive: d");
}

#[test]
fn a_member_without_its_contents_is_not_written_as_an_empty_file() {
    let folder = Folder::new();
    craft(&folder, "('a', 33188, 'text')");
    folder
        .run(&["a.db", "update sqlar set data = null, sz = 4", ".ar -x"])
        .fails_with("uncompress");
    assert!(!folder.has("a"));
}

#[cfg(unix)]
#[test]
fn a_failure_removes_no_link_that_was_there_before() {
    let folder = Folder::new();
    std::os::unix::fs::symlink("nowhere/site.zip", folder.join("site.zip")).unwrap();
    for command in [".archive -tf site.zip", ".archive -cf site.zip missing"] {
        assert_eq!(folder.run(&[":memory:", command]).status, Some(1));
        assert!(folder.has("site.zip"), "{command}");
    }
}
