//! The list of payouts, and one payout opened down to its payments and fees.

use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantArray;

use super::breakdown::{self, Breakdown};
use super::payout_words;
use crate::config::Config;
use crate::db::browse::bank::BankEntry;
use crate::db::browse::lines::{self, LineSums, SettlementLine};
use crate::db::browse::mismatches::Mismatch;
use crate::db::browse::payouts::{self, Filter, Payout};
use crate::db::browse::{Page, Scope};
use crate::db::{self, Session};
use crate::domain::settlement::payout::PayoutStatus;
use crate::services::Context;
use crate::views::related::Entity;
use crate::views::{Cell, Column, Detail, Field, FilterField, HasProviderId, List, More};
use crate::views::{Row, Section, Table, links, mismatches};

/// The lines that a payout shows. The list of lines has the rest.
const LATEST_LINES: Page = Page::first(50);

impl List for Payout {
    const NAME: &str = "payouts";
    const TITLE: &str = "Payouts";
    const SUMMARY: &str = "Payouts, the latest to arrive first";
    const IS_ORDERED_BY_NUMBER: bool = false;

    type Filter = Filter;

    async fn query(conn: &mut Session, filter: &Filter, page: Page) -> db::Result<Vec<Self>> {
        payouts::list(conn, filter, page).await
    }

    fn number(&self) -> i64 {
        self.id
    }

    fn filter_form(_: &Config) -> Vec<FilterField> {
        vec![
            FilterField::text("Amount, such as 9,412.07", "amount"),
            FilterField::choice("Status", "status", PayoutStatus::VARIANTS),
            FilterField::choice("Mode", "mode", ["live", "test"]),
        ]
    }

    fn hint(_: &Filter) -> Option<&'static str> {
        Some("What the providers send to your bank. Open one to see what it is made of.")
    }
}

impl Row for Payout {
    const IF_EMPTY: &str = "No payouts.";
    const IF_EMPTY_IN_CONSOLE: &str = "No payouts match.";

    fn columns(&self) -> Vec<Column> {
        let name = Cell::link(links::row(self), Cell::code(&self.payout_id));
        let line_count = Some(self.line_count).filter(|count| *count > 0);
        vec![
            Column::cli("ID", self.id).right(),
            Column::new("Payout", name),
            Column::new("Arrival", Cell::Day(self.arrival_date)),
            Column::new("Amount", Cell::money(self.amount, &self.currency)).right(),
            Column::new("Lines", line_count).right(),
            Column::new("Status", Cell::status(&self.status)),
            Column::new("Bank", at_the_bank(self)),
            Column::new("Mismatch", open_mismatches(self)).if_any(),
            Column::new("Account", account(self)),
        ]
    }
}

/// Nothing for a payout that no statement is expected to show.
fn at_the_bank(payout: &Payout) -> Option<Cell> {
    let is_undone = payout.status.parse().is_ok_and(PayoutStatus::is_undone);
    if is_undone || !payout.goes_to_bank {
        return None;
    }
    match payout.bank_entry_id {
        Some(_) => Some(Cell::status("deposited")),
        None => Some(Cell::status("not seen")),
    }
}

fn open_mismatches(payout: &Payout) -> Option<Cell> {
    let kinds = payout.open_mismatches.iter().cloned();
    let badges: Vec<Cell> = kinds.map(Cell::Fault).collect();
    (!badges.is_empty()).then_some(Cell::Joined(badges))
}

fn account(payout: &Payout) -> Cell {
    Cell::account(&payout.provider, &payout.account, &payout.mode)
}

#[derive(Serialize, JsonSchema)]
pub struct PayoutDetail {
    #[serde(flatten)]
    pub payout: Payout,
    /// Of all the lines that it pays out.
    pub sums: Vec<LineSums>,
    /// The latest 50 of those lines.
    pub lines: Vec<SettlementLine>,
    /// The `cursor` at which `settlement-lines` goes on, when asked for this `payout`. Null if
    /// there are no more.
    pub older_lines: Option<String>,
    /// The lines with which it has left the balance, and come back.
    pub own_lines: Vec<SettlementLine>,
    /// Its deposit, and any entry with which the bank has given that back.
    pub bank_entries: Vec<BankEntry>,
    pub mismatches: Vec<Mismatch>,
}

impl Detail for PayoutDetail {
    type List = Payout;

    const NOUN: &str = "payout";
    const SUMMARY: &str =
        "A payout with the sums of its lines, the latest of those, and its deposit";
    const ID_HELP: Option<&str> =
        Some("The provider's ID of the payout, or its number in the list");

