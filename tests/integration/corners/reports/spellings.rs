//! A file is read in any spelling that has one meaning, and otherwise refused whole.

use serde_json::{Value, json};

use super::{HEADER, assert_refused, reconcile, report, row, sale};
use crate::support::App;
use crate::support::adyen::MANUAL;

async fn booked(app: &App) -> Value {
    let select = "SELECT payment_id, amount, (effective_at AT TIME ZONE 'UTC')::text FROM hookledger.ledger_transfers";
    app.db
        .rows(&format!("{select} ORDER BY payment_id, id"))
        .await
}

async fn captured(app: &App) -> Value {
    app.db
        .rows("SELECT currency, captured FROM hookledger.payments ORDER BY payment_id")
        .await
}

#[tokio::test]
async fn a_file_that_a_spreadsheet_saved_books_the_same_as_adyens_own() {
    let app = App::of(MANUAL, "").await;
    let saved = format!(
        "\u{feff}Payment accounting;;\r\n;;\r\n{}\r\n\r\n\
         Shop;P1;14/03/2026 13:30;CET;SentForSettle;EUR;-1.234,50;\"1.234,5\";C1\r\n;;;;\r\n\
         Shop; P1 ;13.04.2026 09:00;CEST;Sent For Refund;EUR;;-34,5;R1\r\nTotal;;;;;;;1.200,00;\r\n",
        HEADER.replace(',', ";")
    );
    let own = report(&[
        "Shop,P1,2026-03-14 13:30:00,CET,SentForSettle,EUR,-1234.50,1234.50,C1".to_owned(),
        "Shop,P1,2026-04-13 09:00:00,CEST,SentForRefund,EUR,,-34.50,R1".to_owned(),
    ]);

    let run = reconcile(&app, &saved, &[]).await.success();
    assert!(
        run.stderr
            .contains("1 left out for having no type and no date, from line 8"),
        "{run:?}"
    );
    let expected = json!([
        ["P1", 123_450, "2026-03-14 12:30:00"],
        ["P1", 3450, "2026-04-13 07:00:00"]
    ]);
    assert_eq!(booked(&app).await, expected);

    reconcile(&app, &own, &[]).await.success();
    assert_eq!(booked(&app).await, expected);
}

