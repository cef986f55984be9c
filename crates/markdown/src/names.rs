//! Finds the section or lane that a caller named, or says which ones there are.

use std::collections::HashMap;

use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::refusal::{Refusal, Result};

const MAX_LISTED: usize = 50;
const MAX_LISTED_BYTES: usize = 300;

/// Text as it is compared: without letter case, and with accents in one encoding.
fn fold(text: &str) -> String {
    let lower = text.to_lowercase();
    if lower.is_ascii() || is_nfc(&lower) { lower } else { lower.nfc().collect() }
}

/// Text as it is searched: without letter case or accents.
pub(crate) fn searchable(text: &str) -> String {
    let lower = text.to_lowercase();
    let is_accent = |c: &char| ('\u{300}'..='\u{36f}').contains(c);
    if lower.is_ascii() { lower } else { lower.nfd().filter(|c| !is_accent(c)).nfc().collect() }
}

/// Titles that can each be typed unambiguously: a repeated one becomes `Tasks #1`, `Tasks #2`.
pub(crate) fn distinct(titles: &[&str]) -> Vec<String> {
    let mut counts: HashMap<&str, (usize, usize)> = HashMap::new();
    titles.iter().for_each(|title| counts.entry(title).or_default().0 += 1);
    let name = |title: &&str| match counts.get_mut(*title) {
        Some((2.., seen)) => {
            *seen += 1;
            format!("{title} #{seen}")
        }
        _ => (*title).to_owned(),
    };
    titles.iter().map(name).collect()
}

/// The position in `titles` of the one meant by `wanted`. Only those that are `listed` appear in a refusal.
pub(crate) fn choose(
    argument: &str,
    wanted: &str,
    titles: &[&str],
    listed: impl Fn(usize) -> bool,
) -> Result<usize> {
    let wanted = wanted.trim();
    let matching =
        |is_match: &dyn Fn(usize) -> bool| (0..titles.len()).filter(|&at| is_match(at)).collect::<Vec<_>>();
    let exact = matching(&|at| titles[at] == wanted);
    if let [only] = exact[..] {
        return Ok(only);
    }
    let names = distinct(titles);
    let unmarked = wanted.trim_start_matches('#').strip_prefix(' ').unwrap_or(wanted);
    let folded = fold(unmarked);
    let loose = matching(&|at| fold(titles[at]) == folded || fold(&names[at]) == folded);
    let named = |positions: Vec<usize>| positions.into_iter().map(|at| names[at].clone()).collect();
    match loose[..] {
        [only] => Ok(only),
        [] => Err(offer(&format!("No {argument} has that name."), argument, named(matching(&listed)))),
        _ => Err(offer(&format!("Several {argument}s have that name."), argument, named(loose))),
    }
}

/// A refusal that lists what `argument` may be.
pub(crate) fn offer(problem: &str, argument: &str, mut candidates: Vec<String>) -> Refusal {
    let more = candidates.len().saturating_sub(MAX_LISTED);
    candidates.truncate(MAX_LISTED);
    candidates.iter_mut().for_each(|name| name.truncate(name.floor_char_boundary(MAX_LISTED_BYTES)));
    let quoted = candidates.iter().map(|name| format!("\"{name}\"")).collect::<Vec<_>>().join(", ");
    let advice = match (candidates.len(), more) {
        (0, _) => format!("Ask the file's owner which {argument} to use."),
        (_, 0) => format!("Pass one of these as {argument}: {quoted}."),
        _ => format!("Pass one of these as {argument}: {quoted}, and {more} more."),
    };
    Refusal { candidates, ..Refusal::argument(format!("{problem} {advice}")) }
}
