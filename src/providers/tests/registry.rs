//! What must hold for every provider in the registry.

use itertools::Itertools;

use crate::providers;
use crate::testkit::provider::Dialect;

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
