//! How each step of a story changes Stripe's objects, and which events it sends.

use super::objects::ObjectRef::{self, Intent};
use super::objects::{
    BalanceTransaction, Change, Charge, Dispute, PaymentObjects, Refund, in_stripe_units,
};
use crate::testkit::provider::story::{Action, Step, StoryName};

/// The status of a dispute that is only an inquiry so far.
const OPEN_INQUIRY: &str = "warning_needs_response";

impl PaymentObjects<'_> {
    /// Lets the whole story happen. `send` gets each event, with the objects as they then are.
    pub fn play(&mut self, mut send: impl FnMut(&Self, Change)) {
        send(self, Intent.event("payment_intent.created"));
        for (position, step) in self.story.steps.iter().enumerate() {
            for change in self.apply(step) {
                send(self, change);
            }
            for change in self.follow_up(step.action) {
                send(self, change);
            }
            if self.uses_checkout() && position == self.end_of_checkout() {
                send(self, self.checkout_ended());
            }
        }
    }

    fn checkout_ended(&self) -> Change {
        if self.has_checkout_expired() {
            ObjectRef::CheckoutSession.event("checkout.session.expired")
        } else {
            ObjectRef::CheckoutSession.event("checkout.session.completed")
        }
    }

    /// Lets one step happen, and returns the events that Stripe sends for it.
    fn apply(&mut self, step: &Step) -> Vec<Change> {
        self.now = step.at;
        self.ids.next_step();
        let units = |amount| in_stripe_units(self.story, amount);
        match step.action {
            Action::Decline => self.decline(),
            Action::StartDebit => self.start_debit(),
            Action::Pay => self.pay(),
            Action::Authorize => self.authorize(),
            Action::CapturePart(amount) => self.capture_part(units(amount)),
            Action::Capture(amount) => self.capture(units(amount)),
            Action::FailCapture => panic!("a capture cannot fail at Stripe"),
            Action::Void => self.void(),
            Action::Refund(amount) => self.refund(units(amount)),
            Action::FailRefund(position) => self.fail_refund(position),
            Action::OpenInquiry(amount) => self.open_inquiry(units(amount)),
            Action::CloseInquiry => self.close_dispute("warning_closed"),
            Action::OpenDispute(amount) => self.open_dispute(units(amount)),
            Action::WinDispute => self.win_dispute(),
            Action::LoseDispute => self.close_dispute("lost"),
        }
    }

    fn decline(&mut self) -> Vec<Change> {
        let charge = self.attempt("failed");
        self.intent.status = "requires_payment_method";
        vec![
            charge.event("charge.failed"),
            Intent.event("payment_intent.payment_failed"),
        ]
    }

    fn start_debit(&mut self) -> Vec<Change> {
        let charge = self.attempt("pending");
        self.intent.status = "processing";
        vec![
            charge.event("charge.pending"),
            Intent.event("payment_intent.processing"),
        ]
    }

    fn pay(&mut self) -> Vec<Change> {
        let charge = self.attempt("succeeded");
        self.intent.status = "succeeded";
        self.intent.capturable = self.intent.amount;
        self.take_from_hold(self.intent.amount);
        self.charge_mut().captured = true;

        let mut changes = vec![
            charge.event("charge.succeeded"),
            Intent.event("payment_intent.succeeded"),
        ];
        if self.version.captures_asynchronously() {
            // Asynchronous capture reports the charge once more.
            changes.push(charge.event("charge.updated"));
        }
        changes
    }

    fn authorize(&mut self) -> Vec<Change> {
        let charge = self.attempt("succeeded");
        self.intent.status = "requires_capture";
        self.intent.capturable = self.intent.amount;
        vec![
            charge.event("charge.succeeded"),
            Intent.event("payment_intent.amount_capturable_updated"),
        ]
    }

    /// Settles the pending charge with this status, or else makes a new one.
    fn attempt(&mut self, status: &'static str) -> ObjectRef {
        if self.intent.status == "processing" {
            self.charge_mut().status = status;
            return self.last_charge();
        }

        let bank_debit = status == "pending";
        self.charges.push(Charge {
            id: self.ids.object(if bank_debit { "py" } else { "ch" }),
            created: self.now,
            status,
            payment_method: self.ids.object("pm"),
            bank_debit,
            // A debit claims its whole amount from the start, though no money has moved.
            captured: bank_debit,
            amount_captured: if bank_debit { self.intent.amount } else { 0 },
            captured_at: self.now,
            amount_refunded: 0,
            balance_transaction: None,
        });
        self.last_charge()
    }

    fn capture_part(&mut self, amount: i64) -> Vec<Change> {
        self.take_from_hold(amount);
        vec![
            self.last_charge().event("charge.updated"),
            Intent.event("payment_intent.amount_capturable_updated"),
        ]
    }

    fn capture(&mut self, amount: i64) -> Vec<Change> {
        self.take_from_hold(amount);
        self.charge_mut().captured = true;
        self.intent.status = "succeeded";

        let mut changes = vec![
            self.last_charge().event("charge.captured"),
            Intent.event("payment_intent.succeeded"),
        ];
        changes.extend(self.release_hold());
        changes
    }

    fn void(&mut self) -> Vec<Change> {
        self.intent.status = "canceled";
        self.intent.canceled_at = Some(self.now);

        let mut changes = self.release_hold();
        changes.push(Intent.event("payment_intent.canceled"));
        changes
    }

    fn take_from_hold(&mut self, amount: i64) {
        assert!(
            amount <= self.intent.capturable,
            "a story captures no more than it has on hold"
        );
        self.intent.capturable -= amount;
        self.intent.received += amount;
        self.charge_mut().amount_captured = self.intent.received;
        self.charge_mut().captured_at = self.now;
        self.charge_mut().balance_transaction = Some(self.ids.object("txn"));
    }

    fn release_hold(&mut self) -> Vec<Change> {
        let rest = std::mem::take(&mut self.intent.capturable);
        if rest > 0 && self.version.shows_release_as_refund() {
            return self.add_refund(self.ids.release(), rest, None);
        }
        Vec::new()
    }

    fn refund(&mut self, amount: i64) -> Vec<Change> {
        let balance_transaction = self.ids.object("txn");
        self.add_refund(self.ids.object("re"), amount, Some(balance_transaction))
    }

    fn add_refund(
        &mut self,
        id: String,
        amount: i64,
        balance_transaction: Option<String>,
    ) -> Vec<Change> {
        let refund = ObjectRef::Refund(self.refunds.len());
        self.refunds.push(Refund {
            id,
            created: self.now,
            amount,
            balance_transaction,
            failure: None,
            is_held: self.story.is_edge_case(StoryName::SlowRefund),
        });
        self.charge_mut().amount_refunded += amount;

        let mut changes = Vec::new();
        if self.version.has_refund_events() {
            changes.push(refund.event("refund.created"));
        }
        changes.push(self.last_charge().event("charge.refunded"));
        changes
    }

    fn fail_refund(&mut self, position: usize) -> Vec<Change> {
        // A release comes before the story's refunds, and the story does not count it.
        let releases = self.refunds.iter().take_while(|refund| refund.is_release());
        let index = releases.count() + position;
        let amount = self.refunds[index].amount;
        self.refunds[index].failure = Some(self.new_balance_transaction(amount));
        self.charge_mut().amount_refunded -= amount;

        let refund = ObjectRef::Refund(index);
        let mut changes = vec![refund.event("charge.refund.updated")];
        if self.version.has_refund_events() {
            changes.push(refund.event("refund.updated"));
            changes.push(refund.event("refund.failed"));
        }
        changes
    }

    fn open_inquiry(&mut self, amount: i64) -> Vec<Change> {
        self.add_dispute(amount, OPEN_INQUIRY);
        vec![self.last_dispute().event("charge.dispute.created")]
    }

    fn open_dispute(&mut self, amount: i64) -> Vec<Change> {
        let first_event = match self.disputes.last_mut() {
            Some(inquiry) if inquiry.status == OPEN_INQUIRY => {
                inquiry.status = "needs_response";
                "charge.dispute.updated"
            }
            _ => {
                self.add_dispute(amount, "needs_response");
                "charge.dispute.created"
            }
        };

        let disputed = self.dispute_mut().amount;
        let withdrawal = self.new_balance_transaction(-disputed);
        self.dispute_mut().balance_transactions.push(withdrawal);
        vec![
            self.last_dispute().event(first_event),
            self.last_dispute().event("charge.dispute.funds_withdrawn"),
        ]
    }

    fn win_dispute(&mut self) -> Vec<Change> {
        let disputed = self.dispute_mut().amount;
        let reinstatement = self.new_balance_transaction(disputed);
        self.dispute_mut().balance_transactions.push(reinstatement);

        let mut changes = self.close_dispute("won");
        changes.push(self.last_dispute().event("charge.dispute.funds_reinstated"));
        changes
    }

    fn close_dispute(&mut self, status: &'static str) -> Vec<Change> {
        self.dispute_mut().status = status;
        vec![self.last_dispute().event("charge.dispute.closed")]
    }

    fn add_dispute(&mut self, amount: i64, status: &'static str) {
        self.disputes.push(Dispute {
            id: self.ids.object("du"),
            created: self.now,
            status,
            amount,
            balance_transactions: Vec::new(),
        });
    }

    fn new_balance_transaction(&self, amount: i64) -> BalanceTransaction {
        BalanceTransaction {
            id: self.ids.object("txn"),
            created: self.now,
            amount,
            settled: self.story.settled_at(self.ids.step_index()).copied(),
        }
    }

    fn last_dispute(&self) -> ObjectRef {
        ObjectRef::Dispute(self.disputes.len() - 1)
    }

    fn charge_mut(&mut self) -> &mut Charge {
        self.charges
            .last_mut()
            .expect("a story makes an attempt before it moves money")
    }

    fn dispute_mut(&mut self) -> &mut Dispute {
        self.disputes
            .last_mut()
            .expect("a story opens a dispute before it ends one")
    }
}
