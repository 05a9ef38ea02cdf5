//! Puts the pages of a statement together, and finds where one is lost.

use std::collections::{HashMap, HashSet};

use super::chain::Chain;
use super::statement::StatementSummary;

/// Joins the pages of one account. Those on both sides of a lost page are of one statement too.
pub fn join_pages<'a>(statements: Vec<Chain<'a>>) -> Vec<Chain<'a>> {
    let chains = join_at_page_breaks(statements);
    let neighbours = in_order_of_time(&chains);
    let pairs = neighbours.windows(2).map(|pair| (pair[0], pair[1]));
    let across_gap: HashMap<usize, usize> = pairs
        .filter(|(before, after)| is_page_break(before, after) && lacks_page(before, after))
        .map(|(before, after)| (before.last_place(), after.first_place()))
        .collect();

    Chain::join(
        chains,
        |chain| across_gap.get(&chain.last_place()).copied(),
        |chain| Some(chain.first_place()),
        |_, _| true,
    )
}

/// What a file lacks. Statements are given by their places in it.
#[derive(Default)]
pub(super) struct MissingPages {
    /// The statement after each gap, and the figures.
    pub gaps: Vec<(usize, String)>,
    /// The last page of each account that ends at a page break.
    pub unfinished: Vec<usize>,
}

impl MissingPages {
    pub fn of(statements: &[StatementSummary]) -> Self {
        let mut missing = Self::default();
        for mut pages in Chain::by_account(statements) {
            // The copy of a page has no neighbours of its own.
            let mut seen = HashSet::new();
            pages.retain(|page| seen.insert(page.first));

            let chains = join_at_page_breaks(pages);
            missing.add_account(&in_order_of_time(&chains));
        }
        missing
    }

    fn add_account(&mut self, chains: &[&Chain]) {
        for pair in chains.windows(2) {
            let (before, after) = (pair[0], pair[1]);
            if lacks_page(before, after) {
                let figures = figures(before.last, after.first);
                self.gaps.push((after.first_place(), figures));
            }
        }

        let unfinished = chains.last().filter(|chain| chain.last.end.is_page_break);
        self.unfinished
            .extend(unfinished.map(|chain| chain.last_place()));
    }
}

/// Dates decide nothing here, since banks date a page break in any way.
fn join_at_page_breaks(pages: Vec<Chain>) -> Vec<Chain> {
    let by_balance = Chain::join(
        pages,
        |chain| chain.last.closing,
        |chain| chain.first.opening,
        |before, after| is_page_break(before, after) && balances(before, after).is_some(),
    );
    Chain::join(
        by_balance,
        |chain| chain.last.page.map(|number| u64::from(number) + 1),
        |chain| chain.first.page.map(u64::from),
        |before, after| is_page_break(before, after) && balances(before, after).is_none(),
    )
}

fn is_page_break(before: &Chain, after: &Chain) -> bool {
    before.last.end.is_page_break && after.first.start.is_page_break
}

/// The closing balance of the one, and the opening balance of the other.
fn balances(before: &Chain, after: &Chain) -> Option<(i64, i64)> {
    before.last.closing.zip(after.first.opening)
}

fn balances_meet(before: &Chain, after: &Chain) -> bool {
    balances(before, after).is_some_and(|(closing, opening)| closing == opening)
}

/// Within a day, first pages come before middle ones, and those before last ones.
fn in_order_of_time<'c, 'a>(chains: &'c [Chain<'a>]) -> Vec<&'c Chain<'a>> {
    let mut sorted: Vec<&Chain> = chains.iter().collect();
    sorted.sort_by_key(|chain| {
        let is_later_page = chain.first.start.is_page_break;
        let is_last_page = is_later_page && !chain.last.end.is_page_break;
        (chain.last.last_day, is_later_page, is_last_page)
    });
    sorted
}

/// Whether a page belongs between two neighbours in time.
fn lacks_page(before: &Chain, after: &Chain) -> bool {
    if balances_meet(before, after) {
        return false;
    }
    if are_copies(before, after) || are_of_one_day_and_swapped(before, after) {
        return false;
    }
    if is_page_break(before, after) {
        return true;
    }

    // A first or a last page is lost. A report promises no further one, and can end at any balance.
    let promises_page = before.last.end.is_page_break || after.first.start.is_page_break;
    let has_report = before.last.is_report || after.first.is_report;
    let has_balances = balances(before, after).is_some();
    let overlap = after.start_day() < before.end_day();
    promises_page && has_balances && !has_report && !overlap
}

fn are_copies(one: &Chain, other: &Chain) -> bool {
    one.first == other.first || one.last == other.last
}

/// A file can begin with the last page of one statement, and go on with another of that day.
fn are_of_one_day_and_swapped(before: &Chain, after: &Chain) -> bool {
    let is_one_day = before.last.last_day == after.last.last_day;
    let is_first_in_file = after.last_place() < before.first_place();
    is_one_day && is_first_in_file && balances_meet(after, before)
}

fn figures(before: &StatementSummary, after: &StatementSummary) -> String {
    let since = before.last_day.map(|day| format!(" from {day} on"));
    let missing = format!("a page is missing{}", since.unwrap_or_default());
    let (Some(closing), Some(opening)) = (before.closing, after.opening) else {
        return match before.page.zip(after.page) {
            Some((one, next)) => format!("{missing}: after page {one} comes page {next}"),
            None => missing,
        };
    };

    let currency = before.currency;
    format!(
        "{missing}: one page closes with the balance {}, but the next opens with {}, \
         a difference of {} {currency}",
        currency.decimal(closing),
        currency.decimal(opening),
        currency.decimal(opening.saturating_sub(closing)),
    )
}
