//! The write loop: plan, seal, commit, and plan again if the plan's base has moved.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use leasehold_authority::{Permit, metadata};
use leasehold_crypto::{Context, FINGERPRINT_PURPOSE, IDEMPOTENCY_KEY_PURPOSE, sha256};
use leasehold_errors::{Code, Envelope, Error, Result};
use prost::Message;
use uuid::Uuid;

use crate::bodies::damaged;
use crate::journal::CommitRequest;
use crate::{Body, Change, File, Freshness, Journal, SealedWrite, Store, operation};

/// The first byte of a stored outcome: a protobuf reply follows, or an error envelope in JSON.
const SUCCESS: u8 = 0;
const FAILURE: u8 = 1;
const MAX_ATTEMPTS: u32 = 40;

/// What a write is, apart from its effect.
pub struct Intent {
    action: &'static str,
    file: Option<Uuid>,
    turn: Option<u64>,
    /// The idempotency key, and a digest of the request.
    once: Option<(Vec<u8>, [u8; 32])>,
}

impl Intent {
    /// `action` names the route or tool, and is stored with each change.
    pub fn new(action: &'static str) -> Intent {
        Intent { action, file: None, turn: None, once: None }
    }

    /// The one file that the write is about. A document grant must name it.
    pub fn on_file(self, file: Uuid) -> Intent {
        Intent { file: Some(file), ..self.in_turn(file) }
    }

    /// Waits for this process's other writes to the same subject, such as a path.
    pub fn in_turn(self, subject: impl Hash) -> Intent {
        let mut hasher = DefaultHasher::new();
        subject.hash(&mut hasher);
        Intent { turn: Some(hasher.finish()), ..self }
    }

    /// Makes the write land once for this key. `request` must hold no map, whose encoding has no fixed order.
    pub fn once(self, key: &[u8], request: &impl Message) -> Result<Intent> {
        metadata::check_idempotency_key(key)?;
        Ok(Intent { once: Some((key.to_vec(), sha256(&request.encode_to_vec()))), ..self })
    }
}

/// Changes that land together, and the reply to give if they do.
pub struct Plan<R> {
    pub changes: Vec<Change>,
    pub reply: R,
}

pub struct Written<R> {
    pub reply: R,
    pub replayed: bool,
    /// The workspace's cursor just after the write.
    pub cursor: i64,
    /// The files that changed, as they now are. Empty for a replay.
    pub files: Vec<Arc<File>>,
}

