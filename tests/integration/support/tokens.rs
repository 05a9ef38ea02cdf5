//! Named tokens, and requests that carry one.

use serde_json::Value;

use super::App;

impl App {
    /// Makes a token that has its role as its name.
    pub async fn token(&self, role: &str) -> String {
        let created = self.json(&["tokens", "create", role, "--role", role]).await;
        created["token"].as_str().unwrap().to_owned()
    }

    /// The status and the JSON of a request to the API.
    pub async fn call(&self, token: &str, method: &str, path: &str, body: &Value) -> (u16, Value) {
        let url = format!("http://{}/api/v1/{path}", self.server().admin);
        let mut request = self.http.request(method.parse().unwrap(), url);
        if !body.is_null() {
            request = request.json(body);
        }
        let answer = request.bearer_auth(token).send().await.unwrap();
        (answer.status().as_u16(), answer.json().await.unwrap())
    }

    pub async fn read(&self, token: &str, path: &str) -> (u16, Value) {
        self.call(token, "GET", path, &Value::Null).await
    }

    /// The columns of the record's entries that meet a condition, oldest first.
    pub async fn recorded(&self, columns: &str, condition: &str) -> Value {
        let select =
            format!("SELECT {columns} FROM hookledger.actions WHERE {condition} ORDER BY id");
        self.db.rows(&select).await
    }
}
