//! Razorpay's settlements and their rows.

use serde_json::{Value, json};

use super::reading::{Books, Call, figures, time, with};
use crate::domain::settlement::line::LineKind;
use crate::domain::settlement::payout::PayoutStatus;

/// 2 March 2026 in UTC, and already the 3rd in India.
const SETTLED_AT: i64 = 1_772_485_200;

fn settlement(id: &str, created_at: i64, amount: i64) -> Value {
    json!({
        "id": id, "amount": amount, "status": "processed", "fees": 0, "tax": 0, "utr": "UTR1",
        "created_at": created_at,
    })
}

fn row(id: &str, row_type: &str, amount: i64, changes: Value) -> Value {
    let usual = json!({
        "entity_id": id, "type": row_type, "amount": amount, "currency": "INR", "fee": 0, "tax": 0,
        "credit": 0, "debit": 0, "created_at": SETTLED_AT - 200_000, "settlement_id": "setl_1",
        "notes": { "name": "Asha" },
    });
    with(usual, changes)
}

/// All rows are those of 3 March.
fn synced(since: i64, settlements: &[Value], rows: &[Value]) -> Books {
    synced_into(Books::of("razorpay"), since, settlements, rows)
}

fn synced_into(mut books: Books, since: i64, settlements: &[Value], rows: &[Value]) -> Books {
    let answer = |call: &Call| {
        let items: Vec<&Value> = match call.path().as_str() {
            "v1/disputes/disp_1" => return Ok(json!({ "id": "disp_1", "payment_id": "pay_9" })),
            "v1/settlements" => {
                let span = call.number("from") as u64..=call.number("to") as u64;
                let is_in_span = |of: &&Value| span.contains(&of["created_at"].as_u64().unwrap());
                settlements.iter().filter(is_in_span).collect()
            }
            _ if call.number("day") == 3 => rows.iter().collect(),
            _ => Vec::new(),
        };
        let page = items.iter().skip(call.number("skip"));
        Ok(json!({ "items": Vec::from_iter(page.take(call.number("count"))) }))
    };

    let since = chrono::DateTime::from_timestamp(since, 0).unwrap();
    books
        .sync(since, time("2026-03-10T00:00:00Z"), answer)
        .unwrap();
    books
}

pub fn with_each_type_of_row() -> Books {
    let rows = [
        row(
            "pay_1",
            "payment",
            300_000,
            json!({ "credit": 292_920, "fee": 7080, "tax": 1080 }),
        ),
        row(
            "rfnd_1",
            "refund",
            500,
            json!({ "debit": 500, "payment_id": "pay_1" }),
        ),
        row(
            "trf_1",
            "transfer",
            100_000,
            json!({ "debit": 100_296, "fee": 296, "tax": 46 }),
        ),
        row("adj_1", "adjustment", 1012, json!({ "credit": 1012 })),
        row(
            "adj_2",
            "adjustment",
            900,
            json!({ "debit": 900, "dispute_id": "disp_1" }),
        ),
    ];
    synced(
        SETTLED_AT,
        &[settlement("setl_1", SETTLED_AT, 192_236)],
        &rows,
    )
}

#[test]
fn a_fee_includes_its_tax_and_counts_once() {
    let books = with_each_type_of_row();

    let transfer = (LineKind::Transfer, -100_000, 250, 46, -100_296);
    assert_eq!(figures(books.line("trf_1")), transfer);
    let payment = (LineKind::Capture, 300_000, 6000, 1080, 292_920);
    assert_eq!(figures(books.line("pay_1")), payment);
    assert_eq!(
        books.net_of_members("setl_1"),
        books.payout("setl_1").amount
    );
    assert_eq!(books.funds(), 0);
    assert!(!books.has_stored("Asha"));
}

#[test]
fn each_row_names_its_payment_also_by_way_of_a_dispute() {
    let books = with_each_type_of_row();

    for (id, payment) in [("pay_1", "pay_1"), ("rfnd_1", "pay_1"), ("adj_2", "pay_9")] {
        assert_eq!(books.line(id).payment_id.as_deref(), Some(payment));
    }
    assert_eq!(books.line("adj_2").kind, LineKind::Dispute);
    assert_eq!(books.line("adj_1").kind, LineKind::Adjustment);
}

