//! Posts the opening of some payments, some payouts or the funds, and checks each against its
//! lines. The caller holds the account's lock.

use std::collections::BTreeSet;

use super::opening;
use crate::config::Config;
use crate::db::lookups::{LookupRequest, RequestsByTarget};
use crate::db::settlement::accounts::{self, SettledAccount};
use crate::db::settlement::work::{self, Work};
use crate::db::settlement::{balances, gaps, payments, payouts, records};
use crate::db::{self, Tx};
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::domain::settlement::checks::{
    GapKind, Verdict, check_balance, check_payment, check_payout,
};
use crate::domain::settlement::journal::JournalTransfer;
use crate::providers;
use crate::services::journal;

/// Checks an account whose lines are complete from its start.
pub struct Checker<'a> {
    pub config: &'a Config,
    pub settled: &'a SettledAccount,
    pub complete_until: Timestamp,
}

impl<'a> Checker<'a> {
    /// `None` while the account's first sync, or one from an earlier start, is unfinished.
    pub fn of(config: &'a Config, settled: &'a SettledAccount) -> Option<Self> {
        Some(Self {
            config,
            settled,
            complete_until: settled.complete_until?,
        })
    }

    fn account(&self) -> &'a Account {
        &self.settled.account
    }

    pub async fn payments(&self, tx: &mut Tx, ids: &[String]) -> db::Result<Vec<JournalTransfer>> {
        let (account, start) = (self.account(), self.settled.start);
        let found = payments::read(tx, account, ids, start).await?;
        let provider = providers::named(&account.provider).and_then(|of| of.settlement());
        let settles_within = provider.map(|of| of.settles_within()).unwrap_or_default();

        let mut verdicts = Vec::new();
        let mut lookups = RequestsByTarget::new();
        for (id, payment) in &found {
            verdicts.push((
                id.as_str(),
                check_payment(payment, settles_within, self.complete_until),
            ));
            if payment.has_settled_more_than_booked() {
                let request = LookupRequest {
                    kind: None,
                    waiting: Vec::new(),
                    quiet: false,
                };
                lookups.insert((account.clone(), id.clone()), request);
            }
        }

        if self.config.endpoint_with_api(account).is_some() {
            db::lookups::request(tx, &lookups).await?;
        }
        self.record(
            tx,
            Work::Payment,
            GapKind::SettledAmountDiffers,
            ids,
            verdicts,
        )
        .await?;
        journal::post(
            tx,
            account,
            &opening::wanted_for_payments(ids, &found, start),
        )
        .await
    }

    pub async fn payouts(&self, tx: &mut Tx, ids: &[String]) -> db::Result<Vec<JournalTransfer>> {
        let (account, start) = (self.account(), self.settled.start);
        let borrowed_ids: Vec<&str> = ids.iter().map(String::as_str).collect();
        let found = records::read_payouts(tx, account, &borrowed_ids).await?;
        let sums = payouts::sum_lines(tx, account, ids, start.at).await?;

        let mut verdicts = Vec::new();
        for record in &found {
            let id = record.payout.payout_id.as_str();
            let lines = sums.get(id).copied().unwrap_or_default();
            if !lines.are_stored {
                payouts::save_sums(tx, account, id, lines).await?;
            }
            // The lines of an older payout are not read.
            if !start.payout_had_left(&record.payout, lines.own_gross) {
                verdicts.push((id, check_payout(record, lines, self.complete_until)));
            }
        }

        self.record(tx, Work::Payout, GapKind::PayoutDiffers, ids, verdicts)
            .await?;
        journal::post(
            tx,
            account,
            &opening::wanted_for_payouts(ids, &found, &sums, start),
        )
        .await
    }

    pub async fn balance(&self, tx: &mut Tx) -> db::Result<Vec<JournalTransfer>> {
        let account = self.account();
        let opening = opening::of_funds(tx, self.settled).await?;
        if opening != self.settled.opening {
            accounts::save_opening(tx, account, opening.as_ref()).await?;
        }
        let posted =
            journal::post(tx, account, &[opening::wanted_for_funds(opening.as_ref())]).await?;

        self.compare_with_last_balance(tx).await?;
        Ok(posted)
    }

    async fn compare_with_last_balance(&self, tx: &mut Tx) -> db::Result<()> {
        let account = self.account();
        let funds = balances::funds(tx, account).await?;

        let mut observed = None;
        if let Some(span) = opening::complete_span(self.settled)
            && let Some((_, last)) = balances::first_and_last(tx, account, span).await?
        {
            observed = balances::of_event(tx, last).await?;
        }

        let mut currencies = BTreeSet::from_iter(funds.currencies());
        let mut found = Vec::new();
        if let Some(observed) = observed {
            currencies.extend(observed.amounts.currencies());
            let since_then = balances::net_of_lines(tx, account, observed.at, None).await?;
            for gap in check_balance(&funds.less(&since_then), &observed) {
                let id = format!("balance:{}", gap.currency);
                found.push(journal::gaps::mismatch_of(account, &id, &gap));
            }
        }

        let kind = GapKind::BalanceDiffers.into_str();
        let mut ids = gaps::open_about_balance(tx, account, kind).await?;
        ids.extend(
            currencies
                .iter()
                .map(|currency| format!("balance:{currency}")),
        );
        let ids: BTreeSet<&str> = ids.iter().map(String::as_str).collect();
        gaps::replace(tx, account, &Vec::from_iter(ids), &[kind], found).await
    }

    /// Opens and closes the mismatches of `ids`, and queues the checks that have to wait for lines.
    async fn record(
        &self,
        tx: &mut Tx,
        work: Work,
        kind: GapKind,
        ids: &[String],
        verdicts: Vec<(&str, Verdict)>,
    ) -> db::Result<()> {
        let account = self.account();
        let mut found = Vec::new();
        let mut waiting = Vec::new();
        for (id, verdict) in verdicts {
            match verdict {
                Verdict::AddsUp => {}
                Verdict::KnownAfter(due) => waiting.push((id, due)),
                Verdict::Differs(gap) => found.push(journal::gaps::mismatch_of(account, id, &gap)),
            }
        }

        work::add_waiting(tx, account, work, &waiting).await?;
        let ids: Vec<&str> = ids.iter().map(String::as_str).collect();
        gaps::replace(tx, account, &ids, &[kind.into_str()], found).await
    }
}
