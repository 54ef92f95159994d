//! Text for people: widths, wrapping, counts, colours and hexadecimal.

mod counts;
mod hex;
pub(crate) mod shorten;
mod style;
pub(crate) mod width;
pub(crate) mod wrap;

pub(crate) use counts::{counted, duration, grouped, size};
pub(crate) use hex::{hex, hex_pair, hex_text};
pub(crate) use shorten::{padded, shortened};
pub(crate) use style::{Palette, Style};
pub(crate) use width::display_width;
