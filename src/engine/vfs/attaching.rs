//! Checks for stray journals beside each file that an `ATTACH` or a `VACUUM INTO` opens.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;

use crate::engine::recovery;
use crate::guard::Guard;

struct Attaching {
    guard: Arc<Guard>,
    /// The file is opened through the append VFS.
    expects_host: bool,
    /// SQLite retries read-only after a refusal, and that must fail too.
    has_refused: bool,
}

thread_local! {
    static ATTACHING: RefCell<Option<Attaching>> = const { RefCell::new(None) };
}

/// Checks the files that SQLite opens on this thread until dropped.
pub(in crate::engine) struct AttachScope(Option<Attaching>);

#[cold]
pub(in crate::engine) fn check_opens(guard: &Arc<Guard>) -> AttachScope {
    AttachScope(ATTACHING.replace(Some(Attaching {
        guard: Arc::clone(guard),
        expects_host: false,
        has_refused: false,
    })))
}

impl Drop for AttachScope {
    fn drop(&mut self) {
        ATTACHING.set(self.0.take());
    }
}

fn while_attaching<T>(work: impl FnOnce(&mut Attaching) -> T) -> Option<T> {
    let outcome = ATTACHING.try_with(|attaching| attaching.borrow_mut().as_mut().map(work));
    outcome.ok().flatten()
}

/// Notes that the database about to be opened may be appended to another kind of file.
pub(in crate::engine) fn expect_host() {
    while_attaching(|attaching| attaching.expects_host = true);
}

/// Whether SQLite may open `file`. A refusal becomes the statement's failure.
pub(super) fn admits(file: &Path, will_create: bool) -> bool {
    let check = |attaching: &mut Attaching| {
        if !attaching.has_refused
            && let Err(refusal) =
                recovery::check_attached(file, will_create, attaching.expects_host)
        {
            attaching.guard.raise(refusal);
            attaching.has_refused = true;
        }
        !attaching.has_refused
    };
    while_attaching(check).unwrap_or(true)
}
