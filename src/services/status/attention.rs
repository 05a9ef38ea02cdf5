//! What needs an operator, in words.

use std::time::Duration;

use strum::VariantArray;

use super::ServiceStatus;
use super::problem::{self, Attention};
use super::remedies::{self, Remedy};
use crate::domain::order::discrepancy::DiscrepancyKind;
use crate::domain::{Timestamp, words};
use crate::services::browse::deliveries::Destination;

/// An event that is queued for longer than this needs attention.
const LONGEST_QUEUED: Duration = Duration::from_secs(60);
/// So does a message that is pending for longer than this.
const LONGEST_PENDING: Duration = Duration::from_secs(600);
/// So does a destination that has failed this many times in a row.
const TOO_MANY_FAILURES: i32 = 10;
/// So does a transaction that is older than this.
pub const OLD_TRANSACTION: Duration = Duration::from_secs(900);
/// A pinned certificate has to be replaced by hand, so the warning of a key's end comes early.
const KEY_WARNING: Duration = Duration::from_secs(30 * 86_400);

/// Everything in a status that needs attention, the worst first.
pub fn all(status: &ServiceStatus) -> Vec<Attention> {
    let mut review = Review {
        status,
        found: Vec::new(),
    };
    review.check_release();
    review.check_restore();
    review.check_old_transaction();
    review.check_disagreements();
    review.check_stalled_loops();
    review.check_queue();
    review.check_open_cases();
    review.check_orders();
    review.check_settlement();
    review.check_refusals();
    for destination in &status.destinations {
        review.check_destination(destination);
    }
    review.check_reconciliations();
    review.check_keys();
    review.check_tokens();

    review.found.sort_by_key(|item| item.urgency);
    review.found
}

/// Goes through a status, and collects its problems.
struct Review<'a> {
    status: &'a ServiceStatus,
    found: Vec<Attention>,
}

