//! Every file and program that litesh itself opens. Each function asks the guard first, so a
//! caller that forgot to declare an effect is still refused.

#[cfg(unix)]
mod fifo;
mod file;
mod reader;
mod replacement;
pub(crate) mod tree;

use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

pub(crate) use file::File;
pub(crate) use reader::Reader;
pub(crate) use replacement::Replacement;

use crate::error::{Failed, FailureKind};
use crate::guard::{Effects, Guard, Root, Subject};
use crate::os;

/// What every SQLite database starts with.
pub(crate) const DATABASE_HEADER: &[u8] = b"SQLite format 3\0";
/// What some editors put before UTF-8 text.
pub(crate) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A path that the guard has allowed, and the root to open it through.
pub(crate) struct Place<'a> {
    guard: &'a Guard,
    root: Option<&'a Root>,
    path: PathBuf,
    typed: &'a Path,
}

impl<'a> Place<'a> {
    pub fn for_reading(guard: &'a Guard, path: &'a Path) -> Result<Self, Failed> {
        guard.permit(Effects::READS_FILES, Subject::Action("read files"))?;
        Ok(Self::at(guard, guard.confine(path)?, path))
    }

    pub fn for_writing(guard: &'a Guard, path: &'a Path) -> Result<Self, Failed> {
        guard.permit(Effects::WRITES_FILES, Subject::Action("write files"))?;
        let place = Self::at(guard, guard.confine_for_writing(path)?, path);
        place.refuse_if_in_use(place.metadata())?;
        Ok(place)
    }

    /// A guard protects its own databases. This covers those of every other guard in the process.
    fn refuse_if_in_use(&self, file: io::Result<cap_std::fs::Metadata>) -> Result<(), Failed> {
        match file.is_ok_and(|file| os::is_open_in_sqlite(&file)) {
            true => Err(self.guard.part_of_database(self.typed)),
            false => Ok(()),
        }
    }

    fn metadata(&self) -> io::Result<cap_std::fs::Metadata> {
        match self.root {
            Some(root) => root.handle().metadata(root.relative(&self.path)),
            None => fs::metadata(&self.path).map(cap_std::fs::Metadata::from_just_metadata),
        }
    }

    /// The folder entry itself, not what it leads to if it is a link.
    pub fn of_entry(guard: &'a Guard, path: &'a Path, effects: Effects) -> Result<Self, Failed> {
        guard.permit(effects, Subject::Action("reach files"))?;
        let entry = match (guard.root(), path.parent(), path.file_name()) {
            (Some(root), Some(folder), Some(name)) if root.absolute(path) != root.path() => {
                let folder = root.confine(folder).map_err(|_| root.refusal(path))?;
                folder.join(name)
            }
            _ => guard.confine(path)?,
        };
        if effects.contains(Effects::WRITES_FILES) && !entry.is_symlink() {
            Self::for_writing(guard, path)?;
        }
        Ok(Self::at(guard, entry, path))
    }

