//! What an action did to bank entries and their matches, or would do.

use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::account::Mode;
use crate::domain::words::count;

/// Matches past this many are only counted.
const MOST_LISTED: usize = 100;

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct BankChanges {
    /// The number by which the import can be taken back.
    pub import: Option<i64>,
    /// The earlier import that has the very same content. Nothing was changed then.
    pub same_as_import: Option<i64>,
    /// What the file holds.
    pub accounts: Vec<AccountInFile>,
    pub new_entries: u64,
    /// Entries of the file that another has brought before.
    pub known_entries: u64,
    pub imports_taken_back: u64,
    pub entries_removed: u64,
    pub suggestions_rejected: u64,
    pub matches_made: u64,
    pub matches_withdrawn: u64,
    /// The first of those that were made or withdrawn.
    pub matches: Vec<MatchChange>,
    /// What was odd about the file.
    pub warnings: Vec<String>,
}

/// The statements of one bank account and currency.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct AccountInFile {
    pub bank_account: String,
    pub mode: Mode,
    pub currency: String,
    pub first_day: Option<NaiveDate>,
    pub last_day: Option<NaiveDate>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct MatchChange {
    /// Null in the preview of an import, whose entries have no numbers yet.
    pub entry: Option<i64>,
    pub payout_id: String,
    pub account: String,
    /// What the match rests on: `reference`, `amount` or `person`.
    pub matched_by: String,
    pub withdrawn: bool,
    /// These three are the entry's. They are null if it has been removed.
    pub booked_on: Option<NaiveDate>,
    pub amount: Option<i64>,
    pub currency: Option<String>,
}

impl BankChanges {
    pub fn add_match(&mut self, change: MatchChange) {
        if change.withdrawn {
            self.matches_withdrawn += 1;
        } else {
            self.matches_made += 1;
        }
        if self.matches.len() < MOST_LISTED {
            self.matches.push(change);
        }
    }

    pub fn forget_entry_numbers(&mut self) {
        for change in &mut self.matches {
            change.entry = None;
        }
    }

    pub fn match_count(&self) -> u64 {
        self.matches_made + self.matches_withdrawn
    }

    /// They go into the record of actions, which every role reads. So they only count.
    pub(super) fn phrases(&self) -> Vec<String> {
        let counts = [
            (self.imports_taken_back, "import", " taken back"),
            (self.new_entries, "new bank entry", ""),
            (self.known_entries, "bank entry", " known already"),
            (self.entries_removed, "bank entry", " removed"),
            (self.suggestions_rejected, "suggestion", " rejected"),
            (self.matches_made, "match", " made"),
            (self.matches_withdrawn, "match", " withdrawn"),
        ];

        let mut phrases = Vec::new();
        let is_import = self.same_as_import.is_none() && !self.accounts.is_empty();
        if is_import && self.new_entries + self.known_entries == 0 {
            phrases.push("a statement with no entries".to_owned());
        }
        for (number, noun, what_happened) in counts {
            if number > 0 {
                phrases.push(count(number, noun) + what_happened);
            }
        }
        phrases
    }
}
