//! Some of one account's lines and payouts, with all that events have told of them.

use std::collections::{BTreeMap, BTreeSet};

use super::facts::SettlementFacts;
use super::journal::{Links, Source, Wanted};
use super::line::LineRecord;
use super::payout::PayoutRecord;
use super::start::Start;
use crate::domain::{InboxId, Timestamp};

/// The IDs of some lines and payouts.
#[derive(Clone, Debug, Default)]
pub struct RecordIds {
    pub lines: BTreeSet<String>,
    pub payouts: BTreeSet<String>,
}

impl RecordIds {
    /// Adds all that the facts are about. What cannot be read may be either.
    pub fn add(&mut self, facts: &SettlementFacts) {
        let line_ids = facts.lines.iter().map(|line| line.line_id.clone());
        self.lines.extend(line_ids);
        let payout_ids = facts.payouts.iter().map(|payout| payout.payout_id.clone());
        self.payouts.extend(payout_ids);

        for unreadable in &facts.unreadable {
            self.lines.insert(unreadable.id.clone());
            self.payouts.insert(unreadable.id.clone());
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().chain(&self.payouts).map(String::as_str)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Records {
    pub lines: BTreeMap<String, LineRecord>,
    pub payouts: BTreeMap<String, PayoutRecord>,
}

impl Records {
    /// Returns whether a line or payout now says anything else than before.
    pub fn merge(&mut self, facts: &SettlementFacts, inbox_id: InboxId) -> bool {
        let mut has_news = false;
        for line in &facts.lines {
            has_news |= self.merge_line(LineRecord::new(line, facts.told_at, inbox_id));
        }
        for payout in &facts.payouts {
            has_news |= self.merge_payout(PayoutRecord::new(payout, facts.told_at, inbox_id));
        }
        has_news
    }

    fn merge_line(&mut self, told: LineRecord) -> bool {
        let Some(known) = self.lines.get_mut(&told.line.line_id) else {
            self.lines.insert(told.line.line_id.clone(), told);
            return true;
        };
        let merged = known.clone().merged(told);
        let has_news = merged.line != known.line;
        *known = merged;
        has_news
    }

    fn merge_payout(&mut self, told: PayoutRecord) -> bool {
        let Some(known) = self.payouts.get_mut(&told.payout.payout_id) else {
            self.payouts.insert(told.payout.payout_id.clone(), told);
            return true;
        };
        let merged = known.clone().merged(told);
        let has_news = merged.payout != known.payout;
        *known = merged;
        has_news
    }

    /// Whether a line or payout with this ID could be read at this time, or later.
    pub fn was_readable_since(&self, id: &str, since: Timestamp) -> bool {
        let of_line = self.lines.get(id).map(|record| record.told_at);
        let of_payout = self.payouts.get(id).map(|record| record.told_at);
        of_line.max(of_payout) >= Some(since)
    }

    pub fn keep_only(&mut self, ids: &RecordIds) {
        self.lines.retain(|id, _| ids.lines.contains(id));
        self.payouts.retain(|id, _| ids.payouts.contains(id));
    }

    /// The lines and payouts that `earlier` has, and these do not.
    pub fn gone_since(&self, earlier: &Self) -> RecordIds {
        let lines = earlier
            .lines
            .keys()
            .filter(|id| !self.lines.contains_key(*id));
        let payouts = earlier
            .payouts
            .keys()
            .filter(|id| !self.payouts.contains_key(*id));
        RecordIds {
            lines: lines.cloned().collect(),
            payouts: payouts.cloned().collect(),
        }
    }

    /// The lines and payouts that are new, gone, or say anything else than in `earlier`.
    pub fn news_since(&self, earlier: &Self) -> RecordIds {
        let mut ids = self.gone_since(earlier);
        for (id, record) in &self.lines {
            if earlier
                .lines
                .get(id)
                .is_none_or(|old| old.line != record.line)
            {
                ids.lines.insert(id.clone());
            }
        }
        for (id, record) in &self.payouts {
            if earlier
                .payouts
                .get(id)
                .is_none_or(|old| old.payout != record.payout)
            {
                ids.payouts.insert(id.clone());
            }
        }
        ids
    }

    /// The events that tell of any of them.
    pub fn inbox_ids(&self) -> BTreeSet<InboxId> {
        let of_lines = self.lines.values().flat_map(|record| &record.inbox_ids);
        let of_payouts = self.payouts.values().flat_map(|record| &record.inbox_ids);
        of_lines.chain(of_payouts).copied().collect()
    }

    /// What the line with this ID should have posted.
    pub fn wanted_for_line(&self, line_id: &str, start: Option<Start>) -> Wanted {
        let source = Source::Line(line_id.to_owned());
        let (Some(record), Some(start)) = (self.lines.get(line_id), start) else {
            return Wanted::nothing(source);
        };

        Wanted {
            source,
            links: Links {
                inbox_id: record.inbox_ids.last().copied(),
                payment_id: record.line.payment_id.clone(),
                payout_id: record.line.about_payout.clone(),
            },
            postings: start.postings_of(&record.line),
        }
    }
}
