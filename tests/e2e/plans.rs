//! Plans, carried domains, the request limit and the daily allowance.

use crate::harness::*;

#[test]
fn the_free_plan_switches_agents_off_unless_the_owners_domain_is_carried() {
    let stack = Stack::shared();
    let domain = format!("{}.example", unique("carried"));
    let mut owner = stack.stranger();
    owner.email = format!("owner@{domain}");
    owner.init(stack.admin(&["setup-code"])["setupCode"].as_str().unwrap());
    let agent = owner.connect(&["workspace"]);
    let (token, meta) = (owner.token(&["documents:read"]), owner.automation("meta"));
    token.get(&meta).ok();

    stack.admin(&["plan", &owner.email, "free"]);
    token.get(&meta).refused(402, "SUBSCRIPTION_REQUIRED");
    owner.token(&["assets:read"]).get(&meta).ok();
    owner.session().get(&meta).ok();
    assert!(!agent.mcp("tools/list", json!({})).ok()["result"]["tools"].as_array().unwrap().is_empty());
    assert_eq!(agent.mcp_tool("list_documents", json!({}))["isError"], true);

    stack.admin(&["carry", &domain.to_uppercase()]);
    token.get(&meta).ok();
    stack.admin(&["carry", &domain, "--remove"]);
    token.get(&meta).refused(402, "SUBSCRIPTION_REQUIRED");
    assert!(fails(&mut stack.operator(&["admin", "plan", &owner.email, "gold"])).contains("No such plan"));
}

#[test]
fn a_persons_tokens_share_one_request_limit_and_their_session_has_its_own() {
    let stack = Stack::private();
    let owner = stack.person();
    stack.admin(&["plan", &owner.workspace_id, "team"]);
    let (tokens, meta) = ([(); 2].map(|()| owner.token(&["documents:read"])), owner.automation("meta"));
    tokens[0].get(&meta).ok();
    // However slow this machine is, the window must not close under the test.
    stack.sql("UPDATE oauth.throttles SET closes_at = now() + interval '1 hour'");
    (1..120).for_each(|call| drop(tokens[call % 2].get(&meta).ok()));

    let refusal = tokens[0].get(&meta).refused(429, "RATE_LIMITED");
    assert!(refusal["retryable"] == true && refusal["retryAfter"].as_u64().unwrap() <= 60, "{refusal}");
    tokens[1].get(&meta).refused(429, "RATE_LIMITED");
    assert!(owner.ok(&["audit"]).contains("RATE_LIMITED"));

    stack.sql("UPDATE oauth.throttles SET closes_at = now()");
    stack.admin(&["limits", "team", "--requests-per-minute", "2"]);
    assert_eq!([(); 3].map(|()| tokens[0].get(&meta).status), [200, 200, 429]);
}

#[test]
fn a_key_past_its_daily_allowance_still_reads() {
    let stack = Stack::shared();
    let owner = stack.person();
    let agent = owner.connect(&["workspace", "--write", "--daily-writes", "2"]);
    let write =
        || agent.tool("write_document", json!({"path": format!("{}.md", unique("note")), "content": ""}));
    write().ok();
    write().ok();
    assert!(write().refused(429, "ALLOWANCE_SPENT")["retryAfter"].is_u64());
    assert_eq!(agent.tool("list_documents", json!({})).ok()["documents"].as_array().unwrap().len(), 2);

    stack.admin(&["allowance", &agent.grant_id, "3"]);
    write().ok();
    write().refused(429, "ALLOWANCE_SPENT");
    stack.admin(&["allowance", &agent.grant_id, "none"]);
    write().ok();
}
