//! One object of arguments, merged from a request's path, query and JSON body.

use std::collections::HashMap;

use leasehold_errors::{Error, Result};
use serde_json::Value;

use crate::body::check_value_count;
use crate::schema::{Describe, Object, properties};

/// Picks the ticket's workspace. It reaches a service only if the request has a field of this name.
pub(crate) const WORKSPACE_ID: &str = "workspaceId";

/// The arguments that a request type takes, and how a row treats them.
#[derive(Clone, Default)]
pub(crate) struct Parameters {
    kinds: HashMap<String, Kind>,
    /// Set by the row, not by the caller.
    pub fixed: Object,
    pub drops_unknown: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Text,
    Number,
    Boolean,
    List,
}

impl Parameters {
    pub fn of(request: Describe) -> Parameters {
        let kind = |property: &Value| match property["type"].as_str() {
            Some("integer" | "number") => Kind::Number,
            Some("boolean") => Kind::Boolean,
            Some("array") => Kind::List,
            _ => Kind::Text,
        };
        let kinds =
            properties(&mut request.input()).iter().map(|(name, it)| (name.clone(), kind(it))).collect();
        Parameters { kinds, ..Parameters::default() }
    }

    pub fn has(&self, name: &str) -> bool {
        self.kinds.contains_key(name)
    }

    /// Adds the URL's and the row's arguments to those of the body. One given twice must agree with itself.
    pub fn merge(&self, mut arguments: Object, from_url: &[(String, String)]) -> Result<Object> {
        if self.drops_unknown {
            arguments.retain(|name, _| self.has(name));
        }
        let mut given = Vec::new();
        for (name, text) in from_url {
            match self.kinds.get(name) {
                None if self.drops_unknown => {}
                Some(Kind::List) => match arguments.entry(name).or_insert(Value::Array(Vec::new())) {
                    Value::Array(items) => items.push(text.as_str().into()),
                    _ => return Err(Error::invalid(format!("{name} must be a list."))),
                },
                kind => given.push((name, typed_text(name, text, kind.copied().unwrap_or(Kind::Text))?)),
            }
        }
        for (name, value) in given.into_iter().chain(self.fixed.iter().map(|(name, it)| (name, it.clone()))) {
            if arguments.insert(name.clone(), value.clone()).is_some_and(|earlier| earlier != value) {
                return Err(Error::invalid(format!("{name} is given twice, with different values.")));
            }
        }
        if !self.has(WORKSPACE_ID) {
            arguments.remove(WORKSPACE_ID);
        }
        Ok(arguments)
    }
}

fn typed_text(name: &str, text: &str, kind: Kind) -> Result<Value> {
    match (kind, text) {
        (Kind::Text | Kind::List, _) => Ok(text.into()),
        (Kind::Boolean, "true" | "1") => Ok(true.into()),
        (Kind::Boolean, "false" | "0") => Ok(false.into()),
        (Kind::Boolean, _) => Err(Error::invalid(format!("{name} must be true or false."))),
        (Kind::Number, _) => {
            text.parse().map(Value::Number).map_err(|_| Error::invalid(format!("{name} must be a number.")))
        }
    }
}

/// The pairs of a query string or form. Bytes that are not UTF-8 are refused, never replaced.
pub(crate) fn parse_pairs(encoded: &str) -> Result<Vec<(String, String)>> {
    (encoded.split('&').filter(|pair| !pair.is_empty()))
        .map(|pair| pair.split_once('=').unwrap_or((pair, "")))
        .map(|(name, value)| Ok((decode_component(name)?, decode_component(value)?)))
        .collect()
}

pub(crate) fn decode_component(encoded: &str) -> Result<String> {
    let spaced = encoded.replace('+', " ");
    let text = percent_encoding::percent_decode_str(&spaced).decode_utf8();
    text.map(String::from).map_err(|_| Error::invalid("A parameter is not UTF-8 once percent-decoded."))
}

/// An empty body is no arguments.
pub(crate) fn parse_body(body: &[u8]) -> Result<Object> {
    let json = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    if json.trim_ascii().is_empty() {
        return Ok(Object::new());
    }
    check_value_count(json)?;
    match serde_json::from_slice(json) {
        Ok(Value::Object(arguments)) => Ok(arguments),
        Ok(_) => Err(Error::invalid("The request body must be a JSON object.")),
        Err(error) => Err(Error::invalid(format!("The request body is not valid JSON: {error}."))),
    }
}
