//! Several replicas, a pooler, a failover and a restore, with the real programs.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use futures_util::{StreamExt, stream};
use hookledger::testkit::provider::StoryName;
use hookledger::testkit::provider::stripe::{SIGNATURE_HEADER, sign};
use hookledger::testkit::sandbox::{Postgres, Proxy};
use serde_json::Value;

use crate::support::provider::{Provider, SERVED_FOR_YEARS};
use crate::support::receiver::Receiver;
use crate::support::stripe::paid;
use crate::support::{App, Database, Finished, SECRET, Server, eventually, now, pg_program};

/// Runs a client program of the same Postgres release.
async fn run(postgres: &Postgres, program: &str, args: &[&str]) {
    let mut command = pg_program(postgres, program);
    command.args(args);
    Finished::run(command).await.success();
}

async fn serve_at(app: &App, database_url: &str) -> Server {
    let mut serve = app.command(&["serve"]);
    serve.env("DATABASE_URL", database_url);
    Server::start(serve).await
}

/// Sends again until it is acknowledged, and never after that.
async fn deliver(app: &App, server: &Server, body: &[u8]) {
    let post = || async {
        let request = app
            .http
            .post(format!("http://{}/webhooks/shop", server.public))
            .body(body.to_vec());
        request
            .header(SIGNATURE_HEADER, sign(SECRET, now(), body))
            .send()
            .await
            .ok()
            .filter(|answer| answer.status() == 200)
    };
    eventually("a 200", post).await;
}

fn open_folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::set_permissions(&folder, std::fs::Permissions::from_mode(0o755)).unwrap();
    folder
}

#[tokio::test]
#[ignore = "needs PgBouncer 1.21 or later"]
async fn three_replicas_migrate_book_and_deliver_through_a_transaction_pooler() {
    let (mut provider, receiver, folder) = (
        Provider::start().await,
        Receiver::accepting().await,
        open_folder(),
    );
    let app = App::stopped(
        Database::unmigrated().await,
        &(provider.settings("") + &receiver.destination("app", "")),
    );
    app.write("api.key", crate::support::provider::API_KEY);
    let direct: url::Url = app.db.url().parse().unwrap();
    let port = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    // Sessions are reset after every transaction, so nothing can rest on their state by luck.
    let settings = format!(
        "[databases]\n{} = host=127.0.0.1 port={} user=postgres password={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n\
         unix_socket_dir =\nauth_type = any\npool_mode = transaction\nmax_prepared_statements = 200\ndefault_pool_size = 16\n\
         server_reset_query = RESET ALL\nserver_reset_query_always = 1\n{}",
        app.db.name,
        direct.port().unwrap(),
        direct.password().unwrap(),
        if nix::unistd::geteuid().is_root() {
            "user = nobody\n"
        } else {
            ""
        },
    );
    std::fs::write(folder.path().join("pgbouncer.ini"), settings).unwrap();
    let mut pooler = tokio::process::Command::new(
        std::env::var("HOOKLEDGER_PGBOUNCER").unwrap_or("pgbouncer".into()),
    );
    let _pooler = pooler
        .arg(folder.path().join("pgbouncer.ini"))
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    eventually("the pooler", || async {
        tokio::net::TcpStream::connect(("127.0.0.1", port))
            .await
            .ok()
    })
    .await;

    let pooled = app.db.url_through(port);
    let replicas = futures_util::future::join_all((0..3).map(|_| serve_at(&app, &pooled))).await;
    let bodies = provider.many_happen(150);
    // Each event goes to two replicas at once.
    let posts = bodies
        .iter()
        .enumerate()
        .flat_map(|(n, body)| [n, n + 1].map(|n| deliver(&app, &replicas[n % 3], body)));
    stream::iter(posts).buffer_unordered(32).count().await;
    for work in ["queue", "lookups", "queue"] {
        app.db.wait_for_count(work, 0).await;
    }

    provider.assert_booked(&app).await;
    assert_eq!(
        app.db
            .count("inbox WHERE source = 'webhook' AND status = 'succeeded'")
            .await,
        bodies.len() as i64
    );
    let messages = app.db.count("outbox WHERE payment_id IS NOT NULL").await;
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", messages)
        .await;
    assert_eq!(receiver.all().len() as i64, messages);
    let mut audit = app.command(&["audit"]);
    audit.env("DATABASE_URL", &pooled);
    Finished::run(audit).await.success();
}

