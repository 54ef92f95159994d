//! Colours for what is being typed.

use crate::commands;
use crate::complete::{PartKind, parts};
use crate::engine::is_keyword;
use crate::sql::{Token, TokenKind, tokens};
use crate::text::{Palette, Style};

/// `input` in colour. The bracket at or just before `cursor` is marked, and so is its partner.
pub(super) fn highlighted(input: &str, cursor: Option<usize>) -> String {
    let painted = parts(input).into_iter().map(|part| {
        let text = &input[part.range.clone()];
        match part.kind {
            PartKind::Command => command(text),
            PartKind::Remark => paint(Style::Faint, text),
            PartKind::Sql(_) => sql(
                text,
                cursor.and_then(|cursor| cursor.checked_sub(part.range.start)),
            ),
        }
    });
    painted.collect::<Vec<_>>().join("\n")
}

fn paint(ink: Style, text: &str) -> String {
    Palette::Colour.paint(ink, text)
}

fn command(line: &str) -> String {
    let words = line
        .split(' ')
        .enumerate()
        .map(|(index, word)| match word.strip_prefix('.') {
            Some(name) if index == 0 && commands::find(name).is_some() => {
                paint(Style::Keyword, word)
            }
            _ if word.starts_with('-') => paint(Style::Name, word),
            _ => word.to_owned(),
        });
    words.collect::<Vec<_>>().join(" ")
}

fn sql(text: &str, cursor: Option<usize>) -> String {
    let tokens: Vec<_> = tokens(text.as_bytes()).collect();
    let pair = cursor.and_then(|cursor| bracket_pair(&tokens, cursor));
    let painted = tokens.iter().map(|token| {
        let ink = match token.kind {
            _ if pair.is_some_and(|pair| pair.contains(&token.start)) => Style::Matched,
            TokenKind::Word if is_keyword(token.text) => Style::Keyword,
            TokenKind::Comment => Style::Faint,
            TokenKind::String | TokenKind::Blob => Style::Text,
            TokenKind::Number => Style::Number,
            TokenKind::QuotedName | TokenKind::Parameter => Style::Name,
            TokenKind::Word | TokenKind::Space | TokenKind::Symbol => Style::Plain,
        };
        paint(ink, &String::from_utf8_lossy(token.text))
    });
    painted.collect()
}

fn bracket_pair(tokens: &[Token], cursor: usize) -> Option<[usize; 2]> {
    let mut open = Vec::new();
    let mut pairs = Vec::new();
    for token in tokens {
        match token.text {
            b"(" => open.push(token.start),
            b")" => pairs.extend(open.pop().map(|start| [start, token.start])),
            _ => {}
        }
    }
    let at = |position: usize| pairs.iter().find(|pair| pair.contains(&position)).copied();
    at(cursor).or_else(|| at(cursor.checked_sub(1)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_token_has_its_colour() {
        let expected = [
            paint(Style::Keyword, ".print") + " it's\n",
            paint(Style::Keyword, "select") + " é, ",
            paint(Style::Text, "'from'") + "+",
            paint(Style::Number, "1.5") + " ",
            paint(Style::Faint, "-- why"),
        ];
        assert_eq!(
            highlighted(".print it's\nselect é, 'from'+1.5 -- why", None),
            expected.concat()
        );
    }

    #[test]
    fn brackets_in_strings_have_no_partner() {
        let tokens: Vec<_> = tokens(b"f((1), ')')").collect();
        assert_eq!(bracket_pair(&tokens, 11), Some([1, 10]));
        assert_eq!(bracket_pair(&tokens, 2), Some([2, 4]));
        assert_eq!(bracket_pair(&tokens, 8), None);
    }
}
