//! Finds words in text whatever their case and accents, and quotes the place.

use leasehold_errors::{Error, Result};
use memchr::memmem::Finder;
use unicode_normalization::char::decompose_canonical;

const MAX_TERMS: usize = 16;
const MAX_QUERY_BYTES: usize = 1000;
const EXCERPT_LEAD: usize = 60;
const EXCERPT_BYTES: usize = 240;

fn fold_into(folded: &mut String, c: char) {
    match c {
        '\r' => {}
        _ if c.is_whitespace() => folded.push(' '),
        _ if c.is_ascii() => folded.push(c.to_ascii_lowercase()),
        _ => decompose_canonical(c, |part| {
            if !('\u{300}'..='\u{36f}').contains(&part) {
                // Through upper case, so that ß meets ss and ς meets σ.
                folded.extend(part.to_uppercase().flat_map(char::to_lowercase));
            }
        }),
    }
}

/// The form in which text is compared.
pub fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    text.chars().for_each(|c| fold_into(&mut folded, c));
    folded
}

pub fn folds_to(text: &str, folded: &str) -> bool {
    if text.is_ascii() { text.eq_ignore_ascii_case(folded) } else { fold(text) == folded }
}

/// Words and quoted phrases, all of which must be found.
pub struct Query {
    terms: Vec<Finder<'static>>,
}

impl Query {
    pub fn parse(query: &str) -> Result<Query> {
        let folded = if query.len() <= MAX_QUERY_BYTES { fold(query) } else { String::new() };
        let terms = folded.split('"').enumerate().flat_map(|(index, part)| {
            let is_phrase = index % 2 == 1;
            part.trim().split(move |c| c == ' ' && !is_phrase).filter(|term| !term.is_empty())
        });
        let terms: Vec<_> = terms.map(|term| Finder::new(term).into_owned()).collect();
        if !(1..=MAX_TERMS).contains(&terms.len()) {
            let rule = format!("`q` must hold 1 to {MAX_TERMS} words, in at most {MAX_QUERY_BYTES} bytes.");
            return Err(Error::invalid(rule));
        }
        Ok(Query { terms })
    }

    pub fn matches(&self, folded: &str) -> bool {
        self.terms.iter().all(|term| term.find(folded.as_bytes()).is_some())
    }

    /// The text around the first term that it holds, or else its start. `folded` is `fold(text)`.
    pub fn excerpt(&self, text: &str, folded: &str) -> String {
        let wanted = self.terms.iter().find_map(|term| term.find(folded.as_bytes())).unwrap_or(0);
        let mut so_far = String::new();
        let found = text.char_indices().find(|&(_, c)| {
            fold_into(&mut so_far, c);
            so_far.len() > wanted
        });
        let start = text.floor_char_boundary(found.map_or(0, |(at, _)| at).saturating_sub(EXCERPT_LEAD));
        let end = text.floor_char_boundary(start + EXCERPT_BYTES);
        let words = text[start..end].split_whitespace().collect::<Vec<_>>().join(" ");
        let ellipsis = |left_out: &str| if left_out.trim().is_empty() { "" } else { "…" };
        format!("{}{words}{}", ellipsis(&text[..start]), ellipsis(&text[end..]))
    }
}
