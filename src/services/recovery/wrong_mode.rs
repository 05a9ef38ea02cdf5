//! Replaying an event that came to an endpoint of the other mode, once that is mended.

use http::HeaderMap;

use crate::config::Config;
use crate::db::events::Event;
use crate::db::wrong_mode::Request;
use crate::db::{self, Tx};
use crate::domain::InboxId;
use crate::domain::outcome::Effect;
use crate::providers::endpoint::Endpoint;
use crate::providers::verification::Delivery;

pub enum Moved {
    /// No endpoint of its mode has its key, so it is still a dead letter.
    Nowhere,
    /// It is closed, and this copy of it is queued in its own mode.
    To(InboxId),
    /// It is closed, since its own mode has it already.
    AlreadyThere,
}

/// For a dead letter whose queue row `tx` has locked.
pub async fn move_to_own_mode(tx: &mut Tx, config: &Config, id: InboxId) -> db::Result<Moved> {
    let mut event = db::events::load(tx, &[id]).await?.remove(0);
    let request = db::wrong_mode::request(tx, id).await?;
    let Some(endpoint) = request.and_then(|request| endpoint_of_own_mode(config, &event, &request))
    else {
        return Ok(Moved::Nowhere);
    };
    let account = endpoint
        .account
        .with_sub_account(event.account.sub_account());
    let settings = event
        .settings
        .take()
        .map(|kept| kept.with_rules_of(&endpoint.settings));
    let copy = db::wrong_mode::copy(tx, id, &endpoint.name, &account, settings.as_ref()).await?;

    event.outcome.succeed(Effect::WrongMode);
    db::outcomes::mark(tx, &[event.outcome], &[id]).await?;
    Ok(copy.map_or(Moved::AlreadyThere, Moved::To))
}

/// The event's own word does not decide. The endpoint must have the key that verified it, or whoever holds a
/// sandbox's secret could leave live money to be replayed one day.
fn endpoint_of_own_mode<'c>(
    config: &'c Config,
    event: &Event,
    request: &Request,
) -> Option<&'c Endpoint> {
    let headers = HeaderMap::try_from(&request.headers).ok()?;
    let delivery = Delivery {
        headers: &headers,
        body: &request.body,
    };
    let same_name = config.endpoints.get(&event.endpoint);
    let has_its_key = |endpoint: &Endpoint| {
        let keys = config
            .credentials(endpoint)
            .map(|credentials| credentials.keys)
            .unwrap_or_default();
        // A signature can cover the URL to which it was sent.
        let addressee = same_name.map_or(endpoint, |original| original);
        let signed = endpoint
            .provider
            .verifier()
            .read_signature(addressee.verifier_settings(), &delivery);
        signed.is_ok_and(|signed| keys.iter().any(signed.matches))
    };
    let fits = |endpoint: &&Endpoint| {
        let account = &endpoint.account;
        account.provider == event.account.provider
            && account.mode != event.account.mode
            && has_its_key(endpoint)
    };
    same_name
        .into_iter()
        .chain(config.endpoints.values())
        .map(|endpoint| &**endpoint)
        .find(fits)
}
