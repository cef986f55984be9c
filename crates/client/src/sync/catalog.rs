//! Brings the remembered view of the workspace up to date, and refuses one that has gone backwards.

use std::collections::HashMap;

use leasehold_proto::docs::{Asset, SealedFile};
use uuid::Uuid;

use super::error::{Result, SyncError};
use super::report::Report;
use super::rules::Kind;
use super::state::{Base, Doubt, Entry, Position, Presence, Remote, State};
use crate::Vault;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reading {
    Changes,
    Everything,
    AfterRestore,
}

#[derive(Default)]
struct News {
    position: Position,
    /// Each file's state, and when it got there.
    files: HashMap<Uuid, (Remote, i64)>,
    hidden: Vec<Uuid>,
}

/// Returns whether there was news.
pub(super) async fn read(
    vault: &Vault,
    state: &mut State,
    reading: Reading,
    report: &mut Report,
) -> Result<bool> {
    let start = Position { workspace: vault.workspace.id, ..Position::default() };
    let known = state.position().unwrap_or(&start).clone();
    if known.workspace != start.workspace {
        return Err(SyncError::OtherWorkspace { bound: known.workspace });
    }
    let mut news =
        News::after(if reading == Reading::Changes { &known } else { &start }, vault, report).await?;
    let restored = state.position().is_some()
        && (reading == Reading::AfterRestore || news.position.history != known.history);
    if restored {
        if reading == Reading::Changes {
            news = News::after(&start, vault, report).await?;
        }
        start_over(state, &news, known.newest_change);
        report.restored = true;
    } else {
        refuse_rollback(state, &known, &news)?;
    }

    for (id, (remote, _)) in news.files {
        let (base, sent) =
            state.entries().get(&id).map_or((None, None), |entry| (entry.base.clone(), entry.sent));
        state.put(Entry { id, remote, base, sent });
    }
    for id in news.hidden {
        if state.entries().contains_key(&id) {
            state.update(id, |entry| entry.remote.presence = Presence::Hidden);
        }
    }
    let moved = news.position != known;
    state.advance(news.position);
    Ok(moved)
}

fn refuse_rollback(state: &State, known: &Position, news: &News) -> Result<()> {
    for (id, (now, _)) in &news.files {
        let Some(Entry { remote: seen, .. }) = state.entries().get(id) else { continue };
        // A deleted file comes back only by being given a path, which raises its lifecycle.
        let undeleted = seen.presence == Presence::Deleted
            && now.presence == Presence::Live
            && now.lifecycle == seen.lifecycle;
        if now.version < seen.version || now.lifecycle < seen.lifecycle || undeleted {
            return Err(SyncError::Rollback { subject: seen.path.clone() });
        }
    }
    if news.position.documents < known.documents || news.position.assets < known.assets {
        return Err(SyncError::Rollback { subject: "the workspace".into() });
    }
    Ok(())
}

/// Rebases every file on a restored server, so that newer local work is sent again and nothing is deleted.
fn start_over(state: &mut State, news: &News, newest_change_seen: i64) {
    state.rewrite_at_next_save();
    for id in state.entries().keys().copied().collect::<Vec<_>>() {
        let Some((remote, changed_at)) =
            news.files.get(&id).filter(|(remote, _)| remote.presence == Presence::Live)
        else {
            state.remove(id);
            continue;
        };
        state.update(id, |entry| {
            entry.sent = None;
            entry.base = entry.base.take().map(|base| {
                if *changed_at > newest_change_seen {
                    Base { doubt: Some(Doubt::MayHaveForked), ..base }
                } else if remote.version < base.version {
                    Base {
                        path: remote.path.clone(),
                        version: remote.version,
                        doubt: Some(Doubt::ServerBehind),
                        ..base
                    }
                } else if remote.lifecycle < entry.remote.lifecycle {
                    // The local name then reads as a rename, and is sent again.
                    Base { path: remote.path.clone(), ..base }
                } else {
                    base
                }
            });
        });
    }
}

impl News {
    async fn after(position: &Position, vault: &Vault, report: &mut Report) -> Result<News> {
        let mut news = News { position: position.clone(), ..News::default() };
        let mut history = None;
        loop {
            let page = vault.catalog(news.position.documents).await?;
            let stalled = page.has_more && page.cursor <= news.position.documents;
            if stalled || *history.get_or_insert_with(|| page.history_id.clone()) != page.history_id {
                return Err(vault.unexpected_reply().into());
            }
            (news.position.history, news.position.documents) = (page.history_id, page.cursor);
            page.files.into_iter().for_each(|file| news.add(Kind::Document, file, vault, report));
            news.hidden.extend(page.hidden_file_ids.iter().filter_map(|id| Uuid::parse_str(id).ok()));
            if !page.has_more {
                break;
            }
        }
        loop {
            let page = vault.assets(news.position.assets).await?;
            if page.has_more && page.cursor <= news.position.assets {
                return Err(vault.unexpected_reply().into());
            }
            news.position.assets = page.cursor;
            for asset in page.assets.into_iter().filter(|asset| !asset.folder) {
                news.add(Kind::Asset, as_file(asset), vault, report);
            }
            if !page.has_more {
                return Ok(news);
            }
        }
    }

    fn add(&mut self, kind: Kind, file: SealedFile, vault: &Vault, report: &mut Report) {
        let SealedFile { version, lifecycle, .. } = file;
        let id = Uuid::parse_str(&file.file_id).unwrap_or_default();
        // Any member can store a bad path, and that must not stop everyone's sync.
        let Ok(path) = vault.open_path(id, lifecycle, &file.path_mac, &file.sealed_path) else {
            if !file.deleted {
                report.fail(&format!("file {id}"), "Its name does not decrypt, so it was left out.");
            }
            return;
        };
        let presence = if file.deleted { Presence::Deleted } else { Presence::Live };
        let remote = Remote { kind, path: path.into(), version, lifecycle, size: file.size as u64, presence };
        let changed_at =
            chrono::DateTime::parse_from_rfc3339(&file.updated_at).ok().map(|at| at.timestamp_micros());
        self.position.newest_change = self.position.newest_change.max(changed_at.unwrap_or(0));
        self.files.insert(id, (remote, changed_at.unwrap_or(i64::MAX)));
    }
}

fn as_file(asset: Asset) -> SealedFile {
    let Asset { asset_id, path_mac, sealed_path, lifecycle, version, deleted, size, updated_at, .. } = asset;
    SealedFile {
        file_id: asset_id,
        path_mac,
        sealed_path,
        lifecycle,
        version,
        deleted,
        size,
        updated_at,
        hash: Vec::new(),
    }
}
