//! JSON Canvas boards, item by item. Merging their lines would misplace commas, and editors reformat them.

use std::collections::{HashMap, HashSet};

use leasehold_canvas::{Canvas, Edge, Node};
use serde_json::{Map, Value};

use crate::{Clash, merge_whole, text};

pub fn merge(after: &[u8], now: &[u8], before: &[u8]) -> Result<Vec<u8>, Vec<Clash>> {
    let as_json =
        |bytes| serde_json::from_str::<Value>(parse(bytes)?.to_json().trim_start_matches('\u{feff}')).ok();
    let [Some(old), Some(current), Some(wanted)] = [after, now, before].map(as_json) else {
        return text::merge(after, now, before);
    };
    let merged = merge_values(Some(&old), Some(&current), Some(&wanted)).flatten();
    let board = merged.and_then(|merged| Canvas::parse(&merged.to_string()).ok());
    let board = board
        .ok_or_else(|| Clash::of_file("An item that the run changed on this board has changed again."))?;
    let now = parse(now).unwrap_or_default();
    if loose_connectors(&board) > loose_connectors(&now) {
        return Err(Clash::of_file("An item that the run added to this board has been connected to since."));
    }
    Ok(board.written_like(&now).to_json().into_bytes())
}

/// One sentence for each note, frame and connector that changed.
pub fn describe(before: &[u8], after: &[u8]) -> Vec<String> {
    let (Some(old), Some(new)) = (parse(before), parse(after)) else { return Vec::new() };
    let (old_nodes, new_nodes) = (nodes_by_id(&old), nodes_by_id(&new));
    let name = |node: &Node| node.text().lines().next().unwrap_or_default().to_owned();

    let mut sentences = Vec::new();
    for node in new.nodes() {
        let verb = match old_nodes.get(node.id()) {
            None => "added",
            Some(was) if *was == node => continue,
            Some(was) if was.text() == node.text() && was.rect() != node.rect() => "moved",
            Some(_) => "edited",
        };
        sentences.push(format!("{verb}: {}", name(node)));
    }
    let removed = old.nodes().iter().filter(|node| !new_nodes.contains_key(node.id()));
    sentences.extend(removed.map(|node| format!("removed: {}", name(node))));

    for (verb, board, nodes, other) in
        [("connected", &new, &new_nodes, &old), ("disconnected", &old, &old_nodes, &new)]
    {
        let shared: HashSet<&str> = other.edges().iter().map(Edge::id).collect();
        let end = |id| nodes.get(id).map(|node| name(node)).unwrap_or_default();
        let own = board.edges().iter().filter(|edge| !shared.contains(edge.id()));
        sentences.extend(own.map(|edge| format!("{verb}: {} -> {}", end(edge.from()), end(edge.to()))));
    }
    sentences
}

fn parse(bytes: &[u8]) -> Option<Canvas> {
    Canvas::parse(str::from_utf8(bytes).ok()?).ok()
}

fn nodes_by_id(board: &Canvas) -> HashMap<&str, &Node> {
    board.nodes().iter().map(|node| (node.id(), node)).collect()
}

fn loose_connectors(board: &Canvas) -> usize {
    let nodes = nodes_by_id(board);
    board
        .edges()
        .iter()
        .filter(|edge| !nodes.contains_key(edge.from()) || !nodes.contains_key(edge.to()))
        .count()
}

/// The outer `None` is a clash, and the inner one a value that is absent.
fn merge_values(after: Option<&Value>, now: Option<&Value>, before: Option<&Value>) -> Option<Option<Value>> {
    if let Some(whole) = merge_whole(after, now, before) {
        return Some(whole.cloned());
    }
    Some(Some(match (after?, now?, before?) {
        (Value::Object(after), Value::Object(now), Value::Object(before)) => {
            merge_fields(after, now, before)?.into()
        }
        (Value::Array(after), Value::Array(now), Value::Array(before)) => {
            merge_fields(&keyed(after)?, &keyed(now)?, &keyed(before)?)?.into_values().collect()
        }
        _ => return None,
    }))
}

type Fields = Map<String, Value>;

fn merge_fields(after: &Fields, now: &Fields, before: &Fields) -> Option<Fields> {
    let mut merged = Fields::new();
    for key in now.keys().chain(before.keys().filter(|key| !now.contains_key(*key))) {
        let value = merge_values(after.get(key), now.get(key), before.get(key))?;
        merged.extend(value.map(|value| (key.clone(), value)));
    }
    Some(merged)
}

/// `None` unless every item has an id of its own.
fn keyed(items: &[Value]) -> Option<Fields> {
    let entry = |item: &Value| Some((item.get("id")?.as_str()?.to_owned(), item.clone()));
    items.iter().map(entry).collect::<Option<Fields>>().filter(|keyed| keyed.len() == items.len())
}
