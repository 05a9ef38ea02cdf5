//! Wrong tokens are counted and slowed, and harm nobody else.

use futures_util::future::join_all;
use serde_json::json;

use crate::support::console::{Console, assert_says};
use crate::support::stripe::paid;
use crate::support::{ADMIN_TOKEN, App, Database, eventually};

#[tokio::test]
async fn wrong_tokens_get_429_while_valid_ones_and_webhooks_go_through() {
    let app = App::start().await;
    let token = app.token("operator").await;

    let guess = async |number| app.read(&format!("hlt_guess-{number}"), "payments").await.0;
    let statuses = join_all((0..150).map(guess)).await;
    let count = |status| statuses.iter().filter(|got| **got == status).count();
    assert_eq!((count(401), count(429)), (20, 130));

    let stranger = Console::with_cookie(&app, "");
    let slowed = stranger.post("/login", &[("token", "wrong")]).await;
    assert_eq!(slowed.status(), 429);
    assert_eq!(slowed.headers()["retry-after"], "60");
    assert_says(&slowed.text().await.unwrap(), "Too many attempts");

    for valid in [&token, ADMIN_TOKEN, &app.token("app").await] {
        assert_eq!(app.read(valid, "payments").await.0, 200);
    }
    assert!(Console::with_token(&app, &token).await.is_logged_in().await);
    app.deliver([paid("pi_1", 100)]).await;
    assert_eq!(app.payment("pi_1").await, json!(["captured", 100, 0, 0]));

    let metrics = app.metrics().await;
    for series in [
        r#"{via="api"} 150"#,
        r#"{via="console"} 1"#,
        r#"{via="sign_on"} 0"#,
    ] {
        assert!(metrics.contains(&format!("hookledger_auth_failures_total{series}\n")));
    }
}

#[tokio::test]
async fn without_postgres_a_named_token_gets_503_and_the_metrics_take_only_their_own() {
    let mut app = App::stopped(
        Database::new().await,
        "admin.metrics_token.file = 'scraper'",
    );
    app.write("scraper", "token-of-the-scraper\n");
    let proxy = app.serve_behind_proxy().await;

    let token = app.token("app").await;
    // The refusal of an empty reference needs no database, so only the token's check can fail.
    let status = async || app.read(&token, "orders/").await.0;
    assert_eq!(status().await, 400);

    proxy.cut();
    eventually("503", || async { (status().await == 503).then_some(()) }).await;
    let url = format!("http://{}/metrics", app.server().admin);
    assert_eq!(app.http.get(&url).send().await.unwrap().status(), 401);
    for (token, status) in [(ADMIN_TOKEN, 401), ("token-of-the-scraper", 200)] {
        let answer = app.http.get(&url).bearer_auth(token).send().await.unwrap();
        assert_eq!(answer.status(), status);
    }

    proxy.restore();
    eventually("400", || async { (status().await == 400).then_some(()) }).await;
    assert_eq!(app.read("token-of-the-scraper", "payments").await.0, 401);
}
