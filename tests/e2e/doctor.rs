//! `leasehold doctor`, and a service's refusal of bad settings.

use std::process::Command;

use crate::harness::*;

fn docs(command: &str, stack: &Stack) -> Command {
    let mut command = leasehold(&[command, "docs", "--listen", "127.0.0.1:0"]);
    command.env("LEASEHOLD_TLS_DIR", stack.certificate(Peer::Docs));
    command.env("LEASEHOLD_DATABASE_URL", stack.role_url(Peer::Docs));
    command.env("LEASEHOLD_KEYVAULT_HOSTS", stack.address(Peer::Keyvault));
    command
}

/// The findings of a doctor that must have found something.
fn findings(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_sound_server_passes() {
    let stack = Stack::shared();
    let report = succeeds(&mut stack.operator(&["doctor"]));
    for service in Peer::SERVICES {
        assert!(report.contains(&format!("ok    {service} answers")), "{report}");
    }
    assert!(succeeds(&mut docs("doctor", stack)).contains("ok    keyvault answers"));
    succeeds(&mut leasehold(&["doctor", "--url", &stack.url]));
}

#[test]
fn each_fault_is_named_with_its_remedy() {
    let stack = Stack::shared();
    let expiring = stack.folder("expiring");
    succeeds(
        stack.operator(&["certificate", "docs", "--service", "docs", "--days", "2", "--out"]).arg(&expiring),
    );
    for (setting, value, finding) in [
        ("LEASEHOLD_TLS_DIR", expiring.display().to_string(), "expires in 1 days"),
        ("LEASEHOLD_KEYVAULT_HOSTS", stack.address(Peer::Todo), "FAIL  keyvault answers"),
        ("LEASEHOLD_DATABASE_URL", stack.admin_url(), "Connect as leasehold_docs"),
    ] {
        let report = findings(docs("doctor", stack).env(setting, value));
        assert!(report.contains(finding), "{report}");
    }
    let report = findings(leasehold(&["doctor", "--data-dir"]).arg(stack.folder("empty")));
    assert!(report.contains("Start `leasehold up`"), "{report}");
}

#[test]
fn a_bad_setting_stops_a_service_and_is_named_without_its_secret() {
    let stack = Stack::shared();
    for (setting, value, named) in [
        ("LEASEHOLD_TLS_DIR", stack.certificate(Peer::Todo).display().to_string(), "LEASEHOLD_TLS_DIR"),
        ("LEASEHOLD_TLS_DIR", stack.folder("empty").display().to_string(), "ca.crt"),
        (
            "LEASEHOLD_DATABASE_URL",
            "postgres://docs:hunter2@127.0.0.1:port/db".into(),
            "LEASEHOLD_DATABASE_URL",
        ),
        ("LEASEHOLD_DATABASE_URL", stack.role_url(Peer::Docs) + "hunter2", "LEASEHOLD_DATABASE_URL"),
        ("LEASEHOLD_KEYVAULT_HOSTS", "no-port".into(), "--keyvault-hosts"),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "hunter2@collector".into(), "OTEL_EXPORTER_OTLP_ENDPOINT"),
    ] {
        let refusal = fails(docs("serve", stack).env(setting, value));
        assert!(refusal.contains(named) && !refusal.contains("hunter2"), "{refusal}");
    }
}
