//! The list of lines of the providers' balances, and one line with what it has posted.

use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantArray;

use crate::config::Config;
use crate::db::browse::lines::{self, Filter, LineTransfer, SettlementLine};
use crate::db::browse::mismatches::Mismatch;
use crate::db::browse::{Page, Scope};
use crate::db::{self, Session};
use crate::domain::five_checks::Check;
use crate::domain::settlement::line::LineKind;
use crate::services::Context;
use crate::views::billing_words::money;
use crate::views::related::Entity;
use crate::views::{Cell, Column, Detail, Field, FilterField, HasProviderId, List};
use crate::views::{Row, Section, Table, links, mismatches};

impl List for SettlementLine {
    const NAME: &str = "settlement-lines";
    const TITLE: &str = "Settlement lines";
    const SUMMARY: &str = "The lines of the providers' balances, the latest first";
    const IS_ORDERED_BY_NUMBER: bool = false;

    type Filter = Filter;

    async fn query(conn: &mut Session, filter: &Filter, page: Page) -> db::Result<Vec<Self>> {
        lines::list(conn, filter, page).await
    }

    fn number(&self) -> i64 {
        self.id
    }

    fn filter_form(_: &Config) -> Vec<FilterField> {
        vec![
            FilterField::text("Payout", "payout"),
            FilterField::text("Payment", "payment"),
            FilterField::choice("Kind", "kind", LineKind::VARIANTS),
            FilterField::choice("Mode", "mode", ["live", "test"]),
        ]
    }

    fn hint(_: &Filter) -> Option<&'static str> {
        Some(
            "Each movement of your balance at a provider, the latest first. Its net is what the \
             balance gained or lost, after the fee.",
        )
    }
}

impl Row for SettlementLine {
    const IF_EMPTY: &str = "No lines.";
    const IF_EMPTY_IN_CONSOLE: &str = "No lines match.";

    fn columns(&self) -> Vec<Column> {
        let kind = Cell::link(links::row(self), Cell::term(&self.kind));
        let unless_zero = |amount| Cell::money_unless_zero(amount, Some(&self.currency));
        vec![
            Column::cli("ID", self.id).right(),
            Column::new("Effective (UTC)", self.effective_at),
            Column::new("Kind", kind),
            Column::new("For", what_it_is_for(self)),
            Column::new("Gross", unless_zero(self.gross)).right(),
            Column::new("Fee", unless_zero(self.fee)).right(),
            Column::new("Tax withheld", unless_zero(self.tax_withheld))
                .right()
                .if_any(),
            Column::new("Net", Cell::money(self.net, &self.currency)).right(),
            Column::new("Paid out by", paid_out_by(self)),
            Column::cli("Line", &self.line_id),
            Column::new("Account", account(self)),
        ]
    }
}

/// Its payment or payout, or else the provider's word for it.
fn what_it_is_for(line: &SettlementLine) -> Cell {
    match (&line.payment_id, &line.about_payout) {
        (Some(payment), _) => links::search(payment),
        (None, Some(payout)) => links::payout(payout, &line.scope()),
        (None, None) => Cell::from(&line.provider_type),
    }
}

fn paid_out_by(line: &SettlementLine) -> Option<Cell> {
    Some(links::payout(line.payout_id.as_ref()?, &line.scope()))
}

fn account(line: &SettlementLine) -> Cell {
    Cell::account(&line.provider, &line.account, &line.mode)
}

/// Like `This capture added $19.12 to the balance at stripe, after a fee of $0.88.`
pub fn in_words(line: &SettlementLine) -> String {
    let currency = line.currency.parse().ok();
    let noun = match line.kind.parse() {
        Ok(LineKind::Unknown) | Err(_) => "line of an unknown type",
        Ok(_) => &line.kind,
    };
    let net = money(line.net.abs(), currency);
    let effect = if line.net < 0 {
        format!("took {net} from")
    } else {
        format!("added {net} to")
    };
    let fee = if line.fee > 0 && line.gross != 0 {
        format!(", after a fee of {}", money(line.fee, currency))
    } else {
        String::new()
    };
    format!(
        "This {noun} {effect} the balance at {}{fee}.",
        line.provider
    )
}

