//! Traces, when the collector fails and when they are sampled.

use std::collections::BTreeMap;

use axum::http::StatusCode;
use nix::sys::signal::Signal;
use serde_json::Value;

use crate::support::receiver::{Received, Receiver};
use crate::support::stripe::paid;
use crate::support::{App, Database, Server, eventually};

/// The sorted names of the spans in these requests, by the event that they belong to.
fn spans_by_event(requests: &[Received]) -> BTreeMap<String, Vec<String>> {
    let mut by_event = BTreeMap::<String, Vec<String>>::new();
    for request in requests {
        let body = request.json();
        let spans = &body["resourceSpans"][0]["scopeSpans"][0]["spans"];
        for span in spans.as_array().unwrap() {
            let names = by_event.entry(event_of(span)).or_default();
            names.push(span["name"].as_str().unwrap().to_owned());
            names.sort();
        }
    }
    by_event
}

fn event_of(span: &Value) -> String {
    let attributes = span["attributes"].as_array().unwrap();
    let event = attributes
        .iter()
        .find(|attribute| attribute["key"] == "hookledger.event")
        .unwrap();
    event["value"]["stringValue"].as_str().unwrap().to_owned()
}

async fn stop(server: &Server) {
    server.signal(Signal::SIGTERM);
    assert_eq!(server.exit_code().await, Some(0));
}

#[tokio::test]
async fn spans_arrive_after_the_collector_has_first_answered_503() {
    let collector = Receiver::start(|request| async move {
        match request.number {
            0 => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::OK,
        }
    })
    .await;
    let app = App::with(&format!("telemetry.otlp_endpoint = '{}'", collector.url)).await;

    app.deliver([paid("pi_1", 100)]).await;

    let requests = collector.wait_for(2).await;
    assert_eq!(requests[1].body, requests[0].body);
    eventually("both spans to be accepted", || async {
        let accepted = spans_by_event(&collector.all()[1..]);
        accepted
            .into_values()
            .find(|names| *names == ["book", "receive"])
    })
    .await;
}

#[tokio::test]
async fn replicas_that_sample_keep_all_spans_of_some_events_and_none_of_the_others() {
    const EVENTS: usize = 40;
    let collector = Receiver::accepting().await;
    let destination = Receiver::accepting().await;
    let config = format!(
        "telemetry = {{ otlp_endpoint = '{}', sample_ratio = 0.5 }}\n{}",
        collector.url,
        destination.destination("app", "")
    );
    let mut app = App::stopped(Database::new().await, &config);
    app.serve(&["--role", "intake"]).await;
    let worker = app.replica(&["--role", "worker"]).await;

    app.deliver((0..EVENTS).map(|number| paid(&format!("pi_{number}"), 100)))
        .await;
    destination.wait_for(EVENTS).await;
    // A replica sends its last spans as it stops, so after this none is missing.
    stop(app.server()).await;
    stop(&worker).await;

    let sampled = spans_by_event(&collector.all());
    assert!((1..EVENTS).contains(&sampled.len()), "{sampled:?}");
    for (event, names) in sampled {
        assert_eq!(names, ["book", "deliver", "receive"], "{event}");
    }
}

#[tokio::test]
async fn a_collector_that_refuses_spans_is_logged_without_the_secrets_of_its_url() {
    let collector = Receiver::start(|_| async { StatusCode::UNAUTHORIZED }).await;
    let url = collector.url.replace("//", "//user:hunter2@") + "?token=hunter2";
    let app = App::with(&format!("telemetry.otlp_endpoint = '{url}'")).await;

    app.deliver([paid("pi_1", 100)]).await;

    let line = app.server().wait_for_log("traces were dropped").await;
    assert!(line["error"].as_str().unwrap().contains("401"), "{line}");
    assert!(!app.server().log().contains("hunter2"));

    let headers = &collector.all()[0].headers;
    assert_eq!(headers["authorization"], "Basic dXNlcjpodW50ZXIy");
    assert_eq!(headers["content-type"], "application/json");
    let user_agent = headers["user-agent"].to_str().unwrap();
    assert!(user_agent.starts_with("hookledger/"), "{user_agent}");
}

#[tokio::test]
async fn a_collector_that_refuses_spans_shows_as_a_stalled_loop() {
    let collector = Receiver::start(|_| async { StatusCode::UNAUTHORIZED }).await;
    let app = App::with(&format!("telemetry.otlp_endpoint = '{}'", collector.url)).await;

    app.deliver([paid("pi_1", 100)]).await;

    let series = r#"loop_stalled{loop="send traces"}"#;
    app.wait_for_metric(series, |stalled| stalled == 1.0).await;
}

#[tokio::test]
async fn variables_that_are_meant_for_another_collector_have_no_effect() {
    let collector = Receiver::accepting().await;
    let config = format!("telemetry.otlp_endpoint = '{}'", collector.url);
    let mut app = App::stopped(Database::new().await, &config);
    let mut serve = app.command(&["serve"]);
    serve.env("OTEL_EXPORTER_OTLP_HEADERS", "authorization=hunter2");
    serve.env("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip");
    app.serve_with(serve).await;

    app.deliver([paid("pi_1", 100)]).await;

    let requests = collector.wait_for(1).await;
    assert!(!requests[0].headers.contains_key("authorization"));
    assert_eq!(spans_by_event(&requests).len(), 1);
}

#[tokio::test]
async fn a_collector_that_never_answers_holds_up_neither_booking_nor_shutdown() {
    let collector = Receiver::start(|_| std::future::pending::<()>()).await;
    let app = App::with(&format!("telemetry.otlp_endpoint = '{}'", collector.url)).await;

    app.deliver([paid("pi_1", 100)]).await;
    collector.wait_for(1).await;
    app.deliver([paid("pi_2", 100)]).await;
    stop(app.server()).await;

    let server = app.server();
    server.wait_for_log("the last traces were not sent").await;
    server.wait_for_log(r#""message":"stopped""#).await;
}

#[tokio::test]
async fn a_sample_ratio_that_is_not_from_0_to_1_is_refused() {
    let app = App::stopped(Database::new().await, "");

    for ratio in ["-0.1", "10", "nan", "'10%'"] {
        let config = format!("telemetry.sample_ratio = {ratio}");
        let error = app.refusal(&config).await;
        assert!(
            error.contains("telemetry.sample_ratio: is not a number from 0 to 1"),
            "{ratio}: {error}"
        );
    }
}
