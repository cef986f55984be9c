//! Backing up a running server, and restoring it onto an empty machine.

use crate::harness::*;

#[test]
fn a_restore_revives_no_credential_and_loses_no_synced_edit() {
    let old = Stack::private();
    let person = old.person();
    person.write("kept.md", "Before the backup\n");
    person.write("edited.md", "First draft\n");
    let list = LentList::new(&person);
    let (token, session) = (person.token(&["documents:read"]), person.session());
    let files = old.folder("backups");
    let backup = files.join("monday.dump");
    succeeds(old.operator(&["backup"]).arg(&backup));
    assert!(fails(old.operator(&["backup"]).arg(&backup)).contains("already exists"));
    let refusal = fails(old.operator(&["restore", "--replace"]).arg(&backup));
    assert!(refusal.contains("running") && refusal.contains("Stop"), "{refusal}");

    person.ok(&["revoke", &list.connection.grant_id]);
    person.write("edited.md", "Second draft\n");
    person.write("new.md", "After the backup\n");
    person.sync();
    old.stop();
    assert!(fails(old.operator(&["restore"]).arg(&backup)).contains("--replace"));

    let mut new = Stack::stopped(&[]);
    new.url = old.url.clone();
    succeeds(new.operator(&["restore"]).arg(&backup));
    new.start();
    assert!(!new.data_dir.join("setup-code").exists());
    list.read().refused(401, "UNAUTHENTICATED");
    for revoked in [token, session] {
        revoked.get(&person.automation("meta")).refused(401, "UNAUTHENTICATED");
    }

    let laptop = person.device();
    laptop.sync();
    assert_eq!([laptop.read("kept.md"), laptop.read("edited.md")], ["Before the backup\n", "First draft\n"]);
    person.login();
    person.sync();
    laptop.sync();
    for device in [&person, &laptop] {
        assert_eq!(
            [device.read("edited.md"), device.read("new.md")],
            ["Second draft\n", "After the backup\n"]
        );
    }
    LentList::new(&person).add("Forward the post").ok();
    assert_eq!(privileges(&new), privileges(Stack::shared()));
}

/// Who owns and may use each function and table, and what new ones will get.
fn privileges(stack: &Stack) -> Vec<Vec<String>> {
    stack.sql(
        "SELECT * FROM (
             SELECT oid::regprocedure::text, proowner::regrole::text, proacl::text FROM pg_proc
             UNION ALL SELECT oid::regclass::text, relowner::regrole::text, relacl::text FROM pg_class WHERE relkind = 'r'
             UNION ALL SELECT 'defaults', defaclrole::regrole::text, defaclacl::text FROM pg_default_acl
         ) AS objects (name, owner, grants) WHERE owner LIKE 'leasehold\\_%' ORDER BY 1, 2",
    )
}

#[test]
fn a_damaged_backup_changes_nothing() {
    let stack = Stack::private();
    let person = stack.person();
    stack.stop();
    let backup = stack.folder("backups").join("stopped.dump");
    succeeds(stack.operator(&["backup"]).arg(&backup));
    let whole = std::fs::read(&backup).unwrap();
    for damaged in [&whole[..whole.len() - 200], b"not a backup"] {
        std::fs::write(&backup, damaged).unwrap();
        assert!(
            fails(stack.operator(&["restore", "--replace"]).arg(&backup)).contains("nothing was restored")
        );
    }
    stack.start();
    person.session().get("/api/v1/auth/me").ok();

    stack.stop();
    std::fs::write(&backup, whole).unwrap();
    succeeds(stack.operator(&["restore", "--replace"]).arg(&backup));
    stack.start();
    person.session().get("/api/v1/auth/me").refused(401, "UNAUTHENTICATED");
    person.login();
}
