//! A file that appears whole or not at all.

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use super::{Access, File, Place};
use crate::error::Failed;
use crate::guard::{Guard, resolve};

/// Written under another name beside its target, which `commit` replaces. Dropped without
/// that, it leaves nothing. A target that is a device or a pipe is written directly.
pub(crate) struct Replacement<'a> {
    file: File,
    target: Place<'a>,
    draft: Option<Place<'a>>,
}

impl<'a> Replacement<'a> {
    pub fn begin(guard: &'a Guard, path: &'a Path) -> Result<Self, Failed> {
        let mut target = Place::for_writing(guard, path)?;
        let existing = fs::metadata(&target.path).ok();
        if existing.as_ref().is_some_and(|file| !file.is_file()) || is_own_stream(&target.path) {
            let file = target.open(Access::Overwrite)?;
            let draft = None;
            return Ok(Self {
                file,
                target,
                draft,
            });
        }
        target.path = resolve(&target.path).map_err(|error| target.failure("open", error))?;
        if existing.is_some() {
            // A rename would replace even a file that the user may not write.
            target.open(Access::Update)?;
        }
        let draft = Place::at(guard, draft_path(&target.path), path);
        let file = draft.open(Access::New)?;
        let draft = Some(draft);
        let replacement = Self {
            file,
            target,
            draft,
        };
        if let Some(existing) = existing {
            let kept = replacement
                .file
                .raw()
                .set_permissions(existing.permissions());
            kept.map_err(|error| replacement.target.failure("write", error))?;
        }
        Ok(replacement)
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// Where the unfinished file is, for the engine to open.
    pub fn draft_path(&self) -> &Path {
        &self.draft.as_ref().unwrap_or(&self.target).path
    }

    /// Makes the contents durable, then gives them the target's name.
    pub fn commit(self) -> Result<(), Failed> {
        self.take_name(true)
    }

    /// `commit` without waiting for the disk.
    pub fn commit_unsynced(self) -> Result<(), Failed> {
        self.take_name(false)
    }

    fn take_name(mut self, durably: bool) -> Result<(), Failed> {
        let Some(draft) = &self.draft else {
            return Ok(());
        };
        let synced = if durably {
            self.file.raw().sync_all()
        } else {
            Ok(())
        };
        synced.map_err(|error| self.target.failure("write", error))?;
        let target = &self.target.path;
        let relative = self
            .target
            .root
            .map_or(&**target, |root| root.relative(target));
        self.target.refuse_if_in_use(self.target.metadata())?;
        let replaced = self.target.metadata().map_or(0, |file| file.len());
        draft.act(
            "write",
            |root, path| root.rename(path, root, relative),
            |path| fs::rename(path, target),
        )?;
        self.draft = None;
        if let Some(budget) = self.target.guard.disk_budget() {
            budget.record(replaced, 0);
        }
        // Not every system can sync a folder, and the file is in place either way.
        if durably && let Some(Ok(folder)) = target.parent().map(fs::File::open) {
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

/// `/dev/stdout` may lead to a regular file, which the caller holds open and we must not replace.
fn is_own_stream(path: &Path) -> bool {
    let streams = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];
    streams.iter().any(|stream| path.starts_with(stream))
}

fn draft_path(target: &Path) -> PathBuf {
    let unique = RandomState::new().hash_one(std::process::id());
    target.with_file_name(format!(".litesh-{unique:016x}.partial"))
}
