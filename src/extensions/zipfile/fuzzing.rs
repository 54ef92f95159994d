//! The reader's entry for the fuzzer.

use std::rc::Rc;
use std::sync::Arc;

use super::reader;
use crate::error::Failed;
use crate::guard::Guard;

/// Unpacks every member of the archive in `bytes`, and returns their total size.
pub(crate) fn unpack_zip(guard: &Arc<Guard>, bytes: &[u8]) -> Result<usize, Failed> {
    let members = reader::members(guard, &Rc::new(reader::Source::Blob(bytes.to_vec())))?;
    let size = |member: &Rc<reader::Member>| {
        member.entry.modified();
        member.extent()?;
        Ok(member.contents(guard)?.map_or(0, |contents| contents.len()))
    };
    members.iter().map(size).sum()
}
