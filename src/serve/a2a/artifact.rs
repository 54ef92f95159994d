//! A tool's reply as an artifact: the result as data, the same as text, then what was attached.

use a2a_protocol_types::{Artifact, Part};
use serde_json::Value;

use super::card::TYPED_VALUES;
use super::modes::{Accepted, JSON, TEXT};
use crate::serve::call::Reply;
use crate::serve::content::{Body, Content};
use crate::serve::values::Typing;

/// `url` is the server's.
pub(super) fn artifact(
    reply: Reply,
    tool: &str,
    typing: Typing,
    url: &str,
    accepted: Accepted<'_>,
) -> Artifact {
    let text = as_text(&reply.result);
    let mut parts = vec![
        Part::data(reply.result).with_media_type(JSON),
        Part::text(text).with_media_type(TEXT),
    ];
    parts.extend(reply.attached.into_iter().map(|content| {
        match content {
            Content::Text(text) => accepted.remark(text),
            Content::Embedded(blob) => {
                let part = match blob.body {
                    Body::Text(text) => Part::text(text),
                    Body::Base64(data) => Part::raw(data),
                };
                part.with_filename(blob.name)
                    .with_media_type(blob.media_type)
            }
            Content::ResultLink(name) => Part::url(format!("{url}/results/{name}.csv"))
                .with_filename("result.csv")
                .with_media_type("text/csv"),
        }
    }));
    Artifact {
        name: Some(tool.into()),
        extensions: (typing == Typing::Always).then(|| vec![TYPED_VALUES.into()]),
        ..Artifact::new("result", accepted.filter(parts))
    }
}

/// Rows as the shell lists them, with a header; what `shell` printed as it is; the rest as JSON.
fn as_text(result: &Value) -> String {
    if let Some(printed) = result["output"].as_str() {
        return printed.into();
    }
    let Some(rows) = result["rows"].as_array() else {
        return result.to_string();
    };
    let mut text = String::new();
    let header_and_rows = [&result["columns"]].into_iter().chain(rows);
    for row in header_and_rows.filter_map(Value::as_array) {
        text += &row.iter().map(cell).collect::<Vec<_>>().join("|");
        text.push('\n');
    }
    if result["truncated"] == true {
        text.push_str("(truncated: there are more rows)\n");
    }
    text
}

fn cell(value: &Value) -> String {
    match value.get("value").unwrap_or(value) {
        Value::Null => "NULL".into(),
        Value::String(text) => text.clone(),
        number => number.to_string(),
    }
}
