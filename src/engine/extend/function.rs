//! The adapter between our scalar, aggregate and window functions and rusqlite's.

use std::ffi::c_int;
use std::marker::PhantomData;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use rusqlite::ffi;
use rusqlite::functions::{self, Context, FunctionFlags, WindowAggregate};

use super::stateful::{self, Stateful};
use super::{Argument, Binding, Host, Outcome, Reply, catch_panic, fault};
use crate::engine::Database;
use crate::error::Failed;
use crate::guard::Guard;

/// One call of a function.
pub(crate) struct Invocation<'a> {
    pub host: &'a Host,
    pub arguments: &'a [Argument<'a>],
}

impl<'a> Invocation<'a> {
    pub fn guard(&self) -> &'a Arc<Guard> {
        self.host.guard()
    }

    /// An argument that the function's declared arity guarantees.
    pub fn arg(&self, index: usize) -> &'a Argument<'a> {
        &self.arguments[index]
    }

    /// An optional argument.
    pub fn get(&self, index: usize) -> Option<&'a Argument<'a>> {
        self.arguments.get(index)
    }
}

/// The state of one group. A group without rows has none, and its result is NULL.
pub(crate) trait Aggregate: Default + Send + 'static {
    /// Removes a row that has left the frame. With it, the aggregate is a window function.
    const INVERSE: Option<fn(&mut Self, &Invocation)> = None;

    fn step(&mut self, call: &Invocation) -> Result<(), Failed>;

    /// Called once, at the end, unless this is a window function.
    fn value(&mut self) -> Outcome;
}

/// The code behind a function.
#[derive(Clone, Copy)]
pub(crate) enum Body {
    Scalar(fn(&Invocation) -> Outcome),
    Stateful(Stateful),
    /// Made by `Body::aggregate`.
    Aggregate(fn(&Database, Binding, c_int, FunctionFlags) -> rusqlite::Result<()>),
}

impl Body {
    pub const fn aggregate<A: Aggregate>() -> Self {
        Self::Aggregate(|database, binding, arity, flags| {
            let (connection, name) = (database.connection(), binding.extension.name);
            let adapter = Adapter::<A>(binding, PhantomData);
            match A::INVERSE {
                Some(_) => connection.create_window_function(name, arity, flags, adapter),
                None => connection.create_aggregate_function(name, arity, flags, adapter),
            }
        })
    }

    pub(super) fn register(
        self,
        database: &Database,
        binding: Binding,
        arity: c_int,
        flags: FunctionFlags,
    ) -> Result<(), Failed> {
        let (connection, name) = (database.connection(), binding.extension.name);
        let flags = flags | FunctionFlags::SQLITE_UTF8;
        let registered = match self {
            Self::Scalar(function) => {
                connection.create_scalar_function(name, arity, flags, move |context| {
                    // SQLite polls for a cancel by instruction count, however slow each call is.
                    binding.invoke(context, |call| {
                        call.guard().check().and_then(|()| function(call))
                    })
                })
            }
            Self::Aggregate(register) => register(database, binding, arity, flags),
            Self::Stateful(function) => {
                return database.check(stateful::register(binding, arity, flags, function));
            }
        };
        registered.map_err(|error| database.failure(error))
    }
}

impl Binding {
    fn invoke<T>(
        &self,
        context: &Context<'_>,
        work: impl FnOnce(&Invocation) -> Result<T, Failed>,
    ) -> rusqlite::Result<T> {
        let arguments = (0..context.len()).map(|index| Argument::of(&context[index]));
        let (host, arguments) = (&*self.host, &arguments.collect::<Vec<_>>());
        self.run(|| work(&Invocation { host, arguments }))
    }

    /// Runs `work` if the guard allows it, and converts its failure for rusqlite.
    fn run<T>(&self, work: impl FnOnce() -> Result<T, Failed>) -> rusqlite::Result<T> {
        catch_panic(|| self.permit().and_then(|()| work())).map_err(|failed| {
            let code = self.host.result_code(&failed);
            // rusqlite takes only UTF-8, so any other message travels through the guard.
            if failed.message().as_bytes() != failed.message_bytes() {
                let exact = fault(failed.message_bytes()).with_engine_code(Some(code));
                self.host.guard().raise(exact);
            }
            // With a message, rusqlite would turn SQLITE_INTERRUPT into SQLITE_ERROR.
            let message = (code == ffi::SQLITE_ERROR).then(|| failed.to_string());
            rusqlite::Error::SqliteFailure(ffi::Error::new(code), message)
        })
    }
}

struct Adapter<A>(Binding, PhantomData<A>);

/// A panic fails the statement, and with it the group.
type Group<A> = AssertUnwindSafe<A>;

impl<A: Aggregate> functions::Aggregate<Group<A>, Reply<'static>> for Adapter<A> {
    fn init(&self, _: &mut Context<'_>) -> rusqlite::Result<Group<A>> {
        Ok(Group::default())
    }

    fn step(&self, context: &mut Context<'_>, group: &mut Group<A>) -> rusqlite::Result<()> {
        self.0.invoke(context, |call| group.step(call))
    }

    fn finalize(
        &self,
        _: &mut Context<'_>,
        mut group: Option<Group<A>>,
    ) -> rusqlite::Result<Reply<'static>> {
        self.value(group.as_mut())
    }
}

impl<A: Aggregate> WindowAggregate<Group<A>, Reply<'static>> for Adapter<A> {
    fn value(&self, group: Option<&mut Group<A>>) -> rusqlite::Result<Reply<'static>> {
        group.map_or(Ok(Reply::Null), |group| self.0.run(|| group.value()))
    }

    fn inverse(&self, context: &mut Context<'_>, group: &mut Group<A>) -> rusqlite::Result<()> {
        self.0.invoke(context, |call| {
            A::INVERSE.inspect(|inverse| inverse(group, call));
            Ok(())
        })
    }
}
