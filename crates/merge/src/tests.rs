use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{Clash, LineDiff, changed_ranges, merge};

fn merged(base: &str, ours: &str, theirs: &str) -> Option<String> {
    merge(base.as_bytes(), ours.as_bytes(), theirs.as_bytes())
        .ok()
        .map(|text| String::from_utf8(text).unwrap())
}

#[test]
fn edits_to_different_lines_merge_in_either_order() {
    for [base, ours, theirs, expected] in [
        ["a\nb\n", "A\nb\n", "a\nB\n", "A\nB\n"],
        ["a\nb\n", "a\nB\n", "a\nnew\nb\n", "a\nnew\nB\n"],
        ["a\nb\n", "b\n", "a\nnew\nb\n", "new\nb\n"],
        ["a\nb\nc\n", "c\n", "a\nnew\nb\nc\n", "new\nc\n"],
        ["a\nb\nc\n", "c\n", "a\n", ""],
        ["a\nb\n", "A\nb\n", "A\nB\n", "A\nB\n"],
        ["- [ ] Milk\n", "- [x] Milk\n", "- [x] Milk\n- [ ] Tea\n", "- [x] Milk\n- [ ] Tea\n"],
        ["a\n", "a\nb\n", "a\nb\nc\n", "a\nb\nc\n"],
        ["a\nb", "a\nb\nc", "a\nB", "a\nB\nc"],
        ["a\r\nb", "a\r\nb\r\nc", "A\r\nb", "A\r\nb\r\nc"],
        ["a\nb", "a\nb\n", "a\nB", "a\nB\n"],
        ["\u{feff}a\n", "\u{feff}top\na\n", "\u{feff}A\n", "\u{feff}top\nA\n"],
    ] {
        assert_eq!(merged(base, ours, theirs).as_deref(), Some(expected), "{base:?} {ours:?} {theirs:?}");
        assert_eq!(merged(base, theirs, ours).as_deref(), Some(expected), "{base:?} {theirs:?} {ours:?}");
    }
}

#[test]
fn insertions_at_one_place_are_both_kept() {
    assert_eq!(merged("a\n", "a\nours\n", "a\ntheirs\n").unwrap(), "a\nours\ntheirs\n");
    assert_eq!(merged("a", "a\nours", "a\ntheirs").unwrap(), "a\nours\ntheirs");
}

#[test]
fn an_indented_line_stays_with_its_item() {
    for [base, ours, theirs, expected] in [
        [
            "- [ ] a\n",
            "- [ ] a\n- [ ] New\n",
            "- [ ] a\n\t- [ ] child\n",
            "- [ ] a\n\t- [ ] child\n- [ ] New\n",
        ],
        ["- a\r\n", "- a\r\n\r\n# H\r\n", "- a\r\n  note\r\n", "- a\r\n  note\r\n\r\n# H\r\n"],
        ["- a\n", "- a\n  - b\n", "- a\n    deep\n- c\n", "- a\n    deep\n  - b\n- c\n"],
        ["- [ ] a\n", "- [x] a\n", "- [ ] a\n  note\n", "- [x] a\n  note\n"],
        ["1. Pack\n", "1. Pack the van\n", "1. Pack\n   note\n", "1. Pack the van\n   note\n"],
        ["- a\n  - b\n", "- a\n", "- a\n  - b\n  - c\n", "- a\n  - c\n"],
        ["- a\n  one\n", "- z\n  one\n", "- a\n  one\n- b\n", "- z\n  one\n- b\n"],
    ] {
        assert_eq!(merged(base, ours, theirs).as_deref(), Some(expected), "{ours:?} {theirs:?}");
        assert_eq!(merged(base, theirs, ours).as_deref(), Some(expected), "{theirs:?} {ours:?}");
    }
    let both = merged("- a\n", "- a\n  one\n- b\n", "- a\n  two\n- c\n");
    assert_eq!(both.unwrap(), "- a\n  one\n  two\n- b\n- c\n");
}

#[test]
fn an_indented_line_whose_item_has_left_clashes() {
    let base = "- [ ] task 1\n- [ ] task 2\n- [ ] task 3\n\n## DONE\n";
    let noted = base.replace("3\n", "3\n  note\n");
    for other in [
        "- [ ] task 1\n- [ ] task 2\n\n## DONE\n",
        "- [ ] task 1\n- [ ] task 2\n\n## DONE\n- [x] task 3\n",
        "- [ ] task 3\n- [ ] task 1\n- [ ] task 2\n\n## DONE\n",
        "- [ ] task 1\n- [ ] task 2\n- [ ] task 4\n\n## DONE\n- [x] task 3\n",
        "- [ ] task 1\n- [ ] task 2\n- [ ] Unrelated\n\n## DONE\n",
    ] {
        assert_eq!(merged(base, other, &noted), None, "{other:?}");
        assert_eq!(merged(base, &noted, other), None, "{other:?}");
    }
}

