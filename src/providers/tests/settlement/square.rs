//! Square's payouts and their entries.

use itertools::Itertools;
use serde_json::{Value, json};

use super::reading::{Books, Call, figures, time, with};
use crate::domain::account::Mode;
use crate::domain::settlement::line::LineKind;
use crate::domain::settlement::payout::PayoutStatus;
use crate::providers::Meaning;

fn usd(amount: i64) -> Value {
    json!({ "amount": amount, "currency": "USD" })
}

fn on_day(day: u32) -> String {
    format!("2026-03-{day:02}T01:00:00Z")
}

fn payout(id: &str, day: u32, amount: i64, changes: Value) -> Value {
    let usual = json!({
        "id": id, "status": "PAID", "type": "BATCH", "location_id": "L1", "amount_money": usd(amount),
        "created_at": on_day(day), "updated_at": on_day(day), "arrival_date": "2026-03-20",
        "destination": { "type": "BANK_ACCOUNT", "id": "bact:secret" },
    });
    with(usual, changes)
}

fn entry(payout_id: &str, day: u32, entry_type: &str, gross: i64, fee: i64) -> Value {
    json!({
        "id": format!("{payout_id}-{entry_type}"), "payout_id": payout_id, "type": entry_type,
        "effective_at": on_day(day), "gross_amount_money": usd(gross), "fee_amount_money": usd(fee),
        "net_amount_money": usd(gross - fee),
        format!("type_{}_details", entry_type.to_lowercase()): { "payment_id": "p1" },
    })
}

fn event(payout: &Value) -> Value {
    json!({
        "merchant_id": "M1", "type": "payout.paid", "event_id": "e1", "created_at": on_day(9),
        "data": { "object": { "payout": payout } },
    })
}

/// Each list comes one object a page.
fn synced(payouts: &[Value], entries: &[Value]) -> Books {
    let page_of = |name: &str, all: &[Value], field: &str, value: &str, call: &Call| {
        let skip = call.param("cursor").map_or(0, |at| at.parse().unwrap());
        let mut rest = all.iter().filter(|of| of[field] == value).skip(skip);
        let first = Vec::from_iter(rest.next());
        json!({ name: first, "cursor": rest.next().map(|_| (skip + 1).to_string()) })
    };
    let answer = |call: &Call| {
        Ok(match call.path().split('/').collect_vec()[1..] {
            ["locations"] => json!({ "locations": [
                { "id": "L1", "merchant_id": "M1" }, { "id": "L2", "merchant_id": "M1" },
            ]}),
            ["payouts"] => {
                let location = call.param("location_id").unwrap();
                page_of("payouts", payouts, "location_id", location, call)
            }
            ["payouts", id] => json!({ "payout": payouts.iter().find(|of| of["id"] == id) }),
            ["payouts", id, _] => page_of("payout_entries", entries, "payout_id", id, call),
            _ => unreachable!(),
        })
    };

    let mut books = Books::of("square");
    let (since, until) = (time(&on_day(1)), time(&on_day(28)));
    books.sync(since, until, answer).unwrap();
    books
}

pub fn with_an_instant_and_a_failed_payout() -> Books {
    let fees = json!([
        { "type": "TRANSFER_FEE", "amount_money": usd(15) },
        { "type": "TAX_ON_TRANSFER_FEE", "amount_money": usd(3) },
    ]);
    let payouts = [
        payout(
            "po_1",
            2,
            970,
            json!({ "status": "FAILED", "updated_at": on_day(4) }),
        ),
        payout(
            "po_2",
            3,
            500,
            json!({ "type": "SIMPLE", "payout_fee": fees }),
        ),
        payout("po_3", 5, 452, json!({})),
    ];
    let entries = [
        entry("po_1", 1, "CHARGE", 1000, 30),
        entry("po_3", 4, "RETURNED_PAYOUT", 970, 0),
        entry("po_3", 3, "MONEY_TRANSFER", -500, 18),
    ];
    synced(&payouts, &entries)
}

#[test]
fn the_payouts_of_every_location_are_read_with_their_entries() {
    let payouts = [
        payout("po_1", 2, 33, json!({ "end_to_end_id": "E2E1" })),
        payout("po_2", 2, -100, json!({ "location_id": "L2" })),
    ];
    let entries = [
        entry("po_1", 1, "CHARGE", 100, 19),
        entry("po_1", 1, "REFUND", -50, -2),
        entry("po_2", 1, "OPEN_DISPUTE", -100, 0),
    ];

    let books = synced(&payouts, &entries);

    let refund = books.line("po_1-REFUND");
    assert_eq!(figures(refund), (LineKind::Refund, -50, -2, 0, -48));
    assert_eq!(refund.payment_id.as_deref(), Some("p1"));
    assert_eq!(books.net_of_members("po_1"), 33);
    assert_eq!(books.net_of_members("po_2"), books.payout("po_2").amount);
    assert!(books.payout("po_1").bank_references.contains("E2E1"));
    assert_eq!(books.funds(), 0);
    assert!(!books.has_stored("bact:secret"));
}

