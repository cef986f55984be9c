use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

fn replace(old: &str, new: &str) -> PageEdit {
    PageEdit::Replace { old: old.into(), new: new.into() }
}
fn replace_section(heading: &str, text: &str) -> PageEdit {
    PageEdit::ReplaceSection { heading: heading.into(), text: text.into() }
}
fn append_to(heading: &str, text: &str) -> PageEdit {
    PageEdit::AppendToSection { heading: heading.into(), text: text.into() }
}
fn append(text: &str) -> PageEdit {
    PageEdit::Append { text: text.into() }
}
fn set(key: &str, value: Value) -> PageEdit {
    PageEdit::SetFrontmatter { key: key.into(), value }
}
fn remove(key: &str) -> PageEdit {
    PageEdit::RemoveFrontmatter { key: key.into() }
}

/// Checks the case as written, and again with other line endings.
#[track_caller]
fn check(before: &str, change: PageEdit, after: &str) {
    let changes = [change];
    assert_eq!(edit(before, &changes).unwrap(), after);
    if before.contains('\n') && !before.contains('\r') {
        let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(edit(&windows(before), &changes).unwrap(), windows(after));
        if !before.contains("%%") {
            assert_eq!(edit(&before.replace('\n', "\r"), &changes).unwrap(), after.replace('\n', "\r"));
        }
    }
}

#[track_caller]
fn check_yaml(before: &str, change: PageEdit, after: &str) {
    check(&format!("---\n{before}---\nBody\n"), change, &format!("---\n{after}---\nBody\n"));
}

fn refusal(before: &str, change: PageEdit) -> PageError {
    edit(before, &[change]).unwrap_err()
}

#[test]
fn one_occurrence_is_replaced_literally() {
    check("a\nprice\nb", replace("price", "$$x$$ and $&"), "a\n$$x$$ and $&\nb");
    check("one\ntwo\nthree\n", replace("one\ntwo", "1\n2\n2.5"), "1\n2\n2.5\nthree\n");
    check("a\r\nb\nc\r\nd", replace("a\nb\nc\nd", "a\nB\nc\nd"), "a\r\nB\nc\r\nd");
    check("a\nb\n", replace("a\n", ""), "b\n");
}

#[test]
fn a_missing_or_repeated_occurrence_is_refused_with_candidates() {
    assert_eq!(refusal("x y\nz\nx z\n", replace("x", "")).candidates(), ["line 1: x y", "line 3: x z"]);
    assert!(matches!(refusal("aaa", replace("aa", "")), PageError::TextAmbiguous { .. }));
    assert_eq!(refusal("Intro\nBuy  Milk\n", replace("buy milk", "")).candidates(), ["line 2: Buy  Milk"]);
    assert_eq!(refusal("a", replace("", "b")), PageError::EmptyTarget);
}

#[test]
fn a_heading_in_a_comment_neither_ends_a_section_nor_names_one() {
    let page = "# A\nold\n\n%%\n# Draft\nhidden\n%%\n\n# B\nend\n";
    check(page, replace_section("A", "new"), "# A\nnew\n\n# B\nend\n");
    check(page, append_to("A", "more"), &page.replace("%%\n\n", "%%\n\nmore\n\n"));
    assert_eq!(refusal(page, append_to("Draft", "x")).candidates(), ["A", "B"]);
    // Marks in code, or left open, must not take the later sections with them.
    check("# A\n```\n%%\n```\n# B\n%%\n", replace_section("A", "x"), "# A\nx\n# B\n%%\n");
    check("# A\n%% stray\n# B\nend\n", replace_section("A", "x"), "# A\nx\n# B\nend\n");
}

#[test]
fn a_section_runs_to_the_next_heading_of_its_level() {
    let page = "# A\n\nold\n\n## B\nsub\n\n# C\nend";
    check(page, replace_section("A", "new\n"), "# A\n\nnew\n\n# C\nend");
    check(page, replace_section("## B", ""), "# A\n\nold\n\n## B\n\n# C\nend");
    check(page, append_to("c", "more"), "# A\n\nold\n\n## B\nsub\n\n# C\nend\n\nmore");
    check("# A\n# B\n", replace_section("A", "x"), "# A\nx\n# B\n");
    check("# A #\n- a\n\n# B\n", append_to("A", "- b"), "# A #\n- a\n- b\n\n# B\n");
    check("A\n=\nB\n=\n", replace_section("A", "x"), "A\n=\nx\n\nB\n=\n");
    check("# Cafe\u{301}\nx\n", replace_section("CAFÉ", "y"), "# Cafe\u{301}\ny\n");
}

#[test]
fn a_heading_must_be_real_and_unique() {
    assert_eq!(refusal("# A\n## B\n", append_to("C", "x")).candidates(), ["A", "A > B"]);
    assert!(refusal("---\n# A\n---\n```\n# A\n```\n> # A\n", append_to("A", "x")).candidates().is_empty());
    let week = "# Mon\n## Notes\n# Tue\n## Notes\n";
    assert_eq!(refusal(week, append_to("Notes", "x")).candidates(), ["Mon > Notes", "Tue > Notes"]);
    check(week, append_to("Tue > Notes", "x"), "# Mon\n## Notes\n# Tue\n## Notes\n\nx\n");
}

