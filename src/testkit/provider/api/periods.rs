//! Has the read APIs serve a simulated period.

use super::ReadApi;
use crate::testkit::provider::batch::Batch;
use crate::testkit::provider::settlement::Books;
use crate::testkit::provider::stand_ins::Dialect;

impl ReadApi {
    /// Records a period's payments, lines and payouts as they stand at the books' time. Record
    /// later books of the same period to move the provider's clock forward.
    pub fn record_books(&self, books: &Books, dialect: Dialect) {
        let period = (dialect.name(), books.period().seed);
        let earlier = self
            .state()
            .payments_recorded_until
            .insert(period, books.now());
        for payment in books.payments() {
            let steps_before = earlier.map_or(0, |earlier| payment.steps_told_by(earlier));
            let steps_now = payment.steps_told_by(books.now());
            if steps_now > steps_before {
                self.record(&payment.story.first_steps(steps_now), dialect);
            }
        }
        self.record_lines(books, dialect);
    }

    /// Records only the lines and payouts, which is far cheaper. A look-up finds no payment.
    ///
    /// An account has one period, so these replace the books that it had.
    pub fn record_lines(&self, books: &Books, dialect: Dialect) {
        let mut state = self.state();
        if let Dialect::Stripe(version) = dialect {
            state.stripe.record_lines(books, version);
            return;
        }

        state.add_records(dialect, dialect.settling().records(books));
        state.books.insert(dialect.name(), books.clone());
    }

    /// Whether the batch is a period that would replace another, and so rewrite an account's past.
    /// At Stripe it never is, since each has an account of its own.
    pub(super) fn has_other_period(&self, batch: &Batch) -> bool {
        let Batch::Period(batch) = batch else {
            return false;
        };
        let state = self.state();
        let recorded = state.books.get(batch.dialect.name());
        recorded.is_some_and(|books| books.period().seed != batch.period_seed())
    }
}
