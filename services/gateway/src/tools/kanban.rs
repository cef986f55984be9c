//! The Kanban tools.

use leasehold_authority::Need;
use leasehold_proto::todo::{
    ApplyCardCommandsRequest, ArchiveCardRequest, CreateCardRequest, ListBoardsRequest, MoveCardRequest,
    ReadBoardRequest, UpdateCardRequest,
};

use crate::tool::Tool;

const READ: Need = Need::KanbanRead;
const WRITE: Need = Need::KanbanWrite;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::read::<ListBoardsRequest>(
            "kanban_list_boards",
            READ,
            "Start here: lists the boards you may use, with each documentId. One that is not valid was moved or \
             deleted, and only its owner can grant it again.",
        ),
        Tool::read::<ReadBoardRequest>(
            "kanban_read",
            READ,
            "Reads a board's lanes and their cards. Pass a card's ref to a write: it works whatever else changes, \
             and gives ITEM_CONFLICT if that card did (then read again).",
        ),
        Tool::write::<CreateCardRequest>("kanban_create_card", WRITE, "Adds a card at the end of an existing lane."),
        Tool::write::<UpdateCardRequest>(
            "kanban_update_card",
            WRITE,
            "Changes a card's title, body or both. Repeat any #tag or @{date} of the title that should stay.",
        )
        .destructive(),
        Tool::write::<MoveCardRequest>(
            "kanban_move_card",
            WRITE,
            "Moves a card to a lane, or within its lane. A complete lane ticks it. A move past the lane's limit is \
             made, and reported in overLimit: tell the person.",
        ),
        Tool::write::<ArchiveCardRequest>(
            "kanban_archive_card",
            WRITE,
            "Moves a card to the board's archive, where these tools no longer reach it.",
        )
        .destructive(),
        Tool::write::<ApplyCardCommandsRequest>(
            "kanban_apply",
            WRITE,
            "Makes several edits to one board, in order, all or nothing. Prefer it to many single calls. Refs from \
             one read stay good for the whole batch.",
        )
        .destructive(),
    ]
}
