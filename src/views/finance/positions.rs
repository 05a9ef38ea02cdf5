//! Where the money is on its way to the bank, for each account whose settlement is read.

use std::collections::BTreeMap;

use crate::db::browse::Scope;
use crate::db::browse::journal_sums::JournalBalance;
use crate::db::browse::settlement_status::SettlementCoverage;
use crate::domain::settlement::journal::LedgerAccount;
use crate::views::{Cell, Column, Row, links};

/// The money of one currency, by how far it has come.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Stages {
    pub not_settled: i64,
    pub at_provider: i64,
    pub reserve: i64,
    pub in_transit: i64,
    pub in_bank: i64,
}

impl Stages {
    fn add(&mut self, balance: &JournalBalance) {
        let stage = match balance.ledger_account.parse() {
            Ok(LedgerAccount::ProviderBalance) => &mut self.not_settled,
            Ok(LedgerAccount::ProviderFunds) => &mut self.at_provider,
            Ok(LedgerAccount::Reserve) => &mut self.reserve,
            Ok(LedgerAccount::InTransit) => &mut self.in_transit,
            Ok(LedgerAccount::Bank) => &mut self.in_bank,
            _ => return,
        };
        *stage = stage.saturating_add(balance.balance);
    }

    /// All that has not reached the bank.
    pub fn on_its_way(self) -> i64 {
        let stages = [
            self.not_settled,
            self.at_provider,
            self.reserve,
            self.in_transit,
        ];
        stages.into_iter().fold(0, i64::saturating_add)
    }
}

/// The live money, or the test money.
#[derive(Default)]
pub struct Positions<'a> {
    /// Of all accounts together. Currencies are never added to each other.
    pub by_currency: BTreeMap<&'a str, Stages>,
    pub by_account: Vec<AccountPosition<'a>>,
}

pub struct AccountPosition<'a> {
    coverage: &'a SettlementCoverage,
    /// `None` for an account with no money, which is listed for its coverage.
    currency: Option<&'a str>,
    stages: Stages,
}

impl<'a> Positions<'a> {
    pub fn of_mode(
        mode: &str,
        accounts: &'a [SettlementCoverage],
        balances: &'a [JournalBalance],
    ) -> Self {
        let mut balances_by_account = BTreeMap::<_, Vec<&JournalBalance>>::new();
        for balance in balances.iter().filter(|balance| balance.mode == mode) {
            let key = (&balance.provider, &balance.account);
            balances_by_account.entry(key).or_default().push(balance);
        }

        let mut positions = Self::default();
        for coverage in accounts.iter().filter(|account| account.mode == mode) {
            let its_balances = balances_by_account.get(&(&coverage.provider, &coverage.account));
            positions.add_account(coverage, its_balances.map_or(&[], Vec::as_slice));
        }
        // A currency that customers only pay in is empty once all of it is converted.
        positions
            .by_currency
            .retain(|_, stages| *stages != Stages::default());
        positions
    }

    fn add_account(&mut self, coverage: &'a SettlementCoverage, balances: &[&'a JournalBalance]) {
        let mut own = BTreeMap::<&str, Stages>::new();
        for &balance in balances {
            let currency = balance.currency.as_str();
            own.entry(currency).or_default().add(balance);
            self.by_currency.entry(currency).or_default().add(balance);
        }
        own.retain(|_, stages| *stages != Stages::default());

        let position = |currency, stages| AccountPosition {
            coverage,
            currency,
            stages,
        };
        if own.is_empty() {
            self.by_account.push(position(None, Stages::default()));
        }
        for (currency, stages) in own {
            self.by_account.push(position(Some(currency), stages));
        }
    }
}

impl Row for AccountPosition<'_> {
    const IF_EMPTY: &'static str = "No account's settlement is read.";

    fn columns(&self) -> Vec<Column> {
        let of = self.coverage;
        let page = links::balances_page(&Scope::of(&of.provider, &of.account, &of.mode));
        let account = Cell::link(page, format!("{} · {}", of.provider, of.account));

        let currency = self.currency.map(str::to_owned);
        let money = |amount| Cell::money_unless_zero(amount, currency.as_ref());
        let stages = self.stages;
        vec![
            Column::new("Account", account),
            Column::new("Currency", self.currency),
            Column::new("Not settled", money(stages.not_settled)).right(),
            Column::new("At the provider", money(stages.at_provider)).right(),
            Column::new("In reserve", money(stages.reserve)).right(),
            Column::new("In transit", money(stages.in_transit)).right(),
            Column::new("In the bank", money(stages.in_bank)).right(),
            Column::new("Since", Cell::Day(of.start_at.date_naive())),
            Column::new("Complete until (UTC)", complete_until(of)),
        ]
    }
}

fn complete_until(coverage: &SettlementCoverage) -> Cell {
    let until = coverage.complete_until.map(Cell::Time);
    let until = until.unwrap_or_else(|| Cell::from("not yet"));
    match coverage.last_error {
        Some(_) => Cell::Joined(vec![until, Cell::Fault("stopped".to_owned())]),
        None => until,
    }
}

impl Row for SettlementCoverage {
    const IF_EMPTY: &str = "No account's settlement is read.";

    fn columns(&self) -> Vec<Column> {
        let account = Cell::account(&self.provider, &self.account, &self.mode);
        vec![
            Column::new("Account", account),
            Column::new("Settlement since (UTC)", self.start_at),
            Column::new("Complete until (UTC)", self.complete_until),
            Column::console("Stopped by", &self.last_error).if_any(),
        ]
    }
}
