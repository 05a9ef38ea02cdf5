//! Whom a stored body names, and in which account.

use crate::db::retention::search::StoredBody;
use crate::domain::account::Account;
use crate::providers::customers::NamedIds;
use crate::providers::{self, Meaning, StoredEvent};
use crate::services::translation;

pub fn ids_in(body: &StoredBody) -> Option<NamedIds> {
    let provider = providers::named(&body.provider)?;
    provider.customer_fields().read(&body.payload)
}

/// An event that came to an endpoint of the wrong mode is about a customer of its own mode.
pub fn true_account(body: &StoredBody) -> Account {
    let account = body.account();
    if !is_of_wrong_mode(body, &account) {
        return account;
    }
    Account {
        provider: account.provider,
        name: body.account_in_other_mode.clone().unwrap_or(account.name),
        mode: account.mode.other(),
    }
}

fn is_of_wrong_mode(body: &StoredBody, account: &Account) -> bool {
    if body.has_facts {
        return false;
    }
    if body.is_marked_wrong_mode {
        return true;
    }

    // The marker of an event that is queued, held or discarded does not say.
    let stored = StoredEvent::new(&body.payload, body.mode, body.received_at);
    translation::translate(account, body.source, &stored) == Ok(Meaning::WrongMode)
}
