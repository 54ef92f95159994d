//! The connection's trace callback.

use std::ffi::{c_int, c_uint, c_void};
use std::ptr;

use rusqlite::ffi;

use super::{bytes_at, take_string};
use crate::engine::Database;

pub(crate) enum Event<'a> {
    /// A statement or a trigger has started, or a statement has produced a row.
    Running(&'a [u8]),
    Finished {
        sql: &'a [u8],
        nanoseconds: i64,
    },
    Closed,
}

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    pub(crate) struct TraceEvents: c_uint {
        const STMT = ffi::SQLITE_TRACE_STMT;
        const PROFILE = ffi::SQLITE_TRACE_PROFILE;
        const ROW = ffi::SQLITE_TRACE_ROW;
        const CLOSE = ffi::SQLITE_TRACE_CLOSE;
    }
}

pub(crate) struct Tracer {
    pub events: TraceEvents,
    /// Show the values of parameters.
    pub expanded: bool,
    /// It must not use the connection.
    pub call: Box<dyn Fn(Event<'_>) + Send>,
}

impl Database {
    /// Returns the tracer before.
    ///
    /// rusqlite's `trace_v2` is not used, because it replaces bytes that are not UTF-8, and a
    /// trace must show the SQL that ran.
    pub fn trace(&self, tracer: Option<Tracer>) -> Option<Tracer> {
        let tracer = tracer.map(Box::new);
        let events = tracer.as_ref().map_or(0, |tracer| tracer.events.bits());
        self.set_traced(tracer.is_some());
        let earlier = self.attachments.tracer.replace(tracer);
        let tracer = self.attachments.tracer.borrow();
        let argument = tracer.as_deref().map_or(ptr::null(), ptr::from_ref);
        let argument = argument.cast_mut().cast();
        // SAFETY: the box stays where it is until it is replaced here, or the connection has
        // closed. With no events the callback is never called.
        unsafe { ffi::sqlite3_trace_v2(self.handle(), events, Some(notify), argument) };
        earlier.map(|earlier| *earlier)
    }
}

unsafe extern "C" fn notify(
    event: c_uint,
    tracer: *mut c_void,
    subject: *mut c_void,
    detail: *mut c_void,
) -> c_int {
    // SAFETY: `tracer` is what `trace` installed. Except on closing, `subject` is a statement, and
    // `detail` is the text or the time that SQLite documents for the event.
    unsafe {
        let tracer = &*tracer.cast::<Tracer>();
        if event == ffi::SQLITE_TRACE_CLOSE {
            (tracer.call)(Event::Closed);
            return 0;
        }
        let statement = subject.cast();
        // A trigger or a nested statement is described by a comment.
        let nested = match event {
            ffi::SQLITE_TRACE_STMT => bytes_at(detail.cast()).filter(|it| it.starts_with(b"--")),
            _ => None,
        };
        let expanded = (tracer.expanded && nested.is_none())
            .then(|| take_string(ffi::sqlite3_expanded_sql(statement)))
            .flatten();
        let Some(sql) = nested
            .or(expanded.as_deref())
            .or(bytes_at(ffi::sqlite3_sql(statement)))
        else {
            return 0;
        };
        (tracer.call)(match event {
            ffi::SQLITE_TRACE_PROFILE => Event::Finished {
                sql,
                nanoseconds: *detail.cast(),
            },
            _ => Event::Running(sql),
        });
    }
    0
}
