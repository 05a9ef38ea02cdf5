//! Counts how far mutated bodies got, so that a test cannot pass by reaching nothing.

use std::collections::BTreeMap;

use crate::domain::failure::Reason;
use crate::providers::{Meaning, Translated};

// Each floor is about half of what the provider with the lowest count reaches.

/// Of the results of one kind that honest bodies give, mutated ones must give this many in 100.
const LEAST_PERCENT_OF_EACH_KIND: u64 = 15;
/// A kind of result that honest bodies give less often than this is too rare for a floor.
const FEWEST_FOR_A_FLOOR: u64 = 20;
/// Of 100 mutated bodies, this many must be refused for a field that the translation has read.
const LEAST_PERCENT_WITH_A_BAD_FIELD: u64 = 10;
/// Of 100 mutated bodies, this many must be refused as no JSON.
const LEAST_PERCENT_UNREADABLE: u64 = 4;

/// The kinds of result that a translation can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Reached {
    Facts,
    Billing,
    Settlement,
    NeedsLookup,
    Unbooked,
    NoPayment,
    WrongMode,
    BadField,
    Unreadable,
}

impl Reached {
    fn of(translated: &Translated) -> Self {
        match translated {
            Ok(Meaning::Facts(_) | Meaning::Unconfirmed(..)) => Self::Facts,
            Ok(Meaning::Billing(_)) => Self::Billing,
            Ok(Meaning::Settlement(_)) => Self::Settlement,
            Ok(Meaning::NeedsLookup(_)) => Self::NeedsLookup,
            Ok(Meaning::Unbooked(_)) => Self::Unbooked,
            Ok(Meaning::NoPayment) => Self::NoPayment,
            Ok(Meaning::WrongMode) => Self::WrongMode,
            Err(refused) if refused.failure.reason() == Reason::Unreadable => Self::Unreadable,
            Err(_) => Self::BadField,
            Ok(Meaning::Registration(_)) => panic!("a provider's event registers an order"),
        }
    }
}

/// The results of one provider's webhooks, or of its answers.
#[derive(Debug, Default)]
pub struct Tally {
    honest: BTreeMap<Reached, u64>,
    mutated: BTreeMap<Reached, u64>,
}

impl Tally {
    pub fn count_honest(&mut self, translated: &Translated) {
        *self.honest.entry(Reached::of(translated)).or_default() += 1;
    }

    pub fn count_mutated(&mut self, translated: &Translated) {
        *self.mutated.entry(Reached::of(translated)).or_default() += 1;
    }

    /// Fails if the mutations are too rough to reach each kind of result, or too mild to be
    /// noticed. The honest bodies show which kinds this provider has.
    #[track_caller]
    pub fn assert_floors(&self) {
        let total: u64 = self.mutated.values().sum();
        assert!(total > 0, "nothing was translated");

        for (&kind, &honest) in &self.honest {
            if honest >= FEWEST_FOR_A_FLOOR {
                self.assert_reached(kind, LEAST_PERCENT_OF_EACH_KIND, honest);
            }
        }
        self.assert_reached(Reached::BadField, LEAST_PERCENT_WITH_A_BAD_FIELD, total);
        self.assert_reached(Reached::Unreadable, LEAST_PERCENT_UNREADABLE, total);
    }

    #[track_caller]
    fn assert_reached(&self, kind: Reached, percent: u64, whole: u64) {
        let floor = (whole * percent).div_ceil(100);
        let reached = self.mutated.get(&kind).copied().unwrap_or(0);
        assert!(
            reached >= floor,
            "{kind:?} should be reached {floor} times: {self:?}"
        );
    }
}
