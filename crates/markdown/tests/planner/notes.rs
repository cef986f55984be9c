//! Edits to ordinary notes.

use leasehold_markdown::Reason;

use super::*;

#[test]
fn ticking_changes_one_character() {
    check("2. [ ] Sweep\n", tick(0), "2. [x] Sweep\n");
    check("> - [/] Paint  \n", tick(0), "> - [x] Paint  \n");
    check("- [X] Paint\n", set_done(0, false), "- [ ] Paint\n");
    check("- [ ] A\n\t- [ ] child\n- [ ] B\n", tick(2), "- [ ] A\n\t- [ ] child\n- [x] B\n");
    check(
        "## Mon\n- [ ] Stretch\n## Tue\n- [ ] Stretch\n",
        tick(1),
        "## Mon\n- [ ] Stretch\n## Tue\n- [x] Stretch\n",
    );
}

#[test]
fn ticking_a_done_item_changes_nothing_not_even_a_similar_one() {
    let text = "- [ ] Buy milk powder\n- [x] Buy milk";
    let plan = plan(text, &[tick(1)(text)]).unwrap();
    assert_eq!((plan.text.as_str(), plan.changed), (text, false));
}

#[test]
fn frontmatter_is_untouched() {
    let front = "---\n# keep\nzip: 01234\nat: 12:30\nflag: no\nup: \"[[Home]]\"\n---\n";
    check(&format!("{front}- [ ] a\n"), create("b", None, None), &format!("{front}- [ ] a\n- [ ] b\n"));
}

#[test]
fn a_new_item_copies_its_neighbour() {
    let new = || create("new", Some("one\n\ntwo"), None);
    check("* [x] a\n\t* [ ] b\n\nend\n", new(), "* [x] a\n\t* [ ] b\n* [ ] new\n  one\n\n  two\n\nend\n");
    check("9) [ ] a\n", new(), "9) [ ] a\n10) [ ] new\n    one\n\n    two\n");
    check("> [!todo]\n> + [ ] a\n", new(), "> [!todo]\n> + [ ] a\n> + [ ] new\n>   one\n>\n>   two\n");
    check("- [ ] a\n\tnote\n", new(), "- [ ] a\n\tnote\n- [ ] new\n\tone\n\n\ttwo\n");
    check("1. [ ] a\n1. [ ] b\n", create("c", None, None), "1. [ ] a\n1. [ ] b\n1. [ ] c\n");
    check("- [ ] a\nprose\n", create("b", None, None), "- [ ] a\n- [ ] b\nprose\n");
    check("Prose\n", create("a", None, None), "Prose\n\n- [ ] a\n");
    assert_eq!(plan("", &[create("a", None, None)("")]).unwrap().text, "- [ ] a\n");
    let mixed = "# A\r\n- [ ] a\r\n# B\n- [ ] b\n";
    let both = [create("c", None, Some("A"))(mixed), create("d", None, Some("B"))(mixed)];
    assert_eq!(plan(mixed, &both).unwrap().text, "# A\r\n- [ ] a\r\n- [ ] c\r\n# B\n- [ ] b\n- [ ] d\n");
}

#[test]
fn a_new_item_lands_in_the_named_section_or_the_lists_are_named() {
    let text = "- [ ] top\n# Café\n* [ ] a\n## Empty\n# Secret\nprose\n# Day\n- [ ] b\n# Day\n- [ ] c\n";
    let into = |section| create("new", None, section);
    check(text, into(Some("## CAFE\u{301}")), &text.replace("a\n##", "a\n* [ ] new\n##"));
    check(text, into(Some("Day #1")), &text.replace("b\n", "b\n- [ ] new\n"));
    check(text, into(Some("")), &text.replace("top\n", "top\n- [ ] new\n"));
    check(text, into(Some("Empty")), &text.replace("Empty\n", "Empty\n\n- [ ] new\n"));
    assert_eq!(refusal(text, into(None)).candidates, ["", "Café", "Day #1", "Day #2"]);
    assert_eq!(refusal(text, into(Some("Nowhere"))).candidates, ["", "Café", "Day #1", "Day #2"]);
    assert_eq!(refusal(text, into(Some("Day"))).candidates, ["Day #1", "Day #2"]);
}

