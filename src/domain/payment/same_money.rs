//! Whether two events of one payment prove the same money.

use super::event_facts::{EventFacts, Fact};
use crate::domain::ledger::Movement;

/// Some money that one fact proves.
struct Proof<'a> {
    movement: Movement,
    /// `None` for a total, which can cover any item.
    item_id: Option<&'a str>,
}

/// The money that an event is about. A refund's event may repeat its sale, and is still about the
/// refund.
pub fn main_movement(event: &EventFacts) -> Option<Movement> {
    proofs(event).map(|proof| proof.movement).max()
}

/// Whether `other` proves any of the money that `event` is about.
pub fn is_also_proved_by(event: &EventFacts, other: &EventFacts) -> bool {
    let movement = main_movement(event);
    proofs(event)
        .filter(|proof| Some(proof.movement) == movement)
        .any(|proof| proofs(other).any(|others| proof.overlaps(&others)))
}

fn proofs(event: &EventFacts) -> impl Iterator<Item = Proof<'_>> {
    event.facts.iter().filter_map(Proof::of)
}

impl<'a> Proof<'a> {
    fn of(fact: &'a Fact) -> Option<Self> {
        let item_id = match fact {
            Fact::Item { id, item, .. } if item.live() > 0 => Some(id.as_str()),
            Fact::CapturedTotal { amount: 1.., .. }
            | Fact::CapturedAtMost { amount: 1.., .. }
            | Fact::CapturePresumed { amount: 1.., .. }
            | Fact::RefundedTotal { amount: 1.., .. } => None,
            _ => return None,
        };
        let movement = fact.movement()?;
        Some(Self { movement, item_id })
    }

    fn overlaps(&self, other: &Self) -> bool {
        let has_total = self.item_id.is_none() || other.item_id.is_none();
        self.movement == other.movement && (has_total || self.item_id == other.item_id)
    }
}
