//! Which lines are items, and what is reported of them.

use leasehold_markdown::Reason;

use super::*;

#[test]
fn every_marker_nesting_quote_and_status_is_an_item() {
    let text = "- [ ] dash\n* [x] star\n+ [X] plus\n\n1. [/] dot\n\n7) [-] paren\n\t- [!] tab\n\n\
                > [!note]\n> - [ ] callout\n> > - [✓] 深い\n\n- plain\n    - [ ] under plain\n-   [ ]\n";
    let expected = ["dash", "star", "plus", "dot", "paren", "tab", "callout", "深い", "under plain", ""];
    for save in SAVED_FORMS {
        assert_eq!(titles(&save(text)), expected);
    }
    assert_eq!(read(text, |item| item.status).into_iter().collect::<String>(), " xX/-! ✓  ");
    assert_eq!(read(text, |item| item.done).iter().filter(|done| **done).count(), 2);
}

#[test]
fn code_comments_frontmatter_and_links_hold_no_items() {
    let text = "---\nlist:\n- [ ] yaml\n---\n```\n- [ ] A\n```\n\n    - [ ] indented\n\n<!--\n- [ ] html\n-->\n\n\
                %%\n- [ ] hidden\n# Hidden\n%%\n\n- [x](https://example.org)\n- [ab] two\n-[ ] tight\n- [ ] A\n";
    assert_eq!(read(text, |item| (item.title.to_owned(), item.section.is_some())), [("A".to_owned(), false)]);
    check(text, tick(0), &format!("{}- [x] A\n", text.strip_suffix("- [ ] A\n").unwrap()));
}

#[test]
fn a_body_is_the_indented_lines_without_children_or_loose_prose() {
    let text = "# Trip #\n- [ ] Pack ^p1\n\tnotify: 09:00\n\tsocks\n\t  wool\n\n\tboots\n\t- [ ] Hat\n\t- a note\nprivate prose\n";
    let items = read(text, |item| {
        format!(
            "{:?} {:?} {:?} {:?} {}",
            item.id,
            item.section,
            item.notify,
            item.body,
            item.parent.is_some()
        )
    });
    let pack = r#"Some("p1") Some("Trip") Some("09:00") "socks\n  wool\n\nboots\n- a note" false"#;
    assert_eq!(items, [pack, r#"None Some("Trip") None "" true"#]);
    assert_eq!(read(text, |item| item.parent.clone())[1], Some(nth(text, 0)));
}

#[test]
fn tasks_fields_are_reported_in_both_spellings() {
    let text = "- [ ] Rent #home ⏫ 🔁 every month 🛫 2027-01-01 #bills 📅\u{fe0f} 2027-01-05 ^r1\n\
                - [ ] Rent #home  [priority:: high]  [repeat:: every month] (start:: 2027-01-01) #bills [due:: 2027-01-05]\n";
    let fields = |item: &Item| {
        format!(
            "{} {:?}",
            item.title,
            [item.due, item.start, item.priority, item.recurrence, item.tags.first().copied()]
                .map(Option::unwrap)
        )
    };
    assert_eq!(
        read(text, fields),
        [r##"Rent #home ["2027-01-05", "2027-01-01", "high", "every month", "#bills"]"##; 2]
    );
    assert_eq!(titles("- [ ] Due 📅 2027-01-05 or so\n"), ["Due 📅 2027-01-05 or so"]);
}

#[test]
fn filters_ignore_case_and_accent_encoding_and_pages_survive_edits() {
    let read = |text: &str, filter, cursor: Option<&str>| {
        let outline = Outline::parse(text).unwrap();
        let list = TaskList::open(Document { text, outline: &outline }, Grammar::Lenient).unwrap();
        let page = list.read(filter, Paging { limit: 2, cursor })?;
        Ok::<_, Refusal>((
            page.items.iter().map(|item| item.title).collect::<String>(),
            page.total,
            page.next_cursor,
        ))
    };
    let text = "- [ ] a\n  CAFE\u{301}\n- [x] b\n- [ ] c\n- [ ] d\n";
    assert_eq!(read(text, Filter { query: Some("café"), done: None }, None).unwrap(), ("a".into(), 1, None));
    let open = Filter { done: Some(false), query: None };
    let (first, total, cursor) = read(text, open, None).unwrap();
    assert_eq!((first.as_str(), total), ("ac", 3));
    assert_eq!(read("- [ ] c\n- [ ] d\n", open, cursor.as_deref()).unwrap(), ("d".into(), 2, None));
    assert_eq!(read("- [ ] c\n", open, cursor.as_deref()).unwrap_err().reason, Reason::ItemConflict);
    assert_eq!(read(text, open, Some("2")).unwrap_err().reason, Reason::InvalidArgument);
}

#[test]
fn a_query_ignores_accents_however_they_are_encoded() {
    let text = "- [ ] Cafe\u{301}\n- [ ] Caf\u{e9}\n- [ ] cafe\n- [ ] が\n";
    let outline = Outline::parse(text).unwrap();
    let list = TaskList::open(Document { text, outline: &outline }, Grammar::Lenient).unwrap();
    let found = |query| list.read(Filter { query: Some(query), done: None }, EVERYTHING).unwrap().total;
    assert_eq!(["caf\u{e9}", "CAFE\u{301}", "cafe", "か\u{3099}", "か"].map(found), [3, 3, 3, 1, 0]);
}

#[test]
fn an_items_section_can_be_passed_to_create() {
    let sections = |text: &str| read(text, |item| item.section.unwrap().to_owned());
    let todo =
        "---\ntype: todo\n---\n# Day\n## TODO\n### Day\n- [ ] a\n### Day\n- [ ] b\n### Night\n- [ ] c\n";
    for text in [todo, "# Day\n- [ ] a\n# Day\n- [ ] b\n# Night\n- [ ] c\n"] {
        assert_eq!(sections(text), ["Day #1", "Day #2", "Night"]);
        let added = plan(text, &[create("new", None, Some("Day #2"))(text)]).unwrap().text;
        assert_eq!(sections(&added), ["Day #1", "Day #2", "Day #2", "Night"]);
    }
}

#[test]
fn duplicate_ids_are_refused_with_their_line() {
    let refusal = Outline::parse("- [ ] a ^same\n\n- [ ] b <!-- id:same -->\n").unwrap_err();
    assert_eq!(refusal.line, Some(3));
    assert!(refusal.message.contains("line 1"), "{refusal}");
}

#[test]
fn deep_nesting_is_refused_and_a_very_long_line_is_edited() {
    for opener in ["- ", ">", "1. "] {
        let text = format!("# Deep\n{}[ ] a\n", opener.repeat(100_000));
        assert_eq!(Outline::parse(&text).unwrap_err().line, Some(2));
    }
    let stairs: String = (0..100).map(|depth| format!("{}- [ ] step\n", "  ".repeat(depth))).collect();
    assert_eq!(titles(&stairs).len(), 100);
    let long = "[*a #t ⏫ %% ".repeat(70_000);
    let text = format!("- [ ] {long}\n");
    assert!(plan(&text, &[tick(0)(&text)]).unwrap().text == format!("- [x] {long}\n"));
}
