//! Tells when the lines read so far end in a whole statement. Each byte is looked at once.

use std::ops::Range;

use memchr::{memchr, memmem};

use super::{is_word_byte, tokens};

/// The bytes that can end a statement, or start something that hides its end.
const MATTERS: [bool; 256] = {
    let mut table = [false; 256];
    let mut bytes: &[u8] = b";-/'\"`[";
    while let [byte, rest @ ..] = bytes {
        table[*byte as usize] = true;
        bytes = rest;
    }
    table
};

/// What unfinished input is waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pending {
    /// Only blanks and comments have been read.
    Nothing,
    /// The text ends in a whole statement.
    Complete,
    Semicolon,
    /// This closing byte of a string or name.
    Quote(u8),
    CommentEnd,
}

/// How far into a statement the text is. Only `CREATE TRIGGER` may hold semicolons.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Blank,
    Finished,
    Plain,
    AfterExplain,
    AfterCreate,
    InTrigger,
    AfterTriggerSemicolon,
    AfterTriggerEnd,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Inside {
    #[default]
    Code,
    Quote(u8),
    BlockComment,
    LineComment,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Splitter {
    stage: Stage,
    inside: Inside,
}

impl Splitter {
    /// Takes the next line, or several. It must stop at the end of a line, without the line feed.
    pub fn feed(&mut self, mut text: &[u8]) {
        if self.inside == Inside::LineComment {
            self.inside = Inside::Code;
        }
        while !text.is_empty() {
            let closed = match self.inside {
                Inside::Code => {
                    text = self.code(text);
                    continue;
                }
                Inside::Quote(quote) => memchr(quote, text).map(|at| at + 1),
                Inside::BlockComment => memmem::find(text, b"*/").map(|at| at + 2),
                Inside::LineComment => memchr(b'\n', text),
            };
            let Some(length) = closed else { return };
            self.inside = Inside::Code;
            text = &text[length..];
        }
    }

    pub fn pending(&self) -> Pending {
        match (self.inside, self.stage) {
            (Inside::Quote(quote), _) => Pending::Quote(quote),
            (Inside::BlockComment, _) => Pending::CommentEnd,
            (_, Stage::Blank) => Pending::Nothing,
            (_, Stage::Finished) => Pending::Complete,
            _ => Pending::Semicolon,
        }
    }

    /// Whether `line` is `GO` or `/` alone, at a place where it stands for a semicolon.
    pub fn is_terminator(&self, line: &[u8]) -> bool {
        let rest = match line.trim_ascii_start() {
            [b'/', rest @ ..] | [b'g' | b'G', b'o' | b'O', rest @ ..] => rest,
            _ => return false,
        };
        let mut after = Self::default();
        after.feed(rest);
        self.inside == Inside::Code
            && after.pending() == Pending::Nothing
            && self.stage.after_semicolon() == Stage::Finished
    }

    /// Takes one token from the start of `text`, which is not empty, and returns the rest.
    fn code<'a>(&mut self, text: &'a [u8]) -> &'a [u8] {
        let mut length = 1;
        match text {
            [b';', ..] => self.stage = self.stage.after_semicolon(),
            [b'-', b'-', ..] => (self.inside, length) = (Inside::LineComment, 2),
            [b'/', b'*', ..] => (self.inside, length) = (Inside::BlockComment, 2),
            [b' ' | b'\t' | b'\n' | b'\x0c' | b'\r', ..] => {}
            [open @ (b'\'' | b'"' | b'`' | b'['), ..] => {
                self.inside = Inside::Quote(if *open == b'[' { b']' } else { *open });
                self.stage = self.stage.after_word(b"");
            }
            // Here no word matters, so skip to whatever could end or hide a semicolon.
            [_, rest @ ..] if matches!(self.stage, Stage::Plain | Stage::InTrigger) => {
                length += rest
                    .iter()
                    .position(|&byte| MATTERS[usize::from(byte)])
                    .unwrap_or(rest.len());
            }
            _ => {
                length = text.iter().take_while(|&&b| is_word_byte(b)).count().max(1);
                self.stage = self.stage.after_word(&text[..length]);
            }
        }
        &text[length..]
    }
}

/// Where each statement of a whole text lies, without the blanks before it.
pub(crate) fn statement_ranges(sql: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut tokens = tokens(sql).filter(|token| !token.is_blank());
    std::iter::from_fn(move || {
        let first = tokens.find(|token| !token.is(";"))?;
        let mut stage = Stage::Blank.after_word(first.text);
        let last = tokens.find(|token| {
            stage = match token.is(";") {
                true => stage.after_semicolon(),
                false => stage.after_word(token.text),
            };
            stage == Stage::Finished
        });
        Some(first.start..last.map_or(sql.len(), |last| last.end()))
    })
}

impl Stage {
    fn after_semicolon(self) -> Self {
        match self {
            Self::InTrigger | Self::AfterTriggerSemicolon => Self::AfterTriggerSemicolon,
            _ => Self::Finished,
        }
    }

    fn after_word(self, word: &[u8]) -> Self {
        let is = |keyword: &str| word.eq_ignore_ascii_case(keyword.as_bytes());
        let is_temp = || is("temp") || is("temporary");
        match self {
            Self::Blank | Self::Finished | Self::AfterExplain if is("create") => Self::AfterCreate,
            Self::Blank | Self::Finished if is("explain") => Self::AfterExplain,
            Self::AfterExplain if !(is("explain") || is_temp() || is("trigger") || is("end")) => {
                Self::AfterExplain
            }
            Self::AfterCreate if is_temp() => Self::AfterCreate,
            Self::AfterCreate if is("trigger") => Self::InTrigger,
            Self::AfterTriggerSemicolon if is("end") => Self::AfterTriggerEnd,
            Self::InTrigger | Self::AfterTriggerSemicolon | Self::AfterTriggerEnd => {
                Self::InTrigger
            }
            _ => Self::Plain,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(text: &str) -> Splitter {
        let mut splitter = Splitter::default();
        text.lines().for_each(|line| splitter.feed(line.as_bytes()));
        splitter
    }

    #[test]
    fn tells_what_is_awaited() {
        for (text, expected) in [
            ("-- a\n/* b\n*/", Pending::Nothing),
            ("select 1; -- a", Pending::Complete),
            ("select 1; /* a", Pending::CommentEnd),
            ("select ';\n", Pending::Quote(b'\'')),
            ("select [a;", Pending::Quote(b']')),
            ("select 1 -- ;", Pending::Semicolon),
            ("create temp trigger t begin a;\nb end;", Pending::Semicolon),
            ("explain create trigger t begin a;\nend;", Pending::Complete),
        ] {
            assert_eq!(after(text).pending(), expected, "{text}");
        }
    }

    #[test]
    fn go_ends_a_statement_only_where_a_semicolon_would() {
        assert!(after("select 1").is_terminator(b"  GO -- run"));
        assert!(after("select 1").is_terminator(b"/"));
        assert!(!after("select 1").is_terminator(b"gone"));
        assert!(!after("select 'a").is_terminator(b"go"));
        assert!(!after("create trigger t begin select 1").is_terminator(b"go"));
    }
}
