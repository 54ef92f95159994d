//! The commands that look into the engine, where a transcript will not do.

#[path = "../common/mod.rs"]
mod common;

mod guards;
mod pages;
mod recover;
mod reports;
