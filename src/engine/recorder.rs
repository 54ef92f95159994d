//! Sessions that record a whole schema, held to a bound on memory.

use std::cell::RefCell;
use std::rc::Rc;

use crate::engine::Database;
use crate::engine::inspect::{Session, SetKind};
use crate::error::Failed;

/// Lives in the `Database`, and is dropped before the connection closes.
#[derive(Default)]
pub(super) struct Recorder(RefCell<Vec<Bounded>>);

// SAFETY: the sessions belong to the owning `Database`, and move between threads together with it.
unsafe impl Send for Recorder {}

/// A session has no bound of its own. But one whose filter turns every table away is asked again
/// for every row, and that is the moment to weigh the one that records.
struct Bounded {
    session: Rc<Session>,
    _watcher: Session,
    most_bytes: usize,
}

impl Bounded {
    fn changeset(&self, database: &Database, too_big: &Failed) -> Result<Vec<u8>, Failed> {
        if !self.session.enabled(None) {
            return Err(too_big.clone());
        }
        let mut bytes = Vec::new();
        let gather = |piece: &[u8]| {
            if bytes.len() + piece.len() > self.most_bytes {
                return Err(too_big.clone());
            }
            bytes.extend_from_slice(piece);
            Ok(())
        };
        self.session
            .stream_changes(database, SetKind::Changeset, gather)?;
        bytes.shrink_to_fit();
        Ok(bytes)
    }
}

impl Database {
    /// Starts recording every table of `schema`, those without a primary key too.
    pub fn start_session(&self, schema: &[u8], most_bytes: usize) -> Result<(), Failed> {
        // SAFETY: both are kept in the recorder, or by `end_sessions` while it borrows `self`.
        let create = || unsafe { Session::create(self, schema) };
        let (session, mut watcher) = (Rc::new(create()?), create()?);
        session.use_rowids(self)?;
        session.attach(self, None)?;
        let watched = Rc::clone(&session);
        watcher.filter(Box::new(move |_| {
            if watched.memory_used() > most_bytes {
                watched.enabled(Some(false));
            }
            false
        }));
        self.recorder.0.borrow_mut().push(Bounded {
            session,
            _watcher: watcher,
            most_bytes,
        });
        Ok(())
    }

    /// Ends the sessions, and gives their changesets in the order in which they were started.
    /// One that passed its bound fails with `too_big`.
    pub fn end_sessions(&self, too_big: Failed) -> impl Iterator<Item = Result<Vec<u8>, Failed>> {
        let sessions = self.recorder.0.take().into_iter();
        sessions.map(move |bounded| bounded.changeset(self, &too_big))
    }

    pub fn discard_sessions(&self) {
        self.recorder.0.take();
    }
}
