//! Checks a Parquet file before the library reads it. The library recurses through the schema
//! without a limit, and trusts the size that each page declares.

use std::io::{self, Read};

use parquet::basic::Compression;
use parquet::file::metadata::ColumnChunkMetaData;

use super::reader::KIND;
use super::thrift::{FALSE, Thrift};
use crate::error::Failed;
use crate::formats::content::Content;
use crate::formats::reader::unreadable;

const MAX_SCHEMA_DEPTH: usize = 100;
/// A page's header is short, unless it has statistics of long values.
const HEADER_BYTES: [u64; 3] = [256, 64 << 10, 16 << 20];

const SCHEMA_FIELD: i64 = 2;
const CHILD_COUNT_FIELD: i64 = 5;
const UNPACKED_SIZE_FIELD: i64 = 2;
const PACKED_SIZE_FIELD: i64 = 3;
const VERSION_2_FIELD: i64 = 8;
const LEVEL_SIZE_FIELDS: [i64; 2] = [5, 6];
const IS_PACKED_FIELD: i64 = 7;

pub(crate) fn check_footer(content: &Content) -> Result<(), Failed> {
    let end = content.size.saturating_sub(8);
    let [a, b, c, d, b'P', b'A', b'R', b'1'] = content.bytes_at(end, 8)?[..] else {
        return Err(unreadable(
            content,
            KIND,
            "its footer is missing or encrypted",
        ));
    };
    let length = u64::from(u32::from_le_bytes([a, b, c, d])).min(end);
    let _memory = content.guard.reserve(length as usize)?;
    let footer = content.bytes_at(end - length, length)?;
    let fault = match schema_depth(&mut Thrift(&footer)) {
        Some(..=MAX_SCHEMA_DEPTH) => return Ok(()),
        Some(_) => format!("its columns nest more than {MAX_SCHEMA_DEPTH} deep"),
        None => "its footer is damaged".to_owned(),
    };
    Err(unreadable(content, KIND, fault))
}

/// The footer has the schema as a flat list.
fn schema_depth(footer: &mut Thrift) -> Option<usize> {
    let mut deepest = 0;
    footer.fields(|thrift, id, kind| {
        if id != SCHEMA_FIELD {
            return thrift.skip(kind, 0);
        }
        // For each open group, how many of its children are still to come.
        let mut open: Vec<i64> = Vec::new();
        for _ in 0..thrift.list()?.0 {
            open.last_mut().into_iter().for_each(|left| *left -= 1);
            open.push(child_count(thrift)?);
            deepest = deepest.max(open.len());
            while open.pop_if(|left| *left <= 0).is_some() {}
        }
        Some(())
    })?;
    Some(deepest)
}

fn child_count(element: &mut Thrift) -> Option<i64> {
    let mut count = 0;
    element.fields(|thrift, id, kind| match id {
        CHILD_COUNT_FIELD => (thrift.integer()).map(|value| count = i64::from(value as i32)),
        _ => thrift.skip(kind, 0),
    })?;
    Some(count)
}

/// Refuses a decompression bomb by the sizes in the page headers, since the footer may lie. Returns
/// the unpacked size of the largest column chunk.
pub(crate) fn check_pages<'a>(
    content: &Content,
    chunks: impl Iterator<Item = &'a ColumnChunkMetaData>,
) -> Result<usize, Failed> {
    let (mut total, mut largest) = (0, 0);
    for chunk in chunks {
        let ((mut at, length), before) = (chunk.byte_range(), total);
        let end = at.saturating_add(length);
        while at < end {
            let page = Page::at(content, at)?;
            total += page.unpacked;
            content.check_expansion(total)?;
            if matches!(chunk.compression(), Compression::BROTLI(_)) {
                page.check_brotli(content, at)?;
            }
            at += page.header + page.packed;
        }
        largest = largest.max(total - before);
    }
    Ok(largest as usize)
}

/// The sizes of a page, in bytes.
#[derive(Default)]
struct Page {
    header: u64,
    packed: u64,
    unpacked: u64,
    /// The part at the start of the data that is not packed.
    plain: u64,
}

impl Page {
    fn at(content: &Content, at: u64) -> Result<Page, Failed> {
        for most in HEADER_BYTES {
            if let Some(page) = Page::parse(&content.bytes_at(at, most)?) {
                return Ok(page);
            }
        }
        Err(unreadable(content, KIND, "the header of a page is damaged"))
    }

    fn parse(bytes: &[u8]) -> Option<Page> {
        let (mut thrift, mut page) = (Thrift(bytes), Page::default());
        thrift.fields(|thrift, id, kind| match id {
            UNPACKED_SIZE_FIELD => size(thrift).map(|size| page.unpacked = size),
            PACKED_SIZE_FIELD => size(thrift).map(|size| page.packed = size),
            VERSION_2_FIELD => plain_size(thrift).map(|size| page.plain = size),
            _ => thrift.skip(kind, 0),
        })?;
        page.header = (bytes.len() - thrift.0.len()) as u64;
        Some(page)
    }

    /// The library unpacks Brotli to its end whatever the page declares, and a few kilobytes of it
    /// can fill any memory.
    fn check_brotli(&self, content: &Content, at: u64) -> Result<(), Failed> {
        if self.plain >= self.packed {
            return Ok(());
        }
        let packed = content.reader(at + self.header + self.plain);
        let unpacked = brotli::Decompressor::new(packed.take(self.packed - self.plain), 4096);
        match io::copy(&mut unpacked.take(self.unpacked + 1), &mut io::sink()) {
            Ok(size) if size <= self.unpacked => Ok(()),
            Ok(_) => Err(unreadable(
                content,
                KIND,
                "a page is larger than it declares",
            )),
            Err(error) => Err(unreadable(content, KIND, error)),
        }
    }
}

fn size(thrift: &mut Thrift) -> Option<u64> {
    u32::try_from(thrift.integer()?).ok().map(u64::from)
}

/// In a page of the second version the levels are never packed, and the values need not be.
fn plain_size(header: &mut Thrift) -> Option<u64> {
    let (mut levels, mut is_packed) = ([0; 2], true);
    header.fields(|thrift, id, kind| {
        match LEVEL_SIZE_FIELDS.iter().position(|&field| field == id) {
            Some(index) => levels[index] = size(thrift)?,
            None if id == IS_PACKED_FIELD => is_packed = kind != FALSE,
            None => thrift.skip(kind, 0)?,
        }
        Some(())
    })?;
    Some(if is_packed {
        levels[0] + levels[1]
    } else {
        u64::MAX
    })
}
