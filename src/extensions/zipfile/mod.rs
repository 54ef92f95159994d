//! Zip archives: the `zipfile` table, and the aggregate that builds one as a blob.

mod edit;
mod entry;
#[cfg(fuzzing)]
pub(super) mod fuzzing;
mod reader;
mod table;
mod writer;

use std::io::Read;

pub(super) use table::Zipfile;

use crate::engine::extend::{Aggregate, Argument, Invocation, Outcome, Reply, fault};
use crate::error::Failed;
use crate::files::tree::Mode;
use crate::guard::Reservation;
use crate::sql::sql;
use entry::{DEFLATED, Entry, NewMember, STORED};
use writer::Writer;

/// A mode given as a number or as `ls` shows it. It must agree with there being contents.
fn mode_of(argument: Option<&Argument>, contents: Option<&[u8]>) -> Result<Mode, Failed> {
    const FOLDER_BIT: u32 = 0o040_000;
    let mode = match argument.and_then(|argument| Some((argument.text()?, argument.int32()))) {
        None if contents.is_some() => Mode::FILE,
        None => Mode::FOLDER,
        Some(([b'0'..=b'9', ..], number)) => Mode(number as u32),
        Some((text, _)) => Mode::from_listing(text)
            .ok_or_else(|| fault(sql!("zipfile: parse error in mode: ", text)))?,
    };
    if (mode.0 & FOLDER_BIT == 0) != contents.is_some() {
        return Err(fault("zipfile: mode does not match data"));
    }
    Ok(mode)
}

/// The format keeps 32 bits of seconds. NULL is now.
fn time_of(argument: Option<&Argument>) -> u32 {
    let given = argument.filter(|argument| !argument.is_null());
    given.map_or_else(|| chrono::Utc::now().timestamp(), Argument::integer) as u32
}

fn method_of(argument: &Argument, message: &str) -> Result<Option<u16>, Failed> {
    match u16::try_from(argument.int32()) {
        _ if argument.is_null() => Ok(None),
        Ok(method @ (STORED | DEFLATED)) => Ok(Some(method)),
        _ => Err(fault(format!("{message}: {}", argument.int32()))),
    }
}

/// `zipfile(NAME, DATA)` or `zipfile(NAME, MODE, MTIME, DATA [, METHOD])`.
#[derive(Default)]
pub(super) struct Builder {
    writer: Writer<Vec<u8>>,
    room: Option<Reservation>,
}

impl Aggregate for Builder {
    fn step(&mut self, call: &Invocation) -> Result<(), Failed> {
        let (entry, packed) = Entry::pack(call.guard(), new_member(call.arguments)?)?;
        let length = self.writer.length() as usize + packed.len();
        self.room = None;
        self.room = Some(call.guard().reserve_value(length)?);
        self.writer
            .add(call.guard(), &entry, entry.local_header().chain(&*packed))
    }

    fn value(&mut self) -> Outcome {
        Ok(Reply::blob(std::mem::take(&mut self.writer).finish(b"")?))
    }
}

fn new_member<'a>(arguments: &[Argument<'a>]) -> Result<NewMember<'a>, Failed> {
    let (name, mode, modified, data, method) = match arguments {
        [name, data] => (name, None, None, data, None),
        [name, mode, modified, data, method @ ..] if method.len() <= 1 => {
            (name, Some(mode), Some(modified), data, method.first())
        }
        _ => return Err(fault("wrong number of arguments to function zipfile()")),
    };
    let name = name
        .text()
        .ok_or_else(|| fault("first argument to zipfile() must be non-NULL"))?;
    let method = method.map_or(Ok(None), |method| method_of(method, "illegal method value"))?;
    let contents = (!data.is_null()).then(|| data.bytes());
    let mode = mode_of(mode, contents)?;
    let name = match contents {
        Some(_) if name.ends_with(b"/") => {
            return Err(fault("non-directory name must not end with /"));
        }
        Some(_) => name.to_vec(),
        None => [super::without_final_slashes(name), b"/"].concat(),
    };
    Ok(NewMember {
        name,
        mode,
        modified: time_of(modified),
        contents,
        method,
    })
}
