//! What needs an operator, in words.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Coverage, Destination, Overdue, Status, Unserved};
use crate::domain::Timestamp;
use crate::domain::words;
use crate::telemetry::pulse::Stall;

const QUEUE_PATIENCE: Duration = Duration::from_secs(60);
const DELIVERY_PATIENCE: Duration = Duration::from_secs(600);
pub const OLD_TRANSACTION: Duration = Duration::from_secs(900);
/// A pinned certificate has to be replaced by hand, so the warning comes early.
const KEY_WARNING: Duration = Duration::from_secs(30 * 86_400);

#[derive(Serialize, JsonSchema)]
pub struct Attention {
    pub problem: String,
    /// The command that shows more, without `hookledger`.
    pub command: &'static str,
    /// The console's page for it.
    pub page: &'static str,
}

struct Findings<'a> {
    status: &'a Status,
    found: Vec<Attention>,
}

pub fn all(status: &Status) -> Vec<Attention> {
    let mut findings = Findings {
        status,
        found: Vec::new(),
    };
    findings.check_database();
    findings.check_replicas();
    findings.check_queue();
    findings.check_open_cases();
    status
        .destinations
        .iter()
        .for_each(|destination| findings.check_destination(destination));
    findings.check_reconciliations();
    findings.check_keys();
    findings.found
}

fn count(number: i64, noun: &str) -> String {
    words::count(number as u64, noun)
}

fn time(at: Timestamp) -> String {
    at.format("%F %RZ").to_string()
}

fn in_minutes(span: Duration) -> humantime::FormattedDuration {
    humantime::format_duration(Duration::from_secs(span.as_secs() / 60 * 60))
}

