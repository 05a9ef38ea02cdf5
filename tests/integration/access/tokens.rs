//! Making, using and revoking named tokens.

use serde_json::{Value, json};

use crate::support::console::{Console, assert_says, words};
use crate::support::{ADMIN_TOKEN, App, Database, Server, eventually};

async fn status_at(app: &App, replica: &Server, token: &str) -> u16 {
    let url = format!("http://{}/api/v1/payments", replica.admin);
    let answer = app.http.get(url).bearer_auth(token).send().await.unwrap();
    answer.status().as_u16()
}

async fn wait_until_refused(app: &App, replica: &Server, token: &str) {
    eventually("the token to be refused", || async {
        (status_at(app, replica, token).await == 401).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_new_token_works_at_once_and_a_revoked_one_ends_on_every_replica() {
    let app = App::start().await;
    let other = app.replica(&[]).await;
    assert_eq!(status_at(&app, &other, "hlt_not-yet").await, 401);

    let token = app.token("viewer").await;
    assert_eq!(
        app.json(&["tokens", "list"]).await[0]["last_used_at"],
        Value::Null
    );
    for replica in [&other, app.server()] {
        assert_eq!(status_at(&app, replica, &token).await, 200);
    }
    assert!(app.json(&["tokens", "list"]).await[0]["last_used_at"].is_string());
    let console = Console::with_token(&app, &token).await;

    let revoked = app.cli(&["tokens", "revoke", "viewer"]).await.success();
    assert_eq!(revoked.stdout, "Done: 1 token revoked, 1 session ended.\n");
    for replica in [&other, app.server()] {
        assert!(!console.at(replica).is_logged_in().await);
        wait_until_refused(&app, replica, &token).await;
    }

    // The name is free again, and does not bring the old token back.
    let second = app.token("viewer").await;
    assert_eq!(status_at(&app, &other, &second).await, 200);
    assert_eq!(status_at(&app, &other, &token).await, 401);
}

#[tokio::test]
async fn a_token_is_announced_before_it_expires_and_then_ends_with_its_sessions() {
    let app = App::start().await;
    let create = [
        "tokens",
        "create",
        "support",
        "--role=viewer",
        "--expires=3d",
    ];
    let token = app.cli(&create).await.success().stdout;
    let token = token.trim();

    let console = Console::with_token(&app, token).await;
    assert!(!app.attention().await.contains("support"));
    app.db
        .execute("UPDATE hookledger.tokens SET created_at = now() - interval '87 days'")
        .await;
    app.wait_for_attention("token support expires").await;
    app.wait_for_metric("tokens_expiring", |count| count == 1.0)
        .await;

    app.db
        .execute("UPDATE hookledger.tokens SET expires_at = now()")
        .await;
    assert!(!console.is_logged_in().await);
    wait_until_refused(&app, app.server(), token).await;
    assert_eq!(app.json(&["tokens", "list"]).await[0]["status"], "expired");
    assert_eq!(app.json(&["sessions", "list"]).await, json!([]));
}

#[tokio::test]
async fn no_token_or_cookie_reaches_the_database_or_the_log_even_if_typed_as_a_name() {
    let app = App::start().await;
    let token = app.token("admin").await;
    let stranger = Console::with_cookie(&app, "");
    for secret in [&token, ADMIN_TOKEN] {
        stranger
            .post("/login", &[("name", secret), ("token", secret)])
            .await;
    }
    let console = Console::with_token(&app, &token).await;
    for secret in [&token, ADMIN_TOKEN] {
        let reason = format!("--reason={secret} has leaked");
        for command in [
            &["tokens", "revoke", secret][..],
            &["tokens", "create", secret, "--role=app"],
            &["sessions", "end", secret],
            &["tokens", "revoke", "admin", &reason],
        ] {
            let refused = app.cli(command).await;
            assert!(refused.stderr.contains("looks like a token"), "{refused:?}");
            assert!(!refused.stderr.contains(secret));
        }
        let path = format!("actions?actor={secret}");
        assert_eq!(
            app.call(&token, "POST", &path, &json!({"action": "prune"}))
                .await
                .0,
            400
        );
    }
    // Without the configuration, a command cannot tell that this is the admin token.
    for command in [
        ["tokens", "revoke", ADMIN_TOKEN],
        ["sessions", "end", ADMIN_TOKEN],
    ] {
        assert_eq!(app.cli_without_config(&command).await.code, 1);
    }

    let mut kept = app.server().log();
    for table in ["tokens", "sessions", "actions"] {
        let select = format!("SELECT t::text FROM hookledger.{table} t");
        kept += &app.db.rows(&select).await.to_string();
    }
    assert!(kept.contains("log_in"));
    let cookie = console.cookie.split('=').nth(1).unwrap();
    for secret in [&token[4..], ADMIN_TOKEN, cookie] {
        assert!(!kept.contains(secret) && !kept.contains(&hex::encode(secret)));
    }
}

#[tokio::test]
async fn a_token_that_cannot_be_made_is_refused_with_the_cause() {
    let app = App::start().await;
    app.token("app").await;
    for (args, cause) in [
        (&["app", "--role=admin"][..], "named app already"),
        (&["my shop", "--role=app"], "not a usable name"),
        (&["admin.token", "--role=app"], "configured token"),
        (&["shop", "--role=root"], "app, viewer, operator, admin"),
        (
            &["shop", "--role=app", "--expires=90"],
            "such as 12h or 90d",
        ),
        (
            &["shop", "--role=app", "--expires=3M"],
            "such as 12h or 90d",
        ),
    ] {
        let refused = app.cli(&[&["tokens", "create"], args].concat()).await;
        assert!(
            refused.code != 0 && refused.stderr.contains(cause),
            "{refused:?}"
        );
    }
    assert_eq!(app.db.count("tokens").await, 1);
}

#[tokio::test]
async fn an_admin_makes_and_revokes_tokens_in_the_console_and_by_the_api() {
    let app = App::start().await;
    let request = json!({"name": "shop", "role": "app", "expires": "1d"});
    let (_, created) = app.call(ADMIN_TOKEN, "POST", "tokens", &request).await;
    let shop = created["token"].as_str().unwrap();
    assert_eq!(app.read(shop, "messages").await.0, 200);

    let console = Console::log_in(&app).await;
    let csrf = console.csrf().await;
    let form = [
        ("csrf", &*csrf),
        ("name", "finance"),
        ("role", "viewer"),
        ("expires", ""),
    ];
    let page = words(&console.follow(console.post("/tokens", &form).await).await);
    let finance = page
        .split(' ')
        .find(|word| word.starts_with("hlt_"))
        .unwrap();
    assert_eq!(app.read(finance, "balances").await.0, 200);

    let reloaded = console.follow(console.post("/tokens", &form).await).await;
    assert_says(&reloaded, "named finance already");
    assert!(!reloaded.contains("hlt_") && reloaded.contains(r#"value="finance""#));

    let preview = console.press("/tokens", "Revoke").await;
    assert_says(
        &console.confirm(&preview, "not needed").await,
        "1 token revoked",
    );
    wait_until_refused(&app, app.server(), finance).await;
    assert_eq!(
        app.recorded("action, details ->> 'name', via", "action LIKE '%_token'")
            .await,
        json!([
            ["create_token", "shop", "api"],
            ["create_token", "finance", "console"],
            ["revoke_token", "finance", "console"],
        ])
    );
}

#[tokio::test]
async fn named_tokens_work_without_an_admin_token() {
    let mut app = App::stopped(Database::new().await, "");
    app.remove_admin_token();
    app.serve(&[]).await;
    assert_eq!(app.admin("/login").send().await.unwrap().status(), 404);

    let token = app.token("operator").await;
    assert!(Console::with_token(&app, &token).await.is_logged_in().await);
    assert_eq!(app.read(ADMIN_TOKEN, "payments").await.0, 401);

    // With the last one gone, a 404 would read as "there is no such order".
    app.cli(&["tokens", "revoke", "operator"]).await.success();
    wait_until_refused(&app, app.server(), &token).await;
}
