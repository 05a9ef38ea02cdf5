//! Looks up a PortOne payment in each of the account's stores.

use std::collections::BTreeMap;

use super::client::get;
use crate::domain::failure::{Failure, Reason};
use crate::providers::api::{
    Answers, ApiSession, LookupTarget, QueryParams, RawJson, answers, query,
};
use crate::providers::json::Object;
use crate::providers::portone::stores::{is_in_default_store, named_store, store_of};

/// Why a store is asked.
#[derive(Clone, Copy)]
enum Store<'a> {
    /// The notice named it, so it has to answer.
    Named(&'a str),
    /// Another of the account's stores.
    Other(&'a str),
    /// The store that the key reads when none is given.
    Default,
}

/// Gives the payments with the target's ID, one for each store that has it. All the account's
/// stores are asked, since the notices of one ID share one look-up, whichever stores they name.
pub async fn look_up(session: &ApiSession<'_>, target: &LookupTarget) -> Result<Answers, Failure> {
    // By store, since the default store can also be among the others.
    let mut found = BTreeMap::new();
    let mut refusals = Vec::new();
    for store in stores_to_ask(session, target) {
        match get_payment(session, &target.id, store).await {
            Ok(payment) => {
                let store_id = store_of(&Object::of(&payment)?);
                found.insert(store_id, payment);
            }
            Err(failure) if matches!(store, Store::Named(_)) => return Err(failure),
            // A store that the key cannot read must not stop the look-ups of the others.
            Err(refusal @ Failure::Permanent(Reason::NotFound | Reason::Permission, _)) => {
                refusals.push(refusal);
            }
            Err(failure) => return Err(failure),
        }
    }

    if found.is_empty()
        && let Some(refusal) = most_telling(refusals)
    {
        return Err(refusal);
    }
    let payments: Vec<RawJson> = found.into_values().collect();
    Ok(answers([("payments", &payments)]))
}

fn stores_to_ask<'a>(session: &ApiSession<'a>, target: &'a LookupTarget) -> Vec<Store<'a>> {
    let named = named_store(target);
    let mut stores = Vec::new();
    if let Some(store_id) = named {
        stores.push(Store::Named(store_id));
    }
    for store_id in session.stores {
        if named != Some(store_id.as_str()) {
            stores.push(Store::Other(store_id));
        }
    }

    // The default store may be another account's, so it is asked only if no store is known at
    // all, or for a notice that names none.
    if stores.is_empty() || is_in_default_store(target) {
        stores.push(Store::Default);
    }
    stores
}

async fn get_payment(
    session: &ApiSession<'_>,
    payment_id: &str,
    store: Store<'_>,
) -> Result<RawJson, Failure> {
    let params = match store {
        Store::Named(store_id) | Store::Other(store_id) => query([("storeId", &store_id)]),
        Store::Default => QueryParams::new(),
    };
    get(session, &["payments", payment_id], params).await
}

/// Prefers a "not found", since that shows that the key itself works.
fn most_telling(refusals: Vec<Failure>) -> Option<Failure> {
    refusals
        .into_iter()
        .max_by_key(|refusal| refusal.reason() == Reason::NotFound)
}
