//! Reads the present state of payments.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::select::{Page, Scope, Select};
use crate::db::{Result, Session};
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::domain::payment::state::PaymentStatus;

/// How many payments of one provider's ID are offered to choose from.
const CANDIDATES: Page = Page::first(20);

#[derive(Clone, Serialize, JsonSchema, sqlx::FromRow)]
pub struct Payment {
    pub id: i64,
    pub provider: String,
    pub account: String,
    pub mode: String,
    pub payment_id: String,
    pub reference: Option<String>,
    pub status: String,
    pub currency: Option<String>,
    pub amount: Option<i64>,
    pub captured: i64,
    pub refunded: i64,
    pub disputed: i64,
    pub revision: i64,
    pub updated_at: Timestamp,
}

impl Payment {
    /// The account that its three columns name.
    pub fn whole_account(&self) -> Account {
        Account {
            provider: self.provider.clone(),
            name: self.account.clone(),
            mode: self.mode.parse().unwrap_or_default(),
        }
    }
}

#[derive(Clone, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[group(skip)]
pub struct Filter {
    #[command(flatten)]
    #[serde(flatten)]
    pub scope: Scope,
    /// Only this status: pending, failed, authorized, canceled, captured, partially_refunded or
    /// refunded
    #[arg(long)]
    pub status: Option<PaymentStatus>,
    /// Only the payments of this order
    #[arg(long)]
    pub reference: Option<String>,
}

const SELECT: &str = "
    SELECT id, provider, account, mode, payment_id, reference, status, currency, amount, captured,
           refunded, disputed, revision, updated_at
    FROM hookledger.payments";

const HAS_ID_OR_ALIAS: &str = "(payment_id, provider, account, mode) IN (
    SELECT coalesce(alias_of, payment_id), provider, account, mode
    FROM hookledger.payment_records
    WHERE payment_id = ?)";

pub async fn list(conn: &mut Session, filter: &Filter, page: Page) -> Result<Vec<Payment>> {
    Select::new(SELECT)
        .scope(&filter.scope)
        .filter("status = ?", filter.status.map(|status| status.into_str()))
        .filter("reference = ?", filter.reference.as_deref())
        .page(conn, "id", page)
        .await
}

/// The payments that have this ID or alias, in any account of the scope.
pub async fn with_id(conn: &mut Session, id: &str, scope: &Scope) -> Result<Vec<Payment>> {
    Select::new(SELECT)
        .scope(scope)
        .filter(HAS_ID_OR_ALIAS, Some(id))
        .page(conn, "id", CANDIDATES)
        .await
}

/// The payments that have this ID or alias, in any account of the scope, or else this row number.
pub async fn find(conn: &mut Session, id: &str, scope: &Scope) -> Result<Vec<Payment>> {
    let by_provider_id = with_id(conn, id, scope).await?;
    if !by_provider_id.is_empty() {
        return Ok(by_provider_id);
    }

    let Ok(number) = id.parse::<i64>() else {
        return Ok(Vec::new());
    };
    Select::new(SELECT)
        .scope(scope)
        .filter("id = ?", Some(number))
        .page(conn, "id", Page::first(1))
        .await
}

pub async fn get(conn: &mut Session, id: i64) -> Result<Option<Payment>> {
    let payment = sqlx::query_as!(
        Payment,
        r#"SELECT id AS "id!", provider AS "provider!", account AS "account!", mode AS "mode!",
                  payment_id AS "payment_id!", reference, status AS "status!", currency, amount,
                  captured AS "captured!", refunded AS "refunded!", disputed AS "disputed!",
                  revision AS "revision!", updated_at AS "updated_at!"
           FROM hookledger.payments
           WHERE id = $1"#,
        id,
    )
    .fetch_optional(conn)
    .await?;
    Ok(payment)
}
