//! Previews by the API.

use futures_util::future::join_all;
use hookledger::testkit::provider::StoryName;
use hookledger::testkit::provider::stripe::ApiVersion;
use serde_json::{Value, json};

use super::{app_with_dead_letters, captured, replay_all};
use crate::support::billing::subscription_event;
use crate::support::provider::Provider;
use crate::support::receiver::Receiver;
use crate::support::stripe::{paid, refunded};
use crate::support::{ADMIN_TOKEN, App};

async fn act(app: &App, query: &str, action: &Value) -> (u16, Value) {
    app.call(ADMIN_TOKEN, "POST", &format!("actions?{query}"), action)
        .await
}

/// What the preview shows, and the path that confirms it.
async fn preview(app: &App, action: &Value) -> (Value, String) {
    let (status, shown) = act(app, "dry_run=true", action).await;
    assert_eq!(status, 200, "{shown}");
    let path = format!("previews/{}/confirm", shown["preview"].as_str().unwrap());
    (shown, path)
}

async fn confirm(app: &App, path: &str) -> (u16, Value) {
    app.call(ADMIN_TOKEN, "POST", path, &Value::Null).await
}

fn assert_refused((status, answer): (u16, Value), expected: u16, cause: &str) {
    assert!(
        answer["error"].as_str().unwrap_or_default().contains(cause),
        "{answer}"
    );
    assert_eq!(status, expected);
}

#[tokio::test]
async fn money_is_moved_by_a_filter_only_after_a_preview_or_by_force() {
    let app = app_with_dead_letters().await;
    for action in [
        replay_all(),
        json!({"action": "rebuild"}),
        json!({"action": "discard_by_key", "key_id": "key_1", "since": "1h"}),
        json!({"action": "discard_account", "provider": "stripe", "account": "default", "mode": "test"}),
        json!({"action": "apply_settings", "endpoint": "shop", "since": "1h"}),
    ] {
        assert_refused(act(&app, "force=false", &action).await, 409, "dry_run=true");
    }
    assert_eq!(app.db.count("actions").await, 0);

    let select = "SELECT inbox_id FROM hookledger.dead_letters WHERE payment_id = 'pi_1'";
    let replay_one = json!({"action": "replay", "event": app.db.rows(select).await[0]});
    assert_eq!(act(&app, "", &replay_one).await.0, 200);
    assert_eq!(captured(&app).await, json!([1000]));
    assert_eq!(act(&app, "force=true", &replay_all()).await.0, 200);
    assert_eq!(captured(&app).await, json!([1000, 1500, 2500]));
}

#[tokio::test]
async fn of_many_confirmations_at_two_replicas_one_acts_and_all_get_its_result() {
    let app = app_with_dead_letters().await;
    let other = app.replica(&[]).await;
    let (_, path) = preview(&app, &replay_all()).await;
    app.make_dead_letters(&[("pi_4", 999_900)]).await;

    let at = async |address: &String| {
        let request = app.http.post(format!("http://{address}/api/v1/{path}"));
        let answer = request.bearer_auth(ADMIN_TOKEN).send().await.unwrap();
        answer.json::<Value>().await.unwrap()
    };
    let addresses = [&app.server().admin, &other.admin];
    let results = join_all(addresses.into_iter().cycle().take(6).map(at)).await;

    assert_eq!(results[0]["totals"], json!({"capture": {"USD": 5000}}));
    assert!(results.iter().all(|result| *result == results[0]));
    assert_eq!(captured(&app).await, json!([1000, 1500, 2500]));
    assert_eq!(app.db.count("actions").await, 1);
}

