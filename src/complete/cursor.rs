//! The statement around the cursor, as tokens.

use crate::sql::{Token, TokenKind, tokens, unquote};

pub(super) struct Cursor<'a> {
    pub sql: &'a [u8],
    /// The statement's tokens, without blanks and without the word being typed.
    pub tokens: Vec<Token<'a>>,
    /// How many of them come before the cursor.
    pub at: usize,
    /// Where the word being typed starts.
    pub start: usize,
    /// The word so far, with any opening quote.
    pub word: &'a [u8],
}

impl<'a> Cursor<'a> {
    /// `None` inside a string, a number or a comment.
    pub(super) fn new(sql: &'a [u8], position: usize) -> Option<Self> {
        let mut before: Vec<_> = tokens(&sql[..position]).collect();
        let start = match before.last() {
            Some(last) if matches!(last.kind, TokenKind::Word | TokenKind::QuotedName) => {
                last.start
            }
            Some(last) if !matches!(last.kind, TokenKind::Space | TokenKind::Symbol) => {
                return None;
            }
            _ => position,
        };
        before.retain(|token| !token.is_blank() && token.start < start);
        let end_of_previous = before.iter().rposition(|token| token.is(";"));
        let mut statement = before.split_off(end_of_previous.map_or(0, |end| end + 1));
        let at = statement.len();

        // What follows is read afresh, so that a quote not yet closed does not swallow it.
        let word = &sql[start..position];
        let closes_word = matches!((word.first(), sql.get(position)), (Some(b'"'), Some(b'"')));
        let resume = position + usize::from(closes_word);
        let after = tokens(&sql[resume..])
            .filter(|token| !token.is_blank())
            .take_while(|token| !token.is(";"));
        statement.extend(after.map(|token| Token {
            start: token.start + resume,
            ..token
        }));
        Some(Self {
            sql,
            tokens: statement,
            at,
            start,
            word,
        })
    }

    pub(super) fn before(&self) -> &[Token<'a>] {
        &self.tokens[..self.at]
    }
}

pub(super) fn is_any(token: &Token, words: &str) -> bool {
    words.split(' ').any(|word| token.is(word))
}

/// The name that a bare or quoted token stands for.
pub(super) fn name_of(token: &Token) -> Option<String> {
    let is_name = matches!(token.kind, TokenKind::Word | TokenKind::QuotedName);
    is_name.then(|| String::from_utf8_lossy(&unquote(token.text)).into_owned())
}

/// The index of the bracket that closes the one at `open`.
pub(super) fn closing(tokens: &[Token], open: usize) -> Option<usize> {
    let mut depth = 0_usize;
    (open..tokens.len()).find(|&index| {
        depth = (depth + usize::from(tokens[index].is("(")))
            .saturating_sub(tokens[index].is(")").into());
        depth == 0
    })
}

/// The indexes of `tokens` from last to first, passing over bracketed groups. A `(` that comes
/// out is one that is still open at the end.
pub(super) fn outwards<'t>(tokens: &'t [Token]) -> impl Iterator<Item = usize> + 't {
    let mut depth = 0_usize;
    (0..tokens.len()).rev().filter(move |&index| {
        let was_outside = depth == 0;
        depth = (depth + usize::from(tokens[index].is(")")))
            .saturating_sub(tokens[index].is("(").into());
        was_outside && depth == 0
    })
}
