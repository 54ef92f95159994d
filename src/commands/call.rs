//! One invocation of a dot command: its words, and the input that it came from.

use std::io::Write;

use super::words::without_ending;
use super::{Command, Word, misuse};
use crate::context::{Context, Input, Line, Origin, Output};
use crate::error::Failed;
use crate::sql::Pending;

pub(crate) struct Call<'a> {
    pub command: &'static Command,
    /// The whole line as it was typed, with its dot.
    pub line: &'a [u8],
    /// The name as it was typed, then the arguments.
    pub words: &'a [Word],
    pub input: &'a mut dyn Input,
    /// How many words `next_word` has returned, the name included.
    taken: usize,
}

impl<'a> Call<'a> {
    pub fn new(
        command: &'static Command,
        line: &'a [u8],
        words: &'a [Word],
        input: &'a mut dyn Input,
    ) -> Self {
        Self {
            command,
            line,
            words,
            input,
            taken: 1,
        }
    }

    /// All the words after the name.
    pub fn arguments(&self) -> &'a [Word] {
        &self.words[1..]
    }

    /// The next argument that has not been taken.
    pub fn next_word(&mut self) -> Option<&'a Word> {
        let word = self.words.get(self.taken)?;
        self.taken += 1;
        Some(word)
    }

    /// The value of the option just taken.
    pub fn value(&mut self) -> Result<&'a Word, Failed> {
        self.next_word()
            .ok_or_else(|| self.fault("missing argument"))
    }

    /// A failure with a caret under the word last taken.
    pub fn fault(&self, message: impl Into<Vec<u8>>) -> Failed {
        misuse(message).at_word(self.taken - 1)
    }

    /// Whether a person typed it at a terminal.
    pub fn is_typed(&self) -> bool {
        *self.input.origin() == Origin::Terminal
    }

    /// The text of the line from word `index` on, as it was typed.
    pub fn rest_from(&self, index: usize) -> &'a [u8] {
        self.words
            .get(index)
            .map_or(&[], |word| &without_ending(self.line)[word.start..])
    }

    /// `Usage: .name ARGUMENTS`, from the command's entry.
    pub fn usage(&self) -> Failed {
        Failed::usage(format!("Usage: {}", self.command.synopsis()))
    }

    /// The one argument, or the usage line.
    pub fn only_argument(&self) -> Result<&'a Word, Failed> {
        match self.arguments() {
            [word] => Ok(word),
            _ => Err(self.usage()),
        }
    }

    /// Appends the next line of the input to `text`, with a line feed. `false` at its end.
    pub fn read_line(&mut self, context: &mut Context, text: &mut Vec<u8>) -> Result<bool, Failed> {
        match self.input.read_line(context, Pending::Semicolon, text)? {
            Line::Read => text.push(b'\n'),
            Line::End => return Ok(false),
            Line::Discard => return Err(Failed::interrupted()),
        }
        Ok(true)
    }

    /// The lines of the input before the first that starts with `label`, and whether there was one.
    pub fn lines_until(
        &mut self,
        context: &mut Context,
        label: &[u8],
    ) -> Result<(Vec<u8>, bool), Failed> {
        let mut text = Vec::new();
        loop {
            let start = text.len();
            if !self.read_line(context, &mut text)? {
                return Ok((text, false));
            }
            if text[start..].starts_with(label) {
                text.truncate(start);
                return Ok((text, true));
            }
        }
    }
}

impl Context {
    /// For the few reports that sqlite3 prints on standard output even under `.output`.
    pub(super) fn unredirected(&self) -> Output {
        match self.shell.tests.active {
            Some(_) => self.out(),
            None => self.out().console(),
        }
    }

    pub(super) fn print_unredirected(&self, line: impl AsRef<[u8]>) -> Result<(), Failed> {
        let line = [line.as_ref(), b"\n"].concat();
        Ok(self.unredirected().write_all(&line)?)
    }

    /// Reads on or off as sqlite3 does: any other word gives a warning and counts as off.
    pub(crate) fn boolean(&self, word: &Word) -> bool {
        word.boolean().unwrap_or_else(|| {
            self.warn(format!(
                "ERROR: Not a boolean value: \"{word}\". Assuming \"no\"."
            ));
            false
        })
    }
}
