//! `audit`, `rebuild` and `discard` on the journal.

use serde_json::json;

use super::stripe;
use crate::support::Finished;
use crate::support::settled::{SettledShop, recent_period};

const A_SALE: &str = "(SELECT id FROM hookledger.line_records WHERE kind = 'capture' ORDER BY effective_at DESC LIMIT 1)";

/// A transfer of 7 cents to `fees`, for the source that `select` gives.
fn forged_transfer(select: &str) -> String {
    format!(
        "INSERT INTO hookledger.settlement_transfers
             (provider, account, mode, source, sequence, kind, debit_account, credit_account, amount,
              currency, effective_at)
         SELECT 'stripe', 'default', 'test', ({select}), 900, 'fee', 'fees', 'adjustments', 7, 'USD', now()"
    )
}

#[tokio::test]
async fn audit_finds_each_kind_of_damage_and_rebuild_mends_it() {
    let shop = SettledShop::synced(stripe(), &recent_period(31, 14, 30)).await;
    // Or the workers could mend something first.
    shop.app.server().kill();
    let first_source = |prefix: &str| {
        format!(
            "SELECT min(source) FROM hookledger.settlement_transfers WHERE source LIKE '{prefix}:%'"
        )
    };

    let damages = [
        format!("UPDATE hookledger.line_records SET fee = fee + 1 WHERE id = {A_SALE}"),
        format!("DELETE FROM hookledger.line_records WHERE id = {A_SALE}"),
        format!(
            "CREATE TEMP TABLE copy AS SELECT * FROM hookledger.line_records WHERE id = {A_SALE};
             UPDATE copy SET line_id = 'txn_forged';
             INSERT INTO hookledger.line_records OVERRIDING USER VALUE SELECT * FROM copy"
        ),
        "UPDATE hookledger.payout_records SET status = 'canceled' WHERE id = (SELECT min(id) FROM hookledger.payouts)".into(),
        "UPDATE hookledger.payout_records SET lines_net = lines_net + 1".into(),
        "UPDATE hookledger.observed_balances SET amounts = '{}'".into(),
        "UPDATE hookledger.settlement_balances SET balance = 1 WHERE ledger_account = 'fees'".into(),
        forged_transfer(&first_source("line")),
        forged_transfer(&first_source("opening_payment")),
        forged_transfer("SELECT 'opening'"),
        forged_transfer("SELECT 'line:txn_unheard_of'"),
    ];
    for damage in damages {
        shop.app.db.execute(&damage).await;
        assert_eq!(shop.app.cli(&["audit"]).await.code, 1, "{damage}");

        let rebuilt = shop.app.cli(&["rebuild", "--yes"]).await;

        assert_eq!(rebuilt.code, 0, "{damage}: {rebuilt:#?}");
        let audit = shop.app.cli(&["audit"]).await;
        assert_eq!(audit.code, 0, "{damage}: {audit:#?}");
        shop.assert_true_up_to_the_bank().await;
    }
}

#[tokio::test]
async fn discarded_pages_take_their_money_back_and_a_sync_brings_it_again() {
    let shop = SettledShop::synced(stripe(), &recent_period(32, 14, 30)).await;
    let select =
        format!("SELECT unnest(inbox_ids)::text FROM hookledger.line_records WHERE id = {A_SALE}");
    let mut pages: Vec<String> = serde_json::from_value(shop.app.db.rows(&select).await).unwrap();
    let page = pages.pop().unwrap();
    // The line stays for as long as one page tells of it.
    for other_page in pages {
        shop.app
            .cli(&["events", "discard", &other_page])
            .await
            .success();
    }
    shop.wait_until_quiet().await;
    let balances_before = shop.balances().await;

    let preview = shop
        .app
        .json(&["events", "discard", &page, "--dry-run"])
        .await;
    assert_eq!(shop.balances().await, balances_before);
    let done = shop.app.json(&["events", "discard", &page]).await;
    shop.wait_until_quiet().await;

    assert!(
        preview["totals"]["capture_settled_reversal"].is_object(),
        "{preview:#}"
    );
    assert_eq!(done["totals"], preview["totals"]);
    assert_ne!(shop.balances().await, balances_before);
    let open = "mismatches WHERE kind = 'payout_differs' AND resolved_at IS NULL";
    assert_ne!(shop.app.db.count(open).await, 0);
    shop.app.cli(&["audit"]).await.success();

    shop.sync().await;
    shop.wait_until_quiet().await;
    shop.assert_true_up_to_the_bank().await;
    shop.app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn discarding_an_account_leaves_every_balance_of_its_journal_at_zero() {
    let shop = SettledShop::synced(stripe(), &recent_period(33, 14, 30)).await;
    let discard = "events discard --all --provider stripe --account default --mode test --yes";

    shop.app
        .cli(&Vec::from_iter(discard.split(' ')))
        .await
        .success();
    shop.wait_until_quiet().await;

    assert_eq!(shop.balances().await, json!([]));
    assert_eq!(shop.mismatches().await, json!([]));
    assert_eq!(shop.app.db.count("settlement_lines").await, 0);
    assert_eq!(shop.app.db.count("payouts").await, 0);
    shop.app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn a_transfer_of_settlement_cannot_be_changed() {
    let shop = SettledShop::synced(stripe(), &recent_period(34, 14, 20)).await;

    for change in [
        "UPDATE hookledger.settlement_transfers SET amount = 1",
        "DELETE FROM hookledger.settlement_transfers",
        "TRUNCATE hookledger.settlement_transfers",
    ] {
        let refusal = shop.app.db.try_execute(change).await.unwrap_err();
        assert!(refusal.to_string().contains("append-only"), "{refusal}");
    }
}

/// A worker and the matcher take the journal's lock first, so the other order could deadlock.
#[tokio::test]
async fn a_discard_waits_for_the_journal_before_it_writes_anything() {
    let shop = SettledShop::start(stripe(), &recent_period(35, 14, 20)).await;
    let db = &shop.app.db;
    shop.send_all_webhooks().await;
    shop.app.server().kill();
    let of_one_payment = "SELECT id::text FROM hookledger.inbox
        WHERE payment_id = (SELECT min(payment_id) FROM hookledger.ledger_transfers)";
    let events: Vec<String> = serde_json::from_value(db.rows(of_one_payment).await).unwrap();
    let mut discard = vec!["events", "discard", "--yes"];
    discard.extend(events.iter().map(String::as_str));
    let waiting_writers = "SELECT count(*) FROM pg_locks
        WHERE relation = 'hookledger.ledger_transfers'::regclass AND mode = 'RowExclusiveLock'
          AND pid IN (SELECT pid FROM pg_stat_activity
                      WHERE datname = current_database() AND wait_event = 'advisory')";

    // The sync holds the journal's lock for as long as it stands at the gate.
    let gate = db
        .shut_gate("BEFORE INSERT ON hookledger.line_records")
        .await;
    let sync = tokio::spawn(Finished::run(shop.sync_command()));
    gate.reached().await;
    let discarding = tokio::spawn(Finished::run(shop.app.command(&discard)));
    db.wait_for_sessions(1, "wait_event = 'advisory'").await;
    let writers = db.rows(waiting_writers).await;
    gate.open().await;
    sync.await.unwrap();
    let discarded = discarding.await.unwrap();

    assert_eq!(writers, json!([0]));
    discarded.success();
}
