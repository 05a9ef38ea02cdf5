//! Works off the queue of what has changed. Each batch is one transaction, which takes its rows
//! from the queue and writes what follows from them, so a crash loses nothing.

use super::checks::Checker;
use crate::db::settlement::accounts;
use crate::db::settlement::work::{self, Work};
use crate::db::{self, Tx};
use crate::domain::account::Account;
use crate::domain::settlement::records::RecordIds;
use crate::services::Context;
use crate::services::journal::{self, OpenRecords};

/// Lines come first, since they queue the rest, and the balance needs all of them posted. Beside
/// each kind is how many of its rows one transaction takes. One payout can have 100,000 lines.
const WORK_IN_ORDER: [(Work, i64); 4] = [
    (Work::Line, 500),
    (Work::Payment, 1000),
    (Work::Payout, 10),
    (Work::Balance, i64::MAX),
];

/// Posts and checks all that is due, in every account that is not being read. An account that fails
/// holds up no other.
pub async fn settle(context: &Context, on_progress: impl Fn()) -> db::Result<()> {
    let due = accounts::with_work(&mut *context.db.conn().await?).await?;
    let mut result = Ok(());
    for account in due {
        if let Err(error) = settle_account(context, &account, &on_progress).await {
            result = Err(error);
        }
    }
    result
}

async fn settle_account(
    context: &Context,
    account: &Account,
    on_progress: impl Fn(),
) -> db::Result<()> {
    queue_old_payments(context, account).await?;
    for (kind, most) in WORK_IN_ORDER {
        let mut after = String::new();
        while let Some(last) = settle_batch(context, account, kind, &after, most).await? {
            after = last;
            on_progress();
        }
    }
    Ok(())
}

async fn queue_old_payments(context: &Context, account: &Account) -> db::Result<()> {
    let settled = accounts::read(&mut *context.db.conn().await?, account).await?;
    if !settled.is_some_and(|settled| settled.has_old_payments_to_queue) {
        return Ok(());
    }
    let mut tx = context.db.begin_long().await?;
    db::schema::require_own(&mut tx).await?;
    work::add_old_payments(&mut tx).await?;
    tx.commit().await
}

/// Returns the last ID that it has done, or `None` if there is nothing more to do.
async fn settle_batch(
    context: &Context,
    account: &Account,
    kind: Work,
    after: &str,
    most: i64,
) -> db::Result<Option<String>> {
    let mut tx = match kind {
        // These add up lines, of which there can be millions.
        Work::Payout | Work::Balance => context.db.begin_long().await?,
        _ => context.db.begin().await?,
    };
    db::schema::require_own(&mut tx).await?;
    journal::lock(&mut tx, account).await?;

    // A sync may have begun since.
    let settled = accounts::read(&mut tx, account).await?;
    let settled = settled.filter(|settled| !settled.is_leased);
    let checker = settled
        .as_ref()
        .and_then(|settled| Checker::of(&context.config, settled));

    let mut ids = Vec::new();
    if let Some(checker) = checker {
        ids = work::take(&mut tx, account, kind, after, most).await?;
        if !ids.is_empty() {
            do_work(&mut tx, &checker, kind, &ids).await?;
        }
    }
    tx.commit().await?;
    Ok(ids.pop())
}

async fn do_work(tx: &mut Tx, checker: &Checker<'_>, kind: Work, ids: &[String]) -> db::Result<()> {
    match kind {
        Work::Line => {
            let ids = RecordIds {
                lines: ids.iter().cloned().collect(),
                ..RecordIds::default()
            };
            let records = OpenRecords::read(tx, &checker.settled.account, ids).await?;
            records.save_all(tx).await?
        }
        Work::Payment => checker.payments(tx, ids).await?,
        Work::Payout => checker.payouts(tx, ids).await?,
        Work::Balance => checker.balance(tx).await?,
        Work::Match => unreachable!("the matcher takes those"),
    };
    Ok(())
}
