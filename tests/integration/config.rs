//! What a user is told about a configuration or a secret, and what is kept from them.

use hookledger::testkit::provider::stripe::sign;

use crate::support::{App, Database, Finished, SECRET};

const SHOP: &str = "[endpoints.shop]\nprovider = 'stripe'\n";
const FROM_FILE: &str = "secrets = [{ file = 'secret' }]";

async fn app() -> App {
    App::stopped(Database::new().await, "")
}

/// Verifies a rightly signed delivery under this configuration.
async fn verify(app: &App, config: &str) -> Finished {
    app.write("hookledger.toml", config);
    app.write("body", "{}");
    let header = format!("Stripe-Signature: {}", sign(SECRET, 1000, b"{}"));
    app.cli(&[
        "verify",
        "--endpoint=shop",
        "--body-file=body",
        "--at=1000",
        "--header",
        &header,
    ])
    .await
}

#[track_caller]
fn assert_refused(run: &Finished, words: &[&str]) {
    assert_eq!(run.code, 2, "{run:#?}");
    assert!(
        words.iter().all(|word| run.stderr.contains(word)),
        "{words:?} in {run:#?}"
    );
    assert!(
        !run.stderr.contains("hush") && run.stdout.is_empty(),
        "{run:#?}"
    );
}

#[tokio::test]
async fn an_error_names_key_line_and_remedy_and_never_a_secret() {
    let app = app().await;
    for (line, key, remedy) in [
        ("tolerence = '5m'", "shop.tolerence", "`tolerance`"),
        ("tolerance = 300", "shop.tolerance", "with a unit"),
        ("mode = 'prod'", "shop.mode", "`live` or `test`"),
        ("mode = 'whsec_hush'", "shop.mode", "`live` or `test`"),
        ("announce_from = 2027-01-01", "shop.announce_from", "a zone"),
        ("secrets = []", "shop.secrets", "Add the signing secret"),
        ("secrets = 'hush'", "shop.secrets", "a list"),
        ("secrets = ['hush']", "shop.secrets[0]", "{ env ="),
        ("secrets = [whsec_hush]", "not valid TOML", "quotes"),
        ("secrets = [{ whsec_hush = 1 }]", "shop.secrets[0]", "`env`"),
        (
            "secrets = [{ env = 'whsec_hush' }]",
            "shop.secrets[0]",
            "the secret itself",
        ),
        (
            "secrets = [{ env = 'NAME=hush' }]",
            "shop.secrets[0]",
            "only the variable's name",
        ),
        (
            "secrets = [{ file = 'whsec_hush' }]",
            "shop.secrets[0]",
            "the secret itself",
        ),
        (
            "secrets = [{ env = 'UNSET' }]",
            "shop.secrets[0]",
            "UNSET is not set. Export it",
        ),
        (
            r#"secrets = [{ file = "C:\Users\me" }]"#,
            "not valid TOML",
            "single quotes",
        ),
    ] {
        assert_refused(
            &verify(&app, &format!("{SHOP}{line}")).await,
            &["toml, line 3", key, remedy],
        );
    }
}

#[tokio::test]
async fn the_database_password_is_never_shown() {
    let app = app().await;
    for url in [
        "mysql://me:hush@127.0.0.1/db".to_owned(),
        format!("{}?sslpassword=hush", app.db.url()),
    ] {
        let mut command = app.command(&["migrate"]);
        command.env("DATABASE_URL", url);
        assert_refused(
            &Finished::run(command).await,
            &["DATABASE_URL", "postgres://user:password@"],
        );
    }
    let mut url: url::Url = app.db.url().parse().unwrap();
    url.set_password(Some("hush")).unwrap();
    let mut command = app.command(&["migrate"]);
    command.env("DATABASE_URL", url.as_str());
    let run = Finished::run(command).await;
    assert!(
        run.code != 0 && run.stderr.contains("authentication") && !run.stderr.contains("hush"),
        "{run:?}"
    );
}

#[tokio::test]
async fn a_secret_that_is_empty_quoted_or_an_api_key_stops_the_start() {
    let app = App::stopped(
        Database::new().await,
        &format!("endpoints.shop.{FROM_FILE}"),
    );
    for (secret, cause) in [
        ("\n", "is empty"),
        ("\"whsec_hush\"", "in quotes"),
        ("sk_test_hush", "API key"),
        ("whsec_hush\u{200b}", "invisible"),
        ("whsec_hush…", "shortened"),
        ("whsec_hush\",", "such as a quote"),
        ("w\0h\0", "UTF-8"),
    ] {
        app.write("secret", secret);
        assert_refused(&app.cli(&["serve"]).await, &["shop.secrets[0]", cause]);
    }
}

#[tokio::test]
async fn a_configuration_and_a_secret_saved_on_windows_work() {
    let app = app().await;
    app.write("secret", format!("\u{feff}{SECRET}\r\n"));
    verify(
        &app,
        &format!("\u{feff}{SHOP}{FROM_FILE}\n").replace('\n', "\r\n"),
    )
    .await
    .success();
}

#[tokio::test]
async fn the_examples_load_also_with_every_key_uncommented() {
    let app = app().await;
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/config")).unwrap() {
        let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
        let uncomment = |line: &str| {
            line.replacen(
                "# ",
                "",
                (line.contains(" = ") || line.starts_with("# [")).into(),
            ) + "\n"
        };
        let is_comment = |line: &&str| line.trim_start().starts_with('#');
        let full = text.lines().map(|line| {
            if is_comment(&line) {
                uncomment(line)
            } else {
                format!("{line}\n")
            }
        });
        for config in [full.collect(), text.clone()] {
            app.write("hookledger.toml", config);
            app.cli(&["events", "list"]).await.success();
        }
    }
}

#[tokio::test]
async fn a_setting_that_would_fail_in_silence_stops_the_start() {
    let app = app().await;
    app.write("short", "hush");
    let destination =
        "[destinations.app]\nurl = 'http://127.0.0.1:9'\nsecrets = [{ env = 'APP_SECRET' }]\n";
    for (setting, cause) in [
        (
            format!("{destination}events = ['payment.* ']"),
            "no message can match",
        ),
        (
            format!("{destination}events = ['payment.*,stripe.*']"),
            "no message can match",
        ),
        (
            "endpoints.shop.reference_from = 'metadata[order_id]'".into(),
            "is not a path",
        ),
        ("server.max_body = '1'".into(), "with a unit"),
        ("server.max_connections = '2048'".into(), "a whole number"),
    ] {
        app.configure(&setting);
        assert_refused(&app.cli(&["migrate"]).await, &[cause]);
    }
    app.write(
        "hookledger.toml",
        format!("admin.token.file = 'short'\n{SHOP}secrets = [{{ env = 'TEST_SECRET' }}]"),
    );
    assert_refused(&app.cli(&["serve"]).await, &["admin.token", "under 16"]);
}
