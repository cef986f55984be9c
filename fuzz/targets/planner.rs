//! Three bytes choose a format, an item and a position. The rest is a text, then a title and a body after NULs.

#![no_main]

use leasehold_markdown::kanban::{self, Board};
use leasehold_markdown::todo::{self, Filter, Grammar, TaskList};
use leasehold_markdown::{Document, Environment, Item, Outline, Paging, Plan};

const TOPS: [&str; 4] = ["", "", "---\ntype: todo\n---\n## TODO\n", "---\nkanban-plugin: board\n---\n## A\n"];
const EVERYTHING: Paging = Paging { limit: usize::MAX, cursor: None };

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [top, pick, position, rest @ ..] = input else { return };
    let Ok(rest) = str::from_utf8(rest) else { return };
    let mut parts = rest.splitn(3, '\0');
    let text = [TOPS[usize::from(*top) % TOPS.len()], parts.next().unwrap_or_default()].concat();
    let (title, body) = (parts.next().unwrap_or("new").to_owned(), parts.next().map(str::to_owned));
    let Ok(outline) = Outline::parse(&text) else { return };
    let document = Document { text: &text, outline: &outline };
    let environment = Environment { today: "2027-01-04".parse().unwrap(), seed: 987_654_321 };

    let Some(before) = items(document) else { return };
    let picked = before.get(usize::from(*pick) % before.len().max(1));
    let item = || picked.map_or_else(String::new, |item| item.reference.clone());
    let position = usize::from(*position % 4);

    if let Ok(list) = TaskList::open(document, Grammar::Lenient) {
        let section = picked.and_then(|item| item.section).map(str::to_owned);
        let commands = [
            todo::Command::Create { title: title.clone(), body: body.clone(), section },
            todo::Command::Update { item: item(), title: Some(title), body },
            todo::Command::SetDone { item: item(), done: !picked.is_some_and(|item| item.done) },
            todo::Command::Reorder { item: item(), position },
            todo::Command::InitializeIds,
        ];
        for batch in commands.chunks(1).chain([&commands[2..]]) {
            if let Ok(plan) = list.plan(batch, environment) {
                check(&before, picked, &plan);
            }
        }
    } else if let Ok(board) = Board::open(document) {
        let lanes = board.read(None, EVERYTHING).unwrap().lanes;
        let lane = || lanes.last().map_or_else(String::new, |lane| lane.title.clone());
        for command in [
            kanban::Command::Create { lane: lane(), title: title.clone(), body: body.clone() },
            kanban::Command::Update { card: item(), title: Some(title), body },
            kanban::Command::Move { card: item(), lane: lane(), position: Some(position) },
            kanban::Command::Archive { card: item() },
        ] {
            if let Ok((mut plan, _)) = board.plan(std::slice::from_ref(&command), environment) {
                if matches!(command, kanban::Command::Archive { .. }) {
                    plan.items.clear();
                }
                check(&before, picked, &plan);
            }
        }
    }
});

fn items(document: Document) -> Option<Vec<Item>> {
    if let Ok(board) = Board::open(document) {
        return Some(
            board.read(None, EVERYTHING).unwrap().lanes.into_iter().flat_map(|lane| lane.cards).collect(),
        );
    }
    Some(TaskList::open(document, Grammar::Lenient).ok()?.read(Filter::default(), EVERYTHING).unwrap().items)
}

fn check(before: &[Item], picked: Option<&Item>, plan: &Plan) {
    let fresh = Outline::parse(&plan.text).unwrap();
    assert_eq!(plan.outline, fresh, "{:?}", plan.text);
    let after = items(Document { text: &plan.text, outline: &fresh }).unwrap();
    for handle in &plan.items {
        let named = after.iter().filter(|item| item.reference == handle.reference);
        assert_eq!(named.count(), 1, "{:?}", plan.text);
    }
    for old in before.iter().filter(|&item| Some(item) != picked) {
        let is_same = |new: &Item| {
            (new.title, &new.body, new.status, new.due) == (old.title, &old.body, old.status, old.due)
        };
        assert!(after.iter().any(is_same), "{old:?} is gone from {:?}", plan.text);
    }
}
