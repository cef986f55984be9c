//! YAML to JSON values with their places in the page, and JSON values back to YAML.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, Span, StrInput};
use serde_json::{Map, Number, Value};

use super::PageError;

const MAX_BYTES: usize = 1 << 20;
const MAX_DEPTH: usize = 64;
/// How much aliases may copy, in bytes of source, so that a small block cannot expand without bound.
const ALIAS_BUDGET: usize = 64 * 1024;

#[derive(Debug)]
pub(super) struct Entry {
    pub key: String,
    pub value: Value,
    /// Where the key begins.
    pub start: usize,
    /// From the colon to the value's last byte.
    pub after_colon: Range<usize>,
}

/// The top-level entries of the YAML at `range` in the page.
pub(super) fn entries(page: &str, range: Range<usize>) -> Result<Vec<Entry>, PageError> {
    let source = &page[range.clone()];
    if source.len() > MAX_BYTES {
        return Err(invalid(Marker::default(), "it is longer than 1 MiB"));
    }
    let mut reader = Reader {
        parser: Parser::new_from_str(source),
        source,
        anchors: HashMap::new(),
        copied: 0,
        cursor: (0, 0),
        content_end: 0,
    };
    loop {
        match reader.next()? {
            (Event::StreamStart | Event::DocumentStart(_), _) => {}
            (Event::MappingStart(..), _) => return reader.mapping(0, range.start),
            (Event::StreamEnd, _) => return Ok(Vec::new()),
            (_, span) => return Err(invalid(span.start, "expected `key: value` lines")),
        }
    }
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    source: &'a str,
    /// Each anchored value, with what a copy of it costs.
    anchors: HashMap<usize, (Value, usize)>,
    copied: usize,
    /// The last character index looked up, and its byte offset.
    cursor: (usize, usize),
    /// The end of the last token that is part of a value.
    content_end: usize,
}

fn invalid(at: Marker, reason: &str) -> PageError {
    PageError::InvalidFrontmatter { line: at.line() + 1, reason: reason.to_owned() }
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span), PageError> {
        let event = self.parser.next_event().unwrap_or(Ok((Event::StreamEnd, Span::default())));
        event.map_err(|error| invalid(*error.marker(), error.info()))
    }

    /// The parser counts characters. Its markers only move forward, which keeps this linear.
    fn offset(&mut self, marker: Marker) -> usize {
        let (index, offset) = self.cursor;
        let ahead = marker.index().saturating_sub(index);
        let bytes: usize = self.source[offset..].chars().take(ahead).map(char::len_utf8).sum();
        self.cursor = (index + ahead, offset + bytes);
        offset + bytes
    }

    fn mapping(&mut self, depth: usize, base: usize) -> Result<Vec<Entry>, PageError> {
        let mut entries = Vec::new();
        let mut seen = HashSet::new();
        loop {
            let (key, span) = match self.next()? {
                (Event::MappingEnd, span) => {
                    self.close(span, '}');
                    return Ok(entries);
                }
                (Event::Scalar(key, ..), span) => (key.into_owned(), span),
                // A template's `{{date}}` reads as a mapping used as a key.
                (event, span) => (self.value(event, span, depth + 1)?.to_string(), Span::empty(span.start)),
            };
            if !seen.insert(key.clone()) {
                return Err(invalid(span.start, "this key appears twice"));
            }
            let start = self.offset(span.start);
            let key_end = self.offset(span.end);
            let rest = self.source[key_end..].trim_start_matches([' ', '\t']);
            let colon = rest.strip_prefix(':').map_or(key_end, |rest| self.source.len() - rest.len());
            self.content_end = colon;
            let (event, span) = self.next()?;
            let value = self.value(event, span, depth + 1)?;
            let after_colon = base + colon..base + self.content_end.max(colon);
            entries.push(Entry { key, value, start: base + start, after_colon });
        }
    }

    /// A flow collection ends with a bracket; a block collection ends where its last value did.
    fn close(&mut self, span: Span, bracket: char) {
        let at = self.offset(span.start);
        if self.source[at..].starts_with(bracket) && !span.is_empty() {
            self.content_end = at + 1;
        }
    }

    fn value(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<Value, PageError> {
        if depth > MAX_DEPTH {
            return Err(invalid(span.start, "values are nested too deeply"));
        }
        let cost_before = self.cursor.1 + self.copied;
        let (value, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                if style != ScalarStyle::Plain || !text.is_empty() {
                    let (start, end) = (self.offset(span.start), self.offset(span.end));
                    self.content_end = scalar_end(self.source, start..end, style);
                }
                let is_typed = style == ScalarStyle::Plain && tag.is_none_or(|tag| tag.suffix != "str");
                (if is_typed { plain(&text) } else { Value::String(text.into_owned()) }, anchor)
            }
            Event::SequenceStart(anchor, _) => {
                let mut items = Vec::new();
                loop {
                    match self.next()? {
                        (Event::SequenceEnd, span) => break self.close(span, ']'),
                        (event, span) => items.push(self.value(event, span, depth + 1)?),
                    }
                }
                (Value::Array(items), anchor)
            }
            Event::MappingStart(anchor, _) => {
                let entries = self.mapping(depth, 0)?.into_iter();
                (Value::Object(entries.map(|entry| (entry.key, entry.value)).collect::<Map<_, _>>()), anchor)
            }
            Event::Alias(anchor) => {
                self.content_end = self.offset(span.end);
                let (value, cost) =
                    self.anchors.get(&anchor).ok_or(invalid(span.start, "an alias holds itself"))?;
                self.copied += cost;
                if self.copied > ALIAS_BUDGET {
                    return Err(invalid(span.start, "aliases copy too much"));
                }
                (value.clone(), 0)
            }
            _ => return Err(invalid(span.start, "expected a value")),
        };
        if anchor != 0 {
            self.anchors.insert(anchor, (value.clone(), 1 + self.cursor.1 + self.copied - cost_before));
        }
        Ok(value)
    }
}

