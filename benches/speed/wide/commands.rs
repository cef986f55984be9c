//! One run of each command, which takes in the routes that only commands call.

use super::Table;
use crate::harness::{Person, Stack, unique};

pub fn run(table: &Table, stack: &Stack, person: &Person) {
    let time = |name: &str, arguments: &[&str]| {
        let mut command = person.command(&name.split(' ').collect::<Vec<_>>());
        command.args(arguments).env("LEASEHOLD_NEW_PASSWORD", &person.password);
        command.env("LEASEHOLD_NEW_PASSPHRASE", &person.passphrase);
        table.command(&format!("leasehold {name}"), &mut command);
    };
    let (grant, member) = (person.connect(&["todo", "list.md"]).grant_id, stack.member(person, "member"));
    let token = person.json(&["token", "create", "--scope", "full"])["id"].take();
    let (guest, email) = (format!("{}@example.org", unique("guest")), member.email.as_str());
    let jobs: [(&str, &[&str]); 25] = [
        ("status", &[]),
        ("connect", &["todo", "list.md"]),
        ("connections", &[]),
        ("lock", &[&grant]),
        ("unlock", &[&grant]),
        ("revoke", &[&grant]),
        ("token create", &["--scope", "full"]),
        ("token list", &[]),
        ("token revoke", &[token.as_str().unwrap()]),
        ("runs", &[]),
        ("runs show", &["night"]),
        ("checkpoints create", &["Now"]),
        ("checkpoints diff", &["Now"]),
        ("checkpoints rollback", &["Now"]),
        ("checkpoints delete", &["Now"]),
        ("invite", &[&guest]),
        ("members", &[]),
        ("members seat", &[email, "viewer"]),
        ("members block", &[email]),
        ("members remove", &[email]),
        ("readers", &["list.md", &person.email]),
        ("audit", &[]),
        ("password", &[]),
        ("passphrase change", &[]),
        ("logout", &[]),
    ];
    jobs.into_iter().for_each(|(name, arguments)| time(name, arguments));
    time("login", &["--email", &person.email]);

    let backup = stack.folder("backup").join("backup");
    for arguments in [&["doctor"][..], &["admin", "workspaces"], &["backup", backup.to_str().unwrap()]] {
        table.command(&format!("leasehold {}", arguments[0]), &mut stack.operator(arguments));
    }
}
