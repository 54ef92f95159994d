//! Cuts SQL into tokens as the engine does. Any bytes are accepted, and none is left out.

use memchr::{memchr, memmem};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    Space,
    Comment,
    /// A keyword or a bare name.
    Word,
    /// `"name"`, `[name]` or `` `name` ``.
    QuotedName,
    String,
    Blob,
    Number,
    Parameter,
    /// One byte of punctuation or of an operator.
    Symbol,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a [u8],
    /// Where `text` starts in the SQL.
    pub start: usize,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// Whether this is the given keyword or symbol, in any case.
    pub fn is(&self, text: &str) -> bool {
        self.text.eq_ignore_ascii_case(text.as_bytes())
    }

    pub fn is_blank(&self) -> bool {
        matches!(self.kind, TokenKind::Space | TokenKind::Comment)
    }
}

pub(crate) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

pub(crate) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// Every token of `sql`. A string or comment that is never closed runs to the end.
pub(crate) fn tokens(sql: &[u8]) -> impl Iterator<Item = Token<'_>> + Clone {
    let mut start = 0;
    std::iter::from_fn(move || {
        let (kind, length) = first_token(&sql[start..])?;
        let text = &sql[start..start + length];
        let token = Token { kind, text, start };
        start += length;
        Some(token)
    })
}

/// `sql` from its first statement on, without the blanks, comments and semicolons before that.
#[inline]
pub(crate) fn first_statement(sql: &[u8]) -> &[u8] {
    if sql.first().is_none_or(u8::is_ascii_alphabetic) {
        return sql;
    }
    let first = tokens(sql).find(|token| !token.is_blank() && !token.is(";"));
    &sql[first.map_or(sql.len(), |token| token.start)..]
}

fn first_token(sql: &[u8]) -> Option<(TokenKind, usize)> {
    let run = |from: usize, keep: fn(u8) -> bool| {
        from + sql[from..].iter().take_while(|&&byte| keep(byte)).count()
    };
    let through = |found: Option<usize>, after: usize| found.map_or(sql.len(), |at| at + after);
    Some(match sql {
        [] => return None,
        [b'-', b'-', ..] => (TokenKind::Comment, through(memchr(b'\n', sql), 0)),
        [b'/', b'*', rest @ ..] => (TokenKind::Comment, through(memmem::find(rest, b"*/"), 4)),
        [b'\'', ..] => (TokenKind::String, quoted_length(sql)),
        [b'"' | b'`', ..] => (TokenKind::QuotedName, quoted_length(sql)),
        [b'[', ..] => (TokenKind::QuotedName, through(memchr(b']', sql), 1)),
        [b'x' | b'X', b'\'', rest @ ..] => (TokenKind::Blob, through(memchr(b'\'', rest), 3)),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (TokenKind::Number, number_length(sql)),
        [b'?', ..] => (TokenKind::Parameter, run(1, |byte| byte.is_ascii_digit())),
        [b':' | b'@' | b'$', next, ..] if is_word_byte(*next) => {
            (TokenKind::Parameter, run(1, is_word_byte))
        }
        [0xEF, 0xBB, 0xBF, ..] => (TokenKind::Space, 3),
        [byte, ..] if is_space(*byte) => (TokenKind::Space, run(1, is_space)),
        [byte, ..] if is_word_byte(*byte) => (TokenKind::Word, run(1, is_word_byte)),
        _ => (TokenKind::Symbol, 1),
    })
}

fn quoted_length(sql: &[u8]) -> usize {
    let quote = sql[0];
    let mut at = 1;
    while let Some(found) = memchr(quote, &sql[at..]) {
        at += found + 1;
        if sql.get(at) != Some(&quote) {
            return at;
        }
        at += 1;
    }
    sql.len()
}

fn number_length(sql: &[u8]) -> usize {
    let hexadecimal = matches!(sql, [b'0', b'x' | b'X', ..]);
    let continues = |at: usize| match sql[at] {
        b'.' => !hexadecimal,
        b'+' | b'-' => !hexadecimal && matches!(sql[at - 1], b'e' | b'E'),
        byte => is_word_byte(byte),
    };
    (1..sql.len())
        .find(|&at| !continues(at))
        .unwrap_or(sql.len())
}

#[cfg(test)]
mod tests {
    use super::TokenKind::*;
    use super::*;

    #[test]
    fn each_kind_is_cut_where_the_engine_cuts_it() {
        let sql = b"a 'it''s'\"b\"[c]x'00'1.5e-3-:p/*;*/--z\n'open";
        let found: Vec<_> = tokens(sql).map(|token| token.kind).collect();
        let expected = [
            Word, Space, String, QuotedName, QuotedName, Blob, Number, Symbol, Parameter, Comment,
            Comment, Space, String,
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn tokens_cover_any_input_exactly() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let pick = |_| *random.choice(b"'\"[]`x-/*.1e+ \n:?\xff").unwrap();
            let sql: Vec<u8> = (0..12).map(pick).collect();
            let joined: Vec<u8> = tokens(&sql).flat_map(|token| token.text).copied().collect();
            assert_eq!(joined, sql);
        }
    }
}
