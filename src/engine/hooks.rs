//! The connection's one progress handler and one busy handler, which make waiting stoppable.

use std::cell::{Cell, RefCell};
use std::ffi::{c_char, c_int, c_void};
use std::ptr::NonNull;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rusqlite::ffi;

use super::Database;
use super::authorizer::AuthorizerState;
use super::observer::Observers;
use crate::error::Failed;
use crate::guard::Guard;

/// Instructions between two looks at the cancel flag: some tens of microseconds.
const CHECK_INTERVAL: c_int = 1000;

/// Called every `instructions` steps of the engine. Returning `true` interrupts the statement.
pub(crate) struct ProgressObserver {
    pub instructions: i32,
    pub call: Box<dyn FnMut() -> bool + Send>,
}

/// What the engine's callbacks share with the `Database`, at a fixed address.
pub(super) struct Hooks {
    pub guard: Arc<Guard>,
    pub handle: *mut ffi::sqlite3,
    pub authorizer: AuthorizerState,
    pub observers: Observers,
    progress: RefCell<Option<ProgressObserver>>,
    /// Instructions since the observer was last called.
    unobserved: Cell<c_int>,
    busy_millis: Cell<c_int>,
    /// The engine's own busy handler, which cannot be stopped, has taken the place of ours.
    busy_handler_lent: Cell<bool>,
    waiting_since: Cell<Option<Instant>>,
}

// SAFETY: `handle` is the owning `Database`'s, and moves between threads together with it.
unsafe impl Send for Hooks {}

impl Hooks {
    /// The result must outlive the connection.
    pub fn install(guard: &Arc<Guard>, handle: *mut ffi::sqlite3) -> Box<Self> {
        let hooks = Box::new(Self {
            guard: Arc::clone(guard),
            handle,
            authorizer: AuthorizerState::default(),
            observers: Observers::default(),
            progress: RefCell::default(),
            unobserved: Cell::default(),
            busy_millis: Cell::default(),
            busy_handler_lent: Cell::default(),
            waiting_since: Cell::default(),
        });
        hooks.observe_progress(None);
        hooks.set_busy_timeout(0);
        hooks.install_authorizer();
        hooks
    }

    pub fn as_argument(&self) -> *mut c_void {
        std::ptr::from_ref(self).cast_mut().cast()
    }

    pub fn observe_progress(&self, observer: Option<ProgressObserver>) {
        let interval = interval(observer.as_ref());
        self.progress.replace(observer);
        self.unobserved.set(0);
        // SAFETY: the handle is open, and `self` outlives it.
        unsafe {
            ffi::sqlite3_progress_handler(
                self.handle,
                interval,
                Some(progress),
                self.as_argument(),
            );
        }
    }

    pub fn without_progress_observer<T>(&self, work: impl FnOnce() -> T) -> T {
        let observer = self.progress.take();
        let result = work();
        self.progress.replace(observer);
        result
    }

    pub fn has_progress_observer(&self) -> bool {
        self.progress.borrow().is_some()
    }

    pub fn busy_timeout(&self) -> c_int {
        self.busy_millis.get()
    }

    pub fn set_busy_timeout(&self, millis: c_int) {
        self.busy_millis.set(millis.max(0));
        self.busy_handler_lent.set(false);
        // SAFETY: the handle is open, and `self` outlives it.
        unsafe { ffi::sqlite3_busy_handler(self.handle, Some(busy), self.as_argument()) };
    }

    /// `PRAGMA busy_timeout` reports only the timeout of the engine's own handler.
    pub fn lend_busy_handler(&self, new_millis: Option<c_int>) {
        self.busy_millis
            .set(new_millis.unwrap_or(self.busy_timeout()).max(0));
        self.busy_handler_lent.set(true);
        // SAFETY: the handle is open. An authorizer, which calls this, must leave the connection
        // alone; in the engine that we compile, the call sets two fields and touches no statement.
        unsafe { ffi::sqlite3_busy_timeout(self.handle, self.busy_timeout()) };
    }

    #[inline]
    pub fn reclaim_busy_handler(&self) {
        if self.busy_handler_lent.get() {
            self.set_busy_timeout(self.busy_timeout());
        }
    }

