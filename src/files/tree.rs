//! Folder entries as archives see them: with a Unix mode and a time, and links not followed.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use cap_std::fs::{Dir, Metadata};

use super::{Access, CheckedPath, File};
use crate::error::Failed;
use crate::guard::{DISK_BLOCK, Effects, Guard};
use crate::os;

const WRITE_PIECE: usize = 1 << 20;

/// A Unix `st_mode`: the kind of an entry and its permissions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mode(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    File,
    Folder,
    Link,
    Other,
}

impl Mode {
    pub const FILE: Self = Self(0o100_644);
    pub const FOLDER: Self = Self(0o040_755);
    const LETTERS: &[u8; 9] = b"rwxrwxrwx";
    const KINDS: [(Kind, u8, u32); 3] = [
        (Kind::File, b'-', 0o100_000),
        (Kind::Folder, b'd', 0o040_000),
        (Kind::Link, b'l', 0o120_000),
    ];

    fn known_kind(self) -> Option<(Kind, u8, u32)> {
        Self::KINDS
            .into_iter()
            .find(|(.., bits)| self.0 & 0o170_000 == *bits)
    }

    pub fn kind(self) -> Kind {
        self.known_kind().map_or(Kind::Other, |(kind, ..)| kind)
    }

    /// The form `drwxr-xr-x`.
    pub fn listing(self) -> Vec<u8> {
        let kind = self.known_kind().map_or(b'?', |(_, letter, _)| letter);
        let is_granted = |place: usize| self.0 & 0o400 >> place != 0;
        let letter = |place| {
            if is_granted(place) {
                Self::LETTERS[place]
            } else {
                b'-'
            }
        };
        [kind].into_iter().chain((0..9).map(letter)).collect()
    }

    pub fn from_listing(listing: &[u8]) -> Option<Self> {
        let (kind, letters) = listing.split_first()?;
        let (.., bits) = Self::KINDS
            .into_iter()
            .find(|(_, letter, _)| letter == kind)?;
        let granted = (0..9).filter(|&place| letters.get(place) == Some(&Self::LETTERS[place]));
        let mode = Self(granted.fold(bits, |mode, place| mode | 0o400 >> place));
        (mode.listing() == listing).then_some(mode)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Status {
    pub mode: Mode,
    /// Seconds since 1970.
    pub modified: i64,
}

/// What to set on an entry that is written. `None` leaves the system's choice.
#[derive(Clone, Copy, Default)]
pub(crate) struct Attributes {
    pub mode: Option<Mode>,
    pub modified: Option<i64>,
}

impl Attributes {
    fn set_mode(self, file: &File) -> io::Result<()> {
        (self.mode).map_or(Ok(()), |mode| os::files::set_mode(file.raw(), mode.0))
    }

    fn set_time(self, file: &File) -> io::Result<()> {
        let time = |seconds: i64| {
            SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds.try_into().ok()?))
        };
        (self.modified.and_then(time)).map_or(Ok(()), |time| file.raw().set_modified(time))
    }
}

pub(crate) fn status(guard: &Guard, path: &Path) -> Result<Status, Failed> {
    let entry = CheckedPath::of_entry(guard, path, Effects::READS_FILES)?;
    let free = |path| fs::symlink_metadata(path).map(Metadata::from_just_metadata);
    let metadata = entry.act("examine", Dir::symlink_metadata, free)?;
    let (mode, modified) = os::files::mode_and_time(&metadata);
    let mode = Mode(mode);
    Ok(Status { mode, modified })
}

/// The names in a folder, in the system's order.
pub(crate) fn names_in(guard: &Guard, folder: &Path) -> Result<Vec<OsString>, Failed> {
    CheckedPath::for_reading(guard, folder)?.act(
        "read",
        |root, path| root.read_dir(path)?.map(|it| Ok(it?.file_name())).collect(),
        |path| fs::read_dir(path)?.map(|it| Ok(it?.file_name())).collect(),
    )
}

pub(crate) fn link_target(guard: &Guard, link: &Path) -> Result<PathBuf, Failed> {
    let checked = CheckedPath::of_entry(guard, link, Effects::READS_FILES)?;
    checked.act("read", Dir::read_link_contents, fs::read_link)
}

/// Makes a folder and those above it, where they are missing.
pub(crate) fn make_folders(guard: &Guard, folder: &Path) -> Result<(), Failed> {
    let checked = CheckedPath::for_writing(guard, folder)?;
    if let Some(budget) = guard.disk_budget() {
        let is_missing = |folder: &&Path| folder.file_name().is_some() && !folder.exists();
        let missing = checked.path.ancestors().take_while(is_missing).count();
        budget.claim(0, missing as u64 * DISK_BLOCK)?;
    }
    checked.act("create", Dir::create_dir_all, fs::create_dir_all)
}

fn make_parents(guard: &Guard, path: &Path) -> Result<(), Failed> {
    match path.parent() {
        Some(parent) if super::metadata(guard, parent).is_err() => make_folders(guard, parent),
        _ => Ok(()),
    }
}

pub(crate) fn write_folder(
    guard: &Guard,
    folder: &Path,
    attributes: Attributes,
) -> Result<(), Failed> {
    make_folders(guard, folder)?;
    if !os::files::CAN_OPEN_FOLDERS {
        return Ok(());
    }
    let checked = CheckedPath::for_writing(guard, folder)?;
    let folder = checked.open(Access::Read)?;
    let changed = attributes
        .set_time(&folder)
        .and_then(|()| attributes.set_mode(&folder));
    changed.map_err(|error| checked.failure("change", error))
}

/// A file that has been created or emptied, with the folders above it.
pub(crate) struct NewFile<'a> {
    checked: CheckedPath<'a>,
    file: File,
}

impl<'a> NewFile<'a> {
    /// Checks `size` against the output and disk budgets first, so that a refusal empties nothing.
    pub fn create(guard: &'a Guard, path: &'a Path, size: usize) -> Result<Self, Failed> {
        let checked = CheckedPath::for_writing(guard, path)?;
        guard.count_output(size)?;
        if let Some(budget) = guard.disk_budget() {
            let old_size = checked.length();
            budget.claim(old_size, size as u64)?;
            budget.record(size as u64, old_size);
        }
        let file = checked.open(Access::Overwrite).or_else(|_| {
            make_parents(guard, path)?;
            checked.open(Access::Overwrite)
        })?;
        Ok(Self { checked, file })
    }

    pub fn fill(mut self, contents: &[u8], attributes: Attributes) -> Result<(), Failed> {
        let mut write = || {
            // First, so that private contents are never open to others.
            attributes.set_mode(&self.file)?;
            for piece in contents.chunks(WRITE_PIECE) {
                self.checked.guard.check()?;
                self.file.write_all(piece)?;
            }
            attributes.set_time(&self.file)
        };
        write().map_err(|error| self.checked.failure("write", error))
    }
}

/// Makes a symbolic link, in place of any file or link of that name.
pub(crate) fn write_link(guard: &Guard, link: &Path, target: &Path) -> Result<(), Failed> {
    let checked = CheckedPath::of_entry(guard, link, Effects::WRITES_FILES)?;
    make_parents(guard, link)?;
    if status(guard, link).is_ok() {
        super::remove(guard, link)?;
    }
    if let Some(budget) = guard.disk_budget() {
        budget.claim(0, DISK_BLOCK)?;
    }
    let (root, link) = checked.location();
    os::files::symlink(root, target, link).map_err(|error| checked.failure("create", error))
}
