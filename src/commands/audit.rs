//! `audit`: who was given, used or lost authority.

use anyhow::Result;
use leasehold_client::Method;
use leasehold_proto::oauth::{ListAuditEventsRequest, ListAuditEventsResponse};

use super::caller;
use super::output::{Output, local_time, table};

#[derive(clap::Args)]
pub struct Audit {
    /// How many events to show, newest first
    #[arg(long, value_name = "N", default_value_t = 50)]
    limit: i32,
    /// Continue from an earlier page
    #[arg(long)]
    cursor: Option<i64>,
    #[command(flatten)]
    output: Output,
}

impl Audit {
    pub async fn run(self) -> Result<()> {
        let workspace = caller::workspace().await?;
        let query = ListAuditEventsRequest { limit: Some(self.limit), cursor: self.cursor };
        let request = workspace.client.request(Method::GET, &workspace.route("audit")).query(&query);
        let page: ListAuditEventsResponse = workspace.client.json(request).await?;
        self.output.print(&page, || {
            let rows = page.events.iter().map(|event| {
                let who = event.email.clone().unwrap_or_else(|| "(operator)".to_owned());
                [local_time(&event.at), who, event.action.replace('_', " "), event.detail.clone()]
            });
            let events = table(["WHEN", "WHO", "WHAT", "DETAIL"], rows, "Nothing has happened yet.");
            match page.next_cursor {
                Some(cursor) => format!("{events}\n\nOlder events: leasehold audit --cursor {cursor}"),
                None => events,
            }
        })
    }
}
