//! Two replicas of every service, on one database.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use crate::harness::*;

const PORT: u16 = 7484;
const REQUESTS: &str = "leasehold_request_duration_seconds_count";

struct Cluster {
    replicas: BTreeMap<&'static str, [Host; 2]>,
    gateways: [String; 2],
    /// Lends its certificates and its database. Its own services are never called.
    stack: Stack,
}

impl Cluster {
    /// Starts all but the second todo, which the others are told of and must find later.
    fn start() -> Cluster {
        let stack = Stack::private();
        let addresses =
            BTreeMap::from(Peer::SERVICES.map(|service| (service.name(), [own_address(), own_address()])));
        let gateways = addresses["gateway"].each_ref().map(|address| format!("http://{address}:{PORT}"));
        let host = |service: Peer, replica: usize| {
            let mut host = stack.host(service, &addresses[service.name()][replica], PORT);
            host.command.args(["--replica", &replica.to_string()]).env("LEASEHOLD_PUBLIC_URL", &gateways[0]);
            for (name, [first, second]) in &addresses {
                host.command.env(
                    format!("LEASEHOLD_{}_HOSTS", name.to_uppercase()),
                    format!("{first}:{PORT},{second}:{PORT}"),
                );
            }
            if (service, replica) != (Peer::Todo, 1) {
                host.start();
            }
            host
        };
        let replicas =
            Peer::SERVICES.map(|service| (service.name(), [host(service, 0), host(service, 1)])).into();
        Cluster { replicas, gateways, stack }
    }

    fn host(&mut self, service: &str, replica: usize) -> &mut Host {
        &mut self.replicas.get_mut(service).unwrap()[replica]
    }

    fn person(&self) -> Person {
        self.stack.person_at(&self.gateways[0])
    }
}

/// The stages share one cluster, since starting it is most of their cost.
#[test]
fn two_replicas_of_every_service_act_as_one() {
    let mut cluster = Cluster::start();
    let person = cluster.person();
    let list = LentList::new(&person);
    let lists = cluster.gateways.each_ref().map(|url| list.at(url));
    callers_find_a_new_replica(&mut cluster, &lists);
    no_cache_is_stale(&cluster, &person, &lists);
    a_rolling_restart_fails_no_retried_request(&mut cluster, &lists);
    losing_a_keyvault_locks_only_its_leases(&mut cluster, &person);
    a_revocation_reaches_every_replica_at_once(&person, &lists);
}

fn callers_find_a_new_replica(cluster: &mut Cluster, lists: &[LentList; 2]) {
    cluster.host("todo", 1).start();
    for list in lists {
        let served_before = cluster.host("todo", 1).metric(REQUESTS, "ReadItems");
        eventually("the gateway calls the new todo", || {
            list.read().ok();
            cluster.host("todo", 1).metric(REQUESTS, "ReadItems") > served_before
        });
    }
    let served = |cluster: &Cluster| {
        cluster.replicas["todo"].each_ref().map(|todo| todo.metric(REQUESTS, "ReadItems"))
    };
    let before = served(cluster);
    for _ in 0..20 {
        lists[0].read().ok();
    }
    assert_eq!(served(cluster), before.map(|count| count + 10.0));
}

/// Each write demands the revision that the one before left, whichever replicas served the two.
fn no_cache_is_stale(cluster: &Cluster, person: &Person, lists: &[LentList; 2]) {
    let automation = person.keyed(&person.token(&["documents:read", "documents:write"]));
    let content = person.automation(&format!("documents/content?path={LIST_PATH}"));
    let mut revision = lists[0].read().ok()["revision"].clone();
    for round in 0..12 {
        let (title, writer) = (format!("Box {round}"), &lists[round % 2]);
        let mut creation = writer.creation(&title);
        creation["expectedRevision"] = revision;
        revision = writer.connection.tool("todo_create_item", creation.clone()).ok()["revision"].clone();
        let replay = lists[1 - round % 2].connection.tool("todo_create_item", creation).ok();
        assert_eq!((&replay["replayed"], &replay["revision"]), (&json!(true), &revision));
        // A varying number of reads shifts which replica the next call lands on.
        for read in 0..=round % 3 {
            assert_eq!(lists[read % 2].read().ok()["revision"], revision);
            let docs = Api { url: cluster.gateways[read % 2].clone(), ..automation.clone() };
            assert!(docs.get(&content).ok()["content"].as_str().unwrap().contains(&title));
        }
    }
    for service in ["oauth", "docs", "todo"] {
        for replica in &cluster.replicas[service] {
            assert!(replica.metric(REQUESTS, "/leasehold.") > 0.0, "a replica of {service} served nothing");
        }
    }
}