#[test]
fn children_travel_with_their_parent() {
    check("- [ ] A\n\t- [ ] child\n- [ ] B\n", reorder(0, 1), "- [ ] B\n- [ ] A\n\t- [ ] child\n");
    check(
        "- [ ] A\n  - [ ] x\n  - [ ] y\n- [ ] B\n",
        reorder(2, 0),
        "- [ ] A\n  - [ ] y\n  - [ ] x\n- [ ] B\n",
    );
    check("> - [ ] a\n>   body\n> - [ ] b\n", reorder(1, 0), "> - [ ] b\n> - [ ] a\n>   body\n");
    check("- [ ] a\n\n- [ ] b\n\n- [ ] c\n", reorder(2, 0), "- [ ] c\n\n- [ ] a\n\n- [ ] b\n");
    check("- [ ] a\n\n- [ ] b\n\n- [ ] c\n", reorder(0, 2), "- [ ] b\n\n- [ ] c\n\n- [ ] a\n");
    assert!(refusal("- [ ] a\n  - [ ] x\n- [ ] b\n", reorder(1, 1)).message.contains("from 0 to 0"));
}

#[test]
fn a_numbered_list_keeps_its_numbers_unless_it_must_start_at_one() {
    check("1. [ ] a\n2. [ ] b\n", reorder(1, 0), "2. [ ] b\n1. [ ] a\n");
    check("Steps:\n1. [ ] a\n2. [ ] b\n", reorder(1, 0), "Steps:\n1. [ ] b\n2. [ ] a\n");
    check("- [ ] p\n  1. [ ] a\n  2. [ ] b\n", reorder(1, 1), "- [ ] p\n  1. [ ] b\n  2. [ ] a\n");
}

#[test]
fn an_update_keeps_what_it_does_not_name() {
    let text =
        "- [ ] Bins 🔁 every week 📅 2027-01-04 ^b1\n\tnotify: 7:00\n\told\n\t- [ ] child\n\t- stale\n";
    check(text, update(0, Some("Bins out"), None), &text.replace("Bins", "Bins out"));
    check(text, update(0, Some("$$x$$ and $&"), None), &text.replace("Bins", "$$x$$ and $&"));
    check(
        text,
        update(0, None, Some("new\r\nlines\n")),
        &text.replace("old", "new\n\tlines").replace("\t- stale\n", ""),
    );
    check(text, update(0, None, Some("")), &text.replace("\told\n", "").replace("\t- stale\n", ""));
    check(
        "- [ ]\n",
        update(0, Some("a"), Some("```\n- [ ] code\n```")),
        "- [ ] a\n  ```\n  - [ ] code\n  ```\n",
    );
    check("- [ ] ^id\n", update(0, Some("a"), None), "- [ ] a ^id\n");
}

