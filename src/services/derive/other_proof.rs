//! Finds the events that keep a discarded event's money in the ledger.

use std::collections::BTreeSet;

use crate::config::Config;
use crate::db::events::Selection;
use crate::db::{self, Tx};
use crate::domain::InboxId;
use crate::domain::account::PaymentKey;
use crate::domain::ledger::Movement;
use crate::domain::payment::same_money::{is_also_proved_by, main_movement};
use crate::services::correction::Correction;
use crate::services::translation::reread;

/// The other events that prove what one discarded event is about.
pub struct OtherProof {
    payment: PaymentKey,
    movement: Movement,
    events: Vec<InboxId>,
}

/// Call it before the discard, which takes the events' facts away.
pub async fn read(
    tx: &mut Tx,
    config: &Config,
    discarded: &[InboxId],
) -> db::Result<Vec<OtherProof>> {
    let events = reread(tx, config, Selection::These(discarded)).await?;
    let payments: BTreeSet<PaymentKey> = events
        .iter()
        .filter_map(|event| event.filed_under())
        .collect();
    let histories = db::outcomes::histories(tx, &Vec::from_iter(payments)).await?;

    let mut proofs = Vec::new();
    for (payment, history) in histories {
        let (leaving, staying): (Vec<_>, Vec<_>) = history
            .into_iter()
            .partition(|event| discarded.contains(&event.inbox_id));

        for event in leaving {
            let Some(movement) = main_movement(&event.event_facts) else {
                continue;
            };
            let others = staying
                .iter()
                .filter(|other| is_also_proved_by(&event.event_facts, &other.event_facts));
            proofs.push(OtherProof {
                payment: payment.clone(),
                movement,
                events: others.map(|other| other.inbox_id).collect(),
            });
        }
    }
    Ok(proofs)
}

/// The events that have kept the discard from reversing anything. If a forged $900 is discarded and
/// the true $9 stay, money has moved, and the true event is not among them.
pub fn keeping_money(proofs: Vec<OtherProof>, correction: &Correction) -> BTreeSet<InboxId> {
    proofs
        .into_iter()
        .filter(|proof| !correction.lists_reversal(&proof.payment, proof.movement))
        .flat_map(|proof| proof.events)
        .collect()
}
