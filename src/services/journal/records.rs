//! Changing some of an account's lines and payouts, with all that follows from it at once: their
//! transfers, their own mismatches, and the work for the checks.

use std::collections::{BTreeMap, BTreeSet};

use super::{gaps, posting};
use crate::db::settlement::work::{self, WHOLE_ACCOUNT, Work};
use crate::db::settlement::{accounts, records};
use crate::db::{self, Session, Tx};
use crate::domain::account::Account;
use crate::domain::settlement::checks::{GapKind, check_line};
use crate::domain::settlement::facts::{SettlementFacts, Unreadable};
use crate::domain::settlement::journal::{JournalTransfer, Wanted};
use crate::domain::settlement::records::{RecordIds, Records};
use crate::domain::settlement::start::Start;
use crate::domain::{InboxId, Timestamp};

/// Bounds the facts that are held at once.
const EVENTS_AT_ONCE: usize = 20;

const KINDS_OF_RECORDS: [&str; 3] = [
    GapKind::UnreadableSettlement.into_str(),
    GapKind::UnknownLine.into_str(),
    GapKind::LineNetDiffers.into_str(),
];

/// Lines and payouts that have been read under their account's lock.
pub struct OpenRecords {
    pub account: Account,
    pub start: Option<Start>,
    ids: RecordIds,
    /// As they were read.
    pub stored: Records,
    /// As they are to be saved.
    pub current: Records,
    /// Each with the time at which it was told.
    unreadable: Vec<(Unreadable, Timestamp)>,
}

impl OpenRecords {
    pub async fn read(conn: &mut Session, account: &Account, ids: RecordIds) -> db::Result<Self> {
        let stored = records::read(conn, account, &ids).await?;
        Ok(Self {
            account: account.clone(),
            start: accounts::start_of(conn, account).await?,
            ids,
            current: stored.clone(),
            stored,
            unreadable: Vec::new(),
        })
    }

    pub fn ids(&self) -> &RecordIds {
        &self.ids
    }

    /// Notes what the event tells of, and cannot be read.
    pub fn note_unreadable(&mut self, facts: &SettlementFacts) {
        for unreadable in &facts.unreadable {
            self.unreadable.push((unreadable.clone(), facts.told_at));
        }
    }

    /// What each of these lines should have posted.
    pub fn wanted(&self, ids: &RecordIds) -> Vec<Wanted> {
        let wanted_for = |id: &String| self.current.wanted_for_line(id, self.start);
        ids.lines.iter().map(wanted_for).collect()
    }

    /// Saves the records, and follows up on those that say something new.
    pub async fn save_news(self, tx: &mut Tx) -> db::Result<Vec<JournalTransfer>> {
        let changed = self.current.news_since(&self.stored);
        self.save(tx, &changed).await
    }

    /// Saves the records, and follows up on all of them, in case something was lost.
    pub async fn save_all(self, tx: &mut Tx) -> db::Result<Vec<JournalTransfer>> {
        let all = self.ids.clone();
        self.save(tx, &all).await
    }

    async fn save(self, tx: &mut Tx, changed: &RecordIds) -> db::Result<Vec<JournalTransfer>> {
        self.write_rows(tx).await?;
        self.write_mismatches(tx, changed).await?;
        let to_do = Vec::from_iter(self.work_for(changed));
        work::add(tx, &self.account, &to_do).await?;
        posting::post(tx, &self.account, &self.wanted(changed)).await
    }

    async fn write_rows(&self, tx: &mut Tx) -> db::Result<()> {
        let (stored, current) = (&self.stored, &self.current);

        let mut lines = Vec::from_iter(current.lines.values());
        lines.retain(|record| stored.lines.get(&record.line.line_id) != Some(record));
        // Row numbers then follow time, also within a page.
        lines.sort_by_key(|record| record.line.effective_at);
        records::save_lines(tx, &self.account, &lines).await?;

        let mut payouts = Vec::from_iter(current.payouts.values());
        payouts.retain(|record| stored.payouts.get(&record.payout.payout_id) != Some(record));
        records::save_payouts(tx, &self.account, &payouts).await?;

        records::delete(tx, &self.account, &current.gone_since(stored)).await
    }

    async fn write_mismatches(&self, tx: &mut Tx, changed: &RecordIds) -> db::Result<()> {
        let account = &self.account;
        let mut ids: BTreeSet<&str> = changed.all().collect();
        let mut found = Vec::new();

        // A payout can have a line with its own ID.
        for &id in &ids {
            let line = self.current.lines.get(id).map(|record| &record.line);
            let posted = line.filter(|line| self.start.is_some_and(|start| start.covers(line)));
            let gap = posted.and_then(check_line);
            found.extend(gap.map(|gap| gaps::mismatch_of(account, id, &gap)));
        }
        for (unreadable, told_at) in &self.unreadable {
            if !self.current.was_readable_since(&unreadable.id, *told_at) {
                ids.insert(&unreadable.id);
                found.push(gaps::of_unreadable(account, unreadable));
            }
        }

        let ids = Vec::from_iter(ids);
        db::settlement::gaps::replace(tx, account, &ids, &KINDS_OF_RECORDS, found).await
    }

    /// All that the changed records were tied to before, or are now, has to be checked again.
    fn work_for<'s>(&'s self, changed: &'s RecordIds) -> BTreeSet<(Work, &'s str)> {
        let mut to_do = BTreeSet::new();
        for id in &changed.payouts {
            to_do.insert((Work::Match, id.as_str()));
        }
        // The rest is queued when the account gets its start.
        if self.start.is_none() {
            return to_do;
        }

        to_do.insert((Work::Balance, WHOLE_ACCOUNT));
        for id in &changed.payouts {
            to_do.insert((Work::Payout, id.as_str()));
        }
        for id in &changed.lines {
            let versions = [self.stored.lines.get(id), self.current.lines.get(id)];
            for record in versions.into_iter().flatten() {
                let line = &record.line;
                let payouts = line.payout_id.iter().chain(&line.about_payout);
                to_do.extend(payouts.map(|id| (Work::Payout, id.as_str())));
                to_do.extend(line.payment_id.as_deref().map(|id| (Work::Payment, id)));
            }
        }
        to_do
    }
}

/// What these records are by their events alone. `in_hand` has the facts of some events, and `None`
/// for one that no longer counts. Those of the other events that `stored` cites are read.
pub async fn derive_records(
    conn: &mut Session,
    ids: &RecordIds,
    stored: &Records,
    in_hand: &BTreeMap<InboxId, Option<&SettlementFacts>>,
) -> db::Result<Records> {
    let mut derived = Records::default();
    for (&inbox_id, facts) in in_hand {
        if let Some(facts) = facts {
            derived.merge(facts, inbox_id);
        }
    }

    let mut others = Vec::from_iter(stored.inbox_ids());
    others.retain(|inbox_id| !in_hand.contains_key(inbox_id));
    for some in others.chunks(EVENTS_AT_ONCE) {
        for (inbox_id, facts) in records::facts_of(conn, some).await? {
            derived.merge(&facts, inbox_id);
        }
        derived.keep_only(ids);
    }
    Ok(derived)
}
