//! Remote OAuth, played by hand from both sides: the client's and the person's browser's.

mod authorize;
mod clients;
mod tokens;

use std::collections::HashMap;
use std::sync::LazyLock;

use url::Url;

use crate::harness::*;

const TODO: &str = "/api/v1/kanban/todo/mcp";
const KANBAN: &str = "/api/v1/kanban/mcp";
const WORKSPACE: &str = "/api/v1/workspace/mcp";
pub const REDIRECT: &str = "https://agent.test/callback";
/// The example pair of RFC 7636.
pub const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
pub const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";

type Pairs<'a> = &'a [(&'a str, &'a str)];

/// A person with a TODO list, and that list as the selection route describes it.
static OWNER: LazyLock<(Person, Value)> = LazyLock::new(|| {
    let person = Stack::shared().person();
    let keyed = person.keyed(&person.session());
    person.write("move.md", "- [ ] Book the van\n");
    person.sync();
    let selection = keyed.post("/oauth/todo/selection", json!({"paths": ["move.md"]}));
    (person, selection.ok()["documents"].take())
});

struct Client {
    api: Api,
    id: String,
}

/// A consent page that is open in a browser.
struct Page {
    handle: String,
    cookie: String,
}

impl Client {
    fn new() -> Client {
        Client::register(json!({"client_name": "Agent", "redirect_uris": [REDIRECT]}))
    }

    fn register(metadata: Value) -> Client {
        let api = Stack::shared().api();
        let id = text(&api.post("/oauth/register", metadata).expect(201)["client_id"]);
        Client { api, id }
    }

    /// A sound request for the TODO tools, but for `changes`. An empty value leaves a parameter out.
    fn authorize(&self, changes: Pairs) -> Reply {
        let resource = format!("{}{TODO}", self.api.url);
        let sound = [
            ("response_type", "code"),
            ("client_id", &self.id),
            ("redirect_uri", REDIRECT),
            ("state", "a b&c"),
            ("code_challenge", CHALLENGE),
            ("code_challenge_method", "S256"),
            ("resource", &resource),
        ];
        self.api.send(self.api.request(Method::GET, "/oauth/authorize").query(&changed(&sound, changes)))
    }

    /// The OAuth error that the client is sent back with, and its description.
    #[track_caller]
    fn refusal(&self, changes: Pairs) -> (String, String) {
        let mut answer = query(self.authorize(changes).header("location").unwrap());
        assert_eq!((answer["state"].as_str(), &answer["iss"]), ("a b&c", &self.api.url));
        (answer.remove("error").unwrap(), answer.remove("error_description").unwrap())
    }

    #[track_caller]
    fn page(&self, changes: Pairs) -> Page {
        let reply = self.authorize(changes);
        assert_eq!(reply.status, 303, "{reply:?}");
        let location = reply.header("location").unwrap();
        Page {
            handle: query(location).remove("handle").expect(location),
            cookie: reply.header("set-cookie").unwrap().split(';').next().unwrap().to_owned(),
        }
    }

    fn post(&self, path: &str, form: Pairs) -> Reply {
        self.api.send(self.api.request(Method::POST, path).form(&changed(&[("client_id", &self.id)], form)))
    }

    fn redeem(&self, code: &str, changes: Pairs) -> Reply {
        let sound = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", VERIFIER),
            ("redirect_uri", REDIRECT),
        ];
        self.post("/oauth/token", &changed(&sound, changes))
    }

    fn refresh(&self, tokens: &Value, changes: Pairs) -> Reply {
        let sound =
            [("grant_type", "refresh_token"), ("refresh_token", tokens["refresh_token"].as_str().unwrap())];
        self.post("/oauth/token", &changed(&sound, changes))
    }

    /// The whole flow, for a TODO grant: its id and its tokens.
    fn connect(&self, write: bool) -> (String, Value) {
        let (grant, code) = self.page(&[]).allow(write);
        (grant, self.redeem(&code, &[]).ok())
    }

    fn agent(&self, tokens: &Value, resource: &str) -> Connection {
        let token = text(&tokens["access_token"]);
        let mcp_url = format!("{}{resource}", self.api.url);
        Connection { api: self.api.bearer(&token), token, mcp_url, grant_id: String::new() }
    }

    fn is_live(&self, tokens: &Value) -> bool {
        let status = self.agent(tokens, TODO).mcp("tools/list", json!({})).status;
        assert!([200, 401].contains(&status));
        status == 200
    }
}

impl Page {
    fn browser(&self) -> Api {
        OWNER.0.session().with("cookie", &self.cookie)
    }

    fn describe(&self) -> Reply {
        self.browser().get(&format!("/oauth/consent?handle={}", self.handle))
    }

    fn approve(&self, mut choices: Value) -> Reply {
        choices["handle"] = json!(self.handle);
        self.browser().post("/oauth/consent", choices)
    }

    /// Grants the TODO list, and gives the grant's id and the code.
    #[track_caller]
    fn allow(&self, write: bool) -> (String, String) {
        granted(&self.approve(json!({"documents": OWNER.1, "write": write})).ok())
    }

    fn deny(&self) -> Reply {
        self.browser().post("/oauth/consent/deny", json!({"handle": self.handle}))
    }
}

fn granted(approval: &Value) -> (String, String) {
    (text(&approval["connection"]["grantId"]), query(&text(&approval["redirectTo"])).remove("code").unwrap())
}

fn unlock(grant: &str) {
    OWNER.0.session().post(&format!("/api/v1/connections/{grant}/unlock"), OWNER.0.keys_json()).ok();
}

fn is_listed(grant: &str) -> bool {
    OWNER.0.session().get("/api/v1/connections").text().contains(grant)
}

fn changed<'a>(sound: Pairs<'a>, changes: Pairs<'a>) -> Vec<(&'a str, &'a str)> {
    let kept = sound.iter().filter(|(name, _)| changes.iter().all(|(other, _)| other != name));
    kept.chain(changes).filter(|(_, value)| !value.is_empty()).copied().collect()
}

pub fn query(url: &str) -> HashMap<String, String> {
    Url::parse(url).unwrap().query_pairs().into_owned().collect()
}

#[track_caller]
fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

#[track_caller]
fn assert_oauth_error(reply: Reply, error: &str) {
    assert_eq!(reply.expect(if error == "invalid_client" { 401 } else { 400 })["error"], error, "{reply:?}");
}
