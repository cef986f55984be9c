//! A board, as read from its file.

use std::sync::Arc;

use leasehold_authority::Permit;
use leasehold_canvas::{Canvas, CanvasError};
use leasehold_crypto::DocumentPath;
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::docs as wire;
use leasehold_proto::rfc3339;
use leasehold_store::{Body, File, Freshness};
use uuid::Uuid;

use crate::Docs;
use crate::library::files;
use crate::library::index::Indexed;

pub const FOLDER: &str = "boards/";
pub const EXTENSION: &str = "canvas";
pub const TITLE: &str = "title";
pub const TRASHED_AT: &str = "trashed_at";

/// What a list shows of a board.
pub struct Summary(pub wire::Board);

impl Summary {
    pub fn is_trashed(&self) -> bool {
        self.0.trashed_at.is_some()
    }
}

impl Indexed for Summary {
    fn covers(path: &DocumentPath) -> bool {
        files::is_shown(path, EXTENSION)
    }

    fn read(file: &File, body: Arc<Body>) -> Result<Summary> {
        Ok(Summary(describe_file(&parse(&body)?, file)))
    }
}

pub async fn open(
    docs: &Docs,
    permit: &Permit,
    id: &str,
    freshness: Freshness,
) -> Result<(Arc<File>, Arc<Body>)> {
    let catalog = docs.catalog(permit, freshness).await?;
    let file = Uuid::try_parse(id).ok().and_then(|id| catalog.read().by_id(id));
    let file = file.filter(|file| !file.deleted && Summary::covers(&file.path));
    let file =
        file.ok_or_else(|| Error::new(Code::NotFound, "No such board. List the boards for its id."))?;
    let body = docs.store.body(permit, &file).await?;
    Ok((file, body))
}

pub fn parse(body: &Body) -> Result<Canvas> {
    Canvas::parse(body.text()?).map_err(|error| Error::new(Code::InvalidDocument, error.to_string()))
}

pub fn out_of_trash(canvas: Canvas) -> Result<Canvas> {
    let message = "This board is in the trash. Update it with `trashed: false` to bring it back.";
    if canvas.property(TRASHED_AT).is_none() { Ok(canvas) } else { Err(Error::new(Code::NotFound, message)) }
}

pub fn refusal(error: CanvasError) -> Error {
    let code = match error {
        CanvasError::Malformed(_) => Code::InvalidDocument,
        CanvasError::Flowchart { .. } => Code::ValidationFailed,
        CanvasError::TooManyItems | CanvasError::BriefTooLong => Code::PayloadTooLarge,
        CanvasError::Edit { .. } => Code::EditRefused,
    };
    Error::new(code, error.to_string())
}

pub fn describe(canvas: &Canvas, id: Uuid, path: &DocumentPath) -> wire::Board {
    let frames = canvas.nodes().iter().filter(|node| node.is_frame()).count();
    wire::Board {
        id: id.to_string(),
        title: canvas.property(TITLE).unwrap_or_else(|| files::stem(path)).into(),
        path: path.to_string(),
        version: 1,
        frames: frames as u32,
        notes: (canvas.nodes().len() - frames) as u32,
        connectors: canvas.edges().len() as u32,
        trashed_at: canvas.property(TRASHED_AT).map(str::to_owned),
        ..wire::Board::default()
    }
}

pub fn describe_file(canvas: &Canvas, file: &File) -> wire::Board {
    wire::Board {
        version: file.version,
        created_at: rfc3339(file.created_at),
        updated_at: rfc3339(file.updated_at),
        ..describe(canvas, file.id, &file.path)
    }
}
