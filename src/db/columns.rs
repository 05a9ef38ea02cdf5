//! Turning a batch into a statement's arguments: one array for each column.

use serde::Serialize;

use crate::domain::account::{Account, EntityKey};

/// One field of each row.
pub(super) fn column<Row, Field>(
    rows: impl IntoIterator<Item = Row>,
    field: impl FnMut(Row) -> Field,
) -> Vec<Field> {
    rows.into_iter().map(field).collect()
}

/// JSON is bound as text and cast by the statement. sqlx would send it as `jsonb`, which reorders
/// keys and refuses some escapes.
pub(super) fn json_text(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored types have only text keys")
}

/// The three columns that name an account.
pub(super) struct AccountColumns<'a> {
    pub provider: Vec<&'a str>,
    pub account: Vec<&'a str>,
    pub mode: Vec<&'static str>,
}

impl<'a> AccountColumns<'a> {
    pub fn of(accounts: impl Iterator<Item = &'a Account> + Clone) -> Self {
        Self {
            provider: column(accounts.clone(), |account| account.provider.as_str()),
            account: column(accounts.clone(), |account| account.name.as_str()),
            mode: column(accounts, |account| account.mode.into_str()),
        }
    }
}

/// The four columns that name an entity. Its ID is in `payment_id`, whatever its subject.
pub(super) struct EntityKeyColumns<'a> {
    pub payment_id: Vec<&'a str>,
    pub provider: Vec<&'a str>,
    pub account: Vec<&'a str>,
    pub mode: Vec<&'static str>,
}

impl<'a> EntityKeyColumns<'a> {
    pub fn of(keys: impl Iterator<Item = &'a EntityKey> + Clone) -> Self {
        let accounts = AccountColumns::of(keys.clone().map(|key| &key.account));
        Self {
            payment_id: column(keys, |key| key.id.as_str()),
            provider: accounts.provider,
            account: accounts.account,
            mode: accounts.mode,
        }
    }
}
