//! Buffers that one thread fills and another empties, a few at a time.

use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::time::Duration;

const MOST_IN_FLIGHT: usize = 4;
/// A buffer of this many bytes travels alone, so that memory never holds a queue of huge rows.
const HUGE: usize = 768 << 10;

/// Waking a thread costs the one that does it up to 50 µs in a virtual machine, and that is the
/// slower of the two. So the faster one takes short naps before it asks to be woken.
const NAP: Duration = Duration::from_micros(150);
const MOST_NAPS: usize = 30;

/// The other thread has stopped, and has its own account of why.
pub(crate) struct Stopped;

pub(crate) struct Filler<T> {
    full: Sender<T>,
    empty: Receiver<T>,
    in_flight: usize,
}

pub(crate) struct Emptier<T> {
    full: Receiver<T>,
    empty: Sender<T>,
}

pub(crate) fn conveyor<T>() -> (Filler<T>, Emptier<T>) {
    let ((send_full, full), (send_empty, empty)) = (channel(), channel());
    let filler = Filler {
        full: send_full,
        empty,
        in_flight: 0,
    };
    let emptier = Emptier {
        full,
        empty: send_empty,
    };
    (filler, emptier)
}

impl<T: Default> Filler<T> {
    /// Passes on `buffer`, which holds `bytes`, and leaves an empty one in its place.
    pub fn pass(&mut self, buffer: &mut T, bytes: usize) -> Result<(), Stopped> {
        self.full.send(std::mem::take(buffer)).or(Err(Stopped))?;
        self.in_flight += 1;
        let most = if bytes > HUGE { 0 } else { MOST_IN_FLIGHT };
        loop {
            *buffer = match self.empty.try_recv() {
                Ok(empty) => empty,
                Err(TryRecvError::Empty) if self.in_flight <= most => return Ok(()),
                Err(_) => receive(&self.empty).ok_or(Stopped)?,
            };
            self.in_flight -= 1;
            if self.in_flight <= most {
                return Ok(());
            }
        }
    }
}

impl<T> Emptier<T> {
    /// Gives each buffer to `empty`, in order, until that fails or the filler is dropped.
    pub fn for_each<E>(self, mut empty: impl FnMut(&mut T) -> Result<(), E>) -> Result<(), E> {
        while let Some(mut buffer) = receive(&self.full) {
            empty(&mut buffer)?;
            // Nobody wants it once the filler has finished.
            let _ = self.empty.send(buffer);
        }
        Ok(())
    }
}

fn receive<T>(receiver: &Receiver<T>) -> Option<T> {
    for _ in 0..MOST_NAPS {
        match receiver.try_recv() {
            Err(TryRecvError::Empty) => std::thread::sleep(NAP),
            received => return received.ok(),
        }
    }
    receiver.recv().ok()
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    #[test]
    fn buffers_arrive_in_order_and_a_huge_one_is_waited_for() {
        let (mut filler, emptier) = conveyor::<Vec<usize>>();
        let emptied = AtomicUsize::new(0);
        std::thread::scope(|scope| {
            let check = |buffer: &mut Vec<usize>| {
                assert_eq!(std::mem::take(buffer), [emptied.fetch_add(1, SeqCst)]);
                Ok::<_, Stopped>(())
            };
            scope.spawn(move || emptier.for_each(check).is_ok());
            let (mut random, mut buffer) = (fastrand::Rng::with_seed(1), Vec::new());
            for passed in 1..=300 {
                let (bytes, most) = [(1, MOST_IN_FLIGHT), (HUGE + 1, 0)][random.usize(..9) / 8];
                buffer.push(passed - 1);
                assert!(filler.pass(&mut buffer, bytes).is_ok());
                assert!(passed - emptied.load(SeqCst) <= most);
            }
            drop(filler);
        });
        assert_eq!(emptied.into_inner(), 300);
    }

    #[test]
    fn a_failure_ends_the_fillers_wait() {
        let (mut filler, emptier) = conveyor::<()>();
        let failing = std::thread::spawn(move || emptier.for_each(|()| Err("full")));
        assert!(filler.pass(&mut (), HUGE + 1).is_err());
        assert_eq!(failing.join().unwrap(), Err("full"));
    }
}
