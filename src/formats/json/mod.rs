//! JSON and JSON Lines.

mod columns;
mod reader;
mod text;
mod window;
mod writer;

pub(super) use reader::{JsonFile, seems_json};
pub(super) use writer::write;
