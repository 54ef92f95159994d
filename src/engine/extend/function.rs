//! Scalar, aggregate and window functions, and collations.

use std::any::Any;
use std::cmp::Ordering;
use std::ffi::{c_int, c_void};
use std::panic::catch_unwind;
use std::rc::Rc;
use std::sync::Arc;

use rusqlite::ffi;

use super::{Argument, Binding, Host, Outcome, Reply, free_box, shielded};
use crate::error::Failed;
use crate::guard::Guard;

bitflags::bitflags! {
    /// What the engine may assume of a function.
    #[derive(Clone, Copy)]
    pub(crate) struct Traits: c_int {
        const DETERMINISTIC = ffi::SQLITE_DETERMINISTIC;
        /// Harmless in a schema that is not trusted.
        const INNOCUOUS = ffi::SQLITE_INNOCUOUS;
        /// Never allowed in a view, a trigger or a schema.
        const DIRECT_ONLY = ffi::SQLITE_DIRECTONLY;
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Shared {
    RandomState,
    Patterns,
}

/// One call of a function.
pub(crate) struct Invocation<'a> {
    context: *mut ffi::sqlite3_context,
    host: &'a Host,
    arguments: &'a [Argument<'a>],
}

impl<'a> Invocation<'a> {
    pub fn host(&self) -> &'a Host {
        self.host
    }

    pub fn guard(&self) -> &'a Arc<Guard> {
        self.host.guard()
    }

    pub fn arguments(&self) -> &'a [Argument<'a>] {
        self.arguments
    }

    /// An argument that the function's declared arity guarantees.
    pub fn arg(&self, index: usize) -> &'a Argument<'a> {
        &self.arguments[index]
    }

    pub fn get(&self, index: usize) -> Option<&'a Argument<'a>> {
        self.arguments.get(index)
    }

    /// Something costly made from an argument, and kept for as long as that is constant.
    pub fn derived_from_argument<T: 'static>(
        &self,
        index: u8,
        make: impl FnOnce() -> Result<T, Failed>,
    ) -> Result<Rc<T>, Failed> {
        self.remembered(index.into(), make)
    }

    /// State that all calls in one run of a statement share. Each `kind` has its own.
    pub fn shared_in_statement<T: 'static>(
        &self,
        kind: Shared,
        make: impl FnOnce() -> T,
    ) -> Result<Rc<T>, Failed> {
        // Negative slots belong to the statement, and to all extensions alike: ours spell "lsh".
        // The engine's own JSON functions rely on them, though its documentation only reserves them.
        self.remembered(-0x6c73_6800 - kind as c_int, || Ok(make()))
    }

    fn remembered<T: 'static>(
        &self,
        slot: c_int,
        make: impl FnOnce() -> Result<T, Failed>,
    ) -> Result<Rc<T>, Failed> {
        // SAFETY: the context is live, and only the lines below fill these slots.
        let kept = unsafe {
            ffi::sqlite3_get_auxdata(self.context, slot)
                .cast::<Rc<dyn Any>>()
                .as_ref()
        };
        if let Some(Ok(value)) = kept.map(|kept| Rc::clone(kept).downcast()) {
            return Ok(value);
        }
        let value = Rc::new(make()?);
        let kept = Box::into_raw(Box::new(Rc::clone(&value) as Rc<dyn Any>));
        // SAFETY: the context is live, and the engine frees the box once, perhaps at once.
        unsafe {
            ffi::sqlite3_set_auxdata(
                self.context,
                slot,
                kept.cast(),
                Some(free_box::<Rc<dyn Any>>),
            )
        };
        Ok(value)
    }
}

pub(crate) type Scalar = for<'a> fn(&Invocation<'a>) -> Outcome<'a>;

/// The state of one group. A group without rows has none, and its result is NULL.
pub(crate) trait Aggregate: Default {
    /// Takes a row out again, which makes this a window function.
    const INVERSE: Option<fn(&mut Self, &Invocation)> = None;

    fn step(&mut self, call: &Invocation) -> Result<(), Failed>;

