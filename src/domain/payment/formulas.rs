//! From a payment's merged facts to its amounts and its status. Amounts are in minor units.

use super::is_default;
use super::merged_facts::MergedFacts;
use super::state::{Amounts, PaymentState, PaymentStatus};
use super::tally::DisputeMoney;
use crate::domain::ledger::Movement;

/// Sums are wide, so that no input can overflow them. An amount is never negative.
pub(super) fn to_amount(sum: i128) -> i64 {
    i64::try_from(sum.max(0)).unwrap_or(i64::MAX)
}

impl MergedFacts {
    /// The payment as its readers see it.
    pub fn state(&self) -> PaymentState {
        let amounts = self.bookable();
        let currency_of_price = self.price.map(|price| price.currency);

        PaymentState {
            reference: self.uncontested_reference(),
            status: self.status(amounts),
            currency: self.currency.or(currency_of_price),
            amount: self.amount_asked(),
            amounts,
        }
    }

    /// What the ledger should hold: nothing before the capture, and no more refunded than captured.
    ///
    /// With 1000 captured and refunds of 1200, this has 1000 refunded. The rest is a doubt.
    pub fn bookable(&self) -> Amounts {
        if !self.capture_known() {
            return Amounts::default();
        }
        let mut amounts = self.proven();
        amounts.refunded = amounts.refunded.min(amounts.captured);
        amounts
    }

    /// What the facts prove, whether or not it can be booked yet.
    pub fn proven(&self) -> Amounts {
        Amounts {
            captured: self.captured(),
            refunded: self.refunded(),
            disputed: self.disputed_without(self.disputes_possibly_counted_twice()),
        }
    }

    /// The best source decides: the provider's total, or else the capture items, or else what the
    /// payment is presumed to have captured by itself.
    fn captured(&self) -> i64 {
        let captures = &self.captures;

        // A total covers the whole payment, so the items, which describe the same money, cannot add
        // to it. With a total of 1000 and a failed capture of 400, 600 stay captured. If that
        // capture is made again, the live items reach 1000, and so does the result.
        if let Some(total) = self.captured_total() {
            let shown_by_items = captures.live.min(total);
            let shown_by_total = total - captures.failed;
            return to_amount(shown_by_items.max(shown_by_total));
        }

        // Captures of 600 and 400 give 1000.
        if captures.live > 0 {
            return to_amount(captures.bookable_items() - self.unsigned_excess());
        }

        // An authorisation of 1000 that captures by itself gives 1000, and 0 once that has failed.
        let presumed = if self.canceled {
            0
        } else {
            self.presumed_capture()
        };
        to_amount(i128::from(presumed) - captures.failed)
    }

    /// What the provider says was captured in all: an exact total, or else an upper bound.
    pub(super) fn captured_total(&self) -> Option<i128> {
        if self.captures.highest_total > 0 {
            return Some(self.captures.highest_total);
        }
        if self.captured_at_most > 0 {
            return Some(self.captured_at_most.into());
        }
        None
    }

    /// What a payment that captures by itself would capture. It is 0 for any other payment.
    ///
    /// An authorisation of 1000 that is adjusted to 1200 captures 1200.
    fn presumed_capture(&self) -> i64 {
        match self.adjustment {
            Some(adjustment) if self.capture_presumed > 0 => adjustment.amount,
            _ => self.capture_presumed,
        }
    }

    /// Whether the payment captures by itself, and nothing has told of the capture.
    pub(super) fn is_capture_only_presumed(&self) -> bool {
        self.capture_presumed > 0 && is_default(&self.captures)
    }

    /// By how much a report's captures exceed what a payment that captures by itself was authorised
    /// for. A report has no signature, so that much is not booked.
    ///
    /// The signed authorisation is for 1000, and a report's row captures 1500. The excess is 500.
    pub(super) fn unsigned_excess(&self) -> i128 {
        if self.capture_presumed == 0 {
            return 0;
        }
        let excess = self.captures.bookable_items() - i128::from(self.presumed_capture());
        let excess_from_reports = excess.min(self.unsigned_captures);
        excess_from_reports.max(0)
    }

    /// The refunds without the release of a hold, which some providers report as a refund.
    ///
    /// Of 1000 authorised, 600 are captured, and the provider reports 500 as refunded. Of those,
    /// 400 are the released rest, so 100 are refunded.
    fn refunded(&self) -> i64 {
        let refunded = self.reported_refunds() - self.released();
        refunded.max(0)
    }

