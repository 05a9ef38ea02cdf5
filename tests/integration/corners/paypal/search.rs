//! Reconciliation from the transaction search.

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};

use super::{SEARCH, Shop, ago, capture, dispute, event, usd, with_movements, written};
use crate::support::Finished;

/// The stand-in refuses a window with more rows than this.
const MOST_ROWS: usize = 12;

fn row(id: &str, code: &str, value: &str, at: DateTime<Utc>) -> Value {
    json!({
        "transaction_id": id, "transaction_event_code": code, "transaction_status": "S",
        "transaction_amount": usd(value), "transaction_initiation_date": written(at).replace('Z', "+0000"),
    })
}

/// A row of yesterday that refers to a payment.
fn row_of(payment: &str, id: &str, code: &str, value: &str) -> Value {
    let mut row = row(id, code, value, ago(TimeDelta::days(1)));
    row["paypal_reference_id"] = payment.into();
    row
}

fn with_status(mut row: Value, status: &str) -> Value {
    row["transaction_status"] = status.into();
    row
}

fn time(text: &str) -> DateTime<Utc> {
    text.parse().unwrap()
}

fn coverage(run: &Finished) -> [DateTime<Utc>; 2] {
    let json = run.json();
    let report = json.as_array().map_or(&json, |reports| &reports[0]);
    ["complete_from", "complete_until"].map(|end| time(report[end].as_str().unwrap()))
}

impl Shop {
    /// The search shows those of the rows that began before it was refreshed.
    fn lists_until(&self, refreshed_at: DateTime<Utc>, rows: Vec<Value>) {
        self.api.answer_with(SEARCH, move |query| {
            let (start, end) = (time(&query["start_date"]), time(&query["end_date"]));
            if start < ago(TimeDelta::days(3 * 365 + 1)) || end - start > TimeDelta::days(31) {
                return (400, json!({"name": "INVALID_REQUEST"}));
            }
            if start > refreshed_at {
                return (404, json!({"name": "INVALID_REQUEST"}));
            }
            let window = start..=end.min(refreshed_at);
            let is_shown = |row: &&Value| window.contains(&time(row["transaction_initiation_date"].as_str().unwrap()));
            let shown: Vec<Value> = rows.iter().filter(is_shown).map(|row| json!({"transaction_info": row})).collect();
            if shown.len() > MOST_ROWS {
                return (400, json!({"name": "RESULTSET_TOO_LARGE"}));
            }
            let refreshed_at = written(refreshed_at).replace('Z', "+0000");
            (200, json!({"transaction_details": shown, "total_pages": 1, "last_refreshed_datetime": refreshed_at}))
        });
    }

    fn lists(&self, rows: Vec<Value>) {
        self.lists_until(ago(TimeDelta::hours(1)), rows);
    }

    /// The row of a sale that is true at PayPal, and has no event.
    fn sale_row(&self, payment: &str, at: DateTime<Utc>) -> Value {
        self.sale(payment);
        row(payment, "T0006", "40.00", at)
    }

    async fn reconcile_with(&self, flags: &[&str]) -> Finished {
        let run = self
            .app
            .cli(&[&["reconcile", "--endpoint", "other", "--json"], flags].concat())
            .await;
        self.app.settle_lookups().await;
        run
    }

    async fn reconcile(&self) -> Finished {
        self.reconcile_with(&["--since", &written(ago(TimeDelta::days(20)))])
            .await
    }

    async fn sales(&self) -> Value {
        let select =
            "SELECT payment_id FROM hookledger.ledger_transfers WHERE kind = 'capture' ORDER BY 1";
        self.app.db.rows(select).await
    }
}

#[tokio::test]
async fn a_window_with_too_many_rows_is_split_until_each_part_fits() {
    let shop = Shop::open().await;
    let busy_day = (0..30).map(|number| ago(TimeDelta::days(15) + TimeDelta::minutes(number)));
    let times = busy_day.chain([ago(TimeDelta::days(2))]);
    shop.lists(
        times
            .enumerate()
            .map(|(number, at)| shop.sale_row(&format!("P{number}"), at))
            .collect(),
    );

    shop.reconcile().await.success();
    assert_eq!(shop.app.db.count("ledger_transfers").await, 31);
    assert!(
        shop.api.calls_to(SEARCH).len() < 80,
        "the windows should grow again"
    );
}

#[tokio::test]
async fn a_second_that_is_too_large_by_itself_fails_the_run_and_is_not_covered() {
    let shop = Shop::open().await;
    shop.api
        .answer_in_turn(SEARCH, [(400, json!({"name": "RESULTSET_TOO_LARGE"}))]);
    let run = shop.reconcile().await;
    assert!(
        run.code != 0 && run.stderr.contains("RESULTSET_TOO_LARGE"),
        "{run:?}"
    );
    assert_eq!(shop.app.db.count("coverage").await, 0);
}

