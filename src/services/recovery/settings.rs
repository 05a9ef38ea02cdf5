//! Correcting the settings under which an endpoint's events came.

use crate::db;
use crate::domain::Timestamp;
use crate::providers::settings::EventSettings;
use crate::services::correction::Correction;
use crate::services::derive::rederive::{self, Rederivation, in_groups_of_entities};
use crate::services::run::Run;
use crate::services::{Context, Error};

/// Reads the events that an endpoint received in a span again, under its settings of today, and
/// books the difference.
pub async fn apply(
    context: &Context,
    endpoint_name: &str,
    since: Timestamp,
    until: Option<Timestamp>,
    run: &Run,
) -> Result<Correction, Error> {
    let config = &context.config;
    let endpoint = config
        .endpoint(endpoint_name)
        .map_err(|error| Error::Refused(error.to_string()))?;
    if until.is_some_and(|until| until <= since) {
        return Err(Error::Refused("the span ends before it begins".into()));
    }

    // Today's configuration cannot vouch for a password on a request of the past.
    let settings = EventSettings {
        basic_auth: false,
        ..endpoint.settings.clone()
    };

    let mut search = context.db.begin_long().await?;
    let events = db::audit::events_received_by(&mut search, &endpoint.name, since, until).await?;
    search.commit().await?;

    let mut correction = Correction::new(run.is_dry());
    for ids in in_groups_of_entities(&events, run, &mut correction) {
        correction.events += ids.len() as u64;
        let mut tx = context.db.begin().await?;
        // A worker may be booking one under its old settings just now.
        db::queue::wait_for(&mut tx, &ids).await?;
        db::events::replace_settings(&mut tx, &ids, &settings).await?;

        let request = Rederivation::default();
        rederive::entities_of_events(&mut tx, config, &ids, &request, &mut correction).await?;
        run.commit(tx, &mut correction).await?;
    }
    Ok(correction)
}
