//! After a restore no number has a second meaning, and the app hears no older state as the newest.

use hookledger::testkit::provider::api::Fault;
use hookledger::testkit::provider::stripe::PaymentEvents;
use hookledger::testkit::provider::{Dialect, StoryName};
use serde_json::{Value, json};

use super::EU;
use crate::support::corners::Scripted;
use crate::support::provider::{Provider, SERVED_FOR_YEARS};
use crate::support::receiver::Receiver;
use crate::support::shop::Shop;
use crate::support::stripe::{paid, refunded, with};
use crate::support::{App, adyen, now, razorpay};

/// The app has heard of two refunded sales. In the backup, one's capture is queued and the other is unknown.
struct Loss {
    app: App,
    provider: Provider,
    receiver: Receiver,
    unknown: PaymentEvents,
    heard: usize,
}

impl Loss {
    async fn happens(destination: Option<&Shop>) -> Self {
        let (mut provider, receiver) = (Provider::start().await, Receiver::accepting().await);
        let destinations = receiver.destination("all", "")
            + &destination.map(Shop::destination).unwrap_or_default();
        let mut app = provider
            .app(&format!(
                "{SERVED_FOR_YEARS}worker.retry = []\n{destinations}"
            ))
            .await;
        let mut refunded_sale = async || {
            let story = provider.story(StoryName::Refunded);
            if let Some(shop) = destination {
                shop.place_order(&app, &story.reference, story.amount).await;
            }
            provider.happens(StoryName::Refunded)
        };
        let queued = refunded_sale().await;
        let unknown = refunded_sale().await;
        app.serve(&["--role=intake"]).await;
        for event in &queued.events[..4] {
            assert_eq!(app.post("shop", &event.body).await, 200);
        }
        let backup = app.db.dump_and_load().await;

        // The refund first, so that the app never ships.
        app.serve(&[]).await;
        app.flood(
            queued.events[4..]
                .iter()
                .chain(&unknown.events[4..])
                .map(|event| &event.body),
        )
        .await;
        app.flood(unknown.events[..4].iter().map(|event| &event.body))
            .await;
        let heard = receiver.wait_for(4).await.len();
        app.db
            .wait_for_count(
                "deliveries WHERE status = 'succeeded' AND destination = 'all'",
                4,
            )
            .await;
        if let Some(shop) = destination {
            shop.catch_up(&app).await;
        }

        app.server().kill();
        app.db = backup;
        Self {
            app,
            provider,
            receiver,
            unknown,
            heard,
        }
    }

    /// The provider sends a capture again, and then all that the app has heard since the loss is up to date.
    async fn assert_no_older_state(&self) {
        let Self { app, receiver, .. } = self;
        app.flood(self.unknown.events[..4].iter().map(|event| &event.body))
            .await;
        app.db
            .wait_for_count(
                "deliveries WHERE status = 'succeeded' AND destination = 'all'",
                4,
            )
            .await;

        let (before, after) = (&receiver.all()[..self.heard], &receiver.all()[self.heard..]);
        let revision = |message: &crate::support::receiver::Received| {
            message.json()["data"]["revision"].as_i64()
        };
        assert_eq!(after.len(), 4);
        for message in after {
            assert_eq!(
                message.json()["data"]["status"],
                "refunded",
                "{}",
                message.json()
            );
            assert!(before.iter().any(|earlier| earlier.id() == message.id()));
            assert!(
                before
                    .iter()
                    .all(|earlier| revision(earlier) < revision(message))
            );
        }
        self.provider.assert_booked(app).await;
        app.cli(&["audit"]).await.success();
        app.wait_for_no_attention().await;
    }
}

#[tokio::test]
async fn after_the_command_the_app_hears_no_older_state_as_the_newest() {
    let mut loss = Loss::happens(None).await;

    let done = loss.app.cli(&["restore"]).await.success();
    assert!(done.stdout.contains("Start the replicas"), "{done:?}");
    loss.app.serve(&[]).await;

    loss.assert_no_older_state().await;
}

