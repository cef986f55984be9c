//! The workspace family's tools for records and boards.

use leasehold_authority::Need;
use leasehold_proto::docs::*;

use crate::tool::Tool;

const READ: Need = Need::RecordsRead;
const WRITE: Need = Need::RecordsWrite;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::read::<SearchRecordsRequest>(
            "search",
            READ,
            "Find records by words in their title, labels or page. Gives ids and excerpts.",
        ),
        Tool::read::<ReadPageRequest>("read_page", READ, "Read a record's title and page as Markdown."),
        Tool::read::<ReadBoardRequest>(
            "read_board",
            READ,
            "Read a board as a brief: frames as sections, notes as bullets, connectors as a flowchart.",
        ),
        Tool::read::<ListBoardsRequest>("list_boards", READ, "List the canvas boards, or those in the trash."),
        Tool::read::<ListRecordsRequest>(
            "list_records",
            READ,
            "List records (issues, docs, projects, cycles and so on) with their fields. Filters combine.",
        ),
        Tool::read::<DescribeWorkspaceRequest>(
            "workspace",
            READ,
            "See how many records and boards this key reaches, whether it may write, and its writes left today.",
        ),
        Tool::write::<CreateRecordRequest>(
            "create_record",
            WRITE,
            "Create a record. It needs a title; its description becomes its page.",
        ),
        Tool::write::<UpdateRecordRequest>(
            "update_record",
            WRITE,
            "Change only the fields that you send; null clears one. Also archives and restores. \
             To change text that is already in the page, use edit_document with the record's path.",
        )
        .destructive(),
        Tool::write::<AppendToPageRequest>("append_to_page", WRITE, "Add Markdown to the end of a record's page."),
        Tool::write::<CreateBoardRequest>(
            "create_board",
            WRITE,
            "Draw a new canvas board from a Markdown brief. It needs a title, or a brief with a # heading.",
        ),
        Tool::write::<UpdateBoardRequest>(
            "update_board",
            WRITE,
            "Draw another brief on a board, rename it, or bring it back from the trash. What people placed or \
             edited is always kept.",
        )
        .destructive(),
        Tool::write::<TrashBoardRequest>("trash_board", WRITE, "Put a board in the trash. update_board brings it back.")
            .destructive(),
        Tool::write::<EditBoardItemsRequest>(
            "edit_board_items",
            WRITE,
            "Add, change, move, connect or remove single notes, frames and connectors. Name an item by its exact \
             text, or by the id that read_board gives with items: true.",
        )
        .destructive(),
    ]
}
