//! Why a run of `send` ends early.

use std::path::PathBuf;

use crate::testkit::provider::settlement::Impossible;
use crate::testkit::provider::stand_ins::Dialect;

#[derive(Debug, thiserror::Error)]
pub enum SendError {
    #[error(transparent)]
    Unplayable(#[from] Unplayable),
    #[error("that story cannot happen at {0}. Try --story mixed")]
    ImpossibleStory(&'static str),
    #[error("cannot sign, since the endpoint's secret {0}")]
    Secret(&'static str),
    #[error("{0} has no report. Leave out --write-report")]
    NoReport(&'static str),
    #[error("cannot write the report")]
    Report(#[source] std::io::Error),
    #[error("cannot write {}", .0.display())]
    File(PathBuf, #[source] std::io::Error),
    #[error("could not set up the HTTP client")]
    Client(#[source] reqwest::Error),
    #[error("the endpoint's api.base_url is not a running test provider. Start `hookledger dev`")]
    ReadApi(#[source] reqwest::Error),
    #[error("no answer from {0}. Start the service with `hookledger dev` or `hookledger serve`")]
    Unreachable(String, #[source] reqwest::Error),
    #[error(
        "{0} refused the signature (401). Check that it has the same secret, \
         and that the clocks agree"
    )]
    SignatureRefused(String),
    #[error(
        "{0} is not an endpoint (404). Check its name, \
         and that the service has the same configuration"
    )]
    NoSuchEndpoint(String),
    #[error("{0} answered 503 to every retry. Check that the service can reach its database")]
    Unavailable(String),
    #[error(
        "{0} answered 503 to every retry. It takes only so many hints: \
         send fewer payments at once, or raise the endpoint's api.rate"
    )]
    TooManyHints(String),
}

/// Why the flags cannot be played to this endpoint. Nothing has been sent.
#[derive(Debug, thiserror::Error)]
pub enum Unplayable {
    #[error("{provider} does not take {currency}. It takes {}", .accepted.join(", "))]
    Currency {
        provider: &'static str,
        currency: &'static str,
        accepted: &'static [&'static str],
    },
    #[error(
        "{provider} counts {currency} in whole units, so --amount must be a multiple of {step}"
    )]
    Fraction {
        provider: &'static str,
        currency: &'static str,
        step: i64,
    },
    #[error("that story moves parts of the amount, so --amount must be at least {least}")]
    TooSmall { least: i64 },
    #[error(
        "the endpoint has reference_from = {path:?}, and {provider} fills that field itself. \
         --reference can go in {}", .writable.join(", ")
    )]
    ProvidersField {
        provider: &'static str,
        path: String,
        writable: &'static [&'static str],
    },
    #[error(
        "in that story, no webhook of {provider} has a field of its own for the order. \
         Give the endpoint reference_from = {suggested:?}"
    )]
    NoFieldForReference {
        provider: &'static str,
        suggested: &'static str,
    },
    #[error(
        "the reference is the payment's ID at {provider}, and an ID can be paid only once. \
         To pay an order again, give the endpoint reference_from = {suggested:?}"
    )]
    IdTaken {
        provider: &'static str,
        suggested: &'static str,
    },
    #[error("a subscription at {0} has no field for a reference. Leave out --reference")]
    NoSubscriptionField(&'static str),
    #[error("the reference is the payment's ID at {0}, and an ID of only dots cannot be in a URL")]
    IdOfDots(&'static str),
    #[error(
        "the endpoint has no secret, so there is no signature for --alter-byte or --age to spoil"
    )]
    NothingSigned,
    #[error(transparent)]
    Period(Impossible),
    #[error("with --days, --count can be at most {0}")]
    PeriodTooLarge(u32),
    #[error(
        "the test provider's account at {0} has a period already, and can have only one past. \
         To play another, stop `hookledger dev` and delete its data folder"
    )]
    PeriodTaken(&'static str),
    #[error("{0} has no settlement report. Leave out --write-settlement-reports")]
    NoSettlementReport(&'static str),
}

impl Unplayable {
    pub(super) fn id_taken(dialect: Dialect) -> Self {
        Self::IdTaken {
            provider: dialect.name(),
            suggested: dialect.test_setup().reference_from,
        }
    }
}
