use std::path::PathBuf;

use anyhow::Result;
use http::{HeaderMap, HeaderName, HeaderValue};
use serde::Serialize;

use super::CheckFailed;
use super::environment::Environment;
use super::output::{fields, maybe};
use crate::config::ConfigError;
use crate::domain::Timestamp;
use crate::providers::verification::{Delivery, Refusal, verify};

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
    #[arg(long, value_name = "K: V", value_parser = header)]
    header: Vec<(HeaderName, HeaderValue)>,
    /// Judge the signing time as of this Unix time, not now
    #[arg(long, value_name = "UNIX", value_parser = unix_time)]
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

fn header(line: &str) -> Result<(HeaderName, HeaderValue), &'static str> {
    let parsed = line
        .split_once(':')
        .and_then(|(k, v)| Some((k.trim().parse().ok()?, v.trim().parse().ok()?)));
    parsed.ok_or("write it as 'Name: value'")
}

fn unix_time(text: &str) -> Result<Timestamp, &'static str> {
    text.parse()
        .ok()
        .and_then(|seconds| Timestamp::from_timestamp(seconds, 0))
        .ok_or("give whole seconds since 1970")
}

impl Verify {
    pub fn run(self, env: &Environment) -> Result<()> {
        let config = env.config()?;
        let endpoint = config.endpoint(&self.endpoint)?;
        let keys = config.credentials(endpoint)?;
        let body = std::fs::read(&self.body_file).map_err(|error| {
            ConfigError::new(format!("cannot read {}: {error}", self.body_file.display()))
        })?;
        let headers = HeaderMap::from_iter(self.header);
        let now = self.at.unwrap_or_else(chrono::Utc::now);
        let check = |body: &[u8]| {
            verify(
                endpoint,
                &keys,
                &Delivery {
                    headers: &headers,
                    body: &body.to_vec().into(),
                },
                now,
            )
        };

        let verdict = match check(&body) {
            Ok(verified) => Verdict {
                verified: true,
                key_id: Some(verified.key_id().to_owned()),
                event_ids: verified
                    .events()
                    .iter()
                    .map(|event| event.event_id.clone())
                    .collect(),
                ..Verdict::default()
            },
            Err(refusal) => {
                let fits = |form: &[u8]| !check(form).is_err_and(|refusal| refusal.is_no_match());
                let hint = match refusal {
                    _ if refusal.is_no_match() => resaved_forms(&body)
                        .find(|(form, _)| fits(form))
                        .map(|(_, hint)| hint),
                    Refusal::Stale(_) if self.at.is_none() => {
                        Some("to judge an old delivery, give its time with --at")
                    }
                    _ => None,
                };
                Verdict {
                    cause: Some(refusal.cause().into_str()),
                    detail: Some(refusal.to_string()),
                    hint,
                    ..Verdict::default()
                }
            }
        };
        env.out.show(&verdict, describe)?;
        if verdict.verified {
            Ok(())
        } else {
            Err(CheckFailed.into())
        }
    }
}

/// What the body may have been before an editor saved it.
fn resaved_forms(body: &[u8]) -> impl Iterator<Item = (Vec<u8>, &'static str)> {
    let without_mark = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    let unix_lines: Vec<u8> = without_mark
        .iter()
        .copied()
        .filter(|byte| *byte != b'\r')
        .collect();
    let on_windows =
        "the signature fits once the file's Windows line ends or byte order mark are removed";
    [
        (
            body.trim_ascii_end().to_vec(),
            "the signature fits once the file's final newline is removed",
        ),
        (unix_lines.trim_ascii_end().to_vec(), on_windows),
        (unix_lines, on_windows),
    ]
    .into_iter()
}

fn describe(verdict: &Verdict) -> String {
    fields(&[
        (
            "Result",
            if verdict.verified {
                "verified"
            } else {
                "refused"
            }
            .to_owned(),
        ),
        ("Key", maybe(&verdict.key_id)),
        ("Events", verdict.event_ids.join(", ")),
        ("Cause", maybe(&verdict.cause)),
        ("Why", maybe(&verdict.detail)),
        ("Hint", maybe(&verdict.hint)),
    ])
}