#[tokio::test]
async fn until_limits_what_is_read_and_what_is_covered() {
    let shop = Shop::open().await;
    let days_ago = |days| ago(TimeDelta::days(days));
    let (since, until) = (days_ago(100), days_ago(93));
    let sales = [("BEFORE", 101), ("WITHIN", 95), ("AFTER", 92)];
    shop.lists(
        sales
            .map(|(payment, days)| shop.sale_row(payment, days_ago(days)))
            .into(),
    );

    let run = shop
        .reconcile_with(&["--since", &written(since), "--until", &written(until)])
        .await
        .success();
    assert_eq!(shop.sales().await, json!(["WITHIN"]));
    assert_eq!(coverage(&run), [since, until]);
}

#[tokio::test]
async fn coverage_begins_where_the_search_does_whenever_the_span_ends() {
    let shop = Shop::open().await;
    let until = ago(TimeDelta::days(3 * 365 - 40));
    shop.lists(vec![shop.sale_row("P", until - TimeDelta::days(1))]);

    let run = shop
        .reconcile_with(&["--since", "2015-01-01", "--until", &written(until)])
        .await
        .success();
    assert_eq!(shop.sales().await, json!(["P"]));
    assert!(
        coverage(&run)[0] > ago(TimeDelta::days(3 * 365 + 1)),
        "{run:?}"
    );
}

#[tokio::test]
async fn coverage_ends_where_the_searchs_data_does_and_the_schedule_continues_there() {
    let mut shop = Shop::open().await;
    let refreshed_at = ago(TimeDelta::minutes(150));
    let rows = vec![
        shop.sale_row("OLD", ago(TimeDelta::days(1))),
        shop.sale_row("NEW", ago(TimeDelta::hours(2))),
    ];
    shop.lists_until(refreshed_at, rows.clone());
    let run = shop.reconcile().await.success();
    assert_eq!(coverage(&run)[1], refreshed_at);
    assert_eq!(shop.sales().await, json!(["OLD"]));

    // A search that begins after the data ends has seen nothing.
    let run = shop
        .reconcile_with(&["--since", &written(ago(TimeDelta::minutes(10)))])
        .await
        .success();
    assert_eq!(coverage(&run)[1], refreshed_at);

    shop.lists(rows);
    shop.app
        .serve_as(
            hookledger::testkit::provider::Dialect::PayPal,
            &shop.api.api("1s"),
        )
        .await;
    shop.app
        .db
        .wait_for_count("ledger_transfers WHERE payment_id = 'NEW'", 1)
        .await;
}

