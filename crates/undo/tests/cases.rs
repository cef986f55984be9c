//! Single cases: the file before the run, as the run left it, as it is now, and what must come out.

use leasehold_undo::{Review, Step, Version, take_back};

fn at(path: &str, content: impl AsRef<[u8]>) -> Option<Version> {
    Some(Version { path: path.parse().unwrap(), content: content.as_ref().to_vec().into() })
}

fn undo(path: &str, before: &str, after: &str, now: &str) -> Result<String, &'static str> {
    let undone = take_back(&[Step { before: at(path, before), after: at(path, after) }], at(path, now));
    undone
        .map(|file| String::from_utf8(file.unwrap().content.into()).unwrap())
        .map_err(|clashes| clashes[0].reason)
}

fn summary(before: &str, after: &str) -> Vec<String> {
    Review::between(at("a.md", before).as_ref(), at("a.md", after).as_ref()).summary
}

#[test]
fn later_edits_survive() {
    for [before, after, now, expected] in [
        ["a\nb\n", "A\nb\n", "A\nB\n", "a\nB\n"],
        [
            "---\ns: todo\np: 1\n---\n",
            "---\ns: done\np: 1\n---\n",
            "---\ns: done\np: 2\n---\n",
            "---\ns: todo\np: 2\n---\n",
        ],
        [
            "\u{feff}- [ ] a\r\n- [ ] b",
            "\u{feff}- [x] a\r\n- [ ] b",
            "\u{feff}- [x] a\r\n- [x] b",
            "\u{feff}- [ ] a\r\n- [x] b",
        ],
        // Twins, told apart by their order.
        ["- [ ] a\n- [ ] a\n", "- [x] a\n- [ ] a\n", "- [x] a\n- [x] a\n", "- [ ] a\n- [x] a\n"],
        // One item's box, and then its body or its child.
        ["- [ ] a\n", "- [x] a\n", "- [x] a\n  note\n", "- [ ] a\n  note\n"],
        ["- [ ] a\n\t- [ ] b\n", "- [x] a\n\t- [ ] b\n", "- [x] a\n\t- [x] b\n", "- [ ] a\n\t- [x] b\n"],
        ["- [ ] a ^id\n", "- [ ] Reworded ^id\n", "- [ ] Reworded ^id\n  note\n", "- [ ] a ^id\n  note\n"],
        // Saved again with other line endings.
        ["- [ ] a\n- [ ] b\n", "- [x] a\n- [ ] b\n", "- [x] a\r\n- [ ] b\r\n", "- [ ] a\r\n- [ ] b\r\n"],
        // A renamed heading, with someone's new item under it.
        ["# A\n- [ ] a\n", "# B\n- [ ] a\n", "# B\n- [ ] a\n- [ ] b\n", "# A\n- [ ] a\n- [ ] b\n"],
        // The run's own heading, which someone's item now needs.
        [
            "# T\n- [ ] a\n- [ ] b\n",
            "# T\n- [ ] b\n# D\n- [x] a\n",
            "# T\n# D\n- [x] a\n- [x] b\n",
            "# T\n- [ ] a\n# D\n- [x] b\n",
        ],
        ["x\n- [ ] a\n", "y\n- [x] a\n", "y\n- [x] a\n\nz\n", "x\n- [ ] a\n\nz\n"],
    ] {
        assert_eq!(undo("a.md", before, after, now).as_deref(), Ok(expected), "{now:?}");
    }
}

#[test]
fn undoing_twice_puts_an_item_back_once() {
    let before = "## TODO\n- [ ] a\n- [ ] b\n- [ ] c\n## DONE\n";
    let after = "## TODO\n- [ ] a\n- [ ] c\n## DONE\n- [x] bee\n";
    let once = undo("a.md", before, after, &after.replace("] a", "] a2")).unwrap();
    assert_eq!(once, before.replace("] a", "] a2"));
    assert_eq!(undo("a.md", before, after, &once), Ok(once));
    // Of two removed twins, one is back.
    let twins = "- [ ] a\n- [ ] b\n- [ ] b\n";
    assert_eq!(undo("a.md", twins, "- [ ] a\n", "- [ ] a\n- [ ] b\n").as_deref(), Ok(twins));
}

#[test]
fn text_that_changed_again_clashes() {
    for [before, after, now] in [
        ["a\n", "b\n", "c\n"],
        ["- [ ] a\n", "- [x] a\n", "- [x] a, soon\n"],
        ["- [ ] a\n", "- [ ] a\n- [ ] b\n", "- [ ] a\n- [x] b\n"],
        ["- [ ] a\n", "- [ ] a\n- [ ] b\n", "- [ ] a\n- [ ] b\n  - [ ] mine\n"],
        ["# A\n- [ ] a\n# B\n# C\n", "# A\n# B\n- [ ] a\n# C\n", "# A\n# B\n# C\n- [ ] a\n"],
        ["x\n\n- [ ] a\n", "y\n\n- [ ] a\n", "z\n\n- [ ] a\n"],
    ] {
        assert!(undo("a.md", before, after, now).is_err(), "{now:?}");
    }
}

