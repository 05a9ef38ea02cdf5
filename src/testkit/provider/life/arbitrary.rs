//! Draws any life that can happen at a provider, for property tests.

use rand::RngExt;

use super::abilities::{BillingAbilities, Pausing};
use super::script::Script;
use super::state::LifeState;
use super::truth::{InvoiceStatus, SubscriptionStatus as Status};
use super::{Change, Item, Tier};
use crate::testkit::provider::random::{SeededRng, pick};

pub const PERIOD_DAYS: i64 = 7;
/// With the longest gap each time, these take under three days. So no change runs past its period.
const MOST_DRAWS: usize = 12;
const GAP_SECONDS: [i64; 8] = [0, 0, 0, 0, 1, 40, 900, 6 * 3600];
/// The share of the changes that are undone within their second, among those that can be.
const UNDONE_SHARE: f64 = 0.25;
const MOST_SEATS: i64 = 5;

pub fn draw_steps(script: &mut Script, abilities: BillingAbilities, rng: &mut SeededRng) {
    for _ in 0..rng.random_range(1..=MOST_DRAWS) {
        let before = script.state;
        let mut choices = match &before {
            Some(state) => next_changes(state, abilities.pausing, rng),
            None => first_changes(),
        };
        choices.retain(|change| abilities.allow(*change));
        if choices.is_empty() {
            return;
        }

        let change = pick(rng, &choices);
        script.add(change, pick(rng, &GAP_SECONDS));

        if let Some(undoing) = before.and_then(|before| undoing(change, &before))
            && abilities.allow(undoing)
            && rng.random_bool(UNDONE_SHARE)
        {
            script.add(undoing, 0);
        }
    }
}

// In each list of choices, a change that is named twice is drawn twice as often.

fn first_changes() -> Vec<Change> {
    use Change::*;
    vec![Start, Start, Start, StartTrial, StartTrial, Wait, FailStart]
}

fn next_changes(state: &LifeState, pausing: Pausing, rng: &mut SeededRng) -> Vec<Change> {
    use Change::*;
    let has_open_invoice = state
        .invoice
        .is_some_and(|invoice| invoice.status == InvoiceStatus::Open);
    match state.subscription.status {
        Status::Incomplete if has_open_invoice => vec![Recover, Expire],
        Status::Incomplete => vec![Start, Expire],
        Status::Trialing | Status::Active => changes_while_running(state, pausing, rng),
        Status::PastDue => vec![FailRetry, Recover, Recover, GiveUp, GiveUp, Cancel],
        Status::Unpaid => vec![Recover, Recover, Cancel],
        Status::Paused => vec![Resume, Resume, Resume, Restart, Restart, Restart, Cancel],
        Status::Canceled if has_open_invoice => vec![WriteOff],
        Status::Canceled | Status::Expired => Vec::new(),
    }
}

fn changes_while_running(state: &LifeState, pausing: Pausing, rng: &mut SeededRng) -> Vec<Change> {
    use Change::*;
    let subscription = &state.subscription;
    let item = other_item(subscription.item, rng);
    if subscription.cancel_at.is_some() {
        return vec![WithdrawCancel, WithdrawCancel, Switch(item), End];
    }
    if subscription.is_collection_held {
        return vec![ReleaseCollection, ReleaseCollection, Switch(item)];
    }

    let mut changes = vec![Renew, Renew, Renew, FailRenewal, FailRenewal];
    changes.extend([Switch(item), Switch(item), Cancel]);
    if subscription.status == Status::Trialing {
        if pausing == Pausing::AtTrialEnd {
            changes.extend([PauseAtPeriodEnd, PauseAtPeriodEnd]);
        }
        return changes;
    }

    changes.extend([ScheduleCancel, ScheduleCancel, Pause, Pause, HoldCollection]);
    if item.weight() > subscription.item.weight() {
        changes.extend([Upgrade(item), Upgrade(item)]);
    }
    if pausing == Pausing::AtPeriodEnd {
        changes.push(PauseAtPeriodEnd);
    }
    changes
}

/// Differs in its tier or in its quantity.
fn other_item(item: Item, rng: &mut SeededRng) -> Item {
    loop {
        let mut other = item;
        if rng.random_bool(0.5) {
            other.tier = pick(rng, &[Tier::Basic, Tier::Plus, Tier::Pro]);
        } else {
            other.quantity = rng.random_range(1..=MOST_SEATS);
        }
        if other != item {
            return other;
        }
    }
}

/// The change that leads back to `before`, if one does.
fn undoing(change: Change, before: &LifeState) -> Option<Change> {
    use Change::*;
    match change {
        Switch(_) => Some(Switch(before.subscription.item)),
        Pause => Some(Resume),
        Resume => Some(Pause),
        HoldCollection => Some(ReleaseCollection),
        ScheduleCancel => Some(WithdrawCancel),
        WithdrawCancel => Some(ScheduleCancel),
        _ => None,
    }
}
