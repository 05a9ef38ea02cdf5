//! Finds customers. A customer has no row: it is an ID that other rows share.

use schemars::JsonSchema;
use serde::Serialize;

use super::select::{CANDIDATES, Scope};
use crate::db::{Result, Session};

#[derive(Serialize, JsonSchema)]
pub struct Customer {
    pub provider: String,
    pub account: String,
    pub mode: String,
    pub customer_id: String,
}

impl Customer {
    /// Exactly its account.
    pub fn scope(&self) -> Scope {
        Scope::of(&self.provider, &self.account, &self.mode)
    }
}

/// One for each account of the scope in which a subscription, invoice or payment has this customer.
pub async fn find(conn: &mut Session, id: &str, scope: &Scope) -> Result<Vec<Customer>> {
    let customers = sqlx::query_as!(
        Customer,
        r#"SELECT provider AS "provider!", account AS "account!", mode AS "mode!",
                  $1::text AS "customer_id!"
           FROM (SELECT provider, account, mode FROM hookledger.subscriptions WHERE customer_id = $1
                 UNION
                 SELECT provider, account, mode FROM hookledger.invoices WHERE customer_id = $1
                 UNION
                 SELECT provider, account, mode FROM hookledger.payments WHERE customer_id = $1
                ) accounts
           WHERE (provider, account, mode)
                 = (coalesce($2, provider), coalesce($3, account), coalesce($4, mode))
           ORDER BY provider, account, mode
           LIMIT $5"#,
        id.trim(),
        scope.provider,
        scope.account,
        scope.mode.map(<&str>::from),
        CANDIDATES.limit,
    )
    .fetch_all(conn)
    .await?;
    Ok(customers)
}
