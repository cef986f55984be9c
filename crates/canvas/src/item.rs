//! Nodes and edges. Each keeps its whole JSON object, so unknown keys and their order survive.

use std::borrow::Cow;

use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub(crate) type Fields = Map<String, Value>;

/// Coordinates and sizes stay within this, so that sums and areas cannot overflow.
pub(crate) const MAX_COORDINATE: i64 = 1_000_000_000;

/// Makes item ids in Obsidian's form, 16 hex digits, from a random seed.
pub struct Ids {
    seed: u64,
    issued: u64,
}

impl Ids {
    pub fn new(seed: u64) -> Self {
        Self { seed, issued: 0 }
    }

    fn next(&mut self) -> String {
        self.issued += 1;
        format!("{:016x}", xxh3_64_with_seed(&self.issued.to_le_bytes(), self.seed))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rect {
    pub x: i64,
    pub y: i64,
    pub width: i64,
    pub height: i64,
}

impl Rect {
    pub fn right(self) -> i64 {
        self.x + self.width
    }

    pub fn bottom(self) -> i64 {
        self.y + self.height
    }

    pub fn contains(self, other: Self) -> bool {
        self.x <= other.x
            && self.y <= other.y
            && other.right() <= self.right()
            && other.bottom() <= self.bottom()
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.x < other.right() && other.x < self.right() && self.y < other.bottom() && other.y < self.bottom()
    }

    pub(crate) fn shifted(self, right: i64, down: i64) -> Self {
        Self { x: self.x + right, y: self.y + down, ..self }
    }

    fn entries(self) -> [(&'static str, i64); 4] {
        [("x", self.x), ("y", self.y), ("width", self.width), ("height", self.height)]
    }
}

pub(crate) fn text_of<'a>(fields: &'a Fields, key: &str) -> &'a str {
    fields.get(key).and_then(Value::as_str).unwrap_or_default()
}

/// An empty text removes the key, as Obsidian leaves out what is unset.
pub(crate) fn set_text(fields: &mut Fields, key: &str, text: &str) {
    if text.is_empty() {
        fields.shift_remove(key);
    } else {
        fields.insert(key.into(), text.into());
    }
}

fn object_with(item: Value, required: &[&str]) -> Result<Fields, String> {
    let Value::Object(fields) = item else { return Err("is not an object".into()) };
    match required.iter().find(|key| text_of(&fields, key).is_empty()) {
        Some(key) => Err(format!("has no `{key}`")),
        None => Ok(fields),
    }
}

/// A note (text, file or link) or a frame (a group).
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub(crate) fields: Fields,
    rect: Rect,
    is_frame: bool,
}

impl Node {
    pub(crate) fn read(item: Value) -> Result<Self, String> {
        let fields = object_with(item, &["id", "type"])?;
        let number = |key: &str| {
            let number = fields.get(key).and_then(Value::as_f64).filter(|n| n.abs() <= MAX_COORDINATE as f64);
            number.map(|n| n.round() as i64).ok_or_else(|| format!("has no usable `{key}`"))
        };
        let rect =
            Rect { x: number("x")?, y: number("y")?, width: number("width")?, height: number("height")? };
        Ok(Self { is_frame: text_of(&fields, "type") == "group", fields, rect })
    }

    pub(crate) fn note(ids: &mut Ids, text: &str, rect: Rect) -> Self {
        Self::new(ids, false, text, rect)
    }

    pub(crate) fn frame(ids: &mut Ids, label: &str, rect: Rect) -> Self {
        Self::new(ids, true, label, rect)
    }

    fn new(ids: &mut Ids, is_frame: bool, text: &str, rect: Rect) -> Self {
        let mut fields = Fields::with_capacity(9);
        fields.insert("id".into(), ids.next().into());
        fields.insert("type".into(), if is_frame { "group" } else { "text" }.into());
        fields.insert(if is_frame { "label" } else { "text" }.into(), text.into());
        fields.extend(rect.entries().map(|(key, number)| (key.into(), number.into())));
        Self { fields, rect, is_frame }
    }

    pub fn id(&self) -> &str {
        text_of(&self.fields, "id")
    }

    pub fn rect(&self) -> Rect {
        self.rect
    }

    pub fn is_frame(&self) -> bool {
        self.is_frame
    }

    /// A frame's label, a note's Markdown, or a link to what a file or link node shows.
    pub fn text(&self) -> Cow<'_, str> {
        let field = |key| text_of(&self.fields, key);
        match field("type") {
            "group" => field("label").into(),
            "file" => format!("[[{}{}]]", field("file"), field("subpath")).into(),
            "link" => field("url").into(),
            _ => field("text").into(),
        }
    }

    pub(crate) fn set_rect(&mut self, rect: Rect) {
        for (old, (key, number)) in self.rect.entries().into_iter().zip(rect.entries()) {
            if old.1 != number {
                self.fields.insert(key.into(), number.into());
            }
        }
        self.rect = rect;
    }
}

/// Which ends of a connector have an arrowhead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Arrows {
    pub at_start: bool,
    pub at_end: bool,
}

impl Arrows {
    pub const FORWARD: Self = Self { at_start: false, at_end: true };
}

/// A connector between two nodes.
#[derive(Clone, Debug, PartialEq)]
pub struct Edge {
    pub(crate) fields: Fields,
}

impl Edge {
    pub(crate) fn read(item: Value) -> Result<Self, String> {
        Ok(Self { fields: object_with(item, &["id", "fromNode", "toNode"])? })
    }

    pub(crate) fn between(ids: &mut Ids, from: &Node, to: &Node, label: &str, arrows: Arrows) -> Self {
        let (from_side, to_side) = facing_sides(from.rect, to.rect);
        let mut fields = Fields::with_capacity(8);
        for (key, text) in [
            ("id", ids.next().as_str()),
            ("fromNode", from.id()),
            ("fromSide", from_side),
            ("fromEnd", if arrows.at_start { "arrow" } else { "" }),
            ("toNode", to.id()),
            ("toSide", to_side),
            ("toEnd", if arrows.at_end { "" } else { "none" }),
            ("label", label),
        ] {
            set_text(&mut fields, key, text);
        }
        Self { fields }
    }

    pub fn id(&self) -> &str {
        text_of(&self.fields, "id")
    }

    pub fn from(&self) -> &str {
        text_of(&self.fields, "fromNode")
    }

    pub fn to(&self) -> &str {
        text_of(&self.fields, "toNode")
    }

    pub fn label(&self) -> &str {
        text_of(&self.fields, "label")
    }

    pub(crate) fn arrows(&self) -> Arrows {
        Arrows {
            at_start: text_of(&self.fields, "fromEnd") == "arrow",
            at_end: text_of(&self.fields, "toEnd") != "none",
        }
    }
}

fn facing_sides(from: Rect, to: Rect) -> (&'static str, &'static str) {
    let gaps = [
        (to.y - from.bottom(), ("bottom", "top")),
        (from.y - to.bottom(), ("top", "bottom")),
        (from.x - to.right(), ("left", "right")),
        (to.x - from.right(), ("right", "left")),
    ];
    gaps.into_iter().max_by_key(|(gap, _)| *gap).map_or(("right", "left"), |(_, sides)| sides)
}
