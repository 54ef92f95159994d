//! Threads for work that blocks, kept for a while and used again.
//!
//! tokio's own pool panics when the system refuses it a thread, and has one priority for all.

use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, ThreadId};
use std::time::Duration;

use tokio::sync::oneshot;

use super::problem::{Kind, Problem};
use crate::engine;
use crate::os::{self, lock};

const IDLE_TIME: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Priority {
    Normal,
    /// Gives way to other threads when the cores are busy. A thread cannot go back to normal.
    Low,
}

/// Does the work, and calls its argument before it hands over the result.
type Job = Box<dyn FnOnce(&dyn Fn()) + Send>;

struct Idle {
    thread: ThreadId,
    priority: Priority,
    jobs: Sender<Job>,
}

/// The most recently used comes last.
static IDLE: Mutex<Vec<Idle>> = Mutex::new(Vec::new());

/// Runs `work` on a thread of its own. Once begun, it goes on even if the future is dropped.
pub(super) async fn run<T: Send + 'static>(
    priority: Priority,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Problem> {
    let (done, result) = oneshot::channel();
    let job: Job = Box::new(move |become_idle| {
        let value = work();
        become_idle();
        let _ = done.send(value);
    });
    // If the thread is gone, the job is dropped, which the wait below reports.
    let _ = idle_or_new(priority)?.send(job);
    result
        .await
        .map_err(|_| Problem::new(Kind::Internal, "the call's thread panicked"))
}

fn idle_or_new(priority: Priority) -> Result<Sender<Job>, Problem> {
    let mut idle = lock(&IDLE);
    if let Some(place) = idle.iter().rposition(|idle| idle.priority == priority) {
        return Ok(idle.remove(place).jobs);
    }
    drop(idle);
    let (sender, jobs) = mpsc::channel();
    let own = sender.clone();
    // Each thread reserves its whole stack.
    let stack = os::affordable_stack(engine::STACK_BYTES, 64);
    let started = thread::Builder::new().stack_size(stack).spawn(move || {
        engine::bound_stack(stack);
        work(priority, &own, &jobs);
    });
    started.map(|_| sender).map_err(|error| {
        Problem::new(Kind::Busy, format!("cannot start a thread: {error}"))
            .suggest("Try again shortly.")
    })
}

fn work(priority: Priority, own: &Sender<Job>, jobs: &Receiver<Job>) {
    if priority == Priority::Low {
        os::server::lower_thread_priority();
    }
    let thread = thread::current().id();
    let become_idle = || {
        lock(&IDLE).push(Idle {
            thread,
            priority,
            jobs: own.clone(),
        })
    };
    loop {
        if let Ok(job) = jobs.recv_timeout(IDLE_TIME) {
            job(&become_idle);
        // A thread that is no longer listed has a job on its way.
        } else if lock(&IDLE)
            .extract_if(.., |idle| idle.thread == thread)
            .count()
            > 0
        {
            return;
        }
    }
}
