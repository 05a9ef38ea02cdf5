//! The console in Chromium. Each script prints what went wrong, `axe`'s serious findings among it.
//!
//! `HOOKLEDGER_SCREENSHOTS` names a folder for a picture of each page.

use std::process::Command;

use serde_json::json;

use crate::support::bank::{january, payout};
use crate::support::dialects::certificate;
use crate::support::eventful::{PAGES, eventful_with_orders_and_billing};
use crate::support::sign_on::SignOnProvider;
use crate::support::stripe::{charge, paid, with};
use crate::support::{ADMIN_TOKEN, App, Finished};

pub async fn run_script(name: &str, args: &[&str]) {
    let mut node = Command::new("node");
    node.arg(format!("{}/tests/sdk/{name}", env!("CARGO_MANIFEST_DIR")));
    node.args(args);
    assert_eq!(Finished::run(node).await.success().json(), json!([]));
}

#[tokio::test]
#[ignore = "needs Chromium, node, and `npm ci --prefix tests/sdk`"]
async fn each_page_is_accessible_and_fits_a_phone_and_a_dead_letter_is_replayed_by_keyboard() {
    let (app, _receiver) = eventful_with_orders_and_billing().await;
    app.token("app").await;
    let base = format!("http://{}", app.server().admin);
    let mistakes = ["/paymnets", "/deliveries?since=31.12.2026"];

    run_script(
        "console.js",
        &[&[&base, ADMIN_TOKEN], PAGES, &mistakes].concat(),
    )
    .await;

    assert_eq!(
        app.recorded("actor, claimed_name, via, reason", "action = 'replay'")
            .await,
        json!([["admin.token", "on-call", "console", "mended"]])
    );
    assert_eq!(app.payment("pi_3").await, json!(["captured", 700, 0, 0]));
}

#[tokio::test]
#[ignore = "needs Chromium, node, and `npm ci --prefix tests/sdk`"]
async fn a_double_click_a_reload_and_back_move_money_once() {
    let app = App::start().await;
    let disputed = paid("pi_conflict", 1000);
    app.deliver([&disputed, &paid("pi_forged", 2000)]).await;
    let other = with(
        disputed,
        json!({"data": {"object": charge("pi_conflict", 90_000)}}),
    );
    assert_eq!(app.post("shop", other.to_string()).await, 409);
    app.make_dead_letters(&[("pi_held", 3000)]).await;
    let held = app
        .db
        .rows("SELECT inbox_id FROM hookledger.dead_letters")
        .await[0]
        .to_string();
    app.cli(&["events", "hold", &held]).await.success();
    app.make_dead_letters(&[("pi_1", 1000), ("pi_2", 4000)])
        .await;

    let base = format!("http://{}", app.server().admin);
    run_script("moving-money.js", &[&base, ADMIN_TOKEN, &held]).await;

    let transfers =
        "SELECT payment_id, kind, amount FROM hookledger.ledger_transfers ORDER BY 1, id";
    assert_eq!(
        app.db.rows(transfers).await,
        json!([
            ["pi_1", "capture", 1000],
            ["pi_2", "capture", 4000],
            ["pi_conflict", "capture", 1000],
            ["pi_conflict", "capture", 89_000],
            ["pi_forged", "capture", 2000],
            ["pi_forged", "capture_reversal", 2000],
            ["pi_held", "capture", 3000],
        ])
    );
    assert_eq!(
        app.recorded("action", "reason = 'checked'").await,
        json!(["replay_matching", "take_other", "discard", "release"])
    );
}

#[tokio::test]
#[ignore = "needs Chromium, node, and `npm ci --prefix tests/sdk`"]
async fn a_statement_is_uploaded_and_a_suggestion_confirmed() {
    let app = App::start().await;
    app.start_settlement("2025-12-01").await;
    app.pay_out([
        payout("po_1QaFDbEcg9tTZuTgAHsv0Lmz", 941_207, 5),
        payout("po_1QbGEcFdh0uUAvUhBItw1Mna", 518_000, 12),
    ])
    .await;
    let entries = [
        (5, 941_207, "STRIPE TRANSFER po_1QaFDbEcg9tTZuTgAHsv0Lmz"),
        (12, 517_999, "STRIPE TRANSFER"),
        (28, -240_000, "RENT JANUARY"),
    ];
    app.write("january.sta", january(&entries));

    let base = format!("http://{}", app.server().admin);
    let file = app.folder.path().join("january.sta");
    run_script("bank.js", &[&base, ADMIN_TOKEN, file.to_str().unwrap()]).await;

    let deposits = "SELECT amount FROM hookledger.settlement_transfers ORDER BY id";
    assert_eq!(app.db.rows(deposits).await, json!([941_207, 517_999]));
}

#[tokio::test]
#[ignore = "needs Chromium, node, and `npm ci --prefix tests/sdk`"]
async fn people_sign_on_behind_tls_and_get_the_console_of_their_role() {
    let folder = tempfile::tempdir().unwrap();
    let key_and_certificate = folder.path().join("localhost.pem");
    std::fs::write(&key_and_certificate, certificate("1")).unwrap();
    let provider = SignOnProvider::start(Some(&key_and_certificate)).await;

    // Another site than the provider's, so that the browser applies its rules for cookies.
    let console = format!("https://localhost:{}", provider.tls_port.unwrap());
    let app = provider.app(&console).await;
    let redirect_url = format!("{console}/login/callback");
    provider
        .set(
            &app,
            json!({"redirectUrl": redirect_url, "upstream": app.server().admin}),
        )
        .await;
    app.deliver([paid("pi_1", 1000)]).await;

    run_script("behind-tls.js", &[&console, &provider.issuer, ADMIN_TOKEN]).await;

    assert_eq!(
        app.recorded("actor, action", "action <> 'open_body'").await,
        json!([
            ["outsider@example.com", "log_in"],
            ["support@example.com", "log_in"],
            ["support@example.com", "log_out"],
            ["lead@example.com", "log_in"],
            ["lead@example.com", "discard"],
            ["admin.token", "log_in"],
        ])
    );
}
