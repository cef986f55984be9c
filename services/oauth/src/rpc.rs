//! Every call: which program may make it, what it needs of its credential, and what answers it.

use std::sync::Arc;

use leasehold_authority::{Need, Permit};
use leasehold_errors::Result;
use leasehold_proto::oauth::account_service_server::{AccountService, AccountServiceServer};
use leasehold_proto::oauth::audit_service_server::{AuditService, AuditServiceServer};
use leasehold_proto::oauth::connection_service_server::{ConnectionService, ConnectionServiceServer};
use leasehold_proto::oauth::consent_service_server::{ConsentService, ConsentServiceServer};
use leasehold_proto::oauth::issuer_service_server::{IssuerService, IssuerServiceServer};
use leasehold_proto::oauth::member_service_server::{MemberService, MemberServiceServer};
use leasehold_proto::oauth::ticket_service_server::{TicketService, TicketServiceServer};
use leasehold_proto::oauth::token_service_server::{TokenService, TokenServiceServer};
use leasehold_proto::oauth::*;
use leasehold_runtime::Peer;
use tonic::metadata::MetadataMap;
use tonic::service::Routes;
use tonic::{Request, Response, Status};

use crate::issuer::authorize::{self, Browser};
use crate::issuer::{clients, consent, tokens as issued};
use crate::throttle::Stranger;
use crate::{Oauth, accounts, audit, connections, invites, members, sessions, tickets, tokens};

pub const CALLERS: &[(&str, &[Peer])] = &[
    ("/leasehold.oauth.v1.TicketService/", &[Peer::Gateway, Peer::Consumer]),
    ("/leasehold.oauth.v1.AccountService/", &[Peer::Gateway]),
    ("/leasehold.oauth.v1.TokenService/", &[Peer::Gateway]),
    ("/leasehold.oauth.v1.MemberService/", &[Peer::Gateway]),
    ("/leasehold.oauth.v1.ConnectionService/", &[Peer::Gateway]),
    ("/leasehold.oauth.v1.AuditService/", &[Peer::Gateway]),
    ("/leasehold.oauth.v1.IssuerService/", &[Peer::Gateway]),
    ("/leasehold.oauth.v1.ConsentService/", &[Peer::Gateway]),
];

pub fn routes(oauth: &Arc<Oauth>) -> Routes {
    Routes::new(TicketServiceServer::from_arc(oauth.clone()))
        .add_service(AccountServiceServer::from_arc(oauth.clone()))
        .add_service(TokenServiceServer::from_arc(oauth.clone()))
        .add_service(MemberServiceServer::from_arc(oauth.clone()))
        .add_service(ConnectionServiceServer::from_arc(oauth.clone()))
        .add_service(AuditServiceServer::from_arc(oauth.clone()))
        .add_service(IssuerServiceServer::from_arc(oauth.clone()))
        .add_service(ConsentServiceServer::from_arc(oauth.clone()))
}

/// Turns a call's metadata into the caller that its handler takes.
trait Admit {
    type Caller;
    async fn admit(self, oauth: &Oauth, call: &MetadataMap) -> Result<Self::Caller>;
}

impl Admit for Need {
    type Caller = Permit;
    async fn admit(self, oauth: &Oauth, call: &MetadataMap) -> Result<Permit> {
        oauth.verifier.permit_for(call, self).await
    }
}

struct NoTicket;

impl Admit for NoTicket {
    type Caller = Stranger;
    async fn admit(self, _: &Oauth, call: &MetadataMap) -> Result<Stranger> {
        Ok(Stranger::of(call))
    }
}

/// A call that also belongs to one browser.
struct InBrowser<A>(A);

impl<A: Admit> Admit for InBrowser<A> {
    type Caller = (A::Caller, Browser);
    async fn admit(self, oauth: &Oauth, call: &MetadataMap) -> Result<Self::Caller> {
        Ok((self.0.admit(oauth, call).await?, Browser::of(call)))
    }
}

