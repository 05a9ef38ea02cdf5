//! Two replicas of one app, which a test can kill while it sends them requests.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::{App, Server, eventually};

pub struct Replicas<'a> {
    pub app: &'a App,
    servers: [RefCell<Rc<Server>>; 2],
    turn: Cell<usize>,
}

impl<'a> Replicas<'a> {
    pub async fn start(app: &'a App) -> Self {
        let servers = [app.replica(&[]).await, app.replica(&[]).await];
        Self {
            app,
            servers: servers.map(|server| RefCell::new(Rc::new(server))),
            turn: Cell::new(0),
        }
    }

    /// Like a load balancer that does not know which replica is dead.
    fn next(&self) -> Rc<Server> {
        self.turn.set(self.turn.get() + 1);
        self.servers[self.turn.get() % 2].borrow().clone()
    }

    pub async fn kill_and_restart(&self, number: usize) {
        let server = &self.servers[number % 2];
        server.borrow().kill();
        let restarted = self.app.replica(&[]).await;
        server.replace(Rc::new(restarted));
    }

    /// The body of the first 200. Until then the request is sent again.
    pub async fn ask(&self, build: impl Fn(&Server) -> reqwest::RequestBuilder) -> bytes::Bytes {
        eventually("a replica's answer", || async {
            let answer = build(&self.next()).send().await.ok()?;
            assert!(matches!(answer.status().as_u16(), 200 | 503), "{answer:?}");
            answer.error_for_status().ok()?.bytes().await.ok()
        })
        .await
    }
}
