//! Random stories against the test provider's truth. `HOOKLEDGER_CASES` and `HOOKLEDGER_SEED` widen the search.

use chrono::Duration;
use futures_util::FutureExt;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

use super::{End, RECEIVED_AT, as_stored, play, proofs, provider, setting, stored};
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::failure::{Failure, Reason};
use crate::domain::payment::event_facts::EventFacts;
use crate::domain::secret::Secret;
use crate::providers::api::{
    Answers, ApiFuture, ApiSession, Fetch, ListQuery, LookupTarget, Request, lookup_body,
};
use crate::providers::csv_file::ReadOptions;
use crate::providers::report::{PaymentRow, StoredRows};
use crate::providers::{Meaning, Provider, translate_lookup};
use crate::testkit::provider::api::{Call, ReadApi};
use crate::testkit::provider::stripe::ApiVersion;
use crate::testkit::provider::{Action, Dialect, Story, StoryName, Told};

struct InMemory(ReadApi, Dialect);

impl Fetch for InMemory {
    fn fetch(&self, request: Request) -> ApiFuture<'_, Vec<u8>> {
        let header = |name| {
            request
                .headers
                .iter()
                .find(|(key, _)| *key == name)
                .map(|(_, value)| value.expose().to_owned())
        };
        let root = if matches!(self.1, Dialect::Stripe(_)) {
            String::new()
        } else {
            format!("/{}", self.1.name())
        };
        let (status, body) = self.0.answer(&Call {
            path: format!("{root}/{}", request.path.join("/")),
            query: request.query.clone(),
            account: header("stripe-account"),
            version: header("stripe-version"),
        });
        let answer = match status.as_u16() {
            200 => Ok(body.to_string().into()),
            404 => Err(Failure::Permanent(Reason::NotFound, body.to_string())),
            _ => Err(Failure::Transient(body.to_string())),
        };
        std::future::ready(answer).boxed()
    }
}

/// What the inbox would hold of a report about one payment.
fn stored_rows(provider: &dyn Provider, report: &str) -> Option<Answers> {
    let options = ReadOptions::default();
    let mut payment = String::new();
    let mut rows = Vec::new();
    let mut keep = |row: PaymentRow| {
        payment = row.payment;
        rows.push(serde_json::value::to_raw_value(&row.cells)?);
        Ok(())
    };
    let overview =
        provider.report_reader().unwrap()(&mut report.as_bytes(), &options, &mut keep).unwrap();
    let stored = StoredRows {
        payment,
        options,
        is_untouched: overview.is_untouched,
        rows,
    };
    (overview.rows_kept > 0).then(|| stored.into_part().answers)
}

/// All that the provider says of the payment when it is asked, or in its report.
fn ask(dialect: Dialect, story: &Story, told: &Told) -> Vec<EventFacts> {
    let provider = provider(dialect);
    let answers: Vec<Answers> = if let Some(api) = provider.api() {
        let fetch = &InMemory(ReadApi::new(&[]), dialect);
        fetch.0.record(story, dialect);
        fetch.0.limit_pages(2);
        let (key, token, sub_account) = (
            &Secret::new(""),
            &Default::default(),
            told.sub_account.as_deref(),
        );
        let session = ApiSession {
            fetch,
            key,
            token,
            sub_account,
            mode: Mode::Test,
            stores: &[],
        };
        let mut subjects = vec![LookupTarget::payment(&told.payment_id)];
        // What cannot be listed by payment is asked for one object at a time.
        let meanings = told
            .webhooks
            .iter()
            .flat_map(|webhook| super::meanings(dialect, &webhook.body));
        subjects.extend(meanings.filter_map(|meaning| match meaning {
            Ok(Meaning::Unconfirmed(event_facts, subject))
                if event_facts.payment == told.payment_id =>
            {
                Some(subject)
            }
            _ => None,
        }));
        let mut answers: Vec<_> = subjects
            .iter()
            .map(|subject| {
                api.look_up(&session, subject)
                    .now_or_never()
                    .unwrap()
                    .unwrap()
            })
            .collect();
        let since = Timestamp::from_timestamp(story.steps[0].at, 0).unwrap();
        for listing in api.listings().iter().filter(|_| !api.unlisted().is_empty()) {
            let mut after = None;
            loop {
                let until = since + Duration::days(400);
                let query = ListQuery {
                    listing,
                    since,
                    until,
                    after: after.as_deref(),
                };
                let page = api.list(&session, &query).now_or_never().unwrap().unwrap();
                answers.extend(page.parts.into_iter().map(|part| part.answers));
                after = page.next;
                if after.is_none() {
                    break;
                }
            }
        }
        answers
    } else {
        let report = dialect.report([story.clone()].into_iter()).unwrap();
        Vec::from_iter(stored_rows(provider, &report))
    };
    let proof = |answers| {
        let body = lookup_body(RECEIVED_AT + Duration::microseconds(1_234_567), answers);
        match translate_lookup(provider, &stored(dialect, &body)) {
            Ok(Meaning::Facts(event_facts)) => as_stored(event_facts),
            other => panic!("{other:?} from {answers}"),
        }
    };
    answers.iter().map(proof).collect()
}

