//! The reader against its own input, however that arrives.

use std::io::{self, Read};

use super::dialect::{Dialect, Syntax};
use super::parser::*;
use crate::files::BYTE_ORDER_MARK;
use crate::rows::RowBuffer;

const LENIENT: Dialect = Dialect {
    syntax: Syntax::Lenient,
    ..Dialect::csv(b',', b'\n')
};

struct Trickle<'a>(&'a [u8]);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(&mut buffer[..1])
    }
}

fn random_text(random: &mut fastrand::Rng, most: usize) -> Vec<u8> {
    const PIECES: [&[u8]; 10] = [
        b"a",
        b"bc",
        b",",
        b"\"",
        b"\n",
        b"\r",
        b" ",
        b"\\",
        b"\0",
        BYTE_ORDER_MARK,
    ];
    (0..random.usize(..most))
        .flat_map(|_| PIECES[random.usize(..PIECES.len())])
        .copied()
        .collect()
}

#[test]
fn quoted_fields_come_back_whole() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let table: Vec<Vec<Vec<u8>>> = (0..3)
            .map(|_| (0..3).map(|_| random_text(&mut random, 6)).collect())
            .collect();
        let mut text = Vec::new();
        for row in &table {
            let quoted = |field: &Vec<u8>| {
                format!(
                    "\"{}\"",
                    String::from_utf8_lossy(field).replace('"', "\"\"")
                )
            };
            text.extend(
                row.iter()
                    .map(quoted)
                    .collect::<Vec<_>>()
                    .join(",")
                    .bytes()
                    .chain(*b"\r\n"),
            );
        }
        assert_eq!(split_delimited(&text[..], Dialect::csv(b',', b'\n')), table);
        assert_eq!(split_delimited(&text[..], LENIENT), table);
    }
}

#[test]
fn rows_do_not_depend_on_how_the_input_arrives() {
    let escaped = Dialect {
        escape: Some(b'\\'),
        quoted_escape: Some(b'\\'),
        ..Dialect::csv(b',', b'\n')
    };
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..2000 {
        let text = random_text(&mut random, 30);
        for dialect in [
            Dialect::csv(b',', b'\n'),
            Dialect::raw(b',', b'\n'),
            escaped,
            LENIENT,
        ] {
            assert_eq!(
                split_delimited(Trickle(&text), dialect),
                split_delimited(&text[..], dialect)
            );
        }
    }
}

#[test]
fn whole_lines_split_as_they_do_a_byte_at_a_time() {
    const FIELDS: [&str; 10] = [
        "",
        "a",
        "twelve bytes",
        "a\"b",
        "\"\"",
        "\"\"\"\"",
        "\"é,\"\"long\"\" one é\"",
        "\"a\"b",
        " \"a\"",
        "\"a\nb\"",
    ];
    let mut random = fastrand::Rng::with_seed(3);
    let mut text = Vec::new();
    for _ in 0..5000 {
        text.extend(FIELDS[random.usize(..FIELDS.len())].bytes());
        text.extend([",", ",", "\n", "\r\n"][random.usize(..4)].bytes());
    }
    for dialect in [Dialect::csv(b',', b'\n'), LENIENT] {
        assert_eq!(
            split_delimited(Trickle(&text), dialect),
            split_delimited(&text[..], dialect)
        );
    }
}

#[test]
fn an_endless_field_is_refused() {
    let mut reader = Reader::new(
        b"a\n\"".chain(io::repeat(b'x')),
        Dialect::csv(b',', b'\n'),
        1,
        1 << 16,
    );
    let mut rows = RowBuffer::default();
    assert!(reader.read_row(&mut rows, 1).is_ok());
    assert!(matches!(
        reader.read_row(&mut rows, 1),
        Err(ReadError::RowTooLong { line: 2 })
    ));
}
