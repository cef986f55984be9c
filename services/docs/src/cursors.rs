//! Wakes open streams when their workspace's cursor moves.
//!
//! One poll serves every stream on this replica and sees every replica's commits. NOTIFY would be
//! quicker, but it serialises all commits in the database.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::{Stream, StreamExt, stream};
use leasehold_errors::{Error, Result};
use leasehold_runtime::Process;
use sqlx::PgPool;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tonic::Status;
use uuid::Uuid;

const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// An idle stream looks this often anyway, which is how it learns that its authority has ended.
const IDLE_CHECK: Duration = Duration::from_secs(2);

pub type Following<T> = Pin<Box<dyn Stream<Item = Result<T, Status>> + Send>>;

/// One authorized look at the workspace.
pub struct Look<T> {
    pub message: T,
    /// False where the message says nothing new.
    pub is_news: bool,
    pub cursor: i64,
    pub has_more: bool,
}

pub struct Cursors {
    watched: Mutex<HashMap<Uuid, watch::Sender<i64>>>,
    shutdown: CancellationToken,
}

impl Cursors {
    pub fn start(process: &Process, database: PgPool) -> Arc<Cursors> {
        let cursors = Arc::new(Cursors { watched: Mutex::default(), shutdown: process.shutdown() });
        process.every(POLL_INTERVAL, "polling cursors", cursors.clone(), move |it| it.poll(database.clone()));
        cursors
    }

    /// Sends `first`, then calls `look` with the last cursor whenever there may be more. Its first error ends the stream.
    pub fn follow<T, Looking>(
        &self,
        workspace: Uuid,
        first: Look<T>,
        look: impl Fn(i64) -> Looking + Send + 'static,
    ) -> Following<T>
    where
        T: Send + 'static,
        Looking: Future<Output = Result<Look<T>>> + Send,
    {
        let mut watched = self.watched.lock().expect("no holder panics");
        let head = watched.entry(workspace).or_insert_with(|| watch::Sender::new(first.cursor)).subscribe();
        let later = stream::try_unfold(
            (look, head, first.cursor, first.has_more),
            async |(look, mut head, mut cursor, mut has_more)| {
                loop {
                    if !has_more {
                        // Moved or idle, the next step is the same.
                        let _ = tokio::time::timeout(IDLE_CHECK, head.changed()).await;
                    }
                    let seen = look(cursor).await?;
                    (cursor, has_more) = (seen.cursor, seen.has_more);
                    if seen.is_news {
                        return Ok(Some((seen.message, (look, head, cursor, has_more))));
                    }
                }
            },
        );
        Box::pin(
            stream::iter([Ok(first.message)])
                .chain(later)
                .take_until(self.shutdown.clone().cancelled_owned()),
        )
    }

    async fn poll(self: Arc<Self>, database: PgPool) -> Result<()> {
        let workspaces: Vec<Uuid> = {
            let mut watched = self.watched.lock().expect("no holder panics");
            watched.retain(|_, head| !head.is_closed());
            watched.keys().copied().collect()
        };
        if workspaces.is_empty() {
            return Ok(());
        }
        let heads = sqlx::query!(
            r#"SELECT id AS "id!", docs.head_cursor(id) AS "cursor!" FROM unnest($1::uuid[]) id"#,
            &workspaces
        );
        // Each stream meets the same failure at its idle check, and reports it.
        let heads = heads.fetch_all(&database).await.map_err(Error::from).unwrap_or_default();
        let watched = self.watched.lock().expect("no holder panics");
        for (row, head) in heads.iter().filter_map(|row| Some((row, watched.get(&row.id)?))) {
            head.send_if_modified(|cursor| std::mem::replace(cursor, row.cursor) != row.cursor);
        }
        Ok(())
    }
}
