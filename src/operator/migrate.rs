//! `leasehold migrate`: the roles, their passwords and their schemas.

use anyhow::{Context, Result};
use leasehold_runtime::Peer;
use secrecy::{ExposeSecret, SecretString};
use sqlx::migrate::Migrator;
use sqlx::{AssertSqlSafe, PgConnection};

use super::database::{self, role};

/// Each schema comes after those whose functions it uses.
pub static SCHEMAS: [(Peer, Migrator); 4] = [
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
}

impl Migrate {
    pub async fn run(self) -> Result<()> {
        let mut admin = database::connect(self.database_url.expose_secret()).await?;
        let password =
            |service: Peer| std::env::var(format!("LEASEHOLD_{}_PASSWORD", service.name().to_uppercase()));
        migrate(&mut admin, |service| password(service).ok()).await?;
        println!("The database is up to date.");
        Ok(())
    }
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
                "cannot migrate the {service} schema (a database used by a newer Leasehold needs that one)"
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
