//! Recognises the same items in two versions of a page.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::ops::Range;

use crate::outline::Document;

/// An item, as far as comparing versions needs it.
pub struct Entry<'a> {
    /// Its whole lines, with its children's.
    pub span: Range<usize>,
    pub section: &'a str,
    pub is_nested: bool,
    pub(crate) id: Option<&'a str>,
    pub(crate) title: &'a str,
    /// What follows the title on its line, such as a due date.
    pub(crate) fields: &'a str,
    pub(crate) body: String,
    pub(crate) done: bool,
    pub(crate) status: Option<char>,
}

impl<'a> Entry<'a> {
    pub fn all(document: Document<'a>) -> Vec<Entry<'a>> {
        let entry = |index: usize| {
            let (node, line) = (&document.outline.nodes[index], document.task_line(index));
            let heading = document.outline.section_of(index);
            Entry {
                span: node.span(),
                section: heading.map_or("", |heading| document.heading_title(heading)),
                is_nested: node.parent > 0,
                id: line.id,
                title: line.title,
                fields: &line.text[line.title.len()..],
                body: document.own_text(index),
                done: node.is_done(),
                status: node.status,
            }
        };
        (0..document.outline.nodes.len()).map(entry).collect()
    }
}

/// Which old item each new one is.
pub struct Pairs {
    /// For each new item, the index of the old one.
    pub origins: Vec<Option<usize>>,
    /// For each old item, whether it is still there.
    pub taken: Vec<bool>,
}

impl Pairs {
    /// Tries the surest sign of sameness first.
    pub fn find(old: &[Entry], new: &[Entry]) -> Pairs {
        let mut pairs = Pairs { origins: vec![None; new.len()], taken: vec![false; old.len()] };
        pairs.match_by(old, new, |entry| entry.id);
        pairs.match_by(old, new, |entry| Some((entry.title, entry.fields, entry.section)));
        pairs.match_by(old, new, |entry| Some(entry.title));

        // An unknown item in the very place of a vanished one has been renamed.
        let mut place = 0;
        for (is, origin) in new.iter().zip(&mut pairs.origins) {
            let vanished = old.get(place).filter(|was| was.id.is_none() && was.section == is.section);
            if origin.is_none() && vanished.is_some() && !pairs.taken[place] {
                (*origin, pairs.taken[place]) = (Some(place), true);
            }
            place = origin.map_or(place, |index| index + 1);
        }
        pairs
    }

    fn match_by<'a, K: Hash + Eq>(
        &mut self,
        old: &[Entry<'a>],
        new: &[Entry<'a>],
        key: impl Fn(&Entry<'a>) -> Option<K>,
    ) {
        let mut free: HashMap<K, VecDeque<usize>> = HashMap::new();
        for (index, was) in old.iter().enumerate().filter(|(index, _)| !self.taken[*index]) {
            if let Some(key) = key(was) {
                free.entry(key).or_default().push_back(index);
            }
        }
        for (is, origin) in new.iter().zip(&mut self.origins).filter(|(_, origin)| origin.is_none()) {
            *origin = key(is).and_then(|key| free.get_mut(&key)?.pop_front());
            origin.inspect(|index| self.taken[*index] = true);
        }
    }
}
