//! PayPal's transaction search and balances.

use std::sync::LazyLock;

use chrono::{SubsecRound, TimeDelta, Utc};
use serde_json::{Value, json};

use super::reading::{Answer, Books, Call, figures, time, with};
use crate::domain::Timestamp;
use crate::domain::failure::{Failure, Reason};
use crate::domain::settlement::line::LineKind;
use crate::domain::settlement::payout::{Members, PayoutStatus};

/// PayPal keeps only three years, so no fixed date would do.
static START: LazyLock<Timestamp> =
    LazyLock::new(|| Utc::now().trunc_subsecs(0) - TimeDelta::days(100));
const LAST_DAY: i64 = 90;
const MOST_ROWS_OF_A_SEARCH: usize = 6;
const ROWS_A_PAGE: usize = 2;

fn day(number: i64) -> Timestamp {
    *START + TimeDelta::days(number)
}

fn usd(value: &str) -> Value {
    json!({ "currency_code": "USD", "value": value })
}

fn row(id: &str, code: &str, on_day: i64, value: &str, changes: Value) -> Value {
    let usual = json!({
        "transaction_id": id, "transaction_event_code": code, "transaction_status": "S",
        "transaction_initiation_date": day(on_day), "transaction_amount": usd(value),
        "transaction_note": "For Dana",
    });
    with(usual, changes)
}

fn of(payment: &str) -> Value {
    json!({ "paypal_reference_id": payment })
}

fn answer(rows: &[Value], call: &Call) -> Answer {
    let refreshed_at = day(LAST_DAY) - TimeDelta::hours(3);
    match call.path().as_str() {
        "v1/oauth2/token" => return Ok(json!({ "access_token": "token" })),
        "v2/payments/captures/SALE" => return Ok(json!({})),
        "v1/reporting/balances" => {
            let balance = json!({
                "total_balance": usd("300.00"), "available_balance": usd("100.00"),
                "withheld_balance": usd("200.00"),
            });
            return Ok(json!({ "as_of_time": call.param("as_of_time"), "balances": [balance] }));
        }
        "v1/reporting/transactions" => {}
        _ => return Err(Failure::Permanent(Reason::NotFound, String::new())),
    }

    let span = time(call.param("start_date").unwrap())..=time(call.param("end_date").unwrap());
    assert!(*span.end() - *span.start() <= TimeDelta::days(31));
    let is_found = |row: &&Value| {
        span.contains(&time(row["transaction_initiation_date"].as_str().unwrap()))
            && call
                .param("transaction_id")
                .is_none_or(|id| row["transaction_id"] == id)
    };
    let found = rows.iter().filter(is_found);
    let found: Vec<_> = found
        .map(|row| json!({ "transaction_info": row }))
        .collect();
    if found.len() > MOST_ROWS_OF_A_SEARCH {
        return Err(Failure::Permanent(
            Reason::Rejected,
            "RESULTSET_TOO_LARGE".into(),
        ));
    }

    let page_number = call.param("page").map_or(1, |page| page.parse().unwrap());
    Ok(json!({
        "transaction_details": found.chunks(ROWS_A_PAGE).nth(page_number - 1),
        "total_pages": found.len().div_ceil(ROWS_A_PAGE), "last_refreshed_datetime": refreshed_at,
    }))
}

fn sync(books: &mut Books, first_day: i64, rows: &[Value]) {
    let result = books.sync(day(first_day), day(LAST_DAY), |call| answer(rows, call));
    result.unwrap();
}

fn synced(rows: &[Value]) -> Books {
    let mut books = Books::of("paypal");
    sync(&mut books, 0, rows);
    books
}

pub fn with_each_kind_of_row() -> Books {
    let in_euros = json!({ "transaction_amount": { "currency_code": "EUR", "value": "-9.00" } });
    synced(&[
        row(
            "SALE",
            "T0006",
            1,
            "465.00",
            json!({ "fee_amount": usd("-13.79") }),
        ),
        row(
            "R1",
            "T1107",
            2,
            "-65.00",
            with(of("SALE"), json!({ "fee_amount": usd("1.89") })),
        ),
        row("C1", "T1201", 3, "-100.00", of("SALE")),
        row("C2", "T1202", 4, "100.00", of("C1")),
        row("F1", "T0106", 5, "-20.00", of("C1")),
        row(
            "H1",
            "T2103",
            6,
            "-40.00",
            json!({ "transaction_status": "P" }),
        ),
        row("X1", "T0200", 7, "10.00", json!({})),
        row("X1", "T0201", 7, "0", in_euros),
        row("P1", "T0007", 8, "-5.00", json!({})),
        row("U1", "T7777", 9, "-1.00", json!({})),
        row(
            "W1",
            "T0403",
            10,
            "-200.00",
            json!({ "bank_reference_id": "1020", "fee_amount": usd("-3.00") }),
        ),
        row("B1", "T1101", 12, "200.00", of("W1")),
    ])
}

