//! A private CA and a client certificate.

use super::sample_by_api;
use crate::support::nginx::Nginx;
use crate::support::receiver::Receiver;
use crate::support::stripe::paid;
use crate::support::{App, Database};

const CLIENT: &str = "certificate = 'client.pem', key.file = 'client.key'";

fn destination(name: &str, port: u16, tls: &str) -> String {
    format!(
        "[destinations.{name}]
         url = 'https://127.0.0.1:{port}/'
         secrets = [{{ env = 'APP_SECRET' }}]
         tls = {{ {tls} }}\n"
    )
}

#[tokio::test]
#[ignore = "needs nginx"]
async fn nginx_lets_in_the_client_certificate_and_then_the_one_that_replaces_it() {
    let mut app = App::stopped(Database::new().await, "");
    for authority in ["ca", "other-ca"] {
        app.make_authority(authority);
    }
    for name in ["gateway", "client", "renewed"] {
        app.make_certificate(name, "ca");
    }
    let behind = Receiver::accepting().await;
    let [certificate, key, ca] =
        ["gateway.pem", "gateway.key", "ca.pem"].map(|file| app.path_of(file));
    let nginx = Nginx::https(&format!(
        "ssl_certificate {certificate};
         ssl_certificate_key {key};
         ssl_client_certificate {ca};
         ssl_verify_client on;
         location / {{
             proxy_set_header X-Client $ssl_client_s_dn;
             proxy_pass {};
         }}",
        behind.url
    ))
    .await;

    let destinations = [
        destination("app", nginx.port, &format!("ca = 'ca.pem', {CLIENT}")),
        destination("anonymous", nginx.port, "ca = 'ca.pem'"),
        destination(
            "distrustful",
            nginx.port,
            &format!("ca = 'other-ca.pem', {CLIENT}"),
        ),
    ];
    app.configure(&destinations.concat());
    app.serve(&[]).await;

    app.deliver([paid("pi_1", 100)]).await;
    assert_eq!(behind.wait_for(1).await[0].headers["x-client"], "CN=client");

    let anonymous = sample_by_api(&app, "anonymous").await;
    let answer = anonymous["answer"].to_string();
    assert!(
        answer.contains("No required SSL certificate"),
        "{anonymous}"
    );
    let distrustful = sample_by_api(&app, "distrustful").await;
    assert!(
        distrustful["error"].to_string().contains("UnknownIssuer"),
        "{distrustful}"
    );

    // Halfway through the rotation, the two files are no pair.
    app.write("client.pem", app.read_file("renewed.pem"));
    let refusal = app.reload().await["error"].to_string();
    assert!(
        refusal.contains("destinations.app.tls.key: does not belong"),
        "{refusal}"
    );
    assert_eq!(sample_by_api(&app, "app").await["ok"], true);

    app.write("client.key", app.read_file("renewed.key"));
    assert_eq!(app.reload().await["message"], "secrets reloaded");
    app.deliver([paid("pi_2", 100)]).await;
    assert_eq!(
        behind.wait_for(3).await[2].headers["x-client"],
        "CN=renewed"
    );
}

#[tokio::test]
async fn files_as_people_save_them_are_read_and_bad_ones_stop_the_start() {
    let app = App::stopped(Database::new().await, "");
    let unreached = Receiver::accepting().await;
    let config = |tls: &str| {
        let plain = unreached.destination("app", &format!("tls = {{ {tls} }}"));
        plain.replace("http:", "https:")
    };
    app.make_authority("ca");
    app.make_certificate("client", "ca");
    app.openssl("x509 -in ca.pem -outform der -out ca.der");
    app.openssl("pkey -in client.key -aes256 -passout pass:phrase -out locked.key");
    app.openssl("ec -in client.key -out traditional.key");
    let (certificate, key) = (app.read_file("client.pem"), app.read_file("client.key"));
    app.write(
        "windows.pem",
        format!("\u{feff}{}", certificate.replace('\n', "\r\n")),
    );
    app.write("both.pem", format!("Bag Attributes\n{key}{certificate}"));
    app.write("cut.pem", &certificate[..300]);

    for tls in [
        "certificate = 'windows.pem', key.file = 'traditional.key'",
        "ca = 'ca.pem', certificate = 'both.pem', key.file = 'both.pem'",
    ] {
        app.configure(&config(tls));
        let doctor = app.cli(&["doctor"]).await.stdout;
        let check = doctor
            .lines()
            .find(|line| line.contains("certificate for app"));
        assert!(
            check.is_some_and(|line| line.contains("valid until")),
            "{doctor}"
        );
    }

    app.openssl(
        "req -new -key client.key -subj /CN=old -addext extendedKeyUsage=clientAuth -out csr",
    );
    app.openssl(
        "x509 -req -in csr -copy_extensions copy -key client.key -days -1 -out expired.pem",
    );
    app.configure(&config(
        "certificate = 'expired.pem', key.file = 'client.key'",
    ));
    let doctor = app.cli(&["doctor"]).await;
    assert!(
        doctor.code == 1 && doctor.stdout.contains("expired at"),
        "{doctor:?}"
    );

    let with_key = |file: &str| format!("certificate = 'client.pem', key.file = '{file}'");
    let pasted_key = format!("certificate = 'client.pem', key.file = {key:?}");
    for (tls, expected) in [
        ("ca = 'gone.pem'", "tls.ca: cannot read gone.pem"),
        (
            "ca = 'ca.der'",
            "tls.ca: ca.der holds no certificate in PEM",
        ),
        (
            "ca = 'cut.pem'",
            "tls.ca: cut.pem holds a damaged certificate",
        ),
        (
            "certificate = 'client.pem'",
            "tls: has a `certificate` without its `key`",
        ),
        (&with_key("ca.key"), "tls.key: does not belong to"),
        (
            &with_key("locked.key"),
            "tls.key: locked.key has a passphrase",
        ),
        (
            &with_key("client.pem"),
            "tls.key: client.pem holds no private key",
        ),
        (
            &pasted_key,
            "tls.key: `file` seems to hold the secret itself",
        ),
    ] {
        let error = app.refusal(&config(tls)).await;
        assert!(
            error.contains(&format!("destinations.app.{expected}")),
            "{error}"
        );
        assert!(!error.contains(key.lines().nth(1).unwrap()), "{error}");
    }

    let doctor = app.cli(&["doctor"]).await;
    assert!(
        doctor.code == 1 && doctor.stdout.contains("tls.key"),
        "{doctor:?}"
    );
}
