//! The actions that an operator can take.
//!
//! An [`Action`] is also the body of an API request, and is stored in the record of actions. Its
//! doc comments are published in the OpenAPI description. A text that is too long for one line
//! stands in a `description` attribute, since a wrapped comment would publish its line break.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::look_up::{BillingLookUp, LookUp};
use crate::domain::InboxId;
use crate::domain::account::Mode;
use crate::domain::accounting::month::Month;
use crate::domain::billing::state::BillingKind;
use crate::services::bank::Pair;
use crate::services::browse::{Scope, TimeArgument, dead_letters, deliveries};
use crate::services::delivery::Backfill;
use crate::services::notice::Offer;
use crate::services::reconcile::report::ReportFile;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
pub enum Action {
    /// Applies a dead letter again. An event that has succeeded is left as it is.
    Replay {
        event: InboxId,
    },
    ReplayMatching {
        filter: dead_letters::Filter,
    },
    /// Keeps workers from an event that has had no effect yet.
    Hold {
        event: InboxId,
    },
    Release {
        event: InboxId,
    },
    /// Retracts an event's facts, and books the reversal.
    Discard {
        event: InboxId,
    },
    /// The same for up to 1,000 events together.
    DiscardEvents {
        events: Vec<InboxId>,
    },
    /// Discards all that a key verified. What the provider's API confirms keeps its money.
    DiscardByKey {
        key_id: String,
        since: TimeArgument,
        /// Ask nobody, and reverse all of it.
        #[serde(default)]
        no_lookup: bool,
        /// Only the command line can name a file.
        #[serde(skip)]
        report: Option<ReportFile>,
    },
    #[schemars(
        description = "Discards all that an account and its sub-accounts were told of money. The \
                       app hears nothing of it."
    )]
    DiscardAccount {
        provider: String,
        account: String,
        mode: Mode,
        /// Only what was received before this time.
        until: Option<TimeArgument>,
    },
    /// Asks the provider now about a payment or an order, and books its answer.
    LookUp(LookUp),
    /// The same for a subscription. It needs `billing = true`.
    LookUpSubscription(BillingLookUp),
    /// The same for an invoice. It needs `billing = true`.
    LookUpInvoice(BillingLookUp),
    KeepFirst {
        conflict: i64,
    },
    TakeOther {
        conflict: i64,
    },
    CloseMismatch {
        mismatch: i64,
    },
    /// Freezes a month, which cannot be undone.
    CloseMonth {
        month: Month,
        /// Close it although something is unexplained. That takes a reason.
        #[serde(default)]
        accept: bool,
        /// Also close the open months before it.
        #[serde(default)]
        with_earlier: bool,
    },
    /// Books what an audit finds: of one payment, subscription, invoice or order, or of all.
    Rebuild {
        payment_id: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        subscription_id: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        invoice_id: Option<String>,
        /// The order's reference.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        order: Option<String>,
        /// Also tell the app of old sales that a new reading of their events books or takes back.
        #[serde(default)]
        announce_sales: bool,
    },
    #[schemars(
        description = "Reads the events that an endpoint received in a span under its `capture` \
                       and `reference_from` of today."
    )]
    ApplySettings {
        endpoint: String,
        since: TimeArgument,
        until: Option<TimeArgument>,
    },
    /// Imports a bank file that `POST /api/v1/bank/imports` has read.
    ImportStatement {
        import: i64,
    },
    /// Removes the entries that no other import has, and reverses their deposits.
    TakeBackImport {
        import: i64,
    },
    /// Says that a bank entry is a payout's deposit, or its return.
    MatchEntry(Pair),
    /// Says that a bank entry is not the payout's that it is matched with.
    UnmatchEntry {
        entry: i64,
    },
    /// Says that a bank entry is not the payout's that it is suggested for.
    RejectSuggestion(Pair),
    RetryDelivery {
        delivery: i64,
        /// Send it under a new `webhook-id`.
        #[serde(default)]
        new_ids: bool,
    },
    /// The filter must have `failed` or a `status`.
    RetryDeliveries {
        filter: deliveries::Filter,
        /// Send each under a new `webhook-id`.
        #[serde(default)]
        new_ids: bool,
    },
    /// Sends a destination earlier messages. It needs `since` or `payment`.
    Backfill(Backfill),
    Pause {
        destination: String,
    },
    /// Also sends at once all that waits for the destination.
    Resume {
        destination: String,
    },
    /// Sends all of a destination's pending messages without waiting for their next attempts.
    SendNow {
        destination: String,
    },
    /// Cancels what still waits for a destination that has left the configuration.
    ForgetDestination {
        destination: String,
    },
    /// Ends a token, and the sessions that began with it.
    RevokeToken {
        name: String,
    },
    /// Logs a person or a token out of the console, everywhere.
    EndSessions {
        actor: String,
    },
    Prune {},
    EraseEvent {
        event: InboxId,
    },
    /// `payment` is the payment's row number.
    ErasePayment {
        payment: i64,
    },
    #[schemars(
        description = "The same by the provider's ID, which also finds a payment that was \
                       discarded or never booked."
    )]
    ErasePaymentById {
        payment_id: String,
        provider: Option<String>,
        account: Option<String>,
        mode: Option<Mode>,
    },
    /// The bodies of its invoices and payments stay.
    EraseSubscription {
        subscription_id: String,
        provider: Option<String>,
        account: Option<String>,
        mode: Option<Mode>,
    },
    /// The bodies of its payments stay.
    EraseInvoice {
        invoice_id: String,
        provider: Option<String>,
        account: Option<String>,
        mode: Option<Mode>,
    },
    /// Removes every body, forwarded copy and stored answer about a customer, and says what stays.
    EraseCustomer {
        customer_id: String,
        provider: Option<String>,
        account: Option<String>,
        mode: Option<Mode>,
    },
}

