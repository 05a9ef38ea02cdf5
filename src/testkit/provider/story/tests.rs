//! Checks that stories end as their names say.

use std::collections::HashSet;

use super::StoryName::*;

#[test]
fn each_named_story_ends_as_its_name_says() {
    // Captured, refunded and disputed, in tenths of the amount.
    for (name, status, tenths) in [
        (Paid, "captured", [10, 0, 0]),
        (Declined, "failed", [0, 0, 0]),
        (DeclinedThenPaid, "captured", [10, 0, 0]),
        (FailedCapture, "failed", [0, 0, 0]),
        (Authorized, "authorized", [0, 0, 0]),
        (Canceled, "canceled", [0, 0, 0]),
        (PartialCapture, "captured", [7, 0, 0]),
        (Multicapture, "captured", [10, 0, 0]),
        (BankDebit, "captured", [10, 0, 0]),
        (Refunded, "refunded", [10, 10, 0]),
        (PartialRefunds, "partially_refunded", [10, 5, 0]),
        (FailedRefund, "captured", [10, 0, 0]),
        (DisputeWon, "captured", [10, 0, 0]),
        (DisputeLost, "captured", [10, 0, 10]),
    ] {
        let story = name.story(1, 0);
        let truth = story.truth();
        assert_eq!(truth.status.as_str(), status, "{name:?}");
        let expected = tenths.map(|tenths| story.amount / 10 * tenths);
        assert_eq!(
            [truth.captured, truth.refunded, truth.disputed],
            expected,
            "{name:?}"
        );
    }
}

#[test]
fn random_stories_are_possible_and_reach_every_status_and_currency() {
    let mut statuses = HashSet::new();
    let mut currencies = HashSet::new();
    for story in (0..2000).map(|index| Random.story(7, index)) {
        let truth = story.truth();
        assert!((0..=story.amount).contains(&truth.captured), "{story:?}");
        assert!((0..=truth.captured).contains(&truth.refunded), "{story:?}");
        assert!(story.steps.is_sorted_by_key(|step| step.at), "{story:?}");
        statuses.insert(truth.status);
        currencies.insert(truth.currency);
    }
    assert_eq!(
        (statuses.len(), currencies.len()),
        (7, super::generate::CURRENCIES.len())
    );
}

#[test]
fn a_story_that_is_given_another_date_changes_in_nothing_else() {
    let original = Random.story(7, 0);
    let mut moved = original.clone().ending_at(2_000_000_000);
    assert_eq!(moved.steps.last().unwrap().at, 2_000_000_000);

    let shift = moved.began_at() - original.began_at();
    for step in &mut moved.steps {
        step.at -= shift;
    }
    assert_eq!(moved, original);
}
