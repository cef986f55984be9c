use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

const SPRINT: &str = r#"# Sprint 12

- Ends on Friday

## Shipped

- Address step
  - with a nested point
- **Card** form

```sql
select 1;
```

| a | b |
|---|---|
| 1 | 2 |

## Next

- Receipts

## Flow

```mermaid
flowchart TD
  n3["**Card** form"] -->|"then"| n6["Receipts"]
```

## Comments

- Is Friday realistic?
"#;

fn draw(canvas: Canvas, brief: &str, mode: Mode) -> Canvas {
    let mut ids = Ids::new(canvas.last_brief());
    let drawn = canvas.draw(&Brief::parse(brief).unwrap(), mode, &mut ids).unwrap();
    Canvas::parse(&drawn.to_json()).unwrap()
}

fn board(brief: &str) -> Canvas {
    draw(Canvas::default(), brief, Mode::Append)
}

fn edit(canvas: Canvas, edits: &[ItemEdit]) -> Canvas {
    canvas.edit(edits, &mut Ids::new(u64::MAX)).unwrap().0
}

fn text(text: &str) -> Appearance {
    Appearance { text: Some(text.into()), ..Appearance::default() }
}

fn texts(canvas: &Canvas) -> Vec<String> {
    canvas.nodes().iter().map(|node| node.text().into_owned()).collect()
}

fn connectors(canvas: &Canvas) -> Vec<String> {
    let text = |id| canvas.nodes().iter().find(|node| node.id() == id).unwrap().text();
    canvas
        .edges()
        .iter()
        .map(|edge| format!("{}>{}>{}", text(edge.from()), edge.label(), text(edge.to())))
        .collect()
}

#[track_caller]
fn assert_nothing_overlaps(canvas: &Canvas) {
    for (index, a) in canvas.nodes().iter().enumerate() {
        for b in &canvas.nodes()[..index] {
            let holds = |frame: &Node, note: &Node| {
                frame.is_frame() && !note.is_frame() && frame.rect().contains(note.rect())
            };
            assert!(!a.rect().overlaps(b.rect()) || holds(a, b) || holds(b, a), "{a:?} overlaps {b:?}");
        }
    }
}

#[test]
fn a_brief_reads_back_as_it_was_written() {
    assert_eq!(board(SPRINT).to_brief("Sprint 12"), SPRINT);
    let windows = format!("\u{feff}{}", SPRINT.replace('\n', "\r\n"));
    assert_eq!(Brief::parse(&windows).unwrap().title.unwrap(), "Sprint 12");
    assert_eq!(board(&windows), board(SPRINT));
}

#[test]
fn flowchart_labels_find_their_notes() {
    let canvas = board(
        "## Work\n1. **Plan** it.\n2. [x] Build\n\tdetails\n\n## flow\n```mermaid\n%% a comment\ngraph LR; \
         a(plan it) -- ok --> b{{Build}}:::big\nsubgraph S\n b -.-> new-one & w[Work];\nend\nstyle a fill:#fff\n```",
    );
    let build = "[x] Build\ndetails";
    assert_eq!(
        connectors(&canvas),
        [format!("**Plan** it.>ok>{build}"), format!("{build}>>new-one"), format!("{build}>>Work")]
    );
    let later = draw(canvas, "## Flow\n```mermaid\nflowchart\nx[New one] --> Ship\n```", Mode::Append);
    assert_eq!(connectors(&later)[3], "new-one>>Ship");
}

#[test]
fn a_broken_flowchart_is_refused_with_its_line() {
    let error = Brief::parse("## Flow\n\n```mermaid\nflowchart TD\n  a[Open --> b\n```").unwrap_err();
    assert_eq!(error, CanvasError::Flowchart { line: 5, reason: "a label is not closed" });
    assert_eq!(Brief::parse(&"- a\n".repeat(MAX_ITEMS + 1)).unwrap_err(), CanvasError::TooManyItems);
}

#[test]
fn replace_takes_back_only_the_last_brief_and_only_what_is_untouched() {
    let canvas = draw(board("- first"), "## F\n- plain\n- edited\n- moved\n- linked", Mode::Append);
    let mut json: Value = serde_json::from_str(&canvas.to_json()).unwrap();
    let mut copy = json["nodes"][2].clone();
    copy["id"] = json!("copy");
    copy["x"] = json!(-900);
    json["nodes"][2]["addedByAPlugin"] = json!({});
    json["nodes"][3]["text"] = json!("edited by hand");
    json["nodes"][4]["x"] = json!(5000);
    json["edges"] = json!([{"id": "e", "fromNode": "copy", "toNode": json["nodes"][5]["id"]}]);
    json["nodes"].as_array_mut().unwrap().push(copy);

    let replaced = draw(Canvas::parse(&json.to_string()).unwrap(), "- second", Mode::Replace);
    assert_eq!(texts(&replaced), ["first", "F", "edited by hand", "moved", "linked", "plain", "second"]);
    assert_eq!(connectors(&replaced), ["plain>>linked"]);
    assert_nothing_overlaps(&replaced);
}

#[test]
fn replace_keeps_a_frame_that_holds_a_kept_note() {
    let mine = ItemEdit::AddNote { look: text("Mine"), place: Place::InFrame("Shipped".into()) };
    let canvas = edit(board("## Shipped\n- A\n## Dropped\n- B"), &[mine]);
    let replaced = draw(canvas, "## Next\n- n", Mode::Replace);
    assert_eq!(replaced.to_brief("T"), "# T\n\n## Shipped\n\n- Mine\n\n## Next\n\n- n\n");
    assert_nothing_overlaps(&replaced);
}

