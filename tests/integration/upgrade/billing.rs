//! The first release stored subscription and invoice events, and read nothing from them.

use serde_json::{Value, json};

use crate::support::App;
use crate::support::billing::{
    CUSTOMER, checkout, invoice, invoice_payment, paid_by_customer, subscription_event,
};
use crate::support::first_release::{installed_first, upgrade};
use crate::support::stripe::event;

/// More than two pages of the upgrade.
const SUBSCRIPTIONS: usize = 80;

fn events_of(n: usize) -> [Value; 6] {
    let (payment, invoice_id, id) = (format!("pi_{n}"), format!("in_{n}"), format!("sub_{n}"));
    [
        paid_by_customer(&payment),
        subscription_event(1, &id, "past_due"),
        invoice_payment(&invoice_id, &payment),
        event("invoice.paid", invoice(&invoice_id, &id, "paid")),
        checkout(&id, &format!("user-{n}")),
        subscription_event(0, &id, "active"),
    ]
}

async fn migrated_from_the_first_release() -> App {
    let mut app = installed_first("").await;
    app.serve(&[]).await;
    // Kind by kind, so that the pieces of a renewal are on different pages.
    let by_subscription: Vec<_> = (0..SUBSCRIPTIONS).map(events_of).collect();
    for kind in 0..6 {
        app.flood(
            by_subscription
                .iter()
                .map(|events| events[kind].to_string()),
        )
        .await;
    }
    app.deliver([subscription_event(0, "sub_unreadable", "hibernating")])
        .await;
    upgrade(&mut app).await;
    app
}

async fn assert_gained_in_silence(app: &App, messages_before: i64) {
    assert_eq!(app.db.count("billing_upgrade").await, 0);
    let with_reference = "subscriptions WHERE status = 'past_due' AND reference = replace(subscription_id, 'sub_', 'user-')";
    assert_eq!(app.db.count(with_reference).await, SUBSCRIPTIONS as i64);
    assert_eq!(
        app.db.count("invoices WHERE status = 'paid'").await,
        SUBSCRIPTIONS as i64
    );
    for n in 0..SUBSCRIPTIONS {
        let links = json!([
            CUSTOMER,
            format!("in_{n}"),
            format!("sub_{n}"),
            format!("user-{n}")
        ]);
        assert_eq!(app.links(&format!("pi_{n}")).await, links);
    }

    let dead_letters = "SELECT payment_id, reason FROM hookledger.dead_letters";
    assert_eq!(
        app.db.rows(dead_letters).await,
        json!([["sub_unreadable", "unknown_status"]])
    );
    assert_eq!(app.db.count("outbox").await, messages_before);
    assert_eq!(app.db.count("ledger_transfers").await, SUBSCRIPTIONS as i64);
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
#[ignore = "needs HOOKLEDGER_FIRST_RELEASE"]
async fn its_database_gains_links_and_subscriptions_by_itself_and_announces_none() {
    let mut app = migrated_from_the_first_release().await;
    let messages_before = app.db.count("outbox").await;
    app.cli(&["audit"]).await.success();

    // Its bodies are long past their time, and still none goes before it has been read.
    app.db
        .execute("UPDATE hookledger.outcomes SET processed_at = now() - interval '1 year'")
        .await;
    app.cli(&["prune", "--yes"]).await.success();
    assert_eq!(app.db.count("inbox WHERE body IS NULL").await, 0);

    app.serve(&[]).await;
    let _second = app.replica(&["--role=worker"]).await;
    app.db.wait_for_count("billing_upgrade", 0).await;
    assert_gained_in_silence(&app, messages_before).await;

    // What happens from now on is news.
    let recovered = subscription_event(2, "sub_0", "active");
    app.deliver([recovered]).await;
    assert_eq!(
        app.messages_about("sub_0").await,
        json!(["subscription.updated"])
    );
}

#[tokio::test]
#[ignore = "needs HOOKLEDGER_FIRST_RELEASE"]
async fn a_rebuild_that_comes_before_any_worker_announces_none_of_them_either() {
    let app = migrated_from_the_first_release().await;
    let messages_before = app.db.count("outbox").await;

    app.cli(&["rebuild", "--yes"]).await.success();
    assert_gained_in_silence(&app, messages_before).await;
}

#[tokio::test]
#[ignore = "needs HOOKLEDGER_FIRST_RELEASE"]
async fn a_new_event_that_comes_before_the_upgrade_has_read_the_old_ones_stands() {
    let mut app = migrated_from_the_first_release().await;
    let mut holder = app.db.pool.begin().await.unwrap();
    let lock = "SELECT FROM hookledger.billing_upgrade FOR UPDATE";
    sqlx::raw_sql(lock).execute(&mut *holder).await.unwrap();

    app.serve(&[]).await;
    let renewal = invoice("in_new", "sub_0", "paid");
    app.deliver([
        subscription_event(2, "sub_0", "paused"),
        event("invoice.paid", renewal),
        invoice_payment("in_new", "pi_new"),
        paid_by_customer("pi_new"),
    ])
    .await;
    holder.rollback().await.unwrap();
    app.db.wait_for_count("billing_upgrade", 0).await;

    // The app has heard of this subscription, and must not keep it without its reference.
    let told = app.last_message_about("sub_0").await;
    assert_eq!([&told["status"], &told["reference"]], ["paused", "user-0"]);
    assert_eq!(
        app.subscription("sub_0").await["revision"],
        told["revision"]
    );
    assert_eq!(
        app.last_message_about("pi_new").await["reference"],
        "user-0"
    );
    assert_eq!(
        app.messages_about("pi_0").await,
        json!(["payment.captured"])
    );
    assert_eq!(app.messages_about("sub_1").await, json!([]));
    app.cli(&["audit"]).await.success();
}