#[test]
fn a_negative_fee_amount_is_a_fee_that_is_charged() {
    let books = with_each_kind_of_row();

    let sale = books.line_of_type("T0006");
    assert_eq!(figures(sale), (LineKind::Capture, 46_500, 1379, 0, 45_121));
    assert_eq!(sale.payment_id.as_deref(), Some("SALE"));
    let refund = books.line_of_type("T1107");
    assert_eq!(figures(refund), (LineKind::Refund, -6500, -189, 0, -6311));
    assert_eq!(
        figures(books.line_of_type("T0106")),
        (LineKind::Fee, 0, 2000, 0, -2000)
    );
    assert!(!books.has_stored("Dana"));
}

#[test]
fn only_what_the_ledger_books_is_a_payments_line() {
    let books = with_each_kind_of_row();

    for (code, kind, payment) in [
        ("T1201", LineKind::Dispute, Some("SALE")),
        ("T1202", LineKind::Adjustment, None),
        ("T2103", LineKind::Reserve, None),
        ("T0200", LineKind::Conversion, None),
        ("T0201", LineKind::Conversion, None),
        ("T0007", LineKind::Adjustment, None),
        ("T7777", LineKind::Unknown, None),
    ] {
        let line = books.line_of_type(code);
        assert_eq!(
            (line.kind, line.payment_id.as_deref()),
            (kind, payment),
            "{code}"
        );
    }
}

#[test]
fn a_withdrawal_is_a_payout_with_no_members_that_comes_back_once() {
    let books = with_each_kind_of_row();

    let payout = books.payout("W1");
    assert_eq!((payout.amount, payout.members), (20_000, Members::None));
    assert_eq!(payout.status, PayoutStatus::Failed);
    assert_eq!(payout.arrival_date, day(10).date_naive());
    assert!(payout.bank_references.contains("1020"));
    assert_eq!(
        figures(books.line("W1")),
        (LineKind::Payout, -20_000, 300, 0, -20_300)
    );

    let denied = row(
        "W1",
        "T0400",
        1,
        "-7.00",
        json!({ "transaction_status": "D" }),
    );
    let rows = [denied, row("B1", "T1101", 2, "7.00", of("W1"))];
    for rows in [&rows[..1], &rows] {
        let books = synced(rows);
        assert_eq!((books.lines().len(), books.funds()), (2, 0));
    }
}

/// Day 30 ends one window and begins the next.
#[test]
fn equal_rows_stay_apart_across_pages_windows_and_syncs() {
    let mut rows = vec![row("SALE", "T0006", 29, "50.00", json!({}))];
    rows.extend(vec![row("F1", "T0107", 30, "-1.00", json!({})); 5]);
    rows.extend((31..40).map(|day| row("F2", "T0107", day, "-1.00", json!({}))));

    let mut books = Books::of("paypal");
    for first_day in [0, 30, 17] {
        sync(&mut books, first_day, &rows);
        assert_eq!((books.lines().len(), books.funds()), (15, 3600));
    }
}

#[test]
fn a_pending_row_that_is_denied_has_moved_nothing() {
    let sale = |status| {
        [row(
            "SALE",
            "T0006",
            1,
            "50.00",
            json!({ "transaction_status": status }),
        )]
    };
    let mut books = synced(&sale("P"));

    sync(&mut books, 0, &sale("D"));

    assert_eq!((books.lines().len(), books.funds()), (1, 0));
}

#[test]
fn the_balance_is_read_at_the_start_and_where_the_rows_are_complete() {
    let books = synced(&[]);

    let end = day(LAST_DAY) - TimeDelta::hours(3);
    assert_eq!(books.complete_until, Some(end));
    let times = Vec::from_iter(books.balances.iter().map(|balance| balance.at));
    assert_eq!(times, [day(0), end]);
    // What is withheld has gone to `reserve` with a row.
    assert_eq!(books.balances[0].amounts.of("USD".parse().unwrap()), 10_000);
}

#[test]
fn a_start_that_paypal_no_longer_has_is_refused() {
    let result = Books::of("paypal").sync(day(-1100), day(0), |call| answer(&[], call));

    assert!(result.unwrap_err().to_string().contains("three years"));
}

#[test]
fn a_pending_sale_is_provisional_and_a_hold_is_not() {
    let pending = || json!({ "transaction_status": "P" });

    let books = synced(&[
        row("SALE", "T0006", 1, "50.00", pending()),
        row("H1", "T2103", 2, "-40.00", pending()),
    ]);

    assert!(books.line_of_type("T0006").is_provisional);
    assert!(!books.line_of_type("T2103").is_provisional);
}
