//! What erasing a customer removes besides bodies, and what it leaves.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::InboxId;

/// Events past this many are only counted.
const MOST_NAMED: usize = 10;

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Erasure {
    /// Messages that forwarded one of the customer's events.
    pub copies_removed: u64,
    /// What destinations answered to messages about the customer.
    pub answers_removed: u64,
    /// Bodies that stay because they may hold unbooked money are among the `problems` instead.
    pub stays: Vec<Kept>,
}

/// One kind of thing that an erasure leaves.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Kept {
    pub kind: KeptKind,
    /// Null for what cannot be counted.
    pub count: Option<u64>,
    pub why: String,
    /// The numbers of the first events, where it is their bodies that stay.
    pub events: Vec<InboxId>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum KeptKind {
    Keys,
    Facts,
    References,
    CustomerId,
    OtherCustomers,
    OtherAccounts,
    NamelessSales,
    BankEntries,
    Actions,
    Backups,
}

impl Kept {
    pub fn uncounted(kind: KeptKind) -> Self {
        Self {
            kind,
            count: None,
            why: kind.why().to_owned(),
            events: Vec::new(),
        }
    }

    pub fn counted(kind: KeptKind, count: u64) -> Self {
        Self {
            count: Some(count),
            ..Self::uncounted(kind)
        }
    }

    pub fn events<'a>(kind: KeptKind, ids: impl IntoIterator<Item = &'a InboxId>) -> Self {
        let mut events: Vec<InboxId> = ids.into_iter().copied().collect();
        let all = Self::counted(kind, events.len() as u64);
        events.truncate(MOST_NAMED);
        Self { events, ..all }
    }
}

impl KeptKind {
    pub fn title(self) -> &'static str {
        match self {
            Self::Keys => "Event keys and hashes",
            Self::Facts => "IDs with their facts",
            Self::References => "References",
            Self::CustomerId => "The customer's ID",
            Self::OtherCustomers => "Other customers' bodies",
            Self::OtherAccounts => "Other accounts' bodies",
            Self::NamelessSales => "Sales that name nobody",
            Self::BankEntries => "Texts of bank entries",
            Self::Actions => "The record of actions",
            Self::Backups => "Backups",
        }
    }

    fn why(self) -> &'static str {
        match self {
            Self::Keys => "They keep a late duplicate a duplicate",
            Self::Facts => {
                "The amounts, dates and statuses of payments, subscriptions and invoices are your books"
            }
            Self::References => "They tie payments to your own orders and users",
            Self::CustomerId => {
                "It is a fact of each payment, subscription and invoice that has it"
            }
            Self::OtherCustomers => {
                "They are tied to this customer's events, and name somebody else. `erase --event` \
                 removes one"
            }
            Self::OtherAccounts => {
                "The same ID can be somebody else at another provider, account or mode. Erase it \
                 there if it is not"
            }
            Self::NamelessSales => {
                "A one-off sale at this provider does not name its customer. It is found only while \
                 an event that ties the two is stored, and that goes after retention.bodies. \
                 `erase --payment` removes one"
            }
            Self::BankEntries => {
                "Any can name a customer, and the SQL role hookledger_reader reads them. Those without a \
                 payout go after retention.bodies, or with `bank take-back`"
            }
            Self::Actions => "It cannot be changed, and holds each reason as it was typed",
            Self::Backups => "They hold what is erased, as do your app and the provider",
        }
    }
}
