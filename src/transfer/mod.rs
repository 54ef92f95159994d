//! Moving data into and out of a database. Nothing here knows of dot commands.

pub(crate) mod export;
pub(crate) mod import;
