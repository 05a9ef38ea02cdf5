//! Closes a month. From then on it gains no transfer, and its exports never change.

use std::time::Duration;

use super::calendar::Calendar;
use super::settings::require_agreement;
use super::unexplained;
use crate::db::months::period::{LastIds, Period};
use crate::db::months::{closed, settings};
use crate::db::{self, Tx, locks};
use crate::domain::accounting::month::Month;
use crate::domain::accounting::open_item::OpenItem;
use crate::services::correction::Correction;
use crate::services::run::Run;
use crate::services::{Context, Error};

/// Each attempt holds new writers up for half a second at most. The pause lets them catch up.
const ATTEMPTS_TO_PASS_WRITERS: u32 = 15;
const PAUSE: Duration = Duration::from_millis(500);

pub struct Request<'a> {
    pub month: Month,
    pub accepts_unexplained: bool,
    pub with_earlier: bool,
    pub reason: Option<&'a str>,
}

pub async fn close(
    context: &Context,
    request: &Request<'_>,
    run: &Run,
) -> Result<Correction, Error> {
    let mut tx = context.db.begin_long().await?;
    let lock = locks::try_lock(&mut tx, vec!["closing a month"]).await?;
    if lock.held.is_empty() {
        let cause = "a month is being closed right now. Try again in a moment";
        return Err(Error::Busy(cause.into()));
    }

    let mut calendar = Calendar::read(context, &mut tx).await?;
    let period = calendar.period(&mut tx, request.month).await?;
    if period.closing.is_some() {
        tx.rollback().await?;
        return Ok(Correction::new(run.is_dry()));
    }
    require_ended(&mut tx, &period).await?;
    require_agreement(&mut tx, &calendar.settings).await?;

    // A preview holds nobody up.
    let last = match run.is_dry() {
        true => LastIds::UNBOUNDED,
        false => wait_for_writers(&mut tx).await?,
    };

    let mut periods = Vec::new();
    for month in months_to_close(&mut tx, &calendar, request).await? {
        let open = calendar.period(&mut tx, month).await?;
        let period = Period { last, ..open };
        calendar.closed.push(period.clone());
        periods.push(period);
    }

    let open_items = unexplained::list(&mut tx, &periods).await?;
    require_acceptance(&open_items, request, run)?;

    if !run.is_dry() {
        settings::store(&mut tx, &calendar.settings).await?;
        for period in &periods {
            closed::insert(&mut tx, period, &open_items, request.reason).await?;
            closed::freeze_memberships(&mut tx, period).await?;
        }
    }
    tx.commit_unless_dry_run(run.is_dry()).await?;

    Ok(Correction {
        months_closed: periods.iter().map(|period| period.month).collect(),
        accepted: open_items,
        ..Correction::new(run.is_dry())
    })
}

async fn require_ended(tx: &mut Tx, period: &Period) -> Result<(), Error> {
    if db::now(tx).await? >= period.ends_at {
        return Ok(());
    }
    Err(Error::Refused(format!(
        "{} has not ended. It ends at {} (midnight in {})",
        period.month, period.ends_at, period.settings.time_zone
    )))
}

/// Row IDs are not in commit order, so the last IDs count only at a moment with no writer.
async fn wait_for_writers(tx: &mut Tx) -> Result<LastIds, Error> {
    for _ in 0..ATTEMPTS_TO_PASS_WRITERS {
        if let Some(last) = closed::last_ids(tx).await? {
            return Ok(last);
        }
        tokio::time::sleep(PAUSE).await;
    }
    let cause = "a long transaction is still booking money, so nothing was closed. Try again \
                 when it has ended";
    Err(Error::Busy(cause.into()))
}

/// Oldest first.
async fn months_to_close(
    tx: &mut Tx,
    calendar: &Calendar,
    request: &Request<'_>,
) -> Result<Vec<Month>, Error> {
    let last = request.month;
    let first_open = calendar.first_open(tx).await?;
    let first = first_open.map_or(last, |first_open| first_open.min(last));
    if first < last && !request.with_earlier {
        return Err(Error::Refused(format!(
            "months are closed in order, and {first} is still open. Close that first, or close \
             all up to {last} with --with-earlier"
        )));
    }

    let from_first = std::iter::successors(Some(first), |month| Some(month.next()));
    Ok(from_first.take_while(|month| *month <= last).collect())
}

fn require_acceptance(items: &[OpenItem], request: &Request<'_>, run: &Run) -> Result<(), Error> {
    if items.is_empty() {
        return Ok(());
    }
    if !request.accepts_unexplained {
        let lines: Vec<_> = items.iter().map(|item| item.text.as_str()).collect();
        return Err(Error::Refused(format!(
            "{} was not closed, since this is unexplained:\n- {}\nSettle it, or accept it with \
             --accept and a --reason",
            request.month,
            lines.join("\n- ")
        )));
    }
    if request.reason.is_none() && !run.is_dry() {
        let problem = "to accept what is unexplained, give a reason";
        return Err(Error::Invalid(problem.into()));
    }

    // Whoever confirms a preview accepts only what that showed.
    if !items.iter().all(|item| run.covers_row(item.fingerprint())) {
        return Err(Error::Outdated);
    }
    Ok(())
}
