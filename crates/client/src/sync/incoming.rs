//! Applies the workspace's changes to the folder.

use std::fs::{self, File};
use std::io::Write;

use futures_util::{StreamExt, stream};
use uuid::Uuid;

use super::disk::{Staged, flush_all, was_unchanged};
use super::error::Result;
use super::reconcile::Step;
use super::report::Action;
use super::round::{ASSETS_AT_ONCE, Attempt, CHANGED_HERE, CHANGED_THERE, Round};
use super::rules::{Kind, conflict_name, extension};
use super::scan::Local;
use super::stamp::{Digest, Stamp};
use super::state::Base;
use crate::Error;

/// A file's remote content, staged.
struct Arrival<'a> {
    id: Uuid,
    path: &'a str,
    local: Option<Local>,
    digest: Digest,
    staged: Staged,
    /// How `staged` takes the place of the local file. None leaves that as it is.
    action: Option<Action>,
    /// The digest of `staged`, where that is a merge.
    merged: Option<Digest>,
}

impl Round<'_> {
    /// Takes the steps that need no content. Names are given up before any is taken.
    pub(super) fn rearrange(&mut self, steps: Vec<Step>) -> Result<()> {
        let (renames, others): (Vec<_>, Vec<_>) =
            steps.iter().partition(|step| matches!(step, Step::Rename { .. }));
        for stage in [others, renames] {
            for step in stage {
                let result = self.rearrange_one(step);
                self.outcome(step.path(), result)?;
            }
            self.commit()?;
        }
        Ok(())
    }

    fn rearrange_one(&mut self, step: &Step) -> Attempt<()> {
        match step {
            Step::Forget { id } => self.state.update(*id, |entry| entry.base = None),
            Step::Note { id, path, local } => self.update_base(*id, |base| {
                base.path = path.clone();
                base.stamp = if local.digest == base.digest { local.stamp } else { local.stamp.unsettled() };
            }),
            Step::Trash { id, path, local } => {
                if !self.disk.is_unchanged(path, local) {
                    return Err(CHANGED_HERE);
                }
                let in_trash = self.disk.trash_name(path);
                self.disk.rename(path, &in_trash)?;
                self.state.update(*id, |entry| entry.base = None);
                self.report.record(Action::Trash, path, Some(&in_trash));
            }
            Step::SetAside { id, path } => {
                let aside = conflict_name(path);
                self.disk.rename(path, &aside)?;
                match id {
                    Some(id) => self.update_base(*id, |base| base.path = aside),
                    None => self.report.record(Action::Conflict, path, Some(&aside)),
                }
            }
            Step::Rename { id, from, to } => {
                self.disk.rename(from, to)?;
                self.update_base(*id, |base| base.path = to.clone());
                self.report.record(Action::Rename, from, Some(to));
            }
            _ => unreachable!("a transfer is not a rearrangement"),
        }
        Ok(())
    }

    pub(super) fn update_base(&mut self, id: Uuid, change: impl FnOnce(&mut Base)) {
        self.state.update(id, |entry| entry.base.iter_mut().next().map_or((), change));
    }

    /// Returns the uploads that its merges call for.
    pub(super) async fn fetch(&mut self, kind: Kind, batch: &[Step]) -> Result<Vec<Step>> {
        let wanted = batch.iter().filter_map(|step| match step {
            Step::Fetch { id, .. } => Some((*id, self.state.entries()[id].remote.version)),
            _ => None,
        });
        let wanted: Vec<_> = wanted.collect();
        let downloads = match kind {
            Kind::Document => self.download_documents(&wanted).await?,
            Kind::Asset => {
                let downloads = stream::iter(wanted).map(|(id, version)| self.download_asset(id, version));
                downloads.buffered(ASSETS_AT_ONCE).collect().await
            }
        };

        let mut arrivals = Vec::new();
        for (step, download) in batch.iter().zip(downloads) {
            let &Step::Fetch { id, ref path, local, edited } = step else { continue };
            let Some((staged, digest)) = self.outcome(path, download)? else { continue };
            let mut arrival = Arrival { id, path, local, digest, staged, action: None, merged: None };
            let decided = self.decide(&mut arrival, edited).await;
            arrivals.extend(self.outcome(path, decided)?.map(|()| arrival));
        }
        let contents =
            arrivals.iter().filter(|arrival| arrival.action.is_some()).map(|arrival| arrival.staged.path());
        flush_all(&contents.collect::<Vec<_>>()).map_err(|source| self.failure(source))?;

        let (mut displaced, mut uploads) = (Vec::new(), Vec::new());
        for arrival in arrivals {
            let placed = self.place(&arrival);
            let Some(stamp) = self.outcome(arrival.path, placed)? else { continue };
            // A merge is sent in this round, so that a busy file does not starve it.
            if let Some(digest) =
                arrival.merged.filter(|_| self.state.entries()[&arrival.id].remote.path == arrival.path)
            {
                let local = Local { digest, stamp };
                uploads.push(Step::Upload {
                    id: Some(arrival.id),
                    path: arrival.path.into(),
                    local,
                    new: false,
                });
            }
            displaced.extend(arrival.action.and(arrival.local).map(|local| (local, arrival)));
        }
        // An editor that had the old file open at the swap has finished writing to it by the end of the flush.
        let committed = self.commit();
        for (local, arrival) in displaced {
            let kept = self.keep_displaced(kind, &local, &arrival);
            self.outcome(arrival.path, kept)?;
        }
        committed.map(|()| uploads)
    }

    async fn download_documents(&self, wanted: &[(Uuid, i64)]) -> Result<Vec<Attempt<(Staged, Digest)>>> {
        let stage = |content: std::result::Result<Option<Vec<u8>>, _>| {
            let content = content.map_err(Error::Crypto)?.ok_or(CHANGED_THERE)?;
            let staged = self.disk.stage();
            staged.write(&content)?;
            Ok((staged, Digest::of(&content)))
        };
        Ok(self.vault.pull(wanted).await?.into_iter().map(stage).collect())
    }

    async fn download_asset(&self, id: Uuid, version: i64) -> Attempt<(Staged, Digest)> {
        let mut download = self.vault.download_asset(id, version).await?;
        let staged = self.disk.stage();
        let mut file = File::create_new(staged.path())?;
        while let Some(chunk) = download.chunk().await? {
            file.write_all(&chunk)?;
        }
        let digest = Digest::of_file(staged.path())?;
        Ok((staged, digest))
    }

    async fn decide(&self, arrival: &mut Arrival<'_>, edited: bool) -> Attempt<()> {
        let entry = &self.state.entries()[&arrival.id];
        arrival.action = match arrival.local {
            Some(local) if local.digest == arrival.digest => None,
            // The remote content is this folder's own write, so the local edits are ahead of it.
            Some(_) if edited && entry.sent == Some(arrival.digest) => None,
            Some(local) if edited => match self.merge(arrival, &local).await? {
                Some(merged) => {
                    arrival.staged = self.disk.stage();
                    arrival.staged.write(&merged)?;
                    arrival.merged = Some(Digest::of(&merged)).filter(|digest| *digest != arrival.digest);
                    Some(Action::Merge)
                }
                None => Some(Action::Conflict),
            },
            _ => Some(Action::Download),
        };
        Ok(())
    }

    /// None if the edits clash, or there is no common version to compare them with.
    async fn merge(&self, arrival: &Arrival<'_>, local: &Local) -> Attempt<Option<Vec<u8>>> {
        let entry = &self.state.entries()[&arrival.id];
        let is_text =
            entry.remote.kind == Kind::Document && Kind::Document.still_suits(arrival.path, local.stamp.size);
        let Some(base) = entry.base.as_ref().filter(|base| is_text && base.version <= entry.remote.version)
        else {
            return Ok(None);
        };
        let pulled =
            self.vault.pull(&[(arrival.id, base.version)]).await?.pop().and_then(|pulled| pulled.ok()?);
        let Some(original) = pulled.filter(|content| Digest::of(content) == base.digest) else {
            return Ok(None);
        };
        let ours = self.disk.read(arrival.path, local)?.ok_or(CHANGED_HERE)?;
        Ok(merge_file(arrival.path, &original, &fs::read(arrival.staged.path())?, &ours))
    }

    /// Puts an arrival in the folder, records it as the file's base, and returns the file's stamp.
    fn place(&mut self, arrival: &Arrival) -> Attempt<Stamp> {
        let Arrival { id, path, digest, ref staged, .. } = *arrival;
        let stamp = match (arrival.action, arrival.local) {
            (None, Some(local)) if local.digest == digest => local.stamp,
            (None, Some(local)) => local.stamp.unsettled(),
            (action, local) => {
                let written = Stamp::of_path(staged.path())?;
                let mut copy = None;
                match local {
                    None => self.disk.create(path, staged)?,
                    Some(local) if !self.disk.is_unchanged(path, &local) => return Err(CHANGED_HERE),
                    Some(_) => {
                        if action == Some(Action::Conflict) {
                            copy = Some(self.copy_aside(path)?);
                        }
                        self.disk.swap(path, staged)?;
                    }
                }
                self.report.record(action.unwrap_or(Action::Download), path, copy.as_deref());
                let placed = Stamp::of_path(&self.disk.locate(path)).ok();
                let placed =
                    placed.filter(|placed| arrival.merged.is_none() && written.vouches_across_rename(placed));
                placed.unwrap_or(written.unsettled())
            }
        };
        self.state.update(id, |entry| {
            let (path, version) = (entry.remote.path.clone(), entry.remote.version);
            entry.base = Some(Base { path, version, digest, stamp, doubt: None });
            entry.sent = None;
        });
        Ok(stamp)
    }

    /// The copy is durable before the original is replaced.
    fn copy_aside(&mut self, path: &str) -> Attempt<String> {
        let (copy, name) = (self.disk.stage(), conflict_name(path));
        fs::copy(self.disk.locate(path), copy.path())?;
        flush_all(&[copy.path()])?;
        self.disk.create(&name, &copy)?;
        self.disk.flush()?;
        Ok(name)
    }

    /// Keeps a replaced file if a save slipped in just before the swap, or if the server has no history of it.
    fn keep_displaced(&mut self, kind: Kind, local: &Local, arrival: &Arrival) -> Attempt<()> {
        if !was_unchanged(&arrival.staged, local) {
            let name = conflict_name(arrival.path);
            self.disk.create(&name, &arrival.staged)?;
            self.report.record(Action::Conflict, arrival.path, Some(&name));
        } else if kind == Kind::Asset && arrival.action == Some(Action::Download) {
            self.disk.create(&self.disk.trash_name(arrival.path), &arrival.staged)?;
        }
        Ok(self.disk.flush()?)
    }
}

/// What reached the server first comes first. Lines mean nothing in UTF-16, and a canvas must stay JSON.
pub(super) fn merge_file(path: &str, base: &[u8], remote: &[u8], local: &[u8]) -> Option<Vec<u8>> {
    let merged = leasehold_merge::merge(base, remote, local).ok()?;
    let is_sound = merged == remote
        || merged == local
        || !merged.contains(&0)
            && (!extension(path).eq_ignore_ascii_case("canvas")
                || serde_json::from_slice::<serde::de::IgnoredAny>(&merged).is_ok());
    is_sound.then_some(merged)
}
