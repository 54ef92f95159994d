//! What an operation can send beside its structured result.

pub(super) enum Content {
    Media(Media),
    /// The full CSV of a truncated result, kept under this name.
    ResultLink(String),
}

/// A blob that a model can look at or listen to.
pub(super) struct Media {
    pub media_type: &'static str,
    pub base64: String,
}

impl Media {
    pub(super) fn is_image(&self) -> bool {
        self.media_type.starts_with("image/")
    }
}

/// The media type of a blob that begins as an image or a sound does.
pub(super) fn media_type(blob: &[u8]) -> Option<&'static str> {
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
        _ if riff(b"WEBP") => "image/webp",
        _ if riff(b"WAVE") => "audio/wav",
        _ => return None,
    })
}
