//! Adds, changes, moves, connects and removes single items.

use crate::item::{Arrows, Edge, Fields, Ids, MAX_COORDINATE, Node, Rect, set_text, text_of};
use crate::layout::{self, EMPTY_FRAME, NOTE_GAP, NOTE_WIDTH, PADDING};
use crate::{Canvas, CanvasError, provenance};

/// An item is named by its id, or by its whole text when no other item has that text.
#[derive(Clone, Debug)]
pub enum ItemEdit {
    AddNote {
        look: Appearance,
        place: Place,
    },
    AddFrame {
        look: Appearance,
        place: Place,
    },
    Update {
        item: String,
        look: Appearance,
    },
    /// A frame takes along what is inside it.
    Move {
        item: String,
        place: Place,
    },
    Connect {
        from: String,
        to: String,
        look: Appearance,
    },
    /// A note's connectors go with it. A frame's notes stay.
    Remove {
        item: String,
    },
}

/// What to set on an item. The text of a frame or connector is its label.
#[derive(Clone, Debug, Default)]
pub struct Appearance {
    pub text: Option<String>,
    /// `1` to `6`, `#rrggbb`, or empty for none.
    pub color: Option<String>,
    pub width: Option<i64>,
    pub height: Option<i64>,
}

#[derive(Clone, Debug)]
pub enum Place {
    BelowEverything,
    /// At the end of this frame, which grows to hold it.
    InFrame(String),
    At {
        x: i64,
        y: i64,
    },
}

enum Item {
    Node(usize),
    Edge(usize),
}

type Edited<T> = Result<T, String>;

impl Canvas {
    /// Applies the edits in order, and gives the id of the item that each one made or named.
    pub fn edit(mut self, edits: &[ItemEdit], ids: &mut Ids) -> Result<(Self, Vec<String>), CanvasError> {
        let touched = (edits.iter().zip(1..))
            .map(|(edit, number)| {
                self.apply(edit, ids).map_err(|reason| CanvasError::Edit { number, reason })
            })
            .collect::<Result<_, _>>()?;
        self.check_size()?;
        Ok((self, touched))
    }

    fn apply(&mut self, edit: &ItemEdit, ids: &mut Ids) -> Edited<String> {
        let (item, look) = match edit {
            ItemEdit::AddNote { look, place } | ItemEdit::AddFrame { look, place } => {
                let text = look.text.as_deref().ok_or("a new item needs `text`")?;
                let is_frame = matches!(edit, ItemEdit::AddFrame { .. });
                let size = match place {
                    _ if is_frame => EMPTY_FRAME,
                    Place::InFrame(_) => layout::note_of_width(text, NOTE_WIDTH),
                    _ => layout::note_size(text),
                };
                let rect = self.find_room(look.resize(size)?, place, None)?;
                // Later nodes are drawn on top, so a frame goes first.
                let index = if is_frame { 0 } else { self.nodes.len() };
                self.nodes.insert(index, if is_frame { Node::frame } else { Node::note }(ids, text, rect));
                (Item::Node(index), look)
            }
            ItemEdit::Update { item, look } => (self.find(item)?, look),
            ItemEdit::Connect { from, to, look } => {
                let (from, to) = (&self.nodes[self.find_node(from)?], &self.nodes[self.find_node(to)?]);
                self.edges.push(Edge::between(ids, from, to, "", Arrows::FORWARD));
                (Item::Edge(self.edges.len() - 1), look)
            }
            ItemEdit::Move { item, place } => return self.move_node(self.find_node(item)?, place),
            ItemEdit::Remove { item } => return Ok(self.remove(self.find(item)?)),
        };
        self.restyle(item, look)
    }

    fn find(&self, name: &str) -> Edited<Item> {
        if let Some(index) = self.nodes.iter().position(|node| node.id() == name) {
            return Ok(Item::Node(index));
        }
        if let Some(index) = self.edges.iter().position(|edge| edge.id() == name) {
            return Ok(Item::Edge(index));
        }
        let same_text: Vec<_> = (0..self.nodes.len()).filter(|&at| self.nodes[at].text() == name).collect();
        match same_text[..] {
            [index] => Ok(Item::Node(index)),
            [] => Err("no item has that id or text; read the board for its items".into()),
            _ => Err(format!("{} items have that text; read the board and name one by id", same_text.len())),
        }
    }

    fn find_node(&self, name: &str) -> Edited<usize> {
        match self.find(name)? {
            Item::Node(index) => Ok(index),
            Item::Edge(_) => Err("that is a connector, where a note or frame is needed".into()),
        }
    }

    fn restyle(&mut self, item: Item, look: &Appearance) -> Edited<String> {
        let fields = match item {
            Item::Node(index) => {
                let node = &mut self.nodes[index];
                node.set_rect(look.resize(node.rect())?);
                &mut node.fields
            }
            Item::Edge(_) if look.width.or(look.height).is_some() => {
                return Err("a connector has no size".into());
            }
            Item::Edge(index) => &mut self.edges[index].fields,
        };
        look.write(fields)?;
        Ok(text_of(fields, "id").to_owned())
    }

