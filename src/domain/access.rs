//! Who may do what.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::words::UnknownWord;

/// Someone who is in several groups gets the last of their roles in this order.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumString,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum AccessRole {
    App,
    Viewer,
    Operator,
    Admin,
}

/// What a route or an action asks of its caller.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Right {
    /// The feed, orders, payments and subscriptions, by the API.
    ReadSales,
    /// The providers' own payloads in the feed.
    ReadForwarded,
    RegisterOrders,
    /// Ask the API for an action. Each action needs its own right as well.
    Act,
    LookUp,
    /// Every page and list.
    Browse,
    ReadBodies,
    /// Have something done that the service would have done by itself, or hold it back.
    Repair,
    /// Take back or delete what is booked, stored or queued.
    Retract,
    /// Freeze a month, which nobody can undo.
    CloseMonths,
    ManageAccess,
}

impl Right {
    /// The table of rights.
    pub fn roles(self) -> &'static [AccessRole] {
        use AccessRole::{Admin, App, Operator, Viewer};
        match self {
            Self::ReadSales => &[App, Viewer, Operator, Admin],
            Self::ReadForwarded | Self::RegisterOrders | Self::Act | Self::LookUp => {
                &[App, Operator, Admin]
            }
            Self::Browse => &[Viewer, Operator, Admin],
            Self::ReadBodies | Self::Repair => &[Operator, Admin],
            Self::Retract | Self::CloseMonths | Self::ManageAccess => &[Admin],
        }
    }
}

/// What proves a name in the record of actions.
#[derive(Clone, Copy, Debug, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Proof {
    Token,
    SignOn,
    /// The command line's login to Postgres.
    Database,
}

/// Someone whom the admin port has authenticated.
#[derive(Clone, Debug)]
pub struct Identity {
    /// A token's name, or the person whom the sign-on provider named.
    pub name: String,
    pub proof: Proof,
    pub role: AccessRole,
}

impl Identity {
    pub fn may(&self, right: Right) -> bool {
        right.roles().contains(&self.role)
    }

    pub fn require(&self, right: Right) -> Result<(), RoleTooLow> {
        if self.may(right) {
            return Ok(());
        }
        Err(RoleTooLow {
            role: self.role,
            right,
        })
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the role {role} may not do this. It takes {}", in_words(.right.roles()))]
pub struct RoleTooLow {
    role: AccessRole,
    right: Right,
}

/// Like `operator or admin`.
fn in_words(roles: &[AccessRole]) -> String {
    let names: Vec<_> = roles.iter().map(AccessRole::to_string).collect();
    names.join(" or ")
}
