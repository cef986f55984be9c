//! Reads a board as a person would, and writes it as a brief.

use std::collections::{HashMap, HashSet};

use crate::brief::{Brief, COMMENTS, FLOW, one_line, tidy};
use crate::item::{Arrows, Node};
use crate::{Canvas, flowchart};

impl Canvas {
    /// The notes outside any frame, then each frame with its notes, top to bottom and left to right.
    /// A note belongs to the smallest frame around it.
    pub fn outline(&self) -> Vec<(Option<&Node>, Vec<&Node>)> {
        let mut nodes: Vec<&Node> = self.nodes.iter().collect();
        nodes.sort_by_key(|node| (node.rect().y, node.rect().x));
        let (frames, notes): (Vec<_>, Vec<_>) = nodes.into_iter().partition(|node| node.is_frame());
        let rects: Vec<_> = frames.iter().map(|frame| frame.rect()).zip(1..).collect();
        let mut outline = vec![(None, Vec::new())];
        outline.extend(frames.into_iter().map(|frame| (Some(frame), Vec::new())));
        for note in notes {
            let around = rects.iter().filter(|(rect, _)| rect.contains(note.rect()));
            let smallest = around.min_by_key(|(rect, _)| rect.width * rect.height);
            outline[smallest.map_or(0, |(_, section)| *section)].1.push(note);
        }
        outline
    }

    /// Drawing this brief on an empty board and reading it again gives the same brief.
    pub fn to_brief(&self, title: &str) -> String {
        let mut outline = self.outline();
        outline.retain(|(frame, notes)| !is_labelled(*frame, FLOW) || !notes.is_empty());
        let mut flow = self.flowchart(&outline);
        let flow_frame = outline.iter().position(|(frame, _)| is_labelled(*frame, FLOW));

        let mut blocks = vec![heading("#", title)];
        for (index, (frame, notes)) in outline.iter().enumerate() {
            if flow_frame.is_none() && index + 1 == outline.len() && is_labelled(*frame, COMMENTS) {
                blocks.extend(flow.take().map(|flow| format!("## {FLOW}\n\n{flow}")));
            }
            blocks.extend(frame.map(|frame| heading("##", &shown_text(frame))));
            let mut is_in_list = false;
            for text in notes.iter().map(|note| shown_text(note)) {
                let is_bullet = !stands_alone(&text);
                match blocks.last_mut() {
                    Some(list) if is_bullet && is_in_list => *list += &format!("\n{}", bullet(&text)),
                    _ => blocks.push(if is_bullet { bullet(&text) } else { text }),
                }
                is_in_list = is_bullet;
            }
            blocks.extend(flow.take_if(|_| flow_frame == Some(index)));
        }
        blocks.extend(flow.map(|flow| format!("## {FLOW}\n\n{flow}")));
        blocks.join("\n\n") + "\n"
    }

    fn flowchart(&self, outline: &[(Option<&Node>, Vec<&Node>)]) -> Option<String> {
        let notes = outline.iter().flat_map(|(_, notes)| notes.iter().copied());
        let nodes = notes.chain(outline.iter().filter_map(|(frame, _)| *frame));
        let numbered: HashMap<&str, (&Node, usize)> =
            nodes.zip(1..).map(|node| (node.0.id(), node)).collect();
        let mut labelled = HashSet::new();
        let mut name = |&(node, number): &(&Node, usize)| match labelled.insert(number) {
            true => format!("n{number}[{}]", flowchart::quoted(&shown_text(node))),
            false => format!("n{number}"),
        };
        let mut lines = String::new();
        for edge in &self.edges {
            let (Some(from), Some(to)) = (numbered.get(edge.from()), numbered.get(edge.to())) else {
                continue;
            };
            let (from, link, to) = match edge.arrows() {
                Arrows { at_start: false, at_end: true } => (from, "-->", to),
                Arrows { at_start: true, at_end: false } => (to, "-->", from),
                Arrows { at_start: true, at_end: true } => (from, "<-->", to),
                Arrows { at_start: false, at_end: false } => (from, "---", to),
            };
            let label = Some(edge.label()).filter(|label| !label.trim().is_empty());
            let label = label.map(|label| format!("|{}|", flowchart::quoted(label))).unwrap_or_default();
            lines += &format!("  {} {link}{label} {}\n", name(from), name(to));
        }
        (!lines.is_empty()).then(|| format!("```mermaid\nflowchart TD\n{lines}```"))
    }
}

fn is_labelled(frame: Option<&Node>, label: &str) -> bool {
    frame.is_some_and(|frame| frame.text().trim().eq_ignore_ascii_case(label))
}

fn shown_text(node: &Node) -> String {
    let text = tidy(&node.text());
    if text.is_empty() { "(blank)".into() } else { text }
}

fn heading(marks: &str, text: &str) -> String {
    let text = one_line(text);
    let closing = if text.ends_with(" #") || text.ends_with("##") || text == "#" { " #" } else { "" };
    format!("{marks} {text}{closing}")
}

/// A code block, table or small heading needs no bullet, if it reads back as exactly one note.
fn stands_alone(text: &str) -> bool {
    ["```", "~~~", "|", "###"].iter().any(|start| text.starts_with(start))
        && Brief::parse(&format!("## {FLOW}\n\n{text}\n\n- next"))
            .is_ok_and(|brief| brief.frames.len() == 1 && brief.frames[0].notes == [text, "next"])
}

fn bullet(text: &str) -> String {
    // A hyphen before a line of hyphens would make a rule.
    let is_dashes = text.lines().next().is_some_and(|line| line.trim_matches(['-', ' ', '\t']).is_empty());
    let mut lines = text.lines();
    let first = format!("{} {}", if is_dashes { '*' } else { '-' }, lines.next().unwrap_or_default());
    lines.fold(first, |item, line| item + if line.is_empty() { "\n" } else { "\n  " } + line)
}
