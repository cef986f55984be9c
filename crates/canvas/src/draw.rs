//! Draws a brief on a board.

use std::collections::HashMap;

use crate::brief::{Brief, COMMENTS, FLOW, Frame, one_line};
use crate::flowchart::FlowNode;
use crate::item::{Edge, Ids, Node, Rect, set_text};
use crate::layout::{self, EMPTY_FRAME, FRAME_GAP, PADDING};
use crate::{Canvas, CanvasError, provenance};

/// Yellow, in JSON Canvas's palette.
const COMMENT_COLOR: &str = "3";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Draws below what is there.
    Append,
    /// First takes back what the last brief drew, except what has been changed since.
    Replace,
}

impl Canvas {
    pub fn draw(mut self, brief: &Brief, mode: Mode, ids: &mut Ids) -> Result<Self, CanvasError> {
        if mode == Mode::Replace {
            self.take_back_last_brief();
        }
        let (first_node, first_edge) = (self.nodes.len(), self.edges.len());
        let frames = self.with_flow_notes(brief);
        self.place(&brief.loose, &frames, ids);

        let (before, drawn) = self.nodes.split_at(first_node);
        let nodes = in_lookup_order(drawn, before);
        let names = Names::of(nodes.iter().map(|node| node.text()));
        let ends: Vec<_> = brief.flow.nodes.iter().map(|node| names.find(node)).collect();
        for link in &brief.flow.links {
            if let (Some(from), Some(to)) = (ends[link.from], ends[link.to]) {
                self.edges.push(Edge::between(ids, nodes[from], nodes[to], &link.label, link.arrows));
            }
        }

        let number = self.begin_brief();
        self.nodes[first_node..].iter_mut().for_each(|node| provenance::stamp(&mut node.fields, number));
        self.edges[first_edge..].iter_mut().for_each(|edge| provenance::stamp(&mut edge.fields, number));
        self.check_size()?;
        Ok(self)
    }

    /// The brief's frames, with a note under Flow for each flowchart node that names nothing.
    fn with_flow_notes(&self, brief: &Brief) -> Vec<Frame> {
        let mut frames = brief.frames.clone();
        if let Some(flow) = frames.iter().position(|frame| frame.is(FLOW)) {
            let named = frames.iter().filter(|frame| !frame.is(FLOW) || !frame.notes.is_empty());
            let texts = named.flat_map(|frame| frame.notes.iter().chain([&frame.label])).chain(&brief.loose);
            let mut names = Names::of(texts.map(Into::into).chain(self.nodes.iter().map(Node::text)));
            for node in &brief.flow.nodes {
                if names.find(node).is_none() {
                    names.add(&node.label);
                    frames[flow].notes.push(node.label.clone());
                }
            }
        }
        frames.retain(|frame| !frame.is(FLOW) || !frame.notes.is_empty());
        frames
    }

    fn place(&mut self, loose: &[String], frames: &[Frame], ids: &mut Ids) {
        let (left, top) = layout::below(&self.nodes);
        let notes = loose.iter().zip(layout::place_notes(loose).0);
        self.nodes.extend(notes.map(|(text, rect)| Node::note(ids, text, rect.shifted(left, top))));

        let (left, top) = layout::below(&self.nodes);
        let contents: Vec<_> = frames.iter().map(|frame| layout::place_notes(&frame.notes)).collect();
        let sizes = contents.iter().map(|(_, bounds)| Rect {
            width: EMPTY_FRAME.width.max(bounds.width + 2 * PADDING),
            height: EMPTY_FRAME.height.max(bounds.height + 2 * PADDING),
            ..*bounds
        });
        let (places, _) = layout::in_rows(sizes, frames.len().isqrt().max(5), FRAME_GAP);
        for ((frame, (rects, _)), place) in frames.iter().zip(&contents).zip(places) {
            let place = place.shifted(left, top);
            self.nodes.push(Node::frame(ids, &frame.label, place));
            for (text, rect) in frame.notes.iter().zip(rects) {
                let mut note = Node::note(ids, text, rect.shifted(place.x + PADDING, place.y + PADDING));
                if frame.is(COMMENTS) {
                    set_text(&mut note.fields, "color", COMMENT_COLOR);
                }
                self.nodes.push(note);
            }
        }
    }
}

/// A label means one of this brief's notes before one of its frames, and those before older items.
fn in_lookup_order<'a>(drawn: &'a [Node], before: &'a [Node]) -> Vec<&'a Node> {
    let (frames, notes): (Vec<_>, Vec<_>) = drawn.iter().partition(|node| node.is_frame());
    notes.into_iter().chain(frames).chain(before).collect()
}

/// Finds the first text that a flowchart label names: exactly, by its words, or by its first line's words.
#[derive(Default)]
struct Names {
    texts: Vec<String>,
    exact: HashMap<String, usize>,
    by_words: HashMap<String, usize>,
    by_first_line: HashMap<String, usize>,
}

impl Names {
    fn of<'a>(texts: impl Iterator<Item = std::borrow::Cow<'a, str>>) -> Self {
        let mut names = Self::default();
        texts.for_each(|text| names.add(&text));
        names
    }

    fn add(&mut self, text: &str) {
        let index = self.texts.len();
        self.texts.push(one_line(text));
        self.exact.entry(self.texts[index].clone()).or_insert(index);
        self.by_words.entry(words(text)).or_insert(index);
        if let Some((first_line, _)) = text.split_once('\n') {
            self.by_first_line.entry(words(first_line)).or_insert(index);
        }
    }

    fn find(&self, node: &FlowNode) -> Option<usize> {
        // A board read back calls its third note `n3`, which tells apart notes with the same words.
        let numbered =
            node.id.strip_prefix('n').and_then(|number| number.parse::<usize>().ok()?.checked_sub(1));
        let numbered = numbered.filter(|&index| self.texts.get(index) == Some(&node.label));
        numbered.or_else(|| self.exact.get(&node.label).copied()).or_else(|| {
            let words = Some(words(&node.label)).filter(|words| !words.is_empty())?;
            self.by_words.get(&words).or_else(|| self.by_first_line.get(&words)).copied()
        })
    }
}

/// Without case, emphasis, punctuation or a ticked box.
fn words(text: &str) -> String {
    let text = text.to_lowercase();
    let words = text.trim_start_matches("[x]").split(|c: char| !c.is_alphanumeric() && c != '+');
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}
