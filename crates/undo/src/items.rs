//! Takes an edit out of a list or board, item by item.
//!
//! Ticking an item or moving a card moves its lines, and a line diff cannot tell which of two neighbours
//! moved. So the items that either side added, removed or moved are lifted out, the rest is merged by line,
//! and each lifted item that survives is put back where the side that placed it has it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use leasehold_markdown::matching::{Entry, Pairs};
use leasehold_markdown::{Document, Outline};
use leasehold_merge::{BOM, LineDiff, lacks_final_newline, whole_lines};

use crate::{Clash, ClashingLines, merge_whole};

/// Gives `None` where the items are no help: there are none, or the text around them decides the outcome.
pub fn merge(after: &[u8], now: &[u8], before: &[u8]) -> Result<Option<Vec<u8>>, Vec<Clash>> {
    let newline = if now.windows(2).any(|pair| pair == b"\r\n") { "\r\n" } else { "\n" };
    let texts = [after, now, before].map(|text| whole_lines(text, newline.as_bytes()));
    let parsed = texts.each_ref().map(|text| {
        let text = str::from_utf8(text).ok()?;
        Some((text, Outline::parse(text).ok()?))
    });
    let [Some(a), Some(n), Some(b)] = &parsed else { return Ok(None) };
    let base = top_items(a.0, &a.1);
    let [a, n, b] = [a, n, b].map(|(text, outline)| Side::new(text, top_items(text, outline), &base));
    let sides = Sides { after: a, now: n, before: b };
    if sides.now.items.is_empty() && sides.before.items.is_empty() {
        return Ok(None);
    }
    let Some(mut merged) = sides.weave(&sides.fates()?) else { return Ok(None) };

    let flag = |test: fn(&[u8]) -> bool| merge_whole(test(after), test(now), test(before)) == Some(true);
    if flag(lacks_final_newline) {
        merged.truncate(merged.strip_suffix(newline).unwrap_or(&merged).len());
    }
    let bom = if flag(|text| text.starts_with(BOM)) { BOM } else { b"" };
    Ok(Some([bom, merged.as_bytes()].concat()))
}

fn top_items<'a>(text: &'a str, outline: &'a Outline) -> Vec<Entry<'a>> {
    let mut items = Entry::all(Document { text, outline });
    items.retain(|item| !item.is_nested);
    items
}

/// One of the three texts, with its items traced to those that the run left.
struct Side<'a> {
    text: &'a str,
    items: Vec<Entry<'a>>,
    /// For each item here, which of the run's it is.
    origins: Vec<Option<usize>>,
    /// For each of the run's items, its index here.
    indexes: Vec<Option<usize>>,
    /// For each of the run's items, whether it has kept its section and its order.
    in_place: Vec<bool>,
}

