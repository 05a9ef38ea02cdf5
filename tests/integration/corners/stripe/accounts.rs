//! One sale that is seen from two accounts.

use hookledger::testkit::provider::StoryName;
use hookledger::testkit::provider::stripe::ApiVersion;
use serde_json::{Value, json};

use super::{asking, assert_nothing_needs_attention, in_every_order, reconcile};
use crate::support::provider::Provider;
use crate::support::stripe::{charge, event, intent, list, paid, refund, thin, with};
use crate::support::{App, now};

async fn sales_by_account(app: &App) -> Value {
    let sales = "SELECT account, sum(amount)::bigint FROM hookledger.ledger_transfers WHERE kind = 'capture'";
    app.db.rows(&format!("{sales} GROUP BY 1 ORDER BY 1")).await
}

fn of_connected_account(event_type: &str, object: Value) -> Value {
    with(event(event_type, object), json!({"account": "acct_2"}))
}

/// What the connected account sees of the platform's sale.
fn transferred(payment: &str) -> Value {
    let changes =
        json!({"id": format!("py_{payment}"), "payment_intent": null, "source_transfer": "tr_1"});
    with(charge(payment, 1000), changes)
}

fn transfer_reversed(payment: &str) -> Value {
    let changes = json!({"charge": format!("py_{payment}"), "payment_intent": null, "source_transfer_reversal": "trr_1"});
    with(refund(payment, &format!("pyr_{payment}"), 300), changes)
}

fn transfer_disputed(payment: &str) -> Value {
    json!({
        "id": format!("du_{payment}"), "object": "dispute", "charge": format!("py_{payment}"), "payment_intent": null,
        "status": "lost", "amount": 1000, "currency": "usd",
    })
}

#[tokio::test]
async fn a_charge_that_a_transfer_created_is_no_sale_and_its_refund_no_refund() {
    let app = App::start().await;
    let story = |payment: &str| {
        let sale = with(
            charge(payment, 1000),
            json!({"transfer_data": {"destination": "acct_2"}}),
        );
        vec![
            event("charge.succeeded", sale),
            of_connected_account("charge.succeeded", transferred(payment)),
            of_connected_account(
                "charge.refunded",
                with(transferred(payment), json!({"amount_refunded": 300})),
            ),
            of_connected_account("refund.created", transfer_reversed(payment)),
        ]
    };
    let orders = in_every_order(&app, "pi", story).await.len();

    let payments =
        "SELECT account, captured, refunded, count(*) FROM hookledger.payments GROUP BY 1, 2, 3";
    assert_eq!(
        app.db.rows(payments).await,
        json!([["default", 1000, 0, orders]])
    );
    assert_eq!(
        sales_by_account(&app).await,
        json!([["default", 1000 * orders]])
    );
    assert_nothing_needs_attention(&app).await;
}

