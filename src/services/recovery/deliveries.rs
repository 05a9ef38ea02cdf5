//! The actions on deliveries and destinations: checks the request, and reports what was done.

use crate::db;
use crate::domain::Timestamp;
use crate::services::browse::deliveries::Filter;
use crate::services::correction::Correction;
use crate::services::delivery::control;
use crate::services::{Context, Error};

pub async fn retry(context: &Context, id: i64, dry_run: bool) -> Result<Correction, Error> {
    let found = db::browse::deliveries::get(&mut *context.db.conn().await?, id).await?;
    let Some(delivery) = found else {
        return Err(Error::NotFound(format!("delivery {id}")));
    };
    let count = control::retry(context, &delivery.destination, &[id], dry_run).await?;
    Ok(queued(count, dry_run))
}

pub async fn retry_matching(
    context: &Context,
    filter: &Filter,
    dry_run: bool,
) -> Result<Correction, Error> {
    if !filter.failed && filter.status.is_none() {
        return Err(Error::Refused(
            "say which deliveries: one by its ID, the failed ones, or those of a status".into(),
        ));
    }
    let count = control::retry_matching(context, filter, dry_run).await?;
    Ok(queued(count, dry_run))
}

pub async fn backfill(
    context: &Context,
    destination: &str,
    since: Timestamp,
    dry_run: bool,
) -> Result<Correction, Error> {
    let count = control::backfill(context, destination, since, dry_run).await?;
    Ok(queued(count, dry_run))
}

pub async fn pause(
    context: &Context,
    destination: &str,
    reason: Option<&str>,
    dry_run: bool,
) -> Result<Correction, Error> {
    let reason = reason.unwrap_or("by an operator");
    control::pause(context, destination, reason, dry_run).await?;
    Ok(one_switched(dry_run))
}

pub async fn resume(
    context: &Context,
    destination: &str,
    dry_run: bool,
) -> Result<Correction, Error> {
    control::resume(context, destination, dry_run).await?;
    Ok(one_switched(dry_run))
}

pub async fn forget_destination(
    context: &Context,
    destination: &str,
    dry_run: bool,
) -> Result<Correction, Error> {
    let deliveries_canceled = control::forget(context, destination, dry_run).await?;
    Ok(Correction {
        destinations_forgotten: 1,
        deliveries_canceled,
        ..Correction::new(dry_run)
    })
}

fn queued(deliveries_queued: u64, dry_run: bool) -> Correction {
    Correction {
        deliveries_queued,
        ..Correction::new(dry_run)
    }
}

fn one_switched(dry_run: bool) -> Correction {
    Correction {
        destinations: 1,
        ..Correction::new(dry_run)
    }
}
