//! Bank entries, imports and suggestions, and the tables of what an action does to them.

use super::{Button, Cell, Column, FilterField, List, NoFilter, Row, links};
use crate::config::Config;
use crate::db::browse::bank::{self, BankEntry, BankImport, Filter};
use crate::db::browse::bank_suggestions::{self, Suggestion};
use crate::db::browse::{Page, Scope};
use crate::db::{self, Session};
use crate::services::bank::Pair;
use crate::services::correction::bank::{AccountInFile, MatchChange};
use crate::services::recovery::Action;

/// In characters. The JSON has the whole text.
const TEXT_SHOWN: usize = 100;

impl List for BankEntry {
    const NAME: &str = "bank";
    const TITLE: &str = "Bank entries";
    const SUMMARY: &str = "The entries of the bank statements. A viewer gets only those of payouts";

    type Filter = Filter;

    async fn query(conn: &mut Session, filter: &Filter, page: Page) -> db::Result<Vec<Self>> {
        bank::entries(conn, filter, page).await
    }

    fn number(&self) -> i64 {
        self.id
    }

    /// The other entries hold other people's data, such as salaries.
    fn filter_without_bodies(filter: &Filter) -> Option<Filter> {
        Some(Filter {
            matched: true,
            ..filter.clone()
        })
    }

    fn filter_form(_: &Config) -> Vec<FilterField> {
        vec![
            FilterField::text("Bank account", "bank_account"),
            FilterField::text("Payout", "payout"),
            FilterField::text("From, such as 2026-01-01", "from"),
            FilterField::text("To", "to"),
        ]
    }

    fn hint(_: &Filter) -> Option<&'static str> {
        Some(
            "What the imported statements hold. Only an entry that matches a payout books money, \
             and a viewer sees no others.",
        )
    }
}

impl Row for BankEntry {
    const IF_EMPTY: &str = "No bank entries.";
    const IF_EMPTY_IN_CONSOLE: &str = "No bank entries match.";

    fn columns(&self) -> Vec<Column> {
        let unmatch = Button::new("Unmatch", Action::UnmatchEntry { entry: self.id });
        let buttons = self.payout_id.is_some().then_some(unmatch);
        vec![
            Column::number("Entry", self.id),
            Column::new("Booked", Cell::Day(self.booked_on)),
            Column::new("Bank account", bank_account(&self.bank_account, &self.mode)),
            Column::new("Amount", Cell::money(self.amount, &self.currency)).right(),
            Column::new("Payout", self.payout_id.as_deref().map(payout)),
            Column::new("Matched by", &self.matched_by),
            Column::new("Text", text(&self.reference)),
            Column::buttons(Cell::Buttons(Vec::from_iter(buttons))),
        ]
    }
}

impl List for BankImport {
    const NAME: &str = "bank/imports";
    const TITLE: &str = "Bank statements";
    const SUMMARY: &str = "The bank files that have been imported";

    type Filter = NoFilter;

    async fn query(conn: &mut Session, _: &NoFilter, page: Page) -> db::Result<Vec<Self>> {
        bank::imports(conn, page).await
    }

    fn number(&self) -> i64 {
        self.id
    }
}

impl Row for BankImport {
    const IF_EMPTY: &str = "No statements have been imported.";

    fn columns(&self) -> Vec<Column> {
        let own_entries = links::filtered::<BankEntry>(&[("import", &self.id.to_string())]);
        let take_back = Action::TakeBackImport { import: self.id };
        vec![
            Column::number("Import", self.id),
            Column::new("File", Cell::link(own_entries, &self.file_name)),
            Column::new("Bank account", bank_account(&self.bank_account, &self.mode)),
            Column::cli("Format", &self.format),
            Column::new("From", self.first_day.map(Cell::Day)),
            Column::new("To", self.last_day.map(Cell::Day)),
            Column::new("Entries", self.entries).right(),
            Column::new("New", self.new_entries).right(),
            Column::new("Imported (UTC)", self.imported_at),
            Column::buttons(Button::new("Take back", take_back)),
        ]
    }
}

