//! Bank statements, and the matcher that finds each payout's deposit in them.
//!
//! A file is first read into an [`upload`], which counts for nothing. One transaction then imports
//! it, and matches all payouts on which it can bear. Statements do not go through the inbox, since an
//! entry has no provider. The rule itself is in [`domain::bank`](crate::domain::bank).

pub mod audit;
mod decisions;
mod import;
mod matcher;
mod messages;
mod naming;
mod neighbourhood;
mod outcome;
mod search;
mod series;
pub mod upload;

pub use decisions::{Pair, confirm, reject, unmatch};
pub use import::{import, take_back};
pub use naming::family_of;

use super::Context;
use crate::db;
use crate::db::locks::IfBusy;

/// Returns once all payouts that have changed are matched, here or by another matcher.
pub async fn match_queued(context: &Context) -> db::Result<()> {
    matcher::drain_queue(context, IfBusy::Wait).await
}

/// Matches the payouts that have changed, and removes the uploads that nobody has confirmed.
pub async fn do_chores(context: &Context) -> db::Result<()> {
    matcher::drain_queue(context, IfBusy::Skip).await?;
    upload::remove_expired(context).await
}
