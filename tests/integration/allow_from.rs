//! `allow_from` and `server.trusted_proxies`. Each party has an address of its own on loopback.

use std::net::IpAddr;

use hookledger::testkit::provider::stripe::{SIGNATURE_HEADER, sign};
use serde_json::json;

use crate::support::console::{Console, assert_says};
use crate::support::nginx::Nginx;
use crate::support::stripe::paid;
use crate::support::wire::{Wire, declared};
use crate::support::{App, Database, SECRET, eventually, now, unique_number};

const PROVIDER: &str = "127.0.1.7";
const STRANGER: &str = "127.0.2.9";
const PROXY: &str = "127.0.3.1";
const OUTER_PROXY: &str = "127.0.3.2";

const ALLOW_PROVIDER: &str = "endpoints.shop.allow_from = ['127.0.1.0/24']\n";
const FORWARDED_FOR: &str = "x-forwarded-for";

/// Posts a new sale from the address `source`, and gives the status.
async fn post_signed_with(secret: &str, source: &str, url: &str, headers: &[(&str, &str)]) -> u16 {
    let source: IpAddr = source.parse().unwrap();
    let client = reqwest::Client::builder().no_proxy().local_address(source);
    let client = client.tls_certs_only([]).build().unwrap();

    let body = paid(&format!("pi_{}", unique_number()), 100).to_string();
    let signature = sign(secret, now(), body.as_bytes());
    let mut request = client.post(url).header(SIGNATURE_HEADER, signature);
    for (name, value) in headers {
        request = request.header(*name, *value);
    }
    request.body(body).send().await.unwrap().status().as_u16()
}

async fn post(source: &str, url: &str, headers: &[(&str, &str)]) -> u16 {
    post_signed_with(SECRET, source, url, headers).await
}

/// Waits until `refusals list` shows this cause with these words.
async fn wait_for_refusal(app: &App, cause: &str, words: &str) {
    eventually(words, || async {
        let listed = app.json(&["refusals", "list"]).await;
        let mut rows = listed.as_array().unwrap().iter();
        rows.any(|row| row["cause"] == cause && row["detail"].as_str().unwrap().contains(words))
            .then_some(())
    })
    .await;
}

/// A proxy with the address `source`. Gives it, and the URL of the endpoint behind it.
async fn proxy(source: &str, upstream: &str, directives: &str) -> (Nginx, String) {
    let server = format!(
        "location / {{
             proxy_bind {source};
             proxy_pass {upstream};
             {directives}
         }}"
    );
    let nginx = Nginx::http(&server).await;
    let url = format!("http://127.0.0.1:{}/webhooks/shop", nginx.port);
    (nginx, url)
}

#[tokio::test]
async fn only_a_signed_request_from_a_listed_address_gets_in_and_a_reload_mends_the_list() {
    let trust = "server.trusted_proxies = ['127.0.3.1']\n";
    let app = App::with(&format!("{trust}{ALLOW_PROVIDER}")).await;
    let url = app.url("shop");

    assert_eq!(post(PROVIDER, &url, &[]).await, 200);
    assert_eq!(
        post_signed_with("whsec_wrong", PROVIDER, &url, &[]).await,
        401
    );

    // The answer does not wait for the body.
    let request = declared("{}");
    let mut without_body = Wire::open(&app, request.trim_end_matches("{}")).await;
    assert_eq!(without_body.status().await, 403);

    for number in 1..=20 {
        let sender = format!("2001:db8::{number}");
        assert_eq!(post(PROXY, &url, &[(FORWARDED_FOR, &sender)]).await, 403);
    }
    assert_eq!(post(STRANGER, &url, &[]).await, 403);
    assert_eq!(app.db.count("events").await, 1);

    let seen = "it came from 127.0.2.9, which is not in allow_from";
    wait_for_refusal(&app, "address_not_allowed", seen).await;
    let attention = app.attention().await;
    assert!(
        attention.contains("1 refused request lately\n"),
        "{attention}"
    );
    assert!(attention.contains("22 requests to shop"), "{attention}");
    assert!(attention.contains(seen), "{attention}");
    let console = Console::log_in(&app).await;
    assert_says(&console.page("/refusals").await, seen);
    assert_says(&console.page("/").await, seen);

    // However many addresses were seen, they have one row an hour, and one series.
    let rows_an_hour = "SELECT DISTINCT count(*) FROM hookledger.refusals
                        WHERE cause = 'address_not_allowed' GROUP BY hour";
    assert_eq!(app.db.rows(rows_an_hour).await, json!([1]));
    let series = r#"rejections_total{endpoint="shop",cause="address_not_allowed"}"#;
    app.wait_for_metric(series, |count| count == 22.0).await;
    assert!(!app.metrics().await.contains("2001:db8"));

    app.configure("endpoints.shop.allow_from = [' ::ffff:127.0.2.9 ', '2001:db8::/32']");
    let reload = app.reload().await;
    assert_eq!(reload["changed"], "endpoints.shop, server.trusted_proxies");
    assert_eq!(post(STRANGER, &url, &[]).await, 200);
    assert_eq!(post(PROVIDER, &url, &[]).await, 403);
    assert_eq!(
        post(PROXY, &url, &[(FORWARDED_FOR, "2001:db8::1")]).await,
        403
    );

    // Without `allow_from`, not even a trusted proxy has to name a sender.
    app.configure(trust);
    app.reload().await;
    assert_eq!(post(PROXY, &url, &[]).await, 200);
}

