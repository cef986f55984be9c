//! The words after an item's box: a title, then Obsidian Tasks fields, then an id.
//!
//! Fields are read backwards from the end of the line, as Tasks reads them.

use std::ops::Range;

use chrono::NaiveDate;
use xxhash_rust::xxh3::xxh3_64;

const SPACES: [char; 2] = [' ', '\t'];
const EMOJI_PRESENTATION: char = '\u{fe0f}';
/// Tasks gives up after as many. It also bounds the work on a very long line.
const MAX_FIELDS: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Key {
    Due,
    Scheduled,
    Start,
    Created,
    Completed,
    Cancelled,
    Priority,
    Recurrence,
    OnCompletion,
    TaskId,
    DependsOn,
    Tag,
}

/// Each field's emoji, and its name in the Dataview spelling.
const SPELLINGS: [(Key, &str, &str); 11] = [
    (Key::Due, "📅📆🗓", "due"),
    (Key::Scheduled, "⏳⌛", "scheduled"),
    (Key::Start, "🛫", "start"),
    (Key::Created, "➕", "created"),
    (Key::Completed, "✅", "completion"),
    (Key::Cancelled, "❌", "cancelled"),
    (Key::Priority, "🔺⏫🔼🔽⏬", "priority"),
    (Key::Recurrence, "🔁", "repeat"),
    (Key::OnCompletion, "🏁", "onCompletion"),
    (Key::TaskId, "🆔", "id"),
    (Key::DependsOn, "⛔", "dependsOn"),
];
const PRIORITIES: [(&str, &str); 5] =
    [("🔺", "highest"), ("⏫", "high"), ("🔼", "medium"), ("🔽", "low"), ("⏬", "lowest")];

pub(crate) struct Field {
    pub key: Key,
    /// The field with the white space before it.
    pub span: Range<usize>,
    pub value: Range<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct WrittenField<'a> {
    pub key: Key,
    pub value: &'a str,
    /// The field with the white space before it.
    pub text: &'a str,
}

impl WrittenField<'_> {
    /// An item has one field of a kind, and each tag is a kind of its own.
    pub fn is_same_kind(&self, other: &Self) -> bool {
        self.key == other.key && (self.key != Key::Tag || self.value == other.value)
    }

    pub fn is_impossible_date(&self) -> bool {
        use Key::{Cancelled, Completed, Created, Due, Scheduled, Start};
        matches!(self.key, Due | Scheduled | Start | Created | Completed | Cancelled)
            && self.value.parse::<NaiveDate>().is_err()
    }
}

pub(crate) struct TaskLine<'a> {
    /// The title and the fields, without the id.
    pub text: &'a str,
    pub title: &'a str,
    /// From right to left. Tags count only where they stand after a field.
    pub fields: Vec<Field>,
    pub id: Option<&'a str>,
}

impl<'a> TaskLine<'a> {
    pub fn read(words: &'a str) -> Self {
        let (text, id) = split_id(words);
        let (mut fields, mut rest) = (Vec::new(), text);
        while fields.len() < MAX_FIELDS
            && let Some((key, start, value)) =
                dataview_field(rest).or_else(|| emoji_field(rest)).or_else(|| tag(rest))
        {
            let end = rest.len();
            rest = rest[..start].trim_end_matches(SPACES);
            fields.push(Field { key, span: rest.len()..end, value });
        }
        while fields.pop_if(|field| field.key == Key::Tag).is_some() {}
        let title = &text[..fields.last().map_or(text.len(), |field| field.span.start)];
        Self { text, title, fields, id }
    }

    pub fn get(&self, key: Key) -> Option<&'a str> {
        self.all(key).next()
    }

    /// From left to right.
    pub fn all(&self, key: Key) -> impl Iterator<Item = &'a str> {
        self.fields
            .iter()
            .rev()
            .filter(move |field| field.key == key)
            .map(|field| &self.text[field.value.clone()])
    }

    /// From left to right.
    pub fn written_fields(&self) -> impl Iterator<Item = WrittenField<'a>> {
        self.fields.iter().rev().map(|field| WrittenField {
            key: field.key,
            value: &self.text[field.value.clone()],
            text: &self.text[field.span.clone()],
        })
    }

    /// These fields, each replaced where it stands by the `sent` one of its kind, and then the other sent ones.
    pub fn fields_updated_by(&self, sent: &Self) -> Vec<WrittenField<'a>> {
        let mut fields: Vec<_> = self.written_fields().collect();
        for new in sent.written_fields() {
            let at = fields.iter().position(|old| old.is_same_kind(&new)).unwrap_or(fields.len());
            fields.retain(|old| !old.is_same_kind(&new));
            fields.insert(at, new);
        }
        fields
    }

    pub fn priority(&self) -> Option<&'a str> {
        let written = self.get(Key::Priority)?;
        Some(PRIORITIES.iter().find(|(emoji, _)| *emoji == written).map_or(written, |(_, name)| name))
    }
}

