//! Paddle's transactions, adjustments, payouts and payout reconciliation report.

use serde_json::{Value, json};

use super::reading::{Books, Call, time, with};
use crate::domain::settlement::line::{Line, LineKind};
use crate::domain::settlement::payout::PayoutStatus;
use crate::providers::csv_file::{DecimalMark, ReadOptions};

const PAID_AT: &str = "2026-03-10T12:00:00Z";

pub const REPORT: &str = "\
remittance_reference,transaction_id,adjustment_id,balance_movement_type,direction,\
balance_movement_date,balance_currency_code,total_gross_in_balance_currency,\
tax_in_balance_currency,balance_movement_in_balance_currency,customer_email
RE-1,txn_1,,sale,in,2026-03-11T00:00:00Z,USD,652.15,53.15,565.89,jo@example.com
RE-1,txn_1,adj_1,refund,out,2026-03-12T00:00:00Z,USD,-1.00,-0.08,-0.92,jo@example.com
RE-1,,,swift_fee,out,2026-04-01T00:00:00Z,USD,0,0,-15.00,
";

fn transaction(id: &str, changes: Value) -> Value {
    let totals = json!({
        "grand_total": "65215", "tax": "5315", "fee": "3311", "earnings": "56589",
        "currency_code": "USD",
    });
    let usual = json!({
        "id": id, "status": "completed", "currency_code": "USD", "created_at": PAID_AT,
        "payments": [{ "captured_at": PAID_AT, "method_details": { "cardholder_name": "Jo Brown" } }],
        "details": { "totals": totals, "payout_totals": totals },
    });
    with(usual, changes)
}

fn adjustment(id: &str, action: &str, status: &str, changed_totals: Value) -> Value {
    let totals =
        json!({ "total": "100", "tax": "8", "fee": "5", "earnings": "87", "currency_code": "USD" });
    json!({
        "id": id, "transaction_id": "txn_1", "action": action, "status": status,
        "currency_code": "USD", "created_at": PAID_AT, "updated_at": "2026-03-12T00:00:00Z",
        "totals": totals, "payout_totals": with(totals.clone(), changed_totals),
    })
}

fn payout_events() -> [Value; 2] {
    let event = |name: &str, status: &str, at: &str| {
        json!({
            "event_id": format!("evt_{name}"), "event_type": name, "occurred_at": at,
            "data": {
                "id": "pay_1", "status": status, "amount": "54997", "currency_code": "USD",
                "remittance_reference": "RE-1",
            },
        })
    };
    [
        event("payout.paid", "paid", "2026-04-14T09:00:00Z"),
        event("payout.created", "unpaid", "2026-04-01T09:00:00Z"),
    ]
}

fn sync(books: &mut Books, transactions: &[Value], adjustments: &[Value]) {
    let events = payout_events();
    let answer = |call: &Call| {
        let all = match call.path().as_str() {
            "transactions" => transactions,
            "adjustments" => adjustments,
            _ => &events,
        };
        Ok(json!({ "data": all, "meta": { "pagination": { "has_more": false } } }))
    };
    let (since, until) = (time("2026-03-05T00:00:00Z"), time("2026-04-20T00:00:00Z"));
    books.sync(since, until, answer).unwrap();
}

fn synced(transactions: &[Value], adjustments: &[Value]) -> Books {
    let mut books = Books::of("paddle");
    sync(&mut books, transactions, adjustments);
    books
}

fn sale_and_refund() -> ([Value; 1], [Value; 1]) {
    let refund = adjustment(
        "adj_1",
        "refund",
        "approved",
        json!({ "retained_fee": "5" }),
    );
    ([transaction("txn_1", json!({}))], [refund])
}

pub fn with_a_sale_and_its_refund() -> Books {
    let (transactions, adjustments) = sale_and_refund();
    synced(&transactions, &adjustments)
}

fn figures(line: &Line) -> (LineKind, i64, i64, i64, i64) {
    (line.kind, line.gross, line.tax_withheld, line.fee, line.net)
}

#[test]
fn the_tax_never_reaches_the_seller() {
    let books = with_a_sale_and_its_refund();

    assert_eq!(
        figures(books.line("txn_1")),
        (LineKind::Capture, 65_215, 5315, 3311, 56_589)
    );
    assert_eq!(books.line("adj_1").payment_id.as_deref(), Some("txn_1"));
    assert!(!books.has_stored("Jo Brown"));
}

#[test]
fn an_adjustment_gives_back_its_fee_unless_that_is_retained() {
    let with_fee = json!({ "chargeback_fee": { "amount": "2000" } });
    for (action, totals, expected) in [
        ("refund", json!({}), (LineKind::Refund, -100, -8, -5, -87)),
        (
            "refund",
            json!({ "retained_fee": "5" }),
            (LineKind::Refund, -100, -8, 0, -92),
        ),
        (
            "refund",
            json!({ "retained_fee": "5", "earnings": "92" }),
            (LineKind::Refund, -100, -8, 0, -92),
        ),
        (
            "chargeback",
            with_fee,
            (LineKind::Dispute, -100, -8, 1995, -2087),
        ),
        (
            "chargeback_reverse",
            json!({}),
            (LineKind::Dispute, 100, 8, 5, 87),
        ),
    ] {
        let books = synced(&[], &[adjustment("adj_1", action, "approved", totals)]);
        assert_eq!(figures(books.line("adj_1")), expected);
    }
}

