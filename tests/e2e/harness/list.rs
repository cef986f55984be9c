//! A TODO list that has been lent to an agent, for tests whose subject is something else.

use super::{Api, Connection, Person, Reply, Value, json, unique};

pub const LIST_PATH: &str = "plans/move.md";

#[derive(Clone)]
pub struct LentList {
    pub connection: Connection,
    pub document_id: String,
}

impl LentList {
    /// Syncs a list with one item, "Book the van", and connects to it for writing.
    pub fn new(person: &Person) -> LentList {
        person.write(LIST_PATH, "- [ ] Book the van\n");
        person.sync();
        let connection = person.connect(&["todo", LIST_PATH, "--write"]);
        LentList { document_id: connection.document_id(), connection }
    }

    /// The same list, through another gateway.
    pub fn at(&self, url: &str) -> LentList {
        let mut list = self.clone();
        list.connection.api = Api::new(url).bearer(&self.connection.token);
        list
    }

    pub fn read(&self) -> Reply {
        self.connection.tool("todo_read", json!({ "documentId": self.document_id, "limit": 1000 }))
    }

    /// The arguments of `todo_create_item`, with a new idempotency key.
    pub fn creation(&self, title: &str) -> Value {
        json!({ "documentId": self.document_id, "idempotencyKey": unique("key"), "title": title })
    }

    pub fn add(&self, title: &str) -> Reply {
        self.connection.tool("todo_create_item", self.creation(title))
    }

    #[track_caller]
    pub fn titles(&self) -> Vec<String> {
        let list = self.read().ok();
        list["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|item| item["title"].as_str().unwrap().to_owned())
            .collect()
    }
}
