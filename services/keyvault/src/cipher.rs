//! Seals, opens and MACs with a lease's keys. This is on every read and write, so it touches no database.

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use leasehold_authority::{Family, Need, Ticket};
use leasehold_crypto::{
    Context, DocumentPath, FINGERPRINT_PURPOSE, IDEMPOTENCY_KEY_PURPOSE, Keyring, PATH_PURPOSE,
};
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::keyvault::cipher_service_server::CipherService;
use leasehold_proto::keyvault::{
    ApplyRequest, ApplyResponse, Operation, Output, Verb, WatchEndedLeasesRequest, WatchEndedLeasesResponse,
};
use leasehold_runtime::off_thread_if;
use tokio_stream::wrappers::BroadcastStream;
use tonic::{Request, Response, Status};
use uuid::Uuid;

use crate::Vault;

/// A batch heavier than this would hold up other callers, so it runs on another thread.
const INLINE_BYTES: usize = 512 << 10;
/// Setting up one operation takes about as long as ciphering this much.
const OPERATION_BYTES: usize = 2 << 10;

const READS: [Need; 4] = [Need::DocumentsRead, Need::RecordsRead, Need::TodoRead, Need::KanbanRead];
const WRITES: [Need; 4] = [Need::DocumentsWrite, Need::RecordsWrite, Need::TodoWrite, Need::KanbanWrite];

#[tonic::async_trait]
impl CipherService for Vault {
    type WatchEndedLeasesStream = BoxStream<'static, Result<WatchEndedLeasesResponse, Status>>;

    async fn apply(&self, request: Request<ApplyRequest>) -> Result<Response<ApplyResponse>, Status> {
        let permit = self.verifier.permit(&request, Need::Credential).await?;
        let lease = self.leases.claimed_by(&permit)?;
        let operations = request.into_inner().operations;
        let weight: usize = operations.iter().map(|operation| operation.data.len() + OPERATION_BYTES).sum();

        let run_batch = move || {
            let reach = Reach::of(permit.ticket())?;
            let run = |operation| {
                reach.check(operation)?;
                apply(&lease.keyring, lease.terms.workspace, operation)
            };
            operations.iter().map(run).collect::<Result<_>>()
        };
        let outputs = off_thread_if(weight > INLINE_BYTES, run_batch).await?;
        Ok(Response::new(ApplyResponse { outputs }))
    }

    async fn watch_ended_leases(
        &self,
        _: Request<WatchEndedLeasesRequest>,
    ) -> Result<Response<Self::WatchEndedLeasesStream>, Status> {
        let stream = BroadcastStream::new(self.leases.watch_emptied_workspaces())
            .map(|ended| match ended {
                Ok(workspace) => Ok(WatchEndedLeasesResponse { workspace_id: workspace.into() }),
                Err(_lagged) => Err(Error::unavailable().into()),
            })
            .take_until(self.process.shutdown().cancelled_owned());
        Ok(Response::new(stream.boxed()))
    }
}

/// What a ticket may do with its lease. The calling service has checked already, but is not trusted to.
struct Reach<'a> {
    ticket: &'a Ticket,
    writes: bool,
    /// A TODO or Kanban grant, which is for certain files only.
    confined: bool,
}

impl Reach<'_> {
    fn of(ticket: &Ticket) -> Result<Reach<'_>> {
        let meets_any = |needs: [Need; 4]| needs.iter().any(|need| need.is_met_by(ticket));
        let writes = meets_any(WRITES);
        if !writes && !meets_any(READS) {
            return Err(Error::new(Code::ForbiddenScope, "This token has no scope that reaches documents."));
        }
        let confined = ticket.grant.as_ref().is_some_and(|grant| grant.family != Family::Workspace);
        Ok(Reach { ticket, writes, confined })
    }

    fn check(&self, operation: &Operation) -> Result<()> {
        let (verb, purpose) = (operation.verb(), operation.purpose.as_str());
        let makes_a_version = matches!(
            (verb, purpose),
            (Verb::SealPath, _) | (Verb::Seal, Context::SNAPSHOT | Context::SPLICES | PATH_PURPOSE)
        );
        if makes_a_version && !self.writes {
            return Err(Error::new(Code::ForbiddenScope, "This token can read but not write."));
        }
        let allowed = !self.confined
            || match (verb, purpose) {
                (Verb::Mac, IDEMPOTENCY_KEY_PURPOSE | FINGERPRINT_PURPOSE) => true,
                (Verb::Seal | Verb::Open, Context::SNAPSHOT | Context::SPLICES | Context::OUTCOME)
                | (Verb::OpenPath, _) => self.ticket.reaches(id_of(operation)?),
                _ => false,
            };
        if allowed { Ok(()) } else { Err(Error::no_such_document()) }
    }
}

fn apply(keyring: &Keyring, workspace: Uuid, operation: &Operation) -> Result<Output> {
    let Operation { purpose, version, binding, data, .. } = operation;
    let context =
        || id_of(operation).map(|id| Context { purpose, workspace, id, version: *version, binding });
    let outcome = match operation.verb() {
        Verb::Seal => Ok(keyring.seal(&context()?, data)),
        Verb::Open => keyring.open(&context()?, data),
        Verb::Mac => Ok(keyring.mac(purpose, data).to_vec()),
        Verb::OpenPath => keyring
            .open_path(workspace, id_of(operation)?, *version, binding, data)
            .map(|path| String::from(path).into_bytes()),
        Verb::SealPath => {
            let path = DocumentPath::parse(&String::from_utf8_lossy(data))
                .map_err(|reason| Error::new(Code::InvalidPath, reason.to_string()))?;
            let data = keyring.seal_path(workspace, id_of(operation)?, *version, &path);
            return Ok(Output { data, path_mac: keyring.path_mac(&path).to_vec(), failed: false });
        }
        Verb::Unspecified => return Err(Error::invalid("An operation has no verb.")),
    };
    Ok(Output { failed: outcome.is_err(), data: outcome.unwrap_or_default(), path_mac: Vec::new() })
}

fn id_of(operation: &Operation) -> Result<Uuid> {
    Uuid::from_slice(&operation.id).map_err(|_| Error::invalid("An operation's id must be 16 bytes."))
}