#[test]
fn bytes_that_are_not_utf8_are_merged_by_line() {
    let step = Step { before: at("a.txt", b"caf\xe9\n1\n"), after: at("a.txt", b"caf\xe9\n2\n") };
    assert_eq!(take_back(&[step], at("a.txt", b"th\xe9\n2\n")), Ok(at("a.txt", b"th\xe9\n1\n")));
}

#[test]
fn later_moves_and_deletions_survive() {
    let edit = [Step { before: at("a.md", "1"), after: at("a.md", "2") }];
    assert_eq!(take_back(&edit, at("b.md", "2")), Ok(at("b.md", "1")));
    assert_eq!(take_back(&edit, None), Ok(None));
    let shift = [Step { before: at("a.md", "1"), after: at("b.md", "1") }];
    assert_eq!(take_back(&shift, at("b.md", "2")), Ok(at("a.md", "2")));
    assert!(take_back(&shift, at("c.md", "1")).is_err());
}

#[test]
fn a_board_is_merged_by_item_and_keeps_its_connectors_attached() {
    let note = |id: &str, x: i32, text: &str| {
        format!(r#"{{"id":"{id}","type":"text","x":{x},"y":0,"width":9,"height":9,"text":"{text}"}}"#)
    };
    let board =
        |notes: &[String], edges: &str| format!(r#"{{"nodes":[{}],"edges":[{edges}]}}"#, notes.join(","));
    let (before, after) =
        (board(&[note("a", 0, "old")], ""), board(&[note("a", 0, "new"), note("b", 0, "b")], ""));
    let now = board(&[note("a", 5, "new"), note("b", 0, "b"), note("c", 0, "c")], "");
    let as_json = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
    let undone = undo("a.canvas", &before, &after, &now).unwrap();
    assert_eq!(as_json(&undone), as_json(&board(&[note("a", 5, "old"), note("c", 0, "c")], "")));

    let connected = after.replace(r#""edges":["#, r#""edges":[{"id":"e","fromNode":"a","toNode":"b"}"#);
    assert!(undo("a.canvas", &before, &after, &connected).unwrap_err().contains("connected"));
}

#[test]
fn changes_are_told_in_plain_words() {
    let list = "---\nstatus: todo\ngone: 1\n---\n# A\n- [ ] Van\n- [ ] Pack\n- [x] Keys\n- [ ] Bins\n- [ ] Post\n# B\n";
    let edited = "---\nstatus: done\n---\n# A\n- [x] Van\n- [ ] Pack up\n- [ ] Keys\n  Two sets\n# B\n- [ ] Post\n- [ ] Tape\n";
    let expected = [
        "status: todo -> done",
        "gone: 1 -> (none)",
        "ticked: Van",
        "renamed: Pack -> Pack up",
        "unticked: Keys",
        "edited: Keys",
        "moved: Post (A -> B)",
        "added: Tape",
        "removed: Bins",
    ];
    assert_eq!(summary(list, edited), expected);
    assert_eq!(summary(&list.replace('\n', "\r\n"), edited), expected);
    assert_eq!(summary("- [ ] a\n- [ ] b\n", "- [ ] b\n- [ ] a\n"), ["reordered items"]);
    assert!(summary("Prose.\n", "Other prose.\n").is_empty());
}

#[test]
fn an_item_that_is_back_and_ticked_is_not_doubled_whatever_its_marker() {
    for marker in ["-", "1.", "12)"] {
        let texts = ["- [ ] a\n- [ ] b\n", "- [ ] a\n", "- [ ] a\n- [x] b\n"];
        let [before, after, now] = texts.map(|text| text.replace('-', marker));
        assert!(undo("a.md", &before, &after, &now).is_err_and(|why| why.contains("double")), "{marker}");
    }
}

#[test]
fn a_merged_board_keeps_its_line_endings_and_byte_order_mark() {
    let board = |x: i32, text: &str| {
        let note =
            format!(r#"{{"id":"a","type":"text","x":{x},"y":0,"width":9,"height":9,"text":"{text}"}}"#);
        format!("\u{feff}{{\r\n\t\"nodes\":[\r\n\t\t{note}\r\n\t],\r\n\t\"edges\":[]\r\n}}")
    };
    assert_eq!(undo("a.canvas", &board(0, "old"), &board(0, "new"), &board(5, "new")), Ok(board(5, "old")));
}

#[test]
fn a_card_added_above_the_others_stays_first() {
    let board = |lanes: &str| {
        let cards = |lane: &str| lane.chars().map(|card| format!("- [ ] {card}\n")).collect::<String>();
        let (next, doing) = lanes.split_once('|').unwrap();
        format!("---\nkanban-plugin: board\n---\n\n## Next\n\n{}\n## Doing\n\n{}", cards(next), cards(doing))
    };
    for case in [
        ["ab|c", "c|ab", "Pc|ab", "Pab|c"],
        ["ab|c", "b|ca", "Pb|ca", "Pab|c"],
        ["ab|c", "ba|c", "PQba|c", "PQab|c"],
        // One that was added last, or to an empty lane, stays last.
        ["ab|c", "a|cb", "aP|cb", "abP|c"],
        ["ab|c", "|cab", "P|cab", "abP|c"],
    ] {
        let [before, after, now, expected] = case.map(board);
        assert_eq!(undo("a.md", &before, &after, &now), Ok(expected), "{case:?}");
    }
}
