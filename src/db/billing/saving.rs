//! Writing the subscriptions and invoices that a transaction holds.

use crate::db::columns::{EntityKeyColumns, column, json_text};
use crate::db::{Result, Tx};
use crate::domain::Timestamp;
use crate::domain::billing::entity::{BillingEntity, BillingKey};
use crate::domain::billing::state::{BillingState, InvoiceState, SubscriptionState};
use crate::domain::money::Currency;

pub struct EntityToSave<'a> {
    pub key: &'a BillingKey,
    pub entity: &'a BillingEntity,
    pub is_overdue: bool,
}

struct RecordColumns<'a> {
    key: EntityKeyColumns<'a>,
    kind: Vec<&'static str>,
    revision: Vec<i64>,
    overdue_at: Vec<Option<Timestamp>>,
    is_overdue: Vec<bool>,
    memory: Vec<String>,
}

impl<'a> RecordColumns<'a> {
    fn of(rows: &[EntityToSave<'a>]) -> Self {
        Self {
            key: EntityKeyColumns::of(rows.iter().map(|row| &row.key.name)),
            kind: column(rows, |row| row.key.kind.into_str()),
            revision: column(rows, |row| row.entity.revision),
            overdue_at: column(rows, |row| row.entity.record.facts.overdue_at()),
            is_overdue: column(rows, |row| row.is_overdue),
            memory: column(rows, |row| json_text(&row.entity.record)),
        }
    }
}

/// The columns that readers see. Those of the other kind are null.
struct StateColumns<'a> {
    status: Vec<Option<&'static str>>,
    customer_id: Vec<Option<&'a str>>,
    reference: Vec<Option<&'a str>>,
    provider_status: Vec<Option<&'a str>>,
    items: Vec<Option<String>>,
    current_period_end: Vec<Option<Timestamp>>,
    trial_end: Vec<Option<Timestamp>>,
    cancel_at: Vec<Option<Timestamp>>,
    subscription_id: Vec<Option<&'a str>>,
    currency: Vec<Option<&'static str>>,
    total: Vec<Option<i64>>,
    amount_paid: Vec<Option<i64>>,
}

impl<'a> StateColumns<'a> {
    fn of(states: &'a [Option<BillingState>]) -> Self {
        let states: Vec<Option<&BillingState>> = column(states, Option::as_ref);
        let subscriptions: Vec<Option<&SubscriptionState>> =
            column(&states, |state| (*state)?.of_subscription());
        let invoices: Vec<Option<&InvoiceState>> = column(&states, |state| (*state)?.of_invoice());
        let subscriptions = || subscriptions.iter().copied();
        let invoices = || invoices.iter().copied();

        Self {
            status: column(&states, |state| state.map(BillingState::status)),
            customer_id: column(&states, |state| Some((*state)?.customer_id()?.as_str())),
            reference: column(subscriptions(), |of| of?.reference.as_deref()),
            provider_status: column(subscriptions(), |of| Some(of?.provider_status.as_str())),
            items: column(subscriptions(), |of| Some(json_text(&of?.items))),
            current_period_end: column(subscriptions(), |of| of?.current_period_end),
            trial_end: column(subscriptions(), |of| of?.trial_end),
            cancel_at: column(subscriptions(), |of| of?.cancel_at),
            subscription_id: column(invoices(), |of| of?.subscription_id.as_deref()),
            currency: column(invoices(), |of| of?.currency.map(Currency::code)),
            total: column(invoices(), |of| of?.total),
            amount_paid: column(invoices(), |of| Some(of?.amount_paid)),
        }
    }
}

/// Inserts or updates these entities.
pub async fn save(tx: &mut Tx, rows: &[EntityToSave<'_>]) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }

    let states = column(rows, |row| row.entity.state());
    let record = RecordColumns::of(rows);
    let state = StateColumns::of(&states);
    sqlx::query!(
        "INSERT INTO hookledger.billing_records AS b
             (entity_id, provider, account, mode, kind,
              revision, overdue_at, is_overdue, memory,
              status, customer_id, reference, provider_status, items,
              current_period_end, trial_end, cancel_at,
              subscription_id, currency, total, amount_paid)
         SELECT *
         FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[],
                     $6::bigint[], $7::timestamptz[], $8::bool[], $9::text[]::json[],
                     $10::text[], $11::text[], $12::text[], $13::text[], $14::text[]::jsonb[],
                     $15::timestamptz[], $16::timestamptz[], $17::timestamptz[],
                     $18::text[], $19::text[], $20::bigint[], $21::bigint[])
         ON CONFLICT (entity_id, provider, account, mode, kind) DO UPDATE
         SET revision = excluded.revision, overdue_at = excluded.overdue_at,
             is_overdue = excluded.is_overdue, memory = excluded.memory,
             status = excluded.status, customer_id = excluded.customer_id,
             reference = excluded.reference, provider_status = excluded.provider_status,
             items = excluded.items, current_period_end = excluded.current_period_end,
             trial_end = excluded.trial_end, cancel_at = excluded.cancel_at,
             subscription_id = excluded.subscription_id, currency = excluded.currency,
             total = excluded.total, amount_paid = excluded.amount_paid,
             updated_at = CASE WHEN excluded.revision = b.revision THEN b.updated_at
                               ELSE now() END",
        record.key.payment_id as _,
        record.key.provider as _,
        record.key.account as _,
        record.key.mode as _,
        record.kind as _,
        &record.revision,
        record.overdue_at as _,
        &record.is_overdue,
        &record.memory,
        state.status as _,
        state.customer_id as _,
        state.reference as _,
        state.provider_status as _,
        state.items as _,
        state.current_period_end as _,
        state.trial_end as _,
        state.cancel_at as _,
        state.subscription_id as _,
        state.currency as _,
        state.total as _,
        state.amount_paid as _,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}
