//! Turns the feed into deliveries. Destinations that are equally far in the feed go on together, so
//! a message is read once for all of them.

use std::collections::BTreeSet;

use super::Routes;
use crate::db::{self, Tx, deliveries, destinations, feed};
use crate::services::Context;

// A step holds its destinations' locks, so it ends with the row of the feed that reaches any of
// these.
const ROWS_A_STEP: usize = 32;
const MESSAGES_A_STEP: usize = 2000;
const DELIVERIES_A_STEP: usize = 2000;
/// In place of [`MESSAGES_A_STEP`], where routing reads providers' events.
const BODIES_A_STEP: usize = 200;

/// What a round of routing has found.
#[derive(Default)]
pub struct Routed {
    /// The destinations that have something to send.
    pub with_work: BTreeSet<String>,
    /// Some destination has yet to reach the end of the feed.
    pub is_behind_feed: bool,
    /// Some destination has got further.
    pub has_advanced: bool,
}

/// Takes each of this replica's destinations one step along the feed. So one that is far behind
/// holds up no other.
pub async fn route(context: &Context) -> db::Result<Routed> {
    let names = Vec::from_iter(context.config.destinations.keys().cloned());
    let mut routed = Routed::default();
    if names.is_empty() {
        return Ok(routed);
    }

    let standings = destinations::standings(&mut *context.db.conn().await?, &names).await?;
    let mut positions = BTreeSet::new();
    let mut still_behind = BTreeSet::new();
    for standing in standings {
        if standing.is_behind_feed {
            positions.insert(standing.position);
            still_behind.insert(standing.name.clone());
        }
        if standing.has_work {
            routed.with_work.insert(standing.name);
        }
    }

    // The furthest behind go first, so that those who catch up with others go on with them.
    for position in positions {
        let mut tx = context.db.begin().await?;
        let group = destinations::try_lock_at(&mut tx, &names, position).await?;
        if group.is_empty() {
            tx.rollback().await?;
            continue;
        }

        let routes = Routes::to(&mut tx, &context.config, &group).await?;
        let step = follow_feed(&mut tx, &routes, position).await?;
        destinations::advance(&mut tx, &group, step.position).await?;
        tx.commit().await?;

        routed.has_advanced = true;
        routed.with_work.extend(step.reached);
        if !step.is_behind_feed {
            still_behind.retain(|name| !group.contains(name));
        }
    }
    routed.is_behind_feed = !still_behind.is_empty();
    Ok(routed)
}

/// One step along the feed.
pub(super) struct Step {
    /// Where it ended.
    pub position: i64,
    /// The feed may go on from there.
    pub is_behind_feed: bool,
    /// The destinations that took any of its messages.
    reached: BTreeSet<String>,
}

/// Makes deliveries of the next messages after `position`. The caller holds the locks of the
/// routes' destinations, and saves their new position.
pub(super) async fn follow_feed(
    tx: &mut Tx,
    routes: &Routes,
    mut position: i64,
) -> db::Result<Step> {
    let most_messages = if routes.read_bodies() {
        BODIES_A_STEP
    } else {
        MESSAGES_A_STEP
    };
    let rows = feed::rows_after(tx, position, ROWS_A_STEP).await?;
    let mut is_behind_feed = rows.len() == ROWS_A_STEP;

    let mut messages = 0;
    let mut new_deliveries = Vec::new();
    for row in rows {
        if messages >= most_messages || new_deliveries.len() >= DELIVERIES_A_STEP {
            is_behind_feed = true;
            break;
        }
        new_deliveries.extend(routes.deliveries_of(tx, &row.message_ids).await?);
        messages += row.message_ids.len();
        position = row.position;
    }
    deliveries::add_each(tx, &new_deliveries).await?;

    let reached: BTreeSet<&str> = new_deliveries.iter().map(|new| new.destination).collect();
    Ok(Step {
        position,
        is_behind_feed,
        reached: reached.into_iter().map(str::to_owned).collect(),
    })
}
