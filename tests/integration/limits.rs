//! Requests that are too slow, too large or too many.

use futures_util::future::select_all;
use serde_json::json;

use crate::support::stripe::{paid, with};
use crate::support::wire::{Wire, chunked, declared};
use crate::support::{App, eventually};

/// A capture of exactly this many bytes.
fn sized(bytes: usize) -> String {
    let event = with(paid("pi_1", 100), json!({"padding": ""}));
    let padding = "x".repeat(bytes - event.to_string().len());
    with(event, json!({"padding": padding})).to_string()
}

#[tokio::test]
async fn an_unknown_endpoint_gets_404_and_a_compressed_body_415() {
    let app = App::start().await;
    for endpoint in ["nobody", "SHOP", "shop/more", ""] {
        assert_eq!(app.post(endpoint, sized(1000)).await, 404, "{endpoint}");
    }
    let compressed = app
        .signed("shop", sized(1000))
        .header("content-encoding", "gzip");
    assert_eq!(compressed.send().await.unwrap().status(), 415);
    assert_eq!(app.db.count("inbox").await, 0);
}

#[tokio::test]
async fn slow_headers_and_slow_bodies_get_408_while_an_idle_connection_lives_on() {
    let app = App::with("server.read_timeout = '500ms'").await;
    let request = declared(&sized(1000));
    let mut idle = Wire::open(&app, &request).await;
    assert_eq!(idle.status().await, 200);
    for sent in [1, 30, request.len() - 1] {
        assert_eq!(
            Wire::open(&app, &request[..sent]).await.status().await,
            408,
            "after {sent} bytes"
        );
    }
    // Three timeouts have passed by now.
    idle.send(&request).await;
    assert_eq!(idle.status().await, 200);
    idle.send(&request[..30]).await;
    assert_eq!(idle.status().await, 408);
}

#[tokio::test]
async fn one_byte_too_many_gets_413_which_a_client_sees_while_it_still_sends() {
    let app = App::with("server.max_body = '64KiB'").await;
    for frame in [declared, chunked] {
        for (bytes, status) in [(65_536, 200), (65_537, 413), (6 << 20, 413)] {
            assert_eq!(
                Wire::open(&app, &frame(&sized(bytes))).await.status().await,
                status,
                "{bytes}"
            );
        }
        assert_eq!(
            Wire::open(&app, &frame(&sized(200_000))[..100_000])
                .await
                .status()
                .await,
            413
        );
    }
    assert_eq!(app.db.count("inbox").await, 2);
}

#[tokio::test]
async fn a_connection_past_the_limit_gets_503_while_the_open_one_is_in_use() {
    let app = App::with("server.max_connections = 1").await;
    let request = declared(&sized(1000));
    let (begun, rest) = request.split_at(request.len() - 1);
    let mut first = Wire::open(&app, begun).await;

    assert_eq!(Wire::open(&app, &request).await.status().await, 503);
    first.send(rest).await;
    assert_eq!(first.status().await, 200);
    app.wait_for_attention("1 refused connection lately, since server.max_connections was reached")
        .await;
}

#[tokio::test]
async fn at_the_limit_the_connection_that_has_been_idle_longest_makes_room() {
    let app = App::with("server.max_connections = 3").await;
    let request = declared(&sized(1000));
    let mut idle = Vec::new();
    for _ in 0..4 {
        let mut wire = Wire::open(&app, &request).await;
        assert_eq!(wire.status().await, 200);
        idle.push(wire);
    }

    assert!(idle.remove(0).is_closed().await);
    for mut wire in idle {
        wire.send(&request).await;
        assert_eq!(wire.status().await, 200);
    }
}

#[tokio::test]
async fn large_bodies_past_the_memory_limit_get_503_while_a_normal_event_passes() {
    let app = App::with("server = { max_body = '128KiB', max_buffered = '128KiB' }").await;
    let request = declared(&sized(128 << 10));
    let unfinished = &request[..request.len() - 1];
    let mut wires = [
        Wire::open(&app, unfinished).await,
        Wire::open(&app, unfinished).await,
    ];
    assert_eq!(
        select_all(wires.iter_mut().map(|wire| Box::pin(wire.status())))
            .await
            .0,
        503
    );
    assert_eq!(app.post("shop", sized(3000)).await, 200);
    drop(wires);
    eventually("free memory", || async {
        (Wire::open(&app, &request).await.status().await == 200).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_client_that_hangs_up_before_the_commit_cancels_nothing() {
    let app = App::start().await;
    let mut lock = app.db.pool.begin().await.unwrap();
    sqlx::query("LOCK hookledger.bodies IN SHARE MODE")
        .execute(&mut *lock)
        .await
        .unwrap();
    let wire = Wire::open(&app, &declared(&sized(1000))).await;
    let blocked = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'";
    eventually("the insert to wait", || async {
        app.db.rows(blocked).await.get(0).cloned()
    })
    .await;
    drop(wire);
    lock.rollback().await.unwrap();
    app.db.wait_for_count("ledger_transfers", 1).await;
}

#[tokio::test]
#[ignore = "needs Linux's prlimit"]
async fn under_a_memory_cap_a_thousand_slow_or_oversized_requests_leave_honest_ones_answered() {
    use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};
    use tokio::io::AsyncWriteExt;

    let (_, most_files) = getrlimit(RLIMIT_NOFILE).unwrap();
    setrlimit(RLIMIT_NOFILE, most_files, most_files).unwrap();
    let mut app = App::stopped(
        crate::support::Database::new().await,
        "server.read_timeout = '10m'",
    );
    let mut serve = app.command(&["serve"]);
    // Each thread's stack counts against the cap.
    serve.env("TOKIO_WORKER_THREADS", "2");
    app.serve_with(serve).await;
    let cap = ["--pid", &app.server().pid().to_string(), "--data=200000000"];
    assert!(
        std::process::Command::new("prlimit")
            .args(cap)
            .status()
            .unwrap()
            .success()
    );

    // The unfinished bodies alone come to 360 MB.
    let head = |length: usize| {
        format!("POST /webhooks/shop HTTP/1.1\r\nhost: test\r\ncontent-length: {length}\r\n\r\n")
    };
    let (unfinished, oversized) = (
        head(1_000_000) + &" ".repeat(900_000),
        head(1 << 40) + &" ".repeat(100_000),
    );
    let mut held = Vec::new();
    for n in 0..1000 {
        let mut stream = tokio::net::TcpStream::connect(&app.server().public)
            .await
            .unwrap();
        _ = stream
            .write_all(
                [
                    &unfinished,
                    &unfinished,
                    &oversized,
                    "POST /webhooks/shop HTTP/1.1\r\nho",
                    &head(100),
                ][n % 5]
                    .as_bytes(),
            )
            .await;
        held.push(stream);
        if n % 20 == 19 {
            assert_eq!(
                app.post("shop", paid(&format!("pi_{n}"), 100).to_string())
                    .await,
                200
            );
        }
    }
    app.db.wait_for_count("ledger_transfers", 50).await;
}

#[tokio::test]
async fn an_answer_that_leaves_its_body_unread_closes_the_connection() {
    let app = App::start().await;
    for request in [
        app.signed("unknown", "{}"),
        app.signed("shop", "{}").header("content-encoding", "gzip"),
    ] {
        assert_eq!(
            request.send().await.unwrap().headers()["connection"],
            "close"
        );
    }
    assert!(
        !app.signed("shop", "{}")
            .send()
            .await
            .unwrap()
            .headers()
            .contains_key("connection")
    );
}