    /// The refunds as the provider reports them, with any release. Either the items or the total
    /// can be ahead, so the greater counts.
    ///
    /// The total has reached 500. We know of a refund of 100, and of one of 200 that has failed.
    /// The items show 100, the total shows 300, and so this is 300.
    pub(super) fn reported_refunds(&self) -> i64 {
        let shown_by_items = self.refunds.bookable_items();
        let shown_by_total = self.refunds.total_without_failures();
        to_amount(shown_by_items.max(shown_by_total))
    }

    /// The part of the reported refunds that is the release of a hold.
    pub(super) fn released(&self) -> i64 {
        match self.release.confirmed {
            Some(confirmed) => confirmed,
            None => self.implied_release(),
        }
    }

    /// The release that the events imply, before a look-up has confirmed one.
    ///
    /// One event says that at most 1000 were captured, and another that exactly 600 were. That
    /// implies a release of 400.
    pub(super) fn implied_release(&self) -> i64 {
        let exact_total = to_amount(self.captures.highest_total);
        if exact_total == 0 {
            return self.release.implied.max(0);
        }
        let never_captured = self.captured_at_most - exact_total;
        self.release.implied.max(never_captured)
    }

    /// Whether the payment was canceled before it could capture by itself, and its refunds are only
    /// the release of its hold.
    pub(super) fn is_released_whole(&self) -> bool {
        self.canceled
            && self.is_capture_only_presumed()
            && self.reported_refunds() == self.presumed_capture()
    }

    /// The dispute money in a report's rows that events may have told of under other IDs.
    pub(super) fn disputes_possibly_counted_twice(&self) -> DisputeMoney {
        let disputes = &self.disputes;
        DisputeMoney {
            taken: self.chargeback_rows.possibly_counted_twice(disputes.live),
            given_back: self
                .reversal_rows
                .possibly_counted_twice(disputes.given_back),
        }
    }

    /// What disputes hold, if some of their money is left out.
    ///
    /// There are chargebacks of 1000 and 2500, and the second is won. The provider marks it as
    /// void, and also sends a reversal of 2500. Those two are the same money, so 1000 stay taken.
    pub(super) fn disputed_without(&self, left_out: DisputeMoney) -> i64 {
        let taken = self.disputes.bookable_items() - left_out.taken;
        let given_back = self.disputes.given_back - left_out.given_back;
        let given_back_of_taken = (given_back - self.disputes.failed).max(0);
        to_amount(taken - given_back_of_taken)
    }

    /// What the customer is asked to pay. A price in another currency than the money says nothing.
    fn amount_asked(&self) -> Option<i64> {
        let price = self.price?;
        if self
            .currency
            .is_some_and(|paid_in| paid_in != price.currency)
        {
            return None;
        }
        match self.adjustment {
            Some(adjustment) => Some(adjustment.amount),
            None => Some(price.amount),
        }
    }

    /// A payment whose events name two orders ships neither, until a look-up has said which it is.
    fn uncontested_reference(&self) -> Option<String> {
        let text = &self.reference.as_ref()?.text;
        let contested = self.fixed.values().find(|fixed| fixed.contests(text));
        match contested {
            Some(contested) => contested.confirmed.clone(),
            None => Some(text.clone()),
        }
    }

    /// The first rule that fits decides.
    fn status(&self, amounts: Amounts) -> PaymentStatus {
        if amounts.captured > 0 {
            return status_of_captured(amounts);
        }
        if self.canceled {
            return PaymentStatus::Canceled;
        }

        // The capture has failed. But one that can go either way, such as a deposit, can be made
        // again.
        let may_be_paid_again = self.unordered.undone == Some(Movement::Capture);
        if self.capture_known() && !may_be_paid_again {
            return PaymentStatus::Failed;
        }

        if self.authorized {
            return PaymentStatus::Authorized;
        }
        if self.lapsed {
            return PaymentStatus::Canceled;
        }
        if self.attempt_failed {
            return PaymentStatus::Failed;
        }
        PaymentStatus::Pending
    }
}

fn status_of_captured(amounts: Amounts) -> PaymentStatus {
    if amounts.refunded == 0 {
        PaymentStatus::Captured
    } else if amounts.refunded < amounts.captured {
        PaymentStatus::PartiallyRefunded
    } else {
        PaymentStatus::Refunded
    }
}
