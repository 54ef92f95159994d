//! Values and rows, apart from any database: how they are held, passed on and received.

mod buffer;
mod numeral;
mod pipeline;
mod sink;
mod value;

pub(crate) use buffer::{Cell, MOST_ROWS, Remark, Row, RowBuffer, Span};
pub(crate) use numeral::leading_numeral;
pub(crate) use pipeline::{Deliver, relay};
pub(crate) use sink::{Column, RowSink};
pub(crate) use value::Value;
