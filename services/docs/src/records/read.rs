//! Listing, reading and searching records.

use std::collections::BTreeMap;

use chrono::Utc;
use leasehold_authority::{Need, Permit};
use leasehold_errors::{Error, Result};
use leasehold_proto::docs::{
    DescribeWorkspaceResponse, GetRecordResponse, LabelCount, ListCyclesResponse, ListLabelsResponse,
    ListRecordsRequest, ListRecordsResponse, ReadPageResponse, RecordMatch, SearchRecordsRequest,
    SearchRecordsResponse, WorkspaceReach,
};
use leasehold_proto::rfc3339;
use leasehold_store::Freshness::Fresh;

use super::fields::Field;
use super::record::Record;
use crate::boards::Summary;
use crate::library::paging::Window;
use crate::library::{by_size, fence, words};
use crate::{Docs, NOTE};

/// Scanning for words or fences is about this many times quicker than parsing.
const SCAN_SPEEDUP: usize = 100;

pub async fn workspace(docs: &Docs, permit: &Permit) -> Result<DescribeWorkspaceResponse> {
    let mut reach = WorkspaceReach::default();
    for (_, record) in docs.index::<Record>(permit, Fresh).await?.iter().filter(|(_, it)| !it.is_archived()) {
        reach.records += 1;
        *reach.kinds.entry(record.fields.kind.clone()).or_default() += 1;
    }
    let boards =
        docs.index::<Summary>(permit, Fresh).await?.iter().filter(|(_, it)| !it.is_trashed()).count();
    reach.boards = boards as u32;
    let caller = sqlx::query!(
        r#"SELECT c.plan AS "plan!", c.seat AS "seat!", c.key_name AS "key_name!", c.daily_writes,
                  oauth.writes_left(c) AS writes_left
           FROM docs.authorize($1, $2) c"#,
        permit.proof(),
        permit.need()
    );
    let caller = caller.fetch_one(docs.store.database()).await?;
    let may_write = Need::RecordsWrite.is_met_by(permit.ticket()) && caller.seat != "viewer";
    Ok(DescribeWorkspaceResponse {
        workspace_id: permit.workspace().to_string(),
        plan: caller.plan,
        seat: caller.seat,
        key_name: caller.key_name,
        scope: if may_write { "write" } else { "read" }.into(),
        reach: Some(reach),
        daily_writes: caller.daily_writes,
        writes_left: caller.writes_left,
    })
}

/// A filter's value, in the spelling that records have. A blank one filters nothing.
fn wanted(field: Field, asked: &Option<String>) -> Result<Option<String>> {
    Ok(field.check(&asked.clone().into()).map_err(Error::invalid)?.as_str().map(str::to_owned))
}

pub async fn list(docs: &Docs, permit: &Permit, request: &ListRecordsRequest) -> Result<ListRecordsResponse> {
    let window = Window::new(request.offset, request.limit, 100)?;
    let kind = wanted(Field::Kind, &request.kind)?;
    let status = wanted(Field::Status, &request.status)?;
    let project = wanted(Field::ProjectId, &request.project)?;
    let cycle = wanted(Field::CycleId, &request.cycle)?;
    let parent = wanted(Field::ParentId, &request.parent)?;
    let name = |asked: &Option<String>| {
        asked.as_deref().map(|name| words::fold(name.trim())).filter(|name| !name.is_empty())
    };
    let (assignee, label) = (name(&request.assignee), name(&request.label));

    let index = docs.index::<Record>(permit, Fresh).await?;
    let matches = index.iter().filter(|(_, record)| {
        let fields = &record.fields;
        let is = |wanted: &Option<String>, found: &Option<String>| wanted.is_none() || wanted == found;
        record.is_archived() == request.archived()
            && kind.as_ref().is_none_or(|kind| *kind == fields.kind)
            && is(&status, &fields.status)
            && is(&project, &fields.project_id)
            && is(&cycle, &fields.cycle_id)
            && is(&parent, &fields.parent_id)
            && assignee.as_ref().is_none_or(|name| fields.assignee.iter().any(|it| words::folds_to(it, name)))
            && label.as_ref().is_none_or(|name| fields.labels.iter().any(|it| words::folds_to(it, name)))
    });
    let page = window.page(matches, |found| index.to_wire(found));
    Ok(ListRecordsResponse {
        note: NOTE.into(),
        records: page.items,
        total: page.total,
        next_offset: page.next_offset,
        problems: index.problems(),
    })
}