#[derive(Serialize, JsonSchema)]
pub struct LineDetail {
    #[serde(flatten)]
    pub line: SettlementLine,
    /// What it has posted to the journal, oldest first.
    pub transfers: Vec<LineTransfer>,
    pub mismatches: Vec<Mismatch>,
}

impl Detail for LineDetail {
    type List = SettlementLine;

    const NOUN: &str = "line";
    const SUMMARY: &str = "A line with its transfers";
    const ID_HELP: Option<&str> = Some("The provider's ID of the line, or its number in the list");

    async fn read(context: &Context, number: i64) -> db::Result<Option<Self>> {
        let mut conn = context.db.conn().await?;
        let Some(line) = lines::get(&mut conn, number).await? else {
            return Ok(None);
        };
        let itself = Entity {
            scope: line.scope(),
            id: line.line_id.clone(),
        };

        // A line can have the ID of its payment or payout.
        let mut mismatches = itself.mismatches(&mut conn).await?;
        mismatches.retain(|mismatch| Check::of_kind(&mismatch.kind) == Some(Check::Lines));
        Ok(Some(Self {
            transfers: lines::transfers(&mut conn, &line).await?,
            mismatches,
            line,
        }))
    }

    fn sections(&self) -> Vec<Section<'_>> {
        let mut sections = vec![Section::Summary(in_words(&self.line))];
        sections.extend(mismatches::advice_on_open(&self.mismatches));
        sections.push(Section::Fields(self.fields()));
        if !self.mismatches.is_empty() {
            let table = Table::of(&self.mismatches).without(&["About"]);
            sections.extend([Section::Heading("Mismatches"), Section::Table(table)]);
        }
        sections.push(Section::Heading("In the journal"));
        sections.push(Section::table(&self.transfers));
        sections
    }

    fn title(&self, _number: i64) -> String {
        format!("Line {}", self.line.line_id)
    }
}

impl HasProviderId for LineDetail {
    type Candidate = SettlementLine;

    async fn find(context: &Context, id: &str, scope: &Scope) -> db::Result<Vec<SettlementLine>> {
        let mut conn = context.db.conn().await?;
        lines::find(&mut conn, id, scope).await
    }
}

impl LineDetail {
    fn fields(&self) -> Vec<Field> {
        let line = &self.line;
        let amount = |amount| Cell::money(amount, &line.currency);
        let unless_zero = |amount| Cell::money_unless_zero(amount, Some(&line.currency));
        let original = line.original_amount.map(|amount| Cell::Money {
            amount,
            currency: line.original_currency.clone(),
        });
        let own_payout = line.about_payout.as_ref();
        let own_payout = own_payout.map(|id| links::payout(id, &line.scope()));

        vec![
            Field::new("Gross", amount(line.gross)),
            Field::new("Converted from", original),
            Field::new("Fee", amount(line.fee)),
            Field::new("Tax in that fee", unless_zero(line.fee_tax)),
            Field::new("Tax withheld", unless_zero(line.tax_withheld)),
            Field::new("Net", amount(line.net)),
            Field::new("Payment", line.payment_id.as_deref().map(links::search)),
            Field::new("Payout", own_payout),
            Field::new("Paid out by", paid_out_by(line)),
            Field::new("Kind", Cell::term(&line.kind)),
            Field::new("Provider's type", Cell::code(&line.provider_type)),
            Field::new("Line", Cell::code(&line.line_id)),
            Field::new("Account", account(line)),
            Field::new("Effective (UTC)", line.effective_at),
            Field::new("Events", links::latest_events(&line.inbox_ids)),
        ]
    }
}
