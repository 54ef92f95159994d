//! Gathering a statement's rows for a reply, within the limits on rows and bytes.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value as Json;

use crate::engine::Statement;
use crate::error::Failed;
use crate::rows::Value;
use crate::serve::content::{Content, Media, media_type};
use crate::serve::ctx::Ctx;
use crate::serve::values::{reply_cost, to_json};

const MOST_MEDIA: usize = 8;
/// What a block of media costs besides its data.
const MEDIA_ENVELOPE: usize = 64;

#[derive(Serialize, JsonSchema)]
pub(super) struct Rows {
    pub columns: Vec<String>,
    /// Each row is an array of values, in the order of `columns`.
    #[schemars(extend("items" = {"type": "array", "items": {}}))]
    pub rows: Vec<Vec<Json>>,
    /// Whether there were more rows than these.
    pub truncated: bool,
}

/// A result's rows, and the images and sounds among them that the reply has room for.
pub(super) struct Gathered {
    pub rows: Rows,
    media: Vec<Media>,
    room: usize,
}

impl Gathered {
    /// Steps `statement` until it ends or the reply is full; then it may have rows left.
    pub fn from(
        statement: &mut Statement<'_>,
        most: usize,
        room: usize,
        ctx: &Ctx,
    ) -> Result<Self, Failed> {
        // The first step may compile the statement again, with other columns.
        let mut has_row = statement.step()?;
        let names = statement.columns().into_iter();
        let columns: Vec<_> = names
            .map(|c| String::from_utf8_lossy(&c.name).into_owned())
            .collect();
        let room = room.checked_sub(reply_cost(&columns));
        let mut gathered = Self {
            rows: Rows {
                columns: if room.is_some() { columns } else { Vec::new() },
                rows: Vec::new(),
                truncated: false,
            },
            media: Vec::new(),
            room: room.unwrap_or(0),
        };
        while has_row && gathered.rows.rows.len() < most && gathered.add(statement, ctx)? {
            has_row = statement.step()?;
        }
        gathered.rows.truncated = has_row;
        Ok(gathered)
    }

    /// Adds the current row, if it fits.
    fn add(&mut self, statement: &Statement<'_>, ctx: &Ctx) -> Result<bool, Failed> {
        let mut values = Vec::new();
        let mut raw_bytes = 0;
        for index in 0..statement.column_count() {
            let value = statement.try_value(index)?;
            raw_bytes += value.bytes().len();
            if raw_bytes > self.room {
                return Ok(false);
            }
            values.push(value);
        }
        let row: Vec<_> = values
            .iter()
            .map(|value| to_json(*value, ctx.client().typing))
            .collect();
        let Some(room) = self.room.checked_sub(reply_cost(&row)) else {
            return Ok(false);
        };
        self.room = room;
        self.rows.rows.push(row);
        let wanted = MOST_MEDIA - self.media.len();
        self.media
            .extend(values.into_iter().filter_map(media_in).take(wanted));
        Ok(true)
    }

    /// Attaches the media that fit in what the rows have left, and returns the rows.
    pub fn attach_to(mut self, ctx: &Ctx) -> Rows {
        for media in self.media {
            if let Some(room) = self.room.checked_sub(media.base64.len() + MEDIA_ENVELOPE) {
                self.room = room;
                ctx.attach(Content::Media(media));
            }
        }
        self.rows
    }
}

fn media_in(value: Value<'_>) -> Option<Media> {
    let Value::Blob(blob) = value else {
        return None;
    };
    Some(Media {
        media_type: media_type(blob)?,
        base64: BASE64_STANDARD.encode(blob),
    })
}
