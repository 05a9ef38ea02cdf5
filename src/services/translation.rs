//! From stored bytes to what they mean, under today's configuration.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::config::Config;
use crate::db::events::Event;
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::domain::failure::{Failure, Reason};
use crate::domain::message::Announce;
use crate::domain::outcome::{Effect, Source};
use crate::providers::{self, Envelope, Meaning, StoredEvent, Translated};

/// Never [`Meaning::Claims`]. An event that cannot be read today, since its body was erased or its
/// endpoint is gone, means what it meant before.
pub fn meaning(config: &Config, event: &Event) -> Translated {
    let before = || event.outcome.evidence.clone().map(Meaning::Proves);
    let unreadable = |cause: &str| Failure::Permanent(Reason::Unreadable, cause.into()).into();
    let Some(body) = &event.body else { return before().ok_or_else(|| unreadable("the body was erased")) };
    let endpoint = config.endpoints.get(&event.endpoint);
    let stored = StoredEvent {
        occurred_at: event.occurred_at,
        reference_from: endpoint.and_then(|endpoint| endpoint.reference_from.as_deref()),
        capture: endpoint.and_then(|endpoint| endpoint.capture),
        ..StoredEvent::new(body, event.account.mode, event.received_at)
    };
    match translate(&event.account, event.source, &stored) {
        Ok(_) if Envelope::was_unreadable(&event.event_id, event.event_type.as_deref()) => {
            Err(unreadable("the request has no usable event ID"))
        }
        Ok(Meaning::Claims(_, subject)) if needs_confirming(config, event) => Ok(Meaning::PointsAt(subject)),
        Ok(Meaning::Claims(evidence, _)) => Ok(Meaning::Proves(evidence)),
        Err(error) if matches!(error.failure, Failure::Transient(_)) => before().ok_or(error),
        translated => translated,
    }
}

/// An API key that is added or removed later changes nothing about an event that is finished.
fn needs_confirming(config: &Config, event: &Event) -> bool {
    let can_ask = event.source == Source::Webhook && config.endpoint_with_api(&event.account).is_some();
    event.outcome.evidence.is_none() && (can_ask || event.outcome.effect == Some(Effect::LookedUp))
}

pub fn translate(account: &Account, source: Source, stored: &StoredEvent) -> Translated {
    // Transient, since a newer replica may know it.
    let unknown =
        || Failure::Transient(format!("this release does not know the provider {}", account.provider));
    let provider = providers::named(&account.provider).ok_or_else(unknown)?;
    let read = || match source {
        Source::Lookup => providers::api::translate_lookup(provider, stored),
        Source::Webhook | Source::Recovered => provider.translate(stored),
    };
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(panicked().into()))
}

pub fn panicked() -> Failure {
    Failure::Permanent(Reason::Crashed, "applying the event panicked; the log has the place".into())
}

pub fn announcement(config: &Config, event: &Event) -> Announce {
    let configured = config.endpoints.get(&event.endpoint).and_then(|endpoint| endpoint.announce_from);
    Announce {
        cause: event.source.cause(),
        from: if event.quiet { Some(Timestamp::MAX_UTC) } else { configured },
    }
}