#[tokio::test]
#[ignore = "needs nginx"]
async fn behind_nginx_only_what_a_trusted_proxy_saw_counts() {
    let app = App::with(ALLOW_PROVIDER).await;
    let service = format!("http://{}", app.server().public);
    let appends = "proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;";
    let (inner, url) = proxy(PROXY, &service, appends).await;
    let inner_url = format!("http://127.0.0.1:{}", inner.port);
    let (_outer, outer_url) = proxy(OUTER_PROXY, &inner_url, appends).await;
    let (_silent, silent_url) = proxy(PROXY, &service, "").await;

    assert_eq!(post(PROVIDER, &url, &[]).await, 403);
    app.wait_for_attention(
        "127.0.3.1, which is not in allow_from: if that is your proxy, \
         add it to server.trusted_proxies",
    )
    .await;

    app.configure(&format!(
        "server.trusted_proxies = ['{PROXY}']\n{ALLOW_PROVIDER}"
    ));
    assert_eq!(app.reload().await["changed"], "server.trusted_proxies");
    assert_eq!(post(PROVIDER, &url, &[]).await, 200);
    assert_eq!(post(PROVIDER, &outer_url, &[]).await, 403);
    wait_for_refusal(&app, "untrusted_proxy", OUTER_PROXY).await;

    app.configure(&format!(
        "server.trusted_proxies = ['127.0.3.0/24']\n{ALLOW_PROVIDER}"
    ));
    app.reload().await;
    let long_and_unreadable = "unknown, ".repeat(800) + STRANGER;
    let noise = [(FORWARDED_FOR, long_and_unreadable.as_str())];
    let claims = [
        (FORWARDED_FOR, PROVIDER),
        (FORWARDED_FOR, PROXY),
        ("x-real-ip", PROVIDER),
        ("forwarded", "for=127.0.1.7"),
    ];
    for url in [&app.url("shop"), &url, &outer_url] {
        assert_eq!(post(PROVIDER, url, &noise).await, 200, "{url}");
        assert_eq!(post(STRANGER, url, &claims).await, 403, "{url}");
        assert_eq!(post(STRANGER, url, &[]).await, 403, "{url}");
    }
    wait_for_refusal(&app, "address_not_allowed", STRANGER).await;

    assert_eq!(post(PROVIDER, &silent_url, &[]).await, 403);
    wait_for_refusal(&app, "no_forwarded_address", PROXY).await;
    assert_eq!(app.db.count("events").await, 4);
}

#[tokio::test]
async fn a_bad_list_stops_the_start_with_its_key_and_cause() {
    let app = App::stopped(Database::new().await, "");
    let (senders, proxies) = ("endpoints.shop.allow_from", "server.trusted_proxies");

    for (key, list, cause) in [
        (senders, "[]", ": is empty"),
        (senders, "'192.0.2.1'", ": found text, expected a list"),
        (senders, "['192.0.2.1', 'a.example']", "[1]: is not an IP"),
        (senders, "['192.0.2.1, 192.0.2.2']", "[0]: is not an IP"),
        (senders, "['192.0.2.0/33']", "[0]: is not an IP"),
        (senders, "['010.0.0.0/8']", "[0]: is not an IP"),
        (senders, "['::ffff:0.0.0.0/95']", "[0]: does not begin"),
        (
            senders,
            "['192.0.2.7/24']",
            "[0]: does not begin where its range does. Write \"192.0.2.0/24\"",
        ),
        (proxies, "[]", ": is empty"),
        (proxies, "['0.0.0.0/0']", "[0]: is so wide"),
        (proxies, "['0.0.0.0/1', '128.0.0.0/1']", "[0]: is so wide"),
        (
            proxies,
            "['10.0.0.0/8', 'fc00::/7', '::/0']",
            "[2]: is so wide",
        ),
        (proxies, "['::ffff:0.0.0.0/96']", "[0]: is so wide"),
    ] {
        let refusal = app.refusal(&format!("{key} = {list}")).await;
        assert!(refusal.contains(&format!("{key}{cause}")), "{refusal}");
    }
}
