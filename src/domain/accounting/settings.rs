//! The section `[accounting]`. Each closed month stores a copy, so this is part of the storage
//! format.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::chart::Chart;
use crate::domain::money::Currency;

const FINGERPRINT_BYTES: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Accounting {
    pub time_zone: String,
    /// The book currency. Without one, nothing is converted.
    pub currency: Option<Currency>,
    pub date_order: Option<DateOrder>,
    pub xero_tax_rate: String,
    pub chart: Chart,
}

impl Default for Accounting {
    fn default() -> Self {
        Self {
            time_zone: "UTC".to_owned(),
            currency: None,
            date_order: None,
            xero_tax_rate: "Tax Exempt".to_owned(),
            chart: Chart::with(&BTreeMap::new()),
        }
    }
}

impl Accounting {
    /// What replicas compare.
    pub fn fingerprint(&self) -> String {
        let digest = Sha256::digest(serde_json::json!(self).to_string());
        hex::encode(&digest[..FINGERPRINT_BYTES])
    }
}

/// How dates are written for Xero and QuickBooks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    Ymd,
    Dmy,
    Mdy,
}

impl DateOrder {
    pub fn write(self, date: NaiveDate) -> String {
        let layout = match self {
            Self::Ymd => "%Y-%m-%d",
            Self::Dmy => "%d/%m/%Y",
            Self::Mdy => "%m/%d/%Y",
        };
        date.format(layout).to_string()
    }
}
