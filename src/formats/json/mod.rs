//! JSON and JSON Lines.

pub(crate) mod columns;
pub(crate) mod reader;
pub(crate) mod text;
pub(crate) mod window;
