//! `status`.

use anyhow::Result;

use super::CheckFailed;
use super::environment::Environment;
use super::output::{printable, table};
use crate::config::{Config, Keys};
use crate::services::status::{self, Attention};

/// Show what needs attention, with each replica, each destination and each key's last use
///
/// The status is 1 if anything needs attention.
#[derive(clap::Args)]
#[command(after_help = "Example: hookledger status")]
pub struct Status {}

impl Status {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        let keys = readable_keys(&context.config);
        let status = status::status(&context, &keys).await?;
        env.out.show(&status, describe)?;

        if !status.attention.is_empty() {
            return Err(CheckFailed.into());
        }
        Ok(())
    }
}

/// Someone who may read the database need not be able to read the secrets.
fn readable_keys(config: &Config) -> Keys {
    let mut keys = Keys::default();
    for (name, endpoint) in &config.endpoints {
        if let Ok(credentials) = config.credentials(endpoint) {
            keys.endpoints.insert(name.clone(), credentials);
        }
    }
    keys
}

fn describe(status: &status::ServiceStatus) -> String {
    let counts = &status.counts;
    let open_work = format!(
        "{} queued, {} retrying, {} waiting, {} look-ups pending.",
        counts.queued, counts.retrying, counts.waiting, counts.lookups
    );
    let mut paragraphs = vec![describe_attention(&status.attention)];
    paragraphs.extend(status.upgrade_in_words());
    paragraphs.extend([
        open_work,
        table(&status.replicas),
        table(&status.keys),
        table(&status.destinations),
        table(&status.coverage),
    ]);
    if !status.settlement.coverage.is_empty() {
        paragraphs.push(table(&status.settlement.coverage));
    }
    paragraphs.join("\n\n")
}

/// Each problem, with what to do and the command that tells more.
fn describe_attention(items: &[Attention]) -> String {
    if items.is_empty() {
        return "Nothing needs attention.".to_owned();
    }

    let mut lines = vec!["Needs attention:".to_owned()];
    for item in items {
        lines.push(format!("  {}", printable(&item.problem)));
        if let Some(circumstances) = item.circumstances() {
            lines.push(format!("      {circumstances}"));
        }
        lines.push(format!("      {}", item.advice));
        lines.push(format!("      hookledger {}", item.command));
    }
    lines.join("\n")
}
