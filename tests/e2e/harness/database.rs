//! Where a stack's Postgres comes from: `LEASEHOLD_TEST_DATABASE_URL`, installed programs, or a container.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use sqlx::{AssertSqlSafe, Connection, PgConnection, Row};
use testcontainers::core::{IntoContainerPort, WaitFor};
use testcontainers::runners::SyncRunner;
use testcontainers::{Container, GenericImage, ImageExt};

use super::{block_on, eventually, unique};

pub enum Database {
    /// `leasehold up` runs its own.
    Private,
    /// A new database on the developer's server.
    Provided {
        url: String,
    },
    Container {
        url: String,
        _container: Box<Container<GenericImage>>,
    },
}

impl Database {
    pub fn new(data_dir: &Path) -> Database {
        if let Ok(server) = std::env::var("LEASEHOLD_TEST_DATABASE_URL") {
            Database::on_server(&server, data_dir)
        } else if postgres_is_installed() {
            Database::Private
        } else {
            Database::in_container()
        }
    }

    pub fn url(&self) -> Option<&str> {
        match self {
            Database::Private => None,
            Database::Provided { url } | Database::Container { url, .. } => Some(url),
        }
    }

    fn on_server(server: &str, data_dir: &Path) -> Database {
        // Roles belong to the whole server, so all its stacks must agree on their passwords.
        static PASSWORD: LazyLock<String> = LazyLock::new(|| unique("role"));
        std::fs::create_dir_all(data_dir.join("passwords")).unwrap();
        for service in ["oauth", "keyvault", "docs", "todo"] {
            std::fs::write(data_dir.join(format!("passwords/leasehold_{service}")), &*PASSWORD).unwrap();
        }
        let name = unique("leasehold_test").replace('-', "_");
        query(server, &format!("CREATE DATABASE {name}")).unwrap();
        let mut url = url::Url::parse(server).unwrap();
        url.set_path(&name);
        Database::Provided { url: url.into() }
    }

    fn in_container() -> Database {
        let password = unique("admin");
        let container = GenericImage::new("postgres", "17-alpine")
            .with_exposed_port(5432.tcp())
            .with_wait_for(WaitFor::message_on_stdout("PostgreSQL init process complete"))
            .with_env_var("POSTGRES_PASSWORD", &password)
            .start()
            .expect("the tests need Postgres installed, LEASEHOLD_TEST_DATABASE_URL, or Docker");
        let (host, port) = (container.get_host().unwrap(), container.get_host_port_ipv4(5432).unwrap());
        let url = format!("postgres://postgres:{password}@{host}:{port}/postgres");
        eventually("the container's Postgres answers", || query(&url, "SELECT 1").is_ok());
        Database::Container { url, _container: Box::new(container) }
    }
}

fn postgres_is_installed() -> bool {
    std::env::var_os("LEASEHOLD_POSTGRES_BIN").is_some()
        || Path::new("/usr/lib/postgresql").exists()
        || Command::new("initdb").arg("--version").output().is_ok()
}

/// Every value as Postgres prints it, and NULL as "NULL".
pub fn query(url: &str, sql: &str) -> Result<Vec<Vec<String>>, sqlx::Error> {
    block_on(async {
        let mut connection = PgConnection::connect(url).await?;
        let rows = sqlx::raw_sql(AssertSqlSafe(sql)).fetch_all(&mut connection).await?;
        connection.close().await?;
        let text = |value: Option<String>| value.unwrap_or_else(|| "NULL".to_owned());
        Ok(rows
            .iter()
            .map(|row| (0..row.len()).map(|column| text(row.get_unchecked(column))).collect())
            .collect())
    })
}
