//! The members of a zip file or blob, and their contents.

use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use bytes::Buf;
use zip::read::Config;
use zip::unstable::read::ZipIterable;

use super::entry::{
    CENTRAL_HEADER_LENGTH, DEFLATED, Entry, LOCAL_HEADER_LENGTH, LOCAL_SIGNATURE, STORED,
    ZIP64_VERSION,
};
use crate::error::{Failed, FailureKind};
use crate::extensions::compression::{Framing, read_value, unpack};
use crate::files::File;
use crate::files::tree::Kind;
use crate::guard::{Guard, Reservation};

const DESCRIPTOR_SIGNATURE: [u8; 4] = *b"PK\x07\x08";
/// The crate seeks before every header, so a bigger buffer would be wasted.
const HEADER_BUFFER: usize = 512;

pub(super) enum Source {
    File(File),
    Blob(Vec<u8>),
}

pub(super) trait ReadAndSeek: Read + Seek {}
impl<T: Read + Seek> ReadAndSeek for T {}

impl Source {
    /// Readers of one file share its position, so each use starts with a seek.
    fn reader(&self) -> Box<dyn ReadAndSeek + '_> {
        match self {
            Self::File(file) => Box::new(file),
            Self::Blob(bytes) => Box::new(Cursor::new(bytes)),
        }
    }

    pub fn length(&self) -> io::Result<u64> {
        self.reader().seek(SeekFrom::End(0))
    }

    pub fn part(&self, range: Range<u64>) -> io::Result<impl Read> {
        let mut reader = self.reader();
        reader.seek(SeekFrom::Start(range.start))?;
        Ok(reader.take(range.end - range.start))
    }

    fn fill(&self, offset: u64, buffer: &mut [u8]) -> Result<(), Failed> {
        let range = offset..offset.saturating_add(buffer.len() as u64);
        self.part(range)
            .and_then(|mut part| part.read_exact(buffer))
            .map_err(|error| Failed::io("zip archive is corrupt", error))
    }

    pub fn array<const N: usize>(&self, offset: u64) -> Result<[u8; N], Failed> {
        let mut bytes = [0; N];
        self.fill(offset, &mut bytes).map(|()| bytes)
    }

    /// The comment on the whole archive.
    pub fn comment(&self) -> Vec<u8> {
        let archive = zip::ZipArchive::new(BufReader::new(self.reader()));
        archive
            .map(|archive| archive.comment().to_vec())
            .unwrap_or_default()
    }
}

pub(super) struct Member {
    pub entry: Entry,
    pub source: Rc<Source>,
    _room: Reservation,
}

/// Every member in the order of the directory, repeated names included.
pub(super) fn members(guard: &Arc<Guard>, source: &Rc<Source>) -> Result<Vec<Rc<Member>>, Failed> {
    if matches!(**source, Source::File(_)) && source.length()? == 0 {
        return Ok(Vec::new());
    }
    let reader = BufReader::with_capacity(HEADER_BUFFER, source.reader());
    let mut archive = ZipIterable::try_new(reader, Config::default()).map_err(|_| {
        let message = "cannot find end of central directory record";
        Failed::new(FailureKind::Input, message)
    })?;
    let mut members = Vec::new();
    for found in archive.files().map_err(corrupt)? {
        guard.check()?;
        let found = found.map_err(corrupt)?;
        let start = found.central_header_start();
        let mut entry = Entry::parse(&source.array(start)?, |length| {
            let mut texts = vec![0; length];
            source
                .fill(start + CENTRAL_HEADER_LENGTH as u64, &mut texts)
                .map(|()| texts)
        })?;
        // These may come from a zip64 field, and the offset counts anything before the archive.
        (entry.size, entry.packed_size, entry.offset) =
            (found.size(), found.compressed_size(), found.header_start());
        members.push(Member::new(guard, entry, source)?);
    }
    Ok(members)
}

fn corrupt(cause: impl std::fmt::Display) -> Failed {
    let message = format!("zip archive is corrupt: {cause}");
    Failed::new(FailureKind::Input, message)
}

impl Member {
    pub fn new(guard: &Arc<Guard>, entry: Entry, source: &Rc<Source>) -> Result<Rc<Self>, Failed> {
        let _room = guard.reserve(entry.footprint())?;
        Ok(Rc::new(Self {
            entry,
            source: Rc::clone(source),
            _room,
        }))
    }

    fn damaged(&self, fault: &str) -> Failed {
        let name = String::from_utf8_lossy(&self.entry.name);
        corrupt(format!("\"{name}\" {fault}"))
    }

    /// Where the packed contents lie, and the version that the local header asks for.
    fn locate(&self) -> Result<(Range<u64>, u16), Failed> {
        let header: [u8; LOCAL_HEADER_LENGTH] = self.source.array(self.entry.offset)?;
        let mut fields = header
            .strip_prefix(LOCAL_SIGNATURE)
            .ok_or_else(|| self.damaged("has no header"))?;
        let mut lengths = &header[LOCAL_HEADER_LENGTH - 4..];
        let texts = u64::from(lengths.get_u16_le()) + u64::from(lengths.get_u16_le());
        let start = self.entry.offset + LOCAL_HEADER_LENGTH as u64 + texts;
        let end = start.saturating_add(self.entry.packed_size);
        if end > self.source.length()? {
            return Err(self.damaged("is cut short"));
        }
        Ok((start..end, fields.get_u16_le()))
    }

    /// All that belongs to the member outside the directory: header, contents and descriptor.
    pub fn extent(&self) -> Result<Range<u64>, Failed> {
        let (Range { mut end, .. }, version) = self.locate()?;
        if self.entry.has_descriptor() {
            let has_signature = self.source.array(end)? == DESCRIPTOR_SIGNATURE;
            end += if has_signature { 4 } else { 0 };
            end += if version >= ZIP64_VERSION { 20 } else { 12 };
        }
        Ok(self.entry.offset..end)
    }

    fn is_folder(&self) -> bool {
        self.entry.size == 0
            && (self.entry.mode().kind() == Kind::Folder || self.entry.name.ends_with(b"/"))
    }

    /// The contents as stored. A folder has none.
    pub fn packed(&self, guard: &Arc<Guard>) -> Result<Option<Vec<u8>>, Failed> {
        if self.is_folder() {
            return Ok(None);
        }
        let part = self.source.part(self.locate()?.0)?;
        read_value(guard, part, self.entry.packed_size).map(Some)
    }

    /// The contents, checked. `None` for a folder, and for a member that is encrypted or
    /// compressed by another method.
    pub fn contents(&self, guard: &Arc<Guard>) -> Result<Option<Vec<u8>>, Failed> {
        let (method, size) = (self.entry.method, self.entry.size);
        if self.entry.is_encrypted() || !matches!(method, STORED | DEFLATED) {
            return Ok(None);
        }
        let Some(mut contents) = self.packed(guard)? else {
            return Ok(None);
        };
        if method == DEFLATED && size == 0 {
            contents.clear();
        } else if method == DEFLATED {
            let _packed = guard.reserve(contents.len())?;
            let unpacked = unpack(guard, &contents, size, Framing::Raw);
            contents = unpacked
                .map_err(|failed| failed.reworded(self.damaged("cannot be inflated").message()))?;
        }
        if crc32fast::hash(&contents) != self.entry.crc {
            return Err(self.damaged("fails its checksum"));
        }
        Ok(Some(contents))
    }
}