#[tokio::test]
async fn a_preview_is_its_makers_own_lasts_an_hour_and_survives_a_blank_reason() {
    let app = app_with_dead_letters().await;
    let (_, path) = preview(&app, &replay_all()).await;
    let colleague = app.token("admin").await;
    assert_refused(
        app.call(&colleague, "POST", &path, &Value::Null).await,
        404,
        "of yours",
    );
    assert_refused(
        confirm(&app, &format!("{path}?reason=+")).await,
        400,
        "reason is blank",
    );
    assert_refused(
        confirm(&app, &format!("{path}?reason=a%00")).await,
        400,
        "NUL",
    );

    let (_, old) = preview(&app, &replay_all()).await;
    let id = old.split('/').nth(1).unwrap();
    let age = format!(
        "UPDATE hookledger.previews SET created_at = now() - '61 min'::interval WHERE id = '{id}'"
    );
    app.db.execute(&age).await;
    assert_refused(confirm(&app, &old).await, 409, "over an hour old");
    assert_eq!(captured(&app).await, json!([]));

    assert_eq!(confirm(&app, &path).await.0, 200);
    assert_eq!(captured(&app).await, json!([1000, 1500, 2500]));
}

#[tokio::test]
async fn a_discard_that_would_now_move_more_or_less_money_is_not_done() {
    let app = App::start().await;
    app.deliver([paid("pi_1", 1000), paid("pi_2", 2000)]).await;
    let (_, more) = preview(&app, &json!({"action": "discard", "event": 1})).await;
    let (_, less) = preview(&app, &json!({"action": "discard", "event": 2})).await;
    app.deliver([refunded("pi_1", "re_1", 300), paid("pi_2", 2000)])
        .await;
    let before = app.transfers().await;

    for path in [&more, &less, &more] {
        assert_refused(confirm(&app, path).await, 409, "changed since the preview");
    }
    assert_eq!(app.transfers().await, before);
    assert_eq!(app.db.count("inbox WHERE status = 'discarded'").await, 0);
}

#[tokio::test]
async fn money_that_comes_while_confirm_is_running_is_not_moved_either() {
    let app = App::start().await;
    app.deliver([paid("pi_1", 1000)]).await;
    let (_, path) = preview(&app, &json!({"action": "discard", "event": 1})).await;

    let gate = app
        .db
        .shut_gate("BEFORE INSERT ON hookledger.actions")
        .await;
    let (answer, ()) = tokio::join!(confirm(&app, &path), async {
        gate.reached().await;
        app.deliver([refunded("pi_1", "re_1", 300)]).await;
        gate.open().await;
    });

    assert_refused(answer, 409, "changed since the preview");
    assert_eq!(
        app.payment("pi_1").await,
        json!(["partially_refunded", 1000, 300, 0])
    );
}

#[tokio::test]
async fn an_action_on_a_span_leaves_out_later_events_with_or_without_money_and_says_so() {
    for kind in ["discard_by_key", "discard_account", "apply_settings"] {
        let app = App::start().await;
        app.deliver([paid("pi_1", 1000)]).await;
        let key = &app.db.rows("SELECT key_id FROM hookledger.inbox").await[0];
        let mut action = match kind {
            "discard_by_key" => json!({"key_id": key, "since": "1h", "no_lookup": true}),
            "discard_account" => {
                json!({"provider": "stripe", "account": "default", "mode": "test"})
            }
            _ => json!({"endpoint": "shop", "since": "1h"}),
        };
        action["action"] = kind.into();
        let (shown, path) = preview(&app, &action).await;

        app.deliver([
            paid("pi_2", 999_900),
            subscription_event(0, "sub_1", "active"),
        ])
        .await;
        let (_, result) = confirm(&app, &path).await;

        assert_eq!(
            (&result["events"], &result["totals"]),
            (&json!(1), &shown["totals"]),
            "{kind}"
        );
        let problem = result["problems"][0].as_str().unwrap();
        assert!(
            problem.contains("left out 2 events that came after the preview"),
            "{problem}"
        );
        assert_eq!(
            app.db
                .count("inbox WHERE id > 1 AND status = 'succeeded'")
                .await,
            2
        );
    }
}

