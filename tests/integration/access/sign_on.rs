//! Single sign-on, against a real provider.

use reqwest::Response;
use serde_json::json;
use url::Url;

use crate::support::console::{Console, assert_says, cookie, location, set_cookie};
use crate::support::sign_on::{CLIENT_SECRET, SignOnProvider};
use crate::support::{App, Database, now};

/// Nothing is fetched from here: a test takes each redirect to the admin port itself.
const CONSOLE: &str = "https://console.example";

/// A sign-on that has begun, in one browser.
struct Attempt<'a> {
    browser: Console<'a>,
    provider_url: Url,
}

async fn begin(app: &App) -> Attempt<'_> {
    let stranger = Console::with_cookie(app, "");
    let answer = stranger.get("/login/sign-on?next=/payments").await;
    Attempt {
        browser: Console::with_cookie(app, &cookie(&answer, "hookledger_sign_on").unwrap()),
        provider_url: location(&answer).unwrap().parse().unwrap(),
    }
}

impl Attempt<'_> {
    async fn come_back(&self, callback: &Url) -> Response {
        let path = callback.as_str().strip_prefix(CONSOLE).unwrap();
        self.browser.get(path).await
    }
}

async fn sign_on(app: &App, provider: &SignOnProvider, account: &str) -> Response {
    let attempt = begin(app).await;
    let callback = provider
        .log_in(app, attempt.provider_url.clone(), account)
        .await;
    attempt.come_back(&callback).await
}

fn session<'a>(app: &'a App, answer: &Response) -> Console<'a> {
    let cookie = cookie(answer, "hookledger_session");
    Console::with_cookie(app, &cookie.unwrap_or_else(|| panic!("{answer:?}")))
}

fn with_parameter(url: &Url, key: &str, value: &str) -> Url {
    let others = url.query_pairs().filter(|(name, _)| name != key);
    let mut changed = url.clone();
    changed
        .query_pairs_mut()
        .clear()
        .extend_pairs(others)
        .append_pair(key, value);
    changed
}

async fn assert_refused(answer: Response, status: u16, cause: &str) {
    assert_eq!(cookie(&answer, "hookledger_session"), None, "{cause}");
    let answered = answer.status();
    let page = answer.text().await.unwrap();
    assert_says(&page, cause);
    assert_says(&page, "Log in with single sign-on");
    assert_eq!(answered, status, "{cause}");
}

#[tokio::test]
#[ignore = "needs node, and `npm ci --prefix tests/sdk`"]
async fn groups_give_roles_whether_they_come_in_the_id_token_or_from_user_info() {
    let provider = SignOnProvider::start(None).await;
    let app = provider.app(CONSOLE).await;

    for in_id_token in [false, true] {
        provider
            .set(&app, json!({"claimsInIdToken": in_id_token}))
            .await;
        for (account, tokens_page) in [("support", 403), ("lead", 200), ("unverified", 403)] {
            let answer = sign_on(&app, &provider, account).await;
            assert_eq!(location(&answer).unwrap(), "/payments");
            assert!(
                set_cookie(&answer, "hookledger_session")
                    .unwrap()
                    .contains("Secure")
            );

            let console = session(&app, &answer);
            assert!(console.is_logged_in().await);
            assert_eq!(console.get("/tokens").await.status(), tokens_page);
        }
        let outsider = sign_on(&app, &provider, "outsider").await;
        assert_refused(outsider, 403, "no group of outsider@example.com has a role").await;

        let latest = "id > (SELECT max(id) - 4 FROM hookledger.actions)";
        assert_eq!(
            app.recorded("actor, authenticated_by, role, result", latest)
                .await,
            json!([
                ["support@example.com", "sign_on", "viewer", "logged in"],
                ["lead@example.com", "sign_on", "admin", "logged in"],
                [
                    "lead@example.com (unverified)",
                    "sign_on",
                    "viewer",
                    "logged in"
                ],
                [
                    "outsider@example.com",
                    "sign_on",
                    null,
                    "refused: no group has a role"
                ],
            ])
        );
    }
    assert_eq!(app.db.count("sessions").await, 6);
}

