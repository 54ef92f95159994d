//! JSON and JSON Lines.

mod columns;
mod reader;
mod text;
mod window;

pub(super) use reader::{JsonFile, seems_json};
