//! `fsdir(PATH, DIR)`: a file, or a folder and all below it, with names relative to `DIR`.

use std::ffi::{CStr, OsString};

use super::fileio::contents_of;
use crate::engine::extend::{
    Argument, Comparison, Cursor, Host, IndexPlan, Reply, Trust, VirtualTable, fault,
};
use crate::error::Failed;
use crate::files::tree::{self, Kind, Status};
use crate::os::{bytes_of, path_of};
use crate::rows::Value;
use crate::sql::sql;

const NAME: usize = 0;
const MODE: usize = 1;
const MTIME: usize = 2;
const DATA: usize = 3;
const LEVEL: usize = 4;
const PATH: i32 = 5;
const DIR: i32 = 6;

// What a plan hands to the scan, in this order. The numbers show in query plans.
const HAS_PATH: i32 = 1;
const HAS_DIR: i32 = 2;
const LEVEL_BELOW: i32 = 4;
const LEVEL_AT_MOST: i32 = 8;

#[derive(Default)]
pub(super) struct Fsdir;

impl VirtualTable for Fsdir {
    const SCHEMA: &'static CStr =
        c"CREATE TABLE x(name,mode,mtime,data,level,path HIDDEN,dir HIDDEN)";
    const TRUST: Trust = Trust::DirectOnly;
    type Cursor = Walk;

    fn plan(&self, plan: &mut IndexPlan) -> Result<(), Failed> {
        if !plan.take_parameter(PATH) {
            plan.set_rows(i32::MAX.into());
            return Ok(());
        }
        let mut given = HAS_PATH | if plan.take_parameter(DIR) { HAS_DIR } else { 0 };
        let mut constraints = plan.constraints().enumerate();
        let depth = constraints.find_map(|(index, constraint)| match constraint.comparison {
            _ if !constraint.usable || constraint.column != LEVEL as i32 => None,
            Comparison::Below => Some((index, LEVEL_BELOW)),
            Comparison::AtMost | Comparison::Equal => Some((index, LEVEL_AT_MOST)),
            _ => None,
        });
        drop(constraints);
        if let Some((index, bound)) = depth {
            plan.pass(index);
            given |= bound;
        }
        plan.set_cost(1e9 / 1e4f64.powi(given.count_ones() as i32 - 1));
        plan.set_number(given);
        Ok(())
    }

    fn scan(&self, _: &Host, plan: i32, arguments: &[Argument]) -> Result<Walk, Failed> {
        let requires = |what| fault(format!("table function fsdir requires {what} argument"));
        let start = arguments.first().ok_or_else(|| requires("an"))?;
        let start = start.text().ok_or_else(|| requires("a non-NULL"))?;
        let base = arguments.get(1).filter(|_| plan & HAS_DIR != 0);
        let base = base.and_then(Argument::text);
        let base = base.map_or_else(Vec::new, |base| sql!(base, "/"));
        let deepest = match arguments.last().map(Argument::value) {
            Some(Value::Integer(level)) if plan & LEVEL_BELOW != 0 => level.saturating_sub(1),
            Some(Value::Integer(level)) if plan & LEVEL_AT_MOST != 0 => level,
            _ => i64::MAX,
        };
        Ok(Walk {
            path: sql!(base, start),
            base: base.len(),
            status: None,
            folders: Vec::new(),
            deepest,
            count: 0,
        })
    }
}

pub(super) struct Walk {
    path: Vec<u8>,
    /// How much of `path` is left out of the name.
    base: usize,
    status: Option<Status>,
    /// The folders being listed: the length of each one's path, and the names still to come.
    folders: Vec<(usize, std::vec::IntoIter<OsString>)>,
    deepest: i64,
    count: i64,
}

impl Walk {
    fn level(&self) -> i64 {
        self.folders.len() as i64 + 1
    }

    /// Moves `path` past the entry that has `status`. False at the end.
    fn step(&mut self, host: &Host, status: Status) -> Result<bool, Failed> {
        if status.mode.kind() == Kind::Folder && self.level() < self.deepest {
            let names = tree::names_in(host.guard(), &path_of(&self.path));
            let names = names
                .map_err(|failed| failed.reworded(sql!("cannot read directory: ", self.path)))?;
            self.folders.push((self.path.len(), names.into_iter()));
        }
        while let Some((length, names)) = self.folders.last_mut() {
            if let Some(name) = names.next() {
                self.path.truncate(*length);
                self.path.push(b'/');
                self.path.extend(name.as_encoded_bytes());
                return Ok(true);
            }
            self.folders.pop();
        }
        Ok(false)
    }
}

impl Cursor for Walk {
    fn advance(&mut self, host: &Host) -> Result<bool, Failed> {
        host.guard().check()?;
        if let Some(status) = self.status
            && !self.step(host, status)?
        {
            return Ok(false);
        }
        let status = tree::status(host.guard(), &path_of(&self.path));
        self.status =
            Some(status.map_err(|failed| failed.reworded(sql!("cannot stat file: ", self.path)))?);
        self.count += 1;
        Ok(true)
    }

    fn column(&mut self, host: &Host, column: usize) -> Result<Reply<'_>, Failed> {
        let Some(Status { mode, modified }) = self.status else {
            return Ok(Reply::Null);
        };
        let (guard, path) = (host.guard(), path_of(&self.path));
        Ok(match (column, mode.kind()) {
            (NAME, _) => Reply::Text(self.path[self.base..].into()),
            (MODE, _) => Reply::Integer(mode.0.into()),
            (MTIME, _) => Reply::Integer(modified),
            (DATA, Kind::File) => contents_of(guard, &path)?.map_or(Reply::Null, Reply::blob),
            (DATA, Kind::Link) => Reply::text(bytes_of(&tree::link_target(guard, &path)?)),
            (LEVEL, _) => Reply::Integer(self.level()),
            _ => Reply::Null,
        })
    }

    fn rowid(&self) -> i64 {
        self.count
    }
}
