//! Taking messages back, whatever their subject.

use crate::db::{self, Tx};

/// Takes messages out of the feed, and cancels their open deliveries. Returns how many those were.
///
/// A delivery that is on its way just now may arrive, and the correction follows it. If it fails,
/// it is not sent again.
pub async fn withdraw_messages(tx: &mut Tx, message_ids: &[i64], why: &str) -> db::Result<u64> {
    db::outbox::withdraw(tx, message_ids).await?;

    let mut canceled = 0;
    for (name, delivery_ids) in db::deliveries::open_of_messages(tx, message_ids).await? {
        let Some(destination) = db::destinations::lock(tx, &name).await? else {
            continue;
        };
        canceled += db::deliveries::cancel(tx, &destination, &delivery_ids, why).await?;
        destination.save(tx).await?;
    }
    Ok(canceled)
}
