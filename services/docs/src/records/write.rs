//! Creating and patching records.

use std::sync::Arc;

use chrono::Utc;
use leasehold_authority::Permit;
use leasehold_crypto::DocumentPath;
use leasehold_errors::{Code, Error, Result};
use leasehold_markdown::page::{self, PageEdit};
use leasehold_proto::docs::{self as wire, CreateRecordRequest, UpdateRecordRequest};
use leasehold_proto::rfc3339;
use leasehold_store::{Change, File, Intent, Plan, Written};
use serde_json::Value;
use uuid::Uuid;

use super::fields::{self, DEFAULT_KIND, Field};
use super::record::{self, FOLDER, ID_KEY, Record};
use crate::Docs;
use crate::library::index::Index;
use crate::library::{by_size, files};

const MAX_ANCESTORS: usize = 100;

/// The fields that a request sent, checked. Null clears one.
type Sent = Vec<(Field, Value)>;

/// Both write requests spell their fields alike.
macro_rules! sent_fields {
    ($request:expr) => {
        check_fields([
            (Field::Kind, &$request.kind_json),
            (Field::Title, &$request.title_json),
            (Field::Status, &$request.status_json),
            (Field::Assignee, &$request.assignee_json),
            (Field::Priority, &$request.priority_json),
            (Field::DueAt, &$request.due_at_json),
            (Field::Estimate, &$request.estimate_json),
            (Field::ParentId, &$request.parent_id_json),
            (Field::ProjectId, &$request.project_id_json),
            (Field::CycleId, &$request.cycle_id_json),
            (Field::Position, &$request.position_json),
            (Field::Labels, &$request.labels_json),
            (Field::Data, &$request.data_json),
        ])
    };
}

fn check_fields(fields: [(Field, &Option<String>); 13]) -> Result<Sent> {
    let check = |(field, json): (Field, &String)| {
        let value = serde_json::from_str(json).map_err(|_| refusal(field, "must be JSON"))?;
        match field.check(&value) {
            Ok(Value::Null) if field == Field::Title => Err(refusal(field, "cannot be blank")),
            Ok(value) => Ok((field, value)),
            Err(rule) => Err(Error::invalid(rule).detail("field", field.key())),
        }
    };
    fields.into_iter().filter_map(|(field, json)| Some((field, json.as_ref()?))).map(check).collect()
}

fn refusal(field: Field, reason: &str) -> Error {
    Error::invalid(format!("`{}` {reason}.", field.key())).detail("field", field.key())
}

pub async fn create(
    docs: &Docs,
    permit: &Permit,
    intent: Intent,
    request: CreateRecordRequest,
) -> Result<wire::Record> {
    let mut sent = sent_fields!(request)?;
    sent.retain(|(_, value)| !value.is_null());
    if !sent.iter().any(|(field, _)| *field == Field::Kind) {
        sent.insert(0, (Field::Kind, DEFAULT_KIND.into()));
    }
    let title = sent.iter().find_map(|(field, value)| value.as_str().filter(|_| *field == Field::Title));
    let title = title.ok_or_else(|| refusal(Field::Title, "is required"))?;
    let (sent, description) = (&sent, request.description());

    let plan = async |freshness| {
        let mut relied_on = Vec::new();
        if references(sent).next().is_some() {
            relied_on = check_references(&*docs.index(permit, freshness).await?, sent, None)?;
        }
        let id = Uuid::new_v4();
        let path = files::new_path(FOLDER, title, id, "md")?;
        let id_text = Value::from(id.to_string());
        let entries = sent.iter().map(|(field, value)| (field.key(), value));
        let frontmatter = page::with_frontmatter([(ID_KEY, &id_text)].into_iter().chain(entries));
        let (text, fields) = edited(&frontmatter, &[PageEdit::Append { text: description.into() }], &path)?;
        let reply = wire::Record { id: id.to_string(), file_id: id.to_string(), version: 1, ..fields };
        Ok(plan_of(Change::create(id, path, text), &relied_on, reply))
    };
    with_times(docs, permit, docs.write(permit, intent, plan).await?).await
}

pub async fn update(
    docs: &Docs,
    permit: &Permit,
    intent: Intent,
    request: UpdateRecordRequest,
) -> Result<wire::Record> {
    let (sent, request) = (&sent_fields!(request)?, &request);
    let plan = async |freshness| {
        let index = docs.index::<Record>(permit, freshness).await?;
        let (entry, record) = index.get(&request.id)?;
        let file = entry.file.clone();
        files::check_version(&file, request.expected_version)?;
        let relied_on = check_references(&index, sent, Some((file.id, record)))?;
        let edits = page_edits(request, sent, record);
        let (before, body) = (index.to_wire((entry, record)), record.body.clone());
        drop(index);

        by_size(file.size + request.description().len(), move || {
            let (text, fields) = edited(body.text()?, &edits, &file.path)?;
            if text.as_bytes() == body.bytes {
                return Ok(plan_of(Change::on(&file), &relied_on, before));
            }
            let wire::Record { id, file_id, created_at, .. } = before;
            let reply = wire::Record { id, file_id, created_at, version: file.version + 1, ..fields };
            Ok(plan_of(Change::on(&file).content(text), &relied_on, reply))
        })
        .await
    };
    with_times(docs, permit, docs.write(permit, intent.in_turn(&request.id), plan).await?).await
}

