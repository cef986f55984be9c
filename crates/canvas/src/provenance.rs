//! Tells what the last brief drew from what a person placed or has changed since.
//!
//! A drawn item carries its brief's number and a fingerprint of itself. Any editor that changes,
//! moves or copies the item breaks the fingerprint, without having to know about it.

use std::collections::HashSet;

use serde_json::Value;
use xxhash_rust::xxh3::Xxh3;

use crate::canvas::{Canvas, OWN_KEY};
use crate::item::{Fields, Node, Rect, text_of};

const LAST_BRIEF: &str = "last_brief";

/// What JSON Canvas defines. Plugins add keys of their own to every item, which is not an edit.
const FINGERPRINTED: [&str; 15] = [
    "id", "type", "text", "label", "color", "x", "y", "width", "height", "fromNode", "fromSide", "fromEnd",
    "toNode", "toSide", "toEnd",
];

fn mark(fields: &Fields, brief: u64) -> String {
    let mut hash = Xxh3::new();
    for key in FINGERPRINTED {
        match (key, fields.get(key)) {
            ("fromEnd", None) => hash.update(b"none"),
            ("toEnd", None) => hash.update(b"arrow"),
            (_, Some(Value::String(text))) => hash.update(text.as_bytes()),
            (_, Some(number)) => hash.update(&number.as_f64().unwrap_or_default().to_le_bytes()),
            (_, None) => {}
        }
        hash.update(&[0xff]);
    }
    format!("{brief}:{:016x}", hash.digest())
}

pub(crate) fn stamp(fields: &mut Fields, brief: u64) {
    fields.insert(OWN_KEY.into(), mark(fields, brief).into());
}

fn is_as_drawn(fields: &Fields, brief: u64) -> bool {
    text_of(fields, OWN_KEY) == mark(fields, brief)
}

/// Moves or resizes a node to make room for another, which does not count as editing it.
pub(crate) fn make_way(node: &mut Node, rect: Rect, brief: u64) {
    let was_as_drawn = is_as_drawn(&node.fields, brief);
    node.set_rect(rect);
    if was_as_drawn {
        stamp(&mut node.fields, brief);
    }
}

impl Canvas {
    pub(crate) fn last_brief(&self) -> u64 {
        self.own.get(LAST_BRIEF).and_then(Value::as_u64).unwrap_or(0)
    }

    pub(crate) fn begin_brief(&mut self) -> u64 {
        let brief = self.last_brief().wrapping_add(1);
        self.own.insert(LAST_BRIEF.into(), brief.into());
        brief
    }

    /// A note stays while a connector that stays is attached to it, and a frame while it holds a note that stays.
    pub(crate) fn take_back_last_brief(&mut self) {
        let brief = self.last_brief();
        self.edges.retain(|edge| !is_as_drawn(&edge.fields, brief));
        let connected: HashSet<&str> = self.edges.iter().flat_map(|edge| [edge.from(), edge.to()]).collect();
        let stays = |node: &Node| connected.contains(node.id()) || !is_as_drawn(&node.fields, brief);
        self.nodes.retain(|node| node.is_frame() || stays(node));
        let notes: Vec<Rect> = self.nodes.iter().filter(|node| !node.is_frame()).map(Node::rect).collect();
        let holds_a_note = |frame: Rect| notes.iter().any(|&note| frame.contains(note));
        self.nodes.retain(|node| !node.is_frame() || stays(node) || holds_a_note(node.rect()));
    }
}