    async fn read(context: &Context, number: i64) -> db::Result<Option<Self>> {
        let mut conn = context.db.conn().await?;
        let Some(payout) = payouts::get(&mut conn, number).await? else {
            return Ok(None);
        };
        let itself = Entity {
            scope: payout.scope(),
            id: payout.payout_id.clone(),
        };
        let its_lines = lines::Filter {
            scope: itself.scope.clone(),
            payout: Some(itself.id.clone()),
            ..Default::default()
        };

        let sums = lines::sums(&mut conn, &its_lines).await?;
        let lines = lines::list(&mut conn, &its_lines, LATEST_LINES).await?;
        let line_count: i64 = sums.iter().map(|of_kind| of_kind.count).sum();
        let last_shown = lines.last().filter(|_| line_count > lines.len() as i64);
        let own_lines =
            lines::about_payout(&mut conn, &itself.id, &itself.scope, LATEST_LINES).await?;

        Ok(Some(Self {
            older_lines: last_shown.map(|line| line.id.to_string()),
            bank_entries: payouts::bank_entries(&mut conn, &payout).await?,
            mismatches: itself.mismatches(&mut conn).await?,
            payout,
            sums,
            lines,
            own_lines,
        }))
    }

    fn sections(&self) -> Vec<Section<'_>> {
        let mut sections = self.answer();
        if !self.mismatches.is_empty() {
            let table = Table::of(&self.mismatches).without(&["About"]);
            sections.extend([Section::Heading("Mismatches"), Section::Table(table)]);
        }
        if !self.bank_entries.is_empty() {
            let table = Table::of(&self.bank_entries).without(&["Payout"]);
            sections.extend([Section::Heading("At the bank"), Section::Table(table)]);
        }
        sections.extend([Section::Heading("Details"), Section::Fields(self.fields())]);
        sections.extend(self.its_lines());
        if !self.own_lines.is_empty() {
            let table = Table::of(&self.own_lines).without(&["For", "Paid out by", "Account"]);
            let heading = Section::Heading("How it moved the provider's balance");
            sections.extend([heading, Section::Table(table)]);
        }
        sections
    }

    fn title(&self, _number: i64) -> String {
        format!("Payout {}", self.payout.payout_id)
    }
}

impl HasProviderId for PayoutDetail {
    type Candidate = Payout;

    async fn find(context: &Context, id: &str, scope: &Scope) -> db::Result<Vec<Payout>> {
        let mut conn = context.db.conn().await?;
        payouts::find(&mut conn, id, scope).await
    }
}

impl PayoutDetail {
    /// How it stands, what is wrong with it, and why it has its amount.
    fn answer(&self) -> Vec<Section<'_>> {
        let standing = payout_words::standing(&self.payout);
        let advice = mismatches::advice_on_open(&self.mismatches);

        if self.sums.is_empty() {
            let why = payout_words::why_without_lines(&self.payout);
            let mut sections = vec![Section::Summary(format!("{standing} {why}"))];
            sections.extend(advice);
            return sections;
        }

        let breakdown = Breakdown::of(&self.payout, &self.sums, &self.own_lines);
        let made_of = breakdown.in_words();
        let mut sections = vec![Section::Summary(format!("{standing} {made_of}"))];
        sections.extend(advice);
        sections.push(Section::Heading("Why it has this amount"));
        sections.push(Section::Sum(Table::of(&breakdown.terms())));
        sections
    }

    fn fields(&self) -> Vec<Field> {
        let payout = &self.payout;
        let own_fee = breakdown::own_fee(payout, &self.own_lines);
        let own_fee = Cell::money_unless_zero(own_fee, Some(&payout.currency));
        let references = payout.bank_references.join(", ");
        vec![
            Field::new("Payout", Cell::code(&payout.payout_id)),
            Field::new("Amount", Cell::money(payout.amount, &payout.currency)),
            Field::new("Payout fee", own_fee),
            Field::new("Status", Cell::status(&payout.status)),
            Field::new("Arrival", Cell::Day(payout.arrival_date)),
            Field::new("Bank", at_the_bank(payout)),
            Field::new("The bank's reference", Cell::code(&references)),
            Field::new("Account", account(payout)),
            Field::new("Created (UTC)", payout.created_at),
            Field::new("Events", links::latest_events(&payout.inbox_ids)),
        ]
    }

    fn its_lines(&self) -> Vec<Section<'_>> {
        let Some(last_shown) = self.lines.last() else {
            return Vec::new();
        };
        let table = Table::of(&self.lines).without(&["Paid out by", "Account"]);
        let mut sections = vec![
            Section::Heading("Its payments and fees"),
            Section::Table(table),
        ];

        if self.older_lines.is_some() {
            let scope = self.payout.scope();
            let mut filter = vec![("payout", self.payout.payout_id.as_str())];
            filter.extend(links::keys_of(&scope));
            let label = "Its older lines".to_owned();
            let more = More::of_list::<SettlementLine>(label, &filter, last_shown.id);
            sections.push(Section::More(more));
        }
        sections
    }
}