pub async fn get(docs: &Docs, permit: &Permit, id: &str) -> Result<GetRecordResponse> {
    let index = docs.index::<Record>(permit, Fresh).await?;
    let (entry, record) = index.get(id)?;
    let record = Some(index.to_wire((entry, record)));
    Ok(GetRecordResponse { note: NOTE.into(), record, problems: index.problems_of(entry) })
}

pub async fn page(docs: &Docs, permit: &Permit, id: &str) -> Result<ReadPageResponse> {
    let (entry, id) = {
        let index = docs.index::<Record>(permit, Fresh).await?;
        let (entry, _) = index.get(id)?;
        (entry.clone(), index.id_of(entry))
    };
    by_size(entry.file.size / 10, move || {
        let record = entry.readable()?;
        let heading = format!("# {}", record.fields.title);
        let page = record.page().trim_start_matches(['\r', '\n']);
        let text = match page.lines().next() {
            None => heading,
            Some(first) if first.trim_end() == heading => page.to_owned(),
            Some(_) => format!("{heading}\n\n{page}"),
        };
        Ok(ReadPageResponse {
            note: fence::NOTE.into(),
            id: id.to_string(),
            path: fence::escaped(entry.file.path.as_str()).into(),
            version: entry.file.version,
            markdown: fence::fenced(fence::RECORD, &text),
            read_at: rfc3339(Utc::now()),
        })
    })
    .await
}

/// Records whose title holds every word come first.
pub async fn search(
    docs: &Docs,
    permit: &Permit,
    request: SearchRecordsRequest,
) -> Result<SearchRecordsResponse> {
    let window = Window::new(request.offset, request.limit, 20)?;
    let query = words::Query::parse(&request.q)?;
    let kind = wanted(Field::Kind, &request.kind)?;
    let index = docs.index::<Record>(permit, Fresh).await?;
    by_size(index.weight() / SCAN_SPEEDUP, move || {
        let matches = index.iter().filter(|(_, record)| {
            record.is_archived() == request.archived()
                && kind.as_ref().is_none_or(|kind| *kind == record.fields.kind)
                && record.matches(&query)
        });
        let (by_title, by_page): (Vec<_>, Vec<_>) = matches.partition(|(_, it)| it.title_matches(&query));
        let page = window.page(by_title.into_iter().chain(by_page), |(entry, record)| RecordMatch {
            id: index.id_of(entry).to_string(),
            kind: record.fields.kind.clone(),
            title: fence::escaped(&record.fields.title).into(),
            status: record.fields.status.clone(),
            path: record.fields.path.clone(),
            excerpt: fence::escaped(&record.excerpt(&query)).into(),
            updated_at: record.fields.updated_at.clone(),
        });
        Ok(SearchRecordsResponse {
            note: NOTE.into(),
            results: page.items,
            total: page.total,
            next_offset: page.next_offset,
        })
    })
    .await
}

pub async fn cycles(docs: &Docs, permit: &Permit) -> Result<ListCyclesResponse> {
    let index = docs.index::<Record>(permit, Fresh).await?;
    let cycles = index.iter().filter(|(_, record)| record.fields.kind == "cycle" && !record.is_archived());
    Ok(ListCyclesResponse { note: NOTE.into(), cycles: cycles.map(|found| index.to_wire(found)).collect() })
}

/// Labels that differ only in case or accents are one label, as they are to the filter.
pub async fn labels(docs: &Docs, permit: &Permit) -> Result<ListLabelsResponse> {
    let index = docs.index::<Record>(permit, Fresh).await?;
    let mut spellings = BTreeMap::<&str, u32>::new();
    for (_, record) in index.iter().filter(|(_, record)| !record.is_archived()) {
        record.fields.labels.iter().for_each(|name| *spellings.entry(name).or_default() += 1);
    }
    let mut labels = BTreeMap::new();
    for (name, count) in spellings {
        labels
            .entry(words::fold(name))
            .or_insert_with(|| LabelCount { name: name.into(), count: 0 })
            .count += count;
    }
    Ok(ListLabelsResponse { note: NOTE.into(), labels: labels.into_values().collect() })
}
