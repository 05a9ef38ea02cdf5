//! Random stories against the stand-ins' truth: in any order, the events end in the truth or in a
//! doubt, and a look-up restores the truth.

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};

use super::asking::answers_about;
use super::cases::{Case, for_each_dialect};
use super::replay::{Ending, play};
use super::translating::{
    assert_survives_storing, facts_in, meaning_of_lookup, meanings_of_webhooks, stored_lookup,
};
use crate::domain::payment::event_facts::EventFacts;
use crate::providers::Meaning;
use crate::testkit::provider::stripe::ApiVersion;
use crate::testkit::provider::{Action, Dialect, RenderedStory, Story};

/// The shares of the webhooks that are lost before a look-up has to make up for them.
const SHARES_LOST: [f64; 3] = [0.0, 0.3, 1.0];
/// How many random orders of the webhooks are compared with their own.
const ORDERS_TRIED: usize = 3;

#[test]
fn at_stripe_any_order_ends_in_the_truth_or_a_doubt_and_a_look_up_restores_the_truth() {
    let mut count = 0;
    let mut in_doubt = 0;
    for case in Case::all(600) {
        let mut rng = case.rng();
        let version = *ApiVersion::ALL.choose(&mut rng).unwrap();
        let mut trial = Trial::new(Dialect::Stripe(version), case, rng);

        count += 1;
        if trial.run() == Webhooks::LeaveADoubt {
            in_doubt += 1;
            // Only a refund that fails can hide money from a complete set of events.
            let mut actions = trial.story.steps.iter().map(|step| &step.action);
            let has_failed_refund = actions.any(|action| matches!(action, Action::FailRefund(_)));
            assert!(has_failed_refund, "{}", trial.context);
        }

        trial.check_mixed_stripe_versions(version);
    }
    assert!(
        in_doubt > 0 && in_doubt < count / 5,
        "doubts should be reached, and be the exception"
    );
}

#[test]
fn elsewhere_any_order_ends_in_the_truth_or_a_doubt_and_a_look_up_restores_the_truth() {
    let others = Dialect::ALL
        .into_iter()
        .filter(|dialect| !matches!(dialect, Dialect::Stripe(_)));

    for_each_dialect(others, |dialect| {
        let mut count = 0;
        let mut in_doubt = 0;
        for case in Case::all(250) {
            count += 1;
            if Trial::new(dialect, case, case.rng()).run() == Webhooks::LeaveADoubt {
                in_doubt += 1;
            }
        }
        assert!(in_doubt < count / 2, "{in_doubt} doubts are no exception");
    });
}

/// What a story's webhooks do without a look-up.
#[derive(PartialEq)]
enum Webhooks {
    LeaveADoubt,
    LeaveNoDoubt,
}

/// One random story at one provider.
struct Trial {
    dialect: Dialect,
    story: Story,
    rendered: RenderedStory,
    rng: StdRng,
    /// What a failure has to say so that it can be repeated.
    context: String,
}

impl Trial {
    fn new(dialect: Dialect, case: Case, rng: StdRng) -> Self {
        let story = case.story(dialect);
        Self {
            dialect,
            rendered: dialect.render(&story),
            rng,
            context: format!(
                "{case}, {dialect:?}, {story:?}, in truth {:?}",
                story.truth()
            ),
            story,
        }
    }

    fn run(&mut self) -> Webhooks {
        if self.story.moves_no_money() {
            self.check_that_nothing_is_booked();
            return Webhooks::LeaveNoDoubt;
        }

        let from_webhooks = facts_from_webhooks(self.dialect, &self.rendered);
        self.check_with_lookups(&from_webhooks);
        self.check_without_lookups(&from_webhooks)
    }

    fn check_that_nothing_is_booked(&mut self) {
        let proven: Vec<EventFacts> = meanings_of_webhooks(self.dialect, &self.rendered)
            .into_iter()
            .filter_map(|meaning| meaning.unwrap().event_facts().cloned())
            .collect();
        if proven.is_empty() {
            return;
        }

        let ending = self.play_scrambled(proven.iter().collect());
        self.expect(ending.amounts() == [0, 0, 0], "no money", &ending);
        self.expect(!ending.is_waiting, "nothing waiting", &ending);
    }

    /// However many webhooks are lost, asking the provider leads to the truth.
    fn check_with_lookups(&mut self, from_webhooks: &[EventFacts]) {
        let from_lookups = self.facts_from_lookups();
        if from_lookups.is_empty() {
            return;
        }

        for share_lost in SHARES_LOST {
            let mut arrived = Vec::new();
            for event_facts in from_webhooks {
                if !self.rng.random_bool(share_lost) {
                    arrived.push(event_facts);
                }
            }
            arrived.extend(&from_lookups);
            let ending = self.play_scrambled(arrived);

            let is_as_expected = if self.story.stays_in_doubt() {
                !ending.doubts.is_empty()
            } else {
                self.is_true(&ending) && ending.doubts.is_empty()
            };
            let expected = format!("what a look-up shows, with {share_lost} lost");
            self.expect(is_as_expected && !ending.is_waiting, &expected, &ending);
        }
    }

