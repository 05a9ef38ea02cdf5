//! Files order equal entries differently. A matched entry never shows or keeps a stranger's text.

use serde_json::{Value, json};

use super::{CSV_LAYOUT, csv, settling_app};
use crate::support::App;
use crate::support::bank::{january, payout};

/// The texts of the entries that a viewer is shown.
async fn seen_by_viewer(app: &App, viewer: &str) -> Value {
    let (_, page) = app.read(viewer, "bank").await;
    let entries = page["items"].as_array().unwrap();
    entries.iter().map(|it| it["reference"].clone()).collect()
}

async fn kept_after_expiry(app: &App) -> Value {
    let age = "UPDATE hookledger.bank_imports SET imported_at = now() - interval '91 days'";
    app.db.execute(age).await;
    app.json(&["prune"]).await;
    let texts = "SELECT reference FROM hookledger.bank_sightings WHERE reference IS NOT NULL";
    app.db.rows(texts).await
}

async fn entry_showing(app: &App, text: &str) -> String {
    let select = format!("SELECT id FROM hookledger.bank_entries WHERE reference = '{text}'");
    app.db.rows(&select).await[0].to_string()
}

fn with_rent_last(payouts_text: &str) -> String {
    january(&[
        (5, 500, payouts_text),
        (5, 500, "TRANSFER Lodger rent flat 4"),
    ])
}

#[tokio::test]
async fn a_match_by_a_person_has_only_the_text_that_they_confirmed() {
    let app = settling_app(CSV_LAYOUT).await;
    let viewer = app.token("viewer").await;
    app.pay_out([payout("po_a", 500, 5)]).await;
    app.import(&csv(&[(5, 500, "Lodger"), (5, 500, "STRIPE")]))
        .await;
    let entry = entry_showing(&app, "STRIPE").await;
    app.json(&["bank", "match", &entry, "po_a"]).await;

    app.import(&with_rent_last("STRIPE PAYOUT")).await;

    assert_eq!(seen_by_viewer(&app, &viewer).await, json!(["STRIPE"]));
    assert_eq!(kept_after_expiry(&app).await, json!(["STRIPE"]));
}

#[tokio::test]
async fn a_match_shows_no_text_once_the_confirmed_one_is_taken_back() {
    let app = settling_app(CSV_LAYOUT).await;
    let viewer = app.token("viewer").await;
    app.pay_out([payout("po_a", 500, 5)]).await;
    let first = csv(&[(5, 500, "Lodger"), (5, 500, "STRIPE")]);
    let first = app.import(&first).await["bank"]["import"].to_string();
    let entry = entry_showing(&app, "STRIPE").await;
    app.json(&["bank", "match", &entry, "po_a"]).await;
    app.import(&with_rent_last("STRIPE PAYOUT")).await;

    app.json(&["bank", "take-back", &first, "--yes"]).await;

    assert_eq!(seen_by_viewer(&app, &viewer).await, json!([null]));
    assert_eq!(kept_after_expiry(&app).await, json!([]));
}

#[tokio::test]
async fn a_match_by_reference_has_only_the_text_that_names_its_payout() {
    let app = settling_app(CSV_LAYOUT).await;
    let viewer = app.token("viewer").await;
    app.pay_out([payout("po_a", 500, 5)]).await;

    // One file has only a part of the day, and the other has the two the other way round.
    app.import(&csv(&[(5, 500, "Lodger")])).await;
    app.import(&csv(&[(5, 500, "Lodger"), (5, 500, "STRIPE")]))
        .await;
    app.import(&with_rent_last("STRIPE po_a")).await;

    assert_eq!(seen_by_viewer(&app, &viewer).await, json!(["STRIPE po_a"]));
    assert_eq!(kept_after_expiry(&app).await, json!(["STRIPE po_a"]));
}

#[tokio::test]
async fn equal_entries_take_their_texts_from_one_file() {
    let app = settling_app(CSV_LAYOUT).await;
    app.import(&csv(&[(5, 500, "Lodger of flat 4"), (5, 500, "STRIPE")]))
        .await;
    app.import(&with_rent_last("STRIPE")).await;

    let showing_it = "bank_entries WHERE reference = 'STRIPE'";
    assert_eq!(app.db.count(showing_it).await, 1);
}
