//! The milestones that a payment has passed: which of them the app hears of, and under which names.
//!
//! A milestone's name follows from the payment's story alone, and not from a clock or a row number.
//! So a sale gets the same message ID when it is booked again after a restore from backup.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::is_default;
use super::message::{Milestone, type_of_reversal, type_of_rise};
use super::state::{PaymentState, PaymentStatus};
use crate::domain::Timestamp;
use crate::domain::announce::{AnnouncePolicy, Cause, Trigger};
use crate::domain::billing::links::PaymentLinks;
use crate::domain::ledger::{Movement, Posting};
use crate::domain::message::message_id;

/// Past this many, milestones are not counted one by one, so that a payment's row stays small.
const MOST_COUNTED: usize = 32;

/// One change of one payment.
pub struct StateChange<'a> {
    pub before: &'a PaymentState,
    pub after: &'a PaymentState,
    pub postings: &'a [Posting],
    /// The time of the event that brought it.
    pub at: Timestamp,
}

impl StateChange<'_> {
    fn moved_at(&self, movement: Movement) -> Timestamp {
        let latest_posting = self
            .postings
            .iter()
            .filter(|posting| posting.movement == movement)
            .map(|posting| posting.effective_at)
            .max();
        latest_posting.unwrap_or(self.at)
    }
}

/// It is stored with the payment, so its keys are part of the storage format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Milestones {
    /// How often each point was reached. A point is a message type with its amount or reference.
    #[serde(skip_serializing_if = "is_default")]
    times_reached: BTreeMap<String, u32>,
    /// How many milestones were anything but a rise. Only after such a turn can a payment reach a
    /// point again, so this tells apart the points that `times_reached` has no room for.
    #[serde(skip_serializing_if = "is_default")]
    turns: u32,
    /// The movements whose last rise was booked without a message, each with its date.
    #[serde(rename = "untold", skip_serializing_if = "is_default")]
    unannounced: BTreeMap<Movement, Timestamp>,
    /// The unannounced movements that a webhook reported, each with that webhook's time. The money
    /// cannot have moved later.
    #[serde(rename = "moved_by", skip_serializing_if = "is_default")]
    latest_possible_date: BTreeMap<Movement, Timestamp>,
    /// The movements that a webhook has reported, and that wait for the capture.
    #[serde(skip_serializing_if = "is_default")]
    reported_early: BTreeSet<Movement>,
}

impl Milestones {
    /// Notes each milestone that the change passes, and returns the ones that the app hears of.
    pub fn pass(&mut self, change: &StateChange, policy: AnnouncePolicy) -> Vec<Milestone> {
        let mut announced = Vec::new();
        for &movement in Movement::VARIANTS {
            announced.extend(self.pass_money(movement, change, policy));
        }
        announced.extend(self.pass_status_or_reference(change, policy));
        announced
    }

    /// The milestone of links that have come after the money, if the app is to hear of it.
    pub fn pass_links(
        &mut self,
        state: &PaymentState,
        links: &PaymentLinks,
        trigger: Trigger,
    ) -> Option<Milestone> {
        // An app that never heard of the sale would take this message's state for a new one.
        if self.has_unannounced_sale() {
            return None;
        }
        let is_sold = state.amounts.captured > 0;
        let has_money = is_sold || state.status == PaymentStatus::Authorized;
        // A release without billing counted no milestones.
        let has_told_of_sale = is_sold && !self.times_reached.is_empty();
        let is_news = trigger.is_news || (trigger.completes_news && has_told_of_sale);
        if !is_news || !has_money {
            return None;
        }

        let message_type = "payment.updated";
        let links = serde_json::to_string(links).expect("plain fields serialise");
        self.turns += 1;
        Some(Milestone {
            message_type,
            name: self.arrive_at(&format!("{message_type} links {}", message_id(&links))),
            happened_at: trigger.at,
        })
    }

    /// Whether the payment's last capture was booked without a message.
    pub fn has_unannounced_sale(&self) -> bool {
        self.unannounced.contains_key(&Movement::Capture)
    }

    pub fn note_reported_early(&mut self, movement: Movement) {
        self.reported_early.insert(movement);
    }

    /// Money that was booked without a message takes the date which its own webhook gives it. The
    /// event that booked it may have known only when the payment began.
    pub fn note_reported_date(&mut self, movement: Movement, mut moved_at: Timestamp) {
        let Some(known_date) = self.unannounced.get_mut(&movement) else {
            return;
        };
        if let Some(&latest_possible) = self.latest_possible_date.get(&movement) {
            moved_at = moved_at.min(latest_possible);
        }
        *known_date = moved_at.max(*known_date);
    }