#[tokio::test]
async fn what_does_not_show_its_transfer_is_settled_by_a_look_up() {
    let (app, api) = asking("worker.wait_for_payment = '1ms'").await;
    for payment in ["refunded", "disputed", "thin"] {
        api.answer(&format!("/v1/charges/py_{payment}"), transferred(payment));
    }
    let unmarked_refund = with(
        transfer_reversed("refunded"),
        json!({"source_transfer_reversal": null}),
    );
    app.deliver([
        of_connected_account("refund.created", unmarked_refund),
        of_connected_account("charge.dispute.closed", transfer_disputed("disputed")),
        with(thin("charge", "py_thin"), json!({"context": "acct_2"})),
    ])
    .await;
    app.db
        .wait_for_count("inbox WHERE status NOT IN ('succeeded', 'failed')", 0)
        .await;
    app.settle_lookups().await;
    reconcile(&app, &["--sub-account", "acct_2"]).await;

    assert_eq!(app.transfers().await, json!([]));
    assert_nothing_needs_attention(&app).await;
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn reconcile_misses_nothing_in_an_account_that_has_only_transfers() {
    let (app, api) = asking("").await;
    let with_its_charge = |object| {
        with(
            object,
            json!({"charge": transferred("1"), "source_transfer_reversal": null}),
        )
    };
    api.answer("/v1/charges", list([transferred("1")]));
    api.answer(
        "/v1/refunds",
        list([
            transfer_reversed("2"),
            with_its_charge(transfer_reversed("1")),
        ]),
    );
    api.answer(
        "/v1/disputes",
        list([with_its_charge(transfer_disputed("1"))]),
    );
    reconcile(&app, &["--sub-account", "acct_2"]).await;

    assert_eq!(api.calls_to("/v1/disputes")[0]["expand[]"], "data.charge");
    assert_eq!(app.db.count("payments").await, 0);
    assert_nothing_needs_attention(&app).await;
}

#[tokio::test]
async fn an_organizations_event_and_the_members_own_key_book_one_sale() {
    for webhook_comes_first in [true, false] {
        let (app, api) = asking("").await;
        let succeeded = intent("pi_1", "succeeded", 1000, 1000);
        api.answer("/v1/payment_intents/pi_1", succeeded.clone());
        api.answer("/v1/charges", list([charge("pi_1", 1000)]));
        let as_listed = with(
            event("payment_intent.succeeded", succeeded),
            json!({"created": now()}),
        );
        api.answer("/v1/events", list([as_listed.clone()]));
        let webhook = with(as_listed, json!({"context": "acct_1"}));

        if !webhook_comes_first {
            reconcile(&app, &[]).await;
        }
        app.deliver([&webhook, &webhook]).await;
        reconcile(&app, &[]).await;

        assert_eq!(sales_by_account(&app).await, json!([["default", 1000]]));
        assert_eq!(app.db.count("inbox WHERE source = 'webhook'").await, 1);
        // A webhook that comes after its event was recovered is forwarded again, as a repeat under the same ID.
        let forwarded = "SELECT count(*), count(DISTINCT message_id) AS ids FROM hookledger.outbox WHERE type LIKE 'stripe.%'";
        let expected = if webhook_comes_first {
            json!([[1, 1]])
        } else {
            json!([[2, 1]])
        };
        assert_eq!(app.db.rows(forwarded).await, expected);
        app.cli(&["audit"]).await.success();
    }
}

#[tokio::test]
async fn a_connected_accounts_event_stays_its_own_within_an_organization() {
    let app = App::start().await;
    app.deliver([
        with(
            paid("pi_1", 1000),
            json!({"context": "acct_1/acct_2", "account": "acct_2"}),
        ),
        with(
            paid("pi_2", 500),
            json!({"context": "acct_2", "account": "acct_2"}),
        ),
    ])
    .await;
    assert_eq!(
        sales_by_account(&app).await,
        json!([["default/acct_2", 1500]])
    );
}

#[tokio::test]
async fn a_thin_events_look_up_tells_an_organizations_member_from_a_connected_account() {
    let mut provider = Provider::start().await;
    let app = provider.app("").await;
    let own = provider.story(StoryName::OrganizationEvents);
    let of_member = provider.record(&own, ApiVersion::Basil);
    let member =
        serde_json::from_slice::<Value>(&of_member.events[0].body).unwrap()["context"].clone();
    let mut connected = provider.story(StoryName::Paid);
    connected.sub_account = Some(1);
    let of_connected = provider.record(&connected, ApiVersion::Basil);
    let account = of_connected.sub_account.unwrap();

    app.deliver([
        with(
            thin("payment_intent", &of_member.payment_id),
            json!({"context": member}),
        ),
        with(
            thin("payment_intent", &of_connected.payment_id),
            json!({"context": account}),
        ),
    ])
    .await;
    app.settle_lookups().await;
    assert_nothing_needs_attention(&app).await;
    reconcile(&app, &[]).await;

    assert_eq!(
        sales_by_account(&app).await,
        json!([
            ["default", own.amount],
            [format!("default/{account}"), connected.amount]
        ])
    );
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn an_organizations_webhook_starts_its_members_schedule_and_is_checked_against_the_api() {
    let mut provider = Provider::start().await;
    let app = provider
        .app("endpoints.shop.api.reconcile_every = '1s'")
        .await;
    let told = provider.happens(StoryName::Paid);
    let bodies = told
        .events
        .iter()
        .map(|event| serde_json::from_slice::<Value>(&event.body).unwrap());

    let events = bodies
        .chain([paid("pi_unknown", 900)])
        .map(|event| with(event, json!({"context": "acct_1"})));
    app.deliver(events.collect::<Vec<_>>()).await;

    let unknown = "mismatches WHERE (payment_id, account, kind) = ('pi_unknown', 'default', 'unknown_to_provider')";
    app.db.wait_for_count(unknown, 1).await;
}
