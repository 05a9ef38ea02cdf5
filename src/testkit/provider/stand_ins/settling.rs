//! What `send` and the tests ask of a stand-in about a simulated period, whichever it is.

use super::Dialect;
use super::common::{Report, Webhook};
use super::interface::Settling;
use crate::testkit::provider::settlement::{Books, Impossible, Period};

impl Dialect {
    /// Whether the stand-in tells of its fees and payouts.
    pub fn settles(self) -> bool {
        self.stand_in().settling().is_some()
    }

    /// Simulates the period at this provider. The books stand at its end.
    pub fn settle(self, period: &Period) -> Result<Books, Impossible> {
        let stand_in = self.stand_in();
        let settling = stand_in.settling().ok_or(Impossible::NoSettlement)?;
        Books::simulate(period, stand_in.abilities(), settling.abilities())
    }

    /// All webhooks up to the books' time: first the payments', then those about payouts.
    pub fn webhooks_of(self, books: &Books) -> Vec<Webhook> {
        self.webhooks_after(books, i64::MIN).collect()
    }

    /// The webhooks that `books.at(earlier)` does not have yet. Each is rendered when it is taken.
    pub fn webhooks_after(self, books: &Books, earlier: i64) -> impl Iterator<Item = Webhook> {
        let of_payments = books.payments().iter().flat_map(move |payment| {
            let steps_before = payment.steps_told_by(earlier);
            let steps_now = payment.steps_told_by(books.now());
            if steps_now <= steps_before {
                return Vec::new();
            }

            // They are cut from the whole story, so that a webhook is the same in all books.
            let mut webhooks = self.render(&payment.story).webhooks;
            let count_after = |steps| match steps {
                0 => 0,
                _ => self
                    .render(&payment.story.first_steps(steps))
                    .webhooks
                    .len(),
            };
            if steps_now < payment.story.steps.len() {
                webhooks.truncate(count_after(steps_now));
            }
            let sent_before = count_after(steps_before).min(webhooks.len());
            webhooks.split_off(sent_before)
        });
        of_payments.chain(self.payout_webhooks_after(books, earlier))
    }

    /// Only the webhooks about payouts and reports, in the order in which they are sent.
    pub fn payout_webhooks_after(self, books: &Books, earlier: i64) -> Vec<Webhook> {
        let mut dated = self.settling().webhooks(books);
        dated.retain(|webhook| webhook.at > earlier);
        dated.sort_by_key(|webhook| webhook.at);
        dated.into_iter().map(|dated| dated.webhook).collect()
    }

    /// The files that `settlement import` reads. Empty at a provider that has none.
    pub fn reports_of(self, books: &Books) -> Vec<Report> {
        self.settling().reports(books)
    }

    pub(in crate::testkit::provider) fn settling(self) -> Box<dyn Settling> {
        let settling = self.stand_in().settling();
        settling.expect("the provider gave these books")
    }
}
