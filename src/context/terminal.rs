//! What only a person at a terminal has.

#[derive(Default)]
pub(crate) struct Terminal {}
