//! Tells the pages of a statement from statements that overlap, where one file holds several.
//!
//! The statements of a *series* follow on from each other, so their entries add up. An entry that two
//! series have is the same one, as in files that were joined or zipped together.

use std::collections::HashMap;

use crate::providers::bank::StatementSummary;

/// The position of each statement's first entry, and the number of its series. `None` if each
/// account has only one series, and so no entry can be there twice.
pub fn of_statements(statements: &[StatementSummary]) -> Option<Vec<(i64, i32)>> {
    let mut by_account = HashMap::<_, SeriesOfAccount>::new();
    let mut numbered = Vec::new();
    let mut position = 0;
    for statement in statements {
        let account = (&statement.account, statement.currency);
        let number = by_account.entry(account).or_default().add(statement);
        numbered.push((position, number));
        position += statement.entries as i64;
    }

    let has_several = numbered.iter().any(|(_, number)| *number != 0);
    has_several.then_some(numbered)
}

#[derive(Default)]
struct SeriesOfAccount {
    count: i32,
    /// The series that have closed with each balance, or with none, as a page can.
    by_closing: HashMap<Option<i64>, Vec<i32>>,
}

impl SeriesOfAccount {
    /// Returns the number of the statement's series.
    fn add(&mut self, statement: &StatementSummary) -> i32 {
        let ending_there = self.by_closing.get_mut(&statement.opening);
        let continued = ending_there.and_then(Vec::pop);
        let number = continued.unwrap_or(self.count);
        self.count = self.count.max(number + 1);
        self.by_closing
            .entry(statement.closing)
            .or_default()
            .push(number);
        number
    }
}
