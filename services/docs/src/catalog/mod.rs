//! Each person's decrypted view of a workspace, kept current by asking Postgres what changed.
//!
//! It is per person because Postgres filters it by named readers as it is fetched.

mod listing;

use std::sync::{Arc, OnceLock, RwLock, RwLockReadGuard, RwLockWriteGuard};

use leasehold_authority::Permit;
use leasehold_errors::Result;
use leasehold_store::{Epoch, Freshness, Intent, Plan, SealedFile, Store, Written};
use tokio::sync::OnceCell;
use uuid::Uuid;

pub use self::listing::{Listing, overlapping};
use crate::Docs;

const PAGE_FILES: usize = 5000;
const BYTES_PER_FILE: usize = 600;

#[derive(Default)]
pub struct Catalog {
    listing: RwLock<Listing>,
    history: OnceLock<Uuid>,
    /// Callers that arrive together share the first load.
    loaded: OnceCell<()>,
    /// A person's searches take turns, so that slow ones hold up no one else's.
    pub scanning: Arc<tokio::sync::Mutex<()>>,
}

impl Catalog {
    pub fn read(&self) -> RwLockReadGuard<'_, Listing> {
        self.listing.read().expect("no holder panics")
    }

    fn write(&self) -> RwLockWriteGuard<'_, Listing> {
        self.listing.write().expect("no holder panics")
    }
}

/// Files that changed after a cursor, still sealed.
pub struct Page {
    pub history: Uuid,
    /// Where the next page starts, or the workspace's cursor if this is the last.
    pub cursor: i64,
    pub has_more: bool,
    pub files: Vec<SealedFile>,
    /// The id and cursor of each file that the caller has lost sight of.
    pub hidden: Vec<(Uuid, i64)>,
}

impl Page {
    pub async fn fetch(store: &Store, permit: &Permit, after: i64, limit: usize) -> sqlx::Result<Page> {
        let rows = sqlx::query!(
            r#"SELECT history_id AS "history!", head_cursor AS "head!", id, cursor, file AS "file: SealedFile"
               FROM docs.catalog($1, $2, $3, $4)"#,
            permit.proof(),
            permit.need(),
            after,
            limit as i32
        );
        let mut connection = store.warm_connection().take().await?;
        let rows = rows.fetch_all(&mut *connection).await?;
        store.warm_connection().keep(connection);
        let last = rows.last().ok_or(sqlx::Error::RowNotFound)?;
        let cursor = last.cursor.filter(|_| rows.len() == limit).unwrap_or(last.head);
        let mut page = Page {
            history: last.history,
            cursor,
            has_more: cursor < last.head,
            files: Vec::new(),
            hidden: Vec::new(),
        };
        for row in rows {
            match row.file {
                Some(file) => page.files.push(file),
                None => page.hidden.extend(row.id.zip(row.cursor)),
            }
        }
        Ok(page)
    }
}

impl Docs {
    /// The caller's catalog. A fresh one has been authorized by keyvault and Postgres in this call.
    pub(crate) async fn catalog(&self, permit: &Permit, freshness: Freshness) -> Result<Arc<Catalog>> {
        let epoch = self.store.memory().epoch();
        let mut held = self.held_catalog(permit);
        loop {
            let catalog = held.take().unwrap_or_else(|| self.keep_catalog(epoch, permit, Arc::default()));
            if freshness == Freshness::Cached && catalog.loaded.initialized() {
                return Ok(catalog);
            }
            let mut current = None;
            let load = async || self.catch_up(epoch, permit, &catalog).await.map(|same| current = Some(same));
            catalog.loaded.get_or_try_init(load).await?;
            let current = match current {
                Some(current) => current,
                None => self.catch_up(epoch, permit, &catalog).await?,
            };
            if current {
                return Ok(catalog);
            }
        }
    }

    /// [`Store::write`](leasehold_store::Store::write), and tells the writer's catalog what landed.
    pub(crate) async fn write<R, Planning>(
        &self,
        permit: &Permit,
        intent: Intent,
        plan: impl FnMut(Freshness) -> Planning,
    ) -> Result<Written<R>>
    where
        R: prost::Message + Default,
        Planning: Future<Output = Result<Plan<R>>>,
    {
        let written = self.store.write(permit, intent, plan).await?;
        // Catching up from cursor 0 reports no file as hidden, so nothing may be in the catalog before that.
        if let Some(catalog) = self.held_catalog(permit).filter(|catalog| catalog.read().cursor > 0) {
            let mut listing = catalog.write();
            for file in &written.files {
                let visible = file.readers.as_ref().is_none_or(|readers| readers.contains(&permit.user()));
                listing.learn(file.id, file.cursor, visible.then(|| file.clone()));
            }
        }
        Ok(written)
    }

    /// False if a backup has been restored since the catalog was made, which makes it useless.
    async fn catch_up(&self, epoch: Epoch, permit: &Permit, catalog: &Arc<Catalog>) -> Result<bool> {
        loop {
            let after = catalog.read().cursor;
            let fetching = Page::fetch(&self.store, permit, after, PAGE_FILES);
            let page = self.store.with_lease(permit, fetching).await?;
            if *catalog.history.get_or_init(|| page.history) != page.history {
                return Ok(false);
            }
            if page.cursor <= after {
                return Ok(true);
            }

            let known: Vec<_> = {
                let listing = catalog.read();
                let same_place = |sealed: &SealedFile| {
                    listing.by_id(sealed.id).filter(|it| it.lifecycle == sealed.lifecycle)
                };
                page.files.iter().map(|sealed| Some(same_place(sealed)?.path.clone())).collect()
            };
            let unknown: Vec<_> = page
                .files
                .iter()
                .zip(&known)
                .filter(|(_, path)| path.is_none())
                .map(|(file, _)| file.path())
                .collect();
            let grows = !unknown.is_empty();
            let mut opened =
                if grows { self.store.open_paths(permit, unknown).await? } else { Vec::new() }.into_iter();

            let mut listing = catalog.write();
            for (id, cursor) in page.hidden {
                listing.learn(id, cursor, None);
            }
            for (sealed, known) in page.files.into_iter().zip(known) {
                let path = known.or_else(|| opened.next().flatten());
                listing.learn(sealed.id, sealed.cursor, path.map(|path| sealed.at(path)));
            }
            listing.cursor = listing.cursor.max(page.cursor);
            drop(listing);
            if grows {
                self.keep_catalog(epoch, permit, catalog.clone());
            }
            if !page.has_more {
                return Ok(true);
            }
        }
    }

    fn held_catalog(&self, permit: &Permit) -> Option<Arc<Catalog>> {
        self.store.memory().get(permit.workspace(), permit.user())
    }

    fn keep_catalog(&self, epoch: Epoch, permit: &Permit, catalog: Arc<Catalog>) -> Arc<Catalog> {
        let weight = catalog.read().len() * BYTES_PER_FILE;
        self.store.memory().keep(epoch, permit.workspace(), permit.user(), catalog.clone(), weight);
        catalog
    }
}
