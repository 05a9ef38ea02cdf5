//! Uses the console as a browser does.

use super::{ADMIN_TOKEN, App};

/// Somebody who is logged in to the console.
pub struct Console<'a> {
    app: &'a App,
    cookie: String,
}

impl<'a> Console<'a> {
    pub async fn log_in(app: &'a App) -> Self {
        let mut console = Self {
            app,
            cookie: String::new(),
        };
        let answer = console
            .post("/login", &[("token", ADMIN_TOKEN), ("name", "Ada")])
            .await;
        let cookie = answer.headers()["set-cookie"].to_str().unwrap();
        console.cookie = cookie.split(';').next().unwrap().to_owned();
        console
    }

    fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.app.server().admin)
    }

    pub async fn post(&self, path: &str, form: &[(&str, &str)]) -> reqwest::Response {
        let request = self
            .app
            .http
            .post(self.url(path))
            .header("cookie", &self.cookie)
            .header("content-type", "application/x-www-form-urlencoded")
            .body(serde_urlencoded::to_string(form).unwrap());
        request.send().await.unwrap()
    }

    /// Does not follow a redirect.
    pub async fn get(&self, path: &str) -> reqwest::Response {
        let request = self.app.http.get(self.url(path));
        let request = request.header("cookie", &self.cookie);
        request.send().await.unwrap()
    }

    /// Follows redirects.
    pub async fn page(&self, path: &str) -> String {
        let mut path = path.to_owned();
        loop {
            let answer = self.get(&path).await;
            match answer.headers().get("location") {
                Some(next) => path = next.to_str().unwrap().to_owned(),
                None => return answer.text().await.unwrap(),
            }
        }
    }
}
