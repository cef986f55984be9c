//! Set-up, sign-in, sessions, the passphrase and the client's state.

use std::os::unix::fs::PermissionsExt;

use crate::harness::*;

const ME: &str = "/api/v1/auth/me";
const LOGIN: &str = "/api/v1/auth/login";

#[test]
fn the_first_set_up_code_makes_one_account_however_many_race_for_it() {
    let stack = Stack::private();
    let code = std::fs::read_to_string(stack.data_dir.join("setup-code")).unwrap();
    let set_up = |code: &str| {
        let email = format!("{}@example.org", unique("racer"));
        stack
            .api()
            .post("/api/v1/auth/setup", json!({"email": email, "password": "long enough", "setupCode": code}))
    };
    assert_eq!(stack.api().get("/api/v1/auth/setup").ok()["needed"], true);
    set_up("wrong").refused(403, "FORBIDDEN");
    set_up("").refused(403, "FORBIDDEN");

    let mut statuses = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(|| set_up(&code).status)).map(|racer| racer.join().unwrap())
    });
    statuses.sort();
    assert_eq!(statuses, [201, 403, 403, 403]);
    assert_eq!(stack.api().get("/api/v1/auth/setup").ok()["needed"], false);
}

#[test]
fn an_issued_code_survives_mistakes_and_works_once() {
    let stack = Stack::shared();
    let (earlier, mut person) = (stack.person(), stack.stranger());
    let code = stack.admin(&["setup-code"])["setupCode"].as_str().unwrap().to_owned();
    let init = |email: &str| person.command(&["init", "--email", email, "--setup-code", &code]);

    assert!(fails(&mut init("not an address")).contains("email must be"));
    assert!(fails(&mut init(&earlier.email.to_uppercase())).contains("already has an account"));
    assert!(fails(init(&person.email).env("LEASEHOLD_PASSPHRASE", "short")).contains("at least 8"));
    assert!(fails(init(&person.email).env_remove("LEASEHOLD_PASSWORD")).contains("set LEASEHOLD_PASSWORD"));
    person.init(&code);
    assert_ne!(person.workspace_id, earlier.workspace_id);
    let again = stack.stranger().fails(&["init", "--email", "late@example.org", "--setup-code", &code]);
    assert!(again.contains("has been used"), "{again}");
}

#[test]
fn client_state_is_private_and_neither_side_keeps_a_secret() {
    let stack = Stack::shared();
    let person = stack.person();
    let status = person.json(&["status"]);
    assert_eq!(
        (&status["userId"], &status["workspaceId"]),
        (&json!(person.user_id), &json!(person.workspace_id))
    );

    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(&person.home), 0o700);
    assert_eq!(mode(&person.home.join("session.json")), 0o600);
    let state = std::fs::read_to_string(person.home.join("session.json")).unwrap();
    for secret in [&person.password, &person.passphrase, &person.recovery_code] {
        assert!(!state.contains(secret));
        stack.assert_never_stored(secret);
    }
    stack.assert_never_stored(person.session().token());

    let elsewhere = person.url.replace("127.0.0.1", "localhost");
    assert!(fails(person.command(&["status"]).env("LEASEHOLD_URL", elsewhere)).contains("leasehold login"));
}

#[test]
fn sessions_end_by_logout_by_revocation_and_by_a_new_password() {
    let person = Stack::shared().person();
    let [leaving, revoked, forgotten] = [(); 3].map(|()| person.device());
    let sessions = [&leaving, &revoked, &forgotten].map(Person::session);
    sessions.iter().for_each(|session| drop(session.get(ME).ok()));

    leaving.ok(&["logout"]);
    sessions[0].get(ME).refused(401, "UNAUTHENTICATED");
    assert!(leaving.fails(&["status"]).contains("not signed in"));

    let listed = sessions[1].get("/api/v1/auth/sessions").ok()["sessions"].as_array().unwrap().clone();
    assert_eq!(listed.len(), 3);
    let id = listed.iter().find(|session| session["current"] == true).unwrap()["id"].as_str().unwrap();
    person.session().delete(&format!("/api/v1/auth/sessions/{id}")).ok();
    assert!(revoked.fails(&["status"]).contains("leasehold login"));

    // The same password, typed with a combining accent and then with a composed one.
    succeeds(person.command(&["password"]).env("LEASEHOLD_NEW_PASSWORD", "cafe\u{301} au lait"));
    sessions[2].get(ME).refused(401, "UNAUTHENTICATED");
    person.session().get(ME).ok();
    assert!(forgotten.fails(&["login"]).contains("password is wrong"));
    succeeds(forgotten.command(&["login"]).env("LEASEHOLD_PASSWORD", "caf\u{e9} au lait"));
}