    /// Called once, at the end, unless this is a window function.
    fn value(&mut self) -> Outcome<'_>;
}

pub(super) type OnRow =
    unsafe extern "C" fn(*mut ffi::sqlite3_context, c_int, *mut *mut ffi::sqlite3_value);
type OnResult = unsafe extern "C" fn(*mut ffi::sqlite3_context);

/// The code behind a function.
#[derive(Clone, Copy)]
pub(crate) struct Body(Callbacks);

#[derive(Clone, Copy)]
enum Callbacks {
    Scalar(Scalar),
    Aggregate {
        step: OnRow,
        finish: OnResult,
        window: Option<(OnResult, OnRow)>,
    },
}

impl Body {
    pub const fn scalar(function: Scalar) -> Self {
        Self(Callbacks::Scalar(function))
    }

    pub const fn aggregate<A: Aggregate>() -> Self {
        let window = match A::INVERSE {
            Some(_) => Some((on_value::<A> as OnResult, on_inverse::<A> as OnRow)),
            None => None,
        };
        Self(Callbacks::Aggregate {
            step: on_step::<A>,
            finish: on_finish::<A>,
            window,
        })
    }
}

struct Registered {
    binding: Binding,
    body: Body,
}

pub(super) fn register(binding: Binding, arity: c_int, traits: Traits, body: Body) -> c_int {
    let (database, name) = (binding.host.handle(), binding.extension.name.as_ptr());
    let flags = ffi::SQLITE_UTF8 | traits.bits();
    let data = Box::into_raw(Box::new(Registered { binding, body })).cast();
    let free = Some(free_box::<Registered> as _);
    // SAFETY: the connection is open, the callbacks read `data` as what it is, and the engine
    // frees it once, even on failure.
    unsafe {
        match body.0 {
            Callbacks::Scalar(_) => ffi::sqlite3_create_function_v2(
                database,
                name,
                arity,
                flags,
                data,
                Some(on_call),
                None,
                None,
                free,
            ),
            Callbacks::Aggregate {
                step,
                finish,
                window,
            } => {
                let (value, inverse) = window.unzip();
                ffi::sqlite3_create_window_function(
                    database,
                    name,
                    arity,
                    flags,
                    data,
                    Some(step),
                    Some(finish),
                    value,
                    inverse,
                    free,
                )
            }
        }
    }
}

/// Runs `work` for a call, if the guard allows it, and reports its failure.
///
/// # Safety
/// The arguments must be those of a callback that `register` installed.
unsafe fn invoke(
    context: *mut ffi::sqlite3_context,
    count: c_int,
    values: *mut *mut ffi::sqlite3_value,
    work: impl FnOnce(&Invocation, Body) -> Result<(), Failed>,
) {
    // SAFETY: the caller's promise.
    unsafe {
        let Registered { binding, body } = &*ffi::sqlite3_user_data(context).cast();
        let call = Invocation {
            context,
            host: &binding.host,
            arguments: Argument::list(count, values),
        };
        if let Err(failed) = shielded(|| binding.admit().and_then(|()| work(&call, *body))) {
            report(context, &binding.host, &failed);
        }
    }
}

/// # Safety
/// `context` must be that of the call in progress.
pub(super) unsafe fn report(context: *mut ffi::sqlite3_context, host: &Host, failed: &Failed) {
    let message = failed.message_bytes();
    let length = c_int::try_from(message.len()).unwrap_or(c_int::MAX);
    // SAFETY: the caller's promise. The engine copies the message.
    unsafe {
        ffi::sqlite3_result_error(context, message.as_ptr().cast(), length);
        ffi::sqlite3_result_error_code(context, host.result_code(failed));
    }
}

unsafe extern "C" fn on_call(
    context: *mut ffi::sqlite3_context,
    count: c_int,
    values: *mut *mut ffi::sqlite3_value,
) {
    // SAFETY: the engine calls this as `register` installed it.
    unsafe {
        invoke(context, count, values, |call, body| {
            if let Callbacks::Scalar(function) = body.0 {
                // The engine looks for a cancel only once in many instructions, however slow each is.
                call.guard().check()?;
                function(call)?.deliver(context);
            }
            Ok(())
        });
    }
}

