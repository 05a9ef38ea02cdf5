//! Settlement as people and monitoring see it, against the test provider's truth.

mod browser;
mod deposits;
mod fees;
mod mismatches;
mod money;
mod payouts;

use hookledger::testkit::provider::Dialect;
use hookledger::testkit::provider::settlement::{Books, Fault, Period};
use hookledger::testkit::provider::stripe::ApiVersion;
use serde_json::Value;

use crate::support::console::Console;
use crate::support::provider::Provider;
use crate::support::{ADMIN_TOKEN, App, Finished, now};

const DAY_SECONDS: i64 = 86_400;
const SEED: u64 = 7;

/// An app that has had a period's webhooks, and has read its settlement.
struct Shop {
    app: App,
    books: Books,
    provider: Provider,
}

fn stripe() -> Dialect {
    Dialect::Stripe(ApiVersion::default())
}

/// Three weeks in which all happens that Stripe can do.
fn three_weeks(faults: &[Fault]) -> Period {
    let end = now() - 60;
    Period::new(SEED, end - 21 * DAY_SECONDS, end, 40).with_faults(faults)
}

/// The same time, with only payments in dollars and their payouts.
fn plain_weeks(faults: &[Fault]) -> Period {
    let end = now() - 60;
    Period::plain(SEED, end - 21 * DAY_SECONDS, end, 20, "USD").with_faults(faults)
}

impl Shop {
    async fn after(period: &Period) -> Self {
        let books = stripe().settle(period).unwrap();
        let provider = Provider::start().await;
        provider.api.record_books(&books, stripe());
        let app = provider.app("endpoints.shop.api.settlement = true").await;

        let webhooks = stripe().webhooks_of(&books);
        app.flood(webhooks.into_iter().map(|webhook| webhook.body))
            .await;
        let shop = Self {
            app,
            books,
            provider,
        };
        shop.sync().await;
        shop
    }

    /// It fails if it leaves a mismatch, which some tests want.
    async fn sync(&self) -> Finished {
        let since = self.books.period().start.to_string();
        let sync = ["settlement", "sync", "--endpoint=shop", "--since", &since];
        self.app.cli(&sync).await
    }

    async fn api(&self, path: &str) -> Value {
        let (status, answer) = self.app.read(ADMIN_TOKEN, path).await;
        assert_eq!(status, 200, "{path}: {answer}");
        answer
    }

    /// A page of the console, after any redirects.
    async fn page(&self, path: &str) -> String {
        Console::log_in(&self.app).await.page(path).await
    }

    async fn printed(&self, args: &[&str]) -> String {
        self.app.cli(args).await.success().stdout
    }
}

/// As the console writes an amount of cents.
fn dollars(cents: i64) -> String {
    let sign = if cents < 0 { "-" } else { "" };
    let (whole, fraction) = (cents.abs() / 100, cents.abs() % 100);
    match whole {
        ..1000 => format!("{sign}${whole}.{fraction:02}"),
        _ => format!("{sign}${},{:03}.{fraction:02}", whole / 1000, whole % 1000),
    }
}

/// Where the page's first link with this text leads.
#[track_caller]
fn link(page: &str, text: &str) -> String {
    let (_, content) = page.split_once("<main").unwrap();
    let (before, _) = content.split_once(&format!("\">{text}")).expect(content);
    let (_, href) = before.rsplit_once("href=\"").unwrap();
    href.replace("&amp;", "&")
}

fn sum_of(rows: &Value, key: &str) -> i64 {
    let rows = rows.as_array().unwrap();
    rows.iter().map(|row| row[key].as_i64().unwrap()).sum()
}
