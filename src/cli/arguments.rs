//! Parses the command line: rewrites one-dash options for clap, then applies them in order.

use std::ffi::OsString;
use std::path::Path;

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use super::options::{ARCHIVE, OPTIONS, OptionSpec};
use super::startup_options::StartupOptions;
use crate::commands::Word;
use crate::error::Failed;

const OPERANDS: &str = "operands";

/// The rewritten arguments, with the original positions that error messages refer to.
#[derive(Default)]
struct Normalized {
    arguments: Vec<OsString>,
    /// The place of each operand and option value, in order.
    places: Vec<usize>,
    archive: Option<Vec<Word>>,
}

pub(super) fn parse(arguments: &[OsString]) -> Result<StartupOptions, Failed> {
    let normalized = normalize(arguments);
    let matches = command(&normalized.arguments)
        .try_get_matches_from(&normalized.arguments)
        .map_err(|error| in_sqlite3_words(&error, arguments))?;

    let mut startup = StartupOptions::default();
    let mut places = normalized.places.into_iter();
    for (_, option, values) in in_order(&matches) {
        let mut word =
            |value: &OsString| Word::new(value.as_encoded_bytes(), places.next().unwrap_or(0));
        let count = option.map_or(1, |option| option.values.len());
        let words: Vec<_> = values.into_iter().take(count).map(&mut word).collect();
        match option {
            Some(option) => (option.apply)(&mut startup, &words)?,
            None => startup.add_operand(words[0].bytes().to_vec(), words[0].start),
        }
    }
    if let (Some(words), Some(option)) = (normalized.archive, find(ARCHIVE.as_bytes())) {
        (option.apply)(&mut startup, &words)?;
    }
    Ok(startup)
}

fn find(name: &[u8]) -> Option<&'static OptionSpec> {
    OPTIONS.iter().find(|option| option.name.as_bytes() == name)
}

/// Gives every option two dashes, since clap would read `-csv` as `-c -s -v`.
fn normalize(arguments: &[OsString]) -> Normalized {
    let mut normalized = Normalized::default();
    let mut rest = arguments.iter().enumerate().skip(1);
    while let Some((place, argument)) = rest.next() {
        let bytes = argument.as_encoded_bytes();
        let name = bytes
            .strip_prefix(b"--")
            .or_else(|| bytes.strip_prefix(b"-"));
        let values = match name {
            // sqlite3 takes a lone dash for two.
            Some([]) => usize::MAX,
            None => {
                normalized.push_value(place, argument);
                continue;
            }
            Some([b'A', letters @ ..]) => {
                let first = (!letters.is_empty()).then(|| Word::new(letters, place));
                let words = rest.map(|(place, word)| Word::new(word.as_encoded_bytes(), place));
                normalized.archive = Some(first.into_iter().chain(words).collect());
                break;
            }
            Some(name) => find(name).map_or(0, |option| option.values.len()),
        };
        let name = String::from_utf8_lossy(name.unwrap_or_default());
        // sqlite3 has no `-name=value` form, which clap would accept.
        normalized
            .arguments
            .push(format!("--{}", name.replace('=', "\0")).into());
        for (place, value) in rest.by_ref().take(values) {
            normalized.push_value(place, value);
        }
    }
    normalized
}

impl Normalized {
    fn push_value(&mut self, place: usize, value: &OsString) {
        self.places.push(place);
        self.arguments.push(value.clone());
    }
}

/// Declares only the options that appear in `arguments`, since declaring them all slows every start.
fn command(arguments: &[OsString]) -> Command {
    let argument = |id| {
        Arg::new(id)
            .action(ArgAction::Append)
            .value_parser(value_parser!(OsString))
    };
    let is_spelled = |option: &&OptionSpec| {
        let name = Some(option.name.as_bytes());
        arguments
            .iter()
            .any(|argument| argument.as_encoded_bytes().strip_prefix(b"--") == name)
    };
    let options = OPTIONS.iter().filter(is_spelled).map(|option| {
        let argument = argument(option.name)
            .long(option.name)
            .num_args(option.values.len());
        match option.values {
            // Without a value clap would keep no index, and the order of flags matters.
            [] => argument.default_missing_value(""),
            _ => argument.allow_hyphen_values(true),
        }
    });
    Command::new("litesh")
        .no_binary_name(true)
        .disable_help_flag(true)
        .args(options)
        .arg(argument(OPERANDS))
}

/// Each use of an option, and each operand, with its values.
fn in_order(matches: &ArgMatches) -> Vec<(usize, Option<&'static OptionSpec>, Vec<&OsString>)> {
    let mut uses = Vec::new();
    for id in matches.ids().map(clap::Id::as_str) {
        let option = find(id.as_bytes());
        let count = option.map_or(1, |option| option.values.len().max(1));
        let indices = matches.indices_of(id).into_iter().flatten().step_by(count);
        let values: Vec<_> = matches.get_many(id).into_iter().flatten().collect();
        for (index, values) in indices.zip(values.chunks(count)) {
            uses.push((index, option, values.to_vec()));
        }
    }
    uses.sort_by_key(|(index, ..)| *index);
    uses
}

fn in_sqlite3_words(error: &clap::Error, arguments: &[OsString]) -> Failed {
    let program = arguments.first().map_or(Path::new("litesh"), Path::new);
    let program = program.display();
    Failed::usage(match (error.kind(), error.get(ContextKind::InvalidArg)) {
        (ErrorKind::UnknownArgument, Some(option)) => {
            let option = option.to_string().replacen('-', "", 1).replace('\0', "=");
            format!("{program}: Error: unknown option: {option}\nUse -help for a list of options.")
        }
        _ => {
            let last = arguments.last().cloned().unwrap_or_default();
            format!("{program}: Error: missing argument to {}", last.display())
        }
    })
}
