//! Media types: those that a part has, and those that a client accepts.

use a2a_protocol_types::{Part, PartContent};
use serde_json::json;

pub(super) const JSON: &str = "application/json";
pub(super) const TEXT: &str = "text/plain";
pub(super) const SQL: &str = "application/sql";

/// A media type in lower case, without parameters such as `charset`.
pub(super) fn essence(media_type: &str) -> String {
    let (essence, _) = media_type.split_once(';').unwrap_or((media_type, ""));
    essence.trim().to_ascii_lowercase()
}

/// A request's `acceptedOutputModes`. With none, it accepts everything.
#[derive(Clone, Copy)]
pub(super) struct Accepted<'a>(pub &'a [String]);

impl Accepted<'_> {
    pub fn includes(self, media_type: &str) -> bool {
        let matches = |mode: String| match &*mode {
            "*/*" => true,
            // The specification's early examples wrote these two.
            "text" => media_type == TEXT,
            "json" => media_type == JSON,
            _ => mode
                .strip_suffix('*')
                .map_or(mode == media_type, |kind| media_type.starts_with(kind)),
        };
        self.0.is_empty() || self.0.iter().map(|mode| essence(mode)).any(matches)
    }

    /// Leaves out the parts that the client does not accept.
    pub fn filter(self, mut parts: Vec<Part>) -> Vec<Part> {
        parts.retain(|part| match (&part.media_type, &part.content) {
            (Some(media_type), _) => self.includes(media_type),
            (None, PartContent::Data(_)) => self.includes(JSON),
            (None, _) => self.includes(TEXT),
        });
        parts
    }

    /// A part for words that must reach the client, even one that accepts only JSON.
    pub fn remark(self, text: String) -> Part {
        match !self.includes(TEXT) && self.includes(JSON) {
            true => Part::data(json!({ "text": text })),
            false => Part::text(text),
        }
    }
}
