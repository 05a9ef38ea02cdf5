//! The books need no body: payments, orders, billing and settlement all stand on their facts.

use hookledger::testkit::provider::Dialect;
use hookledger::testkit::provider::settlement::{Period, StatementFormat};
use hookledger::testkit::provider::stripe::ApiVersion;
use serde_json::{Value, json};

use super::{ERASED, age_events, erase};
use crate::support::App;
use crate::support::billing::{invoice, invoice_payment, subscription};
use crate::support::orders::charge_for;
use crate::support::settled::{DAY, SettledShop};
use crate::support::stripe::{event, refunded};

/// 2025-01-10.
const START: i64 = 1_736_467_200;

const VIEWS: [&str; 11] = [
    "payments",
    "orders",
    "subscriptions",
    "invoices",
    "settlement_lines",
    "payouts",
    "bank_entries",
    "journal",
    "journal_balances",
    "ledger_balances",
    "closed_months",
];

/// Every row of every view of the money. None is empty.
async fn books(app: &App) -> Vec<Value> {
    let mut books = Vec::new();
    for view in VIEWS {
        let select = format!("SELECT v::text FROM hookledger.{view} v ORDER BY 1");
        let rows = app.db.rows(&select).await;
        assert_ne!(rows, json!([]), "{view}");
        books.push(rows);
    }
    books
}

fn subscribers_events() -> Vec<Value> {
    let sale = ERASED.owns(charge_for("order-1", "pi_1", 1250));
    vec![
        event("charge.succeeded", sale),
        refunded("pi_1", "re_1", 100),
        event(
            "customer.subscription.updated",
            ERASED.owns(subscription("sub_1", "active")),
        ),
        event(
            "invoice.paid",
            ERASED.owns(invoice("in_1", "sub_1", "paid")),
        ),
        invoice_payment("in_1", "pi_1"),
    ]
}

async fn send_everything(shop: &SettledShop, events: &[Value]) {
    shop.send_all_webhooks().await;
    for event in events {
        assert_eq!(shop.app.post_as(shop.dialect, "", event).await, 200);
    }
    shop.wait_until_quiet().await;
}

async fn assert_survives(shop: &SettledShop, events: &[Value], before: &[Value]) {
    let app = &shop.app;
    let (stored, bodies) = ("inbox", "inbox WHERE body IS NOT NULL");
    let counts = [app.db.count(stored).await, app.db.count(bodies).await];

    app.cli(&["audit"]).await.success();
    let rebuilt = app.cli(&["rebuild", "--yes"]).await.success();
    assert!(rebuilt.stdout.contains("nothing to change"), "{rebuilt:?}");
    send_everything(shop, events).await;

    assert_eq!(
        [app.db.count(stored).await, app.db.count(bodies).await],
        counts
    );
    assert_eq!(app.db.count("conflicts").await, 0);
    assert_eq!(books(app).await, before);
}

#[tokio::test]
async fn balances_audit_and_rebuild_survive_an_erasure_and_the_expiry_of_every_body() {
    let dialect = Dialect::Stripe(ApiVersion::default());
    let shop = SettledShop::synced(
        dialect,
        &Period::plain(9, START, START + 14 * DAY, 6, "USD"),
    )
    .await;
    let (app, events) = (&shop.app, subscribers_events());
    shop.import_statements(StatementFormat::Camt053).await;
    let terms = json!({"currency": "USD", "amount": 1250, "accounts": ["stripe:default"]});
    assert_eq!(app.put_order("order-1", terms).await.0, 200);
    send_everything(&shop, &events).await;
    app.json(&["months", "close", "2025-01", "--accept", "--reason=a test"])
        .await;
    assert_ne!(
        app.db
            .count("payouts WHERE bank_entry_id IS NOT NULL")
            .await,
        0
    );
    let close_mismatches = "UPDATE hookledger.mismatches SET resolved_at = now()";
    app.db.execute(close_mismatches).await;
    let before = books(app).await;

    assert_eq!(
        erase(app, ERASED.id, &[]).await.success().json()["bodies_removed"],
        5
    );
    assert_survives(&shop, &events, &before).await;

    age_events(app).await;
    let config = std::fs::read_to_string(app.folder.path().join("hookledger.toml")).unwrap();
    let retention = "\n[retention]\nbodies = '1ms'\nevidence = '7y'";
    app.write("hookledger.toml", config + retention);
    // It would lose the texts of its unmatched entries otherwise.
    let keep_bank_texts =
        "UPDATE hookledger.bank_imports SET imported_at = now() + interval '1 day'";
    app.db.execute(keep_bank_texts).await;
    app.json(&["prune"]).await;
    assert_eq!(app.db.count("inbox WHERE body IS NOT NULL").await, 0);
    assert_survives(&shop, &events, &before).await;

    // With no body left, a rebuild still mends each subject from the facts.
    let damage = "UPDATE hookledger.payment_records SET captured = 1 WHERE payment_id = 'pi_1';
        UPDATE hookledger.order_records SET amount = 1;
        UPDATE hookledger.billing_records SET total = 1 WHERE entity_id = 'in_1';
        UPDATE hookledger.line_records SET fee = fee + 1 WHERE kind = 'capture'";
    app.db.execute(damage).await;
    assert_eq!(app.cli(&["audit"]).await.code, 1);
    let mended = app.json(&["rebuild", "--yes"]).await;
    for subject in ["payments", "orders", "invoices", "lines"] {
        assert_ne!(mended[subject], 0, "{subject}: {mended}");
    }
    app.cli(&["audit"]).await.success();
    assert_eq!(
        app.payment("pi_1").await,
        json!(["partially_refunded", 1250, 100, 0])
    );
}
