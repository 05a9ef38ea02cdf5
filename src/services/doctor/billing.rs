//! Tries an API key on subscriptions and invoices, and names the permissions that it lacks.

use strum::VariantArray;

use crate::domain::billing::state::BillingKind;
use crate::domain::failure::{Failure, Reason};
use crate::providers::api::{BillingApi, LookupTarget};
use crate::services::provider_api::ApiClient;

/// Asked for where there is no list. It has the form of PayPal's IDs, and is nobody's.
const UNUSED_ID: &str = "I-000000000000";

pub async fn try_key(client: &ApiClient<'_>, billing: &dyn BillingApi) -> Result<String, String> {
    let mut readable = Vec::new();
    let mut problems = Vec::new();
    for &kind in BillingKind::VARIANTS {
        let Some(permission) = billing.permission_for(kind) else {
            continue;
        };
        match probe(client, billing, kind).await {
            Ok(()) => readable.push(format!("{kind}s")),
            Err(refusal @ Failure::Permanent(Reason::Permission | Reason::Rejected, _)) => {
                problems.push(format!("for {kind}s it needs \"{permission}\" ({refusal})"));
            }
            Err(failure) => problems.push(failure.to_string()),
        }
    }

    if !problems.is_empty() {
        return Err(problems.join("; "));
    }
    Ok(format!("reads {}", readable.join(", ")))
}

async fn probe(
    client: &ApiClient<'_>,
    billing: &dyn BillingApi,
    kind: BillingKind,
) -> Result<(), Failure> {
    let listings = billing.billing_listings();
    if let Some(listing) = listings.iter().find(|listing| listing.kind == kind) {
        return client.probe_listing(listing.name, chrono::Utc::now()).await;
    }

    // Only a key that may ask is told that there is no such thing.
    match client
        .look_up(&LookupTarget::of_billing(kind, UNUSED_ID))
        .await
    {
        Ok(_) | Err(Failure::Permanent(Reason::NotFound | Reason::Rejected, _)) => Ok(()),
        Err(failure) => Err(failure),
    }
}
