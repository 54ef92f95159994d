//! Batches of rows: read on request, and passed from one thread to another.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::{mem, panic, thread};

use super::RowBuffer;
use crate::error::Failed;
use crate::fast_path::FastPath;
use crate::os::has_spare_core;

/// The most batches that are sent and not yet consumed.
const MOST_IN_FLIGHT: usize = 3;
/// A larger batch is consumed before the next is filled, so that huge rows never queue up.
const HUGE_BYTES: usize = 1 << 20;

/// Gives rows in order, one batch each time that it is asked.
pub(crate) trait BatchReader: Send {
    /// Replaces the contents of `rows` with the next batch, which may be empty. Returns `false` if
    /// there was none.
    fn next_batch(&mut self, rows: &mut RowBuffer) -> Result<bool, Failed>;
}

/// Makes a reader of `read_row`, which adds one row or returns `false` at the end.
pub(crate) fn batches_of<'a>(
    read_row: impl FnMut(&mut RowBuffer) -> Result<bool, Failed> + Send + 'a,
) -> Box<dyn BatchReader + 'a> {
    Box::new(RowByRow(Some(read_row)))
}

/// `None` after the last row.
struct RowByRow<F>(Option<F>);

impl<F: FnMut(&mut RowBuffer) -> Result<bool, Failed> + Send> BatchReader for RowByRow<F> {
    fn next_batch(&mut self, rows: &mut RowBuffer) -> Result<bool, Failed> {
        rows.clear();
        while let Some(read_row) = self.0.as_mut().filter(|_| !rows.is_full()) {
            if !read_row(rows)? {
                self.0 = None;
            }
        }
        Ok(!rows.is_empty())
    }
}

/// Gives every batch of `reader` to `consume`, which runs on this thread. With a second core, the
/// reader runs ahead on that.
pub(crate) fn read_ahead(
    reader: &mut impl BatchReader,
    mut consume: impl FnMut(&RowBuffer) -> Result<(), Failed>,
) -> Result<(), Failed> {
    if has_spare_core()
        && let Some(outcome) = read_on_a_thread(reader, &mut consume)
    {
        return outcome;
    }
    let mut rows = RowBuffer::default();
    while reader.next_batch(&mut rows)? {
        consume(&rows)?;
    }
    Ok(())
}

/// `None` if no thread can be started.
fn read_on_a_thread(
    reader: &mut impl BatchReader,
    consume: impl FnMut(&RowBuffer) -> Result<(), Failed>,
) -> Option<Result<(), Failed>> {
    let (mut sender, receiver) = batch_channel();
    let read = move || {
        let mut rows = RowBuffer::default();
        while reader.next_batch(&mut rows)? {
            sender.send(&mut rows)?;
        }
        Ok(())
    };
    thread::scope(|scope| {
        let thread = thread::Builder::new().spawn_scoped(scope, read).ok()?;
        FastPath::ReadAhead.count(1);
        let consumed = receiver.consume_with(consume);
        let read = thread.join();
        Some(consumed.and(read.unwrap_or_else(|cause| panic::resume_unwind(cause))))
    })
}

/// Full buffers go one way, and used ones come back to be filled again.
pub(crate) fn batch_channel() -> (BatchSender, BatchReceiver) {
    let (send_full, receive_full) = sync_channel(MOST_IN_FLIGHT + 1);
    let (send_used, receive_used) = sync_channel(MOST_IN_FLIGHT + 1);
    let sender = BatchSender {
        full: send_full,
        used: receive_used,
        in_flight: 0,
    };
    (sender, BatchReceiver(receive_full, send_used))
}

pub(crate) struct BatchSender {
    full: SyncSender<RowBuffer>,
    used: Receiver<RowBuffer>,
    in_flight: usize,
}

impl BatchSender {
    /// Sends `rows`, and leaves an empty buffer in their place. It fails only after the receiver
    /// has failed, so report the receiver's error and not this one.
    pub fn send(&mut self, rows: &mut RowBuffer) -> Result<(), Failed> {
        let most = match rows.size() {
            ..HUGE_BYTES => MOST_IN_FLIGHT,
            _ => 0,
        };
        let sent = self.full.send(mem::take(rows));
        sent.map_err(|_| Failed::interrupted())?;
        self.in_flight += 1;
        while self.in_flight > most {
            *rows = self.used.recv().map_err(|_| Failed::interrupted())?;
            self.in_flight -= 1;
        }
        Ok(())
    }
}

pub(crate) struct BatchReceiver(Receiver<RowBuffer>, SyncSender<RowBuffer>);

impl BatchReceiver {
    /// Gives each batch to `consume`, until that fails or the sender is dropped.
    pub fn consume_with(
        self,
        mut consume: impl FnMut(&RowBuffer) -> Result<(), Failed>,
    ) -> Result<(), Failed> {
        let Self(full, used) = self;
        for mut rows in full {
            consume(&rows)?;
            rows.clear();
            // The sender does not wait for its last buffers.
            let _ = used.send(rows);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicI64, Ordering::SeqCst};

    use super::*;
    use crate::rows::Value;

    #[test]
    fn batches_arrive_in_order_and_a_huge_one_is_waited_for() {
        let ((mut sender, receiver), consumed) = (batch_channel(), AtomicI64::new(0));
        let consume = |rows: &RowBuffer| {
            let expected = Value::Integer(consumed.fetch_add(1, SeqCst));
            assert_eq!((rows.len(), rows.value(rows.cells[0])), (1, expected));
            Ok(())
        };
        thread::scope(|scope| {
            scope.spawn(|| receiver.consume_with(consume));
            let (mut rows, blob) = (RowBuffer::default(), vec![0; HUGE_BYTES]);
            for number in 0..200 {
                let is_huge = number % 9 == 0;
                let (length, most) = [(0, MOST_IN_FLIGHT), (HUGE_BYTES, 0)][usize::from(is_huge)];
                rows.push([Value::Integer(number), Value::Blob(&blob[..length])]);
                sender.send(&mut rows).unwrap();
                assert!(number + 1 - consumed.load(SeqCst) <= most as i64);
            }
            drop(sender);
        });
        assert_eq!(consumed.into_inner(), 200);
    }

    #[test]
    fn a_reader_runs_on_a_second_core_until_the_consumer_fails() {
        let (consumer, mut elsewhere) = (thread::current().id(), false);
        let mut endless = RowByRow(Some(|rows: &mut RowBuffer| {
            elsewhere = thread::current().id() != consumer;
            rows.push([Value::Null]);
            Ok(true)
        }));
        let outcome = read_ahead(&mut endless, |_| Err(Failed::usage("full")));
        assert_eq!(outcome.unwrap_err().message(), "full");
        assert_eq!(elsewhere, has_spare_core());
    }
}
