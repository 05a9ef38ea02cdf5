//! Matches, and the transfers and messages that follow from them.

use serde_json::{Value, json};

use super::{entry_of, gaps, in_bank, matches, settling_app};
use crate::support::App;
use crate::support::bank::{january, payout, payout_event};

/// `[payout, withdrawn]` of each `payout.deposited`.
async fn announced(app: &App) -> Value {
    let select = "SELECT payment_id, withdrawn FROM hookledger.outbox WHERE type = 'payout.deposited' ORDER BY 1, id";
    app.db.rows(select).await
}

#[tokio::test]
async fn deposits_debits_and_returns_are_posted_on_their_booking_days() {
    let app = settling_app("").await;
    let mut traced = payout("po_traced", 5000, 5);
    traced["data"]["object"]["trace_id"] =
        json!({"status": "supported", "value": "021000029876543"});
    app.pay_out([
        traced,
        payout("po_plain", 1000, 6),
        payout("po_debit", -300, 7),
        payout("po_back", 700, 8),
        payout_event("po_back", "failed", 700, 8),
    ])
    .await;

    app.import(&january(&[
        (20, 5000, "TRACE 0210000\n29876543"),
        (6, 1000, "STRIPE"),
        (7, -300, "STRIPE"),
        (8, 700, "STRIPE"),
        (19, -700, "RETURN"),
        (9, -9000, "SALARY"),
    ]))
    .await;

    let transfers = "SELECT payout_id, debit_account, credit_account, amount, (effective_at AT TIME ZONE 'UTC')::text
        FROM hookledger.settlement_transfers ORDER BY effective_at";
    assert_eq!(
        app.db.rows(transfers).await,
        json!([
            [
                "po_plain",
                "bank",
                "in_transit",
                1000,
                "2026-01-06 10:00:00"
            ],
            ["po_debit", "in_transit", "bank", 300, "2026-01-07 10:00:00"],
            ["po_back", "bank", "in_transit", 700, "2026-01-08 10:00:00"],
            ["po_back", "in_transit", "bank", 700, "2026-01-19 10:00:00"],
            [
                "po_traced",
                "bank",
                "in_transit",
                5000,
                "2026-01-20 10:00:00"
            ],
        ])
    );
    let linked =
        "payouts p JOIN hookledger.bank_entries b ON b.id = bank_entry_id AND b.amount = p.amount";
    assert_eq!(app.db.count(linked).await, 4);
    assert_eq!(gaps(&app).await, json!([]));
    assert_eq!(
        announced(&app).await,
        json!([
            ["po_debit", false],
            ["po_plain", false],
            ["po_traced", false]
        ])
    );
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn a_later_rival_withdraws_a_match_with_its_transfer_and_its_message() {
    let app = settling_app("").await;
    app.import(&january(&[(5, 1000, "STRIPE")])).await;
    app.pay_out([payout("po_a", 1000, 5)]).await;
    assert_eq!(in_bank(&app).await, 1000);

    app.pay_out([payout("po_b", 1000, 6)]).await;

    assert_eq!(matches(&app).await, json!([]));
    assert_eq!(in_bank(&app).await, 0);
    assert_eq!(
        app.db
            .count("payouts WHERE bank_entry_id IS NOT NULL")
            .await,
        0
    );
    assert_eq!(announced(&app).await, json!([["po_a", true]]));
}

#[tokio::test]
async fn a_rival_whose_date_moves_away_gives_the_match_back() {
    let app = settling_app("").await;
    app.import(&january(&[(5, 1000, "STRIPE")])).await;
    let early_estimate = payout_event("po_b", "pending", 1000, 5);
    app.pay_out([payout("po_a", 1000, 5), early_estimate]).await;
    assert_eq!(matches(&app).await, json!([]));

    app.pay_out([payout("po_b", 1000, 28)]).await;

    assert_eq!(matches(&app).await, json!([["po_a", 1000, "amount"]]));
}

#[tokio::test]
async fn a_match_in_a_closed_month_outlasts_a_later_rival() {
    let app = settling_app("").await;
    app.pay_out([payout("po_a", 1000, 5)]).await;
    app.import(&january(&[(5, 1000, "STRIPE")])).await;
    let close = [
        "months",
        "close",
        "2026-01",
        "--accept",
        "--reason=test",
        "--yes",
    ];
    app.cli(&close).await.success();

    app.pay_out([payout("po_b", 1000, 6)]).await;

    assert_eq!(matches(&app).await, json!([["po_a", 1000, "amount"]]));
    assert_eq!(
        gaps(&app).await,
        json!([["po_b", "deposit_missing", -1000]])
    );
}

#[tokio::test]
async fn a_person_s_word_stands_against_a_reference_and_later_imports() {
    let app = settling_app("").await;
    app.pay_out([payout("po_a", 1000, 5), payout("po_b", 2000, 5)])
        .await;
    let entries = [(5, 1000, "po_a"), (28, 1999, "CHEQUE"), (29, 7, "INTEREST")];
    app.import(&january(&entries[..2])).await;

    app.json(&["bank", "unmatch", &entry_of(&app, 1000).await])
        .await;
    app.json(&["bank", "match", &entry_of(&app, 1999).await, "po_b"])
        .await;
    app.import(&january(&entries)).await;
    app.cli(&["rebuild", "--yes"]).await.success();

    assert_eq!(matches(&app).await, json!([["po_b", 1999, "person"]]));
    assert_eq!(in_bank(&app).await, 1999);

    // It takes the entry from the payout that a person gave it before.
    app.json(&["bank", "match", &entry_of(&app, 1999).await, "po_a"])
        .await;
    assert_eq!(matches(&app).await, json!([["po_a", 1999, "person"]]));
    app.cli(&["audit"]).await.success();

    let interest = entry_of(&app, 7).await;
    for (command, refusal) in [
        (&["bank", "unmatch", &interest][..], "matches no payout"),
        (
            &["bank", "match", &interest, "po_x"],
            "there is no payout po_x",
        ),
        (
            &["bank", "match", "999", "po_a"],
            "there is no bank entry 999",
        ),
    ] {
        let refused = app.cli(command).await;
        assert!(
            refused.code == 1 && refused.stderr.contains(refusal),
            "{refused:?}"
        );
    }
}

#[tokio::test]
async fn a_real_deposit_is_never_a_test_payout_s() {
    let app = settling_app("bank_accounts.main.mode = 'live'").await;
    app.pay_out([payout("po_a", 1000, 5)]).await;
    app.import(&january(&[(5, 1000, "po_a")])).await;

    let by_hand = app
        .cli(&["bank", "match", &entry_of(&app, 1000).await, "po_a"])
        .await;
    assert!(by_hand.stderr.contains("currency and mode"), "{by_hand:?}");
    assert_eq!(matches(&app).await, json!([]));
    assert_eq!(gaps(&app).await, json!([]));

    // With no configuration, the endpoints that were served say that it is a test.
    let import = ["bank", "import", "statement.txt", "--bank-account=main"];
    let refused = app.cli_without_config(&import).await;
    assert!(
        refused.stderr.contains("has live statements"),
        "{refused:?}"
    );
}

#[tokio::test]
async fn history_is_matched_but_neither_posted_nor_announced() {
    let app = App::with("endpoints.shop.announce_from = 2026-02-01T00:00:00Z").await;
    app.start_settlement("2026-01-10").await;
    app.pay_out([payout("po_old", 1000, 5), payout("po_new", 2000, 12)])
        .await;

    app.import(&january(&[(5, 1000, "STRIPE"), (12, 2000, "STRIPE")]))
        .await;

    assert_eq!(app.db.count("bank_matches").await, 2);
    assert_eq!(in_bank(&app).await, 2000);
    assert_eq!(announced(&app).await, json!([]));
}

#[tokio::test]
async fn a_discarded_payout_gives_up_its_deposit() {
    let app = settling_app("").await;
    let forged = payout("po_a", 1000, 5);
    app.pay_out([forged.clone()]).await;
    app.import(&january(&[(5, 1000, "po_a")])).await;

    app.json(&["events", "discard", forged["id"].as_str().unwrap()])
        .await;
    app.db.wait_for_count("bank_matches", 0).await;

    assert_eq!(in_bank(&app).await, 0);
    assert_eq!(announced(&app).await, json!([["po_a", true]]));
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn audit_finds_and_rebuild_mends_a_lost_transfer_and_a_wrong_link() {
    let app = settling_app("").await;
    app.pay_out([payout("po_a", 1000, 5), payout("po_b", 2000, 5)])
        .await;
    app.import(&january(&[(5, 1000, "po_a"), (5, 2000, "po_b")]))
        .await;
    let damage = "SET LOCAL search_path = hookledger; SET LOCAL session_replication_role = replica;
        DELETE FROM settlement_transfers WHERE payout_id = 'po_a';
        UPDATE payout_records SET bank_entry_id = NULL WHERE payout_id = 'po_b'";
    app.db.execute(damage).await;

    let audit = app.cli(&["audit"]).await;
    assert_eq!(audit.code, 1);
    assert!(
        audit.stdout.contains("the transfers of its deposit"),
        "{audit:?}"
    );
    assert!(audit.stdout.contains("its bank entry is not"), "{audit:?}");

    app.cli(&["rebuild", "--yes"]).await.success();
    app.cli(&["audit"]).await.success();
    assert_eq!(in_bank(&app).await, 3000);
    assert_eq!(
        announced(&app).await,
        json!([["po_a", false], ["po_b", false]])
    );
}