#[tokio::test]
async fn an_erasure_removes_no_body_that_its_preview_did_not_count() {
    let app = App::start().await;
    app.deliver([paid("pi_1", 1000)]).await;
    let erase = json!({"action": "erase_payment_by_id", "payment_id": "pi_1"});
    let (_, path) = preview(&app, &erase).await;
    app.deliver([refunded("pi_1", "re_1", 300)]).await;

    assert_refused(confirm(&app, &path).await, 409, "changed since the preview");
    assert_eq!(app.db.count("inbox WHERE body IS NULL").await, 0);

    let (_, path) = preview(&app, &erase).await;
    assert_eq!(confirm(&app, &path).await.1["bodies_removed"], 2);
}

#[tokio::test]
async fn an_action_that_is_stopped_halfway_says_and_records_what_it_has_done() {
    let app = App::start().await;
    let payments: Vec<_> = (100..250).map(|number| format!("pi_{number}")).collect();
    let letters: Vec<_> = payments.iter().map(|id| (id.as_str(), 100)).collect();
    app.make_dead_letters(&letters).await;
    let (_, path) = preview(&app, &replay_all()).await;
    // It waits for its capture, which is in the second transaction.
    app.deliver([refunded("pi_249", "re_1", 40)]).await;

    let part = "Only this part was done: 100 events, 100 new transfers (capture $100.00)";
    assert_refused(confirm(&app, &path).await, 409, part);
    assert!(
        app.recorded("result", "true")
            .await
            .to_string()
            .contains(part)
    );
    assert_eq!(app.db.count("dead_letters").await, 50);

    let (shown, path) = preview(&app, &replay_all()).await;
    assert_eq!(
        shown["totals"],
        json!({"capture": {"USD": 5000}, "refund": {"USD": 40}})
    );
    assert_eq!(confirm(&app, &path).await.1["totals"], shown["totals"]);
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn a_look_up_books_no_more_than_the_provider_told_its_preview() {
    let mut provider = Provider::start().await;
    let app = provider.app("").await;
    let whole = provider.story(StoryName::Refunded);
    let mut until_paid = whole.clone();
    until_paid.steps.pop();
    let payment = provider.record(&until_paid, ApiVersion::default());
    let look_up = json!({"action": "look_up", "id": payment.payment_id});
    let (first, path) = preview(&app, &look_up).await;

    provider.record(&whole, ApiVersion::default());
    assert_refused(confirm(&app, &path).await, 409, "changed since the preview");
    assert_eq!(app.db.count("inbox").await, 0);

    let (second, path) = preview(&app, &look_up).await;
    assert_ne!(first["totals"], second["totals"]);
    assert_eq!(confirm(&app, &path).await.1["totals"], second["totals"]);
    provider.assert_booked(&app).await;
}

#[tokio::test]
async fn a_retry_and_a_backfill_send_only_what_their_previews_counted() {
    let refusing = Receiver::start(|_| async { axum::http::StatusCode::BAD_GATEWAY }).await;
    let mut app = App::start().await;
    app.deliver([paid("pi_1", 100)]).await;
    app.configure(&refusing.destination("app", "events = ['payment.captured']\nretry = []"));
    app.serve(&["--role=intake"]).await;
    let (backfilled, backfill) = preview(
        &app,
        &json!({"action": "backfill", "destination": "app", "since": "2020-01-01"}),
    )
    .await;
    assert_eq!(backfilled["deliveries_queued"], 1);

    // A worker without the destination books it, so only a backfill could queue its message yet.
    let worker = app.replica_with("", "worker").await;
    app.deliver([paid("pi_2", 100)]).await;
    assert_eq!(confirm(&app, &backfill).await.1["deliveries_queued"], 1);
    drop(worker);

    app.serve(&[]).await;
    app.db
        .wait_for_count("deliveries WHERE status = 'failed'", 2)
        .await;
    let (_, retry) = preview(
        &app,
        &json!({"action": "retry_deliveries", "filter": {"failed": true}}),
    )
    .await;
    app.deliver([paid("pi_3", 100)]).await;
    app.db
        .wait_for_count("deliveries WHERE status = 'failed'", 3)
        .await;
    assert_eq!(confirm(&app, &retry).await.1["deliveries_queued"], 2);
}