#[tokio::test]
async fn a_chargeback_row_and_its_reversal_are_booked_once() {
    let shop = Shop::open().await;
    shop.deliver(&[shop.sale("LOST"), shop.sale("WON")]).await;
    shop.lists(vec![
        row_of("LOST", "C1", "T1201", "-40.00"),
        row_of("WON", "C2", "T1201", "-40.00"),
        row_of("WON", "C3", "T1202", "40.00"),
    ]);
    for _ in 0..2 {
        shop.reconcile().await.success();
        shop.assert_ends("LOST", [4000, 0, 4000], &[]).await;
        shop.assert_ends("WON", [4000, 0, 0], &[]).await;
    }
    shop.app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn a_chargeback_row_does_not_take_again_what_a_reversal_took_in_either_order() {
    let shop = Shop::open().await;
    let payments = ["SAME1", "OTHER1", "SAME2", "OTHER2"];
    shop.deliver(&payments.map(|payment| shop.sale(payment)))
        .await;
    shop.lists(vec![
        row_of("SAME1", "SAME1-REV", "T1201", "-40.00"),
        row_of("SAME2", "SAME2-REV", "T1201", "-40.00"),
        row_of("OTHER1", "C1", "T1201", "-40.00"),
        row_of("OTHER2", "C2", "T1201", "-40.00"),
    ]);

    shop.deliver(&[shop.reversal("SAME1"), shop.reversal("OTHER1")])
        .await;
    assert_eq!(shop.reconcile().await.code, 1);
    shop.deliver(&[shop.reversal("SAME2"), shop.reversal("OTHER2")])
        .await;
    for payment in payments {
        let mismatches: &[&str] = if payment.starts_with("OTHER") {
            &["unmatched_dispute"]
        } else {
            &[]
        };
        shop.assert_ends(payment, [4000, 0, 4000], mismatches).await;
    }
}

#[tokio::test]
async fn a_row_that_returns_a_chargeback_settles_a_dispute_without_movements_and_repeats_no_credit()
{
    let shop = Shop::open().await;
    let hidden = dispute("HIDDEN", "RESOLVED_SELLER_FAVOUR");
    let listed = with_movements(
        dispute("PART", "RESOLVED_WITH_PAYOUT"),
        &[("CREDIT", "15.00")],
    );
    for (payment, dispute) in [("HIDDEN", hidden), ("PART", listed)] {
        shop.api.answer(
            &format!("/v1/customer/disputes/{payment}-D"),
            dispute.clone(),
        );
        let resolved = event(
            &format!("WH-{payment}-D"),
            "CUSTOMER.DISPUTE.RESOLVED",
            dispute,
        );
        shop.deliver(&[shop.sale(payment), shop.reversal(payment), resolved])
            .await;
    }
    shop.assert_ends("HIDDEN", [4000, 0, 4000], &["unbooked_money"])
        .await;

    shop.lists(vec![
        row_of("HIDDEN", "C1", "T1205", "40.00"),
        row_of("PART", "C2", "T1202", "15.00"),
    ]);
    shop.reconcile().await;
    shop.assert_ends("HIDDEN", [4000, 0, 0], &[]).await;
    shop.assert_ends("PART", [4000, 0, 2500], &["unmatched_dispute"])
        .await;
}

#[tokio::test]
async fn a_row_that_may_move_money_and_cannot_be_booked_opens_a_mismatch() {
    let shop = Shop::open().await;
    shop.deliver(&[shop.sale("P"), shop.reversal("P")]).await;
    let yesterday = ago(TimeDelta::days(1));
    shop.lists(vec![
        row("ADJUSTMENT", "T1200", "-3.00", yesterday),
        row("NO-PARENT", "T1107", "-3.00", yesterday),
        row("UNKNOWN-CODE", "T4242", "3.00", yesterday),
        row("UNREADABLE", "T0006", "3.001", yesterday),
        with_status(row("UNKNOWN-STATUS", "T0006", "3.00", yesterday), "X"),
        row_of("AN-EARLIER-ROW", "STRAY", "T1202", "40.00"),
        row_of("P", "WRONG-WAY", "T1201", "40.00"),
        with_status(row_of("P", "P-REV", "T1106", "-40.00"), "V"),
    ]);
    assert_eq!(shop.reconcile().await.code, 1);

    shop.assert_ends("P", [4000, 0, 4000], &["unbooked_money"])
        .await;
    for id in [
        "ADJUSTMENT",
        "NO-PARENT",
        "UNKNOWN-CODE",
        "UNREADABLE",
        "UNKNOWN-STATUS",
        "STRAY",
        "WRONG-WAY",
    ] {
        assert_eq!(
            shop.app.open_mismatches(id).await,
            json!(["unbooked_money"]),
            "{id}"
        );
    }
    assert_eq!(shop.app.db.count("ledger_transfers").await, 2);
}

#[tokio::test]
async fn an_ordinary_days_other_rows_book_nothing_and_open_no_mismatch() {
    let shop = Shop::open().await;
    let yesterday = ago(TimeDelta::days(1));
    shop.lists(vec![
        shop.sale_row("P", yesterday),
        with_status(row("DENIED", "T0006", "9.00", yesterday), "D"),
        with_status(row_of("P", "DENIED-REFUND", "T1107", "-9.00"), "D"),
        row("PURCHASE", "T0006", "-9.00", yesterday),
        row_of("PURCHASE", "ITS-REFUND", "T1107", "9.00"),
        row("OTHER-STORE", "T0017", "9.00", yesterday),
        row("FEE", "T0106", "-20.00", yesterday),
        row("CONVERSION", "T0200", "9.00", yesterday),
        row("WITHDRAWAL", "T0403", "-9.00", yesterday),
        row_of("P", "HOLD", "T1110", "-40.00"),
        row_of("P", "RESERVE", "T2103", "-4.00"),
    ]);
    shop.reconcile().await.success();
    assert_eq!(shop.app.transfers().await, json!([["capture", 4000]]));
}

#[tokio::test]
async fn a_slow_sale_without_events_is_booked_on_the_day_that_it_completes() {
    let shop = Shop::open().await;
    let (began_at, completed_at) = (ago(TimeDelta::days(6)), ago(TimeDelta::days(1)));
    let completes = |payment: &str| {
        let mut completed = capture(payment, "COMPLETED");
        completed["create_time"] = written(began_at).into();
        completed["update_time"] = written(completed_at).into();
        shop.api
            .answer(&format!("/v2/payments/captures/{payment}"), completed);
    };
    let mut done = row("DONE", "T0007", "40.00", began_at);
    done["transaction_updated_date"] = written(completed_at).into();
    completes("DONE");
    shop.api.answer(
        "/v2/payments/captures/WAITING",
        capture("WAITING", "PENDING"),
    );
    shop.lists(vec![
        done,
        with_status(row("WAITING", "T0007", "40.00", began_at), "P"),
    ]);
    shop.reconcile().await.success();
    assert_eq!(shop.app.payment("WAITING").await[0], "pending");

    completes("WAITING");
    shop.lists(vec![]);
    shop.reconcile().await.success();
    for payment in ["DONE", "WAITING"] {
        let booked = json!([["capture", 4000, completed_at.date_naive().to_string()]]);
        assert_eq!(shop.app.dated_transfers(payment).await, booked, "{payment}");
    }
}
