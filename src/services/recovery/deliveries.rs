//! The actions on deliveries and destinations: checks the request, and reports what was done.

use crate::db;
use crate::services::browse::deliveries::{Destination, Filter};
use crate::services::correction::Correction;
use crate::services::delivery::{self, Backfill, control, replay};
use crate::services::notice::{Notice, NoticeKind, Offer};
use crate::services::run::Run;
use crate::services::{Context, Error};

pub async fn retry(
    context: &Context,
    id: i64,
    new_id: bool,
    dry_run: bool,
) -> Result<Correction, Error> {
    let found = db::browse::deliveries::get(&mut *context.db.conn().await?, id).await?;
    let Some(delivery) = found else {
        return Err(Error::NotFound(format!("delivery {id}")));
    };
    let name = &delivery.destination;
    let obstacles = Obstacles::read(context).await?;
    let count = control::retry_one(context, &delivery, new_id, dry_run).await?;
    Ok(queued(count, obstacles.of(name), dry_run))
}

/// Refuses a filter that cannot be what was meant.
pub fn check_filter(filter: &Filter) -> Result<(), Error> {
    replay::checked_types(filter.types.as_deref())?;
    replay::check_span(filter.since.as_ref(), filter.until.as_ref())
}

pub async fn retry_matching(
    context: &Context,
    filter: &Filter,
    new_ids: bool,
    run: &Run,
) -> Result<Correction, Error> {
    if filter.wanted_status().is_none() {
        return Err(Error::Refused(
            "say which deliveries: one by its ID, the failed ones, or those of a status".into(),
        ));
    }
    let obstacles = Obstacles::read(context).await?;
    let counts = control::retry_matching(context, filter, new_ids, run).await?;
    let notices = counts.keys().flat_map(|name| obstacles.of(name)).collect();
    Ok(queued(counts.values().sum(), notices, run.is_dry()))
}

pub async fn backfill(
    context: &Context,
    request: &Backfill,
    run: &Run,
) -> Result<Correction, Error> {
    let obstacles = Obstacles::read(context).await?;
    let done = delivery::backfill(context, request, run).await?;
    Ok(Correction {
        already_had: Some(done.already_had),
        ..queued(
            done.queued,
            obstacles.of(&request.destination),
            run.is_dry(),
        )
    })
}

pub async fn send_now(
    context: &Context,
    destination: &str,
    dry_run: bool,
) -> Result<Correction, Error> {
    let obstacles = Obstacles::read(context).await?;
    let count = control::send_now(context, destination, dry_run).await?;
    Ok(queued(count, obstacles.of(destination), dry_run))
}

pub async fn pause(
    context: &Context,
    destination: &str,
    reason: Option<&str>,
    dry_run: bool,
) -> Result<Correction, Error> {
    let reason = reason.unwrap_or("by an operator");
    control::pause(context, destination, reason, dry_run).await?;
    Ok(Correction {
        destinations: 1,
        destinations_paused: 1,
        ..Correction::new(dry_run)
    })
}

pub async fn resume(
    context: &Context,
    destination: &str,
    dry_run: bool,
) -> Result<Correction, Error> {
    let mut notices = Obstacles::read(context).await?.of(destination);
    notices.retain(|notice| notice.kind != NoticeKind::DestinationPaused);

    let count = control::resume(context, destination, dry_run).await?;
    Ok(Correction {
        destinations: 1,
        destinations_resumed: 1,
        ..queued(count, notices, dry_run)
    })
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

fn queued(deliveries_queued: u64, notices: Vec<Notice>, dry_run: bool) -> Correction {
    Correction {
        deliveries_queued,
        notices,
        ..Correction::new(dry_run)
    }
}

/// What keeps queued deliveries from going out. It is read before the action, so that no error can
/// follow work that is committed.
struct Obstacles {
    destinations: Vec<Destination>,
    awaits_restore: bool,
}

impl Obstacles {
    async fn read(context: &Context) -> db::Result<Self> {
        let restore = db::restores::latest(&mut *context.db.conn().await?).await?;
        Ok(Self {
            destinations: context.destinations().await?,
            awaits_restore: restore.is_some_and(|restore| restore.finished_at.is_none()),
        })
    }

    fn of(&self, name: &str) -> Vec<Notice> {
        let Some(destination) = self.destinations.iter().find(|known| known.name == name) else {
            return Vec::new();
        };

        let mut notices = Vec::new();
        if destination.paused.is_some() {
            let destination = name.to_owned();
            notices.push(Notice {
                offer: Some(Offer::Resume { destination }),
                ..Notice::about_destination(NoticeKind::DestinationPaused, name)
            });
        }
        if destination.has_sender != Some(true) {
            notices.push(Notice::about_destination(NoticeKind::NoSender, name));
        }
        if self.awaits_restore {
            notices.push(Notice::about_destination(NoticeKind::AwaitsRestore, name));
        }
        notices
    }
}
