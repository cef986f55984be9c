//! Reading and ticking a task list, in each contestant's own terms.

use std::path::PathBuf;

use leasehold_authority::metadata::TICKET;
use leasehold_proto::oauth::AuthenticateRequest;
use leasehold_proto::oauth::ticket_service_client::TicketServiceClient;
use leasehold_proto::todo::todo_service_client::TodoServiceClient;
use leasehold_proto::todo::{ReadItemsRequest, SetDoneRequest};
use leasehold_runtime::Channel;
use serde_json::{Value, json};
use tonic::metadata::BinaryMetadataValue;
use uuid::Uuid;

use crate::doors::Door;
use crate::inputs::{self, Random};

pub enum Contestant {
    Filesystem(Door, PathBuf),
    McpVault(Door),
    Leasehold(Door),
    Grpc { oauth: Channel, todo: Channel, token: String },
}

/// One list as a contestant last saw it.
pub struct List {
    path: String,
    id: String,
    items: Vec<Item>,
    random: Random,
    ticket: Option<BinaryMetadataValue>,
}

struct Item {
    title: String,
    done: bool,
    handle: String,
}

impl Contestant {
    pub fn is_peer(&self) -> bool {
        matches!(self, Contestant::Filesystem(..) | Contestant::McpVault(_))
    }

    /// `reader` is a door to the same grant, from which Leasehold's contestants learn ids and refs.
    pub async fn open(&self, reader: &Door, path: &str, length: usize) -> List {
        let mut list = List {
            path: path.to_owned(),
            id: String::new(),
            items: Vec::new(),
            random: Random(1),
            ticket: None,
        };
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        if self.is_peer() {
            let content = self.read(&list).await;
            let ticked =
                content.lines().filter_map(|line| line.strip_prefix("- [")).map(|rest| rest.starts_with('x'));
            let items = inputs::titles(length).into_iter().zip(ticked);
            list.items = items.map(|(title, done)| Item { title, done, handle: String::new() }).collect();
        } else {
            let documents = reader.call("todo_list_documents", json!({})).await;
            list.id = text(
                &documents["documents"].as_array().unwrap().iter().find(|it| it["path"] == path).unwrap()["documentId"],
            );
            let mut cursor = Value::Null;
            while list.items.len() < length {
                let mut page = reader
                    .call("todo_read", json!({ "documentId": list.id, "limit": 1000, "cursor": cursor }))
                    .await;
                let item = |it: &Value| Item {
                    title: text(&it["title"]),
                    done: it["done"] == true,
                    handle: text(&it["ref"]),
                };
                list.items.extend(page["items"].as_array().unwrap().iter().map(item));
                cursor = page["nextCursor"].take();
            }
        }
        if let Contestant::Grpc { oauth, token, .. } = self {
            let request = AuthenticateRequest { token: token.clone(), workspace_id: None, wanted_uses: 1 };
            let reply = TicketServiceClient::new(oauth.clone()).authenticate(request).await.unwrap();
            list.ticket = Some(BinaryMetadataValue::from_bytes(&reply.get_ref().ticket));
        }
        assert_eq!(list.items.len(), length);
        list
    }

    /// Gets at least the first 100 items. A peer has no pages, so it gives the file, which is returned.
    pub async fn read(&self, list: &List) -> String {
        let content = |mut reply: Value| match reply["content"].take() {
            Value::String(content) => content,
            other => panic!("no content in {other}"),
        };
        let count = match self {
            Contestant::Filesystem(door, root) => {
                return content(door.call("read_text_file", json!({ "path": root.join(&list.path) })).await);
            }
            Contestant::McpVault(door) => {
                let reply = door.call("read_note", json!({ "path": list.path })).await;
                return content(serde_json::from_str(reply.as_str().unwrap()).unwrap());
            }
            Contestant::Leasehold(door) => {
                door.call("todo_read", json!({ "documentId": list.id })).await["items"]
                    .as_array()
                    .unwrap()
                    .len()
            }
            Contestant::Grpc { todo, .. } => {
                let request =
                    list.ticketed(ReadItemsRequest { document_id: list.id.clone(), ..Default::default() });
                TodoServiceClient::new(todo.clone()).read_items(request).await.unwrap().get_ref().items.len()
            }
        };
        assert_eq!(count, list.items.len().min(100));
        String::new()
    }

    /// Ticks or unticks an item chosen at random.
    pub async fn tick(&self, list: &mut List) {
        let index = list.random.below(list.items.len());
        let Item { title, done, handle } = &list.items[index];
        let line = |done: bool| format!("- [{}] {title}", if done { 'x' } else { ' ' });
        let (done, key) = (!done, Uuid::new_v4().to_string());
        let handle = match self {
            Contestant::Filesystem(door, root) => {
                let edits = json!([{ "oldText": line(!done), "newText": line(done) }]);
                door.call("edit_file", json!({ "path": root.join(&list.path), "edits": edits })).await;
                String::new()
            }
            Contestant::McpVault(door) => {
                door.call(
                    "patch_note",
                    json!({ "path": list.path, "oldString": line(!done), "newString": line(done) }),
                )
                .await;
                String::new()
            }
            Contestant::Leasehold(door) => {
                let arguments =
                    json!({ "documentId": list.id, "idempotencyKey": key, "item": handle, "done": done });
                let reply = door.call("todo_set_done", arguments).await;
                assert_eq!(reply["changed"], true);
                reply["item"]["ref"].as_str().unwrap().to_owned()
            }
            Contestant::Grpc { todo, .. } => {
                let (document_id, item) = (list.id.clone(), handle.clone());
                let request =
                    SetDoneRequest { document_id, idempotency_key: key, expected_revision: None, item, done };
                let reply = TodoServiceClient::new(todo.clone())
                    .set_done(list.ticketed(request))
                    .await
                    .unwrap()
                    .into_inner();
                assert!(reply.changed);
                reply.item.unwrap().r#ref
            }
        };
        (list.items[index].done, list.items[index].handle) = (done, handle);
    }
}

impl List {
    fn ticketed<T>(&self, message: T) -> tonic::Request<T> {
        let mut request = tonic::Request::new(message);
        request.metadata_mut().insert_bin(TICKET, self.ticket.clone().unwrap());
        request
    }
}
