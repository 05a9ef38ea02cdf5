//! Whose money it is, and the keys of what belongs to an account.

use std::fmt;
use std::hash::{Hash, Hasher};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::words::UnknownWord;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum Mode {
    #[default]
    Live,
    Test,
}

impl Mode {
    pub fn other(self) -> Self {
        match self {
            Self::Live => Self::Test,
            Self::Test => Self::Live,
        }
    }
}

/// The scope within which a provider's event and payment IDs are unique.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Account {
    pub provider: String,
    /// The configured name, or `name/sub` for a sub-account.
    pub name: String,
    pub mode: Mode,
}

/// The provider of the [accounts](Account::of_orders) under which orders are filed.
pub const APP: &str = "app";

/// A kind of entity. They are in the order in which they are audited and rebuilt, since an order
/// follows from its payments.
#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
pub enum Subject {
    /// With the subscriptions and invoices, which share their accounts and even some of their IDs.
    Payments,
    Orders,
}

impl Subject {
    /// What one of its entities is called.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Payments => "payment",
            Self::Orders => "order",
        }
    }
}

impl Account {
    /// An order can be paid at any provider, so it belongs to none of their accounts. The app
    /// stands in for its provider, and the engine files orders as it files payments.
    pub fn of_orders(mode: Mode) -> Self {
        Self {
            provider: APP.to_owned(),
            name: "orders".to_owned(),
            mode,
        }
    }

    /// The subject of the entities that are filed under this account.
    pub fn subject(&self) -> Subject {
        if self.provider == APP {
            Subject::Orders
        } else {
            Subject::Payments
        }
    }

    pub fn with_sub_account(&self, sub_account: Option<&str>) -> Self {
        match sub_account {
            Some(sub) => Self {
                name: format!("{}/{sub}", self.name),
                ..self.clone()
            },
            None => self.clone(),
        }
    }

    pub fn without_sub_account(&self) -> Self {
        match self.name.split_once('/') {
            Some((parent, _sub_account)) => Self {
                name: parent.to_owned(),
                ..self.clone()
            },
            None => self.clone(),
        }
    }

    pub fn sub_account(&self) -> Option<&str> {
        let (_parent, sub_account) = self.name.split_once('/')?;
        Some(sub_account)
    }

    pub fn entity(&self, id: &str) -> EntityKey {
        EntityKey {
            id: id.to_owned(),
            account: self.clone(),
        }
    }

    pub fn payment(&self, id: &str) -> PaymentKey {
        self.entity(id)
    }
}

impl fmt::Display for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.provider, self.name, self.mode)
    }
}

/// Names one entity, which is one thing of a subject, such as one payment. The engine locks, holds,
/// looks up, audits and rebuilds by this key, and needs to know no more of the thing.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EntityKey {
    /// The provider's ID of a payment, subscription or invoice, or the app's reference of an order.
    pub id: String,
    pub account: Account,
}

/// An ID hardly ever stands in two accounts, so hashing the account too would only take time.
impl Hash for EntityKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

/// The key of an entity that is known to be a payment.
pub type PaymentKey = EntityKey;

/// Lock numbers and effect keys are made from this, so it must not change.
impl fmt::Display for EntityKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.account, self.id)
    }
}