#[test]
fn a_day_of_many_pages_is_read_whole_without_the_rows_of_an_earlier_settlement() {
    let paid = |id: &str, of: &str| {
        row(
            id,
            "payment",
            10,
            json!({ "credit": 10, "settlement_id": of }),
        )
    };
    let mut rows = vec![paid("pay_old", "setl_0")];
    rows.extend((0..1200).map(|n| paid(&format!("pay_{n}"), "setl_1")));
    let settlements = [
        settlement("setl_0", SETTLED_AT - 1, 10),
        settlement("setl_1", SETTLED_AT, 12_000),
    ];

    let books = synced(SETTLED_AT, &settlements, &rows);

    assert_eq!((books.lines().len(), books.funds()), (1201, 0));
    assert_eq!(
        books.payout("setl_1").arrival_date.to_string(),
        "2026-03-03"
    );
    assert_eq!(books.complete_until, Some(time("2026-03-09T00:00:00Z")));
}

#[test]
fn a_later_sync_keeps_the_rows_of_a_settlement_that_was_made_before_it() {
    let mut books = Books::of("razorpay");
    books.journal_start = Some(time("2026-01-01T00:00:00Z"));
    let of_earlier = json!({ "credit": 10, "settlement_id": "setl_0" });
    let rows = [row("pay_old", "payment", 10, of_earlier)];

    let books = synced_into(
        books,
        SETTLED_AT,
        &[settlement("setl_0", SETTLED_AT - 1, 10)],
        &rows,
    );

    assert_eq!(books.line("pay_old").net, 10);
}

#[test]
fn a_foreign_payment_settles_in_rupees_and_a_platforms_share_is_no_sale() {
    let in_dollars = json!({ "currency": "USD", "credit": 80_510, "fee": 2490 });
    let rows = [
        row("pay_1", "payment", 1000, in_dollars),
        row(
            "pay_2",
            "payment",
            50,
            json!({ "credit": 50, "method": "transfer" }),
        ),
        row("x_1", "cashback", 5, json!({ "credit": 5 })),
        row("pay_3", "payment", 50, json!({ "credit": 49, "fee": null })),
    ];

    let books = synced(SETTLED_AT, &[], &rows);

    let foreign = books.line("pay_1");
    assert_eq!((foreign.currency.code(), foreign.gross), ("INR", 83_000));
    assert_eq!(foreign.original(), Some((1000, "USD".parse().unwrap())));
    assert_eq!(books.line("pay_2").kind, LineKind::Transfer);
    assert_eq!(books.line("x_1").kind, LineKind::Unknown);
    assert_eq!(books.unreadable[0].id, "pay_3");
}

#[test]
fn a_settlement_that_fails_after_its_webhook_comes_back_once() {
    let processed = settlement("setl_1", SETTLED_AT, 700);
    let failed = with(processed.clone(), json!({ "status": "failed" }));
    let mut books = synced(SETTLED_AT, &[failed], &[]);

    books.webhook(&json!({
        "event": "settlement.processed", "payload": { "settlement": { "entity": processed } },
    }));

    assert_eq!(books.payout("setl_1").status, PayoutStatus::Failed);
    assert!(books.payout("setl_1").bank_references.contains("UTR1"));
    assert_eq!((books.lines().len(), books.funds()), (2, 0));
}

#[test]
fn a_later_sync_finds_that_a_processed_settlement_has_failed() {
    let processed = settlement("setl_1", SETTLED_AT, 700);
    let failed = with(processed.clone(), json!({ "status": "failed" }));
    let mut books = synced(SETTLED_AT, &[processed], &[]);
    books.journal_start = chrono::DateTime::from_timestamp(SETTLED_AT, 0);

    let five_days_later = SETTLED_AT + 5 * 86_400;
    let books = synced_into(books, five_days_later, &[failed], &[]);

    assert_eq!(books.payout("setl_1").status, PayoutStatus::Failed);
}
