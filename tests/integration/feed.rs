//! `GET /api/v1/messages`.

use serde_json::{Value, json};

use crate::support::receiver::Receiver;
use crate::support::stripe::paid;
use crate::support::{App, eventually};

async fn page(app: &App, query: &str) -> (Vec<Value>, String) {
    let page: Value = app
        .admin(&format!("/api/v1/messages?{query}"))
        .send()
        .await
        .unwrap()
        .json()
        .await
        .unwrap();
    (
        page["messages"].as_array().unwrap().clone(),
        page["cursor"].as_str().unwrap().to_owned(),
    )
}

fn payments(messages: &[Value]) -> Vec<&Value> {
    messages
        .iter()
        .map(|message| &message["data"]["payment_id"])
        .collect()
}

#[tokio::test]
async fn the_cursor_never_skips_a_message_that_committed_late() {
    let app = App::start().await;
    // The ledger is written after the outbox, so this holds a transaction open with its message IDs drawn.
    app.db
        .execute(
            "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                 WHILE NOT pg_try_advisory_xact_lock(1) LOOP PERFORM pg_sleep(0.01); END LOOP; RETURN NEW; END $$;
             CREATE TRIGGER stall BEFORE INSERT ON hookledger.ledger_transfers
                 FOR EACH ROW WHEN (NEW.payment_id = 'pi_late') EXECUTE FUNCTION stall()",
        )
        .await;
    let mut gate = app.db.pool.begin().await.unwrap();
    sqlx::query("SELECT pg_advisory_xact_lock(1)")
        .execute(&mut *gate)
        .await
        .unwrap();
    app.post("shop", paid("pi_late", 100).to_string()).await;
    let stalled = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
    eventually("the first transaction", || async {
        app.db.rows(stalled).await[0].as_i64()
    })
    .await;
    app.post("shop", paid("pi_quick", 100).to_string()).await;
    app.db.wait_for_count("payments", 1).await;

    let (messages, cursor) = page(&app, "types=payment.*").await;
    assert_eq!(payments(&messages), ["pi_quick"]);
    gate.commit().await.unwrap();
    app.settle().await;
    assert_eq!(
        payments(
            &page(&app, &format!("types=payment.*&after={cursor}"))
                .await
                .0
        ),
        ["pi_late"]
    );
    let by_id = app
        .db
        .rows("SELECT payment_id FROM hookledger.outbox WHERE payment_id IS NOT NULL ORDER BY id")
        .await;
    assert_eq!(by_id, json!(["pi_late", "pi_quick"]));
}

#[tokio::test]
async fn pages_read_during_a_load_hold_each_message_once_as_it_is_pushed() {
    let receiver = Receiver::accepting().await;
    let app = App::with(&receiver.destination("app", "events = ['*']")).await;
    let _second = app.replica(&["--role", "worker"]).await;
    let read = async {
        let (mut pulled, mut cursor) = (Vec::new(), String::new());
        for _ in 0..100_000 {
            let (messages, next) = page(&app, &format!("limit=7&after={cursor}")).await;
            pulled.extend(messages);
            cursor = next;
            if pulled.len() >= 400 {
                break;
            }
        }
        assert_eq!(
            page(&app, &format!("after={cursor}")).await,
            (vec![], cursor)
        );
        pulled
    };
    let (mut pulled, ()) = tokio::join!(
        read,
        app.flood((0..200).map(|n| paid(&format!("pi_{n}"), 100).to_string()))
    );

    let pushed = receiver.wait_for(400).await.into_iter();
    let mut pushed: Vec<_> = pushed
        .map(|request| crate::support::stripe::with(request.json(), json!({"id": request.id()})))
        .collect();
    [&mut pulled, &mut pushed]
        .into_iter()
        .for_each(|messages| messages.sort_by_key(|message| message["id"].to_string()));
    assert_eq!(pulled, pushed);
}

#[tokio::test]
async fn the_feed_needs_the_token_and_the_admin_port() {
    let app = App::start().await;
    let status =
        async |request: reqwest::RequestBuilder| request.send().await.unwrap().status().as_u16();
    let at = |port: &str| app.http.get(format!("http://{port}/api/v1/messages"));
    assert_eq!(status(at(&app.server().admin)).await, 401);
    assert_eq!(
        status(at(&app.server().admin).bearer_auth("wrong")).await,
        401
    );
    assert_eq!(
        status(at(&app.server().public).bearer_auth(crate::support::ADMIN_TOKEN)).await,
        404
    );
    for query in ["after=x", "after=-1", "limit=0", "cursor=1"] {
        assert_eq!(
            status(app.admin(&format!("/api/v1/messages?{query}"))).await,
            400,
            "{query}"
        );
    }
}

#[tokio::test]
async fn a_reader_that_retention_has_overtaken_gets_410_and_one_that_kept_up_goes_on() {
    let app = App::start().await;
    let (_, before_all) = page(&app, "").await;
    app.deliver([paid("pi_1", 100), paid("pi_2", 100)]).await;
    let (_, before_last) = page(&app, "limit=3").await;
    let (_, after_all) = page(&app, "").await;
    app.configure("retention.bodies = '1ms'");
    assert_eq!(app.json(&["prune"]).await["messages_removed"], 4);
    app.deliver([paid("pi_3", 100)]).await;

    for overtaken in [before_all, before_last] {
        let answer = app
            .admin(&format!("/api/v1/messages?after={overtaken}"))
            .send()
            .await
            .unwrap();
        assert_eq!(answer.status(), 410);
        assert_eq!(answer.json::<Value>().await.unwrap()["cursor"], after_all);
    }
    for query in [format!("after={after_all}"), String::new()] {
        assert_eq!(
            payments(&page(&app, &format!("types=payment.*&{query}")).await.0),
            ["pi_3"]
        );
    }
}
