//! `leasehold migrate`: the roles, their passwords and their schemas.

use anyhow::{Context, Result, ensure};
use leasehold_runtime::Peer;
use secrecy::{ExposeSecret, SecretString};
use sqlx::migrate::Migrator;
use sqlx::{AssertSqlSafe, PgConnection};

use super::backup;
use super::database::{self, role};

/// Each schema comes after those whose functions it uses.
static SCHEMAS: [(Peer, Migrator); 4] = [
    (Peer::Oauth, sqlx::migrate!("services/oauth/migrations")),
    (Peer::Keyvault, sqlx::migrate!("services/keyvault/migrations")),
    (Peer::Docs, sqlx::migrate!("services/docs/migrations")),
    (Peer::Todo, sqlx::migrate!("services/todo/migrations")),
];

#[derive(clap::Args)]
#[command(after_help = "A role's password is set if LEASEHOLD_OAUTH_PASSWORD, LEASEHOLD_KEYVAULT_PASSWORD, \
                        LEASEHOLD_DOCS_PASSWORD or LEASEHOLD_TODO_PASSWORD is.")]
pub struct Migrate {
    /// Postgres, as a user who may create roles and schemas
    #[arg(long, env = "LEASEHOLD_DATABASE_URL", value_name = "URL", hide_env_values = true)]
    database_url: SecretString,
    /// Change nothing: wait, as this service's own role, until its schema is up to date
    #[arg(long, value_name = "SERVICE", conflicts_with = "after_restore")]
    wait_for: Option<Peer>,
    /// The database was restored by other means: revoke every credential, as `leasehold restore` does
    #[arg(long)]
    after_restore: bool,
}

impl Migrate {
    pub async fn run(self) -> Result<()> {
        let url = self.database_url.expose_secret();
        if let Some(service) = self.wait_for {
            return wait_for(url, service).await;
        }
        let mut admin = database::connect(url).await?;
        let password =
            |service: Peer| std::env::var(format!("LEASEHOLD_{}_PASSWORD", service.name().to_uppercase()));
        migrate(&mut admin, |service| password(service).ok()).await?;
        println!("The database is up to date.");
        if self.after_restore {
            backup::ensure_services_stopped(&mut admin).await?;
            sqlx::raw_sql(backup::AFTER_RESTORE).execute(&mut admin).await?;
            println!("{}", backup::AFTER_RESTORE_ADVICE);
        }
        Ok(())
    }
}

async fn wait_for(url: &str, service: Peer) -> Result<()> {
    leasehold_runtime::database_options(url)?;
    while let Err(error) = async { check_current(&mut database::connect(url).await?, service).await }.await {
        eprintln!("waiting: {error:#}");
        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    }
    Ok(())
}

/// A schema that is ahead passes, since old replicas serve on during an upgrade.
pub async fn check_current(connection: &mut PgConnection, service: Peer) -> Result<()> {
    let Some((_, migrations)) = SCHEMAS.iter().find(|(owner, _)| *owner == service) else { return Ok(()) };
    let statement = AssertSqlSafe(format!("SELECT version FROM {service}.migrations WHERE success"));
    let applied: Vec<i64> = sqlx::query_scalar(statement).fetch_all(connection).await?;
    let missing = migrations.iter().filter(|migration| !applied.contains(&migration.version)).count();
    ensure!(missing == 0, "the {service} schema lacks {missing} of its migrations");
    Ok(())
}

pub async fn migrate(admin: &mut PgConnection, password: impl Fn(Peer) -> Option<String>) -> Result<()> {
    create_roles(admin).await?;
    for &(service, ref migrations) in &SCHEMAS {
        if let Some(password) = password(service) {
            let statement: String =
                sqlx::query_scalar("SELECT format('ALTER ROLE %I PASSWORD %L', $1::text, $2::text)")
                    .bind(role(service))
                    .bind(password)
                    .fetch_one(&mut *admin)
                    .await?;
            sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut *admin).await?;
        }
        let mut migrator = Migrator::with_migrations(migrations.iter().cloned().collect());
        migrator.dangerous_set_table_name(format!("{service}.migrations"));
        sqlx::raw_sql(AssertSqlSafe(format!("SET ROLE {}", role(service)))).execute(&mut *admin).await?;
        migrator.run(&mut *admin).await.with_context(|| {
            format!(
                "cannot migrate the {service} schema (was this database used by a newer Leasehold, or by an unreleased build?)"
            )
        })?;
        sqlx::raw_sql("RESET ROLE").execute(&mut *admin).await?;
    }
    Ok(())
}

pub async fn create_roles(admin: &mut PgConnection) -> Result<()> {
    sqlx::raw_sql(include_str!("roles.sql")).execute(admin).await.context(
        "cannot create the service roles: the user in the database URL needs CREATEROLE, and must own the database",
    )?;
    Ok(())
}
