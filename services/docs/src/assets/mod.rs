//! Attachments. They arrive and leave as ciphertext, a piece to a call, and each call passes the live predicate.

mod table;

use leasehold_authority::Need;
use leasehold_crypto::assets::{MAX_SEALED_BYTES, PIECE_BYTES};
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::docs::asset_service_server::AssetService;
use leasehold_proto::docs::*;
use tonic::{Request, Response};

pub use table::{PURGE_INTERVAL, purge};
use table::{Upload, Write};

use crate::{Docs, Reply, arguments};

#[tonic::async_trait]
impl AssetService for Docs {
    async fn list_assets(&self, request: Request<ListAssetsRequest>) -> Reply<ListAssetsResponse> {
        let permit = self.verifier.permit(&request, Need::AssetsRead).await?;
        let ListAssetsRequest { after_cursor, include_deleted, limit } = request.into_inner();
        let (after, limit) = (arguments::after_cursor(after_cursor)?, arguments::limit(limit, 1000, 5000)?);
        let page =
            table::list(self.store.database(), &permit, after, include_deleted.unwrap_or(false), limit);
        Ok(Response::new(page.await?))
    }

    async fn get_asset_usage(&self, request: Request<GetAssetUsageRequest>) -> Reply<GetAssetUsageResponse> {
        let permit = self.verifier.permit(&request, Need::AssetsRead).await?;
        Ok(Response::new(table::usage(self.store.database(), &permit).await?))
    }

    async fn create_asset_folder(
        &self,
        request: Request<CreateAssetFolderRequest>,
    ) -> Reply<CreateAssetFolderResponse> {
        let permit = self.verifier.permit(&request, Need::AssetsWrite).await?;
        let CreateAssetFolderRequest { asset_id, path_mac, sealed_path } = request.into_inner();
        let write = Write {
            path: arguments::sealed_path(Some(path_mac), Some(sealed_path))?,
            ..Write::to(&asset_id)?
        };
        Ok(Response::new(CreateAssetFolderResponse {
            asset: Some(write.commit(self.store.database(), &permit).await?),
        }))
    }

    async fn stage_asset_piece(
        &self,
        request: Request<StageAssetPieceRequest>,
    ) -> Reply<StageAssetPieceResponse> {
        let permit = self.verifier.permit(&request, Need::AssetsWrite).await?;
        let StageAssetPieceRequest { upload_id, index, body } = request.into_inner();
        if body.len() != PIECE_BYTES {
            return Err(
                Error::invalid(format!("Every piece but the last must be {PIECE_BYTES} bytes.")).into()
            );
        }
        piece(&upload_id, index, body)?.stage(self.store.database(), &permit).await?;
        Ok(Response::new(StageAssetPieceResponse {}))
    }

    async fn put_asset(&self, request: Request<PutAssetRequest>) -> Reply<PutAssetResponse> {
        let permit = self.verifier.permit(&request, Need::AssetsWrite).await?;
        let PutAssetRequest { target, upload_id, staged_pieces, last_piece } = request.into_inner();
        let AssetTarget { asset_id, base_version, path_mac, sealed_path } = target.unwrap_or_default();
        let path = arguments::sealed_path(path_mac, sealed_path)?;
        if path.is_some() == base_version.is_some() {
            let message =
                "Give pathMac and sealedPath to create an asset, or baseVersion alone to replace one.";
            return Err(Error::invalid(message).into());
        }
        let upload = Some(piece(&upload_id, staged_pieces, last_piece)?);
        let write = Write { base_version, path, upload, ..Write::to(&asset_id)? };
        Ok(Response::new(PutAssetResponse {
            asset: Some(write.commit(self.store.database(), &permit).await?),
        }))
    }

    async fn read_asset_piece(
        &self,
        request: Request<ReadAssetPieceRequest>,
    ) -> Reply<ReadAssetPieceResponse> {
        let permit = self.verifier.permit(&request, Need::AssetsRead).await?;
        let ReadAssetPieceRequest { asset_id, version, index } = request.into_inner();
        let (id, index) = (arguments::id("assetId", &asset_id)?, index.unwrap_or(0) as i32);
        Ok(Response::new(table::read_piece(self.store.database(), &permit, id, version, index).await?))
    }

    async fn move_asset(&self, request: Request<MoveAssetRequest>) -> Reply<MoveAssetResponse> {
        let permit = self.verifier.permit(&request, Need::AssetsWrite).await?;
        let MoveAssetRequest { asset_id, base_lifecycle, path_mac, sealed_path } = request.into_inner();
        let path = arguments::sealed_path(Some(path_mac), Some(sealed_path))?;
        let write = Write { base_lifecycle: Some(base_lifecycle), path, ..Write::to(&asset_id)? };
        Ok(Response::new(MoveAssetResponse {
            asset: Some(write.commit(self.store.database(), &permit).await?),
        }))
    }

    async fn delete_asset(&self, request: Request<DeleteAssetRequest>) -> Reply<DeleteAssetResponse> {
        let permit = self.verifier.permit(&request, Need::AssetsWrite).await?;
        let DeleteAssetRequest { asset_id, base_version } = request.into_inner();
        let write = Write { base_version: Some(base_version), deletes: true, ..Write::to(&asset_id)? };
        Ok(Response::new(DeleteAssetResponse {
            asset: Some(write.commit(self.store.database(), &permit).await?),
        }))
    }
}

fn piece(upload_id: &str, index: u32, body: Vec<u8>) -> Result<Upload> {
    if !(1..=PIECE_BYTES).contains(&body.len()) {
        return Err(Error::invalid(format!(
            "The body is empty, or its last piece is over {PIECE_BYTES} bytes."
        )));
    }
    if u64::from(index) * PIECE_BYTES as u64 + body.len() as u64 > MAX_SEALED_BYTES {
        return Err(Error::new(
            Code::PayloadTooLarge,
            format!("An asset has at most {MAX_SEALED_BYTES} bytes once sealed."),
        ));
    }
    Ok(Upload { id: arguments::id("uploadId", upload_id)?, index: index as i32, body })
}
