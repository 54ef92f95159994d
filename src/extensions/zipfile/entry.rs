//! One entry of a zip file's central directory.
//!
//! The zip crate finds the entries. Their fields are read and written here because `zipfile_cds`
//! shows them raw, and because a member must be copied with any name, mode or method it has.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::{Buf, BufMut};
use chrono::{DateTime, Datelike, Days, Months, NaiveDate, NaiveTime, Timelike};

use crate::engine::extend::fault;
use crate::error::Failed;
use crate::extensions::compression::{Framing, pack};
use crate::files::tree::Mode;
use crate::guard::Guard;

pub(super) const STORED: u16 = 0;
pub(super) const DEFLATED: u16 = 8;
pub(super) const CENTRAL_HEADER_LENGTH: usize = 46;
pub(super) const LOCAL_HEADER_LENGTH: usize = 30;
pub(super) const LOCAL_SIGNATURE: &[u8] = b"PK\x03\x04";
/// The version that brought sizes and offsets of 64 bits.
pub(super) const ZIP64_VERSION: u16 = 45;
const CENTRAL_SIGNATURE: &[u8] = b"PK\x01\x02";
const MADE_BY_UNIX: u16 = 3 << 8 | 30;
const DEFLATE_VERSION: u16 = 20;
const ENCRYPTED: u16 = 1;
const HAS_DESCRIPTOR: u16 = 1 << 3;
const UTF8_NAME: u16 = 1 << 11;
const ZIP64_FIELD: u16 = 0x0001;
const TIMESTAMP_FIELD: u16 = 0x5455;
const DOS_EPOCH: i32 = 1980;

#[derive(Default)]
pub(super) struct Entry {
    made_by: u16,
    needs: u16,
    flags: u16,
    pub method: u16,
    time: u16,
    date: u16,
    pub crc: u32,
    pub packed_size: u64,
    pub size: u64,
    disk: u16,
    internal: u16,
    external: u32,
    /// Where the member's local header is.
    pub offset: u64,
    pub name: Vec<u8>,
    extra: Vec<u8>,
    comment: Vec<u8>,
}

/// A member that is about to be added. One without contents is a folder.
pub(super) struct NewMember<'a> {
    pub name: Vec<u8>,
    pub mode: Mode,
    pub modified: u32,
    pub contents: Option<&'a [u8]>,
    /// `None` is whichever is smaller.
    pub method: Option<u16>,
}

impl Entry {
    /// Parses a central header. `more` reads the given number of bytes that follow it.
    pub fn parse(
        header: &[u8; CENTRAL_HEADER_LENGTH],
        more: impl FnOnce(usize) -> Result<Vec<u8>, Failed>,
    ) -> Result<Self, Failed> {
        let mut fields = &header[CENTRAL_SIGNATURE.len()..];
        // The fields are read in the order in which the header stores them.
        let mut entry = Self {
            made_by: fields.get_u16_le(),
            needs: fields.get_u16_le(),
            flags: fields.get_u16_le(),
            method: fields.get_u16_le(),
            time: fields.get_u16_le(),
            date: fields.get_u16_le(),
            crc: fields.get_u32_le(),
            packed_size: fields.get_u32_le().into(),
            size: fields.get_u32_le().into(),
            ..Self::default()
        };
        let [name, extra, comment] = [(); 3].map(|()| usize::from(fields.get_u16_le()));
        (entry.disk, entry.internal) = (fields.get_u16_le(), fields.get_u16_le());
        (entry.external, entry.offset) = (fields.get_u32_le(), fields.get_u32_le().into());
        entry.name = more(name + extra + comment)?;
        entry.comment = entry.name.split_off(name + extra);
        entry.extra = entry.name.split_off(name);
        Ok(entry)
    }

