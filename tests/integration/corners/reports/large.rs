//! Files with more rows than are compared, or held in memory, at once.

use std::process::Command;

use serde_json::json;

use super::{HEADER, assert_refused, reconcile, report, row};
use crate::support::adyen::{MANUAL, item};
use crate::support::{App, Finished};

#[tokio::test]
async fn rows_that_lie_far_apart_are_read_together_in_each_merchant_account() {
    let app = App::of(MANUAL, "").await;
    let mut rows = Vec::new();
    for (day, record_type) in [
        (3, "SentForSettle"),
        (1, "SentForSettle"),
        (2, "CaptureFailed"),
    ] {
        for number in 0..250 {
            let row = row(&format!("P{number}"), day, record_type, "C1", "25.00");
            rows.push(if number % 10 == 0 {
                row.replace("Shop", "Shop2")
            } else {
                row
            });
        }
    }
    reconcile(&app, &report(&rows), &[]).await.success();

    let by_account = "SELECT account, count(*) FROM hookledger.payments WHERE captured = 2500 GROUP BY 1 ORDER BY 1";
    assert_eq!(
        app.db.rows(by_account).await,
        json!([["default/Shop", 225], ["default/Shop2", 25]])
    );
}

#[tokio::test]
async fn a_payment_with_too_many_rows_is_refused_before_anything_is_booked() {
    let app = App::of(MANUAL, "").await;
    let mut rows = vec![row("P1", 1, "SentForSettle", "C1", "25.00")];
    rows.extend(
        (0..6000).map(|number| row("P2", 1, "SentForRefund", &format!("R{number}"), "-0.01")),
    );
    assert_refused(
        &reconcile(&app, &report(&rows), &[]).await,
        &["payment P2 are over 1 MiB"],
    );
    assert_eq!(app.db.count("inbox").await, 0);
}

#[tokio::test]
async fn a_report_that_is_sorted_on_disk_confirms_the_honest_payments_of_a_leaked_key() {
    let app = App::of(MANUAL, "").await;
    app.deliver_items([
        item("CAPTURE", "P7", "C7", 50_000),
        item("CAPTURE", "FORGED", "C8", 900),
    ])
    .await;
    let order = "x".repeat(2000);
    let mut file = format!("{HEADER},Merchant Reference\n");
    for number in 0..5000 {
        file += &format!(
            "{},{order}\n",
            row(&format!("P{number}"), 1, "SentForSettle", "C7", "500.000")
        );
    }
    app.write("report.csv", file);
    let discard = || -> Command {
        let leak = ["events", "discard", "--key=other", "--since=1h", "--yes"];
        app.command(&[&leak[..], &["--file=report.csv", "--decimal-mark=point"]].concat())
    };

    let mut without_room = discard();
    without_room.env("TMPDIR", app.folder.path().join("missing"));
    let refused = Finished::run(without_room).await;
    assert!(
        refused.code != 0 && refused.stderr.contains("Set TMPDIR"),
        "{refused:?}"
    );

    Finished::run(discard()).await.success();
    let kept = app
        .db
        .rows("SELECT payment_id, captured FROM hookledger.payments WHERE captured > 0")
        .await;
    assert_eq!(kept, json!([["P7", 50_000]]));
}
