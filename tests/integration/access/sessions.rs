//! Logging in and out, and the pages that tell of a mistake.

use serde_json::json;

use crate::support::console::{Console, assert_says, location, set_cookie};
use crate::support::{ADMIN_TOKEN, App, Database};

#[tokio::test]
async fn logging_out_ends_the_session_on_every_replica_and_twice_is_no_error() {
    let app = App::start().await;
    let other = app.replica(&[]).await;
    let console = Console::log_in(&app).await;
    let colleague = Console::log_in(&app).await;
    assert!(console.at(&other).is_logged_in().await);

    let forged = console
        .post("/logout", &[("csrf", &colleague.csrf().await)])
        .await;
    assert_eq!(forged.status(), 403);

    let form = [("csrf", &*console.csrf().await)];
    for _ in 0..2 {
        let page = console.follow(console.post("/logout", &form).await).await;
        assert_says(&page, "You are logged out.");
    }
    assert!(!console.is_logged_in().await);
    assert!(!console.at(&other).is_logged_in().await);
    assert!(colleague.is_logged_in().await);
}

#[tokio::test]
async fn a_session_ends_with_its_time_with_the_admin_token_and_by_command() {
    let mut app = App::stopped(Database::new().await, "");
    let config = std::fs::read_to_string(app.folder.path().join("hookledger.toml")).unwrap();
    app.write(
        "hookledger.toml",
        config.replace("env = \"ADMIN_TOKEN\"", "file = 'token'"),
    );
    app.write("token", ADMIN_TOKEN);
    app.serve(&[]).await;

    let console = Console::log_in(&app).await;
    app.db
        .execute("UPDATE hookledger.sessions SET expires_at = now()")
        .await;
    assert!(!console.is_logged_in().await);

    let console = Console::log_in(&app).await;
    let support = Console::with_token(&app, &app.token("viewer").await).await;
    app.write("token", "another-admin-token");
    app.reload().await;
    assert!(!console.is_logged_in().await);
    assert!(support.is_logged_in().await);

    assert_eq!(app.json(&["sessions", "list"]).await[0]["actor"], "viewer");
    app.cli(&["sessions", "end", "viewer"]).await.success();
    assert!(!support.is_logged_in().await);
}

#[tokio::test]
async fn a_session_does_not_come_back_with_a_backup() {
    let app = App::start().await;
    let cookie = Console::log_in(&app).await.cookie;

    let mut restored = App::stopped(app.db.dump_and_load().await, "");
    restored.serve(&[]).await;
    assert!(
        !Console::with_cookie(&restored, &cookie)
            .is_logged_in()
            .await
    );
}

#[tokio::test]
async fn the_cookie_is_secure_wherever_the_browser_or_the_proxy_shows_tls() {
    let app = App::start().await;
    let stranger = Console::with_cookie(&app, "");
    for (header, value, is_secure) in [
        ("origin", "http://127.0.0.1", false),
        ("x-forwarded-proto", "http", false),
        ("origin", "https://hookledger.example", true),
        ("x-forwarded-proto", "https", true),
        ("forwarded", "for=192.0.2.1;proto=https", true),
    ] {
        let request = stranger.form("/login", &[("token", ADMIN_TOKEN)]);
        let answer = request.header(header, value).send().await.unwrap();
        let cookie = set_cookie(&answer, "hookledger_session").unwrap();
        assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite=Lax"));
        assert_eq!(cookie.contains("Secure"), is_secure, "{header}: {value}");
    }
}

#[tokio::test]
async fn a_failed_log_in_says_why_and_keeps_what_was_typed() {
    let app = App::start().await;
    let stranger = Console::with_cookie(&app, "");
    let app_token = app.token("app").await;
    for (token, status, cause) in [
        ("wrong", 401, "unknown, expired or revoked"),
        (&app_token, 403, "the role app may not"),
    ] {
        let form = [("name", "Ada"), ("token", token), ("next", "/payments")];
        let answer = stranger.post("/login", &form).await;
        assert_eq!(answer.status(), status);
        let page = answer.text().await.unwrap();
        assert_says(&page, cause);
        assert!(page.contains(r#"value="Ada""#) && page.contains(r#"value="/payments""#));
    }

    let page = stranger
        .page("/login?ticket=1700000000.abc&next=/orders")
        .await;
    assert_says(&page, "link has expired");
    assert!(page.contains(r#"value="/orders""#));

    let from_elsewhere = stranger.form("/login", &[("token", ADMIN_TOKEN)]);
    let answer = from_elsewhere
        .header("sec-fetch-site", "cross-site")
        .send()
        .await;
    assert_eq!(answer.unwrap().status(), 403);

    let without_name = stranger
        .post("/login", &[("name", "  "), ("token", ADMIN_TOKEN)])
        .await;
    assert_eq!(location(&without_name).unwrap(), "/");
    let log_ins = app
        .recorded("actor, claimed_name", "action = 'log_in'")
        .await;
    assert_eq!(log_ins, json!([["admin.token", null]]));
}

#[tokio::test]
async fn a_mistyped_address_gets_a_page_in_the_frame() {
    let app = App::start().await;
    let console = Console::log_in(&app).await;
    for (path, status, cause) in [
        ("/paymnets", 404, "there is no page or route /paymnets"),
        ("/payments/99", 404, "there is no payment 99"),
        ("/conflicts/abc", 400, "not one that the console knows"),
        ("/act", 405, "not one that the console knows"),
        ("/events?staus=failed", 400, "unknown key `staus`"),
    ] {
        let answer = console.get(path).await;
        assert_eq!(answer.status(), status, "{path}");
        let page = answer.text().await.unwrap();
        assert_says(&page, cause);
        assert!(page.contains("<nav") && page.contains("Log out"), "{path}");
    }

    let (status, answer) = app.read(ADMIN_TOKEN, "paymnets").await;
    assert_eq!(status, 404);
    assert_eq!(
        answer["error"],
        "there is no page or route /api/v1/paymnets"
    );
}

#[tokio::test]
async fn a_mistyped_date_is_explained_beside_the_form_that_still_holds_it() {
    let app = App::start().await;
    let console = Console::log_in(&app).await;
    let answer = console
        .get("/deliveries?since=31.12.2026&payment=pi_1")
        .await;
    assert_eq!(answer.status(), 400);

    let page = answer.text().await.unwrap();
    assert_says(&page, "write a date (2026-01-31)");
    assert!(page.contains(r#"value="31.12.2026""#) && page.contains(r#"value="pi_1""#));
}
