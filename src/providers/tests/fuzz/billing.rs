//! Each provider's subscriptions and invoices, mutated, through the translation and the merge.

use super::mutation::mutate;
use super::tally::Tally;
use crate::domain::billing::merged_facts::MergedBilling;
use crate::domain::facts::Facts;
use crate::providers::json::is_usable_id;
use crate::providers::tests::billing::samples::{Sample, stored};
use crate::providers::tests::cases::Case;
use crate::providers::{self, Translated};

/// Mutations of each sample's event, and of its answer.
const CASES: u64 = 300;

#[test]
fn no_billing_body_panics_or_gives_what_cannot_be_stored() {
    for sample in Sample::all() {
        let provider = providers::named(sample.provider).unwrap();
        let event = sample.event().to_string().into_bytes();
        let lookup = sample.lookup().to_string().into_bytes();
        let mut tally = Tally::default();
        let mut merged = MergedBilling::default();

        for case in Case::all(CASES) {
            let mut rng = case.rng();
            let of_event = providers::translate_event(provider, &stored(&mutate(&mut rng, &event)));
            let of_lookup =
                providers::translate_lookup(provider, &stored(&mutate(&mut rng, &lookup)));

            for translated in [of_event, of_lookup] {
                tally.count_honest(&sample.translated());
                tally.count_mutated(&translated);
                check_and_merge(&mut merged, translated, case);
            }
        }
        tally.assert_floors();
    }
}

fn check_and_merge(merged: &mut MergedBilling, translated: Translated, case: Case) {
    let Some(facts) = translated.ok().and_then(|meaning| meaning.into_facts()) else {
        return;
    };
    assert!(facts.names().all(is_usable_id), "{case}");

    let json = serde_json::to_string(&facts).unwrap();
    assert_eq!(Facts::from_json(&json).unwrap(), facts, "{case}");
    assert!(!json.contains("\\u0000"), "Postgres refuses NUL: {case}");

    for billing in facts.of_billing() {
        merged.merge(billing);
        // These only have to return.
        merged.doubts();
        merged.overdue_at();
    }
}
