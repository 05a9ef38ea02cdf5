//! One problem, from when it is first seen until it resolves.

use std::collections::BTreeSet;

use chrono::SubsecRound;

use super::cause::{Cause, Urgency};
use super::message::MessageData;
use super::pacing;
use super::stake::Stake;
use crate::domain::Timestamp;
use crate::domain::message::Message;

/// What one check has seen of one cause and subject.
pub struct Sighting {
    pub cause: Cause,
    pub subject: Option<String>,
    pub problem: String,
    pub urgency: Urgency,
    pub count: Option<i64>,
    pub advice: &'static str,
    pub command: String,
    pub url: Option<String>,
}

pub struct Episode {
    pub id: String,
    pub cause: Cause,
    pub subject: Option<String>,
    /// When it was first seen. Its first message can come later.
    pub opened_at: Timestamp,
    /// Since when no replica has seen it.
    pub clear_since: Option<Timestamp>,
    pub resolved_at: Option<Timestamp>,
    /// How often the same problem had resolved shortly before this episode.
    pub relapses: u32,
    /// When its last message was written.
    pub told_at: Option<Timestamp>,
    /// The destinations that any of its messages was written for.
    pub told_to: BTreeSet<String>,
    /// The highest count in any of its messages.
    pub highest_count: i64,
    /// The data of its last message.
    pub data: Option<MessageData>,
}

impl Episode {
    pub fn begin(random: [u8; 12], sighting: &Sighting, relapses: u32, now: Timestamp) -> Self {
        Self {
            id: format!("att_{}", hex::encode(random)),
            cause: sighting.cause,
            subject: sighting.subject.clone(),
            opened_at: now,
            clear_since: None,
            resolved_at: None,
            relapses,
            told_at: None,
            told_to: BTreeSet::new(),
            highest_count: 0,
            data: None,
        }
    }

    pub fn is_about(&self, cause: Cause, subject: &Option<String>) -> bool {
        self.cause == cause && self.subject == *subject
    }

    /// Whether it is time for the first message, or for a reminder. `listeners` are the
    /// destinations that ask for those.
    pub fn is_message_due(
        &self,
        sighting: &Sighting,
        listeners: &BTreeSet<String>,
        now: Timestamp,
    ) -> bool {
        let (Some(told_at), Some(last)) = (self.told_at, &self.data) else {
            return now >= self.opened_at + pacing::before_opening(self.cause);
        };

        let has_new_listener = !listeners.is_subset(&self.told_to);
        if has_new_listener {
            return true;
        }

        let much_more = self
            .highest_count
            .max(1)
            .saturating_mul(pacing::GROWTH_WORTH_TELLING);
        let wait = if sighting.count.is_some_and(|count| count >= much_more) {
            pacing::SHORTEST_REMINDER_WAIT
        } else {
            pacing::before_reminder(self.cause, sighting.urgency, last.reminder)
        };
        now >= told_at + wait
    }

    /// Gives its next `attention.opened`.
    pub fn tell(
        &mut self,
        sighting: Sighting,
        stake: Stake,
        listeners: &BTreeSet<String>,
        now: Timestamp,
    ) -> Message {
        let data = MessageData {
            attention_id: self.id.clone(),
            cause: self.cause,
            subject: sighting.subject,
            problem: sighting.problem,
            urgency: sighting.urgency,
            count: sighting.count,
            stake,
            advice: sighting.advice.to_owned(),
            command: sighting.command,
            url: sighting.url,
            opened_at: self.opened_at.trunc_subsecs(0),
            reminder: self.data.as_ref().map_or(0, |last| last.reminder + 1),
        };
        let message = data.opened(now);

        self.told_at = Some(now);
        self.told_to.extend(listeners.iter().cloned());
        self.highest_count = self.highest_count.max(data.count.unwrap_or(0));
        self.data = Some(data);
        message
    }

