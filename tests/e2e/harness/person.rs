//! Someone at a terminal: their secrets, their client state and a folder to sync.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use leasehold_crypto::{Keyring, PassphraseKeys};

use super::{Api, Connection, Reply, Value, fails, json, leasehold, succeeds, unique};

pub struct Person {
    pub url: String,
    pub email: String,
    pub password: String,
    pub passphrase: String,
    pub user_id: String,
    pub workspace_id: String,
    pub recovery_code: String,
    pub home: PathBuf,
    pub folder: PathBuf,
    /// The last derivation, which is slow on purpose.
    keys: OnceLock<(String, [[u8; 32]; 3])>,
}

impl Person {
    pub fn new(url: &str, root: &Path) -> Person {
        std::fs::create_dir_all(root.join("notes")).unwrap();
        Person {
            url: url.to_owned(),
            email: format!("{}@example.org", unique("person")),
            password: unique("password"),
            passphrase: unique("passphrase"),
            user_id: String::new(),
            workspace_id: String::new(),
            recovery_code: String::new(),
            home: root.join("home"),
            folder: root.join("notes"),
            keys: OnceLock::new(),
        }
    }

    #[track_caller]
    pub fn init(&mut self, setup_code: &str) {
        self.become_account(self.json(&["init", "--email", &self.email, "--setup-code", setup_code]));
    }

    #[track_caller]
    pub fn join(&mut self, invite_code: &str) {
        let mut join = self.command(&["join", "--email", &self.email, "--json"]);
        let joined = succeeds(join.env("LEASEHOLD_INVITE_CODE", invite_code));
        self.become_account(serde_json::from_str(&joined).unwrap());
    }

    fn become_account(&mut self, account: Value) {
        [self.user_id, self.workspace_id, self.recovery_code] =
            ["userId", "workspaceId", "recoveryCode"].map(|name| text(&account, name));
    }

    /// The same person signed in on another machine, with an empty folder.
    pub fn device(&self) -> Person {
        let device = Person {
            email: self.email.clone(),
            password: self.password.clone(),
            passphrase: self.passphrase.clone(),
            user_id: self.user_id.clone(),
            workspace_id: self.workspace_id.clone(),
            keys: self.keys.clone(),
            ..Person::new(&self.url, &self.home.with_file_name(unique("device")))
        };
        device.login();
        device
    }

    #[track_caller]
    pub fn login(&self) {
        self.ok(&["login", "--email", &self.email]);
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = leasehold(arguments);
        command.env("LEASEHOLD_URL", &self.url).env("LEASEHOLD_HOME", &self.home);
        command.env("LEASEHOLD_PASSWORD", &self.password).env("LEASEHOLD_PASSPHRASE", &self.passphrase);
        command
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        succeeds(&mut self.command(arguments))
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&succeeds(self.command(arguments).arg("--json"))).unwrap()
    }

    /// The standard error of a command that must fail.
    #[track_caller]
    pub fn fails(&self, arguments: &[&str]) -> String {
        fails(&mut self.command(arguments))
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let file = self.folder.join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.folder.join(path)).expect(path)
    }

    /// Syncs the folder once, and gives the report.
    #[track_caller]
    pub fn sync(&self) -> Value {
        self.json(&["sync", self.folder.to_str().unwrap()])
    }

    /// A client with the session that the command line holds.
    pub fn session(&self) -> Api {
        let state = serde_json::from_slice(&std::fs::read(self.home.join("session.json")).unwrap()).unwrap();
        Api::new(&self.url).bearer(&text(&state, "token"))
    }

    /// A client with a new personal token.
    #[track_caller]
    pub fn token(&self, scopes: &[&str]) -> Api {
        let scopes = scopes.iter().flat_map(|scope| ["--scope", scope]);
        let token = self.json(&["token", "create"].into_iter().chain(scopes).collect::<Vec<_>>());
        Api::new(&self.url).bearer(&text(&token, "token"))
    }

    /// `leasehold connect ...`.
    #[track_caller]
    pub fn connect(&self, arguments: &[&str]) -> Connection {
        let made = self.json(&[&["connect"], arguments].concat());
        let [grant_id, token, mcp_url] = ["grantId", "token", "mcpUrl"].map(|name| text(&made, name));
        Connection { api: Api::new(&self.url).bearer(&token), grant_id, token, mcp_url }
    }

    /// The path of an Automation API route in this person's workspace.
    pub fn automation(&self, route: &str) -> String {
        format!("/api/v1/automation/workspaces/{}/{route}", self.workspace_id)
    }

    /// Creates a document on the server through `keyed`, which holds a key session.
    #[track_caller]
    pub fn create(&self, keyed: &Api, path: &str, content: &str) -> Reply {
        let route = self.automation(&format!("documents?path={path}"));
        keyed.with("idempotency-key", &unique("key")).put(&route, json!({ "content": content }))
    }

    /// A copy of `api` that holds a new key session.
    #[track_caller]
    pub fn keyed(&self, api: &Api) -> Api {
        let mut body = self.keys_json();
        body["workspaceId"] = json!(self.workspace_id);
        api.with(
            "x-key-session",
            &text(&api.post("/api/v1/automation/key-sessions", body).ok(), "keySessionId"),
        )
    }

    /// The three keys, as the routes that open a lease take them.
    pub fn keys_json(&self) -> Value {
        let [encryption, hmac, path] = self.keys().expose_parts().map(|key| STANDARD.encode(key));
        json!({ "encryptionKeyB64": encryption, "hmacKeyB64": hmac, "pathKeyB64": path })
    }

    pub fn keyring(&self) -> Keyring {
        let wrapped = STANDARD.decode(text(&self.wrapping(), "wrappedKeyring")).unwrap();
        Keyring::unwrap(&self.keys().wrapping_key(), self.workspace_id.parse().unwrap(), &wrapped).unwrap()
    }

    fn wrapping(&self) -> Value {
        self.session().get(&self.automation("keyring")).ok()
    }

    fn keys(&self) -> PassphraseKeys {
        let derive = || {
            let wrapping = self.wrapping();
            let salt = hex::decode(text(&wrapping, "encryptionSalt")).unwrap();
            PassphraseKeys::derive(&self.passphrase, &salt, wrapping["iterations"].as_u64().unwrap() as u32)
                .unwrap()
        };
        let (passphrase, keys) =
            self.keys.get_or_init(|| (self.passphrase.clone(), *derive().expose_parts()));
        if *passphrase == self.passphrase { PassphraseKeys::from_parts(keys.each_ref()) } else { derive() }
    }
}

#[track_caller]
fn text(object: &Value, name: &str) -> String {
    assert!(object[name].is_string(), "no {name} in {object}");
    object[name].as_str().unwrap().to_owned()
}
