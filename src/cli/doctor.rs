//! `doctor`.

use std::sync::Arc;

use anyhow::Result;

use super::CheckFailed;
use super::environment::Environment;
use crate::config::Config;
use crate::db::PoolPurpose;
use crate::domain::words::count;
use crate::services::Context;
use crate::services::doctor::{self, Check};

/// Check the configuration, the secrets, the database's durability, writes and clock, and the API
/// keys
#[derive(clap::Args)]
#[command(after_help = "Example: hookledger doctor --config hookledger.toml")]
pub struct Doctor {}

impl Doctor {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let config = env.config()?;
        let mut checks = vec![check_configuration(&config)];
        checks.extend(doctor::secrets(&config));
        checks.extend(check_connections(env, config).await);
        env.out.list(&checks)?;

        if checks.iter().any(|check| !check.ok) {
            return Err(CheckFailed.into());
        }
        Ok(())
    }
}

fn check_configuration(config: &Config) -> Check {
    let result = match config.endpoints.len() {
        0 => Err("no endpoint. Pass --config FILE"),
        endpoints => Ok(count(endpoints as u64, "endpoint")),
    };
    Check::from_result("configuration", result)
}

async fn check_connections(env: &Environment, config: Config) -> Vec<Check> {
    let database = match env.any_database() {
        Ok(database) => database,
        Err(error) => return vec![Check::from_result("database", Err(error))],
    };
    let context = Context {
        config: Arc::new(config),
        db: database.pool(1, PoolPurpose::General),
    };
    doctor::connections(&context).await
}
