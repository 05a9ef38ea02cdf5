//! What goes wrong while the shop follows its money.

use std::cell::Cell;
use std::time::Duration;

use anyhow::Result;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;

use super::comparisons::{booked_payouts, journal_balances};
use super::shop::{CommandLine, STRIPE, Shop};
use crate::testkit::drill::scenarios::load::cause_any_fault;
use crate::testkit::drill::wait::wait_until;
use crate::testkit::drill::write_pause::{PauseAt, WritePause};
use crate::testkit::provider::api::Fault;
use crate::testkit::provider::settlement::StatementFormat;

pub const ALL_FINISHED: &str = "each finished in the end";

/// Without a pause, the commands would take the processors from all other scenarios.
const BETWEEN_ROUNDS: Duration = Duration::from_secs(1);

/// Those that need no configuration.
const FORMATS: [StatementFormat; 4] = [
    StatementFormat::Camt053,
    StatementFormat::Mt940,
    StatementFormat::Ofx,
    StatementFormat::Bai2,
];

/// So a payout's failure is told before it is paid, and that before it is made.
pub async fn payouts_told_backwards(shop: &Shop<'_>) -> Result<String> {
    let mut webhooks = STRIPE.webhooks_of(&shop.books);
    webhooks.reverse();
    webhooks.extend(STRIPE.payout_webhooks_after(&shop.books, i64::MIN));
    shop.deliver(webhooks).await?;
    shop.system.database.wait_for_workers().await?;

    let booked = booked_payouts(shop).await?;
    let mut differing = 0;
    for payout in shop.books.truth().payouts {
        let status = booked.get(&payout.id).map(|booked| booked.status.as_str());
        if status != Some(payout.status.as_str()) {
            differing += 1;
        }
    }
    Ok(format!("{differing} have another status"))
}

/// The first sync has read lines, and is about to post them.
pub async fn killed_in_sync(shop: &Shop<'_>) -> Result<String> {
    let place = PauseAt::RowInsert("settlement_transfers");
    kill_all_at(shop, &shop.sync_command(), place).await?;
    let written = shop.system.database.count("settlement_transfers").await?;

    shop.system.service.restart().await?;
    shop.sync().await?;
    let balances = journal_balances(shop).await?;
    let is_right = |currency: &str| {
        let funds = balances.get(&("provider_funds".to_owned(), currency.to_owned()));
        funds.copied().unwrap_or(0) == shop.books.balance(currency)
    };
    let funds = if shop.books.currencies().into_iter().all(is_right) {
        "the provider's balance"
    } else {
        "another balance"
    };
    Ok(format!("{written} transfers written; resumed: {funds}"))
}

pub async fn api_fails_in_sync(shop: &Shop<'_>) -> Result<String> {
    let script = [
        Fault::None,
        Fault::Status(500),
        Fault::None,
        Fault::None,
        Fault::Status(429),
        Fault::None,
        Fault::Status(503),
    ];
    shop.system.provider.api.fail(script, Fault::None);
    let summary = shop.sync().await?;
    Ok(format!("finished; {} new lines", summary["lines_new"]))
}

/// The import has written its entries and posted its deposits, and is about to commit.
pub async fn killed_in_import(shop: &Shop<'_>) -> Result<String> {
    let database = &shop.system.database;
    shop.wait_until_settled().await?;
    let command = shop.import_command(&shop.books.statements()[0], StatementFormat::Camt053)?;
    kill_all_at(shop, &command, PauseAt::Commit("bank_entry_records")).await?;
    let written = database.count("bank_entries").await?;

    shop.system.service.restart().await?;
    shop.import_statements(StatementFormat::Camt053).await?;
    let imported = database.count("bank_entries").await?;
    let true_count = shop.books.bank_entries().count() as i64;
    let entries = if imported == true_count {
        "each entry once".to_owned()
    } else {
        format!("{imported} of {true_count} entries")
    };
    Ok(format!("{written} entries written; again: {entries}"))
}

/// Leaves the command and the service dead, and the transaction that reached `place` rolled back.
async fn kill_all_at(shop: &Shop<'_>, command: &CommandLine, place: PauseAt) -> Result<()> {
    let system = shop.system;
    let pause = WritePause::install(&system.database, place).await?;
    let mut process = system.service.start_command(&command.words())?;
    pause.reached().await?;

    process.kill().await?;
    system.service.kill().await?;
    pause.abort_held_session().await?;
    pause.remove().await
}

/// Sends what has happened since `earlier`, while syncs and overlapping imports run and fail.
pub async fn under_load(shop: &Shop<'_>, earlier: i64, faults: u64) -> Result<String> {
    let mut rng = StdRng::seed_from_u64(shop.system.seed);
    let mut webhooks: Vec<_> = STRIPE.webhooks_after(&shop.books, earlier).collect();
    webhooks.shuffle(&mut rng);

    // Each fault comes while a share of the webhooks is under way.
    let is_over = Cell::new(false);
    let deliver_with_faults = async {
        let share = webhooks.len().div_ceil(faults.max(1) as usize);
        for (some, number) in webhooks.chunks(share).zip(0..) {
            let fault = async {
                if number < faults {
                    cause_any_fault(shop.system, &mut rng).await?;
                }
                anyhow::Ok(())
            };
            tokio::try_join!(shop.deliver(some.to_vec()), fault)?;
        }
        is_over.set(true);
        anyhow::Ok(())
    };
    let keep_syncing = repeat_until(&is_over, "a sync", async |_| shop.sync().await.map(drop));
    let keep_importing = repeat_until(&is_over, "an import", async |round| {
        shop.import_statements(FORMATS[round % FORMATS.len()]).await
    });
    tokio::try_join!(deliver_with_faults, keep_syncing, keep_importing)?;
    Ok(ALL_FINISHED.to_owned())
}

/// Does a task again and again during the load, where it may fail, and then until it succeeds.
async fn repeat_until(
    is_over: &Cell<bool>,
    what: &str,
    task: impl AsyncFn(usize) -> Result<()>,
) -> Result<()> {
    let mut round = 0;
    while !is_over.get() {
        _ = task(round).await;
        round += 1;
        tokio::time::sleep(BETWEEN_ROUNDS).await;
    }
    wait_until(what, async || task(round).await.map(|()| true)).await
}

pub async fn all_again(shop: &Shop<'_>) -> Result<String> {
    let database = &shop.system.database;
    let transfers = async || {
        shop.wait_until_settled().await?;
        let of_payments = database.count("ledger_transfers").await?;
        anyhow::Ok(of_payments + database.count("settlement_transfers").await?)
    };
    let before = transfers().await?;

    shop.deliver(STRIPE.webhooks_of(&shop.books)).await?;
    shop.sync().await?;
    for format in FORMATS {
        shop.import_statements(format).await?;
    }
    Ok(format!("{} new transfers", transfers().await? - before))
}
