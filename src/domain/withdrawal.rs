//! What becomes of a payment's messages when some of its evidence is discarded. Whoever has had them gets the
//! correction next. Whoever has not must never get what the discarded events made up.

use super::ledger::Movement;
use super::milestones::money_type;
use super::state::{Amounts, State};

/// A message about a payment, as it would be handed out now.
pub struct Written {
    pub id: i64,
    pub message_type: String,
    pub state: State,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// It is older than every discarded event.
    Earlier,
    DiscardedEvent,
    /// Another event wrote it, with a state to which a discarded one may have added.
    LaterEvent,
}

#[derive(Debug, PartialEq)]
pub enum Fate {
    Stands,
    /// Its news is still true, as of a sale that another event proves too. It gets the corrected state.
    Corrected,
    Withdrawn,
}

/// The fate of each of a payment's messages, which are oldest first. `before` and `after` are the payment's
/// states around the discard.
pub fn fates(messages: &[Written], before: &State, after: &State) -> Vec<Fate> {
    let mut told = Amounts::default();
    let mut fates = Vec::new();
    for message in messages {
        let fate = fate(message, told, before != after, after);
        match fate {
            Fate::Stands => told = message.state.amounts,
            Fate::Corrected => told = after.amounts,
            Fate::Withdrawn => {}
        }
        fates.push(fate);
    }
    fates
}

/// `told` is what the last message before this one that goes out has told.
fn fate(message: &Written, told: Amounts, has_changed: bool, after: &State) -> Fate {
    if message.origin == Origin::Earlier {
        return Fate::Stands;
    }

    let rise =
        Movement::ALL.iter().copied().find(|&movement| message.message_type == money_type(movement, true));
    let is_update = message.message_type == "payment.updated";
    // No amount bears out a failure or a reversal, so it falls with its event.
    if rise.is_none() && !is_update && message.origin == Origin::DiscardedEvent && has_changed {
        return Fate::Withdrawn;
    }
    if is_borne_out(&message.state, after) {
        return Fate::Stands;
    }

    let is_still_news = match rise {
        Some(movement) => after.amounts[movement] > told[movement],
        None if is_update => after.reference.is_some(),
        None => *after != State::default(),
    };
    if is_still_news { Fate::Corrected } else { Fate::Withdrawn }
}

/// Whether it has no money and no order that the corrected state lacks.
fn is_borne_out(claimed: &State, corrected: &State) -> bool {
    let has_no_more =
        Movement::ALL.iter().all(|&movement| claimed.amounts[movement] <= corrected.amounts[movement]);
    let has_its_currency = claimed.amounts == Amounts::default() || claimed.currency == corrected.currency;
    let has_its_order = claimed.reference.is_none() || claimed.reference == corrected.reference;
    has_no_more && has_its_currency && has_its_order
}
