//! Group commit. A workspace commits one statement at a time, and whatever arrives meanwhile forms the next.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use leasehold_errors::{Error, Result};
use tokio::sync::oneshot;
use tokio::time::timeout;
use tracing::{Instrument, Span};
use uuid::Uuid;

use crate::journal::{CommitRequest, Committed};
use crate::{Journal, WarmConnection};

/// At worst each request is a subtransaction, and Postgres slows for everyone past 64 in one transaction.
const BATCH_REQUESTS: usize = 48;
const BATCH_BYTES: usize = 8 << 20;
/// Without it, a connection that fell silent would stop the workspace's queue for good.
const PATIENCE: Duration = Duration::from_secs(50);

struct Job {
    request: CommitRequest,
    reply: oneshot::Sender<Result<Committed>>,
    span: Span,
}

pub(crate) struct Committer {
    database: Arc<WarmConnection>,
    journal: Journal,
    /// A workspace is here while a task drains its queue.
    queues: Mutex<HashMap<Uuid, VecDeque<Job>>>,
}

impl Committer {
    pub fn new(database: Arc<WarmConnection>, journal: Journal) -> Committer {
        Committer { database, journal, queues: Mutex::default() }
    }

    pub async fn commit(self: &Arc<Self>, workspace: Uuid, request: CommitRequest) -> Result<Committed> {
        let (reply, result) = oneshot::channel();
        let job = Job { request, reply, span: Span::current() };
        match self.queues.lock().expect("no holder panics").entry(workspace) {
            Entry::Occupied(queue) => queue.into_mut().push_back(job),
            Entry::Vacant(queue) => {
                queue.insert(VecDeque::from([job]));
                // Its own task, so that a commit once sent completes even if the caller hangs up.
                tokio::spawn(self.clone().drain(workspace));
            }
        }
        result.await.unwrap_or_else(|_| Err(Error::unavailable()))
    }

    async fn drain(self: Arc<Self>, workspace: Uuid) {
        while let Some(batch) = self.next_batch(workspace) {
            let span = batch[0].span.clone();
            let (requests, replies): (Vec<_>, Vec<_>) =
                batch.into_iter().map(|job| (job.request, job.reply)).collect();
            let committing = self.journal.commit(&self.database, workspace, &requests).instrument(span);
            let results = timeout(PATIENCE, committing).await.unwrap_or_else(|_| Err(Error::unavailable()));
            let results =
                results.unwrap_or_else(|error| requests.iter().map(|_| Err(error.clone())).collect());
            for (reply, result) in replies.into_iter().zip(results) {
                // The caller may have gone; its retry will find the outcome.
                let _ = reply.send(result);
            }
        }
    }

    fn next_batch(&self, workspace: Uuid) -> Option<Vec<Job>> {
        let mut queues = self.queues.lock().expect("no holder panics");
        let queue = queues.get_mut(&workspace)?;
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while batch.len() < BATCH_REQUESTS && bytes < BATCH_BYTES {
            let Some(job) = queue.pop_front() else { break };
            if !job.reply.is_closed() {
                bytes += job.request.writes.iter().flat_map(|write| &write.body).map(Vec::len).sum::<usize>();
                batch.push(job);
            }
        }
        if batch.is_empty() {
            queues.remove(&workspace);
            return None;
        }
        // The commit authorizes a caller once for requests that stand together.
        batch.sort_by(|a, b| a.request.proof.cmp(&b.request.proof));
        Some(batch)
    }
}