impl<'a> Side<'a> {
    fn new(text: &'a str, items: Vec<Entry<'a>>, base: &[Entry]) -> Side<'a> {
        let origins = Pairs::find(base, &items).origins;
        let (mut indexes, mut same_section) = (vec![None; base.len()], Vec::new());
        for (index, origin) in
            origins.iter().enumerate().filter_map(|(index, origin)| Some((index, (*origin)?)))
        {
            indexes[origin] = Some(index);
            same_section.extend((base[origin].section == items[index].section).then_some(origin));
        }
        let mut in_place = vec![false; base.len()];
        longest_ascending(&same_section).for_each(|origin| in_place[origin] = true);
        Side { text, items, origins, indexes, in_place }
    }

    fn find(&self, origin: usize) -> Option<Placed<'a>> {
        self.indexes[origin].map(|index| self.placed(index))
    }

    fn placed(&self, index: usize) -> Placed<'a> {
        Placed { lines: self.text[self.items[index].span.clone()].into(), section: self.items[index].section }
    }

    /// The items that are none of the run's, with how many there are of each.
    fn count_untraced(&self) -> BTreeMap<Placed<'a>, usize> {
        let mut counts = BTreeMap::new();
        for index in (0..self.items.len()).filter(|index| self.origins[*index].is_none()) {
            *counts.entry(self.placed(index)).or_default() += 1;
        }
        counts
    }

    /// For each item, whether it was put at the top of its section, above those that were there.
    fn on_top(&self) -> Vec<bool> {
        let mut on_top = Vec::with_capacity(self.items.len());
        for section in self.items.chunk_by(|a, b| a.section == b.section) {
            let origins = &self.origins[on_top.len()..][..section.len()];
            let first_kept = origins.iter().position(|origin| origin.is_some_and(|at| self.in_place[at]));
            on_top.extend((0..section.len()).map(|index| index < first_kept.unwrap_or(0)));
        }
        on_top
    }

    /// The text with only the items that stay, and those that this side puts back.
    fn lift(&self, fates: &[Fate<'a>], me: Option<Placer>) -> (String, Vec<Lifted<'a>>) {
        let (mut rest, mut lifted) = (String::with_capacity(self.text.len()), Vec::new());
        let (mut copied, mut line) = (0, 0);
        let mut keep = |text: &str| {
            rest.push_str(text);
            line += text.matches('\n').count();
            line
        };
        for (index, (item, on_top)) in self.items.iter().zip(self.on_top()).enumerate() {
            let line = keep(self.text.get(copied..item.span.start).unwrap_or_default());
            copied = item.span.end;
            match self.origins[index].map(|origin| &fates[origin]) {
                None => lifted.push(Lifted { line, on_top, item: self.placed(index) }),
                Some(Fate::Stays(item)) => drop(keep(&item.lines)),
                Some(Fate::Moves(placer, item)) if Some(*placer) == me => {
                    lifted.push(Lifted { line, on_top, item: item.clone() })
                }
                Some(Fate::Moves(..) | Fate::Goes) => {}
            }
        }
        keep(&self.text[copied..]);
        (rest, lifted)
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Placed<'a> {
    lines: Cow<'a, str>,
    section: &'a str,
}

struct Lifted<'a> {
    item: Placed<'a>,
    /// Its place in the text that it was lifted out of.
    line: usize,
    on_top: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Placer {
    Now,
    Before,
}

/// What becomes of an item that the run left.
enum Fate<'a> {
    Stays(Placed<'a>),
    Moves(Placer, Placed<'a>),
    Goes,
}

struct Sides<'a> {
    after: Side<'a>,
    now: Side<'a>,
    before: Side<'a>,
}

impl<'a> Sides<'a> {
    fn fates(&self) -> Result<Vec<Fate<'a>>, Vec<Clash>> {
        let (mut fates, mut clashing) = (Vec::new(), Vec::new());
        for origin in 0..self.after.items.len() {
            match self.fate(origin) {
                Some(fate) => fates.push(fate),
                None => clashing.push(origin),
            }
        }
        if clashing.is_empty() { Ok(fates) } else { Err(self.clashes(&clashing)) }
    }

    /// `None` is a clash.
    fn fate(&self, origin: usize) -> Option<Fate<'a>> {
        let after = self.after.placed(origin);
        let (now, before) = match (self.now.find(origin), self.before.find(origin)) {
            (Some(now), Some(before)) => (now, before),
            (Some(other), None) | (None, Some(other)) => return (other == after).then_some(Fate::Goes),
            (None, None) => return Some(Fate::Goes),
        };
        let lines = match merge_whole(&after.lines, &now.lines, &before.lines) {
            Some(lines) => lines.clone(),
            None => merge_item([&after.lines, &now.lines, &before.lines])?.into(),
        };
        let item = Placed { lines, section: merge_whole(after.section, now.section, before.section)? };
        Some(match (self.now.in_place[origin], self.before.in_place[origin]) {
            (true, true) => Fate::Stays(item),
            (false, _) if item.section == now.section => Fate::Moves(Placer::Now, item),
            _ => Fate::Moves(Placer::Before, item),
        })
    }

    fn clashes(&self, origins: &[usize]) -> Vec<Clash> {
        let line_ends: Vec<usize> = self.now.text.match_indices('\n').map(|(at, _)| at).collect();
        let describe = |&origin: &usize| {
            let section = self.after.items[origin].section;
            let sides = [&self.before, &self.after, &self.now].map(|side| side.find(origin));
            let moved = sides.iter().flatten().any(|item| item.section != section);
            let [before_run, after_run, now] = sides.map(|item| match item {
                Some(item) if moved => format!("## {}\n{}", item.section, item.lines),
                item => item.map(|item| item.lines.into_owned()).unwrap_or_default(),
            });
            let start = self.now.indexes[origin].map(|index| self.now.items[index].span.start);
            let start = start.unwrap_or(self.after.items[origin].span.start);
            let line = 1 + line_ends.partition_point(|end| *end < start);
            let lines = Some(ClashingLines { line, before_run, after_run, now });
            Clash { reason: "This item has changed again since the run.", lines }
        };
        origins.iter().map(describe).collect()
    }

    fn weave(&self, fates: &[Fate<'a>]) -> Option<String> {
        let (after, _) = self.after.lift(fates, None);
        let (now, from_now) = self.now.lift(fates, Some(Placer::Now));
        let (before, mut from_before) = self.before.lift(fates, Some(Placer::Before));
        // What is back already, as after an earlier undo, is not put back again.
        let mut back = self.now.count_untraced();
        from_before.retain(|Lifted { item, .. }| {
            back.get_mut(item).filter(|count| **count > 0).map(|count| *count -= 1).is_none()
        });

        let staying =
            fates.iter().filter_map(|fate| if let Fate::Stays(item) = fate { Some(item) } else { None });
        let mut expected: Vec<_> =
            staying.chain(from_now.iter().chain(&from_before).map(|lifted| &lifted.item)).collect();
        expected.sort();
        // What comes back goes above later additions at the same place, unless those were put first.
        let (on_top, below): (Vec<_>, Vec<_>) = from_now.iter().partition(|lifted| lifted.on_top);
        let groups = [(&*now, on_top), (&*before, from_before.iter().collect()), (&*now, below)];
        let put_back = |rest: &str| {
            let woven = insert(rest, &groups);
            holds_exactly(&woven, &expected).then_some(woven)
        };
        // A heading that the run added, such as DONE, stays if someone's item has come to need it.
        let only_scaffolding = || adds_only_headings(&before, &after);
        let merged = merge_text(&after, &now, &before).and_then(|rest| put_back(&rest));
        merged.or_else(|| only_scaffolding().then(|| put_back(&now))?)
    }
}

