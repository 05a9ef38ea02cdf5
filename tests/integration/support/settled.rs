//! A simulated period at one provider, with a service that follows its money.

use std::process::{Command, Stdio};

use futures_util::{StreamExt, stream};
use hookledger::testkit::provider::settlement::{Books, Period, StatementFormat};
use hookledger::testkit::provider::{Dialect, Webhook};
use serde_json::{Value, json};

use super::dialects::{settings_for_any_story, signed};
use super::provider::Provider;
use super::{App, Finished, now};

pub const DAY: i64 = 86_400;
const WEEK: i64 = 7 * DAY;

/// So many days up to noon of a recent Wednesday, so that a seed always meets the same weekdays.
pub fn recent_period(seed: u64, days: i64, payments: u32) -> Period {
    // Unix time begins on a Thursday.
    let end = now() / WEEK * WEEK - DAY / 2;
    let start = end - DAY / 2 - days * DAY;
    Period::new(seed, start, end, payments)
}

/// The endpoint is called `other`.
pub struct SettledShop {
    pub app: App,
    pub provider: Provider,
    pub dialect: Dialect,
    /// As they stand at the provider.
    pub books: Books,
}

impl SettledShop {
    /// The provider knows the whole period, and the service nothing yet.
    pub async fn start(dialect: Dialect, period: &Period) -> Self {
        Self::start_at(dialect, period, period.end, "").await
    }

    /// The provider knows the period up to `at`. `changes` are further keys of the endpoint.
    pub async fn start_at(dialect: Dialect, period: &Period, at: i64, changes: &str) -> Self {
        let provider = Provider::start().await;
        let books = dialect.settle(period).unwrap().at(at);
        provider.api.record_books(&books, dialect);

        let app = App::of(dialect, &Self::settings(&provider, dialect, changes)).await;
        Self {
            app,
            provider,
            dialect,
            books,
        }
    }

    /// The endpoint's keys, with `settlement = true` if it has an API.
    pub fn settings(provider: &Provider, dialect: Dialect, changes: &str) -> String {
        let changes = format!("{}\n{changes}", settings_for_any_story(dialect));
        let reads = "settlement = true, monthly_reads = 10000000, rate =";
        provider.api_of(dialect, &changes).replace("rate =", reads)
    }

    /// The service has had all webhooks and all lines, and no statement.
    pub async fn synced(dialect: Dialect, period: &Period) -> Self {
        let shop = Self::start(dialect, period).await;
        shop.send_all_webhooks().await;
        shop.sync().await;
        shop.wait_until_quiet().await;
        shop
    }

    /// Moves the provider's time on. Returns the webhooks since then.
    pub fn move_to(&mut self, at: i64) -> Vec<Webhook> {
        let earlier = self.books.now();
        self.books = self.books.at(at);
        self.provider.api.record_books(&self.books, self.dialect);
        self.dialect.webhooks_after(&self.books, earlier).collect()
    }

    pub async fn send_all_webhooks(&self) {
        self.send(self.dialect.webhooks_after(&self.books, i64::MIN))
            .await;
    }

    /// Returns once they are booked.
    pub async fn send(&self, webhooks: impl IntoIterator<Item = Webhook>) {
        self.post(webhooks).await;
        self.app.settle_lookups().await;
    }

    /// Returns once they are answered. As a provider does, it sends one again after a 503.
    pub async fn post(&self, webhooks: impl IntoIterator<Item = Webhook>) {
        let post_one = async |webhook: Webhook| {
            for _ in 0..10 {
                let mut request = self.app.request(signed(self.dialect, &webhook));
                if self.dialect.test_setup().needs_basic_auth {
                    request = request.basic_auth("adyen", Some("pass word"));
                }
                match request.send().await.unwrap().status().as_u16() {
                    200..300 => return,
                    status => assert_eq!(status, 503),
                }
            }
            panic!("{} was never taken", webhook.id);
        };
        stream::iter(webhooks)
            .for_each_concurrent(32, post_one)
            .await;
    }

    /// `settlement sync` from the period's start, as a command line.
    pub fn sync_command(&self) -> Command {
        let since = format!("--since={}", self.books.period().start);
        self.app
            .command(&["settlement", "sync", "--endpoint=other", &since, "--json"])
    }

    /// Returns the summary of the first account. The sync may find mismatches, and must not fail.
    pub async fn sync(&self) -> Value {
        let finished = Finished::run(self.sync_command()).await;
        assert!(!finished.stderr.contains("is not synced"), "{finished:#?}");
        assert!(finished.code <= 1, "{finished:#?}");
        finished.json()[0].clone()
    }

