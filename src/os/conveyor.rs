//! Buffers that one thread fills and another empties, in order and a few at a time.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::lock;

const MOST_IN_FLIGHT: usize = 4;
/// A buffer of this many bytes travels alone, so that memory never holds a queue of huge rows.
const HUGE: usize = 768 << 10;

/// Waking a thread costs the one that does it up to 50 µs in a virtual machine, and that is the
/// slower of the two. So the faster one takes short naps before it asks to be woken.
const NAP: Duration = Duration::from_micros(150);
const MOST_NAPS: usize = 30;

/// The other thread has stopped, and has its own account of why.
pub(crate) struct Stopped;

#[derive(Default)]
pub(crate) struct Conveyor<T> {
    belt: Mutex<Belt<T>>,
    changed: Condvar,
}

#[derive(Default)]
struct Belt<T> {
    full: VecDeque<T>,
    empty: Vec<T>,
    /// Passed on, and not yet emptied.
    in_flight: usize,
    has_filler: bool,
    has_emptier: bool,
}

pub(crate) struct Filler<'a, T>(&'a Conveyor<T>);
pub(crate) struct Emptier<'a, T>(&'a Conveyor<T>);

/// What empties a buffer, where either thread may do that. Its first failure takes its place.
pub(crate) struct Job<F, E>(Mutex<Result<F, E>>);

impl<F, E> Job<F, E> {
    pub fn new(empty: F) -> Self {
        Self(Mutex::new(Ok(empty)))
    }

    pub fn outcome(self) -> Result<(), E> {
        let state = self.0.into_inner();
        state.unwrap_or_else(PoisonError::into_inner).map(drop)
    }
}

impl<T> Conveyor<T> {
    pub fn ends(&self) -> (Filler<'_, T>, Emptier<'_, T>) {
        self.change(|belt| (belt.has_filler, belt.has_emptier) = (true, true));
        (Filler(self), Emptier(self))
    }

    fn change(&self, change: impl FnOnce(&mut Belt<T>)) {
        change(&mut lock(&self.belt));
        self.changed.notify_all();
    }

    fn wait_until(&self, is_ready: impl Fn(&Belt<T>) -> bool) -> MutexGuard<'_, Belt<T>> {
        for _ in 0..MOST_NAPS {
            let belt = lock(&self.belt);
            if is_ready(&belt) {
                return belt;
            }
            drop(belt);
            std::thread::sleep(NAP);
        }
        let woken = self
            .changed
            .wait_while(lock(&self.belt), |belt| !is_ready(belt));
        woken.unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether a buffer was waiting, and `job` has emptied it.
    fn empty_next<F, E>(&self, job: &mut Result<F, E>) -> bool
    where
        F: FnMut(&mut T) -> Result<(), E>,
    {
        let Ok(empty) = job else { return false };
        let Some(mut buffer) = lock(&self.belt).full.pop_front() else {
            return false;
        };
        if let Err(failure) = empty(&mut buffer) {
            *job = Err(failure);
            self.change(|belt| belt.has_emptier = false);
            return false;
        }
        self.change(|belt| {
            belt.empty.push(buffer);
            belt.in_flight -= 1;
        });
        true
    }
}

impl<T: Default> Filler<'_, T> {
    /// Passes on `buffer`, which holds `bytes`, and leaves an empty one in its place.
    pub fn pass(&mut self, buffer: &mut T, bytes: usize) -> Result<(), Stopped> {
        self.pass_with(buffer, bytes, || false)
    }

    /// `pass`, which does `job` itself sooner than wait for a thread that has no core to run on.
    pub fn pass_or_do<F, E>(
        &mut self,
        buffer: &mut T,
        bytes: usize,
        job: &Job<F, E>,
    ) -> Result<(), Stopped>
    where
        F: FnMut(&mut T) -> Result<(), E>,
    {
        let help = || (job.0.try_lock()).is_ok_and(|mut job| self.0.empty_next(&mut job));
        self.pass_with(buffer, bytes, help)
    }

    fn pass_with(
        &self,
        buffer: &mut T,
        bytes: usize,
        mut help: impl FnMut() -> bool,
    ) -> Result<(), Stopped> {
        self.0.change(|belt| {
            belt.full.push_back(std::mem::take(buffer));
            belt.in_flight += 1;
        });
        let most = if bytes > HUGE { 0 } else { MOST_IN_FLIGHT };
        let may_go_on = |belt: &Belt<T>| belt.in_flight <= most || !belt.has_emptier;
        while !may_go_on(&lock(&self.0.belt)) && help() {}
        let mut belt = self.0.wait_until(may_go_on);
        *buffer = belt.empty.pop().unwrap_or_default();
        belt.has_emptier.then_some(()).ok_or(Stopped)
    }
}