#[test]
fn a_new_title_may_end_in_fields() {
    for title in
        ["Call 📅 2027-01-09", "Call  [due:: 2027-01-09]", "Call ⏫ 🔁 every week 📅 2027-01-09 #home"]
    {
        check("- [ ] a\n", create(title, None, None), &format!("- [ ] a\n- [ ] {title}\n"));
        check("- [ ] a ^id\n", update(0, Some(title), None), &format!("- [ ] {title} ^id\n"));
        let todo = "---\ntype: todo\n---\n## TODO\n";
        let after = plan(todo, &[create(title, None, None)(todo)]).unwrap().text;
        let seen = read(&after, |item| format!("{} {:?} {}", item.title, item.due, item.id.is_some()));
        assert_eq!(seen, [r#"Call Some("2027-01-09") true"#]);
    }
}

#[test]
fn a_sent_field_replaces_the_one_of_its_kind_and_the_others_stay() {
    let text = "- [ ] Bins ⏫ 🔁 every week 📅 2027-01-04 #home ^b1\n\tnote\n\t- [ ] child 📅 2026-01-01\n";
    for (title, old, new) in [
        ("Bins 📅 2027-03-01", "2027-01-04", "2027-03-01"),
        ("Bins [due:: 2027-03-01]", "📅 2027-01-04", "[due:: 2027-03-01]"),
        ("Bins 📅 2027-01-04 #home", "Bins", "Bins"),
        ("Out 🔁 every day 🔽", "Bins ⏫ 🔁 every week", "Out 🔽 🔁 every day"),
        ("Bins 🛫 2027-01-02 #out", "#home", "#home 🛫 2027-01-02 #out"),
    ] {
        check(text, update(0, Some(title), None), &text.replace(old, new));
    }
    check("- [ ] ^id\n", update(0, Some("a⏫"), None), "- [ ] a ⏫ ^id\n");
    check(
        "- [ ] a 🔽 ⏬ <!-- id:x -->  \n",
        update(0, Some("a ⏫"), Some("b")),
        "- [ ] a ⏫ <!-- id:x -->  \n  b\n",
    );
}

#[test]
fn a_field_that_would_push_another_out_of_reach_is_refused() {
    let tags: String = (1..20).map(|number| format!(" #t{number}")).collect();
    let text = format!("- [ ] a ⏫{tags}\n");
    assert_eq!(refusal(&text, update(0, Some("a 📅 2027-01-09"), None)).reason, Reason::InvalidArgument);
}

#[test]
fn words_that_would_be_read_back_as_something_else_are_refused() {
    let text = "- [ ] a\n- [ ] b\n";
    let titles = [
        "",
        " a",
        "a\n- [ ] b",
        "a\r# b",
        "a ^id",
        "a <!-- id:x -->",
        "a 📅 2027-01-01 ^id",
        "a ^id 📅 2027-01-01",
        "📅 2027-01-01",
        "a 📅 2027-02-30",
        "a 📅 2027-01-01 [due:: 2027-01-02]",
    ];
    let bodies =
        ["- [ ] item", "x\n> 1. [x] item", "## DONE", "---", "notify: 9:00", "%%", "  indented", "a\0"];
    let words = titles.map(|title| (title, None)).into_iter().chain(bodies.map(|body| ("fine", Some(body))));
    for (title, body) in words {
        assert_eq!(
            refusal(text, update(0, Some(title), body)).reason,
            Reason::InvalidArgument,
            "{title:?} {body:?}"
        );
        let followed = "# A\n- [ ] a\n# B\n- [ ] b\n";
        assert_eq!(refusal(followed, create(title, body, Some("A"))).reason, Reason::InvalidArgument);
    }
}

#[test]
fn an_edit_that_would_change_its_surroundings_is_refused() {
    assert_eq!(refusal("```\nnever closed\n", create("a", None, None)).reason, Reason::WouldDisturb);
    assert_eq!(refusal("Title\n- [ ] a\n---\n- [ ] b\n", reorder(0, 1)).reason, Reason::WouldDisturb);
}

#[test]
fn initialize_ids_appends_block_ids_only_where_missing() {
    let text = "- [ ] a 📅 2027-01-05  \n  - [ ] b ^kept\n- [ ]\n";
    let after = plan(text, &[Command::InitializeIds]).unwrap().text;
    let ids = read(&after, |item| item.id.unwrap().to_owned());
    assert_eq!(after, format!("- [ ] a 📅 2027-01-05 ^{}  \n  - [ ] b ^kept\n- [ ] ^{}\n", ids[0], ids[2]));
    assert!(!plan(&after, &[Command::InitializeIds]).unwrap().changed);
}

#[test]
fn a_batch_is_all_or_nothing_and_one_ref_serves_several_commands() {
    let text = "- [ ] a\n- [ ] b\n";
    let commands = [update(1, Some("c"), None)(text), tick(1)(text), reorder(1, 0)(text)];
    let done = plan(text, &commands).unwrap();
    assert_eq!(done.text, "- [x] c\n- [ ] a\n");
    assert!(done.items.iter().all(|item| item.reference == nth(&done.text, 0)));
    assert_eq!(plan(text, &[tick(0)(text), reorder(0, 2)(text)]).unwrap_err().command, Some(1));
}
