//! The planner through its public interface: before, command, after.

mod boards;
mod documents;
mod fuzz_findings;
mod notes;
mod properties;
mod reading;
mod recurring;
mod refs;

use leasehold_markdown::todo::{Command, Filter, Grammar, TaskList};
use leasehold_markdown::{Document, Environment, Item, Outline, Paging, Plan, Refusal};

const EVERYTHING: Paging = Paging { limit: usize::MAX, cursor: None };

fn environment() -> Environment {
    Environment { today: "2027-03-10".parse().unwrap(), seed: 0x1234_5678_9abc }
}

fn try_read<T>(text: &str, grammar: Grammar, view: impl Fn(&Item) -> T) -> Result<Vec<T>, Refusal> {
    let outline = Outline::parse(text)?;
    let page =
        TaskList::open(Document { text, outline: &outline }, grammar)?.read(Filter::default(), EVERYTHING)?;
    Ok(page.items.iter().map(view).collect())
}

fn read<T>(text: &str, view: impl Fn(&Item) -> T) -> Vec<T> {
    try_read(text, Grammar::Lenient, view).unwrap()
}

fn titles(text: &str) -> Vec<String> {
    read(text, |item| item.title.to_owned())
}

/// The ref of the item at `index`.
fn nth(text: &str, index: usize) -> String {
    read(text, |item| item.reference.clone()).remove(index)
}

/// Every plan made in these tests also shows that the spliced outline equals a fresh one.
fn plan(text: &str, commands: &[Command]) -> Result<Plan, Refusal> {
    let outline = Outline::parse(text)?;
    let plan = TaskList::open(Document { text, outline: &outline }, Grammar::Lenient)?
        .plan(commands, environment())?;
    assert_eq!(plan.outline, Outline::parse(&plan.text).unwrap(), "{text:?} became {:?}", plan.text);
    Ok(plan)
}

/// Checks the edit as given, and as editors save the same file: with CRLF, CR, a BOM, or no final newline.
#[track_caller]
fn check(before: &str, command: impl Fn(&str) -> Command, after: &str) {
    for save in SAVED_FORMS {
        let before = save(before);
        assert_eq!(plan(&before, &[command(&before)]).unwrap().text, save(after), "from {before:?}");
    }
}

const SAVED_FORMS: [fn(&str) -> String; 5] = [
    |text| text.to_owned(),
    |text| text.replace('\n', "\r\n"),
    |text| text.replace('\n', "\r"),
    |text| format!("\u{feff}{text}"),
    |text| text.strip_suffix('\n').unwrap_or(text).to_owned(),
];

#[track_caller]
fn refusal(text: &str, command: impl Fn(&str) -> Command) -> Refusal {
    plan(text, &[command(text)]).unwrap_err()
}

fn set_done(index: usize, done: bool) -> impl Fn(&str) -> Command {
    move |text| Command::SetDone { item: nth(text, index), done }
}

fn tick(index: usize) -> impl Fn(&str) -> Command {
    set_done(index, true)
}

fn reorder(index: usize, position: usize) -> impl Fn(&str) -> Command {
    move |text| Command::Reorder { item: nth(text, index), position }
}

fn update(index: usize, title: Option<&str>, body: Option<&str>) -> impl Fn(&str) -> Command {
    move |text| Command::Update {
        item: nth(text, index),
        title: title.map(Into::into),
        body: body.map(Into::into),
    }
}

fn create(title: &str, body: Option<&str>, section: Option<&str>) -> impl Fn(&str) -> Command {
    move |_| Command::Create {
        title: title.into(),
        body: body.map(Into::into),
        section: section.map(Into::into),
    }
}
