//! Which billing events each step of a life sends, and what each of them shows.

use super::objects::{LifeObjects, Snapshot};
use crate::testkit::provider::life::{
    Attempt, Change, Invoice, InvoiceReason, InvoiceStatus, LifeState, SubscriptionStatus as Status,
};
use crate::testkit::provider::stand_ins::stripe::ids::Ids;
use crate::testkit::provider::story::DAY_SECONDS;

/// How long before a period ends Stripe warns of that.
const WARNING_SECONDS: i64 = 3 * DAY_SECONDS;

/// An event that is not written yet.
#[derive(Clone)]
pub struct Notice {
    pub id: String,
    pub event_type: &'static str,
    pub created: i64,
    pub object: Snapshot,
    /// The object before the change. Only an `updated` event has it.
    pub before: Option<Snapshot>,
}

/// In the order in which they happened. The payments' own events are not among them.
pub fn notices(objects: &LifeObjects) -> Vec<Notice> {
    let mut timeline = Timeline {
        objects,
        ids: objects.ids(),
        now: objects.life.began_at(),
        subscription: None,
        invoice: None,
        notices: Vec::new(),
    };
    for state in objects.life.states() {
        timeline.play(&state);
    }
    timeline.notices
}

struct Timeline<'a> {
    objects: &'a LifeObjects,
    ids: Ids,
    now: i64,
    /// The subscription and its latest invoice, as the events so far have shown them.
    subscription: Option<Snapshot>,
    invoice: Option<Invoice>,
    notices: Vec<Notice>,
}

impl Timeline<'_> {
    fn play(&mut self, state: &LifeState) {
        let invoice = state.invoice.expect("every life here begins with one");
        self.warn_of_period_end(state, invoice);
        if state.is_invoice_new {
            self.open_invoice(state, invoice);
        }

        self.now = state.at;
        self.settle_invoice(state, invoice);
        let subscription = self.show_subscription(state, state.subscription.status);
        match state.change {
            Change::PauseAtPeriodEnd => self.send("customer.subscription.paused", subscription),
            Change::Restart => self.send("customer.subscription.resumed", subscription),
            _ => {}
        }

        let pays_first_invoice = invoice.position == 0
            && matches!(
                state.change,
                Change::Start | Change::StartTrial | Change::Recover
            );
        if pays_first_invoice && self.objects.has_completed_checkout() {
            self.send("checkout.session.completed", Snapshot::CheckoutSession);
        }
    }

    fn warn_of_period_end(&mut self, state: &LifeState, invoice: Invoice) {
        let Some(shown @ Snapshot::Subscription { subscription, .. }) = self.subscription else {
            return;
        };
        let renews = matches!(state.change, Change::Renew | Change::FailRenewal);

        if let Some(trial_end) = subscription.running_trial_end()
            && state.at >= trial_end
        {
            self.now = trial_end - WARNING_SECONDS;
            self.send("customer.subscription.trial_will_end", shown);
        }
        if renews {
            self.now = invoice.period.start - WARNING_SECONDS;
            let preview = invoice.untried(InvoiceStatus::Draft);
            self.send("invoice.upcoming", Snapshot::Upcoming(preview));
        }
    }

    /// The subscription enters its new period before anybody knows whether that will be paid.
    fn open_invoice(&mut self, state: &LifeState, invoice: Invoice) {
        self.now = invoice.period.start;
        let status = match invoice.reason {
            InvoiceReason::Trial => Status::Trialing,
            InvoiceReason::FirstPeriod => Status::Incomplete,
            _ => Status::Active,
        };
        self.show_subscription(state, status);

        // A subscription's first invoice is final by the time that it is announced.
        let issued = match invoice.reason {
            InvoiceReason::Trial => invoice,
            _ => invoice.untried(InvoiceStatus::Open),
        };
        let created = match invoice.position {
            0 => issued,
            _ => invoice.untried(InvoiceStatus::Draft),
        };
        self.invoice = Some(created);
        self.send("invoice.created", Snapshot::Invoice(created));

        self.now = state.at;
        self.show_invoice(issued);
        self.send("invoice.finalized", Snapshot::Invoice(issued));
    }

    fn settle_invoice(&mut self, state: &LifeState, invoice: Invoice) {
        self.show_invoice(invoice);
        let event_types: &[&str] = match (state.attempt, state.change) {
            (Some(Attempt::Paid), _) | (_, Change::StartTrial) => {
                &["invoice.paid", "invoice.payment_succeeded"]
            }
            (Some(Attempt::Declined), _) => &["invoice.payment_failed"],
            (_, Change::Expire) => &["invoice.voided"],
            (_, Change::WriteOff) => &["invoice.marked_uncollectible"],
            _ => &[],
        };
        for event_type in event_types {
            self.send(event_type, Snapshot::Invoice(invoice));
        }

        if state.attempt == Some(Attempt::Paid) && self.objects.version.has_invoice_payments() {
            self.send("invoice_payment.paid", Snapshot::InvoicePayment(invoice));
        }
    }

    /// Sends `invoice.updated`, if the invoice has changed.
    fn show_invoice(&mut self, invoice: Invoice) {
        let before = self.invoice.replace(invoice);
        if before != Some(invoice) {
            let before = before.map(Snapshot::Invoice);
            self.send_change("invoice.updated", Snapshot::Invoice(invoice), before);
        }
    }

    /// Tells of the subscription in this status, if that is a change.
    fn show_subscription(&mut self, state: &LifeState, status: Status) -> Snapshot {
        let mut subscription = state.subscription;
        subscription.status = status;
        let snapshot = Snapshot::Subscription {
            subscription,
            latest_invoice: state.invoice.map_or(0, |invoice| invoice.position),
        };

        match self.subscription.replace(snapshot) {
            None => self.send("customer.subscription.created", snapshot),
            Some(before) if before == snapshot => {}
            Some(_) if status == Status::Canceled => {
                self.send("customer.subscription.deleted", snapshot);
            }
            before => self.send_change("customer.subscription.updated", snapshot, before),
        }
        snapshot
    }

    fn send(&mut self, event_type: &'static str, object: Snapshot) {
        self.send_change(event_type, object, None);
    }

    fn send_change(
        &mut self,
        event_type: &'static str,
        object: Snapshot,
        before: Option<Snapshot>,
    ) {
        self.ids.next_step();
        self.notices.push(Notice {
            id: self.ids.object("evt"),
            event_type,
            created: self.now,
            object,
            before,
        });
    }
}
