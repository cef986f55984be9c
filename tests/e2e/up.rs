//! `leasehold up`: starting, refusing to start, supervising and stopping.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::harness::*;

const CHILDREN: [&str; 5] = ["oauth", "keyvault", "docs", "todo", "gateway"];

fn children(stack: &Stack) -> Vec<Pid> {
    let postgres = stack.data_dir.join("pids/postgres").exists().then_some("postgres");
    CHILDREN.into_iter().chain(postgres).map(|name| stack.pid(name)).collect()
}

/// A process that has ended but has not been reaped is not alive.
fn is_alive(pid: &Pid) -> bool {
    let state =
        std::process::Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap();
    state.stdout.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

fn up_in(data_dir: &Path, listen: &str) -> std::process::Command {
    leasehold(&["up", "--listen", listen, "--data-dir", data_dir.to_str().unwrap()])
}

#[test]
fn a_second_server_in_one_folder_is_refused() {
    let stack = Stack::shared();
    let refusal = fails(&mut up_in(&stack.data_dir, "127.0.0.1:0"));
    assert!(refusal.contains("already running") && refusal.contains("--data-dir"), "{refusal}");
    assert_eq!(stack.api().get("/readyz").status, 200);
    assert_eq!(stack.sql_one("SELECT 1"), "1");
}

#[test]
fn a_port_in_use_is_refused_with_the_remedy() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let folder = tempfile::tempdir().unwrap();
    let refusal = fails(&mut up_in(folder.path(), &taken.local_addr().unwrap().to_string()));
    assert!(refusal.contains("already in use") && refusal.contains("--listen"), "{refusal}");
}

#[test]
fn missing_postgres_is_refused_with_the_remedy() {
    let folder = tempfile::tempdir().unwrap();
    let refusal = fails(up_in(folder.path(), "127.0.0.1:0").env("LEASEHOLD_POSTGRES_BIN", folder.path()));
    assert!(refusal.contains("no usable Postgres") && refusal.contains("--database-url"), "{refusal}");
}

#[test]
fn a_bad_database_url_is_named_but_not_shown() {
    let folder = tempfile::tempdir().unwrap();
    let refusal =
        fails(up_in(folder.path(), "127.0.0.1:0").env("LEASEHOLD_DATABASE_URL", "mysql://me:hunter2@db"));
    assert!(refusal.contains("LEASEHOLD_DATABASE_URL") && !refusal.contains("hunter2"), "{refusal}");
}

#[test]
fn the_services_inherit_settings_but_none_of_a_persons_secrets() {
    if !cfg!(target_os = "linux") || !nix::unistd::geteuid().is_root() {
        return eprintln!("skipped: reading a service's environment needs Linux and root");
    }
    let secrets =
        ["PASSWORD", "NEW_PASSWORD", "PASSPHRASE", "NEW_PASSPHRASE", "RECOVERY_CODE", "INVITE_CODE"]
            .map(|name| format!("LEASEHOLD_{name}"));
    let settings = secrets.iter().map(|name| (name.as_str(), "withheld"));
    let stack = Stack::private_with(&settings.chain([("LEASEHOLD_KEEP_HISTORY", "7d")]).collect::<Vec<_>>());
    for name in CHILDREN {
        let environment = std::fs::read_to_string(format!("/proc/{}/environ", stack.pid(name))).unwrap();
        assert!(environment.contains("HISTORY=7d") && !environment.contains("=withheld"), "{name}");
    }
}

#[test]
fn nothing_is_left_running_however_it_ends() {
    let stack = Stack::private();
    let code = stack.data_dir.join("setup-code");
    assert_eq!(code.metadata().unwrap().permissions().mode() & 0o077, 0);
    let first_code = std::fs::read_to_string(&code).unwrap();
    assert!(stack.logs().contains(first_code.trim()));
    stack.crash("docs");

    let running = children(&stack);
    assert!(running.iter().all(is_alive));
    assert!(stack.stop().success());
    assert!(!running.iter().any(is_alive));

    stack.start();
    assert_eq!(std::fs::read_to_string(&code).unwrap(), first_code);
    let running = children(&stack);
    kill(stack.pid("up"), Signal::SIGKILL).unwrap();
    eventually("the children have ended", || !running.iter().any(is_alive));
    stack.stop();
    stack.start();
}

