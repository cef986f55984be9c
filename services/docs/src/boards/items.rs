//! Single items, as the wire lists and edits them.

use leasehold_canvas::{Appearance, Canvas, ItemEdit, Node, Place};
use leasehold_errors::{Error, Result};
use leasehold_proto::docs::{BoardEdit, BoardItem};

use crate::library::fence;

const MAX_EDITS: usize = 100;
const TEXT_BYTES: usize = 120;

/// In reading order, and connectors last.
pub fn list(canvas: &Canvas) -> Vec<BoardItem> {
    let item = |id: &str, kind: &str, text: &str| BoardItem {
        id: fence::escaped(id).into(),
        kind: kind.into(),
        text: fence::escaped(&text[..text.floor_char_boundary(TEXT_BYTES)]).into(),
        ..BoardItem::default()
    };
    let placed = |node: &Node, frame: Option<&Node>| BoardItem {
        frame: frame.map(|frame| fence::escaped(frame.id()).into()),
        x: Some(node.rect().x),
        y: Some(node.rect().y),
        width: Some(node.rect().width),
        height: Some(node.rect().height),
        ..item(node.id(), if node.is_frame() { "frame" } else { "note" }, &node.text())
    };
    let mut items = Vec::new();
    for (frame, notes) in canvas.outline() {
        items.extend(frame.map(|frame| placed(frame, None)));
        items.extend(notes.into_iter().map(|note| placed(note, frame)));
    }
    items.extend(canvas.edges().iter().map(|edge| BoardItem {
        from: Some(fence::escaped(edge.from()).into()),
        to: Some(fence::escaped(edge.to()).into()),
        ..item(edge.id(), "connector", edge.label())
    }));
    items
}

pub fn edits(edits: Vec<BoardEdit>) -> Result<Vec<ItemEdit>> {
    if !(1..=MAX_EDITS).contains(&edits.len()) {
        return Err(Error::invalid(format!("`edits` must hold from 1 to {MAX_EDITS} edits.")));
    }
    let refusal = |number: usize| {
        Error::invalid(format!(
            "Edit {number} is not an op with its own arguments: add (text; kind note or frame, color, width, height, \
             and either frame or x and y), update (id; text, color, width, height), move (id; either frame or x and \
             y), connect (from, to; text, color), remove (id)."
        ))
    };
    edits.into_iter().zip(1..).map(|(wire, number)| edit(wire).ok_or_else(|| refusal(number))).collect()
}

/// `None` if an argument is missing, or belongs to another op.
fn edit(wire: BoardEdit) -> Option<ItemEdit> {
    let BoardEdit { op, id, kind, text, color, frame, x, y, width, height, from, to } = wire;
    let has_look = text.is_some() || color.is_some() || width.is_some() || height.is_some();
    let look = Appearance { text, color, width: width.map(Into::into), height: height.map(Into::into) };
    let place = match (frame, x, y) {
        (None, None, None) => None,
        (Some(frame), None, None) => Some(Place::InFrame(frame)),
        (None, Some(x), Some(y)) => Some(Place::At { x: x.into(), y: y.into() }),
        _ => return None,
    };
    Some(match (op.as_str(), id, kind.as_deref(), place, from, to) {
        ("add", None, None | Some("note"), place, None, None) => {
            ItemEdit::AddNote { look, place: place.unwrap_or(Place::BelowEverything) }
        }
        ("add", None, Some("frame"), place, None, None) => {
            ItemEdit::AddFrame { look, place: place.unwrap_or(Place::BelowEverything) }
        }
        ("update", Some(item), None, None, None, None) if has_look => ItemEdit::Update { item, look },
        ("move", Some(item), None, Some(place), None, None) if !has_look => ItemEdit::Move { item, place },
        ("connect", None, None, None, Some(from), Some(to)) => ItemEdit::Connect { from, to, look },
        ("remove", Some(item), None, None, None, None) if !has_look => ItemEdit::Remove { item },
        _ => return None,
    })
}
