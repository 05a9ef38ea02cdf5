//! What Stripe holds about one payment, and how each step changes it. Amounts are in Stripe's units.

use super::customer::Customer;
use super::ids::Ids;
use super::version::ApiVersion;
use crate::testkit::provider::StoryName;
use crate::testkit::provider::story::{Action, Step, Story};

/// An event type, and the object that the event shows.
pub(super) type Change = (&'static str, Subject);

#[derive(Clone, Copy)]
pub(super) enum Subject {
    Intent,
    Charge(usize),
    Refund(usize),
    Dispute(usize),
    /// What a connected account sees of a sale that is transferred to it.
    TransferCharge,
}

pub(super) struct Objects<'a> {
    pub story: &'a Story,
    /// The version of the merchant's requests, which decides whether a release makes a Refund.
    pub version: ApiVersion,
    pub ids: Ids,
    pub now: i64,
    pub account: Option<String>,
    pub currency: String,
    pub customer: Customer,
    pub intent: Intent,
    /// One for each attempt. Only the last can have succeeded, so refunds and disputes belong to it.
    pub charges: Vec<Charge>,
    pub refunds: Vec<Refund>,
    pub disputes: Vec<Dispute>,
}

pub(super) struct Intent {
    pub id: String,
    pub created: i64,
    pub status: &'static str,
    pub amount: i64,
    pub capturable: i64,
    pub received: i64,
    pub manual_capture: bool,
    pub multicapture: bool,
    pub canceled_at: Option<i64>,
}

pub(super) struct Charge {
    pub id: String,
    pub created: i64,
    pub status: &'static str,
    pub payment_method: String,
    pub bank_debit: bool,
    pub captured: bool,
    pub amount_captured: i64,
    pub captured_at: i64,
    pub amount_refunded: i64,
    pub balance_transaction: Option<String>,
}

pub(super) struct Refund {
    pub id: String,
    pub created: i64,
    pub amount: i64,
    /// `None` for a released hold, which moves no money.
    pub balance_transaction: Option<String>,
    /// The balance transaction that brought the money back, once the refund has failed.
    pub failure: Option<String>,
    pub failed_at: i64,
    /// The balance does not cover it yet, so its balance transaction is still to come.
    pub is_held: bool,
}

pub(super) struct Dispute {
    pub id: String,
    pub created: i64,
    pub status: &'static str,
    pub amount: i64,
    pub movements: Vec<Movement>,
}

pub(super) struct Movement {
    pub id: String,
    pub created: i64,
    pub amount: i64,
}

impl<'a> Objects<'a> {
    pub fn new(story: &'a Story, version: ApiVersion) -> Self {
        let now = story.steps.first().expect("a story has a step").at - 1;
        let ids = Ids::new(story, now);
        let intent = Intent {
            id: ids.object("pi"),
            created: now,
            status: "requires_payment_method",
            amount: in_stripe_units(story, story.amount),
            capturable: 0,
            received: 0,
            manual_capture: story
                .steps
                .iter()
                .any(|step| step.action == Action::Authorize),
            multicapture: story
                .steps
                .iter()
                .any(|step| matches!(step.action, Action::CapturePart(_))),
            canceled_at: None,
        };
        Self {
            story,
            version,
            now,
            account: story
                .sub_account
                .map(|number| ids.connected_account(number)),
            ids,
            currency: story.currency.to_lowercase(),
            customer: Customer::of(story),
            intent,
            charges: Vec::new(),
            refunds: Vec::new(),
            disputes: Vec::new(),
        }
    }

    /// Lets the whole story happen, and shows each event to `send` with the objects as they then are.
    pub fn play(&mut self, mut send: impl FnMut(&Self, Change)) {
        send(self, CREATED);
        for step in &self.story.steps {
            for change in self.apply(step) {
                send(self, change);
            }
            for change in self.follow_up(step.action) {
                send(self, change);
            }
        }
    }

    /// Lets one step happen, and returns the events that Stripe sends for it.
    fn apply(&mut self, step: &Step) -> Vec<Change> {
        self.now = step.at;
        self.ids.next_step();
        let units = |amount| in_stripe_units(self.story, amount);
        match step.action {
            Action::Decline => {
                let charge = self.attempt("failed", "requires_payment_method");
                vec![
                    ("charge.failed", charge),
                    ("payment_intent.payment_failed", Subject::Intent),
                ]
            }
            Action::StartDebit => {
                let charge = self.attempt("pending", "processing");
                vec![
                    ("charge.pending", charge),
                    ("payment_intent.processing", Subject::Intent),
                ]
            }
            Action::Pay => self.pay(),
            Action::Authorize => {
                let charge = self.attempt("succeeded", "requires_capture");
                self.intent.capturable = self.intent.amount;
                vec![("charge.succeeded", charge), CAPTURABLE_UPDATED]
            }
            Action::CapturePart(amount) => {
                self.take(units(amount));
                vec![("charge.updated", self.last_charge()), CAPTURABLE_UPDATED]
            }
            Action::Capture(amount) => self.capture(units(amount)),
            Action::FailCapture => panic!("a capture cannot fail at Stripe"),
            Action::Void => {
                self.intent.status = "canceled";
                self.intent.canceled_at = Some(self.now);
                [
                    self.release(),
                    vec![("payment_intent.canceled", Subject::Intent)],
                ]
                .concat()
            }
            Action::Refund(amount) => self.refund(
                self.ids.object("re"),
                units(amount),
                Some(self.ids.object("txn")),
            ),
            Action::FailRefund(position) => self.fail_refund(position),
            Action::OpenInquiry(amount) => {
                vec![(
                    "charge.dispute.created",
                    self.new_dispute(units(amount), "warning_needs_response"),
                )]
            }
            Action::CloseInquiry => vec![(
                "charge.dispute.closed",
                self.move_dispute("warning_closed", 0),
            )],
            Action::OpenDispute(amount) => self.open_dispute(units(amount)),
            Action::WinDispute => {
                let dispute = self.move_dispute("won", 1);
                vec![
                    ("charge.dispute.closed", dispute),
                    ("charge.dispute.funds_reinstated", dispute),
                ]
            }
            Action::LoseDispute => vec![("charge.dispute.closed", self.move_dispute("lost", 0))],
        }
    }

