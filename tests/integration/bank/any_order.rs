//! The same payouts and statements give the same books, whichever come first.

use futures_util::future::join_all;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use super::{CSV_LAYOUT, csv, gaps, in_bank, matches, settling_app};
use crate::support::bank::{mt940, payout_event};

const PAYOUTS: usize = 16;

#[derive(Clone)]
enum Step {
    Webhooks(Vec<Value>),
    Statement(String),
}

/// Few amounts, so that most payouts have rivals. The statements overlap, and the CSV file has no
/// references.
fn steps(random: &mut StdRng) -> Vec<Step> {
    let mut events = Vec::new();
    let mut entries = Vec::new();
    for number in 0..PAYOUTS {
        let id = format!("po_{number}");
        let amount = *[1000, 1000, 2000, 3000, -500].choose(random).unwrap();
        let day = random.random_range(2..=24);
        events.push(payout_event(&id, "paid", amount, day));

        let text = if random.random_bool(0.5) {
            &id
        } else {
            "STRIPE"
        };
        let booked = amount - i64::from(random.random_bool(0.15));
        entries.push((day + random.random_range(0..=1), booked, text.to_owned()));
        if random.random_bool(0.15) {
            events.push(payout_event(&id, "failed", amount, day));
            entries.push((day + 4, -amount, "RETURN".to_owned()));
        }
    }

    let within = |first, last| {
        let own = entries
            .iter()
            .filter(move |entry| (first..=last).contains(&entry.0));
        own.map(|(day, amount, text)| (*day, *amount, text.as_str()))
    };
    let bare = within(8, 22).map(|(day, amount, _)| (day, amount, "PAYMENT"));
    let mut steps = vec![
        Step::Statement(mt940(1..=16, &Vec::from_iter(within(1, 16)))),
        Step::Statement(mt940(12..=31, &Vec::from_iter(within(12, 31).rev()))),
        Step::Statement(csv(&Vec::from_iter(bare))),
    ];
    events.shuffle(random);
    let halves = events.chunks(events.len().div_ceil(2));
    steps.extend(halves.map(|half| Step::Webhooks(half.to_vec())));
    steps
}

async fn books_after(steps: Vec<Step>) -> (Value, Value, Value, i64) {
    let app = settling_app(CSV_LAYOUT).await;
    for step in steps {
        match step {
            Step::Webhooks(events) => app.pay_out(events).await,
            Step::Statement(text) => _ = app.import(&text).await,
        }
    }
    app.cli(&["audit"]).await.success();

    let entries = "SELECT booked_on, amount, reference, payout_id FROM hookledger.bank_entries ORDER BY 1, 2, 3, 4";
    let entries = app.db.rows(entries).await;
    (
        entries,
        matches(&app).await,
        gaps(&app).await,
        in_bank(&app).await,
    )
}

async fn compare_orders(seed: u64) {
    let mut random = StdRng::seed_from_u64(seed);
    let statements_first = steps(&mut random);
    let payouts_first = Vec::from_iter(statements_first.iter().rev().cloned());
    let mut mixed = statements_first.clone();
    mixed.shuffle(&mut random);

    let books = join_all([statements_first, payouts_first, mixed].map(books_after)).await;

    assert_ne!(books[0].1.as_array().unwrap().len(), 0, "seed {seed}");
    assert_eq!(books[0], books[1], "seed {seed}");
    assert_eq!(books[0], books[2], "seed {seed}");
}

#[tokio::test]
async fn any_order_of_payouts_and_statements_gives_the_same_books() {
    compare_orders(1).await;
}

#[tokio::test]
#[ignore = "waits for the matcher's chore many times"]
async fn so_it_does_for_more_seeds() {
    for seed in 2..=7 {
        compare_orders(seed).await;
    }
}