#[tokio::test]
#[ignore = "needs Python with examples/fulfil/requirements.txt"]
async fn the_example_app_ships_no_refunded_order_after_a_restore() {
    let shop = Shop::start("test").await;
    let mut loss = Loss::happens(Some(&shop)).await;
    // Without its own memory of the refunds, only what the shop hears from now on holds it back.
    shop.rows("UPDATE orders SET status = NULL, revision = 0")
        .await;

    loss.app.cli(&["restore"]).await.success();
    loss.app.serve(&[]).await;
    loss.assert_no_older_state().await;

    shop.catch_up(&loss.app).await;
    assert_eq!(
        shop.rows("SELECT status FROM orders").await,
        json!([["refunded"], ["refunded"]])
    );
    assert!(shop.shipments().await.is_empty());
}

#[tokio::test]
async fn a_replica_that_starts_on_a_loaded_dump_holds_its_messages_until_it_has_asked_the_provider()
{
    let mut loss = Loss::happens(None).await;
    loss.provider.api.fail([], Fault::Status(500));

    loss.app.serve(&[]).await;
    loss.app.settle().await;
    loss.app
        .wait_for_attention("no message goes out until then")
        .await;
    loss.app
        .wait_for_metric("restore_unsettled", |unsettled| unsettled == 1.0)
        .await;
    assert_eq!(
        loss.app
            .db
            .count("outbox WHERE type = 'payment.captured'")
            .await,
        1
    );
    assert_eq!(
        (
            loss.app.feed("").await["messages"].clone(),
            loss.receiver.all().len()
        ),
        (json!([]), loss.heard)
    );

    loss.provider.api.fail([], Fault::None);
    loss.app.serve(&[]).await;
    loss.app
        .db
        .wait_for_count("restores WHERE finished_at IS NULL", 0)
        .await;
    loss.assert_no_older_state().await;
}

#[tokio::test]
async fn a_restore_that_fails_halfway_keeps_the_messages_and_ends_the_same_when_it_is_run_again() {
    let mut loss = Loss::happens(None).await;
    loss.provider.api.fail(
        std::iter::repeat_with(|| Fault::None).take(3),
        Fault::Status(500),
    );
    let failed = loss.app.cli(&["restore"]).await;
    assert!(
        failed.code == 1 && failed.stderr.contains("messages wait"),
        "{failed:?}"
    );

    loss.provider.api.fail([], Fault::None);
    loss.app.serve(&[]).await;
    loss.app
        .wait_for_attention("is unfinished, so no message goes out")
        .await;
    assert_eq!(loss.receiver.all().len(), loss.heard);

    loss.app.cli(&["restore"]).await.success();
    loss.assert_no_older_state().await;
}

#[tokio::test]
async fn no_number_gets_a_second_meaning_even_when_one_backup_is_restored_twice() {
    let mut app = App::start().await;
    app.deliver([paid("pi_kept", 100)]).await;
    app.server().kill();
    let backups = [app.db.copy().await, app.db.copy().await];
    let numbers = async |app: &App| {
        let lost = "WHERE payment_id = 'pi_lost' ORDER BY 1";
        let tables = ["inbox", "payments", "ledger_transfers", "outbox"]
            .map(|table| format!("(SELECT min(id) FROM hookledger.{table} {lost}) AS {table}"));
        serde_json::from_value::<Vec<i64>>(
            app.db.rows(&format!("SELECT {}", tables.join(", "))).await[0].clone(),
        )
        .unwrap()
    };
    app.serve(&[]).await;
    app.deliver([paid("pi_lost", 100)]).await;
    let mut seen = numbers(&app).await;
    let forged_event = seen[0].to_string();

    for backup in backups {
        app.db = backup;
        app.cli(&["restore", "--unverified=shop"]).await.success();
        app.serve(&[]).await;
        app.deliver([paid("pi_lost", 100)]).await;

        let again = numbers(&app).await;
        assert!(
            again.iter().min() > seen.iter().max(),
            "{again:?} after {seen:?}"
        );
        assert!(
            app.cli(&["events", "discard", &forged_event])
                .await
                .stderr
                .contains("there is no event")
        );
        seen = again;
    }

    // Nothing takes the gap for so many rows.
    assert_eq!(app.json(&["audit"]).await["events"], 2);
    assert_eq!(
        app.json(&["events", "list", "--text=pi_kept"]).await[0]["id"],
        1
    );
    let export = app
        .cli(&["ledger", "export", "--month=2026-01"])
        .await
        .success();
    assert!(
        export
            .stderr
            .contains("transfers with an id above 1 and below"),
        "{export:?}"
    );
}

