//! Wipes keys that no call could use any more. Refusing such calls never waits for this.

use std::collections::HashSet;
use std::time::Duration;

use leasehold_errors::Result;
use sqlx::PgPool;

use crate::Vault;
use crate::lease::Terms;

const EXPIRY_INTERVAL: Duration = Duration::from_secs(1);
const AUTHORITY_INTERVAL: Duration = Duration::from_secs(5);

pub fn start(vault: &Vault) {
    vault.process.every(EXPIRY_INTERVAL, "wiping expired leases", vault.leases.clone(), async |leases| {
        leases.end(|_, lease| !lease.is_live());
        Ok(())
    });
    vault.process.every(AUTHORITY_INTERVAL, "checking the leases' authority", vault.clone(), wipe_disowned);
}

/// Catches what this replica was not told of: a grant's expiry, a passphrase changed through another
/// replica, a lock whose `EndLeases` call was lost, or an unlock that never finished.
async fn wipe_disowned(vault: Vault) -> Result<()> {
    let disowned = disowned(&vault.database, vault.leases.terms().into_iter().collect()).await?;
    vault.leases.end(|_, lease| disowned.contains(&lease.terms));
    Ok(())
}

/// Those of `all` that have no authority behind them. Each comes with whether its lease is settled.
pub async fn disowned(database: &PgPool, all: Vec<(Terms, bool)>) -> Result<HashSet<Terms>> {
    let (all, settled): (Vec<Terms>, Vec<bool>) = all.into_iter().unzip();
    if all.is_empty() {
        return Ok(HashSet::new());
    }
    fn column<T>(all: &[Terms], field: impl Fn(&Terms) -> T) -> Vec<T> {
        all.iter().map(field).collect()
    }
    let standing = sqlx::query_scalar!(
        r#"SELECT oauth.lease_stands(workspace, member, generation, grant_id, revision, settled) AS "stands!"
           FROM unnest($1::uuid[], $2::uuid[], $3::bigint[], $4::uuid[], $5::bigint[], $6::boolean[])
                WITH ORDINALITY AS terms (workspace, member, generation, grant_id, revision, settled, position)
           ORDER BY position"#,
        &column(&all, |terms| terms.workspace),
        &column(&all, |terms| terms.user),
        &column(&all, |terms| terms.generation),
        &column(&all, |terms| terms.grant.unzip().0) as _,
        &column(&all, |terms| terms.grant.unzip().1) as _,
        &settled,
    )
    .fetch_all(database)
    .await?;
    Ok(all.into_iter().zip(standing).filter(|(_, stands)| !stands).map(|(terms, _)| terms).collect())
}
