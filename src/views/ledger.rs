//! The list of transfers, one transfer, and the balances.

use super::{Cell, Column, Detail, Field, List, Row, Section, links};
use crate::db::browse::Page;
use crate::db::browse::ledger::{self, Balance, Filter, Transfer};
use crate::db::{self, Session};
use crate::services::Context;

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
}

impl Row for Transfer {
    const IF_EMPTY: &str = "No transfers.";
    const IF_EMPTY_IN_CONSOLE: &str = "No money has moved.";

    fn columns(&self) -> Vec<Column> {
        vec![
            Column::cli("ID", self.id).right(),
            Column::new("Effective (UTC)", self.effective_at),
            Column::new("Kind", Cell::term(&self.kind)),
            Column::new("Amount", Cell::money(self.amount, &self.currency)).right(),
            Column::new("Debit", Cell::code(&self.debit_account)),
            Column::new("Credit", Cell::code(&self.credit_account)),
            Column::cli("Payment", &self.payment_id),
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
        vec![Section::Fields(vec![
            Field::new("ID", self.id),
            Field::new("Kind", Cell::term(&self.kind)),
            Field::new("Amount", Cell::money(self.amount, &self.currency)),
            Field::new("Debit", Cell::code(&self.debit_account)),
            Field::new("Credit", Cell::code(&self.credit_account)),
            Field::new("Payment", links::search(&self.payment_id)),
            Field::new("Account", account),
            Field::new("Effective (UTC)", self.effective_at),
            Field::new("Booked (UTC)", self.created_at),
            Field::new("Evidence", format!("event {}", self.inbox_id)),
            Field::new("Effect key", Cell::code(&self.effect_key)),
        ])]
    }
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
        let net = money(self.balance("provider_balance"));
        vec![
            Column::new("Account", account),
            Column::new("Sales", money(sales)).right(),
            Column::new("Refunds", money(self.balance("refunds"))).right(),
            Column::new("Disputes", money(self.balance("disputes"))).right(),
            Column::new("Net, before fees", Cell::Strong(Box::new(net))).right(),
        ]
    }
}