impl Store {
    /// Calls `plan` until its changes land, first on what is in memory and then on fresh reads. An error from
    /// `plan` is answered only if it came from fresh reads, the caller is authorized and the key is unused.
    pub async fn write<R, Planning>(
        &self,
        permit: &Permit,
        intent: Intent,
        mut plan: impl FnMut(Freshness) -> Planning,
    ) -> Result<Written<R>>
    where
        R: Message + Default,
        Planning: Future<Output = Result<Plan<R>>>,
    {
        let _turn = match intent.turn {
            Some(subject) => Some(self.turns.take(permit.workspace(), subject).await),
            None => None,
        };
        let mut attempt = 0;
        loop {
            let freshness = if attempt == 0 { Freshness::Cached } else { Freshness::Fresh };
            attempt += 1;
            let planned = plan(freshness).await.and_then(|plan| {
                plan.changes.iter().try_for_each(Change::check_size)?;
                Ok(plan)
            });
            let (changes, answer) = match planned {
                Ok(Plan { changes, reply }) if !changes.is_empty() => (changes, Ok(reply)),
                // With no change to hold it to its base, an answer from memory would go unchecked.
                _ if freshness == Freshness::Cached => continue,
                Ok(plan) => (Vec::new(), Ok(plan.reply)),
                Err(error) if is_about_the_request(&error) => (Vec::new(), Err(error)),
                Err(error) => return Err(error),
            };
            let outcome = intent
                .once
                .as_ref()
                .and_then(|_| self.outcome_to_store(answer.as_ref().map(R::encode_to_vec)));
            match self.seal_and_commit(permit, &intent, changes, outcome).await {
                Ok(Written { reply: None, cursor, files, .. }) => {
                    return Ok(Written { reply: answer?, replayed: false, cursor, files });
                }
                Ok(Written { reply: Some(stored), cursor, files, .. }) => {
                    return Ok(Written { reply: read_outcome(&stored)?, replayed: true, cursor, files });
                }
                // A race shows in the next plan. If it does not, the path's file is hidden from the caller.
                Err(error) if error.code == Code::PathTaken && attempt < 3 => {}
                Err(error) if error.code == Code::WriteContended && attempt < MAX_ATTEMPTS => {
                    back_off(attempt).await
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Commits what a client sealed itself, all or nothing.
    pub async fn commit_sealed(
        &self,
        permit: &Permit,
        action: &'static str,
        writes: Vec<SealedWrite>,
    ) -> Result<()> {
        let request = CommitRequest { writes, ..request_of(permit, &Intent::new(action)) };
        self.committer.commit(permit.workspace(), request).await.map(drop)
    }

    fn outcome_to_store(&self, answer: Result<Vec<u8>, &Error>) -> Option<Vec<u8>> {
        match answer {
            Ok(reply) => Some([&[SUCCESS], &reply[..]].concat()),
            Err(_) if self.journal == Journal::Receipts => None,
            Err(error) => {
                let envelope = serde_json::to_vec(&error.envelope(&leasehold_runtime::request_id())).ok()?;
                Some([&[FAILURE], &envelope[..]].concat())
            }
        }
    }

    /// One vault call, then one statement. The reply is the stored outcome, if the key had been used.
    async fn seal_and_commit(
        &self,
        permit: &Permit,
        intent: &Intent,
        changes: Vec<Change>,
        outcome: Option<Vec<u8>>,
    ) -> Result<Written<Option<Vec<u8>>>> {
        let epoch = self.memory.epoch();
        let mut request = request_of(permit, intent);
        let mut operations = Vec::new();
        for change in &changes {
            let held = self.memory.get::<Body>(permit.workspace(), change.id());
            request.writes.push(change.begin_sealing(held.as_deref(), &mut operations));
        }
        let subject = intent.file.unwrap_or_default();
        let mut binding = [0; 32];
        if let Some((key, digest)) = &intent.once {
            let scoped_key =
                [self.key_owner(permit).as_bytes(), self.key_scope(intent).as_bytes(), &key[..]].concat();
            binding = sha256(&scoped_key);
            operations.push(operation::mac(IDEMPOTENCY_KEY_PURPOSE, scoped_key));
            // Bound to the key, so that equal requests do not look equal in the journal.
            operations.push(operation::mac(
                FINGERPRINT_PURPOSE,
                [&binding, digest, intent.action.as_bytes()].concat(),
            ));
            operations.extend(
                outcome.map(|outcome| operation::seal(Context::OUTCOME, subject, 0, &binding, outcome)),
            );
        }

        let mut outputs = self.cipher(permit, operations).await?.into_iter();
        let landings: Vec<_> = (changes.into_iter().zip(&mut request.writes))
            .map(|(change, write)| change.finish_sealing(write, &mut outputs))
            .collect();
        let mut next = || outputs.next().map(|output| output.data);
        (request.key, request.fingerprint, request.outcome) = (next(), next(), next());

        let committed = self.committer.commit(permit.workspace(), request).await?;
        let mut written =
            Written { reply: None, replayed: false, cursor: committed.cursor, files: Vec::new() };
        if let Some(sealed) = committed.replayed {
            let opened = self
                .cipher(permit, vec![operation::open(Context::OUTCOME, subject, 0, &binding, sealed)])
                .await?
                .remove(0);
            if opened.failed {
                return Err(damaged(subject));
            }
            return Ok(Written { reply: Some(opened.data), replayed: true, ..written });
        }
        for (file, body) in
            landings.into_iter().filter_map(|it| it.landed(committed.cursor, committed.moment))
        {
            if let Some(body) = body {
                self.keep_body(epoch, permit, file.id, body);
            }
            if intent.file.is_some() {
                self.keep_file(epoch, permit, file.clone());
            }
            written.files.push(file);
        }
        Ok(written)
    }

    fn key_owner(&self, permit: &Permit) -> Uuid {
        match (&permit.ticket().grant, self.journal) {
            (Some(grant), Journal::Receipts) => grant.id,
            _ => permit.user(),
        }
    }

    fn key_scope(&self, intent: &Intent) -> Uuid {
        intent.file.filter(|_| self.journal == Journal::Receipts).unwrap_or_default()
    }
}

fn request_of(permit: &Permit, intent: &Intent) -> CommitRequest {
    CommitRequest {
        proof: permit.proof().to_vec(),
        need: permit.need().to_owned(),
        run: permit.run().unwrap_or_default().to_owned(),
        action: intent.action.to_owned(),
        file_id: intent.file,
        ..CommitRequest::default()
    }
}

/// True of a failure that the same request would meet again, unlike one of authority or of the server.
fn is_about_the_request(error: &Error) -> bool {
    !error.code.retryable() && matches!(error.code.http_status(), 400 | 404 | 409 | 413 | 422)
}

fn read_outcome<R: Message + Default>(stored: &[u8]) -> Result<R> {
    let unreadable = || Error::internal("a stored outcome is unreadable");
    match stored.split_first() {
        Some((&SUCCESS, reply)) => R::decode(reply).map_err(|_| unreadable()),
        Some((&FAILURE, json)) => {
            Err(serde_json::from_slice::<Envelope>(json).map_or_else(|_| unreadable(), Error::from))
        }
        _ => Err(unreadable()),
    }
}

/// A stale copy costs one attempt. Losing again means another replica is writing, so step out of phase with it.
async fn back_off(attempt: u32) {
    if attempt > 2 {
        let jitter = u64::from(Uuid::new_v4().as_bytes()[0]);
        tokio::time::sleep(Duration::from_micros(jitter * 8 * u64::from(attempt))).await;
    }
}
