//! Whose money it is.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::domain::words::UnknownWord;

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

impl Account {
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
        let name = self
            .name
            .split_once('/')
            .map_or(self.name.as_str(), |(parent, _)| parent);
        Self {
            name: name.to_owned(),
            ..self.clone()
        }
    }

    pub fn sub_account(&self) -> Option<&str> {
        self.name.split_once('/').map(|(_, sub)| sub)
    }

    pub fn payment(&self, id: &str) -> PaymentKey {
        PaymentKey {
            id: id.to_owned(),
            account: self.clone(),
        }
    }
}

impl fmt::Display for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.provider, self.name, self.mode)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PaymentKey {
    pub id: String,
    pub account: Account,
}

impl fmt::Display for PaymentKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.account, self.id)
    }
}
