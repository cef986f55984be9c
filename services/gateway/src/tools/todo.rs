//! The TODO tools. A model pays for every byte of their listing, which is kept under 8 KB.

use leasehold_authority::Need;
use leasehold_proto::todo::{
    ApplyItemCommandsRequest, CreateItemRequest, InitializeIdsRequest, ListDocumentsRequest,
    ReadItemsRequest, ReorderItemRequest, SetDoneRequest, UpdateItemRequest,
};

use crate::tool::Tool;

const READ: Need = Need::TodoRead;
const WRITE: Need = Need::TodoWrite;

pub fn tools() -> Vec<Tool> {
    let tools = [
        Tool::read::<ListDocumentsRequest>(
            "todo_list_documents",
            READ,
            "Start here: lists your task files, each with a documentId. One not valid was moved or \
             deleted, and only its owner can grant it again.",
        ),
        Tool::read::<ReadItemsRequest>(
            "todo_read",
            READ,
            "Reads a file's items in order, with their fields. Pass an item's ref \
             to a write: it works whatever else changes, and gives ITEM_CONFLICT if that item did (then read again).",
        ),
        Tool::write::<CreateItemRequest>("todo_create_item", WRITE, "Appends an open item. title may end in Tasks fields: ⏫ 🔁 every week 📅 2027-01-09."),
        Tool::write::<UpdateItemRequest>(
            "todo_update_item",
            WRITE,
            "Changes title or body. Fields ending title (📅 2027-01-09) replace their kind; the rest stay. Gives a new ref.",
        )
        .destructive(),
        Tool::write::<SetDoneRequest>(
            "todo_set_done",
            WRITE,
            "Ticks or reopens an item. Ticking a recurring one also adds its next occurrence. Items cannot be deleted.",
        ),
        Tool::write::<ReorderItemRequest>(
            "todo_reorder_item",
            WRITE,
            "Moves an item, with its sub-items, within its list.",
        ),
        Tool::write::<InitializeIdsRequest>(
            "todo_initialize_ids",
            WRITE,
            "Writes a permanent id into every item that has none. Only if asked to: refs need no ids.",
        ),
        Tool::write::<ApplyItemCommandsRequest>(
            "todo_apply",
            WRITE,
            "Makes several edits to one file, in order, all or nothing. Prefer it to many single calls. Refs from \
             one read stay good for the whole batch.",
        )
        .destructive(),
    ];
    tools.map(Tool::without_output_schema).into()
}