#[test]
fn converted_line_endings_merge_with_edits() {
    assert_eq!(merged("a\nb\n", "A\nb\nc\n", "a\r\nB\r\n").unwrap(), "A\r\nB\r\nc\r\n");
    assert_eq!(merged("a\r\nb", "a\nb", "A\r\nb").unwrap(), "A\nb");
}

#[test]
fn different_changes_to_one_line_clash() {
    let clashes = merge(b"a\nb\nc\n", b"top\na\nours\nc\n", b"a\ntheirs\nc\n").unwrap_err();
    assert_eq!(clashes, [Clash { base: 1..2, ours: 2..3, theirs: 1..2 }]);
    assert_eq!(merged("a\nb\n", "a\n", "a\nB\n"), None);
}

#[test]
fn a_line_moved_to_two_places_clashes_instead_of_doubling() {
    assert_eq!(merged("x\na\nb\nc\nd\n", "a\nb\nx\nc\nd\n", "a\nb\nc\nd\nx\n"), None);
}

#[test]
fn small_edits_to_a_long_list_give_small_ranges() {
    let items: Vec<_> = (0..10_000).map(|n| format!("- [ ] Item {n} of a rather long list\n")).collect();
    let old = items.concat();
    let ticked = old.replace("[ ] Item 5000 ", "[x] Item 5000 ");
    let at = ticked.find('x').unwrap();
    assert_eq!(changed_ranges(old.as_bytes(), ticked.as_bytes()), [(at..at + 1, at..at + 1)]);

    let moved = items[1..].concat() + &items[0];
    let ranges = changed_ranges(old.as_bytes(), moved.as_bytes());
    assert_eq!(ranges.len(), 2);
    assert!(ranges.iter().all(|(removed, added)| removed.len() + added.len() < 100), "{ranges:?}");
}

#[test]
fn unified_output_groups_near_hunks() {
    let diff = LineDiff::new(b"a\nb\nc\nd\ne\nf\ng", b"A\nb\nC\nd\ne\nf\n");
    let expected =
        "@@ -1,4 +1,4 @@\n-a\n+A\n b\n-c\n+C\n d\n@@ -6,2 +6,1 @@\n f\n-g\n\\ No newline at end of file\n";
    assert_eq!(diff.unified(1), expected);
}

fn awkward_text() -> impl Strategy<Value = Vec<u8>> {
    let pieces: &[&[u8]] =
        &[b"\n", b"\n", b"\r\n", b"\r", b"a", b"- [ ] b\n", b"\xe9", b"\xef\xbb\xbf", &[b'c'; 300]];
    prop::collection::vec(prop::sample::select(pieces), 0..24).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 2000, failure_persistence: None, ..Config::default() })]

    #[test]
    fn ranges_rebuild_the_new_text(old in awkward_text(), new in awkward_text()) {
        let (mut rebuilt, mut next) = (Vec::<u8>::new(), 0);
        for (removed, added) in changed_ranges(&old, &new) {
            rebuilt.extend(&old[next..removed.start]);
            rebuilt.extend(&new[added]);
            next = removed.end;
        }
        rebuilt.extend(&old[next..]);
        prop_assert_eq!(rebuilt, new);
    }

    #[test]
    fn whether_sides_clash_does_not_depend_on_their_order(
        base in awkward_text(), ours in awkward_text(), theirs in awkward_text(),
    ) {
        prop_assert_eq!(merge(&base, &ours, &theirs).is_ok(), merge(&base, &theirs, &ours).is_ok());
    }

    /// Each line is left alone, changed or removed by one side; undoing one side leaves the other's work.
    #[test]
    fn disjoint_edits_merge_and_undo(
        fates in prop::collection::vec((any::<bool>(), 0..4u8), 0..16),
        newline in prop::sample::select(&["\n", "\r\n"][..]),
    ) {
        let render = |sides: &[bool]| -> String {
            let line = |(n, (side, fate)): (usize, &(bool, u8))| match fate {
                0 if sides.contains(side) => String::new(),
                1 if sides.contains(side) => format!("- [x] item {n}{newline}"),
                _ => format!("- [ ] item {n}{newline}"),
            };
            fates.iter().enumerate().map(line).collect()
        };
        let (base, ours, theirs, both) = (render(&[]), render(&[true]), render(&[false]), render(&[true, false]));
        prop_assert_eq!(merged(&base, &ours, &theirs), Some(both.clone()));
        if fates.iter().all(|(_, fate)| *fate != 0) {
            prop_assert_eq!(merged(&ours, &base, &both), Some(theirs));
        }
    }

    #[test]
    fn a_clean_merge_loses_no_new_line(
        base in prop::collection::vec(0..5u8, 0..10),
        ours in prop::collection::vec(0..8u8, 0..10),
        theirs in prop::collection::vec(0..8u8, 0..10),
    ) {
        let text = |lines: &[u8]| lines.iter().map(|line| format!("{line}\n")).collect::<String>();
        if let Some(result) = merged(&text(&base), &text(&ours), &text(&theirs)) {
            for line in ours.iter().chain(&theirs).filter(|line| !base.contains(line)) {
                prop_assert!(result.contains(&line.to_string()));
            }
        }
    }
}
