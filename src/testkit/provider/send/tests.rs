//! Checks how `send` takes each kind of answer.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use reqwest::StatusCode;
use tokio::net::{TcpListener, TcpSocket};

use super::*;
use crate::testkit::provider::{Dialect, Signer};

fn target(address: std::net::SocketAddr) -> Target {
    Target {
        url: format!("http://{address}/hook").parse().unwrap(),
        dialect: Dialect::ALL[0],
        signer: Some(Signer::default()),
        reference_from: None,
        basic_auth: None,
        api: None,
    }
}

fn paid_stories(count: u32) -> Plan {
    Plan {
        seed: Some(1),
        ..Plan::new(StoryName::Paid, count)
    }
}

/// Gives these answers first, and 200 from then on.
async fn endpoint(first_answers: Vec<StatusCode>) -> Target {
    let answers = Arc::new(Mutex::new(first_answers.into_iter()));
    let answer = move |_: bytes::Bytes| async move {
        answers.lock().unwrap().next().unwrap_or(StatusCode::OK)
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let target = target(listener.local_addr().unwrap());
    let router = axum::Router::new().route("/hook", axum::routing::post(answer));
    tokio::spawn(axum::serve(listener, router).into_future());
    target
}

#[tokio::test]
async fn a_503_is_retried_and_a_conflict_is_only_counted() {
    let target = endpoint(vec![StatusCode::SERVICE_UNAVAILABLE, StatusCode::CONFLICT]).await;
    let report = send(target, paid_stories(3)).await.unwrap();
    assert_eq!(
        (report.payments.len(), report.events, report.acknowledged),
        (3, 12, 11)
    );
    assert_eq!(
        report.answers,
        BTreeMap::from([(200, 11), (409, 1), (503, 1)])
    );
}

#[tokio::test]
async fn a_refused_signature_ends_the_run() {
    let sent = send(
        endpoint(vec![StatusCode::UNAUTHORIZED]).await,
        paid_stories(1),
    )
    .await;
    assert!(
        matches!(sent, Err(SendError::SignatureRefused(_))),
        "{sent:?}"
    );
}

#[tokio::test]
async fn a_port_where_nothing_listens_ends_the_run() {
    let reserved = TcpSocket::new_v4().unwrap();
    reserved.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let sent = send(target(reserved.local_addr().unwrap()), paid_stories(1)).await;
    assert!(matches!(sent, Err(SendError::Unreachable(..))), "{sent:?}");
}
