//! A bad key of a destination stops the start, with the key and the cause.

use crate::support::{App, Database};

const WEBHOOK: &str = "url = 'http://app.invalid/'\nsecrets = [{ env = 'APP_SECRET' }]";
const SLACK: &str = "kind = 'slack'\nurl.file = 'url'";
const EMAIL: &str = "kind = 'email'\nfrom = 'a@shop.example'\nto = ['b@shop.example']";

/// Each case is further keys, and what the error says after `destinations.it`.
async fn assert_refused(base: &str, cases: &[(&str, &str)]) {
    let app = App::stopped(Database::unmigrated().await, "");
    app.write("url", "http://slack.invalid/services/hush");
    app.write("umlaut", "Bearer hushö");

    for (keys, expected) in cases {
        let error = app
            .refusal(&format!("[destinations.it]\n{base}\n{keys}"))
            .await;
        assert!(
            error.contains(&format!("destinations.it{expected}")),
            "{keys}: {error}"
        );
        assert!(!error.contains("hush"), "{keys}: {error}");
    }
}

#[tokio::test]
async fn of_headers() {
    let too_long = format!("headers.X-Team = '{}'", "a".repeat(8193));
    let cases = [
        (
            "headers.'X Team' = 'a'",
            ".headers: \"X Team\" is not a header's name",
        ),
        (
            "headers.'Authorization: hush' = 'a'",
            ".headers: \"Authorization\" is not",
        ),
        (
            "headers.X-Team = \"a\\r\\nHost: b\"",
            ".headers.X-Team: has a character",
        ),
        ("headers.X-Team = ' '", ".headers.X-Team: is empty"),
        (
            "headers.X-Team = 7",
            ".headers.X-Team: is neither text nor a secret",
        ),
        (
            "headers.X-Team = '${TEAM}'",
            ".headers.X-Team: would be sent as it stands",
        ),
        (&too_long, ".headers.X-Team: is over 8 KiB"),
        (
            "headers = { X-Team = 'a', x-team = 'b' }",
            ".headers.x-team: is the same header as X-Team",
        ),
        (
            "headers.Webhook-Id = 'a'",
            ".headers.Webhook-Id: is kept for Hookledger",
        ),
        (
            "headers.Hookledger-Replay = 'a'",
            ".headers.Hookledger-Replay: is kept for",
        ),
        (
            "headers.Content-Length = '1'",
            ".headers.Content-Length: is kept for",
        ),
        (
            "headers.Host = 'a'",
            ".headers.Host: is about the connection",
        ),
        (
            "headers.Transfer-Encoding = 'a'",
            ".headers.Transfer-Encoding: is about the",
        ),
        (
            "headers.Authorization = 'hush'",
            ".headers.Authorization: is a credential",
        ),
        (
            "headers.X-API-Key = 'hush'",
            ".headers.X-API-Key: is a credential",
        ),
        (
            "headers.X-Auth = 'Bearer hush'",
            ".headers.X-Auth: is a credential",
        ),
        (
            "headers.X-Auth.env = 'UNSET'",
            ".headers.X-Auth: UNSET is not set",
        ),
        (
            "headers.X-Auth.env = 'Bearer hush'",
            ".headers.X-Auth: `env` takes only",
        ),
        (
            "headers.X-Auth.file = 'umlaut'",
            ".headers.X-Auth: umlaut has a character",
        ),
    ];
    assert_refused(WEBHOOK, &cases).await;
}

#[tokio::test]
async fn of_kinds_and_urls() {
    let with = |base: &str, keys: &str| format!("{base}\n{keys}");
    let cases = [
        ("kind = 'teams'", ".kind: unknown value `teams`"),
        ("url = 'http://app.invalid/'", ": missing key `secrets`"),
        ("kind = 'slack'", ": missing key `url`"),
        (EMAIL, ": missing key `smtp`"),
        (
            &with(WEBHOOK, "to = []"),
            ".to: means nothing to a destination of kind \"webhook\"",
        ),
        (
            &with(WEBHOOK, "tls.ca = 'ca.pem'"),
            ".url: begins with http, so `tls` would be ignored",
        ),
        (&with(SLACK, "secrets = []"), ".secrets: means nothing"),
        (
            &with(SLACK, "headers.X-Team = 'a'"),
            ".headers: means nothing",
        ),
        (
            &with(EMAIL, "proxy = 'http://proxy.invalid'"),
            ".proxy: means nothing",
        ),
        (SLACK, ".url: url begins with http, which would show it"),
        (
            "kind = 'slack'\nurl.file = 'umlaut'",
            ".url: umlaut is not a URL",
        ),
        (
            "kind = 'slack'\nurl.env = 'https://slack.invalid/hush'",
            ".url: `env` seems to hold",
        ),
    ];
    assert_refused("", &cases).await;
}

#[tokio::test]
async fn of_the_mail_server() {
    let login = "smtp.username = 'u'\nsmtp.password.env = 'APP_SECRET'";
    let cases = [
        ("smtp.port = 0", ".smtp.port: invalid value"),
        (
            "smtp.security = 'ssl'",
            ".smtp.security: unknown value `ssl`",
        ),
        (
            "smtp.port = 587\nsmtp.security = 'tls'",
            ".smtp.security: does not fit port 587",
        ),
        (
            "smtp.port = 465\nsmtp.security = 'starttls'",
            ".smtp.security: does not fit port 465",
        ),
        (
            &format!("{login}\nsmtp.security = 'none'"),
            ".smtp.security: would send the password",
        ),
        (
            "smtp.security = 'none'\ntls.ca = 'ca.pem'",
            ".smtp.security: is \"none\", so",
        ),
        ("smtp.username = 'u'", ".smtp.username: needs a `password`"),
        (
            "smtp.username = 'u'\nsmtp.password = 'hush'",
            ".smtp.password: found text",
        ),
        (
            "smtp.username = 'u'\nsmtp.password.env = 'UNSET'",
            ".smtp.password: UNSET is not set",
        ),
        (
            "tls = { certificate = 'a', key.file = 'b' }",
            ".tls.certificate: cannot be used for mail",
        ),
    ];
    assert_refused(&format!("{EMAIL}\nsmtp.host = 'mail.invalid'"), &cases).await;

    let hosts = [
        (
            "smtp.host = 'mail.invalid:587'",
            ".smtp.host: is not a host",
        ),
        (
            "smtp.host = 'smtp://u:hush@mail.invalid'",
            ".smtp.host: is not a host",
        ),
    ];
    assert_refused(EMAIL, &hosts).await;
}

#[tokio::test]
async fn of_mail_addresses() {
    let cases = [
        (
            "from = 'payments'\nto = ['b@c.example']",
            ".from: is not one mail address",
        ),
        (
            "from = \"A\\r\\nBcc: x <a@c.example>\"\nto = []",
            ".from: is not one mail address",
        ),
        ("from = 'a@c.example'\nto = []", ".to: is empty"),
        (
            "from = 'a@c.example'\nto = 'b@c.example'",
            ".to: found text, expected a list",
        ),
        (
            "from = 'a@c.example'\nto = ['b@c.example, d@c.example']",
            ".to[0]: is not one mail",
        ),
    ];
    assert_refused("kind = 'email'\nsmtp.host = 'mail.invalid'", &cases).await;
}
