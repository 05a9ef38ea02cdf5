//! Checks that lives are what the tests of the service take them for.

use std::collections::HashSet;

use super::*;
use crate::testkit::provider::Dialect;

const END: i64 = 1_800_000_000;

fn arbitrary_lives(dialect: Dialect) -> impl Iterator<Item = Life> {
    let life = move |index| dialect.life(LifeName::RandomSubscription, 1, index);
    (0..500).filter_map(life).map(|life| life.ending_at(END))
}

#[test]
fn time_never_runs_back_and_a_running_period_has_days_left() {
    for life in Dialect::ALL.into_iter().flat_map(arbitrary_lives) {
        assert!(life.steps.is_sorted_by_key(|step| step.at), "{life:?}");

        let subscription = life.final_state().subscription;
        let is_running =
            subscription.ended_at.is_none() && subscription.status != SubscriptionStatus::Paused;
        if is_running && let Some(end) = subscription.period_end() {
            assert!(end > END + 3 * DAY_SECONDS, "{life:?}");
        }
    }
}

#[test]
fn arbitrary_lives_end_in_every_status() {
    let statuses: HashSet<_> = arbitrary_lives(Dialect::ALL[0])
        .map(|life| life.final_state().subscription.status)
        .collect();
    assert_eq!(statuses.len(), 8, "{statuses:?}");
}

#[test]
fn many_arbitrary_lives_undo_a_change_within_its_second() {
    let undoes_a_change = |life: &Life| {
        life.states().windows(3).any(|states| {
            states[1].at == states[2].at
                && states[0].subscription != states[1].subscription
                && states[0].subscription == states[2].subscription
        })
    };
    let count = arbitrary_lives(Dialect::ALL[0])
        .filter(undoes_a_change)
        .count();
    assert!(count > 50, "{count}");
}

#[test]
fn an_upgrade_bills_the_difference_for_the_days_that_are_left() {
    let mut life = Dialect::ALL[0].life(LifeName::Upgrade, 1, 0).unwrap();
    life.base_price.amount = 1000;

    let totals: Vec<_> = life.invoices().iter().map(|bill| bill.total).collect();

    // The price doubles with 27 of 30 days left.
    assert_eq!(totals, [1000, 900]);
}
