//! What the first release booked wrongly is right after the upgrade and one `rebuild`.

use hookledger::testkit::provider::{Dialect, StoryName};
use serde_json::{Value, json};

use crate::support::App;
use crate::support::adyen::{AUTOMATIC, item};
use crate::support::corners::Scripted;
use crate::support::dialects::signed;
use crate::support::first_release::{installed_first, upgrade};
use crate::support::provider::API_KEY;
use crate::support::stripe::{charge, event, intent, list, paid, refunded, with};

const BALANCES: &str =
    "SELECT provider, account, currency, -balance AS sales FROM hookledger.ledger_balances
                        WHERE ledger_account = 'sales' AND balance <> 0 ORDER BY 1, 2, 3";

fn through_organization(event: Value) -> Value {
    with(event, json!({"context": "acct_1"}))
}

fn paid_by_link() -> Value {
    let payment = json!({
        "id": "pay_link", "status": "captured", "captured": true, "amount": 5000, "currency": "INR",
        "created_at": 1_767_225_600,
    });
    json!({"event": "payment_link.paid", "created_at": 1_767_225_660, "payload": {"payment": {"entity": payment}}})
}

/// The first release has booked one sale twice, one in the wrong account and one never, and failed at one.
async fn upgraded_with_wrong_books() -> (App, Value) {
    let mut app = installed_first("").await;
    app.serve_as(Dialect::Razorpay, "").await;
    let resent = through_organization(paid("pi_twice", 1000));
    app.deliver([
        resent.clone(),
        paid("pi_twice", 1000),
        through_organization(paid("pi_elsewhere", 700)),
        through_organization(refunded("pi_elsewhere", "re_1", 200)),
        event(
            "charge.succeeded",
            with(charge("pi_guilders", 5000), json!({"currency": "ang"})),
        ),
        paid("pi_right", 300),
    ])
    .await;
    assert_eq!(
        app.post_as(Dialect::Razorpay, "", paid_by_link()).await,
        200
    );
    app.settle().await;
    let wrong = json!([
        ["stripe", "default", "USD", 1300],
        ["stripe", "default/acct_1", "USD", 1700]
    ]);
    assert_eq!(
        (
            app.db.rows(BALANCES).await,
            app.db.count("dead_letters").await
        ),
        (wrong, 1)
    );

    upgrade(&mut app).await;
    app.serve_as(Dialect::Razorpay, "").await;
    (app, resent)
}

