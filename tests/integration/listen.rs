//! `listen`, as a process between a real server and an app.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use axum::http::StatusCode;
use hookledger::testkit::sandbox::Proxy;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::{NamedTempFile, TempDir};
use tokio::net::TcpSocket;

use crate::support::receiver::{Received, Receiver};
use crate::support::stripe::{paid, refunded};
use crate::support::{APP_SECRET, App, Finished, THIS_RELEASE, eventually};

/// A machine with a token, and with no database and no configuration.
struct Laptop {
    home: TempDir,
    token: String,
    from: String,
    forward_to: String,
}

impl Laptop {
    async fn new(server: &App, forward_to: &str) -> Self {
        Self {
            home: TempDir::new().unwrap(),
            token: server.token("app").await,
            from: server.server().admin.clone(),
            forward_to: forward_to.to_owned(),
        }
    }

    fn command(&self, options: &[&str]) -> Command {
        let mut command = Command::new(THIS_RELEASE);
        command
            .args(["listen", "--from", &self.from])
            .args(["--forward-to", &self.forward_to])
            .args(options)
            .current_dir(self.home.path())
            .env_clear()
            .env("HOME", self.home.path())
            .env("HOOKLEDGER_TOKEN", &self.token);
        command
    }

    async fn run(&self, options: &[&str]) -> Finished {
        Finished::run(self.command(options)).await
    }

    async fn listen(&self, options: &[&str]) -> Listener {
        let output = NamedTempFile::new().unwrap();
        let appending = || File::options().append(true).open(&output).unwrap();
        let mut command = self.command(options);
        let child = command.stdout(appending()).stderr(appending()).spawn();
        let listener = Listener {
            child: child.unwrap(),
            output,
        };
        listener.wait_for("Ready").await;
        listener
    }
}

/// A running `listen`, killed on drop.
struct Listener {
    child: Child,
    output: NamedTempFile,
}

impl Listener {
    fn output(&self) -> String {
        fs::read_to_string(&self.output).unwrap()
    }

    /// The first line that holds `text`.
    async fn wait_for(&self, text: &str) -> String {
        eventually(text, || async {
            let output = self.output();
            assert!(!output.contains("error: "), "{output}");
            let line = output.lines().find(|line| line.contains(text));
            line.map(str::to_owned)
        })
        .await
    }

