//! A file that appears whole or not at all.

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use super::{Access, CheckedPath, File};
use crate::error::Failed;
use crate::guard::{Guard, resolve};
use crate::os::files::{inherit_access, is_own_stream};

/// Written under another name beside its target, which `commit` replaces. Dropped without
/// that, it leaves nothing. A target that is a device or a pipe is written directly.
pub(crate) struct Replacement<'a> {
    file: File,
    target: CheckedPath<'a>,
    draft: Option<CheckedPath<'a>>,
}

impl<'a> Replacement<'a> {
    pub fn begin(guard: &'a Guard, path: &'a Path) -> Result<Self, Failed> {
        let mut target = CheckedPath::for_writing(guard, path)?;
        let existing = fs::metadata(&target.path).ok();
        // `/dev/stdout` may lead to a regular file, which the caller holds open.
        if existing.as_ref().is_some_and(|file| !file.is_file()) || is_own_stream(&target.path) {
            let (file, draft) = (target.open(Access::Overwrite)?, None);
            return Ok(Self {
                file,
                target,
                draft,
            });
        }
        target.path = resolve(&target.path).map_err(|error| target.failure("open", error))?;
        let unique = RandomState::new().hash_one(std::process::id());
        let draft = CheckedPath {
            path: (target.path).with_file_name(format!(".litesh-{unique:016x}.partial")),
            ..target
        };
        let file = match existing {
            // A rename would replace even a file that the user may not write.
            Some(_) => target
                .open(Access::Update)
                .and_then(|_| draft.open(Access::NewPrivate))?,
            None => draft.open(Access::New)?,
        };
        let draft = Some(draft);
        let replacement = Self {
            file,
            target,
            draft,
        };
        if let Some(existing) = existing {
            let inherited = inherit_access(replacement.file.raw(), &existing);
            inherited.map_err(|error| replacement.target.failure("write", error))?;
        }
        Ok(replacement)
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// Where the unfinished file is, for SQLite to open.
    pub fn draft_path(&self) -> &Path {
        &self.draft.as_ref().unwrap_or(&self.target).path
    }

    /// Makes the contents durable, then gives them the target's name.
    pub fn commit(self) -> Result<(), Failed> {
        self.rename(true)
    }

    /// `commit` without waiting for the disk.
    pub fn commit_unsynced(self) -> Result<(), Failed> {
        self.rename(false)
    }

    fn rename(mut self, durably: bool) -> Result<(), Failed> {
        let Some(draft) = &self.draft else {
            return Ok(());
        };
        let target = &self.target;
        if durably {
            let synced = self.file.raw().sync_all();
            synced.map_err(|error| target.failure("write", error))?;
        }
        target.refuse_if_in_use(target.metadata())?;
        let (replaced, new_name) = (target.length(), target.location().1);
        draft.act(
            "write",
            |root, path| root.rename(path, root, new_name),
            |path| fs::rename(path, new_name),
        )?;
        self.draft = None;
        if let Some(budget) = target.guard.disk_budget() {
            budget.record(replaced, 0);
        }
        // Not every system can sync a folder, and the file is in place either way.
        if durably && let Some(Ok(folder)) = target.path.parent().map(fs::File::open) {
            let _ = folder.sync_all();
        }
        Ok(())
    }
}

impl Drop for Replacement<'_> {
    fn drop(&mut self) {
        if let Some(draft) = &self.draft {
            // The failure that led here is the one to report.
            let _ = draft.remove();
        }
    }
}
