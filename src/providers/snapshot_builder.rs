//! Builds the [`BillingFacts`] of one subscription or invoice from a provider's object. The rules
//! that hold for every provider are here.

use super::api::billing::{ANSWERED_AT, INVOICE, SUBSCRIPTION, answered_at};
use super::json::Object;
use super::translator::{Meaning, StoredEvent, Translated, Untranslatable};
use crate::domain::Timestamp;
use crate::domain::billing::facts::{BillingFacts, Unreadable};
use crate::domain::billing::snapshot::{CREATION_STEP, Position, Snapshot, Stage};
use crate::domain::billing::state::{
    BillingKind, BillingState, InvoiceState, InvoiceStatus, SubscriptionState,
};
use crate::domain::failure::Failure;

/// The type of a billing event. Beyond what this says, the object in the event decides.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BillingEvent {
    Created(BillingKind),
    Changed(BillingKind),
    /// An attempt to pay an invoice has failed.
    InvoicePaymentFailed,
    /// A draft is gone, whatever status its last state shows.
    InvoiceDeleted,
}

impl BillingEvent {
    pub fn kind(self) -> BillingKind {
        match self {
            Self::Created(kind) | Self::Changed(kind) => kind,
            Self::InvoicePaymentFailed | Self::InvoiceDeleted => BillingKind::Invoice,
        }
    }
}

/// The event or answer that an object came in.
#[derive(Clone, Copy)]
pub struct SnapshotSource<'a> {
    /// `None` for an answer.
    pub event: Option<BillingEvent>,
    /// The provider's time of the event or answer.
    pub at: Timestamp,
    /// The path to the merchant's own ID in a subscription.
    pub reference_from: Option<&'a str>,
}

impl<'a> SnapshotSource<'a> {
    pub fn of_event(event: BillingEvent, at: Timestamp, stored: &StoredEvent<'a>) -> Self {
        Self {
            event: Some(event),
            at,
            reference_from: stored.reference_from,
        }
    }

    pub fn of_answer(answered_at: Timestamp, stored: &StoredEvent<'a>) -> Self {
        Self {
            event: None,
            at: answered_at,
            reference_from: stored.reference_from,
        }
    }

    pub fn is_answer(self) -> bool {
        self.event.is_none()
    }

    /// The reference at the endpoint's `reference_from`.
    pub fn reference_in(self, subscription: &Object) -> Option<String> {
        subscription.reference_at(self.reference_from?)
    }
}

/// What an object says of itself. A provider fills in the fields that it has.
pub struct SnapshotBuilder {
    pub state: BillingState,
    stage: Stage,
    pub version: [i64; 2],
    pub step: i64,
    pub previous: Option<BillingState>,
    pub paid_through: Vec<String>,
    pub began_at: Option<Timestamp>,
    pub changed_at: Option<Timestamp>,
}

impl SnapshotBuilder {
    /// A subscription that has ended keeps the dates that its provider still shows. An app may let
    /// the customer use up the last period.
    pub fn of_subscription(mut subscription: SubscriptionState, stage: Stage) -> Self {
        subscription.items.sort();
        Self::new(BillingState::Subscription(subscription), stage, 0)
    }

    pub fn of_invoice(invoice: InvoiceState, stage: Stage) -> Self {
        let step = invoice_step(&invoice);
        Self::new(BillingState::Invoice(invoice), stage, step)
    }

    /// For an event that tells no more of an invoice than that it is deleted.
    pub fn of_deleted_invoice() -> Self {
        let invoice = InvoiceState {
            customer_id: None,
            subscription_id: None,
            status: InvoiceStatus::Void,
            currency: None,
            total: None,
            amount_paid: 0,
        };
        Self::of_invoice(invoice, Stage::Terminal)
    }

