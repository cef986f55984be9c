//! One `leasehold up`: five services and their Postgres.

use std::path::PathBuf;
use std::process::Command;
use std::sync::{LazyLock, Mutex};

use leasehold_runtime::{Channel, Identity};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tempfile::TempDir;

use super::database::{Database, query};
use super::process::read_pid;
use super::{
    Api, Background, Host, METRICS_PORT, Peer, Person, Value, block_on, eventually, leasehold, succeeds,
    unique,
};

pub struct Stack {
    pub url: String,
    pub data_dir: PathBuf,
    settings: Vec<(String, String)>,
    up: Mutex<Option<Background>>,
    database: Database,
    scratch: TempDir,
}

impl Stack {
    /// The stack for tests that disturb no one: each makes its own people.
    pub fn shared() -> &'static Stack {
        static SHARED: LazyLock<Stack> = LazyLock::new(Stack::private);
        &SHARED
    }

    /// A stack of the test's own, to crash, pause or restart.
    pub fn private() -> Stack {
        Stack::private_with(&[])
    }

    /// `settings` are environment variables for every service.
    pub fn private_with(settings: &[(&str, &str)]) -> Stack {
        let mut stack = Stack::stopped(settings);
        stack.url = stack.start();
        stack
    }

    /// A stack with an empty data directory, before its first start.
    pub fn stopped(settings: &[(&str, &str)]) -> Stack {
        let scratch = tempfile::Builder::new().prefix("leasehold-test-").tempdir().unwrap();
        let data_dir = scratch.path().join("server");
        Stack {
            url: "http://127.0.0.1:0".to_owned(),
            settings: settings.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect(),
            up: Mutex::new(None),
            database: Database::new(&data_dir),
            data_dir,
            scratch,
        }
    }

    /// Starts `up` at the stack's address, and gives its URL once it serves.
    pub fn start(&self) -> String {
        // Postgres cannot alter one role from two databases at once.
        static SHARED_SERVER: Mutex<()> = Mutex::new(());
        let _turn = matches!(self.database, Database::Provided { .. }).then(|| SHARED_SERVER.lock());
        let mut command = self.operator(&["up", "--listen", self.url.trim_start_matches("http://")]);
        command.env("LEASEHOLD_LOG_LEVEL", "debug").envs(self.settings.iter().cloned());
        let up = Background::start(&command, &self.log_file(), Some(self.scratch.path()));
        up.wait_for("Leasehold is serving at ");
        *self.up.lock().unwrap() = Some(up);
        format!("http://{}", self.address(Peer::Gateway))
    }

    pub fn stop(&self) -> std::process::ExitStatus {
        self.up.lock().unwrap().take().expect("the stack is running").stop()
    }

    pub fn restart(&self) {
        assert!(self.stop().success());
        self.start();
    }

    /// An operator's command on this stack's data directory and database.
    pub fn operator(&self, arguments: &[&str]) -> Command {
        let mut command = leasehold(arguments);
        command.env("LEASEHOLD_DATA_DIR", &self.data_dir);
        command.envs(self.database.url().map(|url| ("LEASEHOLD_DATABASE_URL", url)));
        command
    }

    /// `leasehold admin ... --json`.
    #[track_caller]
    pub fn admin(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&succeeds(self.operator(&["admin"]).args(arguments).arg("--json"))).unwrap()
    }

    /// A client with no credential.
    pub fn api(&self) -> Api {
        Api::new(&self.url)
    }

    /// Someone signed in, with a workspace of their own.
    pub fn person(&self) -> Person {
        self.person_at(&self.url)
    }

    /// The same, through another gateway.
    pub fn person_at(&self, url: &str) -> Person {
        let mut person = Person::new(url, &self.folder("person"));
        person.init(self.admin(&["setup-code"])["setupCode"].as_str().unwrap());
        person
    }

    /// Someone whom `host` has invited, signed in to the host's workspace.
    pub fn member(&self, host: &Person, seat: &str) -> Person {
        let mut member = self.stranger();
        member.join(host.json(&["invite", &member.email, "--seat", seat])["inviteCode"].as_str().unwrap());
        member
    }

    /// Someone with secrets and a folder, but no account yet.
    pub fn stranger(&self) -> Person {
        Person::new(&self.url, &self.folder("person"))
    }

    /// A new folder that goes when the stack does.
    pub fn folder(&self, name: &str) -> PathBuf {
        let folder = self.scratch.path().join(unique(name));
        std::fs::create_dir(&folder).unwrap();
        folder
    }

    fn log_file(&self) -> PathBuf {
        self.scratch.path().join("up.log")
    }

    /// All that the services and Postgres have logged.
    pub fn logs(&self) -> String {
        let read = |file: PathBuf| std::fs::read_to_string(file).unwrap_or_default();
        read(self.log_file()) + &read(self.data_dir.join("postgres.log"))
    }

    fn running(&self) -> Value {
        serde_json::from_slice(&std::fs::read(self.data_dir.join("running.json")).unwrap()).unwrap()
    }

    pub fn address(&self, service: Peer) -> String {
        self.running()["addresses"][service.name()].as_str().unwrap().to_owned()
    }

    /// The folder with a service's certificate, or with a new consumer's.
    pub fn certificate(&self, holder: Peer) -> PathBuf {
        if holder != Peer::Consumer {
            return self.data_dir.join("tls").join(holder.name());
        }
        let folder = self.folder("consumer");
        succeeds(self.operator(&["certificate", "tests", "--out"]).arg(&folder));
        folder
    }

    /// A gRPC channel to `service` that presents `caller`'s certificate. Use it inside `block_on`.
    pub fn channel(&self, caller: Peer, service: Peer) -> Channel {
        Channel::new(Identity::load(&self.certificate(caller)).unwrap(), service, vec![self.address(service)])
    }

    /// Another process of `service` on this stack's database, yet to be told of its peers and started.
    pub fn host(&self, service: Peer, address: &str, port: u16) -> Host {
        let mut command = leasehold(&["serve", service.name()]);
        command.env("LEASEHOLD_LISTEN", format!("{address}:{port}"));
        command.env("LEASEHOLD_METRICS_LISTEN", format!("{address}:{METRICS_PORT}"));
        command
            .env("LEASEHOLD_TLS_DIR", self.certificate(service))
            .env("LEASEHOLD_DATABASE_CONNECTIONS", "4");
        command.envs((service != Peer::Gateway).then(|| ("LEASEHOLD_DATABASE_URL", self.role_url(service))));
        Host::new(address, command, self.folder(service.name()).join("log"))
    }

    pub fn runs_postgres(&self) -> bool {
        self.database.url().is_none()
    }

    pub fn admin_url(&self) -> String {
        self.database.url().map_or_else(|| self.database_url("postgres"), str::to_owned)
    }

    pub fn role_url(&self, service: Peer) -> String {
        self.database_url(&format!("leasehold_{service}"))
    }

    fn database_url(&self, role: &str) -> String {
        let password = std::fs::read_to_string(self.data_dir.join("passwords").join(role)).unwrap();
        format!("{}&user={role}&password={}", self.running()["database"].as_str().unwrap(), password.trim())
    }

    /// A superuser's pool, for bound parameters and open transactions. Use it inside `block_on`.
    pub fn pool(&self) -> sqlx::PgPool {
        block_on(sqlx::PgPool::connect(&self.admin_url())).unwrap()
    }

    /// Runs statements as the superuser. Values come back as Postgres prints them.
    #[track_caller]
    pub fn sql(&self, statements: &str) -> Vec<Vec<String>> {
        self.try_sql(statements).expect(statements)
    }

    pub fn try_sql(&self, statements: &str) -> Result<Vec<Vec<String>>, sqlx::Error> {
        query(&self.admin_url(), statements)
    }

    #[track_caller]
    pub fn sql_one(&self, statement: &str) -> String {
        self.sql(statement).into_iter().flatten().next().expect("the statement gave no row")
    }

    pub fn sql_as(&self, service: Peer, statements: &str) -> Result<Vec<Vec<String>>, sqlx::Error> {
        query(&self.role_url(service), statements)
    }

    /// Makes a workspace's commits wait until the result is dropped.
    pub fn hold_lock(&self, workspace: &str) -> PgConnection {
        let mut holder = block_on(PgConnection::connect(&self.admin_url())).unwrap();
        let hold = format!("BEGIN; SELECT oauth.lock_workspace('{workspace}')");
        block_on(sqlx::raw_sql(AssertSqlSafe(hold)).execute(&mut holder)).unwrap();
        holder
    }

    /// Every table, as `schema.name`.
    pub fn tables(&self) -> Vec<String> {
        let sql =
            "SELECT schemaname || '.' || tablename FROM pg_tables WHERE schemaname !~ '^(pg_|information_)'";
        self.sql(sql).concat()
    }

    /// Fails if `secret` is in any row, as text or as bytes, or in any log.
    #[track_caller]
    pub fn assert_never_stored(&self, secret: &str) {
        let rows = |table: &String| format!("SELECT '{table}', entry::text FROM {table} entry;");
        for row in self.sql(&self.tables().iter().map(rows).collect::<String>()) {
            assert!(
                !row[1].contains(secret) && !row[1].contains(&hex::encode(secret)),
                "{} holds {secret:?}",
                row[0]
            );
        }
        assert!(!self.logs().contains(secret), "the logs hold {secret:?}");
    }

    /// The process id of "up", "postgres" or a service.
    pub fn pid(&self, name: &str) -> Pid {
        match name {
            "up" => self.up.lock().unwrap().as_ref().expect("the stack is running").pid(),
            _ => read_pid(&self.pid_file(name)).unwrap_or_else(|| panic!("{name} is not running")),
        }
    }

    fn pid_file(&self, name: &str) -> PathBuf {
        self.data_dir.join("pids").join(name)
    }

    /// Ends a service or "postgres" without warning, and waits until the stack serves again.
    pub fn crash(&self, name: &str) {
        let old = self.pid(name);
        // SIGQUIT makes Postgres take its backends with it, and write nothing.
        kill(old, if name == "postgres" { Signal::SIGQUIT } else { Signal::SIGKILL }).unwrap();
        eventually("it is restarted", || read_pid(&self.pid_file(name)).is_some_and(|new| new != old));
        eventually("Postgres answers", || self.try_sql("SELECT 1").is_ok());
        eventually("the stack is ready", || {
            self.api().try_get("/readyz").is_ok_and(|reply| reply.status == 200)
        });
    }

    pub fn pause(&self, name: &str) {
        self.signal_family(name, Signal::SIGSTOP);
    }

    pub fn resume(&self, name: &str) {
        self.signal_family(name, Signal::SIGCONT);
    }

    fn signal_family(&self, name: &str, signal: Signal) {
        let parent = self.pid(name);
        kill(parent, signal).unwrap();
        let children = Command::new("pgrep").args(["-P", &parent.to_string()]).output().unwrap().stdout;
        for child in String::from_utf8(children).unwrap().lines() {
            // A backend may have ended meanwhile.
            let _ = kill(Pid::from_raw(child.parse().unwrap()), signal);
        }
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let logs = self.logs();
            let lines: Vec<_> = logs.lines().filter(|line| !line.contains("\"DEBUG\"")).collect();
            eprintln!("The stack's last logs:\n{}", lines[lines.len().saturating_sub(40)..].join("\n"));
        }
    }
}
