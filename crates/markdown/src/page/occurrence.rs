//! Replaces one exact occurrence. Only line endings are matched loosely.

use std::collections::HashSet;

use super::{MAX_CANDIDATES, PageError};
use crate::lines::{ending_near, line_end, line_start, with_ending, without_lone_cr};

const CANDIDATE_CHARS: usize = 160;
const NEAR_MISSES: usize = 5;

pub(super) fn replace(page: &mut String, old: &str, new: &str) -> Result<(), PageError> {
    if old.is_empty() {
        return Err(PageError::EmptyTarget);
    }
    let [flat, old, new] = [page, old, new].map(|text| without_lone_cr(text).replace("\r\n", "\n"));
    let Some(at) = flat.find(&old) else {
        return Err(PageError::TextMissing { candidates: near_misses(&flat, &old) });
    };
    if flat.rfind(&old) != Some(at) {
        let found = flat.match_indices(&old).take(MAX_CANDIDATES);
        let candidates = found.map(|(at, _)| numbered_line(&flat, at)).collect();
        return Err(PageError::TextAmbiguous { candidates });
    }

    // Leaving alone what both texts share keeps mixed line endings in the quoted context.
    let prefix = shared_length(old.chars(), new.chars());
    let suffix = shared_length(old[prefix..].chars().rev(), new[prefix..].chars().rev());
    let start = unflatten(page, at + prefix);
    let end = unflatten(page, at + old.len() - suffix);
    let inserted = with_ending(&new[prefix..new.len() - suffix], ending_near(page, start));
    page.replace_range(start..end, &inserted);
    Ok(())
}

fn shared_length(left: impl Iterator<Item = char>, right: impl Iterator<Item = char>) -> usize {
    left.zip(right).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
}

/// Where an offset in the page's LF-only copy lies in the page.
fn unflatten(page: &str, flat_offset: usize) -> usize {
    let returns = page.match_indices("\r\n").enumerate();
    flat_offset + returns.take_while(|(seen, (at, _))| at - seen < flat_offset).count()
}

fn numbered_line(text: &str, at: usize) -> String {
    let number = memchr::memchr_iter(b'\n', &text.as_bytes()[..at]).count() + 1;
    let from = line_start(text, at).max(text.floor_char_boundary(at.saturating_sub(CANDIDATE_CHARS / 2)));
    let excerpt: String = text[from..line_end(text, at)].chars().take(CANDIDATE_CHARS).collect();
    format!("line {number}: {excerpt}")
}

/// The lines that share most words with the text that was not found.
fn near_misses(text: &str, old: &str) -> Vec<String> {
    fn words(text: &str) -> impl Iterator<Item = String> {
        text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
    }
    let wanted: HashSet<String> = words(old).collect();
    let mut scored = Vec::new();
    let mut at = 0;
    for line in text.split_inclusive('\n') {
        let shared = words(line).filter(|word| wanted.contains(word)).collect::<HashSet<_>>().len();
        if shared > 0 {
            scored.push((std::cmp::Reverse(shared), at));
        }
        at += line.len();
    }
    scored.sort_unstable();
    scored.iter().take(NEAR_MISSES).map(|&(_, at)| numbered_line(text, at)).collect()
}
