//! What each kind of row books, beside the webhooks and in any order.

use serde_json::{Value, json};

use super::{reconcile, report, row};
use crate::support::App;
use crate::support::adyen::{AUTOMATIC, MANUAL, item};
use crate::support::corners::orders_of;

async fn reconcile_rows(app: &App, rows: &[String]) -> i32 {
    reconcile(app, &report(rows), &[]).await.code
}

/// An item's event ID has only its own reference, so each payment needs others.
fn modification(code: &str, payment: &str, own: &str, cents: i64) -> Value {
    item(code, payment, &format!("{payment}{own}"), cents)
}

fn modification_row(payment: &str, day: u8, record_type: &str, own: &str, euros: &str) -> String {
    row(payment, day, record_type, &format!("{payment}{own}"), euros)
}

#[tokio::test]
async fn money_that_is_tried_again_is_booked_again_in_any_order_of_the_rows() {
    let app = App::of(MANUAL, "").await;
    let mut rows = Vec::new();
    // A spreadsheet drops the seconds, so two steps can have the same time.
    for days in [[1, 2, 3], [1, 2, 2]] {
        for order in orders_of(3) {
            let payment = &format!("P{}", rows.len());
            for step in order {
                let capture = ["SentForSettle", "CaptureFailed", "SentForSettle"][step];
                let refund = ["SentForRefund", "RefundFailed", "SentForRefund"][step];
                rows.push(row(payment, days[step], capture, "C1", "25.00"));
                rows.push(row(
                    payment,
                    days[step] + 10,
                    refund,
                    "R1",
                    ["-5.00", "", "-5.00"][step],
                ));
            }
        }
    }

    assert_eq!(reconcile_rows(&app, &rows).await, 0);
    assert_eq!(
        app.db
            .count("payments WHERE captured = 2500 AND refunded = 500")
            .await,
        12
    );
    let story = json!([
        ["capture", 2500, "2026-03-01"],
        ["capture_reversal", 2500, "2026-03-02"],
        ["capture", 2500, "2026-03-03"],
        ["refund", 500, "2026-03-11"],
        ["refund_reversal", 500, "2026-03-12"],
        ["refund", 500, "2026-03-13"],
    ]);
    assert_eq!(app.dated_transfers("P30").await, story);
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn a_reported_second_attempt_outranks_the_webhooks_of_the_first_in_any_order() {
    let app = App::of(AUTOMATIC, "").await;
    for (number, order) in orders_of(3).into_iter().enumerate() {
        let payment = &format!("P{number}");
        app.deliver_items([item("AUTHORISATION", payment, payment, 2500)])
            .await;
        let steps = [
            (1, "SentForRefund"),
            (2, "RefundFailed"),
            (3, "SentForRefund"),
        ];
        let rows = steps
            .map(|(day, record_type)| modification_row(payment, day, record_type, "R", "5.00"));
        for step in order {
            match step {
                0 => {
                    app.deliver_items([modification("REFUND", payment, "R", 500)])
                        .await
                }
                1 => {
                    app.deliver_items([modification("REFUND_FAILED", payment, "R", 500)])
                        .await
                }
                _ => assert_eq!(reconcile_rows(&app, &rows).await, 0),
            }
        }
        assert_eq!(
            app.payment(payment).await,
            json!(["partially_refunded", 2500, 500, 0])
        );
    }
}

#[tokio::test]
async fn a_second_attempt_in_another_file_opens_a_mismatch_until_one_file_has_all_rows() {
    let app = App::of(MANUAL, "").await;
    for (payment, order) in [("P1", [0..2, 2..3]), ("P2", [2..3, 0..2])] {
        let steps = [
            (1, "SentForSettle"),
            (2, "CaptureFailed"),
            (3, "SentForSettle"),
        ];
        let rows = steps.map(|(day, record_type)| row(payment, day, record_type, "C1", "25.00"));
        let [first, second] = order;
        assert_eq!(reconcile_rows(&app, &rows[first]).await, 0);
        assert_eq!(reconcile_rows(&app, &rows[second]).await, 1);
        assert_eq!(
            app.open_mismatches(payment).await,
            json!(["incomplete_report"])
        );

        assert_eq!(reconcile_rows(&app, &rows).await, 0);
        assert_eq!(app.payment(payment).await, json!(["captured", 2500, 0, 0]));
    }
}

#[tokio::test]
async fn a_failure_in_the_next_days_file_is_booked_and_opens_nothing() {
    let app = App::of(MANUAL, "").await;
    let days = [
        row("P1", 1, "SentForSettle", "C1", "25.00"),
        row("P1", 2, "CaptureFailed", "C1", "-25.00"),
    ];
    for day in [0, 1, 0] {
        assert_eq!(reconcile_rows(&app, &days[day..=day]).await, 0);
    }
    assert_eq!(app.payment("P1").await, json!(["failed", 0, 0, 0]));
}

#[tokio::test]
async fn a_dispute_row_without_an_amount_is_a_mismatch_until_its_webhook_has_booked_it() {
    let app = App::of(AUTOMATIC, "").await;
    app.deliver_items(["P1", "P2"].map(|payment| item("AUTHORISATION", payment, payment, 2500)))
        .await;
    for (record_type, code, disputed) in [
        ("Chargeback", "CHARGEBACK", 2500),
        ("ChargebackReversed", "CHARGEBACK_REVERSED", 0),
        ("SecondChargeback", "SECOND_CHARGEBACK", 2500),
    ] {
        app.deliver_items([modification(code, "P1", "D", 2500)])
            .await;
        let rows = ["P1", "P2"].map(|payment| modification_row(payment, 1, record_type, "D", ""));
        assert_eq!(reconcile_rows(&app, &rows).await, 1);
        assert_eq!(app.open_mismatches("P1").await, json!([]));
        assert_eq!(app.open_mismatches("P2").await, json!(["unbooked_money"]));

        app.deliver_items([modification(code, "P2", "D", 2500)])
            .await;
        assert_eq!(app.open_mismatches("P2").await, json!([]));
        assert_eq!(
            app.db
                .count(&format!("payments WHERE disputed = {disputed}"))
                .await,
            2
        );
    }
}

#[tokio::test]
async fn the_signed_amount_stands_against_a_row_in_either_order() {
    for (dialect, code) in [(MANUAL, "CAPTURE"), (AUTOMATIC, "AUTHORISATION")] {
        let app = App::of(dialect, "").await;
        for (payment, euros, report_is_first) in [
            ("P1", "500.00", true),
            ("P2", "500.00", false),
            ("P3", "0.05", true),
            ("P4", "0.05", false),
        ] {
            // An automatic capture can be for less than was authorised, so only more contradicts it.
            if code == "AUTHORISATION" && euros == "0.05" {
                continue;
            }
            let rows = [
                format!("Shop,{payment},2026-03-01 11:00:00,CET,Authorised,EUR,{euros},,"),
                modification_row(payment, 1, "SentForSettle", "C", euros),
            ];
            let mut webhooks = vec![item("AUTHORISATION", payment, payment, 500)];
            webhooks.extend((code == "CAPTURE").then(|| modification(code, payment, "C", 500)));
            if report_is_first {
                reconcile_rows(&app, &rows).await;
                app.deliver_items(webhooks).await;
            } else {
                app.deliver_items(webhooks).await;
                assert_eq!(reconcile_rows(&app, &rows).await, 1);
            }
            let right = format!(
                "payments WHERE payment_id = '{payment}' AND amount = 500 AND captured = 500"
            );
            assert_eq!(app.db.count(&right).await, 1, "{payment} {code}");
            assert_eq!(
                app.open_mismatches(payment).await,
                json!(["conflicting_sources"])
            );
        }
    }
}

#[tokio::test]
async fn a_row_that_may_move_money_and_cannot_be_booked_opens_a_mismatch() {
    let app = App::of(AUTOMATIC, "").await;
    app.deliver_items(["P1", "P2"].map(|payment| item("AUTHORISATION", payment, payment, 2500)))
        .await;
    let rows = [
        row("P1", 1, "SettledReversed", "C1", "25.00"),
        row("P2", 1, "SentForRefund", "", "-5.00"),
        row("P3", 1, "SomethingNew", "", ""),
    ];
    assert_eq!(reconcile_rows(&app, &rows).await, 1);

    for (payment, record_type) in [
        ("P1", "SettledReversed"),
        ("P2", "SentForRefund"),
        ("P3", "SomethingNew"),
    ] {
        assert_eq!(
            app.open_mismatches(payment).await,
            json!(["unbooked_money"])
        );
        let named = format!(
            "mismatches WHERE payment_id = '{payment}' AND theirs ->> 'cause' LIKE '%{record_type}%'"
        );
        assert_eq!(app.db.count(&named).await, 1);
    }
    assert_eq!(
        app.transfers().await,
        json!([["capture", 2500], ["capture", 2500]])
    );
}

#[tokio::test]
async fn an_ordinary_days_rows_open_nothing_and_are_all_accounted_for() {
    let app = App::of(MANUAL, "").await;
    let settled = [row("P0", 1, "SettledExternally", "C0", "-9.00")];
    assert_eq!(reconcile_rows(&app, &settled).await, 0);

    let rows = [
        row("P1", 1, "Received", "", ""),
        row("P1", 1, "AuthenticationRequested", "", ""),
        "Shop,P1,2026-03-01 12:00:00,CET,Authorised,EUR,25.00,,".to_owned(),
        row("P1", 2, "SentForSettle", "C1", "25.00"),
        row("P1", 3, "Settled", "C1", "-25.00"),
        row("P1", 4, "SentForRefund", "R1", "-5.00"),
        row("P1", 5, "Refunded", "R1", "5.00"),
        row("P2", 1, "Retried", "", ""),
        row("P2", 1, "Refused", "", ""),
        row("P3", 1, "PaidOut", "", "-70.00"),
    ];
    let run = reconcile(&app, &report(&rows), &[]).await.success();
    assert!(
        run.stderr
            .contains("4 rows compared; 6 of types that book nothing."),
        "{run:?}"
    );
    assert_eq!(
        app.transfers().await,
        json!([["capture", 2500], ["refund", 500]])
    );
}

#[tokio::test]
async fn the_signed_amount_also_stands_against_a_second_attempt_and_a_reversal_in_either_order() {
    let app = App::of(MANUAL, "").await;
    for (payment, report_is_first) in [("P1", true), ("P2", false)] {
        let webhooks = [
            modification("CAPTURE", payment, "C", 2500),
            modification("CAPTURE_FAILED", payment, "C", 2500),
            modification("CHARGEBACK", payment, "D", 2500),
            modification("CHARGEBACK_REVERSED", payment, "D", 1000),
        ];
        let rows = [
            modification_row(payment, 1, "SentForSettle", "C", "25.00"),
            modification_row(payment, 2, "CaptureFailed", "C", "25.00"),
            modification_row(payment, 3, "SentForSettle", "C", "25000.00"),
            modification_row(payment, 4, "ChargebackReversed", "D", "25.00"),
        ];
        if report_is_first {
            reconcile_rows(&app, &rows).await;
        }
        app.deliver_items(webhooks).await;
        assert_eq!(reconcile_rows(&app, &rows).await, 1);

        assert_eq!(
            app.payment(payment).await,
            json!(["captured", 2500, 0, 1500])
        );
        assert_eq!(
            app.open_mismatches(payment).await,
            json!(["conflicting_sources"])
        );
    }
    app.cli(&["audit"]).await.success();
}
