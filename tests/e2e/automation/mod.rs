//! The Automation API's documents, through a personal token and a key session.

mod changes;
mod gates;
mod history;
mod idempotency;
mod opaque;
mod paths;
mod reading;
mod runs;
mod writing;

use crate::harness::*;

/// A workspace, and a script that may read and write its documents.
struct Script {
    person: Person,
    api: Api,
}

impl Script {
    fn new() -> Script {
        let person = Stack::shared().person();
        Script { api: person.keyed(&person.token(&["documents:read", "documents:write"])), person }
    }

    fn url(&self, route: &str, query: &[(&str, &str)]) -> String {
        let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
        self.person.automation(&format!("{route}?{query}"))
    }

    fn get(&self, route: &str, query: &[(&str, &str)]) -> Reply {
        self.api.get(&self.url(route, query))
    }

    /// A client whose next write has a key of its own.
    fn once(&self) -> Api {
        self.api.with("idempotency-key", &unique("key"))
    }

    fn document_url(&self, path: &str, version: Option<i64>) -> String {
        let version = version.map(|version| version.to_string());
        let query: Vec<_> = [("path", path)]
            .into_iter()
            .chain(version.as_deref().map(|it| ("expectedVersion", it)))
            .collect();
        self.url("documents", &query)
    }

    fn put(&self, path: &str, version: Option<i64>, content: &str) -> Reply {
        self.once().put(&self.document_url(path, version), json!({ "content": content }))
    }

    fn delete(&self, path: &str, version: i64) -> Reply {
        self.once().delete(&self.document_url(path, Some(version)))
    }

    fn rename(&self, from: &str, to: &str, version: i64) -> Reply {
        self.once().post(
            &self.url("documents/move", &[]),
            json!({ "fromPath": from, "toPath": to, "expectedVersion": version }),
        )
    }

    fn edit(&self, path: &str, edits: Value) -> Reply {
        self.once().post(&self.url("documents/edit", &[]), json!({ "path": path, "edits": edits }))
    }

    #[track_caller]
    fn text(&self, path: &str) -> String {
        self.get("documents/content", &[("path", path)]).ok()["content"].as_str().unwrap().to_owned()
    }
}

/// One field of each entry of a JSON array.
fn column(entries: &Value, field: &str) -> Value {
    entries.as_array().unwrap().iter().map(|entry| entry[field].clone()).collect()
}
