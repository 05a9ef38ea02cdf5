//! The export for beancount, read by beancount itself.

use std::path::PathBuf;
use std::process::Command;

use hookledger::testkit::provider::settlement::StatementFormat;
use serde_json::{Value, json};

use super::layouts::{HOSTILE, with_hostile_sale};
use super::settled::{close_january, whole_shop};
use super::{GROUPINGS, export};
use crate::support::{App, Finished};

/// Prints each account's balance in minor units, and the payments that the entries name.
const READ_BALANCES: &str = r#"
import collections, json
from beancount import loader

sums, payments = collections.Counter(), []
for entry in loader.load_file("books.beancount")[0]:
    payments += [entry.meta["payment"]] if "payment" in entry.meta else []
    for posting in getattr(entry, "postings", []):
        number, currency = posting.units
        account = posting.account.split(":")[-1].lower()
        sums[account, currency] += int(number.scaleb(-number.as_tuple().exponent))
balances = sorted([*key, amount] for key, amount in sums.items() if amount)
print(json.dumps({"balances": balances, "payments": payments}))
"#;

async fn run_program(app: &App, name: &str, args: &[&str]) -> Finished {
    let programs = PathBuf::from(std::env::var("HOOKLEDGER_BEANCOUNT").unwrap());
    let mut command = Command::new(programs.join(name));
    command.args(args).current_dir(app.folder.path());
    command.env("BEANCOUNT_DISABLE_LOAD_CACHE", "1");
    Finished::run(command).await
}

async fn check(app: &App, text: &str) -> Finished {
    app.write("books.beancount", text);
    run_program(app, "bean-check", &["books.beancount"]).await
}

async fn read(app: &App, text: &str) -> Value {
    check(app, text).await.success();
    let reading = run_program(app, "python", &["-c", READ_BALANCES]).await;
    reading.success().json()
}

#[tokio::test]
#[ignore = "needs beancount, whose bin folder HOOKLEDGER_BEANCOUNT names"]
async fn bean_check_accepts_each_month_and_the_last_ends_at_the_journals_balances() {
    let shop = whole_shop(&[]).await;
    close_january(&shop.app).await;
    shop.import_statements(StatementFormat::Camt053).await;
    let app = &shop.app;

    let ours = "SELECT replace(ledger_account, '_', '') COLLATE \"C\", currency, balance
                FROM hookledger.journal_balances WHERE balance <> 0 ORDER BY 1, 2";
    for grouping in GROUPINGS {
        let options = format!("--format beancount --by {grouping}");
        read(app, &export(app, "2025-01", &options).await).await;
        let february = read(app, &export(app, "2025-02", &options).await).await;
        assert_eq!(february["balances"], app.db.rows(ours).await);
    }
}

#[tokio::test]
#[ignore = "needs beancount, whose bin folder HOOKLEDGER_BEANCOUNT names"]
async fn hostile_text_and_nested_accounts_pass_and_a_cent_off_does_not() {
    let nested = "[accounting.accounts]\nsales = 'Assets:Läden'\n\
                  provider_balance = 'Assets:Läden:Stripe'";
    let app = with_hostile_sale(nested).await;
    let text = export(&app, "2025-01", "--format beancount").await;

    let with_escapes = HOSTILE
        .replace("\r\n", r"\r\n")
        .replace('\u{1b}', r"\u{1b}");
    assert_eq!(read(&app, &text).await["payments"], json!([with_escapes]));

    let a_cent_off = text.replace("12.50 USD", "12.51 USD");
    assert_eq!(check(&app, &a_cent_off).await.code, 1);
}
