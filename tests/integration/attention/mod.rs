//! What `status` shows opens and resolves as `attention.*` messages.

mod amounts;
mod pacing;
mod readers;
mod replicas;

use crate::support::App;
use crate::support::attention::CHECK_OFTEN;
use crate::support::receiver::Receiver;

/// A service that checks often, and tells the destination `ops`.
async fn alerting(more: &str) -> (App, Receiver) {
    let ops = Receiver::accepting().await;
    let app = App::with(&settings(&ops, more)).await;
    (app, ops)
}

fn settings(ops: &Receiver, more: &str) -> String {
    format!("{CHECK_OFTEN}{more}\n{}", ops.for_alerts("ops", ""))
}

/// Posts an event that cannot be read, and returns the number of its dead letter.
async fn dead_letter(app: &App) -> String {
    let body = format!("not JSON {}", crate::support::unique_number());
    app.flood([body]).await;
    let newest = "SELECT max(inbox_id) FROM hookledger.dead_letters";
    app.db.rows(newest).await[0].to_string()
}

async fn discard(app: &App, event: &str) {
    let discard = ["events", "discard", event, "--reason=a test", "--yes"];
    app.cli(&discard).await.success();
}
