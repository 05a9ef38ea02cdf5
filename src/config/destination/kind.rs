//! The kinds of destination, with the keys and the defaults of each.

use std::num::NonZeroU16;

use serde::Deserialize;
use strum::Display;

use super::Destination;
use super::mistake::Mistake;
use crate::domain::message::Pattern;
use crate::domain::rate::Rate;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DestinationKind {
    #[default]
    Webhook,
    Slack,
    Email,
}

impl DestinationKind {
    /// Whether people read its messages, and not a program.
    pub fn is_for_people(self) -> bool {
        self != Self::Webhook
    }

    /// Slack allows an incoming webhook one message a second.
    pub(super) fn default_rate(self) -> Option<Rate> {
        (self == Self::Slack).then_some(Rate::ONE_A_SECOND)
    }

    /// Mail servers allow a sender only a few connections at a time.
    pub(super) fn default_concurrency(self) -> NonZeroU16 {
        let concurrency = if self.is_for_people() { 2 } else { 32 };
        NonZeroU16::new(concurrency).expect("not zero")
    }

    /// People are told only of what someone has to act on.
    pub(super) fn default_events(self) -> Vec<Pattern> {
        let patterns: &[&str] = if self.is_for_people() {
            &["attention.*", "payment.disputed", "payout.failed"]
        } else {
            &["payment.*"]
        };
        patterns.iter().map(|&text| Pattern(text.into())).collect()
    }

    fn required_keys(self) -> &'static [&'static str] {
        match self {
            Self::Webhook => &["url", "secrets"],
            Self::Slack => &["url"],
            Self::Email => &["smtp", "from", "to"],
        }
    }

    /// Of the keys that not every kind takes.
    fn optional_keys(self) -> &'static [&'static str] {
        match self {
            Self::Webhook => &["headers", "proxy"],
            Self::Slack => &["proxy"],
            Self::Email => &[],
        }
    }
}

impl Destination {
    /// A key of another kind would be ignored, and often means that `kind` was forgotten.
    pub(super) fn check_keys_fit_kind(&self) -> Result<(), Mistake> {
        let kind = self.kind;
        let is_given = [
            ("url", self.url.is_some()),
            ("secrets", self.secrets.is_some()),
            ("headers", self.headers.is_some()),
            ("proxy", self.proxy.is_some()),
            ("smtp", self.smtp.is_some()),
            ("from", self.from.is_some()),
            ("to", self.to.is_some()),
        ];

        for (key, is_given) in is_given {
            let is_taken =
                kind.required_keys().contains(&key) || kind.optional_keys().contains(&key);
            if is_given && !is_taken {
                let problem = format!(
                    "means nothing to a destination of kind \"{kind}\". Remove it, or set `kind`"
                );
                return Err(Mistake::at(&[key], problem));
            }
        }
        for (key, is_given) in is_given {
            if !is_given && kind.required_keys().contains(&key) {
                return Err(Mistake::missing(key));
            }
        }
        Ok(())
    }
}
