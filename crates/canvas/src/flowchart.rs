//! The part of Mermaid's flowchart language that names nodes and links them. Styling is skipped.

use std::collections::HashMap;

use crate::brief::one_line;
use crate::item::Arrows;
use crate::{CanvasError, MAX_ITEMS};

const SKIPPED: [&str; 12] = [
    "flowchart",
    "graph",
    "subgraph",
    "end",
    "direction",
    "classDef",
    "class",
    "style",
    "linkStyle",
    "click",
    "accTitle",
    "accDescr",
];

/// Each shape's opening and closing marks, longest first.
const SHAPES: [(&str, &str); 10] = [
    ("(((", ")))"),
    ("((", "))"),
    ("([", "])"),
    ("[[", "]]"),
    ("[(", ")]"),
    ("{{", "}}"),
    ("[", "]"),
    ("(", ")"),
    ("{", "}"),
    (">", "]"),
];

const ENTITIES: [(&str, &str); 3] = [("#", "#35;"), ("\"", "#quot;"), ("<", "#lt;")];

#[derive(Debug, Default)]
pub(crate) struct Flowchart {
    pub nodes: Vec<FlowNode>,
    pub links: Vec<Link>,
    by_id: HashMap<String, usize>,
}

#[derive(Debug)]
pub(crate) struct FlowNode {
    pub id: String,
    pub label: String,
}

#[derive(Debug)]
pub(crate) struct Link {
    pub from: usize,
    pub to: usize,
    pub label: String,
    pub arrows: Arrows,
}

type Parsed<T> = Result<T, &'static str>;

pub(crate) fn is_flowchart(code: &str) -> bool {
    let first = code.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with("%%"));
    first.is_some_and(|line| matches!(identifier(line), "flowchart" | "graph"))
}

/// A label as it is written in a flowchart.
pub(crate) fn quoted(label: &str) -> String {
    let escaped = ENTITIES.iter().fold(one_line(label), |text, (plain, entity)| text.replace(plain, entity));
    format!("\"{escaped}\"")
}

fn unescaped(label: &str) -> String {
    let text = ["<br>", "<br/>", "<br />"].iter().fold(label.to_owned(), |text, tag| text.replace(tag, " "));
    one_line(&ENTITIES.iter().rev().fold(text, |text, (plain, entity)| text.replace(entity, plain)))
}

/// A hyphen belongs to an id only between its letters, where it cannot start a link.
fn identifier(text: &str) -> &str {
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    let mut chars = text.char_indices();
    let end = chars.find(|&(at, c)| !(is_letter(c) || (c == '-' && text[at + 1..].starts_with(is_letter))));
    &text[..end.map_or(text.len(), |(at, _)| at)]
}

fn take(rest: &mut &str, prefix: &str) -> bool {
    rest.trim_start().strip_prefix(prefix).map(|after| *rest = after).is_some()
}

/// A label, quoted or bare, up to and past its closing mark.
fn label(rest: &mut &str, close: &str) -> Parsed<String> {
    let quoted = rest.trim_start().strip_prefix('"').and_then(|inside| inside.split_once('"'));
    let quoted = quoted.and_then(|(text, after)| Some((text, after.trim_start().strip_prefix(close)?)));
    let (text, after) = quoted.or_else(|| rest.split_once(close)).ok_or("a label is not closed")?;
    *rest = after;
    Ok(unescaped(text))
}

/// Reads a run of `-`, `=`, `.` or `~` and its arrowhead. Gives the run, and whether it has a head.
fn stroke<'a>(rest: &mut &'a str) -> (&'a str, bool) {
    let after = rest.trim_start_matches(['-', '=', '.', '~']);
    let line = &rest[..rest.len() - after.len()];
    let round_or_cross = after.strip_prefix(['o', 'x']).filter(|after| after.starts_with([' ', '|']));
    let headless = after.strip_prefix('>').or(round_or_cross);
    *rest = headless.unwrap_or(after);
    (line, headless.is_some())
}

/// A link's label and arrowheads. An invisible link (`~~~`) has none.
fn link(rest: &mut &str) -> Parsed<Option<(String, Arrows)>> {
    let at_start = take(rest, "<");
    *rest = rest.trim_start();
    let (line, mut at_end) = stroke(rest);
    let mut text = String::new();
    if line.len() < 2 {
        return Err("expected a link such as -->");
    } else if line.len() == 2 && !at_end {
        text = label(rest, if line == "-." { ".-" } else { line })?;
        at_end = stroke(rest).1;
    } else if take(rest, "|") {
        text = label(rest, "|")?;
    }
    Ok((!line.starts_with('~')).then_some((text, Arrows { at_start, at_end })))
}

impl Flowchart {
    /// Adds a block's statements. `first_line` is its line number in the brief.
    pub fn read(&mut self, code: &str, first_line: usize) -> Result<(), CanvasError> {
        for (mut rest, line) in code.lines().zip(first_line..) {
            while !rest.trim_start().is_empty() && !take(&mut rest, "%%") {
                self.statement(&mut rest).map_err(|reason| CanvasError::Flowchart { line, reason })?;
            }
        }
        Ok(())
    }

    fn statement(&mut self, rest: &mut &str) -> Parsed<()> {
        if take(rest, ";") {
            return Ok(());
        }
        let word = identifier(rest.trim_start());
        let after = rest.trim_start()[word.len()..].trim_start();
        if SKIPPED.contains(&word) && !after.starts_with(['[', '(', '-']) {
            *rest = after.split_once(';').map_or("", |(_, after)| after);
            return Ok(());
        }
        let mut sources = self.node_group(rest)?;
        while !rest.trim_start().is_empty() && !rest.trim_start().starts_with([';', '%']) {
            let link = link(rest)?;
            let targets = self.node_group(rest)?;
            if let Some((label, arrows)) = link {
                // `a & b --> c & d` multiplies, and repeats its label each time.
                let count = sources.len().saturating_mul(targets.len());
                if self.links.len().saturating_add(count) > MAX_ITEMS || (count > 1 && label.len() > 400) {
                    return Err("it makes too many connectors");
                }
                for &from in &sources {
                    self.links.extend(targets.iter().map(|&to| Link {
                        from,
                        to,
                        label: label.clone(),
                        arrows,
                    }));
                }
            }
            sources = targets;
        }
        Ok(())
    }

    fn node_group(&mut self, rest: &mut &str) -> Parsed<Vec<usize>> {
        let mut nodes = vec![self.node(rest)?];
        while take(rest, "&") {
            nodes.push(self.node(rest)?);
        }
        Ok(nodes)
    }

    fn node(&mut self, rest: &mut &str) -> Parsed<usize> {
        let id = identifier(rest.trim_start());
        if id.is_empty() {
            return Err("expected a node such as a[Label]");
        }
        if self.nodes.len() > MAX_ITEMS {
            return Err("it makes too many notes");
        }
        *rest = &rest.trim_start()[id.len()..];
        let index = *self.by_id.entry(id.to_owned()).or_insert_with(|| {
            self.nodes.push(FlowNode { id: id.to_owned(), label: id.to_owned() });
            self.nodes.len() - 1
        });
        if let Some((_, close)) = SHAPES.iter().find(|(open, _)| take(rest, open)) {
            let text = label(rest, close)?;
            if !text.is_empty() {
                self.nodes[index].label = text;
            }
        }
        if take(rest, ":::") {
            *rest = &rest[identifier(rest).len()..];
        }
        Ok(index)
    }
}
