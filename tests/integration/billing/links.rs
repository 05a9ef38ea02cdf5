//! A payment finds its customer, invoice and subscription, whichever piece comes first.

use futures_util::future::join_all;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::App;
use crate::support::billing::{
    CUSTOMER, checkout, invoice, invoice_payment, paid_by_customer, subscription_event,
};
use crate::support::orders::charge_for;
use crate::support::stripe::{charge, event, refunded, with};

/// A renewal in the shape of 2025-03-31, in which no event names more than its neighbour.
fn pieces(n: usize) -> Vec<Value> {
    let (payment, invoice_id, subscription) = ids(n);
    vec![
        paid_by_customer(&payment),
        invoice_payment(&invoice_id, &payment),
        event("invoice.paid", invoice(&invoice_id, &subscription, "paid")),
        checkout(&subscription, &format!("user-{n}")),
    ]
}

/// The same in the older shape, where either the charge or the invoice names the other.
fn older_pieces(n: usize, charge_names_invoice: bool) -> Vec<Value> {
    let (payment, invoice_id, subscription) = ids(n);
    let (in_charge, in_invoice) = match charge_names_invoice {
        true => (json!(invoice_id), Value::Null),
        false => (Value::Null, json!(payment)),
    };
    let old_invoice =
        json!({"parent": null, "subscription": subscription, "payment_intent": in_invoice});
    let old_charge = with(charge(&payment, 1250), json!({"invoice": in_charge}));
    vec![
        event("charge.succeeded", old_charge),
        event(
            "invoice.paid",
            with(invoice(&invoice_id, "", "paid"), old_invoice),
        ),
        checkout(&subscription, &format!("user-{n}")),
    ]
}

fn ids(n: usize) -> (String, String, String) {
    (format!("pi_{n}"), format!("in_{n}"), format!("sub_{n}"))
}

async fn assert_linked(app: &App, n: usize) {
    let (payment, invoice_id, subscription) = ids(n);
    let links = json!([CUSTOMER, invoice_id, subscription, format!("user-{n}")]);
    assert_eq!(app.links(&payment).await, links);

    let told = app.last_message_about(&payment).await;
    let fields = ["customer_id", "invoice_id", "subscription_id", "reference"];
    assert_eq!(json!(fields.map(|field| &told[field])), links);
}

