//! Follows the links between pages, of which none can be trusted.

use std::collections::HashSet;
use std::sync::Arc;

use super::layout::Layout;
use super::page::{Cell, Page, TreeKind, u32_at};
use crate::engine::inspect::Image;
use crate::error::Failed;
use crate::guard::{Guard, Reservation};

/// A sound file links to each page once. Allowing a few more links keeps a stray pointer from
/// taking a page away from its owner, and still bounds the work by the size of the file.
const MOST_VISITS: u8 = 8;

/// What the reader keeps for each page, at most.
const BYTES_PER_PAGE: u64 = 32;

/// A page of a b-tree, with its bytes.
pub(super) struct Node {
    pub number: u32,
    pub page: Page,
    pub bytes: Vec<u8>,
}

/// A walk over one b-tree, depth first and from left to right.
pub(super) struct Walk {
    kind: TreeKind,
    pending: Vec<u32>,
    seen: HashSet<u32>,
    broken: bool,
}

impl Walk {
    pub fn new(root: u32, kind: TreeKind) -> Self {
        Self {
            kind,
            pending: vec![root],
            seen: HashSet::from([root]),
            broken: false,
        }
    }

    /// Whether a link has led nowhere, back into the tree, or into a tree of another kind.
    pub fn is_broken(&self) -> bool {
        self.broken
    }
}

pub(super) struct Reader<'a> {
    image: &'a mut dyn Image,
    pub guard: &'a Arc<Guard>,
    layout: Layout,
    /// How often each page has been reached. Entry 0 stands for no page.
    visits: Vec<u8>,
    _memory: Reservation,
    payload_memory: Reservation,
}

impl<'a> Reader<'a> {
    pub fn new(
        image: &'a mut dyn Image,
        layout: Layout,
        guard: &'a Arc<Guard>,
    ) -> Result<Self, Failed> {
        let pages = image.size().div_ceil(layout.page_size as u64);
        let pages = pages.min(u64::from(u32::MAX - 1));
        let memory = guard.reserve((pages * BYTES_PER_PAGE) as usize)?;
        Ok(Self {
            image,
            guard,
            layout,
            visits: vec![0; pages as usize + 1],
            _memory: memory,
            payload_memory: guard.empty_reservation(),
        })
    }

    pub fn page_count(&self) -> u32 {
        (self.visits.len() - 1) as u32
    }

    pub fn holds(&self, number: u32) -> bool {
        (1..=self.page_count()).contains(&number)
    }

    pub fn is_reached(&self, number: u32) -> bool {
        self.visits[number as usize] > 0
    }

    /// Counts a visit to a page. False if there is no such page, or it has had too many.
    pub fn visit(&mut self, number: u32) -> bool {
        let allowed = self.holds(number) && self.visits[number as usize] < MOST_VISITS;
        if allowed {
            self.visits[number as usize] += 1;
        }
        allowed
    }

    pub fn bytes(&mut self, number: u32) -> Result<Vec<u8>, Failed> {
        self.guard.check()?;
        let mut bytes = vec![0; self.layout.usable];
        let offset = u64::from(number - 1) * self.layout.page_size as u64;
        self.image.read_at(offset, &mut bytes)?;
        Ok(bytes)
    }

    pub fn node(&mut self, number: u32) -> Result<Node, Failed> {
        let bytes = self.bytes(number)?;
        let page = Page::parse(number, &bytes);
        Ok(Node {
            number,
            page,
            bytes,
        })
    }

    /// The next page of the walk. One that is no b-tree page at all comes without cells.
    pub fn next(&mut self, walk: &mut Walk) -> Result<Option<Node>, Failed> {
        while let Some(number) = walk.pending.pop() {
            if !self.holds(number) {
                continue;
            }
            let node = self.node(number)?;
            let foreign = node.page.sound && node.page.kind != Some(walk.kind);
            if foreign || !self.visit(number) {
                walk.broken = true;
                continue;
            }
            for &child in node.page.children.iter().rev() {
                if child > 1 && self.holds(child) && walk.seen.insert(child) {
                    walk.pending.push(child);
                } else {
                    walk.broken = true;
                }
            }
            return Ok(Some(node));
        }
        Ok(None)
    }

    /// As much of a cell's payload as its chain of overflow pages still leads to.
    pub fn payload(&mut self, page: &[u8], cell: &Cell) -> Result<Vec<u8>, Failed> {
        let mut payload = page[cell.local.0..cell.local.1].to_vec();
        let mut next = cell.overflow;
        if next == 0 {
            return Ok(payload);
        }
        let size = cell.size.min(self.image.size()) as usize;
        let mut seen = HashSet::new();
        while payload.len() < size && self.holds(next) && seen.insert(next) {
            // A chain that strays into a b-tree page must not hide that page's rows.
            let node = self.node(next)?;
            if node.page.sound || !self.visit(next) {
                break;
            }
            let part = &node.bytes[4..];
            // The payload is held twice more as the SQL that spells it.
            self.payload_memory
                .resize(3 * (payload.len() + part.len()))?;
            payload.extend_from_slice(&part[..part.len().min(size - payload.len())]);
            next = u32_at(&node.bytes, 0).unwrap_or(0);
        }
        Ok(payload)
    }

    /// The pages that the freelist which starts at `trunk` names.
    pub fn freelist(&mut self, mut trunk: u32) -> Result<HashSet<u32>, Failed> {
        let mut free = HashSet::new();
        while trunk > 1 && self.holds(trunk) && free.insert(trunk) {
            let bytes = self.bytes(trunk)?;
            let count = u32_at(&bytes, 4).unwrap_or(0) as usize;
            if count <= bytes.len() / 4 - 2 {
                let leaves = (0..count).filter_map(|index| u32_at(&bytes, 8 + 4 * index));
                free.extend(leaves.filter(|&leaf| self.holds(leaf)));
            }
            trunk = u32_at(&bytes, 0).unwrap_or(0);
        }
        Ok(free)
    }

    /// Whether an auto-vacuum file keeps a pointer map on this page.
    pub fn is_pointer_map(&self, number: u32) -> bool {
        let interval = (self.layout.usable / 5 + 1) as u32;
        number >= 2 && (number - 2).is_multiple_of(interval)
    }
}
