//! From stored bytes to what they mean, under the settings with which they came.

pub mod announcement;
mod event;
mod references;
mod reread;

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub use event::TranslatedEvent;
pub use reread::{RereadEvent, reread};

use crate::config::Config;
use crate::db::events::Event;
use crate::domain::Timestamp;
use crate::domain::account::{Account, Mode};
use crate::domain::effect::Effect;
use crate::domain::failure::{Failure, Reason};
use crate::domain::order::registration::Registration;
use crate::domain::outcome::Source;
use crate::domain::payment::event_facts::EventFacts;
use crate::providers::api::{Answers, LookupTarget, lookup_body};
use crate::providers::endpoint::Endpoint;
use crate::providers::settings::{Capture, EventSettings};
use crate::providers::{self, Envelope, Meaning, StoredEvent, Translated, Translator};

/// What the engine is to do with an event. It is never [`Meaning::Unconfirmed`]: such an event
/// either needs a look-up, or is believed.
pub fn meaning(config: &Config, event: &Event) -> Translated {
    let written = as_written(config, event)?;
    if let Some(target) = lookup_to_confirm(config, event, &written) {
        return Ok(Meaning::NeedsLookup(target));
    }

    let mut meaning = match written {
        Meaning::Unconfirmed(facts, _) => Meaning::Facts(facts),
        other => other,
    };
    // The first release did not keep an event's `reference_from`.
    if event.settings.is_none()
        && let Some(stored) = &event.outcome.event_facts
    {
        references::keep(&mut meaning, stored);
    }
    Ok(meaning)
}

/// What the event says, whether or not its signature is strong enough for that to be believed.
pub fn as_written(config: &Config, event: &Event) -> Translated {
    let Some(body) = &event.body else {
        // An event whose body was erased means what it meant before.
        return match &event.outcome.event_facts {
            Some(stored) => Ok(Meaning::from(stored.clone())),
            None => Err(unreadable("the body was erased").into()),
        };
    };
    if event.source == Source::Registration {
        return match Registration::from_stored_body(body) {
            Ok(registration) => Ok(Meaning::Registration(registration)),
            Err(problem) => Err(unreadable(&problem).into()),
        };
    }
    if event.marked_mode == Some(event.account.mode.other()) {
        return Ok(Meaning::WrongMode);
    }

    let settings = settings(config, event);
    let stored = stored_event(event, body, &settings);
    let meaning = translate(&event.account, event.source, &stored)?;

    // Only now, since the translation's own error says more.
    if Envelope::was_unreadable(&event.event_id, event.event_type.as_deref()) {
        return Err(unreadable("the request has no usable event ID").into());
    }
    Ok(meaning)
}

/// What a look-up's answer will mean once it is stored, under the endpoint's settings of today.
pub fn of_answers(
    endpoint: &Endpoint,
    account: &Account,
    answers: &Answers,
    began_at: Timestamp,
) -> Translated {
    let body = lookup_body(began_at, answers);
    let stored = StoredEvent {
        reference_from: endpoint.settings.reference_from.as_deref(),
        ..StoredEvent::new(&body, account.mode, began_at)
    };
    translate(account, Source::Lookup, &stored)
}

/// Runs the provider's translation. If that panics, it fails this one event.
pub fn translate(account: &Account, source: Source, stored: &StoredEvent) -> Translated {
    let Some(provider) = providers::named(&account.provider) else {
        return Err(unreadable(&format!("{} is not a provider", account.provider)).into());
    };
    let translate = || match source {
        Source::Lookup => providers::translate_lookup(provider, stored),
        _ => providers::translate_event(provider, stored),
    };
    match catch_unwind(AssertUnwindSafe(translate)) {
        Ok(translated) => translated,
        Err(_panic) => Err(Failure::panicked().into()),
    }
}

/// The facts of an event that could be read, and that gives any.
pub fn facts_in(translated: &Translated) -> Option<&EventFacts> {
    translated.as_ref().ok()?.event_facts()
}

