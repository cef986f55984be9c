//! A record, as read from its file.

use std::sync::Arc;

use leasehold_crypto::DocumentPath;
use leasehold_errors::{Code, Error, Result};
use leasehold_markdown::page::{self, Frontmatter};
use leasehold_proto::docs as wire;
use leasehold_proto::rfc3339;
use leasehold_store::{Body, File};
use serde_json::Value;
use uuid::Uuid;

use super::fields::{self, DEFAULT_KIND, Field};
use crate::library::index::{Entry, Index, Indexed};
use crate::library::{files, words};

pub const FOLDER: &str = "records/";
pub const ID_KEY: &str = "id";

pub struct Record {
    /// Its id is left for the index to decide.
    pub fields: wire::Record,
    pub body: Arc<Body>,
    /// The title, the labels and then the page, as search compares them.
    folded: String,
    title_end: usize,
    page_start: usize,
    claimed_id: Option<Uuid>,
    flaws: Vec<String>,
}

impl Indexed for Record {
    fn covers(path: &DocumentPath) -> bool {
        path.as_str().starts_with(FOLDER) && files::is_shown(path, "md")
    }

    fn read(file: &File, body: Arc<Body>) -> Result<Record> {
        let text = body.text()?;
        let frontmatter = frontmatter(text)?;
        let (mut fields, flaws) = read_fields(&frontmatter, &file.path);
        (fields.file_id, fields.version) = (file.id.to_string(), file.version);
        (fields.created_at, fields.updated_at) = (rfc3339(file.created_at), rfc3339(file.updated_at));

        let mut folded = words::fold(&fields.title);
        let title_end = folded.len();
        folded += &format!("\n{}\n", words::fold(&fields.labels.join(" ")));
        let page_start = folded.len();
        folded += &words::fold(&text[page::body_start(text)..]);
        folded.shrink_to_fit();
        let claimed_id = frontmatter.get(ID_KEY).and_then(fields::id);
        Ok(Record { fields, body, folded, title_end, page_start, claimed_id, flaws })
    }

    /// The bits of the position, ordered as the number is. Records without one come last.
    fn rank(&self) -> i64 {
        let bits = self.fields.position.map_or(i64::MAX, |position| position.to_bits() as i64);
        if bits < 0 { bits ^ i64::MAX } else { bits }
    }

    fn claimed_id(&self) -> Option<Uuid> {
        self.claimed_id
    }

    fn flaws(&self) -> &[String] {
        &self.flaws
    }

    fn weight(&self) -> usize {
        self.body.bytes.len() + self.folded.len() + self.fields.data_json.len()
    }
}

impl Record {
    /// What follows the frontmatter.
    pub fn page(&self) -> &str {
        let text = self.body.text().unwrap_or_default();
        &text[page::body_start(text)..]
    }

    pub fn is_archived(&self) -> bool {
        self.fields.archived_at.is_some()
    }

    pub fn matches(&self, query: &words::Query) -> bool {
        query.matches(&self.folded)
    }

    pub fn title_matches(&self, query: &words::Query) -> bool {
        query.matches(&self.folded[..self.title_end])
    }

    pub fn excerpt(&self, query: &words::Query) -> String {
        let excerpt = query.excerpt(self.page(), &self.folded[self.page_start..]);
        if excerpt.is_empty() { self.fields.title.clone() } else { excerpt }
    }
}

impl Index<Record> {
    pub fn get(&self, id: &str) -> Result<(&Arc<Entry<Record>>, &Record)> {
        let entry = Uuid::try_parse(id).ok().and_then(|id| self.find(id));
        let missing = || Error::new(Code::NotFound, "No such record. List or search the records for its id.");
        let entry = entry.ok_or_else(missing)?;
        Ok((entry, entry.readable()?))
    }

    pub fn to_wire(&self, (entry, record): (&Entry<Record>, &Record)) -> wire::Record {
        wire::Record { id: self.id_of(entry).to_string(), ..record.fields.clone() }
    }
}

pub fn frontmatter(text: &str) -> Result<Frontmatter> {
    Frontmatter::read(text).map_err(|error| Error::new(Code::InvalidDocument, error.to_string()))
}

/// A field that breaks its rule reads as unset, and is reported.
pub fn read_fields(frontmatter: &Frontmatter, path: &DocumentPath) -> (wire::Record, Vec<String>) {
    let mut flaws = Vec::new();
    let mut read = |field: Field| {
        let checked = frontmatter.get(field.key()).map(|value| field.check(value));
        checked.and_then(|checked| checked.map_err(|flaw| flaws.push(flaw)).ok()).unwrap_or_default()
    };
    let text = |value: Value| value.as_str().map(str::to_owned);
    let record = wire::Record {
        kind: text(read(Field::Kind)).unwrap_or_else(|| DEFAULT_KIND.into()),
        title: text(read(Field::Title)).unwrap_or_else(|| files::stem(path).into()),
        status: text(read(Field::Status)),
        assignee: text(read(Field::Assignee)),
        priority: read(Field::Priority).as_i64(),
        due_at: text(read(Field::DueAt)),
        estimate: read(Field::Estimate).as_f64(),
        parent_id: text(read(Field::ParentId)),
        project_id: text(read(Field::ProjectId)),
        cycle_id: text(read(Field::CycleId)),
        position: read(Field::Position).as_f64(),
        labels: serde_json::from_value(read(Field::Labels)).unwrap_or_default(),
        data_json: Some(read(Field::Data))
            .filter(Value::is_object)
            .map_or_else(|| "{}".into(), |data| data.to_string()),
        archived_at: text(read(Field::ArchivedAt)),
        path: path.to_string(),
        ..wire::Record::default()
    };
    (record, flaws)
}
