//! Tells the pages of a statement from statements that overlap, where one file holds several.
//!
//! The statements of a *series* follow on from each other, so their entries add up. An entry that two
//! series have is the same one, as in files that were joined or zipped together.

use crate::providers::bank::{Chain, StatementSummary, join_pages};

/// The position of each statement's first entry, and the number of its series. `None` if each
/// account has only one series, and so no entry can be there twice.
pub fn of_statements(statements: &[StatementSummary]) -> Option<Vec<(i64, i32)>> {
    let mut numbers = vec![0; statements.len()];
    for of_account in Chain::by_account(statements) {
        for (number, series) in (0..).zip(into_series(of_account)) {
            for place in series.places {
                numbers[place] = number;
            }
        }
    }

    let mut numbered = Vec::new();
    let mut position = 0;
    for (statement, number) in statements.iter().zip(numbers) {
        // The accounts of a CSV file have their rows mixed, so they must share one number.
        numbered.push((position, statement.joined_file.unwrap_or(number)));
        position += statement.entries as i64;
    }

    let has_several = numbered.iter().any(|(_, number)| *number != 0);
    has_several.then_some(numbered)
}

/// The surest links are made first, so that no weaker one takes their place.
fn into_series(pages: Vec<Chain>) -> Vec<Chain> {
    let closing = |chain: &Chain| chain.last.closing;
    let opening = |chain: &Chain| chain.first.opening;

    let statements = join_pages(pages);
    let days = Chain::join(statements, closing, opening, goes_on_within_a_day);
    Chain::join(days, closing, opening, begins_on_a_later_day)
}

fn goes_on_within_a_day(before: &Chain, after: &Chain) -> bool {
    if after.start_day() != before.end_day() {
        return false;
    }

    // What closes as it opened would go on from its own copy, as on an account that is swept to 0.
    let moves_balance = |chain: &Chain| chain.first.opening != chain.last.closing;
    let has_balance = before.last.closing.is_some();
    let follows_by_balance = has_balance && moves_balance(before) && moves_balance(after);
    follows_by_balance || follows_by_the_clock(before, after)
}

/// A report of 8:00 to 12:00, and one from 12:00 on.
fn follows_by_the_clock(before: &Chain, after: &Chain) -> bool {
    let Some((start, end)) = before.first.start.time.zip(before.last.end.time) else {
        return false;
    };
    start < end && after.first.start.time >= Some(end)
}

fn begins_on_a_later_day(before: &Chain, after: &Chain) -> bool {
    after.start_day() > before.end_day()
}
