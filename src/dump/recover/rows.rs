//! Decides where each row goes: back into its table, or to the lost-and-found table.

use std::collections::{HashMap, HashSet};

use super::RecoverOptions;
use super::page::{Cell, TreeKind};
use super::reader::{Node, Reader, Walk};
use super::record::fields;
use super::schema::{Definition, Schema, Stage};
use super::script::{Origin, RecordLayout, Script};
use crate::error::Failed;
use crate::guard::Reservation;
use crate::schema::Rowid;

/// Rows of one page that are bound for the lost-and-found table.
struct LostRow {
    origin: Origin,
    /// `None` is every cell that the page lists.
    cell: Option<Cell>,
}

/// The state of reading one table.
struct TableScan<'a> {
    layout: RecordLayout<'a>,
    root: u32,
    kind: TreeKind,
    last_rowid: Option<i64>,
    /// Damaged cells, with their pages. They come last, so as not to take a sound row's key.
    doubtful: Vec<(u32, Cell)>,
    doubtful_memory: Reservation,
}

impl TableScan<'_> {
    /// Whether the rowids around `cell` are in order and its own does not lie between them.
    fn is_misplaced(&self, cell: &Cell, next: Option<&Cell>) -> bool {
        let (before, after) = (self.last_rowid, next.and_then(|next| next.rowid));
        let precedes = |a: Option<i64>, b: Option<i64>| a.zip(b).is_none_or(|(a, b)| a < b);
        precedes(before, after) && !(precedes(before, cell.rowid) && precedes(cell.rowid, after))
    }
}

pub(super) struct RowRouter<'a> {
    reader: Reader<'a>,
    pub script: Script<'a>,
    options: &'a RecoverOptions,
    lost: Vec<LostRow>,
    lost_memory: Reservation,
    /// The most fields that a lost row has.
    widest: usize,
    pages_done: u64,
}

impl<'a> RowRouter<'a> {
    pub fn new(reader: Reader<'a>, script: Script<'a>, options: &'a RecoverOptions) -> Self {
        Self {
            lost_memory: reader.guard.empty_reservation(),
            reader,
            script,
            options,
            lost: Vec::new(),
            widest: 0,
            pages_done: 0,
        }
    }

    pub fn fill(&mut self, definition: &Definition) -> Result<(), Failed> {
        let root = definition.object.root_page;
        let Some(table) = definition.table.as_ref().filter(|_| root > 1) else {
            return Ok(());
        };
        let kind = match table.rowid {
            Rowid::Absent => TreeKind::Index,
            _ => TreeKind::Table,
        };
        let mut scan = TableScan {
            layout: RecordLayout::new(table, self.options.keep_rowids),
            root,
            kind,
            last_rowid: None,
            doubtful: Vec::new(),
            doubtful_memory: self.reader.guard.empty_reservation(),
        };
        let mut must_empty = definition.stage == Stage::Counters;
        let mut walk = Walk::new(root, kind);
        while let Some(node) = self.reader.next(&mut walk)? {
            self.pages_done += 1;
            let pages = self.reader.page_count().into();
            self.reader.guard.report_progress(self.pages_done, pages);
            if must_empty && !node.page.cells.is_empty() {
                self.script.statement(b"DELETE FROM sqlite_sequence")?;
                must_empty = false;
            }
            self.fill_from(&node, &mut scan)?;
        }
        for group in scan.doubtful.chunk_by(|a, b| a.0 == b.0) {
            let bytes = self.reader.bytes(group[0].0)?;
            for (page, cell) in group {
                self.insert(&scan, *page, &bytes, cell)?;
            }
        }
        Ok(())
    }

