//! Searching every document with a regular expression, line by line.

use std::borrow::Cow;
use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use leasehold_authority::Permit;
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::docs::{LineMatch, MatchCount, SearchDocumentsRequest, SearchDocumentsResponse};
use leasehold_runtime::off_thread;
use leasehold_store::{Body, File, Freshness, Wanted};
use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Hir, HirKind};
use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::catalog::Catalog;
use crate::{Docs, NOTE, arguments};

const MAX_PATTERN_BYTES: usize = 1000;
const MAX_COMPILED_BYTES: usize = 2 << 20;
/// Matching is linear, but a large pattern makes it slowly so.
const MAX_MATCHING_TIME: Duration = Duration::from_secs(5);
/// Documents are opened and scanned a part at a time, which bounds memory and lets a search stop early.
const PART_BYTES: usize = 16 << 20;
/// A match cannot be interrupted, so a document is matched in blocks of whole lines.
const BLOCK_BYTES: usize = 64 << 10;
/// At worst every position of a pattern is tried at every byte. This many tries take a few seconds.
const MAX_TRIES: usize = 500_000_000;
const EXCERPT_BYTES: usize = 240;
const BOM: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Files,
    Content,
    Count,
}

struct Search {
    regex: Regex,
    /// The most bytes that may be matched at once.
    longest: usize,
    skipped_a_line: Cell<bool>,
    /// Set when the pattern has an anchor that, in a block, would not match at each line's ends.
    needs_lines: bool,
    /// Set when the pattern has accents, which a document may spell with combining marks.
    composes: bool,
    mode: Mode,
    room: usize,
    time_left: Duration,
    full: bool,
    found: SearchDocumentsResponse,
}

pub async fn search(
    docs: &Docs,
    permit: &Permit,
    request: SearchDocumentsRequest,
) -> Result<SearchDocumentsResponse> {
    let catalog = docs.catalog(permit, Freshness::Fresh).await?;
    let prefix = arguments::prefix(request.prefix.as_deref());
    let (files, change_cursor): (Vec<Arc<File>>, _) = {
        let listing = catalog.read();
        (listing.under(&prefix, None).cloned().collect(), listing.cursor)
    };
    let total_files = files.len() as u32;
    let mut search = in_turn(&catalog, move || Search::new(request)).await?;

    let mut waiting = files.into_iter();
    while waiting.len() > 0 && !search.full {
        let (mut part, mut bytes) = (Vec::new(), 0);
        while bytes < PART_BYTES {
            let Some(file) = waiting.next() else { break };
            bytes += file.size;
            part.push(file);
        }
        let wanted: Vec<Wanted> = part.iter().map(|file| Wanted::from(&**file)).collect();
        let bodies = docs.store.bodies(permit, &wanted).await?;
        search = in_turn(&catalog, move || search.scan(&part, bodies)).await?;
    }
    let mut found =
        SearchDocumentsResponse { total_files, change_cursor, note: NOTE.to_owned(), ..search.found };
    if search.skipped_a_line.get() {
        found.truncated = true;
        found.note +=
            " Some lines are too long for this pattern and were not searched. A shorter one covers them.";
    }
    Ok(found)
}

async fn in_turn(
    catalog: &Catalog,
    work: impl FnOnce() -> Result<Search> + Send + 'static,
) -> Result<Search> {
    let turn = catalog.scanning.clone().lock_owned().await;
    off_thread(move || (work(), turn).0).await
}

impl Search {
    fn new(request: SearchDocumentsRequest) -> Result<Search> {
        let mode_name = request.mode.unwrap_or_else(|| "files".to_owned());
        let mode = match mode_name.as_str() {
            "files" => Mode::Files,
            "content" => Mode::Content,
            "count" => Mode::Count,
            _ => return Err(Error::invalid("mode must be files, content or count.")),
        };
        if !(1..=MAX_PATTERN_BYTES).contains(&request.pattern.len()) {
            return Err(Error::new(Code::InvalidPattern, "pattern must be from 1 to 1,000 bytes."));
        }
        let pattern: String = request.pattern.nfc().collect();
        let regex = RegexBuilder::new(&pattern)
            .case_insensitive(request.ignore_case.unwrap_or(false))
            .multi_line(true)
            .crlf(true)
            .size_limit(MAX_COMPILED_BYTES)
            .build()
            .map_err(|error| {
                Error::new(Code::InvalidPattern, format!("The pattern cannot be used. {error}"))
            })?;
        let parsed = ParserBuilder::new().utf8(false).multi_line(true).crlf(true).build().parse(&pattern);
        let parsed = parsed.map_err(|_| Error::internal("a pattern compiles but does not parse"))?;
        let anchors = parsed.properties().look_set();
        Ok(Search {
            regex,
            needs_lines: anchors.contains_anchor_haystack() || anchors.contains_anchor_lf(),
            longest: MAX_TRIES / positions(&parsed).max(1),
            skipped_a_line: Cell::new(false),
            composes: !request.pattern.is_ascii(),
            mode,
            room: arguments::limit(request.limit, 100, 1000)?,
            time_left: MAX_MATCHING_TIME,
            full: false,
            found: SearchDocumentsResponse { mode: mode_name, ..SearchDocumentsResponse::default() },
        })
    }