#[tokio::test]
async fn a_payment_that_was_open_in_the_backup_is_asked_about_however_old_it_is() {
    const DAY: i64 = 86_400;
    let api = Scripted::start().await;
    let open = [
        razorpay::payment("pay_yesterday", "card", "authorized", now() - DAY),
        razorpay::payment("pay_last_month", "card", "authorized", now() - 40 * DAY),
        razorpay::payment("pay_failed", "upi", "failed", now() - 10 * DAY),
    ];
    let mut app = App::of(Dialect::Razorpay, &api.api("off")).await;
    for payment in &open {
        let event_type = format!("payment.{}", payment["status"].as_str().unwrap());
        razorpay::deliver(
            &app,
            &razorpay::event(
                &event_type,
                payment["created_at"].as_i64().unwrap(),
                &[payment],
            ),
        )
        .await;
    }
    app.db
        .execute(
            "UPDATE hookledger.events SET received_at = occurred_at;
             UPDATE hookledger.payment_records p SET updated_at = (SELECT occurred_at FROM hookledger.inbox WHERE payment_id = p.payment_id)",
        )
        .await;
    app.server().kill();
    app.db = app.db.copy().await;
    razorpay::hold(
        &api,
        &open.map(|payment| with(payment, json!({"status": "captured", "captured": true}))),
    );

    app.cli(&["restore", "--unverified=shop"]).await.success();

    assert_eq!(app.db.count("payments WHERE captured = 50000").await, 3);
}

#[tokio::test]
async fn the_command_changes_nothing_until_each_endpoint_can_be_verified_or_is_waived() {
    let mut app = App::with(EU).await;
    assert_eq!(app.post("eu", paid("pi_1", 100).to_string()).await, 200);
    app.db.wait_for_count("key_uses", 1).await;
    app.serve_as(adyen::MANUAL, "").await;
    app.server().kill();
    app.db = app.db.copy().await;

    let refused = app.cli(&["restore"]).await;
    assert_eq!((refused.code, app.db.count("restores").await), (2, 0));
    for remedy in [
        "eu: it was in use",
        "other: give its report, as --file other=CSV",
        "shop: give it an `api`",
    ] {
        assert!(refused.stderr.contains(remedy), "{refused:?}");
    }

    app.write(
        "report.csv",
        "Merchant Account,Psp Reference,Booking Date,TimeZone,Record Type,Payment Currency,Authorised (PC),Captured (PC),\
         Modification Psp Reference\nShop,P1,2026-03-14 13:30:00,CET,SentForSettle,EUR,,12.00,C1\n",
    );
    let done = app
        .json(&[
            "restore",
            "--file=other=report.csv",
            "--unverified=eu",
            "--unverified=shop",
        ])
        .await;
    assert_eq!(
        (&done["verified"], &done["unverified"]),
        (&json!(["other"]), &json!(["eu", "shop"]))
    );
    assert_eq!(app.payment("P1").await[1], 1200);
}

