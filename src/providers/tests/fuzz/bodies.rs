//! Every stand-in's webhooks and answers, mutated, through the translation and the merge.

use itertools::Itertools;
use rand::rngs::StdRng;
use serde_json::Value;

use super::mutation::mutate;
use super::tally::Tally;
use crate::domain::payment::doubt::doubts;
use crate::domain::payment::{Payment, same_currency};
use crate::providers::json::is_usable_id;
use crate::providers::tests::asking::answers_about;
use crate::providers::tests::cases::{Case, for_each_dialect};
use crate::providers::tests::translating::{
    assert_survives_storing, envelopes, meaning_of_lookup, meanings, stored_lookup,
};
use crate::providers::{Envelope, Meaning, Translated};
use crate::testkit::provider::Dialect;
use crate::testkit::provider::stripe::ApiVersion;

/// Stories for each stand-in.
const CASES: u64 = 120;
/// For every 100 stories, so many mutated bodies must be merged into their payment.
const LEAST_MERGES_IN_100_CASES: u64 = 25;

#[test]
fn no_body_panics_or_gives_what_cannot_be_stored_and_booked() {
    let stripe_versions = ApiVersion::ALL.map(Dialect::Stripe);
    let dialects = Dialect::ALL.into_iter().chain(stripe_versions);
    let distinct = dialects.unique_by(|dialect| format!("{dialect:?}"));

    for_each_dialect(distinct, |dialect| {
        let mut fuzzer = Fuzzer::new(dialect);
        for case in Case::all(CASES) {
            fuzzer.run(case);
        }
        fuzzer.assert_floors();
    });
}

/// One stand-in's run, and how far it has got.
struct Fuzzer {
    dialect: Dialect,
    webhooks: Tally,
    answers: Tally,
    cases: u64,
    merges: u64,
}

impl Fuzzer {
    fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            webhooks: Tally::default(),
            answers: Tally::default(),
            cases: 0,
            merges: 0,
        }
    }

    fn run(&mut self, case: Case) {
        let mut rng = case.rng();
        let story = case.story(self.dialect);
        let rendered = self.dialect.render(&story);

        let mut translations = Vec::new();
        for webhook in &rendered.webhooks {
            translations.extend(self.translate_webhook(&webhook.body, &mut rng, case));
        }
        // A sale that moves no money is never asked about.
        if !story.moves_no_money() {
            for answers in answers_about(self.dialect, &story, &rendered) {
                translations.push(self.translate_lookup(&stored_lookup(&answers), &mut rng));
            }
        }

        let mut payment = Payment::default();
        for translated in translations {
            self.merge(&mut payment, translated, case);
        }
        self.cases += 1;
    }

    fn translate_webhook(
        &mut self,
        honest: &[u8],
        rng: &mut StdRng,
        case: Case,
    ) -> Vec<Translated> {
        for translated in meanings(self.dialect, honest) {
            self.webhooks.count_honest(&translated);
        }

        let mutated = mutate(rng, honest);
        self.check_envelope(&mutated, case);
        let translations = meanings(self.dialect, &mutated);
        for translated in &translations {
            self.webhooks.count_mutated(translated);
        }
        translations
    }

    fn translate_lookup(&mut self, honest: &[u8], rng: &mut StdRng) -> Translated {
        self.answers
            .count_honest(&meaning_of_lookup(self.dialect, honest));

        let translated = meaning_of_lookup(self.dialect, &mutate(rng, honest));
        self.answers.count_mutated(&translated);
        translated
    }

    /// Any body gets a usable ID. At Stripe, printing it in another way keeps its content hash.
    fn check_envelope(&self, body: &[u8], case: Case) {
        let envelope = envelopes(self.dialect, body).remove(0);
        assert!(is_usable_id(&envelope.event_id), "{case}");

        let is_stripe = matches!(self.dialect, Dialect::Stripe(_));
        if !is_stripe
            || Envelope::was_unreadable(&envelope.event_id, envelope.event_type.as_deref())
        {
            return;
        }
        if let Ok(json) = serde_json::from_slice::<Value>(body) {
            let reprinted = envelopes(self.dialect, format!("{json:#}").as_bytes());
            assert_eq!(reprinted[0].content_hash, envelope.content_hash, "{case}");
        }
    }

    /// Whatever facts come out can be stored, and leave the payment with amounts that make sense.
    fn merge(&mut self, payment: &mut Payment, translated: Translated, case: Case) {
        let Ok(Meaning::Facts(event_facts) | Meaning::Unconfirmed(event_facts, _)) = translated
        else {
            return;
        };
        assert!(event_facts.names().all(is_usable_id), "{case}");
        // The booking refuses a second currency.
        if same_currency(payment.record.facts.currency, event_facts.currency).is_err() {
            return;
        }

        assert_survives_storing(&event_facts);
        payment.merge(&event_facts, 0);
        // This only has to return.
        doubts(&payment.record.facts);

        let amounts = payment.state.amounts;
        assert!((0..=amounts.captured).contains(&amounts.refunded), "{case}");
        assert!(amounts.disputed >= 0, "{case}");
        self.merges += 1;
    }

    fn assert_floors(&self) {
        // Shown with `--nocapture`, and with a failure.
        println!(
            "{:?}: {} merges\n  webhooks: {:?}\n  answers: {:?}",
            self.dialect, self.merges, self.webhooks, self.answers
        );
        self.webhooks.assert_floors();
        let can_be_asked = self.dialect.api_prefix().is_some() || self.dialect.has_report();
        if can_be_asked {
            self.answers.assert_floors();
        }
        assert!(
            self.merges * 100 >= self.cases * LEAST_MERGES_IN_100_CASES,
            "the mutations should reach the merge"
        );
    }
}
