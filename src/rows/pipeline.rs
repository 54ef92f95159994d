//! Reads on one thread while another inserts.

use std::{panic, thread};

use super::RowBuffer;
use crate::error::Failed;
use crate::os::conveyor::{Conveyor, Job};
use crate::os::has_spare_core;

/// Takes the rows, and leaves empty ones to fill again.
pub(crate) type Deliver<'a> = dyn FnMut(&mut RowBuffer) -> Result<(), Failed> + 'a;

/// Hands what `produce` delivers to `consume`, in order. With a second core, `produce` runs on it.
pub(crate) fn relay<T: Send>(
    produce: impl FnOnce(&mut Deliver) -> Result<T, Failed> + Send,
    mut consume: impl FnMut(&RowBuffer) -> Result<(), Failed>,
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
    mut consume: impl FnMut(&RowBuffer) -> Result<(), Failed>,
) -> Option<Result<T, Failed>> {
    let conveyor = Conveyor::default();
    let (mut filler, emptier) = conveyor.ends();
    let mut deliver = move |rows: &mut RowBuffer| {
        let size = rows.size();
        // The consumer has failed, and its own error is the one reported.
        filler.pass(rows, size).map_err(|_| Failed::interrupted())
    };
    thread::scope(|scope| {
        let produce = move || waiting.take().map(|produce| produce(&mut deliver));
        let producer = thread::Builder::new().spawn_scoped(scope, produce).ok()?;
        let job = Job::new(|rows: &mut RowBuffer| consume(rows).map(|()| rows.clear()));
        emptier.work(&job);
        let consumed = job.outcome();
        let produced = producer
            .join()
            .unwrap_or_else(|cause| panic::resume_unwind(cause));
        Some(consumed.and(produced?))
    })
}
