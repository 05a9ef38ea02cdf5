//! Replaying an event that came to an endpoint of the other mode, once that is mended.

use crate::config::Config;
use crate::db::events::Event;
use crate::db::{self, Tx};
use crate::domain::InboxId;
use crate::domain::outcome::Effect;
use crate::providers::endpoint::Endpoint;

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
    let Some(endpoint) = endpoint_of_own_mode(config, &event).filter(|_| event.body.is_some()) else {
        return Ok(Moved::Nowhere);
    };
    let account = endpoint.account.with_sub_account(event.account.sub_account());
    let copy = db::wrong_mode::copy(tx, id, &endpoint.name, &account).await?;

    event.outcome.succeed(Effect::WrongMode);
    db::outcomes::mark(tx, &[event.outcome], &[id]).await?;
    Ok(copy.map_or(Moved::AlreadyThere, Moved::To))
}

/// The event's own word does not decide. The endpoint must have the key that verified it, or whoever holds a
/// sandbox's secret could leave live money to be replayed one day.
fn endpoint_of_own_mode<'c>(config: &'c Config, event: &Event) -> Option<&'c Endpoint> {
    let has_its_key = |endpoint: &Endpoint| {
        let keys = config.credentials(endpoint).map(|credentials| credentials.keys).unwrap_or_default();
        keys.iter().any(|key| Some(&key.id) == event.key_id.as_ref())
    };
    let fits = |endpoint: &&Endpoint| {
        let account = &endpoint.account;
        account.provider == event.account.provider
            && account.mode != event.account.mode
            && has_its_key(endpoint)
    };
    let same_name = config.endpoints.get(&event.endpoint);
    same_name.into_iter().chain(config.endpoints.values()).map(|endpoint| &**endpoint).find(fits)
}
