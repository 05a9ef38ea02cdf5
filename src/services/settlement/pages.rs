//! Takes the pages of an API, or the parts of a report, through the inbox. A page that tells
//! nothing new is left out, so a second reading stores nothing.

use super::error::Error;
use super::summary::Counts;
use crate::db::settlement::{accounts, balances, gaps, records};
use crate::db::{self, Session};
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::domain::failure::Failure;
use crate::domain::settlement::checks::GapKind;
use crate::domain::settlement::facts::{ObservedBalance, SettlementFacts};
use crate::domain::settlement::records::{RecordIds, Records};
use crate::domain::time_span::TimeSpan;
use crate::providers::Meaning;
use crate::providers::api::Answers;
use crate::providers::endpoint::Endpoint;
use crate::providers::settlement::{MOST_LINES_A_PAGE, as_lookup_answers};
use crate::services::reconcile::Importer;
use crate::services::translation;

/// A page as it will stand in the inbox, and what it says.
pub struct Page {
    answers: Answers,
    pub facts: SettlementFacts,
}

impl Page {
    pub fn read(
        endpoint: &Endpoint,
        account: &Account,
        page: &Answers,
        asked_at: Timestamp,
    ) -> Result<Self, Failure> {
        let answers = as_lookup_answers(page);
        match translation::of_answers(endpoint, account, &answers, asked_at) {
            Ok(Meaning::Settlement(facts)) => Ok(Self { answers, facts }),
            Ok(_) => Err(Failure::format("the page is not about settlement")),
            Err(untranslatable) => Err(untranslatable.failure),
        }
    }
}

/// Pages that are stored and booked together, which takes far less time than one by one.
#[derive(Default)]
pub struct PageBatch {
    pages: Vec<Page>,
}

impl PageBatch {
    pub fn add(&mut self, page: Page) {
        self.pages.push(page);
    }

    /// An empty page counts as one line, so that a long run of them is checkpointed too.
    pub fn is_full(&self) -> bool {
        let size_of = |page: &Page| page.facts.ids().count().max(1);
        self.pages.iter().map(size_of).sum::<usize>() >= MOST_LINES_A_PAGE
    }

    /// Returns once the pages that have news are booked. The batch is then empty.
    pub async fn book(&mut self, importer: Importer<'_>, counts: &mut Counts) -> Result<(), Error> {
        let pages = std::mem::take(&mut self.pages);
        let account = importer.account;
        let mut ids = RecordIds::default();
        pages.iter().for_each(|page| ids.add(&page.facts));

        let mut conn = importer.context.db.conn().await?;
        let mut known = records::read(&mut conn, account, &ids).await?;
        let (lines_before, payouts_before) = (known.lines.len(), known.payouts.len());

        let mut arrivals = Vec::new();
        for Page { answers, facts } in &pages {
            counts.lines_read += facts.lines.len() as u64;
            if has_news(&mut conn, account, facts, &mut known).await? {
                // The provider can go back to what it said before, so each reading is a new event.
                let occasion = facts.told_at.timestamp_micros();
                arrivals.push(importer.arrival_of(answers, facts.told_at, occasion));
            }
        }
        drop(conn);

        importer.store_and_book(arrivals).await?;
        counts.lines_new += (known.lines.len() - lines_before) as u64;
        counts.payouts_new += (known.payouts.len() - payouts_before) as u64;
        Ok(())
    }
}

/// Merges the facts into `known`, which is only a copy.
async fn has_news(
    conn: &mut Session,
    account: &Account,
    facts: &SettlementFacts,
    known: &mut Records,
) -> db::Result<bool> {
    // The copy is never saved, so the inbox ID does not matter.
    if known.merge(facts, 0) {
        return Ok(true);
    }
    if let Some(balance) = &facts.balance
        && is_new_balance(conn, account, balance).await?
    {
        return Ok(true);
    }

    let mut unreadable: Vec<&str> = facts.unreadable.iter().map(|of| of.id.as_str()).collect();
    unreadable.retain(|id| !known.was_readable_since(id, facts.told_at));
    if unreadable.is_empty() {
        return Ok(false);
    }
    let kind = GapKind::UnreadableSettlement.into_str();
    Ok(!gaps::all_are_shown(conn, account, &unreadable, kind).await?)
}

/// A balance tells nothing if the one before it was the same, and no line lies between the two.
async fn is_new_balance(
    conn: &mut Session,
    account: &Account,
    balance: &ObservedBalance,
) -> db::Result<bool> {
    let Some(start) = accounts::start_of(conn, account).await? else {
        return Ok(true);
    };
    let so_far = TimeSpan {
        from: start.at,
        until: balance.at,
    };
    let Some((_, last)) = balances::first_and_last(conn, account, so_far).await? else {
        return Ok(true);
    };
    let Some(previous) = balances::of_event(conn, last).await? else {
        return Ok(true);
    };

    let between = balances::net_of_lines(conn, account, previous.at, Some(balance.at)).await?;
    Ok(previous.amounts != balance.amounts || !between.is_empty())
}
