//! One b-tree page: its cells as its directory lists them, and those that can be found without it.

use super::record::{consistent_field_count, varint};

/// Page 1 starts with the header of the file.
const FILE_HEADER_SIZE: usize = 100;

/// Carving tries every offset, so it reads no longer a record header than this.
const LONGEST_CARVED_HEADER: usize = 512;

/// What a b-tree is keyed by. A `WITHOUT ROWID` table is stored as an index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TreeKind {
    Table,
    Index,
}

/// A cell that holds a row.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cell {
    pub rowid: Option<i64>,
    /// The size of the whole payload.
    pub size: u64,
    /// Where the part of the payload that is on this page starts and ends.
    pub local: (usize, usize),
    /// The page that holds the next part, or 0.
    pub overflow: u32,
    start: usize,
    end: usize,
}

#[derive(Debug, Default)]
pub(super) struct Page {
    /// `None` when this is no b-tree page.
    pub kind: Option<TreeKind>,
    pub cells: Vec<Cell>,
    pub children: Vec<u32>,
    /// Whether cells and free space account for every byte of the content area.
    pub sound: bool,
}

pub(super) fn u16_at(bytes: &[u8], offset: usize) -> Option<usize> {
    let pair = bytes.get(offset..)?.first_chunk()?;
    Some(u16::from_be_bytes(*pair).into())
}

pub(super) fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.get(offset..)?.first_chunk()?))
}

impl Page {
    /// Reads page `number`. `bytes` is its usable part, without the reserved bytes at its end.
    pub fn parse(number: u32, bytes: &[u8]) -> Self {
        let header = header_offset(number);
        let (kind, interior) = match bytes.get(header) {
            Some(2) => (TreeKind::Index, true),
            Some(5) => (TreeKind::Table, true),
            Some(10) => (TreeKind::Index, false),
            Some(13) => (TreeKind::Table, false),
            _ => return Self::default(),
        };
        let mut page = Self {
            kind: Some(kind),
            ..Self::default()
        };
        let directory = header + if interior { 12 } else { 8 };
        let offsets = cell_offsets(bytes, directory, u16_at(bytes, header + 3).unwrap_or(0));
        let mut used = 0;
        for offset in offsets {
            used += page.add(bytes, offset, kind, interior).unwrap_or(0);
            // Cells can only add up to more than the page by overlapping.
            if used > 4 * bytes.len() {
                break;
            }
        }
        if interior {
            page.children.extend(u32_at(bytes, header + 8));
        }
        page.sound = space_for_cells(bytes, header) == Some(used);
        page
    }

    /// Whether the page is sound. Most garbage is turned away by its header alone.
    pub fn is_sound(number: u32, bytes: &[u8]) -> bool {
        let header = header_offset(number);
        let counts = u16_at(bytes, header + 3).zip(space_for_cells(bytes, header));
        counts.is_some_and(|(cells, space)| 4 * cells <= space) && Self::parse(number, bytes).sound
    }

    /// Adds the cell at `offset`, and returns the room that it takes.
    fn add(&mut self, bytes: &[u8], offset: usize, kind: TreeKind, inner: bool) -> Option<usize> {
        let mut start = offset;
        if inner {
            self.children.push(u32_at(bytes, offset)?);
            start += 4;
            if kind == TreeKind::Table {
                return Some(4 + varint(bytes.get(start..)?)?.1);
            }
        }
        let cell = Cell::parse(bytes, start, kind)?;
        self.cells.push(cell);
        Some((cell.end - offset).max(4))
    }

    /// Searches the bytes that no listed cell covers for whole records of `fields` fields.
    pub fn carve(&self, bytes: &[u8], kind: TreeKind, fields: usize) -> Vec<Cell> {
        let mut listed = vec![false; bytes.len()];
        let whole = |cell: &&Cell| cell.field_count(bytes).is_some();
        for cell in self.cells.iter().filter(whole) {
            listed[cell.start..cell.end.min(bytes.len())].fill(true);
        }
        let mut found = Vec::new();
        let mut offset = 0;
        while offset < bytes.len() {
            let cell = Cell::parse(bytes, offset, kind).filter(|cell| {
                !listed[offset]
                    && cell.end <= bytes.len()
                    && cell.field_count(bytes) == Some(fields)
            });
            offset = cell.map_or(offset + 1, |cell| cell.end);
            found.extend(cell);
        }
        found
    }
}

impl Cell {
    fn parse(bytes: &[u8], start: usize, kind: TreeKind) -> Option<Self> {
        let (size, length) = varint(bytes.get(start..)?)?;
        if !(2..=i32::MAX as u64).contains(&size) {
            return None;
        }
        let mut payload = start + length;
        let mut rowid = None;
        if kind == TreeKind::Table {
            let (key, length) = varint(&bytes[payload..])?;
            rowid = Some(key.cast_signed());
            payload += length;
        }
        let local = local_size(size as usize, bytes.len(), kind);
        let spills = local as u64 != size;
        let local_end = payload + local;
        Some(Self {
            rowid,
            size,
            local: (payload, local_end.min(bytes.len())),
            overflow: u32_at(bytes, local_end).filter(|_| spills).unwrap_or(0),
            start,
            end: local_end + if spills { 4 } else { 0 },
        })
    }

    /// The number of fields, if the record agrees with the cell about its size.
    pub fn field_count(&self, bytes: &[u8]) -> Option<usize> {
        let local = &bytes[self.local.0..self.local.1];
        consistent_field_count(&local[..local.len().min(LONGEST_CARVED_HEADER)], self.size)
    }
}

fn header_offset(number: u32) -> usize {
    if number == 1 { FILE_HEADER_SIZE } else { 0 }
}

/// How much of a payload the file format keeps on the b-tree page.
fn local_size(size: usize, usable: usize, kind: TreeKind) -> usize {
    let most = match kind {
        TreeKind::Table => usable - 35,
        TreeKind::Index => (usable - 12) * 64 / 255 - 23,
    };
    if size <= most {
        return size;
    }
    let least = (usable - 12) * 32 / 255 - 23;
    let filling = least + (size - least) % (usable - 4);
    if filling <= most { filling } else { least }
}

/// The distinct offsets in a page's directory that lie on the page.
fn cell_offsets(bytes: &[u8], directory: usize, count: usize) -> Vec<usize> {
    let mut seen = vec![false; bytes.len()];
    (0..count)
        .map_while(|index| u16_at(bytes, directory + 2 * index))
        .filter(|&offset| {
            (directory..bytes.len()).contains(&offset)
                && !std::mem::replace(&mut seen[offset], true)
        })
        .collect()
}

/// The size of the content area less its free blocks and fragments, as the page's header has it.
fn space_for_cells(bytes: &[u8], header: usize) -> Option<usize> {
    let content = match u16_at(bytes, header + 5)? {
        0 => 65_536,
        offset => offset,
    };
    let fragments = usize::from(*bytes.get(header + 7)?);
    let mut space = bytes.len().checked_sub(content + fragments)?;
    let mut block = u16_at(bytes, header + 1)?;
    while block != 0 {
        space = space.checked_sub(u16_at(bytes, block + 2)?)?;
        block = u16_at(bytes, block).filter(|&next| next == 0 || next > block)?;
    }
    Some(space)
}