#[test]
fn what_has_moved_no_money_or_has_no_fee_yet_is_no_line() {
    let long_ago = json!({ "payments": [{ "captured_at": "2026-02-27T00:00:00Z" }] });
    let no_fee = json!({ "details": { "totals": { "grand_total": "5" }, "payout_totals": null } });
    let transactions = [
        transaction("txn_revised", long_ago),
        transaction(
            "txn_paid",
            with(no_fee.clone(), json!({ "status": "paid" })),
        ),
        transaction("txn_odd", no_fee),
    ];
    let adjustments = [
        adjustment("adj_1", "refund", "pending_approval", json!({})),
        adjustment("adj_2", "credit", "approved", json!({})),
    ];

    let books = synced(&transactions, &adjustments);

    assert_eq!(Vec::from_iter(books.records.lines.keys()), ["RE-1"]);
    assert_eq!(books.complete_until, Some(time(PAID_AT)));
    assert_eq!(books.unreadable[0].id, "txn_odd");
}

#[test]
fn a_converted_sale_keeps_what_the_customer_paid_and_its_rounding_opens_no_mismatch() {
    let mut sale = transaction("txn_1", json!({ "currency_code": "GBP" }));
    sale["details"]["totals"]["grand_total"] = json!("50000");
    sale["details"]["payout_totals"]["earnings"] = json!("56590");

    let books = synced(&[sale], &[]);

    let line = books.line("txn_1");
    assert_eq!((line.gross, line.unexplained()), (65_216, 0));
    assert_eq!(line.original(), Some((50_000, "GBP".parse().unwrap())));
}

#[test]
fn a_payout_leaves_when_it_is_created_whichever_event_comes_first() {
    for order in [[0, 1], [1, 0]] {
        let mut books = Books::of("paddle");
        order
            .iter()
            .for_each(|&n| books.webhook(&payout_events()[n]));

        let payout = books.payout("RE-1");
        assert_eq!((payout.status, payout.amount), (PayoutStatus::Paid, 54_997));
        assert_eq!(payout.arrival_date.to_string(), "2026-04-14");
        assert_eq!(payout.created_at, time("2026-04-01T00:00:00Z"));
        assert_eq!(books.line("RE-1").effective_at, payout.created_at);
    }
}

#[test]
fn the_report_gives_each_line_its_payout_before_or_after_a_sync() {
    let (transactions, adjustments) = sale_and_refund();
    let without_signs = REPORT.replace(",-", ",");

    for (report, comes_first) in [(REPORT, true), (REPORT, false), (&without_signs, true)] {
        let mut books = Books::of("paddle");
        if !comes_first {
            sync(&mut books, &transactions, &adjustments);
        }
        books.import(report, &ReadOptions::default()).unwrap();
        assert_eq!(
            figures(books.line("adj_1")),
            (LineKind::Refund, -100, -8, 0, -92)
        );
        sync(&mut books, &transactions, &adjustments);

        assert_eq!(books.net_of_members("RE-1"), books.payout("RE-1").amount);
        assert_eq!((books.lines().len(), books.funds()), (4, 0));
        assert_eq!(books.line("txn_1").effective_at, time(PAID_AT));
        assert_eq!(books.line_of_type("swift_fee").fee, 1500);
        assert!(!books.has_stored("jo@example.com"));
    }
}

#[test]
fn a_report_whose_unit_is_not_clear_or_of_another_kind_is_refused() {
    let import = |file: &str, options| Books::of("paddle").import(file, &options);
    let whole_numbers = REPORT.replace('.', "");
    let in_major_units = ReadOptions {
        decimal_mark: Some(DecimalMark::Point),
        ..ReadOptions::default()
    };

    let refusal = import(&whole_numbers, ReadOptions::default()).unwrap_err();
    assert!(refusal.contains("may be in cents"), "{refusal}");
    assert_eq!(import(&whole_numbers, in_major_units), Ok(()));
    let refusal = import(&super::adyen::usual_report(), ReadOptions::default()).unwrap_err();
    assert!(
        refusal.contains("it is Adyen's Settlement details report"),
        "{refusal}"
    );
}

#[test]
fn a_later_sync_reads_a_sale_of_last_month_that_was_completed_since() {
    let captured_earlier = json!({ "payments": [{ "captured_at": "2026-02-27T00:00:00Z" }] });
    let mut books = Books::of("paddle");
    books.journal_start = Some(time("2026-01-02T00:00:00Z"));

    sync(&mut books, &[transaction("txn_1", captured_earlier)], &[]);

    assert_eq!(books.line("txn_1").fee, 3311);
}
