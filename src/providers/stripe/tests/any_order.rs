//! Random stories against the test provider's truth. `HOOKLEDGER_CASES` and `HOOKLEDGER_SEED` widen the search.

use chrono::Duration;
use futures_util::FutureExt;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

use super::{End, RECEIVED_AT, Stripe, evidence, play, setting, stored};
use crate::domain::account::Mode;
use crate::domain::evidence::Evidence;
use crate::domain::failure::Failure;
use crate::domain::secret::Secret;
use crate::providers::Meaning;
use crate::providers::api::{
    Answering, Fetch, ReadApi as _, Request, Session, Subject, lookup_body, translate_lookup,
};
use crate::test_provider::stripe::api::{Call, ReadApi};
use crate::test_provider::stripe::{ApiVersion, render};
use crate::test_provider::{Action, Story, StoryName};

impl Fetch for ReadApi {
    fn get(&self, request: Request) -> Answering<'_, Vec<u8>> {
        let header = |name| {
            request.headers.iter().find(|(key, _)| *key == name).map(|(_, value)| value.expose().to_owned())
        };
        let (status, body) = self.answer(&Call {
            path: format!("/{}", request.path.join("/")),
            query: request.query.iter().map(|(name, value)| ((*name).to_owned(), value.clone())).collect(),
            account: header("stripe-account"),
            version: header("stripe-version"),
        });
        let answer = if status.is_success() {
            Ok(body.to_string().into())
        } else {
            Err(Failure::Transient(body.to_string()))
        };
        std::future::ready(answer).boxed()
    }
}

fn look_up(story: &Story, version: ApiVersion, payment: &str, sub_account: Option<&str>) -> Evidence {
    let api = ReadApi::new("");
    api.record(story, version);
    api.limit_pages(2);
    let session = Session { fetch: &api, key: &Secret::new(""), sub_account, mode: Mode::Test };
    let answers = Stripe.look_up(&session, &Subject::payment(payment)).now_or_never().unwrap().unwrap();
    match translate_lookup(
        &Stripe,
        &stored(&lookup_body(RECEIVED_AT + Duration::microseconds(1_234_567), &answers)),
    ) {
        Ok(Meaning::Proves(evidence)) => super::as_stored(evidence),
        other => panic!("{other:?}"),
    }
}

/// Shuffles the events, repeats some, and cuts them into batches.
fn scramble(dice: &mut StdRng, events: &[&Evidence]) -> End {
    let mut events = events.to_vec();
    let repeats: Vec<_> = (0..dice.random_range(0..3)).filter_map(|_| events.choose(dice).copied()).collect();
    events.extend(repeats);
    events.shuffle(dice);
    play(events.chunks(dice.random_range(1..=events.len())))
}

fn is_true(End { state, .. }: &End, story: &Story) -> bool {
    let truth = story.truth();
    // Stripe's events do not say that a pending debit came after a decline.
    let declined = story.steps.iter().any(|step| step.action == Action::Decline);
    let status =
        if truth.status.as_str() == "pending" && declined { "failed" } else { truth.status.as_str() };
    let ours = (
        state.status.as_str(),
        state.currency.unwrap().code(),
        state.amounts.captured,
        state.amounts.refunded,
    );
    ours == (status, truth.currency, truth.captured, truth.refunded)
        && state.amounts.disputed == truth.disputed
}

#[test]
fn any_order_ends_in_the_truth_or_a_doubt_and_a_look_up_restores_the_truth() {
    let (cases, seed) = (setting("HOOKLEDGER_CASES", 600), setting("HOOKLEDGER_SEED", 1));
    let (mut in_doubt, mut wrong) = (0, 0);
    for case in 0..cases {
        let dice = &mut StdRng::seed_from_u64(seed << 32 | case);
        let (story, version) =
            (StoryName::Random.story(seed, case as u32), *ApiVersion::ALL.choose(dice).unwrap());
        let context = format!("seed {seed}, case {case}, {version:?}, {story:?}");
        let rendered = render(&story, version);
        let all: Vec<Evidence> = rendered.events.iter().map(|event| evidence(&event.body)).collect();
        let all: Vec<&Evidence> = all.iter().collect();

        let end = play([&all[..]]);
        for _ in 0..3 {
            assert_eq!(scramble(dice, &all), end, "{context}");
        }
        assert!(!end.waiting, "{context}");
        assert_eq!(end.state.reference.as_ref(), Some(&story.reference), "{context}");
        assert!(is_true(&end, &story) || !end.doubts.is_empty(), "{end:?} for {context}");
        // Only a refund that fails can hide money from a complete set of events.
        let hides = story.steps.iter().any(|step| matches!(step.action, Action::FailRefund(_)));
        assert!(hides || end.doubts.is_empty(), "{end:?} for {context}");
        in_doubt += u64::from(!end.doubts.is_empty());
        wrong += u64::from(!is_true(&end, &story));

        // An endpoint that changes its version midway has some events in each shape.
        let other = render(&story, *ApiVersion::ALL[..4].choose(dice).unwrap()).events;
        let reshaped: Vec<Evidence> = other
            .iter()
            .filter(|_| version < ApiVersion::Basil && dice.random_bool(0.5))
            .map(|e| evidence(&e.body))
            .collect();
        let mixed = scramble(dice, &[all.clone(), reshaped.iter().collect()].concat());
        assert!(
            is_true(&mixed, &story) || !mixed.doubts.is_empty(),
            "{mixed:?} in mixed versions for {context}"
        );

        let answer = look_up(&story, version, &rendered.payment_id, rendered.sub_account.as_deref());
        for lost in [0.0, 0.3, 1.0] {
            let mut events: Vec<_> = all.iter().copied().filter(|_| !dice.random_bool(lost)).collect();
            events.push(&answer);
            let end = scramble(dice, &events);
            assert!(
                is_true(&end, &story) && end.doubts.is_empty() && !end.waiting,
                "{end:?} with {lost} lost for {context}"
            );
        }
    }
    println!("{cases} cases: {in_doubt} in doubt before the look-up, of which {wrong} had the wrong money");
    assert!(in_doubt > 0 && in_doubt < cases / 5, "doubts should be reached, and be the exception");
}
