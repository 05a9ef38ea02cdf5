//! Previews in the console.

use serde_json::json;

use super::{app_with_dead_letters, captured};
use crate::support::App;
use crate::support::console::{Console, assert_says, field, location, words};
use crate::support::receiver::Receiver;
use crate::support::stripe::{charge, event, intent, paid, refunded, with};

#[tokio::test]
async fn confirm_books_the_50_dollars_that_were_shown_and_not_what_failed_since() {
    let app = app_with_dead_letters().await;
    let console = Console::log_in(&app).await;
    let preview = console.press("/dead-letters", "Replay these").await;
    assert_says(&preview.page, "In all: capture $50.00");

    app.make_dead_letters(&[("pi_4", 999_900)]).await;
    let result = console.confirm(&preview, "mended").await;

    assert_says(&result, "3 new transfers (capture $50.00)");
    assert!(result.contains("<h1>Done</h1>"));
    assert_eq!(captured(&app).await, json!([1000, 1500, 2500]));
    assert_eq!(app.db.count("dead_letters").await, 1);
}

#[tokio::test]
async fn confirm_shows_a_new_preview_if_other_money_would_move() {
    let app = App::start().await;
    app.deliver([paid("pi_1", 1000)]).await;
    let console = Console::log_in(&app).await;
    let preview = console.press("/events/1", "Discard").await;
    assert_says(&preview.page, "Discard charge.succeeded evt_");

    app.deliver([refunded("pi_1", "re_1", 300)]).await;
    let page = console.confirm(&preview, "forged").await;

    assert_says(&page, "so it was not done. This is a new preview");
    assert_says(&page, "refund reversal $3.00");
    assert_says(&page, "become dead letters");
    assert_eq!(
        app.payment("pi_1").await,
        json!(["partially_refunded", 1000, 300, 0])
    );
}

#[tokio::test]
async fn a_form_that_is_sent_again_does_not_undo_what_a_colleague_did_since() {
    let receiver = Receiver::accepting().await;
    let app = App::with(&receiver.destination("app", "events = ['payment.captured']")).await;
    app.deliver([paid("pi_1", 100)]).await;
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", 1)
        .await;
    let console = Console::log_in(&app).await;

    let pause = console.press("/deliveries", "Pause").await;
    assert_says(
        &console.confirm(&pause, "deploying").await,
        "1 destination paused",
    );
    let send_again = console.press("/deliveries/1", "Send again").await;
    let result = console.confirm(&send_again, "lost").await;
    assert_says(&result, "paused, so nothing is sent until it is resumed");

    app.cli(&["deliveries", "resume", "app"]).await.success();
    receiver.wait_for(2).await;
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", 1)
        .await;
    for (preview, first_result) in [
        (&pause, "1 destination paused"),
        (&send_again, "1 delivery queued"),
    ] {
        assert_says(&console.confirm(preview, "again").await, first_result);
        assert_says(&console.page(&preview.path).await, first_result);
    }

    assert_eq!(
        app.db.count("destinations WHERE paused IS NOT NULL").await,
        0
    );
    assert_eq!(
        app.db.count("deliveries WHERE status = 'succeeded'").await,
        1
    );
    assert_eq!(
        app.recorded("reason", "via = 'console' AND reason > ''")
            .await,
        json!(["deploying", "lost"])
    );
}

#[tokio::test]
async fn a_second_click_while_the_first_runs_shows_the_first_ones_result() {
    let app = App::start().await;
    let sale = paid("pi_1", 1000);
    app.deliver([&sale]).await;
    let other = with(sale, json!({"data": {"object": charge("pi_1", 90_000)}}));
    assert_eq!(app.post("shop", other.to_string()).await, 409);
    let console = Console::log_in(&app).await;
    let preview = console.press("/conflicts/1", "Take the other").await;

    let gate = app
        .db
        .shut_gate("BEFORE INSERT ON hookledger.ledger_transfers")
        .await;
    let (first, second, ()) = tokio::join!(
        console.confirm(&preview, "right"),
        console.confirm(&preview, "right"),
        async {
            gate.reached().await;
            assert_says(
                &console.page(&preview.path).await,
                "still runs or was cut off",
            );
            gate.open().await;
        }
    );

    assert_says(&first, "1 new transfer (capture $890.00)");
    assert_eq!(first, second);
    assert_eq!(
        app.recorded("result LIKE 'failed%'", "action = 'take_other'")
            .await,
        json!([false])
    );
}

#[tokio::test]
async fn a_blank_reason_is_asked_for_again_and_an_ended_session_says_that_nothing_was_done() {
    let app = app_with_dead_letters().await;
    let console = Console::log_in(&app).await;
    let preview = console.press("/dead-letters", "Replay these").await;

    let asked_again = console.confirm(&preview, " \t\u{a0} ").await;
    assert_says(&asked_again, "nothing was done, since the reason is blank");
    assert!(asked_again.contains(">Confirm</button>"));

    app.db
        .execute("UPDATE hookledger.sessions SET expires_at = now()")
        .await;
    let form = [
        ("csrf", &*field(&preview.page, "csrf")),
        ("reason", "mended"),
    ];
    let referrer = format!("http://{}{}", app.server().admin, preview.path);
    let request = console
        .form(&preview.path, &form)
        .header("referer", referrer);
    let login_page = console.follow(request.send().await.unwrap()).await;
    assert_says(&login_page, "Your session has ended, so nothing was done");
    assert_eq!(field(&login_page, "next"), preview.path);

    // The old session's form is worthless in the new one, but its preview is not.
    let console = Console::log_in(&app).await;
    assert_says(
        &console.confirm(&preview, "mended").await,
        "so nothing was done",
    );
    assert_eq!(captured(&app).await, json!([]));
    let csrf = console.csrf().await;
    let answer = console
        .post(&preview.path, &[("csrf", &csrf), ("reason", "mended")])
        .await;
    assert_eq!(location(&answer).unwrap(), preview.path);
    assert_eq!(captured(&app).await, json!([1000, 1500, 2500]));
}

#[tokio::test]
async fn a_discard_that_moves_no_money_offers_the_other_event_and_leaves_a_page_with_the_reversal()
{
    let app = App::start().await;
    let succeeded = event(
        "payment_intent.succeeded",
        intent("pi_1", "succeeded", 1000, 1000),
    );
    let charged = paid("pi_1", 1000);
    app.deliver([&succeeded, &charged]).await;
    let console = Console::log_in(&app).await;

    let alone = console.press("/events/1", "Discard").await;
    assert_says(&alone.page, "no money moves");
    assert_says(&alone.page, charged["id"].as_str().unwrap());

    let both = console.press(&alone.path, "Discard these too").await;
    assert_says(
        &console.confirm(&both, "forged").await,
        "capture reversal $10.00",
    );
    let payment = words(&console.page("/search?q=pi_1").await);
    assert!(
        payment.contains("capture $10.00") && payment.contains("capture reversal $10.00"),
        "{payment}"
    );
    assert_says(&console.page("/actions").await, "(capture reversal $10.00)");
}