    /// The entry for a new member, and its compressed contents.
    pub fn pack<'a>(
        guard: &Arc<Guard>,
        new_member: NewMember<'a>,
    ) -> Result<(Self, Cow<'a, [u8]>), Failed> {
        if u16::try_from(new_member.name.len()).is_err() {
            return Err(fault("zipfile: a name is longer than 65535 bytes"));
        }
        let plain = new_member.contents.unwrap_or_default();
        let (mut method, mut packed) = (STORED, Cow::Borrowed(plain));
        if new_member.contents.is_some() && new_member.method != Some(STORED) {
            let deflated = pack(guard, plain, Framing::Raw)?;
            if new_member.method.is_some() || deflated.len() < plain.len() {
                (method, packed) = (DEFLATED, Cow::Owned(deflated));
            }
        }
        let mut extra = Vec::new();
        let timestamp = [&[1][..], &new_member.modified.to_le_bytes()].concat();
        put_field(&mut extra, TIMESTAMP_FIELD, &timestamp);
        let is_utf8 = str::from_utf8(&new_member.name).is_ok();
        let (date, time) = dos_time(new_member.modified).unwrap_or_default();
        let entry = Self {
            made_by: MADE_BY_UNIX,
            needs: DEFLATE_VERSION,
            flags: if is_utf8 { UTF8_NAME } else { 0 },
            method,
            time,
            date,
            crc: crc32fast::hash(plain),
            packed_size: packed.len() as u64,
            size: plain.len() as u64,
            external: new_member.mode.0 << 16,
            name: new_member.name,
            extra,
            ..Self::default()
        };
        Ok((entry, packed))
    }

    pub fn mode(&self) -> Mode {
        Mode(self.external >> 16)
    }

    pub fn is_encrypted(&self) -> bool {
        self.flags & ENCRYPTED != 0
    }

    /// Whether a data descriptor, with the sizes and the checksum, follows the contents.
    pub fn has_descriptor(&self) -> bool {
        self.flags & HAS_DESCRIPTOR != 0
    }

    /// The memory that the entry takes.
    pub fn footprint(&self) -> usize {
        size_of::<Self>() + self.name.len() + self.extra.len() + self.comment.len()
    }

    /// Seconds since 1970: exact where a timestamp was stored, else the DOS time taken as UTC.
    pub fn modified(&self) -> i64 {
        let stamp = self.extra_fields().find_map(|field| match field {
            (TIMESTAMP_FIELD, &[flags, a, b, c, d, ..]) if flags & 1 != 0 => {
                Some(u32::from_le_bytes([a, b, c, d]).into())
            }
            _ => None,
        });
        stamp
            .or_else(|| unix_time(self.date, self.time))
            .unwrap_or_default()
    }

    fn extra_fields(&self) -> impl Iterator<Item = (u16, &[u8])> {
        let mut rest = &self.extra[..];
        std::iter::from_fn(move || {
            let (id, length) = (rest.try_get_u16_le().ok()?, rest.try_get_u16_le().ok()?);
            Some((id, rest.split_off(..usize::from(length))?))
        })
    }

    /// The fields that the local and the central header share.
    fn put_shared(&self, out: &mut Vec<u8>, extra: &[u8]) {
        for field in [self.needs, self.flags, self.method, self.time, self.date] {
            out.put_u16_le(field);
        }
        for field in [self.crc, narrow(self.packed_size), narrow(self.size)] {
            out.put_u32_le(field);
        }
        out.put_u16_le(self.name.len() as u16);
        out.put_u16_le(extra.len() as u16);
    }

    /// For an entry that `pack` made.
    pub fn local_header(&self) -> Vec<u8> {
        let mut out = LOCAL_SIGNATURE.to_vec();
        self.put_shared(&mut out, &self.extra);
        [&out[..], &self.name, &self.extra].concat()
    }

    /// Appends the central header, for the member as it now lies at `offset`.
    pub fn put_central_header(&self, out: &mut Vec<u8>, offset: u64) -> Result<(), Failed> {
        let mut extra = Vec::new();
        let wide = [self.size, self.packed_size, offset]
            .into_iter()
            .filter(|&field| narrow(field) == u32::MAX);
        let wide: Vec<u8> = wide.flat_map(u64::to_le_bytes).collect();
        if !wide.is_empty() {
            put_field(&mut extra, ZIP64_FIELD, &wide);
        }
        for (id, value) in self.extra_fields().filter(|(id, _)| *id != ZIP64_FIELD) {
            put_field(&mut extra, id, value);
        }
        u16::try_from(extra.len())
            .map_err(|_| fault("zipfile: a member has too many extra fields"))?;
        out.extend(CENTRAL_SIGNATURE);
        out.put_u16_le(self.made_by);
        self.put_shared(out, &extra);
        for field in [self.comment.len() as u16, 0, self.internal] {
            out.put_u16_le(field);
        }
        out.put_u32_le(self.external);
        out.put_u32_le(narrow(offset));
        out.extend([&self.name[..], &extra, &self.comment].concat());
        Ok(())
    }

    /// The JSON object of `zipfile_cds`.
    pub fn describe(&self) -> String {
        let fields: [(&str, u64); 16] = [
            ("version-made-by", self.made_by.into()),
            ("version-to-extract", self.needs.into()),
            ("flags", self.flags.into()),
            ("compression", self.method.into()),
            ("time", self.time.into()),
            ("date", self.date.into()),
            ("crc32", self.crc.into()),
            ("compressed-size", self.packed_size),
            ("uncompressed-size", self.size),
            ("file-name-length", self.name.len() as u64),
            ("extra-field-length", self.extra.len() as u64),
            ("file-comment-length", self.comment.len() as u64),
            ("disk-number-start", self.disk.into()),
            ("internal-attr", self.internal.into()),
            ("external-attr", self.external.into()),
            ("offset", self.offset),
        ];
        let fields = fields.map(|(name, value)| format!("\"{name}\" : {value}"));
        format!("{{{} }}", fields.join(", "))
    }
}

/// A 32-bit field, where all ones means that a zip64 record holds the value.
pub(super) fn narrow(value: u64) -> u32 {
    value.try_into().unwrap_or(u32::MAX)
}

fn put_field(extra: &mut Vec<u8>, id: u16, value: &[u8]) {
    extra.put_u16_le(id);
    extra.put_u16_le(value.len() as u16);
    extra.extend(value);
}

fn dos_time(seconds: u32) -> Option<(u16, u16)> {
    let at = DateTime::from_timestamp(seconds.into(), 0)?;
    let year = u32::try_from(at.year() - DOS_EPOCH).ok()?;
    let date = year << 9 | at.month() << 5 | at.day();
    let time = at.hour() << 11 | at.minute() << 5 | (at.second() / 2);
    Some((date as u16, time as u16))
}

/// Counts from the previous December, so that a month or a day of 0 still gives a time.
fn unix_time(date: u16, time: u16) -> Option<i64> {
    let december = NaiveDate::from_ymd_opt(DOS_EPOCH - 1 + i32::from(date >> 9), 12, 1)?;
    let day = december + Months::new((date >> 5 & 15).into()) + Days::new((date & 31).into())
        - Days::new(1);
    let time = i64::from(time);
    let seconds = (time >> 11) * 3600 + (time >> 5 & 63) * 60 + (time & 31) * 2;
    Some(day.and_time(NaiveTime::MIN).and_utc().timestamp() + seconds)
}
