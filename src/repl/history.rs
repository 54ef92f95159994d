//! The history file. sqlite3 may share it, so entries are appended in the format that it already has.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use rustyline::history::History;

use crate::commands::{Work, called_by};
use crate::context::Context;
use crate::os;

const MOST_ENTRIES: usize = 10_000;
const LONGEST_ENTRY: usize = 64 << 10;

/// Creates the history file if need be, and returns what Landlock must leave writable for it.
///
/// It is the operator's own file, so it is not opened through the guard.
pub(crate) fn prepare() -> Option<PathBuf> {
    let path = match std::env::var_os("SQLITE_HISTORY") {
        // `.cd` must not move it. An empty name is no path, and so turns the history off.
        Some(chosen) => std::path::absolute(chosen).ok()?,
        None => {
            let folder = dirs::state_dir()
                .or_else(dirs::data_local_dir)?
                .join("litesh");
            let _ = os::files::create_private_folders(&folder);
            folder.join("history")
        }
    };
    // Saving would change the permissions of `/dev/null`, or release the locks of a database.
    let file = path
        .metadata()
        .map(cap_std::fs::Metadata::from_just_metadata);
    if file.is_ok_and(|file| !file.is_file() || os::is_open_in_sqlite(&file)) {
        return None;
    }
    // If this fails, so does loading it, which says why.
    let mut options = cap_std::fs::OpenOptions::new();
    os::files::make_private(options.append(true).create(true));
    let _ = cap_std::fs::File::open_ambient_with(&path, &options, cap_std::ambient_authority());
    Some(path)
}

pub(super) struct HistoryFile {
    /// `None` if the history is turned off, or its file has failed.
    path: Option<PathBuf>,
    unsaved: Vec<String>,
}

impl HistoryFile {
    /// Fills `history` from the file. Without `is_kept`, no file is read or written.
    pub fn load(history: &mut impl History, is_kept: bool, context: &Context) -> Self {
        let mut file = Self {
            path: is_kept.then(prepare).flatten(),
            unsaved: Vec::new(),
        };
        // The history in memory cannot fail.
        let _ = history.set_max_len(MOST_ENTRIES);
        file.attempt(context, |path| load(path, history));
        file
    }

    /// Leaves out a nonce, which is a secret, and pasted data, which is not worth recalling.
    pub fn add(&mut self, history: &mut impl History, entry: &str) {
        let command = entry
            .starts_with('.')
            .then(|| called_by(entry.as_bytes()))
            .flatten();
        let is_secret = command.is_some_and(|command| command.work == Work::TakesSecret)
            || crate::engine::mentions_key(entry.as_bytes());
        if entry.len() <= LONGEST_ENTRY && !is_secret && history.add(entry).unwrap_or(false) {
            self.unsaved.push(entry.to_owned());
        }
    }

    /// Appends what is new, which is safe beside another shell.
    pub fn save(&mut self, context: &Context) {
        let entries = std::mem::take(&mut self.unsaved);
        if !entries.is_empty() {
            self.attempt(context, |path| append(path, &entries));
        }
    }

    fn attempt(&mut self, context: &Context, work: impl FnOnce(&Path) -> io::Result<()>) {
        if let Some(path) = &self.path
            && let Err(error) = work(path)
        {
            let path = path.display();
            context.warn(format!("Warning: history is not kept: \"{path}\": {error}"));
            self.path = None;
        }
    }
}

fn load(path: &Path, history: &mut impl History) -> io::Result<()> {
    let (mut file, mut text) = (File::open(path)?, Vec::new());
    file.lock_shared()?;
    let format = Format::of(&mut file)?;
    file.read_to_end(&mut text)?;
    for line in String::from_utf8_lossy(&text).lines() {
        let _ = history.add_owned(format.decode(line));
    }
    Ok(())
}

fn append(path: &Path, entries: &[String]) -> io::Result<()> {
    let mut options = OpenOptions::new();
    let mut file = options.read(true).write(true).create(true).open(path)?;
    file.lock()?;
    // It may belong to someone else, who chose to share it.
    let _ = os::files::set_mode(&file, 0o600);
    let (format, mut old) = (Format::of(&mut file)?, Vec::new());
    file.read_to_end(&mut old)?;
    let mut new = String::new();
    if file.stream_position()? == 0 {
        new += format.header();
    } else if old.last().is_some_and(|&last| last != b'\n') {
        new.push('\n');
    }
    new.extend(entries.iter().map(|entry| format.encode(entry) + "\n"));
    file.write_all(new.as_bytes())?;
    // sqlite3 trims its own file. Ours may grow by a tenth, so that it is seldom rewritten.
    old.extend(new.trim_start_matches(format.header()).bytes());
    let end_of = |nth_last| memchr::memrchr_iter(b'\n', &old).nth(nth_last);
    if format == Format::Litesh
        && end_of(MOST_ENTRIES + MOST_ENTRIES / 10).is_some()
        && let Some(end) = end_of(MOST_ENTRIES)
    {
        let start = file.seek(SeekFrom::Start(format.header().len() as u64))?;
        file.write_all(&old[end + 1..])?;
        file.set_len(start + old[end + 1..].len() as u64)?;
    }
    Ok(())
}

