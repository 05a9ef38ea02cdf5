//! Random stories that the first release has booked, among them the corners that it got wrong.

use hookledger::testkit::provider::{Dialect, StoryName};
use serde_json::{Value, json};

use crate::formats::{contents, view_queries};
use crate::support::dialects::{settings_for_any_story, write_report_flags};
use crate::support::first_release::{installed_first, upgrade};
use crate::support::provider::Provider;
use crate::support::{App, THIS_RELEASE, now};

const STORIES: u32 = 40;
const SEED: u64 = 1;
/// No later provider belongs here.
const FIRST_RELEASES_PROVIDERS: [&str; 8] = [
    "stripe", "toss", "portone", "adyen", "paypal", "square", "razorpay", "paddle",
];

fn settings(provider: &Provider, dialect: Dialect, reference_from: &str) -> String {
    let basic_auth = settings_for_any_story(dialect);
    provider.api_of(
        dialect,
        &format!("reference_from = '{reference_from}'\n{basic_auth}"),
    )
}

/// Returns the truth of each payment, and the IDs of those that are no corner.
async fn play(app: &App, dialect: Dialect) -> (Vec<Value>, Vec<String>) {
    let count = format!("--count={STORIES}");
    let flags = [
        &["--story=random", &count, "--shuffle"],
        write_report_flags(dialect),
    ]
    .concat();
    let ends_at = now();
    let payments = app.play_seed(SEED, ends_at, &flags).await;

    // Some IDs hold the story's time.
    let stories = (0..STORIES)
        .map(|index| dialect.story(StoryName::Random, SEED, index).unwrap())
        .map(|story| story.ending_at(ends_at));
    let ordinary = stories.filter(|story| story.edge_case.is_none());
    (
        payments,
        ordinary
            .map(|story| dialect.render(&story).payment_id)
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
        // A payment that gains its links gets a new revision.
        let query = query.replace(", revision, updated_at", "");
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
    let order_field = dialect.test_setup().reference_from;
    app.serve_as(dialect, &settings(&provider, dialect, order_field))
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
    let changed = Dialect::ALL
        .into_iter()
        .find(|other| other.name() == dialect.name() && *other != dialect)
        .unwrap_or(dialect);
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
        if !FIRST_RELEASES_PROVIDERS.contains(&dialect.name()) {
            continue;
        }
        eprintln!("At {dialect:?}");
        opens_whole_and_heals(dialect).await;
    }
}
