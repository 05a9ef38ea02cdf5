//! Sends `payout.deposited` when a payout gains its deposit, and withdraws it when it loses that.

use super::neighbourhood::Neighbourhood;
use crate::config::Config;
use crate::db::{self, Tx};
use crate::domain::Timestamp;
use crate::domain::account::{Account, EntityKey};
use crate::domain::announce::{self, Cause};
use crate::domain::bank::deposit::{Deposit, booked_at};
use crate::domain::message::Message;
use crate::domain::settlement::message::{self, Occasion};
use crate::services::outbox::withdraw_messages;

/// Some of one account's payouts, as they stand now and as they stood.
pub struct Change<'a> {
    pub account: &'a Account,
    pub deposits: &'a [Deposit<'a>],
    pub gone: &'a [&'a str],
    pub neighbourhood: &'a Neighbourhood,
}

impl Change<'_> {
    /// Returns how many deliveries it has canceled.
    pub async fn withdraw_untrue(&self, tx: &mut Tx) -> db::Result<u64> {
        let without_entry = self.deposits.iter().filter(|it| it.entry().is_none());
        let ids = without_entry.map(|deposit| deposit.payout.payout_id.as_str());
        let all = ids.chain(self.gone.iter().copied());
        let mut keys: Vec<EntityKey> = all.map(|id| self.account.entity(id)).collect();
        keys.retain(|key| self.was_deposited(key));
        if keys.is_empty() {
            return Ok(0);
        }

        let untrue = db::outbox::of_type(tx, &Vec::from_iter(&keys), message::DEPOSITED).await?;
        withdraw_messages(tx, &untrue, "its match was withdrawn").await
    }

    /// Writes the messages, and returns them. A deposit is news if it was booked while the account
    /// was served, or if the app has heard of its payout.
    pub async fn announce(&self, tx: &mut Tx, config: &Config) -> db::Result<Vec<Message>> {
        let mut arrived = Vec::new();
        for deposit in self.deposits {
            let key = self.account.entity(&deposit.payout.payout_id);
            // After `payout.failed`, the app would take it for the later word.
            let stands = !deposit.payout.status.is_undone();
            if let Some(entry) = deposit
                .entry()
                .filter(|_| stands && !self.was_deposited(&key))
            {
                arrived.push((key, entry));
            }
        }
        if arrived.is_empty() {
            return Ok(Vec::new());
        }

        let announce_from = self.announce_from(config);
        let served_since = db::accounts::served_since(tx, self.account).await?;
        let first_day_of_news = announce::history_ends(announce_from, served_since).date_naive();
        let keys: Vec<&EntityKey> = arrived.iter().map(|(key, _)| key).collect();
        let sent = db::outbox::headers(tx, &keys).await?;

        let mut messages = Vec::new();
        for (key, entry) in &arrived {
            let has_had = |kind| sent[key].iter().any(|header| header.kind == kind);
            let is_news = entry.booked_on >= first_day_of_news || has_had(message::PAID);
            let record = &self.neighbourhood.records[key];
            if is_news
                && !has_had(message::DEPOSITED)
                && let Some(&inbox_id) = record.inbox_ids.last()
            {
                let occasion = Occasion {
                    inbox_id,
                    at: booked_at(entry),
                    cause: Cause::Statement,
                };
                let payout = &record.payout;
                messages.push(message::about(
                    self.account,
                    payout,
                    message::DEPOSITED,
                    occasion,
                ));
            }
        }
        db::outbox::append(tx, &messages).await?;
        Ok(messages)
    }

    fn was_deposited(&self, payout: &EntityKey) -> bool {
        let seen = self.neighbourhood.last_seen.get(payout);
        seen.is_some_and(|seen| seen.is_deposited)
    }

    fn announce_from(&self, config: &Config) -> Option<Timestamp> {
        let account = self.account.without_sub_account();
        let endpoints = config.endpoints.values();
        let own = endpoints.filter(|endpoint| endpoint.account == account);
        own.filter_map(|it| it.settings.announce_from).min()
    }
}