#[tokio::test]
#[ignore = "needs node, and `npm ci --prefix tests/sdk`"]
async fn a_changed_map_of_roles_applies_to_those_who_are_logged_in() {
    let provider = SignOnProvider::start(None).await;
    let app = provider.app(CONSOLE).await;
    let support = session(&app, &sign_on(&app, &provider, "support").await);
    let lead = session(&app, &sign_on(&app, &provider, "lead").await);

    app.configure(&provider.settings(CONSOLE, "{ leads = 'operator' }"));
    assert_eq!(app.reload().await["changed"], "admin.oidc");
    assert!(!support.is_logged_in().await);
    assert_eq!(lead.get("/tokens").await.status(), 403);

    app.configure("");
    app.reload().await;
    assert!(!lead.is_logged_in().await);
}

#[tokio::test]
#[ignore = "needs node, and `npm ci --prefix tests/sdk`"]
async fn an_answer_that_is_not_to_this_browsers_attempt_lets_nobody_in() {
    let provider = SignOnProvider::start(None).await;
    let app = provider.app(CONSOLE).await;

    let attempt = begin(&app).await;
    let callback = provider
        .log_in(&app, attempt.provider_url.clone(), "lead")
        .await;
    for state in ["another", ""] {
        let answer = attempt
            .come_back(&with_parameter(&callback, "state", state))
            .await;
        assert_refused(answer, 401, "the state of another sign-on").await;
    }
    let other_browser = begin(&app).await;
    assert_refused(
        other_browser.come_back(&callback).await,
        401,
        "state of another",
    )
    .await;
    let without_cookie = Console::with_cookie(&app, "");
    let answer = without_cookie
        .get(&callback.as_str()[CONSOLE.len()..])
        .await;
    assert_refused(answer, 401, "did not begin in this browser").await;

    // The code works once.
    assert!(
        session(&app, &attempt.come_back(&callback).await)
            .is_logged_in()
            .await
    );
    assert_refused(
        attempt.come_back(&callback).await,
        401,
        "answered invalid_grant",
    )
    .await;

    for (key, cause) in [
        ("nonce", "has the nonce of another attempt"),
        ("code_challenge", "answered invalid_grant"),
    ] {
        let attempt = begin(&app).await;
        let changed = with_parameter(&attempt.provider_url, key, &"a".repeat(43));
        let callback = provider.log_in(&app, changed, "lead").await;
        assert_refused(attempt.come_back(&callback).await, 401, cause).await;
    }

    let cancelled = sign_on(&app, &provider, "cancels").await;
    assert_refused(cancelled, 401, "answered access_denied").await;
    assert_eq!(app.db.count("sessions").await, 1);
    assert!(
        app.metrics()
            .await
            .contains("auth_failures_total{via=\"sign_on\"} 8\n")
    );
}

#[tokio::test]
#[ignore = "needs node, and `npm ci --prefix tests/sdk`"]
async fn an_id_token_that_is_not_valid_lets_nobody_in() {
    let provider = SignOnProvider::start(None).await;
    let app = provider.app(CONSOLE).await;

    for (claims, cause) in [
        (json!({"aud": "another-client"}), "is for another audience"),
        (
            json!({"aud": ["hookledger", "another-client"]}),
            "is for another audience",
        ),
        (json!({"exp": now() - 1}), "has expired"),
        (
            json!({"iss": "https://another.example"}),
            "is of another issuer",
        ),
        (json!({"nonce": null}), "has the nonce of another attempt"),
    ] {
        provider.set(&app, json!({"changedClaims": claims})).await;
        assert_refused(sign_on(&app, &provider, "lead").await, 401, cause).await;
    }

    provider
        .set(
            &app,
            json!({"changedClaims": {}, "signsWithUnknownKey": true}),
        )
        .await;
    assert_refused(
        sign_on(&app, &provider, "lead").await,
        401,
        "none of its keys",
    )
    .await;

    // So it was not the signing again that spoiled the others.
    provider
        .set(&app, json!({"signsWithUnknownKey": false}))
        .await;
    assert!(
        session(&app, &sign_on(&app, &provider, "lead").await)
            .is_logged_in()
            .await
    );
    assert_eq!(app.db.count("sessions").await, 1);
}

