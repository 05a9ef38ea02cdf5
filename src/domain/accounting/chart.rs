//! What each of our accounts is called in the user's books.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Each of our accounts, with its default code in Xero, its name in QuickBooks and its name in
/// beancount. Only the exports for Xero and QuickBooks have `exchange_differences`.
#[rustfmt::skip]
const DEFAULTS: [(&str, &str, &str, &str); 17] = [
    ("sales", "200", "Sales", "Income:Sales"),
    ("refunds", "210", "Refunds", "Income:Refunds"),
    ("disputes", "211", "Disputes", "Expenses:Disputes"),
    ("transfers", "315", "Transfers to connected accounts", "Expenses:Transfers"),
    ("fees", "404", "Payment fees", "Expenses:Fees"),
    ("fee_tax", "405", "Tax on payment fees", "Expenses:FeeTax"),
    ("adjustments", "406", "Payment adjustments", "Expenses:Adjustments"),
    ("exchange_differences", "496", "Exchange differences", "Expenses:ExchangeDifferences"),
    ("provider_balance", "615", "Payments not settled", "Assets:ProviderBalance"),
    ("provider_funds", "616", "Funds at providers", "Assets:ProviderFunds"),
    ("in_transit", "617", "Payouts in transit", "Assets:InTransit"),
    ("reserve", "618", "Reserves at providers", "Assets:Reserve"),
    ("conversion", "619", "Currency conversion", "Equity:Conversion"),
    ("tax_withheld", "821", "Tax withheld by providers", "Expenses:TaxWithheld"),
    ("opening", "845", "Opening Balance Equity", "Equity:Opening"),
    ("suspense", "850", "Suspense", "Assets:Suspense"),
    ("bank", "090", "Bank", "Assets:Bank"),
];

const BEANCOUNT_ROOTS: [&str; 5] = ["Assets", "Liabilities", "Equity", "Income", "Expenses"];

/// A closed month stores it with every default filled in, so that a later default changes nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chart(BTreeMap<String, Names>);

/// One account's name in each format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Names {
    pub csv: String,
    pub xero: String,
    pub quickbooks: String,
    pub beancount: String,
}

impl Chart {
    pub fn our_accounts() -> [&'static str; DEFAULTS.len()] {
        DEFAULTS.map(|(ours, ..)| ours)
    }

    /// The user's name stands in every format, but in beancount only if it is one of beancount's.
    pub fn with(chosen: &BTreeMap<String, String>) -> Self {
        let mut chart = BTreeMap::new();
        for (ours, xero, quickbooks, beancount) in DEFAULTS {
            let theirs = chosen.get(ours).map(String::as_str);
            let theirs_in_beancount = theirs.filter(|name| is_beancount_name(name));
            let names = Names {
                csv: theirs.unwrap_or(ours).to_owned(),
                xero: theirs.unwrap_or(xero).to_owned(),
                quickbooks: theirs.unwrap_or(quickbooks).to_owned(),
                beancount: theirs_in_beancount.unwrap_or(beancount).to_owned(),
            };
            chart.insert(ours.to_owned(), names);
        }
        Self(chart)
    }

    pub fn names_of(&self, ours: &str) -> Option<&Names> {
        self.0.get(ours)
    }

    pub fn all(&self) -> impl Iterator<Item = &Names> {
        self.0.values()
    }
}

/// Like `Income:Shop:Sales`.
fn is_beancount_name(name: &str) -> bool {
    let Some((root, rest)) = name.split_once(':') else {
        return false;
    };
    let is_part = |part: &str| {
        let starts_well = part.starts_with(|c: char| c.is_uppercase() || c.is_ascii_digit());
        let is_allowed = |c: char| c.is_alphabetic() || c.is_ascii_digit() || c == '-';
        starts_well && part.chars().all(is_allowed)
    };
    BEANCOUNT_ROOTS.contains(&root) && rest.split(':').all(is_part)
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;
    use crate::domain::settlement::journal::LedgerAccount;

    #[test]
    fn every_account_of_the_journal_has_a_name_that_beancount_takes() {
        let chart = Chart::with(&BTreeMap::new());
        for account in LedgerAccount::VARIANTS {
            let names = chart.names_of(account.into_str()).unwrap();
            assert!(is_beancount_name(&names.beancount), "{account}");
        }
    }
}
