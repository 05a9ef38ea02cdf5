//! What an audit asks of the subjects: their IDs a page at a time, and what is wrong with those.

use super::findings::CheckedEntities;
use super::{billing, links, orders, payments, settlement};
use crate::config::Config;
use crate::db::{self, Tx};
use crate::domain::account::Subject;
use crate::domain::settlement::facts::PAGE_PREFIX;
use crate::services::translation::RereadEvent;

const PAYMENT_IDS_A_PAGE: i64 = 400;
/// Each stands for hundreds of lines.
const SETTLEMENT_NAMES_A_PAGE: usize = 10;
/// Most of them are those of payments, and registrations are small.
const IDS_A_PAGE_OF_ORDERS: i64 = 2000;

/// Some IDs of one subject's entities, in order.
pub struct PageOfIds {
    pub ids: Vec<String>,
    /// The next page begins after this. A short page is the last, since under live traffic an empty
    /// one might never come.
    pub goes_on_after: Option<String>,
}

/// The next IDs that any of the subject's tables knows.
pub async fn ids_after(tx: &mut Tx, subject: Subject, after: &str) -> db::Result<PageOfIds> {
    match subject {
        Subject::Payments => {
            let mut ids = db::audit::payment_ids_after(tx, after, PAYMENT_IDS_A_PAGE).await?;
            let mut goes_on_after = ids.get(PAYMENT_IDS_A_PAGE as usize - 1).cloned();

            let mut of_settlement = ids.iter().filter(|id| id.starts_with(PAGE_PREFIX));
            if let Some(last) = of_settlement.nth(SETTLEMENT_NAMES_A_PAGE - 1).cloned() {
                ids.retain(|id| *id <= last);
                goes_on_after = Some(last);
            }
            Ok(PageOfIds { ids, goes_on_after })
        }
        Subject::Orders => {
            let seen = db::audit::order_references_after(tx, after, IDS_A_PAGE_OF_ORDERS).await?;
            let last_of_full_page = seen.get(IDS_A_PAGE_OF_ORDERS as usize - 1);
            let goes_on_after = last_of_full_page.map(|(id, _)| id.clone());

            let of_orders = seen.into_iter().filter(|(_, is_order)| *is_order);
            let ids = of_orders.map(|(id, _)| id).collect();
            Ok(PageOfIds { ids, goes_on_after })
        }
    }
}

/// This ID, and those that it is an alias of in any account.
pub async fn ids_meant_by(tx: &mut Tx, subject: Subject, id: &str) -> db::Result<Vec<String>> {
    match subject {
        Subject::Payments => payments::audit::ids_meant_by(tx, id).await,
        Subject::Orders => Ok(vec![id.to_owned()]),
    }
}

/// Compares the entities with these IDs with what `events`, which are all of theirs, give.
pub async fn check(
    tx: &mut Tx,
    config: &Config,
    subject: Subject,
    ids: &[String],
    events: &[RereadEvent],
    checked: &mut CheckedEntities,
) -> db::Result<()> {
    match subject {
        Subject::Payments => {
            let payments = payments::audit::check(tx, ids, events, checked).await?;
            billing::audit::check(tx, config, ids, events, checked).await?;
            links::audit::check(tx, &payments, checked).await?;
            settlement::audit::check(tx, events, checked).await
        }
        Subject::Orders => orders::audit::check(tx, ids, events, checked).await,
    }
}
