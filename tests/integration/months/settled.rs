//! Months of the test provider, with its fees, payouts and currencies.

use std::collections::BTreeMap;

use hookledger::testkit::provider::Dialect;
use hookledger::testkit::provider::settlement::{Fault, Period, StatementFormat};
use hookledger::testkit::provider::stripe::ApiVersion;
use serde_json::json;

use super::{FORMATS, GROUPINGS, export, refusal, rows, run, unix_time, xero_sums};
use crate::support::App;
use crate::support::settled::SettledShop;

const START: &str = "2025-01-10T00:00:00Z";
const END: &str = "2025-02-12T00:00:00Z";
const PAYMENTS: u32 = 60;

/// The service has had all webhooks and lines up to `time`. Its books are in the main currency.
async fn shop_at(time: &str, faults: &[Fault]) -> SettledShop {
    let period = Period::new(7, unix_time(START), unix_time(END), PAYMENTS).with_faults(faults);
    let stripe = Dialect::Stripe(ApiVersion::default());
    let shop = SettledShop::start_at(stripe, &period, unix_time(time), "").await;
    shop.send_all_webhooks().await;
    read_lines(&shop).await;

    let config = std::fs::read_to_string(shop.app.folder.path().join("hookledger.toml")).unwrap();
    let currency = shop.books.currencies()[0];
    let with_books = format!("{config}\n[accounting]\ncurrency = '{currency}'");
    shop.app.write("hookledger.toml", with_books);
    shop
}

pub async fn whole_shop(faults: &[Fault]) -> SettledShop {
    shop_at(END, faults).await
}

async fn read_lines(shop: &SettledShop) {
    shop.sync().await;
    shop.wait_until_quiet().await;
}

pub async fn close_january(app: &App) {
    let close = "months close 2025-01 --accept --reason agreed";
    run(app, close).await.success();
}

/// January in each format and grouping.
async fn all_exports(shop: &SettledShop) -> Vec<(String, String)> {
    let mut exports = Vec::new();
    for format in FORMATS {
        for grouping in GROUPINGS {
            let mut command = format!("journal export --month 2025-01 --format {format}");
            command += &format!(" --by {grouping} -o {format}-{grouping}.export");
            if matches!(format, "xero" | "quickbooks") {
                command += &format!(" --currency {}", shop.books.currencies()[0]);
            }
            run(&shop.app, &command).await.success();
        }
    }

    for entry in shop.app.folder.path().read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|it| it == "export") {
            let text = std::fs::read_to_string(&path).unwrap();
            exports.push((path.display().to_string(), text));
            std::fs::remove_file(path).unwrap();
        }
    }
    exports.sort();
    exports
}

#[tokio::test]
async fn a_closed_month_exports_the_same_after_late_money_new_payouts_discards_and_settings() {
    let mut shop = shop_at("2025-02-01T00:00:01Z", &[Fault::LateRefund]).await;
    close_january(&shop.app).await;
    let at_close = all_exports(&shop).await;
    let without_payout = "journal WHERE period = '2025-01' AND payout_id IS NULL";
    let unpaid_at_close = shop.app.db.count(without_payout).await;

    let later_webhooks = shop.move_to(unix_time(END));
    shop.send(later_webhooks).await;
    read_lines(&shop).await;
    assert!(shop.app.db.count(without_payout).await < unpaid_at_close);
    assert_eq!(all_exports(&shop).await, at_close);

    let shown = shop.app.json(&["months", "show", "2025-01"]).await;
    let named = shown["late_transfers"].as_array().unwrap();
    let refund = named.iter().find(|it| it["kind"] == "refund").unwrap();
    assert_eq!(
        refund["amount"],
        shop.books.planted(Fault::LateRefund).amount.abs()
    );
    assert_eq!(refund["period"], "2025-02");

    let discard = "events discard --all --provider stripe --account default --mode test --yes";
    run(&shop.app, discard).await.success();
    assert_eq!(shop.app.db.count("settlement_lines").await, 0);
    shop.app.configure(
        "[accounting]\ntime_zone = 'Asia/Seoul'\ncurrency = 'KRW'\ndate_order = 'dmy'\n\
         xero_tax_rate = 'Other'\naccounts = { sales = 'Income:Other' }",
    );
    run(&shop.app, "migrate").await.success();
    assert_eq!(all_exports(&shop).await, at_close);
}

