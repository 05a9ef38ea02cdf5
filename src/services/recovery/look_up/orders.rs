//! The registered orders that a look-up is about.

use std::collections::{BTreeMap, BTreeSet};

use crate::db::{self, Session};
use crate::domain::account::{Account, Mode};
use crate::domain::order::OrderKey;
use crate::domain::order::terms::Accounts;
use crate::providers;

/// The orders that have one reference, of which each mode has one at most.
#[derive(Default)]
pub struct RegisteredOrders {
    /// Whose payments each counts.
    accounts: BTreeMap<OrderKey, Accounts>,
}

impl RegisteredOrders {
    /// With no `only_mode`, those of both modes.
    pub async fn read(
        conn: &mut Session,
        reference: &str,
        only_mode: Option<Mode>,
    ) -> db::Result<Self> {
        let mut orders = Self::default();
        for row in db::orders::read(conn, &[reference.to_owned()]).await? {
            let key = row.key();
            if only_mode.is_some_and(|only| only != key.account.mode) {
                continue;
            }
            let order = row.into_order()?;
            if order.is_registered() {
                orders.accounts.insert(key, order.terms.accounts);
            }
        }
        Ok(orders)
    }

    pub fn is_empty(&self) -> bool {
        self.accounts.is_empty()
    }

    pub fn keys(&self) -> impl Iterator<Item = &OrderKey> {
        self.accounts.keys()
    }

    /// Whether the account is worth asking. With no order, any is.
    pub fn admit(&self, account: &Account) -> bool {
        let is_connected = providers::is_connected_account(account);
        let counts_it = |(key, accounts): (&OrderKey, &Accounts)| {
            key.account.mode == account.mode && accounts.include(account, is_connected)
        };
        self.is_empty() || self.accounts.iter().any(counts_it)
    }

    /// The sub-accounts that any of the orders counts by name, each without its parent account.
    pub fn named_sub_accounts(&self) -> BTreeSet<&str> {
        let mut names: Vec<&String> = Vec::new();
        for accounts in self.accounts.values() {
            match accounts {
                Accounts::Named(named) => names.extend(named),
                Accounts::Implied(by_provider) => names.extend(by_provider.values()),
            }
        }
        let parts = names.into_iter().filter_map(|name| name.split_once('/'));
        parts.map(|(_parent, sub_account)| sub_account).collect()
    }
}
