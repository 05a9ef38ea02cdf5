//! Replaying an event that came to an endpoint of the other mode, once that is mended.

use http::HeaderMap;

use crate::config::Config;
use crate::db::events::Event;
use crate::db::wrong_mode::StoredRequest;
use crate::db::{self, Tx};
use crate::domain::InboxId;
use crate::domain::effect::Effect;
use crate::providers::endpoint::Endpoint;
use crate::providers::verification::WebhookRequest;

/// What has become of a dead letter of the wrong mode.
pub enum Moved {
    /// No endpoint of its mode has its key, so it is still a dead letter.
    Nowhere,
    /// It is closed, and this copy of it is queued in its own mode.
    To(InboxId),
    /// It is closed, since its own mode has it already.
    AlreadyThere,
}

/// Queues a copy of a dead letter in its own mode, and closes the original. `tx` must have locked
/// the original's queue row.
pub async fn move_to_own_mode(tx: &mut Tx, config: &Config, id: InboxId) -> db::Result<Moved> {
    let mut event = db::events::load(tx, &[id]).await?.remove(0);
    let Some(request) = db::wrong_mode::request(tx, id).await? else {
        return Ok(Moved::Nowhere);
    };
    let Some(endpoint) = endpoint_of_own_mode(config, &event, &request) else {
        return Ok(Moved::Nowhere);
    };

    let sub_account = event.account.sub_account();
    let account = endpoint.account.with_sub_account(sub_account);
    let settings = event
        .settings
        .take()
        .map(|kept| kept.with_rules_of(&endpoint.settings));
    let copy = db::wrong_mode::copy(tx, id, &endpoint.name, &account, settings.as_ref()).await?;

    event.outcome.succeed(Effect::WrongMode);
    db::outcomes::mark(tx, &[event.outcome], &[id]).await?;
    match copy {
        Some(copy) => Ok(Moved::To(copy)),
        None => Ok(Moved::AlreadyThere),
    }
}

/// An endpoint of the other mode that has the key which verified the event. The one that received
/// the event is tried first, since its `mode` may have been mended.
///
/// The event's own word on its mode does not decide. If it did, whoever holds a sandbox's secret
/// could leave live money to be replayed one day.
fn endpoint_of_own_mode<'c>(
    config: &'c Config,
    event: &Event,
    request: &StoredRequest,
) -> Option<&'c Endpoint> {
    let headers = HeaderMap::try_from(&request.headers).ok()?;
    let webhook = WebhookRequest {
        headers: &headers,
        body: &request.body,
    };

    let original = config.endpoints.get(&event.endpoint);
    for candidate in original.into_iter().chain(config.endpoints.values()) {
        let is_of_other_mode = candidate.account.provider == event.account.provider
            && candidate.account.mode != event.account.mode;
        // A signature can cover the URL to which it was sent.
        let addressee = original.unwrap_or(candidate);
        if is_of_other_mode && has_signing_key(config, candidate, addressee, &webhook) {
            return Some(candidate);
        }
    }
    None
}

/// Whether one of `endpoint`'s keys has signed a request that was sent to `addressee`.
fn has_signing_key(
    config: &Config,
    endpoint: &Endpoint,
    addressee: &Endpoint,
    request: &WebhookRequest,
) -> bool {
    let Ok(credentials) = config.credentials(endpoint) else {
        return false;
    };
    let verifier = endpoint.provider.verifier();
    let Ok(signature) = verifier.read_signature(addressee.verifier_settings(), request) else {
        return false;
    };
    credentials.keys.iter().any(signature.matches)
}
