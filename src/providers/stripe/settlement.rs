//! Stripe's balance transactions, payouts and balance.

mod api;
mod catalog;
mod line;
mod payout;

#[cfg(test)]
mod tests;

use chrono::{SubsecRound, TimeDelta};

use super::amounts::{read_currency, read_signed_money};
use crate::domain::failure::Failure;
use crate::domain::settlement::facts::{Amounts, ObservedBalance, SettlementFacts};
use crate::providers::json::Object;
use crate::providers::settlement::{Settlement, SettlementApi};
use crate::providers::{Meaning, StoredEvent, Translated, Untranslatable};
use api::{AT, BALANCE, LINES, NEWER_LINES, OF_PAYOUT, PAYOUTS};

pub struct StripeSettlement;

impl Settlement for StripeSettlement {
    fn translate(&self, page: &Object, facts: &mut SettlementFacts) -> Result<(), Failure> {
        let of_payout = page.get(OF_PAYOUT).optional(|id| id.id())?;
        for object in page.get(LINES).any_objects()? {
            let id = object.get("id").id()?;
            facts.add_line(&id, line::read(&object, of_payout.as_deref()));
        }
        for object in page.get(PAYOUTS).any_objects()? {
            facts.add_payout(&object.get("id").id()?, payout::read(&object));
        }
        if page.get(BALANCE).is_present() {
            facts.balance = Some(read_balance(page)?);
        }
        Ok(())
    }

    /// A movement has its line at once, or within the hour if it is captured asynchronously. But a
    /// refund that the balance cannot cover waits for more money.
    fn settles_within(&self) -> TimeDelta {
        TimeDelta::days(3)
    }

    fn tells_balance(&self) -> bool {
        true
    }

    fn api(&self) -> Option<&'static dyn SettlementApi> {
        Some(&api::StripeSettlementApi)
    }
}

/// A `payout.*` event, with the payout that it shows.
pub fn translate_payout_event(event: &Object, object: &Object, stored: &StoredEvent) -> Translated {
    let payout = payout::read(object).map_err(|failure| Untranslatable {
        failure,
        entity_id: object.get("id").link(),
    })?;
    let told_at = event.get("created").time();
    let told_at = told_at.unwrap_or(stored.received_at.trunc_subsecs(0));
    Ok(Meaning::Settlement(SettlementFacts::of_payout(
        payout, told_at,
    )))
}

/// Stripe tells only the balance of this moment. That of a moment ago is the same, less the lines
/// since then.
fn read_balance(page: &Object) -> Result<ObservedBalance, Failure> {
    let balance = page.get(BALANCE).object()?;
    let mut amounts = Amounts::default();

    let mut parts = balance.get("available").objects()?;
    parts.extend(balance.get("pending").objects()?);
    // These have lines of their own. `connect_reserved` has none: a line has taken it out.
    for name in ["issuing", "refund_and_dispute_prefunding"] {
        if let Some(other) = balance.get(name).optional(|field| field.object())? {
            parts.extend(other.get("available").any_objects()?);
            parts.extend(other.get("pending").any_objects()?);
        }
    }
    for part in parts {
        let money = read_signed_money(part.get("amount"), read_currency(&part)?)?;
        amounts.add(money.currency(), money.amount());
    }

    for object in page.get(NEWER_LINES).any_objects()? {
        let net = line::read_net(&object)?;
        amounts.add(net.currency(), -net.amount());
    }

    Ok(ObservedBalance {
        at: page.get(AT).exact_time()?,
        amounts,
    })
}
