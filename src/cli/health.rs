//! `health`: a probe for images that hold no `curl`.

use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::json;

use super::environment::{Environment, local_url};
use crate::sender;

const TIMEOUT: Duration = Duration::from_secs(3);

/// Ask the service on this machine whether it is alive, as a container's health check does
#[derive(clap::Args)]
#[command(after_help = "Example: hookledger health --ready")]
pub struct Health {
    /// Also require that its database takes writes
    #[arg(long)]
    ready: bool,
}

impl Health {
    pub async fn run(self, env: &Environment) -> Result<()> {
        // The admin port is open in every role, and a flood of webhooks does not fill it.
        let admin_url = local_url(env.config()?.admin.listen);
        let path = if self.ready { "/readyz" } else { "/healthz" };
        let url = format!("{admin_url}{path}");

        let client = sender::client().map_err(anyhow::Error::msg)?;
        let Ok(answer) = client.get(&url).timeout(TIMEOUT).send().await else {
            bail!("nothing answers at {url}. Start the service, or pass its --config");
        };
        if !answer.status().is_success() {
            bail!("{url} answered {}", answer.status());
        }

        env.out
            .show(&json!({ "status": "ok" }), |_| "ok".to_owned())
    }
}