    /// Money can be found, and taken for history, before the webhook that reports it arrives. This
    /// returns what that webhook would have announced had it come first.
    pub fn catch_up(&mut self, state: &PaymentState, policy: AnnouncePolicy) -> Vec<Milestone> {
        let mut announced = Vec::new();
        for &movement in Movement::VARIANTS {
            let Some(&happened_at) = self.unannounced.get(&movement) else {
                continue;
            };
            if !policy.reports(movement) || !policy.covers_money(movement, happened_at) {
                continue;
            }

            self.unannounced.remove(&movement);
            let message_type = type_of_rise(movement);
            let point = format!("{message_type} {}", state.amounts[movement]);
            announced.push(Milestone {
                message_type,
                name: self.name_of_last_arrival(&point),
                happened_at,
            });
        }
        announced
    }

    fn pass_money(
        &mut self,
        movement: Movement,
        change: &StateChange,
        policy: AnnouncePolicy,
    ) -> Option<Milestone> {
        let before = change.before.amounts[movement];
        let after = change.after.amounts[movement];
        if after == before {
            return None;
        }

        let is_rise = after > before;
        let message_type = if is_rise {
            type_of_rise(movement)
        } else {
            self.turns += 1;
            type_of_reversal(movement)
        };
        let name = self.arrive_at(&format!("{message_type} {after}"));
        let happened_at = change.moved_at(movement);

        // This change supersedes what was noted of the movement so far.
        let was_reported_early = self.reported_early.remove(&movement);
        let was_unannounced = self.unannounced.remove(&movement).is_some();
        self.latest_possible_date.remove(&movement);

        let is_awaited_news = was_reported_early && happened_at >= policy.from;
        let is_news = is_awaited_news || policy.covers_money(movement, happened_at);
        // A correction is dated now, but history stays history.
        let corrects_history = policy.cause == Cause::Rebuild && was_unannounced;
        if is_news && !corrects_history {
            return Some(Milestone {
                message_type,
                name,
                happened_at,
            });
        }

        if is_rise {
            self.unannounced.insert(movement, happened_at);
            if policy.reports(movement) {
                self.latest_possible_date.insert(movement, change.at);
            }
        }
        None
    }

    /// The milestone of a new status that moves no money, or of a new reference.
    fn pass_status_or_reference(
        &mut self,
        change: &StateChange,
        policy: AnnouncePolicy,
    ) -> Option<Milestone> {
        let (message_type, detail) = if let Some(message_type) = type_of_new_status(change) {
            (message_type, "")
        } else if self.is_new_reference_news(change, policy) {
            let reference = change.after.reference.as_deref().unwrap_or_default();
            ("payment.updated", reference)
        } else {
            return None;
        };

        self.turns += 1;
        let name = self.arrive_at(&format!("{message_type} {detail}"));
        if !policy.covers_event(change.at) {
            return None;
        }
        Some(Milestone {
            message_type,
            name,
            happened_at: change.at,
        })
    }

    /// The order reference can come after the money, and the app cannot ship without it.
    fn is_new_reference_news(&self, change: &StateChange, policy: AnnouncePolicy) -> bool {
        let StateChange { before, after, .. } = change;

        // A message about money carries the reference anyway.
        if after.reference == before.reference || after.amounts != before.amounts {
            return false;
        }
        // An app that never heard of the sale would take this message's state for a new one.
        if self.has_unannounced_sale() {
            return false;
        }

        match after.status {
            PaymentStatus::Pending | PaymentStatus::Failed | PaymentStatus::Canceled => false,
            PaymentStatus::Authorized => {
                // A rebuild that only adds one has mended nothing wrong, and the capture brings it.
                let is_added_by_rebuild =
                    policy.cause == Cause::Rebuild && before.reference.is_none();
                !is_added_by_rebuild
            }
            PaymentStatus::Captured
            | PaymentStatus::PartiallyRefunded
            | PaymentStatus::Refunded => true,
        }
    }

    /// Counts one more arrival at `point`, and returns the name of that arrival.
    fn arrive_at(&mut self, point: &str) -> String {
        if let Some(times) = self.times_reached.get_mut(point) {
            *times += 1;
        } else if self.times_reached.len() < MOST_COUNTED {
            self.times_reached.insert(point.to_owned(), 1);
        }
        self.name_of_last_arrival(point)
    }

    fn name_of_last_arrival(&self, point: &str) -> String {
        match self.times_reached.get(point) {
            Some(times) => format!("{point} #{times}"),
            None => format!("{point} after {} turns", self.turns),
        }
    }
}

/// The other statuses come with money, which has messages of its own.
fn type_of_new_status(change: &StateChange) -> Option<&'static str> {
    if change.after.status == change.before.status {
        return None;
    }
    match change.after.status {
        PaymentStatus::Authorized => Some("payment.authorized"),
        PaymentStatus::Failed => Some("payment.failed"),
        PaymentStatus::Canceled => Some("payment.canceled"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::payment::state::Amounts;

    /// The names of the milestones by which the refunded amount goes through these totals.
    fn names(milestones: &mut Milestones, totals: impl IntoIterator<Item = i64>) -> Vec<String> {
        let state = |refunded| PaymentState {
            amounts: Amounts {
                refunded,
                ..Amounts::default()
            },
            ..PaymentState::default()
        };
        let mut before = state(0);
        let mut names = Vec::new();
        for after in totals.into_iter().map(state) {
            let change = StateChange {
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