fn a_rolling_restart_fails_no_retried_request(cluster: &mut Cluster, lists: &[LentList; 2]) {
    const MOST_WRITES: usize = 900;
    let mut expected = lists[0].titles();
    let (restarted, written) = (AtomicBool::new(false), AtomicUsize::new(0));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for count in (1..=MOST_WRITES).take_while(|_| !restarted.load(Ordering::Relaxed)) {
                add_with_retries(lists, &format!("Crate {count}"));
                written.store(count, Ordering::Relaxed);
                std::thread::sleep(std::time::Duration::from_millis(20));
            }
        });
        for service in ["oauth", "docs", "todo", "gateway"] {
            for replica in 0..2 {
                cluster.host(service, replica).stop();
                let awaited = MOST_WRITES.min(written.load(Ordering::Relaxed) + 3);
                eventually("writes go on", || written.load(Ordering::Relaxed) >= awaited);
                cluster.host(service, replica).start();
            }
        }
        restarted.store(true, Ordering::Relaxed);
    });
    expected.extend((1..=written.into_inner()).map(|count| format!("Crate {count}")));
    assert_eq!(lists[1].titles(), expected);
}

/// What a load balancer and a careful client do between them.
fn add_with_retries(lists: &[LentList; 2], title: &str) {
    let creation = lists[0].creation(title);
    for LentList { connection, .. } in lists.iter().cycle().take(6) {
        let request = connection.api.request(Method::POST, &connection.tool_path("todo_create_item"));
        match connection.api.try_send(request.json(&creation)) {
            Ok(reply) if reply.status < 300 => return,
            Ok(reply) => assert_eq!(reply.json()["retryable"], true, "{reply:?}"),
            Err(_) => {}
        }
    }
    panic!("six tries did not add {title}");
}

fn losing_a_keyvault_locks_only_its_leases(cluster: &mut Cluster, person: &Person) {
    let replica_of = |list: &LentList| -> usize {
        let grant = &list.connection.grant_id;
        let sql = format!("SELECT get_byte(uuid_send(lease_id), 1) FROM oauth.grants WHERE id = '{grant}'");
        cluster.stack.sql_one(&sql).parse().unwrap()
    };
    let document_id = LentList::new(person).document_id;
    let mut by_replica = [None, None];
    eventually("each keyvault holds a lease", || {
        let list =
            LentList { connection: person.connect(&["todo", LIST_PATH]), document_id: document_id.clone() };
        list.read().ok();
        let replica = replica_of(&list);
        by_replica[replica] = Some(list);
        by_replica.iter().all(Option::is_some)
    });
    let [kept, lost] = by_replica.map(Option::unwrap);

    cluster.host("keyvault", 1).kill();
    kept.read().ok();
    assert!(matches!(lost.read().status, 423 | 503));
    for gateway in &cluster.gateways {
        assert_eq!(Api::new(gateway).get("/readyz").status, 200);
    }
    // Its owner need not wait for the replica to come back.
    for _ in 0..2 {
        person.ok(&["unlock", &lost.connection.grant_id]);
        lost.read().ok();
    }

    cluster.host("keyvault", 1).start();
    kept.read().ok();
}

fn a_revocation_reaches_every_replica_at_once(person: &Person, lists: &[LentList; 2]) {
    let through_every_replica = || lists.iter().flat_map(|list| [list.read(), list.read()]);
    person.ok(&["unlock", &lists[0].connection.grant_id]);
    assert!(through_every_replica().all(|reply| reply.status == 200));
    person.ok(&["revoke", &lists[0].connection.grant_id]);
    assert!(through_every_replica().all(|reply| reply.status == 401));
}