impl Findings<'_> {
    fn add(&mut self, problem: String, command: &'static str, page: &'static str) {
        self.found.push(Attention {
            problem,
            command,
            page,
        });
    }

    fn check_database(&mut self) {
        let Status {
            stands_back,
            restore,
            counts,
            ..
        } = self.status;
        if *stands_back {
            let problem = "A later release has migrated the database, so this one only takes webhooks. Upgrade it";
            self.add(problem.to_owned(), "doctor", "/");
        }

        if let Some(restore) = restore {
            let state = match restore.finished_at {
                None if restore.by_command => "is unfinished, so no message goes out".to_owned(),
                None => "is being compared with the providers, and no message goes out until then"
                    .to_owned(),
                Some(_) => format!(
                    "could not ask about {}, whose payments may lack what was lost",
                    restore.unverified.join(", ")
                ),
            };
            self.add(
                format!("The restore of {} {state}", time(restore.began_at)),
                "restore",
                "/",
            );
        }

        let age = self.status.age(counts.oldest_transaction_at);
        if let Some(holder) = counts
            .oldest_transaction
            .as_ref()
            .filter(|_| age > OLD_TRANSACTION)
        {
            self.add(
                format!(
                    "For {}, {holder} has kept Postgres from clearing the queue",
                    in_minutes(age)
                ),
                "doctor",
                "/",
            );
        }
    }

    fn check_replicas(&mut self) {
        for disagreement in &self.status.disagreements {
            self.add(format!("Replicas disagree: {disagreement}"), "doctor", "/");
        }
        // All of their loops stand still for the one reason that is given already.
        if self.status.stands_back {
            return;
        }

        for replica in &self.status.replicas {
            for stalls in replica.stalled.chunk_by(|a, b| a.error == b.error) {
                let names: Vec<&str> = stalls.iter().map(|stall| stall.name.as_str()).collect();
                let Stall { seconds, error, .. } = &stalls[0];
                let how_long = humantime::format_duration(Duration::from_secs(*seconds));
                let problem = format!(
                    "On {}, {} made no progress for {how_long}: {error}",
                    replica.name,
                    names.join(", ")
                );
                self.add(problem, "doctor", "/");
            }
        }
    }

    fn check_queue(&mut self) {
        let counts = &self.status.counts;
        for Unserved {
            count: number,
            work,
            needs,
        } in &self.status.unserved
        {
            let problem = format!(
                "{} waiting for a worker that has {needs}",
                count(*number, work)
            );
            self.add(problem, "events list", "/events");
        }

        let age = self.status.age(counts.oldest_queued_at);
        if age > QUEUE_PATIENCE {
            let queued = count(counts.queued, "event");
            let problem = format!(
                "{queued} queued, the oldest for {}. Is a worker running?",
                in_minutes(age)
            );
            self.add(
                problem,
                "events list --status processing",
                "/events?status=processing",
            );
        }
    }

    fn check_open_cases(&mut self) {
        let counts = &self.status.counts;
        for (number, noun, command, page) in [
            (
                counts.dead_letters,
                "dead letter",
                "dead-letters causes",
                "/dead-letters",
            ),
            (
                counts.held,
                "held event",
                "events list --status held",
                "/events?status=held",
            ),
            (
                counts.conflicts,
                "open conflict",
                "conflicts list",
                "/conflicts",
            ),
            (
                counts.mismatches,
                "open mismatch",
                "mismatches list",
                "/mismatches",
            ),
        ] {
            if number > 0 {
                self.add(count(number, noun), command, page);
            }
        }

        if counts.refusals > 0 {
            self.add(
                format!("{} lately", count(counts.refusals, "refused request")),
                "refusals list",
                "/refusals",
            );
        }
        if counts.connections_refused > 0 {
            let refused = count(counts.connections_refused, "refused connection");
            self.add(
                format!("{refused} lately, since server.max_connections was reached"),
                "refusals list",
                "/refusals",
            );
        }
    }

    fn check_destination(&mut self, destination: &Destination) {
        let Destination {
            name,
            pending,
            failed,
            oldest_pending_at,
            ..
        } = destination;
        if destination.has_sender == Some(false) {
            return self.check_without_sender(destination);
        }

        let is_late = self.status.age(*oldest_pending_at) > DELIVERY_PATIENCE;
        if destination.paused.is_some() || destination.failures >= 10 || is_late {
            let problem = format!(
                "Destination {name} ({}) has {} pending",
                destination.state(),
                count(*pending, "message")
            );
            self.add(
                problem,
                "deliveries list --status pending",
                "/deliveries?status=pending",
            );
        }
        if *failed > 0 {
            let problem = format!("Destination {name} never got {}", count(*failed, "message"));
            self.add(
                problem,
                "deliveries list --failed",
                "/deliveries?status=failed",
            );
        }
    }

    fn check_without_sender(
        &mut self,
        Destination {
            name,
            pending,
            failed,
            oldest_pending_at,
            ..
        }: &Destination,
    ) {
        if pending + failed == 0 && oldest_pending_at.is_none() {
            return;
        }
        let remedy = if self.status.configured_destinations.contains(name) {
            "Start a worker that has it".to_owned()
        } else {
            format!("Start a worker that has it, or run `hookledger deliveries forget {name}`")
        };
        let problem = format!(
            "Destination {name} has messages waiting, and no replica sends to it. {remedy}"
        );
        self.add(problem, "deliveries destinations", "/deliveries");
    }

    fn check_reconciliations(&mut self) {
        for Coverage {
            provider,
            account,
            mode,
            last_error,
            ..
        } in &self.status.coverage
        {
            if let Some(error) = last_error {
                self.add(
                    format!("Reconciliation of {provider}:{account}:{mode} has stopped: {error}"),
                    "doctor",
                    "/",
                );
            }
        }
        for Overdue {
            account,
            complete_until,
        } in &self.status.overdue
        {
            let problem = format!(
                "Reconciliation of {account} is off its schedule: its coverage ends at {}",
                time(*complete_until)
            );
            self.add(problem, "doctor", "/");
        }
    }

    fn check_keys(&mut self) {
        for keys in self.status.keys.chunk_by(|a, b| a.endpoint == b.endpoint) {
            let endpoint = &keys[0].endpoint;
            let is_soon = |end: &Timestamp| *end < self.status.counts.now + KEY_WARNING;
            if let Some(end) = self.status.keys_end(endpoint).filter(is_soon) {
                self.add(
                    format!("The last key of {endpoint} ends at {}", time(end)),
                    "doctor",
                    "/",
                );
            }
        }
    }
}
