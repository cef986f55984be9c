//! A record's fields. One rule per field serves both an agent's arguments and a person's frontmatter.

use chrono::{DateTime, NaiveDate, NaiveDateTime};
use serde_json::Value;
use uuid::Uuid;

pub const DEFAULT_KIND: &str = "issue";
const KINDS: &[&str] =
    &["issue", "doc", "database", "collection", "project", "cycle", "person", "company", "event", "file"];
const STATUSES: &[&str] = &["backlog", "todo", "doing", "review", "blocked", "done", "cancelled"];

const MAX_LINE_CHARS: usize = 1000;
const MAX_LABELS: usize = 100;
const MAX_DATA_BYTES: usize = 64 * 1024;
const MAX_DATA_DEPTH: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Kind,
    Title,
    Status,
    Assignee,
    Priority,
    DueAt,
    Estimate,
    ParentId,
    ProjectId,
    CycleId,
    Position,
    Labels,
    Data,
    ArchivedAt,
}

impl Field {
    /// Its name in JSON and in frontmatter.
    pub fn key(self) -> &'static str {
        match self {
            Field::Kind => "kind",
            Field::Title => "title",
            Field::Status => "status",
            Field::Assignee => "assignee",
            Field::Priority => "priority",
            Field::DueAt => "due_at",
            Field::Estimate => "estimate",
            Field::ParentId => "parent_id",
            Field::ProjectId => "project_id",
            Field::CycleId => "cycle_id",
            Field::Position => "position",
            Field::Labels => "labels",
            Field::Data => "data",
            Field::ArchivedAt => "archived_at",
        }
    }

    /// The value in its one spelling, null if it is blank, or a sentence that names the field and its rule.
    pub fn check(self, value: &Value) -> Result<Value, String> {
        if value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty()) {
            return Ok(Value::Null);
        }
        let checked = match self {
            Field::Kind => one_of(KINDS, value),
            Field::Status => one_of(STATUSES, value),
            Field::Title | Field::Assignee => line(value).map(Value::from),
            Field::Priority => number(value).filter(Value::is_i64),
            Field::Estimate => number(value).filter(|number| number.as_f64() >= Some(0.0)),
            Field::Position => number(value),
            Field::DueAt | Field::ArchivedAt => line(value).filter(|text| is_time(text)).map(Value::from),
            Field::ParentId | Field::ProjectId | Field::CycleId => id(value).map(|id| id.to_string().into()),
            Field::Labels => labels(value),
            Field::Data => is_small_object(value).then(|| value.clone()),
        };
        checked.ok_or_else(|| {
            let sent: String = value.to_string().chars().take(60).collect();
            format!("`{}` must be {}, not {sent}.", self.key(), self.rule())
        })
    }

    fn rule(self) -> String {
        match self {
            Field::Kind => format!("one of {}", KINDS.join(", ")),
            Field::Status => format!("one of {}", STATUSES.join(", ")),
            Field::Title | Field::Assignee => format!("one line of at most {MAX_LINE_CHARS} characters"),
            Field::Priority => "a whole number".into(),
            Field::Estimate => "a number, zero or more".into(),
            Field::Position => "a number".into(),
            Field::DueAt | Field::ArchivedAt => "a date such as 2027-03-01, or an RFC 3339 time".into(),
            Field::ParentId | Field::ProjectId | Field::CycleId => "the id of a record".into(),
            Field::Labels => format!("a list of at most {MAX_LABELS} one-line names"),
            Field::Data => format!("an object of at most {MAX_DATA_BYTES} bytes and {MAX_DATA_DEPTH} levels"),
        }
    }
}

pub fn id(value: &Value) -> Option<Uuid> {
    Uuid::try_parse(value.as_str()?.trim()).ok()
}

fn one_of(names: &[&str], value: &Value) -> Option<Value> {
    let text = value.as_str()?.trim();
    names.iter().find(|name| name.eq_ignore_ascii_case(text)).map(|name| Value::from(*name))
}

/// YAML reads `title: 1984` as a number, which is still a title.
fn line(value: &Value) -> Option<String> {
    let text = match value {
        Value::String(text) => text.trim().to_owned(),
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        _ => return None,
    };
    let is_line =
        !text.contains(|c: char| c.is_control() && c != '\t') && text.chars().count() <= MAX_LINE_CHARS;
    is_line.then_some(text)
}

fn number(value: &Value) -> Option<Value> {
    const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    let number =
        value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|n| n.abs() < EXACT)?;
    Some(if number.fract() == 0.0 { (number as i64).into() } else { number.into() })
}

/// Obsidian's date and time property has no zone.
fn is_time(text: &str) -> bool {
    let has_full_year = text.bytes().take_while(u8::is_ascii_digit).count() == 4;
    let local = ["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M"];
    has_full_year
        && (text.parse::<NaiveDate>().is_ok()
            || DateTime::parse_from_rfc3339(text).is_ok()
            || local.iter().any(|format| NaiveDateTime::parse_from_str(text, format).is_ok()))
}

/// A list, or one text with commas.
fn labels(value: &Value) -> Option<Value> {
    let written: Vec<String> = match value {
        Value::Array(items) => {
            items.iter().filter(|item| !item.is_null()).map(line).collect::<Option<_>>()?
        }
        _ => line(value)?.split(',').map(|name| name.trim().to_owned()).collect(),
    };
    if written.len() > MAX_LABELS {
        return None;
    }
    let is_new = |(index, name): &(usize, &String)| !name.is_empty() && !written[..*index].contains(name);
    let names: Vec<&str> = written.iter().enumerate().filter(is_new).map(|(_, name)| name.as_str()).collect();
    Some(if names.is_empty() { Value::Null } else { names.into() })
}

fn is_small_object(value: &Value) -> bool {
    fn depth(value: &Value) -> usize {
        match value {
            Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
            Value::Object(map) => 1 + map.values().map(depth).max().unwrap_or(0),
            _ => 0,
        }
    }
    value.is_object() && depth(value) <= MAX_DATA_DEPTH && value.to_string().len() <= MAX_DATA_BYTES
}
