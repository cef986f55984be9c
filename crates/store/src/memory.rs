//! Bounded memory for plaintext, dropped when a workspace's keys are.

use std::any::{Any, TypeId};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};
use uuid::Uuid;

type Key = (Uuid, Uuid, TypeId);
type Entry = (Arc<dyn Any + Send + Sync>, u64);

/// What an entry costs beyond its own bytes.
const ENTRY_BYTES: u64 = 256;

#[derive(Clone)]
struct StatedWeight;

impl Weighter<Key, Entry> for StatedWeight {
    fn weight(&self, _: &Key, entry: &Entry) -> u64 {
        entry.1 + ENTRY_BYTES
    }
}

/// Values of any type, each under a workspace and an id.
pub struct Memory {
    entries: Cache<Key, Entry, StatedWeight>,
    epoch: AtomicU64,
}

/// Taken before asking keyvault, so that what was decrypted as a lease ended is not kept.
#[derive(Clone, Copy)]
pub struct Epoch(u64);

impl Memory {
    pub(crate) fn new(bytes: u64) -> Memory {
        // One shard, because no entry can outweigh its shard and a large catalog is one entry.
        let options =
            OptionsBuilder::new().shards(1).estimated_items_capacity(1024).weight_capacity(bytes).build();
        let options = options.expect("both capacities are set");
        let entries = Cache::with_options(
            options,
            StatedWeight,
            DefaultHashBuilder::default(),
            DefaultLifecycle::default(),
        );
        Memory { entries, epoch: AtomicU64::new(0) }
    }

    pub fn epoch(&self) -> Epoch {
        Epoch(self.epoch.load(Ordering::SeqCst))
    }

    pub fn get<T: Any + Send + Sync>(&self, workspace: Uuid, id: Uuid) -> Option<Arc<T>> {
        self.entries.get(&(workspace, id, TypeId::of::<T>()))?.0.downcast().ok()
    }

    pub fn keep<T: Any + Send + Sync>(
        &self,
        since: Epoch,
        workspace: Uuid,
        id: Uuid,
        value: Arc<T>,
        bytes: usize,
    ) {
        let key = (workspace, id, TypeId::of::<T>());
        self.entries.insert(key, (value, bytes as u64));
        if self.epoch().0 != since.0 {
            self.entries.remove(&key);
        }
    }

    pub(crate) fn forget(&self, workspace: Uuid) {
        self.epoch.fetch_add(1, Ordering::SeqCst);
        self.entries.retain(|key, _| key.0 != workspace);
    }

    pub(crate) fn forget_all(&self) {
        self.epoch.fetch_add(1, Ordering::SeqCst);
        self.entries.clear();
    }
}
