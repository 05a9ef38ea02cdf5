//! The money that a problem is about.

use serde_json::{Value, json};

use super::alerting;
use crate::support::App;
use crate::support::bank::{january, payout};
use crate::support::console::{Console, assert_says};
use crate::support::orders::{charge_for, paid_for};
use crate::support::stripe::{charge, event, intent, paid, refunded, with};

const LIVE_ENDPOINT: &str =
    "endpoints.live = { provider = 'stripe', mode = 'live', secrets = [{ env = 'TEST_SECRET' }] }";

async fn shown(app: &App, cause: &str) -> Value {
    let status = app.cli(&["status", "--json"]).await.json();
    let mut items = status["attention"].as_array().unwrap().iter();
    let item = items.find(|item| item["cause"] == cause);
    item.unwrap_or_else(|| panic!("{cause}: {status}")).clone()
}

fn usd(amount: i64) -> Value {
    json!([{"currency": "USD", "amount": amount}])
}

#[tokio::test]
async fn dead_letters_count_each_sale_once_and_keep_currencies_and_modes_apart() {
    let (app, ops) = alerting(LIVE_ENDPOINT).await;
    app.deliver([paid("pi_booked", 900)]).await;

    app.refuse_transfers().await;
    let in_euros = with(charge("pi_euros", 1250), json!({"currency": "eur"}));
    let same_sale = intent("pi_live", "succeeded", 700, 700);
    for sale in [
        paid("pi_live", 700),
        event("payment_intent.succeeded", same_sale),
        event("charge.succeeded", in_euros),
    ] {
        let live = with(sale, json!({"livemode": true}));
        assert_eq!(app.post("live", live.to_string()).await, 200);
    }
    // This repeats its sale of 900, which is booked.
    let partly_refunded = with(charge("pi_booked", 900), json!({"amount_refunded": 200}));
    app.deliver([
        event("charge.refunded", partly_refunded),
        paid("pi_held", 55),
    ])
    .await;
    app.flood(["not JSON"]).await;
    let to_hold = "SELECT inbox_id FROM hookledger.dead_letters WHERE payment_id = 'pi_held'";
    let to_hold = app.db.rows(to_hold).await[0].to_string();
    app.cli(&["events", "hold", &to_hold]).await.success();

    app.let_pass("1 day").await;
    let live = json!([{"currency": "EUR", "amount": 1250}, {"currency": "USD", "amount": 700}]);
    let reminder = ops.wait_for_alert("dead_letters", 2).await;
    for item in [&reminder["data"], &shown(&app, "dead_letters").await] {
        assert_eq!(item["count"], 5);
        assert_eq!(item["at_stake"], live);
        assert_eq!(item["test_at_stake"], usd(200));
    }
    assert_eq!(shown(&app, "held_events").await["test_at_stake"], usd(55));

    let in_words = "€12.50 and $7.00 and $2.00 (test) at stake. Since 20";
    assert!(app.cli(&["status"]).await.stdout.contains(in_words));
    assert_says(&Console::log_in(&app).await.page("/").await, in_words);
    let metrics = app.metrics().await;
    assert!(metrics.contains("hookledger_attention{cause=\"dead_letters\"} 1\n"));
    assert!(metrics.contains("hookledger_attention{cause=\"conflicts\"} 0\n"));
}

#[tokio::test]
async fn each_kind_of_mismatch_gives_the_money_that_is_wrong() {
    let (app, ops) = alerting("").await;
    app.start_settlement("2025-12-01").await;
    for reference in ["short", "shorter", "over", "twice", "euros"] {
        app.expect_order(reference, 1000).await;
    }
    let in_euros = with(charge_for("euros", "pi_6", 950), json!({"currency": "eur"}));
    app.deliver([
        paid_for("short", "pi_1", 900),
        paid_for("shorter", "pi_2", 400),
        paid_for("over", "pi_3", 1030),
        paid_for("twice", "pi_4", 1000),
        paid_for("twice", "pi_5", 1000),
        event("charge.succeeded", in_euros),
        paid("pi_doubted", 100),
        refunded("pi_doubted", "re_large", 240),
    ])
    .await;
    app.pay_out([payout("po_1", 5000, 5)]).await;
    app.import(&january(&[(5, 4900, "po_1")])).await;
    app.wait_for_attention("not deposited as expected").await;

    // Two that reconciliation has found, of which the second has no known amount.
    let found = r#"
        INSERT INTO hookledger.mismatches (payment_id, provider, account, mode, kind, ours, theirs)
        VALUES ('pi_lost', 'stripe', 'default', 'test', 'missing_payment', 'null',
                '{"currency": "USD", "captured": 2000, "refunded": 0, "disputed": 0}'),
               ('pi_odd', 'stripe', 'default', 'test', 'unreadable_at_provider',
                '{"currency": "USD", "captured": 77, "refunded": 0, "disputed": 0}', '{"cause": "odd"}')"#;
    app.db.execute(found).await;

    for (cause, at_stake) in [
        ("underpaid", usd(100 + 600)),
        ("overpaid", usd(30)),
        ("paid_twice", usd(1000)),
        (
            "wrong_currency",
            json!([{"currency": "EUR", "amount": 950}]),
        ),
        ("mismatches", usd(140 + 2000)),
        ("deposits", usd(100)),
    ] {
        let item = shown(&app, cause).await;
        assert_eq!(item["test_at_stake"], at_stake, "{item}");
        assert_eq!(item["at_stake"], json!([]));
    }
    for (cause, amount) in [("paid_twice", 1000), ("deposits", 100)] {
        let message = ops.wait_for_alert(cause, 1).await;
        assert_eq!(message["data"]["test_at_stake"], usd(amount));
    }
}