/// The three are known to be one item, so its notes stay with it however its first line was reworded.
fn merge_item(texts: [&str; 3]) -> Option<String> {
    let [after, now, before] = texts.map(|text| text.split_at(text.find('\n').map_or(0, |end| end + 1)));
    Some(merge_whole(after.0, now.0, before.0)?.to_owned() + &merge_text(after.1, now.1, before.1)?)
}

fn merge_text(after: &str, now: &str, before: &str) -> Option<String> {
    String::from_utf8(leasehold_merge::merge(after.as_bytes(), now.as_bytes(), before.as_bytes()).ok()?).ok()
}

/// Blank lines aside.
fn adds_only_headings(old: &str, new: &str) -> bool {
    let diff = LineDiff::new(old.as_bytes(), new.as_bytes());
    diff.hunks.iter().all(|hunk| {
        diff.old[hunk.old.clone()].iter().all(|line| line.trim_ascii().is_empty())
            && diff.new[hunk.new.clone()].iter().all(|line| matches!(line.trim_ascii(), [] | [b'#', ..]))
    })
}

/// Puts each group's items into `rest`, at the places that match theirs in their own text. At one place, the
/// earlier group goes first.
fn insert(rest: &str, groups: &[(&str, Vec<&Lifted>)]) -> String {
    let mut insertions = Vec::new();
    for (own, items) in groups.iter().filter(|(_, items)| !items.is_empty()) {
        let hunks = LineDiff::new(own.as_bytes(), rest.as_bytes()).hunks;
        insertions.extend(items.iter().map(|Lifted { line, item, .. }| {
            let above = hunks[..hunks.partition_point(|hunk| hunk.old.start < *line)].last();
            (above.map_or(*line, |hunk| hunk.new.end + line.saturating_sub(hunk.old.end)), &*item.lines)
        }));
    }
    insertions.sort_by_key(|(line, _)| *line);

    let mut insertions = insertions.into_iter().peekable();
    let mut woven = String::with_capacity(rest.len());
    for (number, line) in rest.split_inclusive('\n').chain([""]).enumerate() {
        while let Some((_, item)) = insertions.next_if(|(at, _)| *at == number) {
            woven.push_str(item);
        }
        woven.push_str(line);
    }
    woven
}

/// Reads the result back, so that no item is lost, doubled, merged into prose or put in the wrong section.
fn holds_exactly(text: &str, expected: &[&Placed]) -> bool {
    let Ok(outline) = Outline::parse(text) else { return false };
    let place = |item: &Entry<'_>| (&text[item.span.clone()], item.section.to_owned());
    let mut found: Vec<_> = top_items(text, &outline).iter().map(place).collect();
    found.sort();
    found
        .iter()
        .map(|(lines, section)| (*lines, &**section))
        .eq(expected.iter().map(|item| (&*item.lines, item.section)))
}

/// The most numbers that are already in order, from the last to the first.
fn longest_ascending(numbers: &[usize]) -> impl Iterator<Item = usize> {
    let (mut ends, mut previous): (Vec<usize>, Vec<Option<usize>>) = (Vec::new(), Vec::new());
    for (index, number) in numbers.iter().enumerate() {
        let length = ends.partition_point(|end| numbers[*end] < *number);
        previous.push(ends[..length].last().copied());
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }
    std::iter::successors(ends.last().copied(), move |index| previous[*index]).map(|index| numbers[index])
}
