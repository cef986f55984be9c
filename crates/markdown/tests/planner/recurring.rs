//! Completing a task that has a 🔁 rule.

use super::*;

#[test]
fn the_next_occurrence_goes_above_without_ids() {
    let line = "- [ ] Bins 🔁 every week 📅 2027-01-04 ^b1\n";
    check(
        line,
        tick(0),
        "- [ ] Bins 🔁 every week 📅 2027-01-11\n- [x] Bins 🔁 every week 📅 2027-01-04 ^b1\n",
    );
    let fields = "🆔 a ⛔ b,c ⏫ 🔁 every day ➕ 2026-12-01 🛫 2027-01-01 ⏳ 2027-01-03";
    let next = "⏫ 🔁 every day 🛫 2027-01-02 ⏳ 2027-01-04";
    check(
        &format!("> * [/] A {fields}\n>   body\n"),
        tick(0),
        &format!("> * [ ] A {next}\n> * [x] A {fields}\n>   body\n"),
    );
    let dataview = |status, due| format!("- [{status}] A [repeat:: every year] [due:: {due}]\n");
    check(
        &dataview(' ', "2028-02-29"),
        tick(0),
        &(dataview(' ', "2029-02-28") + &dataview('x', "2028-02-29")),
    );
}

#[test]
fn rules_give_the_dates_that_a_calendar_does() {
    // 2027-01-04 is a Monday. Today is 2027-03-10.
    let cases = [
        ("every 3 days", "2027-01-04", "2027-01-07"),
        ("every weekday", "2027-01-08", "2027-01-11"),
        ("Every other week", "2027-01-04", "2027-01-18"),
        ("every Sunday", "2027-01-04", "2027-01-10"),
        ("every week on Monday", "2027-01-04", "2027-01-11"),
        ("every week on Tuesday, Friday", "2027-01-05", "2027-01-08"),
        ("every 2 weeks on Monday and Friday", "2027-01-08", "2027-01-18"),
        ("every month", "2027-01-31", "2027-02-28"),
        ("every month on the 31st", "2027-01-31", "2027-03-31"),
        ("every month on the last", "2027-02-28", "2027-03-31"),
        ("every month on the last Friday", "2027-01-29", "2027-02-26"),
        ("every month on the 2nd last Friday", "2027-01-22", "2027-02-19"),
        ("every 6 months on the 2nd Wednesday", "2027-01-13", "2027-07-14"),
        ("every January on the 15th", "2027-01-15", "2028-01-15"),
        ("every April and December on the 1st and 24th", "2027-04-24", "2027-12-01"),
        ("every month when done", "2027-01-04", "2027-04-10"),
    ];
    for (rule, due, next) in cases {
        let text = format!("- [ ] A 🔁 {rule} 📅 {due}\n");
        let after = plan(&text, &[tick(0)(&text)]).unwrap().text;
        assert_eq!(read(&after, |item| item.due.unwrap().to_owned()), [next, due], "{rule}");
    }
}

#[test]
fn a_rule_that_cannot_be_computed_is_refused_by_name() {
    let rules = [
        "every full moon",
        "every 0 days",
        "every day for 3 times",
        "jede Woche für mich",
        "every February on the 30th",
        "every 9000 years",
        "every 1.5 weeks",
        "every day at 9:00",
    ];
    for rule in rules {
        let refusal = refusal(&format!("\n- [ ] A 🔁 {rule} 📅 2027-01-04\n"), tick(0));
        assert!(refusal.message.contains(rule) && refusal.line == Some(2), "{refusal}");
    }
    assert!(refusal("- [ ] A 🔁 every day 📅 2027-02-30\n", tick(0)).message.contains("2027-02-30"));
    assert!(refusal("- [ ] A 🔁 every day 📅 2027-01-04 or so\n", tick(0)).message.contains("every day"));
}

#[test]
fn in_a_todo_document_the_next_occurrence_stays_under_todo() {
    let text = "---\ntype: todo\n---\n## TODO\n- [ ] A 🔁 every day 📅 2027-01-04 <!-- id:a -->\n## DONE\n";
    let after = plan(text, &[tick(0)(text)]).unwrap().text;
    let items = read(&after, |item| {
        format!("{} {} {}", item.section.unwrap(), item.due.unwrap(), item.id.unwrap().len())
    });
    assert_eq!(items, ["TODO 2027-01-05 8", "DONE 2027-01-04 1"]);
}