    fn scan(mut self, files: &[Arc<File>], bodies: Vec<Result<Arc<Body>>>) -> Result<Search> {
        let deadline = Instant::now() + self.time_left;
        for (file, body) in files.iter().zip(bodies) {
            let Ok(body) = body else {
                self.found.truncated = true;
                continue;
            };
            self.scan_document(file, body.bytes.strip_prefix(BOM).unwrap_or(&body.bytes), deadline);
            self.found.scanned_files += 1;
            if Instant::now() > deadline {
                return Err(Error::new(
                    Code::InvalidPattern,
                    "The pattern is too slow. Simplify it, or give a prefix.",
                ));
            }
            if self.full {
                self.found.truncated = true;
                break;
            }
        }
        self.time_left = deadline.saturating_duration_since(Instant::now());
        Ok(self)
    }

    fn scan_document(&mut self, file: &File, bytes: &[u8], deadline: Instant) {
        let text = if self.composes { composed(bytes) } else { Cow::Borrowed(bytes) };
        // One pass over a block rules most of them out far faster than a pass per line.
        let blocks =
            blocks(&text).take_while(|&(first_line, _)| first_line == 1 || Instant::now() <= deadline);
        let may_match =
            |block: &[u8]| self.needs_lines || block.len() > self.longest || self.regex.is_match(block);
        let lines = blocks.filter(|(_, block)| may_match(block)).flat_map(|(first_line, block)| {
            (first_line..).zip(block.split_inclusive(|&byte| byte == b'\n').map(without_ending))
        });
        let matches = |line: &[u8]| {
            let fits = line.len() <= self.longest;
            self.skipped_a_line.update(|skipped| skipped || !fits);
            fits && self.regex.is_match(line)
        };
        let mut hits = lines.filter(|(_, line)| matches(line)).peekable();
        while let Some(&(number, line)) = hits.peek() {
            self.full = self.room == 0;
            if self.full {
                return;
            }
            self.room -= 1;
            let path = file.path.to_string();
            match self.mode {
                Mode::Files => return self.found.paths.push(path),
                Mode::Count => {
                    return self.found.counts.push(MatchCount { path, count: hits.count() as u32 });
                }
                Mode::Content => {
                    let excerpt = excerpt(line, self.regex.find(line).map_or(0, |found| found.start()));
                    self.found.matches.push(LineMatch { path, line: number, excerpt });
                    hits.next();
                }
            }
        }
    }
}

/// How many characters a pattern has once its counted repeats are written out.
fn positions(pattern: &Hir) -> usize {
    let inner = || pattern.kind().subs().iter().map(positions).fold(0, usize::saturating_add);
    match pattern.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Repetition(repeat) => {
            inner().saturating_mul(repeat.max.unwrap_or(repeat.min).max(1) as usize)
        }
        _ => inner().max(1),
    }
}

/// Runs of whole lines, each with the number of its first.
fn blocks(mut rest: &[u8]) -> impl Iterator<Item = (u32, &[u8])> {
    let (mut line, mut block): (u32, &[u8]) = (1, &[]);
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        line += memchr::memchr_iter(b'\n', block).count() as u32;
        let ending = rest.get(BLOCK_BYTES..).and_then(|tail| memchr::memchr(b'\n', tail));
        (block, rest) = rest.split_at(ending.map_or(rest.len(), |at| BLOCK_BYTES + at + 1));
        Some((line, block))
    })
}

fn without_ending(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

fn composed(bytes: &[u8]) -> Cow<'_, [u8]> {
    match str::from_utf8(bytes) {
        Ok(text) if !text.is_ascii() && !is_nfc(text) => {
            Cow::Owned(text.nfc().collect::<String>().into_bytes())
        }
        _ => Cow::Borrowed(bytes),
    }
}

/// The line, or as much of a long one as fits around the match.
fn excerpt(line: &[u8], match_start: usize) -> String {
    let start = match_start.saturating_sub(EXCERPT_BYTES / 3).min(line.len().saturating_sub(EXCERPT_BYTES));
    let window = &line[start..line.len().min(start + EXCERPT_BYTES)];
    let text = String::from_utf8_lossy(window);
    // The window's edges may cut a character.
    if window.len() < line.len() { text.trim_matches('\u{fffd}').to_owned() } else { text.into_owned() }
}
