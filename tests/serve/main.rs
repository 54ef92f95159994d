//! `litesh-serve`, driven from outside as its clients drive it.
#![cfg(all(feature = "serve", unix))]

mod asking;
mod client;
mod files;
mod folder;
mod reading;
mod wire;
mod writing;
