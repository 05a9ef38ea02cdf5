//! `verify`: checks a saved request as the service would.

use std::path::PathBuf;

use anyhow::{Result, bail};
use http::{HeaderMap, HeaderName, HeaderValue};
use serde::Serialize;

use super::CheckFailed;
use super::environment::Environment;
use super::output::{fields, or_empty};
use crate::config::ConfigError;
use crate::domain::Timestamp;
use crate::providers::endpoint::Endpoint;
use crate::providers::verification::{Credentials, Refusal, VerifiedBody, WebhookRequest, verify};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Say whether a delivery verifies, and why not. Needs no database
#[derive(clap::Args)]
#[command(
    after_help = "Example: hookledger verify --endpoint shop --body-file event.json \\\n    \
                        --header 'Stripe-Signature: t=1767225600,v1=4386f2a1' --at 1767225600"
)]
pub struct Verify {
    /// The endpoint whose provider and keys to use
    #[arg(long)]
    endpoint: String,
    /// The body, byte for byte
    #[arg(long, value_name = "FILE")]
    body_file: PathBuf,
    /// A header of the request; repeat for more
    #[arg(long, value_name = "K: V", value_parser = parse_header)]
    header: Vec<(HeaderName, HeaderValue)>,
    /// Judge the signing time as of this Unix time, not now
    #[arg(long, value_name = "UNIX", value_parser = parse_unix_time)]
    at: Option<Timestamp>,
}

#[derive(Default, Serialize)]
struct Verdict {
    verified: bool,
    key_id: Option<String>,
    event_ids: Vec<String>,
    cause: Option<&'static str>,
    detail: Option<String>,
    hint: Option<&'static str>,
}

fn parse_header(line: &str) -> Result<(HeaderName, HeaderValue), &'static str> {
    let problem = "write it as 'Name: value'";
    let (name, value) = line.split_once(':').ok_or(problem)?;
    Ok((
        name.trim().parse().map_err(|_| problem)?,
        value.trim().parse().map_err(|_| problem)?,
    ))
}

fn parse_unix_time(text: &str) -> Result<Timestamp, &'static str> {
    let problem = "give whole seconds since 1970";
    let seconds = text.parse().map_err(|_| problem)?;
    Timestamp::from_timestamp(seconds, 0).ok_or(problem)
}

impl Verify {
    pub fn run(self, env: &Environment) -> Result<()> {
        let config = env.config()?;
        let endpoint = config.endpoint(&self.endpoint)?;
        let check = BodyCheck {
            endpoint,
            credentials: config.credentials(endpoint)?,
            headers: HeaderMap::from_iter(self.header.clone()),
            now: self.at.unwrap_or_else(chrono::Utc::now),
        };
        let body = std::fs::read(&self.body_file).map_err(|error| {
            ConfigError::new(format!("cannot read {}: {error}", self.body_file.display()))
        })?;

        let verdict = match check.verify(&body) {
            Ok(verified) => Verdict::verified(&verified),
            Err(refusal) => Verdict::refused(&refusal, self.hint(&check, &body, &refusal)),
        };

        env.out.show(&verdict, describe)?;
        if !verdict.verified {
            bail!(CheckFailed);
        }
        Ok(())
    }

    /// Names the likely mistake, if the refusal comes from how the request was saved or checked.
    fn hint(&self, check: &BodyCheck, body: &[u8], refusal: &Refusal) -> Option<&'static str> {
        if refusal.is_no_match() {
            return hint_at_editor_damage(check, body);
        }
        if matches!(refusal, Refusal::Stale(_)) && self.at.is_none() {
            return Some("to judge an old delivery, give its time with --at");
        }
        None
    }
}

/// All that verifying needs except the body, so that several forms of that can be tried.
struct BodyCheck<'a> {
    endpoint: &'a Endpoint,
    credentials: Credentials,
    headers: HeaderMap,
    now: Timestamp,
}

impl BodyCheck<'_> {
    fn verify(&self, body: &[u8]) -> Result<VerifiedBody, Refusal> {
        let webhook = WebhookRequest {
            headers: &self.headers,
            body: &body.to_vec().into(),
        };
        verify(self.endpoint, &self.credentials, &webhook, self.now)
    }

    /// Whether the signature is right for this body, whatever else is wrong.
    fn signature_fits(&self, body: &[u8]) -> bool {
        match self.verify(body) {
            Ok(_) => true,
            Err(refusal) => !refusal.is_no_match(),
        }
    }
}

/// Tries what the body may have been before an editor saved it.
fn hint_at_editor_damage(check: &BodyCheck, body: &[u8]) -> Option<&'static str> {
    if check.signature_fits(body.trim_ascii_end()) {
        return Some("the signature fits once the file's final newline is removed");
    }

    let mut as_on_unix = body.strip_prefix(BYTE_ORDER_MARK).unwrap_or(body).to_vec();
    as_on_unix.retain(|byte| *byte != b'\r');
    if check.signature_fits(as_on_unix.trim_ascii_end()) || check.signature_fits(&as_on_unix) {
        return Some(
            "the signature fits once the file's Windows line ends or byte order mark are removed",
        );
    }
    None
}

impl Verdict {
    fn verified(verified: &VerifiedBody) -> Self {
        let events = verified.events();
        Self {
            verified: true,
            key_id: Some(verified.key_id().to_owned()),
            event_ids: events.iter().map(|event| event.event_id.clone()).collect(),
            ..Self::default()
        }
    }

    fn refused(refusal: &Refusal, hint: Option<&'static str>) -> Self {
        Self {
            cause: Some(refusal.cause().into_str()),
            detail: Some(refusal.to_string()),
            hint,
            ..Self::default()
        }
    }
}

fn describe(verdict: &Verdict) -> String {
    let result = if verdict.verified {
        "verified"
    } else {
        "refused"
    };
    fields(&[
        ("Result", result.to_owned()),
        ("Key", or_empty(&verdict.key_id)),
        ("Events", verdict.event_ids.join(", ")),
        ("Cause", or_empty(&verdict.cause)),
        ("Why", or_empty(&verdict.detail)),
        ("Hint", or_empty(&verdict.hint)),
    ])
}