    fn at(guard: &'a Guard, path: PathBuf, typed: &'a Path) -> Self {
        let root = guard.root();
        Self {
            guard,
            root,
            path,
            typed,
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Does one thing to the file: under a root, through the root's handle, which makes the
    /// check again at that moment.
    pub fn act<T>(
        &self,
        verb: &str,
        confined: impl FnOnce(&cap_std::fs::Dir, &Path) -> io::Result<T>,
        free: impl FnOnce(&Path) -> io::Result<T>,
    ) -> Result<T, Failed> {
        let result = match self.root {
            Some(root) => confined(root.handle(), root.relative(&self.path)),
            None => free(&self.path),
        };
        result.map_err(|error| self.failure(verb, error))
    }

    fn failure(&self, verb: &str, error: io::Error) -> Failed {
        Failed::io(format!("cannot {verb} \"{}\"", self.typed.display()), error)
    }

    fn open(&self, access: Access) -> Result<File, Failed> {
        let file = self.open_descriptor(access)?;
        if access == Access::Read {
            return Ok(file.into());
        }
        let file = File::counted(self.guard, file);
        // The name may have come to mean another file since it was checked.
        self.refuse_if_in_use(cap_std::fs::Metadata::from_file(file.raw()))?;
        if access == Access::Overwrite {
            let emptied = file.truncate(0);
            emptied.map_err(|error| self.failure("open", error))?;
        }
        Ok(file)
    }

    fn open_descriptor(&self, access: Access) -> Result<fs::File, Failed> {
        if access == Access::Read
            && let Some(parked) = os::reuse_parked(|| self.metadata(), false)
        {
            return Ok(parked);
        }
        #[cfg(unix)]
        if fifo::is_fifo(&self.path) {
            return fifo::open(self, access);
        }
        self.act(
            "open",
            |root, path| access.open_in(root, path),
            |path| access.open(path),
        )
    }

    fn remove(&self) -> Result<(), Failed> {
        self.guard.counting_change(&self.path, || {
            self.act(
                "remove",
                |root, path| root.remove_file(path),
                |path| fs::remove_file(path),
            )
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Overwrite,
    Update,
    New,
}

/// std and cap-std spell their options alike, but share no trait.
macro_rules! options {
    ($options:ty, $access:expr) => {
        <$options>::new()
            .read($access != Access::Overwrite)
            .write($access != Access::Read)
            .create(matches!($access, Access::Overwrite | Access::Update))
            .truncate(false)
            .create_new($access == Access::New)
    };
}

impl Access {
    fn open(self, path: &Path) -> io::Result<fs::File> {
        options!(fs::OpenOptions, self).open(path)
    }

    fn open_in(self, root: &cap_std::fs::Dir, path: &Path) -> io::Result<fs::File> {
        Ok(root
            .open_with(path, options!(cap_std::fs::OpenOptions, self))?
            .into_std())
    }
}

/// Opens a file to read. For what may be a pipe, use a [`Reader`].
pub(crate) fn open(guard: &Guard, path: &Path) -> Result<File, Failed> {
    let place = Place::for_reading(guard, path)?;
    let file = place.open(Access::Read)?;
    if file.metadata().is_ok_and(|file| file.is_dir()) {
        return Err(place.failure("open", io::ErrorKind::IsADirectory.into()));
    }
    Ok(file)
}

/// Creates or empties a file. For one that must appear whole, use a [`Replacement`].
pub(crate) fn create(guard: &Guard, path: &Path) -> Result<File, Failed> {
    Place::for_writing(guard, path)?.open(Access::Overwrite)
}

pub(crate) fn metadata(guard: &Guard, path: &Path) -> Result<Metadata, Failed> {
    let place = Place::for_reading(guard, path)?;
    fs::metadata(&place.path).map_err(|error| place.failure("open", error))
}

pub(crate) fn remove(guard: &Guard, path: &Path) -> Result<(), Failed> {
    Place::of_entry(guard, path, Effects::WRITES_FILES)?.remove()
}

/// Makes `folder` the place where relative names start.
pub(crate) fn change_folder(guard: &Guard, folder: &Path) -> Result<(), Failed> {
    let place = Place::for_reading(guard, folder)?;
    place.act(
        "enter",
        |root, path| root.open_dir(path).map(drop),
        |path| std::env::set_current_dir(path),
    )?;
    if let Some(root) = place.root {
        root.set_current(place.path);
    }
    Ok(())
}

fn temporary_folder(guard: &Guard) -> PathBuf {
    let root = guard.root();
    root.map_or_else(std::env::temp_dir, |root| root.path().to_owned())
}

fn no_temporary_file(error: io::Error) -> Failed {
    Failed::io("cannot create a temporary file", error)
}

/// The failure to write a temporary file.
pub(crate) fn no_room(error: io::Error) -> Failed {
    Failed::io("cannot write a temporary file", error)
}

/// A private file with no name, which counts against the disk budget until it is dropped. Safe mode
/// allows it. Pass its write errors through [`no_room`].
pub(crate) fn temporary(guard: &Guard) -> Result<File, Failed> {
    let file = tempfile::tempfile_in(temporary_folder(guard)).map_err(no_temporary_file)?;
    Ok(File::temporary(guard, file))
}

/// A private file to hand to another program. It is removed when dropped.
pub(crate) fn named_temporary(
    guard: &Guard,
    suffix: &str,
) -> Result<tempfile::NamedTempFile, Failed> {
    guard.permit(Effects::WRITES_FILES, Subject::Action("write files"))?;
    tempfile::Builder::new()
        .prefix("litesh-")
        .suffix(suffix)
        .tempfile_in(temporary_folder(guard))
        .map_err(no_temporary_file)
}

/// A command line for the system's shell, ready to start.
pub(crate) fn shell_command(guard: &Guard, line: impl AsRef<OsStr>) -> Result<Command, Failed> {
    guard.permit(Effects::RUNS_PROGRAMS, Subject::Action("run programs"))?;
    let (shell, flag) = if cfg!(windows) {
        ("cmd", "/C")
    } else {
        ("/bin/sh", "-c")
    };
    let mut command = Command::new(shell);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::arg0(&mut command, "sh");
    command.arg(flag).arg(line);
    crate::os::keep_usual_stack(&mut command);
    Ok(command)
}

/// Turns the end of the program `line` into a result.
pub(crate) fn check_exit(line: &str, status: io::Result<ExitStatus>) -> Result<(), Failed> {
    match status {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => {
            let message = format!("the command \"{line}\" failed ({status})");
            Err(Failed::new(FailureKind::Io, message))
        }
        Err(error) => Err(Failed::io(format!("cannot run \"{line}\""), error)),
    }
}

/// An unbuffered handle of our own on standard input, output or error.
#[cfg(unix)]
pub(crate) fn duplicate(stream: impl std::os::fd::AsFd) -> io::Result<File> {
    Ok(fs::File::from(stream.as_fd().try_clone_to_owned()?).into())
}

#[cfg(windows)]
pub(crate) fn duplicate(stream: impl std::os::windows::io::AsHandle) -> io::Result<File> {
    Ok(fs::File::from(stream.as_handle().try_clone_to_owned()?).into())
}