    fn new(state: BillingState, stage: Stage, step: i64) -> Self {
        Self {
            state,
            stage,
            version: [0, 0],
            step,
            previous: None,
            paid_through: Vec::new(),
            began_at: None,
            changed_at: None,
        }
    }

    pub fn finish(self, id: String, source: SnapshotSource) -> BillingFacts {
        let step = match source.event {
            Some(BillingEvent::Created(_)) => CREATION_STEP,
            _ => self.step,
        };
        let snapshot = Snapshot {
            position: Position {
                stage: self.stage,
                version: self.version,
                at: source.at,
                step,
            },
            is_answer: source.is_answer(),
            previous: self.previous.filter(|previous| *previous != self.state),
            state: self.state,
        };

        let reports_failure = source.event == Some(BillingEvent::InvoicePaymentFailed);
        BillingFacts {
            paid_through: self.paid_through,
            failed_at: reports_failure.then_some(source.at),
            began_at: self.began_at,
            changed_at: self.changed_at.filter(|_| source.is_answer()),
            ..BillingFacts::of_snapshot(id, snapshot)
        }
    }
}

/// Orders an invoice's snapshots of one moment: by status, and then by how much is paid. So of two
/// part payments in one second, the snapshot with both stands.
fn invoice_step(invoice: &InvoiceState) -> i64 {
    const STEPS_PER_STATUS: i64 = 1 << 48;

    let progress = match invoice.status {
        InvoiceStatus::Draft | InvoiceStatus::Open => 0,
        InvoiceStatus::Uncollectible => 1,
        InvoiceStatus::Paid => 2,
        InvoiceStatus::Void => 3,
    };
    progress * STEPS_PER_STATUS + invoice.amount_paid.clamp(0, STEPS_PER_STATUS - 1)
}

/// Lets `read` give the facts of an event or answer that is about no payment, from the ID of its
/// `entity`. A failure names that ID, so that its dead letter can be found from there.
pub fn build_billing(
    entity: &Object,
    read: impl FnOnce(String) -> Result<Vec<BillingFacts>, Failure>,
) -> Translated {
    let id = entity.get("id").id()?;
    match read(id.clone()) {
        Ok(billing) => Ok(Meaning::Billing(billing)),
        Err(failure) => Err(Untranslatable {
            failure,
            entity_id: Some(id),
        }),
    }
}

/// Stands in for a snapshot that cannot be read, so that its event's money is booked all the same.
pub fn unreadable(kind: BillingKind, id: String, at: Timestamp, failure: &Failure) -> BillingFacts {
    let cause = failure.to_string();
    BillingFacts {
        unreadable: Some(Unreadable { at, cause }),
        ..BillingFacts::about(kind, id)
    }
}

/// Facts that only ask for a look-up.
pub fn needing_lookup(kind: BillingKind, id: String) -> BillingFacts {
    BillingFacts {
        needs_lookup: true,
        ..BillingFacts::about(kind, id)
    }
}

/// Lets `read` give the snapshot in a look-up's answers. `None` if they are a payment's.
pub fn translate_billing_answer(
    answers: &Object,
    stored: &StoredEvent,
    read: impl FnOnce(BillingKind, &Object, SnapshotSource) -> Result<SnapshotBuilder, Failure>,
) -> Option<Translated> {
    let lists = [
        (SUBSCRIPTION, BillingKind::Subscription),
        (INVOICE, BillingKind::Invoice),
    ];
    let (list, kind) = lists.into_iter().find(|(list, _)| answers.has(list))?;
    let entity = match answers.get(list).only_object() {
        Ok(entity) => entity,
        Err(failure) => return Some(Err(failure.into())),
    };

    Some(build_billing(&entity, |id| {
        let Some(answered_at) = answered_at(answers)? else {
            return Err(answers.get(ANSWERED_AT).error("is missing"));
        };
        let source = SnapshotSource::of_answer(answered_at, stored);
        Ok(vec![read(kind, &entity, source)?.finish(id, source)])
    }))
}