    fn fill_from(&mut self, node: &Node, scan: &mut TableScan) -> Result<(), Failed> {
        let origin = Origin {
            root: scan.root,
            page: node.number,
        };
        let fields = scan.layout.field_count();
        let is_of_kind = node.page.kind == Some(scan.kind);
        let listed: &[Cell] = if is_of_kind { &node.page.cells } else { &[] };
        for (index, cell) in listed.iter().enumerate() {
            let is_misplaced = scan.is_misplaced(cell, listed.get(index + 1));
            if is_misplaced {
                // Its rowid may be another row's, and then the table will not take it.
                self.keep(origin, Some(*cell), fields)?;
            }
            if is_misplaced || !node.page.sound && cell.field_count(&node.bytes).is_none() {
                scan.doubtful_memory.make_room(&mut scan.doubtful, 1)?;
                scan.doubtful.push((node.number, *cell));
            } else {
                scan.last_rowid = cell.rowid;
                self.insert(scan, node.number, &node.bytes, cell)?;
            }
        }
        if !node.page.sound {
            // Such a record may be an old version of a row, so it does not go into the table.
            for cell in node.page.carve(&node.bytes, scan.kind, fields) {
                self.keep(origin, Some(cell), fields)?;
            }
        }
        Ok(())
    }

    fn insert(
        &mut self,
        scan: &TableScan,
        page: u32,
        bytes: &[u8],
        cell: &Cell,
    ) -> Result<(), Failed> {
        let payload = self.reader.payload(bytes, cell)?;
        let fields = fields(&payload);
        let is_accepted = !fields.is_empty() && scan.layout.accepts(&fields);
        if is_accepted {
            self.script.row(&scan.layout, cell.rowid, &fields)?;
        }
        if !is_accepted || fields.len() > scan.layout.field_count() {
            let root = scan.root;
            self.keep(Origin { root, page }, Some(*cell), fields.len())?;
        }
        Ok(())
    }

    fn keep(&mut self, origin: Origin, cell: Option<Cell>, fields: usize) -> Result<(), Failed> {
        if fields > 0 {
            self.widest = self.widest.max(fields);
            self.lost_memory.make_room(&mut self.lost, 1)?;
            self.lost.push(LostRow { origin, cell });
        }
        Ok(())
    }

    /// Marks the pages of indexes as reached: their entries are rebuilt from the tables.
    pub fn skip_indexes(&mut self, schema: &Schema) -> Result<(), Failed> {
        let indexes = schema.entries.iter().filter(|it| it.is_index);
        for index in indexes.filter(|it| it.root > 1) {
            let mut walk = Walk::new(index.root, TreeKind::Index);
            while self.reader.next(&mut walk)?.is_some() {}
        }
        Ok(())
    }

    /// Keeps the rows of every page that nothing has led to.
    pub fn gather_orphans(&mut self, ignored: &HashSet<u32>, has_maps: bool) -> Result<(), Failed> {
        let mut parents = HashMap::new();
        let first = self.lost.len();
        for page in 2..=self.reader.page_count() {
            let is_map = has_maps && self.reader.is_pointer_map(page);
            if self.reader.is_reached(page) || ignored.contains(&page) {
                continue;
            }
            let node = self.reader.node(page)?;
            if is_map && !node.page.sound {
                continue;
            }
            let children = node.page.children.iter().copied();
            let children = children.filter(|&child| self.reader.holds(child));
            parents.extend(children.map(|child| (child, page)));
            let mut widest = 0;
            for cell in &node.page.cells {
                widest = widest.max(fields(&self.reader.payload(&node.bytes, cell)?).len());
            }
            self.keep(Origin { root: page, page }, None, widest)?;
        }
        // No sound b-tree is deeper than this, and a damaged one may have cycles.
        const DEEPEST: usize = 20;
        for row in &mut self.lost[first..] {
            let page = row.origin.page;
            let ancestors = std::iter::successors(Some(page), |it| parents.get(it).copied());
            row.origin.root = ancestors.take(DEEPEST).last().unwrap_or(page);
        }
        Ok(())
    }

    pub fn write_lost(&mut self, table: &[u8]) -> Result<(), Failed> {
        if self.lost.is_empty() {
            return Ok(());
        }
        self.script.create_lost(table, self.widest)?;
        for group in self.lost.chunk_by(|a, b| a.origin.page == b.origin.page) {
            let node = self.reader.node(group[0].origin.page)?;
            for row in group {
                let cells = row.cell.as_ref().map(std::slice::from_ref);
                for cell in cells.unwrap_or(&node.page.cells) {
                    let payload = self.reader.payload(&node.bytes, cell)?;
                    let (fields, table) = (fields(&payload), (table, self.widest));
                    if !fields.is_empty() {
                        self.script
                            .lost_row(table, row.origin, cell.rowid, &fields)?;
                    }
                }
            }
        }
        Ok(())
    }
}