#[tokio::test]
async fn a_failover_to_a_synchronous_standby_under_load_loses_nothing_acknowledged() {
    let mut app = App::stopped(Database::in_own_cluster().await, "");
    let (primary, folder) = (app.db.postgres.clone(), open_folder());
    let data = folder.path().join("data");
    run(
        &primary,
        "pg_basebackup",
        &[
            "-d",
            &primary.url("postgres"),
            "-D",
            data.to_str().unwrap(),
            "-R",
            "--checkpoint=fast",
            "--no-sync",
        ],
    )
    .await;
    let owner = std::fs::metadata(
        app.db
            .rows("SELECT current_setting('data_directory')")
            .await[0]
            .as_str()
            .unwrap(),
    )
    .unwrap()
    .uid();
    assert!(
        Command::new("chown")
            .arg("-R")
            .arg(owner.to_string())
            .arg(&data)
            .status()
            .unwrap()
            .success()
    );
    std::fs::write(
        folder.path().join("password"),
        url::Url::parse(&app.db.url()).unwrap().password().unwrap(),
    )
    .unwrap();
    let standby = Postgres::persistent(folder.path()).unwrap();
    app.db
        .execute("ALTER SYSTEM SET synchronous_standby_names = '*'")
        .await;
    app.db.execute("SELECT pg_reload_conf()").await;
    let synchronous = "SELECT pid FROM pg_stat_replication WHERE sync_state = 'sync'";
    eventually("the standby", || async {
        app.db.rows(synchronous).await[0].as_i64()
    })
    .await;

    let address = Proxy::start(primary.port()).await.unwrap();
    let server = serve_at(&app, &app.db.url_through(address.port())).await;
    app.db.pool = sqlx::PgPool::connect_lazy(&standby.url(&app.db.name)).unwrap();
    let acknowledged = AtomicUsize::new(0);
    let load = stream::iter(0..2000).for_each_concurrent(16, async |n| {
        deliver(
            &app,
            &server,
            paid(&format!("pi_{n}"), 100).to_string().as_bytes(),
        )
        .await;
        acknowledged.fetch_add(1, SeqCst);
    });
    let failover = async {
        eventually("load", || async {
            (acknowledged.load(SeqCst) > 300).then_some(())
        })
        .await;
        primary.crash().unwrap();
        assert!(acknowledged.load(SeqCst) < 2000);
        // Until the promotion, the service meets a server that only reads.
        address.redirect(standby.port());
        server.wait_for_log("read-only").await;
        app.db.execute("SELECT pg_promote()").await;
    };
    tokio::join!(load, failover);

    app.settle().await;
    for table in [
        "inbox WHERE status = 'succeeded' AND attempts = 1",
        "ledger_transfers",
        "payments",
    ] {
        assert_eq!(app.db.count(table).await, 2000, "{table}");
    }
}

#[tokio::test]
async fn after_a_restore_reconcile_closes_the_gap_and_revisions_and_cursors_still_hold() {
    let mut provider = Provider::start().await;
    let app = provider.app("").await;
    let (before, refunded) = (
        provider.many_happen(20),
        provider.happens(StoryName::Refunded),
    );
    let (capture, refund) = refunded.events.split_at(4);
    app.flood(before.iter().chain(capture.iter().map(|event| &event.body)))
        .await;
    let dump = app.folder.path().join("dump");
    run(
        &app.db.postgres,
        "pg_dump",
        &["-Fc", "-f", dump.to_str().unwrap(), &app.db.url()],
    )
    .await;

    app.flood(
        provider
            .many_happen(20)
            .iter()
            .chain(refund.iter().map(|event| &event.body)),
    )
    .await;
    let revision = format!(
        "SELECT revision FROM hookledger.payments WHERE payment_id = '{}'",
        refunded.payment_id
    );
    let last_revision = app.db.rows(&revision).await[0].as_i64();
    let feed = async |app: &App, after: &str| -> Value {
        app.admin(&format!(
            "/api/v1/messages?types=payment.refunded&limit=1000&after={after}"
        ))
        .send()
        .await
        .unwrap()
        .json()
        .await
        .unwrap()
    };
    let cursor = feed(&app, "").await["cursor"].as_str().unwrap().to_owned();
    app.server().kill();

    let mut restored = App::stopped(
        Database::unmigrated().await,
        &provider.settings(SERVED_FOR_YEARS),
    );
    restored.write("api.key", crate::support::provider::API_KEY);
    run(
        &app.db.postgres,
        "pg_restore",
        &[
            "--exit-on-error",
            "-d",
            &restored.db.url(),
            dump.to_str().unwrap(),
        ],
    )
    .await;
    restored.serve(&[]).await;
    assert_eq!(restored.db.count("payments").await, 21);
    // A sub-account whose first payment came after the dump has to be named.
    for sub in app
        .db
        .rows("SELECT DISTINCT substr(account, 9) FROM hookledger.payments WHERE account <> 'default'")
        .await
        .as_array()
        .unwrap()
    {
        restored
            .cli(&[
                "reconcile",
                "--endpoint",
                "shop",
                "--since",
                "30d",
                "--sub-account",
                sub.as_str().unwrap(),
            ])
            .await
            .success();
    }
    restored
        .cli(&["reconcile", "--endpoint", "shop", "--since", "30d"])
        .await
        .success();

    provider.assert_booked(&restored).await;
    restored.cli(&["audit"]).await.success();
    assert!(restored.db.rows(&revision).await[0].as_i64() > last_revision);
    assert!(
        feed(&restored, &cursor).await["messages"]
            .to_string()
            .contains(&refunded.payment_id)
    );
}
