//! What an operator does with this service's own database role. No route or RPC reaches these.

use leasehold_errors::{Error, Result};
use serde::Serialize;
use sqlx::PgPool;
use uuid::Uuid;

use crate::audit::Event;
use crate::change::Change;
use crate::passwords::Passwords;
use crate::{accounts, credentials, input};

const SETUP_CODE_DAYS: i32 = 7;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkspaceSummary {
    pub workspace_id: Uuid,
    pub owner_email: String,
    pub plan: String,
    /// Whether the owner's email domain is carried.
    pub carried: bool,
    pub members: i64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    pub name: String,
    pub admits_agents: bool,
    pub requests_per_minute: i32,
    pub daily_writes: Option<i32>,
    pub max_write_bytes: i32,
}

/// What to change in a plan. The inner `None` of `daily_writes` stops the counting.
pub struct PlanLimits {
    pub requests_per_minute: Option<i32>,
    pub daily_writes: Option<Option<i32>>,
    pub max_write_bytes: Option<i32>,
}

/// A code that makes one account, with a workspace of its own.
pub async fn issue_setup_code(database: &PgPool) -> Result<String> {
    let code = credentials::random_token("lh_setup_");
    sqlx::query!(
        "INSERT INTO oauth.setup_codes VALUES ($1, now() + $2::int * interval '1 day')",
        credentials::hash(&code),
        SETUP_CODE_DAYS
    )
    .execute(database)
    .await?;
    Ok(code)
}

pub async fn workspaces(database: &PgPool) -> Result<Vec<WorkspaceSummary>> {
    let workspaces = sqlx::query_as!(
        WorkspaceSummary,
        r#"SELECT w.id AS workspace_id, a.email AS owner_email, w.plan,
                  EXISTS (SELECT FROM oauth.carried_domains WHERE domain = split_part(a.email, '@', -1)) AS "carried!",
                  (SELECT count(*) FROM oauth.seats WHERE workspace_id = w.id) AS "members!"
           FROM oauth.workspaces w JOIN oauth.accounts a ON a.id = w.owner_id ORDER BY w.created_at"#
    );
    Ok(workspaces.fetch_all(database).await?)
}

pub async fn plans(database: &PgPool) -> Result<Vec<Plan>> {
    let plans = sqlx::query_as!(
        Plan,
        "SELECT name, admits_agents, requests_per_minute, daily_writes, max_write_bytes FROM oauth.plans ORDER BY name"
    );
    Ok(plans.fetch_all(database).await?)
}

/// `workspace` is an id, or its owner's address.
pub async fn set_plan(database: &PgPool, workspace: &str, plan: &str) -> Result<Uuid> {
    let named = workspace.trim().to_lowercase();
    let is_named =
        |found: &WorkspaceSummary| found.owner_email == named || found.workspace_id.to_string() == named;
    let found = workspaces(database).await?.into_iter().find(is_named);
    let id = found
        .ok_or_else(|| input::no_such("workspace. `leasehold admin workspaces` lists them"))?
        .workspace_id;
    let mut change = Change::locking(database, &[id]).await?;
    let moved = sqlx::query!(
        "UPDATE oauth.workspaces w SET plan = p.name FROM oauth.plans p WHERE w.id = $1 AND p.name = $2",
        id,
        plan
    );
    if moved.execute(change.sql()).await?.rows_affected() == 0 {
        return Err(no_such_plan());
    }
    Event::by_operator("plan_changed", id, plan).record(change.sql()).await?;
    change.commit().await.map(|()| id)
}

pub async fn set_limits(database: &PgPool, plan: &str, limits: PlanLimits) -> Result<()> {
    let changed = sqlx::query!(
        "UPDATE oauth.plans SET requests_per_minute = coalesce($2, requests_per_minute),
             daily_writes = CASE WHEN $3 THEN $4 ELSE daily_writes END, max_write_bytes = coalesce($5, max_write_bytes)
         WHERE name = $1",
        plan,
        limits.requests_per_minute,
        limits.daily_writes.is_some(),
        limits.daily_writes.flatten(),
        limits.max_write_bytes
    );
    if changed.execute(database).await?.rows_affected() == 0 { Err(no_such_plan()) } else { Ok(()) }
}

/// Starts or stops carrying a domain, and gives those that are now carried.
pub async fn carry_domain(database: &PgPool, domain: &str, carried: bool) -> Result<Vec<String>> {
    let domain = domain.trim().trim_start_matches('@').to_lowercase();
    let suffix = format!("@{domain}");
    input::email(&format!("x{suffix}")).map_err(|_| Error::invalid("Give a domain such as example.org."))?;
    let affected =
        workspaces(database).await?.into_iter().filter(|found| found.owner_email.ends_with(&suffix));
    let affected: Vec<Uuid> = affected.map(|found| found.workspace_id).collect();
    let mut change = Change::locking(database, &affected).await?;
    sqlx::query!(
        "WITH dropped AS (DELETE FROM oauth.carried_domains WHERE domain = $1 AND NOT $2)
         INSERT INTO oauth.carried_domains SELECT $1 WHERE $2 ON CONFLICT DO NOTHING",
        domain,
        carried
    )
    .execute(change.sql())
    .await?;
    for workspace in affected {
        let action = if carried { "domain_carried" } else { "domain_dropped" };
        Event::by_operator(action, workspace, &domain).record(change.sql()).await?;
    }
    change.commit().await?;
    Ok(sqlx::query_scalar!("SELECT domain FROM oauth.carried_domains ORDER BY 1").fetch_all(database).await?)
}

/// Gives a token, or every token of a connection, an allowance of its own. `None` hands it back to the plan.
pub async fn set_daily_writes(database: &PgPool, key: Uuid, writes: Option<i32>) -> Result<()> {
    let changed = sqlx::query!(
        "UPDATE oauth.credentials SET daily_writes = $2 WHERE $1 IN (id, grant_id) AND kind <> 'session'",
        key,
        input::daily_writes(writes)?
    );
    match changed.execute(database).await?.rows_affected() {
        0 => Err(input::no_such("token or connection")),
        _ => Ok(()),
    }
}

/// For someone who has lost their sign-in password. It ends their sessions, and opens no document.
pub async fn reset_password(database: &PgPool, email: &str, password: String) -> Result<()> {
    let account = sqlx::query!(
        r#"SELECT id, ARRAY(SELECT workspace_id FROM oauth.seats WHERE user_id = id) AS "workspaces!"
           FROM oauth.accounts WHERE email = $1"#,
        input::email(email)?
    );
    let account = account.fetch_optional(database).await?.ok_or_else(|| input::no_such("account"))?;
    let password_hash = Passwords::new().hash(password).await?;
    let mut change = Change::locking(database, &account.workspaces).await?;
    accounts::set_password(&mut change, account.id, &password_hash, None).await?;
    for workspace in account.workspaces {
        Event::by_operator("password_reset", workspace, "")
            .about(account.id, email)
            .record(change.sql())
            .await?;
    }
    change.commit().await
}

fn no_such_plan() -> Error {
    input::no_such("plan. Choose self_hosted, team or free")
}
