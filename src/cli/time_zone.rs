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
    /// The zone's name, as the time zone database spells it.
    pub async fn name(&self, context: &Context) -> Result<String> {
        let zone = &self.zone;
        let Some(name) = context.time_zone(zone).await? else {
            let problem =
                format!("{zone:?} is not a time zone. Name one like Europe/Berlin or UTC.");
            return Err(ConfigError::new(problem).into());
        };
        Ok(name)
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
        let zone = self.name(context).await?;
        resolve_span_in(context, &zone, since, until).await
    }
}

/// [`TimeZone::resolve_span`], for a caller that has the zone's [name](TimeZone::name) already.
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

/// Moves a bare date to its midnight in the zone, and returns the time in words.
async fn resolve(context: &Context, zone: &str, argument: &mut TimeArgument) -> Result<String> {
    let Some(day) = argument.bare_date() else {
        return Ok(time(argument.at));
    };
    argument.at = context.midnight(day, zone).await?;
    // The text names a run that can be resumed, and the same date in another zone is another run.
    argument.text = argument.at.to_rfc3339();
    Ok(format!("{} (midnight in {zone})", time(argument.at)))
}
