//! Moving data into and out of a database. Nothing here knows of dot commands.

pub(crate) mod archive;
pub(crate) mod copy;
pub(crate) mod diff;
pub(crate) mod dump;
pub(crate) mod export;
pub(crate) mod hexdb;
pub(crate) mod import;
pub(crate) mod recover;
