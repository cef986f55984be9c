//! A workspace's members, invites and audit trail.

use leasehold_proto::oauth::{
    CreateInviteRequest, ListAuditEventsRequest, ListMembersRequest, RemoveMemberRequest,
    RevokeInviteRequest, UpdateMemberRequest,
};

use crate::route::Route;

pub fn routes() -> Vec<Route> {
    let at = |tail| format!("/api/v1/workspaces/{{workspaceId}}/{tail}");
    vec![
        Route::get::<ListMembersRequest>(at("members"), "List members and pending invites"),
        Route::patch::<UpdateMemberRequest>(
            at("members/{userId}"),
            "Change a seat, or block or unblock a member",
        ),
        Route::delete::<RemoveMemberRequest>(at("members/{userId}"), "Remove a member"),
        Route::post::<CreateInviteRequest>(at("invites"), "Invite someone").status(201),
        Route::delete::<RevokeInviteRequest>(at("invites/{inviteId}"), "Withdraw an invite"),
        Route::get::<ListAuditEventsRequest>(at("audit"), "Read the audit trail"),
    ]
}
