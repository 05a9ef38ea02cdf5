//! Events whose key has a sub-account, while their money is the parent account's.

use super::TranslatedEvent;
use crate::db::{self, Tx};
use crate::domain::account::{Account, PaymentKey};

/// Has each such event booked in the parent account. A payment that already stands in the sub-account stays
/// there until a `rebuild` moves it whole, or it would be booked and announced in both.
pub async fn redirect(tx: &mut Tx, readings: &mut [TranslatedEvent]) -> db::Result<()> {
    let of_members = Vec::from_iter(readings.iter().filter(|reading| reading.parent.is_some()));
    if of_members.is_empty() {
        return Ok(());
    }
    let members = of_members
        .iter()
        .map(|reading| &reading.event.account)
        .collect();
    let names: Vec<PaymentKey> = of_members
        .iter()
        .flat_map(|reading| reading.names())
        .collect();
    db::member_accounts::note(tx, members).await?;
    let in_sub_account = db::member_accounts::stored_among(tx, &names).await?;

    for reading in readings {
        let stays = reading.names().any(|name| in_sub_account.contains(&name));
        if let Some(parent) = reading.parent.take().filter(|_| !stays) {
            book_in(reading, parent);
        }
    }
    Ok(())
}

fn book_in(TranslatedEvent { event, .. }: &mut TranslatedEvent, account: Account) {
    event.outcome.booked_in = Some(account.name.clone());
    event.account = account;
}
