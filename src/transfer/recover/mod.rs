//! `.recover`: reads the pages of a database file without the engine, and writes the SQL that
//! rebuilds whatever they still hold.
//!
//! Rows that a table's b-tree leads to go back into that table. All others go to a lost-and-found
//! table, with the page on which they were found.

mod layout;
mod page;
mod reader;
mod record;
mod schema;
mod script;

use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::sync::Arc;

use self::layout::{Header, Layout};
use self::page::{Cell, Family};
use self::reader::{Node, Reader, Walk};
use self::record::fields;
use self::schema::{Kind, Object, Schema};
use self::script::{Origin, Script, Target};
use crate::db::inspect::{Image, Sketch};
use crate::error::Failed;
use crate::guard::{Guard, Reservation};
use crate::sql::sql;

pub(crate) struct RecoverOptions {
    /// Leave out the pages on the freelist, which hold rows that were deleted.
    pub ignore_freelist: bool,
    /// The table for rows that belong to no known table. With an empty name they are left out.
    pub lost_and_found: Vec<u8>,
    /// Keep rowids that are not also an `INTEGER PRIMARY KEY`.
    pub keep_rowids: bool,
}

impl Default for RecoverOptions {
    fn default() -> Self {
        Self {
            ignore_freelist: false,
            lost_and_found: b"lost_and_found".to_vec(),
            keep_rowids: true,
        }
    }
}

/// Writes to `out` a script that rebuilds what `image` holds. A byte slice is an `Image`.
pub(crate) fn recover(
    image: &mut dyn Image,
    options: &RecoverOptions,
    guard: &Arc<Guard>,
    out: &mut dyn Write,
) -> Result<(), Failed> {
    let header = Header::read(image)?;
    let layout = Layout::detect(image, &header, guard)?;
    let mut reader = Reader::new(image, layout, guard)?;
    let free = reader.freelist(header.first_freelist_trunk())?;
    let mut schema = Schema::read(&mut reader)?;
    if schema.damaged {
        schema.adopt_orphans(&mut reader, |page| free.contains(&page))?;
    }
    let (objects, unusable) = schema.define(&Sketch::new(guard)?)?;

    let mut script = Script::new(out, guard, schema.encoding.unwrap_or(header.encoding()));
    script.begin(&header, layout)?;
    for name in unusable {
        script.note_unusable(name)?;
    }
    let (early, late) = objects.split_at(objects.partition_point(|it| it.kind < Kind::Index));
    early.iter().try_for_each(|object| script.create(object))?;

    let mut salvage = Salvage::new(reader, script, options);
    // Inserts move the autoincrement counters, so theirs is the last table to be filled.
    let (counters, tables): (Vec<_>, Vec<_>) =
        early.iter().partition(|it| it.kind == Kind::Sequence);
    for table in tables.into_iter().chain(counters) {
        salvage.fill(table)?;
    }
    if !options.lost_and_found.is_empty() {
        salvage.skip_indexes(&schema)?;
        let ignored = if options.ignore_freelist {
            free
        } else {
            HashSet::new()
        };
        salvage.gather_orphans(&ignored, header.auto_vacuum() != 0)?;
        salvage.write_lost(&free_name(&options.lost_and_found, &objects))?;
    }
    late.iter()
        .try_for_each(|object| salvage.script.create(object))?;
    salvage.script.end()
}

/// `wanted`, or if an object has that name, the first of `wanted_0`, `wanted_1`, ... that none has.
fn free_name(wanted: &[u8], objects: &[Object]) -> Vec<u8> {
    let mut name = wanted.to_vec();
    let mut number = 0;
    while objects.iter().any(|it| it.name.eq_ignore_ascii_case(&name)) {
        name = sql!(wanted, format!("_{number}"));
        number += 1;
    }
    name
}

/// Rows of one page that are bound for the lost-and-found table.
struct Stray {
    origin: Origin,
    /// `None` is every cell that the page lists.
    cell: Option<Cell>,
}

struct Salvage<'a> {
    reader: Reader<'a>,
    script: Script<'a>,
    options: &'a RecoverOptions,
    strays: Vec<Stray>,
    stray_memory: Reservation,
    /// The most fields that a stray row has.
    widest: usize,
    pages_done: u64,
}

impl<'a> Salvage<'a> {
    fn new(reader: Reader<'a>, script: Script<'a>, options: &'a RecoverOptions) -> Self {
        Self {
            stray_memory: reader.guard.empty_reservation(),
            reader,
            script,
            options,
            strays: Vec::new(),
            widest: 0,
            pages_done: 0,
        }
    }