    fn remove(&mut self, item: Item) -> String {
        match item {
            Item::Edge(index) => self.edges.remove(index).id().to_owned(),
            Item::Node(index) => {
                let node = self.nodes.remove(index);
                self.edges.retain(|edge| edge.from() != node.id() && edge.to() != node.id());
                node.id().to_owned()
            }
        }
    }

    fn move_node(&mut self, index: usize, place: &Place) -> Edited<String> {
        let from = self.nodes[index].rect();
        let is_frame = self.nodes[index].is_frame();
        let is_carried = |at: &usize| *at == index || (is_frame && from.contains(self.nodes[*at].rect()));
        let carried: Vec<_> =
            (0..self.nodes.len()).filter(is_carried).map(|at| (at, self.nodes[at].rect())).collect();
        let to = self.find_room(from, place, Some(index))?;
        for (at, rect) in carried {
            self.nodes[at].set_rect(within_reach(rect.shifted(to.x - from.x, to.y - from.y))?);
        }
        Ok(self.nodes[index].id().to_owned())
    }

    fn find_room(&mut self, size: Rect, place: &Place, moving: Option<usize>) -> Edited<Rect> {
        let (x, y) = match place {
            Place::At { x, y } => (*x, *y),
            Place::BelowEverything => layout::below(&self.nodes),
            Place::InFrame(name) => {
                let frame = self.find_node(name)?;
                if !self.nodes[frame].is_frame() || moving.is_some_and(|index| self.nodes[index].is_frame()) {
                    return Err("`frame` must name a frame, and only a note can be moved into one".into());
                }
                self.room_in_frame(frame, size, moving)
            }
        };
        within_reach(Rect { x, y, ..size })
    }

    /// Below the frame's last note. If the frame would grow into something, the board opens up there.
    fn room_in_frame(&mut self, frame: usize, size: Rect, moving: Option<usize>) -> (i64, i64) {
        let old = self.nodes[frame].rect();
        let others = self.nodes.iter().enumerate().filter(|(at, _)| *at != frame && Some(*at) != moving);
        let others: Vec<Rect> = others.map(|(_, node)| node.rect()).collect();
        let inside = others.iter().filter(|rect| old.overlaps(**rect) && !rect.contains(old));
        let y = inside.map(|rect| rect.bottom() + NOTE_GAP).max().unwrap_or(old.y + PADDING);
        let width = old.width.max(size.width + 2 * PADDING);
        let grown = Rect { width, height: old.height.max(y + size.height + PADDING - old.y), ..old };

        let is_in_the_way = |rect: &Rect| match rect.contains(old) {
            true => !rect.contains(grown),
            false => grown.overlaps(*rect) && !old.overlaps(*rect),
        };
        let brief = self.last_brief();
        if others.iter().any(is_in_the_way) {
            let (right, down) = (grown.width - old.width, grown.height - old.height);
            for node in &mut self.nodes {
                let rect = node.rect();
                let (x, width) = opened(rect.x, rect.width, old.right(), right, node.is_frame());
                let (y, height) = opened(rect.y, rect.height, old.bottom(), down, node.is_frame());
                provenance::make_way(node, Rect { x, y, width, height }, brief);
            }
        }
        provenance::make_way(&mut self.nodes[frame], grown, brief);
        (old.x + PADDING, y)
    }
}

/// A start and length along one axis after `extra` space is let in at `line`. Frames across it stretch.
fn opened(start: i64, length: i64, line: i64, extra: i64, is_frame: bool) -> (i64, i64) {
    match start >= line {
        true => (start + extra, length),
        false if is_frame && start + length >= line => (start, length + extra),
        false => (start, length),
    }
}

fn within_reach(rect: Rect) -> Edited<Rect> {
    let reach = -MAX_COORDINATE / 2..=MAX_COORDINATE / 2;
    let is_near = reach.contains(&rect.x) && reach.contains(&rect.y);
    if is_near { Ok(rect) } else { Err(format!("`x` and `y` must be within {} of zero", reach.end())) }
}

impl Appearance {
    fn resize(&self, rect: Rect) -> Edited<Rect> {
        if [self.width, self.height].iter().flatten().any(|size| !(1..=100_000).contains(size)) {
            return Err("`width` and `height` must be between 1 and 100000".into());
        }
        Ok(Rect {
            width: self.width.unwrap_or(rect.width),
            height: self.height.unwrap_or(rect.height),
            ..rect
        })
    }

    fn write(&self, fields: &mut Fields) -> Edited<()> {
        if let Some(color) = &self.color {
            let is_hex =
                |digits: &str| digits.len() == 6 && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
            let is_preset = matches!(color.as_bytes(), [] | [b'1'..=b'6']);
            if !is_preset && !color.strip_prefix('#').is_some_and(is_hex) {
                return Err("`color` must be 1 to 6, or #rrggbb".into());
            }
            set_text(fields, "color", color);
        }
        match (&self.text, text_of(fields, "type")) {
            (None, _) => {}
            (Some(_), "file" | "link") => return Err("a file or link card has no text to change".into()),
            (Some(text), "text") => drop(fields.insert("text".into(), text.as_str().into())),
            (Some(label), _) => set_text(fields, "label", label),
        }
        Ok(())
    }
}
