//! Invites and seats: a key is never more than its maker.

use crate::harness::*;

fn write(agent: &Connection) -> Reply {
    agent.tool("write_document", json!({"path": format!("{}.md", unique("note")), "content": "text"}))
}

#[test]
fn an_invite_works_once_for_its_address_and_brings_the_keys() {
    let stack = Stack::shared();
    let (owner, mut guest) = (stack.person(), stack.stranger());
    owner.create(&owner.keyed(&owner.session()), "shared.md", "for the team").ok();
    let invite = || {
        owner.json(&["invite", &guest.email, "--seat", "viewer"])["inviteCode"].as_str().unwrap().to_owned()
    };
    let (replaced, code) = (invite(), invite());
    stack.assert_never_stored(&code);
    stack.assert_never_stored(&code.replace('-', ""));
    assert!(owner.ok(&["members"]).contains("invited until"));

    let refused = |who: &Person, code: &str| {
        let refusal = fails(who.command(&["join", "--email", &who.email]).env("LEASEHOLD_INVITE_CODE", code));
        assert!(refusal.contains("No invite matches"), "{refusal}");
    };
    refused(&guest, &replaced);
    refused(&stack.stranger(), &code);
    guest.join(&code);
    refused(&guest, &code);

    assert_eq!(guest.workspace_id, owner.workspace_id);
    assert_ne!(guest.keys_json(), owner.keys_json());
    let read = guest.keyed(&guest.session()).get(&guest.automation("documents/content?path=shared.md"));
    assert_eq!(read.ok()["content"], "for the team");
    assert!(owner.fails(&["invite", &guest.email]).contains("already has a seat"));
}

#[test]
fn an_invite_cannot_take_over_an_account_that_exists() {
    let stack = Stack::shared();
    let (host, mut guest) = (stack.person(), stack.person());
    let code = host.json(&["invite", &guest.email])["inviteCode"].as_str().unwrap().to_owned();
    let mut as_guest = stack.stranger().command(&["join", "--email", &guest.email]);
    assert!(fails(as_guest.env("LEASEHOLD_INVITE_CODE", &code)).contains("not its password"));

    let own_workspace = guest.workspace_id.clone();
    guest.join(&code);
    assert_eq!(guest.json(&["status"])["workspaceId"], host.workspace_id);
    guest.login();
    assert_eq!(guest.json(&["status"])["workspaceId"], host.workspace_id);
    guest.ok(&["login", "--workspace", &own_workspace]);
    assert_eq!(guest.json(&["status"])["workspaceId"], own_workspace);
}

#[test]
fn the_seat_is_recomputed_on_every_call() {
    let stack = Stack::shared();
    let owner = stack.person();
    let member = stack.member(&owner, "member");
    let agent = member.connect(&["workspace", "--write"]);
    let token = member.keyed(&member.token(&["full"]));
    let list = member.automation("documents");
    write(&agent).ok();

    owner.ok(&["members", "seat", &member.email, "viewer"]);
    write(&agent).refused(403, "FORBIDDEN_SCOPE");
    member.create(&token, "no.md", "").refused(403, "FORBIDDEN_SCOPE");
    token.get(&list).ok();
    owner.ok(&["members", "seat", &member.email, "member"]);
    write(&agent).ok();

    owner.ok(&["members", "block", &member.email]);
    write(&agent).refused(404, "NOT_FOUND");
    member.session().get(&member.automation("keyring")).refused(404, "NOT_FOUND");
    assert_eq!(owner.json(&["members", "unblock", &member.email])["seat"], "member");
    write(&agent).refused(423, "CONNECTION_LOCKED");
    token.get(&list).refused(401, "KEY_SESSION_EXPIRED");
}

#[test]
fn removal_closes_keys_and_leases_and_a_second_invite_revives_none() {
    let stack = Stack::shared();
    let owner = stack.person();
    let mut member = stack.member(&owner, "member");
    let agent = member.connect(&["workspace", "--write"]);
    let token = member.keyed(&member.token(&["full"]));
    let keyed_session = member.keyed(&member.session());
    let list = member.automation("documents");

    owner.ok(&["members", "remove", &member.email]);
    keyed_session.get(&list).refused(404, "NOT_FOUND");
    member.join(owner.json(&["invite", &member.email])["inviteCode"].as_str().unwrap());
    write(&agent).refused(401, "UNAUTHENTICATED");
    token.get(&list).refused(401, "UNAUTHENTICATED");
    keyed_session.get(&list).refused(401, "KEY_SESSION_EXPIRED");
    write(&member.connect(&["workspace", "--write"])).ok();
}

#[test]
fn people_manage_only_the_seats_below_their_own() {
    let stack = Stack::shared();
    let owner = stack.person();
    let admin = stack.member(&owner, "admin");
    let member = stack.member(&admin, "member");
    for (who, arguments, named) in [
        (&member, &["invite", "friend@example.org", "--seat", "viewer"][..], "owner or an admin"),
        (&member, &["members", "seat", &member.email, "admin"], "owner or an admin"),
        (&admin, &["members", "seat", &member.email, "admin"], "Only the owner"),
        (&admin, &["invite", "friend@example.org", "--seat", "admin"], "Only the owner"),
        (&admin, &["members", "block", &owner.email], "owner's seat"),
        (&owner, &["members", "remove", &owner.email], "owner's seat"),
    ] {
        let refusal = who.fails(arguments);
        assert!(refusal.contains(named), "{arguments:?}: {refusal}");
    }

    let owners_agent = owner.connect(&["workspace"]);
    assert_eq!(member.json(&["lock", "--all"])["locked"], 0);
    assert!(!member.ok(&["audit"]).contains(&owner.email));
    owners_agent.tool("list_documents", json!({})).ok();
    assert_eq!(admin.json(&["lock", "--all"])["locked"], 1);

    admin.ok(&["invite", "back-door@example.org"]);
    owner.ok(&["members", "seat", &admin.email, "viewer"]);
    member.ok(&["members", "remove", &member.email]);
    let left = owner.json(&["members"]);
    assert_eq!((left["members"].as_array().unwrap().len(), &left["invites"]), (2, &json!([])));
    assert!(owner.ok(&["audit"]).contains("admin -> viewer"));
}
