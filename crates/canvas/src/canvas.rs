//! A `.canvas` file: reading it, and writing it as Obsidian does, one item to a line.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::item::{Edge, Fields, Node, set_text};
use crate::{CanvasError, MAX_ITEMS};

/// The key under which Leasehold keeps its own facts, on the board and on the items that it drew.
pub(crate) const OWN_KEY: &str = "leasehold";

#[derive(Clone, Debug, PartialEq)]
pub struct Canvas {
    pub(crate) nodes: Vec<Node>,
    pub(crate) edges: Vec<Edge>,
    pub(crate) own: Fields,
    unknown: Fields,
    has_bom: bool,
    line_ending: &'static str,
}

impl Default for Canvas {
    fn default() -> Self {
        let (own, unknown) = Default::default();
        Self { nodes: Vec::new(), edges: Vec::new(), own, unknown, has_bom: false, line_ending: "\n" }
    }
}

impl Canvas {
    /// An empty file is an empty board.
    pub fn parse(text: &str) -> Result<Self, CanvasError> {
        let json = text.trim_start_matches('\u{feff}');
        let mut unknown = match serde_json::from_str(if json.trim().is_empty() { "{}" } else { json }) {
            Ok(Value::Object(fields)) => fields,
            Ok(_) => return Err(CanvasError::Malformed("it is not an object".into())),
            Err(error) => return Err(CanvasError::Malformed(error.to_string())),
        };
        let canvas = Self {
            nodes: take_items(&mut unknown, "nodes", Node::read)?,
            edges: take_items(&mut unknown, "edges", Edge::read)?,
            own: match unknown.shift_remove(OWN_KEY) {
                Some(Value::Object(own)) => own,
                _ => Fields::new(),
            },
            unknown,
            has_bom: json.len() < text.len(),
            line_ending: if text.contains("\r\n") { "\r\n" } else { "\n" },
        };
        canvas.check_size()?;
        let mut seen = HashSet::new();
        match canvas.nodes.iter().position(|node| !seen.insert(node.id())) {
            Some(index) => Err(CanvasError::Malformed(format!("nodes[{index}] repeats an id"))),
            None => Ok(canvas),
        }
    }

    pub fn to_json(&self) -> String {
        let ending = self.line_ending;
        let list = |key: &str, items: &mut dyn Iterator<Item = &Fields>| {
            let line = |item| format!("{ending}\t\t{}", serde_json::to_string(item).unwrap_or_default());
            let lines = items.map(line).collect::<Vec<_>>().join(",");
            let close = if lines.is_empty() { String::new() } else { format!("{ending}\t") };
            format!("\"{key}\":[{lines}{close}]")
        };
        let mut members = vec![
            list("nodes", &mut self.nodes.iter().map(|node| &node.fields)),
            list("edges", &mut self.edges.iter().map(|edge| &edge.fields)),
        ];
        members.extend(self.unknown.iter().map(|(key, value)| format!("{}:{value}", json!(key))));
        if !self.own.is_empty() {
            members.push(format!("\"{OWN_KEY}\":{}", json!(self.own)));
        }
        let bom = if self.has_bom { "\u{feff}" } else { "" };
        format!("{bom}{{{ending}\t{}{ending}}}", members.join(&format!(",{ending}\t")))
    }

    /// Takes the byte order mark and line endings of another board's file.
    pub fn written_like(self, other: &Self) -> Self {
        Self { has_bom: other.has_bom, line_ending: other.line_ending, ..self }
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }

    /// A fact about the whole board, such as its title, kept in the file beside the items.
    pub fn property(&self, key: &str) -> Option<&str> {
        self.own.get(key).and_then(Value::as_str)
    }

    /// An empty value removes the property.
    pub fn set_property(&mut self, key: &str, value: &str) {
        set_text(&mut self.own, key, value);
    }

    pub(crate) fn check_size(&self) -> Result<(), CanvasError> {
        if self.nodes.len() + self.edges.len() > MAX_ITEMS { Err(CanvasError::TooManyItems) } else { Ok(()) }
    }
}

fn take_items<T>(
    fields: &mut Fields,
    key: &str,
    read: fn(Value) -> Result<T, String>,
) -> Result<Vec<T>, CanvasError> {
    match fields.shift_remove(key) {
        None | Some(Value::Null) => Ok(Vec::new()),
        Some(Value::Array(items)) => (items.into_iter().enumerate())
            .map(|(index, item)| {
                read(item).map_err(|why| CanvasError::Malformed(format!("{key}[{index}] {why}")))
            })
            .collect(),
        Some(_) => Err(CanvasError::Malformed(format!("`{key}` is not a list"))),
    }
}
