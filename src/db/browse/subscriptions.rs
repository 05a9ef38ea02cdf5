//! Reads the present state of subscriptions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::references;
use super::select::{self, Page, Scope, Select};
use super::typed;
use crate::db::{Result, Session};
use crate::domain::Timestamp;
use crate::domain::billing::state::{SubscriptionItem, SubscriptionStatus};

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct Subscription {
    pub id: i64,
    pub provider: String,
    pub account: String,
    pub mode: String,
    pub subscription_id: String,
    pub customer_id: Option<String>,
    /// Your own ID, such as that of your user.
    pub reference: Option<String>,
    pub status: String,
    /// The provider's own word for the status.
    pub provider_status: String,
    #[sqlx(json)]
    pub items: Vec<SubscriptionItem>,
    pub current_period_end: Option<Timestamp>,
    pub trial_end: Option<Timestamp>,
    /// When a cancellation that has been scheduled takes effect.
    pub cancel_at: Option<Timestamp>,
    pub revision: i64,
    pub updated_at: Timestamp,
}

impl Subscription {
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
    /// Only this status: incomplete, trialing, active, past_due, unpaid, paused, canceled or
    /// expired
    #[arg(long)]
    pub status: Option<SubscriptionStatus>,
    /// Only the subscriptions of this customer
    #[arg(long, value_name = "ID", value_parser = typed::id_flag)]
    #[serde(deserialize_with = "typed::id_key")]
    pub customer: Option<String>,
    /// Only those with this reference of yours
    #[arg(long)]
    pub reference: Option<String>,
    /// Only the subscription with this ID
    #[arg(long, value_name = "ID", value_parser = typed::id_flag)]
    #[serde(deserialize_with = "typed::id_key")]
    pub subscription: Option<String>,
}

const SELECT: &str = "
    SELECT id, provider, account, mode, subscription_id, customer_id, reference, status,
           provider_status, items, current_period_end, trial_end, cancel_at, revision, updated_at
    FROM hookledger.subscriptions";

const HAS_ID: &str = "subscription_id = ?";

pub async fn list(conn: &mut Session, filter: &Filter, page: Page) -> Result<Vec<Subscription>> {
    let references = references::meant_by(conn, filter.reference.as_deref()).await?;
    Select::new(SELECT)
        .scope(&filter.scope)
        .filter("status = ?", filter.status.map(|status| status.into_str()))
        .filter("customer_id = ?", filter.customer.as_deref())
        .filter("reference = ANY (?)", references)
        .filter(HAS_ID, filter.subscription.as_deref())
        .page(conn, "id", page)
        .await
}

/// The subscriptions that have this ID, in any account of the scope, or else this row number.
pub async fn find(conn: &mut Session, id: &str, scope: &Scope) -> Result<Vec<Subscription>> {
    select::by_id_or_number(conn, SELECT, HAS_ID, id, scope).await
}

pub async fn get(conn: &mut Session, id: i64) -> Result<Option<Subscription>> {
    Select::new(SELECT).one(conn, "id = ?", id).await
}
