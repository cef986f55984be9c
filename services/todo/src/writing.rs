//! The one way that every write tool takes: check the precondition, plan, commit with a receipt.

use std::sync::Arc;

use leasehold_authority::Permit;
use leasehold_errors::{Code, Error, Result};
use leasehold_markdown::kanban::OverLimit;
use leasehold_markdown::{Document, Environment, Refusal};
use leasehold_proto::todo::{ItemHandle, LaneOverLimit};
use leasehold_store::{Change, Intent, Plan};
use prost::Message;
use uuid::Uuid;

use crate::Todo;
use crate::analysis::{Analysis, refused, with_document};
use crate::commands::in_batch;
use crate::reading::file_id;

/// A write tool's call, whichever family it is of.
pub struct Write<'a, R> {
    /// The tool's name, for history.
    pub action: &'static str,
    pub document_id: &'a str,
    pub idempotency_key: &'a str,
    pub expected_revision: Option<i64>,
    pub commands: usize,
    /// All of its arguments. A second use of the key must repeat them.
    pub request: &'a R,
}

/// What a write did. The store keeps it, sealed, to answer a repeat of the call.
#[derive(Clone, Message)]
pub struct Receipt {
    #[prost(int64, tag = 1)]
    pub revision: i64,
    #[prost(bool, tag = 2)]
    pub changed: bool,
    #[prost(bool, tag = 3)]
    pub replayed: bool,
    #[prost(message, repeated, tag = 4)]
    pub items: Vec<ItemHandle>,
    #[prost(message, repeated, tag = 5)]
    pub over_limit: Vec<LaneOverLimit>,
}

pub type Planned = std::result::Result<(leasehold_markdown::Plan, Vec<OverLimit>), Refusal>;

impl Todo {
    pub async fn write<R: Message>(
        &self,
        permit: &Permit,
        write: Write<'_, R>,
        planner: impl Fn(Document, Environment) -> Planned + Send + Sync + 'static,
    ) -> Result<Receipt> {
        let (file, planner) = (file_id(write.document_id), &Arc::new(planner));
        let Write { expected_revision, commands, request, .. } = write;
        let intent =
            Intent::new(write.action).on_file(file).once(write.idempotency_key.as_bytes(), request)?;
        let request_bytes = request.encoded_len();

        let plan = |freshness| async move {
            let head = self.store.head(permit, file, freshness).await?;
            check_revision(expected_revision, head.file.version)?;
            let planner = planner.clone();
            let environment =
                Environment { today: chrono::Utc::now().date_naive(), seed: Uuid::new_v4().as_u64_pair().1 };
            let planning = move |document: Document| {
                let located = |refusal: Refusal| match refusal.command {
                    Some(position) => in_batch(refused(refusal), position, commands),
                    None => refused(refusal),
                };
                planner(document, environment).map_err(located)
            };
            let (plan, over_limit) =
                with_document(&head, (head.file.size + request_bytes) * commands, planning).await?;

            let mut change = Change::on(&head.file);
            if plan.changed {
                let analysis = Arc::new(Analysis { text: plan.text, outline: plan.outline });
                change = change.content(analysis.bytes()).derived(analysis);
            }
            let items = plan.items.into_iter().map(|item| ItemHandle { id: item.id, r#ref: item.reference });
            let over_limit = over_limit.into_iter().map(|OverLimit { lane, limit, cards }| LaneOverLimit {
                lane,
                limit: limit as i32,
                cards: cards as i32,
            });
            let reply = Receipt {
                revision: change.version(),
                changed: plan.changed,
                replayed: false,
                items: items.collect(),
                over_limit: over_limit.collect(),
            };
            Ok(Plan { changes: vec![change], reply })
        };
        let written = self.store.write(permit, intent, plan).await?;
        Ok(Receipt { replayed: written.replayed, ..written.reply })
    }
}

fn check_revision(expected: Option<i64>, current: i64) -> Result<()> {
    let Some(expected) = expected.filter(|&expected| expected != current) else { return Ok(()) };
    let message = format!(
        "The document is at revision {current}, not {expected}. Read it again; with a ref, leave expectedRevision out."
    );
    Err(Error::new(Code::VersionConflict, message)
        .detail("expectedRevision", expected)
        .detail("currentRevision", current))
}