fn webhook_proofs(dialect: Dialect, told: &Told) -> Vec<EventFacts> {
    let all = told
        .webhooks
        .iter()
        .flat_map(|webhook| proofs(dialect, &webhook.body));
    all.filter(|event_facts| Some(&event_facts.payment) != told.hold_id.as_ref())
        .collect()
}

/// Shuffles the events, repeats some, and cuts them into batches.
fn scramble(dice: &mut StdRng, events: &[&EventFacts]) -> End {
    let mut events = events.to_vec();
    let repeats: Vec<_> = (0..dice.random_range(0..3))
        .filter_map(|_| events.choose(dice).copied())
        .collect();
    events.extend(repeats);
    events.shuffle(dice);
    play(events.chunks(dice.random_range(1..=events.len())))
}

fn is_true(End { state, .. }: &End, story: &Story) -> bool {
    let truth = story.truth();
    let happened = |action| story.steps.iter().any(|step| step.action == action);
    let status_fits = match (truth.status.as_str(), state.status.into_str()) {
        // No event says that a pending debit came after a decline.
        ("pending", "failed") => happened(Action::Decline),
        // A deposit that was reversed can be made again.
        ("failed", "pending") => happened(Action::FailCapture),
        (theirs, ours) => theirs == ours,
    };
    let ours = (
        state.amounts.captured,
        state.amounts.refunded,
        state.amounts.disputed,
    );
    status_fits
        && state
            .currency
            .is_none_or(|currency| currency.code() == truth.currency)
        && ours == (truth.captured, truth.refunded, truth.disputed)
}

/// Returns whether the webhooks alone left a doubt.
fn check(dialect: Dialect, story: &Story, dice: &mut StdRng, context: &str) -> bool {
    let told = dialect.tell(story);
    if story.moves_no_money() {
        let meanings = told
            .webhooks
            .iter()
            .flat_map(|webhook| super::meanings(dialect, &webhook.body));
        let proofs: Vec<EventFacts> = meanings
            .filter_map(|meaning| meaning.unwrap().event_facts().cloned())
            .collect();
        if !proofs.is_empty() {
            let end = scramble(dice, &Vec::from_iter(&proofs));
            assert!(
                end.state.amounts == Default::default() && !end.waiting,
                "{end:?} for {context}"
            );
        }
        return false;
    }
    let all = webhook_proofs(dialect, &told);
    let all: Vec<&EventFacts> = all.iter().collect();

    let answers = ask(dialect, story, &told);
    for lost in [0.0, 0.3, 1.0].into_iter().filter(|_| !answers.is_empty()) {
        let mut events: Vec<_> = all
            .iter()
            .copied()
            .filter(|_| !dice.random_bool(lost))
            .collect();
        events.extend(&answers);
        let end = scramble(dice, &events);
        let is_as_expected = match story.stays_in_doubt() {
            true => !end.doubts.is_empty(),
            false => is_true(&end, story) && end.doubts.is_empty(),
        };
        assert!(
            is_as_expected && !end.waiting,
            "{end:?} with {lost} lost for {context}"
        );
    }
    if all.is_empty() {
        return false;
    }

    let end = play([&all[..]]);
    for _ in 0..3 {
        assert_eq!(scramble(dice, &all), end, "{context}");
    }
    assert!(!end.waiting, "{context}");
    let is_named = end.state.amounts.captured > 0 || matches!(dialect, Dialect::Stripe(_));
    assert!(
        !is_named || end.state.reference.as_ref() == Some(&story.reference),
        "{end:?} for {context}"
    );
    let mut meanings = told
        .webhooks
        .iter()
        .flat_map(|webhook| super::meanings(dialect, &webhook.body));
    let asks = meanings.any(|meaning| matches!(meaning, Ok(Meaning::NeedsLookup(_))));
    assert!(
        is_true(&end, story) || !end.doubts.is_empty() || asks,
        "{end:?} for {context}"
    );
    !end.doubts.is_empty()
}

