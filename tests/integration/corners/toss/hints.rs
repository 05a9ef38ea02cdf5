//! Notices without a signature that can be checked.

use hookledger::testkit::provider::Webhook;

use super::*;
use crate::support::dialects::signed;
use crate::support::eventually;

#[tokio::test]
async fn a_hint_that_found_a_payment_starts_the_schedule() {
    let api = Scripted::start().await;
    let shop = Shop {
        app: App::of(Dialect::Toss, &api.api("1s")).await,
        api,
    };
    shop.shows(&paid("pk1", 3000));
    shop.shows(&paid("pk2", 5000));
    shop.api.answer(
        "/v1/transactions",
        json!([{ "transactionKey": "t2", "paymentKey": "pk2" }]),
    );

    shop.hint("pk1").await;

    shop.app
        .db
        .wait_for_count("payments WHERE payment_id = 'pk2' AND captured = 5000", 1)
        .await;
}

#[tokio::test]
async fn a_request_that_came_too_soon_after_the_last_is_sent_again() {
    let shop = Shop::start(QUICK_RETRIES).await;
    let too_soon = (403, json!({ "code": "FORBIDDEN_CONSECUTIVE_REQUEST" }));
    shop.api.answer_in_turn(
        &by_key("hinted"),
        [too_soon.clone(), (200, paid("hinted", 3000))],
    );
    shop.api
        .answer_in_turn(&by_order("signed"), [too_soon, (200, paid("signed", 5000))]);

    shop.hint("hinted").await;
    shop.deliver(&deposit_callback("signed", "DONE", APPROVED))
        .await;

    assert_eq!(
        shop.app.transfers().await,
        json!([["capture", 3000], ["capture", 5000]])
    );
}

#[tokio::test]
async fn hints_that_cannot_be_looked_up_share_one_mismatch_until_a_reconciliation() {
    let shop = Shop::start(QUICK_RETRIES).await;
    shop.hint("unknown").await;
    shop.api.answer_in_turn(
        &by_key("malformed"),
        [(400, json!({ "code": "INVALID_REQUEST" }))],
    );
    shop.hint("malformed").await;
    assert_eq!(
        shop.app.db.count("mismatches").await + shop.app.db.count("inbox").await,
        0
    );

    for (status, reason) in [(401, "permission"), (500, "retries_exhausted")] {
        let key = format!("pk{status}");
        shop.api
            .answer_in_turn(&by_key(&key), [(status, json!({}))]);
        shop.hint(&key).await;
        let causes = shop
            .app
            .db
            .rows("SELECT kind, theirs->>'reason' FROM hookledger.mismatches")
            .await;
        assert_eq!(causes, json!([["lookup_failed", reason]]));
    }
    assert_eq!(shop.app.cli(&["status"]).await.code, 1);

    shop.api.answer("/v1/transactions", json!([]));
    let of_another_day = [
        "reconcile",
        "--endpoint=other",
        "--since=2026-01-01",
        "--until=2026-01-02",
        "--trust-key",
    ];
    assert_eq!(shop.app.cli(&of_another_day).await.code, 1);

    assert_eq!(shop.reconcile().await, 0);
    shop.app.cli(&["status"]).await.success();
}

#[tokio::test]
async fn with_an_api_key_an_unsigned_notice_is_a_hint_and_a_wrong_signature_is_refused() {
    let shop = Shop::start("").await;
    shop.shows(&paid("pk1", 3000));
    let event = changed(&paid("pk1", 3000), APPROVED);
    let right = || {
        signed(
            Dialect::Toss,
            &Webhook {
                id: String::new(),
                body: event.to_string().into(),
            },
        )
    };
    let mut altered = right();
    altered.body = changed(&paid("pk1", 9000), APPROVED).to_string().into();
    let mut undated = right();
    undated.headers.retain(|(name, _)| !name.ends_with("time"));

    for request in [altered, undated] {
        assert_eq!(
            shop.app.request(request).send().await.unwrap().status(),
            401
        );
    }
    shop.hint("pk1").await;
    assert_eq!(shop.app.transfers().await, json!([["capture", 3000]]));

    let refusing = Shop::start("on_unsigned = 'refuse'").await;
    assert_eq!(refusing.post_unsigned(&event).await, 401);
}

#[tokio::test]
async fn without_secrets_a_signed_notice_is_a_hint() {
    let mut shop = Shop::start("").await;
    shop.app.configure(&format!(
        "[endpoints.other]\nprovider = 'toss'\nmode = 'test'\n{}",
        shop.api.api("off")
    ));
    shop.app.serve(&[]).await;
    shop.shows(&paid("pk1", 3000));

    shop.deliver(&changed(&paid("pk1", 999_000), APPROVED))
        .await;

    assert_eq!(shop.app.transfers().await, json!([["capture", 3000]]));
    assert_eq!(
        shop.app
            .db
            .rows("SELECT source FROM hookledger.inbox")
            .await,
        json!(["lookup"])
    );
}

#[tokio::test]
async fn only_a_hint_that_found_a_payment_counts_as_traffic() {
    let shop = Shop::start("").await;
    let last_hint = async || {
        let status = shop.app.json(&["status"]).await;
        let row = status["keys"]
            .as_array()
            .unwrap()
            .iter()
            .find(|key| key["key_id"] == "(hints)")
            .cloned();
        row.unwrap()["last_used_at"].as_str().map(str::to_owned)
    };
    shop.hint("unknown").await;
    assert_eq!(last_hint().await, None);

    shop.shows(&paid("pk1", 3000));
    shop.hint("pk1").await;

    eventually("the hint in `status`", last_hint).await;
    let metrics = shop
        .app
        .admin("/metrics")
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    assert!(
        metrics.contains("hookledger_accepted_total{endpoint=\"other\"} 1\n"),
        "{metrics}"
    );
    assert!(
        metrics.contains("hookledger_last_event_timestamp_seconds{endpoint=\"other\"} 1"),
        "{metrics}"
    );
}

#[tokio::test]
async fn hints_about_a_payment_with_a_mismatch_store_its_answer_no_more_than_twice() {
    let shop = Shop::start("").await;
    let mut overdrawn = with_cancel("pk1", "DONE");
    overdrawn["cancels"][0]["cancelAmount"] = json!(50_000);
    shop.shows(&overdrawn);

    for _ in 0..4 {
        shop.hint("pk1").await;
    }

    assert_eq!(
        shop.app.open_mismatches("pk1").await,
        json!(["refunds_exceed_capture"])
    );
    assert_eq!(shop.app.db.count("inbox").await, 2);
}

#[tokio::test]
async fn an_answer_that_is_behind_a_hint_is_asked_for_again_and_then_believed() {
    let shop = Shop::start(QUICK_RETRIES).await;
    let (stale, fresh) = (
        (200, awaiting_deposit("pk1", 15_000)),
        (200, paid("pk1", 15_000)),
    );
    // The second time, the sale is booked already, and a stale answer would undo it.
    for _ in 0..2 {
        shop.api.answer_in_turn(
            &by_key("pk1"),
            [stale.clone(), stale.clone(), fresh.clone()],
        );
        shop.hint("pk1").await;
        assert_eq!(shop.app.transfers().await, json!([["capture", 15_000]]));
    }

    shop.shows(&awaiting_deposit("pk2", 15_000));
    shop.hint("pk2").await;
    assert_eq!(shop.app.payment("pk2").await, json!(["pending", 0, 0, 0]));
    assert_eq!(
        (
            shop.api.calls_to(&by_key("pk2")).len(),
            shop.app.db.count("mismatches").await
        ),
        (3, 0)
    );
}
