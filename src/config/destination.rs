//! A `[destinations.NAME]` section: where messages are pushed to.

mod address;
mod channel;
mod headers;
mod kind;
mod mistake;
mod smtp;
mod text_or_secret;
mod tls;

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use strum::VariantArray;

pub use channel::{Channel, HttpTarget, Mailer, Transport};
use headers::Headers;
use kind::DestinationKind;
use mistake::Mistake;
use smtp::{MailAddress, Smtp};
use text_or_secret::TextOrSecret;
use tls::Tls;

use super::conditions::Where;
use super::secrets::SecretSource;
use super::values::{self, HttpUrl, ProviderName};
use super::{Config, ConfigError};
use crate::domain::account::Mode;
use crate::domain::message::Pattern;
use crate::domain::rate::Rate;
use crate::domain::retry::RetrySchedule;
use crate::domain::sample::own_types;
use crate::providers;
use crate::providers::endpoint::Endpoint;

/// With its margin, a delivery's lease then lasts at most a minute.
const MAX_TIMEOUT: Duration = Duration::from_secs(50);

/// A destination of `dev` retries every few seconds, for an hour.
const DEV_RETRY_WAIT: Duration = Duration::from_secs(3);
const DEV_RETRIES: usize = 1200;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Destination {
    #[serde(skip)]
    pub name: String,
    #[serde(default)]
    pub kind: DestinationKind,
    url: Option<TextOrSecret>,
    pub proxy: Option<HttpUrl>,
    secrets: Option<Vec<SecretSource>>,
    headers: Option<Headers>,
    tls: Option<Tls>,
    smtp: Option<Smtp>,
    from: Option<MailAddress>,
    to: Option<Vec<MailAddress>>,
    events: Option<Vec<Pattern>>,
    pub modes: Option<Vec<Mode>>,
    pub(super) providers: Option<Vec<ProviderName>>,
    pub(super) accounts: Option<Vec<String>>,
    #[serde(default, rename = "where")]
    pub(super) conditions: Where,
    pub rate: Option<Rate>,
    #[serde(default = "default_retry", deserialize_with = "values::schedule")]
    pub retry: RetrySchedule,
    #[serde(default = "default_timeout", deserialize_with = "values::duration")]
    pub timeout: Duration,
    concurrency: Option<NonZeroU16>,
}

/// About three days in all.
fn default_retry() -> RetrySchedule {
    RetrySchedule(vec![
        Duration::from_secs(5),
        Duration::from_mins(1),
        Duration::from_mins(30),
        Duration::from_hours(2),
        Duration::from_hours(10),
        Duration::from_hours(24),
        Duration::from_hours(36),
    ])
}

fn default_timeout() -> Duration {
    Duration::from_secs(15)
}

impl Destination {
    /// The patterns of the message types that it takes.
    pub fn event_patterns(&self) -> Vec<Pattern> {
        match &self.events {
            Some(patterns) => patterns.clone(),
            None => self.kind.default_events(),
        }
    }

    /// How many attempts each replica makes at a time.
    pub fn concurrency(&self) -> NonZeroU16 {
        self.concurrency.unwrap_or(self.kind.default_concurrency())
    }

    /// Checks the keys that say how it is reached, as far as that takes no secret and no file.
    fn check_transport(&self) -> Result<(), Mistake> {
        self.check_keys_fit_kind()?;
        self.check_written_url()?;
        if let Some(headers) = &self.headers {
            headers.check()?;
        }
        if let Some(tls) = &self.tls {
            tls.check()?;
        }

        let Some(smtp) = &self.smtp else {
            return Ok(());
        };
        if self.tls.as_ref().is_some_and(Tls::has_client_certificate) {
            let problem =
                "cannot be used for mail. Log in with `smtp.username` and `smtp.password`";
            return Err(Mistake::at(&["tls", "certificate"], problem));
        }
        if self.to.as_ref().is_some_and(Vec::is_empty) {
            let problem = "is empty. Write it like [\"ops@example.com\"]";
            return Err(Mistake::at(&["to"], problem));
        }
        smtp.check(self.tls.is_some())
    }

    /// Whether it takes any of the provider's own events that this endpoint forwards.
    fn takes_events_of(&self, endpoint: &Endpoint) -> bool {
        if let Some(modes) = &self.modes
            && !modes.contains(&endpoint.account.mode)
        {
            return false;
        }
        if !self.takes_account_of(endpoint) {
            return false;
        }

        let prefix = format!("{}.", endpoint.provider.name());
        let patterns = self.event_patterns();
        patterns
            .iter()
            .any(|pattern| pattern.can_match_under(&prefix))
    }
}

