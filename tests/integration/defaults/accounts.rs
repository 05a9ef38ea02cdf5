//! Two shops do not become one.

use serde_json::json;

use crate::support::dialects::{
    certificate, reconcilable_dialects, reconcile_source, write_report_flags,
};
use crate::support::provider::Provider;
use crate::support::stripe::paid;
use crate::support::{App, Database};

async fn app_with_keys() -> App {
    let app = App::stopped(Database::unmigrated().await, "");
    for (file, secret) in [
        ("a", "whsec_YWFhYQ=="),
        ("b", "whsec_YmJiYg=="),
        ("key-a", "id:a"),
        ("key-b", "id:b"),
    ] {
        app.write(file, secret);
    }
    app
}

fn endpoint(name: &str, provider: &str, secrets: &[&str], more: &str) -> String {
    let secrets = itertools::join(
        secrets.iter().map(|file| format!("{{ file = '{file}' }}")),
        ", ",
    );
    format!("[endpoints.{name}]\nprovider = '{provider}'\nsecrets = [{secrets}]\n{more}\n")
}

#[tokio::test]
async fn endpoints_that_share_no_secret_must_name_their_accounts_before_anything_is_migrated() {
    let app = app_with_keys().await;
    app.write("cert", certificate("365"));
    let paypal = |name, key| format!("webhook_id = '{name}'\napi.key.file = '{key}'");
    for two_shops in [
        endpoint("eu", "stripe", &["a"], "") + &endpoint("us", "stripe", &["b"], ""),
        endpoint("eu", "portone", &["a"], "api.key.file = 'key-a'")
            + &endpoint("us", "portone", &["b"], "api.key.file = 'key-b'"),
        // All of PayPal's merchants have one certificate.
        endpoint("eu", "paypal", &["cert"], &paypal("W1", "key-a"))
            + &endpoint("us", "paypal", &["cert"], &paypal("W2", "key-b")),
    ] {
        let refusal = app.refusal(&two_shops).await;
        assert!(
            refusal.contains("endpoints.us") && refusal.contains("Add account = \"us\""),
            "{refusal}"
        );
        assert_eq!(app.cli(&["migrate"]).await.code, 2);
    }
    assert_eq!(app.db.tables().await.len(), 0);
}

#[tokio::test]
async fn a_shared_secret_or_a_name_settles_it() {
    let app = app_with_keys().await;
    let (eu, us) = (
        |more| endpoint("eu", "portone", &["a"], more),
        |more| endpoint("us", "portone", &["b"], more),
    );
    for known in [
        eu("api.key.file = 'key-a'") + &us("api.key.file = 'key-a'"),
        eu("api.key.file = 'key-a'") + &us("api.key.file = 'key-b'\naccount = 'us'"),
        eu("api.key.file = 'key-a'") + &us("api.key.file = 'key-b'\nmode = 'test'"),
        endpoint("a", "stripe", &["a"], "")
            + &endpoint("b", "stripe", &["b"], "")
            + &endpoint("c", "stripe", &["a", "b"], ""),
    ] {
        app.configure(&known);
        app.replica(&[]).await;
    }
}

#[tokio::test]
async fn the_same_name_still_means_one_account() {
    let mut app = app_with_keys().await;
    let second = "[endpoints.second]\nprovider = 'stripe'\nmode = 'test'\nsecrets = [{ file = 'a' }]\naccount = 'main'";
    app.configure(&format!("endpoints.shop.account = 'main'\n{second}"));
    app.serve(&[]).await;
    let sale = paid("pi_1", 100);
    app.deliver([&sale]).await;
    let signature = hookledger::testkit::provider::stripe::sign(
        "whsec_YWFhYQ==",
        crate::support::now(),
        sale.to_string().as_bytes(),
    );
    let again = app
        .http
        .post(app.url("second"))
        .header("stripe-signature", signature)
        .body(sale.to_string());
    assert_eq!(again.send().await.unwrap().status(), 200);
    assert_eq!(
        app.db.rows("SELECT account FROM hookledger.inbox").await,
        json!(["main"])
    );
}

#[tokio::test]
async fn at_every_provider_the_manuals_steps_move_an_accounts_past_to_a_new_name_in_silence() {
    for dialect in reconcilable_dialects() {
        let provider = Provider::start().await;
        let mut app = provider.app_for(dialect, "").await;
        let write = write_report_flags(dialect);
        let source = reconcile_source(dialect, "--since=1d");
        let sales = app
            .play(&[&["--story=partial-refunds", "--count=3"], write].concat())
            .await;
        let told = app.milestones().await;

        app.serve_as(dialect, &provider.api_of(dialect, "account = 'us'"))
            .await;
        let old_account = [
            "--provider",
            dialect.name(),
            "--account=default",
            "--mode=test",
        ];
        let discard = [&["events", "discard", "--all", "--yes"][..], &old_account].concat();
        app.cli(&[&discard[..], &["--until=1h"]].concat())
            .await
            .success();
        assert_eq!(app.db.count("payments").await, 3);
        app.cli(&discard).await.success();
        app.cli(&["reconcile", "--endpoint=other", source, "--no-emit"])
            .await
            .success();

        assert_eq!(app.untrue(&sales).await, [], "{dialect:?}");
        assert_eq!(
            app.db.count("payments WHERE account NOT LIKE 'us%'").await,
            0
        );
        assert_eq!(
            app.db
                .count("ledger_balances WHERE account NOT LIKE 'us%' AND balance <> 0")
                .await,
            0
        );
        assert_eq!(app.milestones().await, told);
        app.cli(&["audit"]).await.success();
    }
}
