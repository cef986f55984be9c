//! `admin`: what an operator sets, straight in the database.

use anyhow::{Context, Result};
use leasehold_oauth::operator::{self, PlanLimits};
use leasehold_runtime::{Peer, database_options};
use secrecy::ExposeSecret;
use serde_json::json;
use sqlx::PgPool;
use sqlx::postgres::PgPoolOptions;
use uuid::Uuid;

use super::output::{Output, table};
use super::secret::NEW_PASSWORD;
use crate::operator::DatabaseLocation;

#[derive(clap::Args)]
pub struct Admin {
    #[command(subcommand)]
    task: Task,
    #[command(flatten)]
    database: DatabaseLocation,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
enum Task {
    /// Make a one-time code for a new account with a workspace of its own
    SetupCode,
    /// List every workspace and its plan
    Workspaces,
    /// Put a workspace on a plan
    Plan {
        /// The workspace's id, or its owner's email address
        workspace: String,
        /// self_hosted, team or free
        plan: String,
    },
    /// Show the plans' limits, or change one plan's
    Limits {
        /// self_hosted, team or free
        plan: Option<String>,
        /// Requests that one person's tokens may make in a minute
        #[arg(long, value_name = "N", requires = "plan", value_parser = clap::value_parser!(i32).range(1..))]
        requests_per_minute: Option<i32>,
        /// Writes that one key may make in a day, or "none"
        #[arg(long, value_name = "N", requires = "plan", value_parser = allowance)]
        daily_writes: Option<Allowance>,
        /// The largest document that an agent may write
        #[arg(long, value_name = "N", requires = "plan")]
        #[arg(value_parser = clap::value_parser!(i32).range(1..=8 << 20))]
        max_write_bytes: Option<i32>,
    },
    /// Keep agents on, whatever the plan, for owners with an address at this domain
    Carry {
        domain: String,
        /// Stop carrying it
        #[arg(long)]
        remove: bool,
    },
    /// Give one token, or a connection's tokens, a daily allowance
    Allowance {
        /// The token's or connection's id
        key: Uuid,
        /// Writes a day, or "none" to let the plan decide
        #[arg(value_parser = allowance)]
        writes: Allowance,
    },
    /// Set an account's sign-in password, and end its sessions. It opens no document
    ResetPassword { email: String },
}

#[derive(Clone, Copy)]
struct Allowance(Option<i32>);

fn allowance(text: &str) -> Result<Allowance, &'static str> {
    match (text, text.parse()) {
        ("none", _) => Ok(Allowance(None)),
        (_, Ok(writes @ 0..)) => Ok(Allowance(Some(writes))),
        _ => Err("expected a number of writes, or \"none\""),
    }
}

impl Admin {
    pub async fn run(self) -> Result<()> {
        let options = database_options(&self.database.service_url(Peer::Oauth)?)?;
        let pool = PgPoolOptions::new().max_connections(1).connect_with(options).await;
        let database = pool.context("Cannot connect to the database")?;
        let outcome = self.task.run(&database, self.output).await;
        database.close().await;
        outcome
    }
}

impl Task {
    async fn run(self, database: &PgPool, output: Output) -> Result<()> {
        match self {
            Task::SetupCode => {
                let code = operator::issue_setup_code(database).await?;
                output.print(&json!({"setupCode": code}), || {
                    format!("This works once, within a week:\n\n  leasehold init --email ADDRESS --setup-code {code}")
                })
            }
            Task::Workspaces => list_workspaces(database, output).await,
            Task::Plan { workspace, plan } => {
                let id = operator::set_plan(database, &workspace, &plan).await?;
                output.print(&json!({"workspaceId": id, "plan": plan}), || {
                    format!("{id} is on the {plan} plan.")
                })
            }
            Task::Limits { plan, requests_per_minute, daily_writes, max_write_bytes } => {
                if let Some(plan) = plan {
                    let daily_writes = daily_writes.map(|allowance| allowance.0);
                    let limits = PlanLimits { requests_per_minute, daily_writes, max_write_bytes };
                    operator::set_limits(database, &plan, limits).await?;
                }
                list_plans(database, output).await
            }
            Task::Carry { domain, remove } => {
                let domains = operator::carry_domain(database, &domain, !remove).await?;
                let rows = domains.iter().map(|domain| [domain.clone()]);
                output
                    .print(&json!({"domains": domains}), || table(["CARRIED"], rows, "No domain is carried."))
            }
            Task::Allowance { key, writes: Allowance(writes) } => {
                operator::set_daily_writes(database, key, writes).await?;
                output.print(&json!({"dailyWrites": writes}), || match writes {
                    Some(writes) => format!("{key} may make {writes} writes a day."),
                    None => format!("{key} has its plan's allowance."),
                })
            }
            Task::ResetPassword { email } => {
                let password = NEW_PASSWORD.choose()?.expose_secret().to_owned();
                operator::reset_password(database, &email, password).await?;
                output.print(&json!({"ok": true}), || format!("{email} can sign in with the new password."))
            }
        }
    }
}

async fn list_workspaces(database: &PgPool, output: Output) -> Result<()> {
    let workspaces = operator::workspaces(database).await?;
    let rows = workspaces.iter().map(|workspace| {
        let plan = format!("{}{}", workspace.plan, if workspace.carried { " (carried)" } else { "" });
        [
            workspace.workspace_id.to_string(),
            workspace.owner_email.clone(),
            plan,
            workspace.members.to_string(),
        ]
    });
    output.print(&json!({"workspaces": workspaces}), || {
        table(["WORKSPACE", "OWNER", "PLAN", "MEMBERS"], rows, "There is no workspace yet.")
    })
}

async fn list_plans(database: &PgPool, output: Output) -> Result<()> {
    let plans = operator::plans(database).await?;
    let rows = plans.iter().map(|plan| {
        [
            plan.name.clone(),
            if plan.admits_agents { "on" } else { "off" }.to_owned(),
            plan.requests_per_minute.to_string(),
            plan.daily_writes.map_or_else(|| "not counted".to_owned(), |writes| writes.to_string()),
            plan.max_write_bytes.to_string(),
        ]
    });
    output.print(&json!({"plans": plans}), || {
        table(["PLAN", "AGENTS", "REQUESTS A MINUTE", "WRITES A DAY", "BYTES A WRITE"], rows, "")
    })
}
