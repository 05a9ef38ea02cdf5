//! The sections of the configuration file, with their defaults.
//!
//! serde's errors name a section by its struct, so users see these names.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::num::NonZeroU16;
use std::time::Duration;

use serde::Deserialize;

use super::accounting::AccountingSection;
use super::addresses;
use super::bank::BankAccount;
use super::destination::Destination;
use super::endpoint::EndpointSection;
use super::secrets::SecretSource;
use super::sign_on::Oidc;
use super::values::{self, DurationOrOff, HttpUrl, Name};
use crate::domain::address_ranges::AddressRanges;
use crate::domain::retry::RetrySchedule;

const MIB: usize = 1 << 20;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConfigFile {
    pub server: Server,
    pub admin: Admin,
    pub worker: Worker,
    pub retention: Retention,
    pub attention: Attention,
    pub telemetry: Telemetry,
    pub accounting: Option<AccountingSection>,
    pub endpoints: BTreeMap<Name, EndpointSection>,
    pub destinations: BTreeMap<Name, Destination>,
    pub bank_accounts: BTreeMap<Name, BankAccount>,
}

/// The public port. The admin port has the same limits.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    #[serde(deserialize_with = "values::address")]
    pub listen: SocketAddr,
    #[serde(deserialize_with = "values::size")]
    pub max_body: usize,
    /// For all bodies in memory together, beyond a small allowance for each connection.
    #[serde(deserialize_with = "values::size")]
    pub max_buffered: usize,
    pub max_connections: NonZeroU16,
    /// For a request's headers, and again for its body.
    #[serde(deserialize_with = "values::duration")]
    pub read_timeout: Duration,
    #[serde(deserialize_with = "values::duration")]
    pub idle_timeout: Duration,
    #[serde(deserialize_with = "values::duration")]
    pub shutdown_timeout: Duration,
    /// Those whose `X-Forwarded-For` is believed.
    #[serde(deserialize_with = "addresses::trusted_proxies")]
    pub trusted_proxies: AddressRanges,
}

impl Default for Server {
    fn default() -> Self {
        Self {
            listen: ([0, 0, 0, 0], 8080).into(),
            max_body: MIB,
            max_buffered: 32 * MIB,
            max_connections: NonZeroU16::new(2048).expect("not zero"),
            read_timeout: Duration::from_secs(10),
            idle_timeout: Duration::from_secs(75),
            shutdown_timeout: Duration::from_secs(15),
            trusted_proxies: AddressRanges::default(),
        }
    }
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Admin {
    #[serde(deserialize_with = "values::address")]
    pub listen: SocketAddr,
    pub(super) token: Option<SecretSource>,
    pub(super) metrics_token: Option<SecretSource>,
    pub oidc: Option<Oidc>,
    /// Where people open the console. Messages for people link to its pages.
    pub console_url: Option<HttpUrl>,
}

impl Default for Admin {
    fn default() -> Self {
        Self {
            listen: ([127, 0, 0, 1], 8081).into(),
            token: None,
            metrics_token: None,
            oidc: None,
            console_url: None,
        }
    }
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Worker {
    pub concurrency: NonZeroU16,
    #[serde(deserialize_with = "values::schedule")]
    pub retry: RetrySchedule,
    /// How long an early refund or dispute waits for its capture.
    #[serde(deserialize_with = "values::duration")]
    pub wait_for_payment: Duration,
}

impl Default for Worker {
    fn default() -> Self {
        Self {
            concurrency: NonZeroU16::new(2).expect("not zero"),
            retry: RetrySchedule([1, 10, 60, 600, 3600].map(Duration::from_secs).into()),
            wait_for_payment: Duration::from_mins(10),
        }
    }
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    /// How long messages are kept, and the bodies that gave no facts.
    pub bodies: DurationOrOff,
    /// How long the bodies are kept that gave facts.
    pub evidence: DurationOrOff,
}

impl Retention {
    /// Less is far more likely a slip of the unit, such as `7m` or `7d` for `7y`, than meant.
    const SHORTEST_EVIDENCE: Duration = Duration::from_hours(365 * 24);

    /// The error is what is wrong with `evidence`.
    pub(super) fn check(&self) -> Result<(), &'static str> {
        let Some(evidence) = self.evidence.0 else {
            return Ok(());
        };
        if evidence < Self::SHORTEST_EVIDENCE {
            return Err(
                "is less than a year, and would destroy evidence that is still needed. \
                        Write it like \"7y\", or \"off\"",
            );
        }
        if self.bodies.0.is_none_or(|bodies| evidence < bodies) {
            return Err(
                "is shorter than retention.bodies, where \"off\" means for ever. Raise \
                        this, or lower that and restart",
            );
        }
        Ok(())
    }
}

impl Default for Retention {
    fn default() -> Self {
        Self {
            bodies: DurationOrOff(Some(Duration::from_hours(90 * 24))),
            evidence: DurationOrOff(None),
        }
    }
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Attention {
    /// How often this replica looks for what `status` would show.
    #[serde(deserialize_with = "check_period")]
    pub check_every: Duration,
}

impl Default for Attention {
    fn default() -> Self {
        Self {
            check_every: Duration::from_mins(1),
        }
    }
}

/// A problem resolves when no replica has seen it for five minutes, so each must look more often.
fn check_period<'de, D: serde::Deserializer<'de>>(toml: D) -> Result<Duration, D::Error> {
    let period = values::duration(toml)?;
    if period > Duration::from_mins(2) {
        return Err(serde::de::Error::custom(
            "is too long. Write \"2m\" or less",
        ));
    }
    Ok(period)
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Telemetry {
    /// The collector of traces. Without one, traces are off.
    pub otlp_endpoint: Option<HttpUrl>,
    /// The share of events that are traced.
    #[serde(deserialize_with = "values::ratio")]
    pub sample_ratio: f64,
}

impl Default for Telemetry {
    fn default() -> Self {
        Self {
            otlp_endpoint: None,
            sample_ratio: 1.0,
        }
    }
}