impl<T> Emptier<'_, T> {
    /// Gives each buffer to `job`, until that fails or the filler is dropped.
    pub fn work<F, E>(self, job: &Job<F, E>)
    where
        F: FnMut(&mut T) -> Result<(), E>,
    {
        let is_ready =
            |belt: &Belt<T>| !(belt.full.is_empty() && belt.has_filler && belt.has_emptier);
        let has_work = |belt: MutexGuard<Belt<T>>| belt.has_emptier && !belt.full.is_empty();
        while has_work(self.0.wait_until(is_ready)) {
            let mut job = lock(&job.0);
            while self.0.empty_next(&mut job) {}
        }
    }
}

impl<T> Drop for Filler<'_, T> {
    fn drop(&mut self) {
        self.0.change(|belt| belt.has_filler = false);
    }
}

impl<T> Drop for Emptier<'_, T> {
    fn drop(&mut self) {
        self.0.change(|belt| belt.has_emptier = false);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    #[test]
    fn buffers_arrive_in_order_and_a_huge_one_is_waited_for() {
        let (conveyor, emptied) = (Conveyor::<Vec<usize>>::default(), AtomicUsize::new(0));
        let job = Job::new(|buffer: &mut Vec<usize>| {
            let expected = emptied.fetch_add(1, SeqCst);
            (std::mem::take(buffer) == [expected])
                .then_some(())
                .ok_or(expected)
        });
        std::thread::scope(|scope| {
            let (mut filler, emptier) = conveyor.ends();
            scope.spawn(|| emptier.work(&job));
            let (mut random, mut buffer) = (fastrand::Rng::with_seed(1), Vec::new());
            for passed in 1..=1000 {
                let (bytes, most) = [(1, MOST_IN_FLIGHT), (HUGE + 1, 0)][random.usize(..9) / 8];
                buffer.push(passed - 1);
                let outcome = match random.bool() {
                    true => filler.pass(&mut buffer, bytes),
                    false => filler.pass_or_do(&mut buffer, bytes, &job),
                };
                assert!(outcome.is_ok() && passed - emptied.load(SeqCst) <= most);
            }
        });
        assert_eq!(job.outcome(), Ok(()));
        assert_eq!(emptied.into_inner(), 1000);
    }

    #[test]
    fn the_filler_does_the_job_of_a_late_thread_up_to_a_failure() {
        let (conveyor, mut emptied) = (Conveyor::<usize>::default(), 0);
        let job = Job::new(|number: &mut usize| {
            emptied += 1;
            (*number < 20).then_some(()).ok_or("full")
        });
        let (mut filler, emptier) = conveyor.ends();
        let is_refused = |&(mut number): &usize| filler.pass_or_do(&mut number, 1, &job).is_err();
        assert_eq!((1..99).find(is_refused), Some(20 + MOST_IN_FLIGHT));
        emptier.work(&job);
        assert_eq!(job.outcome(), Err("full"));
        assert_eq!(emptied, 20);
    }

    #[test]
    fn a_failure_ends_the_fillers_wait() {
        let (conveyor, job) = (Conveyor::default(), Job::new(|(): &mut ()| Err("full")));
        std::thread::scope(|scope| {
            let (mut filler, emptier) = conveyor.ends();
            scope.spawn(|| emptier.work(&job));
            assert!(filler.pass(&mut (), HUGE + 1).is_err());
        });
        assert_eq!(job.outcome(), Err("full"));
    }
}
