//! Inserts many rows into one table, with the same result as one INSERT for each.

mod batch;
mod bytecode;
mod insert;
mod inserter;
mod rowid;
mod storage;

pub(crate) use insert::Insert;
pub(crate) use inserter::{Inserter, Refusal, ends_the_load};
