//! The sums over a payment's items. They let an event cost the same however many came before it.

use serde::{Deserialize, Serialize};

use super::conflict::ContestedItems;
use super::is_default;
use super::item::{Item, Origin};

/// What is known of one kind of movement: the sums of its items, and the provider's running total.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Tally {
    /// The items whose money has moved and not gone back, each at its greatest reported amount.
    #[serde(skip_serializing_if = "is_default")]
    pub live: i128,
    /// The items whose money did not move, or went back.
    #[serde(skip_serializing_if = "is_default")]
    pub failed: i128,
    /// The highest total that the provider has reported, such as "500 refunded so far".
    #[serde(skip_serializing_if = "is_default")]
    pub highest_total: i128,
    /// The items that give back the money of other items.
    #[serde(skip_serializing_if = "is_default")]
    pub given_back: i128,
    #[serde(skip_serializing_if = "is_default")]
    pub contested: ContestedItems,
}

impl Tally {
    /// Adds an item to the sums or, with a `sign` of -1, takes it out of them.
    pub fn count(&mut self, item: &Item, sign: i128) {
        self.live += sign * item.live();
        self.failed += sign * item.failed();
        self.given_back += sign * item.given_back();
        self.contested.count(item, sign);
    }

    /// The sum of the live items, each at the amount that is booked for it.
    ///
    /// An event gives a refund as 300, and a report gives it as 350. Then `live` is 350, it is
    /// overstated by 50, and this is 300.
    pub fn bookable_items(&self) -> i128 {
        self.live - self.contested.overstated
    }

    /// The provider's total without the items that have failed, which it may still include.
    pub fn total_without_failures(&self) -> i128 {
        self.highest_total - self.failed
    }
}

/// Dispute money in its two directions.
#[derive(Clone, Copy)]
pub(super) struct DisputeMoney {
    pub taken: i128,
    pub given_back: i128,
}

/// How much of one direction of dispute money stands in the rows of a report. A row may name a
/// dispute by another ID than its event does, so the same money can be there twice.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct DisputeRows {
    /// The rows that have the same ID as an event.
    with_event: i128,
    /// The rows whose ID no event has.
    without_event: i128,
}

impl DisputeRows {
    pub fn add(&mut self, origin: Origin, amount: i128) {
        match origin {
            Origin::Event => {}
            Origin::Report => self.without_event += amount,
            Origin::Both => self.with_event += amount,
        }
    }

    /// The part of `total`, the sum of all rows and events, that may be counted twice.
    ///
    /// With an event of 2500 and a row of 2500 under another ID, the total is 5000, and the row's
    /// 2500 may be the event's. Once each event has a row under its own ID, the other rows are
    /// other disputes, and this is 0.
    pub fn possibly_counted_twice(&self, total: i128) -> i128 {
        let events_without_row = total - self.with_event - self.without_event;
        self.without_event.min(events_without_row)
    }
}
