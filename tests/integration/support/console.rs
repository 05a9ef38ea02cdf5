//! Uses the console as a browser does.

use reqwest::Response;

use super::{ADMIN_TOKEN, App, Server};

/// Somebody who is logged in to the console.
#[derive(Clone)]
pub struct Console<'a> {
    app: &'a App,
    /// The admin port, as `host:port`.
    address: String,
    pub cookie: String,
}

/// An action's preview, with its form.
pub struct Preview {
    pub path: String,
    pub page: String,
}

impl<'a> Console<'a> {
    pub async fn log_in(app: &'a App) -> Self {
        Self::with_token(app, ADMIN_TOKEN).await
    }

    pub async fn with_token(app: &'a App, token: &str) -> Self {
        let form = [("token", token), ("name", "Ada")];
        let answer = Self::with_cookie(app, "").post("/login", &form).await;
        Self::with_cookie(app, &cookie(&answer, "hookledger_session").unwrap())
    }

    pub fn with_cookie(app: &'a App, cookie: &str) -> Self {
        Self {
            app,
            address: app.server().admin.clone(),
            cookie: cookie.to_owned(),
        }
    }

    /// The same browser, sent to another replica.
    pub fn at(&self, replica: &Server) -> Self {
        Self {
            address: replica.admin.clone(),
            ..self.clone()
        }
    }

    pub fn request(&self, method: &str, path: &str) -> reqwest::RequestBuilder {
        let url = format!("http://{}{path}", self.address);
        let request = self.app.http.request(method.parse().unwrap(), url);
        request.header("cookie", &self.cookie)
    }

    pub fn form(&self, path: &str, fields: &[(&str, &str)]) -> reqwest::RequestBuilder {
        self.request("POST", path)
            .header("content-type", "application/x-www-form-urlencoded")
            .body(serde_urlencoded::to_string(fields).unwrap())
    }

    pub async fn post(&self, path: &str, fields: &[(&str, &str)]) -> Response {
        self.form(path, fields).send().await.unwrap()
    }

    /// Does not follow a redirect.
    pub async fn get(&self, path: &str) -> Response {
        self.request("GET", path).send().await.unwrap()
    }

    /// Follows redirects.
    pub async fn page(&self, path: &str) -> String {
        self.follow(self.get(path).await).await
    }

    /// The page to which an answer leads.
    pub async fn follow(&self, mut answer: Response) -> String {
        while let Some(next) = location(&answer) {
            answer = self.get(&next).await;
        }
        answer.text().await.unwrap()
    }

    pub async fn is_logged_in(&self) -> bool {
        self.get("/actions").await.status() == 200
    }

    /// What each form of this session carries.
    pub async fn csrf(&self) -> String {
        field(&self.page("/actions").await, "csrf")
    }

    /// Presses the first button with this label on a page.
    pub async fn click(&self, path: &str, label: &str) -> Response {
        let page = self.page(path).await;
        let Some((before, _)) = page.split_once(&format!(">{label}</button>")) else {
            panic!("{path} has no button {label}: {page}");
        };
        let form = before.rsplit("<form").next().unwrap();
        let [csrf, action, back] = ["csrf", "action", "back"].map(|name| field(form, name));

        let fields = [("csrf", &*csrf), ("action", &action), ("back", &back)];
        self.post("/act", &fields).await
    }

    /// The same, for a button that leads to a preview.
    pub async fn press(&self, path: &str, label: &str) -> Preview {
        let answer = self.click(path, label).await;
        let Some(path) = location(&answer) else {
            panic!("{label} has no preview: {}", answer.text().await.unwrap());
        };
        let page = self.page(&path).await;
        Preview { path, page }
    }

    /// Sends a preview's form, and gives the page that follows.
    pub async fn confirm(&self, preview: &Preview, reason: &str) -> String {
        let csrf = field(&preview.page, "csrf");
        let fields = [("csrf", &*csrf), ("reason", reason)];
        self.follow(self.post(&preview.path, &fields).await).await
    }
}

pub fn location(answer: &Response) -> Option<String> {
    let value = answer.headers().get("location")?;
    Some(value.to_str().unwrap().to_owned())
}

/// The whole `Set-Cookie` header with this name.
pub fn set_cookie(answer: &Response, name: &str) -> Option<String> {
    let headers = answer.headers().get_all("set-cookie");
    let mut values = headers.iter().map(|value| value.to_str().unwrap());
    values
        .find(|value| value.starts_with(name))
        .map(str::to_owned)
}

/// As a browser would send it back.
pub fn cookie(answer: &Response, name: &str) -> Option<String> {
    Some(set_cookie(answer, name)?.split(';').next()?.to_owned())
}

/// The value of the first input with this name.
pub fn field(html: &str, name: &str) -> String {
    let Some((_, rest)) = html.split_once(&format!(r#"name="{name}" value=""#)) else {
        panic!("there is no field {name}: {html}");
    };
    unescaped(rest.split('"').next().unwrap())
}

/// What a reader sees of a page, with one blank in place of any tags.
pub fn words(html: &str) -> String {
    let between_tags = html
        .split('<')
        .filter_map(|part| Some(part.split_once('>')?.1));
    let words: Vec<_> = between_tags.flat_map(str::split_whitespace).collect();
    unescaped(&words.join(" "))
}

fn unescaped(html: &str) -> String {
    html.replace("&quot;", "\"")
        .replace("&lt;", "<")
        .replace("&gt;", ">")
        .replace("&amp;", "&")
}

#[track_caller]
pub fn assert_says(html: &str, expected: &str) {
    let words = words(html);
    assert!(words.contains(expected), "{expected:?} is not in: {words}");
}
