//! `type: todo` documents, and the strict grammar.

use leasehold_markdown::Reason;

use super::*;

fn todo(body: &str) -> String {
    format!("---\ntype: todo\n---\n{body}")
}

#[test]
fn only_items_under_todo_and_done_are_offered() {
    let text = todo(
        "- [ ] above ^a\n## Todo\n- [ ] a\n### Later\n- [ ] b\n## Notes\n- [ ] aside\n## DONE\n- [x] c\n",
    );
    assert_eq!(titles(&text), ["a", "b", "c"]);
    assert_eq!(titles(&text.replace("type: todo", "todo: true")), ["a", "b", "c"]);
    assert_eq!(
        refusal(&text, |_| Command::SetDone { item: "a".into(), done: true }).reason,
        Reason::ItemNotFound
    );
    assert_eq!(refusal(&text, create("x", None, Some("DONE"))).candidates, ["Todo", "Later"]);
    assert!(plan(&text, &[Command::InitializeIds]).unwrap().text.contains("- [ ] aside\n"));
}

#[test]
fn set_done_moves_an_item_between_the_sections() {
    let open = todo(
        "## TODO\n\n- [ ] b\n- [ ] a <!-- id:k3 -->\n  notify: 9:00\n  body\n\n## DONE\n\n- [x] c\n\n## Notes\n",
    );
    let done = todo(
        "## TODO\n\n- [ ] b\n\n## DONE\n\n- [x] c\n- [x] a <!-- id:k3 -->\n  notify: 9:00\n  body\n\n## Notes\n",
    );
    check(&open, |_| Command::SetDone { item: "k3".into(), done: true }, &done);
    check(&done, set_done(2, false), &open);
    check(&todo("## TODO\n- [ ] a\n  - [ ] sub\n"), tick(1), &todo("## TODO\n- [ ] a\n  - [x] sub\n"));
    check(&todo("## TODO\n- [x] a\n- [ ] b\n"), set_done(0, false), &todo("## TODO\n- [ ] a\n- [ ] b\n"));
}

#[test]
fn a_missing_section_is_added_and_an_emptied_one_does_not_grow() {
    let before = todo("## TODO\n\n- [ ] a\n- [ ] b\n\n## Notes\n");
    check(&before, tick(0), &todo("## TODO\n\n- [ ] b\n\n## DONE\n\n- [x] a\n\n## Notes\n"));
    let mut text = todo("## TODO\n\n- [ ] a\n\n## DONE\n\n");
    let first = text.clone();
    for done in [true, false, true, false] {
        text = plan(&text, &[set_done(0, done)(&text)]).unwrap().text;
    }
    assert_eq!(text, first);
}

#[test]
fn create_allocates_an_id() {
    let created = plan(&todo(""), &[create("a", Some("body"), None)("")]).unwrap();
    let id = created.items[0].id.as_deref().unwrap();
    assert_eq!(id.len(), 8);
    assert_eq!(created.text, todo(&format!("\n## TODO\n\n- [ ] a <!-- id:{id} -->\n  body\n")));
}

#[test]
fn duplicate_sections_and_boards_are_always_refused() {
    let refused = |text: &str| try_read(text, Grammar::Lenient, |_| ()).unwrap_err();
    assert_eq!(refused(&todo("## TODO\n## DONE\n## TODO\n")).line, Some(6));
    assert_eq!(refused(&todo("## DONE\n## DONE\n")).line, Some(5));
    assert!(refused("---\nkanban-plugin: board\n---\n").message.contains("Kanban"));
}

#[test]
fn strict_refuses_what_the_default_reads() {
    let cases = [
        ("- [ ] a\n".to_owned(), 1, "frontmatter"),
        (todo("## TODO\n- [ ] a\r\n"), 5, "CRLF"),
        (todo("## TODO\n- [ ] a\nprose\n"), 6, "only"),
        (todo("## TODO\n  stray\n- [ ] a\n"), 5, "only"),
        (todo("## TODO\n* [ ] a\n"), 5, "only"),
        (todo("## TODO\n- [/] a\n"), 5, "only"),
        (todo("## TODO\n- [ ] a\n\tbody\n"), 6, "tab"),
        (todo("## TODO\n- [x] a\n"), 5, "ticked"),
        (todo("## DONE\n- [ ] a\n"), 5, "open"),
    ];
    for (text, line, cause) in cases {
        let refusal = try_read(&text, Grammar::Strict, |_| ()).unwrap_err();
        assert_eq!((refusal.line, refusal.message.contains(cause)), (Some(line), true), "{refusal}");
        assert_eq!(titles(&text), ["a"]);
    }
    let valid = todo(
        "Prose\n\n## TODO\n\n- [ ] a\n  notify: 9:00\n  body\n\n## DONE\n- [x] b\n## Notes\n* anything\n",
    );
    assert_eq!(try_read(&valid, Grammar::Strict, |item| item.done).unwrap(), [false, true]);
}
