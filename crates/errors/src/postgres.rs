//! Errors from Postgres: refusals raised by `oauth.refuse`, and everything else.

use sqlx::postgres::PgDatabaseError;

use crate::{Code, Error};

const REFUSAL: &str = "LH000";

/// Connection faults, rollbacks, exhausted resources, lock timeouts, shutdowns, I/O, and a standby after failover.
const PASSING_FAULTS: [&str; 7] = ["08", "40", "53", "55P03", "57", "58", "25006"];

impl Error {
    /// The parts of an `oauth.refuse` exception: its detail, message and hint.
    pub fn from_refusal(code: &str, message: &str, retry_after: Option<&str>) -> Error {
        let Some(code) = Code::parse(code) else { return Error::internal("SQL raised an unknown code") };
        Error {
            retry_after: retry_after.and_then(|seconds| seconds.parse().ok()),
            ..Error::new(code, message)
        }
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Error {
        let Some(raised) =
            error.as_database_error().and_then(|error| error.try_downcast_ref::<PgDatabaseError>())
        else {
            return match error {
                sqlx::Error::RowNotFound => Error::internal("a query returned no row"),
                sqlx::Error::ColumnDecode { .. } | sqlx::Error::Decode(_) | sqlx::Error::Encode(_) => {
                    Error::internal("a value does not fit its column")
                }
                _ => Error::unavailable(),
            };
        };
        let sqlstate = raised.code();
        if sqlstate == REFUSAL {
            return Error::from_refusal(raised.detail().unwrap_or_default(), raised.message(), raised.hint());
        }
        // The server's message can quote a value, so only names from the schema are logged.
        tracing::warn!(
            sqlstate,
            constraint = raised.constraint(),
            routine = raised.routine(),
            "statement failed"
        );
        match sqlstate {
            "22021" => Error::invalid("Text cannot hold a NUL character."),
            _ if PASSING_FAULTS.iter().any(|class| sqlstate.starts_with(class)) => Error::unavailable(),
            _ => Error::internal("a statement failed"),
        }
    }
}
