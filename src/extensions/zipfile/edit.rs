//! A transaction on a zip file. The file itself changes only by being replaced whole.

use std::collections::HashMap;
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::SystemTime;

use super::entry::{Entry, NewMember};
use super::reader::{Member, Source, members};
use super::writer::Writer;
use crate::engine::extend::fault;
use crate::error::Failed;
use crate::files::{self, Replacement};
use crate::guard::Guard;

/// Members in the order of the directory. One that was deleted leaves a gap.
pub(super) type Slots = Rc<Vec<Option<Rc<Member>>>>;

pub(super) struct Edit {
    path: PathBuf,
    original: Option<Rc<Source>>,
    /// The file's length and time when it was read, to notice another writer.
    version: Option<(u64, SystemTime)>,
    /// The length of a program or other data in front of the first member.
    preamble: u64,
    slots: Slots,
    /// The slots that hold each name, or once did.
    index: HashMap<Vec<u8>, Vec<usize>>,
    /// A temporary file that holds new members until the commit.
    spool: Rc<Source>,
    /// What each changed slot held before.
    undo: Vec<(usize, Option<Rc<Member>>)>,
    /// For each savepoint, the length of `undo` when it was set.
    savepoints: Vec<usize>,
}

/// A folder and a file of one name cannot both be extracted, so they count as the same.
fn key(name: &[u8]) -> &[u8] {
    name.strip_suffix(b"/").unwrap_or(name)
}

fn version(guard: &Guard, path: &Path) -> Option<(u64, SystemTime)> {
    let file = files::metadata(guard, path).ok()?;
    Some((file.len(), file.modified().ok()?))
}

impl Edit {
    pub fn begin(guard: &Arc<Guard>, path: &Path) -> Result<Self, Failed> {
        let unwritable = |failed: Failed| {
            let path = path.display();
            failed.reworded(format!("zipfile: failed to open file {path} for writing"))
        };
        drop(Replacement::begin(guard, path).map_err(unwritable)?);
        let version = version(guard, path);
        let (mut original, mut found, mut has_preamble) = (None, Vec::new(), false);
        if version.is_some() {
            let source = Rc::new(Source::File(files::open(guard, path).map_err(unwritable)?));
            found = members(guard, &source)?;
            has_preamble = source.array(0).is_ok_and(|start| start != *b"PK");
            original = Some(source);
        }
        let first = found.iter().map(|member| member.entry.offset).min();
        let mut edit = Self {
            path: path.to_owned(),
            original,
            version,
            preamble: first.filter(|_| has_preamble).unwrap_or(0),
            slots: Slots::default(),
            index: HashMap::new(),
            spool: Rc::new(Source::File(files::temporary(guard)?)),
            undo: Vec::new(),
            savepoints: Vec::new(),
        };
        found.into_iter().for_each(|member| edit.put(None, member));
        edit.undo.clear();
        Ok(edit)
    }

    pub fn slots(&self) -> Slots {
        Rc::clone(&self.slots)
    }

    /// The slot of the member with this name, with or without a final slash.
    pub fn find(&self, name: &[u8]) -> Option<usize> {
        let holds = |&slot: &usize| {
            self.slots[slot]
                .as_ref()
                .is_some_and(|member| key(&member.entry.name) == key(name))
        };
        self.index.get(key(name))?.iter().copied().find(holds)
    }

    /// Compresses a new member into the temporary file, ready for `put`.
    pub fn prepare(&self, guard: &Arc<Guard>, new_member: NewMember) -> Result<Rc<Member>, Failed> {
        let (mut entry, packed) = Entry::pack(guard, new_member)?;
        guard.count_output(packed.len())?;
        if let Source::File(spool) = &*self.spool {
            let append = |mut spool: &files::File| {
                let offset = spool.seek(io::SeekFrom::End(0))?;
                spool.write_all(&entry.local_header())?;
                spool.write_all(&packed).map(|()| offset)
            };
            entry.offset = append(spool).map_err(files::temporary_write_failed)?;
        }
        Member::new(guard, entry, &self.spool)
    }

    /// Puts a member in a slot, or at the end.
    pub fn put(&mut self, slot: Option<usize>, member: Rc<Member>) {
        let slot = slot.unwrap_or_else(|| {
            Rc::make_mut(&mut self.slots).push(None);
            self.slots.len() - 1
        });
        let name = key(&member.entry.name).to_vec();
        self.index.entry(name).or_default().push(slot);
        self.remove(slot);
        Rc::make_mut(&mut self.slots)[slot] = Some(member);
    }

    pub fn remove(&mut self, slot: usize) {
        self.undo
            .push((slot, Rc::make_mut(&mut self.slots)[slot].take()));
    }

    pub fn set_savepoint(&mut self, level: usize) {
        // Savepoints from before this edit began all roll back to its start.
        self.savepoints.resize(level, 0);
        self.savepoints.push(self.undo.len());
    }

    pub fn roll_back_to(&mut self, level: Option<usize>) {
        let kept = level
            .and_then(|level| self.savepoints.get(level))
            .map_or(0, |&kept| kept.min(self.undo.len()));
        for (slot, member) in self.undo.drain(kept..).rev() {
            Rc::make_mut(&mut self.slots)[slot] = member;
        }
    }

    pub fn save(&mut self, guard: &Guard) -> Result<(), Failed> {
        if self.undo.is_empty() && self.version.is_some() {
            return Ok(());
        }
        let replacement = Replacement::begin(guard, &self.path)?;
        let unwritten = |failed: Failed| {
            let message = format!("zipfile: cannot write {}: {failed}", self.path.display());
            failed.reworded(message)
        };
        self.write(guard, BufWriter::new(replacement.file()))
            .map_err(unwritten)?;
        if version(guard, &self.path) != self.version {
            return Err(unwritten(fault("it was changed by another writer")));
        }
        replacement.commit()?;
        self.version = version(guard, &self.path);
        self.undo.clear();
        Ok(())
    }

    fn write(&self, guard: &Guard, out: impl Write) -> Result<(), Failed> {
        let mut writer = Writer::new(out);
        if let Some(original) = &self.original {
            writer.copy(guard, original.part(0..self.preamble)?)?;
        }
        let sources = self.original.iter().chain([&self.spool]);
        let available = sources.map(|it| it.length()).sum::<io::Result<u64>>()?;
        let mut copied = 0;
        for member in self.slots.iter().flatten() {
            let extent = member.extent()?;
            // Overlapping members would make the copy far larger than the original.
            copied += extent.end - extent.start;
            if copied > available {
                return Err(fault("its members overlap"));
            }
            writer.add(guard, &member.entry, member.source.part(extent)?)?;
        }
        let comment = self.original.as_deref().map(Source::comment);
        writer.finish(&comment.unwrap_or_default())?;
        Ok(())
    }
}
