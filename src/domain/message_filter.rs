//! Which messages a destination, or a reader of the feed, gets.

use std::collections::BTreeMap;

use super::account::{APP, Account, Mode};
use super::message::Pattern;

/// How the type of each message about `status` begins.
const ATTENTION: &str = "attention";

/// How each path of a condition begins.
pub const DATA: &str = "data.";

/// For each path into a message, such as `data.currency`, the values of which it must hold one.
pub type Conditions = BTreeMap<String, Vec<String>>;

/// What a filter can ask of a message without reading its data.
#[derive(Clone, Default)]
pub struct Heading {
    pub kind: String,
    pub provider: String,
    pub account: String,
    pub mode: String,
    /// A forwarded event has none.
    pub entity_id: Option<String>,
    /// It was written before destinations had modes.
    pub predates_modes: bool,
}

impl Heading {
    /// The heading of a message that is written now.
    pub fn new(kind: &str, account: &Account, entity_id: Option<&str>) -> Self {
        Self {
            kind: kind.to_owned(),
            provider: account.provider.clone(),
            account: account.name.clone(),
            mode: account.mode.to_string(),
            entity_id: entity_id.map(str::to_owned),
            predates_modes: false,
        }
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct MessageFilter {
    pub types: Vec<Pattern>,
    pub modes: Vec<Mode>,
    /// The modes were asked for, and are not the default.
    pub names_modes: bool,
    pub providers: Option<Vec<String>>,
    pub accounts: Option<Vec<String>>,
    pub conditions: Conditions,
}

impl MessageFilter {
    /// Whether it takes a message with this heading, if that meets its conditions too.
    pub fn takes(&self, message: &Heading) -> bool {
        // These are about the service itself, and so have no mode or account.
        if is_about_attention(&message.kind) {
            return self
                .attention_types()
                .any(|pattern| pattern.matches(&message.kind));
        }

        let has_type = |pattern: &Pattern| pattern.matches(&message.kind);
        self.takes_mode_of(message)
            && self.takes_account_of(message)
            && self.types.iter().any(has_type)
    }

    /// An app that asks for `*` expects no alerts, so those need a pattern that names them.
    pub fn attention_types(&self) -> impl Iterator<Item = &Pattern> {
        self.types
            .iter()
            .filter(|Pattern(text)| is_about_attention(text))
    }

    fn takes_mode_of(&self, message: &Heading) -> bool {
        // It was owed to whoever names no modes, whatever their default is now.
        if message.predates_modes && !self.names_modes {
            return true;
        }
        self.modes
            .iter()
            .any(|mode| mode.into_str() == message.mode)
    }

    fn takes_account_of(&self, message: &Heading) -> bool {
        // An order can be paid at any provider, so it belongs to none.
        if message.provider == APP {
            return true;
        }

        let has_provider = |providers: &Vec<String>| providers.contains(&message.provider);
        let has_account =
            |accounts: &Vec<String>| accounts.iter().any(|name| covers(name, &message.account));
        self.providers.as_ref().is_none_or(has_provider)
            && self.accounts.as_ref().is_none_or(has_account)
    }
}

/// For a message's type, or a pattern.
pub fn is_about_attention(message_type: &str) -> bool {
    message_type.starts_with(ATTENTION)
}

/// An account's name stands for its sub-accounts too: `eu` covers `eu/acct_1`, but not `europe`.
pub fn covers(name: &str, account: &str) -> bool {
    match account.strip_prefix(name) {
        Some(rest) => rest.is_empty() || rest.starts_with('/'),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn live(types: &[&str]) -> MessageFilter {
        MessageFilter {
            types: types.iter().map(|&text| Pattern(text.into())).collect(),
            modes: vec![Mode::Live],
            ..MessageFilter::default()
        }
    }

    fn heading(kind: &str, provider: &str, name: &str, mode: Mode) -> Heading {
        let account = Account {
            provider: provider.into(),
            name: name.into(),
            mode,
        };
        Heading::new(kind, &account, None)
    }

    #[test]
    fn an_account_covers_its_sub_accounts_and_orders_belong_to_every_account() {
        let filter = MessageFilter {
            providers: Some(vec!["stripe".into()]),
            accounts: Some(vec!["eu".into(), "us/acct_1".into()]),
            ..live(&["*"])
        };
        let takes = |provider, name| filter.takes(&heading("any", provider, name, Mode::Live));

        for name in ["eu", "eu/acct_9", "us/acct_1"] {
            assert!(takes("stripe", name), "{name}");
        }
        for name in ["europe", "us", "us/acct_10"] {
            assert!(!takes("stripe", name), "{name}");
        }
        assert!(!takes("adyen", "eu"));
        assert!(takes(APP, "orders"));
        assert!(!filter.takes(&heading("order.paid", APP, "orders", Mode::Test)));
    }

    #[test]
    fn attention_goes_only_to_who_names_it_whatever_its_modes_and_accounts() {
        let opened = heading("attention.opened", "", "", Mode::Test);
        for pattern in ["*", "*.opened", "a*", "attention.resolved"] {
            assert!(!live(&[pattern]).takes(&opened), "{pattern}");
        }

        let filter = MessageFilter {
            accounts: Some(vec!["eu".into()]),
            ..live(&["attention.*"])
        };
        assert!(filter.takes(&opened));
    }
}
