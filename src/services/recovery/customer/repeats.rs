//! Finds what is stored of a customer's events apart from their own bodies.
//!
//! A request is stored whole, for a conflict and for any new event in it. So a batch that is kept
//! for one customer can repeat another's item, and each item is judged by itself.

use std::collections::BTreeMap;
use std::ops::Range;

use super::ownership::true_account;
use crate::db::retention::repeats::{self, Place};
use crate::db::retention::search::StoredBody;
use crate::db::{self, Db};
use crate::domain::InboxId;
use crate::domain::account::Account;
use crate::providers;
use crate::providers::customers::{BatchItem, NamedIds};

/// One item of a stored request. A request that is no batch is its only item.
pub struct Item {
    pub place: Place,
    pub part: Range<usize>,
    pub bytes: Vec<u8>,
    pub account: Account,
    pub named: NamedIds,
    /// The event under which the request was found.
    pub found_under: InboxId,
    /// It has that event's ID. In a conflict, it is the item that conflicts.
    pub has_its_id: bool,
    /// The events for which the request is kept.
    pub kept_for: Vec<InboxId>,
}

/// The items of a request whose IDs are wanted.
pub fn items_of(
    place: Place,
    request: &StoredBody,
    is_wanted: impl Fn(&NamedIds) -> bool,
) -> Vec<Item> {
    let Some(provider) = providers::named(&request.provider) else {
        return Vec::new();
    };
    let whole = BatchItem {
        part: 0..request.payload.len(),
        event_id: Some(request.event_id.clone()),
        sub_account: None,
    };
    let batch_items = provider.batch_items(&request.payload);

    let mut items = Vec::new();
    for item in batch_items.unwrap_or_else(|| vec![whole]) {
        let bytes = &request.payload[item.part.clone()];
        let Some(named) = provider.customer_fields().read(bytes).filter(&is_wanted) else {
            continue;
        };
        items.push(Item {
            place,
            bytes: bytes.to_vec(),
            account: account_of(&item, request),
            named,
            found_under: request.id,
            has_its_id: item.event_id.as_ref() == Some(&request.event_id),
            kept_for: vec![request.id],
            part: item.part,
        });
    }
    items
}

/// The items of one batch can be of different merchant accounts.
fn account_of(item: &BatchItem, request: &StoredBody) -> Account {
    let account = true_account(request);
    match item.sub_account.as_deref() {
        Some(own) => account.without_sub_account().with_sub_account(Some(own)),
        None => account,
    }
}

/// Those of these items that are no event's own body, each once.
pub async fn among(db: &Db, items: Vec<Item>) -> db::Result<Vec<Item>> {
    let mut found = BTreeMap::new();
    for mut item in items {
        if let Place::Body(body_id) = item.place {
            let mut events = repeats::events_in(&mut *db.conn().await?, body_id).await?;
            let start = item.part.start as i32;
            if events.iter().any(|event| event.start == start) {
                continue;
            }
            events.retain(|event| !event.is_erased);
            item.kept_for = events.iter().map(|event| event.id).collect();
        }
        found.entry((item.place, item.part.start)).or_insert(item);
    }
    Ok(found.into_values().collect())
}

impl Item {
    /// The conflict that is about this very item.
    pub fn own_conflict(&self) -> Option<i64> {
        match self.place {
            Place::Conflict(id) if self.has_its_id => Some(id),
            _ => None,
        }
    }
}
