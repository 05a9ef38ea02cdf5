//! All events of a subscription or invoice: how they are found again, and what they give.

use std::collections::{BTreeMap, HashSet};

use crate::config::Config;
use crate::db::billing::also_filed::{self, Filing};
use crate::db::billing::mentions::Mention;
use crate::db::events::Selection;
use crate::db::{self, Tx};
use crate::domain::InboxId;
use crate::domain::billing::entity::BillingKey;
use crate::domain::billing::merged_facts::MergedBilling;
use crate::domain::facts::Facts;
use crate::services::translation::{RereadEvent, reread};

/// The further filings that an event with these facts needs.
pub fn filings_of(inbox_id: InboxId, facts: &Facts) -> impl Iterator<Item = Filing> {
    facts
        .to_merge_into_billing()
        .filter(|billing| billing.id != facts.entity_id())
        .map(move |billing| Filing {
            entity_id: billing.id.clone(),
            inbox_id,
        })
}

/// What lets these payers find the invoice that names them.
pub fn mentions_by_invoice<'a>(
    invoice: &BillingKey,
    payers: impl Iterator<Item = &'a String>,
) -> impl Iterator<Item = Mention> {
    payers.map(|id| Mention {
        name: invoice.name.account.entity(id),
        by_invoice: true,
        by: invoice.name.id.clone(),
    })
}

/// The events that are also filed under these IDs, without those that are `known` already.
pub async fn further_events(
    tx: &mut Tx,
    config: &Config,
    ids: &[String],
    known: &[RereadEvent],
) -> db::Result<Vec<RereadEvent>> {
    let known: HashSet<InboxId> = known.iter().map(RereadEvent::id).collect();
    let filings = also_filed::under(tx, ids).await?;
    let mut inbox_ids: Vec<InboxId> = filings.iter().map(|filing| filing.inbox_id).collect();
    inbox_ids.retain(|id| !known.contains(id));

    if inbox_ids.is_empty() {
        return Ok(Vec::new());
    }
    reread(tx, config, Selection::These(&inbox_ids)).await
}

/// What these events give to each entity that they are about.
pub fn derive<'a>(
    events: impl IntoIterator<Item = &'a RereadEvent>,
) -> BTreeMap<BillingKey, MergedBilling> {
    let mut derived: BTreeMap<BillingKey, MergedBilling> = BTreeMap::new();
    for event in events {
        for facts in event.facts.iter().flat_map(Facts::to_merge_into_billing) {
            let key = BillingKey::new(&event.account, facts.kind, &facts.id);
            derived.entry(key).or_default().merge(facts);
        }
    }
    derived
}
