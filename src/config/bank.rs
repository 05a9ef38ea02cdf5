//! `[bank_accounts.NAME]`: what a bank's files do not say of themselves.

use serde::Deserialize;

use crate::domain::account::Mode;
use crate::providers::bank::{CsvLayout, Encoding, Options};
use crate::providers::csv_file::DecimalMark;

/// A bank account needs no section, unless its files are CSV.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BankAccount {
    /// Whose payouts it gets. The default is live, unless there are only test endpoints.
    pub mode: Option<Mode>,
    pub encoding: Option<Encoding>,
    pub decimal_mark: Option<DecimalMark>,
    pub csv: Option<CsvLayout>,
}

impl BankAccount {
    pub fn read_options(&self, accept_unbalanced: bool) -> Options {
        Options {
            format: None,
            accept_unbalanced,
            encoding: self.encoding,
            decimal_mark: self.decimal_mark,
            csv: self.csv.clone(),
        }
    }
}
