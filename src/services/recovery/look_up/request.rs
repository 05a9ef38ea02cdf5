//! What a look-up is asked to find, and where.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::db::browse::Scope;
use crate::domain::account::{Account, Mode};
use crate::providers::json::is_usable_id;
use crate::services::Error;

// Its fields are both the command's arguments and the action's keys. The last three are not a
// flattened `Scope`, since serde does not support that together with `deny_unknown_fields`.
#[derive(Clone, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[group(skip)]
pub struct LookUp {
    /// The provider's ID of a payment, checkout or order, or your own order's reference
    pub id: String,
    /// The ID is your own order's reference, whatever it looks like
    #[arg(long)]
    #[serde(default)]
    pub order: bool,
    /// Only this endpoint's account
    #[arg(long)]
    pub endpoint: Option<String>,
    /// Only this provider
    #[arg(long)]
    pub provider: Option<String>,
    /// Only this account, or this sub-account as ACCOUNT/SUB
    #[arg(long)]
    pub account: Option<String>,
    /// Only live or only test
    #[arg(long)]
    pub mode: Option<Mode>,
}

impl LookUp {
    pub fn within(id: &str, scope: Scope) -> Self {
        Self {
            id: id.to_owned(),
            provider: scope.provider,
            account: scope.account,
            mode: scope.mode,
            ..Self::default()
        }
    }

    /// By an order's reference.
    pub fn of_order(reference: &str, scope: Scope) -> Self {
        Self {
            order: true,
            ..Self::within(reference, scope)
        }
    }

    /// Refuses an ID that no provider could be asked about.
    pub(super) fn check(&self) -> Result<(), Error> {
        let id = &self.id;
        let cannot_be_in_a_url = matches!(id.as_str(), "." | "..") || id.contains(char::is_control);
        if !is_usable_id(id) || id.trim().is_empty() || cannot_be_in_a_url {
            return Err(Error::Invalid(
                "the ID is empty, too long or only dots, or holds a control character".to_owned(),
            ));
        }
        Ok(())
    }

    /// The account to ask with the key of `own`: that one, or the sub-account of it that is named.
    pub(super) fn account_under(&self, own: &Account) -> Option<Account> {
        let name = self.account.clone().unwrap_or_else(|| own.name.clone());
        let named = Account {
            name,
            ..own.clone()
        };
        let is_own = named.without_sub_account() == *own && named.sub_account() != Some("");
        (is_own && self.covers(&named)).then_some(named)
    }

    /// An account's name covers its sub-accounts too.
    pub(super) fn covers(&self, account: &Account) -> bool {
        let parent = account.without_sub_account();
        let is_named = |name: &String| *name == account.name || *name == parent.name;
        let is_its_provider = |provider: &String| *provider == account.provider;

        self.provider.as_ref().is_none_or(is_its_provider)
            && self.account.as_ref().is_none_or(is_named)
            && self.mode.is_none_or(|mode| mode == account.mode)
    }
}