#[tokio::test]
async fn the_pieces_of_a_renewal_link_up_in_every_order_and_both_shapes() {
    let app = App::start().await;
    let shapes: [fn(usize) -> Vec<Value>; 3] = [
        pieces,
        |n| older_pieces(n, true),
        |n| older_pieces(n, false),
    ];

    let mut n = 0;
    for shape in shapes {
        let count = shape(0).len();
        for order in (0..count).permutations(count) {
            n += 1;
            let events = shape(n);
            app.deliver(order.iter().map(|&index| &events[index])).await;
            assert_linked(&app, n).await;

            let types = app.messages_about(&ids(n).0).await;
            let (first, later) = types.as_array().unwrap().split_first().unwrap();
            assert_eq!(first, "payment.captured");
            assert!(
                later.iter().all(|kind| kind == "payment.updated"),
                "{types}"
            );
            // A payment that comes last has all its links at once.
            assert_eq!(later.is_empty(), order.last() == Some(&0), "{order:?}");
        }
    }
    assert_eq!(app.db.count("ledger_transfers").await, n as i64);
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn pieces_that_commit_side_by_side_on_two_replicas_miss_no_link() {
    const RENEWALS: usize = 300;
    let app = App::with("worker.concurrency = 4").await;
    let _second = app.replica(&["--role=worker"]).await;

    for renewals in &(0..RENEWALS).chunks(5) {
        let events = renewals.flat_map(pieces);
        let posts = events.map(|event| app.post_until_answered_in_time("shop", event.to_string()));
        assert!(join_all(posts).await.iter().all(|status| *status == 200));
    }
    app.settle().await;

    for n in 0..RENEWALS {
        assert_linked(&app, n).await;
    }
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn a_link_alone_makes_no_payment_and_no_subscription() {
    let app = App::start().await;
    app.deliver([invoice_payment("in_1", "pi_1"), checkout("sub_1", "user-1")])
        .await;

    for view in ["payments", "subscriptions", "invoices"] {
        assert_eq!(app.db.count(view).await, 0, "{view}");
    }
    assert_eq!(app.db.count("outbox WHERE payment_id IS NOT NULL").await, 0);

    app.deliver([subscription_event(0, "sub_1", "active")])
        .await;
    assert_eq!(app.subscription("sub_1").await["reference"], "user-1");
}

#[tokio::test]
async fn a_payment_of_several_invoices_shows_the_lowest() {
    let app = App::start().await;
    app.deliver([
        paid_by_customer("pi_1"),
        event("invoice.paid", invoice("in_a", "sub_a", "paid")),
        event("invoice.paid", invoice("in_b", "sub_b", "paid")),
        invoice_payment("in_b", "pi_1"),
    ])
    .await;
    assert_eq!(
        app.links("pi_1").await,
        json!([CUSTOMER, "in_b", "sub_b", null])
    );

    app.deliver([
        invoice_payment("in_a", "pi_1"),
        invoice_payment("in_c", "pi_1"),
    ])
    .await;
    assert_eq!(
        app.links("pi_1").await,
        json!([CUSTOMER, "in_a", "sub_a", null])
    );
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn a_renewal_inherits_its_reference_but_pays_no_order_with_it() {
    let app = App::start().await;
    app.expect_order("user-1", 1250).await;
    app.deliver(pieces(1)).await;
    assert_linked(&app, 1).await;
    assert_eq!(app.order("user-1").await, json!(["open", 0, 0, 0]));

    // A reference of its own comes before its subscription's.
    app.expect_order("order-7", 1250).await;
    app.deliver([event("charge.updated", charge_for("order-7", "pi_1", 1250))])
        .await;
    assert_eq!(app.links("pi_1").await[3], "order-7");
    assert_eq!(app.order("order-7").await, json!(["paid", 1250, 0, 0]));
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn a_locked_subscription_or_payment_holds_up_only_what_is_linked_to_it() {
    let app = App::start().await;
    let mut events = pieces(1);
    let late_checkout = events.pop().unwrap();
    app.deliver(events).await;
    app.deliver([subscription_event(0, "sub_1", "active")])
        .await;

    let refund = refunded("pi_1", "re_1", 250);
    let cases = [
        ("payment_records WHERE payment_id = 'pi_1'", late_checkout),
        ("billing_records WHERE entity_id = 'sub_1'", refund),
    ];
    for (number, (rows, waiting)) in (2..).zip(cases) {
        let mut operator = app.db.pool.begin().await.unwrap();
        let lock = format!("SELECT FROM hookledger.{rows} FOR UPDATE");
        sqlx::raw_sql(sqlx::AssertSqlSafe(lock))
            .execute(&mut *operator)
            .await
            .unwrap();

        for event in [waiting].into_iter().chain(pieces(number)) {
            assert_eq!(app.post("shop", event.to_string()).await, 200);
        }
        app.db.wait_for_count("queue", 1).await;
        assert_linked(&app, number).await;

        operator.rollback().await.unwrap();
        app.settle().await;
    }
    assert_linked(&app, 1).await;
    assert_eq!(app.payment("pi_1").await[2], 250);
}

#[tokio::test]
async fn a_new_reference_reaches_every_renewal_without_a_lock_for_each() {
    const RENEWALS: i64 = 60;
    let app = App::start().await;
    let renewals = (0..RENEWALS).flat_map(|n| {
        let (payment, invoice_id) = (format!("pi_{n}"), format!("in_{n}"));
        [
            event("invoice.paid", invoice(&invoice_id, "sub_1", "paid")),
            invoice_payment(&invoice_id, &payment),
            paid_by_customer(&payment),
        ]
    });
    app.flood(renewals.map(|event| event.to_string())).await;

    // This stops the worker at its last step, when it has all its locks.
    let mut blocker = app.db.pool.begin().await.unwrap();
    let lock = "LOCK hookledger.messages IN SHARE MODE";
    sqlx::raw_sql(lock).execute(&mut *blocker).await.unwrap();
    let session = checkout("sub_1", "user-1").to_string();
    assert_eq!(app.post("shop", session).await, 200);
    app.db.wait_for_sessions(1, "wait_event = 'relation'").await;
    let held = "SELECT count(*) < 20 FROM pg_locks
        WHERE locktype = 'advisory'
          AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";
    assert_eq!(app.db.rows(held).await, json!([true]));

    blocker.rollback().await.unwrap();
    app.settle().await;
    assert_eq!(
        app.db.count("payments WHERE reference = 'user-1'").await,
        RENEWALS
    );
    app.cli(&["audit"]).await.success();
}
