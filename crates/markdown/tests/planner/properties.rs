//! Every command, on documents assembled from awkward lines. `plan` itself compares each spliced outline with a
//! fresh parse; the checks here look only at bytes and at what a reader sees.

use leasehold_markdown::kanban;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;

pub fn config(cases: u32) -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

const MARGINS: &[&str] = &["", "", "", "", "", "  ", "\t", "    ", " ", "> ", ">   ", "> > "];
const ITEMS: &[&str] =
    &["- [ ] a", "- [ ] b", "* [x] c", "1. [/] d", "2) [ ] é ⏫", "+\t[ ] f", "- [ ]", "- - [ ] g"];
const OTHERS: &[&str] = &[
    "",
    "",
    "",
    "prose",
    "- plain",
    "# One",
    "## Two",
    "### Three",
    "```",
    "---",
    "===",
    "%%",
    "<!--",
    "-->",
    "<div>",
    "a | b",
    "-|-",
    "[x]: y",
    "notify: 9",
    "**Complete**",
    "***",
];

fn lines() -> impl Strategy<Value = String> {
    let words = prop_oneof![3 => select(ITEMS), 2 => select(OTHERS)];
    let line = (select(MARGINS), words, select(&["\n", "\n", "\n", "\r\n"][..]));
    (prop::collection::vec(line, 0..14), any::<bool>()).prop_map(|(lines, is_ended)| {
        let text: String =
            lines.into_iter().flat_map(|(margin, words, ending)| [margin, words, ending]).collect();
        if is_ended { text } else { text.trim_end_matches(['\r', '\n']).to_owned() }
    })
}

fn note() -> impl Strategy<Value = String> {
    (select(&["", "\u{feff}", "---\ntags: [a]\n---\n"][..]), lines())
        .prop_map(|(top, lines)| format!("{top}{lines}"))
}

/// Whether `after` is `before` with one stretch added.
fn is_insertion(before: &str, after: &str) -> bool {
    let head = before.bytes().zip(after.bytes()).take_while(|(a, b)| a == b).count();
    after.len() >= before.len() && after.as_bytes().ends_with(&before.as_bytes()[head..])
}

/// The lines that say something, without their margins and numbers, in sorted order.
fn bag_of_lines(text: &str) -> Vec<&str> {
    let bare =
        text.lines().map(|line| line.trim_start_matches(['\u{feff}', ' ', '\t', '>', '1', '2', '.', ')']));
    let mut lines: Vec<&str> = bare.filter(|line| !line.is_empty()).collect();
    lines.sort_unstable();
    lines
}

type Seen = (String, String, char, Option<String>);

fn seen(text: &str) -> Vec<Seen> {
    read(text, |item| {
        (item.title.to_owned(), item.body.clone(), item.status, item.section.map(str::to_owned))
    })
}

fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items
}

proptest! {
    #![proptest_config(config(500))]

    #[test]
    fn set_done_changes_exactly_one_byte(text in note(), item: Index) {
        let states = read(&text, |item| item.done);
        if states.is_empty() { return Ok(()) }
        let index = item.index(states.len());
        let after = plan(&text, &[set_done(index, !states[index])(&text)]).unwrap().text;
        prop_assert_eq!(after.len(), text.len());
        prop_assert_eq!(after.bytes().zip(text.bytes()).filter(|(a, b)| a != b).count(), 1);
        prop_assert_eq!(read(&after, |item| item.done)[index], !states[index]);
    }

    #[test]
    fn create_only_inserts(text in note(), body in select(OTHERS), section in select(&["", "One", "Two"][..])) {
        let Ok(plan) = plan(&text, &[create("new", Some(body), Some(section))(&text)]) else { return Ok(()) };
        prop_assert!(is_insertion(&text, &plan.text), "{:?}", plan.text);
        let (new, old): (Vec<Seen>, Vec<Seen>) = seen(&plan.text).into_iter().partition(|item| item.0 == "new");
        prop_assert_eq!(old, seen(&text));
        prop_assert_eq!((new.len(), new[0].1.as_str(), new[0].3.as_deref().unwrap_or("")), (1, body, section));
    }

    #[test]
    fn update_changes_one_item(text in note(), item: Index, body in prop::option::of(select(OTHERS))) {
        let mut expected = seen(&text);
        if expected.is_empty() { return Ok(()) }
        let index = item.index(expected.len());
        let Ok(plan) = plan(&text, &[update(index, Some("NEW"), body)(&text)]) else { return Ok(()) };
        let old_title = std::mem::replace(&mut expected[index].0, "NEW".into());
        match body {
            Some(body) => expected[index].1 = body.into(),
            None => prop_assert!(plan.text.replace("NEW", &old_title) == text || plan.text.replace(" NEW", "") == text),
        }
        prop_assert_eq!(seen(&plan.text), expected);
    }

    #[test]
    fn reorder_loses_no_line(text in note(), item: Index, position in 0..3usize) {
        let before = seen(&text);
        if before.is_empty() { return Ok(()) }
        let Ok(plan) = plan(&text, &[reorder(item.index(before.len()), position)(&text)]) else { return Ok(()) };
        prop_assert_eq!(bag_of_lines(&plan.text), bag_of_lines(&text));
        prop_assert_eq!(sorted(seen(&plan.text)), sorted(before));
    }

    #[test]
    fn initialize_ids_adds_only_ids(text in note()) {
        let after = plan(&text, &[Command::InitializeIds]).unwrap().text;
        let ids = read(&after, |item| format!(" ^{}", item.id.unwrap()));
        prop_assert_eq!(ids.iter().fold(after.clone(), |text, id| text.replace(id, "")), text);
    }

    #[test]
    fn moving_between_todo_and_done_loses_no_line(open in lines(), done in lines(), item: Index) {
        let text = format!("---\ntype: todo\n---\n## TODO\n{open}\n\n## DONE\n{done}");
        let states = read(&text, |item| item.done);
        if states.is_empty() { return Ok(()) }
        let index = item.index(states.len());
        let Ok(plan) = plan(&text, &[set_done(index, !states[index])(&text)]) else { return Ok(()) };
        let unboxed = |text: &str| text.replace("[x] ", "[ ] ").replace("[/]", "[ ]").replace("- [x]", "- [ ]").replace("## DONE", "");
        let (before, after) = (unboxed(&text), unboxed(&plan.text));
        prop_assert_eq!(bag_of_lines(&after), bag_of_lines(&before));
    }

    #[test]
    fn card_commands_keep_the_other_cards_and_the_settings(left in lines(), right in lines(), card: Index, op in 0..4) {
        let settings = "\n\n%% kanban:settings\n```\n{}\n```\n%%";
        let text = format!("---\nkanban-plugin: board\n---\n## L\n{left}\n\n## R\n{right}{settings}");
        let refs = boards::lanes(&text).1;
        if refs.is_empty() { return Ok(()) }
        let (card, lane) = (card.get(&refs).clone(), "R".to_owned());
        let (command, change) = match op {
            0 => (kanban::Command::Create { lane, title: "new".into(), body: None }, 1),
            1 => (kanban::Command::Update { card, title: Some("new".into()), body: Some("body".into()) }, 0),
            2 => (kanban::Command::Move { card, lane, position: Some(0) }, 0),
            _ => (kanban::Command::Archive { card }, -1),
        };
        let Ok((after, _)) = boards::plan(&text, command) else { return Ok(()) };
        prop_assert!(after.ends_with(&settings[1..]), "{after:?}");
        prop_assert_eq!(boards::lanes(&after).1.len() as i32, refs.len() as i32 + change);
    }
}