    pub async fn kill_and_restart(&mut self) {
        self.app.server().kill();
        // Or the look-ups that it had begun would wait a minute for their leases to end.
        let end_leases = "UPDATE hookledger.lookups SET due_at = now() WHERE lease IS NOT NULL";
        self.app.db.execute(end_leases).await;
        self.app.serve(&[]).await;
    }

    /// Kills a sync or an import in the middle of a commit. `kill_point` is a trigger's.
    pub async fn kill_at(&self, mut command: Command, kill_point: &str) {
        let gate = self.app.db.shut_gate(kill_point).await;
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let mut reading = command.spawn().unwrap();

        gate.reached().await;
        reading.kill().unwrap();
        reading.wait().unwrap();
        gate.open().await;
        self.app.db.execute("DROP FUNCTION gate CASCADE").await;
    }

    /// Imports a statement of each bank account, from the start until the books' time.
    pub async fn import_statements(&self, format: StatementFormat) {
        for statement in self.books.statements() {
            let name = statement.currency.to_lowercase();
            let file = format!("{name}.{}", format.extension());
            self.app.write(&file, statement.write(format));
            let import = ["bank", "import", &file, "--bank-account", &name, "--yes"];
            let finished = self.app.cli(&import).await;
            assert!(finished.code <= 1, "{finished:#?}");
        }
    }

    /// Waits until nothing is left to book, look up, check or match.
    pub async fn wait_until_quiet(&self) {
        let due = "(SELECT FROM hookledger.settlement_work WHERE waits_for IS NULL) due";
        let work = format!("queue FULL JOIN hookledger.lookups ON false FULL JOIN {due} ON false");
        self.app.db.wait_for_count(&work, 0).await;
    }

    /// `[ledger account, currency, balance]` of each balance that is not 0.
    pub async fn balances(&self) -> Value {
        self.balances_of("ledger_account").await
    }

    async fn balances_of(&self, account: &str) -> Value {
        let select = format!(
            "SELECT ({account}) COLLATE \"C\", currency, sum(balance)::bigint FROM hookledger.journal_balances
             GROUP BY 1, 2 HAVING sum(balance) <> 0 ORDER BY 1, 2"
        );
        self.app.db.rows(&select).await
    }

    /// `[kind, ID, difference]` of each open mismatch.
    pub async fn mismatches(&self) -> Value {
        let select = "SELECT kind, payment_id, theirs -> 'difference' FROM hookledger.mismatches
            WHERE resolved_at IS NULL ORDER BY 1, 2";
        self.app.db.rows(select).await
    }

    /// Every account and every payout is as the provider knows it to be, and nothing is in doubt.
    pub async fn assert_true(&self) {
        assert_eq!(self.mismatches().await, json!([]));
        assert_eq!(self.balances().await, json!(self.books.truth().rows()));
        self.assert_true_payouts().await;
    }

    /// The same for a service that has had no statement, so that deposits are still in transit.
    pub async fn assert_true_up_to_the_bank(&self) {
        let mut truth = self.books.truth();
        for currency in self.books.currencies() {
            let deposited = truth.balances.remove(&("bank", currency)).unwrap_or(0);
            *truth.balances.entry(("in_transit", currency)).or_default() += deposited;
        }
        truth.balances.retain(|_, balance| *balance != 0);

        assert_eq!(self.mismatches().await, json!([]));
        assert_eq!(self.balances().await, json!(truth.rows()));
        self.assert_true_payouts().await;
    }

    async fn assert_true_payouts(&self) {
        let mut payouts = self.books.truth().payouts;
        payouts.sort_by(|one, other| one.id.cmp(&other.id));
        let rows: Vec<Value> = payouts
            .iter()
            .map(|of| json!([of.id, of.status.as_str(), of.currency, of.amount]))
            .collect();

        let select =
            "SELECT payout_id, status, currency, amount FROM hookledger.payouts ORDER BY 1";
        assert_eq!(self.app.db.rows(select).await, json!(rows));
    }

    /// The number of events, transfers, messages and mismatches that there have ever been.
    pub async fn row_counts(&self) -> Vec<i64> {
        let mut counts = Vec::new();
        for table in [
            "events",
            "ledger_transfers",
            "settlement_transfers",
            "outbox",
            "mismatches",
        ] {
            counts.push(self.app.db.count(table).await);
        }
        counts
    }
}