#[test]
fn a_restart_keeps_all_data_and_locks_every_connection() {
    let stack = Stack::private();
    let mut person = stack.stranger();
    let code = stack.data_dir.join("setup-code");
    person.init(std::fs::read_to_string(&code).unwrap().trim());
    eventually("the spent code is gone", || !code.exists());
    let list = LentList::new(&person);
    list.add("Before the crash").ok();
    if stack.data_dir.join("postgres").exists() {
        stack.crash("postgres");
    }
    eventually("reads work again", || list.read().status == 200);

    stack.restart();
    list.read().refused(423, "CONNECTION_LOCKED");
    person.ok(&["unlock", &list.connection.grant_id]);
    assert_eq!(list.titles(), ["Book the van", "Before the crash"]);
}

#[test]
fn the_demo_edits_a_list_and_keeps_serving_with_fresh_secrets() {
    let folder = tempfile::tempdir().unwrap();
    let mut demo = up_in(folder.path(), "127.0.0.1:0");
    demo.arg("--demo").env("LEASEHOLD_WORKSPACE", uuid::Uuid::new_v4().to_string());
    let tokens = [(); 2].map(|()| {
        let demo = Background::start(&demo, &folder.path().join("log"), Some(folder.path()));
        demo.wait_for("Still serving");
        for line in ["\n-- [ ] Book the van\n", "\n+- [x] Book the van\n", "\n+- [ ] Forward the post\n"] {
            assert!(demo.output().contains(line), "{}", demo.output());
        }
        let token = demo.wait_for("Authorization: Bearer ").replace('"', "");
        let agent = Api::new(&demo.wait_for("serving at ")).bearer(&token);
        agent.post("/api/v1/kanban/todo/tools/todo_list_documents", json!({})).ok();
        token
    });
    assert_ne!(tokens[0], tokens[1]);
    assert!(!folder.path().join("postgres").exists());
}

#[test]
fn an_ordinary_user_can_run_it() {
    // Run by anyone but root, every other test shows this.
    if !nix::unistd::geteuid().is_root() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let (binary, nobody) = (folder.path().join("leasehold"), 65534);
    succeeds(std::process::Command::new("cp").arg(BINARY).arg(&binary));
    std::os::unix::fs::chown(folder.path(), Some(nobody), Some(nobody)).unwrap();
    let mut up = std::process::Command::new("setpriv");
    up.args(["--reuid=65534", "--regid=65534", "--clear-groups"]).arg(binary).args([
        "up",
        "--listen",
        "127.0.0.1:0",
    ]);
    up.env("HOME", folder.path()).env_remove("XDG_DATA_HOME");
    let mut up = Background::start(&up, &folder.path().join("log"), Some(folder.path()));
    assert_eq!(Api::new(&up.wait_for("serving at ")).get("/readyz").status, 200);
    assert!(folder.path().join(".local/share/leasehold/setup-code").exists());
    assert!(up.stop().success());
}

#[test]
fn a_database_owner_who_is_no_superuser_can_run_and_restore_it() {
    let lender = Stack::private();
    if !lender.data_dir.join("postgres").exists() {
        return;
    }
    lender.sql("CREATE ROLE tenant LOGIN CREATEROLE PASSWORD 'a b+c&d'");
    lender.sql("GRANT leasehold_oauth, leasehold_keyvault, leasehold_docs, leasehold_todo TO tenant WITH ADMIN OPTION");
    lender.sql("CREATE DATABASE tenant OWNER tenant");
    let socket = std::fs::read_link(lender.data_dir.join("socket")).unwrap();
    let url = format!("postgres://tenant:a%20b+c%26d@localhost?host={}", socket.display());
    let folder = lender.folder("tenant");
    let operator = |arguments: &[&str]| {
        let mut command = leasehold(arguments);
        command.env("LEASEHOLD_DATABASE_URL", &url).env("LEASEHOLD_DATA_DIR", &folder).current_dir(&folder);
        command
    };
    let start =
        || Background::start(&operator(&["up", "--listen", "127.0.0.1:0"]), &folder.join("log"), None);
    let mut up = start();
    let mut person = Person::new(&up.wait_for("serving at "), &lender.folder("person"));
    person.init(&up.wait_for("--setup-code "));
    LentList::new(&person).add("Forward the post").ok();
    succeeds(&mut operator(&["backup", "dump"]));
    up.stop();

    succeeds(&mut operator(&["restore", "dump", "--replace"]));
    succeeds(&mut operator(&["migrate", "--after-restore"]));
    let up = start();
    person.url = up.wait_for("serving at ");
    let device = person.device();
    device.sync();
    assert!(device.read(LIST_PATH).contains("Forward the post"));
}
