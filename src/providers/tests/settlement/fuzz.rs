//! Damaged pages and reports. Each is read or refused, and what is read can be stored and posted.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::value::to_raw_value;
use serde_json::{Value, json};

use super::reading::{Books, assert_survives_storing};
use super::{adyen, paddle, paypal, razorpay, square, toss};
use crate::domain::settlement::journal::{LedgerAccount, postings_of_line};
use crate::domain::settlement::line::Line;
use crate::providers::Meaning;
use crate::providers::csv_file::ReadOptions;
use crate::providers::tests::fuzz::mutation::damage;

const ROUNDS: usize = 600;

const ODD_TEXTS: [&str; 14] = [
    "",
    "\0",
    "0",
    "-0.001",
    "1,234",
    "1e400",
    "9999999999999.99",
    "-9999999999999.99",
    "JPY",
    "KWD",
    "+262142-12-31T23:59:59Z",
    "9999-12-31T23:59:59Z",
    "-0001-01-01",
    "batch 99999999999999999999",
];

fn odd_value(rng: &mut StdRng) -> Value {
    let others = json!([
        null,
        true,
        0,
        -1,
        1.5,
        999_999_999_999_999_i64,
        i64::MAX,
        i64::MIN,
        [],
        {}
    ]);
    if rng.random_bool(0.5) {
        return json!(ODD_TEXTS.choose(rng));
    }
    others.as_array().unwrap().choose(rng).unwrap().clone()
}

/// Replaces some value within the JSON, mostly a deep one.
fn spoil(rng: &mut StdRng, value: &mut Value) {
    let mut inner: Vec<&mut Value> = match value {
        Value::Object(fields) => fields.values_mut().collect(),
        Value::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    inner.retain(|value| **value != json!([]));
    if inner.is_empty() || rng.random_bool(0.03) {
        *value = odd_value(rng);
    } else {
        let index = rng.random_range(0..inner.len());
        spoil(rng, inner[index]);
    }
}

fn assert_moves_the_funds_by_its_net(line: &Line) {
    let postings = postings_of_line(line);
    let into_funds = postings
        .iter()
        .filter(|of| of.debit == LedgerAccount::ProviderFunds);
    assert_eq!(into_funds.map(|of| of.amount).sum::<i64>(), line.net);
}

/// A converted charge that was captured in part, a fee, a payout and the balance.
fn of_stripe() -> Books {
    let charge = json!({
        "id": "txn_1", "type": "charge", "reporting_category": "charge", "created": 1_767_225_600,
        "currency": "usd", "amount": 4400, "fee": 150, "net": 4250, "exchange_rate": 1.1,
        "fee_details": [{ "type": "stripe_fee", "amount": 130 }, { "type": "tax", "amount": 20 }],
        "source": {
            "id": "ch_1", "object": "charge", "payment_intent": "pi_1", "currency": "eur",
            "amount": 10_000, "amount_captured": 4000,
        },
    });
    let fee = json!({
        "id": "txn_2", "type": "stripe_fee", "reporting_category": "fee", "created": 1_767_225_600,
        "currency": "usd", "amount": -200, "fee": 0, "net": -200,
    });
    let payout = json!({
        "id": "po_1", "status": "paid", "currency": "usd", "amount": 4050, "created": 1_767_225_600,
        "arrival_date": 1_767_225_600, "trace_id": { "value": "TRACE1" },
    });
    let balance = json!({ "available": [{ "currency": "usd", "amount": 4050 }], "pending": [] });

    let mut books = Books::of("stripe");
    for page in [
        json!({ "at": 1_767_225_600, "balance": balance, "newer_lines": [fee] }),
        json!({ "of_payout": "po_1", "balance_transactions": [charge, fee] }),
        json!({ "payouts": [payout] }),
    ] {
        books.page(&to_raw_value(&page).unwrap());
    }
    books
}

#[test]
fn a_damaged_page_is_read_or_fails() {
    let mut rng = StdRng::seed_from_u64(1);
    let mut of_adyen = Books::of("adyen");
    of_adyen
        .import(adyen::usual_report(), &ReadOptions::default())
        .unwrap();

    for books in [
        square::with_an_instant_and_a_failed_payout(),
        razorpay::with_each_type_of_row(),
        paypal::with_each_kind_of_row(),
        paddle::with_a_sale_and_its_refund(),
        toss::with_two_shops(),
        of_stripe(),
        of_adyen,
    ] {
        let (mut lines_read, mut unreadable) = (0, 0);
        for _ in 0..ROUNDS {
            let mut page = serde_json::from_str(books.pages.choose(&mut rng).unwrap()).unwrap();
            for _ in 0..rng.random_range(1..=3) {
                spoil(&mut rng, &mut page);
            }

            let meaning = books.meaning_of_page(&to_raw_value(&page).unwrap());
            if let Ok(Meaning::Settlement(facts)) = meaning {
                assert_survives_storing(&facts);
                facts
                    .lines
                    .iter()
                    .for_each(assert_moves_the_funds_by_its_net);
                lines_read += facts.lines.len();
                unreadable += facts.unreadable.len();
            }
        }
        assert!(
            lines_read > 50 && unreadable > 5,
            "{lines_read} and {unreadable}"
        );
    }
}

fn with_an_odd_cell(rng: &mut StdRng, report: &str) -> String {
    let mut cells: Vec<&str> = report.split(',').collect();
    let index = rng.random_range(0..cells.len());
    cells[index] = ODD_TEXTS.choose(rng).unwrap();
    cells.join(",")
}

#[test]
fn a_damaged_report_is_refused_or_has_no_row_that_cannot_be_read() {
    let mut rng = StdRng::seed_from_u64(2);

    for (provider, report) in [
        ("adyen", adyen::usual_report()),
        ("paddle", paddle::REPORT.to_owned()),
    ] {
        let mut accepted = 0;
        for _ in 0..ROUNDS {
            let file = if rng.random_bool(0.5) {
                with_an_odd_cell(&mut rng, &report).into_bytes()
            } else {
                damage(&mut rng, report.clone().into_bytes())
            };

            let mut books = Books::of(provider);
            if books.import(&file, &ReadOptions::default()).is_ok() {
                assert_eq!(books.unreadable, []);
                books
                    .lines()
                    .into_iter()
                    .for_each(assert_moves_the_funds_by_its_net);
                accepted += 1;
            }
        }
        assert!((30..ROUNDS).contains(&accepted), "{accepted}");
    }
}
