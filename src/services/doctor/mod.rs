//! Checks what the promises rest on: the secrets, the database and the API keys.

mod billing;
mod check;
mod database;
mod secrets;
mod settlement;

use std::time::Duration;

pub use check::Check;
pub use secrets::secrets;

use super::Context;
use super::access::sign_on::SignOn;
use super::provider_api::ApiClient;
use crate::config::Config;
use crate::db;
use crate::providers::endpoint::Endpoint;
use database::{DATABASE, SCHEMA, WRITES};

const DEADLINE: Duration = Duration::from_secs(10);

/// Checks the database, and then each API key. The keys are tried only with a usable database,
/// since that paces the requests.
pub async fn connections(context: &Context) -> Vec<Check> {
    let mut checks = within_deadline(database::check_server(context)).await;
    if has_failed(&checks, DATABASE) || has_failed(&checks, SCHEMA) {
        return checks;
    }

    checks.extend(within_deadline(database::check_operation(context)).await);
    if has_failed(&checks, WRITES) {
        return checks;
    }

    for (endpoint, _) in context.config.apis() {
        checks.extend(check_api_key(context, endpoint).await);
    }
    checks.extend(check_sign_on(&context.config).await);
    checks
}

/// Only a log-in can show whether the provider takes the client secret.
async fn check_sign_on(config: &Config) -> Option<Check> {
    let name = "single sign-on";
    let oidc = config.admin.oidc.as_ref()?;
    let client_secret = match config.oidc_client_secret() {
        Ok(secret) => secret?,
        Err(error) => return Some(Check::failed(name, error)),
    };

    let sign_on = SignOn {
        oidc,
        client_secret: &client_secret,
    };
    let result = sign_on.check().await;
    let detail = format!("{} gives its keys", oidc.issuer);
    Some(Check::from_result(name, result.map(|()| detail)))
}

/// If the database fails or is too slow, one failed check stands for all of these.
async fn within_deadline(checks: impl Future<Output = db::Result<Vec<Check>>>) -> Vec<Check> {
    match db::within(DEADLINE, checks).await {
        Ok(checks) => checks,
        Err(error) => vec![Check::failed(DATABASE, error)],
    }
}

fn has_failed(checks: &[Check], name: &str) -> bool {
    checks.iter().any(|done| done.check == name && !done.ok)
}

/// A key that fails on payments is not tried on the rest, which would only fail the same way.
async fn check_api_key(context: &Context, endpoint: &Endpoint) -> Vec<Check> {
    let name = format!("API key of {}", endpoint.name);
    let client = match ApiClient::new(context, endpoint, endpoint.account.clone()) {
        Ok(client) => client,
        Err(error) => return vec![Check::failed(name, error)],
    };

    let for_payments = Check::from_result(&name, try_listings(&client).await);
    if !for_payments.ok {
        return vec![for_payments];
    }

    let mut checks = vec![for_payments];
    if let Some(api) = client.billing() {
        let result = billing::try_key(&client, api).await;
        checks.push(Check::from_result(format!("{name}, for billing"), result));
    }
    if context.config.reads_settlement(&endpoint.name)
        && let Some(api) = endpoint.provider.settlement().and_then(|of| of.api())
    {
        let result = settlement::try_key(&client, api).await;
        checks.push(Check::from_result(
            format!("{name}, for settlement"),
            result,
        ));
    }
    checks
}

/// Tries the key on each list of payments that a reconciliation reads.
async fn try_listings(client: &ApiClient<'_>) -> Result<String, String> {
    let listings = client.api.provider.listings();
    let now = chrono::Utc::now();
    for listing in listings {
        if let Err(failure) = client.probe_listing(listing, now).await {
            return Err(failure.to_string());
        }
    }
    Ok(format!("reads {}", listings.join(", ")))
}