/// Splits off a trailing `<!-- id:… -->` or ` ^block-id`. Where a line has both, the comment is the id.
pub(crate) fn split_id(words: &str) -> (&str, Option<&str>) {
    match id_comment(words) {
        Some((rest, id)) => (block_id(rest).map_or(rest, |(rest, _)| rest), Some(id)),
        None => block_id(words).map_or((words, None), |(rest, id)| (rest, Some(id))),
    }
}

/// Never 0, which stands for no id.
pub(crate) fn id_hash(id: &str) -> u64 {
    xxh3_64(id.as_bytes()).max(1)
}

fn id_comment(words: &str) -> Option<(&str, &str)> {
    let (rest, comment) = words.strip_suffix("-->")?.rsplit_once("<!--")?;
    let id = comment.trim().strip_prefix("id:")?.trim_start();
    (!id.is_empty() && id.chars().all(is_id_character)).then(|| (rest.trim_end_matches(SPACES), id))
}

fn block_id(words: &str) -> Option<(&str, &str)> {
    let before = words.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '-');
    let (rest, id) = (before.strip_suffix('^')?, &words[before.len()..]);
    (!id.is_empty() && (rest.is_empty() || rest.ends_with(SPACES)))
        .then(|| (rest.trim_end_matches(SPACES), id))
}

fn is_id_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_')
}

/// A field's key, where it starts, and where its value is.
type Found = Option<(Key, usize, Range<usize>)>;

fn emoji_field(text: &str) -> Found {
    // Values are ASCII, but for a rule in another language, which has to be seen in order to be refused.
    let before = text.trim_end_matches(|c: char| c.is_ascii() || c.is_alphanumeric() || c.is_whitespace());
    let (start, emoji) = before.trim_end_matches(EMOJI_PRESENTATION).char_indices().next_back()?;
    let &(key, ..) = SPELLINGS.iter().find(|(_, emojis, _)| emojis.contains(emoji))?;
    let value = text[before.len()..].trim_start();
    if key == Key::Priority {
        return value.is_empty().then(|| (key, start, start..start + emoji.len_utf8()));
    }
    is_value(key, value).then(|| (key, start, text.len() - value.len()..text.len()))
}

/// `[due:: 2027-01-05]` or `(due:: 2027-01-05)`, perhaps with a comma after it.
fn dataview_field(text: &str) -> Found {
    let text = text.strip_suffix(',').unwrap_or(text).trim_end_matches(SPACES);
    let (inner, opening) =
        text.strip_suffix(']').map(|inner| (inner, '[')).or(text.strip_suffix(')').zip(Some('(')))?;
    let start = inner.rfind(opening)?;
    let (name, value) = inner[start + 1..].split_once("::")?;
    let &(key, ..) = SPELLINGS.iter().find(|(.., spelling)| *spelling == name.trim())?;
    let value_start = inner.len() - value.trim_start().len();
    is_value(key, value.trim()).then(|| (key, start, value_start..value_start + value.trim().len()))
}

fn tag(text: &str) -> Found {
    let word = text.rsplit(SPACES).next().filter(|word| word.len() > 1 && word.starts_with('#'))?;
    let start = text.len() - word.len();
    Some((Key::Tag, start, start..text.len()))
}

fn is_value(key: Key, value: &str) -> bool {
    let made_of = |allowed: fn(char) -> bool| !value.is_empty() && value.chars().all(allowed);
    match key {
        Key::Priority => PRIORITIES.iter().any(|(_, name)| *name == value),
        Key::Recurrence => made_of(|c| !matches!(c, '#' | '[' | ']')),
        Key::OnCompletion | Key::TaskId => made_of(is_id_character),
        Key::DependsOn => value.split(',').all(|id| !id.is_empty() && id.trim().chars().all(is_id_character)),
        _ => value.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte }).eq(*b"0000-00-00"),
    }
}
