//! One key can read several stores, and a payment's ID is unique only within its store.

use std::collections::BTreeMap;

use super::api::get;
use crate::domain::failure::{Failure, Reason};
use crate::providers::api::{ApiSession, LookupTarget, QueryParams, RawJson, query};
use crate::providers::json::Object;

/// The kind of a subject whose notice named its store, which follows.
const IN_STORE: &str = "store:";
/// The kind of a subject whose notice named no store.
const IN_DEFAULT_STORE: &str = "default_store";

pub fn subject(payment: String, store: Option<&str>) -> LookupTarget {
    match store {
        Some(store) => LookupTarget::of_kind(&format!("{IN_STORE}{store}"), payment),
        None => LookupTarget::of_kind(IN_DEFAULT_STORE, payment),
    }
}

pub fn store_of(payment: &Object) -> Option<String> {
    payment.get("storeId").id().ok()
}

/// An account whose webhooks have named no store has all that its key can read.
pub fn is_of_account(session: &ApiSession, payment: &Object) -> bool {
    session.stores.is_empty()
        || store_of(payment).is_none_or(|store| session.stores.contains(&store))
}

/// The payments with the subject's ID, one for each store that has it. All the account's stores are asked,
/// since the notices of one ID share one look-up, whichever stores they name.
pub async fn find(
    session: &ApiSession<'_>,
    subject: &LookupTarget,
) -> Result<Vec<RawJson>, Failure> {
    let named = subject
        .kind
        .as_deref()
        .and_then(|kind| kind.strip_prefix(IN_STORE));
    let mut found = BTreeMap::new();
    let mut refusals = Vec::new();
    for store in stores_to_ask(session, subject, named) {
        let in_store = store.map_or_else(QueryParams::new, |store| query([("storeId", &store)]));
        match get(session, &["payments", &subject.id], in_store).await {
            // The default store can be one of the named ones.
            Ok(payment) => _ = found.insert(store_of(&Object::of(&payment)?), payment),
            Err(failure) if named.is_some() && store == named => return Err(failure),
            // A store that the key cannot read must not stop the look-ups of the others.
            Err(refusal @ Failure::Permanent(Reason::NotFound | Reason::Permission, _)) => {
                refusals.push(refusal)
            }
            Err(failure) => return Err(failure),
        }
    }

    // One store's "not found" shows that the key itself works.
    let most_telling = refusals
        .into_iter()
        .max_by_key(|refusal| refusal.reason() == Reason::NotFound);
    match most_telling {
        Some(refusal) if found.is_empty() => Err(refusal),
        _ => Ok(found.into_values().collect()),
    }
}

/// `None` is the key's default store. That may be another account's, so it is asked only for a notice that
/// names no store, or if no store is known at all.
fn stores_to_ask<'a>(
    session: &ApiSession<'a>,
    subject: &LookupTarget,
    named: Option<&'a str>,
) -> Vec<Option<&'a str>> {
    let others = session
        .stores
        .iter()
        .map(String::as_str)
        .filter(|store| Some(*store) != named);
    let mut stores: Vec<_> = named.into_iter().chain(others).map(Some).collect();
    if stores.is_empty() || subject.kind.as_deref() == Some(IN_DEFAULT_STORE) {
        stores.push(None);
    }
    stores
}
