//! Drawing on boards.

use std::sync::Arc;

use chrono::Utc;
use leasehold_authority::Permit;
use leasehold_canvas::{Brief, Canvas, Ids, Mode};
use leasehold_errors::{Error, Result};
use leasehold_proto::docs::{Board, CreateBoardRequest, EditBoardItemsRequest, UpdateBoardRequest};
use leasehold_proto::rfc3339;
use leasehold_store::{Change, Intent, Plan, Written};
use uuid::Uuid;

use super::board::{self, EXTENSION, FOLDER, TITLE, TRASHED_AT};
use super::items;
use crate::Docs;
use crate::library::{by_size, files};
use crate::records::fields::Field;

/// A board and the items that a write named. Every write stores this, and each reply takes what it needs.
type Drawn = leasehold_proto::docs::EditBoardItemsResponse;

/// A brief's board is about this many times its size.
const GROWTH: usize = 8;

pub async fn create(
    docs: &Docs,
    permit: &Permit,
    intent: Intent,
    request: CreateBoardRequest,
) -> Result<Drawn> {
    let (mode, given_title) = (mode(request.mode.as_deref())?, title(request.title.as_deref())?);
    let (canvas, text) = by_size(request.brief().len() * GROWTH, move || {
        let brief = Brief::parse(request.brief()).map_err(board::refusal)?;
        let title = given_title.map_or_else(|| title(brief.title.as_deref()), |title| Ok(Some(title)))?;
        let title =
            title.ok_or_else(|| Error::invalid("A board needs a `title`, or a brief with a `#` heading."))?;
        let mut canvas = Canvas::default();
        canvas.set_property(TITLE, &title);
        let canvas = canvas.draw(&brief, mode, &mut new_ids()).map_err(board::refusal)?;
        let text = canvas.to_json();
        Ok((canvas, text))
    })
    .await?;
    let (canvas, text) = (&canvas, &text);
    let plan = async |_| {
        let id = Uuid::new_v4();
        let path = files::new_path(FOLDER, canvas.property(TITLE).unwrap_or_default(), id, EXTENSION)?;
        let reply = Drawn { board: Some(board::describe(canvas, id, &path)), ..Drawn::default() };
        Ok(Plan { changes: vec![Change::create(id, path, text.clone())], reply })
    };
    with_times(docs, permit, docs.write(permit, intent, plan).await?).await
}

pub async fn update(
    docs: &Docs,
    permit: &Permit,
    intent: Intent,
    request: UpdateBoardRequest,
) -> Result<Drawn> {
    let (mode, title) = (mode(request.mode.as_deref())?, title(request.title.as_deref())?);
    let UpdateBoardRequest { id, brief, trashed, expected_version, .. } = request;
    let added_bytes = brief.as_ref().map_or(0, String::len) * GROWTH;
    let redraw = move |mut canvas: Canvas| {
        match trashed {
            None => canvas = board::out_of_trash(canvas)?,
            Some(false) => canvas.set_property(TRASHED_AT, ""),
            Some(true) if canvas.property(TRASHED_AT).is_some() => {}
            Some(true) => canvas.set_property(TRASHED_AT, &rfc3339(Utc::now())),
        }
        if let Some(title) = &title {
            canvas.set_property(TITLE, title);
        }
        if let Some(brief) = &brief {
            let drawn = Brief::parse(brief).and_then(|brief| canvas.draw(&brief, mode, &mut new_ids()));
            canvas = drawn.map_err(board::refusal)?;
        }
        Ok((canvas, Vec::new()))
    };
    rewrite(docs, permit, intent, Target { id, expected_version, added_bytes }, redraw).await
}

pub async fn edit_items(
    docs: &Docs,
    permit: &Permit,
    intent: Intent,
    request: EditBoardItemsRequest,
) -> Result<Drawn> {
    let edits = items::edits(request.edits)?;
    let redraw =
        move |canvas| board::out_of_trash(canvas)?.edit(&edits, &mut new_ids()).map_err(board::refusal);
    let target = Target { id: request.id, expected_version: request.expected_version, added_bytes: 0 };
    rewrite(docs, permit, intent, target, redraw).await
}

struct Target {
    id: String,
    expected_version: Option<i64>,
    added_bytes: usize,
}

async fn rewrite(
    docs: &Docs,
    permit: &Permit,
    intent: Intent,
    target: Target,
    redraw: impl Fn(Canvas) -> Result<(Canvas, Vec<String>)> + Send + Sync + 'static,
) -> Result<Drawn> {
    let (target, redraw) = (&target, &Arc::new(redraw));
    let plan = async |freshness| {
        let (file, body) = board::open(docs, permit, &target.id, freshness).await?;
        files::check_version(&file, target.expected_version)?;
        let redraw = redraw.clone();
        by_size(file.size + target.added_bytes, move || {
            let canvas = board::parse(&body)?;
            let before = canvas.to_json();
            let (canvas, item_ids) = redraw(canvas)?;
            let mut board = board::describe_file(&canvas, &file);
            let mut change = Change::on(&file);
            let after = canvas.to_json();
            if after != before {
                change = change.content(after);
                board = Board { version: change.version(), updated_at: String::new(), ..board };
            }
            Ok(Plan {
                changes: vec![change],
                reply: Drawn { board: Some(board), item_ids, ..Drawn::default() },
            })
        })
        .await
    };
    with_times(docs, permit, docs.write(permit, intent.in_turn(&target.id), plan).await?).await
}

async fn with_times(docs: &Docs, permit: &Permit, written: Written<Drawn>) -> Result<Drawn> {
    let mut drawn = written.reply.clone();
    let board = drawn.board.get_or_insert_default();
    files::fill_in_times(docs, permit, &written, [&mut board.created_at, &mut board.updated_at]).await?;
    Ok(drawn)
}

fn new_ids() -> Ids {
    Ids::new(Uuid::new_v4().as_u64_pair().1)
}

fn mode(name: Option<&str>) -> Result<Mode> {
    match name {
        None | Some("append") => Ok(Mode::Append),
        Some("replace") => Ok(Mode::Replace),
        Some(_) => Err(Error::invalid("`mode` must be append or replace.")),
    }
}

fn title(text: Option<&str>) -> Result<Option<String>> {
    Ok(Field::Title.check(&text.into()).map_err(Error::invalid)?.as_str().map(str::to_owned))
}
