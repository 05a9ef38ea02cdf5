//! What a payment keeps of sources that contradict each other.

use serde::{Deserialize, Serialize};

use super::item::Item;
use super::reported_amounts::Extremes;

/// Sums over the items of one movement whose sources give different amounts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct ContestedItems {
    pub count: i128,
    /// By how much their greatest amounts exceed the amounts that are booked.
    pub overstated: i128,
    /// By how much the movement's amount would change if their rival amounts were booked instead.
    #[serde(rename = "swing")]
    pub change_if_rivals_stood: i128,
}

impl ContestedItems {
    /// Adds an item to the sums or, with a `sign` of -1, takes it out of them.
    pub fn count(&mut self, item: &Item, sign: i128) {
        // A void item holds no money. Balance entries decide, whatever amount the item is given.
        if item.void || item.entries.is_some() {
            return;
        }
        let Some(reported) = item.reported_amounts else {
            return;
        };
        let Some(rival) = reported.rival() else {
            return;
        };
        let booked = reported.bookable();

        self.count += sign;
        if item.gives_back {
            self.change_if_rivals_stood += sign * i128::from(booked - rival);
        } else {
            self.overstated += sign * i128::from(item.amount - booked);
            self.change_if_rivals_stood += sign * i128::from(rival - booked);
        }
    }
}

/// What was said of something that a payment cannot change, such as its order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct FixedValue {
    pub said: Extremes<String>,
    /// The value that a look-up has shown to be the true one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confirmed: Option<String>,
}

impl FixedValue {
    pub fn new(value: &str, is_confirmed: bool) -> Self {
        Self {
            said: Extremes::of(value.to_owned()),
            confirmed: is_confirmed.then(|| value.to_owned()),
        }
    }

    pub fn join(self, other: Self) -> Self {
        Self {
            said: self.said.join(other.said),
            confirmed: self.confirmed.max(other.confirmed),
        }
    }

    pub fn is_in_doubt(&self) -> bool {
        self.said.differ() && self.confirmed.is_none()
    }

    /// Whether two values were given, and this is one of them.
    pub fn contests(&self, value: &str) -> bool {
        let was_said = value == self.said.least || value == self.said.greatest;
        self.said.differ() && was_said
    }
}
