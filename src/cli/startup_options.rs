//! What the command line asks for, before any of it is done.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::commands::format::FormatFlag;
use crate::commands::inspect::EngineFlag;
use crate::context::Source;
use crate::files::DATABASE_HEADER;
use crate::os::path_of;

#[derive(Default)]
pub(super) struct StartupOptions {
    pub source: Source,
    pub readonly: bool,
    pub safe: bool,
    pub nonce: Option<Vec<u8>>,
    pub root: Option<PathBuf>,
    pub budgets: Budgets,
    pub bail: bool,
    /// `-interactive` or `-batch`.
    pub interactive: Option<bool>,
    /// `-undo on` or `-undo off`.
    pub undo: Option<bool>,
    pub rc_file: RcFile,
    pub engine: Vec<EngineFlag>,
    /// Done in order, after the rc file.
    pub tasks: Vec<Task>,
    /// SQL, dot commands and script files, each with its place on the command line.
    pub commands: Vec<(Vec<u8>, usize)>,
}

/// `None` means that the flag was not given, so `-safe` supplies its default. Zero means no limit.
#[derive(Default)]
pub(super) struct Budgets {
    pub time: Option<Duration>,
    pub rows: Option<u64>,
    pub output: Option<u64>,
    pub sql: Option<u64>,
    pub memory: Option<u64>,
    pub database: Option<u64>,
    pub disk: Option<u64>,
    pub total_time: Option<Duration>,
}

#[derive(Default)]
pub(super) enum RcFile {
    #[default]
    Usual,
    Named(PathBuf),
    Skipped,
}

impl RcFile {
    /// `-noinit` wins over `-init`, wherever it stands.
    pub fn name(&mut self, path: &Path) {
        if !matches!(self, Self::Skipped) {
            *self = Self::Named(path.into());
        }
    }
}

pub(super) enum Task {
    Format(FormatFlag),
    Echo,
    /// A `-cmd`, with its place on the command line.
    Command(Vec<u8>, usize),
    Version,
    Help,
    Generate(fn() -> String),
}

impl StartupOptions {
    pub fn has_commands(&self) -> bool {
        !self.commands.is_empty()
    }

    /// The first operand is the database, unless it is a script. The rest are commands.
    pub fn add_operand(&mut self, operand: Vec<u8>, index: usize) {
        if self.source.name.is_some() || is_script_file(&operand) {
            self.commands.push((operand, index));
        } else {
            let named = Source::named(operand);
            (self.source.name, self.source.shown) = (named.name, named.shown);
        }
    }
}

/// Whether an argument names a `.sql` or `.txt` file that holds something other than a database.
pub(super) fn is_script_file(argument: &[u8]) -> bool {
    let path = path_of(argument);
    let extension = path.extension().unwrap_or_default();
    if !extension.eq_ignore_ascii_case("sql") && !extension.eq_ignore_ascii_case("txt") {
        return false;
    }
    let is_database = || {
        let mut header = [0; 16];
        let read = std::fs::File::open(&path)
            .map(crate::files::File::from)
            .and_then(|mut file| std::io::Read::read_exact(&mut file, &mut header));
        read.is_ok() && header == DATABASE_HEADER
    };
    path.metadata()
        .is_ok_and(|file| file.is_file() && file.len() > 0)
        && !is_database()
}