    fn fill(&mut self, table: &Object) -> Result<(), Failed> {
        let Some(shape) = table.shape.as_ref().filter(|_| table.root > 1) else {
            return Ok(());
        };
        let family = match shape.clustered_key {
            Some(_) => Family::Index,
            None => Family::Table,
        };
        let target = Target::new(&table.name, shape, self.options.keep_rowids);
        let mut must_empty = table.kind == Kind::Sequence;
        let mut walk = Walk::new(table.root, family);
        while let Some(node) = self.reader.next(&mut walk)? {
            self.pages_done += 1;
            let pages = self.reader.page_count().into();
            self.reader.guard.report_progress(self.pages_done, pages);
            if must_empty && !node.page.cells.is_empty() {
                self.script.statement(b"DELETE FROM sqlite_sequence")?;
                must_empty = false;
            }
            self.fill_from(&node, &target, table.root, family)?;
        }
        Ok(())
    }

    fn fill_from(
        &mut self,
        node: &Node,
        target: &Target,
        root: u32,
        family: Family,
    ) -> Result<(), Failed> {
        let origin = Origin {
            root,
            page: node.number,
        };
        let listed = if node.page.family == Some(family) {
            &node.page.cells[..]
        } else {
            &[]
        };
        for cell in listed {
            let payload = self.reader.payload(&node.bytes, cell)?;
            let fields = fields(&payload);
            let accepted = !fields.is_empty() && target.accepts(&fields);
            if accepted {
                self.script.row(target, cell.rowid, &fields)?;
            }
            if !accepted || fields.len() > target.field_count() {
                self.keep(origin, Some(*cell), fields.len())?;
            }
        }
        if !node.page.sound {
            // Such a record may be an old version of a row, so it does not go into the table.
            for cell in node.page.carve(&node.bytes, family, target.field_count()) {
                self.keep(origin, Some(cell), target.field_count())?;
            }
        }
        Ok(())
    }

    fn keep(&mut self, origin: Origin, cell: Option<Cell>, fields: usize) -> Result<(), Failed> {
        if fields > 0 {
            self.widest = self.widest.max(fields);
            self.stray_memory.make_room(&mut self.strays, 1)?;
            self.strays.push(Stray { origin, cell });
        }
        Ok(())
    }

    /// Marks the pages of indexes as reached: their entries are rebuilt from the tables.
    fn skip_indexes(&mut self, schema: &Schema) -> Result<(), Failed> {
        for index in schema
            .entries
            .iter()
            .filter(|it| it.is_index && it.root > 1)
        {
            let mut walk = Walk::new(index.root, Family::Index);
            while self.reader.next(&mut walk)?.is_some() {}
        }
        Ok(())
    }

    /// Keeps the rows of every page that nothing has led to.
    fn gather_orphans(&mut self, ignored: &HashSet<u32>, has_maps: bool) -> Result<(), Failed> {
        let mut parents = HashMap::new();
        let first = self.strays.len();
        for page in 2..=self.reader.page_count() {
            let is_map = has_maps && self.reader.is_pointer_map(page);
            if self.reader.is_reached(page) || ignored.contains(&page) {
                continue;
            }
            let node = self.reader.node(page)?;
            if is_map && !node.page.sound {
                continue;
            }
            let children = node
                .page
                .children
                .iter()
                .filter(|&&it| self.reader.holds(it));
            parents.extend(children.map(|&child| (child, page)));
            let mut widest = 0;
            for cell in &node.page.cells {
                widest = widest.max(fields(&self.reader.payload(&node.bytes, cell)?).len());
            }
            self.keep(Origin { root: page, page }, None, widest)?;
        }
        // No sound b-tree is deeper than this, and a damaged one may have cycles.
        const DEEPEST: usize = 20;
        for stray in &mut self.strays[first..] {
            let page = stray.origin.page;
            let ancestors = std::iter::successors(Some(page), |it| parents.get(it).copied());
            stray.origin.root = ancestors.take(DEEPEST).last().unwrap_or(page);
        }
        Ok(())
    }

    fn write_lost(&mut self, table: &[u8]) -> Result<(), Failed> {
        if self.strays.is_empty() {
            return Ok(());
        }
        self.script.create_lost(table, self.widest)?;
        for group in self.strays.chunk_by(|a, b| a.origin.page == b.origin.page) {
            let node = self.reader.node(group[0].origin.page)?;
            for stray in group {
                let cells = stray
                    .cell
                    .as_ref()
                    .map_or(&node.page.cells[..], std::slice::from_ref);
                for cell in cells {
                    let payload = self.reader.payload(&node.bytes, cell)?;
                    let fields = fields(&payload);
                    if !fields.is_empty() {
                        self.script.lost_row(
                            (table, self.widest),
                            stray.origin,
                            cell.rowid,
                            &fields,
                        )?;
                    }
                }
            }
        }
        Ok(())
    }
}
