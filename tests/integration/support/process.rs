use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use super::eventually;

/// A running `hookledger serve`, killed on drop.
pub struct Server {
    child: Mutex<Child>,
    log: Arc<Mutex<String>>,
    /// Both as `host:port`.
    pub public: String,
    pub admin: String,
}

impl Server {
    pub async fn start(mut command: Command) -> Self {
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let (log, stderr) = (
            Arc::new(Mutex::new(String::new())),
            child.stderr.take().unwrap(),
        );
        let sink = log.clone();
        std::thread::spawn(move || {
            for line in BufReader::new(stderr).lines().map_while(Result::ok) {
                *sink.lock().unwrap() += &(line + "\n");
            }
        });
        let mut server = Self {
            child: Mutex::new(child),
            log,
            public: String::new(),
            admin: String::new(),
        };
        let listening = server.wait_for_log("\"listening\"").await;
        server.public = listening["listen"].as_str().unwrap().to_owned();
        server.admin = listening["admin"].as_str().unwrap().to_owned();
        server
    }

    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    /// The first log line that holds `text`.
    pub async fn wait_for_log(&self, text: &str) -> Value {
        eventually(text, || async {
            let log = self.log();
            assert!(
                !log.contains("\nerror: ") && !log.starts_with("error: "),
                "the server failed"
            );
            log.lines()
                .find(|line| line.contains(text))
                .map(|line| serde_json::from_str(line).unwrap())
        })
        .await
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.lock().unwrap().id() as i32)
    }

    pub fn signal(&self, signal: Signal) {
        kill(self.pid(), signal).unwrap();
    }

    /// `None` if a signal ended it.
    pub async fn exit_code(&self) -> Option<i32> {
        eventually("the server to exit", || async {
            self.child.lock().unwrap().try_wait().unwrap()
        })
        .await
        .code()
    }

    /// `kill -9`.
    pub fn kill(&self) {
        let mut child = self.child.lock().unwrap();
        _ = child.kill();
        _ = child.wait();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("The server's log:\n{}", self.log());
        }
    }
}

/// A command that has ended.
#[derive(Debug)]
pub struct Finished {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub async fn run(command: Command) -> Self {
        let output = tokio::process::Command::from(command)
            .kill_on_drop(true)
            .output()
            .await
            .unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn success(self) -> Self {
        assert_eq!(self.code, 0, "{self:#?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON: {self:#?}"))
    }
}
