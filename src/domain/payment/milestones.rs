//! The milestones that a payment has passed: which of them the app hears of, and under which names.
//!
//! A milestone's name follows from the payment's story alone, and not from a clock or a row number. So the
//! same sale gets the same message ID when it is booked again after a restore from backup.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::item::is_default;
use super::state::{State, Status};
use crate::domain::Timestamp;
use crate::domain::announce::{AnnouncePolicy, Cause};
use crate::domain::ledger::{Movement, Posting};

/// Past this many, milestones are not counted one by one, so that a payment's row stays small.
const MOST_COUNTED: usize = 32;

/// One that the app is to hear of.
pub struct Milestone {
    pub message_type: &'static str,
    /// Unique within its payment, such as `payment.captured 1250 #1`.
    pub name: String,
    pub happened_at: Timestamp,
}

/// One change of one payment.
pub struct Change<'a> {
    pub before: &'a State,
    pub after: &'a State,
    pub postings: &'a [Posting],
    pub at: Timestamp,
}

/// Stored with the payment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Milestones {
    /// How often each was reached, by its type and amount.
    #[serde(skip_serializing_if = "is_default")]
    times_reached: BTreeMap<String, u32>,
    /// How many were anything but a rise. An amount can only be reached again after one of those.
    #[serde(skip_serializing_if = "is_default")]
    turns: u32,
    /// The movements whose last rise was booked in silence, with its date.
    #[serde(skip_serializing_if = "is_default")]
    untold: BTreeMap<Movement, Timestamp>,
    /// Of those, the ones that a webhook reported, with its time. The money cannot have moved later.
    #[serde(skip_serializing_if = "is_default")]
    moved_by: BTreeMap<Movement, Timestamp>,
    /// The movements that a webhook has reported, and that wait for the capture.
    #[serde(skip_serializing_if = "is_default")]
    reported_early: BTreeSet<Movement>,
}

impl Milestones {
    /// Notes each milestone that the change crosses, and returns those that the app hears of.
    pub fn pass(&mut self, change: &Change, announce: AnnouncePolicy) -> Vec<Milestone> {
        let mut announced = Vec::new();
        for &movement in Movement::VARIANTS {
            announced.extend(self.pass_money(movement, change, announce));
        }
        announced.extend(self.pass_other(change, announce));
        announced
    }

    pub fn note_reported_early(&mut self, movement: Movement) {
        self.reported_early.insert(movement);
    }

    /// Money that was booked in silence takes the date which its own webhook gives it. Another event may have
    /// known only when the payment began.
    pub fn note_reported_date(&mut self, movement: Movement, moved_at: Timestamp) {
        let Some(known) = self.untold.get_mut(&movement) else {
            return;
        };
        let latest_possible = self.moved_by.get(&movement).copied().unwrap_or(moved_at);
        *known = moved_at.min(latest_possible).max(*known);
    }

    /// Money can be found, and taken for history, before the webhook that reports it arrives. This returns
    /// what that webhook would have announced had it come first.
    pub fn catch_up(&mut self, state: &State, announce: AnnouncePolicy) -> Vec<Milestone> {
        let is_due = |movement: &Movement, moved_at: &mut Timestamp| {
            announce.reports(*movement) && announce.covers_money(*movement, *moved_at)
        };
        let due: Vec<_> = self.untold.extract_if(.., is_due).collect();

        let milestone = |(movement, happened_at)| {
            let message_type = money_type(movement, true);
            let name = self.name_of(&format!("{message_type} {}", state.amounts[movement]));
            Milestone {
                message_type,
                name,
                happened_at,
            }
        };
        due.into_iter().map(milestone).collect()
    }

    fn pass_money(
        &mut self,
        movement: Movement,
        change: &Change,
        announce: AnnouncePolicy,
    ) -> Option<Milestone> {
        let amount = change.after.amounts[movement];
        if amount == change.before.amounts[movement] {
            return None;
        }
        let rises = amount > change.before.amounts[movement];
        let message_type = money_type(movement, rises);
        let name = self.count(format!("{message_type} {amount}"), rises);

        let postings = change
            .postings
            .iter()
            .filter(|posting| posting.movement == movement);
        let happened_at = postings
            .map(|posting| posting.effective_at)
            .max()
            .unwrap_or(change.at);
        let was_reported = self.reported_early.remove(&movement) && happened_at >= announce.from;
        let untold_since = self.untold.remove(&movement);
        self.moved_by.remove(&movement);
        // A correction is dated now, but history stays history.
        let corrects_history = announce.cause == Cause::Rebuild && untold_since.is_some();

        if !corrects_history && (was_reported || announce.covers_money(movement, happened_at)) {
            return Some(Milestone {
                message_type,
                name,
                happened_at,
            });
        }
        if rises {
            self.untold.insert(movement, happened_at);
        }
        if rises && announce.reports(movement) {
            self.moved_by.insert(movement, change.at);
        }
        None
    }

