//! Asking the provider about one subscription or invoice.

use chrono::{DateTime, SecondsFormat};
use hookledger::testkit::provider::api::Fault;
use hookledger::testkit::provider::{Change, Dialect, Life, LifeName, LifeStep, Webhook};
use serde_json::{Value, json};

use super::asking::{
    DAY, FrozenApi, SERVED_FOR_YEARS, STRIPE, assert_true, billing_app, billing_dialects,
    canceled_life, happens, happens_unseen, hurry_lookups, life, post_all, with_billing,
};
use crate::support::billing::{
    event_at, invoice, subscription, subscription_event, subscription_until,
};
use crate::support::provider::Provider;
use crate::support::stripe::{CREATED, thin, with};
use crate::support::{App, Database, eventually, now, unique_number};

const OPEN_MISMATCHES: &str = "mismatches WHERE resolved_at IS NULL";
const STORED_ANSWERS: &str = "inbox WHERE source = 'lookup'";

/// It ends now.
fn cancel_set_and_withdrawn() -> Life {
    let mut life = life(STRIPE, LifeName::CancelAtPeriodEnd, 0, 0).first_steps(2);
    life.steps.push(LifeStep {
        at: life.steps[1].at,
        change: Change::WithdrawCancel,
    });
    life.ending_at(now())
}

fn webhook_of_type(webhooks: &[Webhook], event_type: &str) -> (String, Value) {
    let parse = |webhook: &Webhook| {
        (
            webhook.id.clone(),
            serde_json::from_slice(&webhook.body).unwrap(),
        )
    };
    let mut parsed = webhooks.iter().map(parse);
    parsed
        .find(|(_, body): &(_, Value)| body["event_type"] == event_type)
        .unwrap()
}

