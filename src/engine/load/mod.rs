//! Inserts many rows into one table, as fast as is possible with the meaning of one INSERT for each.

mod batch;
mod insert;
mod inserter;
mod key;
mod number;
mod program;
mod relay;
mod rows;
mod storage;
mod target;

pub(crate) use insert::Insert;
pub(crate) use inserter::{Inserter, Refusal};
pub(crate) use number::leading_numeral;
pub(crate) use relay::{Deliver, relay};
pub(crate) use rows::{Cell, Remark, Row, Rows, Span};
pub(crate) use target::{Affinity, Target, TargetColumn};