#[tokio::test]
async fn a_replica_that_cannot_ask_says_so_until_an_operator_has_decided() {
    let mut app = App::start().await;
    app.server().kill();
    app.db = app.db.copy().await;

    app.serve(&[]).await;
    app.wait_for_attention("could not ask about shop").await;
    app.cli(&["restore", "--unverified=shop"]).await.success();

    assert_eq!(app.attention().await, "");
}

#[tokio::test]
async fn a_running_replica_notices_that_commits_were_lost_and_an_outage_alone_is_no_restore() {
    let mut app = App::stopped(crate::support::Database::new().await, "");
    let proxy = app.serve_behind_proxy().await;
    let heartbeats = async |app: &App| -> Value {
        app.db
            .rows("SELECT heartbeats FROM hookledger.replicas")
            .await[0]
            .clone()
    };

    proxy.cut();
    let before = heartbeats(&app).await;
    proxy.restore();
    app.db
        .wait_for_count(&format!("replicas WHERE heartbeats > {before} + 1"), 1)
        .await;
    assert_eq!(app.db.count("restores").await, 0);

    // As on a standby that lagged.
    proxy.stall();
    app.db
        .execute("UPDATE hookledger.replicas SET heartbeats = 1")
        .await;
    proxy.cut();
    proxy.restore();
    app.db.wait_for_count("restores", 1).await;
    app.wait_for_probe("/readyz", 200).await;
    crate::support::eventually("a 200", || async {
        (app.post("shop", refunded("pi_1", "re_1", 1).to_string())
            .await
            == 200)
            .then_some(())
    })
    .await;
    assert_eq!(app.db.count("inbox WHERE id > 1000000000").await, 1);
}

#[tokio::test]
async fn a_forgery_that_the_backup_brings_back_holds_the_messages_until_it_is_discarded_again() {
    let (mut provider, receiver) = (Provider::start().await, Receiver::accepting().await);
    let mut app = provider.app(&receiver.destination("app", "")).await;
    app.cli(&["deliveries", "pause", "app"]).await.success();
    let honest = provider.happens(StoryName::Paid);
    app.deliver([with(paid("pi_forged", 100), json!({"created": now()}))])
        .await;
    app.flood(honest.events.iter().map(|event| &event.body))
        .await;
    app.server().kill();
    app.db = app.db.copy().await;
    app.db
        .execute("UPDATE hookledger.destinations SET paused = NULL")
        .await;

    app.serve(&[]).await;
    app.wait_for_attention("the provider does not confirm the sale of pi_forged")
        .await;
    let refused = app.cli(&["restore"]).await;
    assert!(
        refused.code == 1 && refused.stderr.contains("the sale of pi_forged"),
        "{refused:?}"
    );
    assert_eq!(receiver.all().len(), 0);

    app.cli(&["events", "discard", "1"]).await.success();
    app.cli(&["restore"]).await.success();

    let heard = receiver.wait_for(2).await;
    let sales = heard
        .iter()
        .map(|request| request.json())
        .filter(|message| message["type"] == "payment.captured");
    assert_eq!(
        Vec::from_iter(sales.map(|sale| sale["data"]["payment_id"].clone())),
        [json!(honest.payment_id)]
    );
}

#[tokio::test]
async fn beside_running_replicas_it_needs_the_backups_time_and_names_the_numbers_used_since() {
    let app = App::start().await;
    app.deliver([paid("pi_kept", 100)]).await;
    let backup_time = format!("--backup-time={}", chrono::Utc::now().to_rfc3339());
    app.deliver([paid("pi_since", 100)]).await;

    let refused = app.cli(&["restore", "--unverified=shop"]).await;
    assert!(
        refused.code == 2 && refused.stderr.contains("replicas are running"),
        "{refused:?}"
    );
    assert_eq!(app.db.count("restores").await, 0);

    assert_eq!(
        app.json(&["restore", "--unverified=shop", &backup_time])
            .await["last_transfer_id"],
        1
    );
}