/// The group's slot, which the engine zeroes: that is a `None`.
///
/// # Safety
/// `context` must be that of a call in progress to the aggregate `A`.
unsafe fn slot<'a, A>(
    context: *mut ffi::sqlite3_context,
    host: &Host,
) -> Result<&'a mut Option<Box<A>>, Failed> {
    let size = size_of::<Option<Box<A>>>() as c_int;
    // SAFETY: the caller's promise. The engine's memory is aligned for a pointer.
    let slot = unsafe {
        ffi::sqlite3_aggregate_context(context, size)
            .cast::<Option<Box<A>>>()
            .as_mut()
    };
    slot.ok_or_else(|| host.guard().out_of_memory())
}

unsafe extern "C" fn on_step<A: Aggregate>(
    context: *mut ffi::sqlite3_context,
    count: c_int,
    values: *mut *mut ffi::sqlite3_value,
) {
    // SAFETY: the engine calls this as `register` installed it for `A`.
    unsafe {
        invoke(context, count, values, |call, _| {
            slot::<A>(context, call.host)?
                .get_or_insert_default()
                .step(call)
        })
    }
}

unsafe extern "C" fn on_inverse<A: Aggregate>(
    context: *mut ffi::sqlite3_context,
    count: c_int,
    values: *mut *mut ffi::sqlite3_value,
) {
    // SAFETY: the engine calls this as `register` installed it for `A`.
    unsafe {
        invoke(context, count, values, |call, _| {
            if let (Some(state), Some(inverse)) = (slot::<A>(context, call.host)?, A::INVERSE) {
                inverse(state, call);
            }
            Ok(())
        });
    }
}

unsafe extern "C" fn on_value<A: Aggregate>(context: *mut ffi::sqlite3_context) {
    // SAFETY: the engine calls this as `register` installed it for `A`.
    unsafe {
        invoke(context, 0, std::ptr::null_mut(), |call, _| {
            let state = slot::<A>(context, call.host)?.as_deref_mut();
            state.map_or(Ok(Reply::Null), A::value)?.deliver(context);
            Ok(())
        });
    }
}

unsafe extern "C" fn on_finish<A: Aggregate>(context: *mut ffi::sqlite3_context) {
    // SAFETY: the engine calls this as `register` installed it for `A`, once for each group. A
    // size of 0 finds the slot without making one.
    unsafe {
        on_value::<A>(context);
        if let Some(slot) = ffi::sqlite3_aggregate_context(context, 0)
            .cast::<Option<Box<A>>>()
            .as_mut()
        {
            *slot = None;
        }
    }
}

pub(crate) type Collation = fn(&[u8], &[u8]) -> Ordering;

pub(super) fn register_collation(binding: &Binding, collation: &'static Collation) -> c_int {
    unsafe extern "C" fn on_compare(
        data: *mut c_void,
        left_length: c_int,
        left: *const c_void,
        right_length: c_int,
        right: *const c_void,
    ) -> c_int {
        // SAFETY: `data` is the static collation, and each text has the length given.
        let (collation, left, right) = unsafe {
            let text = |start: *const c_void, length| match length {
                ..=0 => &[][..],
                _ => std::slice::from_raw_parts(start.cast(), length as usize),
            };
            (
                *data.cast::<Collation>(),
                text(left, left_length),
                text(right, right_length),
            )
        };
        catch_unwind(|| collation(left, right) as c_int).unwrap_or(0)
    }
    let (database, name) = (binding.host.handle(), binding.extension.name.as_ptr());
    let data = std::ptr::from_ref(collation).cast_mut().cast();
    // SAFETY: the connection is open, and `data` is static and only read.
    unsafe {
        ffi::sqlite3_create_collation_v2(
            database,
            name,
            ffi::SQLITE_UTF8,
            data,
            Some(on_compare),
            None,
        )
    }
}
