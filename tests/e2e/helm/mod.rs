//! The chart, installed on a real API server. No kubelet runs, so `pods` starts what the manifests describe.

mod api_server;
mod pods;

use api_server::{ApiServer, CHART};
use pods::Pods;

use crate::harness::*;

fn secret_data(server: &ApiServer) -> Vec<Value> {
    let secrets = server.list("secrets").into_iter().filter(|secret| secret["type"] != "helm.sh/release.v1");
    secrets.map(|secret| secret["data"].clone()).collect()
}

#[test]
#[ignore = "needs helm, kubectl, kube-apiserver and etcd"]
fn the_chart_installs_restricted_keeps_its_secrets_and_does_the_main_job() {
    let server = ApiServer::start();
    let gateway = own_address();
    let url = format!("http://{gateway}:8080");
    let public_url = format!("publicUrl={url}");
    server.helm(&["install", "notes", CHART, "--set", &public_url]);
    let secrets = secret_data(&server);
    assert_eq!(secrets.len(), 7);

    server.helm(&[
        "upgrade",
        "notes",
        CHART,
        "--set",
        &public_url,
        "--set",
        "keyvault.replicas=2,todo.replicas=2",
    ]);
    assert_eq!(secret_data(&server), secrets);
    for workload in server.list("deployments,statefulsets,jobs") {
        server.admit_pod(&workload["spec"]["template"]);
        assert_holds_only_its_own_secrets(&workload["spec"]["template"]);
    }
    assert_policies_mirror_the_trust_table(&server);

    let pods = Pods::start(&server, &gateway);
    let mut person = Person::new(&url, &pods.folder.path().join("person"));
    person.init(&server.secret("notes-leasehold-secrets", "setup-code"));
    let list = LentList::new(&person);
    let result = list.connection.mcp_tool("todo_create_item", list.creation("Forward the post"));
    assert_eq!(result["structuredContent"]["changed"], true, "{result}");
    person.sync();
    assert_eq!(person.read(LIST_PATH), "- [ ] Book the van\n- [ ] Forward the post\n");
    pods.run_to_completion(&server.test_pod("notes"));
    assert_a_consumer_can_be_issued(&server, &pods);
}

#[test]
#[ignore = "needs helm, kubectl, kube-apiserver and etcd"]
fn every_option_gives_objects_that_the_api_server_takes() {
    let server = ApiServer::start();
    for kind in [
        "cert-manager.io/Issuer",
        "cert-manager.io/Certificate",
        "postgresql.cnpg.io/Cluster",
        "gateway.networking.k8s.io/HTTPRoute",
        "monitoring.coreos.com/ServiceMonitor",
        "monitoring.coreos.com/PrometheusRule",
    ] {
        server.define(kind);
    }
    let highly_available = format!("--values={CHART}/values-ha.yaml");
    let extras = "--set=ingress.enabled=true,httpRoute.enabled=true,httpRoute.parentRefs[0].name=edge,\
        telemetry.otlpEndpoint=http://collector:4318,telemetry.serviceMonitor=true,telemetry.alertRules=true,\
        telemetry.dashboard=true,telemetry.labels.release=prometheus";
    let public_url = "--set=publicUrl=https://notes.example.org";
    server.helm(&["install", "large", CHART, public_url, &highly_available, extras]);
    assert_eq!(server.list("horizontalpodautoscalers").len(), 3);
    assert_eq!(server.list("certificates").len(), 6);

    let own =
        Peer::SERVICES.map(|service| format!("certificates.existing.{service}={service}-mine")).join(",");
    let external = "--set=postgres.mode=external,postgres.external.host=db,postgres.external.adminSecret=admin,\
        existingSecret=mine,certificates.mode=existing";
    let secrets = secret_data(&server);
    server.helm(&["install", "own", CHART, public_url, external, "--set", &own]);
    assert_eq!(secret_data(&server), secrets);
    for workload in server.list("deployments,statefulsets,jobs") {
        server.admit_pod(&workload["spec"]["template"]);
    }
}

fn component(labels: &Value) -> &str {
    labels["app.kubernetes.io/component"].as_str().unwrap_or("consumer")
}

fn assert_holds_only_its_own_secrets(pod: &Value) {
    let (own, spec) = (component(&pod["metadata"]["labels"]), pod["spec"].to_string());
    assert_eq!(pod["spec"]["automountServiceAccountToken"], false);
    assert!(!spec.contains("-authority"));
    for other in Peer::SERVICES.map(Peer::name).into_iter().filter(|other| *other != own) {
        assert!(!spec.contains(&format!("{other}-tls")), "{own} holds the certificate of {other}");
        assert!(
            own == "migrate" || !spec.contains(&format!("{other}-password")),
            "{own} holds the role of {other}"
        );
    }
    assert_eq!(spec.contains("postgres-password"), matches!(own, "migrate" | "postgres"));
}

fn assert_policies_mirror_the_trust_table(server: &ApiServer) {
    let policies = server.list("networkpolicies");
    for (target, expected) in [
        ("keyvault", "docs gateway oauth todo consumer"),
        ("oauth", "gateway consumer"),
        ("docs", "gateway consumer"),
        ("todo", "gateway consumer"),
        ("postgres", "oauth keyvault docs todo migrate"),
    ] {
        let policy =
            policies.iter().find(|policy| component(&policy["spec"]["podSelector"]["matchLabels"]) == target);
        let callers = policy.unwrap()["spec"]["ingress"][0]["from"].as_array().unwrap();
        let callers: Vec<_> =
            callers.iter().map(|caller| component(&caller["podSelector"]["matchLabels"])).collect();
        assert_eq!(callers.join(" "), expected, "the callers of {target}");
    }
}

fn assert_a_consumer_can_be_issued(server: &ApiServer, pods: &Pods) {
    let (authority, consumer) = (pods.folder.path().join("authority"), pods.folder.path().join("consumer"));
    server.mount("notes-leasehold-authority", &authority);
    succeeds(
        leasehold(&["certificate", "billing", "--authority"]).arg(authority).arg("--out").arg(&consumer),
    );
    let identity = leasehold_runtime::Identity::load(&consumer).unwrap();
    let hosts = pods.resolve("notes-leasehold-docs.notes.svc:7484");
    block_on(leasehold_runtime::Channel::new(identity, Peer::Docs, vec![hosts]).check_health()).unwrap();
}
