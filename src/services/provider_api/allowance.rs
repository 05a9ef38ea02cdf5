//! The number of reads that an account may make in 30 days, which at some providers grows with its
//! number of payments.

use std::num::NonZeroU32;

use crate::db::{self, Session};
use crate::domain::account::Account;
use crate::providers::api::ReadApi;

pub struct ReadAllowance {
    provider: &'static dyn ReadApi,
    /// The endpoint's `monthly_reads`.
    configured: Option<NonZeroU32>,
    /// As of the last time that the payments were counted.
    payments_in_30_days: i64,
}

impl ReadAllowance {
    pub fn new(provider: &'static dyn ReadApi, configured: Option<NonZeroU32>) -> Self {
        Self {
            provider,
            configured,
            payments_in_30_days: 0,
        }
    }

    /// Unless the configuration sets a limit, half of the provider's is left to the merchant's own
    /// use.
    pub fn limit(&self) -> i64 {
        match self.configured {
            Some(configured) => configured.get().into(),
            None => self.provider.monthly_reads(self.payments_in_30_days) / 2,
        }
    }

    /// How many of `wanted` more reads the account may make. Sub-accounts share its allowance.
    pub async fn grant(
        &mut self,
        conn: &mut Session,
        account: &Account,
        wanted: i64,
    ) -> db::Result<i64> {
        let key_owner = account.without_sub_account();
        let used = db::lookups::reads_in_30_days(conn, &key_owner).await?;

        // The payments are counted only once the reads reach the limit that is known.
        if used + wanted > self.limit() {
            self.payments_in_30_days = db::lookups::captures_in_30_days(conn, &key_owner).await?;
        }
        Ok((self.limit() - used).clamp(0, wanted))
    }
}
