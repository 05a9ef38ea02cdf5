//! Tries an API key on the lists of settlement, and names the permissions that it needs.

use crate::domain::failure::{Failure, Reason};
use crate::providers::api::ListQuery;
use crate::providers::settlement::SettlementApi;
use crate::services::provider_api::{ApiClient, SettlementRoute};

/// Asks each list for an empty span.
pub async fn try_key(client: &ApiClient<'_>, api: &dyn SettlementApi) -> Result<String, String> {
    let now = chrono::Utc::now();
    for &listing in api.listings() {
        let route = SettlementRoute::List(ListQuery {
            listing,
            since: now,
            until: now,
            after: None,
            journal_start: None,
        });
        match client.read_settlement(api, route).await {
            Ok(_) => {}
            Err(refusal @ Failure::Permanent(Reason::Permission, _)) => {
                return Err(format!("it needs {} ({refusal})", api.permissions()));
            }
            Err(failure) => return Err(failure.to_string()),
        }
    }
    Ok(format!("reads {}", api.listings().join(", ")))
}
