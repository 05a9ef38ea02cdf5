//! Each payout reaches the bank in time and in full, or is named with its amount.

use serde_json::{Value, json};

use super::{entry_of, gaps, in_bank, matches, settling_app};
use crate::support::App;
use crate::support::bank::{january, mt940, payout};
use crate::support::stripe::with;

/// `[payout, amount, reason]` of each suggestion.
async fn suggestions(app: &App, options: &[&str]) -> Vec<Value> {
    let listed = app
        .json(&[&["bank", "suggestions"], options].concat())
        .await;
    let brief = |it: &Value| json!([it["payout_id"], it["amount"], it["reason"]]);
    listed.as_array().unwrap().iter().map(brief).collect()
}

#[tokio::test]
async fn a_payout_is_missing_only_once_statements_cover_its_window() {
    let app = settling_app("").await;
    app.pay_out([payout("po_a", 1000, 5)]).await;
    assert_eq!(gaps(&app).await, json!([]));
    app.import(&mt940(1..=9, &[])).await;
    assert_eq!(gaps(&app).await, json!([]));

    app.import(&mt940(12..=12, &[])).await;
    assert_eq!(
        gaps(&app).await,
        json!([["po_a", "deposit_missing", -1000]])
    );

    app.import(&mt940(13..=31, &[(27, 1000, "LATE po_a")]))
        .await;
    assert_eq!(gaps(&app).await, json!([]));
}

#[tokio::test]
async fn a_deposit_that_is_short_by_a_cent_is_matched_by_reference_or_else_suggested() {
    let app = settling_app("").await;
    app.pay_out([payout("po_named", 5000, 5), payout("po_bare", 1000, 5)])
        .await;
    app.import(&january(&[
        (5, 4999, "po_named"),
        (6, 999, "STRIPE"),
        (6, 1200, "A CUSTOMER"),
        (26, 1000, "A CUSTOMER"),
    ]))
    .await;

    assert_eq!(
        gaps(&app).await,
        json!([
            ["po_bare", "deposit_missing", -1000],
            ["po_named", "deposit_differs", -1]
        ])
    );
    let near = json!(["po_bare", 999, "near_amount"]);
    let late = json!(["po_bare", 1000, "other_day"]);
    assert_eq!(suggestions(&app, &[]).await, [near.clone(), late.clone()]);
    let first_id = app.json(&["bank", "suggestions"]).await[0]["id"].to_string();
    assert_eq!(suggestions(&app, &["--before", &first_id]).await, [late]);

    app.json(&["bank", "reject", &entry_of(&app, 1000).await, "po_bare"])
        .await;
    assert_eq!(suggestions(&app, &[]).await, [near]);
    app.json(&["bank", "match", &entry_of(&app, 999).await, "po_bare"])
        .await;

    assert_eq!(
        gaps(&app).await[0],
        json!(["po_bare", "deposit_differs", -1])
    );
    assert_eq!(in_bank(&app).await, 5998);
    assert_eq!(suggestions(&app, &[]).await.len(), 0);

    // What an operator has closed stays closed while its figures stay.
    for mismatch in app.json(&["mismatches", "list"]).await.as_array().unwrap() {
        app.json(&["mismatches", "close", &mismatch["id"].to_string()])
            .await;
    }
    app.import(&mt940(30..=30, &[(30, 7, "INTEREST")])).await;
    assert_eq!(gaps(&app).await, json!([]));
}

#[tokio::test]
async fn two_equal_payouts_on_one_day_are_named_and_one_word_settles_both() {
    let app = settling_app("").await;
    app.pay_out([payout("po_a", 1000, 5), payout("po_b", 1000, 5)])
        .await;
    app.import(&january(&[(5, 1000, "STRIPE"), (5, 1000, "STRIPE")]))
        .await;

    assert_eq!(
        gaps(&app).await,
        json!([
            ["po_a", "deposit_ambiguous", -1000],
            ["po_b", "deposit_ambiguous", -1000]
        ])
    );
    assert_eq!(suggestions(&app, &[]).await.len(), 4);
    assert_eq!(in_bank(&app).await, 0);

    app.json(&["bank", "match", &entry_of(&app, 1000).await, "po_b"])
        .await;

    assert_eq!(
        matches(&app).await,
        json!([["po_a", 1000, "amount"], ["po_b", 1000, "person"]])
    );
    assert_eq!(gaps(&app).await, json!([]));
}

#[tokio::test]
async fn a_sellers_payouts_are_looked_for_only_once_another_has_reached_our_bank() {
    let app = settling_app("").await;
    let as_seller = "UPDATE hookledger.settlement_accounts SET account = 'default/acct_seller'";
    app.db.execute(as_seller).await;
    let of_seller = |payout| with(payout, json!({"account": "acct_seller"}));

    app.pay_out([payout("po_a", 1000, 5), payout("po_c", 3000, 6)].map(of_seller))
        .await;
    app.import(&january(&[(6, 3000, "SOMEBODY"), (20, 2000, "po_b")]))
        .await;
    assert_eq!(matches(&app).await, json!([]));
    assert_eq!(gaps(&app).await, json!([]));

    app.pay_out([of_seller(payout("po_b", 2000, 20))]).await;
    assert_eq!(in_bank(&app).await, 5000);
    assert_eq!(
        gaps(&app).await,
        json!([["po_a", "deposit_missing", -1000]])
    );
}
