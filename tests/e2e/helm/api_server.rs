//! kube-apiserver and etcd on loopback, with a namespace that enforces the restricted Pod Security level.

use std::path::Path;
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tempfile::TempDir;

use crate::harness::*;

pub const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/helm");
pub const NAMESPACE: &str = "notes";

pub struct ApiServer {
    api: Background,
    _etcd: Background,
    folder: TempDir,
}

impl ApiServer {
    pub fn start() -> ApiServer {
        let folder = tempfile::tempdir().unwrap();
        let file = |name: &str| folder.path().join(name).display().to_string();
        let (address, token) = (own_address(), unique("token"));
        let storage = format!("http://{address}:2379");
        let mut etcd = Command::new("etcd");
        etcd.args(["--data-dir", &file("etcd"), "--listen-peer-urls", &format!("http://{address}:2380")]);
        etcd.args(["--listen-client-urls", &storage, "--advertise-client-urls", &storage]);

        std::fs::write(file("tokens"), format!("{token},admin,admin,system:masters\n")).unwrap();
        let identity = rcgen::generate_simple_self_signed([address.clone()]).unwrap();
        std::fs::write(file("crt"), identity.cert.pem()).unwrap();
        std::fs::write(file("key"), identity.signing_key.serialize_pem()).unwrap();
        let mut api = Command::new("kube-apiserver");
        api.args(["--etcd-servers", &storage, "--bind-address", &address, "--advertise-address", &address]);
        api.args(["--tls-cert-file", &file("crt"), "--tls-private-key-file", &file("key")]);
        api.args([
            "--service-account-key-file",
            &file("crt"),
            "--service-account-signing-key-file",
            &file("key"),
        ]);
        api.args([
            "--token-auth-file",
            &file("tokens"),
            "--service-account-issuer",
            "https://kubernetes.invalid",
        ]);
        // No controller runs to make endpoints or service accounts.
        api.args(["--endpoint-reconciler-type", "none", "--disable-admission-plugins", "ServiceAccount"]);
        api.args(["--service-cluster-ip-range", "10.96.0.0/24", "--request-timeout", "2m"]);

        let cluster =
            json!({ "server": format!("https://{address}:6443"), "certificate-authority": file("crt") });
        let configuration = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{ "name": "test", "cluster": cluster }],
            "users": [{ "name": "test", "user": { "token": token } }],
            "contexts": [{ "name": "test", "context": { "cluster": "test", "user": "test", "namespace": NAMESPACE } }],
        });
        std::fs::write(file("kubeconfig"), configuration.to_string()).unwrap();
        let server = ApiServer {
            _etcd: Background::start(&etcd, file("etcd.log").as_ref(), None),
            api: Background::start(&api, file("api.log").as_ref(), None),
            folder,
        };
        eventually("the API server is ready", || {
            std::thread::sleep(std::time::Duration::from_millis(500));
            let log = server.api.output();
            assert!(!log.contains("command failed"), "{log}");
            server.command("kubectl", &["get", "--raw", "/readyz"]).output().unwrap().status.success()
        });
        let levels = json!({ "pod-security.kubernetes.io/enforce": "restricted", "pod-security.kubernetes.io/warn": "restricted" });
        server.create(json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": NAMESPACE, "labels": levels } }), &[]);
        server
    }

    fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .env("HOME", self.folder.path())
            .env("KUBECONFIG", self.folder.path().join("kubeconfig"));
        command.env("NO_PROXY", "127.0.0.0/8");
        command
    }

    /// Runs a command that must succeed without a warning.
    #[track_caller]
    fn run(&self, program: &str, arguments: &[&str]) -> String {
        let output = self.command(program, arguments).output().unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && complaint.is_empty(), "{program} {arguments:?}: {complaint}");
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    pub fn helm(&self, arguments: &[&str]) -> String {
        self.run("helm", arguments)
    }

    #[track_caller]
    fn create(&self, manifest: impl ToString, flags: &[&str]) -> Value {
        let file = self.folder.path().join("manifest");
        std::fs::write(&file, manifest.to_string()).unwrap();
        let arguments =
            [&["create", "--output", "json", "--filename", file.to_str().unwrap()], flags].concat();
        serde_json::from_str(&self.run("kubectl", &arguments)).unwrap()
    }

    pub fn list(&self, kinds: &str) -> Vec<Value> {
        let list: Value =
            serde_json::from_str(&self.run("kubectl", &["get", kinds, "--output", "json"])).unwrap();
        list["items"].as_array().unwrap().clone()
    }

    /// Pod Security only warns of a workload. A pod it refuses.
    pub fn admit_pod(&self, template: &Value) {
        let mut spec = template["spec"].clone();
        if spec["containers"][0]["name"] == "postgres" {
            let claim = json!({ "name": "data", "persistentVolumeClaim": { "claimName": "data" } });
            spec["volumes"].as_array_mut().unwrap().push(claim);
        }
        let pod = json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "probe" }, "spec": spec });
        self.create(pod, &["--dry-run=server"]);
    }

    /// The pod that `helm test` would run, as admitted.
    pub fn test_pod(&self, release: &str) -> Value {
        self.create(self.helm(&["get", "hooks", release]), &["--dry-run=server"])
    }

    /// Stands in for an operator's `GROUP/Kind`. Its fields are not checked.
    pub fn define(&self, kind: &str) {
        let (group, kind) = kind.split_once('/').unwrap();
        let plural = format!("{}s", kind.to_lowercase());
        let schema =
            json!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
        let annotations = json!({ "api-approved.kubernetes.io": "unapproved, a stand-in for tests" });
        let definition = json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": { "name": format!("{plural}.{group}"), "annotations": annotations },
            "spec": {
                "group": group, "scope": "Namespaced", "names": { "kind": kind, "plural": plural },
                "versions": [{ "name": "v1", "served": true, "storage": true, "schema": schema }],
            },
        });
        self.create(definition, &[]);
        eventually("the kind is served", || {
            self.command("kubectl", &["get", &plural]).output().unwrap().status.success()
        });
    }

    fn secret_entries(&self, name: &str) -> Vec<(String, String)> {
        let data = self.run("kubectl", &["get", "secret", name, "--output", "jsonpath={.data}"]);
        let data: std::collections::BTreeMap<String, String> = serde_json::from_str(&data).unwrap();
        data.into_iter()
            .map(|(key, value)| (key, String::from_utf8(STANDARD.decode(value).unwrap()).unwrap()))
            .collect()
    }

    pub fn secret(&self, name: &str, key: &str) -> String {
        self.secret_entries(name).into_iter().find(|entry| entry.0 == key).expect(key).1
    }

    pub fn mount(&self, secret: &str, folder: &Path) {
        std::fs::create_dir_all(folder).unwrap();
        for (key, value) in self.secret_entries(secret) {
            std::fs::write(folder.join(key), value).unwrap();
        }
    }
}
