//! What the app expects of an order: how much, and from whose payments.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::domain::account::Account;
use crate::domain::money::Currency;

/// It is stored as JSON with each registration, so its keys are part of the storage format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    pub currency: Currency,
    /// In minor units.
    pub amount: i64,
    pub accounts: Accounts,
}

/// Whose payments an order takes. Two shops can share an order number, and the seller behind a
/// connected account writes any reference that it likes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Accounts {
    /// Those that the app has named, each as `account` or `provider:account`.
    Named(BTreeSet<String>),
    /// The app has named none, since each provider had one account. These are their names by
    /// provider, so that a shop which is added later pays none of this one's orders.
    Implied(BTreeMap<String, String>),
}

impl Terms {
    /// Whether the app has asked for the same in both.
    pub fn asks_the_same_as(&self, other: &Self) -> bool {
        self.currency == other.currency
            && self.amount == other.amount
            && self.accounts.named() == other.accounts.named()
    }
}

impl Accounts {
    /// The accounts of an order that names these, or none. `served` are those that book payments in
    /// the order's mode. The error says what the app has to change.
    pub fn choose(
        named: Option<&BTreeSet<String>>,
        served: &BTreeSet<&Account>,
    ) -> Result<Self, String> {
        let Some(names) = named else {
            return Self::implied_by(served);
        };

        // With a mistyped name, the order would never be paid.
        let Some(unknown) = names.iter().find(|name| !is_served(name, served)) else {
            return Ok(Self::Named(names.clone()));
        };
        if served.is_empty() {
            return Err(format!(
                "`accounts` has {unknown:?}, but no endpoint of this mode is known"
            ));
        }
        Err(format!(
            "`accounts` has {unknown:?}, which no endpoint of this mode books. They book {}. Write \
             a sub-account after its account, as in \"default/acct_123\"",
            listed(served.iter().copied())
        ))
    }

    fn implied_by(served: &BTreeSet<&Account>) -> Result<Self, String> {
        let mut by_provider = BTreeMap::new();
        for account in served {
            let provider = &account.provider;
            let is_second = by_provider
                .insert(provider.clone(), account.name.clone())
                .is_some();
            if is_second {
                return Err(format!(
                    "`accounts` is needed, since {provider} has several and two shops can share \
                     an order number. Name those that may pay this order, such as {}",
                    listed(served.iter().copied())
                ));
            }
        }
        Ok(Self::Implied(by_provider))
    }

    pub fn named(&self) -> Option<&BTreeSet<String>> {
        match self {
            Self::Named(names) => Some(names),
            Self::Implied(_) => None,
        }
    }

    /// Whether they include this account. Its parent's name stands for it too, unless it is a
    /// connected account, which is somebody else's.
    pub fn include(&self, account: &Account, is_connected: bool) -> bool {
        let stands_for_it = |name: &String| {
            is_name_of(name, account)
                || (!is_connected && is_name_of(name, &account.without_sub_account()))
        };
        match self {
            Self::Named(names) => names.iter().any(stands_for_it),
            Self::Implied(by_provider) => match by_provider.get(&account.provider) {
                Some(name) => stands_for_it(name),
                // The provider was added after the order.
                None => !is_connected,
            },
        }
    }
}

/// Whether the name is that of a served account, or of any sub-account of one.
fn is_served(name: &str, served: &BTreeSet<&Account>) -> bool {
    let parent_name = match name.split_once('/') {
        Some((_, "")) => return false,
        Some((parent_name, _sub_account)) => parent_name,
        None => name,
    };
    served
        .iter()
        .any(|account| is_name_of(parent_name, &account.without_sub_account()))
}

fn is_name_of(name: &str, account: &Account) -> bool {
    if name == account.name {
        return true;
    }
    name.split_once(':') == Some((&account.provider, &account.name))
}

/// Like `"stripe:eu", "stripe:us"`.
fn listed<'a>(accounts: impl Iterator<Item = &'a Account>) -> String {
    let names: Vec<String> = accounts
        .map(|account| format!("\"{}:{}\"", account.provider, account.name))
        .collect();
    names.join(", ")
}
