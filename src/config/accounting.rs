//! The section `[accounting]`. Its time zone is checked later, since only Postgres knows the zones.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::document::Document;
use super::error::ConfigError;
use crate::domain::accounting::chart::Chart;
use crate::domain::accounting::settings::{Accounting, DateOrder};
use crate::domain::money::Currency;

const FORMULA_STARTS: [char; 4] = ['=', '+', '-', '@'];

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct AccountingSection {
    time_zone: Option<String>,
    currency: Option<String>,
    date_order: Option<DateOrder>,
    xero_tax_rate: Option<String>,
    #[serde(default)]
    accounts: BTreeMap<String, String>,
}

impl AccountingSection {
    pub(super) fn check(self, document: &Document) -> Result<Accounting, ConfigError> {
        let known = Chart::our_accounts();
        for (ours, theirs) in &self.accounts {
            let path = ["accounting", "accounts", ours];
            if !known.contains(&ours.as_str()) {
                let problem = format!("is no account of ours. Those are: {}", known.join(", "));
                return Err(document.error(&path, problem));
            }
            check_name(theirs).map_err(|problem| document.error(&path, problem))?;
        }

        let wrong = |key, problem| document.error(&["accounting", key], problem);
        let defaults = Accounting::default();

        let time_zone = self.time_zone.unwrap_or(defaults.time_zone);
        check_name(&time_zone).map_err(|problem| wrong("time_zone", problem))?;

        let xero_tax_rate = self.xero_tax_rate.unwrap_or(defaults.xero_tax_rate);
        check_name(&xero_tax_rate).map_err(|problem| wrong("xero_tax_rate", problem))?;

        let currency = self.currency.as_deref().map(parse_currency).transpose();
        Ok(Accounting {
            time_zone,
            currency: currency.map_err(|problem| wrong("currency", problem))?,
            date_order: self.date_order,
            xero_tax_rate,
            chart: Chart::with(&self.accounts),
        })
    }
}

/// The exports write these names as they are, since an importer must find them exactly.
fn check_name(name: &str) -> Result<(), &'static str> {
    if name.is_empty() || name.trim() != name {
        return Err("is empty, or has a blank at one end");
    }
    if name.starts_with(FORMULA_STARTS) || name.contains(char::is_control) {
        return Err("must be one line of text that does not begin with =, +, - or @");
    }
    Ok(())
}

fn parse_currency(code: &str) -> Result<Currency, &'static str> {
    let currency = code.parse::<Currency>().ok();
    let money = currency.filter(|currency| currency.is_money());
    money.ok_or("is no currency. Write its code, like EUR")
}
