//! The YAML block at the top of a page. Every edit is read back before it is accepted.

use std::ops::Range;

use serde_json::Value;

use super::PageError;
use super::yaml::{self, Entry};
use crate::lines::{bom_length, ending_near, line_end, line_start, lines_in, next_line};

/// A page's top-level frontmatter keys, in file order. Empty when it has no frontmatter.
#[derive(Debug, Default)]
pub struct Frontmatter {
    entries: Vec<Entry>,
}

impl Frontmatter {
    pub fn read(page: &str) -> Result<Self, PageError> {
        let entries = yaml_range(page).map(|range| yaml::entries(page, range)).transpose()?;
        Ok(Self { entries: entries.unwrap_or_default() })
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.entry(key).map(|entry| &entry.value)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.entries.iter().map(|entry| (entry.key.as_str(), &entry.value))
    }

    fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.key == key)
    }
}

/// The offset of the first byte after the byte order mark and the frontmatter.
pub fn body_start(page: &str) -> usize {
    yaml_range(page).map_or_else(|| bom_length(page), |yaml| next_line(page, yaml.end))
}

/// The lines between the two `---` fences.
fn yaml_range(page: &str) -> Option<Range<usize>> {
    let opening = bom_length(page);
    let start = next_line(page, opening);
    if page[opening..start].trim_end() != "---" {
        return None;
    }
    let mut lines = lines_in(page, start..page.len());
    lines.find(|(_, line)| matches!(line.trim_end(), "---" | "...")).map(|(end, _)| start..end)
}

pub(super) fn set(page: &mut String, key: &str, value: &Value) -> Result<(), PageError> {
    let before = Frontmatter::read(page)?;
    match (before.entry(key), yaml_range(page)) {
        (Some(entry), _) if entry.value == *value => return Ok(()),
        (Some(entry), _) => {
            let old = &page[entry.after_colon.clone()];
            let new = yaml::value_like(old, value, ending_near(page, entry.start));
            page.replace_range(entry.after_colon.clone(), &new);
        }
        (None, Some(yaml)) => {
            let last = before.entries.last();
            let at = last.map_or(yaml.end, |last| next_line(page, last.after_colon.end));
            let indent = last.map_or("", |last| &page[line_start(page, last.start)..last.start]);
            let line = format!("{indent}{}{}", yaml::entry(key, value), ending_near(page, at - 1));
            page.insert_str(at, &line);
        }
        (None, None) => {
            let block = ["---", &yaml::entry(key, value), "---", ""].join(ending_near(page, 0));
            page.insert_str(bom_length(page), &block);
        }
    }
    verify(&before, page, key, Some(value))
}

pub(super) fn remove(page: &mut String, key: &str) -> Result<(), PageError> {
    let before = Frontmatter::read(page)?;
    let Some(entry) = before.entry(key) else { return Ok(()) };
    let end = next_line(page, line_end(page, entry.after_colon.end));
    page.replace_range(line_start(page, entry.start)..end, "");
    verify(&before, page, key, None)
}

/// Anchors, flow mappings and explicit keys can make a splice mean more than it says.
fn verify(before: &Frontmatter, page: &str, key: &str, value: Option<&Value>) -> Result<(), PageError> {
    let after = Frontmatter::read(page).map_err(|_| PageError::EntangledFrontmatter)?;
    let is_other = |(name, _): &(&str, &Value)| *name != key;
    let intact = after.get(key) == value && before.iter().filter(is_other).eq(after.iter().filter(is_other));
    if intact { Ok(()) } else { Err(PageError::EntangledFrontmatter) }
}
