//! Attachments. Bodies pass through a piece at a time, so the gateway never holds a whole asset.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::response::Response;
use futures_util::{StreamExt, stream};
use http::Method;
use http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, ETAG};
use http_body_util::BodyExt;
use leasehold_crypto::assets::{MAX_SEALED_BYTES, PIECE_BYTES};
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::docs::{
    AssetTarget, CreateAssetFolderRequest, DeleteAssetRequest, GetAssetUsageRequest, ListAssetsRequest,
    MoveAssetRequest, PutAssetRequest, PutAssetResponse, ReadAssetPieceRequest, StageAssetPieceRequest,
};
use tokio::time::timeout;
use uuid::Uuid;

use crate::call::Call;
use crate::route::Route;
use crate::{body, reply};

const ASSET: &str = "/api/assets/{assetId}";
const BYTES: &str = "application/octet-stream";
const PIECE_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Download {
    asset_id: String,
    /// Refuse with VERSION_CONFLICT if the asset is at another version.
    version: Option<i64>,
}

pub fn routes() -> Vec<Route> {
    vec![
        Route::get::<ListAssetsRequest>("/api/assets", "List assets and their folders"),
        Route::get::<GetAssetUsageRequest>("/api/assets/usage", "Count assets and their bytes"),
        Route::post::<CreateAssetFolderRequest>("/api/assets/folders", "Create an asset folder").status(201),
        Route::custom(Method::PUT, ASSET, "Upload a sealed asset", upload)
            .takes::<AssetTarget>()
            .in_query(&["baseVersion", "pathMac", "sealedPath"])
            .consumes(BYTES)
            .gives::<PutAssetResponse>()
            .status(200)
            .status(201),
        Route::custom(Method::GET, ASSET, "Download a sealed asset", download)
            .takes::<Download>()
            .produces(BYTES),
        Route::post::<MoveAssetRequest>(format!("{ASSET}/move"), "Move an asset or folder"),
        Route::delete::<DeleteAssetRequest>(ASSET, "Delete an asset or folder"),
    ]
}

async fn upload(call: Call) -> Result<Response> {
    call.ticket().await?;
    let target: AssetTarget = call.accepted(call.arguments()).await?;
    let status = if target.base_version.is_some() { 200 } else { 201 };
    let mut body = call.take_body();
    let staged = stage(&call, &mut body).await;
    body::discard(body);
    Ok(reply::json(status, &call.invoke(PutAssetRequest { target: Some(target), ..staged? }).await?))
}

/// Stages all but the last piece, which goes with the commit.
async fn stage(call: &Call, body: &mut Body) -> Result<PutAssetRequest> {
    if body.size_hint().lower() > MAX_SEALED_BYTES {
        let message = format!("The request body is over this route's {MAX_SEALED_BYTES} bytes.");
        return Err(Error::new(Code::PayloadTooLarge, message).detail("maxBytes", MAX_SEALED_BYTES));
    }
    let (upload_id, mut index, mut piece) = (Uuid::new_v4().to_string(), 0, Vec::new());
    loop {
        let filled = timeout(PIECE_TIMEOUT, overfill(&mut piece, body)).await;
        filled.map_err(|_| Error::invalid("The request body came too slowly."))??;
        if piece.len() <= PIECE_BYTES {
            return Ok(PutAssetRequest { target: None, upload_id, staged_pieces: index, last_piece: piece });
        }
        let rest = piece.split_off(PIECE_BYTES);
        call.invoke(StageAssetPieceRequest { upload_id: upload_id.clone(), index, body: piece }).await?;
        (index, piece) = (index + 1, rest);
    }
}

/// Reads until there is more than a piece, or the body ends.
async fn overfill(piece: &mut Vec<u8>, body: &mut Body) -> Result<()> {
    while piece.len() <= PIECE_BYTES
        && let Some(frame) = body.frame().await
    {
        let frame = frame.map_err(|_| Error::invalid("The request body was cut short."))?;
        piece.extend_from_slice(&frame.into_data().unwrap_or_default());
    }
    Ok(())
}

/// If the asset is replaced or the caller's authority ends midway, the body stops short of its length.
async fn download(call: Call) -> Result<Response> {
    let Download { asset_id, version } = call.accepted(call.arguments()).await?;
    let first =
        call.invoke(ReadAssetPieceRequest { asset_id: asset_id.clone(), version, index: None }).await?;
    let (version, size) = (first.version, first.size);
    let pieces = (size as usize).div_ceil(PIECE_BYTES) as u32;
    let rest = stream::try_unfold((call, 1), move |(call, index)| {
        let request =
            ReadAssetPieceRequest { asset_id: asset_id.clone(), version: Some(version), index: Some(index) };
        async move {
            if index >= pieces {
                return Ok::<_, Error>(None);
            }
            Ok(Some((call.invoke(request).await?.body, (call, index + 1))))
        }
    });
    let mut response =
        reply::content(200, BYTES, Body::from_stream(stream::iter([Ok(first.body)]).chain(rest)));
    let headers = response.headers_mut();
    headers.insert(CONTENT_LENGTH, size.into());
    headers.insert(ETAG, format!("\"{version}\"").try_into().expect("digits are a header value"));
    // The bytes are whatever an uploader sent, and this origin also serves the console.
    headers.insert(CONTENT_DISPOSITION, http::HeaderValue::from_static("attachment"));
    Ok(response)
}