#[test]
fn guessing_is_throttled_and_tells_nobody_which_addresses_exist() {
    let stack = Stack::private();
    let (person, bystander) = (stack.person(), stack.person());
    let sign_in =
        |email: &str, password: &str| stack.api().post(LOGIN, json!({"email": email, "password": password}));
    let unknown = sign_in("nobody@example.org", "a wrong guess").refused(401, "UNAUTHENTICATED");
    sign_in(&format!(" {} ", person.email.to_uppercase()), &person.password).ok();
    for _ in 0..10 {
        let wrong = sign_in(&person.email, "a wrong guess").refused(401, "UNAUTHENTICATED");
        assert_eq!(wrong["message"], unknown["message"]);
    }
    let throttled = sign_in(&person.email, &person.password).refused(429, "RATE_LIMITED");
    assert!(throttled["retryAfter"].as_u64().unwrap() > 0);
    bystander.login();

    stack.sql("UPDATE oauth.throttles SET closes_at = now()");
    person.login();
    let hash = stack.sql_one("SELECT password_hash FROM oauth.accounts");
    assert!(hash.starts_with("$argon2id$"), "{hash}");
}

#[test]
fn login_finishes_a_set_up_that_was_cut_short() {
    let stack = Stack::shared();
    let person = stack.stranger();
    let code = &stack.admin(&["setup-code"])["setupCode"];
    let account = json!({"email": person.email, "password": person.password, "setupCode": code});
    stack.api().post("/api/v1/auth/setup", account).expect(201);

    assert!(person.json(&["login", "--email", &person.email])["recoveryCode"].is_string());
    assert!(person.json(&["login"])["recoveryCode"].is_null());
    person.connect(&["workspace"]).tool("list_documents", json!({})).ok();
}

#[test]
fn a_new_passphrase_keeps_the_documents_and_ends_every_lease() {
    let mut person = Stack::shared().person();
    let keyed = person.keyed(&person.session());
    person.create(&keyed, "kept.md", "still here").ok();
    let agent = person.connect(&["workspace"]);
    agent.tool("list_documents", json!({})).ok();
    let read = person.automation("documents/content?path=kept.md");

    succeeds(person.command(&["passphrase", "change"]).env("LEASEHOLD_NEW_PASSPHRASE", "the second one"));
    agent.tool("list_documents", json!({})).refused(401, "UNAUTHENTICATED");
    keyed.get(&read).refused(401, "KEY_SESSION_EXPIRED");
    assert!(person.fails(&["connect", "workspace"]).contains("Wrong passphrase"));

    let recover = |code: &str| {
        let mut command = person.command(&["passphrase", "recover", "--json"]);
        command.env("LEASEHOLD_RECOVERY_CODE", code).env("LEASEHOLD_NEW_PASSPHRASE", "the third one");
        command
    };
    assert!(succeeds(&mut recover(&person.recovery_code.to_lowercase())).contains("recoveryCode"));
    assert!(fails(&mut recover(&person.recovery_code)).contains("not your current recovery code"));
    person.passphrase = "the third one".to_owned();
    assert_eq!(person.keyed(&person.session()).get(&read).ok()["content"], "still here");
}

#[test]
fn an_operator_resets_a_lost_password() {
    let stack = Stack::shared();
    let person = stack.person();
    let mut reset = stack.operator(&["admin", "reset-password", &person.email]);
    succeeds(reset.env("LEASEHOLD_NEW_PASSWORD", "a new password"));
    person.session().get(ME).refused(401, "UNAUTHENTICATED");
    succeeds(person.command(&["login"]).env("LEASEHOLD_PASSWORD", "a new password"));
}