#[tokio::test]
async fn each_grouping_adds_up_to_the_journal_and_a_payouts_entry_to_its_amount() {
    let shop = whole_shop(&[]).await;
    let app = &shop.app;

    let in_journal = "SELECT side.account, currency, sum(side.amount)
        FROM hookledger.journal,
             LATERAL (VALUES (debit_account, amount), (credit_account, -amount)) side (account, amount)
        WHERE period = '2025-01' GROUP BY 1, 2 HAVING sum(side.amount) <> 0
        ORDER BY side.account COLLATE \"C\", 2";
    for grouping in GROUPINGS {
        let mut sums = BTreeMap::<_, i64>::new();
        for row in rows(&export(app, "2025-01", &format!("--by {grouping}")).await) {
            let key = (row["ledger_account"].clone(), row["currency"].clone());
            *sums.entry(key).or_default() += row["amount_minor"].parse::<i64>().unwrap();
        }
        let changed = sums.into_iter().filter(|(_, sum)| *sum != 0);
        let exported = changed.map(|((account, code), sum)| json!([account, code, sum]));
        assert_eq!(
            json!(Vec::from_iter(exported)),
            app.db.rows(in_journal).await
        );
    }

    // A payout whose lines are all of the month takes from the funds just what they brought.
    // The return of a failed payout stands with that one, so whichever pays it out is left aside.
    let whole = "SELECT payout_id, amount FROM hookledger.payouts p
        WHERE status = 'paid' AND lines_net > 0
          AND created_at BETWEEN '2025-01-22' AND '2025-01-31'
          AND NOT EXISTS (SELECT FROM hookledger.line_records
                          WHERE payout_id = p.payout_id AND about_payout <> p.payout_id)";
    let whole = app.db.rows(whole).await;
    let by_payout = rows(&export(app, "2025-01", "--by payout").await);
    assert_ne!(whole, json!([]));
    for payout in whole.as_array().unwrap() {
        let of_payout = by_payout.iter().filter(|row| row["payout_id"] == payout[0]);
        let lines: BTreeMap<_, _> = of_payout
            .map(|row| (&*row["ledger_account"], &row["amount_minor"]))
            .collect();
        assert_eq!(*lines["in_transit"], payout[1].to_string());
        assert!(!lines.contains_key("provider_funds"), "{lines:?}");
    }

    // Xero and QuickBooks get the deposits from their own feed.
    shop.import_statements(StatementFormat::Camt053).await;
    assert!(export(app, "2025-01", "--by day").await.contains(",bank,"));
    let home = shop.books.currencies()[0];
    let options = format!("--format xero --currency {home}");
    let mut in_books = BTreeMap::<String, i64>::new();
    for month in ["2025-01", "2025-02"] {
        let sums = xero_sums(&export(app, month, &options).await);
        for (account, sum) in sums.as_object().unwrap() {
            *in_books.entry(account.clone()).or_default() += sum.as_i64().unwrap();
        }
    }
    assert!(!in_books.contains_key("bank"));
    for account in ["provider_funds", "fees"] {
        assert_eq!(in_books[account], shop.books.truth().balance(account, home));
    }
    assert!(
        in_books.contains_key("exchange_differences"),
        "{in_books:?}"
    );
}

#[tokio::test]
async fn suspense_short_coverage_and_queued_work_stand_in_the_way_of_a_close() {
    let shop = whole_shop(&[Fault::UnknownLine]).await;
    shop.app.server().kill();
    let unfinished = "UPDATE hookledger.settlement_accounts SET complete_until = '2025-02-05Z';
        INSERT INTO hookledger.settlement_work VALUES ('line', 'stripe', 'default', 'test', 'gone')";
    shop.app.db.execute(unfinished).await;

    let listed = refusal(&shop.app, "months close 2025-02 --with-earlier").await;
    let amount = shop.books.planted(Fault::UnknownLine).amount.abs();
    let amount = format!("{}.{:02}", amount / 100, amount % 100);
    for expected in [
        "unknown line",
        &format!("{amount} went to suspense"),
        "stripe:default have been read only until 2025-02-05 00:00 UTC",
        "still queued",
    ] {
        assert!(listed.contains(expected), "{expected}: {listed}");
    }
}