#[tokio::test]
async fn an_amount_with_two_meanings_is_refused_until_an_option_settles_it() {
    let app = App::of(MANUAL, "").await;
    let after_a_good_row =
        |currency, amount| report(&[sale("P1", "CNH", "88.00"), sale("P2", currency, amount)]);
    for (currency, amount) in [("JPY", "500.000"), ("EUR", "12.345"), ("KWD", "\"18,600\"")] {
        let run = reconcile(&app, &after_a_good_row(currency, amount), &[]).await;
        assert_refused(&run, &["line 3", amount, "--decimal-mark"]);
    }
    let malformed = after_a_good_row("EUR", "\"1,2,3.45\"");
    assert_refused(
        &reconcile(&app, &malformed, &["--decimal-mark=point"]).await,
        &["line 3", "not an amount"],
    );
    assert_eq!(app.db.count("inbox").await, 0);

    reconcile(
        &app,
        &after_a_good_row("JPY", "500.000"),
        &["--decimal-mark=point"],
    )
    .await
    .success();
    reconcile(
        &app,
        &report(&[sale("P3", "JPY", "500.000")]),
        &["--decimal-mark=comma"],
    )
    .await
    .success();
    assert_eq!(
        captured(&app).await,
        json!([["CNH", 8800], ["JPY", 500], ["JPY", 500_000]])
    );
    // The options are stored, so the rows are read the same way again.
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn three_decimals_need_no_option_only_in_a_file_that_is_as_adyen_wrote_it() {
    let app = App::of(MANUAL, "").await;
    let own = report(&[
        sale("P1", "KWD", "18.600"),
        sale("P2", "JPY", "500"),
        sale("P3", "EUR", "12.50"),
    ]);
    for touched in [
        own.replace(',', ";"),
        own.replace("12.50", "\"12,50\""),
        own.replace("12.50", "12"),
        own.replace("P3,2026-03-14 13:30:00", "P3,14.03.2026 13:30"),
    ] {
        assert_refused(
            &reconcile(&app, &touched, &[]).await,
            &["line 2", "--decimal-mark"],
        );
    }

    reconcile(&app, &own, &[]).await.success();
    assert_eq!(
        captured(&app).await,
        json!([["KWD", 18_600], ["JPY", 500], ["EUR", 1250]])
    );
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn a_date_or_zone_with_two_meanings_is_refused_until_an_option_settles_it() {
    let app = App::of(MANUAL, "").await;
    let file = report(&[
        "Shop,P1,2026-01-15 09:00:00,NZDT,SentForSettle,EUR,,1.00,C1".to_owned(),
        "Shop,P2,14/03/2026 12:00,UTC,SentForSettle,EUR,,1.00,C2".to_owned(),
        "Shop,P3,03/04/2026 12:00,CST,SentForSettle,EUR,,1.00,C3".to_owned(),
    ]);
    assert_refused(
        &reconcile(&app, &file, &[]).await,
        &["line 4", "--date-order dmy for 2026-04-03"],
    );
    assert_refused(
        &reconcile(&app, &file, &["--date-order=mdy"]).await,
        &["line 3", "order mdy"],
    );
    assert_refused(
        &reconcile(&app, &file, &["--date-order=dmy"]).await,
        &["line 4", "--zone-offset CST="],
    );

    reconcile(
        &app,
        &file,
        &["--date-order=dmy", "--zone-offset", "CST=-06:00"],
    )
    .await
    .success();
    let expected = json!([
        ["P1", 100, "2026-01-14 20:00:00"],
        ["P2", 100, "2026-03-14 12:00:00"],
        ["P3", 100, "2026-04-03 18:00:00"],
    ]);
    assert_eq!(booked(&app).await, expected);
}

#[tokio::test]
async fn a_damaged_file_is_refused_with_the_cause_and_books_nothing() {
    let app = App::of(MANUAL, "").await;
    let whole = report(&[
        row("P1", 1, "SentForSettle", "C1", "1234.50"),
        row("P2", 2, "SentForSettle", "C2", "5.00"),
    ]);
    let rounded: Vec<_> = (1..6)
        .map(|n| sale(&format!("88150000000000{n}0"), "EUR", "1.00"))
        .collect();
    for (file, cause) in [
        (whole.replace("P2", "8.81E+15"), "has lost digits"),
        (report(&rounded), "has lost digits"),
        (whole.replace("P2", "'P2"), "not only letters and digits"),
        (whole.replace(".00,C2\n", ""), "may be cut off"),
        (
            whole.replace("1234.50", "1,234.50"),
            "more cells than the header",
        ),
        (whole.replace("Shop,P1", "\"Shop,P1"), "not closed"),
        (
            whole.replace("C2", &"C".repeat(300_000)),
            "line 3: the row is over 256 KiB",
        ),
        (whole.replace("5.00", ""), "Captured (PC) is empty"),
        (whole.replace("TimeZone", "Place"), "no column \"TimeZone\""),
        (report(&[]), "no row of it is about a payment"),
    ] {
        assert_refused(&reconcile(&app, &file, &[]).await, &[cause]);
    }
    assert_eq!(app.db.count("inbox").await, 0);
}

#[tokio::test]
async fn the_inbox_holds_the_cells_that_are_used_and_no_others() {
    let app = App::of(MANUAL, "").await;
    let file = format!(
        "{HEADER},Shopper Email\n{},ann@example.com\n",
        sale("P1", "EUR", "\"1.234,5\"")
    );
    reconcile(&app, &file, &["--date-order=dmy"])
        .await
        .success();

    let stored = app
        .cli(&["events", "show", "1", "--raw"])
        .await
        .success()
        .json();
    let cells = json!({
        "Booking Date": "2026-03-14 13:30:00", "Captured (PC)": "1.234,5", "Merchant Account": "Shop",
        "Modification Psp Reference": "C1", "Payment Currency": "EUR", "Psp Reference": "P1",
        "Record Type": "SentForSettle", "TimeZone": "CET",
    });
    let expected = json!({"payment": "P1", "options": {"date_order": "dmy"}, "is_untouched": false, "rows": [cells]});
    assert_eq!(stored["answers"], expected);
}
