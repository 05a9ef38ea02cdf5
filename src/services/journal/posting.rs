//! Posting the difference between what some sources should have posted and what they have.

use crate::db::settlement::transfers;
use crate::db::{self, Session, Tx};
use crate::domain::account::{Account, EntityKey};
use crate::domain::settlement::facts::PAGE_PREFIX;
use crate::domain::settlement::journal::{self, JournalTransfer, Links, Wanted};

/// The name whose lock covers all of an account's lines, payouts and their transfers. A page has
/// hundreds of lines, and Postgres has no room for a lock on each.
pub fn lock_name(account: &Account) -> EntityKey {
    account.entity(PAGE_PREFIX)
}

/// Waits for the account's lock, which is held until the transaction ends.
pub async fn lock(tx: &mut Tx, account: &Account) -> db::Result<()> {
    db::locks::lock_patiently(tx, &lock_name(account)).await
}

/// Writes what [`difference`] gives, and returns it. The caller holds the account's lock.
pub async fn post(
    tx: &mut Tx,
    account: &Account,
    wanted: &[Wanted],
) -> db::Result<Vec<JournalTransfer>> {
    let new_transfers = difference(tx, account, wanted).await?;
    transfers::append(tx, account, &new_transfers).await?;
    Ok(new_transfers)
}

/// The transfers that these sources lack. No source may be there twice.
pub async fn difference(
    conn: &mut Session,
    account: &Account,
    wanted: &[Wanted],
) -> db::Result<Vec<JournalTransfer>> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let sources: Vec<_> = wanted.iter().map(|of| of.source.clone()).collect();
    let mut booked_by_source = transfers::booked(conn, account, &sources).await?;

    let mut new_transfers = Vec::new();
    for of_source in wanted {
        let booked = booked_by_source.remove(&of_source.source.to_string());
        let booked = booked.unwrap_or_default();

        // What is gone has no links of its own any more.
        let is_gone = of_source.links == Links::default();
        let links = if is_gone {
            &booked.links
        } else {
            &of_source.links
        };

        let changes = journal::difference(&booked.postings, &of_source.postings);
        for (sequence, posting) in (booked.last_sequence + 1..).zip(changes) {
            new_transfers.push(JournalTransfer {
                account: account.clone(),
                source: of_source.source.clone(),
                sequence,
                links: links.clone(),
                posting,
            });
        }
    }
    Ok(new_transfers)
}
