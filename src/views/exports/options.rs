//! What is asked of an export. The fields are both the command's flags and the query's keys.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};

use crate::db::browse::Scope;
use crate::domain::account::Mode;
use crate::domain::accounting::chart::{Chart, Names};
use crate::domain::accounting::entry::Grouping;
use crate::domain::accounting::month::Month;
use crate::domain::money::Currency;
use crate::domain::words::UnknownWord;
use crate::services::Error;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case")]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum Format {
    #[default]
    Csv,
    Xero,
    Quickbooks,
    Beancount,
}

impl Format {
    pub(super) fn extension(self) -> &'static str {
        match self {
            Self::Csv | Self::Xero | Self::Quickbooks => "csv",
            Self::Beancount => "beancount",
        }
    }

    /// What this format calls one of our accounts.
    pub(super) fn account_name<'a>(self, chart: &'a Chart, ours: &str) -> Result<&'a str, Error> {
        let names = chart.names_of(ours);
        let missing = || Error::Refused(format!("the month's chart has no account for {ours}"));
        let Names {
            csv,
            xero,
            quickbooks,
            beancount,
        } = names.ok_or_else(missing)?;

        Ok(match self {
            Self::Csv => csv,
            Self::Xero => xero,
            Self::Quickbooks => quickbooks,
            Self::Beancount => beancount,
        })
    }
}

#[derive(Default, clap::Args, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ExportOptions {
    /// csv, xero, quickbooks or beancount
    #[arg(long, default_value_t)]
    pub format: Format,
    /// An entry for each day, payout or transfer. By default day for xero and quickbooks, else transfer
    #[arg(long, value_name = "WHAT")]
    pub by: Option<Grouping>,
    /// Only this currency. For xero and quickbooks, money with a rate counts as the book currency
    #[arg(long, value_name = "CODE")]
    #[schemars(with = "Option<String>")]
    pub currency: Option<Currency>,
    /// Write 12,50 and separate by semicolons, as spreadsheets in much of Europe expect
    #[arg(long)]
    pub decimal_comma: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub scope: Scope,
}

impl ExportOptions {
    pub(super) fn grouping(&self) -> Grouping {
        self.by.unwrap_or(match self.format {
            Format::Csv | Format::Beancount => Grouping::Transfer,
            Format::Xero | Format::Quickbooks => Grouping::Day,
        })
    }

    pub(super) fn takes(&self, currency: Currency) -> bool {
        self.currency.is_none_or(|only| only == currency)
    }

    /// Like `journal-2026-01-live-xero-by-day`.
    pub(super) fn file_stem(&self, month: Month, mode: Mode) -> String {
        let (format, grouping) = (self.format, self.grouping());
        let stem = format!("journal-{month}-{mode}-{format}-by-{grouping}");
        match self.currency {
            Some(currency) => format!("{stem}-{}", currency.code()),
            None => stem,
        }
    }
}
