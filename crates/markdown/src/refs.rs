//! Refs: stateless handles that name an item as it was read, or nothing.
//!
//! Items with the same words, whatever their boxes, are a *family*. A ref holds the hash of those words and
//! the box, so it follows a family of one wherever it moves. For a twin it adds its rank, and a digest of
//! how the family is laid out: under which headings and parents its members stand, and what stands between
//! those that share this twin's place. Ticking one twin leaves that digest alone; adding, removing or
//! moving one changes it, and then the rank proves nothing.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};

use xxhash_rust::xxh3::Xxh3Default;

use crate::outline::{Outline, families};
use crate::refusal::{Reason, Refusal, Result};
use crate::task_line::id_hash;

/// Items whose hashes collide become twins, so a collision can refuse an edit but not misdirect it.
pub(crate) const CONTENT_BITS: u32 = 48;
const CONTENT_DIGITS: usize = CONTENT_BITS as usize / 4;
/// An id cannot hold a dot.
const PREFIX: &str = "r.";

/// Whether `item` is a ref rather than an id.
pub fn is_ref(item: &str) -> bool {
    item.starts_with(PREFIX)
}

/// What a twin's ref adds to its words and its box.
#[derive(Clone, Copy)]
struct Twin {
    rank: u64,
    layout: u64,
    /// Its place, if no other twin had the same box: then the box and the place still identify it.
    sole_place: Option<u64>,
}

/// Writes the refs of some items of one outline.
pub(crate) struct Refs<'a> {
    outline: &'a Outline,
    twins: HashMap<usize, Twin>,
}

impl<'a> Refs<'a> {
    /// Looks at other items only if one of these has a twin.
    pub fn for_items(outline: &'a Outline, indexes: impl IntoIterator<Item = usize>) -> Self {
        let mut wanted: Vec<usize> =
            indexes.into_iter().filter(|&index| outline.nodes[index].has_twin).collect();
        wanted.sort_unstable();
        let contents = wanted.iter().map(|&index| outline.nodes[index].content);
        let mut twins = HashMap::new();
        for family in families(&outline.nodes, |node| node.content, contents).chunk_by(|a, b| a.0 == b.0) {
            let members: Vec<usize> = family.iter().map(|&(_, index)| index).collect();
            let described = members.iter().copied().zip(describe(outline, &members));
            twins.extend(described.filter(|(index, _)| wanted.binary_search(index).is_ok()));
        }
        Self { outline, twins }
    }

    pub fn of(&self, index: usize) -> String {
        let node = &self.outline.nodes[index];
        let words = format!("{PREFIX}{:0CONTENT_DIGITS$x}{:x}", node.content, status_code(node.status));
        match self.twins.get(&index) {
            None => words,
            Some(Twin { rank, layout, sole_place: None }) => format!("{words}.{rank:x}.{layout:x}"),
            Some(Twin { rank, layout, sole_place: Some(place) }) => {
                format!("{words}.{rank:x}.{layout:x}.{place:x}")
            }
        }
    }
}

/// The index of the item that an id or a ref names.
pub(crate) fn resolve(outline: &Outline, item: &str) -> Result<usize> {
    let Some(written) = item.strip_prefix(PREFIX) else {
        let id = id_hash(item);
        return outline.nodes.iter().position(|node| node.id == id).ok_or_else(|| missing(item));
    };
    let (content, status, twin) = parse(written).ok_or_else(|| {
        Refusal::argument("That is not a whole ref. Copy it exactly as the last read gave it.")
    })?;
    let nodes = &outline.nodes;
    let members: Vec<usize> = (0..nodes.len()).filter(|&index| nodes[index].content == content).collect();
    let is_unchanged = |index: usize| status_code(nodes[index].status) == status;
    if !members.iter().copied().any(is_unchanged) {
        return Err(missing(item));
    }
    let found = match twin {
        None => Some(members[0]).filter(|_| members.len() == 1),
        Some(read) => {
            let now: Vec<_> = members.iter().copied().zip(describe(outline, &members)).collect();
            let by_rank = now.iter().find(|(_, now)| (now.rank, now.layout) == (read.rank, read.layout));
            let is_sole = |(index, now): &&(usize, Twin)| {
                is_unchanged(*index) && read.sole_place.is_some() && now.sole_place == read.sole_place
            };
            let shares_place = |index: usize| {
                members.iter().any(|&other| other != index && place(outline, other) == place(outline, index))
            };
            let by_box = || now.iter().find(is_sole).filter(|(index, _)| !shares_place(*index));
            by_rank.or_else(by_box).map(|&(index, _)| index)
        }
    };
    match found {
        Some(index) if is_unchanged(index) => Ok(index),
        Some(_) => Err(missing(item)),
        None => Err(Refusal::new(
            Reason::ItemConflict,
            "The item can no longer be told from an identical one. Read again and use the new ref.",
        )),
    }
}

/// The refusal for an id or ref that names no item which the caller may see.
pub(crate) fn missing(item: &str) -> Refusal {
    if is_ref(item) {
        let message = "The item was changed or removed after it was read. Read again, and use its new ref if \
                       the edit still applies.";
        Refusal::new(Reason::ItemConflict, message)
    } else {
        Refusal::new(Reason::ItemNotFound, "No item has that id. Read the document, and pass an item's ref.")
    }
}

fn status_code(status: Option<char>) -> u64 {
    status.map_or(0, u64::from)
}

fn parse(written: &str) -> Option<(u64, u64, Option<Twin>)> {
    let (content, rest) = written.split_at_checked(CONTENT_DIGITS)?;
    let numbers =
        std::iter::once(content).chain(rest.split('.')).map(|hex| u64::from_str_radix(hex, 16).ok());
    match numbers.collect::<Option<Vec<u64>>>()?[..] {
        [content, status] => Some((content, status, None)),
        [content, status, rank, layout, ref place @ ..] if place.len() <= 1 => {
            Some((content, status, Some(Twin { rank, layout, sole_place: place.first().copied() })))
        }
        _ => None,
    }
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = Xxh3Default::new();
    value.hash(&mut hasher);
    hasher.finish() >> u32::BITS
}

/// A digest of the heading and the parent that an item stands under.
fn place(outline: &Outline, index: usize) -> u64 {
    let heading = outline.section_of(index).map(|section| outline.headings[section].title_hash);
    digest((heading, outline.parent_of(index).map(|parent| outline.nodes[parent].content)))
}

fn describe(outline: &Outline, members: &[usize]) -> Vec<Twin> {
    let nodes = &outline.nodes;
    let places: Vec<u64> = members.iter().map(|&index| place(outline, index)).collect();
    let family = digest(&places);
    // For each place: the last member seen there, and the layout so far.
    let mut layouts: HashMap<u64, (usize, u64)> = HashMap::new();
    let mut boxes: HashMap<Option<char>, usize> = HashMap::new();
    for (&index, &place) in members.iter().zip(&places) {
        *boxes.entry(nodes[index].status).or_default() += 1;
        let (previous, layout) = layouts.entry(place).or_insert((index, family));
        if *previous != index {
            let heading = |index| outline.section_of(index);
            let between = (
                nodes[*previous + 1].content,
                nodes[index - 1].content,
                heading(*previous) == heading(index),
            );
            (*previous, *layout) = (index, digest((*layout, between)));
        }
    }
    let twin = |(rank, (&index, &place)): (u64, (&usize, &u64))| Twin {
        rank,
        layout: layouts[&place].1,
        sole_place: (boxes[&nodes[index].status] == 1).then_some(place),
    };
    (0..).zip(members.iter().zip(&places)).map(twin).collect()
}
