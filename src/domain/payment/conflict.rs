//! What a payment keeps of sources that contradict each other.

use serde::{Deserialize, Serialize};

use super::item::Item;
use super::reported_amounts::Extremes;

/// The items of one movement whose sources give different amounts, as sums.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct ContestedItems {
    pub count: i128,
    /// By how much their greatest amounts exceed those that stand.
    pub overstated: i128,
    /// By how much the movement's amount would change if their rival amounts stood.
    pub swing: i128,
}

impl ContestedItems {
    /// Adds an item to the sums, or with a `sign` of -1 takes it out of them.
    pub fn add(&mut self, item: &Item, sign: i128) {
        // Balance entries decide, whatever amount the item is given. A void item holds no money at all.
        let Some(claims) = item.claims.filter(|_| item.entries.is_none() && !item.void) else {
            return;
        };
        let Some(rival) = claims.rival() else { return };

        self.count += sign;
        if item.gives_back {
            self.swing += sign * i128::from(claims.standing() - rival);
        } else {
            self.overstated += sign * i128::from(item.amount - claims.standing());
            self.swing += sign * i128::from(rival - claims.standing());
        }
    }
}

/// What was said of something that a payment cannot change, such as its order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct FixedValue {
    pub said: Extremes<String>,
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

    pub fn is_contested_as(&self, value: &str) -> bool {
        self.said.differ() && (value == self.said.least || value == self.said.greatest)
    }
}