    /// Settles the pending charge, or else makes a new one.
    fn attempt(&mut self, status: &'static str, intent_status: &'static str) -> Subject {
        if self.intent.status != "processing" {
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
        }
        self.charge().status = status;
        self.intent.status = intent_status;
        self.last_charge()
    }

    fn pay(&mut self) -> Vec<Change> {
        let charge = self.attempt("succeeded", "succeeded");
        self.intent.capturable = self.intent.amount;
        self.take(self.intent.amount);
        self.charge().captured = true;
        let mut changes = vec![("charge.succeeded", charge), SUCCEEDED];
        if self.version >= ApiVersion::V2024 {
            // Asynchronous capture, the default since this version, reports the charge once more.
            changes.push(("charge.updated", charge));
        }
        changes
    }

    fn capture(&mut self, amount: i64) -> Vec<Change> {
        self.take(amount);
        self.charge().captured = true;
        self.intent.status = "succeeded";
        [
            vec![("charge.captured", self.last_charge()), SUCCEEDED],
            self.release(),
        ]
        .concat()
    }

    fn take(&mut self, amount: i64) {
        assert!(
            amount <= self.intent.capturable,
            "a story captures no more than it has on hold"
        );
        self.intent.capturable -= amount;
        self.intent.received += amount;
        self.charge().amount_captured = self.intent.received;
        self.charge().captured_at = self.now;
        self.charge().balance_transaction = Some(self.ids.object("txn"));
    }

    fn release(&mut self) -> Vec<Change> {
        let rest = std::mem::take(&mut self.intent.capturable);
        if rest > 0 && self.version.shows_release_as_refund() {
            self.refund(self.ids.release(), rest, None)
        } else {
            Vec::new()
        }
    }

    fn refund(
        &mut self,
        id: String,
        amount: i64,
        balance_transaction: Option<String>,
    ) -> Vec<Change> {
        self.refunds.push(Refund {
            id,
            created: self.now,
            amount,
            balance_transaction,
            failure: None,
            failed_at: 0,
            is_held: self.is_in(StoryName::SlowRefund),
        });
        self.charge().amount_refunded += amount;
        let mut changes = vec![("charge.refunded", self.last_charge())];
        if self.version.has_refund_events() {
            changes.insert(
                0,
                ("refund.created", Subject::Refund(self.refunds.len() - 1)),
            );
        }
        changes
    }

    fn fail_refund(&mut self, position: usize) -> Vec<Change> {
        let releases = self
            .refunds
            .iter()
            .take_while(|refund| refund.balance_transaction.is_none())
            .count();
        let index = releases + position;
        self.refunds[index].failure = Some(self.ids.object("txn"));
        self.refunds[index].failed_at = self.now;
        self.charge().amount_refunded -= self.refunds[index].amount;
        let refund = Subject::Refund(index);
        let mut changes = vec![("charge.refund.updated", refund)];
        if self.version.has_refund_events() {
            changes.extend([("refund.updated", refund), ("refund.failed", refund)]);
        }
        changes
    }

    fn open_dispute(&mut self, amount: i64) -> Vec<Change> {
        let escalates = self
            .disputes
            .last()
            .is_some_and(|last| last.status == "warning_needs_response");
        if !escalates {
            self.new_dispute(amount, "needs_response");
        }
        let dispute = self.move_dispute("needs_response", -1);
        let kind = if escalates {
            "charge.dispute.updated"
        } else {
            "charge.dispute.created"
        };
        vec![(kind, dispute), ("charge.dispute.funds_withdrawn", dispute)]
    }

    fn new_dispute(&mut self, amount: i64, status: &'static str) -> Subject {
        let id = self.ids.object("du");
        self.disputes.push(Dispute {
            id,
            created: self.now,
            status,
            amount,
            movements: Vec::new(),
        });
        Subject::Dispute(self.disputes.len() - 1)
    }

    /// `sign` is -1 if the money leaves the balance, 1 if it returns, and 0 if it stays where it is.
    fn move_dispute(&mut self, status: &'static str, sign: i64) -> Subject {
        let dispute = self
            .disputes
            .last_mut()
            .expect("a story opens a dispute before it ends one");
        dispute.status = status;
        if sign != 0 {
            let id = self.ids.object("txn");
            dispute.movements.push(Movement {
                id,
                created: self.now,
                amount: sign * dispute.amount,
            });
        }
        Subject::Dispute(self.disputes.len() - 1)
    }

    fn charge(&mut self) -> &mut Charge {
        self.charges
            .last_mut()
            .expect("a story makes an attempt before it moves money")
    }

    fn last_charge(&self) -> Subject {
        Subject::Charge(self.charges.len() - 1)
    }
}

const CREATED: Change = ("payment_intent.created", Subject::Intent);
const SUCCEEDED: Change = ("payment_intent.succeeded", Subject::Intent);
const CAPTURABLE_UPDATED: Change = ("payment_intent.amount_capturable_updated", Subject::Intent);

fn in_stripe_units(story: &Story, iso_minor_units: i64) -> i64 {
    match story.currency {
        "ISK" | "UGX" => iso_minor_units * 100,
        "MGA" => iso_minor_units / 100,
        _ => iso_minor_units,
    }
}