    async fn secret(&self) -> String {
        let line = self.wait_for("Secret:").await;
        line.split_whitespace().last().unwrap().to_owned()
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn payments(requests: &[Received]) -> Vec<String> {
    let payment = |request: &Received| {
        let id = &request.json()["data"]["payment_id"];
        id.as_str().unwrap().to_owned()
    };
    requests.iter().map(payment).collect()
}

#[tokio::test]
async fn the_app_gets_what_a_destination_gets_and_can_have_one_again() {
    let destination = Receiver::accepting().await;
    let server = App::with(&destination.destination("app", "events = ['*']")).await;
    server.deliver([paid("pi_before", 100)]).await;
    let app = Receiver::accepting().await;
    let laptop = Laptop::new(&server, &app.url).await;

    let listener = laptop.listen(&[]).await;
    server.deliver([paid("pi_1", 100)]).await;
    let line = listener.wait_for("payment.captured").await;
    let pushed = destination.wait_for(4).await;
    let requests = app.wait_for(2).await;
    let secret = listener.secret().await;
    for request in &requests {
        let same = pushed.iter().find(|other| other.id() == request.id());
        assert_eq!(request.body, same.unwrap().body);
        assert!(request.is_signed_with(&secret));
        assert_eq!(request.replay_of(), None);
    }
    assert!(line.contains(" 200 ") && line.ends_with("pi_1"), "{line}");
    assert!(!listener.output().contains(&laptop.token));
    let secret_file = ".local/share/hookledger-listen/app.secret";
    let metadata = fs::metadata(laptop.home.path().join(secret_file)).unwrap();
    assert_eq!(metadata.permissions().mode() & 0o777, 0o600);

    let second = laptop.run(&[]).await;
    assert!(second.stderr.contains("already running"), "{second:?}");

    let id = requests[0].id();
    laptop.run(&["--resend", &id]).await.success();
    laptop.run(&["--resend", &id, "--new-id"]).await.success();
    let all = app.all();
    let [with_same_id, with_new_id] = &all[2..] else {
        panic!("{all:?}");
    };
    assert_eq!(with_same_id.id(), id);
    assert!(with_new_id.id().starts_with(&format!("{id}_r")));
    for replay in [with_same_id, with_new_id] {
        assert_eq!(replay.replay_of().as_ref(), Some(&id));
        assert!(replay.is_signed_with(&secret));
    }

    // One from before the first run, with a secret and a token as an editor saves them.
    let write = |name, text: &str| {
        fs::write(laptop.home.path().join(name), format!("\u{feff}{text}\r\n")).unwrap();
    };
    write("secret", APP_SECRET);
    write("token", &laptop.token);
    let oldest = server.feed("").await["messages"][0]["id"].clone();
    let mut resend = laptop.command(&["--resend", oldest.as_str().unwrap()]);
    resend.args(["--secret-file=secret", "--token-file=token"]);
    resend.env_remove("HOOKLEDGER_TOKEN");
    Finished::run(resend).await.success();
    assert_eq!(oldest, app.all()[4].id());
    assert!(app.all()[4].is_signed_with(APP_SECRET));
}

#[tokio::test]
async fn a_kill_and_an_outage_of_the_server_lose_nothing() {
    let server = App::start().await;
    let app = Receiver::start(async |request: Received| {
        if request.number == 1 {
            std::future::pending::<()>().await;
        }
    })
    .await;
    let admin_port = server.server().admin.rsplit(':').next().unwrap();
    let network = Proxy::start(admin_port.parse().unwrap()).await.unwrap();
    let mut laptop = Laptop::new(&server, &app.url).await;
    laptop.from = format!("http://127.0.0.1:{}/", network.port());
    let first_secret = laptop
        .listen(&["--types=payment.*,order.*"])
        .await
        .secret()
        .await;

    // These three are one page, and the kill comes in the middle of it.
    server
        .deliver(["pi_1", "pi_2", "pi_3"].map(|id| paid(id, 100)))
        .await;
    let same_filter = ["--types=order.*, payment.*"];
    let listener = laptop.listen(&same_filter).await;
    app.wait_for(2).await;
    drop(listener);
    let listener = laptop.listen(&same_filter).await;
    listener.wait_for("pi_3").await;
    assert_eq!(listener.secret().await, first_secret);

    network.cut();
    listener.wait_for("Waiting for the server").await;
    server.deliver([paid("pi_4", 100)]).await;
    network.restore();
    listener.wait_for("pi_4").await;
    assert_eq!(
        payments(&app.all()),
        ["pi_1", "pi_2", "pi_2", "pi_3", "pi_4"]
    );
}

#[tokio::test]
async fn it_waits_for_an_app_that_is_down() {
    let server = App::start().await;
    // A port that is taken, and refuses connections until it listens.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let laptop = Laptop::new(&server, &socket.local_addr().unwrap().to_string()).await;
    let listener = laptop.listen(&["--types=payment.*"]).await;

    server.deliver([paid("pi_1", 100)]).await;
    listener.wait_for("Waiting for your app").await;
    let app = axum::Router::new().fallback(async || StatusCode::NO_CONTENT);
    tokio::spawn(axum::serve(socket.listen(8).unwrap(), app).into_future());

    assert!(listener.wait_for("pi_1").await.contains(" 204 "));
}

#[tokio::test]
async fn a_refused_message_lets_the_next_one_go_and_is_kept_until_it_is_accepted() {
    let server = App::start().await;
    let has_bug = Arc::new(AtomicBool::new(true));
    let bug = has_bug.clone();
    let app = Receiver::start(move |request: Received| {
        let fails = bug.load(SeqCst) && request.json()["type"] == "payment.captured";
        std::future::ready(match fails {
            true => (StatusCode::INTERNAL_SERVER_ERROR, "no\n\u{1b}[2Jorder"),
            false => (StatusCode::OK, ""),
        })
    })
    .await;
    let laptop = Laptop::new(&server, &app.url).await;
    let mut listener = laptop.listen(&["--types=payment.*"]).await;

    server
        .deliver([paid("pi_1", 100), refunded("pi_1", "re_1", 10)])
        .await;
    listener.wait_for("payment.refunded").await;
    let line = listener.wait_for(" failed ").await;
    assert!(
        line.ends_with(r"Server Error: no\n\u{1b}[2Jorder"),
        "{line}"
    );
    assert_eq!(app.all().len(), 4);
    kill(Pid::from_raw(listener.child.id() as i32), Signal::SIGINT).unwrap();
    listener.wait_for("Failed:  1.").await;
    assert!(listener.child.wait().unwrap().success());

    let resend_failed = ["--types=payment.*", "--resend-failed"];
    assert_eq!(laptop.run(&resend_failed).await.code, 1);
    let listener = laptop.listen(&["--types=payment.*"]).await;
    listener.wait_for("Failed:  1.").await;
    has_bug.store(false, SeqCst);
    laptop.run(&resend_failed).await.success();
    assert_eq!(app.all()[5].replay_of(), Some(app.all()[0].id()));

    let none_left = laptop.run(&resend_failed).await.success();
    assert!(none_left.stderr.contains("No message"), "{none_left:?}");
    assert_eq!(app.all().len(), 6);
}

#[tokio::test]
async fn live_messages_come_only_on_request() {
    let server = App::start().await;
    server
        .deliver([paid("pi_live", 100), paid("pi_test", 100)])
        .await;
    let make_live = "UPDATE hookledger.messages SET mode = 'live' WHERE payment_id = 'pi_live'";
    server.db.execute(make_live).await;
    let app = Receiver::accepting().await;
    let laptop = Laptop::new(&server, &app.url).await;

    let options = ["--types=payment.*", "--start=oldest", "--modes=live"];
    laptop.listen(&options[..2]).await.wait_for("pi_test").await;
    laptop.listen(&options).await.wait_for("pi_live").await;

    assert_eq!(payments(&app.all()), ["pi_test", "pi_live"]);
}

#[tokio::test]
async fn it_says_why_it_cannot_go_on() {
    let server = App::start().await;
    let app = Receiver::accepting().await;
    let mut laptop = Laptop::new(&server, &app.url).await;
    let assert_ends = |ended: Finished, code: i32, cause: &str| {
        assert!(
            ended.code == code && ended.stderr.contains(cause),
            "{ended:?}"
        );
    };

    drop(laptop.listen(&[]).await);
    server.deliver([paid("pi_1", 100)]).await;
    let pruned = server.feed("").await["messages"][0]["id"].clone();
    server.configure("retention.bodies = '1ms'");
    assert_eq!(server.json(&["prune"]).await["messages_removed"], 2);
    assert_ends(laptop.run(&[]).await, 1, "retention has removed");
    let resend = ["--resend", pruned.as_str().unwrap()];
    assert_ends(laptop.run(&resend).await, 1, "is not in the feed");
    drop(laptop.listen(&["--start=now"]).await);

    assert_ends(laptop.run(&["--types=refunds"]).await, 2, "\"refunds\"");
    assert_ends(laptop.run(&["--resend=42"]).await, 2, "msg_");
    assert_ends(laptop.run(&["--new-id"]).await, 2, "--resend");
    let mut without_token = laptop.command(&[]);
    without_token.env_remove("HOOKLEDGER_TOKEN");
    assert_ends(Finished::run(without_token).await, 2, "HOOKLEDGER_TOKEN");
    let as_file_name = laptop.run(&["--token-file", &laptop.token]).await;
    assert!(
        !as_file_name.stderr.contains(&laptop.token),
        "{as_file_name:?}"
    );

    laptop.token = "not-a-token-of-this-server".into();
    assert_ends(laptop.run(&[]).await, 1, "401");
    laptop.from = server.server().public.clone();
    assert_ends(laptop.run(&[]).await, 1, "admin port");
    assert!(app.all().is_empty());
}
