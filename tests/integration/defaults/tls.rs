//! The way to Postgres is verified wherever it leaves the private network, and a given CA is heeded.

use std::fs::Permissions;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::PathBuf;
use std::process::Command;

use tokio::net::{TcpListener, TcpStream};

use crate::support::{App, Database, Finished, eventually};

/// Reserved for documentation. It is given to the loopback interface of a network namespace of our own.
const PUBLIC_ADDRESS: &str = "203.0.113.7";
const IN_NAMESPACE: &str = "HOOKLEDGER_IN_NAMESPACE";

fn openssl(app: &App, args: &str) {
    let made = Command::new("openssl")
        .args(args.split(' '))
        .current_dir(&app.folder)
        .output()
        .unwrap();
    assert!(made.status.success(), "{made:?}");
}

/// Has Postgres offer TLS for this address, under `ours.pem`. `other.pem` is another CA.
async fn turn_on_tls(app: &App, address: &str) {
    let new_key = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2";
    for ca in ["ours", "other"] {
        openssl(
            app,
            &format!("{new_key} -subj /CN={ca} -keyout {ca}.key -out {ca}.pem"),
        );
    }
    let leaf = format!("-addext subjectAltName=IP:{address} -addext basicConstraints=CA:FALSE");
    openssl(
        app,
        &format!(
            "{new_key} -subj /CN=db {leaf} -CA ours.pem -CAkey ours.key -keyout server.key -out server.crt"
        ),
    );

    let data = app
        .db
        .rows("SELECT current_setting('data_directory')")
        .await;
    let data = PathBuf::from(data[0].as_str().unwrap());
    for file in ["server.key", "server.crt"] {
        std::fs::copy(app.folder.path().join(file), data.join(file)).unwrap();
        std::fs::set_permissions(data.join(file), Permissions::from_mode(0o600)).unwrap();
        chown(data.join(file), Some(data.metadata().unwrap().uid()), None).unwrap();
    }
    app.db.execute("ALTER SYSTEM SET ssl = on").await;
    app.db.execute("SELECT pg_reload_conf()").await;
    let url = format!("{}?sslmode=require", app.db.url());
    eventually("TLS", || async {
        (run(app, "migrate", &url, &[]).await.code == 0).then_some(())
    })
    .await;
}

async fn run(app: &App, command: &str, url: &str, variables: &[(&str, &str)]) -> Finished {
    let mut command = app.command(&[command]);
    command
        .env("DATABASE_URL", url)
        .envs(variables.iter().copied());
    Finished::run(command).await
}

#[tokio::test]
async fn a_given_ca_is_always_heeded_and_loopback_needs_none() {
    let app = App::stopped(Database::in_own_cluster().await, "");
    let connect = async |url: &str, query: &str, variables: &[(&str, &str)]| {
        run(&app, "migrate", &format!("{url}?{query}"), variables).await
    };
    let url = app.db.url();
    connect(&url, "", &[]).await.success();
    assert!(
        connect(&url, "sslrootcert=system", &[])
            .await
            .stderr
            .contains("does not support TLS")
    );

    turn_on_tls(&app, "127.0.0.1").await;
    connect(&url, "", &[]).await.success();
    for mode in [
        "",
        "sslmode=allow&",
        "sslmode=prefer&",
        "sslmode=require&",
        "sslmode=verify-ca&",
    ] {
        connect(&url, &format!("{mode}sslrootcert=ours.pem"), &[])
            .await
            .success();
        let refused = connect(&url, &format!("{mode}sslrootcert=other.pem"), &[]).await;
        assert!(
            refused.code == 1 && refused.stderr.contains("UnknownIssuer"),
            "{mode}: {refused:?}"
        );
    }
    assert!(
        connect(&url, "", &[("PGSSLROOTCERT", "other.pem")])
            .await
            .stderr
            .contains("UnknownIssuer")
    );
    assert_eq!(
        connect(&url, "sslmode=disable&sslrootcert=ours.pem", &[])
            .await
            .code,
        2
    );

    let trusted_by_the_system = [("SSL_CERT_FILE", "ours.pem")];
    connect(&url, "sslrootcert=system", &trusted_by_the_system)
        .await
        .success();
    assert!(
        connect(&url, "sslrootcert=system", &[])
            .await
            .stderr
            .contains("UnknownIssuer")
    );
    // Anyone can have a certificate for some other name from a CA that the system trusts.
    let other_name = url.replace("127.0.0.1", "localhost");
    let refused = connect(
        &other_name,
        "sslmode=require&sslrootcert=other.pem",
        &trusted_by_the_system,
    )
    .await;
    assert!(refused.stderr.contains("not valid for name"), "{refused:?}");
}

#[tokio::test]
#[ignore = "needs root, unshare and ip, for a network namespace of its own"]
async fn a_public_address_needs_verified_tls_unless_the_url_says_otherwise() {
    if std::env::var_os(IN_NAMESPACE).is_none() {
        let script = format!(
            "ip link set lo up && ip address add {PUBLIC_ADDRESS} dev lo && exec \"$0\" \"$@\""
        );
        let mut inside = Command::new("unshare");
        inside
            .args(["--net", "sh", "-c", &script])
            .arg(std::env::current_exe().unwrap());
        inside
            .args(["--ignored", "a_public_address_needs_verified_tls"])
            .env(IN_NAMESPACE, "1");
        assert!(
            Finished::run(inside)
                .await
                .success()
                .stdout
                .contains("1 passed")
        );
        return;
    }
    let app = App::stopped(Database::in_own_cluster().await, "");
    let door = TcpListener::bind((PUBLIC_ADDRESS, 0)).await.unwrap();
    let url = app
        .db
        .url_through(door.local_addr().unwrap().port())
        .replace("127.0.0.1", PUBLIC_ADDRESS);
    let postgres = url::Url::parse(&app.db.url()).unwrap().port().unwrap();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = door.accept().await {
            let mut server = TcpStream::connect(("127.0.0.1", postgres)).await.unwrap();
            tokio::spawn(
                async move { tokio::io::copy_bidirectional(&mut client, &mut server).await },
            );
        }
    });
    let connect = async |query: &str, variables: &[(&str, &str)]| {
        run(&app, "migrate", &format!("{url}?{query}"), variables).await
    };

    let declined = connect("", &[]).await;
    assert!(
        declined.stderr.contains("does not support TLS")
            && declined.stderr.contains("sslrootcert=FILE")
    );
    connect("sslmode=disable", &[]).await.success();

    turn_on_tls(&app, PUBLIC_ADDRESS).await;
    let unknown = connect("", &[]).await;
    assert!(
        unknown.stderr.contains("UnknownIssuer") && unknown.stderr.contains("sslrootcert=FILE"),
        "{unknown:?}"
    );
    let disguised = url.replace(PUBLIC_ADDRESS, "localhost") + "?hostaddr=" + PUBLIC_ADDRESS;
    assert_eq!(run(&app, "migrate", &disguised, &[]).await.code, 1);
    connect("", &[("SSL_CERT_FILE", "ours.pem")])
        .await
        .success();
    connect("", &[("PGSSLMODE", "require")]).await.success();

    run(&app, "doctor", &format!("{url}?sslrootcert=ours.pem"), &[])
        .await
        .success();
    let unverified = run(&app, "doctor", &format!("{url}?sslmode=require"), &[]).await;
    assert!(
        unverified.stdout.contains("FAILED  connection"),
        "{unverified:?}"
    );
}
