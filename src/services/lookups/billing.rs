//! Judges an answer about a subscription or invoice by what booking it would do.
//!
//! Each answer has a new date, so none repeats another. Only those that change something are
//! stored, or every look-up and every reconciliation would fill the inbox.

use std::collections::HashMap;

use crate::db::{self, Session};
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::domain::billing::entity::BillingEntity;
use crate::domain::billing::facts::BillingFacts;
use crate::domain::billing::state::{BillingState, InvoiceStatus};
use crate::providers::Translated;
use crate::providers::api::LookupTarget;

/// What booking an answer would do to its entity.
#[derive(Clone, Copy)]
pub struct Verdict {
    /// Its state or its links would change.
    pub differs: bool,
    /// A doubt would open or close, or the subscription would no longer be overdue.
    pub bears_on_a_doubt: bool,
    /// A doubt would stand, because the answer is too near in time to the newest event.
    pub is_too_soon: bool,
    pub answered_at: Option<Timestamp>,
}

impl Verdict {
    pub fn of(ours: &BillingEntity, answer: &BillingFacts) -> Self {
        let mut merged = ours.clone();
        merged.record.facts.merge(answer);
        let before = &ours.record.facts;
        let after = &merged.record.facts;

        let ends_overdue = ours.is_overdue && before.overdue_at() != after.overdue_at();
        Self {
            differs: before.state() != after.state() || before.paid_through != after.paid_through,
            bears_on_a_doubt: before.doubts() != after.doubts() || ends_overdue,
            is_too_soon: answer.is_answer() && merged.wants_lookup(answer),
            answered_at: answer.snapshot.as_ref().map(|of| of.position.at),
        }
    }

    pub fn is_worth_storing(self) -> bool {
        self.differs || self.bears_on_a_doubt
    }
}

/// What an answer says of the subscription or invoice that was asked about.
pub fn facts_about<'m>(target: &LookupTarget, meaning: &'m Translated) -> Option<&'m BillingFacts> {
    let kind = target.billing_kind()?;
    let all_facts = meaning.as_ref().ok()?.billing_facts();
    all_facts
        .iter()
        .find(|facts| facts.kind == kind && facts.id == target.id)
}

/// Some of one account's subscriptions and invoices, as they are stored.
pub struct StoredBilling {
    entities: HashMap<LookupTarget, BillingEntity>,
    unknown: BillingEntity,
}

impl StoredBilling {
    pub async fn read(
        conn: &mut Session,
        account: &Account,
        targets: &[LookupTarget],
    ) -> db::Result<Self> {
        let ids: Vec<String> = targets.iter().map(|target| target.id.clone()).collect();

        let mut entities = HashMap::new();
        for row in db::billing::read(conn, &ids).await? {
            let key = row.key();
            if key.name.account == *account {
                let target = LookupTarget::of_billing(key.kind, &key.name.id);
                entities.insert(target, row.into_entity_or_empty());
            }
        }
        Ok(Self {
            entities,
            unknown: BillingEntity::default(),
        })
    }

    /// An entity that is not stored is an empty one.
    pub fn get(&self, target: &LookupTarget) -> &BillingEntity {
        self.entities.get(target).unwrap_or(&self.unknown)
    }
}

/// One entity as it is stored, or an empty one.
pub async fn read_one(
    conn: &mut Session,
    account: &Account,
    target: &LookupTarget,
) -> db::Result<BillingEntity> {
    let stored = StoredBilling::read(conn, account, std::slice::from_ref(target)).await?;
    Ok(stored.get(target).clone())
}

/// Whether the provider may have forgotten the entity. A deleted draft is void here, and unknown to
/// Stripe's API.
pub fn may_be_deleted(entity: &BillingEntity) -> bool {
    let state = entity.state();
    let invoice = state.as_ref().and_then(BillingState::of_invoice);
    invoice.is_some_and(|invoice| invoice.status == InvoiceStatus::Void)
}
