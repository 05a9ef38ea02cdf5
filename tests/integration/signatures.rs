//! Which signatures and keys open the door.

use std::collections::HashSet;

use hookledger::testkit::provider::stripe::{SIGNATURE_HEADER, sign};
use serde_json::json;

use crate::support::stripe::paid;
use crate::support::{App, Database, SECRET, now};

async fn answer(app: &App, signature: Option<&str>, body: &str) -> (u16, String) {
    let mut request = app.http.post(app.url("shop")).body(body.to_owned());
    if let Some(signature) = signature {
        request = request.header(SIGNATURE_HEADER, signature);
    }
    let answer = request.send().await.unwrap();
    (answer.status().as_u16(), answer.text().await.unwrap())
}

#[tokio::test]
async fn a_second_signature_blanks_and_a_skewed_clock_are_accepted() {
    let app = App::start().await;
    let body = paid("pi_1", 100).to_string();
    let at = |skew: i64| sign(SECRET, now() + skew, body.as_bytes());
    let second = at(0).replace(",v1=", &format!(",v1={},v1=", "ab".repeat(32)));
    for signature in [second.replace(',', ", "), second, at(-30), at(30)] {
        assert_eq!(
            answer(&app, Some(&signature), &body).await.0,
            200,
            "{signature}"
        );
    }
}

#[tokio::test]
async fn every_refusal_gets_the_same_401_and_stores_nothing_even_for_a_known_event() {
    let app = App::start().await;
    let known = paid("pi_1", 100);
    app.deliver([&known]).await;
    let mut answers = HashSet::new();
    for body in [known.to_string(), paid("pi_2", 100).to_string()] {
        let at = |skew: i64| sign(SECRET, now() + skew, body.as_bytes());
        answers.insert(answer(&app, None, &body).await);
        for signature in [
            String::new(),
            "t=soon,v1=00".into(),
            at(0).replace("v1=", "v0="),
            at(-600),
            at(600),
            sign("whsec_other", now(), body.as_bytes()),
            sign(SECRET, now(), format!("{body}\n").as_bytes()),
        ] {
            answers.insert(answer(&app, Some(&signature), &body).await);
        }
    }
    assert_eq!(
        answers
            .iter()
            .map(|(status, _)| *status)
            .collect::<Vec<_>>(),
        [401],
        "{answers:?}"
    );
    for (table, rows) in [("inbox", 1), ("bodies", 1), ("conflicts", 0)] {
        assert_eq!(app.db.count(table).await, rows, "{table}");
    }
    for cause in ["no_header", "malformed", "stale", "ahead", "no_match"] {
        assert_eq!(
            app.server().wait_for_log(&format!("\"{cause}\"")).await["cause"],
            cause
        );
    }
}

#[tokio::test]
async fn each_key_works_until_its_end_date_and_is_named_in_the_inbox() {
    let keys = "endpoints.shop.secrets = [
        { file = 'new', id = 'new' },
        { file = 'ending', id = 'ending', until = 2999-01-01T00:00:00Z },
        { file = 'ended', id = 'ended', until = 2020-01-01T00:00:00Z },
    ]";
    let mut app = App::stopped(Database::new().await, keys);
    let cases = [("new", 200), ("ending", 200), ("ended", 401)];
    cases
        .iter()
        .for_each(|(key, _)| app.write(key, format!("whsec_{key}")));
    app.serve(&[]).await;
    for (key, status) in cases {
        let body = paid(key, 100).to_string();
        let signature = sign(&format!("whsec_{key}"), now(), body.as_bytes());
        assert_eq!(
            answer(&app, Some(&signature), &body).await.0,
            status,
            "{key}"
        );
    }
    assert_eq!(
        app.db
            .rows("SELECT key_id FROM hookledger.inbox ORDER BY id")
            .await,
        json!(["new", "ending"])
    );
    app.server().wait_for_log("expired_key").await;
}
