//! Random stories that the first release has booked, among them the corners that it got wrong.

use hookledger::testkit::provider::{Dialect, StoryName, fresh_seed};
use serde_json::{Value, json};

use crate::formats::{contents, view_queries};
use crate::support::first_release::{installed_first, upgrade};
use crate::support::provider::Provider;
use crate::support::{App, THIS_RELEASE};

const STORIES: u32 = 40;

fn settings(provider: &Provider, dialect: Dialect, reference_from: &str) -> String {
    let basic_auth = if matches!(dialect, Dialect::Adyen { .. }) {
        "basic_auth.file = 'basic'"
    } else {
        ""
    };
    provider.api_of(
        dialect,
        &format!("reference_from = '{reference_from}'\n{basic_auth}"),
    )
}

fn order_field(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Paddle => "custom_data.order_id",
        Dialect::Razorpay => "notes.order_id",
        _ => "metadata.order_id",
    }
}

/// Returns the truth of each payment, and the IDs of those that are no corner.
async fn play(app: &App, dialect: Dialect) -> (Vec<Value>, Vec<String>) {
    let seed = fresh_seed();
    let (count, seed_flag) = (format!("--count={STORIES}"), format!("--seed={seed}"));
    let mut flags = vec!["--story=random", &count, &seed_flag, "--shuffle"];
    if matches!(dialect, Dialect::Adyen { .. }) {
        flags.push("--write-report=report.csv");
    }
    let payments = app.play(&flags).await;

    let stories = (0..STORIES).map(|index| dialect.story(StoryName::Random, seed, index).unwrap());
    let ordinary = stories.filter(|story| story.corner.is_none());
    (
        payments,
        ordinary
            .map(|story| dialect.tell(&story).payment_id)
            .collect(),
    )
}

/// All that the app and finance can see of these payments, through the first release's `queries`.
async fn seen(app: &App, queries: &Value, payments: &[String]) -> Vec<Value> {
    let mut seen = Vec::new();
    for view in ["payments", "ledger_transfers", "outbox", "mismatches"] {
        let mut queries = queries
            .as_array()
            .unwrap()
            .iter()
            .map(|query| query.as_str().unwrap());
        let query = queries
            .find(|query| query.ends_with(&format!(".{view}")))
            .unwrap();
        let rows = format!(
            "({query}) v WHERE payment_id = ANY ('{{{}}}')",
            payments.join(",")
        );
        seen.push(
            app.db
                .rows(&format!("SELECT v::text FROM {rows} ORDER BY 1"))
                .await,
        );
    }
    seen
}

async fn opens_whole_and_heals(dialect: Dialect) {
    let provider = Provider::start().await;
    let mut app = installed_first("").await;
    app.serve_as(dialect, &settings(&provider, dialect, order_field(dialect)))
        .await;
    // Only today's test provider knows the corners.
    app.binary = THIS_RELEASE.into();
    let (payments, ordinary) = play(&app, dialect).await;
    let queries = view_queries(&app.db).await;
    let (all_before, ordinary_before) = (
        contents(&app.db, &queries).await,
        seen(&app, &queries, &ordinary).await,
    );

    upgrade(&mut app).await;
    assert_eq!(contents(&app.db, &queries).await, all_before);

    // Its events keep the settings under which they came.
    let changed = match dialect {
        Dialect::Adyen { automatic_capture } => Dialect::Adyen {
            automatic_capture: !automatic_capture,
        },
        same => same,
    };
    app.serve_as(changed, &settings(&provider, dialect, "id"))
        .await;
    app.cli(&["rebuild", "--yes"]).await.success();
    app.settle_lookups().await;
    app.cli(&["audit"]).await.success();
    assert_eq!(seen(&app, &queries, &ordinary).await, ordinary_before);

    // It took Adyen's second attempts for duplicates, and Toss's late cancels name no payment.
    let source = match dialect {
        Dialect::Adyen { .. } => Some("--file=report.csv"),
        Dialect::Toss => Some("--since=7d"),
        _ => None,
    };
    if let Some(source) = source {
        app.cli(&["reconcile", "--endpoint=other", source])
            .await
            .success();
    }
    assert_eq!(app.untrue(&payments).await, []);
    let open = "SELECT kind, ours, theirs FROM hookledger.mismatches WHERE resolved_at IS NULL";
    assert_eq!(app.db.rows(open).await, json!([]));
    assert_eq!(
        app.db
            .rows("SELECT event_type, last_error FROM hookledger.dead_letters")
            .await,
        json!([])
    );
}

#[tokio::test]
#[ignore = "needs HOOKLEDGER_FIRST_RELEASE"]
async fn its_database_opens_whole_and_rebuild_changes_only_what_it_got_wrong() {
    for dialect in Dialect::ALL {
        eprintln!("At {dialect:?}");
        opens_whole_and_heals(dialect).await;
    }
}
