//! Kanban boards.

use leasehold_markdown::Reason;
use leasehold_markdown::kanban::{Board, Command, OverLimit};

use super::{Document, EVERYTHING, Outline, Refusal, SAVED_FORMS, environment};

const BOARD: &str = "---\n\nkanban-plugin: board\n\n---\n\n\
    ## Ideas\n\n- [ ] Paint @{2027-01-05} #home ^p1\n\tblue\n\t- [ ] buy brush\n- Plain\n\n\
    | a | b |\n|---|---|\n| 1 | 2 |\n\n- [ ] not a card\n\n\
    ### Doing (1)\n\n* [/] Sand\n\n\n\
    ## Fertig\n\n**Fertiggestellt**\n- [x] Measure\n\n\n\
    ## Later\n\n\n\n\
    %% kanban:settings\n```\n{\"kanban-plugin\":\"board\"}\n```\n%%\n";

/// Each lane as `title limit: card, card`, and every card's ref.
pub fn lanes(text: &str) -> (Vec<String>, Vec<String>) {
    let outline = Outline::parse(text).unwrap();
    let page = Board::open(Document { text, outline: &outline }).unwrap().read(None, EVERYTHING).unwrap();
    let described = page.lanes.iter().map(|lane| {
        let cards: Vec<_> = lane.cards.iter().map(|card| card.title).collect();
        format!("{} {:?}: {}", lane.title, lane.limit, cards.join(", "))
    });
    let refs = page.lanes.iter().flat_map(|lane| &lane.cards).map(|card| card.reference.clone());
    (described.collect(), refs.collect())
}

pub fn plan(text: &str, command: Command) -> Result<(String, Vec<OverLimit>), Refusal> {
    let outline = Outline::parse(text)?;
    let (plan, over_limit) =
        Board::open(Document { text, outline: &outline })?.plan(&[command], environment())?;
    assert_eq!(plan.outline, Outline::parse(&plan.text).unwrap());
    Ok((plan.text, over_limit))
}

#[track_caller]
fn check(before: &str, command: impl Fn(&str) -> Command, after: &str) {
    for save in SAVED_FORMS {
        assert_eq!(plan(&save(before), command(&save(before))).unwrap().0, save(after));
    }
}

fn create(lane: &str) -> impl Fn(&str) -> Command {
    move |_| Command::Create { lane: lane.into(), title: "New".into(), body: Some("- [ ] step".into()) }
}

fn move_card(index: usize, lane: &str, position: Option<usize>) -> impl Fn(&str) -> Command {
    move |text| Command::Move { card: lanes(text).1.remove(index), lane: lane.into(), position }
}

fn archive(index: usize) -> impl Fn(&str) -> Command {
    move |text| Command::Archive { card: lanes(text).1.remove(index) }
}

#[test]
fn cards_are_the_first_list_of_each_lane() {
    let expected = [
        "Ideas None: Paint @{2027-01-05} #home, Plain",
        "Doing Some(1): Sand",
        "Fertig None: Measure",
        "Later None: ",
    ];
    for save in SAVED_FORMS {
        assert_eq!(lanes(&save(BOARD)).0, expected);
    }
    assert_eq!(plan("- [ ] a\n", create("A")("")).unwrap_err().reason, Reason::InvalidDocument);
}

#[test]
fn a_new_card_leaves_tables_and_settings_alone() {
    check(BOARD, create("Later"), &BOARD.replace("Later\n\n", "Later\n\n- [ ] New\n    - [ ] step\n"));
    check(BOARD, create("ideas"), &BOARD.replace("Plain\n", "Plain\n- [ ] New\n    - [ ] step\n"));
    check(BOARD, create("Fertig"), &BOARD.replace("Measure\n", "Measure\n- [x] New\n    - [ ] step\n"));
    assert_eq!(
        plan(BOARD, create("Nope")("")).unwrap_err().candidates,
        ["Ideas", "Doing", "Fertig", "Later"]
    );
}

#[test]
fn an_update_keeps_the_block_id_and_the_indent() {
    let update = |_: &str| Command::Update {
        card: "p1".into(),
        title: Some("Stain".into()),
        body: Some("oak".into()),
    };
    check(
        BOARD,
        update,
        &BOARD.replace("Paint @{2027-01-05} #home ^p1\n\tblue\n\t- [ ] buy brush", "Stain ^p1\n\toak"),
    );
}

#[test]
fn a_complete_lane_sets_the_box_both_ways() {
    check(
        BOARD,
        move_card(1, "Fertig", Some(0)),
        &BOARD.replace("- Plain\n", "").replace("**\n", "**\n- [x] Plain\n"),
    );
    check(
        BOARD,
        move_card(3, "Later", None),
        &BOARD.replace("- [x] Measure\n", "").replace("Later\n\n", "Later\n\n- [ ] Measure\n"),
    );
    check(
        BOARD,
        move_card(2, "Ideas", None),
        &BOARD.replace("* [/] Sand\n", "").replace("Plain\n", "Plain\n- [/] Sand\n"),
    );
    let recurring = BOARD.replace("Sand", "Sand 🔁 every day 📅 2027-01-04");
    let after = plan(&recurring, move_card(2, "Fertig", None)(&recurring)).unwrap().0;
    assert!(
        after.contains("* [ ] Sand 🔁 every day 📅 2027-01-05\n") && after.contains("Measure\n- [x] Sand"),
        "{after}"
    );
}

#[test]
fn a_move_within_a_lane_reorders_and_one_past_a_limit_is_reported() {
    let (after, over) = plan(BOARD, move_card(0, "Ideas", None)(BOARD)).unwrap();
    assert_eq!((lanes(&after).0[0].as_str(), over), ("Ideas None: Plain, Paint @{2027-01-05} #home", vec![]));
    let (after, over) = plan(BOARD, move_card(0, "Doing (1)", None)(BOARD)).unwrap();
    assert!(after.contains("Sand\n* [ ] Paint @{2027-01-05} #home ^p1\n\tblue\n\t- [ ] buy brush\n"));
    assert_eq!(over, [OverLimit { lane: "Doing".into(), limit: 1, cards: 2 }]);
    assert!(plan(BOARD, move_card(0, "Doing", Some(2))(BOARD)).unwrap_err().message.contains("0 to 1"));
}

#[test]
fn the_archive_is_made_once_above_the_settings() {
    let once = BOARD
        .replace("- [x] Measure\n", "")
        .replace("Later\n\n", "Later\n\n***\n\n## Archiv\n\n- [x] Measure\n");
    check(BOARD, archive(3), &once);
    check(&once, archive(1), &once.replace("- Plain\n", "").replace("Measure\n", "Measure\n- Plain\n"));
    assert_eq!(lanes(&once).0.len(), 4);
    assert_eq!(lanes(&once.replace("***\n", "")).0[4], "Archiv None: Measure");
    assert_eq!(plan(&once, archive(3)(BOARD)).unwrap_err().reason, Reason::ItemConflict);
}
