//! Writes extracted members, never outside the destination folder.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::engine::Statement;
use crate::error::{Failed, FailureKind};
use crate::files::CheckedPath;
use crate::files::tree::{self, Attributes, Kind, Mode, NewFile};
use crate::guard::{Effects, Guard, Reservation, Root};
use crate::os::{bytes_of, path_of};
use crate::rows::Value;
use crate::sql::sql;

/// How many of the members that were left out are named.
const MOST_NAMED: usize = 10;
const OUTSIDE: &str = "it would leave the folder";
const UNREADABLE: &str = "its contents are missing, encrypted or packed by an unknown method";

pub(super) struct Member<'a> {
    pub name: &'a [u8],
    pub kind: Kind,
    attributes: Attributes,
    /// `None` when the archive has contents that cannot be read.
    contents: Option<&'a [u8]>,
}

impl<'a> Member<'a> {
    /// From a row of name, mode, time, size and contents.
    pub fn of(row: &'a Statement) -> Result<Self, Failed> {
        let name = row.try_value(0)?.bytes();
        let mode = row.value(1).integer().filter(|&mode| mode != 0);
        let mode = mode.map(|mode| Mode(mode as u32));
        let is_absent = row.try_value(4)? == Value::Null;
        let is_empty = row.value(3).integer().is_none_or(|size| size <= 0);
        // Archives made on other systems have no modes.
        let kind = match mode.map_or(Kind::Other, Mode::kind) {
            Kind::Other if is_absent && is_empty => Kind::Folder,
            kind => kind,
        };
        let attributes = Attributes {
            mode,
            modified: row.value(2).integer(),
        };
        let contents = (is_empty || !is_absent).then_some(row.try_value(4)?.bytes());
        Ok(Self {
            name,
            kind,
            attributes,
            contents,
        })
    }
}

pub(super) struct Destination {
    guard: Arc<Guard>,
    /// A guard whose root is the folder. Every write goes through it, so no name and no link
    /// leads out, whatever changes meanwhile.
    folder_guard: Guard,
    folder: PathBuf,
    /// Whether a folder was named, which puts even absolute names below it.
    is_named: bool,
    /// Made after every file, so that none is written through a link from the archive.
    links: Vec<(PathBuf, PathBuf)>,
    /// Finished last: filling a folder changes its time, and needs it writable.
    folders: Vec<(PathBuf, Attributes)>,
    memory: Reservation,
    pending_bytes: usize,
    skipped: Vec<Vec<u8>>,
    skipped_count: usize,
}

impl Destination {
    pub fn open(guard: &Arc<Guard>, named: Option<&[u8]>) -> Result<Self, Failed> {
        let folder = Path::new(".").join(path_of(named.unwrap_or_default()));
        tree::make_folders(guard, &folder)?;
        let root = Root::open(&guard.confine(&folder)?)?;
        let folder = root.path().to_owned();
        let folder_guard = Guard::new(false, Some(root));
        if let Some(budget) = guard.disk_budget() {
            folder_guard.set_disk_budget(Arc::clone(budget));
        }
        Ok(Self {
            guard: Arc::clone(guard),
            folder,
            folder_guard,
            is_named: named.is_some(),
            links: Vec::new(),
            folders: Vec::new(),
            memory: guard.empty_reservation(),
            pending_bytes: 0,
            skipped: Vec::new(),
            skipped_count: 0,
        })
    }

    /// Where a member belongs, unless that is outside the folder.
    fn path_for(&self, member: &Member) -> Option<PathBuf> {
        let name = path_of(member.name);
        if member.name.contains(&0) || name.components().any(|step| step == Component::ParentDir) {
            return None;
        }
        let steps = name
            .components()
            .filter(|step| !self.is_named || matches!(step, Component::Normal(_)));
        let path = self.folder.join(steps.collect::<PathBuf>());
        let checked = match member.kind {
            Kind::Link => CheckedPath::of_entry(&self.folder_guard, &path, Effects::READS_FILES),
            _ => CheckedPath::for_reading(&self.folder_guard, &path),
        };
        checked.is_ok().then_some(path)
    }

    /// Writes a member, or notes it for later. False if it is not extracted.
    pub fn extract(&mut self, member: &Member) -> Result<bool, Failed> {
        let Some(path) = self.path_for(member) else {
            return Ok(self.skip(member.name, OUTSIDE));
        };
        let Some(contents) = member.contents else {
            return Ok(self.skip(member.name, UNREADABLE));
        };
        if path == self.folder {
            return Ok(false);
        }
        self.guard.count_rows(1)?;
        self.guard.count_output(contents.len())?;
        match member.kind {
            Kind::Link => {
                CheckedPath::of_entry(&self.guard, &path, Effects::WRITES_FILES)?;
                self.reserve(member.name.len() + contents.len())?;
                self.links.push((path, path_of(contents).into_owned()));
            }
            Kind::Folder => {
                tree::make_folders(&self.folder_guard, &path)?;
                self.reserve(member.name.len())?;
                self.folders.push((path, member.attributes));
            }
            Kind::File | Kind::Other => {
                CheckedPath::for_writing(&self.guard, &path)?;
                NewFile::create(&self.folder_guard, &path, contents.len())?
                    .fill(contents, member.attributes)?;
            }
        }
        Ok(true)
    }

    fn reserve(&mut self, bytes: usize) -> Result<(), Failed> {
        self.pending_bytes += self.folder.as_os_str().len() + bytes;
        self.memory.resize(self.pending_bytes)
    }

    fn skip(&mut self, name: &[u8], reason: &str) -> bool {
        self.skipped_count += 1;
        if self.skipped.len() < MOST_NAMED {
            self.skipped
                .push(sql!("not extracted, since ", reason, ": ", name));
        }
        false
    }

    pub fn finish(mut self) -> Result<(), Failed> {
        for (link, target) in std::mem::take(&mut self.links) {
            self.guard.check()?;
            match tree::write_link(&self.folder_guard, &link, &target) {
                Err(failed) if failed.kind() == FailureKind::OutsideRoot => {
                    let name = link.strip_prefix(&self.folder).unwrap_or(&link);
                    self.skip(bytes_of(name), OUTSIDE);
                }
                written => written?,
            }
        }
        // Children first, in case a parent's mode shuts us out.
        self.folders
            .sort_by(|(left, _), (right, _)| right.cmp(left));
        for (folder, attributes) in &self.folders {
            self.guard.check()?;
            tree::write_folder(&self.folder_guard, folder, *attributes)?;
        }
        match self.skipped_count - self.skipped.len() {
            _ if self.skipped.is_empty() => return Ok(()),
            0 => {}
            more => self.skipped.push(format!("and {more} more").into_bytes()),
        }
        Err(Failed::new(FailureKind::Input, self.skipped.join(&b'\n')).bare())
    }
}
