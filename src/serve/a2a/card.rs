//! The agent card. Its skills are the tools.

use a2a_protocol_types::AgentCard;
use serde_json::{Value, json};

use super::JSON_RPC_PATH;
use super::modes::{JSON, SQL, TEXT};
use crate::serve::settings::Settings;
use crate::serve::tools::{Tool, offered};

/// Clients that keep data parts as protobuf values turn every number into a double.
pub(super) const TYPED_VALUES: &str = "urn:litesh:a2a:typed-values:1";

const DESCRIPTION: &str = "Runs SQL on your tenant's SQLite databases. It does not understand \
    natural language. Send a text part of SQL or dot commands, or a data part {\"tool\": NAME, \
    \"arguments\": {...}} where NAME is a skill's id. The metadata `db` chooses the database for the \
    rest of the conversation, and `limit` the most rows. When a task asks before a write, reply \
    \"yes\" or \"no\" on that task.";

pub(super) fn card(url: &str, settings: &Settings) -> serde_json::Result<AgentCard> {
    let interface = |url: &str, binding| json!({"url": url, "protocolBinding": binding, "protocolVersion": "1.0"});
    serde_json::from_value(json!({
        "name": "litesh",
        "description": DESCRIPTION,
        "version": env!("CARGO_PKG_VERSION"),
        "supportedInterfaces": [
            interface(&format!("{url}{JSON_RPC_PATH}"), "JSONRPC"),
            interface(url, "HTTP+JSON"),
        ],
        "capabilities": {
            "streaming": true,
            "pushNotifications": false,
            "extensions": [{
                "uri": TYPED_VALUES,
                "description": "Every value in a row, but NULL, comes as {\"type\": T, \"value\": \
                    STRING}, where T is integer, real, text, blob or text_bytes (the last two in base64).",
                "required": false,
            }],
        },
        "securitySchemes": {"bearer": {"httpAuthSecurityScheme": {"scheme": "Bearer"}}},
        "securityRequirements": [{"schemes": {"bearer": {"list": []}}}],
        "defaultInputModes": [TEXT, SQL, JSON],
        "defaultOutputModes": [JSON, TEXT],
        "skills": Value::from_iter(offered(settings).map(|tool| skill(tool, settings))),
    }))
}

fn skill(tool: &Tool, settings: &Settings) -> Value {
    let arguments = Value::from(tool.input_schema(settings));
    json!({
        "id": tool.name,
        "name": tool.title,
        "description": format!("{} Its arguments, as JSON Schema: {arguments}", tool.description),
        "tags": ["sqlite", "sql"],
    })
}
