//! What an operator's action did, or would do.

pub mod bank;
pub mod erasure;
mod summary;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::findings::{Findings, NoteKind};
use super::notice::{Notice, NoticeKind};
use crate::db::{self, Session};
use crate::domain::InboxId;
use crate::domain::account::{Mode, PaymentKey};
use crate::domain::accounting::month::Month;
use crate::domain::accounting::open_item::OpenItem;
use crate::domain::entries::NewEntries;
use crate::domain::ledger::{Movement, Transfer};
use crate::domain::message_filter::Heading;
use crate::domain::outcome::{EventStatus, Outcome};
use crate::domain::settlement::journal::JournalTransfer;
use crate::domain::settlement::records::RecordIds;

/// Problems, transfers, messages and a notice's events past this many are only counted.
const MOST_LISTED: usize = 100;

// With defaults, so that a stored result can be read after a key is added.
#[derive(Clone, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct Correction {
    pub dry_run: bool,
    pub events: u64,
    pub payments: u64,
    pub orders: u64,
    pub subscriptions: u64,
    pub invoices: u64,
    /// Lines of a provider's balance.
    pub lines: u64,
    pub payouts: u64,
    /// Payments that the provider knows. They keep as much money as it confirms.
    pub confirmed: u64,
    pub balances_mended: u64,
    /// Conflicts or mismatches.
    pub resolved: u64,
    /// Paused or resumed.
    pub destinations: u64,
    pub destinations_paused: u64,
    pub destinations_resumed: u64,
    pub destinations_forgotten: u64,
    pub deliveries_queued: u64,
    /// Of messages that a discard has made untrue, or to a destination that is forgotten.
    pub deliveries_canceled: u64,
    pub bodies_removed: u64,
    /// Bodies that gave facts, and were older than `retention.evidence`.
    pub bodies_expired: u64,
    pub messages_removed: u64,
    pub tokens_revoked: u64,
    pub sessions_ended: u64,
    /// Events that were queued, and not applied at once.
    pub left_to_workers: u64,
    /// Events that failed again, and findings of an audit that cannot be mended.
    pub unmended: u64,
    /// What is wrong with the first of those.
    pub problems: Vec<String>,
    /// Old sales that were booked or taken back, and of which the app is not told.
    pub unannounced_sales: u64,
    pub transfer_count: u64,
    pub message_count: u64,
    /// The sum of the transfers, by kind and currency.
    pub totals: BTreeMap<String, BTreeMap<String, i64>>,
    pub transfers: Vec<NewTransfer>,
    pub messages: Vec<NewMessage>,
    /// What is still open, and why.
    pub notices: Vec<Notice>,
    /// Only the close of a month has this.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub months_closed: Vec<Month>,
    /// What was unexplained in those months, and is accepted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub accepted: Vec<OpenItem>,
    /// Only a backfill has this: the messages that it left out, since the destination has had them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub already_had: Option<u64>,
    /// Only a look-up has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub found: Option<Findings>,
    /// Only an action that bears on bank statements has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bank: Option<bank::BankChanges>,
    /// Only the erasure of a customer has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub erasure: Option<erasure::Erasure>,
    /// Only a dry run by the API has this: the ID by which it can be confirmed, for an hour.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<String>,
    /// The fingerprints of the transfers that its [run](super::run) has yet to see.
    #[serde(skip)]
    pub unchecked_transfers: Vec<i64>,
}

/// How an action has ended, or would end, from the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Done,
    /// Something is queued or waits, so the end is not known yet.
    Pending,
    ProblemsLeft,
}

#[derive(Clone, Serialize, Deserialize, schemars::JsonSchema)]
pub struct NewTransfer {
    pub account: String,
    pub payment_id: String,
    pub kind: String,
    pub amount: i64,
    pub currency: String,
}

#[derive(Clone, Serialize, Deserialize, schemars::JsonSchema)]
pub struct NewMessage {
    #[serde(rename = "type")]
    pub kind: String,
    pub payment_id: Option<String>,
    pub mode: Mode,
    /// The destinations that take it. With none, it only goes to the feed.
    pub destinations: Vec<String>,
    /// This and `data` decide which those are.
    #[serde(skip)]
    pub heading: Heading,
    #[serde(skip)]
    pub data: Option<Vec<u8>>,
}

impl Correction {
    pub fn new(dry_run: bool) -> Self {
        Self {
            dry_run,
            ..Self::default()
        }
    }

    pub fn verdict(&self) -> Verdict {
        let has_problem = self.notices.iter().any(|notice| notice.kind.is_problem());
        if has_problem || self.unmended > 0 {
            return Verdict::ProblemsLeft;
        }

        let has_queued = self.left_to_workers > 0 || self.deliveries_queued > 0;
        if has_queued || !self.notices.is_empty() {
            return Verdict::Pending;
        }
        Verdict::Done
    }

    /// Whether a listed transfer takes some of this money back.
    pub fn lists_reversal(&self, payment: &PaymentKey, movement: Movement) -> bool {
        let account = payment.account.to_string();
        self.transfers.iter().any(|transfer| {
            let is_its_own = transfer.account == account && transfer.payment_id == payment.id;
            is_its_own && transfer.kind == movement.reversal()
        })
    }

