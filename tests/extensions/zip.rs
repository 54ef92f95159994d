use std::io::{Cursor, Read, Write};

use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::common::{Folder, wait_until};

const TABLE: &str = "create virtual table temp.z using zipfile('a.zip');";

/// The members, as another implementation reads them.
fn members(folder: &Folder) -> Vec<(String, String)> {
    let mut archive = ZipArchive::new(Cursor::new(folder.read("a.zip"))).unwrap();
    let member = |index| {
        let (mut member, mut text) = (archive.by_index(index).unwrap(), String::new());
        member.read_to_string(&mut text).unwrap();
        (member.name().unwrap().into_owned(), text)
    };
    (0..ZipArchive::new(Cursor::new(folder.read("a.zip")))
        .unwrap()
        .len())
        .map(member)
        .collect()
}

fn pairs(members: &[(&str, &str)]) -> Vec<(String, String)> {
    members
        .iter()
        .map(|&(name, text)| (name.into(), text.into()))
        .collect()
}

#[test]
fn changes_follow_transactions_and_savepoints() {
    let folder = Folder::new();
    let script = format!(
        "{TABLE}
         insert into z(name, data) values('a', '1'), ('b', '2');
         begin; delete from z; rollback;
         begin;
         update z set data = 'changed' where name = 'a';
         savepoint s; delete from z where name = 'b'; insert into z(name, data) values('c', '3'); rollback to s;
         insert into z(name, data) values('d', '4'), ('b', 'duplicate');
         insert into z(name, data) values('e', '5');
         commit;"
    );
    folder
        .script(&[], script)
        .fails_with("duplicate name: \"b\"");
    assert_eq!(
        members(&folder),
        pairs(&[("a", "changed"), ("b", "2"), ("e", "5")])
    );
}

#[test]
fn a_foreign_archive_keeps_its_stub_comment_and_streamed_members() {
    let folder = Folder::new();
    let mut writer = ZipWriter::new_stream(Vec::new());
    writer.set_comment("remark").unwrap();
    for (name, large) in [("small", false), ("wide", true)] {
        writer
            .start_file(name, SimpleFileOptions::default().large_file(large))
            .unwrap();
        writer.write_all(name.repeat(3).as_bytes()).unwrap();
    }
    folder.write(
        "a.zip",
        [&b"#!/bin/sh\n"[..], &writer.finish().unwrap().into_inner()].concat(),
    );

    folder.sql(&format!(
        "{TABLE} insert into z(name, data) values('new', 'x')"
    ));
    let expected = [
        ("small", "smallsmallsmall"),
        ("wide", "widewidewide"),
        ("new", "x"),
    ];
    assert_eq!(members(&folder), pairs(&expected));
    let bytes = folder.read("a.zip");
    assert!(bytes.starts_with(b"#!/bin/sh\nPK") && bytes.ends_with(b"remark"));
}

#[test]
fn more_members_than_sixteen_bits_count_are_all_kept() {
    let folder = Folder::new();
    folder.sql(
        "select writefile('a.zip', zipfile(value, null, 0, '', 0)) from generate_series(1, 66000)",
    );
    assert_eq!(
        folder.sql("select count(*), max(name + 0) from zipfile('a.zip')"),
        "66000|66000\n"
    );
}

#[test]
fn a_writer_killed_in_its_transaction_leaves_the_archive_as_it_was() {
    let folder = Folder::new();
    folder.sql(&format!(
        "{TABLE} insert into z(name, data) values('a', '1')"
    ));
    let before = folder.read("a.zip");
    let sql = format!(
        "{TABLE} begin; replace into z(name, data) values('a', '2'); select writefile('ready', 1), usleep(60000000)"
    );
    let mut writer = folder.command(&[":memory:", &sql]).spawn().unwrap();
    wait_until("the change", || folder.has("ready"));
    writer.kill().unwrap();
    writer.wait().unwrap();
    assert_eq!(
        (folder.read("a.zip"), folder.names()),
        (before, vec!["a.zip".into(), "ready".into()])
    );
}

#[test]
fn a_change_by_another_writer_is_not_overwritten() {
    let folder = Folder::new();
    let sql = format!(
        "{TABLE} begin; insert into z(name, data) values('a', '1'); select writefile('a.zip', zipfile('b', '2')); commit"
    );
    folder
        .run(&[":memory:", &sql])
        .fails_with("changed by another writer");
    assert_eq!(members(&folder), pairs(&[("b", "2")]));
}

#[test]
fn damage_is_reported_and_never_gives_wrong_contents() {
    let folder = Folder::new();
    folder.sql("select writefile('a.zip', zipfile(column1, null, 0, column2)) from (values('a', 'plain'), ('b', printf('%.99c', 'z')))");
    let whole = folder.read("a.zip");
    let mut script = String::new();
    for place in 0..whole.len() {
        let mut flipped = whole.clone();
        flipped[place] ^= 0x55;
        for damaged in [&flipped[..], &whole[..place]] {
            let hex: String = damaged.iter().map(|byte| format!("{byte:02x}")).collect();
            script += &format!("select data from zipfile(x'{hex}') where data notnull;\n");
        }
    }
    let ran = folder.script(&[], script);
    ran.fails_with("fails its checksum");
    assert!(!ran.err().contains("internal error"), "{}", ran.err());
    assert!(
        ran.out()
            .lines()
            .all(|line| line == "plain" || line == "z".repeat(99))
    );
}

#[test]
fn a_zip_file_opens_as_a_table_and_readonly_holds() {
    let folder = Folder::new();
    folder
        .run(&[
            "-zip",
            "a.zip",
            "insert into zip(name, data) values('a', '1')",
        ])
        .ok();
    assert_eq!(
        folder
            .run(&["a.zip", "select data from zip", ".ar -t"])
            .ok(),
        "1\na\n"
    );
    for open in [
        &["-readonly", "a.zip"],
        &[":memory:", ".open --readonly a.zip"],
    ] {
        let ran = folder.run(&[open[0], open[1], "select data from zip", "delete from zip"]);
        assert_eq!(ran.fails_with("readonly").out(), "1\n");
    }
    assert_eq!(members(&folder), pairs(&[("a", "1")]));
}
