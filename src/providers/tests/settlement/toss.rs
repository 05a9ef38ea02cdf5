//! Toss's settlements, and the payouts that they add up to.

use serde_json::{Value, json};

use super::reading::{Books, Call, figures, time, with};
use crate::domain::settlement::line::LineKind;

/// A sale of 10,000 won, or its cancel, that costs 330 with VAT.
fn row(key: &str, shop: &str, date: &str, sign: i64) -> Value {
    json!({
        "mId": shop, "paymentKey": "pk_1", "transactionKey": key, "currency": "KRW",
        "amount": 10_000 * sign, "fees": [{ "type": "BASE", "fee": 330 * sign }],
        "supplyAmount": 300 * sign, "vat": 30 * sign, "payOutAmount": 9670 * sign,
        "approvedAt": "2026-02-25T10:00:00+09:00", "paidOutDate": date,
        "virtualAccount": { "customerName": "Minji" },
    })
}

fn synced(since: &str, rows: &[Value]) -> Books {
    let answer = |call: &Call| {
        assert_eq!(call.param("dateType"), Some("paidOutDate"));
        let days = call.param("startDate").unwrap()..=call.param("endDate").unwrap();
        let is_in_span = |row: &&Value| days.contains(&row["paidOutDate"].as_str().unwrap());
        let skipped = (call.number("page") - 1) * call.number("size");
        let page = rows.iter().filter(is_in_span).skip(skipped);
        Ok(page.take(call.number("size")).cloned().collect())
    };

    let mut books = Books::of("toss");
    books
        .sync(time(since), time("2026-03-20T05:00:00Z"), answer)
        .unwrap();
    books
}

pub fn with_two_shops() -> Books {
    let cancel = json!({ "transactionKey": "t3", "canceledAt": "2026-02-27T09:00:00+09:00" });
    let rows = [
        row("t1", "shop", "2026-03-03", 1),
        row("t2", "shop", "2026-03-03", 1),
        with(
            row("t3", "shop", "2026-03-03", -1),
            json!({ "cancel": cancel }),
        ),
        row("t4", "other", "2026-03-03", 1),
        row("t5", "shop", "2026-03-20", 1),
        row("not yet", "shop", "2026-03-21", 1),
    ];
    synced("2026-03-01T00:00:00Z", &rows)
}

#[test]
fn each_shop_has_a_payout_for_each_day() {
    let books = with_two_shops();

    let ids = Vec::from_iter(books.records.payouts.keys());
    assert_eq!(
        ids,
        [
            "other-2026-03-03-KRW",
            "shop-2026-03-03-KRW",
            "shop-2026-03-20-KRW"
        ]
    );
    assert_eq!(books.payout("shop-2026-03-03-KRW").amount, 9670);
    assert_eq!(
        figures(books.line("t1")),
        (LineKind::Capture, 10_000, 300, 30, 9670)
    );
    assert_eq!(
        figures(books.line("t3")),
        (LineKind::Refund, -10_000, -300, -30, -9670)
    );
    assert_eq!(books.line("t3").effective_at, time("2026-02-27T00:00:00Z"));
    assert_eq!(books.funds(), 0);
    assert_eq!(books.complete_until, Some(time("2026-03-20T00:00:00Z")));
    assert!(!books.has_stored("Minji"));
}

#[test]
fn a_payout_is_the_sum_of_all_its_pages_and_one_before_the_start_is_not_read() {
    let mut rows = vec![row("old", "shop", "2026-03-02", 1)];
    rows.extend((0..800).map(|n| row(&format!("t{n}"), "shop", "2026-03-03", 1)));

    let books = synced("2026-03-02T00:00:01Z", &rows);

    assert_eq!(books.payout("shop-2026-03-03-KRW").amount, 800 * 9670);
    assert_eq!((books.lines().len(), books.funds()), (801, 0));
}

#[test]
fn each_spelling_of_the_fee_gives_the_same_line() {
    let in_parts = json!([{ "fee": 220, "supplyAmount": 200, "vat": 20 }, { "fee": 110, "supplyAmount": 100, "vat": 10 }]);
    for spelling in [
        json!({ "supplyAmount": null, "suppliedAmount": 300 }),
        json!({ "supplyAmount": null }),
        json!({ "supplyAmount": null, "vat": null, "fees": in_parts }),
    ] {
        let rows = [with(row("t1", "shop", "2026-03-03", 1), spelling)];
        let books = synced("2026-03-01T00:00:00Z", &rows);
        assert_eq!(
            figures(books.line("t1")),
            (LineKind::Capture, 10_000, 300, 30, 9670)
        );
    }
}

#[test]
fn a_payout_is_not_guessed_where_a_row_cannot_be_read() {
    let rows = [
        with(
            row("t1", "shop", "2026-03-03", 1),
            json!({ "payOutAmount": null }),
        ),
        with(
            row("t2", "shop", "2026-03-03", 1),
            json!({ "cancel": { "transactionKey": "t2" } }),
        ),
    ];

    let books = synced("2026-03-01T00:00:00Z", &rows);

    let ids = Vec::from_iter(books.unreadable.iter().map(|thing| &thing.id));
    assert_eq!(ids, ["t1", "t2", "shop-2026-03-03-KRW"]);
    assert!(books.lines().is_empty());
}
