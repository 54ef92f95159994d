//! The folder that a confined context may not leave.

use std::ffi::OsString;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Mutex;

use cap_std::fs::Dir;

use crate::error::{Failed, FailureKind};
use crate::os::lock;

const MAX_LINKS: usize = 40;

pub(crate) struct Root {
    path: PathBuf,
    /// Opening through this handle cannot leave the folder, whatever changed since a check.
    handle: Dir,
    /// Where relative names start. The process's own folder is not ours to change.
    current: Mutex<PathBuf>,
}

impl Root {
    pub fn open(folder: &Path) -> Result<Self, Failed> {
        let open = || {
            let path = folder.canonicalize()?;
            Ok(Self {
                handle: Dir::open_ambient_dir(&path, cap_std::ambient_authority())?,
                current: Mutex::new(path.clone()),
                path,
            })
        };
        let what = format!("cannot use \"{}\" as the root", folder.display());
        open().map_err(|error| Failed::io(what, error))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn handle(&self) -> &Dir {
        &self.handle
    }

    pub fn set_current(&self, confined: PathBuf) {
        *lock(&self.current) = confined;
    }

    pub fn absolute(&self, path: &Path) -> PathBuf {
        lock(&self.current).join(path)
    }

    /// The real path of `path`, which need not exist, if that is inside the root.
    pub fn confine(&self, path: &Path) -> Result<PathBuf, Failed> {
        match resolve(&self.absolute(path)) {
            Ok(real) if real.starts_with(&self.path) => Ok(real),
            _ => Err(self.refusal(path)),
        }
    }

    /// A confined path as `handle` wants it.
    pub fn relative<'a>(&self, confined: &'a Path) -> &'a Path {
        match confined.strip_prefix(&self.path) {
            Ok(relative) if relative.as_os_str().is_empty() => Path::new("."),
            Ok(relative) => relative,
            // The handle refuses an absolute path.
            Err(_) => confined,
        }
    }

    pub fn refusal(&self, path: &Path) -> Failed {
        let (path, root) = (path.display(), self.path.display());
        let message = format!("\"{path}\" is outside the root \"{root}\"");
        Failed::new(FailureKind::OutsideRoot, message)
    }
}

/// Follows every link in `path` as the system would. Unlike `canonicalize`, it also follows a
/// dangling link, and accepts a path that does not exist yet.
pub(crate) fn resolve(path: &Path) -> io::Result<PathBuf> {
    fn steps(path: &Path) -> impl Iterator<Item = OsString> {
        path.components().rev().map(|step| step.as_os_str().into())
    }
    let mut remaining: Vec<_> = steps(&std::path::absolute(path)?).collect();
    let mut real = PathBuf::new();
    let mut links = 0;
    while let Some(step) = remaining.pop() {
        match Path::new(&step).components().next() {
            None | Some(Component::CurDir) => {}
            Some(Component::ParentDir) => drop(real.pop()),
            Some(_) => {
                real.push(step);
                if let Ok(target) = real.read_link() {
                    links += 1;
                    if links > MAX_LINKS {
                        return Err(io::Error::other("too many levels of symbolic links"));
                    }
                    real.pop();
                    remaining.extend(steps(&target));
                }
            }
        }
    }
    Ok(real)
}
