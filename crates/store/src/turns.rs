//! Writers of one document take turns, so that each plans on the one before instead of racing it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::OwnedMutexGuard;
use uuid::Uuid;

type Key = (Uuid, u64);

#[derive(Default)]
pub(crate) struct Turns(Mutex<HashMap<Key, Arc<tokio::sync::Mutex<()>>>>);

pub(crate) struct Turn<'a> {
    turns: &'a Turns,
    key: Key,
    held: Option<OwnedMutexGuard<()>>,
}

impl Turns {
    pub async fn take(&self, workspace: Uuid, subject: u64) -> Turn<'_> {
        let key = (workspace, subject);
        // Made before the wait, so that a caller who gives up still clears the entry.
        let mut turn = Turn { turns: self, key, held: None };
        let queue = self.0.lock().expect("no holder panics").entry(key).or_default().clone();
        turn.held = Some(queue.lock_owned().await);
        turn
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.held = None;
        let mut queues = self.turns.0.lock().expect("no holder panics");
        if queues.get(&self.key).is_some_and(|queue| Arc::strong_count(queue) == 1) {
            queues.remove(&self.key);
        }
    }
}