    /// The notice of this kind about events. It is added if there is none.
    pub fn notice(&mut self, kind: NoticeKind) -> &mut Notice {
        let position = self.notices.iter().position(|notice| notice.kind == kind);
        let position = position.unwrap_or_else(|| {
            self.notices.push(Notice::new(kind));
            self.notices.len() - 1
        });
        &mut self.notices[position]
    }

    /// Names an event in the notice of this kind.
    pub async fn add_to_notice(
        &mut self,
        conn: &mut Session,
        kind: NoticeKind,
        id: InboxId,
    ) -> db::Result<()> {
        let notice = self.notice(kind);
        if notice.events.iter().any(|event| event.id == id) {
            return Ok(());
        }

        notice.event_count += 1;
        if notice.events.len() < MOST_LISTED {
            let event = db::browse::events::get(conn, id).await?;
            notice.events.extend(event.map(Into::into));
        }
        Ok(())
    }

    pub fn add_problem(&mut self, problem: String) {
        self.unmended += 1;
        if self.problems.len() < MOST_LISTED {
            self.problems.push(problem);
        }
    }

    /// Counts the events that were applied again.
    pub fn add_outcomes(&mut self, outcomes: &[Outcome]) {
        for outcome in outcomes {
            match (outcome.status, &outcome.last_error) {
                (EventStatus::Failed | EventStatus::Retrying, Some(error)) => {
                    self.add_problem(format!("event {} fails: {error}", outcome.inbox_id));
                }
                (EventStatus::Held, _) => {}
                _ => self.events += 1,
            }
        }
    }

    pub fn add_entries(&mut self, entries: &NewEntries) {
        self.unannounced_sales += entries.unannounced_sales.len() as u64;
        for transfer in &entries.transfers {
            self.add_transfer(NewTransfer::of(transfer));
        }

        self.add_posted(&entries.posted);
        for message in &entries.messages {
            self.add_message(NewMessage {
                kind: message.kind.clone(),
                payment_id: message.entity_id.clone(),
                mode: message.account.mode,
                destinations: Vec::new(),
                heading: Heading::new(
                    &message.kind,
                    &message.account,
                    message.entity_id.as_deref(),
                ),
                data: message.data.clone().map(String::into_bytes),
            });
        }
    }

    /// Counts the lines and payouts that have changed.
    pub fn add_corrected(&mut self, ids: &RecordIds) {
        self.lines += ids.lines.len() as u64;
        self.payouts += ids.payouts.len() as u64;
    }

    /// Adds transfers of settlement.
    pub fn add_posted(&mut self, transfers: &[JournalTransfer]) {
        for transfer in transfers {
            self.add_transfer(NewTransfer::of_settlement(transfer));
        }
    }

    pub fn add_transfer(&mut self, transfer: NewTransfer) {
        self.transfer_count += 1;
        self.unchecked_transfers.push(transfer.fingerprint());

        let totals_of_kind = self.totals.entry(transfer.kind.clone()).or_default();
        let total = totals_of_kind.entry(transfer.currency.clone()).or_default();
        *total = total.saturating_add(transfer.amount);

        if self.transfers.len() < MOST_LISTED {
            self.transfers.push(transfer);
        }
    }

    pub fn add_message(&mut self, message: NewMessage) {
        self.message_count += 1;
        if self.messages.len() < MOST_LISTED {
            self.messages.push(message);
        }
    }

    /// An account that could not answer is a problem, since it may have a payment too.
    pub fn add_findings(&mut self, findings: Findings) {
        let confirmed = findings.payments.iter().filter(|found| found.confirmed);
        self.confirmed = confirmed.count() as u64;

        for note in &findings.notes {
            if matches!(note.kind, NoteKind::Failed | NoteKind::Busy) {
                self.add_problem(note.in_words());
            }
        }
        self.found = Some(findings);
    }
}

impl NewTransfer {
    /// The same for two transfers that a preview would show alike.
    fn fingerprint(&self) -> i64 {
        let digest = Sha256::digest(serde_json::json!(self).to_string());
        i64::from_be_bytes(*digest.first_chunk().expect("a digest has 32 bytes"))
    }

    /// Where it has no payment, it goes by its line or payout.
    fn of_settlement(transfer: &JournalTransfer) -> Self {
        let posting = &transfer.posting;
        let id = transfer
            .links
            .payment_id
            .as_deref()
            .or(transfer.source.id());
        let suffix = if posting.is_reversal() {
            "_reversal"
        } else {
            ""
        };
        Self {
            account: transfer.account.to_string(),
            payment_id: id.unwrap_or_default().to_owned(),
            kind: format!("{}{suffix}", posting.kind),
            amount: posting.amount,
            currency: posting.currency.code().to_owned(),
        }
    }

    fn of(transfer: &Transfer) -> Self {
        Self {
            account: transfer.payment.account.to_string(),
            payment_id: transfer.payment.id.clone(),
            kind: transfer.posting.kind().to_owned(),
            amount: transfer.posting.change.abs(),
            currency: transfer.posting.currency.code().to_owned(),
        }
    }
}
