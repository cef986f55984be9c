//! A file as the change log says it once was.

use leasehold_authority::Permit;
use leasehold_crypto::DocumentPath;
use leasehold_errors::Result;
use leasehold_store::{File, SealedPath, Store, Wanted, damaged};
use uuid::Uuid;

/// A `docs.file_state`.
#[derive(Debug, sqlx::Type)]
#[sqlx(type_name = "docs.file_state")]
pub struct SealedState {
    version: i64,
    size: i32,
    hash: Vec<u8>,
    lifecycle: i64,
    path_mac: Vec<u8>,
    sealed_path: Vec<u8>,
}

#[derive(Clone)]
pub struct State {
    pub path: DocumentPath,
    pub content: Wanted,
}

impl State {
    /// `None` for a deleted file.
    pub fn of(file: &File) -> Option<State> {
        (!file.deleted).then(|| State { path: file.path.clone(), content: file.into() })
    }
}

/// Opens the path of each state that exists.
pub async fn open_states(
    store: &Store,
    permit: &Permit,
    states: Vec<(Uuid, Option<SealedState>)>,
) -> Result<Vec<Option<State>>> {
    let mut paths = Vec::new();
    let mut split = |file, state: SealedState| {
        let SealedState { version, size, hash, lifecycle, path_mac: mac, sealed_path: sealed } = state;
        paths.push(SealedPath { file, lifecycle, mac, sealed });
        Wanted { file, version, hash: hash.try_into().unwrap_or_default(), size: size as usize }
    };
    let contents: Vec<_> = states.into_iter().map(|(file, state)| Some(split(file, state?))).collect();
    let mut paths = store.open_paths(permit, paths).await?.into_iter();
    let mut open = |content: Wanted| {
        Ok(State { path: paths.next().flatten().ok_or_else(|| damaged(content.file))?, content })
    };
    contents.into_iter().map(|content| content.map(&mut open).transpose()).collect()
}
