//! The `zipfile` table: a function that reads an archive, or a created table that also writes one.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::CStr;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::edit::{Edit, Slots};
use super::entry::NewMember;
use super::reader::{Member, Source, members};
use super::{method_of, mode_of, time_of};
use crate::engine::extend::{
    Argument, Change, Conflict, Cursor, Host, IndexPlan, Reply, Transaction, Trust, VirtualTable,
    fault,
};
use crate::error::Failed;
use crate::files;
use crate::guard::Reservation;
use crate::os::path_of;
use crate::rows::Value;
use crate::sql::{sql, unquote};

const NAME: usize = 0;
const MODE: usize = 1;
const MTIME: usize = 2;
const SIZE: usize = 3;
const RAW_DATA: usize = 4;
const DATA: usize = 5;
const METHOD: usize = 6;
const ARCHIVE: i32 = 7;

/// For `zipfile_cds`: each open scan's current member, by the number in its hidden column.
type CurrentMembers = Rc<RefCell<HashMap<i64, Rc<Member>>>>;

#[derive(Default)]
pub(in crate::extensions) struct Zipfile {
    path: Option<PathBuf>,
    edit: RefCell<Option<Edit>>,
    scans: Cell<i64>,
    current_members: CurrentMembers,
}

impl VirtualTable for Zipfile {
    const SCHEMA: &'static CStr = c"CREATE TABLE y(name PRIMARY KEY,mode,mtime,sz,rawdata,data,method,z HIDDEN) WITHOUT ROWID";
    const TRUST: Trust = Trust::DirectOnly;
    const WRITABLE: bool = true;
    const METHOD: Option<&'static CStr> = Some(c"zipfile_cds");
    type Cursor = Listing;

    fn connect(arguments: Option<&[&[u8]]>) -> Result<Self, Failed> {
        let path = match arguments {
            None => None,
            Some([path]) => Some(path_of(&unquote(path)).into_owned()),
            Some(_) => return Err(fault("zipfile constructor requires one argument")),
        };
        Ok(Self {
            path,
            ..Self::default()
        })
    }

    fn plan(&self, plan: &mut IndexPlan) -> Result<(), Failed> {
        plan.set_cost(1000.0);
        if self.path.is_none() && plan.take_parameter(ARCHIVE) {
            plan.set_number(1);
        }
        Ok(())
    }

    fn scan(&self, host: &Host, _: i32, arguments: &[Argument]) -> Result<Listing, Failed> {
        let mut room = host.guard().empty_reservation();
        let slots = match &*self.edit.borrow() {
            Some(edit) => edit.slots(),
            None => {
                let source = Rc::new(self.source(host, arguments.first(), &mut room)?);
                let members = members(host.guard(), &source)?;
                Rc::new(members.into_iter().map(Some).collect())
            }
        };
        self.scans.set(self.scans.get() + 1);
        Ok(Listing {
            slots,
            next: 0,
            current: None,
            number: self.scans.get(),
            current_members: Rc::clone(&self.current_members),
            _room: room,
        })
    }

    fn change(&self, host: &Host, change: Change) -> Result<(), Failed> {
        let mut edit = self.edit.borrow_mut();
        let edit = edit.as_mut().ok_or_else(no_file)?;
        let old = change.key.and_then(|name| edit.find(name.bytes()));
        if change.columns.is_empty() {
            old.inspect(|&slot| edit.remove(slot));
            return Ok(());
        }
        let new_member = new_member(change.columns)?;
        let duplicate = edit
            .find(&new_member.name)
            .filter(|&slot| Some(slot) != old);
        match (duplicate, change.on_conflict) {
            (Some(_), Conflict::Ignore) => return Ok(()),
            (Some(_), Conflict::Fail) => {
                return Err(fault(sql!("duplicate name: \"", new_member.name, "\"")));
            }
            _ => {}
        }
        let member = edit.prepare(host.guard(), new_member)?;
        duplicate.inspect(|&slot| edit.remove(slot));
        edit.put(old, member);
        Ok(())
    }

