//! A real nginx, to stand in front of the service or of an app.

use std::fs::File;
use std::process::{Child, Command};
use std::sync::Mutex;

use tempfile::TempDir;

use super::eventually;

/// A running nginx, killed on drop. `HOOKLEDGER_NGINX` names the program.
pub struct Nginx {
    child: Mutex<Child>,
    folder: TempDir,
    /// On 127.0.0.1.
    pub port: u16,
}

impl Nginx {
    /// `server` is what goes into the `server` block, apart from `listen`.
    pub async fn http(server: &str) -> Self {
        Self::start("", server).await
    }

    /// `server` must name `ssl_certificate` and `ssl_certificate_key`, by absolute paths.
    pub async fn https(server: &str) -> Self {
        Self::start("ssl", server).await
    }

    async fn start(listen_options: &str, server: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let port = free_port();
        let settings = settings(&format!(
            "listen 127.0.0.1:{port} {listen_options};\n{server}"
        ));
        std::fs::write(folder.path().join("nginx.conf"), settings).unwrap();

        let program = std::env::var("HOOKLEDGER_NGINX").unwrap_or("nginx".into());
        let log = File::create(folder.path().join("error.log")).unwrap();
        let child = Command::new(program)
            .arg("-p")
            .arg(folder.path())
            .args(["-c", "nginx.conf"])
            .stderr(log)
            .spawn()
            .expect("nginx, on the PATH or in HOOKLEDGER_NGINX");

        let nginx = Self {
            child: Mutex::new(child),
            folder,
            port,
        };
        eventually("nginx to listen", || async {
            nginx.listens().then_some(())
        })
        .await;
        nginx
    }

    /// nginx writes its process ID once it has bound its port. A connection would prove less,
    /// since another test may have taken the port.
    fn listens(&self) -> bool {
        let exit = self.child.lock().unwrap().try_wait().unwrap();
        assert!(exit.is_none(), "nginx ended at its start");
        self.folder.path().join("nginx.pid").exists()
    }

    /// Its error log, which also tells of refused handshakes.
    pub fn log(&self) -> String {
        std::fs::read_to_string(self.folder.path().join("error.log")).unwrap()
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let child = self
            .child
            .get_mut()
            .unwrap_or_else(|lock| lock.into_inner());
        _ = child.kill();
        _ = child.wait();
        if std::thread::panicking() {
            eprintln!("nginx's log:\n{}", self.log());
        }
    }
}

fn free_port() -> u16 {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap().port()
}

/// With no master process there is one process, so a kill leaves no worker behind. Every path is
/// in the test's folder, since the package is not installed.
fn settings(server: &str) -> String {
    format!(
        "daemon off;
         master_process off;
         pid nginx.pid;
         error_log stderr info;
         events {{}}
         http {{
             access_log off;
             client_body_temp_path body;
             proxy_temp_path proxy;
             fastcgi_temp_path fastcgi;
             scgi_temp_path scgi;
             uwsgi_temp_path uwsgi;
             server {{
                 {server}
             }}
         }}"
    )
}