    /// Notes that a check has found it gone. Gives its `attention.resolved`, once it has stayed so.
    pub fn note_clear(&mut self, now: Timestamp) -> Option<Message> {
        let clear_since = *self.clear_since.get_or_insert(now);
        if now < clear_since + pacing::before_resolving(self.cause, self.relapses) {
            return None;
        }

        self.resolved_at = Some(now);
        Some(self.data.as_ref()?.resolved(now))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    const HOUR: u64 = 60;
    const DAY: u64 = 24 * HOUR;

    fn sighting(cause: Cause, urgency: Urgency, count: i64) -> Sighting {
        Sighting {
            cause,
            subject: None,
            problem: String::new(),
            urgency,
            count: Some(count),
            advice: "",
            command: String::new(),
            url: None,
        }
    }

    /// Checks once a minute, and gives the minute of each message.
    fn minutes_of_messages(minutes: u64, check: impl Fn(u64) -> Option<Sighting>) -> Vec<u64> {
        let listeners = BTreeSet::new();
        let mut open: Option<Episode> = None;
        let mut resolved: Vec<Timestamp> = Vec::new();
        let mut told = Vec::new();
        for minute in 0..minutes {
            let now = Timestamp::UNIX_EPOCH + Duration::from_mins(minute);
            let Some(seen) = check(minute) else {
                if open.as_mut().and_then(|one| one.note_clear(now)).is_some() {
                    told.push(minute);
                    resolved.push(now);
                    open = None;
                }
                continue;
            };

            resolved.retain(|at| *at + pacing::relapse_window(seen.cause) > now);
            let relapses = resolved.len() as u32;
            let episode = open.get_or_insert_with(|| Episode::begin([0; 12], &seen, relapses, now));
            episode.clear_since = None;
            if episode.is_message_due(&seen, &listeners, now) {
                episode.tell(seen, Stake::default(), &listeners, now);
                told.push(minute);
            }
        }
        told
    }

    #[test]
    fn reminders_come_at_growing_intervals_up_to_a_bound() {
        let hours = |urgency, days| {
            let lasting = |_| Some(sighting(Cause::DeadLetters, urgency, 1));
            let minutes = minutes_of_messages(days * DAY, lasting);
            Vec::from_iter(minutes.iter().map(|minute| minute / HOUR))
        };
        assert_eq!(hours(Urgency::Now, 1), [0, 1, 3, 7, 15, 23]);
        assert_eq!(hours(Urgency::Today, 4), [0, 4, 12, 28, 52, 76]);
        assert_eq!(hours(Urgency::Soon, 24), [0, 72, 216, 384, 552]);
    }

    #[test]
    fn a_tenfold_count_brings_one_reminder_forward_even_if_it_swings() {
        let swinging = |minute| {
            let count = if minute % 2 == 0 { 3 } else { 30 };
            Some(sighting(Cause::HeldEvents, Urgency::Soon, count))
        };
        assert_eq!(minutes_of_messages(2 * DAY, swinging), [0, 61]);
    }

    #[test]
    fn a_problem_that_comes_and_goes_at_any_pace_gives_few_messages() {
        for period in (2..400).step_by(3) {
            let flapping = |minute| {
                (minute % period == 0).then(|| sighting(Cause::QueuedEvents, Urgency::Now, 1))
            };
            let messages = minutes_of_messages(DAY, flapping).len();
            assert!(messages <= 30, "{messages} at a period of {period}");
        }
    }

    #[test]
    fn a_stranger_who_calls_at_any_pace_gives_few_messages_a_month() {
        for hours in [1, 2, 12, 25, 26, 49, 74, 100, 170] {
            let calling = |minute| {
                let is_shown = minute % (hours * HOUR) < HOUR;
                is_shown.then(|| sighting(Cause::RefusedConnections, Urgency::Now, 1))
            };
            let messages = minutes_of_messages(30 * DAY, calling).len();
            assert!(messages <= 10, "{messages} at a period of {hours} hours");
        }
    }
}