#[test]
fn appending_makes_a_new_block() {
    check("", append("x"), "x\n");
    check("a  \n\n", append("x\ny\n"), "a  \n\nx\ny\n\n");
    check("---\na: 1\n---\n", append("x"), "---\na: 1\n---\n\nx\n");
    check("- a\n\n%% kanban:settings\n%%", append("- b"), "- a\n- b\n\n%% kanban:settings\n%%");
}

#[test]
fn setting_a_key_leaves_the_other_lines_alone() {
    let kept = "# keep é\nzip: 01234\nat: 12:30\nflag: no\nup: \"[[Home]]\"\n";
    check_yaml(kept, set("new", json!("no")), &format!("{kept}new: \"no\"\n"));
    check_yaml("é: 😀 # é\na:  old  # why\n", set("a", json!("new")), "é: 😀 # é\na:  new  # why\n");
    check_yaml("a: 'x''' # it's\n", set("a", json!("it's")), "a: 'it''s' # it's\n");
    check_yaml("a: \"x\\\"\" # \"c\"\n", set("a", json!("y")), "a: \"y\" # \"c\"\n");
    check_yaml("a: # why\nb: 1\n", set("a", json!(2)), "a: 2 # why\nb: 1\n");
    check_yaml("a: |\n  é\n  y\n\n# b\nb: 1\n", set("a", json!("z")), "a: z\n\n# b\nb: 1\n");
    check_yaml("a:\n  - x\n# b\nb: 1\n", set("a", json!(["y", 2])), "a:\n  - \"y\"\n  - 2\n# b\nb: 1\n");
    check_yaml("a: [x,\n  y] # c\n", set("a", json!({"k": [1]})), "a: {k: [1]} # c\n");
    check_yaml("a: {{date}}\n", set("due", json!("2027-01-05")), "a: {{date}}\ndue: 2027-01-05\n");
    check_yaml("", set("a", json!(true)), "a: true\n");
    check("Body\n", set("a", json!(1)), "---\na: 1\n---\nBody\n");
}

#[test]
fn removing_a_key_takes_only_its_lines() {
    check_yaml("a:\n  b: [1]\n  c:\n\n# d\nd: 1\n", remove("a"), "\n# d\nd: 1\n");
    check_yaml("a: 1\n", remove("b"), "a: 1\n");
}

#[test]
fn frontmatter_that_cannot_be_edited_safely_is_refused() {
    let line = |page| match refusal(page, set("z", json!(1))) {
        PageError::InvalidFrontmatter { line, .. } => line,
        other => panic!("{other}"),
    };
    assert_eq!(line("---\na: 1\na: 2\n---\n"), 3);
    assert_eq!(line("---\na: 1\nb: c: d\n---\n"), 3);
    assert_eq!(refusal("---\na: &x 1\nb: *x\n---\n", set("a", json!(2))), PageError::EntangledFrontmatter);
    assert_eq!(refusal("---\n{a: 1, b: 2}\n---\n", remove("a")), PageError::EntangledFrontmatter);

    let doubling: String = (1..40).map(|n| format!("k{n}: &k{n} [*k{0}, *k{0}]\n", n - 1)).collect();
    assert!(Frontmatter::read(&format!("---\nk0: &k0 x\n{doubling}---\n")).is_err());
}

fn values() -> impl Strategy<Value = Value> {
    let text = prop_oneof![any::<String>(), "[a-zé:#'\" \n\t\u{85}\\-,\\[\\]0-9]{0,8}"];
    let leaf = prop_oneof![text.prop_map(Value::from), any::<i64>().prop_map(Value::from), Just(Value::Null)];
    leaf.prop_recursive(2, 8, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((".{0,4}", inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_value_reads_back_and_removing_it_restores_the_page(key in ".{3,8}", old in values(), new in values()) {
        let page = "---\r\n# é\r\na: 'é' # c\r\nb:\r\n  - x\r\n---\r\nBody";
        let edited = edit(page, &[set(&key, old), set(&key, new.clone())]).unwrap();
        let frontmatter = Frontmatter::read(&edited).unwrap();
        prop_assert_eq!(frontmatter.get(&key), Some(&new));
        prop_assert_eq!(edit(&edited, &[remove(&key)]).unwrap(), page);
    }

    #[test]
    fn no_page_makes_an_edit_panic(page in "\u{feff}?(---\n)?([ab]: |[-#=|>'\"é&*\\[\\]{}?] ?|a|  |\r?\n|\r|\n---\n){0,24}") {
        let changes =
            [set("a", json!([1])), remove("a"), append("x"), append_to("a", "x"), replace_section("a", "x")];
        for change in changes {
            let _ = edit(&page, &[change]);
        }
    }
}
