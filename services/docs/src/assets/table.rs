//! The statements that read and change assets.

use std::time::Duration;

use chrono::{DateTime, Utc};
use leasehold_authority::Permit;
use leasehold_crypto::assets::MAX_SEALED_BYTES;
use leasehold_errors::Result;
use leasehold_proto::docs::{Asset, GetAssetUsageResponse, ListAssetsResponse, ReadAssetPieceResponse};
use leasehold_proto::rfc3339;
use sqlx::PgPool;
use uuid::Uuid;

use crate::arguments;

pub const PURGE_INTERVAL: Duration = Duration::from_secs(60);

/// A row of `docs.assets`.
#[derive(Debug, sqlx::Type)]
#[sqlx(type_name = "docs.assets")]
struct Row {
    workspace_id: Uuid,
    id: Uuid,
    path_mac: Vec<u8>,
    sealed_path: Vec<u8>,
    lifecycle: i64,
    version: i64,
    deleted: bool,
    size: i64,
    upload_id: Option<Uuid>,
    cursor: i64,
    updated_at: DateTime<Utc>,
}

impl From<Row> for Asset {
    fn from(
        Row { id, path_mac, sealed_path, lifecycle, version, deleted, size, updated_at, .. }: Row,
    ) -> Asset {
        let (asset_id, folder, updated_at) = (id.to_string(), version == 0, rfc3339(updated_at));
        Asset { asset_id, path_mac, sealed_path, lifecycle, version, folder, deleted, size, updated_at }
    }
}

/// One piece of an upload.
pub struct Upload {
    pub id: Uuid,
    pub index: i32,
    pub body: Vec<u8>,
}

impl Upload {
    pub async fn stage(&self, database: &PgPool, permit: &Permit) -> Result<()> {
        sqlx::query!(
            "SELECT docs.stage_asset_piece($1, $2, $3, $4)",
            permit.proof(),
            self.id,
            self.index,
            self.body
        )
        .fetch_one(database)
        .await?;
        Ok(())
    }
}

/// With neither base, it creates.
#[derive(Default)]
pub struct Write {
    pub id: Uuid,
    pub base_version: Option<i64>,
    pub base_lifecycle: Option<i64>,
    /// The MAC and the sealed path.
    pub path: Option<(Vec<u8>, Vec<u8>)>,
    /// The last piece of the new content.
    pub upload: Option<Upload>,
    pub deletes: bool,
}

impl Write {
    pub fn to(asset_id: &str) -> Result<Write> {
        Ok(Write { id: arguments::id("assetId", asset_id)?, ..Write::default() })
    }

    pub async fn commit(self, database: &PgPool, permit: &Permit) -> Result<Asset> {
        let ((path_mac, sealed_path), upload) = (self.path.unzip(), self.upload.as_ref());
        let row = sqlx::query_scalar!(
            r#"SELECT docs.write_asset($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) AS "asset!: Row""#,
            permit.proof(),
            self.id,
            self.base_version,
            self.base_lifecycle,
            path_mac,
            sealed_path,
            upload.map(|upload| upload.id),
            upload.map(|upload| upload.index),
            upload.map(|upload| &upload.body[..]),
            self.deletes,
        );
        Ok(row.fetch_one(database).await?.into())
    }
}

pub async fn list(
    database: &PgPool,
    permit: &Permit,
    after: i64,
    include_deleted: bool,
    limit: usize,
) -> Result<ListAssetsResponse> {
    let mut page = sqlx::query!(
        r#"SELECT docs.asset_cursor(caller.workspace_id) AS "newest!", ARRAY(
               SELECT a FROM docs.assets a
               WHERE a.workspace_id = caller.workspace_id AND a.cursor > $2 AND ($3 OR NOT a.deleted)
               ORDER BY a.cursor LIMIT $4
           ) AS "rows!: Vec<Row>"
           FROM oauth.authorize($1, 'assets:read') caller"#,
        permit.proof(),
        after,
        include_deleted,
        limit as i64 + 1,
    )
    .fetch_one(database)
    .await?;
    let has_more = page.rows.len() > limit;
    page.rows.truncate(limit);
    let cursor = page.rows.last().filter(|_| has_more).map_or(page.newest, |row| row.cursor);
    Ok(ListAssetsResponse { assets: page.rows.into_iter().map(Asset::from).collect(), cursor, has_more })
}

pub async fn usage(database: &PgPool, permit: &Permit) -> Result<GetAssetUsageResponse> {
    let usage = sqlx::query_as!(
        GetAssetUsageResponse,
        r#"SELECT count(a.upload_id) AS "assets!", count(*) FILTER (WHERE a.version = 0) AS "folders!",
               coalesce(sum(a.size), 0)::bigint AS "bytes!", $2::bigint AS "max_asset_bytes!"
           FROM oauth.authorize($1, 'assets:read') caller
           LEFT JOIN docs.assets a ON a.workspace_id = caller.workspace_id AND NOT a.deleted"#,
        permit.proof(),
        MAX_SEALED_BYTES as i64,
    );
    Ok(usage.fetch_one(database).await?)
}

pub async fn read_piece(
    database: &PgPool,
    permit: &Permit,
    id: Uuid,
    version: Option<i64>,
    index: i32,
) -> Result<ReadAssetPieceResponse> {
    let piece = sqlx::query_as!(
        ReadAssetPieceResponse,
        r#"SELECT body AS "body!", version AS "version!", size AS "size!" FROM docs.read_asset_piece($1, $2, $3, $4)"#,
        permit.proof(),
        id,
        version,
        index,
    );
    Ok(piece.fetch_one(database).await?)
}

/// Removes replaced content and abandoned uploads.
pub async fn purge(database: PgPool) -> Result<()> {
    sqlx::query!("SELECT FROM docs.purge_loose_uploads()").execute(&database).await?;
    Ok(())
}
