//! A correction in one line.

use super::Correction;
use super::bank::BankChanges;
use crate::domain::money::Currency;
use crate::domain::words::count;
use crate::services::notice::{Notice, NoticeKind};

impl Correction {
    pub fn is_empty(&self) -> bool {
        self.phrases().is_empty()
    }

    /// Such as `2 events, 1 payment corrected, 1 new transfer (capture $12.50)`.
    pub fn summary(&self) -> String {
        let phrases = self.phrases();
        if phrases.is_empty() {
            return "nothing to change".to_owned();
        }
        phrases.join(", ")
    }

    /// One for each count that is not 0, and for each notice that no count tells of.
    fn phrases(&self) -> Vec<String> {
        let amounts = format!(" ({})", self.totals_in_words());
        let erasure = self.erasure.clone().unwrap_or_default();
        let counts = [
            (self.events, "event", ""),
            (self.confirmed, "payment", " known to the provider"),
            (self.payments, "payment", " corrected"),
            (self.orders, "order", " corrected"),
            (self.subscriptions, "subscription", " corrected"),
            (self.invoices, "invoice", " corrected"),
            (self.lines, "line", " corrected"),
            (self.payouts, "payout", " corrected"),
            (self.balances_mended, "balance", " mended"),
            (self.resolved, "case", " closed"),
            (self.months_closed.len() as u64, "month", " closed for ever"),
            (self.accepted.len() as u64, "unexplained item", " accepted"),
            (self.destinations_paused, "destination", " paused"),
            (self.destinations_resumed, "destination", " resumed"),
            (self.destinations_forgotten, "destination", " forgotten"),
            (self.deliveries_queued, "delivery", " queued"),
            (
                self.already_had.unwrap_or(0),
                "message",
                " left out as already had",
            ),
            (self.deliveries_canceled, "delivery", " canceled"),
            (self.bodies_removed, "body", " removed"),
            (self.bodies_expired, "body", " of evidence expired"),
            (erasure.copies_removed, "forwarded copy", " removed"),
            (erasure.answers_removed, "stored answer", " removed"),
            (self.messages_removed, "message", " removed"),
            (self.tokens_revoked, "token", " revoked"),
            (self.sessions_ended, "session", " ended"),
            (self.left_to_workers, "event", " queued for the workers"),
            (self.transfer_count, "new transfer", amounts.as_str()),
            (self.message_count, "new message", ""),
            (self.unannounced_sales, "old sale", " not announced"),
            (self.unmended, "problem", " left"),
        ];

        let mut phrases = self
            .bank
            .as_ref()
            .map_or_else(Vec::new, BankChanges::phrases);
        for (number, noun, what_happened) in counts {
            if number > 0 {
                phrases.push(count(number, noun) + what_happened);
            }
        }
        phrases.extend(
            self.notices
                .iter()
                .filter_map(|notice| self.phrase_of(notice)),
        );
        phrases
    }

    fn phrase_of(&self, notice: &Notice) -> Option<String> {
        let events = count(notice.event_count, "event");
        let destination = notice.destination.as_deref().unwrap_or_default();
        let phrase = match notice.kind {
            NoticeKind::Queued if self.left_to_workers > 0 => return None,
            NoticeKind::StillFails if self.unmended > 0 => return None,
            NoticeKind::Queued => format!("{events} still queued"),
            NoticeKind::StillFails => format!("{events} still failing"),
            NoticeKind::AwaitsLookup => format!("{events} waiting for the provider"),
            NoticeKind::AwaitsCapture => format!("{events} waiting for a capture"),
            NoticeKind::Held => format!("{events} still held"),
            NoticeKind::BecomesDeadLetter => count(notice.event_count, "new dead letter"),
            NoticeKind::MoneyStays if self.transfer_count == 0 => "no money moves".to_owned(),
            NoticeKind::MoneyStays => "some money stays".to_owned(),
            NoticeKind::DestinationPaused => format!("{destination} is paused"),
            NoticeKind::NoSender => format!("{destination} has no sender"),
            NoticeKind::AwaitsRestore => format!("{destination} waits for the restore"),
        };
        Some(phrase)
    }

    /// Like `capture $12.50; refund reversal €3.00`.
    fn totals_in_words(&self) -> String {
        let mut totals = Vec::new();
        for (kind, sums) in &self.totals {
            for (code, sum) in sums {
                let amount = match code.parse::<Currency>() {
                    Ok(currency) => currency.pretty(*sum),
                    Err(_) => format!("{sum} {code}"),
                };
                totals.push(format!("{} {amount}", kind.replace('_', " ")));
            }
        }
        totals.join("; ")
    }
}