fn page_edits(request: &UpdateRecordRequest, sent: &Sent, record: &Record) -> Vec<PageEdit> {
    let archiving = request.archived.filter(|archived| *archived != record.is_archived());
    let archived_at =
        archiving.map(|archived| (Field::ArchivedAt, archived.then(|| rfc3339(Utc::now())).into()));
    let fields = sent.iter().cloned().chain(archived_at).map(|(field, value)| match value {
        Value::Null => PageEdit::RemoveFrontmatter { key: field.key().into() },
        value => PageEdit::SetFrontmatter { key: field.key().into(), value },
    });
    fields.chain(request.description.clone().map(|text| PageEdit::Append { text })).collect()
}

/// The new text, and the fields as they will be read from it.
fn edited(text: &str, edits: &[PageEdit], path: &DocumentPath) -> Result<(String, wire::Record)> {
    let text = page::edit(text, edits).map_err(|error| Error::new(Code::EditRefused, error.to_string()))?;
    let (fields, _) = record::read_fields(&record::frontmatter(&text)?, path);
    Ok((text, fields))
}

fn plan_of(change: Change, relied_on: &[Arc<File>], reply: wire::Record) -> Plan<wire::Record> {
    Plan { changes: [change].into_iter().chain(relied_on.iter().map(Change::on)).collect(), reply }
}

async fn with_times(docs: &Docs, permit: &Permit, written: Written<wire::Record>) -> Result<wire::Record> {
    let mut record = written.reply.clone();
    files::fill_in_times(docs, permit, &written, [&mut record.created_at, &mut record.updated_at]).await?;
    Ok(record)
}

fn references(sent: &Sent) -> impl Iterator<Item = (Field, Uuid)> {
    let is_reference = |field: &Field| matches!(field, Field::ParentId | Field::ProjectId | Field::CycleId);
    sent.iter()
        .filter(move |(field, _)| is_reference(field))
        .filter_map(|(field, id)| Some((*field, fields::id(id)?)))
}

/// Gives the files that the answer rests on. The commit holds them unchanged, so that two writers cannot each
/// make half of a loop.
fn check_references(
    index: &Index<Record>,
    sent: &Sent,
    own: Option<(Uuid, &Record)>,
) -> Result<Vec<Arc<File>>> {
    let own_file = own.map(|(file, _)| file);
    let record_of =
        |id: Uuid| index.find(id).and_then(|entry| Some((&entry.file, entry.parsed.as_ref().ok()?)));
    let mut relied_on: Vec<Arc<File>> = Vec::new();
    for (field, id) in references(sent) {
        let (kind, current) = match (field, own.map(|(_, record)| &record.fields)) {
            (Field::ProjectId, own) => (Some("project"), own.map(|own| &own.project_id)),
            (Field::CycleId, own) => (Some("cycle"), own.map(|own| &own.cycle_id)),
            (_, own) => (None, own.map(|own| &own.parent_id)),
        };
        if current.is_some_and(|current| *current == Some(id.to_string())) {
            continue;
        }
        let (file, target) =
            record_of(id).ok_or_else(|| refusal(field, "names no record that you can see"))?;
        if let Some(kind) = kind.filter(|kind| *kind != target.fields.kind) {
            return Err(refusal(
                field,
                &format!("must name a {kind}, but that record's kind is {}", target.fields.kind),
            ));
        }
        relied_on.push(file.clone());
        if field == Field::ParentId && own_file.is_some() {
            let parent_of =
                |(_, record): &(_, &Record)| record_of(record.fields.parent_id.as_ref()?.parse().ok()?);
            for (depth, (file, _)) in std::iter::successors(Some((file, target)), parent_of).enumerate() {
                if Some(file.id) == own_file {
                    return Err(refusal(field, "would make a loop: the record would be its own ancestor"));
                }
                if depth == MAX_ANCESTORS {
                    return Err(refusal(
                        field,
                        &format!("leads into a loop, or past {MAX_ANCESTORS} ancestors"),
                    ));
                }
                relied_on.push(file.clone());
            }
        }
    }
    relied_on.retain(|file| Some(file.id) != own_file);
    relied_on.sort_by_key(|file| file.id);
    relied_on.dedup_by_key(|file| file.id);
    Ok(relied_on)
}
