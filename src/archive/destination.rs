//! The folder that members are extracted to, and never out of.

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
        let mode = row
            .value(1)
            .integer()
            .filter(|&mode| mode != 0)
            .map(|mode| Mode(mode as u32));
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
    fence: Guard,
    folder: PathBuf,
    /// Whether a folder was named, which puts even absolute names below it.
    is_named: bool,
    /// Made after every file, so that none is written through a link from the archive.
    links: Vec<(PathBuf, PathBuf)>,
    /// Finished last: filling a folder changes its time, and needs it writable.
    folders: Vec<(PathBuf, Attributes)>,
    room: Reservation,
    pending_bytes: usize,
    left_out: Vec<Vec<u8>>,
    left_out_count: usize,
}

impl Destination {
    pub fn open(guard: &Arc<Guard>, named: Option<&[u8]>) -> Result<Self, Failed> {
        let folder = Path::new(".").join(path_of(named.unwrap_or_default()));
        tree::make_folders(guard, &folder)?;
        let root = Root::open(&guard.confine(&folder)?)?;
        let folder = root.path().to_owned();
        let fence = Guard::new(false, Some(root));
        if let Some(budget) = guard.disk_budget() {
            fence.set_disk_budget(Arc::clone(budget));
        }
        Ok(Self {
            guard: Arc::clone(guard),
            folder,
            fence,
            is_named: named.is_some(),
            links: Vec::new(),
            folders: Vec::new(),
            room: guard.empty_reservation(),
            pending_bytes: 0,
            left_out: Vec::new(),
            left_out_count: 0,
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
            Kind::Link => CheckedPath::of_entry(&self.fence, &path, Effects::READS_FILES),
            _ => CheckedPath::for_reading(&self.fence, &path),
        };
        checked.is_ok().then_some(path)
    }

    /// Writes a member, or notes it for later. False if it is not extracted.
    pub fn take(&mut self, member: &Member) -> Result<bool, Failed> {
        let Some(path) = self.path_for(member) else {
            return Ok(self.leave_out(member.name, OUTSIDE));
        };
        let Some(contents) = member.contents else {
            return Ok(self.leave_out(
                member.name,
                "its contents are missing, encrypted or packed by an unknown method",
            ));
        };
        if path == self.folder {
            return Ok(false);
        }
        self.guard.count_rows(1)?;
        self.guard.count_output(contents.len())?;
        match member.kind {
            Kind::Link => {
                CheckedPath::of_entry(&self.guard, &path, Effects::WRITES_FILES)?;
                self.hold(member.name.len() + contents.len())?;
                self.links.push((path, path_of(contents).into_owned()));
            }
            Kind::Folder => {
                tree::make_folders(&self.fence, &path)?;
                self.hold(member.name.len())?;
                self.folders.push((path, member.attributes));
            }
            Kind::File | Kind::Other => {
                CheckedPath::for_writing(&self.guard, &path)?;
                NewFile::create(&self.fence, &path, contents.len())?
                    .fill(contents, member.attributes)?;
            }
        }
        Ok(true)
    }

    fn hold(&mut self, bytes: usize) -> Result<(), Failed> {
        self.pending_bytes += self.folder.as_os_str().len() + bytes;
        self.room.resize(self.pending_bytes)
    }

    fn leave_out(&mut self, name: &[u8], reason: &str) -> bool {
        self.left_out_count += 1;
        if self.left_out.len() < MOST_NAMED {
            self.left_out
                .push(sql!("not extracted, since ", reason, ": ", name));
        }
        false
    }

    pub fn finish(mut self) -> Result<(), Failed> {
        for (link, target) in std::mem::take(&mut self.links) {
            self.guard.check()?;
            match tree::write_link(&self.fence, &link, &target) {
                Err(failed) if failed.kind() == FailureKind::OutsideRoot => {
                    let name = link.strip_prefix(&self.folder).unwrap_or(&link);
                    self.leave_out(bytes_of(name), OUTSIDE);
                }
                written => written?,
            }
        }
        // Children first, in case a parent's mode shuts us out.
        self.folders
            .sort_by(|(left, _), (right, _)| right.cmp(left));
        for (folder, attributes) in &self.folders {
            self.guard.check()?;
            tree::write_folder(&self.fence, folder, *attributes)?;
        }
        match self.left_out_count - self.left_out.len() {
            _ if self.left_out.is_empty() => return Ok(()),
            0 => {}
            more => self.left_out.push(format!("and {more} more").into_bytes()),
        }
        Err(Failed::new(FailureKind::Input, self.left_out.join(&b'\n')).bare())
    }
}
