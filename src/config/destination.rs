//! Where messages are pushed to.

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use strum::VariantArray;

use super::secrets::SecretSource;
use super::values::{self, HttpUrl};
use super::{Config, ConfigError};
use crate::domain::account::Mode;
use crate::domain::message::{PAYMENT_TYPES, Pattern};
use crate::domain::retry::Schedule;
use crate::providers::{self, endpoint::Key};
use crate::sender::standard_webhooks::SigningKey;

/// With its margin, a lease then lasts at most a minute.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(50);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Destination {
    #[serde(skip)]
    pub name: String,
    pub url: HttpUrl,
    pub proxy: Option<HttpUrl>,
    secrets: Vec<SecretSource>,
    events: Option<Vec<Pattern>>,
    pub modes: Option<Vec<Mode>>,
    #[serde(default = "days_of_retries", deserialize_with = "values::schedule")]
    pub retry: Schedule,
    #[serde(default = "timeout", deserialize_with = "values::duration")]
    pub timeout: Duration,
    #[serde(default = "concurrency")]
    pub concurrency: NonZeroU16,
}

impl Destination {
    pub fn types(&self) -> Vec<Pattern> {
        self.events
            .clone()
            .unwrap_or_else(|| vec![Pattern("payment.*".into())])
    }
}

fn days_of_retries() -> Schedule {
    Schedule(
        [5, 60, 30 * 60, 2 * 3600, 10 * 3600, 24 * 3600, 36 * 3600]
            .map(Duration::from_secs)
            .into(),
    )
}

fn timeout() -> Duration {
    Duration::from_secs(15)
}

fn concurrency() -> NonZeroU16 {
    NonZeroU16::new(32).expect("not zero")
}

/// A mistyped pattern would otherwise lose messages in silence.
fn can_match(pattern: &Pattern) -> bool {
    let text = &pattern.0;
    if text.contains(|c: char| c.is_whitespace() || c == ',') {
        return false;
    }
    let matches_type = |known: &&str| match text.split_once('*') {
        Some((start, _)) => known.starts_with(start),
        None => known == text,
    };
    PAYMENT_TYPES.iter().any(matches_type)
        || providers::all()
            .any(|provider| pattern.can_match_under(&format!("{}.", provider.name())))
}

impl Config {
    pub(super) fn add_destination(
        &mut self,
        name: String,
        destination: Destination,
    ) -> Result<(), ConfigError> {
        let problem = match &destination {
            Destination { secrets, .. } if secrets.is_empty() => Some((
                "secrets",
                "is empty. Add the secret that your app verifies with",
            )),
            Destination { timeout, .. } if *timeout > LONGEST_TIMEOUT => Some((
                "timeout",
                "is over 50s. Have your app answer first and work afterwards",
            )),
            Destination {
                events: Some(events),
                ..
            } if events.is_empty() || !events.iter().all(can_match) => Some((
                "events",
                "has a pattern that no message can match. Write them like \"payment.*\", \"payment.captured\", \"stripe.invoice.*\" or \"*\"",
            )),
            Destination {
                modes: Some(modes), ..
            } if modes.is_empty() => Some((
                "modes",
                "is empty, so no message can match. Write it like [\"live\", \"test\"]",
            )),
            _ => None,
        };
        if let Some((key, problem)) = problem {
            return Err(self.document.error(&["destinations", &name, key], problem));
        }
        self.destinations.insert(
            name.clone(),
            Arc::new(Destination {
                name,
                ..destination
            }),
        );
        Ok(())
    }

    /// A sender that is only forwarded gives no `payment.*` message, so under the default `events` its
    /// payments would go nowhere.
    pub(super) fn check_forwarded_money(&self) -> Result<(), ConfigError> {
        let Some(with_default) = self
            .destinations
            .values()
            .find(|destination| destination.events.is_none())
        else {
            return Ok(());
        };
        for endpoint in self.endpoints.values() {
            let profile = endpoint.provider.profile();
            let prefix = format!("{}.", endpoint.provider.name());
            let takes_its_events = |destination: &Arc<Destination>| {
                let takes_mode = destination
                    .modes
                    .as_ref()
                    .is_none_or(|modes| modes.contains(&endpoint.account.mode));
                takes_mode
                    && destination
                        .types()
                        .iter()
                        .any(|pattern| pattern.can_match_under(&prefix))
            };
            let is_wanted = self.destinations.values().any(takes_its_events);
            if profile.books || !profile.tells_of_money || is_wanted {
                continue;
            }
            let problem = format!(
                "needs `events`, since the endpoint {} is only forwarded, and no destination takes its events. \
                 Add events = [\"payment.*\", \"{prefix}*\"], or events = [\"payment.*\"] to do without them",
                endpoint.name
            );
            return Err(self
                .document
                .error(&["destinations", &with_default.name], problem));
        }
        Ok(())
    }

    /// A destination that `dev` makes for itself. It retries every few seconds, for an hour.
    pub fn add_dev_destination(
        &mut self,
        name: &str,
        url: HttpUrl,
        events: &str,
        secret: PathBuf,
    ) -> Result<(), ConfigError> {
        let (events, retry) = (
            vec![Pattern(events.into())],
            Schedule(vec![Duration::from_secs(3); 1200]),
        );
        let secrets = vec![SecretSource::in_file(secret)];
        let destination = Destination {
            name: String::new(),
            url,
            proxy: None,
            secrets,
            events: Some(events),
            modes: Some(Mode::VARIANTS.to_vec()),
            retry,
            timeout: timeout(),
            concurrency: concurrency(),
        };
        self.add_destination(name.to_owned(), destination)
    }

    /// Reads a destination's signing secrets as they are now.
    pub fn signing_keys(&self, destination: &Destination) -> Result<Vec<Key>, ConfigError> {
        self.read_keys(
            ["destinations", &destination.name],
            &destination.secrets,
            |secret| SigningKey::new(secret).map(drop),
        )
    }
}
