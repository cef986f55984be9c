//! An agent and a person edit different items of one file in a random order. Then the agent is undone.

use std::collections::BTreeMap;

use leasehold_markdown::kanban::{self, Board};
use leasehold_markdown::todo::{self, Filter, Grammar, TaskList};
use leasehold_markdown::{Document, Environment, Format, Item, Outline, Paging};
use leasehold_undo::{Step, Version, take_back};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const ALL: Paging = Paging { limit: 1000, cursor: None };
const LANES: [&str; 2] = ["Next", "Doing"];
const CHORES: [&str; 6] =
    ["Book the van", "Pack", "Pack up", "Tell the bank of the new address", "Clean", "Keys"];

#[derive(Clone, Copy, Debug)]
enum Action {
    Create,
    Toggle,
    Rename,
    Describe,
    Reorder(usize),
}

#[derive(Clone, Copy, Debug)]
struct Edit {
    by_agent: bool,
    action: Action,
    /// Which of its author's items.
    choice: usize,
}

fn edits() -> impl Strategy<Value = Vec<Edit>> {
    let action = prop_oneof![
        Just(Action::Create),
        Just(Action::Toggle),
        Just(Action::Rename),
        Just(Action::Describe),
        (0..3usize).prop_map(Action::Reorder),
    ];
    let edit = (any::<bool>(), action, 0..12usize);
    prop::collection::vec(
        edit.prop_map(|(by_agent, action, choice)| Edit { by_agent, action, choice }),
        1..14,
    )
}

/// A title starts with a key that edits keep: its owner's letter and a number.
fn starting_text(format: Format, done: &str, newline: &str, final_newline: bool) -> String {
    let item = |n: usize| format!("- [ ] {}{n} {}\n", ["a", "p"][n % 2], CHORES[n]);
    let (first, second): (String, String) = ((0..4).map(item).collect(), (4..6).map(item).collect());
    let text = match format {
        Format::Note => format!("# Move\n\n{first}\nSome prose.\n\n## Later\n\n{second}"),
        Format::Todo => format!("---\ntype: todo\n---\n\n## TODO\n\n{first}{second}{done}"),
        Format::Board => {
            format!("---\nkanban-plugin: board\n---\n\n## Next\n\n{first}\n## Doing\n\n{second}")
        }
    };
    if final_newline { &text } else { text.trim_end() }.replace('\n', newline)
}

fn items<'a>(document: Document<'a>) -> Vec<Item<'a>> {
    match Board::open(document) {
        Ok(board) => board.read(None, ALL).unwrap().lanes.into_iter().flat_map(|lane| lane.cards).collect(),
        Err(_) => {
            TaskList::open(document, Grammar::Lenient).unwrap().read(Filter::default(), ALL).unwrap().items
        }
    }
}

/// Makes the edit as the tools would. One that they refuse changes nothing.
fn apply(text: &str, edit: Edit, serial: usize) -> String {
    let outline = Outline::parse(text).unwrap();
    let document = Document { text, outline: &outline };
    let owner = if edit.by_agent { "a" } else { "p" };
    let mut own = items(document);
    own.retain(|item| item.title.starts_with(owner));
    own.sort_by_key(|item| item.title);
    let target = &own[edit.choice % own.len()];
    let (item, key) = (target.reference.clone(), key_of(target));
    let (title, body) = match edit.action {
        Action::Create => (Some(format!("{owner}{} New", 100 + serial)), None),
        Action::Rename => (Some(format!("{key} Reworded at step {serial}")), None),
        _ => (None, Some(format!("Note {serial} on {key}.\nMore about {key}, {serial}."))),
    };
    let environment = Environment { today: Default::default(), seed: serial as u64 };

    let planned = if let Ok(board) = Board::open(document) {
        let here = target.section.unwrap().to_owned();
        let elsewhere = LANES[usize::from(here == LANES[0])].to_owned();
        let command = match edit.action {
            Action::Create => {
                kanban::Command::Create { lane: LANES[serial % 2].into(), title: title.unwrap(), body }
            }
            Action::Toggle => kanban::Command::Move { card: item, lane: elsewhere, position: None },
            Action::Reorder(to) => kanban::Command::Move { card: item, lane: here, position: Some(to) },
            Action::Rename | Action::Describe => kanban::Command::Update { card: item, title, body },
        };
        board.plan(&[command], environment).map(|(plan, _)| plan)
    } else {
        let command = match edit.action {
            Action::Create => todo::Command::Create { title: title.unwrap(), body: None, section: None },
            Action::Toggle => todo::Command::SetDone { item, done: !target.done },
            Action::Reorder(position) => todo::Command::Reorder { item, position },
            Action::Rename | Action::Describe => todo::Command::Update { item, title, body },
        };
        TaskList::open(document, Grammar::Lenient).unwrap().plan(&[command], environment)
    };
    planned.map_or_else(|_| text.to_owned(), |plan| plan.text)
}