#[test]
fn a_file_from_obsidian_is_written_back_unchanged() {
    let file = "{\n\t\"nodes\":[\n\
        \t\t{\"id\":\"a\",\"x\":-1.5,\"y\":0,\"width\":9,\"height\":9,\"type\":\"file\",\"file\":\"A.md\",\"z\":[1]},\n\
        \t\t{\"id\":\"b\",\"type\":\"link\",\"url\":\"https://example.org\",\"x\":20,\"y\":0,\"width\":9,\"height\":9}\n\
        \t],\n\t\"edges\":[],\n\t\"metadata\":{\"v\":1}\n}";
    for file in [file.to_owned(), format!("\u{feff}{}", file.replace('\n', "\r\n"))] {
        let canvas = Canvas::parse(&file).unwrap();
        assert_eq!(canvas.to_json(), file);
        assert_eq!(canvas.to_brief("T"), "# T\n\n- [[A.md]]\n- https://example.org\n");
    }
    assert_eq!(Canvas::parse("").unwrap(), Canvas::default());
    let error = Canvas::parse(r#"{"nodes":[{"id":"a","type":"text"}]}"#).unwrap_err();
    assert_eq!(error, CanvasError::Malformed("nodes[0] has no usable `x`".into()));
}

#[test]
fn single_items_are_added_changed_moved_connected_and_removed() {
    let canvas = edit(
        board("## A\n- one\n- two\n## B\n- three"),
        &[
            ItemEdit::AddNote { look: text("four"), place: Place::InFrame("B".into()) },
            ItemEdit::Connect { from: "one".into(), to: "four".into(), look: text("why") },
            ItemEdit::Connect { from: "two".into(), to: "four".into(), look: Appearance::default() },
            ItemEdit::Update { item: "three".into(), look: text("3") },
            ItemEdit::Move { item: "one".into(), place: Place::InFrame("B".into()) },
            ItemEdit::Move { item: "B".into(), place: Place::At { x: -2000, y: -50 } },
            ItemEdit::Remove { item: "two".into() },
        ],
    );
    assert!(canvas.to_brief("T").starts_with("# T\n\n## B\n\n- 3\n- four\n- one\n\n## A\n\n## Flow"));
    assert_eq!(connectors(&canvas), ["one>why>four"]);

    let twins = board("- a\n- a").edit(&[ItemEdit::Remove { item: "a".into() }], &mut Ids::new(9));
    assert!(twins.unwrap_err().to_string().starts_with("Edit 1: 2 items have that text"));
}

const AWKWARD: &str = "(- |\\* |1\\. |#{1,3} |```|~~~|> |\\|a\\||\\|-\\||--|==|  |\t|\n|\n\n|\r\n|[ab\"é#;]|<br>|<!--|\\[a\\]: b)";

fn briefs() -> impl Strategy<Value = String> {
    let piece = prop_oneof![
        4 => "- [a-c]{1,2}( [a-z]{1,200})?\n",
        2 => "\n## ([A-C]|Flow|Comments)\n",
        2 => proptest::string::string_regex(&format!("{AWKWARD}{{1,8}}\n")).unwrap(),
        1 => "\n## Flow\n```mermaid\ngraph TD\n([a-e] (-->|---|<-->|-->\\|x\\|) [a-eA]\n){1,4}```\n",
    ];
    prop::collection::vec(piece, 0..30).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn brief_to_board_to_brief_is_stable(brief in briefs()) {
        prop_assume!(Brief::parse(&brief).is_ok());
        let first = board(&brief);
        let read = first.to_brief("T");
        let second = board(&read);
        prop_assert_eq!(second.to_brief("T"), read);
        prop_assert_eq!((second.nodes.len(), second.edges.len()), (first.nodes.len(), first.edges.len()));
    }

    #[test]
    fn any_note_survives_being_read_and_drawn(note in proptest::string::string_regex(&format!("{AWKWARD}{{1,10}}")).unwrap()) {
        prop_assume!(!note.trim().is_empty());
        let canvas = edit(board("- before"), &[
            ItemEdit::AddNote { look: text(&note), place: Place::BelowEverything },
            ItemEdit::AddNote { look: text("after"), place: Place::BelowEverything },
        ]);
        prop_assert_eq!(texts(&board(&canvas.to_brief("T"))), ["before", &brief::tidy(&note), "after"]);
    }

    #[test]
    fn nothing_overlaps_and_replace_undoes_append(first in briefs(), second in briefs(), picks in any::<[u8; 4]>()) {
        prop_assume!(Brief::parse(&first).is_ok() && Brief::parse(&second).is_ok());
        let canvas = board(&first);
        let appended = draw(canvas.clone(), &second, Mode::Append);
        assert_nothing_overlaps(&appended);
        let taken_back = draw(appended.clone(), "", Mode::Replace);
        prop_assert_eq!((taken_back.nodes, taken_back.edges), (canvas.nodes, canvas.edges));

        let frames: Vec<_> = appended.nodes.iter().filter(|node| node.is_frame()).collect();
        let additions = picks.iter().filter_map(|&pick| {
            let frame = frames.get(usize::from(pick).checked_rem(frames.len())?)?;
            let look = Appearance { width: Some(1 + 3 * i64::from(pick)), ..text("added") };
            Some(ItemEdit::AddNote { look, place: Place::InFrame(frame.id().into()) })
        });
        assert_nothing_overlaps(&edit(appended.clone(), &additions.collect::<Vec<_>>()));
    }
}