    fn transact(&self, host: &Host, event: Transaction) -> Result<(), Failed> {
        let mut edit = self.edit.borrow_mut();
        match (event, edit.as_mut()) {
            (Transaction::Begin, _) => {
                let path = self.path.as_deref().ok_or_else(no_file)?;
                *edit = Some(Edit::begin(host.guard(), path)?);
            }
            (Transaction::End, _) | (_, None) => *edit = None,
            (Transaction::Sync, Some(edit)) => edit.save(host.guard())?,
            (Transaction::Savepoint(level), Some(edit)) => edit.set_savepoint(level),
            (Transaction::RollBackTo(level), Some(edit)) => edit.roll_back_to(level),
        }
        Ok(())
    }

    fn method(&self, arguments: &[Argument]) -> Reply<'static> {
        let current_members = self.current_members.borrow();
        let member = arguments
            .first()
            .and_then(|scan| current_members.get(&scan.integer()));
        member.map_or(Reply::Null, |member| Reply::text(member.entry.describe()))
    }
}

impl Zipfile {
    fn source(
        &self,
        host: &Host,
        argument: Option<&Argument>,
        room: &mut Reservation,
    ) -> Result<Source, Failed> {
        let path: Cow<Path> = match (&self.path, argument) {
            (Some(path), _) => path.into(),
            (None, None) => return Err(fault("zipfile() function requires an argument")),
            (None, Some(argument)) => match argument.value() {
                Value::Blob(bytes) => {
                    room.resize(bytes.len())?;
                    return Ok(Source::Blob(bytes.to_vec()));
                }
                _ => path_of(argument.text().unwrap_or_default()),
            },
        };
        let file = files::open(host.guard(), &path);
        file.map(Source::File)
            .map_err(|failed| failed.reworded(format!("cannot open file: {}", path.display())))
    }
}

fn no_file() -> Failed {
    fault("zipfile: missing filename")
}

fn new_member<'a>(columns: &[Argument<'a>]) -> Result<NewMember<'a>, Failed> {
    for (column, name) in [(SIZE, "sz"), (RAW_DATA, "rawdata")] {
        if !columns[column].is_null() {
            return Err(fault(format!("{name} must be NULL")));
        }
    }
    let contents = (!columns[DATA].is_null()).then(|| columns[DATA].bytes());
    let method = contents.map_or(Ok(None), |_| {
        method_of(&columns[METHOD], "unknown compression method")
    })?;
    let mut name = columns[NAME].text().unwrap_or_default().to_vec();
    if contents.is_none() && !name.ends_with(b"/") {
        name.push(b'/');
    }
    let mode = mode_of(Some(&columns[MODE]), contents)?;
    Ok(NewMember {
        name,
        mode,
        modified: time_of(Some(&columns[MTIME])),
        contents,
        method,
    })
}

pub(in crate::extensions) struct Listing {
    slots: Slots,
    next: usize,
    current: Option<Rc<Member>>,
    number: i64,
    current_members: CurrentMembers,
    _room: Reservation,
}

impl Cursor for Listing {
    fn advance(&mut self, _: &Host) -> Result<bool, Failed> {
        self.current = None;
        while let (None, Some(slot)) = (&self.current, self.slots.get(self.next)) {
            self.current.clone_from(slot);
            self.next += 1;
        }
        Ok(self.current.is_some())
    }

    fn column(&mut self, host: &Host, column: usize) -> Result<Reply<'_>, Failed> {
        let Some(member) = &self.current else {
            return Ok(Reply::Null);
        };
        let (entry, guard) = (&member.entry, host.guard());
        Ok(match column {
            NAME => Reply::Text(entry.name.as_slice().into()),
            MODE => Reply::Integer(entry.mode().0.into()),
            MTIME => Reply::Integer(entry.modified()),
            SIZE => Reply::Integer(entry.size.try_into().unwrap_or(i64::MAX)),
            RAW_DATA => member.packed(guard)?.map_or(Reply::Null, Reply::blob),
            DATA => member.contents(guard)?.map_or(Reply::Null, Reply::blob),
            METHOD => Reply::Integer(entry.method.into()),
            _ => {
                self.current_members
                    .borrow_mut()
                    .insert(self.number, Rc::clone(member));
                Reply::Integer(self.number)
            }
        })
    }

    fn rowid(&self) -> i64 {
        self.next as i64
    }

    fn is_optional_in_update(column: usize) -> bool {
        matches!(column, SIZE | RAW_DATA)
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        self.current_members.borrow_mut().remove(&self.number);
    }
}
