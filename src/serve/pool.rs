//! The open databases, and how a call borrows one.
//!
//! Only a `Context` that can have run nothing but plain reads is used again. Writes and shell
//! input get a new one, so whatever they set, create in `temp` or leave open ends with the call.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::ctx::Ctx;
use super::problem::{Kind, Problem};
use super::screen;
use super::settings::Settings;
use super::space::{Rights, Space};
use super::stamp::Stamp;
use crate::engine::{self, Database, Limit, ResultCode};
use crate::error::Failed;
use crate::os::lock;
use crate::{Context, OpenMode};

/// How long a statement waits for another connection's lock.
pub(super) const LOCK_WAIT_MILLIS: i32 = 5000;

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
        let mut context = match idle {
            Some(context) => context,
            None => open(space, purpose, self.settings())?,
        };
        self.watch(Arc::clone(context.guard()));
        let outcome = prepare(&context)
            .map_err(E::from)
            .and_then(|()| work(&mut context));
        self.stop_watching();
        if let Some(file) = file
            && outcome.is_ok()
            && holds_no_lock(&context)
        {
            place.keep = Some((file, context));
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
        database.set_busy_timeout(0);
        let is_wal = database.rows("PRAGMA journal_mode", &[], |row| {
            row.value(0).bytes() == b"wal"
        });
        database.set_busy_timeout(LOCK_WAIT_MILLIS);
        is_wal.is_ok_and(|is_wal| is_wal == [false]) && !database.in_transaction()
    })
}

/// Opens the space's database with all the guards of a server.
pub(super) fn open(
    space: &Space,
    purpose: Purpose,
    settings: &Settings,
) -> Result<Context, Problem> {
    let path = space.project.path.as_deref().and_then(Path::to_str);
    let path = path.ok_or_else(|| Problem::invalid("the database's path is not UTF-8"))?;
    let connect = |name, mode| {
        let may_create = mode == OpenMode::ReadWrite && space.project.may_create;
        Context::open_for(
            name,
            mode,
            space.root_path().map(Path::to_owned),
            may_create,
        )
    };
    let mut context = match purpose {
        Purpose::Write => connect(path, OpenMode::ReadWrite),
        Purpose::Rehearse => connect(":memory:", OpenMode::ReadWrite),
        Purpose::Read | Purpose::ReadAfresh => {
            connect(path, OpenMode::ReadOnly).or_else(|failed| {
                let is_hot = failed.has_code(ResultCode::HotJournal);
                if !is_hot || space.rights == Rights::ReadOnlyServer {
                    return Err(failed);
                }
                // A writer died, and only a connection that may write can undo its work.
                let writer = connect(path, OpenMode::ReadWrite)?;
                writer.database()?.set_busy_timeout(LOCK_WAIT_MILLIS);
                writer.database()?.execute("PRAGMA schema_version")?;
                connect(path, OpenMode::ReadOnly)
            })
        }
    }?;
    context.refuse_the_world();
    context.preserve_cancellation();
    context.limit = settings.rows;
    context.set_max_rows(Some(settings.max_rows));
    engine::limit_memory(context.guard(), Some(settings.memory_bytes as u64));
    let database = context.database()?;
    database.set_busy_timeout(LOCK_WAIT_MILLIS);
    // The engine's heap is one for the process, so no single value may take all of it.
    let longest = i32::try_from(settings.memory_bytes / 4).unwrap_or(i32::MAX);
    database.limit(Limit::Length, Some(longest));
    if purpose == Purpose::Read {
        screen::hold_to_reading(database);
    }
    // Shell input can open further connections.
    context
        .shell
        .inspection
        .limits
        .insert(Limit::Length, longest);
    Ok(context)
}