impl Review<'_> {
    fn add(&mut self, problem: String, remedy: Remedy) -> &mut Attention {
        problem::add(&mut self.found, problem, remedy)
    }

    fn check_release(&mut self) {
        if self.status.stands_back {
            let problem = "A later release has migrated the database, so this one only takes \
                           webhooks. Upgrade it";
            self.add(problem.to_owned(), remedies::OLD_RELEASE);
        }
    }

    fn check_restore(&mut self) {
        let Some(restore) = &self.status.restore else {
            return;
        };

        let state = if restore.finished_at.is_some() {
            let endpoints = restore.unverified.join(", ");
            format!("could not ask about {endpoints}, whose payments may lack what was lost")
        } else if restore.by_command {
            "is unfinished, so no message goes out".to_owned()
        } else {
            "is being compared with the providers, and no message goes out until then".to_owned()
        };
        let began_at = time(restore.began_at);
        self.add(
            format!("The restore of {began_at} {state}"),
            remedies::RESTORE,
        );
    }

    fn check_old_transaction(&mut self) {
        let counts = &self.status.counts;
        let Some(holder) = &counts.oldest_transaction else {
            return;
        };

        let age = self.status.age(counts.oldest_transaction_at);
        if age > OLD_TRANSACTION {
            let how_long = in_whole_minutes(age);
            let problem =
                format!("For {how_long}, {holder} has kept Postgres from clearing the queue");
            self.add(problem, remedies::OLD_TRANSACTION);
        }
    }

    fn check_disagreements(&mut self) {
        for disagreement in &self.status.disagreements {
            self.add(
                format!("Replicas disagree: {disagreement}"),
                remedies::DISAGREEMENT,
            );
        }
    }

    fn check_stalled_loops(&mut self) {
        // Under a later release all loops stand still, for the one reason that is given already.
        if self.status.stands_back {
            return;
        }

        for replica in &self.status.replicas {
            for same_cause in replica.stalled.chunk_by(|a, b| a.error == b.error) {
                let loops: Vec<&str> = same_cause.iter().map(|stall| &*stall.name).collect();
                let first = &same_cause[0];
                let how_long = humantime::format_duration(Duration::from_secs(first.seconds));
                let problem = format!(
                    "On {}, {} made no progress for {how_long}",
                    replica.name,
                    loops.join(", ")
                );
                self.add(problem, remedies::STALLED_LOOP)
                    .quoting(&first.error);
            }
        }
    }

    fn check_queue(&mut self) {
        for unserved in &self.status.unserved {
            let work = count(unserved.count, unserved.work);
            let problem = format!("{work} waiting for a worker that has {}", unserved.needs);
            self.add(problem, remedies::UNSERVED)
                .counting(unserved.count);
        }

        let counts = &self.status.counts;
        let age = self.status.age(counts.oldest_queued_at);
        if age > LONGEST_QUEUED {
            let events = count(counts.queued, "event");
            let how_long = in_whole_minutes(age);
            let problem =
                format!("{events} queued, the oldest for {how_long}. Is a worker running?");
            self.add(problem, remedies::QUEUED_EVENTS)
                .counting(counts.queued);
        }
    }

    fn check_open_cases(&mut self) {
        let counts = &self.status.counts;
        self.add_if_any(counts.dead_letters, "dead letter", remedies::DEAD_LETTERS);
        self.add_if_any(counts.held, "held event", remedies::HELD_EVENTS);
        self.add_if_any(counts.conflicts, "open conflict", remedies::CONFLICTS);

        let of_orders: i64 = self.status.order_mismatches.values().sum();
        let of_settlement = self.status.settlement.open_mismatches();
        self.add_if_any(
            counts.mismatches - of_orders - of_settlement,
            "open mismatch",
            remedies::MISMATCHES,
        );
    }

    fn check_orders(&mut self) {
        for &kind in DiscrepancyKind::VARIANTS {
            let (how, remedy) = match kind {
                DiscrepancyKind::Underpaid => ("paid too little", remedies::UNDERPAID),
                DiscrepancyKind::Overpaid => ("paid too much", remedies::OVERPAID),
                DiscrepancyKind::PaidTwice => ("paid twice", remedies::PAID_TWICE),
                DiscrepancyKind::WrongCurrency => {
                    ("paid in the wrong currency", remedies::WRONG_CURRENCY)
                }
                DiscrepancyKind::OtherAccount => {
                    ("paid at another account", remedies::OTHER_ACCOUNT)
                }
            };
            let number = self.status.order_mismatches[kind.into_str()];
            if number > 0 {
                self.add(format!("{} {how}", count(number, "order")), remedy)
                    .counting(number);
            }
        }
    }

    fn check_settlement(&mut self) {
        let problems = self.status.settlement.problems(self.status.counts.now);
        self.found.extend(problems);
    }

    fn add_if_any(&mut self, number: i64, noun: &str, remedy: Remedy) {
        if number > 0 {
            self.add(count(number, noun), remedy).counting(number);
        }
    }

    fn check_refusals(&mut self) {
        let counts = &self.status.counts;
        let by_address = &self.status.address_refusals;
        let others = counts.refusals - by_address.iter().map(|refused| refused.count).sum::<i64>();
        if others > 0 {
            let requests = count(others, "refused request");
            self.add(format!("{requests} lately"), remedies::REFUSALS)
                .counting(others);
        }
        for refused in by_address {
            let requests = count(refused.count, "request");
            let endpoint = &refused.endpoint;
            let headline = format!("{requests} to {endpoint} lately from a refused address");

            let item = self.add(headline, remedies::REFUSED_ADDRESSES);
            item.about(endpoint).counting(refused.count);
            item.problem = format!("{}. For one, {}", item.headline, refused.detail);
        }
        if counts.connections_refused > 0 {
            let connections = count(counts.connections_refused, "refused connection");
            let problem = format!("{connections} lately, since server.max_connections was reached");
            self.add(problem, remedies::REFUSED_CONNECTIONS)
                .counting(counts.connections_refused);
        }
        if counts.refusals_without_endpoint > 0 {
            let requests = count(counts.refusals_without_endpoint, "refused request");
            let problem = format!("{requests} lately that reached no known endpoint");
            self.add(problem, remedies::NO_ENDPOINT)
                .counting(counts.refusals_without_endpoint);
        }
    }

    fn check_destination(&mut self, destination: &Destination) {
        if destination.has_sender == Some(false) {
            self.check_destination_without_sender(destination);
            return;
        }

        let name = &destination.name;
        let is_late = self.status.age(destination.oldest_pending_at) > LONGEST_PENDING;
        let is_failing = destination.failures >= TOO_MANY_FAILURES;
        if destination.paused.is_some() || is_failing || is_late {
            let messages = count(destination.pending, "message");
            let in_state =
                |state: &str| format!("Destination {name} ({state}) has {messages} pending");

            let item = self.add(in_state(&destination.state()), remedies::PENDING_DELIVERIES);
            item.about(name).counting(destination.pending);
            if destination.paused.is_some() {
                // Its state quotes the operator's reason.
                item.headline = in_state("paused");
            }
        }

        if destination.failed > 0 {
            let messages = count(destination.failed, "message");
            let problem = format!("Destination {name} never got {messages}");
            self.add(problem, remedies::FAILED_DELIVERIES)
                .about(name)
                .counting(destination.failed);
        }
    }

    fn check_destination_without_sender(&mut self, destination: &Destination) {
        let open_deliveries = destination.pending + destination.failed;
        if open_deliveries == 0 && destination.oldest_pending_at.is_none() {
            return;
        }

        // `forget` refuses a destination that a running replica still has.
        let name = &destination.name;
        let remedy = if self.status.fleet.has_destination(name) {
            "Start a worker that has it".to_owned()
        } else {
            format!("Start a worker that has it, or run `hookledger deliveries forget {name}`")
        };
        let problem = format!(
            "Destination {name} has messages waiting, and no replica sends to it. {remedy}"
        );
        self.add(problem, remedies::NO_SENDER).about(name);
    }

    fn check_reconciliations(&mut self) {
        for coverage in &self.status.coverage {
            if let Some(error) = &coverage.last_error {
                let account = format!(
                    "{}:{}:{}",
                    coverage.provider, coverage.account, coverage.mode
                );
                let problem = format!("Reconciliation of {account} has stopped");
                self.add(problem, remedies::RECONCILIATION)
                    .about_account(&account)
                    .quoting(error);
            }
        }

        for overdue in &self.status.overdue {
            let problem = format!(
                "Reconciliation of {} is off its schedule: its coverage ends at {}",
                overdue.account,
                time(overdue.complete_until)
            );
            self.add(problem, remedies::RECONCILIATION)
                .about_account(&overdue.account);
        }
    }

    fn check_tokens(&mut self) {
        for token in &self.status.expiring_tokens {
            let end = time(token.expires_at);
            let problem = format!("The token {} expires at {end}, and is in use", token.name);
            self.add(problem, remedies::TOKEN_EXPIRING)
                .about(&token.name);
        }
    }

    fn check_keys(&mut self) {
        let soon = self.status.counts.now + KEY_WARNING;
        for keys in self.status.keys.chunk_by(|a, b| a.endpoint == b.endpoint) {
            let endpoint = &keys[0].endpoint;
            if let Some(end) = self.status.keys_end(endpoint)
                && end < soon
            {
                let problem = format!("The last key of {endpoint} ends at {}", time(end));
                self.add(problem, remedies::KEY_ENDING).about(endpoint);
            }
        }
    }
}

fn count(number: i64, noun: &str) -> String {
    words::count(number as u64, noun)
}

fn time(at: Timestamp) -> String {
    at.format("%F %RZ").to_string()
}

fn in_whole_minutes(span: Duration) -> humantime::FormattedDuration {
    let minutes = span.as_secs() / 60;
    humantime::format_duration(Duration::from_secs(minutes * 60))
}
