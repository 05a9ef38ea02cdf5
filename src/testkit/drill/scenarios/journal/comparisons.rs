//! Compares the journal, the payouts and the mismatches with what truly happened.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;

use super::shop::Shop;
use crate::testkit::provider::settlement::{Fault, PayoutTruth, Planted};
use crate::testkit::provider::stripe::line_id;

pub const NO_ACCOUNT_DIFFERS: &str = "0 accounts differ";
pub const NO_PAYOUT_DIFFERS: &str = "0 payouts differ";

/// By ledger account and currency.
pub type Balances = BTreeMap<(String, String), i64>;

#[derive(sqlx::FromRow)]
pub struct BookedPayout {
    payout_id: String,
    pub status: String,
    currency: String,
    amount: i64,
    lines_net: Option<i64>,
    /// The sum of the bank entries that are matched with it: its deposit, and that one's return.
    at_bank: i64,
}

impl BookedPayout {
    fn agrees_with(&self, truth: &PayoutTruth) -> bool {
        let kept_deposit = truth.deposit.filter(|_| !truth.is_returned);
        self.status == truth.status.as_str()
            && self.currency == truth.currency
            && self.amount == truth.amount
            && self.lines_net == truth.lines_net
            && self.at_bank == kept_deposit.unwrap_or(0)
    }
}

#[derive(PartialEq, sqlx::FromRow)]
struct OpenMismatch {
    kind: String,
    /// The ID of the line or the payout.
    subject: String,
    /// What the provider or the bank has, less what the journal can explain.
    difference: Option<i64>,
}

pub async fn journal_balances(shop: &Shop<'_>) -> Result<Balances> {
    let rows = sqlx::query_as(
        "SELECT ledger_account, currency, balance FROM hookledger.journal_balances WHERE balance <> 0",
    )
    .fetch_all(&shop.system.database.pool)
    .await?;
    Ok(by_account(rows))
}

fn by_account(rows: Vec<(String, String, i64)>) -> Balances {
    let mut balances = Balances::new();
    for (account, currency, balance) in rows {
        *balances.entry((account, currency)).or_default() += balance;
    }
    balances
}

/// By their IDs.
pub async fn booked_payouts(shop: &Shop<'_>) -> Result<HashMap<String, BookedPayout>> {
    let payouts: Vec<BookedPayout> = sqlx::query_as(
        "SELECT payout_id, status, currency, amount, lines_net,
                (SELECT coalesce(sum(e.amount), 0)::bigint
                 FROM hookledger.bank_entries e
                 WHERE e.payout_id = p.payout_id) AS at_bank
         FROM hookledger.payouts p",
    )
    .fetch_all(&shop.system.database.pool)
    .await?;
    let with_ids = payouts
        .into_iter()
        .map(|payout| (payout.payout_id.clone(), payout));
    Ok(with_ids.collect())
}

pub async fn differing_accounts(shop: &Shop<'_>) -> Result<String> {
    shop.wait_until_settled().await?;
    let booked = journal_balances(shop).await?;
    let truth = by_account(shop.books.truth().rows());

    let mut accounts: BTreeSet<_> = booked.keys().chain(truth.keys()).collect();
    accounts.retain(|account| booked.get(*account) != truth.get(*account));
    let Some(&first) = accounts.first() else {
        return Ok(NO_ACCOUNT_DIFFERS.to_owned());
    };

    let (name, currency) = first;
    let [ours, true_balance] = [&booked, &truth].map(|all| all.get(first).unwrap_or(&0));
    Ok(format!(
        "{} accounts differ, the first: {name} has {ours} {currency}, not {true_balance}",
        accounts.len()
    ))
}

pub async fn differing_payouts(shop: &Shop<'_>) -> Result<String> {
    let booked = booked_payouts(shop).await?;
    let truths = shop.books.truth().payouts;
    let agrees = |truth: &&PayoutTruth| {
        let payout = booked.get(&truth.id);
        payout.is_some_and(|payout| payout.agrees_with(truth))
    };
    let agreeing = truths.iter().filter(agrees).count();
    Ok(format!(
        "{} payouts differ",
        truths.len().max(booked.len()) - agreeing
    ))
}

/// Says how many of the planted faults have their mismatch, and how many other ones are open.
pub async fn named_faults(shop: &Shop<'_>) -> Result<String> {
    let mut open: Vec<OpenMismatch> = sqlx::query_as(
        "SELECT kind, payment_id AS subject, (theirs ->> 'difference')::bigint AS difference
         FROM hookledger.mismatches
         WHERE resolved_at IS NULL",
    )
    .fetch_all(&shop.system.database.pool)
    .await?;

    let all_open = open.len();
    for planted in shop.books.all_planted() {
        let wanted = mismatch_for(shop, planted);
        open.retain(|mismatch| Some(mismatch) != wanted.as_ref());
    }
    let named = all_open - open.len();
    let others = match open.first() {
        Some(first) => format!("{} others, the first: {}", open.len(), first.kind),
        None => "0 others".to_owned(),
    };
    Ok(format!("{named} named with their amounts; {others}"))
}

/// `None` for a fault that the drill does not plant.
fn mismatch_for(shop: &Shop<'_>, planted: &Planted) -> Option<OpenMismatch> {
    let books = &shop.books;
    let payout_id = planted.payout_ids.first().cloned();
    let (kind, subject, difference) = match planted.fault {
        Fault::ShortDeposit => ("deposit_differs", payout_id?, -planted.amount),
        Fault::LostPayout => ("deposit_missing", payout_id?, -planted.amount),
        Fault::UnknownLine => {
            let id = line_id(books, books.line(planted.line?));
            ("unknown_line", id, planted.amount)
        }
        Fault::MissingLine | Fault::EqualPayouts | Fault::LateRefund => return None,
    };
    Some(OpenMismatch {
        kind: kind.to_owned(),
        subject,
        difference: Some(difference),
    })
}
