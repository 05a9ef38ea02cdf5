//! Events whose key has a sub-account, while their money is the parent account's.

use crate::db::{self, Tx};
use crate::domain::account::EntityKey;
use crate::services::translation::TranslatedEvent;

/// Has each such event booked in the parent account. An entity that is already stored in the
/// sub-account stays there until a `rebuild` moves it whole, or it would be booked in both.
pub async fn send_to_parents(tx: &mut Tx, events: &mut [TranslatedEvent]) -> db::Result<()> {
    let with_parent: Vec<&TranslatedEvent> = events
        .iter()
        .filter(|event| event.parent_account.is_some())
        .collect();
    if with_parent.is_empty() {
        return Ok(());
    }

    let sub_accounts = with_parent.iter().map(|event| &event.stored.account);
    db::member_accounts::note(tx, sub_accounts.collect()).await?;

    let names: Vec<EntityKey> = with_parent.iter().flat_map(|event| event.names()).collect();
    let in_sub_account = db::member_accounts::stored_among(tx, &names).await?;

    for event in events {
        let Some(parent) = event.parent_account.take() else {
            continue;
        };
        if event.names().any(|name| in_sub_account.contains(&name)) {
            continue;
        }
        event.stored.outcome.booked_in = Some(parent.name.clone());
        event.stored.account = parent;
    }
    Ok(())
}
