//! Traces, metrics and logs, read as a collector and Prometheus would read them.

use std::sync::{Arc, Mutex};

use prost::Message;

use crate::harness::*;

const TRACE_ID: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const CALLER_SPAN: &str = "00f067aa0ba902b7";

/// OTLP nests its spans three deep: in an export's field 1, a resource's field 2 and a scope's field 2.
#[derive(Message)]
struct Export {
    #[prost(message, repeated, tag = 1)]
    resources: Vec<ResourceSpans>,
}

#[derive(Message)]
struct ResourceSpans {
    #[prost(message, repeated, tag = 2)]
    scopes: Vec<ScopeSpans>,
}

#[derive(Message)]
struct ScopeSpans {
    #[prost(message, repeated, tag = 2)]
    spans: Vec<Span>,
}

#[derive(Message)]
struct Span {
    #[prost(bytes, tag = 1)]
    trace_id: Vec<u8>,
    #[prost(bytes, tag = 2)]
    id: Vec<u8>,
    #[prost(bytes, tag = 4)]
    parent_id: Vec<u8>,
    #[prost(string, tag = 5)]
    name: String,
}

struct Collector {
    url: String,
    /// Protobuf messages that are joined end to end decode as one.
    received: Arc<Mutex<Vec<u8>>>,
}

impl Collector {
    fn start() -> Collector {
        let received = Arc::new(Mutex::new(Vec::new()));
        let sink = received.clone();
        let keep = async move |body: axum::body::Bytes| sink.lock().unwrap().extend(body);
        let router = axum::Router::new().route("/v1/traces", axum::routing::post(keep));
        block_on(async {
            let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
            let url = format!("http://{}", listener.local_addr().unwrap());
            tokio::spawn(axum::serve(listener, router).into_future());
            Collector { url, received }
        })
    }

    /// Each span of the trace as the names from the caller down to it.
    fn paths(&self) -> Vec<String> {
        let export = Export::decode(&self.received.lock().unwrap()[..]).unwrap();
        let spans =
            export.resources.into_iter().flat_map(|resource| resource.scopes).flat_map(|scope| scope.spans);
        let spans: Vec<_> = spans.filter(|span| hex::encode(&span.trace_id) == TRACE_ID).collect();
        fn path(span: &Span, spans: &[Span]) -> String {
            let above = match spans.iter().find(|parent| parent.id == span.parent_id) {
                Some(parent) => path(parent, spans),
                None => hex::encode(&span.parent_id),
            };
            format!("{above} > {}", span.name)
        }
        spans.iter().map(|span| path(span, &spans)).collect()
    }
}

#[test]
fn one_trace_follows_a_call_and_no_signal_holds_a_secret() {
    let (collector, address) = (Collector::start(), own_address());
    let stack = Stack::private_with(&[
        ("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url),
        ("OTEL_BSP_SCHEDULE_DELAY", "50"),
        ("LEASEHOLD_METRICS_LISTEN", &format!("{address}:{METRICS_PORT}")),
    ]);
    let person = stack.person();
    let mut list = LentList::new(&person);
    let automation = person.keyed(&person.token(&["documents:read"]));
    automation.get(&person.automation(&format!("documents/content?path={LIST_PATH}"))).ok();
    automation.get("/plans/move.md").refused(404, "NOT_FOUND");

    // A new token has no cached ticket, so its first call goes to oauth too.
    list.connection = person.connect(&["todo", LIST_PATH, "--write"]);
    list.connection.api = list.connection.api.with("traceparent", &format!("00-{TRACE_ID}-{CALLER_SPAN}-01"));
    let reply = list.add("Forward the post");
    reply.ok();

    let metrics: Vec<_> = (METRICS_PORT..METRICS_PORT + 5)
        .map(|port| Api::new(&format!("http://{address}:{port}")).get("/metrics").text())
        .collect();
    let counted = "_count{operation=\"/leasehold.todo.v1.TodoService/CreateItem\",status=\"Ok\"} 1\n";
    assert!(metrics[3].contains(counted), "{}", metrics[3]);
    assert_eq!(stack.api().get("/metrics").status, 404);

    // Stopping sends the last spans.
    assert!(stack.stop().success());
    let paths = collector.paths();
    assert!(
        paths.iter().all(|path| path.starts_with(&format!("{CALLER_SPAN} > POST /api/v1/kanban/todo/"))),
        "{paths:#?}"
    );
    for hop in [
        "TicketService/Authenticate > ",
        "TodoService/CreateItem > leasehold.keyvault.v1.CipherService/",
        "TodoService/CreateItem > SELECT",
    ] {
        assert!(paths.iter().any(|path| path.contains(hop)), "no {hop} in {paths:#?}");
    }
    let traces = String::from_utf8_lossy(&collector.received.lock().unwrap()).into_owned();
    assert!(paths.iter().any(|path| path.contains("CreateItem > ") && path.contains("commit")), "{paths:#?}");

    let logs = stack.logs();
    let lines = logs
        .lines()
        .filter(|line| line.starts_with('{'))
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let lines: Vec<_> =
        lines.filter(|line| line["request_id"] == reply.header("x-request-id").unwrap()).collect();
    assert!(lines.iter().all(|line| line["trace_id"] == TRACE_ID), "{lines:#?}");
    for service in ["gateway", "oauth", "todo", "keyvault"] {
        assert!(lines.iter().any(|line| line["service"] == service), "{service} is not in {lines:#?}");
    }

    let keys = person.keys_json();
    let secrets = [
        "move.md",
        "Book the van",
        "Forward the post",
        &list.connection.token,
        automation.token(),
        &person.password,
    ];
    for secret in secrets.into_iter().chain(keys.as_object().unwrap().values().filter_map(Value::as_str)) {
        for (signal, text) in [("traces", &traces), ("logs", &logs), ("metrics", &metrics.concat())] {
            assert!(!text.contains(secret), "the {signal} hold {secret}");
        }
    }
}
