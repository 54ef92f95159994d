//! How fields and rows are marked off.

use memchr::memchr2_iter;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Dialect {
    pub column: u8,
    pub row: u8,
    pub quote: Option<u8>,
    /// Takes the next byte literally, outside quotes.
    pub escape: Option<u8>,
    /// Takes the next byte literally, inside quotes.
    pub quoted_escape: Option<u8>,
    pub syntax: Syntax,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Syntax {
    /// Every byte between two separators is data.
    Raw,
    /// RFC 4180, as sqlite3 reads it.
    Csv,
    /// As people save it: any line end closes a row, and spaces may stand around quotes.
    Lenient,
}

impl Dialect {
    pub const fn csv(column: u8, row: u8) -> Dialect {
        Dialect {
            column,
            row,
            quote: Some(b'"'),
            escape: None,
            quoted_escape: None,
            syntax: Syntax::Csv,
        }
    }

    pub const fn raw(column: u8, row: u8) -> Dialect {
        Dialect {
            quote: None,
            syntax: Syntax::Raw,
            ..Dialect::csv(column, row)
        }
    }

    pub fn ends_field(&self, byte: u8) -> bool {
        byte == self.column || byte == self.row || self.is_loose_line_end(byte)
    }

    /// Whether a row ends in `text`, outside any field that starts with a quote.
    pub fn has_whole_row(&self, text: &[u8]) -> bool {
        let (mut is_quoted, mut previous) = (false, None);
        for at in memchr2_iter(self.row, self.quote.unwrap_or(self.row), text) {
            if text[at] == self.row && !is_quoted {
                return true;
            }
            let opens = at == 0 || text[at - 1] == self.column || previous == Some(at - 1);
            if text[at] != self.row && (is_quoted || opens) {
                (is_quoted, previous) = (!is_quoted, Some(at));
            }
        }
        false
    }

    fn is_loose_line_end(&self, byte: u8) -> bool {
        self.syntax == Syntax::Lenient
            && matches!(byte, b'\r' | b'\n')
            && matches!(self.row, b'\r' | b'\n')
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_end_inside_quotes_ends_no_row() {
        for (text, is_whole) in [
            ("1,a\n", true),
            ("1,a", false),
            ("1,\"c\nd", false),
            ("1,\"c\"\"\nd", false),
            ("1,\"c\nd\"\n", true),
            ("1,5\" nail\n", true),
        ] {
            let found = Dialect::csv(b',', b'\n').has_whole_row(text.as_bytes());
            assert_eq!(found, is_whole, "{text:?}");
        }
    }
}
