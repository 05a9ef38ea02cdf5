//! Each payment provider's stories, and what is particular to its door.

use hookledger::testkit::provider::{Action, Dialect, SignedRequest, Step, StoryName};
use serde_json::{Value, json};

use crate::support::dialects::{
    can_be_reconciled, certificate, reconcile_source, signed, write_report_flags,
};
use crate::support::provider::Provider;
use crate::support::{App, now};

const ADYEN: Dialect = Dialect::Adyen {
    automatic_capture: false,
};

async fn send(app: &App, seed: u64, more: &[&str]) -> Vec<Value> {
    let count = std::env::var("HOOKLEDGER_CASES").unwrap_or("40".into());
    app.play_seed(
        seed,
        now(),
        &[&["--story", "random", "--count", &count], more].concat(),
    )
    .await
}

async fn ends_in_the_truth(dialect: Dialect) {
    let provider = Provider::start().await;
    let app = provider.app_for_any_story(dialect).await;
    let whole = send(&app, 1, &["--shuffle", "--repeat", "2"]).await;
    assert_eq!(app.untrue(&whole).await, []);
    if !can_be_reconciled(dialect) {
        app.cli(&["audit"]).await.success();
        return;
    }

    let report = write_report_flags(dialect);
    let lossy = send(&app, 2, &[&["--shuffle", "--drop", "0.5"], report].concat()).await;
    assert_ne!(app.untrue(&lossy).await, []);
    let source = reconcile_source(dialect, "--since=2020-01-01");
    let reconcile = ["reconcile", "--endpoint", "other", source];
    let open = "SELECT kind, ours, theirs FROM hookledger.mismatches WHERE resolved_at IS NULL";
    let run = app.cli(&reconcile).await;
    assert_eq!(
        (app.db.rows(open).await, run.code),
        (json!([]), 0),
        "{run:?}"
    );
    // A connected account of which no money has arrived has to be named.
    let connected = lossy
        .iter()
        .filter_map(|payment| payment["sub_account"].as_str())
        .filter(|name| name.starts_with("acct_"));
    for account in connected.collect::<std::collections::BTreeSet<_>>() {
        app.cli(&[&reconcile[..], &["--sub-account", account]].concat())
            .await
            .success();
    }
    app.settle_lookups().await;
    assert_eq!(app.untrue(&[whole, lossy].concat()).await, []);
    assert_eq!(
        app.db
            .rows("SELECT event_type, last_error FROM hookledger.dead_letters")
            .await,
        json!([])
    );

    let before = (
        app.db.count("ledger_transfers").await,
        app.db.count("outbox").await,
    );
    app.cli(&reconcile).await.success();
    assert_eq!(
        (
            app.db.count("ledger_transfers").await,
            app.db.count("outbox").await
        ),
        before
    );
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn at_every_provider_shuffled_repeated_and_lost_webhooks_end_in_the_truth() {
    for dialect in Dialect::ALL {
        eprintln!("At {dialect:?}");
        ends_in_the_truth(dialect).await;
    }
}

#[tokio::test]
async fn an_unsigned_toss_notice_is_refused_or_only_prompts_a_look_up() {
    let provider = Provider::start().await;
    let story = Dialect::Toss.story(StoryName::Paid, 1, 0).unwrap();
    provider.api.record(&story, Dialect::Toss);
    let payment = Dialect::Toss.render(&story).payment_id;
    let lie = json!({"paymentKey": payment, "status": "DONE", "currency": "KRW", "totalAmount": 999_999_999});
    let lie = json!({"eventType": "PAYMENT_STATUS_CHANGED", "data": lie});
    let post = async |app: &App| {
        app.http
            .post(app.url("other"))
            .json(&lie)
            .send()
            .await
            .unwrap()
            .status()
    };

    assert_eq!(
        post(
            &provider
                .app_for(Dialect::Toss, "on_unsigned = 'refuse'")
                .await
        )
        .await,
        401
    );
    let app = provider
        .app_for(Dialect::Toss, "on_unsigned = 'hint'")
        .await;
    assert_eq!(post(&app).await, 200);
    app.settle_lookups().await;
    assert_eq!(app.transfers().await, json!([["capture", story.amount]]));
    assert_eq!(
        app.db.count("inbox WHERE source <> 'lookup'").await
            + app.db.count("outbox WHERE type LIKE 'toss.%'").await,
        0
    );

    let flood = futures_util::future::join_all((0..200).map(|_| post(&app))).await;
    assert!(flood.iter().any(|status| *status == 503));
    app.settle_lookups().await;
    assert!(app.db.count("inbox").await <= 2);
}

#[tokio::test]
async fn portones_request_for_leave_to_charge_never_gets_a_success() {
    let app = Provider::start().await.app_for(Dialect::PortOne, "").await;
    let new =
        json!({"type": "Transaction.Confirm", "data": {"paymentId": "p", "totalAmount": 1000}})
            .to_string();
    for body in [
        &new,
        r#"{"payment_id":"p","tx_id":"t","total_amount":1000}"#,
        "payment_id=p&total_amount=1000",
    ] {
        assert_eq!(
            app.post_as(Dialect::PortOne, "w1", body).await,
            422,
            "{body}"
        );
    }
    assert_eq!(app.db.count("inbox").await, 0);
}

#[tokio::test]
async fn a_paypal_transmission_fits_one_body_even_if_another_has_its_crc() {
    let app = Provider::start().await.app_for(Dialect::PayPal, "").await;
    // Two words with one CRC-32.
    let body = |word| format!(r#"{{"id":"WH-{word}","event_type":"CHECKOUT.ORDER.APPROVED"}}"#);
    let (honest, forged) = (body("1f9349a4066f"), body("ac0f3f98a177"));
    assert_eq!(
        crc32fast::hash(honest.as_bytes()),
        crc32fast::hash(forged.as_bytes())
    );
    let webhook = hookledger::testkit::provider::Webhook {
        id: "t1".into(),
        body: honest.clone().into(),
    };
    let headers = signed(Dialect::PayPal, &webhook).headers;
    for (body, status) in [(&honest, 200), (&forged, 401), (&honest, 200)] {
        let request = app.request(SignedRequest {
            headers: headers.clone(),
            body: body.clone().into(),
        });
        assert_eq!(request.send().await.unwrap().status(), status);
    }
    assert_eq!(app.db.count("inbox").await, 1);
}

#[tokio::test]
async fn paypal_money_that_the_api_does_not_know_is_not_booked_and_an_old_certificate_is_warned_of()
{
    let provider = Provider::start().await;
    let app = provider
        .app_for(Dialect::PayPal, "[worker]\nretry = ['10ms']")
        .await;
    for webhook in Dialect::PayPal
        .render(&Dialect::PayPal.story(StoryName::Paid, 1, 0).unwrap())
        .webhooks
    {
        assert_eq!(
            app.request(signed(Dialect::PayPal, &webhook))
                .send()
                .await
                .unwrap()
                .status(),
            200
        );
    }
    app.db
        .wait_for_count("dead_letters WHERE reason = 'not_found'", 1)
        .await;
    assert_eq!(app.transfers().await, json!([]));

    assert!(!app.cli(&["status"]).await.stdout.contains("last key"));
    app.write("secret", certificate("20"));
    let warned = app.cli(&["status"]).await;
    assert!(
        warned.stdout.contains("last key of other ends"),
        "{warned:?}"
    );
}

#[tokio::test]
async fn an_adyen_batch_needs_every_signature_and_its_password_and_counts_each_item_once() {
    let app = Provider::start()
        .await
        .app_for(ADYEN, "basic_auth.file = 'basic'")
        .await;
    let story = ADYEN.story(StoryName::Paid, 1, 0).unwrap();
    let batch: Value =
        serde_json::from_slice(&signed(ADYEN, &ADYEN.render(&story).webhooks[0]).body).unwrap();
    let post = async |batch: &Value, password| {
        let answer = app
            .http
            .post(app.url("other"))
            .basic_auth("adyen", Some(password))
            .json(batch)
            .send()
            .await
            .unwrap();
        (answer.status().as_u16(), answer.text().await.unwrap())
    };
    let changed = |pointer: &str, value: Value| {
        let mut changed = batch.clone();
        *changed
            .pointer_mut(&format!("/notificationItems{pointer}"))
            .unwrap() = value;
        changed
    };
    assert_eq!(post(&batch, "wrong").await.0, 401);
    assert_eq!(
        post(
            &changed("/1/NotificationRequestItem/amount/value", 1.into()),
            "pass word"
        )
        .await
        .0,
        401
    );
    assert_eq!(app.db.count("inbox").await, 0);

    let second_alone = changed("", json!([batch["notificationItems"][1]]));
    for batch in [
        &second_alone,
        &batch,
        &changed("/0/NotificationRequestItem/paymentMethod", "mc".into()),
    ] {
        assert_eq!(
            post(batch, "pass word").await,
            (200, "[accepted]".to_owned())
        );
    }
    app.settle().await;
    assert_eq!(app.transfers().await, json!([["capture", story.amount]]));
    assert_eq!(
        (app.db.count("inbox").await, app.db.count("conflicts").await),
        (2, 0)
    );
    let forwarded = "SELECT payload->'data'->>'eventCode' FROM hookledger.outbox WHERE type LIKE 'adyen.%' ORDER BY 1";
    assert_eq!(
        app.db.rows(forwarded).await,
        json!(["AUTHORISATION", "CAPTURE"])
    );
}

#[tokio::test]
async fn a_report_settles_a_doubt_even_where_it_changes_no_amount() {
    let app = App::of(ADYEN, "").await;
    let mut story = ADYEN.story(StoryName::Refunded, 1, 0).unwrap();
    let last = story.steps[1];
    story.steps.extend([
        Step {
            action: Action::FailRefund(0),
            ..last
        },
        last,
    ]);
    let mut webhooks = ADYEN.render(&story).webhooks;
    webhooks.remove(2);
    for webhook in &webhooks {
        assert_eq!(
            app.request(signed(ADYEN, webhook))
                .send()
                .await
                .unwrap()
                .status(),
            200
        );
    }
    app.db
        .wait_for_count("mismatches WHERE resolved_at IS NULL", 1)
        .await;
    app.write("report.csv", ADYEN.report([story].into_iter()).unwrap());
    app.cli(&["reconcile", "--endpoint", "other", "--file", "report.csv"])
        .await
        .success();
}

#[tokio::test]
async fn a_razorpay_event_under_another_unsigned_id_is_a_duplicate() {
    let app = Provider::start().await.app_for(Dialect::Razorpay, "").await;
    let webhook = Dialect::Razorpay
        .render(&Dialect::Razorpay.story(StoryName::Paid, 1, 0).unwrap())
        .webhooks
        .remove(0);
    for id in ["one", "another"] {
        assert_eq!(
            app.post_as(
                Dialect::Razorpay,
                id,
                String::from_utf8_lossy(&webhook.body)
            )
            .await,
            200
        );
    }
    assert_eq!(app.db.count("inbox").await, 1);
}

#[tokio::test]
async fn a_missing_or_misplaced_setting_is_named() {
    let app = App::stopped(crate::support::Database::new().await, "");
    for (settings, cause) in [
        ("provider = 'portone'", "needs `api`"),
        ("provider = 'adyen'", "needs capture"),
        ("provider = 'paypal'", "needs `webhook_id`"),
        ("provider = 'square'", "public_url"),
        ("provider = 'hmac'", "needs `hmac`"),
        (
            "provider = 'hmac'\nhmac = { header = 'X', signed = 'a' }",
            "{body}",
        ),
        ("provider = 'toss'\non_unsigned = 'hint'", "needs `api`"),
        ("capture = 'manual'", "no meaning for stripe"),
    ] {
        let refusal = app.refusal(&format!("[endpoints.shop]\n{settings}")).await;
        assert!(refusal.contains(cause), "{refusal}");
    }
}
