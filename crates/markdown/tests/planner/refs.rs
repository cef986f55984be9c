//! A ref edits the item that was read, or refuses.

use leasehold_markdown::Reason;
use proptest::prelude::*;
use proptest::sample::Index;

use super::properties::config;
use super::*;

/// What ticking the item read at `index` of `read` does to `now`.
fn tick_later(read: &str, index: usize, now: &str) -> Result<String, Reason> {
    plan(now, &[tick(index)(read)]).map(|plan| plan.text).map_err(|refusal| refusal.reason)
}

#[test]
fn a_ref_follows_its_item_through_other_edits_and_moves() {
    let now = "# New\r\n> 1. [ ] b\r\n>    body\r\n>    - [x] child\r\n";
    assert_eq!(tick_later("- [ ] a\n- [ ] b\n  body\n", 1, now), Ok(now.replace("[ ]", "[x]")));
    assert_eq!(tick_later("- [ ] a\n- [x] a\n", 0, "- [ ] a\n"), Ok("- [x] a\n".into()));
}

#[test]
fn a_changed_or_copied_item_conflicts() {
    for now in ["- [ ] A\n", "- [/] a\n", "- [ ] a\n  note\n", "", "- [ ] a\n- [ ] a\n", "- [ ] a\n- [x] a\n"]
    {
        assert_eq!(tick_later("- [ ] a\n", 0, now), Err(Reason::ItemConflict), "{now:?}");
    }
    let torn = |_: &str| Command::SetDone { item: "r.12".into(), done: true };
    assert_eq!(refusal("- [ ] a\n", torn).reason, Reason::InvalidArgument);
}

#[test]
fn twins_are_ticked_one_by_one_from_one_read() {
    let read = "# Mon\n- [ ] s\n- [ ] s\n# Tue\n- [ ] s\n";
    let now = tick_later(read, 1, &format!("- [ ] new\n{read}")).unwrap();
    assert_eq!(tick_later(read, 2, &now).unwrap(), "- [ ] new\n# Mon\n- [ ] s\n- [x] s\n# Tue\n- [x] s\n");
    assert_eq!(tick_later(read, 1, &now), Err(Reason::ItemConflict));
    assert_eq!(tick_later(read, 0, "# Mon\n- [ ] s\n# Tue\n- [ ] s\n"), Err(Reason::ItemConflict));
}

/// An item with an identity that the text does not show.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Task {
    identity: usize,
    section: usize,
    title: usize,
    status: char,
}

#[derive(Clone, Debug)]
enum PersonsEdit {
    Add { at: Index, section: usize, title: usize },
    Remove(Index),
    Move { from: Index, to: Index, section: usize },
    Retitle(Index, usize),
    Toggle(Index),
}

fn render(tasks: &[Task]) -> String {
    let section = |section| {
        let lines = tasks.iter().filter(|task| task.section == section);
        format!(
            "# S{section}\n{}",
            lines.map(|task| format!("- [{}] t{}\n", task.status, task.title)).collect::<String>()
        )
    };
    (0..3).map(section).collect()
}

fn apply(tasks: &[Task], edit: &PersonsEdit, identity: usize) -> Vec<Task> {
    let (mut tasks, count) = (tasks.to_vec(), tasks.len());
    match *edit {
        PersonsEdit::Add { at, section, title } => {
            tasks.insert(at.index(count + 1), Task { identity, section, title, status: ' ' });
        }
        _ if count == 0 => {}
        PersonsEdit::Remove(at) => drop(tasks.remove(at.index(count))),
        PersonsEdit::Move { from, to, section } => {
            let task = tasks.remove(from.index(count));
            tasks.insert(to.index(count), Task { section, ..task });
        }
        PersonsEdit::Retitle(at, title) => tasks[at.index(count)].title = title,
        PersonsEdit::Toggle(at) => {
            let task = &mut tasks[at.index(count)];
            task.status = if task.status == ' ' { '/' } else { ' ' };
        }
    }
    tasks.sort_by_key(|task| task.section);
    tasks
}

fn persons_edit() -> impl Strategy<Value = PersonsEdit> {
    let (at, section, title) = (any::<Index>, || 0..3usize, || 0..5usize);
    prop_oneof![
        (at(), section(), title()).prop_map(|(at, section, title)| PersonsEdit::Add { at, section, title }),
        at().prop_map(PersonsEdit::Remove),
        (at(), at(), section()).prop_map(|(from, to, section)| PersonsEdit::Move { from, to, section }),
        (at(), title()).prop_map(|(at, title)| PersonsEdit::Retitle(at, title)),
        at().prop_map(PersonsEdit::Toggle),
    ]
}

proptest! {
    #![proptest_config(config(1500))]

    /// A person edits between the read and the write. Of the edits that touch the item or a twin of it, one is
    /// let through: two can cancel out (remove it, add its double), and no reader of the text could tell.
    #[test]
    fn a_ref_edits_the_item_that_was_read_or_refuses(
        start in prop::collection::vec((0..3usize, 0..5usize), 1..9),
        target: Index,
        edits in prop::collection::vec(persons_edit(), 0..6),
    ) {
        let task = |(identity, &(section, title))| Task { identity, section, title, status: ' ' };
        let mut read: Vec<Task> = start.iter().enumerate().map(task).collect();
        read.sort_by_key(|task| task.section);
        let index = target.index(read.len());
        let target = read[index];
        let family = |tasks: &[Task]| tasks.iter().copied().filter(|task| task.title == target.title).collect::<Vec<_>>();

        let (mut now, mut family_edits) = (read.clone(), 0);
        for (step, edit) in edits.iter().enumerate() {
            let next = apply(&now, edit, 100 + step);
            let touches_family = family(&next) != family(&now);
            if !touches_family || family_edits == 0 {
                (now, family_edits) = (next, family_edits + usize::from(touches_family));
            }
        }

        match tick_later(&render(&read), index, &render(&now)) {
            Ok(after) => {
                let tick = |task: &Task| Task { status: if task.identity == target.identity { 'x' } else { task.status }, ..*task };
                // Twins that traded places leave the text that other edits would have left.
                let shape = |tasks: &[Task]| render(&family(tasks));
                let traded_places = family_edits == 1 && shape(&now) == shape(&read) && !neighbours_tell(&read, &now, target);
                prop_assert!(traded_places || after == render(&now.iter().map(tick).collect::<Vec<_>>()), "{after}");
            }
            Err(reason) => {
                prop_assert_eq!(reason, Reason::ItemConflict);
                let is_alone = |tasks: &[Task]| family(tasks).iter().filter(|task| task.section == target.section).count() == 1;
                prop_assert!(family_edits > 0 || !is_alone(&read), "refused after unrelated edits");
                let only_moved = matches!(family(&now)[..], [task] if Task { section: target.section, ..task } == target);
                prop_assert!(family(&read).len() > 1 || !only_moved, "refused after a move");
            }
        }
    }
}

/// Whether the items next to the twins, between the first and the last of the target's section, differ.
fn neighbours_tell(read: &[Task], now: &[Task], target: Task) -> bool {
    let gaps = |tasks: &[Task]| {
        let titles: Vec<usize> =
            tasks.iter().filter(|task| task.section == target.section).map(|task| task.title).collect();
        let gaps: Vec<_> = titles
            .split(|&title| title == target.title)
            .map(|gap| (gap.first().copied(), gap.last().copied()))
            .collect();
        gaps.get(1..gaps.len() - 1).unwrap_or_default().to_vec()
    };
    gaps(read) != gaps(now)
}
