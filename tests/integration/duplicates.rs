//! Repeats, conflicts and grouped commits.

use futures_util::future::join_all;
use serde_json::json;

use crate::support::App;
use crate::support::stripe::{charge, paid, with};

#[tokio::test]
async fn two_hundred_simultaneous_copies_at_two_endpoints_get_one_answer_and_have_one_effect() {
    let twin = "endpoints.twin = { provider = 'stripe', mode = 'test', secrets = [{ env = 'TEST_SECRET' }] }";
    let app = App::with(twin).await;
    let body = paid("pi_1", 100).to_string();
    let copies = (0..200)
        .map(|n| app.signed(["shop", "twin"][n % 2], &body))
        .map(|request| async {
            let answer = request.send().await.unwrap();
            (answer.status().as_u16(), answer.text().await.unwrap())
        });
    let answers = join_all(copies).await;
    assert_eq!(answers, vec![(200, answers[0].1.clone()); 200]);
    app.settle().await;
    for (table, rows) in [
        ("inbox", 1),
        ("ledger_transfers", 1),
        ("outbox", 2),
        ("conflicts", 0),
    ] {
        assert_eq!(app.db.count(table).await, rows, "{table}");
    }
}

#[tokio::test]
async fn other_spacing_or_another_pending_count_is_a_duplicate() {
    let app = App::start().await;
    let first = paid("pi_1", 100);
    app.deliver([&first, &with(first.clone(), json!({"pending_webhooks": 3}))])
        .await;
    assert_eq!(app.post("shop", format!("{first:#}")).await, 200);
    assert_eq!(
        [app.db.count("inbox").await, app.db.count("conflicts").await],
        [1, 0]
    );
    assert_eq!(app.transfers().await, json!([["capture", 100]]));
}

#[tokio::test]
async fn each_conflicting_body_is_kept_once_and_the_first_stands() {
    for (config, status) in [("", 409), ("endpoints.shop.on_conflict = 'accept'", 200)] {
        let app = App::with(config).await;
        let body = |amount| with(paid("pi_1", amount), json!({"id": "evt_same"})).to_string();
        for (amount, status) in [
            (100, 200),
            (200, status),
            (300, status),
            (200, status),
            (100, 200),
        ] {
            assert_eq!(
                app.post("shop", body(amount)).await,
                status,
                "{config} {amount}"
            );
        }
        app.settle().await;
        let bodies =
            |from| format!("SELECT convert_from(body, 'UTF8') FROM hookledger.{from} ORDER BY id");
        assert_eq!(app.db.rows(&bodies("inbox")).await, json!([body(100)]));
        assert_eq!(
            app.db
                .rows(&bodies("conflicts WHERE resolved_at IS NULL"))
                .await,
            json!([body(200), body(300)])
        );
        assert_eq!(app.transfers().await, json!([["capture", 100]]));
    }
}

#[tokio::test]
async fn another_api_version_is_resolved_only_if_it_proves_the_same_money() {
    let app = App::start().await;
    let first = paid("pi_1", 100);
    app.deliver([&first]).await;
    for (amount, status) in [(100, 200), (100, 200), (200, 409)] {
        let object = with(
            charge("pi_1", amount),
            json!({"refunds": {"object": "list", "data": []}}),
        );
        let older = with(
            first.clone(),
            json!({"api_version": "2020-08-27", "data": {"object": object}}),
        );
        assert_eq!(app.post("shop", older.to_string()).await, status);
    }
    let conflicts =
        "SELECT resolution, resolved_at IS NOT NULL FROM hookledger.conflicts ORDER BY id";
    assert_eq!(
        app.db.rows(conflicts).await,
        json!([["same_money", true], [null, false]])
    );
    app.settle().await;
    assert_eq!(app.transfers().await, json!([["capture", 100]]));
}

#[tokio::test]
async fn an_event_that_postgres_refuses_does_not_fail_its_neighbours() {
    let app = App::start().await;
    // The pause makes the requests pile up into groups.
    app.db
        .execute(
            "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
             IF NEW.event_id = 'evt_n20' THEN RAISE 'refused'; END IF;
             PERFORM pg_sleep(0.005);
             RETURN NEW;
         END $$;
         CREATE TRIGGER refuse BEFORE INSERT ON hookledger.events FOR EACH ROW EXECUTE FUNCTION refuse()",
        )
        .await;
    let body = |n| {
        with(
            paid(&format!("pi_{n}"), 100),
            json!({"id": format!("evt_n{n}")}),
        )
        .to_string()
    };
    let mut expected = [200; 40];
    expected[20] = 503;
    let requests = (0..40).map(|n| app.post_until_answered_in_time("shop", body(n)));
    assert_eq!(join_all(requests).await, expected);
    app.db.wait_for_count("ledger_transfers", 39).await;
}