#[test]
fn an_entry_about_an_earlier_payout_is_that_payouts_own_line() {
    let books = with_an_instant_and_a_failed_payout();

    assert_eq!(books.net_of_members("po_3"), 452);
    assert_eq!(books.funds(), 0);
    assert_eq!(books.line("po_1:returned").net, 970);
    assert_eq!(
        figures(books.line("po_2:fee")),
        (LineKind::Fee, 0, 15, 3, -18)
    );
}

#[test]
fn two_equal_payouts_that_fail_each_come_back_once() {
    let failed_on = |day| json!({ "status": "FAILED", "updated_at": on_day(day) });
    let payouts = [
        payout("po_1", 2, 100, failed_on(5)),
        payout("po_2", 3, 100, failed_on(7)),
        payout("po_3", 6, 100, json!({})),
        payout("po_4", 8, 100, json!({})),
    ];
    let entries = [
        entry("po_3", 5, "RETURNED_PAYOUT", 100, 0),
        entry("po_4", 7, "RETURNED_PAYOUT", 100, 0),
    ];

    let books = synced(&payouts, &entries);

    let batch_of = |id| books.line(id).payout_id.as_deref().unwrap();
    assert_eq!(batch_of("po_1:returned"), "po_3");
    assert_eq!(batch_of("po_2:returned"), "po_4");
}

#[test]
fn a_transfer_fee_counts_once_whether_or_not_it_has_an_entry() {
    let fee = json!({ "payout_fee": [{ "type": "TRANSFER_FEE", "amount_money": usd(95) }] });
    let of_this_payout = json!({ "type_deposit_fee_details": { "payout_id": "po_1" } });
    let entries = [
        entry("po_1", 1, "CHARGE", 6354, 0),
        with(entry("po_1", 2, "DEPOSIT_FEE", -95, 0), of_this_payout),
    ];

    for entries in [&entries[..1], &entries] {
        let books = synced(&[payout("po_1", 2, 6259, fee.clone())], entries);

        assert_eq!(books.line("po_1:fee").fee, 95);
        assert_eq!((books.net_of_members("po_1"), books.funds()), (6259, 0));
    }
}

#[test]
fn what_is_no_payments_money_gets_its_own_kind_or_is_shown() {
    let entries = [
        with(
            entry("po_1", 1, "REFUND", -5, 0),
            json!({ "type_refund_details": null }),
        ),
        entry("po_1", 1, "TAX_ON_FEE", -7, 0),
        entry("po_1", 1, "RESERVE_HOLD", -20, 0),
        entry("po_1", 1, "MOON_TAX", -1, 0),
        entry("po_1", 1, "RETURNED_PAYOUT", 40, 0),
        with(
            entry("po_1", 1, "CHARGE", 100, 3),
            json!({ "fee_amount_money": null }),
        ),
    ];

    let books = synced(&[payout("po_1", 2, 104, json!({}))], &entries);

    assert_eq!(books.line("po_1-REFUND").kind, LineKind::Adjustment);
    assert_eq!(
        figures(books.line("po_1-TAX_ON_FEE")),
        (LineKind::Fee, 0, 0, 7, -7)
    );
    assert_eq!(books.line("po_1-RESERVE_HOLD").kind, LineKind::Reserve);
    assert_eq!(books.line("po_1-MOON_TAX").kind, LineKind::Unknown);
    assert_eq!(books.line("po_1-CHARGE").unexplained(), -3);
    assert_eq!(books.unreadable[0].id, "po_1-RETURNED_PAYOUT");
}

#[test]
fn a_payout_that_is_paid_and_fails_comes_back_once_in_any_order() {
    let events = ["SENT", "PAID", "FAILED"]
        .map(|status| event(&payout("po_1", 2, 457, json!({ "status": status }))));

    for order in events.iter().permutations(3) {
        let mut books = Books::of("square");
        order.into_iter().for_each(|event| books.webhook(event));

        assert_eq!(books.payout("po_1").status, PayoutStatus::Failed);
        assert_eq!((books.lines().len(), books.funds()), (2, 0));
    }
}

#[test]
fn squares_example_of_a_payout_books_nothing_at_a_live_endpoint() {
    let of_example = json!({ "merchant_id": "6SSW7HV8K2ST5" });
    let example = with(event(&payout("po_1", 2, 457, json!({}))), of_example);

    let meaning = Books::of("square").meaning_of_event(&example, Mode::Live);

    assert_eq!(meaning, Ok(Meaning::WrongMode));
}
