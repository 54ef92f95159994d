//! What an operation can send beside its structured result.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

/// A shorter blob is more likely a key that happens to be printable.
const SHORTEST_TEXT: usize = 16;

pub(super) enum Content {
    /// A remark for the user or the model.
    Text(String),
    Embedded(Embedded),
    /// The full CSV of a truncated result, kept under this name.
    ResultLink(String),
}

/// A blob of the result, in a form that a client can show or a model can read.
pub(super) struct Embedded {
    /// Its place in the result, as `row-1-column-2`.
    pub name: String,
    pub media_type: &'static str,
    pub body: Body,
}

pub(super) enum Body {
    Text(String),
    Base64(String),
}

impl Embedded {
    /// `None` unless `blob` is an image, a sound, a PDF or text. Rows and columns count from 1.
    pub(super) fn of(blob: &[u8], row: usize, column: usize) -> Option<Self> {
        let (media_type, body) = match media_type(blob) {
            Some(media_type) => (media_type, Body::Base64(BASE64_STANDARD.encode(blob))),
            None => ("text/plain", Body::Text(as_text(blob)?.into())),
        };
        Some(Self {
            name: format!("row-{row}-column-{column}"),
            media_type,
            body,
        })
    }
}

fn as_text(blob: &[u8]) -> Option<&str> {
    let is_printable = |c: char| !c.is_control() || c.is_ascii_whitespace();
    let text = str::from_utf8(blob).ok()?;
    (text.len() >= SHORTEST_TEXT && text.chars().all(is_printable)).then_some(text)
}

/// The media type that a blob's first bytes announce.
fn media_type(blob: &[u8]) -> Option<&'static str> {
    let riff = |form: &[u8]| blob.starts_with(b"RIFF") && blob.get(8..12) == Some(form);
    Some(match blob {
        [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1a, b'\n', ..] => "image/png",
        // Random keys begin with any three bytes now and then, so a JPEG must also end as one.
        [0xff, 0xd8, 0xff, .., 0xff, 0xd9] => "image/jpeg",
        [0xff, 0xd8, 0xff, _, _, _, b'J', b'F', b'I', b'F', ..] => "image/jpeg",
        [0xff, 0xd8, 0xff, _, _, _, b'E', b'x', b'i', b'f', ..] => "image/jpeg",
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => "image/gif",
        [b'I', b'D', b'3', 2..=4, 0, ..] => "audio/mpeg",
        [b'O', b'g', b'g', b'S', 0, ..] => "audio/ogg",
        [b'f', b'L', b'a', b'C', ..] => "audio/flac",
        [b'%', b'P', b'D', b'F', b'-', ..] => "application/pdf",
        _ if riff(b"WEBP") => "image/webp",
        _ if riff(b"WAVE") => "audio/wav",
        _ => return None,
    })
}