fn key_of(item: &Item) -> String {
    item.title.split(' ').next().unwrap().to_owned()
}

/// Everything about each of an owner's items but its place among its siblings.
fn facts(text: &str, owner: &str) -> BTreeMap<String, Vec<String>> {
    let outline = Outline::parse(text).unwrap();
    let mut facts = BTreeMap::<_, Vec<_>>::new();
    for item in
        items(Document { text, outline: &outline }).iter().filter(|item| item.title.starts_with(owner))
    {
        facts
            .entry(key_of(item))
            .or_default()
            .push(format!("{:?}", (item.title, &item.body, item.done, item.section)));
    }
    facts
}

fn version(text: &str) -> Option<Version> {
    Some(Version { path: "move.md".parse().unwrap(), content: text.to_owned().into() })
}

/// The text after all the edits, and then after undoing the agent's.
fn edit_and_undo(start: &str, edits: &[Edit]) -> Result<(String, String), TestCaseError> {
    let (mut text, mut steps, mut agent_wrote_last) = (start.to_owned(), Vec::<Step>::new(), false);
    for (serial, edit) in edits.iter().enumerate() {
        let edited = apply(&text, *edit, serial);
        match (edit.by_agent, agent_wrote_last) {
            (true, true) => steps.last_mut().unwrap().after = version(&edited),
            (true, false) => steps.push(Step { before: version(&text), after: version(&edited) }),
            (false, _) => {}
        }
        (text, agent_wrote_last) = (edited, edit.by_agent);
    }
    let undone = take_back(&steps, version(&text));
    let undone = undone.map_err(|clashes| TestCaseError::fail(format!("{clashes:#?}\nin\n{text}")))?;
    let undone = String::from_utf8(undone.unwrap().content.into()).unwrap();
    // A second undo may clash, but never doubles an item.
    if let Ok(Some(again)) = take_back(&steps, version(&undone)) {
        let again = str::from_utf8(&again.content).unwrap();
        prop_assert!(facts(again, "a").values().all(|items| items.len() == 1), "{undone}\nbecame\n{again}");
    }
    Ok((text, undone))
}

fn starts() -> impl Strategy<Value = String> {
    let formats = prop::sample::select(&[Format::Note, Format::Todo, Format::Board][..]);
    let done = prop::sample::select(&["", "\n## DONE\n", "\n## DONE\n\n- [x] Decide\n"][..]);
    (formats, done, prop::sample::select(&["\n", "\r\n"][..]), any::<bool>()).prop_map(
        |(format, done, newline, final_newline)| starting_text(format, done, newline, final_newline),
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default() })]

    #[test]
    fn undo_leaves_the_persons_edits_and_none_of_the_agents(start in starts(), edits in edits()) {
        let (edited, undone) = edit_and_undo(&start, &edits)?;
        prop_assert_eq!(facts(&undone, "p"), facts(&edited, "p"), "{}\nbecame\n{}", edited, undone);
        prop_assert_eq!(facts(&undone, "a"), facts(&start, "a"), "{}\nbecame\n{}", edited, undone);
    }

    #[test]
    fn a_card_since_put_at_the_top_of_a_lane_stays_there(mut edits in edits(), lane in 0..2usize) {
        edits.iter_mut().for_each(|edit| edit.by_agent = true);
        let start = starting_text(Format::Board, "", "\n", true);
        let after = edit_and_undo(&start, &edits)?.0;
        let heading = format!("## {}\n\n", LANES[lane]);
        prop_assume!(after.contains(&format!("{heading}- ")));
        let add_card = |text: &str| text.replace(&heading, &format!("{heading}- [ ] p9 Urgent\n"));
        let step = Step { before: version(&start), after: version(&after) };
        prop_assert_eq!(take_back(&[step], version(&add_card(&after))), Ok(version(&add_card(&start))));
    }

    #[test]
    fn with_no_other_edits_undo_restores_every_byte(start in starts(), mut edits in edits()) {
        edits.iter_mut().for_each(|edit| edit.by_agent = true);
        prop_assert_eq!(edit_and_undo(&start, &edits)?.1, start);
    }
}
