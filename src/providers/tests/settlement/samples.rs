//! The providers' public samples, with the figures that their sources give. `.ci/run` runs these.

use std::path::PathBuf;

use serde_json::value::to_raw_value;
use serde_json::{Value, json};

use super::reading::{Books, figures, with};
use crate::domain::settlement::line::LineKind;
use crate::domain::settlement::payout::{Members, PayoutStatus};
use crate::providers::csv_file::ReadOptions;

fn sample(path: &str) -> String {
    let shared = std::env::var_os("HOOKLEDGER_SHARED");
    let shared = PathBuf::from(shared.expect("set HOOKLEDGER_SHARED to the folder of samples"));
    std::fs::read_to_string(shared.join("samples/settlement").join(path)).expect(path)
}

fn json_sample(path: &str) -> Value {
    serde_json::from_str(&sample(path)).unwrap()
}

fn read_page(provider: &str, page: &Value) -> Books {
    let mut books = Books::of(provider);
    books.page(&to_raw_value(page).unwrap());
    books.funds();
    books
}

#[test]
#[ignore = "needs HOOKLEDGER_SHARED"]
fn adyens_batches_add_up_to_their_payouts() {
    for (batch, payout_id, amount, fees) in [
        (1, "M-1-USD", 2850, 1750),
        (4, "TestMerchant-4-GBP", 342, 158),
    ] {
        let mut books = Books::of("adyen");
        let file = sample(&format!("adyen/settlement_detail_report_batch_{batch}.csv"));
        books.import(file, &ReadOptions::default()).unwrap();

        assert_eq!(books.payout(payout_id).amount, amount);
        assert_eq!(
            (books.net_of_members(payout_id), books.funds()),
            (amount, 0)
        );
        assert_eq!(books.lines().iter().map(|line| line.fee).sum::<i64>(), fees);
    }
}

#[test]
#[ignore = "needs HOOKLEDGER_SHARED"]
fn paypals_row_and_its_balance_in_the_older_form_are_read() {
    let search = json_sample("paypal/api-transactions.json");
    let page = json!({
        "transactions": [search["transaction_details"][0]["transaction_info"]],
        "balances": [json_sample("paypal/api-balances-old.json")],
    });

    let books = read_page("paypal", &page);

    assert_eq!(
        figures(books.lines()[0]),
        (LineKind::Capture, 46_500, 1379, 0, 45_121)
    );
    assert_eq!(books.balances[0].amounts.of("USD".parse().unwrap()), 10_000);
}

#[test]
#[ignore = "needs HOOKLEDGER_SHARED"]
fn squares_payouts_entries_and_events_are_read() {
    let books = read_page("square", &json_sample("square/api-payouts.json"));
    let amounts = books.records.payouts.values().map(|of| of.payout.amount);
    assert_eq!(Vec::from_iter(amounts), [6259, -103]);
    assert_eq!(books.line_of_type("TRANSFER_FEE").fee, 95);

    let books = read_page("square", &json_sample("square/api-payout-entries.json"));
    assert_eq!(
        figures(books.line_of_type("CHARGE")),
        (LineKind::Capture, 100, 19, 0, 81)
    );
    assert_eq!(
        figures(books.line_of_type("REFUND")),
        (LineKind::Refund, -50, -2, 0, -48)
    );

    let mut books = Books::of("square");
    for (name, status, funds) in [
        ("sent", PayoutStatus::Pending, -457),
        ("paid", PayoutStatus::Paid, -457),
        ("failed", PayoutStatus::Failed, 0),
    ] {
        books.webhook(&json_sample(&format!("square/payout-{name}.json")));
        let payout = books.payout("po_070431e4-e351-11eb-a8bb-02420a140009");
        assert_eq!((payout.status, books.funds()), (status, funds));
    }
}

#[test]
#[ignore = "needs HOOKLEDGER_SHARED"]
fn razorpays_settlement_and_rows_are_read() {
    let page = json!({
        "settlements": json_sample("razorpay/api-settlements.json")["items"],
        "settled_rows": json_sample("razorpay/api-recon-combined.json")["items"],
    });

    let books = read_page("razorpay", &page);

    assert_eq!(books.payout("setl_DGlQ1Rj8os78Ec").amount, 9_973_635);
    for (row_type, expected) in [
        ("payment", (LineKind::Capture, 100_000, 2900, 0, 97_100)),
        ("refund", (LineKind::Refund, -242_500, 0, 0, -242_500)),
        (
            "transfer",
            (LineKind::Transfer, -100_000, 250, 46, -100_296),
        ),
        ("adjustment", (LineKind::Adjustment, 1012, 0, 0, 1012)),
    ] {
        assert_eq!(figures(books.line_of_type(row_type)), expected);
    }
}

/// The samples are cut down, so each gets the date or the envelope that it lacks.
#[test]
#[ignore = "needs HOOKLEDGER_SHARED"]
fn paddles_totals_and_payouts_are_read() {
    let date = "2024-04-12T10:18:49Z";
    let transaction = json_sample("paddle/transaction-completed-totals.json");
    let event = |name: &str| {
        json!({
            "event_id": name, "event_type": format!("payout.{name}"), "occurred_at": date,
            "data": json_sample(&format!("paddle/entity-payout-{name}.json")),
        })
    };
    let page = json!({
        "transactions": [with(transaction, json!({ "billed_at": date }))],
        "adjustments": [json_sample("paddle/entity-adjustment.json")],
        "events": [event("created"), event("paid")],
    });

    let books = read_page("paddle", &page);

    let sale = books.line_of_type("transaction");
    assert_eq!(
        (sale.gross, sale.tax_withheld, sale.fee, sale.net),
        (65_215, 5315, 3311, 56_589)
    );
    assert_eq!(
        figures(books.line_of_type("refund")),
        (LineKind::Refund, -100, -5, 0, -87)
    );
    let payout = books.payout("some-reference");
    assert_eq!((payout.status, payout.amount), (PayoutStatus::Paid, 10_000));
}

#[test]
#[ignore = "needs HOOKLEDGER_SHARED"]
fn stripes_line_payouts_and_balance_are_read() {
    // The sample's source is not expanded, as it is in a sync.
    let source = json!({ "id": "ch_1", "object": "charge", "currency": "usd", "amount": 2000 });
    let transaction = json_sample("stripe/api-balance-transaction.json");
    let page = json!({
        "balance_transactions": [with(transaction, json!({ "source": source }))],
        "payouts": [json_sample("stripe/api-payout.json")],
        "at": 1_567_622_604,
        "balance": json_sample("stripe/balance-available.json")["data"]["object"],
    });

    let mut books = read_page("stripe", &page);
    books.webhook(&json_sample("stripe/payout-paid-manual.json"));
    books.webhook(&json_sample("stripe/payout-created-connect.json"));

    assert_eq!(
        figures(books.line_of_type("charge")),
        (LineKind::Capture, 2000, 88, 0, 1912)
    );
    assert_eq!(json!(books.balances[0].amounts), json!({ "GBP": 853_277 }));
    for (id, expected) in [
        (
            "po_1Pgc79B7WZ01zgkWu1KToYf4",
            (PayoutStatus::Pending, 1100, Members::Listed),
        ),
        (
            "po_000000000000000000000000",
            (PayoutStatus::Paid, 1100, Members::None),
        ),
        (
            "po_aaaaaaaaaaaaaaaaaaaaa",
            (PayoutStatus::Pending, 1_337_702, Members::NotYet),
        ),
    ] {
        let payout = books.payout(id);
        assert_eq!((payout.status, payout.amount, payout.members), expected);
    }
}
