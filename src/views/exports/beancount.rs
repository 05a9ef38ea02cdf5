//! A beancount file that stands alone: it opens its accounts, brings their balances forward, and
//! asserts those at the month's end.

use std::collections::{BTreeMap, BTreeSet};

use chrono::NaiveDate;

use super::files::Files;
use super::options::{ExportOptions, Format};
use crate::db::months::entries::Selection;
use crate::domain::accounting::chart::Chart;
use crate::domain::accounting::entry::Entry;
use crate::domain::money::Currency;
use crate::services::months::entries;
use crate::services::months::reading::AccountSum;
use crate::services::{Context, Error};
use crate::views::escaping::printable;

pub async fn write(
    context: &Context,
    selection: &Selection<'_>,
    options: &ExportOptions,
    files: &mut Files,
) -> Result<(), Error> {
    let period = selection.period;
    let day_before = period.month.day(0);
    let mut writer = Writer {
        files,
        options,
        chart: &period.settings.chart,
        balances: BTreeMap::new(),
    };

    let title = format!("Hookledger {}, {} money", period.month, selection.mode());
    writer.line(format!("option \"title\" {}\n", quoted(&title)))?;
    writer.open_accounts(day_before)?;

    let opening = entries::opening_balances(context, period, selection.scope).await?;
    writer.bring_forward(day_before, &opening)?;
    entries::for_each(context, selection, |entry| writer.add(entry)).await?;

    // beancount checks a balance at the start of its day.
    writer.assert_balances(period.month.next().first_day())
}

struct Writer<'a> {
    files: &'a mut Files,
    options: &'a ExportOptions,
    chart: &'a Chart,
    balances: BTreeMap<(&'a str, Currency), i64>,
}

impl Writer<'_> {
    fn line(&mut self, text: String) -> Result<(), Error> {
        self.files.write(text + "\n")
    }

    fn open_accounts(&mut self, date: NaiveDate) -> Result<(), Error> {
        let accounts: BTreeSet<_> = self.chart.all().map(|names| &names.beancount).collect();
        for account in accounts {
            self.line(format!("{date} open {account}"))?;
        }
        Ok(())
    }

    /// The balances of each currency add up to zero, so they need no account to stand against.
    fn bring_forward(&mut self, date: NaiveDate, opening: &[AccountSum]) -> Result<(), Error> {
        let mut postings = Vec::new();
        for sum in opening {
            let unknown = |_| Error::Refused(format!("{:?} is no currency", sum.currency));
            let currency = sum.currency.parse().map_err(unknown)?;
            if self.options.takes(currency) {
                postings.push((sum, currency));
            }
        }

        if !postings.is_empty() {
            self.line(format!("\n{date} * \"Balances brought forward\""))?;
        }
        for (sum, currency) in postings {
            self.post(&sum.ledger_account, sum.amount, currency)?;
        }
        Ok(())
    }

    fn add(&mut self, entry: &Entry) -> Result<(), Error> {
        let heading = &entry.heading;
        let lines = entry.lines();
        if !self.options.takes(heading.currency) || lines.is_empty() {
            return Ok(());
        }

        let narration = quoted(&heading.description());
        self.line(format!("\n{} * {narration}", heading.date))?;

        let transfer = heading.transfer.as_ref();
        let metadata = [
            ("payout", heading.payout_id.clone()),
            ("payment", transfer.and_then(|it| it.payment_id.clone())),
            ("effective", transfer.map(|it| it.effective_at.to_rfc3339())),
            ("key", transfer.map(|it| it.effect_key.clone())),
        ];
        for (key, value) in metadata {
            if let Some(value) = value {
                self.line(format!("  {key}: {}", quoted(&value)))?;
            }
        }

        for (ours, amount) in lines {
            self.post(ours, amount, heading.currency)?;
        }
        Ok(())
    }

    fn post(&mut self, ours: &str, amount: i64, currency: Currency) -> Result<(), Error> {
        let account = Format::Beancount.account_name(self.chart, ours)?;
        *self.balances.entry((account, currency)).or_default() += amount;

        let (amount, code) = (currency.decimal(amount), currency.code());
        self.line(format!("  {account}  {amount} {code}"))
    }

    /// Without the `~ 0`, beancount would let a difference of one cent pass.
    fn assert_balances(mut self, date: NaiveDate) -> Result<(), Error> {
        self.line(String::new())?;
        for (account, currency) in Vec::from_iter(self.balances.keys().copied()) {
            let balance = currency.decimal(self.balance_with_children(account, currency));
            let (zero, code) = (currency.decimal(0), currency.code());
            self.line(format!(
                "{date} balance {account}  {balance} ~ {zero} {code}"
            ))?;
        }
        Ok(())
    }

    /// To beancount, the balance of `Assets:Stripe` includes that of `Assets:Stripe:Reserve`.
    fn balance_with_children(&self, parent: &str, currency: Currency) -> i64 {
        let child_prefix = format!("{parent}:");
        let mut sum = 0;
        for (&(account, its_currency), balance) in &self.balances {
            let is_within = account == parent || account.starts_with(&child_prefix);
            if is_within && its_currency == currency {
                sum += balance;
            }
        }
        sum
    }
}

/// A string on one line, which no text can leave.
fn quoted(text: &str) -> String {
    let escaped = printable(text).replace('\\', r"\\").replace('"', "\\\"");
    format!("\"{escaped}\"")
}
