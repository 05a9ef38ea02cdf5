//! A destination's own headers.

use axum::http::StatusCode;
use serde_json::json;

use super::{assert_is_not_logged_or_stored, sample_by_api};
use crate::support::receiver::Receiver;
use crate::support::stripe::paid;
use crate::support::{App, Database};

const OLD_TOKEN: &str = "0ld7Qx2mVt9KpLs4";
const NEW_TOKEN: &str = "n3wZc8RbHy5JdWg1";

#[tokio::test]
async fn a_secret_header_is_sent_and_reloaded_and_never_kept_even_if_the_app_quotes_it() {
    let gateway = Receiver::start(|request| async move {
        let given = request.headers["authorization"].to_str().unwrap();
        let is_right = given == format!("Bearer {NEW_TOKEN}");
        let status = if is_right {
            StatusCode::OK
        } else {
            StatusCode::UNAUTHORIZED
        };
        (status, format!("you sent {given}"))
    })
    .await;
    let keys = |team: &str| {
        format!("retry = ['1h']\nheaders = {{ Authorization.file = 'token', X-Team = '{team}' }}")
    };
    let config = gateway.destination("app", &keys("billing"));
    let mut app = App::stopped(Database::new().await, &config);
    app.write("token", format!("\u{feff}Bearer {OLD_TOKEN}\r\n"));
    app.serve(&[]).await;

    app.deliver([paid("pi_1", 100)]).await;
    app.db.wait_for_count("delivery_attempts", 1).await;
    let refused = &gateway.all()[0];
    assert_eq!(
        refused.headers["authorization"],
        format!("Bearer {OLD_TOKEN}")
    );
    assert_eq!(refused.headers["x-team"], "billing");
    assert!(refused.headers.contains_key("webhook-signature"));

    app.write("token", format!("Bearer {NEW_TOKEN}\nX-Admin: yes"));
    let refusal = app.reload().await["error"].to_string();
    assert!(
        refusal.contains("destinations.app.headers.Authorization"),
        "{refusal}"
    );
    assert_eq!(sample_by_api(&app, "app").await["status"], 401);

    app.write("token", format!("Bearer {NEW_TOKEN}"));
    app.configure(&gateway.destination("app", &keys("payments")));
    assert_eq!(app.reload().await["changed"], "destinations.app");
    app.deliver([paid("pi_2", 100)]).await;
    app.db.wait_for_count("delivery_attempts", 2).await;
    assert_eq!(gateway.all()[2].headers["x-team"], "payments");

    let attempts = "SELECT http_status, answer FROM hookledger.delivery_attempts ORDER BY sent_at";
    assert_eq!(
        app.db.rows(attempts).await,
        json!([
            [401, "you sent Bearer <secret>"],
            [200, "you sent Bearer <secret>"]
        ])
    );
    for token in [OLD_TOKEN, NEW_TOKEN] {
        assert_is_not_logged_or_stored(&app, token).await;
    }
}
