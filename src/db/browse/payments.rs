//! Reads the present state of payments.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::select::{self, CANDIDATES, Page, Scope, Select};
use super::typed;
use super::{invoices, references};
use crate::db::{Result, Session};
use crate::domain::Timestamp;
use crate::domain::account::{Account, Mode};
use crate::domain::payment::state::PaymentStatus;

#[derive(Clone, Serialize, Deserialize, JsonSchema, sqlx::FromRow)]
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
    pub customer_id: Option<String>,
    /// The invoice that it pays. Of several, the lowest ID.
    pub invoice_id: Option<String>,
    pub subscription_id: Option<String>,
}

impl Payment {
    /// Exactly its account.
    pub fn scope(&self) -> Scope {
        Scope::of(&self.provider, &self.account, &self.mode)
    }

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
    /// Only the payments of this order, or of the subscriptions with this reference
    #[arg(long)]
    pub reference: Option<String>,
    /// Only the payments of this customer
    #[arg(long, value_name = "ID", value_parser = typed::id_flag)]
    #[serde(deserialize_with = "typed::id_key")]
    pub customer: Option<String>,
    /// Only the payments of this subscription
    #[arg(long, value_name = "ID", value_parser = typed::id_flag)]
    #[serde(deserialize_with = "typed::id_key")]
    pub subscription: Option<String>,
    /// Only the payments of this invoice
    #[arg(long, value_name = "ID", value_parser = typed::id_flag)]
    #[serde(deserialize_with = "typed::id_key")]
    pub invoice: Option<String>,
}

const SELECT: &str = "
    SELECT id, provider, account, mode, payment_id, reference, status, currency, amount, captured,
           refunded, disputed, revision, updated_at, customer_id, invoice_id, subscription_id
    FROM hookledger.payments";

const HAS_ID_OR_ALIAS: &str = "(payment_id, provider, account, mode) IN (
    SELECT coalesce(alias_of, payment_id), provider, account, mode
    FROM hookledger.payment_records
    WHERE payment_id = ?)";

// With a plain condition, Postgres may look for a large customer's page among all payments by age.
const OF_CUSTOMER: &str =
    "id = ANY (ARRAY(SELECT id FROM hookledger.payments WHERE customer_id = ?))";
const OF_SUBSCRIPTION: &str =
    "id = ANY (ARRAY(SELECT id FROM hookledger.payments WHERE subscription_id = ?))";

const WITH_REFERENCE: &str =
    "id = ANY (ARRAY(SELECT id FROM hookledger.payments WHERE reference = ANY (?)))";

const OF_ORDER: &str = "id = ANY (ARRAY(
    SELECT id FROM hookledger.payment_records
    WHERE reference = ANY (?) AND NOT inherits_reference))";

pub async fn list(conn: &mut Session, filter: &Filter, page: Page) -> Result<Vec<Payment>> {
    let of_invoice = match &filter.invoice {
        Some(invoice_id) => Some(invoices::payment_numbers(conn, invoice_id).await?),
        None => None,
    };
    let references = references::meant_by(conn, filter.reference.as_deref()).await?;

    Select::new(SELECT)
        .scope(&filter.scope)
        .filter("status = ?", filter.status.map(|status| status.into_str()))
        .filter(WITH_REFERENCE, references)
        .filter(OF_CUSTOMER, filter.customer.as_deref())
        .filter(OF_SUBSCRIPTION, filter.subscription.as_deref())
        .filter("id = ANY (?)", of_invoice)
        .page(conn, "id", page)
        .await
}

/// The payments that have this reference as their own. One that has it from its subscription pays
/// no order.
pub async fn of_order(
    conn: &mut Session,
    reference: &str,
    mode: Mode,
    page: Page,
) -> Result<Vec<Payment>> {
    Select::new(SELECT)
        .filter(OF_ORDER, Some([reference]))
        .filter("mode = ?", Some(mode.into_str()))
        .page(conn, "id", page)
        .await
}

/// The payments whose own reference a person may mean by this text.
pub async fn with_own_reference(
    conn: &mut Session,
    typed: &str,
    scope: &Scope,
    page: Page,
) -> Result<Vec<Payment>> {
    let references = references::meant_by(conn, Some(typed)).await?;
    Select::new(SELECT)
        .scope(scope)
        .filter(OF_ORDER, references)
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
    select::by_id_or_number(conn, SELECT, HAS_ID_OR_ALIAS, id, scope).await
}

pub async fn get(conn: &mut Session, id: i64) -> Result<Option<Payment>> {
    Select::new(SELECT).one(conn, "id = ?", id).await
}

/// Whether the payment with this row number has its reference from its subscription.
pub async fn inherits_reference(conn: &mut Session, id: i64) -> Result<bool> {
    let inherits = sqlx::query_scalar!(
        "SELECT inherits_reference FROM hookledger.payment_records
         WHERE id = $1 AND alias_of IS NULL",
        id,
    )
    .fetch_optional(conn)
    .await?;
    Ok(inherits.unwrap_or(false))
}
