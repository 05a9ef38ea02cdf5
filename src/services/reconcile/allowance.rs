//! Keeps reconciliation within the number of reads that an account may make in 30 days.

use super::error::Error;
use crate::config::Api;
use crate::db;
use crate::services::Context;
use crate::services::provider_api::ApiClient;

/// An account's limit, which at some providers grows with its number of payments.
#[derive(Default)]
pub struct ReadAllowance {
    /// The limit as of the last time that the payments were counted.
    last_limit: i64,
}

impl ReadAllowance {
    /// Fails if the account has used up its reads.
    pub async fn check(&mut self, context: &Context, client: &ApiClient<'_>) -> Result<(), Error> {
        let account = &client.endpoint.account;
        let mut conn = context.db.conn().await?;
        let used = db::lookups::reads_in_30_days(&mut conn, account).await?;

        // The payments are counted only once the reads have reached the limit that is known.
        let known_limit = self.last_limit.max(limit(client.api, 0));
        if used < known_limit {
            return Ok(());
        }

        let payments = db::lookups::captures_in_30_days(&mut conn, account).await?;
        self.last_limit = limit(client.api, payments);
        if used >= self.last_limit {
            return Err(Error::AllowanceUsed(self.last_limit));
        }
        Ok(())
    }
}

/// Unless the configuration sets a limit, half of the provider's is left to the merchant's own use.
fn limit(api: &Api, payments_in_30_days: i64) -> i64 {
    match api.monthly_reads {
        Some(configured) => configured.get().into(),
        None => api.provider.monthly_reads(payments_in_30_days) / 2,
    }
}
