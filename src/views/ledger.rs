//! The list of transfers, one transfer, and the balances.

use super::billing_words::money;
use super::{Cell, Column, Detail, Field, FilterField, List, Row, Section, links};
use crate::config::Config;
use crate::db::browse::ledger::{self, Balance, Filter, Transfer};
use crate::db::browse::{Page, Scope};
use crate::db::{self, Session};
use crate::services::Context;

/// Each kind of transfer, and what it did to its amount.
const KINDS: [(&str, &str); 6] = [
    ("capture", "came in from a customer"),
    ("refund", "was refunded to a customer"),
    ("dispute", "was taken by a dispute"),
    ("capture_reversal", "no longer counts as captured"),
    ("refund_reversal", "no longer counts as refunded"),
    ("dispute_reversal", "no longer counts as taken by a dispute"),
];

impl List for Transfer {
    const NAME: &str = "transfers";
    const TITLE: &str = "Transfers";
    const SUMMARY: &str = "The ledger";

    type Filter = Filter;

    async fn query(conn: &mut Session, filter: &Filter, page: Page) -> db::Result<Vec<Self>> {
        ledger::list(conn, filter, page).await
    }

    fn number(&self) -> i64 {
        self.id
    }

    fn filter_form(_: &Config) -> Vec<FilterField> {
        vec![
            FilterField::text("Payment", "payment"),
            FilterField::choice("Kind", "kind", KINDS.map(|(kind, _)| kind)),
            FilterField::choice("Mode", "mode", ["live", "test"]),
        ]
    }

    fn hint(_: &Filter) -> Option<&'static str> {
        Some(
            "Every movement of money, the last booked first. None is ever changed: a reversal \
             takes one back.",
        )
    }
}

impl Row for Transfer {
    const IF_EMPTY: &str = "No transfers.";
    const IF_EMPTY_IN_CONSOLE: &str = "No money has moved.";

    fn columns(&self) -> Vec<Column> {
        let account = Cell::account(&self.provider, &self.account, &self.mode);
        vec![
            Column::cli("ID", self.id).right(),
            Column::new("Effective (UTC)", self.effective_at),
            Column::new("Kind", Cell::link(links::row(self), Cell::term(&self.kind))),
            Column::new("Amount", Cell::money(self.amount, &self.currency)).right(),
            Column::cli("Debit", Cell::code(&self.debit_account)),
            Column::cli("Credit", Cell::code(&self.credit_account)),
            Column::new("Payment", links::search(&self.payment_id)),
            Column::console("Account", account),
            Column::new("Event", links::event(self.inbox_id)).right_in_cli(),
        ]
    }
}

impl Detail for Transfer {
    type List = Self;

    const NOUN: &str = "transfer";
    const SUMMARY: &str = "A transfer";
    const ID_HELP: Option<&str> = Some("The transfer's number");

    async fn read(context: &Context, number: i64) -> db::Result<Option<Self>> {
        let mut conn = context.db.conn().await?;
        ledger::get(&mut conn, number).await
    }

    fn sections(&self) -> Vec<Section<'_>> {
        let account = Cell::account(&self.provider, &self.account, &self.mode);
        let fields = vec![
            Field::new("Kind", Cell::term(&self.kind)),
            Field::new("Amount", Cell::money(self.amount, &self.currency)),
            Field::new("Debit", Cell::code(&self.debit_account)),
            Field::new("Credit", Cell::code(&self.credit_account)),
            Field::new("Payment", links::search(&self.payment_id)),
            Field::new("Account", account),
            Field::new("Effective (UTC)", self.effective_at),
            Field::new("Booked (UTC)", self.created_at),
            Field::new(
                "Evidence",
                Cell::link(
                    links::event_page(self.inbox_id),
                    format!("event {}", self.inbox_id),
                ),
            ),
            Field::new("Effect key", Cell::code(&self.effect_key)),
            Field::new("ID", self.id),
        ];
        vec![Section::Summary(in_words(self)), Section::Fields(fields)]
    }

    fn title(&self, _number: i64) -> String {
        format!("Transfer: {}", self.kind.replace('_', " "))
    }
}

/// Like `$12.50 came in from a customer.`
fn in_words(transfer: &Transfer) -> String {
    let amount = money(transfer.amount, transfer.currency.parse().ok());
    let known = KINDS.iter().find(|(kind, _)| *kind == transfer.kind);
    let what_happened = known.map_or("was booked", |(_, words)| words);
    format!("{amount} {what_happened}.")
}

impl Row for Balance {
    const IF_EMPTY: &str = "Nothing is booked.";

    fn columns(&self) -> Vec<Column> {
        let account = Cell::account(&self.provider, &self.account, &self.mode);
        vec![
            Column::new("Account", account),
            Column::new("Ledger account", &self.ledger_account),
            Column::new("Balance", Cell::money(self.balance, &self.currency)).right(),
        ]
    }
}

/// The balances of one provider account in one currency, side by side.
pub struct AccountTotals<'a> {
    /// Never empty.
    balances: &'a [Balance],
}

impl<'a> AccountTotals<'a> {
    /// The balances must be sorted by account and currency, as they are read.
    pub fn group(balances: &'a [Balance]) -> Vec<Self> {
        balances
            .chunk_by(same_account_and_currency)
            .map(|balances| Self { balances })
            .collect()
    }

    pub fn currency(&self) -> &'a str {
        &self.balances[0].currency
    }

    pub fn is_live(&self) -> bool {
        self.balances[0].mode == "live"
    }

    /// Sales less refunds and disputes.
    pub fn net(&self) -> i64 {
        self.balance("provider_balance")
    }

    /// Debits less credits.
    fn balance(&self, ledger_account: &str) -> i64 {
        self.balances
            .iter()
            .find(|row| row.ledger_account == ledger_account)
            .map_or(0, |row| row.balance)
    }
}

fn same_account_and_currency(one: &Balance, other: &Balance) -> bool {
    one.provider == other.provider
        && one.account == other.account
        && one.mode == other.mode
        && one.currency == other.currency
}

impl Row for AccountTotals<'_> {
    const IF_EMPTY: &'static str = "Nothing is booked yet.";

    fn columns(&self) -> Vec<Column> {
        let first = &self.balances[0];
        let account = Cell::account(&first.provider, &first.account, &first.mode);
        let money = |amount| Cell::money(amount, &first.currency);

        // Sales are credits: a sale of 12.50 gives a balance of -12.50, and is shown as 12.50.
        let sales = -self.balance("sales");
        let net = money(self.net());
        let scope = Scope::of(&first.provider, &first.account, &first.mode);
        let its_transfers = links::filtered::<Transfer>(&Vec::from_iter(links::keys_of(&scope)));
        vec![
            Column::new("Account", account),
            Column::new("Currency", &first.currency),
            Column::new("Customers paid", money(sales)).right(),
            Column::new("Refunded", money(self.balance("refunds"))).right(),
            Column::new("Taken by disputes", money(self.balance("disputes"))).right(),
            Column::new("Left, before fees", Cell::Strong(Box::new(net))).right(),
            Column::new("Details", Cell::link(its_transfers, "Transfers")),
        ]
    }
}
