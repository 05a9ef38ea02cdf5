//! The API and the console, and what a viewer is not shown.

use reqwest::Response;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::{entry_of, in_bank, matches, settling_app};
use crate::support::bank::{january, payout};
use crate::support::console::{Console, Preview, assert_says, location};
use crate::support::{ADMIN_TOKEN, App};

fn statement() -> String {
    january(&[
        (5, 1000, "STRIPE"),
        (6, 1999, "STRIPE SHORT"),
        (7, -987_654, "SALARY ADA"),
    ])
}

async fn app_with_payouts() -> App {
    let app = settling_app("").await;
    app.pay_out([payout("po_a", 1000, 5), payout("po_b", 2000, 5)])
        .await;
    app
}

async fn upload(console: &Console<'_>, csrf: &str, content: &str) -> Response {
    let part = |disposition: &str, value: &str| {
        format!("--edge\r\nContent-Disposition: form-data; {disposition}\r\n\r\n{value}\r\n")
    };
    let body = [
        part(r#"name="csrf""#, csrf),
        part(r#"name="bank_account""#, "main"),
        part(r#"name="file"; filename="january.sta""#, content),
        "--edge--\r\n".to_owned(),
    ];
    let request = console.request("POST", "/bank/imports").body(body.concat());
    let request = request.header("content-type", "multipart/form-data; boundary=edge");
    request.send().await.unwrap()
}

async fn post_file(app: &App, query: &str, content: String) -> (u16, Value) {
    let url = format!("http://{}/api/v1/bank/imports?{query}", app.server().admin);
    let request = app.http.post(url).bearer_auth(ADMIN_TOKEN).body(content);
    let answer = request.send().await.unwrap();
    (answer.status().as_u16(), answer.json().await.unwrap())
}

#[tokio::test]
async fn finance_uploads_a_statement_confirms_a_suggestion_and_an_admin_takes_it_back() {
    let app = app_with_payouts().await;
    let console = Console::with_token(&app, &app.token("operator").await).await;
    let csrf = console.csrf().await;

    assert_eq!(upload(&console, "guess", &statement()).await.status(), 403);
    let unreadable = upload(&console, &csrf, "%PDF-1.7").await;
    assert_eq!(unreadable.status(), 400);
    assert_says(&unreadable.text().await.unwrap(), "january.sta: ");
    assert_eq!(app.db.count("bank_imports").await, 0);

    let path = location(&upload(&console, &csrf, &statement()).await).unwrap();
    let page = console.page(&path).await;
    assert_says(
        &page,
        "Import january.sta (main): 3 new bank entries, 1 match made",
    );
    assert_eq!(app.db.count("bank_entries").await, 0);
    let preview = Preview { path, page };
    for _ in 0..2 {
        assert_says(&console.confirm(&preview, "January").await, "Done");
    }
    assert_eq!(app.db.count("bank_uploaded_entries").await, 0);

    let preview = console.press("/bank/suggestions", "Match").await;
    assert_says(&preview.page, "deposit $19.99");
    console.confirm(&preview, "the bank's fee").await;
    assert_eq!(in_bank(&app).await, 2999);
    assert!(!console.page("/bank/imports").await.contains("Take back"));

    let salary = entry_of(&app, -987_654).await;
    let by_hand = [
        ("csrf", &*csrf),
        ("entry", &salary),
        ("payout_id", " po_a "),
    ];
    let page = console
        .follow(console.post("/bank/suggestions", &by_hand).await)
        .await;
    assert_says(
        &page,
        &format!("Match bank entry {salary} with po_a: 1 match made"),
    );

    let admin = Console::log_in(&app).await;
    let preview = admin.press("/bank/imports", "Take back").await;
    admin.confirm(&preview, "wrong account").await;
    assert_eq!(in_bank(&app).await, 0);
    assert_eq!(
        app.recorded("action", "reason IS NOT NULL").await,
        json!(["import_statement", "match_entry", "take_back_import"])
    );
}

#[tokio::test]
async fn a_previewed_import_is_not_done_once_it_would_book_something_else() {
    let app = app_with_payouts().await;
    let (_, shown) = post_file(&app, "bank_account=main&dry_run=true", statement()).await;
    assert_eq!(shown["totals"], json!({"deposit": {"USD": 1000}}));

    app.deliver([payout("po_c", 1999, 6)]).await;
    let confirm = format!("previews/{}/confirm", shown["preview"].as_str().unwrap());
    let (status, _) = app.call(ADMIN_TOKEN, "POST", &confirm, &Value::Null).await;

    assert_eq!(status, 409);
    assert_eq!(app.db.count("bank_entries").await, 0);
    assert_eq!(
        post_file(&app, "bank_account=main", statement()).await.0,
        200
    );
    assert_eq!(
        matches(&app).await,
        json!([["po_a", 1000, "amount"], ["po_c", 1999, "amount"]])
    );
}

#[tokio::test]
async fn a_file_past_the_limit_is_refused_before_it_is_sent() {
    let app = App::start().await;
    let console = Console::log_in(&app).await;

    for path in ["/api/v1/bank/imports?bank_account=main", "/bank/imports"] {
        let mut socket = tokio::net::TcpStream::connect(&app.server().admin)
            .await
            .unwrap();
        let head = format!(
            "POST {path} HTTP/1.1\r\nhost: test\r\nauthorization: Bearer {ADMIN_TOKEN}\r\n\
             cookie: {}\r\ncontent-length: 300000000\r\n\r\n",
            console.cookie
        );
        socket.write_all(head.as_bytes()).await.unwrap();
        let mut answer = String::new();
        socket.read_to_string(&mut answer).await.unwrap();
        assert!(answer.contains("the file is over 256 MiB"), "{answer}");
    }
}

#[tokio::test]
async fn a_viewer_sees_only_the_entries_that_match_a_payout() {
    let app = app_with_payouts().await;
    let broken = statement().replace("D9876,54", "D9876,55");
    assert_eq!(post_file(&app, "bank_account=main", broken).await.0, 400);
    assert_eq!(
        post_file(&app, "bank_account=main", statement()).await.0,
        200
    );
    let viewer = app.token("viewer").await;

    let (_, all) = app.read(ADMIN_TOKEN, "bank").await;
    assert_eq!(all["items"].as_array().unwrap().len(), 3);
    let (_, own) = app.read(&viewer, "bank").await;
    assert_eq!(own["items"], json!([all["items"][2]]));
    assert_eq!(
        app.read(&viewer, "bank?unmatched=true").await.1["items"],
        json!([])
    );
    assert_eq!(app.read(&viewer, "bank/suggestions").await.0, 403);

    let console = Console::with_token(&app, &viewer).await;
    let mut seen = String::new();
    for path in [
        "/",
        "/bank",
        "/bank?import=2",
        "/bank/imports",
        "/bank/suggestions",
        "/mismatches",
        "/mismatches/1",
        "/actions",
        "/search?q=po_b",
    ] {
        seen += &console.page(path).await;
    }
    assert!(seen.contains("$10.00") && seen.contains("deposit missing"));
    // A time can have these digits as its seconds.
    let seen = seen.replace(":19.99", "");
    for kept_back in ["SALARY", "9,876", "9876", "SHORT", "19.99", "type=\"file\""] {
        assert!(!seen.contains(kept_back), "{kept_back}");
    }
}
