//! Real processes, started from the installed manifests' own arguments, environment and Secrets.
//!
//! Only what a cluster supplies is replaced: a pod's address, a Service's DNS name, a volume's path, and
//! the Postgres image, whose user and database are made on a stack's server.

use std::collections::BTreeMap;
use std::process::Command;

use tempfile::TempDir;

use super::api_server::{ApiServer, NAMESPACE};
use crate::harness::*;

pub struct Pods<'a> {
    server: &'a ApiServer,
    /// `NAME:PORT` as a pod would dial it, and the addresses that would reach.
    names: BTreeMap<String, Vec<String>>,
    hosts: Vec<Host>,
    pub folder: TempDir,
    database: Stack,
}

struct Pod {
    name: String,
    index: usize,
    address: String,
    template: Value,
}

fn each(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

impl<'a> Pods<'a> {
    pub fn start(server: &'a ApiServer, gateway_address: &str) -> Pods<'a> {
        let mut planned = Vec::new();
        for workload in server.list("deployments,statefulsets") {
            let name = text(&workload["metadata"]["name"]);
            for index in 0..workload["spec"]["replicas"].as_u64().unwrap() as usize {
                let address =
                    if name.ends_with("gateway") { gateway_address.to_owned() } else { own_address() };
                planned.push(Pod {
                    name: format!("{name}-{index}"),
                    index,
                    address,
                    template: workload["spec"]["template"].clone(),
                });
            }
        }
        let (folder, names) = (tempfile::tempdir().unwrap(), dns_names(server, &planned));
        let mut pods = Pods { server, names, hosts: Vec::new(), folder, database: Stack::private() };
        let postgres = planned.iter().position(|pod| pod.name.contains("postgres")).unwrap();
        pods.stand_in_for_postgres(&planned.remove(postgres));

        let [migration] = &server.list("jobs")[..] else { panic!("an upgrade replaces the migration job") };
        pods.run_to_completion(&migration["spec"]["template"]);
        for pod in &planned {
            let spec = &pod.template["spec"];
            for container in each(&spec["initContainers"]) {
                succeeds(&mut pods.command(pod, container));
            }
            let container = &spec["containers"][0];
            let mut command = pods.command(pod, container);
            command.env("LEASEHOLD_DRAIN_DELAY", "0s");
            let mut host =
                Host::new(&pod.address, command, pods.folder.path().join(format!("{}.log", pod.name)));
            host.start();
            for probe in ["readinessProbe", "livenessProbe"] {
                let probe = &container[probe]["httpGet"];
                let url = format!("http://{}:{}", pod.address, port(&pod.template, &probe["port"]));
                assert_eq!(Api::new(&url).get(text(&probe["path"])).status, 200);
            }
            pods.hosts.push(host);
        }
        pods
    }

    fn stand_in_for_postgres(&self, pod: &Pod) {
        let settings = self.environment(pod, &pod.template["spec"]["containers"][0]);
        self.database.sql(&format!("CREATE DATABASE {}", settings["POSTGRES_DB"]));
        self.database.sql(&format!("ALTER ROLE postgres PASSWORD '{}'", settings["POSTGRES_PASSWORD"]));
    }

    pub fn run_to_completion(&self, template: &Value) {
        let pod = Pod { name: unique("job"), index: 0, address: own_address(), template: template.clone() };
        succeeds(&mut self.command(&pod, &template["spec"]["containers"][0]));
    }

    /// `setting` with each Service's name replaced by its addresses.
    pub fn resolve(&self, setting: &str) -> String {
        let mut names: Vec<_> = self.names.iter().collect();
        // A pod's name ends in its Service's.
        names.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
        names.into_iter().fold(setting.to_owned(), |setting, (name, addresses)| {
            setting.replace(name, &addresses.join(","))
        })
    }

    fn environment(&self, pod: &Pod, container: &Value) -> BTreeMap<String, String> {
        let value = |variable: &Value| {
            let (secret, field) =
                (&variable["valueFrom"]["secretKeyRef"], &variable["valueFrom"]["fieldRef"]);
            if secret.is_object() {
                self.server.secret(text(&secret["name"]), text(&secret["key"]))
            } else if field.is_object() {
                assert_eq!(field["fieldPath"], "metadata.labels['apps.kubernetes.io/pod-index']");
                pod.index.to_string()
            } else {
                self.resolve(text(&variable["value"])).replace("0.0.0.0", &pod.address)
            }
        };
        each(&container["env"])
            .map(|variable| (text(&variable["name"]).to_owned(), value(variable)))
            .collect()
    }

    fn command(&self, pod: &Pod, container: &Value) -> Command {
        let mut settings = self.environment(pod, container);
        for mount in each(&container["volumeMounts"]) {
            let volume = each(&pod.template["spec"]["volumes"])
                .find(|volume| volume["name"] == mount["name"])
                .unwrap();
            let folder = self.folder.path().join(&pod.name).join(text(&mount["name"]));
            self.server.mount(text(&volume["secret"]["secretName"]), &folder);
            for value in settings.values_mut() {
                *value = value.replace(text(&mount["mountPath"]), folder.to_str().unwrap());
            }
        }
        if let Some(url) = settings.get_mut("LEASEHOLD_DATABASE_URL") {
            assert!(url.starts_with("postgres://127."), "{url} names no Service");
            let socket =
                std::fs::read_link(self.database.data_dir.join("socket")).expect("a private Postgres");
            url.push_str(&format!("&host={}", socket.display()));
        }
        let mut command = leasehold(&[]);
        command.args(each(&container["args"]).map(|argument| self.resolve(text(argument)))).envs(settings);
        command
    }
}

fn port(template: &Value, name: &Value) -> Value {
    let mut ports = each(&template["spec"]["containers"][0]["ports"]);
    ports.find(|port| port["name"] == *name).expect("a named port")["containerPort"].clone()
}

fn dns_names(server: &ApiServer, pods: &[Pod]) -> BTreeMap<String, Vec<String>> {
    let mut names = BTreeMap::<_, Vec<_>>::new();
    for service in server.list("services") {
        let (spec, name) = (&service["spec"], text(&service["metadata"]["name"]));
        for pod in pods.iter().filter(|pod| pod.template["metadata"]["labels"] == spec["selector"]) {
            for exposed in each(&spec["ports"]) {
                let name = format!("{name}.{NAMESPACE}.svc:{}", exposed["port"]);
                let address = format!("{}:{}", pod.address, port(&pod.template, &exposed["targetPort"]));
                names.insert(format!("{}.{name}", pod.name), vec![address.clone()]);
                names.entry(name).or_default().push(address);
            }
        }
    }
    names
}
