//! Reads on one thread while another inserts.

use std::sync::mpsc;
use std::{mem, panic, thread};

use super::Rows;
use crate::error::Failed;
use crate::os::has_spare_core;

const BUNCHES_IN_FLIGHT: usize = 3;

/// Takes the rows, and leaves empty ones to fill again.
pub(crate) type Deliver<'a> = dyn FnMut(&mut Rows) -> Result<(), Failed> + 'a;

/// Hands what `produce` delivers to `consume`, in order. With a second core, `produce` runs on it.
pub(crate) fn relay<T: Send>(
    produce: impl FnOnce(&mut Deliver) -> Result<T, Failed> + Send,
    mut consume: impl FnMut(&Rows) -> Result<(), Failed>,
) -> Result<T, Failed> {
    let mut waiting = Some(produce);
    if has_spare_core()
        && let Some(relayed) = across_threads(&mut waiting, &mut consume)
    {
        return relayed;
    }
    let produce = waiting.ok_or_else(Failed::interrupted)?;
    produce(&mut |rows| consume(rows).map(|()| rows.clear()))
}

/// `None`, with the producer still `waiting`, if no thread can be started.
fn across_threads<T: Send>(
    waiting: &mut Option<impl FnOnce(&mut Deliver) -> Result<T, Failed> + Send>,
    mut consume: impl FnMut(&Rows) -> Result<(), Failed>,
) -> Option<Result<T, Failed>> {
    let (send_full, full) = mpsc::sync_channel::<Rows>(BUNCHES_IN_FLIGHT);
    let (send_spare, spare) = mpsc::channel::<Rows>();
    let mut deliver = move |rows: &mut Rows| {
        let filled = mem::replace(rows, spare.try_recv().unwrap_or_default());
        // The consumer has failed, and its own error is the one reported.
        send_full.send(filled).map_err(|_| Failed::interrupted())
    };
    thread::scope(|scope| {
        let produce = move || waiting.take().map(|produce| produce(&mut deliver));
        let producer = thread::Builder::new().spawn_scoped(scope, produce).ok()?;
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
        Some(consumed.and(produced?))
    })
}
