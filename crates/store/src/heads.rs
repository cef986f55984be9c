//! Reading single files by id or path, as the todo service does.

use std::sync::Arc;

use leasehold_authority::Permit;
use leasehold_crypto::{DocumentPath, PATH_PURPOSE};
use leasehold_errors::{Error, Result};
use uuid::Uuid;

use crate::bodies::damaged;
use crate::{Body, Epoch, File, Freshness, SealedFile, SealedPath, Store, operation};

/// A live file and its newest content.
#[derive(Clone)]
pub struct Head {
    pub file: Arc<File>,
    pub body: Arc<Body>,
}

/// One of a grant's documents, under the path it was granted at.
pub struct Granted {
    pub file: Uuid,
    pub path: DocumentPath,
    /// `None` once the file has been moved, deleted or hidden.
    pub version: Option<i64>,
}

impl Store {
    pub async fn head(&self, permit: &Permit, id: Uuid, freshness: Freshness) -> Result<Head> {
        let known = self.memory.get::<File>(permit.workspace(), id).filter(|_| permit.ticket().reaches(id));
        let file = match known {
            Some(file) if freshness == Freshness::Cached && !file.deleted => file,
            known => self.current(permit, id, known).await?,
        };
        Ok(Head { body: self.body(permit, &file).await?, file })
    }

    async fn current(&self, permit: &Permit, id: Uuid, known: Option<Arc<File>>) -> Result<Arc<File>> {
        let epoch = self.memory.epoch();
        let reading = sqlx::query_scalar!(
            r#"SELECT docs.read_file($1, $2, $3) AS "file!: SealedFile""#,
            permit.proof(),
            permit.need(),
            id
        );
        let reading = async {
            let mut connection = self.warm.take().await?;
            reading.fetch_one(&mut *connection).await.inspect(|_| self.warm.keep(connection))
        };
        let sealed = self.with_lease(permit, reading).await?;
        let path = match known.filter(|known| known.lifecycle == sealed.lifecycle) {
            Some(known) if known.cursor == sealed.cursor && known.hash[..] == sealed.hash => {
                return Ok(known);
            }
            Some(known) => known.path.clone(),
            None => self.open_paths(permit, [sealed.path()]).await?.remove(0).ok_or_else(|| damaged(id))?,
        };
        let file = sealed.at(path);
        self.keep_file(epoch, permit, file.clone());
        Ok(file)
    }

    pub(crate) fn keep_file(&self, since: Epoch, permit: &Permit, file: Arc<File>) {
        let weight = size_of::<File>() + file.path.as_str().len();
        self.memory.keep(since, permit.workspace(), file.id, file, weight);
    }

    /// The live file at each path, in order.
    pub async fn find(&self, permit: &Permit, paths: &[DocumentPath]) -> Result<Vec<Option<SealedFile>>> {
        let mac = |path: &DocumentPath| operation::mac(PATH_PURPOSE, path.as_str().into());
        let outputs = self.cipher(permit, paths.iter().map(mac).collect()).await?;
        let macs: Vec<Vec<u8>> = outputs.into_iter().map(|output| output.data).collect();
        let files = sqlx::query_scalar!(
            r#"SELECT file AS "file!: SealedFile" FROM docs.find_files($1, $2, $3) file"#,
            permit.proof(),
            permit.need(),
            &macs
        );
        let files = files.fetch_all(&self.database).await?;
        Ok(macs.iter().map(|mac| files.iter().find(|file| file.path_mac == *mac).cloned()).collect())
    }

    /// The documents of the caller's grant, in path order. A session has none.
    pub async fn granted(&self, permit: &Permit) -> Result<Vec<Granted>> {
        let rows = sqlx::query!(
            r#"SELECT file_id AS "file!", lifecycle AS "lifecycle!", path_mac AS "mac!", sealed_path AS "sealed!", version
               FROM docs.granted_files($1, $2)"#,
            permit.proof(),
            permit.need()
        );
        let (sealed, places): (Vec<_>, Vec<_>) = (rows.fetch_all(&self.database).await?.into_iter())
            .map(|row| {
                let path =
                    SealedPath { file: row.file, lifecycle: row.lifecycle, mac: row.mac, sealed: row.sealed };
                (path, (row.file, row.version))
            })
            .collect();
        let paths = self.open_paths(permit, sealed).await?;
        let mut granted = (places.into_iter().zip(paths))
            .map(|((file, version), path)| {
                Ok(Granted { file, version, path: path.ok_or_else(|| damaged(file))? })
            })
            .collect::<Result<Vec<_>, Error>>()?;
        granted.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(granted)
    }
}