impl From<Offer> for Action {
    fn from(offer: Offer) -> Self {
        match offer {
            Offer::DiscardEvents { events } => Self::DiscardEvents { events },
            Offer::Resume { destination } => Self::Resume { destination },
        }
    }
}

impl Action {
    pub fn erase_billing(kind: BillingKind, id: String, scope: Scope) -> Self {
        let Scope {
            provider,
            account,
            mode,
        } = scope;
        match kind {
            BillingKind::Subscription => Self::EraseSubscription {
                subscription_id: id,
                provider,
                account,
                mode,
            },
            BillingKind::Invoice => Self::EraseInvoice {
                invoice_id: id,
                provider,
                account,
                mode,
            },
        }
    }

    pub fn erase_customer(customer_id: String, scope: Scope) -> Self {
        Self::EraseCustomer {
            customer_id,
            provider: scope.provider,
            account: scope.account,
            mode: scope.mode,
        }
    }

    pub fn rebuild_billing(kind: BillingKind, id: &str) -> Self {
        let id_if = |wanted| (kind == wanted).then(|| id.to_owned());
        Self::Rebuild {
            payment_id: None,
            subscription_id: id_if(BillingKind::Subscription),
            invoice_id: id_if(BillingKind::Invoice),
            order: None,
            announce_sales: false,
        }
    }

    /// Whether it reaches more than one thing.
    pub fn is_bulk(&self) -> bool {
        self.moves_money_by_filter()
            || matches!(
                self,
                Self::DiscardEvents { .. }
                    | Self::RetryDeliveries { .. }
                    | Self::Backfill(_)
                    | Self::ForgetDestination { .. }
                    | Self::TakeBackImport { .. }
                    | Self::EraseCustomer { .. }
            )
    }

    /// Such an action needs a preview, unless it is forced.
    pub fn moves_money_by_filter(&self) -> bool {
        matches!(
            self,
            Self::ReplayMatching { .. }
                | Self::DiscardByKey { .. }
                | Self::DiscardAccount { .. }
                | Self::Rebuild {
                    payment_id: None,
                    subscription_id: None,
                    invoice_id: None,
                    order: None,
                    ..
                }
                | Self::ApplySettings { .. }
        )
    }

    /// Whether all the money that it moves is in one transaction.
    pub fn books_all_at_once(&self) -> bool {
        !self.moves_money_by_filter() && !matches!(self, Self::Rebuild { .. })
    }
}