macro_rules! service {
    ($service:ident { $($module:ident::$call:ident($request:ty) -> $response:ty, $admission:expr;)* }) => {
        #[tonic::async_trait]
        impl $service for Oauth {
            $(async fn $call(&self, request: Request<$request>) -> Result<Response<$response>, Status> {
                let caller = $admission.admit(self, request.metadata()).await?;
                Ok(Response::new($module::$call(self, caller, request.into_inner()).await?))
            })*
        }
    };
}

service!(TicketService {
    tickets::authenticate(AuthenticateRequest) -> AuthenticateResponse, NoTicket;
});

service!(AccountService {
    accounts::get_setup(GetSetupRequest) -> GetSetupResponse, NoTicket;
    accounts::set_up(SetUpRequest) -> SetUpResponse, NoTicket;
    accounts::get_account(GetAccountRequest) -> GetAccountResponse, Need::Credential;
    accounts::change_password(ChangePasswordRequest) -> ChangePasswordResponse, Need::Account;
    sessions::sign_in(SignInRequest) -> SignInResponse, NoTicket;
    sessions::sign_out(SignOutRequest) -> SignOutResponse, Need::Account;
    sessions::list_sessions(ListSessionsRequest) -> ListSessionsResponse, Need::Account;
    sessions::revoke_session(RevokeSessionRequest) -> RevokeSessionResponse, Need::Account;
});

service!(TokenService {
    tokens::create_token(CreateTokenRequest) -> CreateTokenResponse, Need::Account;
    tokens::list_tokens(ListTokensRequest) -> ListTokensResponse, Need::Account;
    tokens::revoke_token(RevokeTokenRequest) -> RevokeTokenResponse, Need::Account;
    tokens::introspect(IntrospectRequest) -> IntrospectResponse, Need::Credential;
});

service!(MemberService {
    members::list_members(ListMembersRequest) -> ListMembersResponse, Need::Session;
    members::update_member(UpdateMemberRequest) -> UpdateMemberResponse, Need::Session;
    members::remove_member(RemoveMemberRequest) -> RemoveMemberResponse, Need::Session;
    invites::create_invite(CreateInviteRequest) -> CreateInviteResponse, Need::Session;
    invites::revoke_invite(RevokeInviteRequest) -> RevokeInviteResponse, Need::Session;
    invites::join(JoinRequest) -> JoinResponse, NoTicket;
});

service!(ConnectionService {
    connections::create_connection(CreateConnectionRequest) -> CreateConnectionResponse, Need::Session;
    connections::list_connections(ListConnectionsRequest) -> ListConnectionsResponse, Need::Session;
    connections::create_connection_token(CreateConnectionTokenRequest) -> CreateConnectionTokenResponse, Need::Session;
    connections::revoke_connection(RevokeConnectionRequest) -> RevokeConnectionResponse, Need::Session;
    connections::begin_unlock(BeginUnlockRequest) -> BeginUnlockResponse, Need::Session;
    connections::finish_unlock(FinishUnlockRequest) -> FinishUnlockResponse, Need::Session;
    connections::lock_connection(LockConnectionRequest) -> LockConnectionResponse, Need::Session;
    connections::lock_everything(LockEverythingRequest) -> LockEverythingResponse, Need::Session;
});

service!(AuditService {
    audit::list_audit_events(ListAuditEventsRequest) -> ListAuditEventsResponse, Need::Session;
    audit::record_refusal(RecordRefusalRequest) -> RecordRefusalResponse, Need::Credential;
});

service!(IssuerService {
    clients::register_client(RegisterClientRequest) -> RegisterClientResponse, NoTicket;
    authorize::authorize(AuthorizeRequest) -> AuthorizeResponse, InBrowser(NoTicket);
    issued::issue_tokens(IssueTokensRequest) -> IssueTokensResponse, NoTicket;
    issued::revoke_issued_token(RevokeIssuedTokenRequest) -> RevokeIssuedTokenResponse, NoTicket;
});

service!(ConsentService {
    consent::describe_consent(DescribeConsentRequest) -> DescribeConsentResponse, InBrowser(Need::Session);
    consent::approve_consent(ApproveConsentRequest) -> ApproveConsentResponse, InBrowser(Need::Session);
    consent::deny_consent(DenyConsentRequest) -> DenyConsentResponse, InBrowser(Need::Session);
});
