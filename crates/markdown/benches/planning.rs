//! The planner alone, in median milliseconds: `cargo bench -p leasehold-markdown`.

use std::hint::black_box;
use std::time::{Duration, Instant};

use leasehold_markdown::kanban::{self, Board};
use leasehold_markdown::todo::{Command, Filter, Grammar, TaskList};
use leasehold_markdown::{Document, Environment, Outline, Paging};

const SIZES: [usize; 3] = [50, 5_000, 50_000];
const TIME_PER_CELL: Duration = Duration::from_millis(300);
const EVERYTHING: Paging = Paging { limit: usize::MAX, cursor: None };

fn main() {
    let columns = SIZES.map(measure);
    println!("| Items | {} |\n|---|---|---|---|", SIZES.map(|size| size.to_string()).join(" | "));
    for (row, (name, _)) in columns[0].iter().enumerate() {
        println!(
            "| {name} | {} |",
            columns.each_ref().map(|column| format!("{:.3}", column[row].1)).join(" | ")
        );
    }
}

fn measure(size: usize) -> Vec<(&'static str, f64)> {
    let environment = Environment { today: "2027-01-04".parse().unwrap(), seed: 1 };
    let line = |number| format!("- [ ] Ring supplier {number} about the spring order #work 📅 2027-03-01\n");
    let items: String = (0..size).map(line).collect();
    let texts = [
        format!("# Tasks\n\n{items}"),
        format!("---\ntype: todo\n---\n## TODO\n\n{items}\n## DONE\n"),
        format!("# Tasks\n\n- [ ] All\n{}", items.replace("- [", "  - [")),
        format!("---\nkanban-plugin: board\n---\n## Next\n\n{items}\n## Done\n"),
    ];
    let outlines = texts.each_ref().map(|text| Outline::parse(text).unwrap());
    let document = |which: usize| Document { text: &texts[which], outline: &outlines[which] };
    let [note, todo, nested] =
        [0, 1, 2].map(|which| TaskList::open(document(which), Grammar::Lenient).unwrap());
    let board = Board::open(document(3)).unwrap();

    let all = note.read(Filter::default(), EVERYTHING).unwrap().items;
    let middle = || all[size / 2].reference.clone();
    let tick = |item| Command::SetDone { item, done: true };
    let batch: Vec<_> = all.iter().step_by(size / 50).map(|item| tick(item.reference.clone())).collect();
    let plan = |list: TaskList, commands: &[Command]| median(|| list.plan(commands, environment).unwrap());
    let read = |filter| median(|| note.read(filter, Paging { limit: 100, cursor: None }).unwrap());
    let move_card = [kanban::Command::Move { card: middle(), lane: "Done".into(), position: None }];
    vec![
        ("Parse the whole file", median(|| Outline::parse(&texts[0]).unwrap())),
        ("Read the first 100", read(Filter::default())),
        ("Read with a query", read(Filter { query: Some("supplier 42 "), done: None })),
        ("Tick", plan(note, &[tick(middle())])),
        ("Tick, moving to DONE", plan(todo, &[tick(middle())])),
        ("Tick, all under one parent", plan(nested, &[tick(middle())])),
        ("Tick 50 in one batch", plan(note, &batch)),
        ("Create", plan(note, &[Command::Create { title: "New".into(), body: None, section: None }])),
        ("Move to the top", plan(note, &[Command::Reorder { item: middle(), position: 0 }])),
        ("Initialize ids", plan(note, &[Command::InitializeIds])),
        ("Move a card", median(|| board.plan(&move_card, environment).unwrap())),
    ]
}

fn median<T>(work: impl Fn() -> T) -> f64 {
    let (started, mut times) = (Instant::now(), Vec::new());
    while times.len() < 5 || started.elapsed() < TIME_PER_CELL {
        let start = Instant::now();
        black_box(work());
        times.push(start.elapsed());
    }
    times.sort_unstable();
    times[times.len() / 2].as_secs_f64() * 1000.0
}
