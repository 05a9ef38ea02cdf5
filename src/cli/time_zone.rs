//! The zone in which a bare date on the command line begins.

use anyhow::Result;

use super::output::time;
use crate::config::ConfigError;
use crate::services::Context;
use crate::services::browse::TimeArgument;

#[derive(Clone, clap::Args)]
pub struct TimeZone {
    /// The zone in which a bare date begins, such as Asia/Seoul
    #[arg(
        long = "time-zone",
        visible_alias = "timezone",
        value_name = "ZONE",
        default_value = "UTC"
    )]
    zone: String,
}

impl TimeZone {
    /// As the time zone database spells it.
    pub async fn name(&self, context: &Context) -> Result<String> {
        let unknown = || {
            ConfigError::new(format!(
                "{:?} is not a time zone. Name one like Europe/Berlin or UTC.",
                self.zone
            ))
        };
        Ok(context.time_zone(&self.zone).await?.ok_or_else(unknown)?)
    }

    /// Moves each bare date to its midnight in this zone, and prints the span that this gives.
    pub async fn resolve_span(
        &self,
        context: &Context,
        since: Option<&mut TimeArgument>,
        until: Option<&mut TimeArgument>,
    ) -> Result<()> {
        if since.is_none() && until.is_none() {
            return Ok(());
        }
        resolve_span_in(context, &self.name(context).await?, since, until).await
    }
}

/// The same, for a caller that has the zone's [name](TimeZone::name) already.
pub async fn resolve_span_in(
    context: &Context,
    zone: &str,
    since: Option<&mut TimeArgument>,
    until: Option<&mut TimeArgument>,
) -> Result<()> {
    let start = match since {
        Some(since) => resolve(context, zone, since).await?,
        None => "the beginning".to_owned(),
    };
    let end = match until {
        Some(until) => resolve(context, zone, until).await?,
        None => "now".to_owned(),
    };
    eprintln!("From {start} until {end}.");
    Ok(())
}

/// Returns the time in words.
async fn resolve(context: &Context, zone: &str, moment: &mut TimeArgument) -> Result<String> {
    let Some(day) = moment.bare_date() else {
        return Ok(time(moment.at));
    };
    moment.at = context.midnight(day, zone).await?;
    // The text names a run that can be resumed, and the same date in another zone is another run.
    moment.text = moment.at.to_rfc3339();
    Ok(format!("{} (midnight in {zone})", time(moment.at)))
}
