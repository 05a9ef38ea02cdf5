//! The part of a lived-in database that follows money to the bank.

use hookledger::testkit::provider::Dialect;
use hookledger::testkit::provider::settlement::{Period, StatementFormat};
use hookledger::testkit::provider::stripe::ApiVersion;
use serde_json::json;

use super::provider::Provider;
use super::settled::{DAY, SettledShop};
use super::stripe::event;
use super::{ADMIN_TOKEN, App, now};

/// 2025-01-10, which is before all else in that database.
const START: i64 = 1_736_467_200;

impl App {
    /// Two weeks at Stripe, in an account of their own and a month that is closed.
    pub async fn keep_books(mut self) -> Self {
        let dialect = Dialect::Stripe(ApiVersion::default());
        let provider = Provider::start().await;
        let period = Period::plain(9, START, START + 14 * DAY, 6, "USD");
        let books = dialect.settle(&period).unwrap();
        provider.api.record_books(&books, dialect);
        let settings = SettledShop::settings(&provider, dialect, "account = 'books'");
        self.serve_as(dialect, &settings).await;

        let shop = SettledShop {
            app: self,
            provider,
            dialect,
            books,
        };
        shop.send_all_webhooks().await;
        shop.sync().await;
        shop.import_statements(StatementFormat::Camt053).await;
        shop.wait_until_quiet().await;

        let app = shop.app;
        app.confirm_a_match().await;
        app.leave_an_upload().await;
        app.leave_a_check_waiting(dialect).await;
        let close = ["months", "close", "2025-01", "--accept", "--reason=a test"];
        app.cli(&close).await.success();
        app
    }

    async fn confirm_a_match(&self) {
        let select = "SELECT id::text, payout_id FROM hookledger.bank_entries
            WHERE payout_id IS NOT NULL ORDER BY 1";
        let matched = self.db.rows(select).await;
        let [entry, payout] = [0, 1].map(|column| matched[0][column].as_str().unwrap());

        self.cli(&["bank", "unmatch", entry]).await.success();
        self.cli(&["bank", "match", entry, payout]).await.success();
    }

    /// A statement that is previewed, and never confirmed.
    async fn leave_an_upload(&self) {
        let statement = super::bank::january(&[(5, 1000, "RENT")]);
        let route = "api/v1/bank/imports?bank_account=spare&dry_run=true";
        let upload = self
            .http
            .post(format!("http://{}/{route}", self.server().admin));
        let answer = upload.bearer_auth(ADMIN_TOKEN).body(statement).send().await;
        assert_eq!(answer.unwrap().status(), 200);
    }

    /// A payout that is newer than the last sync, so that its line may be yet to come.
    async fn leave_a_check_waiting(&self, dialect: Dialect) {
        let payout = json!({
            "id": "po_new", "object": "payout", "status": "pending", "currency": "usd",
            "amount": 100, "created": now(), "arrival_date": now(), "automatic": false,
        });
        let created = event("payout.created", payout);
        assert_eq!(self.post_as(dialect, "evt_po_new", created).await, 200);

        let waiting = "settlement_work WHERE entity_id = 'po_new' AND waits_for IS NOT NULL";
        self.db.wait_for_count(waiting, 1).await;
        self.db
            .wait_for_count("settlement_work WHERE waits_for IS NULL", 0)
            .await;
    }
}