    fn observer_interrupts(&self) -> bool {
        let Ok(mut observer) = self.progress.try_borrow_mut() else {
            return false;
        };
        let passed = self
            .unobserved
            .get()
            .saturating_add(interval(observer.as_ref()));
        let Some(observer) = observer.as_mut() else {
            return false;
        };
        let due = passed >= observer.instructions;
        self.unobserved.set(if due {
            passed - observer.instructions
        } else {
            passed
        });
        due && (observer.call)()
    }
}

fn interval(observer: Option<&ProgressObserver>) -> c_int {
    // An observer gets its exact interval while that is still short enough for a prompt cancel.
    let wanted = observer.map(|observer| observer.instructions);
    let exact = wanted.filter(|wanted| (1..=100 * CHECK_INTERVAL).contains(wanted));
    exact.unwrap_or(CHECK_INTERVAL)
}

extern "C" fn progress(hooks: *mut c_void) -> c_int {
    // SAFETY: the argument is the `Hooks` that installed this handler.
    let hooks = unsafe { &*hooks.cast::<Hooks>() };
    idle();
    c_int::from(hooks.guard.check().is_err() || hooks.observer_interrupts())
}

extern "C" fn busy(hooks: *mut c_void, earlier_tries: c_int) -> c_int {
    // SAFETY: the argument is the `Hooks` that installed this handler.
    let hooks = unsafe { &*hooks.cast::<Hooks>() };
    if earlier_tries == 0 {
        hooks.waiting_since.set(Some(Instant::now()));
    }
    let waited = hooks.waiting_since.get().map(|since| since.elapsed());
    let timeout = Duration::from_millis(hooks.busy_timeout() as u64);
    let left = timeout.saturating_sub(waited.unwrap_or_default());
    let pause = Duration::from_millis(1 << earlier_tries.clamp(0, 5)).min(left);
    if left.is_zero() {
        return 0;
    }
    hooks.guard.report_lock_pause();
    c_int::from(sleep(&hooks.guard, pause).is_ok())
}

/// Sleeps, unless cancelled or out of time. Rows that a running statement has already
/// produced are shown meanwhile.
pub(crate) fn sleep(guard: &Guard, duration: Duration) -> Result<(), Failed> {
    const SLICE: Duration = Duration::from_millis(10);
    let start = Instant::now();
    loop {
        guard.check()?;
        let left = duration.saturating_sub(start.elapsed());
        if left.is_zero() {
            return Ok(());
        }
        std::thread::sleep(left.min(SLICE));
        idle();
    }
}

type Idle = NonNull<dyn FnMut()>;

thread_local! {
    static IDLE: Cell<Option<Idle>> = const { Cell::new(None) };
    static WRITTEN_ROWS: Cell<usize> = const { Cell::new(0) };
}

/// Runs `work`, calling `on_idle` now and then while the engine is busy or waiting.
#[inline]
pub(super) fn while_idle<T>(on_idle: &mut dyn FnMut(), work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Idle>);
    impl Drop for Restore {
        fn drop(&mut self) {
            IDLE.set(self.0);
        }
    }
    // SAFETY: only the lifetime changes, and `Restore` takes the pointer back before it ends.
    let on_idle = unsafe { std::mem::transmute::<&mut dyn FnMut(), Idle>(on_idle) };
    let _restore = Restore(IDLE.replace(Some(on_idle)));
    work()
}

fn idle() {
    if let Some(mut on_idle) = IDLE.take() {
        // SAFETY: `while_idle` holds the borrow, and taking the pointer keeps this call exclusive.
        unsafe { on_idle.as_mut()() };
        IDLE.set(Some(on_idle));
    }
}

impl Database {
    /// Runs `work`, and counts the rows that it writes to tables with a rowid, kept or not.
    pub(crate) fn counting_written_rows<T>(&self, work: impl FnOnce() -> T) -> (T, usize) {
        extern "C" fn count(_: *mut c_void, _: c_int, _: *const c_char, _: *const c_char, _: i64) {
            WRITTEN_ROWS.set(WRITTEN_ROWS.get() + 1);
        }
        let hook = |callback| {
            // SAFETY: the handle is open, and the callback uses none of its arguments.
            unsafe { ffi::sqlite3_update_hook(self.handle(), callback, std::ptr::null_mut()) };
        };
        WRITTEN_ROWS.set(0);
        hook(Some(count));
        let result = work();
        hook(None);
        (result, WRITTEN_ROWS.get())
    }
}
