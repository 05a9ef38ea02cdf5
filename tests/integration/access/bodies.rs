//! Bodies are kept from viewers, and whoever opens one is recorded.

use serde_json::json;

use crate::support::App;
use crate::support::console::{Console, assert_says};
use crate::support::receiver::Receiver;
use crate::support::stripe::{charge, event, with};

const PERSONAL: &str = "buyer@example.com";

/// An event with a conflict, a dead letter, and an app that quotes each forwarded event.
async fn app_with_personal_data() -> (App, Receiver) {
    let receiver = Receiver::start(|_| async { (axum::http::StatusCode::OK, PERSONAL) }).await;
    let app = App::with(&receiver.destination("app", "events = ['*']")).await;
    let personal = |payment| with(charge(payment, 100), json!({"receipt_email": PERSONAL}));
    let sale = event("charge.succeeded", personal("pi_1"));
    let unreadable = with(personal("pi_2"), json!({"currency": "???"}));
    app.deliver([&sale, &event("charge.succeeded", unreadable)])
        .await;

    let other = with(sale, json!({"data": {"object": charge("pi_1", 200)}}));
    assert_eq!(app.post("shop", other.to_string()).await, 409);
    let outbox = app.db.count("outbox").await;
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", outbox)
        .await;
    (app, receiver)
}

/// The paths of this text in the API, and those in the console.
async fn where_it_shows(app: &App, token: &str) -> (Vec<String>, Vec<String>) {
    let console = Console::with_token(app, token).await;
    let mut paths = Vec::new();
    for route in hookledger::rights_of_routes() {
        if route.method == "GET" {
            paths.extend(["1", "2"].map(|id| route.path.replace("{id}", id)));
        }
    }
    paths.dedup();

    let mut showing = Vec::new();
    for path in paths {
        let request = console.request("GET", &path).bearer_auth(token);
        if request
            .send()
            .await
            .unwrap()
            .text()
            .await
            .unwrap()
            .contains(PERSONAL)
        {
            showing.push(path);
        }
    }
    showing
        .into_iter()
        .partition(|path| path.starts_with("/api/"))
}

#[tokio::test]
async fn no_route_shows_a_viewer_any_part_of_a_body() {
    let (app, _receiver) = app_with_personal_data().await;
    let viewer = app.token("viewer").await;
    assert_eq!(where_it_shows(&app, &viewer).await, (vec![], vec![]));

    let (_, event) = app.read(&viewer, "events/1").await;
    assert_eq!(
        (&event["body"], &event["withheld"]),
        (&json!(null), &json!(true))
    );
    let console = Console::with_token(&app, &viewer).await;
    for path in ["/events/1", "/conflicts/1"] {
        assert_says(&console.page(path).await, "Your role may not read bodies");
    }

    let (_, feed) = app.read(&viewer, "messages?types=payment.*").await;
    assert_eq!(feed["messages"][0]["data"]["captured"], 100);

    assert_eq!(app.read(&viewer, "events?text=buyer").await.0, 403);
    assert_eq!(console.get("/events?text=buyer").await.status(), 403);
    let searched = console.page("/search?q=buyer").await;
    assert!(!searched.contains("/events/1") && !searched.contains("Not allowed"));
    assert_eq!(
        app.db
            .count("actions WHERE action NOT IN ('log_in', 'create_token')")
            .await,
        0
    );
}

#[tokio::test]
async fn each_body_that_an_operator_is_shown_is_recorded() {
    let (app, _receiver) = app_with_personal_data().await;
    let operator = app.token("operator").await;
    let (in_api, in_console) = where_it_shows(&app, &operator).await;
    assert_eq!(
        (in_api.len(), in_console.len()),
        (7, 5),
        "{in_api:?} {in_console:?}"
    );

    let opened = async |via: &str| {
        let condition = format!("actions WHERE (actor, via) = ('operator', '{via}')");
        app.db
            .count(&format!(
                "{condition} AND action IN ('open_body', 'read_forwarded')"
            ))
            .await
    };
    assert_eq!((opened("api").await, opened("console").await), (7, 5));

    // A poll of the feed is not recorded each time, and an app's never.
    for token in [&operator, &app.token("app").await] {
        assert!(
            app.read(token, "messages")
                .await
                .1
                .to_string()
                .contains(PERSONAL)
        );
    }
    assert_eq!(
        app.recorded("actor", "action = 'read_forwarded'").await,
        json!(["operator"])
    );

    let (_, found) = app.read(&operator, "events?text=buyer").await;
    assert_eq!(found["items"].as_array().unwrap().len(), 2);
    assert_eq!(
        app.recorded("details", "action = 'search_bodies'").await,
        json!([{}])
    );
}

#[tokio::test]
async fn the_command_line_records_its_bodies_and_exports() {
    let (app, _receiver) = app_with_personal_data().await;
    for command in [
        &["events", "show", "1"][..],
        &["events", "show", "1", "--raw"],
        &["conflicts", "show", "1"],
        &["payments", "show", "pi_1"],
        &["events", "list", "--text=buyer"],
        &["ledger", "export", "--month=2026-01"],
    ] {
        app.cli(command).await.success();
    }
    assert_eq!(
        app.recorded("action, details", "via = 'cli'").await,
        json!([
            ["open_body", {"event": 1}],
            ["open_body", {"event": 1}],
            ["open_body", {"conflict": 1}],
            ["search_bodies", {}],
            ["export_ledger", {"from": "2026-01-01", "to": "2026-01-31"}],
        ])
    );
}

#[tokio::test]
async fn a_body_is_not_shown_if_that_cannot_be_recorded() {
    let (app, _receiver) = app_with_personal_data().await;
    let operator = app.token("operator").await;
    app.db
        .execute("ALTER TABLE hookledger.actions ADD CHECK (false) NOT VALID")
        .await;

    for path in ["events/1", "messages", "messages"] {
        let (status, answer) = app.read(&operator, path).await;
        assert!(
            status != 200 && !answer.to_string().contains(PERSONAL),
            "{path}"
        );
    }
}