#[tokio::test]
#[ignore = "needs HOOKLEDGER_FIRST_RELEASE"]
async fn one_rebuild_books_each_sale_once_in_its_account_and_tells_the_app_nothing() {
    let (app, resent) = upgraded_with_wrong_books().await;
    let (transfers, messages) = (
        app.db.count("ledger_transfers").await,
        app.db.count("outbox").await,
    );

    let audit = app.cli(&["audit", "--json"]).await.json();
    let named: Vec<&Value> = audit["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|f| &f["payment_id"])
        .collect();
    assert_eq!(
        json!(named),
        json!(["pay_link", "pi_guilders", "pi_elsewhere", "pi_twice"]),
        "{audit:#}"
    );

    let preview = app.json(&["rebuild", "--dry-run"]).await;
    let totals = json!({
        "capture": {"ANG": 5000, "INR": 5000, "USD": 700}, "capture_reversal": {"USD": 1700},
        "refund": {"USD": 200}, "refund_reversal": {"USD": 200},
    });
    assert_eq!(
        (&preview["totals"], &preview["unannounced_sales"]),
        (&totals, &json!(2))
    );
    assert_eq!(app.db.count("ledger_transfers").await, transfers);

    assert_eq!(app.json(&["rebuild", "--yes"]).await["totals"], totals);
    let right = json!([
        ["razorpay", "default", "INR", 5000],
        ["stripe", "default", "ANG", 5000],
        ["stripe", "default", "USD", 2000]
    ]);
    assert_eq!(app.db.rows(BALANCES).await, right);
    assert_eq!(
        app.dated_transfers("pay_link").await,
        json!([["capture", 5000, "2026-01-01"]])
    );
    assert_eq!(
        (
            app.db.count("dead_letters").await,
            app.db.count("outbox").await
        ),
        (0, messages)
    );
    app.cli(&["audit"]).await.success();

    // Its keys and hashes still stand, and a later event finds the payment where it has moved to.
    let events = app.db.count("inbox").await;
    app.deliver([
        resent,
        through_organization(refunded("pi_elsewhere", "re_2", 100)),
    ])
    .await;
    assert_eq!(
        (app.db.count("inbox").await, app.db.count("conflicts").await),
        (events + 1, 0)
    );
    assert_eq!(
        app.payment("pi_elsewhere").await,
        json!(["partially_refunded", 700, 300, 0])
    );
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
#[ignore = "needs HOOKLEDGER_FIRST_RELEASE"]
async fn when_asked_it_announces_the_sales_that_were_never_booked_and_none_that_only_moved() {
    let (app, _) = upgraded_with_wrong_books().await;
    app.cli(&["rebuild", "--yes", "--announce-sales"])
        .await
        .success();

    let told = "SELECT type, payment_id FROM hookledger.outbox WHERE payload->'data'->>'cause' = 'rebuild' ORDER BY 2";
    assert_eq!(
        app.db.rows(told).await,
        json!([
            ["payment.captured", "pay_link"],
            ["payment.captured", "pi_guilders"]
        ])
    );
}

#[tokio::test]
#[ignore = "needs HOOKLEDGER_FIRST_RELEASE"]
async fn a_sale_that_a_closed_offer_reversed_comes_back() {
    let mut app = installed_first("").await;
    app.serve_as(AUTOMATIC, "").await;
    app.deliver_items([
        item("AUTHORISATION", "P1", "P1", 4200),
        item("OFFER_CLOSED", "P1", "P1", 4200),
    ])
    .await;
    assert_eq!(app.payment("P1").await, json!(["canceled", 0, 0, 0]));
    let messages = app.db.count("outbox").await;

    upgrade(&mut app).await;
    app.cli(&["rebuild", "--yes"]).await.success();
    assert_eq!(app.payment("P1").await, json!(["captured", 4200, 0, 0]));
    assert_eq!(app.db.count("outbox").await, messages);
    app.cli(&["audit"]).await.success();
}

/// Stripe answers a member's key alike, whether or not a request names the member.
fn hold_at_stripe(api: &Scripted, payments: &'static [&'static str]) {
    for route in ["payment_intents", "refunds", "disputes", "events"] {
        api.answer(&format!("/v1/{route}"), list([]));
    }
    for payment in payments {
        api.answer(
            &format!("/v1/payment_intents/{payment}"),
            intent(payment, "succeeded", 1000, 1000),
        );
    }
    api.answer_with("/v1/charges", move |query| {
        let is_asked_for = |payment: &&&str| {
            query
                .get("payment_intent")
                .is_none_or(|asked| asked == **payment)
        };
        (
            200,
            list(
                payments
                    .iter()
                    .filter(is_asked_for)
                    .map(|payment| charge(payment, 1000)),
            ),
        )
    });
}

#[tokio::test]
#[ignore = "needs HOOKLEDGER_FIRST_RELEASE"]
async fn an_organizations_member_books_no_sale_twice_before_or_after_the_rebuild() {
    let api = Scripted::start().await;
    hold_at_stripe(&api, &["pi_told", "pi_found"]);
    let mut app = installed_first(&format!("[endpoints.shop]\n{}", api.api("off"))).await;
    app.write("api.key", API_KEY);
    app.serve(&[]).await;
    app.deliver([through_organization(paid("pi_told", 1000))])
        .await;
    let reconcile = ["reconcile", "--endpoint=shop", "--since=2025-12-01"];
    app.cli(&[&reconcile[..], &["--sub-account=acct_1"]].concat())
        .await
        .success();
    let announced = app.db.count("outbox WHERE type = 'payment.captured'").await;

    upgrade(&mut app).await;
    let too_early = app.cli(&reconcile).await;
    assert!(
        too_early.code == 1 && too_early.stderr.contains("hookledger rebuild"),
        "{too_early:?}"
    );
    app.serve(&[]).await;
    let later_events = [
        event("charge.succeeded", charge("pi_told", 1000)),
        paid("pi_new", 1000),
    ];
    app.deliver(later_events.map(through_organization)).await;
    let apart = json!([
        ["stripe", "default", "USD", 1000],
        ["stripe", "default/acct_1", "USD", 2000]
    ]);
    assert_eq!(app.db.rows(BALANCES).await, apart);

    app.cli(&["rebuild", "--yes"]).await.success();
    hold_at_stripe(&api, &["pi_told", "pi_found", "pi_new"]);
    app.cli(&reconcile).await.success();
    assert_eq!(
        app.db.rows(BALANCES).await,
        json!([["stripe", "default", "USD", 3000]])
    );
    assert_eq!(
        app.db.count("outbox WHERE type = 'payment.captured'").await,
        announced + 1
    );
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
#[ignore = "needs HOOKLEDGER_FIRST_RELEASE"]
async fn the_app_hears_neither_of_a_sale_that_was_held_nor_of_an_old_sales_order() {
    let razorpay = |event_type: &str, id: &str, status: &str| {
        let mut event = paid_by_link();
        event["event"] = event_type.into();
        event["payload"]["payment"]["entity"]["id"] = id.into();
        event["payload"]["payment"]["entity"]["status"] = status.into();
        event
    };
    let mut with_order = paid_by_link();
    with_order["payload"]["order"] = json!({"entity": {"id": "order_1", "receipt": "order-7"}});
    let mut app = installed_first("").await;
    app.serve_as(Dialect::Razorpay, "on_failure = 'hold'").await;
    for event in [
        razorpay("payment.pending", "pay_held", "pending"),
        razorpay("payment.captured", "pay_held", "captured"),
        razorpay("payment.captured", "pay_link", "captured"),
        with_order,
    ] {
        assert_eq!(app.post_as(Dialect::Razorpay, "", event).await, 200);
        app.settle().await;
    }
    let messages = app.milestones().await;

    upgrade(&mut app).await;
    assert_eq!(
        app.json(&["rebuild", "--yes"]).await["unannounced_sales"],
        2
    );

    let payments = app
        .db
        .rows("SELECT payment_id, reference, captured FROM hookledger.payments ORDER BY 1")
        .await;
    assert_eq!(
        payments,
        json!([["pay_held", null, 5000], ["pay_link", "order-7", 5000]])
    );
    assert_eq!(app.milestones().await, messages);
}

#[tokio::test]
#[ignore = "needs HOOKLEDGER_FIRST_RELEASE"]
async fn a_simulated_sale_is_reversed_and_an_old_cancel_that_cannot_be_found_becomes_no_dead_letter()
 {
    let mut app = installed_first("").await;
    app.serve_as(Dialect::Toss, "").await;
    let cancel = json!({"transactionKey": "t1", "cancelAmount": 4000, "cancelStatus": "DONE"});
    let notice = json!({"eventType": "CANCEL_STATUS_CHANGED", "createdAt": "2026-01-01T09:00:00", "data": cancel});
    assert_eq!(app.post_as(Dialect::Toss, "", notice).await, 200);
    app.settle().await;
    app.serve_as(Dialect::Paddle, "mode = 'live'").await;
    let simulated =
        Dialect::Paddle.render(&Dialect::Paddle.story(StoryName::Simulated, 1, 0).unwrap());
    for webhook in &simulated.webhooks {
        assert_eq!(
            app.request(signed(Dialect::Paddle, webhook))
                .send()
                .await
                .unwrap()
                .status(),
            200
        );
    }
    app.settle().await;
    assert_ne!(app.db.rows(BALANCES).await, json!([]));

    upgrade(&mut app).await;
    app.cli(&["rebuild", "--yes"]).await.success();
    assert_eq!(
        (
            app.db.rows(BALANCES).await,
            app.db.count("dead_letters").await
        ),
        (json!([]), 0)
    );
    app.cli(&["audit"]).await.success();
}
