//! Which of an event's changes are news to the app.

use chrono::TimeDelta;

use super::translation;
use crate::config::Config;
use crate::db::events::Event;
use crate::domain::Timestamp;
use crate::domain::announce::{self, AnnouncePolicy, OwnNews};
use crate::domain::outcome::Source;
use crate::domain::payment::event_facts::EventFacts;
use crate::providers;

/// A provider makes an event within this time of the movement that it reports.
const REPORTING_DELAY: TimeDelta = TimeDelta::minutes(5);

/// `evidence` is what the event proves, if it proves anything.
pub fn of(config: &Config, event: &Event, event_facts: Option<&EventFacts>) -> AnnouncePolicy {
    let cause = event.source.cause();
    if event.quiet {
        return AnnouncePolicy::nothing(cause);
    }
    let history_ends = history_ends(config, event);
    let is_news = match event.source {
        Source::Webhook => true,
        Source::Recovered => event.occurred_at.is_some_and(|at| at >= history_ends),
        Source::Lookup => false,
    };
    AnnouncePolicy {
        cause,
        from: announce_from(config, event).unwrap_or(Timestamp::MIN_UTC),
        history_ends,
        own_news: is_news.then(|| own_news(event, event_facts)),
        keeps_sales_back: false,
    }
}

pub fn history_ends(config: &Config, event: &Event) -> Timestamp {
    announce::history_ends(announce_from(config, event), event.served_since)
}

fn announce_from(config: &Config, event: &Event) -> Option<Timestamp> {
    translation::settings(config, event).announce_from
}

/// The movement that the event's type names, and any that took place just before the event was made. A
/// refund's event also shows its sale, but does not report it.
fn own_news(event: &Event, event_facts: Option<&EventFacts>) -> OwnNews {
    let named_by_type = || {
        let provider = providers::named(&event.account.provider)?;
        provider.translator()?.reported_movement(
            event.event_type.as_deref()?,
            event.body.as_deref().unwrap_or_default(),
        )
    };
    let just_moved = event_facts.into_iter().flat_map(|event_facts| {
        let is_near = |at: Timestamp| (event_facts.at - at).abs() <= REPORTING_DELAY;
        let recent = event_facts
            .facts
            .iter()
            .filter(move |fact| fact.at().is_some_and(is_near));
        recent.filter_map(|fact| fact.movement())
    });
    just_moved.chain(named_by_type()).collect()
}
