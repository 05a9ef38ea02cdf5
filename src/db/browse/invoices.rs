//! Reads the present state of invoices, and finds their payments.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::select::{self, Page, Scope, Select};
use super::typed;
use crate::db::{Result, Session};
use crate::domain::Timestamp;
use crate::domain::billing::state::InvoiceStatus;

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct Invoice {
    pub id: i64,
    pub provider: String,
    pub account: String,
    pub mode: String,
    pub invoice_id: String,
    pub customer_id: Option<String>,
    pub subscription_id: Option<String>,
    pub status: String,
    pub currency: Option<String>,
    /// Negative for a credit. Null where the provider has told only of its deletion.
    pub total: Option<i64>,
    /// As the provider counts it. That can include money which has no payment here.
    pub amount_paid: i64,
    pub revision: i64,
    pub updated_at: Timestamp,
}

impl Invoice {
    /// Exactly its account.
    pub fn scope(&self) -> Scope {
        Scope::of(&self.provider, &self.account, &self.mode)
    }
}

#[derive(Clone, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[group(skip)]
pub struct Filter {
    #[command(flatten)]
    #[serde(flatten)]
    pub scope: Scope,
    /// Only this status: draft, open, paid, void or uncollectible
    #[arg(long)]
    pub status: Option<InvoiceStatus>,
    /// Only the invoices of this customer
    #[arg(long, value_name = "ID", value_parser = typed::id_flag)]
    #[serde(deserialize_with = "typed::id_key")]
    pub customer: Option<String>,
    /// Only the invoices of this subscription
    #[arg(long, value_name = "ID", value_parser = typed::id_flag)]
    #[serde(deserialize_with = "typed::id_key")]
    pub subscription: Option<String>,
    /// Only the invoice with this ID
    #[arg(long, value_name = "ID", value_parser = typed::id_flag)]
    #[serde(deserialize_with = "typed::id_key")]
    pub invoice: Option<String>,
}

const SELECT: &str = "
    SELECT id, provider, account, mode, invoice_id, customer_id, subscription_id, status, currency,
           total, amount_paid, revision, updated_at
    FROM hookledger.invoices";

const HAS_ID: &str = "invoice_id = ?";

pub async fn list(conn: &mut Session, filter: &Filter, page: Page) -> Result<Vec<Invoice>> {
    Select::new(SELECT)
        .scope(&filter.scope)
        .filter("status = ?", filter.status.map(|status| status.into_str()))
        .filter("customer_id = ?", filter.customer.as_deref())
        .filter("subscription_id = ?", filter.subscription.as_deref())
        .filter(HAS_ID, filter.invoice.as_deref())
        .page(conn, "id", page)
        .await
}

/// The invoices that have this ID, in any account of the scope, or else this row number.
pub async fn find(conn: &mut Session, id: &str, scope: &Scope) -> Result<Vec<Invoice>> {
    select::by_id_or_number(conn, SELECT, HAS_ID, id, scope).await
}

pub async fn get(conn: &mut Session, id: i64) -> Result<Option<Invoice>> {
    Select::new(SELECT).one(conn, "id = ?", id).await
}

/// The row numbers of the payments of the invoices with this ID, in any account.
///
/// A payment's row shows only the lowest of its invoices, so the others are found by their facts.
/// A mention can outlive a discard, so it counts only if the payment's facts bear it out.
pub(super) async fn payment_numbers(conn: &mut Session, invoice_id: &str) -> Result<Vec<i64>> {
    let numbers = sqlx::query_scalar!(
        r#"WITH named_by_invoice AS (
               SELECT name, provider, account, mode
               FROM hookledger.billing_records,
                    json_array_elements_text(memory -> 'facts' -> 'paid_through') name
               WHERE entity_id = $1 AND kind = 'invoice'
           ), mentioned_by_payment AS (
               SELECT mentioned_by, name, provider, account, mode, 'invoices' AS list
               FROM hookledger.mentions
               WHERE name = $1 AND NOT by_invoice
               UNION ALL
               SELECT mentioned_by, name, provider, account, mode, 'provider_orders'
               FROM named_by_invoice n,
                    LATERAL (SELECT mentioned_by FROM hookledger.mentions
                             WHERE (name, provider, account, mode, by_invoice)
                                   = (n.name, n.provider, n.account, n.mode, false)
                             OFFSET 0) m
           )
           SELECT id AS "id!" FROM hookledger.payment_records WHERE invoice_id = $1
           UNION
           SELECT p.id
           FROM named_by_invoice n,
                LATERAL (SELECT id FROM hookledger.payment_records
                         WHERE (payment_id, provider, account, mode)
                               = (n.name, n.provider, n.account, n.mode)
                         OFFSET 0) p
           UNION
           SELECT p.id
           FROM mentioned_by_payment m,
                LATERAL (SELECT id, memory FROM hookledger.payment_records
                         WHERE (payment_id, provider, account, mode)
                               = (m.mentioned_by, m.provider, m.account, m.mode)
                         OFFSET 0) p
           WHERE (p.memory -> 'facts' -> 'links' -> m.list)::jsonb ? m.name"#,
        invoice_id,
    )
    .fetch_all(conn)
    .await?;
    Ok(numbers)
}
