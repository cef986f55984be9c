//! What a call needs of its credential.

use crate::{Kind, Ticket};

/// The kinds of connection. A grant belongs to exactly one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    Todo,
    Kanban,
    Workspace,
}

impl Family {
    pub const ALL: [Family; 3] = [Family::Todo, Family::Kanban, Family::Workspace];

    pub fn as_str(self) -> &'static str {
        match self {
            Family::Todo => "todo",
            Family::Kanban => "kanban",
            Family::Workspace => "workspace",
        }
    }

    pub fn parse(name: &str) -> Option<Family> {
        Family::ALL.into_iter().find(|family| family.as_str() == name)
    }

    pub fn read_scopes(self) -> &'static [&'static str] {
        match self {
            Family::Todo => &["todo:read"],
            Family::Kanban => &["kanban:read"],
            Family::Workspace => &["documents:read", "records:read"],
        }
    }

    pub fn write_scopes(self) -> &'static [&'static str] {
        match self {
            Family::Todo => &["todo:write"],
            Family::Kanban => &["kanban:write"],
            Family::Workspace => &["documents:write", "records:write"],
        }
    }

    pub fn scopes(self) -> Vec<&'static str> {
        [self.read_scopes(), self.write_scopes()].concat()
    }

    /// What the paths of the family's endpoints start with.
    pub fn prefix(self) -> &'static str {
        self.mcp_path().trim_end_matches("/mcp")
    }

    /// The path of the family's MCP endpoint, which is also its OAuth resource.
    pub fn mcp_path(self) -> &'static str {
        match self {
            Family::Todo => "/api/v1/kanban/todo/mcp",
            Family::Kanban => "/api/v1/kanban/mcp",
            Family::Workspace => "/api/v1/workspace/mcp",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Need {
    /// Any live credential, whatever its workspace.
    Credential,
    /// A person's sign-in, whatever its workspace.
    Account,
    /// A person's sign-in, and a seat in the workspace.
    Session,
    /// A sign-in or personal token, and a seat: enough to open a key session.
    Keys,
    /// The workspace's salt and the caller's wrapped keyring.
    Meta,
    SyncRead,
    SyncWrite,
    AssetsRead,
    AssetsWrite,
    DocumentsRead,
    DocumentsWrite,
    RecordsRead,
    RecordsWrite,
    TodoRead,
    TodoWrite,
    KanbanRead,
    KanbanWrite,
}

impl Need {
    /// Its name in `oauth.authorize`, and the scope's name where it is one.
    pub fn as_str(self) -> &'static str {
        match self {
            Need::Credential => "credential",
            Need::Account => "account",
            Need::Session => "session",
            Need::Keys => "keys",
            Need::Meta => "meta",
            Need::SyncRead => "sync:read",
            Need::SyncWrite => "sync:write",
            Need::AssetsRead => "assets:read",
            Need::AssetsWrite => "assets:write",
            Need::DocumentsRead => "documents:read",
            Need::DocumentsWrite => "documents:write",
            Need::RecordsRead => "records:read",
            Need::RecordsWrite => "records:write",
            Need::TodoRead => "todo:read",
            Need::TodoWrite => "todo:write",
            Need::KanbanRead => "kanban:read",
            Need::KanbanWrite => "kanban:write",
        }
    }

    /// The first gate. `oauth.authorize` applies it again, to the stored credential.
    pub fn is_met_by(self, ticket: &Ticket) -> bool {
        let holds = |scope: &str| ticket.scopes.iter().any(|held| held == scope);
        match (ticket.kind, self) {
            (Kind::Session, _) | (_, Need::Credential) | (Kind::Pat, Need::Keys) => true,
            (_, Need::Account | Need::Session) => false,
            (Kind::Pat, Need::TodoRead | Need::TodoWrite | Need::KanbanRead | Need::KanbanWrite) => false,
            (Kind::Pat, Need::Meta) => ticket.scopes.iter().any(|scope| scope != "assets:write"),
            (Kind::Pat, _) => holds("full") || holds(self.as_str()),
            (Kind::Connection | Kind::Oauth, _) => holds(self.as_str()),
        }
    }

    pub(crate) fn refusal(self) -> String {
        match self {
            Need::Credential | Need::Account | Need::Session => {
                "Only a signed-in person can do this, never a token. Run `leasehold login`.".to_owned()
            }
            Need::Keys | Need::Meta => {
                "This needs a sign-in, or a personal token with a scope such as documents:read.".to_owned()
            }
            Need::SyncRead | Need::SyncWrite => {
                "Sync needs a sign-in, or a token with the full scope.".to_owned()
            }
            _ => format!(
                "This token lacks the {} scope. Do not retry; ask its owner for one that has it.",
                self.as_str()
            ),
        }
    }
}
