//! Tells PortOne's stores apart. One key can read several, and a payment's ID is unique only
//! within its store. So a look-up's kind says which store the notice named.

use crate::providers::api::LookupTarget;
use crate::providers::json::Object;

/// The kind of a target whose notice named a store. The store's ID follows.
const NAMED_STORE_PREFIX: &str = "store:";
/// The kind of a target whose notice named no store.
const DEFAULT_STORE_KIND: &str = "default_store";

pub fn lookup_target(payment_id: String, store: Option<&str>) -> LookupTarget {
    match store {
        Some(store) => LookupTarget::of_kind(&format!("{NAMED_STORE_PREFIX}{store}"), payment_id),
        None => LookupTarget::of_kind(DEFAULT_STORE_KIND, payment_id),
    }
}

/// The store that the target's notice named.
pub fn named_store(target: &LookupTarget) -> Option<&str> {
    target.kind.as_deref()?.strip_prefix(NAMED_STORE_PREFIX)
}

/// Whether the target comes from a notice that named no store.
pub fn is_in_default_store(target: &LookupTarget) -> bool {
    target.kind.as_deref() == Some(DEFAULT_STORE_KIND)
}

pub fn store_of(payment: &Object) -> Option<String> {
    payment.get("storeId").id().ok()
}
