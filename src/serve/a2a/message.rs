//! What a message asks for.

use a2a_protocol_server::RequestContext;
use a2a_protocol_types::{Message, Part, PartContent};
use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::modes::{JSON, essence};
use crate::files::BYTE_ORDER_MARK;
use crate::serve::problem::Problem;
use crate::serve::tools::{self, Tool};
use crate::serve::values::restore_integers;

const USAGE: &str =
    "Send SQL or dot commands as text, or one data part {\"tool\": NAME, \"arguments\": {...}}.";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Named {
    #[serde(alias = "name", alias = "skill")]
    tool: String,
    #[serde(default, alias = "args")]
    arguments: Map<String, Value>,
}

/// The tool to run, and its arguments with those that the metadata gives.
pub(super) fn wanted(
    request: &RequestContext,
) -> Result<(&'static Tool, Map<String, Value>), Problem> {
    let (tool, mut arguments) = named_in(&request.message)?;
    let given = [&request.message.metadata, &request.metadata];
    for metadata in given.into_iter().flatten() {
        let db = metadata.get("db").or(metadata.get("database"));
        let limit = metadata.get("limit").filter(|_| tool.takes("limit"));
        for (name, value) in [("db", db), ("limit", limit)] {
            if let Some(value) = value {
                arguments.entry(name).or_insert_with(|| value.clone());
            }
        }
    }
    // Some clients turn every number into a double. A real that is whole can be sent tagged.
    arguments.values_mut().for_each(restore_integers);
    Ok((tool, arguments))
}

fn named_in(message: &Message) -> Result<(&'static Tool, Map<String, Value>), Problem> {
    let invalid = |why: String| Problem::invalid(why).suggest(USAGE);
    if yes_or_no(message).is_some() {
        return Err(Problem::invalid("this task has asked no question")
            .suggest("Send the answer with the id of the task that asked."));
    }
    let contents = message.parts.iter().map(decoded);
    let contents = contents.collect::<Result<Vec<_>, _>>().map_err(invalid)?;
    if let [PartContent::Data(data)] = &contents[..] {
        let named = Named::deserialize(data).map_err(|error| invalid(error.to_string()))?;
        return Ok((tools::find(&named.tool)?, named.arguments));
    }
    let texts = contents.into_iter().map(|content| match content {
        PartContent::Text(text) => Ok(text),
        _ => Err(invalid(
            "the message has parts that cannot be run together".into(),
        )),
    });
    tools::for_text(texts.collect::<Result<Vec<_>, _>>()?.join("\n"))
}

/// A part as text or data. It may have come as the bytes of a file.
fn decoded(part: &Part) -> Result<PartContent, String> {
    let text = match &part.content {
        PartContent::Text(text) => text.clone(),
        PartContent::Raw(base64) => {
            // Protobuf's JSON allows both alphabets, with or without padding.
            let base64 = base64
                .trim_end_matches('=')
                .replace('-', "+")
                .replace('_', "/");
            let bytes = BASE64_STANDARD_NO_PAD.decode(base64);
            let bytes = bytes.map_err(|_| "a raw part is not base64")?;
            let bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes);
            str::from_utf8(bytes)
                .map_err(|_| "a raw part is not UTF-8 text")?
                .into()
        }
        PartContent::Data(_) => return Ok(part.content.clone()),
        _ => return Err("this agent fetches no addresses: put the content in the part".into()),
    };
    if part.media_type.as_deref().map(essence).as_deref() != Some(JSON) {
        return Ok(PartContent::Text(text));
    }
    let data = serde_json::from_str(&text);
    data.map(PartContent::Data)
        .map_err(|error| format!("a part is not valid JSON: {error}"))
}

/// The answer that `message` is, if it is nothing else.
pub(super) fn yes_or_no(message: &Message) -> Option<bool> {
    let [part] = &message.parts[..] else {
        return None;
    };
    match &part.content {
        PartContent::Text(text) => {
            let word = text.trim().trim_end_matches(['.', '!']);
            let is = |answer| word.eq_ignore_ascii_case(answer);
            (is("yes") || is("no")).then(|| is("yes"))
        }
        PartContent::Data(data) => data.get("confirm")?.as_bool(),
        _ => None,
    }
}
