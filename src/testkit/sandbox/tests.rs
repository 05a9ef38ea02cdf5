use std::io::{self, BufRead, BufReader, Read};
use std::net::{Ipv4Addr, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use futures_util::FutureExt;
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpgid};
use sqlx::{Connection, PgConnection};

use super::{Postgres, Proxy};

const NOTE: &str = "CREATE TABLE note AS SELECT 'kept'::text AS word";

async fn connect(postgres: &Postgres) -> PgConnection {
    PgConnection::connect(&postgres.url("postgres"))
        .await
        .unwrap()
}

async fn ask(connection: &mut PgConnection, query: &'static str) -> sqlx::Result<String> {
    sqlx::query_scalar(query).fetch_one(connection).await
}

fn process(postgres: &Postgres) -> Pid {
    Pid::from_raw(postgres.pid().unwrap().try_into().unwrap())
}

fn refusal(data_dir: &Path) -> String {
    format!(
        "{:#}",
        Postgres::persistent(data_dir)
            .err()
            .expect("the start should be refused")
    )
}

#[tokio::test]
async fn scratch_server_keeps_commits_through_a_crash_and_leaves_nothing() {
    // The thread that started it is gone before the first query.
    let postgres = thread::spawn(Postgres::scratch).join().unwrap().unwrap();
    assert_ne!(
        getpgid(Some(process(&postgres))),
        getpgid(None),
        "Ctrl-C would reach Postgres"
    );
    let mut connection = connect(&postgres).await;
    sqlx::query(NOTE).execute(&mut connection).await.unwrap();
    let data = ask(&mut connection, "SHOW data_directory").await.unwrap();

    let wrong_password = postgres.url("postgres").replace('@', "0@");
    let error = PgConnection::connect(&wrong_password).await.unwrap_err();
    assert!(
        error.to_string().contains("password authentication failed"),
        "{error}"
    );

    postgres.crash().unwrap();
    assert_eq!(postgres.pid(), None);
    assert!(connection.ping().await.is_err());
    postgres.start().unwrap();
    assert_eq!(
        ask(&mut connect(&postgres).await, "SELECT word FROM note")
            .await
            .unwrap(),
        "kept"
    );

    let server = process(&postgres);
    drop(postgres);
    assert!(kill(server, None).is_err());
    assert!(!Path::new(&data).parent().unwrap().exists());
}

#[tokio::test]
async fn persistent_data_outlives_kill_9_and_refuses_a_second_owner_or_another_version() {
    let dir = tempfile::tempdir().unwrap();
    let first = Postgres::persistent(dir.path()).unwrap();
    sqlx::query(NOTE)
        .execute(&mut connect(&first).await)
        .await
        .unwrap();
    assert!(refusal(dir.path()).contains("already running"));
    kill(process(&first), Signal::SIGKILL).unwrap();
    drop(first);

    let second = Postgres::persistent(dir.path()).unwrap();
    assert_eq!(
        ask(&mut connect(&second).await, "SELECT word FROM note")
            .await
            .unwrap(),
        "kept"
    );
    drop(second);

    fs::write(dir.path().join("data/PG_VERSION"), "13\n").unwrap();
    assert!(refusal(dir.path()).contains("belongs to Postgres 13"));
}

#[test]
fn killed_owner_leaves_no_server_and_no_folder() {
    const AS_OWNER: &str = "HOOKLEDGER_TEST_AS_OWNER";
    if env::var_os(AS_OWNER).is_some() {
        let postgres = Postgres::scratch().unwrap();
        eprintln!("{}", postgres.url("postgres"));
        io::stdin().read_to_end(&mut Vec::new()).unwrap();
        return;
    }
    let mut owner = Command::new(env::current_exe().unwrap())
        .args([
            "--exact",
            "sandbox::tests::killed_owner_leaves_no_server_and_no_folder",
            "--nocapture",
        ])
        .env(AS_OWNER, "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let url = BufReader::new(owner.stderr.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    let data = tokio::runtime::Runtime::new().unwrap().block_on(async {
        ask(
            &mut PgConnection::connect(&url).await.unwrap(),
            "SHOW data_directory",
        )
        .await
        .unwrap()
    });

    owner.kill().unwrap();
    owner.wait().unwrap();

    let give_up = Instant::now() + Duration::from_secs(60);
    while Path::new(&data).parent().unwrap().exists() {
        assert!(Instant::now() < give_up, "{data} was left behind");
        thread::sleep(Duration::from_millis(10));
    }
    let port = url::Url::parse(&url).unwrap().port().unwrap();
    assert!(TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_err());
}

#[tokio::test]
async fn proxy_holds_queries_in_a_stall_and_drops_connections_in_a_cut() {
    let postgres = Postgres::scratch().unwrap();
    let proxy = Proxy::start(postgres.port()).await.unwrap();
    let url = postgres.url("postgres").replace(
        &format!(":{}/", postgres.port()),
        &format!(":{}/", proxy.port()),
    );
    let mut connection = PgConnection::connect(&url).await.unwrap();

    proxy.stall();
    let mut held = ask(&mut connection, "SELECT 'late'").boxed();
    assert!(
        tokio::time::timeout(Duration::from_millis(200), &mut held)
            .await
            .is_err()
    );
    proxy.restore();
    assert_eq!(held.await.unwrap(), "late");

    proxy.cut();
    proxy.restore();
    assert!(connection.ping().await.is_err());

    proxy.cut();
    assert!(PgConnection::connect(&url).await.is_err());
    proxy.restore();
    PgConnection::connect(&url)
        .await
        .unwrap()
        .ping()
        .await
        .unwrap();
}
