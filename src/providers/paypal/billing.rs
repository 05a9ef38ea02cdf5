//! Reads PayPal's subscriptions, and the older agreements that its events can hold in their place.
//! PayPal has no invoice for a subscription's payment.

use super::catalog::SUBSCRIPTION_STATUSES;
use super::fields::{read_status, status_field};
use crate::domain::Timestamp;
use crate::domain::billing::links::Link;
use crate::domain::billing::state::{
    BillingKind, SubscriptionItem, SubscriptionState, SubscriptionStatus,
};
use crate::domain::failure::Failure;
use crate::providers::facts_builder::FactsBuilder;
use crate::providers::json::{Field, Object};
use crate::providers::snapshot_builder::{
    BillingEvent, SnapshotBuilder, SnapshotSource, build_billing, needing_lookup,
};
use crate::providers::{StoredEvent, Translated};

/// Other billing agreements begin with `B-`. Those are tokens by which the merchant can charge.
const SUBSCRIPTION_ID_PREFIX: &str = "I-";

/// The kind of a look-up's target that is a subscription's payment.
pub const SUBSCRIPTION_SALE: &str = "subscription_sale";

pub fn translate_event(
    event: &Object,
    event_type: BillingEvent,
    stored: &StoredEvent,
) -> Translated {
    let subscription = event.get("resource").object()?;
    build_billing(&subscription, |id| {
        let sent_at = sent_at(event, &subscription)?;
        let source = SnapshotSource::of_event(event_type, sent_at, stored);
        let snapshot = read_subscription(&subscription, source)?;
        Ok(vec![snapshot.finish(id, source)])
    })
}

/// Links a sale to the subscription in `field`, if that names one. A renewal sends no event but its
/// sale's, so only a look-up can tell the new period.
pub fn add_subscription_of_sale(facts: &mut FactsBuilder, field: Field) {
    if let Some(id) = subscription_id_in(field) {
        facts.link(Link::Subscription, Some(id.clone()));
        facts.billing(needing_lookup(BillingKind::Subscription, id));
    }
}

pub fn is_subscription_sale(resource: &Object) -> bool {
    subscription_id_in(resource.get("billing_agreement_id")).is_some()
}

fn subscription_id_in(field: Field) -> Option<String> {
    let id = field.link()?;
    id.starts_with(SUBSCRIPTION_ID_PREFIX).then_some(id)
}

pub fn read_subscription(
    subscription: &Object,
    source: SnapshotSource,
) -> Result<SnapshotBuilder, Failure> {
    let (listed_status, stage) = read_status(subscription, &SUBSCRIPTION_STATUSES)?;
    let cycles = Cycles::read(subscription)?;
    let status = match listed_status {
        SubscriptionStatus::Active if cycles.failed_payments > 0 => SubscriptionStatus::PastDue,
        SubscriptionStatus::Active if cycles.trial != Trial::Over => SubscriptionStatus::Trialing,
        status => status,
    };

    let configured_reference = source.reference_in(subscription);
    let state = SubscriptionState {
        customer_id: payer_id(subscription),
        reference: configured_reference.or_else(|| subscription.reference_at("custom_id")),
        status,
        // An agreement writes `Cancelled` for what the API calls `CANCELLED`.
        provider_status: status_field(subscription).text()?.to_ascii_uppercase(),
        items: Vec::from_iter(read_plan(subscription)?),
        current_period_end: cycles.next_billing_at,
        trial_end: cycles.trial_end(),
        cancel_at: None,
    };

    let updated_at = subscription.get("update_time").optional_time()?;
    let status_updated_at = subscription.get("status_update_time").optional_time()?;
    let mut snapshot = SnapshotBuilder::of_subscription(state, stage);
    snapshot.version =
        [updated_at, status_updated_at].map(|at| at.unwrap_or(source.at).timestamp());
    snapshot.began_at = subscription.get("create_time").optional_time()?;
    snapshot.changed_at = updated_at.max(status_updated_at);
    Ok(snapshot)
}

/// The event's time only breaks a tie of the subscription's own times. So those can stand in for it,
/// as they must for PayPal's simulator, which dates events in month 19.
fn sent_at(event: &Object, subscription: &Object) -> Result<Timestamp, Failure> {
    let failure = match event.get("create_time").exact_time() {
        Ok(sent_at) => return Ok(sent_at),
        Err(failure) => failure,
    };
    let updated_at = subscription.get("update_time").optional_time()?;
    updated_at.ok_or(failure)
}

fn payer_id(subscription: &Object) -> Option<String> {
    let link_at = |pointer| subscription.at(pointer, |id| Ok(id.link())).ok().flatten();
    link_at("/subscriber/payer_id").or_else(|| link_at("/payer/payer_info/payer_id"))
}

/// An agreement does not name its plan.
fn read_plan(subscription: &Object) -> Result<Option<SubscriptionItem>, Failure> {
    let Some(plan_id) = subscription.get("plan_id").link() else {
        return Ok(None);
    };
    Ok(Some(SubscriptionItem {
        price_id: Some(plan_id),
        product_id: None,
        quantity: subscription.get("quantity").optional(Field::count)?,
    }))
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Trial {
    /// More trial cycles follow this one.
    Running,
    InLastCycle,
    /// Or there was none.
    #[default]
    Over,
}

/// How far the billing of a subscription has come.
#[derive(Default)]
struct Cycles {
    next_billing_at: Option<Timestamp>,
    /// In a row, since the last payment that went through.
    failed_payments: i64,
    trial: Trial,
}

impl Cycles {
    fn read(subscription: &Object) -> Result<Self, Failure> {
        if let Some(info) = subscription.get("billing_info").optional(Field::object)? {
            return Ok(Self {
                next_billing_at: info.get("next_billing_time").optional_time()?,
                failed_payments: count_or_zero(info.get("failed_payments_count"))?,
                trial: read_trial(&info)?,
            });
        }

        let agreement_details = subscription.get("agreement_details");
        let Some(details) = agreement_details.optional(Field::object)? else {
            return Ok(Self::default());
        };
        Ok(Self {
            next_billing_at: details.get("next_billing_date").optional_time()?,
            failed_payments: count_or_zero(details.get("failed_payment_count"))?,
            trial: Trial::Over,
        })
    }

    /// PayPal dates only the next cycle, so a trial's end shows only in its last. Once the first
    /// regular payment has failed, that date belongs to a later attempt.
    fn trial_end(&self) -> Option<Timestamp> {
        let is_about_to_end = self.trial == Trial::InLastCycle && self.failed_payments == 0;
        self.next_billing_at.filter(|_| is_about_to_end)
    }
}

/// A cycle counts as completed once it is billed, which is at its start. So a trial lasts until the
/// first regular cycle is completed, and not only while it has cycles remaining.
fn read_trial(billing_info: &Object) -> Result<Trial, Failure> {
    let mut trial = Trial::Over;
    for cycle in billing_info.get("cycle_executions").any_objects()? {
        if !cycle.get("tenure_type").is("TRIAL") {
            if count_or_zero(cycle.get("cycles_completed"))? > 0 {
                return Ok(Trial::Over);
            }
        } else if count_or_zero(cycle.get("cycles_remaining"))? > 0 {
            trial = Trial::Running;
        } else if trial == Trial::Over {
            trial = Trial::InLastCycle;
        }
    }
    Ok(trial)
}

fn count_or_zero(field: Field) -> Result<i64, Failure> {
    Ok(field.optional(Field::count)?.unwrap_or(0))
}