/// Each has one entry on a line.
#[derive(Clone, Copy, PartialEq)]
enum Format {
    /// Ours, which is rustyline's: a line feed is `\n`, and a backslash is doubled.
    Litesh,
    /// sqlite3's with editline, as on macOS: blanks and odd bytes are in the notation of vis(3).
    Editline,
    /// sqlite3's with readline or linenoise: the lines as they were typed.
    Plain,
}

impl Format {
    fn header(self) -> &'static str {
        match self {
            Self::Litesh => "#V2\n",
            Self::Editline => "_HiStOrY_V2_\n",
            Self::Plain => "",
        }
    }

    /// Leaves `file` at its first entry. An empty file is ours.
    fn of(file: &mut File) -> io::Result<Self> {
        let mut start = Vec::new();
        Read::take(&*file, 64).read_to_end(&mut start)?;
        let has_header = |format: &Self| start.starts_with(format.header().as_bytes());
        let format = match [Self::Litesh, Self::Editline].into_iter().find(has_header) {
            Some(format) => format,
            None if start.is_empty() => return Ok(Self::Litesh),
            // Such as a database that was named by mistake.
            None if start.contains(&0) => return Err(io::Error::other("it is not a text file")),
            None => Self::Plain,
        };
        file.seek(SeekFrom::Start(format.header().len() as u64))?;
        Ok(format)
    }

    fn encode(self, entry: &str) -> String {
        let visible = |byte: u8| match byte.is_ascii_graphic() && byte != b'\\' {
            true => char::from(byte).to_string(),
            false => format!("\\{byte:03o}"),
        };
        match self {
            Self::Litesh => entry.replace('\\', r"\\").replace('\n', r"\n"),
            Self::Editline => entry.bytes().map(visible).collect(),
            Self::Plain => entry.to_owned(),
        }
    }

    fn decode(self, line: &str) -> String {
        let (mut entry, mut rest) = (Vec::new(), line.as_bytes());
        loop {
            let (byte, length) = match (self, rest) {
                (_, []) => return String::from_utf8_lossy(&entry).into_owned(),
                (Self::Litesh | Self::Editline, [b'\\', b'\\', ..]) => (b'\\', 2),
                (Self::Litesh, [b'\\', b'n', ..]) => (b'\n', 2),
                // sqlite3 added this line to our file, and escaped nothing.
                (Self::Litesh, [b'\\', ..]) => return line.to_owned(),
                (Self::Editline, [b'\\', b'^', byte, ..]) => (byte ^ 0x40, 3),
                (Self::Editline, [b'\\', b'M', b'^', byte, ..]) => (byte ^ 0xC0, 4),
                (Self::Editline, [b'\\', b'M', b'-', byte, ..]) => (byte | 0x80, 4),
                (Self::Editline, [b'\\', a @ b'0'..=b'3', b, c, ..]) => {
                    ((a & 7) << 6 | (b & 7) << 3 | c & 7, 4)
                }
                (_, [byte, ..]) => (*byte, 1),
            };
            entry.push(byte);
            rest = &rest[length..];
        }
    }
}

#[cfg(test)]
mod tests {
    use rustyline::history::MemHistory;

    use super::*;

    const ENTRY: &str = "select 'é\\n',\n2;";

    /// The file after `ENTRY` is added to `old`, and the entries that it then gives.
    fn extended(old: &[u8]) -> (Vec<u8>, Vec<String>) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, old).unwrap();
        append(file.path(), &[ENTRY.into()]).unwrap();
        let mut history = MemHistory::new();
        load(file.path(), &mut history).unwrap();
        let entries = history.into_iter().cloned().collect();
        (std::fs::read(&file).unwrap(), entries)
    }

    #[test]
    fn each_format_is_kept_with_all_its_bytes() {
        let cases: [(&[u8], &str, &[&str]); 4] = [
            (b"", "#V2\nselect 'é\\\\n',\\n2;\n", &[ENTRY]),
            (
                b"#V2\na\\nb\\\\n\n.cd c:\\new\\x\n\xe9\n",
                "select 'é\\\\n',\\n2;\n",
                &["a\nb\\n", ".cd c:\\new\\x", "\u{fffd}", ENTRY],
            ),
            (
                b"a\\nb\ncaf\xe9",
                "\nselect 'é\\n',\n2;\n",
                &["a\\nb", "caf\u{fffd}", "select 'é\\n',", "2;"],
            ),
            (
                b"_HiStOrY_V2_\na\\040\\M-C\\M-)\n",
                "select\\040'\\303\\251\\134n',\\0122;\n",
                &["a é", ENTRY],
            ),
        ];
        for (old, added, expected) in cases {
            let (file, entries) = extended(old);
            assert_eq!(file, [old, added.as_bytes()].concat());
            assert_eq!(entries, expected);
        }
    }

    #[test]
    fn only_our_own_file_is_trimmed() {
        let lines: String = (0..2 * MOST_ENTRIES).map(|n| format!("{n}\n")).collect();
        assert!(extended(lines.as_bytes()).0.starts_with(lines.as_bytes()));
        let (ours, entries) = extended(format!("#V2\n{lines}").as_bytes());
        assert!(ours.starts_with(b"#V2\n10001\n"));
        assert_eq!(entries[entries.len() - 2..], ["19999", ENTRY]);
    }

    #[test]
    fn a_database_is_not_taken_for_a_history() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, b"SQLite format 3\0").unwrap();
        assert!(append(file.path(), &[ENTRY.into()]).is_err());
        assert_eq!(std::fs::read(&file).unwrap(), b"SQLite format 3\0");
    }
}
