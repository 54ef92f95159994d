//! The open databases, and how a call borrows one.
//!
//! Only a `Context` that can have run nothing but plain reads is used again. Writes and shell
//! input get a new one, so whatever they set, create in `temp` or leave open ends with the call.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::ctx::Ctx;
use super::opening::open;
use super::problem::{Kind, Problem};
use super::space::Space;
use super::stamp::Stamp;
use crate::Context;
use crate::engine::Database;
use crate::error::Failed;
use crate::os::lock;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Read,
    /// A read on a connection that no other call has had or will have.
    ReadAfresh,
    Write,
    /// A write to an empty database in memory, standing in for one that does not exist yet.
    Rehearse,
}

pub(super) struct Pool {
    most_open: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    lent: usize,
    /// The longest unused comes first.
    idle: VecDeque<(Opened, Context)>,
}

/// The file that a `Context` was opened on. It would not notice another put in its place.
#[derive(PartialEq)]
struct Opened {
    root: Option<PathBuf>,
    path: PathBuf,
    stamp: Stamp,
}

impl Opened {
    fn of(space: &Space) -> Option<Self> {
        let path = space.project.path.clone()?;
        Some(Self {
            root: space.root_path().map(Path::to_owned),
            stamp: Stamp::of(&path)?,
            path,
        })
    }
}

impl Pool {
    pub(super) fn new(most_open: usize) -> Self {
        Self {
            most_open,
            state: Mutex::default(),
        }
    }

    /// Takes a place among the open databases, and an idle `Context` on `wanted` if there is one.
    fn take_place(&self, wanted: Option<&Opened>) -> Result<(Place<'_>, Option<Context>), Problem> {
        let mut state = lock(&self.state);
        if state.lent == self.most_open {
            let message = format!(
                "all {} open databases are in use (--max-open)",
                self.most_open
            );
            return Err(Problem::new(Kind::Busy, message).suggest("Try again shortly."));
        }
        state.lent += 1;
        let mut found = None;
        if let Some(wanted) = wanted {
            (state.idle).retain(|(file, _)| file == wanted || file.path != wanted.path);
            let place = state.idle.iter().rposition(|(file, _)| file == wanted);
            found = place.and_then(|place| state.idle.remove(place));
        }
        if state.lent + state.idle.len() > self.most_open {
            state.idle.pop_front();
        }
        Ok((
            Place {
                pool: self,
                keep: None,
            },
            found.map(|(_, context)| context),
        ))
    }
}

/// One of the pool's open databases. What is left in `keep` stays open for another call.
struct Place<'a> {
    pool: &'a Pool,
    keep: Option<(Opened, Context)>,
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.pool.state);
        state.lent -= 1;
        state.idle.extend(self.keep.take());
    }
}

impl Ctx {
    /// Runs `work` on this call's database, stoppably. Afterwards no lock on it is held.
    pub(super) fn with_context<T, E: From<Problem>>(
        &self,
        purpose: Purpose,
        work: impl FnOnce(&mut Context) -> Result<T, E>,
    ) -> Result<T, E> {
        let space = self.space();
        let file = Opened::of(space);
        let creates =
            space.project.may_create && matches!(purpose, Purpose::Write | Purpose::Rehearse);
        if file.is_none() && !creates {
            return Err(space.no_database().into());
        }
        let file = file.filter(|_| purpose == Purpose::Read);
        let (mut place, idle) = self.service().pool.take_place(file.as_ref())?;
        let (mut context, mut foreign) = match idle {
            Some(context) => (context, None),
            None => open(self.service(), space, purpose)?,
        };
        self.set_unlogged(foreign.as_mut().and_then(|wal| wal.unlogged.take()));
        self.watch(Arc::clone(context.guard()));
        let outcome = prepare(&context)
            .map_err(E::from)
            .and_then(|()| work(&mut context));
        self.stop_watching();
        self.check_undisturbed()?;
        // An idle connection's cache counts against its tenant's memory.
        let may_keep = outcome.is_ok()
            && foreign.is_none()
            && self.service().memory_of(space).is_mostly_free();
        if let Some(file) = file.filter(|_| may_keep && holds_no_lock(&context)) {
            place.keep = Some((file, context));
        } else if let Some(path) = &space.project.path {
            self.service().notices.saw_wal(path);
        }
        outcome
    }

    /// `with_context`, for work that needs only the connection.
    pub(super) fn with_database<T, E: From<Problem> + From<Failed>>(
        &self,
        purpose: Purpose,
        work: impl FnOnce(&Database) -> Result<T, E>,
    ) -> Result<T, E> {
        self.with_context(purpose, |context| work(context.database()?))
    }
}

/// Fails if the call is cancelled already, and otherwise lets a cancel reach the engine.
fn prepare(context: &Context) -> Result<(), Problem> {
    let database = context.database()?;
    let guard = database.guard();
    guard.take_raised();
    guard.set_interrupter(Some(&database.interrupter));
    Ok(guard.check()?)
}

/// In WAL mode even an idle connection holds a shared lock, which would keep the file's owner from
/// changing the mode or taking the file for itself.
fn holds_no_lock(context: &Context) -> bool {
    context.database().is_ok_and(|database| {
        let is_wal = database.without_waiting(|| {
            database.rows("PRAGMA journal_mode", &[], |row| {
                row.value(0).bytes() == b"wal"
            })
        });
        is_wal.is_ok_and(|is_wal| is_wal == [false]) && !database.in_transaction()
    })
}
