//! Inserts many rows into one table, as fast as is possible with the meaning of one INSERT for each.

mod inserter;
mod rows;
mod target;

pub(crate) use super::Transaction;
pub(crate) use inserter::Inserter;
pub(crate) use rows::{Cell, Remark, Row, Rows, Span};
pub(crate) use target::{Affinity, Target, TargetColumn};
