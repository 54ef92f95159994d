//! The arguments of `.archive`: options in the style of tar, with or without dashes.

use crate::archive::{ArchiveFile, Operation, Options};
use crate::commands::{Word, misuse};
use crate::error::Failed;

#[derive(Clone, Copy)]
pub(super) enum Task {
    Run(Operation),
    Help,
}

#[derive(Clone, Copy)]
enum Switch {
    Task(Task),
    Verbose,
    Glob,
    DryRun,
    Debug,
    File,
    Append,
    Directory,
}

const fn run(operation: Operation) -> Switch {
    Switch::Task(Task::Run(operation))
}

const SWITCHES: [(Option<u8>, &str, Switch); 14] = [
    (Some(b'c'), "create", run(Operation::Create)),
    (Some(b'u'), "update", run(Operation::Update)),
    (Some(b'i'), "insert", run(Operation::Insert)),
    (Some(b'r'), "remove", run(Operation::Remove)),
    (Some(b't'), "list", run(Operation::List)),
    (Some(b'x'), "extract", run(Operation::Extract)),
    (Some(b'h'), "help", Switch::Task(Task::Help)),
    (Some(b'v'), "verbose", Switch::Verbose),
    (Some(b'g'), "glob", Switch::Glob),
    (Some(b'n'), "dryrun", Switch::DryRun),
    (None, "debug", Switch::Debug),
    (Some(b'f'), "file", Switch::File),
    (Some(b'a'), "append", Switch::Append),
    (Some(b'C'), "directory", Switch::Directory),
];

#[derive(Default)]
pub(super) struct Request<'a> {
    pub task: Option<Task>,
    pub file: Option<ArchiveFile<'a>>,
    pub options: Options<'a>,
}

type Words<'a> = std::iter::Peekable<std::slice::Iter<'a, Word>>;

fn bad_options(problem: &str, word: &[u8]) -> Failed {
    misuse([problem.as_bytes(), word].concat()).with_hint("Use \".archive --help\" for more help")
}

impl<'a> Request<'a> {
    pub fn parse(words: &'a [Word]) -> Result<Self, Failed> {
        let mut request = Self::default();
        let mut words = words.iter().peekable();
        match words.next_if(|word| !word.bytes().starts_with(b"-")) {
            // `cvf FILE`: each letter that needs a value takes the next word.
            Some(letters) => {
                for &letter in letters.bytes() {
                    request.apply(by_letter(letter)?, &[letter], || {
                        words.next().map(Word::bytes)
                    })?;
                }
            }
            None => request.dashed(&mut words)?,
        }
        request.options.names = words.map(Word::bytes).collect();
        Ok(request)
    }

    fn dashed(&mut self, words: &mut Words<'a>) -> Result<(), Failed> {
        while let Some(word) = words.next_if(|word| word.bytes().starts_with(b"-")) {
            match word.bytes() {
                b"--" => break,
                b"-" => {}
                word @ [b'-', b'-', ..] => {
                    self.apply(by_name(word)?, word, || words.next().map(Word::bytes))?
                }
                word => self.cluster(&word[1..], words)?,
            }
        }
        Ok(())
    }

    /// `-cvfFILE` or `-cvf FILE`.
    fn cluster(&mut self, mut letters: &'a [u8], words: &mut Words<'a>) -> Result<(), Failed> {
        while let Some(&letter) = letters.split_off_first() {
            self.apply(by_letter(letter)?, &[letter], || {
                match std::mem::take(&mut letters) {
                    [] => words.next().map(Word::bytes),
                    attached => Some(attached),
                }
            })?;
        }
        Ok(())
    }

    fn apply(
        &mut self,
        switch: Switch,
        typed: &[u8],
        value: impl FnOnce() -> Option<&'a [u8]>,
    ) -> Result<(), Failed> {
        let value = || value().ok_or_else(|| bad_options("option requires an argument: ", typed));
        match switch {
            Switch::Task(_) if self.task.is_some() => {
                return Err(bad_options("multiple command options", b""));
            }
            Switch::Task(task) => self.task = Some(task),
            Switch::Verbose => self.options.verbose = true,
            Switch::Glob => self.options.glob = true,
            Switch::DryRun => self.options.dry_run = true,
            Switch::Debug => (self.options.dry_run, self.options.debug) = (true, true),
            Switch::Directory => self.options.folder = Some(value()?),
            Switch::File | Switch::Append => {
                let appended =
                    matches!(switch, Switch::Append) || self.file.is_some_and(|file| file.appended);
                self.file = Some(ArchiveFile {
                    name: value()?,
                    appended,
                });
            }
        }
        Ok(())
    }
}

fn by_letter(letter: u8) -> Result<Switch, Failed> {
    let found = SWITCHES.iter().find(|switch| switch.0 == Some(letter));
    let unknown = || bad_options("unrecognized option: ", &[letter]);
    Ok(found.ok_or_else(unknown)?.2)
}

/// `word` is `--` and an unambiguous prefix of an option's name.
fn by_name(word: &[u8]) -> Result<Switch, Failed> {
    let mut found = SWITCHES
        .iter()
        .filter(|switch| switch.1.as_bytes().starts_with(&word[2..]));
    match (found.next(), found.next()) {
        (Some(switch), None) => Ok(switch.2),
        (Some(_), Some(_)) => Err(bad_options("ambiguous option: ", word)),
        (None, _) => Err(bad_options("unrecognized option: ", word)),
    }
}