#[tokio::test]
async fn a_cancel_set_and_withdrawn_in_one_second_is_a_doubt_that_one_look_up_closes() {
    let provider = Provider::start().await;
    let app = billing_app(&provider, STRIPE, "").await;
    let life = cancel_set_and_withdrawn();
    let truth = happens_unseen(&provider, STRIPE, &life);
    let id = &truth.subscription.subscription_id;

    post_all(&app, STRIPE, &STRIPE.render_life(&life).webhooks).await;
    app.db
        .wait_for_count("mismatches WHERE kind = 'tied_snapshots'", 1)
        .await;
    app.settle_lookups().await;

    assert_true(&app, &truth).await;
    assert_eq!(app.db.count(OPEN_MISMATCHES).await, 0);
    assert_eq!(app.last_message_about(id).await["cancel_at"], Value::Null);
    let calls = provider.api.take_calls();
    let paths: Vec<&str> = calls.iter().map(|call| call.path.as_str()).collect();
    assert_eq!(paths, [format!("/v1/subscriptions/{id}")]);
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn paypals_activation_with_its_next_billing_today_has_not_lapsed_and_its_sale_is_looked_up() {
    let paypal = Dialect::PayPal;
    let provider = Provider::start().await;
    let mut app = App::of(paypal, "").await;
    let life = life(paypal, LifeName::Renewal, 0, 0)
        .first_steps(1)
        .ending_at(now() - 600);
    let truth = happens_unseen(&provider, paypal, &life);
    let id = &truth.subscription.subscription_id;
    let webhooks = paypal.render_life(&life).webhooks;

    let (event_id, mut activated) = webhook_of_type(&webhooks, "BILLING.SUBSCRIPTION.ACTIVATED");
    let today = DateTime::from_timestamp(now() - 300, 0).unwrap();
    activated["resource"]["billing_info"]["next_billing_time"] =
        today.to_rfc3339_opts(SecondsFormat::Secs, true).into();
    assert_eq!(app.post_as(paypal, &event_id, activated).await, 200);

    // Once a subscription that has truly lapsed is found, this one has been passed over.
    let lapsed = subscription_until("sub_lapsed", "active", now() - 3 * DAY);
    app.deliver([event_at(0, "customer.subscription.updated", lapsed)])
        .await;
    app.db
        .wait_for_count("mismatches WHERE payment_id = 'sub_lapsed'", 1)
        .await;
    assert_eq!(app.subscription(id).await["status"], "active");
    assert_eq!(app.mismatches_of(id).await, json!([]));

    app.serve_as(paypal, &with_billing(&provider, paypal, ""))
        .await;
    let (event_id, sale) = webhook_of_type(&webhooks, "PAYMENT.SALE.COMPLETED");
    assert_eq!(app.post_as(paypal, &event_id, sale).await, 200);
    hurry_lookups(&app).await;
    assert_true(&app, &truth).await;
}

#[tokio::test]
async fn a_paypal_subscription_event_that_differs_from_paypals_own_copy_changes_nothing() {
    let paypal = Dialect::PayPal;
    let provider = Provider::start().await;
    let app = billing_app(&provider, paypal, "").await;
    let life = life(paypal, LifeName::CancelNow, 0, 600);
    happens_unseen(&provider, paypal, &life);

    let webhooks = paypal.render_life(&life).webhooks;
    let (event_id, mut altered) = webhook_of_type(&webhooks, "BILLING.SUBSCRIPTION.CANCELLED");
    altered["resource"]["status"] = "ACTIVE".into();
    assert_eq!(app.post_as(paypal, &event_id, altered).await, 200);

    // An event's time can decide which snapshot stands.
    let (event_id, mut redated) = webhook_of_type(&webhooks, "BILLING.SUBSCRIPTION.ACTIVATED");
    let later = DateTime::from_timestamp(now(), 0).unwrap();
    redated["create_time"] = later.to_rfc3339_opts(SecondsFormat::Secs, true).into();
    assert_eq!(app.post_as(paypal, &event_id, redated).await, 200);

    app.db
        .wait_for_count("dead_letters WHERE reason = 'unconfirmed'", 2)
        .await;
    assert_eq!(app.db.count("subscriptions").await, 0);
}

#[tokio::test]
async fn a_paypal_subscriptions_sale_is_booked_though_the_old_api_refuses_to_show_it() {
    let paypal = Dialect::PayPal;
    let provider = Provider::start().await;
    let app = billing_app(&provider, paypal, "").await;
    // This fetches the token, so that the next request is the one for the sale.
    happens(&app, &provider, paypal, &canceled_life(paypal, 1, 600)).await;

    let life = life(paypal, LifeName::Renewal, 0, 600).first_steps(1);
    let sale = happens_unseen(&provider, paypal, &life).payments.remove(0);
    let webhooks = paypal.render_life(&life).webhooks;
    let (event_id, completed) = webhook_of_type(&webhooks, "PAYMENT.SALE.COMPLETED");
    provider.api.take_calls();
    provider.api.fail([Fault::Status(404)], Fault::None);
    assert_eq!(app.post_as(paypal, &event_id, completed).await, 200);
    hurry_lookups(&app).await;

    let id = &sale.payment_id;
    let calls = provider.api.take_calls();
    assert_eq!(calls[0].path, format!("/paypal/v1/payments/sale/{id}"));
    assert_eq!(calls[1].path, format!("/paypal/v2/payments/captures/{id}"));
    assert_eq!(app.payment(id).await[1], sale.captured);
    assert_eq!(app.db.count("dead_letters").await, 0);
}

#[tokio::test]
async fn no_subscription_is_overdue_while_its_accounts_news_may_be_in_the_queue() {
    let mut app = App::of(STRIPE, "").await;
    let lapsed = |id| {
        let object = subscription_until(id, "active", now() - 3 * DAY);
        event_at(0, "customer.subscription.updated", object)
    };

    // An event of `shop` has been queued for a minute, and no worker can take it.
    app.serve(&["--role=intake"]).await;
    let stuck = subscription_event(0, "sub_stuck", "active").to_string();
    assert_eq!(app.post("shop", stuck.as_bytes()).await, 200);
    let age = "UPDATE hookledger.events SET received_at = now() - interval '1 minute'";
    app.db.execute(age).await;
    let mut holder = app.db.pool.begin().await.unwrap();
    let lock = "SELECT FROM hookledger.queue FOR UPDATE";
    sqlx::raw_sql(lock).execute(&mut *holder).await.unwrap();

    app.serve(&[]).await;
    let behind = lapsed("sub_behind").to_string();
    assert_eq!(app.post("shop", behind.as_bytes()).await, 200);
    app.db.wait_for_count("subscriptions", 1).await;
    assert_eq!(app.post_as(STRIPE, "", lapsed("sub_elsewhere")).await, 200);

    let overdue = |id| format!("mismatches WHERE payment_id = '{id}'");
    app.db.wait_for_count(&overdue("sub_elsewhere"), 1).await;
    assert_eq!(app.db.count(&overdue("sub_behind")).await, 0);

    holder.rollback().await.unwrap();
    app.db.wait_for_count(&overdue("sub_behind"), 1).await;
}

#[tokio::test]
async fn without_an_api_an_overdue_subscription_is_a_mismatch_until_news_comes() {
    let app = App::start().await;
    let lapsed = subscription_until("sub_1", "active", now() - 3 * DAY);
    let ended = subscription_until("sub_2", "canceled", now() - 3 * DAY);
    let updated = |object| event_at(0, "customer.subscription.updated", object);
    app.deliver([updated(ended), updated(lapsed)]).await;

    app.db.wait_for_count(OPEN_MISMATCHES, 1).await;
    let select = "SELECT payment_id, kind, ours ->> 'status' AS status,
                         theirs ->> 'cause' LIKE '%billing = true%' AS says_what_to_do
                  FROM hookledger.mismatches";
    let expected = json!([["sub_1", "subscription_overdue", "active", true]]);
    assert_eq!(app.db.rows(select).await, expected);

    app.deliver([subscription_event(60, "sub_1", "active")])
        .await;
    assert_eq!(app.db.count(OPEN_MISMATCHES).await, 0);
}

#[tokio::test]
async fn at_every_provider_an_overdue_subscription_is_looked_up_and_its_lost_renewal_announced() {
    let overdue_at = async |dialect: Dialect| {
        let provider = Provider::start().await;
        let app = billing_app(&provider, dialect, SERVED_FOR_YEARS).await;
        let life = life(dialect, LifeName::Renewal, 0, 5 * DAY);
        let truth = happens_unseen(&provider, dialect, &life);
        let id = &truth.subscription.subscription_id;

        let first_period = dialect.render_life(&life.first_steps(1));
        post_all(&app, dialect, &first_period.webhooks).await;
        app.db
            .wait_for_count("subscriptions WHERE current_period_end > now()", 1)
            .await;

        let messages = app.messages_about(id).await;
        let last_message = messages.as_array().unwrap().last().unwrap();
        assert_eq!(last_message, "subscription.renewed", "{dialect:?}");
        assert_eq!(app.mismatches_of(id).await, json!([]), "{dialect:?}");
    };
    futures_util::future::join_all(billing_dialects().map(overdue_at)).await;
}

#[tokio::test]
async fn an_overdue_subscription_beyond_the_allowance_is_a_mismatch_that_reconcile_closes() {
    let provider = Provider::start().await;
    let settings = with_billing(&provider, STRIPE, "");
    let mut app = App::of(
        STRIPE,
        &settings.replace("rate =", "monthly_reads = 1, rate ="),
    )
    .await;
    for index in 0..2 {
        let unrenewed = life(STRIPE, LifeName::Renewal, index, 5 * DAY).first_steps(1);
        happens(&app, &provider, STRIPE, &unrenewed).await;
    }

    let shown = format!("{OPEN_MISMATCHES} AND theirs ->> 'cause' LIKE '%monthly_reads%'");
    app.db.wait_for_count(&shown, 1).await;
    hurry_lookups(&app).await;
    assert_eq!(provider.api.take_calls().len(), 1);

    app.serve_as(STRIPE, &settings).await;
    app.cli(&["reconcile", "--endpoint=other", "--since=1d"])
        .await
        .success();
    assert_eq!(app.db.count(OPEN_MISMATCHES).await, 0);
}

#[tokio::test]
async fn a_refused_look_up_is_a_mismatch_beside_the_doubt_and_an_answer_closes_both() {
    let provider = Provider::start().await;
    let app = billing_app(&provider, STRIPE, "").await;
    provider.api.fail([], Fault::Status(403));
    let life = cancel_set_and_withdrawn().ending_at(now() - 60);
    let truth = happens(&app, &provider, STRIPE, &life).await;
    let id = &truth.subscription.subscription_id;
    assert_eq!(
        app.mismatches_of(id).await,
        json!(["lookup_failed", "tied_snapshots"])
    );

    provider.api.fail([], Fault::None);
    app.json(&["subscriptions", "look-up", id]).await;
    assert_eq!(app.mismatches_of(id).await, json!([]));
    assert_true(&app, &truth).await;
}

#[tokio::test]
async fn an_api_whose_clock_stands_still_is_not_asked_for_ever() {
    let api = FrozenApi::start(CREATED, subscription("sub_1", "unpaid")).await;
    let app = api.app().await;
    app.deliver(["active", "past_due"].map(|status| subscription_event(0, "sub_1", status)))
        .await;

    hurry_lookups(&app).await;
    let reads = app
        .db
        .rows("SELECT sum(reads) FROM hookledger.api_reads")
        .await;
    assert_eq!(reads, json!([3]));
    assert_eq!(app.mismatches_of("sub_1").await, json!(["tied_snapshots"]));
}

#[tokio::test]
async fn a_stream_of_thin_events_does_not_put_their_look_up_off_for_ever() {
    let api = FrozenApi::start(now(), subscription("sub_1", "active")).await;
    let app = api.app().await;

    eventually("the subscription", || async {
        let id = format!("evt_{}", unique_number());
        app.deliver([with(
            thin("customer.subscription", "sub_1"),
            json!({"id": id}),
        )])
        .await;
        (app.db.count("subscriptions").await == 1).then_some(())
    })
    .await;
    hurry_lookups(&app).await;
    assert_eq!(app.db.count(STORED_ANSWERS).await, 1);
}

#[tokio::test]
async fn a_deleted_draft_that_the_api_has_forgotten_leaves_no_mismatch() {
    let api = FrozenApi::start(now(), Value::Null).await;
    let app = api.app().await;
    let deleted = event_at(
        0,
        "invoice.deleted",
        invoice("in_deleted", "sub_1", "draft"),
    );
    let updated = |id| thin("invoice", id);
    app.deliver([deleted, updated("in_deleted"), updated("in_unknown")])
        .await;

    hurry_lookups(&app).await;
    assert_eq!(app.mismatches_of("in_deleted").await, json!([]));
    assert_eq!(
        app.mismatches_of("in_unknown").await,
        json!(["lookup_failed"])
    );
}

#[tokio::test]
async fn at_every_provider_a_look_up_on_request_books_what_is_new_once() {
    for dialect in billing_dialects() {
        let provider = Provider::start().await;
        let app = billing_app(&provider, dialect, "").await;
        let truth = happens_unseen(&provider, dialect, &life(dialect, LifeName::Renewal, 0, 60));
        let look_up = [
            "subscriptions",
            "look-up",
            &truth.subscription.subscription_id,
        ];

        let preview = app.json(&[&look_up[..], &["--dry-run"]].concat()).await;
        assert_eq!(preview["subscriptions"], 1, "{dialect:?}");
        assert_eq!(app.db.count("inbox").await, 0);

        assert_eq!(app.json(&look_up).await["events"], 1, "{dialect:?}");
        assert_eq!(app.json(&look_up).await["events"], 0, "{dialect:?}");
        assert_eq!(
            app.db.count("subscriptions WHERE status = 'active'").await,
            1
        );

        if let Some(invoice) = truth.invoices.last() {
            app.json(&["invoices", "look-up", &invoice.invoice_id])
                .await;
            assert_eq!(app.invoice(&invoice.invoice_id).await["status"], "paid");
        }
    }
}

#[tokio::test]
async fn with_billing_the_look_up_of_a_declined_stripe_payment_finds_its_invoice() {
    let provider = Provider::start().await;
    let app = billing_app(&provider, STRIPE, "").await;
    let truth = happens_unseen(&provider, STRIPE, &life(STRIPE, LifeName::PastDue, 0, 60));
    let declined = truth.payments.last().unwrap();

    app.json(&["payments", "look-up", &declined.payment_id])
        .await;
    assert_eq!(
        app.links(&declined.payment_id).await[1],
        json!(declined.invoice_id)
    );
}

#[tokio::test]
async fn doctor_tries_the_key_on_billing_and_names_the_permission_that_it_lacks() {
    for dialect in billing_dialects() {
        let provider = Provider::start().await;
        let app = billing_app(&provider, dialect, "").await;
        let report = app.cli(&["doctor"]).await.success().stdout;
        assert!(report.contains("reads subscriptions"), "{report}");
    }

    let provider = Provider::start().await;
    let app = billing_app(&provider, STRIPE, "").await;
    let five_lists_and_subscriptions = [Fault::None; 6];
    provider
        .api
        .fail(five_lists_and_subscriptions, Fault::Status(403));
    let doctor = app.cli(&["doctor"]).await;
    assert_eq!(doctor.code, 1, "{doctor:?}");
    assert!(doctor.stdout.contains("Invoices: Read"), "{doctor:?}");
    assert!(!doctor.stdout.contains("Subscriptions: Read"), "{doctor:?}");
}

#[tokio::test]
async fn billing_is_refused_for_a_provider_that_has_none() {
    let app = App::stopped(Database::new().await, "");
    let toss = "[endpoints.toss]\nprovider = 'toss'\nmode = 'test'\n\
                api = { key.env = 'TEST_SECRET', billing = true }";
    let refusal = app.refusal(toss).await;
    assert!(refusal.contains("api.billing"), "{refusal}");
    assert!(
        refusal.contains("no subscriptions or invoices"),
        "{refusal}"
    );
}