/// A mistyped pattern would otherwise lose messages in silence.
pub fn can_match_any_message(pattern: &Pattern) -> bool {
    let Pattern(text) = pattern;
    if text.contains(|c: char| c.is_whitespace() || c == ',') {
        return false;
    }

    let matches_an_own_type = match text.split_once('*') {
        Some((prefix, _)) => own_types().any(|known| known.starts_with(prefix)),
        None => own_types().any(|known| known == text),
    };
    if matches_an_own_type {
        return true;
    }

    providers::all().any(|provider| pattern.can_match_under(&format!("{}.", provider.name())))
}

impl Config {
    pub(super) fn add_destination(
        &mut self,
        name: String,
        mut destination: Destination,
    ) -> Result<(), ConfigError> {
        destination.name = name.clone();
        destination.rate = destination.rate.or(destination.kind.default_rate());
        self.check_destination(&destination)?;
        self.destinations.insert(name, Arc::new(destination));
        Ok(())
    }

    fn check_destination(&self, destination: &Destination) -> Result<(), ConfigError> {
        let refuse = |key: &str, problem: &str| {
            let path = ["destinations", &destination.name, key];
            Err(self.document.error(&path, problem))
        };

        destination
            .check_transport()
            .map_err(|mistake| self.destination_error(destination, mistake))?;
        if destination.secrets.as_ref().is_some_and(Vec::is_empty) {
            return refuse(
                "secrets",
                "is empty. Add the secret that your app verifies with",
            );
        }
        if destination.timeout > MAX_TIMEOUT {
            return refuse(
                "timeout",
                "is over 50s. Have your app answer first and work afterwards",
            );
        }
        if let Some(patterns) = &destination.events
            && (patterns.is_empty() || !patterns.iter().all(can_match_any_message))
        {
            return refuse(
                "events",
                "has a pattern that no message can match. Write them like \"payment.*\", \
                 \"order.paid\", \"subscription.*\", \"stripe.invoice.*\" or \"*\"",
            );
        }
        if destination.modes.as_ref().is_some_and(Vec::is_empty) {
            return refuse(
                "modes",
                "is empty, so no message can match. Write it like [\"live\", \"test\"]",
            );
        }
        Ok(())
    }

    fn destination_error(&self, destination: &Destination, mistake: Mistake) -> ConfigError {
        let mut path = vec!["destinations", &destination.name];
        path.extend(mistake.path.iter().map(String::as_str));
        self.document.error(&path, mistake.problem)
    }

    /// An endpoint that is only forwarded gives no `payment.*` message, so under the default
    /// `events` its payments would go nowhere.
    pub(super) fn check_forwarded_money(&self) -> Result<(), ConfigError> {
        let apps = || {
            let all = self.destinations.values();
            all.filter(|each| !each.kind.is_for_people())
        };
        let Some(with_default_events) = apps().find(|each| each.events.is_none()) else {
            return Ok(());
        };

        for endpoint in self.endpoints.values() {
            let profile = endpoint.provider.profile();
            let only_forwards_money = profile.tells_of_money && !profile.is_booked;
            if !only_forwards_money || apps().any(|each| each.takes_events_of(endpoint)) {
                continue;
            }

            let problem = format!(
                "needs `events`, since the endpoint {} is only forwarded, \
                 and no destination takes its events. \
                 Add events = [\"payment.*\", \"{}.*\"], \
                 or events = [\"payment.*\"] to do without them",
                endpoint.name,
                endpoint.provider.name()
            );
            let path = ["destinations", &with_default_events.name];
            return Err(self.document.error(&path, problem));
        }
        Ok(())
    }

    /// Adds a destination that `dev` makes for itself.
    pub fn add_dev_destination(
        &mut self,
        name: &str,
        url: HttpUrl,
        events: &[&str],
        secret_file: PathBuf,
    ) -> Result<(), ConfigError> {
        let destination = Destination {
            name: String::new(),
            kind: DestinationKind::Webhook,
            url: Some(TextOrSecret::Text(url.0.into())),
            proxy: None,
            secrets: Some(vec![SecretSource::in_file(secret_file)]),
            headers: None,
            tls: None,
            smtp: None,
            from: None,
            to: None,
            events: Some(events.iter().map(|&text| Pattern(text.into())).collect()),
            modes: Some(Mode::VARIANTS.to_vec()),
            providers: None,
            accounts: None,
            conditions: Where::default(),
            rate: None,
            retry: RetrySchedule(vec![DEV_RETRY_WAIT; DEV_RETRIES]),
            timeout: default_timeout(),
            concurrency: None,
        };
        self.add_destination(name.to_owned(), destination)
    }
}
