use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::environment::{Environment, local_url};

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
        let url =
            local_url(env.config()?.admin.listen) + if self.ready { "/readyz" } else { "/healthz" };
        let answer = crate::sender::client()
            .map_err(anyhow::Error::msg)?
            .get(&url)
            .timeout(Duration::from_secs(3))
            .send()
            .await;
        let answer = answer.ok().with_context(|| {
            format!("nothing answers at {url}. Start the service, or pass its --config")
        })?;
        ensure!(
            answer.status().is_success(),
            "{url} answered {}",
            answer.status()
        );
        env.out
            .show(&serde_json::json!({ "status": "ok" }), |_| "ok".to_owned())
    }
}
