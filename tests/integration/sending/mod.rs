//! How a message leaves: headers, TLS, Slack, mail, and samples.

mod email;
mod headers;
mod mistakes;
mod samples;
mod slack;
mod tls;

use serde_json::{Value, json};

use crate::support::stripe::{charge, event, with};
use crate::support::{ADMIN_TOKEN, App, Finished, pg_program};

/// Has the running service send a sample, with the secrets that it holds.
async fn sample_by_api(app: &App, destination: &str) -> Value {
    let request = json!({ "destination": destination });
    let (status, result) = app.call(ADMIN_TOKEN, "POST", "samples", &request).await;
    assert_eq!(status, 200, "{result}");
    result
}

/// A sale of $12.50, with a reference that a customer may have typed.
fn sale(payment: &str, reference: &str) -> Value {
    let typed = json!({
        "metadata": { "order_id": reference },
        "billing_details": { "email": "jo@customer.example" },
    });
    event("charge.succeeded", with(charge(payment, 1250), typed))
}

async fn assert_is_not_logged_or_stored(app: &App, secret: &str) {
    let mut pg_dump = pg_program(&app.db.postgres, "pg_dump");
    pg_dump.arg(app.db.url());
    let dump = Finished::run(pg_dump).await.success().stdout;

    assert!(!dump.contains(secret), "{secret} is in the database");
    assert!(!app.server().log().contains(secret), "{secret} is logged");
}
