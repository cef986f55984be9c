//! Optional Web Push: a message with no payload, when someone else has changed something.

mod sender;

use std::sync::Arc;

use leasehold_authority::Need;
use leasehold_errors::Error;
use leasehold_proto::docs::web_push_service_server::WebPushService;
use leasehold_proto::docs::{
    GetSubscriptionRequest, GetSubscriptionResponse, SetSubscriptionRequest, SetSubscriptionResponse,
};
pub use sender::{PushSettings, Sender};
use tonic::{Request, Response};

use crate::{Docs, Reply};

pub(crate) struct WebPush {
    pub docs: Docs,
    /// `None` while push is switched off.
    pub sender: Option<Arc<Sender>>,
}

#[tonic::async_trait]
impl WebPushService for WebPush {
    async fn get_subscription(
        &self,
        request: Request<GetSubscriptionRequest>,
    ) -> Reply<GetSubscriptionResponse> {
        let permit = self.docs.verifier.permit(&request, Need::Session).await?;
        let subscribed = sqlx::query_scalar!(
            r#"SELECT s.session_id IS NOT NULL AS "subscribed!" FROM oauth.authorize($1, $2) caller
               LEFT JOIN docs.push_subscriptions s
                   ON (s.workspace_id, s.session_id) = (caller.workspace_id, caller.credential_id)"#,
            permit.proof(),
            permit.need(),
        );
        Ok(Response::new(GetSubscriptionResponse {
            subscribed: subscribed.fetch_one(self.docs.store.database()).await.map_err(Error::from)?,
            public_key: self.sender.as_ref().map(|sender| sender.public_key().to_vec()),
        }))
    }

    async fn set_subscription(
        &self,
        request: Request<SetSubscriptionRequest>,
    ) -> Reply<SetSubscriptionResponse> {
        let permit = self.docs.verifier.permit(&request, Need::Session).await?;
        let endpoint = request.into_inner().endpoint;
        let statement = if let Some(endpoint) = &endpoint {
            let off =
                || Error::invalid("Push is switched off. The operator can set LEASEHOLD_PUSH_KEY_FILE.");
            self.sender.as_ref().ok_or_else(off)?.admit(endpoint)?;
            sqlx::query!(
                "INSERT INTO docs.push_subscriptions
                 SELECT workspace_id, credential_id, user_id, $3, docs.head_cursor(workspace_id)
                 FROM oauth.authorize($1, $2)
                 ON CONFLICT (workspace_id, session_id) DO UPDATE SET endpoint = excluded.endpoint",
                permit.proof(),
                permit.need(),
                endpoint,
            )
        } else {
            sqlx::query!(
                "DELETE FROM docs.push_subscriptions s USING oauth.authorize($1, $2) caller
                 WHERE (s.workspace_id, s.session_id) = (caller.workspace_id, caller.credential_id)",
                permit.proof(),
                permit.need(),
            )
        };
        statement.execute(self.docs.store.database()).await.map_err(Error::from)?;
        Ok(Response::new(SetSubscriptionResponse { subscribed: endpoint.is_some() }))
    }
}
