//! Finds work that no running worker is configured for.

use schemars::JsonSchema;
use serde::Serialize;

use crate::db;
use crate::services::fleet::Fleet;

#[derive(Serialize, JsonSchema)]
pub struct Unserved {
    pub count: i64,
    /// `event` or `look-up`.
    pub work: &'static str,
    /// What a worker would have to have, such as `the endpoint shop`.
    pub needs: String,
}

pub async fn find(conn: &mut db::Session, fleet: &Fleet) -> db::Result<Vec<Unserved>> {
    // While no worker runs at all, the queue's age tells enough.
    if fleet.workers().next().is_none() {
        return Ok(Vec::new());
    }

    let mut unserved = Vec::new();
    for (endpoint, count) in db::queue::waiting_by_endpoint(conn).await? {
        if !fleet.has_worker_for_endpoint(&endpoint) {
            unserved.push(Unserved {
                count,
                work: "event",
                needs: format!("the endpoint {endpoint}"),
            });
        }
    }
    for due in db::lookups::due_by_account(conn).await? {
        if !fleet.has_worker_for_lookups(&due.account) {
            unserved.push(Unserved {
                count: due.jobs,
                work: "look-up",
                needs: format!("the `api` of {}", due.account),
            });
        }
    }
    Ok(unserved)
}
