//! Which of an event's changes are news to the app.

use chrono::TimeDelta;

use crate::config::Config;
use crate::db::events::Event;
use crate::domain::Timestamp;
use crate::domain::announce::{self, AnnouncePolicy, ReportedMovements};
use crate::domain::ledger::Movement;
use crate::domain::outcome::Source;
use crate::domain::payment::event_facts::EventFacts;

/// A provider makes an event within this time of the movement that it reports.
const REPORTING_DELAY: TimeDelta = TimeDelta::minutes(5);

/// `facts` are the event's, if it gives any.
pub fn policy(config: &Config, event: &Event, facts: Option<&EventFacts>) -> AnnouncePolicy {
    let cause = event.source.cause();
    if event.quiet {
        return AnnouncePolicy::nothing(cause);
    }

    let history_ends = history_ends(config, event);
    let is_news = match event.source {
        Source::Webhook | Source::Registration => true,
        Source::Recovered => event.occurred_at.is_some_and(|at| at >= history_ends),
        Source::Lookup => false,
    };
    let settings = super::settings(config, event);
    AnnouncePolicy {
        cause,
        from: settings.announce_from.unwrap_or(Timestamp::MIN_UTC),
        history_ends,
        reported: is_news.then(|| reported_movements(event, facts)),
        keeps_sales_back: false,
        is_requested: settings.on_request && settings.announce_from.is_none(),
        is_upgrade: false,
    }
}

pub fn history_ends(config: &Config, event: &Event) -> Timestamp {
    let announce_from = super::settings(config, event).announce_from;
    announce::history_ends(announce_from, event.account_dates.served_since)
}

/// The policy for an event's subscriptions, invoices and links, given that for its money. What came
/// before its account gained billing is history too.
pub fn for_billing(policy: AnnouncePolicy, event: &Event) -> AnnouncePolicy {
    // A rebuild is applying an old event, which the app has long dealt with.
    if policy.keeps_sales_back {
        return AnnouncePolicy::nothing(policy.cause);
    }
    let is_set_by_operator = policy.from > Timestamp::MIN_UTC;
    let billing_since = event.account_dates.billing_since;
    let Some(billing_since) = billing_since.filter(|_| !is_set_by_operator) else {
        return policy;
    };

    let is_recovered_history =
        event.source == Source::Recovered && event.occurred_at < Some(billing_since);
    AnnouncePolicy {
        history_ends: policy.history_ends.max(billing_since),
        reported: policy.reported.filter(|_| !is_recovered_history),
        ..policy
    }
}

/// The movement that the event's type names, and any that took place just before the event was
/// made.
fn reported_movements(event: &Event, facts: Option<&EventFacts>) -> ReportedMovements {
    let mut reported = ReportedMovements::default();
    if let Some(movement) = movement_named_by_type(event) {
        reported.insert(movement);
    }
    let Some(facts) = facts else {
        return reported;
    };

    for fact in &facts.facts {
        if let (Some(movement), Some(moved_at)) = (fact.movement(), fact.at())
            && (facts.at - moved_at).abs() <= REPORTING_DELAY
        {
            reported.insert(movement);
        }
    }
    reported
}

pub fn movement_named_by_type(event: &Event) -> Option<Movement> {
    let event_type = event.event_type.as_deref()?;
    let body = event.body.as_deref().unwrap_or_default();
    super::translator_of(event)?.reported_movement(event_type, body)
}
