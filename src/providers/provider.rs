//! A provider: its name, its profile, and the way to each thing that it can do.

use chrono::SubsecRound;

use super::api::ReadApi;
use super::customers::{BatchItem, CustomerFields};
use super::json::Object;
use super::profile::Profile;
use super::report::ReportReader;
use super::settlement::{ANSWERS_KEY, Settlement};
use super::translator::{Meaning, StoredEvent, Translated, Translator};
use super::verifier::Verifier;
use crate::domain::Timestamp;
use crate::domain::settlement::facts::SettlementFacts;

/// A sender of webhooks. Every one can be verified; the other abilities are optional.
pub trait Provider: Sync {
    /// The name in the configuration and in the database.
    fn name(&self) -> &str;

    fn profile(&self) -> Profile;

    fn verifier(&self) -> &dyn Verifier;

    /// Without a translator, events are only stored and forwarded.
    fn translator(&self) -> Option<&dyn Translator> {
        None
    }

    /// For a provider that can be asked about its payments.
    fn api(&self) -> Option<&'static dyn ReadApi> {
        None
    }

    /// For a provider that is reconciled from a file.
    fn report_reader(&self) -> Option<ReportReader> {
        None
    }

    /// For a provider that tells its fees and payouts.
    fn settlement(&self) -> Option<&'static dyn Settlement> {
        None
    }

    /// Where its bodies name a customer, so that one can be erased.
    fn customer_fields(&self) -> CustomerFields {
        CustomerFields::NONE
    }

    /// The items of a stored request. `None` if it is no batch.
    fn batch_items(&self, _body: &[u8]) -> Option<Vec<BatchItem>> {
        None
    }
}

/// What a stored webhook, or an event from the provider's list, means.
pub fn translate_event(provider: &dyn Provider, stored: &StoredEvent) -> Translated {
    match provider.translator() {
        Some(translator) => translator.translate_event(stored),
        None => Ok(Meaning::NoPayment),
    }
}

/// What a stored look-up means. Its body was written by [`super::api::lookup_body`].
pub fn translate_lookup(provider: &dyn Provider, stored: &StoredEvent) -> Translated {
    let body = Object::parse(stored.body)?;
    let time_field = body.get("began_at");
    let Ok(began_at) = time_field.text()?.parse::<Timestamp>() else {
        return Err(time_field.error("is not a time").into());
    };
    let answers = body.get("answers").object()?;

    if let Some(settlement) = provider.settlement()
        && answers.has(ANSWERS_KEY)
    {
        let mut facts = SettlementFacts::of_page(began_at);
        settlement.translate(&answers.get(ANSWERS_KEY).object()?, &mut facts)?;
        return Ok(Meaning::Settlement(facts.named()));
    }

    let Some(translator) = provider.translator() else {
        return Ok(Meaning::NoPayment);
    };
    let mut meaning = translator.translate_answers(&answers, began_at, stored)?;

    // The facts are dated by the payment's last step, but a reference may have been edited since.
    if let Meaning::Facts(event_facts) = &mut meaning {
        for reference in event_facts.references_mut() {
            reference.seen_at = Some(began_at.trunc_subsecs(6));
        }
    }
    Ok(meaning)
}
