//! Reading workbooks.

use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};

use crate::common::Folder;
use crate::load;

#[test]
fn a_workbook_gives_its_table() {
    let mut book = Workbook::new();
    book.add_worksheet()
        .set_name("Read me")
        .unwrap()
        .write(0, 0, "About this file")
        .unwrap();
    let sheet = book.add_worksheet().set_name("Data").unwrap();
    sheet
        .write(0, 1, "Sales")
        .unwrap()
        .write_row(2, 1, ["code", "day", "n"])
        .unwrap();
    let day = ExcelDateTime::from_ymd(2024, 1, 31).unwrap();
    for (row, code, n) in [(3, "007", 1.5), (4, "12", 2.0)] {
        sheet.write(row, 1, code).unwrap().write(row, 3, n).unwrap();
        sheet
            .write_with_format(row, 2, &day, &Format::new().set_num_format("dd/mm/yyyy"))
            .unwrap();
    }
    let bytes = book.save_to_buffer().unwrap();
    let table = "'code','day','n'\n'007','2024-01-31',1.5\n'12','2024-01-31',2.0\n";
    load("in.xlsx", &bytes, "").gives(table, &["sheet \"Data\" and not \"Read me\"", "\"Sales\""]);
    load("in.xlsx", &bytes, "--sheet 2 --skip 2").gives(table, &["stays text"]);
    load("in.xlsx", &bytes, "--sheet nope").fails_with("it has \"Read me\", \"Data\"");
    load("in.xlsx", &bytes[..bytes.len() / 2], "").fails_with("cannot be read as an xlsx workbook");
}

#[test]
fn zeros_that_a_format_shows_are_kept() {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    sheet
        .write_row(0, 0, ["zip", "plus4", "full", "price"])
        .unwrap();
    for (column, code) in (0..).zip(["00000", r"00000\-0000", "00", "0.00"]) {
        let format = Format::new().set_num_format(code);
        sheet.write_with_format(1, column, 501, &format).unwrap();
        sheet.write_with_format(2, column, 90210, &format).unwrap();
    }
    let bytes = book.save_to_buffer().unwrap();
    let header = "'zip','plus4','full','price'\n";
    load("in.xlsx", &bytes, "").gives(
        &format!("{header}'00501','000000501',501,501\n'90210','000090210',90210,90210\n"),
        &["in.xlsx:2: numbers shown like \"00501\""],
    );
    load("in.xlsx", &bytes, "--type zip=integer --type plus4=integer").gives(
        &format!("{header}501,501,501,501\n90210,90210,90210,90210\n"),
        &["does not keep all its characters"],
    );
}

#[test]
fn rejects_can_be_imported_once_they_are_mended() {
    let folder = Folder::new();
    let rows = "select 1 a, 'x' b, 2 c union all values (1, 'y,z', null)";
    for name in ["in.xlsx", "in.parquet"] {
        let ran = folder.run(&[
            ":memory:",
            &format!(".export \"{rows}\" {name}"),
            "create table t(a unique, b, c)",
            &format!(".import --rejects bad.csv {name} t"),
        ]);
        ran.gives("", &["1 row rejected"]);
        assert_eq!(folder.read("bad.csv"), b"a,b,c\n1,\"y,z\",\n");
    }
}

#[test]
fn a_cell_that_is_formatted_as_text_stays_text() {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    sheet.write_row(0, 0, ["code", "day", "typed"]).unwrap();
    let text = Format::new().set_num_format("@");
    sheet
        .write_row_with_format(1, 0, ["10001", "31/01/2024"], &text)
        .unwrap();
    sheet.write_with_format(1, 2, 7, &text).unwrap();
    let bytes = book.save_to_buffer().unwrap();
    load("in.xlsx", &bytes, "").gives(
        "'code','day','typed'\n'10001','31/01/2024','7'\n",
        &["formatted as text"],
    );
    load(
        "in.xlsx",
        &bytes,
        "--type code=integer --type day=date --type typed=real",
    )
    .gives(
        "'code','day','typed'\n10001,'2024-01-31',7.0\n",
        &["dates like"],
    );
}

#[test]
fn formulas_without_results_are_reported() {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    sheet.write_row(0, 0, ["n", "twice"]).unwrap();
    sheet
        .write(1, 0, 2)
        .unwrap()
        .write_formula(1, 1, "=A2*2")
        .unwrap();
    let with_zeros = book.save_to_buffer().unwrap();
    load("in.xlsx", &with_zeros, "").gives("'n','twice'\n2,0\n", &["never have been calculated"]);
    let folder = Folder::new();
    folder.write("in.xlsx", with_zeros);
    let strip = "select writefile('none.xlsx', zipfile(name, replace(data, '</f><v>0</v>', '</f>'))) > 0 from zipfile('in.xlsx')";
    folder.run(&[":memory:", strip]).ok();
    crate::show(&folder, ".import none.xlsx t").gives(
        "'n','twice'\n2,NULL\n",
        &["none.xlsx:2: 1 formula without a saved result"],
    );
}

#[test]
fn zip_headers_may_disagree_on_a_time_stamp() {
    let mut book = Workbook::new();
    book.add_worksheet()
        .write_column(0, 0, ["name", "Ada"])
        .unwrap();
    let mut bytes = book.save_to_buffer().unwrap();
    for at in memchr::memmem::find_iter(&bytes.clone(), b"PK\x03\x04") {
        bytes[at + 10] ^= 1;
    }
    load("in.xlsx", bytes, "").gives("'name'\n'Ada'\n", &[]);
}
