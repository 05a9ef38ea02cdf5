//! From stored bytes to what they mean, under the settings with which they came.

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::config::Config;
use crate::db::events::Event;
use crate::domain::Timestamp;
use crate::domain::account::{Account, Mode};
use crate::domain::failure::{Failure, Reason};
use crate::domain::outcome::{Effect, Source};
use crate::domain::payment::event_facts::{EventFacts, Fact};
use crate::providers::api::{Answers, LookupTarget, lookup_body};
use crate::providers::endpoint::Endpoint;
use crate::providers::settings::{Capture, EventSettings};
use crate::providers::{self, Envelope, Meaning, StoredEvent, Translated};

/// Never [`Meaning::Unconfirmed`]. An event whose body was erased means what it meant before.
pub fn meaning(config: &Config, event: &Event) -> Translated {
    let mut meaning = match as_written(config, event)? {
        Meaning::Unconfirmed(_, subject) if can_be_confirmed(config, event) => {
            Meaning::NeedsLookup(subject)
        }
        Meaning::NoPayment => {
            copy_to_ask_for(config, event).map_or(Meaning::NoPayment, Meaning::NeedsLookup)
        }
        // It opens its mismatch once the copy has borne it out.
        unbooked @ Meaning::Unbooked(_) if event.outcome.effect != Some(Effect::LookedUp) => {
            copy_to_ask_for(config, event).map_or(unbooked, Meaning::NeedsLookup)
        }
        Meaning::Unconfirmed(event_facts, _) => Meaning::Facts(event_facts),
        other => other,
    };
    if let Meaning::Facts(fresh) = &mut meaning
        && let (None, Some(stored)) = (&event.settings, &event.outcome.event_facts)
    {
        keep_references(fresh, stored);
    }
    Ok(meaning)
}

/// What the event says, whether or not its signature is strong enough for that to be believed.
pub fn as_written(config: &Config, event: &Event) -> Translated {
    let unreadable = |cause: &str| Failure::Permanent(Reason::Unreadable, cause.into()).into();
    let Some(body) = &event.body else {
        let stored = event.outcome.event_facts.clone();
        return stored
            .map(Meaning::Facts)
            .ok_or_else(|| unreadable("the body was erased"));
    };
    if event.marked_mode == Some(event.account.mode.other()) {
        return Ok(Meaning::WrongMode);
    }
    let settings = settings(config, event);
    let meaning = translate(
        &event.account,
        event.source,
        &stored_event(event, body, &settings),
    )?;
    if Envelope::was_unreadable(&event.event_id, event.event_type.as_deref()) {
        return Err(unreadable("the request has no usable event ID"));
    }
    Ok(meaning)
}

/// The account above the event's own, if its money belongs there.
pub fn parent_account(event: &Event) -> Option<Account> {
    event.account.sub_account()?;
    let provider = providers::named(&event.account.provider)?;
    provider
        .translator()?
        .is_of_parent_account(event.body.as_deref()?)
        .then(|| event.account.without_sub_account())
}

/// Only a webhook shows that a store is the account's own.
pub fn store_named(event: &Event) -> Option<String> {
    let body = event
        .body
        .as_deref()
        .filter(|_| event.source == Source::Webhook)?;
    providers::named(&event.account.provider)?
        .translator()?
        .store_named(body)
}

/// What to forward in place of the event's body, if not all of that is vouched for.
pub fn signed_part(config: &Config, event: &Event) -> Option<String> {
    let settings = settings(config, event);
    let stored = stored_event(event, event.body.as_deref()?, &settings);
    providers::named(&event.account.provider)?
        .translator()?
        .signed_part(&stored)
}

/// An event that was forwarded without its copy stays as it is.
fn copy_to_ask_for(config: &Config, event: &Event) -> Option<LookupTarget> {
    let provider = providers::named(&event.account.provider)?;
    let subject = provider
        .api()?
        .copy_to_ask_for(&event.event_id, event.event_type.as_deref()?)?;
    let is_settled = matches!(
        event.outcome.effect,
        Some(Effect::NoPayment | Effect::Unbooked)
    );
    (!is_settled && can_be_confirmed(config, event)).then_some(subject)
}

/// The first release kept no settings with an event. If that is booked, its evidence shows its `capture`.
/// Otherwise today's are all that is known.
pub fn settings<'e>(config: &Config, event: &'e Event) -> Cow<'e, EventSettings> {
    if let Some(kept) = &event.settings {
        return Cow::Borrowed(kept);
    }
    let todays = todays_endpoint(config, event).map(|endpoint| endpoint.settings.clone());
    let todays = todays.unwrap_or_default();
    let capture = event
        .outcome
        .event_facts
        .as_ref()
        .map(Capture::shown_by)
        .or(todays.capture);
    Cow::Owned(EventSettings {
        capture,
        basic_auth: false,
        ..todays
    })
}

/// Whether the event's settings are known here.
pub fn knows_settings(config: &Config, event: &Event) -> bool {
    event.settings.is_some() || todays_endpoint(config, event).is_some()
}

/// The one that received it or, if that has been renamed, one of its account.
fn todays_endpoint<'c>(config: &'c Config, event: &Event) -> Option<&'c Endpoint> {
    let by_name = config
        .endpoints
        .get(&event.endpoint)
        .map(|endpoint| &**endpoint);
    by_name.or_else(|| config.endpoint_of(&event.account))
}

/// Whether the provider can be asked about the event: that was so when it came, or it is so here.
pub fn can_ask(config: &Config, event: &Event) -> bool {
    let came_with_api = event
        .settings
        .as_ref()
        .is_some_and(|settings| settings.has_api);
    came_with_api || config.endpoint_with_api(&event.account).is_some()
}

/// For an event of which it is not known which `reference_from` it had: the references that it gave stand.
fn keep_references(fresh: &mut EventFacts, stored: &EventFacts) {
    let is_reference = |fact: &mut Fact| matches!(fact, Fact::Reference(_));
    let fresh_references: Vec<Fact> = fresh.facts.extract_if(.., is_reference).collect();
    for fact in &stored.facts {
        let Fact::Reference(kept) = fact else {
            continue;
        };
        // Today's reading of the same reference also knows when it was seen.
        let is_the_same = |fact: &&Fact| matches!(fact, Fact::Reference(new) if new.rank == kept.rank && new.text == kept.text);
        fresh.facts.push(
            fresh_references
                .iter()
                .find(is_the_same)
                .unwrap_or(fact)
                .clone(),
        );
    }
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

/// An API key that is added or removed later changes nothing about an event that is finished.
fn can_be_confirmed(config: &Config, event: &Event) -> bool {
    if event.source != Source::Webhook || event.outcome.event_facts.is_some() {
        return false;
    }
    event.account.mode == Mode::Live
        || can_ask(config, event)
        || event.outcome.effect == Some(Effect::LookedUp)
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

pub fn translate(account: &Account, source: Source, stored: &StoredEvent) -> Translated {
    let unknown = || {
        Failure::Permanent(
            Reason::Unreadable,
            format!("{} is not a provider", account.provider),
        )
    };
    let provider = providers::named(&account.provider).ok_or_else(unknown)?;
    let read = || match source {
        Source::Lookup => providers::translate_lookup(provider, stored),
        Source::Webhook | Source::Recovered => providers::translate_event(provider, stored),
    };
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(panicked().into()))
}

pub fn panicked() -> Failure {
    Failure::Permanent(
        Reason::Crashed,
        "applying the event panicked; the log has the place".into(),
    )
}
