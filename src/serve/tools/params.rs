//! The values that a call gives for the placeholders in its SQL.

use std::borrow::Cow;
use std::collections::HashSet;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use crate::engine::Statement;
use crate::error::Failed;
use crate::serve::values::from_json;

#[derive(Deserialize, Serialize)]
#[serde(untagged, expecting = "`params` must be an array or an object")]
pub(super) enum Params {
    InOrder(Vec<Json>),
    ByName(Map<String, Json>),
}

impl Params {
    /// The same text for the same values, whatever order names came in. `None` if there are none.
    pub fn as_json(&self) -> Option<String> {
        let mut json = serde_json::json!(self);
        json.sort_all_objects();
        Some(json.to_string()).filter(|text| text != "[]" && text != "{}")
    }
}

impl Default for Params {
    fn default() -> Self {
        Self::InOrder(Vec::new())
    }
}

impl JsonSchema for Params {
    fn schema_name() -> Cow<'static, str> {
        "Params".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "Values for the placeholders: an array for ?, in order, or an object for \
                :name. Give a blob as {\"type\":\"blob\",\"value\":\"<base64>\"} and an integer \
                beyond 2^53 as {\"type\":\"integer\",\"value\":\"<digits>\"}.",
            "anyOf": [{"type": "array", "items": {}}, {"type": "object"}],
        })
    }
}

/// Hands the values out to one statement after another. SQLite would take a missing value for
/// NULL, which in a WHERE clause or an INSERT goes unnoticed.
pub(super) struct Binder<'a> {
    params: &'a Params,
    taken: usize,
    named: HashSet<String>,
}

impl<'a> Binder<'a> {
    pub fn new(params: &'a Params) -> Self {
        Self {
            params,
            taken: 0,
            named: HashSet::new(),
        }
    }

    pub fn bind(&mut self, statement: &mut Statement<'_>) -> Result<(), Failed> {
        for number in 1..=statement.parameter_count() {
            let name = statement
                .parameter_name(number)
                .map(String::from_utf8_lossy);
            let name = name.map_or_else(|| format!("?{number}"), Cow::into_owned);
            let json = self.value_for(&name).ok_or_else(|| {
                Failed::usage(format!("`params` has no value for {name}"))
                    .with_hint("Give an array for ?, or an object for :name.")
            })?;
            let mut buffer = Vec::new();
            let value = from_json(json, &mut buffer)
                .map_err(|why| Failed::usage(format!("the value for {name}: {why}")))?;
            statement.bind(number, value)?;
        }
        Ok(())
    }

    fn value_for(&mut self, name: &str) -> Option<&'a Json> {
        match self.params {
            Params::InOrder(values) => {
                self.taken += 1;
                values.get(self.taken - 1)
            }
            Params::ByName(values) => {
                let bare = || values.get_key_value(name.get(1..)?);
                let (key, value) = values.get_key_value(name).or_else(bare)?;
                self.named.insert(key.clone());
                Some(value)
            }
        }
    }

    /// Fails if a value was left over.
    pub fn finish(self) -> Result<(), Failed> {
        let surplus = match self.params {
            Params::InOrder(values) => {
                let (given, taken) = (values.len(), self.taken);
                (given > taken)
                    .then(|| format!("more values than the SQL takes: {given} for {taken}"))
            }
            Params::ByName(values) => (values.keys())
                .find(|key| !self.named.contains(*key))
                .map(|key| format!("a value for \"{key}\", which the SQL does not use")),
        };
        surplus.map_or(Ok(()), |what| {
            Err(Failed::usage(format!("`params` has {what}")))
        })
    }
}
