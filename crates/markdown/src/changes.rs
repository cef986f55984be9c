//! What changed between two versions of a page, in plain words.

use serde_json::Value;

use crate::lines::without_lone_cr;
use crate::matching::{Entry, Pairs};
use crate::outline::{Document, Format, Outline};
use crate::page::Frontmatter;

/// One sentence for each frontmatter key and each item that changed. Prose has none.
pub fn describe_changes(before: &str, after: &str) -> Vec<String> {
    let mut sentences = frontmatter_changes(&without_lone_cr(before), &without_lone_cr(after));
    if let (Ok(old), Ok(new)) = (Outline::parse(before), Outline::parse(after)) {
        let (was, is) = (Document { text: before, outline: &old }, Document { text: after, outline: &new });
        sentences.extend(item_changes(&Entry::all(was), &Entry::all(is), new.format));
    }
    sentences
}

fn frontmatter_changes(before: &str, after: &str) -> Vec<String> {
    let (Ok(old), Ok(new)) = (Frontmatter::read(before), Frontmatter::read(after)) else { return Vec::new() };
    let shown = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let set = new.iter().filter_map(|(key, value)| match old.get(key) {
        Some(was) => (was != value).then(|| format!("{key}: {} -> {}", shown(was), shown(value))),
        None => Some(format!("{key}: {}", shown(value))),
    });
    let removed = old.iter().filter(|(key, _)| new.get(key).is_none());
    set.chain(removed.map(|(key, was)| format!("{key}: {} -> (none)", shown(was)))).collect()
}

fn item_changes(old: &[Entry], new: &[Entry], format: Format) -> Vec<String> {
    let pairs = Pairs::find(old, new);
    let mut sentences = Vec::new();
    let (mut last_stayer, mut reordered) = (None, false);
    for (is, origin) in new.iter().zip(&pairs.origins) {
        let title = is.title;
        let Some(was) = origin.map(|index| &old[index]) else {
            let lane = if format == Format::Board { format!(" ({})", is.section) } else { String::new() };
            sentences.push(format!("added: {title}{lane}"));
            continue;
        };
        if was.title != title {
            sentences.push(format!("renamed: {} -> {title}", was.title));
        }
        if was.done != is.done {
            sentences.push(format!("{}: {title}", if is.done { "ticked" } else { "unticked" }));
        }
        if was.section == is.section {
            reordered |= last_stayer.is_some_and(|(section, index)| section == is.section && index > *origin);
            last_stayer = Some((is.section, *origin));
        } else if format != Format::Todo || was.done == is.done {
            sentences.push(format!("moved: {title} ({} -> {})", was.section, is.section));
        }
        if was.body != is.body || was.fields != is.fields || (was.status != is.status && was.done == is.done)
        {
            sentences.push(format!("edited: {title}"));
        }
    }
    let gone = old.iter().zip(&pairs.taken).filter(|(_, taken)| !**taken);
    sentences.extend(gone.map(|(was, _)| format!("removed: {}", was.title)));
    sentences.extend(reordered.then(|| "reordered items".to_owned()));
    sentences
}
