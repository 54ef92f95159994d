//! What a message asks for.

use a2a_protocol_server::RequestContext;
use a2a_protocol_types::{Message, PartContent};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::serve::problem::Problem;
use crate::serve::tools::{self, Tool};
use crate::serve::values::LARGEST_EXACT;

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
    for metadata in [&request.message.metadata, &request.metadata]
        .into_iter()
        .flatten()
    {
        let db = metadata.get("db").or(metadata.get("database"));
        for (name, value) in [
            ("db", db),
            (
                "limit",
                metadata.get("limit").filter(|_| tool.takes("limit")),
            ),
        ] {
            if let Some(value) = value {
                arguments.entry(name).or_insert_with(|| value.clone());
            }
        }
    }
    arguments.values_mut().for_each(restore_integers);
    Ok((tool, arguments))
}

fn named_in(message: &Message) -> Result<(&'static Tool, Map<String, Value>), Problem> {
    let invalid = |why: String| Problem::invalid(why).suggest(USAGE);
    if yes_or_no(message).is_some() {
        return Err(Problem::invalid("this task has asked no question")
            .suggest("Send the answer with the id of the task that asked."));
    }
    if let [part] = &message.parts[..]
        && let PartContent::Data(data) = &part.content
    {
        let named = Named::deserialize(data).map_err(|error| invalid(error.to_string()))?;
        return Ok((tools::find(&named.tool)?, named.arguments));
    }
    let texts: Option<Vec<_>> = message
        .parts
        .iter()
        .map(|part| part.text_content())
        .collect();
    let texts =
        texts.ok_or_else(|| invalid("the message has parts that cannot be run together".into()))?;
    tools::for_text(texts.join("\n"))
}

/// Some clients turn every number into a double. A real that is whole can be sent tagged.
fn restore_integers(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            let whole = number
                .as_f64()
                .filter(|n| n.fract() == 0.0 && n.abs() <= LARGEST_EXACT as f64);
            if let Some(whole) = whole {
                *number = (whole as i64).into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(restore_integers),
        Value::Object(fields) => fields.values_mut().for_each(restore_integers),
        _ => {}
    }
}

/// The answer that `message` is, if it is nothing else.
pub(super) fn yes_or_no(message: &Message) -> Option<bool> {
    let [part] = &message.parts[..] else {
        return None;
    };
    match &part.content {
        PartContent::Text(text) => match &*text
            .trim()
            .trim_end_matches(['.', '!'])
            .to_ascii_lowercase()
        {
            "yes" => Some(true),
            "no" => Some(false),
            _ => None,
        },
        PartContent::Data(data) => data.get("confirm")?.as_bool(),
        _ => None,
    }
}
