//! A full disk.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::endure;
use crate::harness::*;

struct SmallDisk(PathBuf);

impl SmallDisk {
    /// `None` unless this is Linux and the user is root.
    fn mount(folder: &Path) -> Option<SmallDisk> {
        std::fs::create_dir_all(folder).unwrap();
        let mount = Command::new("mount")
            .args(["-t", "tmpfs", "-o", "size=160m,mode=700", "tmpfs"])
            .arg(folder)
            .output();
        mount.is_ok_and(|output| output.status.success()).then(|| SmallDisk(folder.to_owned()))
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

#[test]
fn every_acknowledged_write_lands_exactly_once_while_the_disk_fills() {
    let mut stack = Stack::stopped(&[("LEASEHOLD_LOG_LEVEL", "info")]);
    let disk = stack.runs_postgres().then(|| SmallDisk::mount(&stack.data_dir.join("postgres"))).flatten();
    let Some(disk) = disk else {
        return eprintln!("skipped: a small disk needs Linux, root and a private Postgres");
    };
    stack.url = stack.start();
    let is_panic = |line: &str| line.contains("PANIC") && line.contains("No space left on device");
    endure(&stack, &stack.person(), 2, |number| {
        let ballast = disk.0.join("ballast");
        assert!(
            std::io::copy(&mut std::io::repeat(0), &mut std::fs::File::create(&ballast).unwrap()).is_err()
        );
        if number == 0 {
            eventually("a table cannot grow", || stack.logs().contains("\"sqlstate\":\"53100\""));
        } else {
            // Postgres stops outright when its log of writes has no room.
            eventually("Postgres panics", || {
                let _ = stack.try_sql("SELECT pg_switch_wal()");
                let _ = stack.try_sql("SELECT pg_logical_emit_message(true, 'fill', 'x')");
                stack.logs().lines().any(is_panic)
            });
        }
        std::fs::remove_file(ballast).unwrap();
    });
}

/// A trigger raises a full disk's error in mid-commit, which needs no root.
#[test]
fn a_full_disk_refuses_writes_whole_and_keeps_serving_reads() {
    let stack = Stack::private();
    let person = stack.person();
    let keyed = person.keyed(&person.session());
    person.create(&keyed, "a.md", "kept").ok();
    stack.sql(
        "CREATE FUNCTION docs.no_space() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
         CREATE TRIGGER no_space BEFORE INSERT ON docs.ledger EXECUTE FUNCTION docs.no_space()",
    );
    let route = person.automation("documents?path=a.md&expectedVersion=1");
    let write = || keyed.with("idempotency-key", "one").put(&route, json!({ "content": "new" }));
    assert_eq!(write().refused(503, "UNAVAILABLE")["retryable"], true);
    assert_eq!(keyed.get(&person.automation("documents/content?path=a.md")).ok()["content"], "kept");

    stack.sql("DROP FUNCTION docs.no_space CASCADE");
    assert_eq!(write().ok()["version"], 2);
}