    /// A new status that moves no money, or a new reference.
    fn pass_other(&mut self, change: &Change, announce: AnnouncePolicy) -> Option<Milestone> {
        let Change {
            before, after, at, ..
        } = *change;
        let has_new_status = after.status != before.status;
        let has_only_new_reference =
            after.reference != before.reference && after.amounts == before.amounts;
        let (message_type, detail) = match after.status {
            Status::Authorized if has_new_status => ("payment.authorized", ""),
            Status::Failed if has_new_status => ("payment.failed", ""),
            Status::Canceled if has_new_status => ("payment.canceled", ""),
            Status::Pending | Status::Failed | Status::Canceled => return None,
            // An app would take this message's state for a new sale.
            _ if self.untold.contains_key(&Movement::Capture) => return None,
            // Nothing was wrong, and the capture will bring the reference.
            Status::Authorized
                if announce.cause == Cause::Rebuild && before.reference.is_none() =>
            {
                return None;
            }
            // The order reference can come after the money, and the app cannot ship without it.
            _ if has_only_new_reference => {
                ("payment.updated", after.reference.as_deref().unwrap_or(""))
            }
            _ => return None,
        };
        let name = self.count(format!("{message_type} {detail}"), false);
        announce.covers_event(at).then_some(Milestone {
            message_type,
            name,
            happened_at: at,
        })
    }

    /// Counts one more arrival at `point`, and returns that arrival's name.
    fn count(&mut self, point: String, is_rise: bool) -> String {
        if !is_rise {
            self.turns += 1;
        }
        if self.times_reached.len() < MOST_COUNTED || self.times_reached.contains_key(&point) {
            *self.times_reached.entry(point.clone()).or_default() += 1;
        }
        self.name_of(&point)
    }

    fn name_of(&self, point: &str) -> String {
        match self.times_reached.get(point) {
            Some(times) => format!("{point} #{times}"),
            None => format!("{point} after {} turns", self.turns),
        }
    }
}

pub(super) fn money_type(movement: Movement, rises: bool) -> &'static str {
    match (movement, rises) {
        (Movement::Capture, true) => "payment.captured",
        (Movement::Capture, false) => "payment.capture_reversed",
        (Movement::Refund, true) => "payment.refunded",
        (Movement::Refund, false) => "payment.refund_reversed",
        (Movement::Dispute, true) => "payment.disputed",
        (Movement::Dispute, false) => "payment.dispute_reversed",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::payment::state::Amounts;

    /// The names of the milestones by which the refunded amount goes through these totals.
    fn names(milestones: &mut Milestones, totals: impl IntoIterator<Item = i64>) -> Vec<String> {
        let state = |refunded| State {
            amounts: Amounts {
                refunded,
                ..Amounts::default()
            },
            ..State::default()
        };
        let (mut before, mut names) = (state(0), Vec::new());
        for after in totals.into_iter().map(state) {
            let change = Change {
                before: &before,
                after: &after,
                postings: &[],
                at: Timestamp::UNIX_EPOCH,
            };
            let passed = milestones.pass(&change, AnnouncePolicy::everything(Cause::Webhook));
            names.extend(passed.into_iter().map(|milestone| milestone.name));
            before = after;
        }
        names
    }

    #[test]
    fn a_name_depends_on_how_often_its_amount_was_reached_and_not_on_the_way_there() {
        let step_by_step = names(&mut Milestones::default(), [300, 0, 300, 500]);
        let at_once = names(&mut Milestones::default(), [500]);
        assert_eq!(step_by_step[3], at_once[0]);
        assert_ne!(step_by_step[0], step_by_step[2]);
    }

    #[test]
    fn a_payment_with_very_many_milestones_repeats_no_name_and_stays_small() {
        let mut milestones = Milestones::default();
        let up_and_down = (1..=200).chain((0..200).rev());
        let names = names(&mut milestones, up_and_down.clone().chain(up_and_down));
        assert_eq!(names.iter().collect::<BTreeSet<_>>().len(), 800);
        assert_eq!(milestones.times_reached.len(), MOST_COUNTED);
    }
}
