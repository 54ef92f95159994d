//! A path that the guard has allowed.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use cap_std::fs::{Dir, Metadata, OpenOptions};

use super::File;
use crate::error::Failed;
use crate::guard::{Effects, Guard, Subject};
use crate::os;

/// Under a root, every use goes through the root's handle, which repeats the check at that moment.
pub(crate) struct CheckedPath<'a> {
    pub(super) guard: &'a Guard,
    pub(super) path: PathBuf,
    /// As the user gave it, for messages.
    pub(super) typed: &'a Path,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Read,
    Overwrite,
    Update,
    New,
    NewPrivate,
}

impl Access {
    fn open(self, root: Option<&Dir>, path: &Path) -> io::Result<fs::File> {
        let mut options = OpenOptions::new();
        options
            .read(self != Self::Overwrite)
            .write(self != Self::Read)
            .create(matches!(self, Self::Overwrite | Self::Update))
            .create_new(matches!(self, Self::New | Self::NewPrivate));
        if self == Self::NewPrivate {
            os::files::make_private(&mut options);
        }
        let file = match root {
            Some(root) => root.open_with(path, &options),
            None => {
                cap_std::fs::File::open_ambient_with(path, &options, cap_std::ambient_authority())
            }
        };
        file.map(cap_std::fs::File::into_std)
    }
}

impl<'a> CheckedPath<'a> {
    pub fn for_reading(guard: &'a Guard, typed: &'a Path) -> Result<Self, Failed> {
        guard.permit(Effects::READS_FILES, Subject::Action("read files"))?;
        let path = guard.confine(typed)?;
        Ok(Self { guard, path, typed })
    }

    pub fn for_writing(guard: &'a Guard, typed: &'a Path) -> Result<Self, Failed> {
        guard.permit(Effects::WRITES_FILES, Subject::Action("write files"))?;
        let path = guard.confine_for_writing(typed)?;
        let checked = Self { guard, path, typed };
        checked.refuse_if_in_use(checked.metadata())?;
        Ok(checked)
    }

    /// The folder entry itself, not what it leads to if it is a link.
    pub fn of_entry(guard: &'a Guard, typed: &'a Path, effects: Effects) -> Result<Self, Failed> {
        guard.permit(effects, Subject::Action("reach files"))?;
        let path = match (guard.root(), typed.parent(), typed.file_name()) {
            (Some(root), Some(folder), Some(name)) if root.absolute(typed) != root.path() => {
                let folder = root.confine(folder).map_err(|_| root.refusal(typed))?;
                folder.join(name)
            }
            _ => guard.confine(typed)?,
        };
        if effects.contains(Effects::WRITES_FILES) && !path.is_symlink() {
            Self::for_writing(guard, typed)?;
        }
        Ok(Self { guard, path, typed })
    }

    /// A guard protects its own databases. This covers those of every other guard in the process.
    pub(super) fn refuse_if_in_use(&self, file: io::Result<Metadata>) -> Result<(), Failed> {
        match file.is_ok_and(|file| os::is_open_in_sqlite(&file)) {
            true => Err(self.guard.part_of_database(self.typed)),
            false => Ok(()),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The root's handle, if there is a root, and the path to use with it.
    pub(super) fn location(&self) -> (Option<&Dir>, &Path) {
        match self.guard.root() {
            Some(root) => (Some(root.handle()), root.relative(&self.path)),
            None => (None, &self.path),
        }
    }

    /// Calls `confined` under a root and `free` otherwise. `verb` words the failure.
    pub(super) fn act<'s, T>(
        &'s self,
        verb: &str,
        confined: impl FnOnce(&'s Dir, &'s Path) -> io::Result<T>,
        free: impl FnOnce(&'s Path) -> io::Result<T>,
    ) -> Result<T, Failed> {
        let result = match self.location() {
            (Some(root), path) => confined(root, path),
            (None, path) => free(path),
        };
        result.map_err(|error| self.failure(verb, error))
    }

    pub(super) fn failure(&self, verb: &str, error: io::Error) -> Failed {
        Failed::io(format!("cannot {verb} \"{}\"", self.typed.display()), error)
    }

    pub(super) fn metadata(&self) -> io::Result<Metadata> {
        match self.location() {
            (Some(root), path) => root.metadata(path),
            (None, path) => fs::metadata(path).map(Metadata::from_just_metadata),
        }
    }

    /// 0 if there is no file.
    pub(super) fn length(&self) -> u64 {
        self.metadata().map_or(0, |file| file.len())
    }

    pub(super) fn remove(&self) -> Result<(), Failed> {
        let remove = || self.act("remove", Dir::remove_file, fs::remove_file);
        self.guard.counting_change(&self.path, remove)
    }

    pub(super) fn open(&self, access: Access) -> Result<File, Failed> {
        let failure = |error| self.failure("open", error);
        if access == Access::Read {
            let parked = os::reuse_parked(|| self.metadata(), false);
            let file = parked.map_or_else(|| self.open_descriptor(access), Ok);
            return file.map(File::from).map_err(failure);
        }
        let file = File::counted(self.guard, self.open_descriptor(access).map_err(failure)?);
        // The name may have come to mean another file since it was checked, so it is emptied only now.
        self.refuse_if_in_use(Metadata::from_file(file.raw()))?;
        if access == Access::Overwrite {
            file.truncate(0).map_err(failure)?;
        }
        Ok(file)
    }

    fn open_descriptor(&self, access: Access) -> io::Result<fs::File> {
        let (root, path) = self.location();
        if !os::files::is_fifo(&self.path) {
            return access.open(root, path);
        }
        // Opening a named pipe waits for its other end. A thread waits, so that a cancel works.
        let (sender, opened) = mpsc::channel();
        let owned = (root.map(Dir::try_clone).transpose()?, path.to_owned());
        let open = move || sender.send(access.open(owned.0.as_ref(), &owned.1));
        std::thread::Builder::new().spawn(open)?;
        loop {
            if let Ok(file) = opened.recv_timeout(Duration::from_millis(10)) {
                return file;
            }
            if let Err(stop) = self.guard.check() {
                // Being both ends for a moment lets the thread finish.
                let _ = Access::Update.open(root, path);
                return Err(stop.into());
            }
        }
    }
}
