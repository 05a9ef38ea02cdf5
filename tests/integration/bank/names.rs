//! One bank account counts once, however its files write its number.

use serde_json::{Value, json};

use super::{CSV_LAYOUT, csv};
use crate::support::bank::{Entry, january};
use crate::support::{App, Database, Finished};

const DEPOSIT: Entry = (5, 1000, "STRIPE");
const FEE: Entry = (31, -500, "ACCOUNT FEE");

fn of_account(number: &str, entries: &[Entry]) -> String {
    january(entries).replace(":25:1234", &format!(":25:{number}"))
}

fn two_accounts() -> String {
    of_account("DE11", &[FEE]) + &of_account("DE89", &[DEPOSIT, FEE])
}

async fn import_as(app: &App, name: &str, statement: &str) -> Finished {
    app.write("statement.txt", statement);
    app.cli(&["bank", "import", "statement.txt", "--bank-account", name])
        .await
}

async fn entries_by_name(app: &App) -> Value {
    let select = "SELECT bank_account, count(*) FROM hookledger.bank_entries GROUP BY 1
        ORDER BY bank_account COLLATE \"C\"";
    app.db.rows(select).await
}

#[tokio::test]
async fn one_of_two_accounts_in_another_format_is_refused_until_it_is_given_its_name() {
    let app = App::stopped(Database::new().await, CSV_LAYOUT);
    app.import(&two_accounts()).await;
    let spelt_otherwise = of_account("37040044/0532013000", &[DEPOSIT, FEE]);

    for statement in [&csv(&[DEPOSIT, FEE]), &spelt_otherwise] {
        let refused = import_as(&app, "main", statement).await;
        let remedy = "import the file as main/DE89";
        assert!(refused.stderr.contains(remedy), "{refused:?}");
        import_as(&app, "main/DE89", statement).await.success();
    }
    // The other spelling keeps its name from now on.
    app.import(&spelt_otherwise).await;

    assert_eq!(import_as(&app, "main/DE98", &csv(&[FEE])).await.code, 2);
    let of_another = of_account("5678", &[FEE]);
    import_as(&app, "savings", &of_another).await.success();
    assert_eq!(
        entries_by_name(&app).await,
        json!([["main/DE11", 1], ["main/DE89", 2], ["savings", 1]])
    );
}

#[tokio::test]
async fn a_file_of_two_accounts_is_refused_until_the_known_one_is_tied_to_its_name() {
    let app = App::stopped(Database::new().await, CSV_LAYOUT);
    app.import(&csv(&[DEPOSIT, FEE])).await;

    let refused = import_as(&app, "main", &two_accounts()).await;
    let cause = "add entries to main/DE89 that main has already";
    assert!(refused.stderr.contains(cause), "{refused:?}");

    app.import(&of_account("DE89", &[DEPOSIT])).await;
    app.import(&two_accounts()).await;
    assert_eq!(
        entries_by_name(&app).await,
        json!([["main", 2], ["main/DE11", 1]])
    );
}

#[tokio::test]
async fn a_second_name_is_refused_when_its_files_come_to_overlap() {
    let app = App::stopped(Database::new().await, CSV_LAYOUT);
    app.import(&two_accounts()).await;
    let interest = (2, 7, "INTEREST");
    app.import(&csv(&[interest])).await;

    let refused = import_as(&app, "main", &csv(&[interest, DEPOSIT])).await;

    assert!(refused.stderr.contains("main/DE89"), "{refused:?}");
    assert_eq!(app.db.count("bank_entries WHERE amount = 1000").await, 1);
}
