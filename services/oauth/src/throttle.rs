//! Limits counted in Postgres, so that replicas do not multiply them.

use std::net::{IpAddr, Ipv6Addr};

use leasehold_authority::metadata;
use leasehold_errors::{Code, Error, Result};
use sqlx::PgPool;
use tonic::metadata::MetadataMap;

/// At most `limit` in a window that opens with the first use.
#[derive(Clone, Copy)]
pub struct Throttle {
    pub limit: i64,
    pub seconds: i32,
    /// What is counted, for the refusal.
    pub of: &'static str,
}

const FROM_ONE_ADDRESS: Throttle = Throttle { limit: 60, seconds: 60, of: "failed attempts" };
const AT_ONE_ACCOUNT_FROM_ONE_ADDRESS: Throttle = Throttle { limit: 10, seconds: 300, of: "failed attempts" };
/// More than one address can spend, so that one address cannot lock a person out.
const AT_ONE_ACCOUNT: Throttle = Throttle { limit: 200, seconds: 3600, of: "failed attempts" };

impl Throttle {
    /// Takes up to `wanted` from the window, and says how many it got. Refuses when none are left.
    pub async fn take(self, database: &PgPool, key: &str, wanted: i64) -> Result<i64> {
        let window = sqlx::query!(
            r#"INSERT INTO oauth.throttles AS t VALUES ($1, now() + $2::int * interval '1 second', $3)
               ON CONFLICT (key) DO UPDATE SET
                   closes_at = CASE WHEN t.closes_at > now() THEN t.closes_at ELSE excluded.closes_at END,
                   spent = CASE WHEN t.closes_at > now() THEN t.spent ELSE 0 END + excluded.spent
               RETURNING spent, ceil(extract(epoch FROM closes_at - now()))::int AS "seconds_left!""#,
            key,
            self.seconds,
            wanted
        )
        .fetch_one(database)
        .await?;
        let left = self.limit - (window.spent - wanted);
        if left > 0 {
            return Ok(left.min(wanted));
        }
        let wait = window.seconds_left.clamp(1, self.seconds).unsigned_abs();
        let message = format!("Too many {}. Wait {wait} seconds, then try again.", self.of);
        Err(Error::new(Code::RateLimited, message).retry_after(wait))
    }
}

/// A caller with no ticket, known only by the address that the gateway saw.
pub struct Stranger {
    pub network: String,
}

impl Stranger {
    pub fn of(call: &MetadataMap) -> Stranger {
        let address = call.get(metadata::CLIENT_ADDRESS).and_then(|value| value.to_str().ok()?.parse().ok());
        let network = match address.as_ref().map(IpAddr::to_canonical) {
            Some(IpAddr::V4(address)) => address.to_string(),
            // One subscriber holds a whole /64.
            Some(IpAddr::V6(address)) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).to_string(),
            None => "unknown".to_owned(),
        };
        Stranger { network }
    }

    /// Runs the check of a secret, which gives `None` for a wrong one. The attempt is counted before it
    /// runs, so that parallel guesses gain nothing, and is given back if the secret was right.
    pub async fn attempt<T>(
        &self,
        database: &PgPool,
        account: &str,
        check: impl Future<Output = Result<Option<T>>>,
    ) -> Result<Option<T>> {
        let keys = [
            format!("attempts from {}", self.network),
            format!("attempts at {account} from {}", self.network),
            format!("attempts at {account}"),
        ];
        for (throttle, key) in
            [FROM_ONE_ADDRESS, AT_ONE_ACCOUNT_FROM_ONE_ADDRESS, AT_ONE_ACCOUNT].iter().zip(&keys)
        {
            throttle.take(database, key, 1).await?;
        }
        let outcome = check.await;
        if !matches!(outcome, Ok(None)) {
            // One row at a time, so that two of these cannot deadlock.
            for key in &keys {
                sqlx::query!("UPDATE oauth.throttles SET spent = greatest(spent - 1, 0) WHERE key = $1", key)
                    .execute(database)
                    .await?;
            }
        }
        outcome
    }
}
