//! Which `[accounting]` is in force.
//!
//! The view `journal` needs the time zone in the database, so a start, a migration and a close
//! each store their section there. A configuration without the section stores nothing, and uses
//! what is stored. So only a replica with another section can disagree, and no month is closed
//! while one runs.

use crate::db::browse::time_zones;
use crate::db::months::settings;
use crate::db::{self, Session};
use crate::domain::accounting::settings::Accounting;
use crate::services::fleet::Fleet;
use crate::services::{Context, Error};

/// Checks this configuration's section, if it has one, and stores it.
pub async fn put_in_force(context: &Context) -> Result<(), Error> {
    let mut conn = context.db.conn().await?;
    if context.config.accounting.is_none() || db::schema::is_newer(&mut conn).await? {
        return Ok(());
    }
    let own = in_force(context, &mut conn).await?;
    Ok(settings::store(&mut conn, &own).await?)
}

pub(super) async fn in_force(context: &Context, conn: &mut Session) -> Result<Accounting, Error> {
    let stored = settings::stored(conn).await?;
    let Some(own) = &context.config.accounting else {
        return Ok(stored);
    };
    if own.time_zone != stored.time_zone {
        check_time_zone(conn, &own.time_zone).await?;
    }
    Ok(own.clone())
}

async fn check_time_zone(conn: &mut Session, zone: &str) -> Result<(), Error> {
    let problem = match time_zones::proper_name(conn, zone).await? {
        None => "is not a time zone",
        Some(name) if name != "UTC" && settings::is_abbreviation(conn, zone).await? => {
            "can also mean a fixed offset"
        }
        Some(_) => return Ok(()),
    };
    Err(Error::Invalid(format!(
        "accounting.time_zone: {zone:?} {problem}. Name one like Europe/Berlin or UTC"
    )))
}

pub(super) async fn require_agreement(conn: &mut Session, own: &Accounting) -> Result<(), Error> {
    let fingerprint = own.fingerprint();
    for replica in Fleet::read(conn).await?.running() {
        let theirs = replica.settings.accounting.as_ref();
        if theirs.is_some_and(|theirs| *theirs != fingerprint) {
            return Err(Error::Refused(format!(
                "the replica {} runs with another [accounting], and a closed month keeps its \
                 settings for ever. Restart it with the same section first",
                replica.name
            )));
        }
    }
    Ok(())
}
