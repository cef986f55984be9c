//! The console's Web Push subscription.

use leasehold_proto::docs::{GetSubscriptionRequest, SetSubscriptionRequest};

use crate::route::Route;

const SUBSCRIPTION: &str = "/api/v1/workspaces/{workspaceId}/push";

pub fn routes() -> Vec<Route> {
    vec![
        Route::get::<GetSubscriptionRequest>(SUBSCRIPTION, "Describe this session's push subscription"),
        Route::put::<SetSubscriptionRequest>(SUBSCRIPTION, "Start or end this session's push subscription"),
    ]
}