/// The parser's span runs on over blanks, and after a quoted scalar over its comment too.
fn scalar_end(source: &str, span: Range<usize>, style: ScalarStyle) -> usize {
    let (quote, escape) = match style {
        ScalarStyle::SingleQuoted => (b'\'', None),
        ScalarStyle::DoubleQuoted => (b'"', Some(b'\\')),
        _ => return source[..span.end].trim_end_matches([' ', '\t', '\r', '\n']).len(),
    };
    let bytes = source.as_bytes();
    let mut at = span.start + 1;
    while at < span.end {
        let is_doubled = escape.is_none() && bytes[at] == quote && bytes.get(at + 1) == Some(&quote);
        if is_doubled || Some(bytes[at]) == escape {
            at += 1;
        } else if bytes[at] == quote {
            return at + 1;
        }
        at += 1;
    }
    span.end
}

/// A number that would not be written back the same way, such as `01234` or `1.10`, stays text.
fn plain(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => Value::Bool(true),
        "false" | "False" | "FALSE" => Value::Bool(false),
        _ => match text.parse::<Number>() {
            Ok(number) if number.to_string() == text => Value::Number(number),
            _ => Value::String(text.to_owned()),
        },
    }
}

pub(super) fn entry(key: &str, value: &Value) -> String {
    format!("{}: {}", string(key), inline(value))
}

/// What follows a key's colon, in the style of what followed it before: its quotes, or its list layout.
pub(super) fn value_like(old: &str, value: &Value, ending: &str) -> String {
    let old_value = old.trim_start();
    let gap = &old[..old.len() - old_value.len()];
    match (value, gap.rsplit_once(['\n', '\r'])) {
        (Value::Array(items), Some((_, indent))) if old_value.starts_with('-') && !items.is_empty() => {
            items.iter().map(|item| format!("{ending}{indent}- {}", inline(item))).collect()
        }
        (_, line_break) => {
            let gap = if gap.is_empty() || line_break.is_some() { " " } else { gap };
            match value {
                Value::String(text) if old_value.starts_with('\'') && !text.contains(needs_escape) => {
                    format!("{gap}'{}'", text.replace('\'', "''"))
                }
                Value::String(text) if old_value.starts_with('"') => format!("{gap}{}", quoted(text)),
                _ => format!("{gap}{}", inline(value)),
            }
        }
    }
}

fn inline(value: &Value) -> String {
    match value {
        Value::String(text) => string(text),
        Value::Array(items) => format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", ")),
        Value::Object(map) => {
            format!("{{{}}}", map.iter().map(|(key, value)| entry(key, value)).collect::<Vec<_>>().join(", "))
        }
        _ => value.to_string(),
    }
}

/// Unquoted only where YAML 1.1 and 1.2 readers both see that text, or a date.
fn string(text: &str) -> String {
    const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let is_words = text.starts_with(char::is_alphabetic)
        && !text.ends_with(' ')
        && text.chars().all(|c| c.is_alphanumeric() || " -_./()@+'".contains(c))
        && !KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(text));
    let is_date =
        text.len() == 10 && text.parse::<chrono::NaiveDate>().is_ok_and(|date| date.to_string() == text);
    if is_words || is_date { text.to_owned() } else { quoted(text) }
}

fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn quoted(text: &str) -> String {
    let mut quoted = String::with_capacity(text.len() + 2);
    for c in Value::from(text).to_string().chars() {
        if needs_escape(c) { quoted.push_str(&format!("\\u{:04x}", c as u32)) } else { quoted.push(c) }
    }
    quoted
}
