//! Sends the folder's changes to the workspace. Each names the state it was made from, so none overwrites unseen work.

use futures_util::{StreamExt, stream};
use leasehold_crypto::DocumentPath;
use leasehold_proto::docs::SealedWrite;
use uuid::Uuid;

use super::error::Result;
use super::reconcile::Step;
use super::round::{ASSETS_AT_ONCE, Attempt, CHANGED_HERE, CHANGED_THERE, Round, Setback};
use super::rules::{Kind, fold};
use super::stamp::Checked;
use super::state::{Base, Entry, Presence, Remote};
use crate::Upload;

impl Round<'_> {
    pub(super) async fn push(&mut self, kind: Kind, batch: &[Step]) -> Result<()> {
        let mut ready = Vec::new();
        for step in batch {
            let id = self.announce(kind, step).await;
            ready.extend(self.outcome(step.path(), id)?.map(|id| (id, step)));
        }
        self.commit()?;
        let results = match kind {
            Kind::Document => self.push_documents(&ready).await?,
            Kind::Asset => {
                let pushes = stream::iter(&ready).map(|&(id, step)| self.push_asset(id, step));
                pushes.buffered(ASSETS_AT_ONCE).collect().await
            }
        };
        for ((id, step), result) in ready.into_iter().zip(results) {
            if self.outcome(step.path(), result)?.is_some() {
                self.landed(id, step);
            }
        }
        self.commit()
    }

    /// Notes in the journal what is about to be sent, and returns the file's id.
    async fn announce(&mut self, kind: Kind, step: &Step) -> Attempt<Uuid> {
        match *step {
            Step::Upload { id: Some(id), local, .. } => {
                self.state.update(id, |entry| entry.sent = Some(local.digest));
                Ok(id)
            }
            Step::Upload { ref path, local, .. } => {
                let (id, presence) = (Uuid::new_v4(), Presence::Unsent);
                let remote = Remote { kind, path: path.clone(), version: 0, lifecycle: 0, size: 0, presence };
                self.state.put(Entry { id, remote, base: None, sent: Some(local.digest) });
                Ok(id)
            }
            // Where letter case is ignored, the old name still finds the file.
            Step::Move { id, ref from, ref to } if fold(from) == fold(to) => Ok(id),
            // The file is still here, and is changing between a document and an attachment.
            Step::Delete { id, ref path } if self.scan.files.contains_key(path) => Ok(id),
            Step::Delete { id, ref path } | Step::Move { id, from: ref path, .. } => {
                if std::time::Instant::now() < self.patience_ends {
                    tokio::time::sleep_until(self.patience_ends.into()).await;
                }
                let is_back = self.disk.locate(path).symlink_metadata().is_ok_and(|found| !found.is_dir());
                if is_back { Err(CHANGED_HERE) } else { Ok(id) }
            }
            _ => unreachable!("only a deletion, a move or an upload is pushed"),
        }
    }

    async fn push_documents(&self, ready: &[(Uuid, &Step)]) -> Result<Vec<Attempt<()>>> {
        let mut writes = Vec::new();
        let sealed = ready.iter().map(|&(id, step)| self.seal(id, step).map(|write| writes.push(write)));
        let mut results: Vec<_> = sealed.collect();
        if writes.is_empty() {
            return Ok(results);
        }
        let history = self.state.position().map_or("", |position| &position.history);
        let sent = results.iter_mut().filter(|result| result.is_ok());
        match self.vault.push(history, writes).await.map_err(Setback::from) {
            Ok(landed) => sent
                .zip(landed)
                .filter(|(_, landed)| !landed)
                .for_each(|(result, _)| *result = Err(CHANGED_THERE)),
            Err(Setback::Overtaken(reason)) => {
                sent.for_each(|result| *result = Err(Setback::Overtaken(reason)))
            }
            Err(Setback::Failed(reason)) => {
                sent.for_each(|result| *result = Err(Setback::Failed(reason.clone())))
            }
            Err(Setback::Fatal(error)) => return Err(error.into()),
        }
        Ok(results)
    }

    fn seal(&self, id: Uuid, step: &Step) -> Attempt<SealedWrite> {
        let remote = &self.state.entries()[&id].remote;
        let mut write = SealedWrite {
            file_id: id.to_string(),
            base_version: remote.version,
            base_lifecycle: remote.lifecycle,
            base_deleted: remote.presence == Presence::Deleted,
            delete: matches!(step, Step::Delete { .. }),
            ..SealedWrite::default()
        };
        if let Step::Upload { path, local, .. } = step {
            let content = self.disk.read(path, local)?.ok_or(CHANGED_HERE)?;
            write.body = Some(self.vault.seal_snapshot(id, remote.version + 1, &content));
        }
        if let Step::Move { to: path, .. } | Step::Upload { path, new: true, .. } = step {
            (write.path_mac, write.sealed_path) =
                Some(self.vault.seal_path(id, remote.lifecycle + 1, &parse(path))).unzip();
        }
        Ok(write)
    }

    async fn push_asset(&self, id: Uuid, step: &Step) -> Attempt<()> {
        let Remote { version, lifecycle, .. } = self.state.entries()[&id].remote;
        match step {
            Step::Upload { path, local, new, .. } => {
                let (name, size) = (parse(path), local.stamp.size);
                let upload = if *new { Upload::New(&name) } else { Upload::Replacing { version } };
                let content = Checked::open(&self.disk.locate(path), size, local.digest)?;
                match self.vault.upload_asset(id, upload, size, content).await {
                    Err(_) if !self.disk.is_unchanged(path, local) => Err(CHANGED_HERE),
                    uploaded => Ok(uploaded.map(drop)?),
                }
            }
            Step::Move { to, .. } => Ok(self.vault.move_asset(id, lifecycle, &parse(to)).await?),
            _ => Ok(self.vault.delete_asset(id, version).await?),
        }
    }

    fn landed(&mut self, id: Uuid, step: &Step) {
        self.report.record_step(step);
        self.state.update(id, |Entry { remote, base, sent, .. }| match step {
            Step::Upload { path, local, new, .. } => {
                remote.version += 1;
                remote.lifecycle += i64::from(*new);
                (remote.size, remote.presence) = (local.stamp.size, Presence::Live);
                let (version, digest, stamp) = (remote.version, local.digest, local.stamp);
                (*base, *sent) =
                    (Some(Base { path: path.clone(), version, digest, stamp, doubt: None }), None);
            }
            Step::Move { to, .. } => {
                (remote.path, remote.lifecycle) = (to.clone(), remote.lifecycle + 1);
                base.iter_mut().for_each(|base| base.path = to.clone());
            }
            _ => (remote.presence, *base) = (Presence::Deleted, None),
        });
    }
}

fn parse(path: &str) -> DocumentPath {
    DocumentPath::parse(path).expect("the scan admits only valid paths")
}
