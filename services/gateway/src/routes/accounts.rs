//! Accounts, sessions and personal access tokens.

use axum::http::Method;
use axum::response::Response;
use leasehold_errors::Result;
use leasehold_proto::oauth::{
    ChangePasswordRequest, CreateTokenRequest, CreateTokenResponse, GetAccountRequest, GetSetupRequest,
    IntrospectRequest, JoinRequest, ListSessionsRequest, ListTokensRequest, RevokeSessionRequest,
    RevokeTokenRequest, SetUpRequest, SignInRequest, SignOutRequest,
};
use serde_json::json;

use crate::arguments::Parameters;
use crate::call::Call;
use crate::reply;
use crate::route::Route;
use crate::schema::Describe;
use crate::transcode::typed;

pub fn routes() -> Vec<Route> {
    let at = |tail| format!("/api/v1/auth/{tail}");
    vec![
        Route::get::<GetSetupRequest>(at("setup"), "Say whether the first account is still to be made")
            .public(),
        Route::post::<SetUpRequest>(at("setup"), "Make an account with a set-up code")
            .status(201)
            .public()
            .starts_session(),
        Route::post::<JoinRequest>(at("join"), "Take up an invite").public().starts_session(),
        Route::post::<SignInRequest>(at("login"), "Sign in").public().starts_session(),
        Route::post::<SignOutRequest>(at("logout"), "Sign out").ends_session(),
        Route::get::<GetAccountRequest>(at("me"), "Get the caller's account and workspaces"),
        Route::post::<ChangePasswordRequest>(at("password"), "Change the sign-in password"),
        Route::get::<ListSessionsRequest>(at("sessions"), "List the caller's sessions"),
        Route::delete::<RevokeSessionRequest>(at("sessions/{sessionId}"), "End a session"),
        Route::get::<IntrospectRequest>(at("introspect"), "Describe the presented token"),
        Route::get::<ListTokensRequest>(at("tokens"), "List the caller's personal access tokens"),
        Route::custom(Method::POST, at("tokens"), "Make a personal access token", create_token)
            .status(201)
            .takes::<CreateTokenRequest>()
            .gives::<CreateTokenResponse>(),
        Route::delete::<RevokeTokenRequest>(at("tokens/{tokenId}"), "Revoke a personal or connection token"),
    ]
}

/// Protobuf cannot tell a missing list from an empty one, and only a missing `scopes` may mean `full`.
async fn create_token(call: Call) -> Result<Response> {
    let request = async {
        let (mut arguments, _) = call.merged(&Parameters::of(Describe::of::<CreateTokenRequest>())).await?;
        arguments.entry("scopes").or_insert(json!(["full"]));
        typed::<CreateTokenRequest>(arguments)
    };
    let request = call.accepted(request.await).await?;
    Ok(reply::json(201, &call.invoke(request).await?))
}