#[tokio::test]
#[ignore = "needs node, and `npm ci --prefix tests/sdk`"]
async fn a_key_that_is_rotated_in_the_middle_of_a_sign_on_is_followed() {
    let provider = SignOnProvider::start(None).await;
    let app = provider.app(CONSOLE).await;
    let before = session(&app, &sign_on(&app, &provider, "lead").await);

    let attempt = begin(&app).await;
    let callback = provider
        .log_in(&app, attempt.provider_url.clone(), "support")
        .await;
    provider.set(&app, json!({"rotatesKey": true})).await;

    assert!(
        session(&app, &attempt.come_back(&callback).await)
            .is_logged_in()
            .await
    );
    assert!(before.is_logged_in().await);
}

#[tokio::test]
#[ignore = "needs node, and `npm ci --prefix tests/sdk`"]
async fn while_the_provider_is_down_the_service_starts_and_sessions_and_tokens_work() {
    let provider = SignOnProvider::start(None).await;
    let mut app = provider.app(CONSOLE).await;
    let cookie = session(&app, &sign_on(&app, &provider, "lead").await).cookie;
    let doctor = async |app: &App| app.cli(&["doctor"]).await.stdout;
    assert!(doctor(&app).await.contains("gives its keys"));

    let attempt = begin(&app).await;
    let callback = provider
        .log_in(&app, attempt.provider_url.clone(), "support")
        .await;
    provider.set(&app, json!({"isDown": true})).await;
    assert_refused(
        attempt.come_back(&callback).await,
        502,
        "provider cannot be used",
    )
    .await;

    app.serve(&[]).await;
    let answer = Console::with_cookie(&app, "").get("/login/sign-on").await;
    assert_refused(answer, 502, "provider cannot be used").await;
    assert!(doctor(&app).await.contains("provider cannot be used"));
    assert!(Console::with_cookie(&app, &cookie).is_logged_in().await);
    assert!(Console::log_in(&app).await.is_logged_in().await);

    provider.set(&app, json!({"isDown": false})).await;
    assert!(
        session(&app, &sign_on(&app, &provider, "support").await)
            .is_logged_in()
            .await
    );

    app.write("client.secret", "another-secret");
    app.reload().await;
    assert_refused(
        sign_on(&app, &provider, "lead").await,
        401,
        "answered invalid_client",
    )
    .await;
    let log = app.server().log();
    assert!(!log.contains(CLIENT_SECRET) && !log.contains("another-secret"));
}

#[tokio::test]
async fn a_wrong_setting_stops_the_start_with_its_key_and_cause() {
    let app = App::stopped(Database::new().await, "");
    let right = "[admin.oidc]
        issuer = 'https://login.example'
        client_id = 'hookledger'
        client_secret.env = 'TEST_SECRET'
        redirect_url = 'https://console.example/login/callback'
        roles.support = 'viewer'";
    for (from, to, cause) in [
        (
            "https://login",
            "http://login",
            "oidc.issuer: must begin with https://",
        ),
        (
            "login.example",
            "login.example/.well-known/x",
            "oidc.issuer: is the address of a",
        ),
        (
            "'https://login.example'",
            "'http://127.0.0.1:9'\nproxy = 'http://127.0.0.1:9'",
            "oidc.proxy: would carry the client secret",
        ),
        ("'hookledger'", "' '", "oidc.client_id: is empty"),
        (
            "/login/callback",
            "/",
            "oidc.redirect_url: must be the console's address",
        ),
        (
            "TEST_SECRET",
            "OTHER",
            "oidc.client_secret: OTHER is not set",
        ),
        (
            ".env = 'TEST_SECRET'",
            " = 'hunter2'",
            "oidc.client_secret: found text",
        ),
        (
            "'viewer'",
            "'root'",
            "oidc.roles.support: unknown value `root`",
        ),
        ("'viewer'", "'app'", "oidc.roles: has the role app"),
        (".support = 'viewer'", " = {}", "oidc.roles: is empty"),
    ] {
        let refusal = app.refusal(&right.replace(from, to)).await;
        assert!(
            refusal.contains(cause) && !refusal.contains("hunter2"),
            "{refusal}"
        );
    }
}