fn cases(default: u64) -> impl Iterator<Item = (u64, u32, StdRng)> {
    let seed = setting("HOOKLEDGER_SEED", 1);
    (0..setting("HOOKLEDGER_CASES", default))
        .map(move |case| (seed, case as u32, StdRng::seed_from_u64(seed << 32 | case)))
}

#[test]
fn at_stripe_any_order_ends_in_the_truth_or_a_doubt_and_a_look_up_restores_the_truth() {
    let (mut count, mut in_doubt) = (0, 0);
    for (seed, case, mut dice) in cases(600) {
        let dice = &mut dice;
        let version = *ApiVersion::ALL.choose(dice).unwrap();
        let story = Dialect::Stripe(version)
            .story(StoryName::Random, seed, case)
            .unwrap();
        let context = format!("seed {seed}, case {case}, {version:?}, {story:?}");
        let doubted = check(Dialect::Stripe(version), &story, dice, &context);
        // Only a refund that fails can hide money from a complete set of events.
        assert!(
            !doubted
                || story
                    .steps
                    .iter()
                    .any(|step| matches!(step.action, Action::FailRefund(_))),
            "{context}"
        );
        (count, in_doubt) = (count + 1, in_doubt + u64::from(doubted));

        // An endpoint that changes its version midway has some events in each shape.
        let shaped = |version| {
            webhook_proofs(
                Dialect::Stripe(version),
                &Dialect::Stripe(version).tell(&story),
            )
        };
        let (own, other) = (
            shaped(version),
            shaped(*ApiVersion::ALL[..4].choose(dice).unwrap()),
        );
        let reshaped = other
            .iter()
            .filter(|_| version < ApiVersion::Basil && dice.random_bool(0.5));
        let both: Vec<_> = own.iter().chain(reshaped).collect();
        let mixed = scramble(dice, &both);
        assert!(
            is_true(&mixed, &story) || !mixed.doubts.is_empty(),
            "{mixed:?} in mixed versions for {context}"
        );
    }
    assert!(
        in_doubt > 0 && in_doubt < count / 5,
        "doubts should be reached, and be the exception"
    );
}

fn holds_at(dialect: Dialect) {
    let (mut count, mut in_doubt) = (0, 0);
    for (seed, case, mut dice) in cases(250) {
        let story = dialect.story(StoryName::Random, seed, case).unwrap();
        let doubted = check(
            dialect,
            &story,
            &mut dice,
            &format!("seed {seed}, case {case}, {story:?}"),
        );
        (count, in_doubt) = (count + 1, in_doubt + u64::from(doubted));
    }
    assert!(in_doubt < count / 2, "{in_doubt} doubts are no exception");
}

macro_rules! the_same_at {
    ($($name:ident: $dialect:expr,)*) => {$(
        #[test]
        fn $name() {
            holds_at($dialect);
        }
    )*};
}

the_same_at! {
    at_toss: Dialect::Toss,
    at_portone: Dialect::PortOne,
    at_adyen_with_automatic_capture: Dialect::Adyen { automatic_capture: true },
    at_adyen_with_manual_capture: Dialect::Adyen { automatic_capture: false },
    at_paypal: Dialect::PayPal,
    at_square: Dialect::Square,
    at_razorpay: Dialect::Razorpay,
    at_paddle: Dialect::Paddle,
}