/// The settings under which the event came.
pub fn settings<'e>(config: &Config, event: &'e Event) -> Cow<'e, EventSettings> {
    if let Some(kept) = &event.settings {
        return Cow::Borrowed(kept);
    }

    // The first release kept none, so today's stand in for them.
    let mut settings = match todays_endpoint(config, event) {
        Some(endpoint) => endpoint.settings.clone(),
        None => EventSettings::default(),
    };
    // But the facts of a booked event show which `capture` it had.
    if let Some(facts) = event.outcome.payment_facts() {
        settings.capture = Some(Capture::shown_by(facts));
    }
    settings.basic_auth = false;
    Cow::Owned(settings)
}

/// Whether the event's settings are known here.
pub fn knows_settings(config: &Config, event: &Event) -> bool {
    event.settings.is_some() || todays_endpoint(config, event).is_some()
}

/// The endpoint that received the event or, if that has been renamed, one of its account.
fn todays_endpoint<'c>(config: &'c Config, event: &Event) -> Option<&'c Endpoint> {
    match config.endpoints.get(&event.endpoint) {
        Some(endpoint) => Some(endpoint),
        None => config.endpoint_of(&event.account),
    }
}

/// Whether the provider can be asked about the event: that was so when it came, or it is so here.
pub fn can_ask(config: &Config, event: &Event) -> bool {
    let came_with_api = event.settings.as_ref().is_some_and(|kept| kept.has_api);
    came_with_api || config.endpoint_with_api(&event.account).is_some()
}

/// The look-up that must bear the event out first, if its signature would also fit a forgery.
fn lookup_to_confirm(config: &Config, event: &Event, written: &Meaning) -> Option<LookupTarget> {
    let was_looked_up = event.outcome.effect == Some(Effect::LookedUp);
    let target = match written {
        Meaning::Unconfirmed(_, target) => target.clone(),
        Meaning::NoPayment => copy_to_ask_for(event)?,
        // These take effect once the provider's copy has borne them out.
        Meaning::Unbooked(_) | Meaning::Billing(_) if !was_looked_up => copy_to_ask_for(event)?,
        _ => return None,
    };
    can_be_confirmed(config, event).then_some(target)
}

/// The look-up that brings the provider's own copy of an event which gives no facts.
fn copy_to_ask_for(event: &Event) -> Option<LookupTarget> {
    // An event that was forwarded without its copy stays as it is.
    if let Some(Effect::NoPayment | Effect::Unbooked) = event.outcome.effect {
        return None;
    }
    let api = providers::api_of(&event.account.provider)?;
    api.copy_to_ask_for(&event.event_id, event.event_type.as_deref()?)
}

/// A live event is always confirmed, and a test only where there is an API key. A key that is added
/// or removed later changes nothing about an event that is finished.
fn can_be_confirmed(config: &Config, event: &Event) -> bool {
    if event.source != Source::Webhook || event.outcome.event_facts.is_some() {
        return false;
    }
    event.account.mode == Mode::Live
        || can_ask(config, event)
        || event.outcome.effect == Some(Effect::LookedUp)
}

/// The account above the event's own, if its money belongs there.
fn parent_account(event: &Event) -> Option<Account> {
    event.account.sub_account()?;
    let body = event.body.as_deref()?;
    if !translator_of(event)?.is_of_parent_account(body) {
        return None;
    }
    Some(event.account.without_sub_account())
}

fn store_named(event: &Event) -> Option<String> {
    // Only a webhook shows that a store is the account's own.
    if event.source != Source::Webhook {
        return None;
    }
    translator_of(event)?.store_named(event.body.as_deref()?)
}

/// What to forward in place of the event's body, if not all of that is vouched for.
fn signed_part(config: &Config, event: &Event) -> Option<String> {
    let settings = settings(config, event);
    let stored = stored_event(event, event.body.as_deref()?, &settings);
    translator_of(event)?.signed_part(&stored)
}

fn translator_of(event: &Event) -> Option<&'static dyn Translator> {
    providers::named(&event.account.provider)?.translator()
}

fn stored_event<'a>(event: &Event, body: &'a [u8], settings: &'a EventSettings) -> StoredEvent<'a> {
    StoredEvent {
        occurred_at: event.occurred_at,
        reference_from: settings.reference_from.as_deref(),
        capture: settings.capture,
        basic_auth: settings.basic_auth,
        ..StoredEvent::new(body, event.account.mode, event.received_at)
    }
}

fn unreadable(cause: &str) -> Failure {
    Failure::Permanent(Reason::Unreadable, cause.to_owned())
}
