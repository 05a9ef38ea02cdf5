//! The private Postgres and the proxy, with real servers.

use std::io::{self, BufRead, BufReader, Read};
use std::net::{Ipv4Addr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use futures_util::FutureExt;
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpgid};
use sqlx::{Connection, PgConnection};

use super::{Postgres, Proxy};

/// Set for the copy of the test program that plays the owner who is killed.
const AS_OWNER: &str = "HOOKLEDGER_TEST_AS_OWNER";

async fn connect(postgres: &Postgres) -> PgConnection {
    PgConnection::connect(&postgres.url("postgres"))
        .await
        .unwrap()
}

async fn select_text(connection: &mut PgConnection, query: &'static str) -> String {
    sqlx::query_scalar(query)
        .fetch_one(connection)
        .await
        .unwrap()
}

async fn write_note(connection: &mut PgConnection) {
    let create = "CREATE TABLE note AS SELECT 'kept'::text AS word";
    sqlx::query(create).execute(connection).await.unwrap();
}

async fn read_note(postgres: &Postgres) -> String {
    let mut connection = connect(postgres).await;
    select_text(&mut connection, "SELECT word FROM note").await
}

/// The folder that holds the data, the password and the log.
async fn cluster_folder(connection: &mut PgConnection) -> PathBuf {
    let data_dir = select_text(connection, "SHOW data_directory").await;
    Path::new(&data_dir).parent().unwrap().to_owned()
}

fn pid_of(postgres: &Postgres) -> Pid {
    Pid::from_raw(postgres.pid().unwrap().try_into().unwrap())
}

fn start_error(data_dir: &Path) -> String {
    let Err(error) = Postgres::persistent(data_dir) else {
        panic!("the start should be refused");
    };
    format!("{error:#}")
}

#[tokio::test]
async fn scratch_server_keeps_commits_through_a_crash_and_leaves_nothing() {
    // The thread that started it is gone before the first query.
    let postgres = thread::spawn(Postgres::scratch).join().unwrap().unwrap();
    let server_group = getpgid(Some(pid_of(&postgres)));
    assert_ne!(server_group, getpgid(None), "Ctrl-C would reach Postgres");

    let mut connection = connect(&postgres).await;
    write_note(&mut connection).await;
    let folder = cluster_folder(&mut connection).await;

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
    assert_eq!(read_note(&postgres).await, "kept");

    let server = pid_of(&postgres);
    drop(postgres);
    assert!(kill(server, None).is_err());
    assert!(!folder.exists());
}

#[tokio::test]
async fn persistent_data_outlives_kill_9_and_refuses_a_second_owner_or_another_version() {
    let dir = tempfile::tempdir().unwrap();
    let first = Postgres::persistent(dir.path()).unwrap();
    write_note(&mut connect(&first).await).await;
    assert!(start_error(dir.path()).contains("already running"));
    kill(pid_of(&first), Signal::SIGKILL).unwrap();
    drop(first);

    let second = Postgres::persistent(dir.path()).unwrap();
    assert_eq!(read_note(&second).await, "kept");
    drop(second);

    fs::write(dir.path().join("data/PG_VERSION"), "13\n").unwrap();
    assert!(start_error(dir.path()).contains("belongs to Postgres 13"));
}

#[test]
fn killed_owner_leaves_no_server_and_no_folder() {
    if env::var_os(AS_OWNER).is_some() {
        own_a_server_until_killed();
        return;
    }

    let mut owner = spawn_owner();
    let mut printed = BufReader::new(owner.stderr.take().unwrap()).lines();
    let url = printed.next().unwrap().unwrap();
    let folder = tokio::runtime::Runtime::new().unwrap().block_on(async {
        let mut connection = PgConnection::connect(&url).await.unwrap();
        cluster_folder(&mut connection).await
    });

    owner.kill().unwrap();
    owner.wait().unwrap();

    let give_up = Instant::now() + Duration::from_secs(60);
    while folder.exists() {
        assert!(
            Instant::now() < give_up,
            "{} was left behind",
            folder.display()
        );
        thread::sleep(Duration::from_millis(10));
    }
    let port = url::Url::parse(&url).unwrap().port().unwrap();
    assert!(TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_err());
}

/// Runs the test above in another process, as the owner.
fn spawn_owner() -> Child {
    let test_name = "testkit::sandbox::tests::killed_owner_leaves_no_server_and_no_folder";
    Command::new(env::current_exe().unwrap())
        .args(["--exact", test_name, "--nocapture"])
        .env(AS_OWNER, "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

fn own_a_server_until_killed() {
    let postgres = Postgres::scratch().unwrap();
    eprintln!("{}", postgres.url("postgres"));
    io::stdin().read_to_end(&mut Vec::new()).unwrap();
}

#[tokio::test]
async fn proxy_holds_queries_in_a_stall_and_drops_connections_in_a_cut() {
    let postgres = Postgres::scratch().unwrap();
    let proxy = Proxy::start(postgres.port()).await.unwrap();
    let server_port = format!(":{}/", postgres.port());
    let proxy_port = format!(":{}/", proxy.port());
    let url = postgres.url("postgres").replace(&server_port, &proxy_port);
    let mut connection = PgConnection::connect(&url).await.unwrap();

    proxy.stall();
    let mut held_query = select_text(&mut connection, "SELECT 'late'").boxed();
    let during_stall = tokio::time::timeout(Duration::from_millis(200), &mut held_query).await;
    assert!(during_stall.is_err());
    proxy.restore();
    assert_eq!(held_query.await, "late");

    proxy.cut();
    proxy.restore();
    assert!(connection.ping().await.is_err());

    proxy.cut();
    assert!(PgConnection::connect(&url).await.is_err());
    proxy.restore();
    let mut new_connection = PgConnection::connect(&url).await.unwrap();
    new_connection.ping().await.unwrap();
}