impl List for Suggestion {
    const NAME: &str = "bank/suggestions";
    const TITLE: &str = "Suggestions";
    const SUMMARY: &str = "The bank entries that could be a payout's, for a person to confirm";

    type Filter = bank_suggestions::Filter;

    async fn query(conn: &mut Session, filter: &Self::Filter, page: Page) -> db::Result<Vec<Self>> {
        bank_suggestions::list(conn, filter, page).await
    }

    fn number(&self) -> i64 {
        self.id
    }

    fn filter_form(_: &Config) -> Vec<FilterField> {
        vec![FilterField::text("Payout", "payout")]
    }

    fn hint(_: &Self::Filter) -> Option<&'static str> {
        Some(
            "Bank entries that could be a payout's deposit, but not for certain. Nothing is booked \
             until you confirm one. If its amount is another, the difference stays in transit.",
        )
    }
}

impl Row for Suggestion {
    const IF_EMPTY: &str = "No suggestions.";

    fn columns(&self) -> Vec<Column> {
        let pair = Pair {
            entry: self.entry,
            payout_id: self.payout_id.clone(),
            provider: Some(self.provider.clone()),
            account: Some(self.account.clone()),
        };
        let buttons = vec![
            Button::new("Match", Action::MatchEntry(pair.clone())),
            Button::new("Reject", Action::RejectSuggestion(pair)),
        ];
        let difference = self.amount - self.expected;
        let difference = Cell::money_unless_zero(difference, Some(&self.currency));
        vec![
            Column::new("Payout", payout(&self.payout_id)),
            Column::new("Due", Cell::Day(self.arrival_date)),
            Column::new("Entry", self.entry).right_in_cli(),
            Column::new("Booked", Cell::Day(self.booked_on)),
            Column::new("Amount", Cell::money(self.amount, &self.currency)).right(),
            Column::new("Off by", difference).right().if_any(),
            Column::new("Why", Cell::term(&self.reason)),
            Column::new("Text", text(&self.reference)),
            Column::buttons(Cell::Buttons(buttons)),
        ]
    }
}

impl Row for AccountInFile {
    const IF_EMPTY: &str = "The file has no statement.";

    fn columns(&self) -> Vec<Column> {
        let name = bank_account(&self.bank_account, self.mode.into_str());
        vec![
            Column::new("Bank account", name),
            Column::new("Currency", &self.currency),
            Column::new("From", self.first_day.map(Cell::Day)),
            Column::new("To", self.last_day.map(Cell::Day)),
        ]
    }
}

impl Row for MatchChange {
    const IF_EMPTY: &str = "No match changes.";

    fn columns(&self) -> Vec<Column> {
        let change = if self.withdrawn {
            "withdrawn".to_owned()
        } else {
            format!("by {}", self.matched_by)
        };
        let amount = self.amount.map(|amount| Cell::Money {
            amount,
            currency: self.currency.clone(),
        });
        vec![
            Column::new("Match", change),
            Column::new("Payout", payout(&self.payout_id)),
            Column::new("Entry", self.entry).right_in_cli().if_any(),
            Column::new("Booked", self.booked_on.map(Cell::Day)).if_any(),
            Column::new("Amount", amount).right().if_any(),
        ]
    }
}

fn payout(id: &str) -> Cell {
    links::payout(id, &Scope::default())
}

fn bank_account(name: &str, mode: &str) -> Cell {
    if mode == "live" {
        return name.into();
    }
    Cell::Joined(vec![name.into(), Cell::status(mode)])
}

fn text(reference: &Option<String>) -> Cell {
    match reference {
        Some(text) => Cell::shortened(text, TEXT_SHOWN),
        None => Cell::status("expired"),
    }
}
