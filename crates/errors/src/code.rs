//! The error table: every code, with its HTTP status, gRPC status and whether a retry can succeed.

macro_rules! error_table {
    ($($variant:ident $name:literal $http:literal $grpc:ident $retryable:literal;)*) => {
        /// What went wrong, in a form that a program can branch on.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Code { $($variant),* }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$variant),*];

            pub fn as_str(self) -> &'static str {
                match self { $(Code::$variant => $name),* }
            }

            pub fn http_status(self) -> u16 {
                match self { $(Code::$variant => $http),* }
            }

            pub fn grpc_code(self) -> tonic::Code {
                match self { $(Code::$variant => tonic::Code::$grpc),* }
            }

            pub fn retryable(self) -> bool {
                match self { $(Code::$variant => $retryable),* }
            }
        }
    };
}

error_table! {
    // The request
    ValidationFailed        "VALIDATION_FAILED"         400 InvalidArgument    false;
    InvalidPath             "INVALID_PATH"              400 InvalidArgument    false;
    InvalidPattern          "INVALID_PATTERN"           400 InvalidArgument    false;
    IdempotencyKeyRequired  "IDEMPOTENCY_KEY_REQUIRED"  400 InvalidArgument    false;
    NotFound                "NOT_FOUND"                 404 NotFound           false;
    MethodNotAllowed        "METHOD_NOT_ALLOWED"        405 Unimplemented      false;
    PayloadTooLarge         "PAYLOAD_TOO_LARGE"         413 InvalidArgument    false;

    // Authority
    Unauthenticated         "UNAUTHENTICATED"           401 Unauthenticated    false;
    TicketStale             "TICKET_STALE"              401 Unauthenticated    true;
    KeySessionExpired       "KEY_SESSION_EXPIRED"       401 Unauthenticated    true;
    SubscriptionRequired    "SUBSCRIPTION_REQUIRED"     402 PermissionDenied   false;
    Forbidden               "FORBIDDEN"                 403 PermissionDenied   false;
    ForbiddenScope          "FORBIDDEN_SCOPE"           403 PermissionDenied   false;
    WrongPassphrase         "WRONG_PASSPHRASE"          403 PermissionDenied   false;
    ConnectionLocked        "CONNECTION_LOCKED"         423 FailedPrecondition false;
    RateLimited             "RATE_LIMITED"              429 ResourceExhausted  true;
    AllowanceSpent          "ALLOWANCE_SPENT"           429 ResourceExhausted  true;

    // Preconditions
    Conflict                "CONFLICT"                  409 FailedPrecondition false;
    VersionConflict         "VERSION_CONFLICT"          409 Aborted            false;
    ItemConflict            "ITEM_CONFLICT"             409 Aborted            false;
    IdempotencyConflict     "IDEMPOTENCY_CONFLICT"      409 AlreadyExists      false;
    WriteContended          "WRITE_CONTENDED"           409 Aborted            true;
    PathTaken               "PATH_TAKEN"                409 AlreadyExists      false;
    MoveSourceNotFound      "MOVE_SOURCE_NOT_FOUND"     404 NotFound           false;
    MoveDestinationConflict "MOVE_DESTINATION_CONFLICT" 409 AlreadyExists      false;
    MoveConflict            "MOVE_CONFLICT"             409 Aborted            true;
    ChangeCursorExpired     "CHANGE_CURSOR_EXPIRED"     409 OutOfRange         false;
    HistoryCompacted        "HISTORY_COMPACTED"         409 OutOfRange         false;
    UndoConflict            "UNDO_CONFLICT"             409 Aborted            false;

    // The document
    InvalidDocument         "INVALID_DOCUMENT"          422 FailedPrecondition false;
    EditRefused             "EDIT_REFUSED"              422 FailedPrecondition false;

    // The server
    Internal                "INTERNAL"                  500 Internal           false;
    DecryptionFailed        "DECRYPTION_FAILED"         500 DataLoss           false;
    Unavailable             "UNAVAILABLE"               503 Unavailable        true;
}

impl Code {
    pub fn parse(name: &str) -> Option<Code> {
        Code::ALL.iter().copied().find(|code| code.as_str() == name)
    }
}
