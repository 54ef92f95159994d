//! `.recover`: reads the pages of a database file without SQLite, and writes the SQL that
//! rebuilds whatever they still hold.
//!
//! Rows that a table's b-tree leads to go back into that table. All others go to a lost-and-found
//! table, with the page on which they were found.

mod layout;
mod page;
mod reader;
mod record;
mod rows;
mod schema;
mod script;

use std::collections::HashSet;
use std::io::Write;
use std::sync::Arc;

use self::layout::{Header, Layout};
use self::reader::Reader;
use self::rows::RowRouter;
use self::schema::{Definition, Schema, Stage};
use self::script::Script;
use crate::engine::ScratchSchema;
use crate::engine::inspect::Image;
use crate::error::Failed;
use crate::guard::Guard;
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
    let (objects, unusable) = schema.define(&ScratchSchema::new(guard)?)?;

    let mut script = Script::new(out, guard, schema.encoding.unwrap_or(header.encoding()));
    script.begin(&header, layout)?;
    for name in unusable {
        script.note_unusable(&name)?;
    }
    let (early, late) = objects.split_at(objects.partition_point(|it| it.stage < Stage::Index));
    early.iter().try_for_each(|it| script.create(&it.object))?;

    let mut router = RowRouter::new(reader, script, options);
    // Inserts move the autoincrement counters, so theirs is the last table to be filled.
    let (counters, tables): (Vec<_>, Vec<_>) =
        early.iter().partition(|it| it.stage == Stage::Counters);
    for table in tables.into_iter().chain(counters) {
        router.fill(table)?;
    }
    if !options.lost_and_found.is_empty() {
        router.skip_indexes(&schema)?;
        let ignored = if options.ignore_freelist {
            free
        } else {
            HashSet::new()
        };
        router.gather_orphans(&ignored, header.auto_vacuum() != 0)?;
        router.write_lost(&free_name(&options.lost_and_found, &objects))?;
    }
    late.iter()
        .try_for_each(|it| router.script.create(&it.object))?;
    router.script.end()
}

/// `wanted`, or if an object has that name, the first of `wanted_0`, `wanted_1`, ... that none has.
fn free_name(wanted: &[u8], objects: &[Definition]) -> Vec<u8> {
    let mut name = wanted.to_vec();
    let mut number = 0;
    let taken: HashSet<_> = objects
        .iter()
        .map(|it| it.object.name.to_ascii_lowercase())
        .collect();
    while taken.contains(&name.to_ascii_lowercase()) {
        name = sql!(wanted, format!("_{number}"));
        number += 1;
    }
    name
}
