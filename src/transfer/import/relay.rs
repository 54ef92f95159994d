//! Reads on one thread while another inserts.

use std::sync::mpsc;
use std::{mem, panic, thread};

use crate::db::load::Rows;
use crate::error::Failed;
use crate::os::has_spare_core;

/// Takes the rows, and leaves empty ones to fill again.
pub(super) type Deliver<'a> = dyn FnMut(&mut Rows) -> Result<(), Failed> + 'a;

/// Hands what `produce` delivers to `consume`, in order. With a second core, `produce` runs on it.
pub(super) fn relay<T: Send>(
    produce: impl FnOnce(&mut Deliver) -> Result<T, Failed> + Send,
    mut consume: impl FnMut(&Rows) -> Result<(), Failed>,
) -> Result<T, Failed> {
    if !has_spare_core() {
        return produce(&mut |rows| consume(rows).map(|()| rows.clear()));
    }
    let (send_full, full) = mpsc::sync_channel::<Rows>(3);
    let (send_spare, spare) = mpsc::channel::<Rows>();
    thread::scope(|scope| {
        let producer = thread::Builder::new().spawn_scoped(scope, move || {
            produce(&mut |rows| {
                let filled = mem::replace(rows, spare.try_recv().unwrap_or_default());
                // The consumer has failed, and its own error is the one reported.
                send_full.send(filled).map_err(|_| Failed::interrupted())
            })
        })?;
        let consumed: Result<(), Failed> = full.into_iter().try_for_each(|mut rows| {
            consume(&rows)?;
            rows.clear();
            // Nobody wants it once the producer has finished.
            send_spare.send(rows).ok();
            Ok(())
        });
        let produced = producer
            .join()
            .unwrap_or_else(|cause| panic::resume_unwind(cause));
        consumed.and(produced)
    })
}