    /// The webhooks end the same in any order: in the truth, a doubt, or a call for a look-up.
    fn check_without_lookups(&mut self, from_webhooks: &[EventFacts]) -> Webhooks {
        if from_webhooks.is_empty() {
            return Webhooks::LeaveNoDoubt;
        }

        let in_order: Vec<&EventFacts> = from_webhooks.iter().collect();
        let ending = play([&in_order[..]]);
        for _ in 0..ORDERS_TRIED {
            let scrambled = self.play_scrambled(in_order.clone());
            assert_eq!(scrambled, ending, "{}", self.context);
        }
        self.expect(!ending.is_waiting, "nothing waiting", &ending);

        let is_stripe = matches!(self.dialect, Dialect::Stripe(_));
        if ending.state.amounts.captured > 0 || is_stripe {
            let has_reference = ending.state.reference.as_ref() == Some(&self.story.reference);
            self.expect(has_reference, "the order's reference", &ending);
        }

        if !ending.doubts.is_empty() {
            return Webhooks::LeaveADoubt;
        }
        let asks_for_lookup = meanings_of_webhooks(self.dialect, &self.rendered)
            .iter()
            .any(|meaning| matches!(meaning, Ok(Meaning::NeedsLookup(_))));
        self.expect(
            self.is_true(&ending) || asks_for_lookup,
            "the truth",
            &ending,
        );
        Webhooks::LeaveNoDoubt
    }

    /// An endpoint that changes its version midway has some events in each shape.
    fn check_mixed_stripe_versions(&mut self, own_version: ApiVersion) {
        let before_basil = &ApiVersion::ALL[..4];
        let other_dialect = Dialect::Stripe(*before_basil.choose(&mut self.rng).unwrap());
        let in_own_shape = facts_from_webhooks(self.dialect, &self.rendered);
        let in_other_shape = facts_from_webhooks(other_dialect, &other_dialect.render(&self.story));

        let mut mixed: Vec<&EventFacts> = in_own_shape.iter().collect();
        for event_facts in &in_other_shape {
            if own_version < ApiVersion::Basil && self.rng.random_bool(0.5) {
                mixed.push(event_facts);
            }
        }

        let ending = self.play_scrambled(mixed);
        let is_true_or_in_doubt = self.is_true(&ending) || !ending.doubts.is_empty();
        self.expect(
            is_true_or_in_doubt,
            "the truth or a doubt in mixed versions",
            &ending,
        );
    }

    fn facts_from_lookups(&self) -> Vec<EventFacts> {
        let mut all_facts = Vec::new();
        for answers in answers_about(self.dialect, &self.story, &self.rendered) {
            let meaning = meaning_of_lookup(self.dialect, &stored_lookup(&answers));
            let Ok(Meaning::Facts(event_facts)) = meaning else {
                panic!("{meaning:?} from {answers}")
            };
            assert_survives_storing(&event_facts);
            all_facts.push(event_facts);
        }
        all_facts
    }

    /// Repeats some of the events, shuffles them all, and applies them in batches of a random size.
    fn play_scrambled(&mut self, mut events: Vec<&EventFacts>) -> Ending {
        let repeat_count = self.rng.random_range(0..3);
        let repeats: Vec<&EventFacts> = (0..repeat_count)
            .filter_map(|_| events.choose(&mut self.rng).copied())
            .collect();
        events.extend(repeats);
        events.shuffle(&mut self.rng);

        let batch_size = self.rng.random_range(1..=events.len());
        play(events.chunks(batch_size))
    }

    /// Whether the ending is what the stand-in knows to have happened.
    fn is_true(&self, ending: &Ending) -> bool {
        let truth = self.story.truth();
        let happened = |action| self.story.steps.iter().any(|step| step.action == action);

        let status_fits = match (truth.status.as_str(), ending.state.status.into_str()) {
            // No event says that a pending debit came after a decline.
            ("pending", "failed") => happened(Action::Decline),
            // A deposit that was reversed can be made again.
            ("failed", "pending") => happened(Action::FailCapture),
            (theirs, ours) => theirs == ours,
        };
        let currency = ending.state.currency;
        let currency_fits = currency.is_none_or(|currency| currency.code() == truth.currency);
        let amounts_fit = ending.amounts() == [truth.captured, truth.refunded, truth.disputed];
        status_fits && currency_fits && amounts_fit
    }

    #[track_caller]
    fn expect(&self, holds: bool, expected: &str, ending: &Ending) {
        assert!(
            holds,
            "expected {expected}, but got {ending:?} for {}",
            self.context
        );
    }
}

/// Without the facts of a hold that the provider keeps as a payment of its own.
fn facts_from_webhooks(dialect: Dialect, rendered: &RenderedStory) -> Vec<EventFacts> {
    rendered
        .webhooks
        .iter()
        .flat_map(|webhook| facts_in(dialect, &webhook.body))
        .filter(|event_facts| Some(&event_facts.payment) != rendered.hold_id.as_ref())
        .collect()
}
