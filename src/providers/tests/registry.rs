//! What must hold for every provider in the registry.

use itertools::Itertools;

use super::translating::{envelopes, provider, stored};
use crate::domain::account::Mode;
use crate::providers::{self, Headers, Meaning, StoredEvent};
use crate::testkit::provider::{Dialect, StoryName};

#[test]
fn no_two_providers_have_one_name() {
    assert!(
        providers::all()
            .map(|provider| provider.name())
            .all_unique()
    );
}

#[test]
fn a_provider_is_booked_exactly_if_it_can_be_translated() {
    for provider in providers::all() {
        let can_be_translated = provider.translator().is_some();
        assert_eq!(
            provider.profile().is_booked,
            can_be_translated,
            "{}",
            provider.name()
        );
    }
}

/// The random tests go through the stand-ins, and so would pass over a provider without one.
#[test]
fn every_provider_that_is_booked_has_a_stand_in() {
    for provider in providers::all().filter(|provider| provider.profile().is_booked) {
        let name = provider.name();
        assert!(
            Dialect::ALL.iter().any(|dialect| dialect.name() == name),
            "{name}"
        );
    }
}

/// A profile that claims `shows_mode` lets an endpoint be live by default.
#[test]
fn a_test_payment_proves_nothing_at_a_live_endpoint_of_a_provider_that_shows_its_mode() {
    for dialect in Dialect::ALL {
        let provider = provider(dialect);
        // Square's mode shows in a header, and its signature covers the endpoint's URL.
        if !provider.profile().shows_mode || dialect == Dialect::Square {
            continue;
        }

        let sale = dialect.story(StoryName::Paid, 1, 0).unwrap();
        for webhook in dialect.render(&sale).webhooks {
            let body = &webhook.body;
            if provider.verifier().marked_mode(&Headers::new(), body) == Some(Mode::Test) {
                continue;
            }
            for envelope in envelopes(dialect, body) {
                let at_live_endpoint = StoredEvent {
                    mode: Mode::Live,
                    ..stored(dialect, envelope.payload(body))
                };
                let meaning = providers::translate_event(provider, &at_live_endpoint);
                assert!(
                    !matches!(meaning, Ok(Meaning::Facts(_))),
                    "{dialect:?} must give `Meaning::WrongMode`"
                );
            }
        }
    }
}
