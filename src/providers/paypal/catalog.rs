//! PayPal's event types, statuses, dispute outcomes and transaction event codes, and what is done
//! with each.
//!
//! Statuses and outcomes follow its OpenAPI specification, and the rest its reference pages.

use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::domain::billing::snapshot::Stage;
use crate::domain::billing::state::{BillingKind, SubscriptionStatus};
use crate::providers::catalog::Catalog;
use crate::providers::catalog::Handling::{Book, Ignore, Mismatch};
use crate::providers::snapshot_builder::BillingEvent;

/// What the `resource` of an event is, in the order in which money moves. The names are stored, as
/// the kinds of look-ups and the keys of their answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum ResourceKind {
    /// A payment of its own, without money.
    Authorization,
    Capture,
    Refund,
    /// PayPal took the money back. Its object is a refund.
    Reversal,
    /// A dispute proves only that money came back. What it takes arrives as a reversal or a refund.
    Dispute,
}

impl ResourceKind {
    pub fn id_field(self) -> &'static str {
        match self {
            Self::Dispute => "dispute_id",
            _ => "id",
        }
    }
}

/// A resource's own status decides what is booked, so a new type in a booked family is read like
/// the others.
pub const EVENT_TYPES: Catalog<ResourceKind> = Catalog(&[
    (
        &[
            "PAYMENT.AUTHORIZATION.CREATED",
            "PAYMENT.AUTHORIZATION.VOIDED",
            "PAYMENT.AUTHORIZATION.*",
        ],
        Book(ResourceKind::Authorization),
    ),
    (
        &[
            "PAYMENT.CAPTURE.REFUNDED",
            "PAYMENT.SALE.REFUNDED",
            "PAYMENT.REFUND.PENDING",
            "PAYMENT.REFUND.FAILED",
            "PAYMENT.REFUND.*",
        ],
        Book(ResourceKind::Refund),
    ),
    (
        &["PAYMENT.CAPTURE.REVERSED", "PAYMENT.SALE.REVERSED"],
        Book(ResourceKind::Reversal),
    ),
    (
        &[
            "PAYMENT.CAPTURE.PENDING",
            "PAYMENT.CAPTURE.COMPLETED",
            "PAYMENT.CAPTURE.DECLINED",
            "PAYMENT.CAPTURE.DENIED",
            "PAYMENT.CAPTURE.*",
            "PAYMENT.SALE.PENDING",
            "PAYMENT.SALE.COMPLETED",
            "PAYMENT.SALE.DENIED",
            "PAYMENT.SALE.*",
        ],
        Book(ResourceKind::Capture),
    ),
    (
        &[
            "CUSTOMER.DISPUTE.CREATED",
            "CUSTOMER.DISPUTE.UPDATED",
            "CUSTOMER.DISPUTE.RESOLVED",
            "CUSTOMER.DISPUTE.*",
        ],
        Book(ResourceKind::Dispute),
    ),
    (
        &["RISK.DISPUTE.CREATED"],
        Ignore("an older name for a new dispute, which moves no money"),
    ),
    (
        &[
            "CHECKOUT.ORDER.*",
            "CHECKOUT.CHECKOUT.BUYER-APPROVED",
            "CHECKOUT.PAYMENT-APPROVAL.REVERSED",
            "PAYMENT.ORDER.CREATED",
            "PAYMENT.ORDER.CANCELLED",
            "PAYMENTS.PAYMENT.CREATED",
        ],
        Ignore("an order or its approval; the money comes with its capture or sale"),
    ),
    (
        &["INVOICING.*", "BILLING.*"],
        Ignore("an invoice or a plan; the money comes with its sale"),
    ),
    (
        &[
            "PAYMENT.PAYOUTSBATCH.*",
            "PAYMENT.PAYOUTS-ITEM.*",
            "PAYMENT.REFERENCED-PAYOUT-ITEM.*",
        ],
        Ignore("a payout, which is no customer's payment"),
    ),
    (
        &["CATALOG.*", "VAULT.*"],
        Ignore("a product, or a saved means of payment"),
    ),
    (
        &[
            "CUSTOMER.ACCOUNT-LIMITATION.*",
            "CUSTOMER.MANAGED-ACCOUNT.*",
            "CUSTOMER.MERCHANT-INTEGRATION.*",
            "IDENTITY.*",
            "MERCHANT.*",
        ],
        Ignore("an account, or a consent"),
    ),
    (
        &["PAYMENT.*", "PAYMENTS.*"],
        Mismatch("an unknown type of event about a payment"),
    ),
]);

/// The types that hold a subscription. They go before [`EVENT_TYPES`].
pub const SUBSCRIPTION_EVENT_TYPES: Catalog<BillingEvent> = Catalog(&[
    (
        &["BILLING.SUBSCRIPTION.CREATED"],
        Book(BillingEvent::Created(BillingKind::Subscription)),
    ),
    (
        &[
            "BILLING.SUBSCRIPTION.ACTIVATED",
            "BILLING.SUBSCRIPTION.UPDATED",
            "BILLING.SUBSCRIPTION.SUSPENDED",
            "BILLING.SUBSCRIPTION.RE-ACTIVATED",
            "BILLING.SUBSCRIPTION.CANCELLED",
            "BILLING.SUBSCRIPTION.EXPIRED",
            "BILLING.SUBSCRIPTION.PAYMENT.FAILED",
            "BILLING.SUBSCRIPTION.*",
        ],
        Book(BillingEvent::Changed(BillingKind::Subscription)),
    ),
]);

/// A subscription's `status`, or an agreement's `state` in upper case.
#[rustfmt::skip]
pub const SUBSCRIPTION_STATUSES: Catalog<(SubscriptionStatus, Stage)> = Catalog(&[
    (
        &["APPROVAL_PENDING", "APPROVED", "PENDING"],
        Book((SubscriptionStatus::Incomplete, Stage::Early)),
    ),
    // Its cycles tell whether it is in a trial, or past due.
    (&["ACTIVE"], Book((SubscriptionStatus::Active, Stage::Live))),
    (&["SUSPENDED"], Book((SubscriptionStatus::Paused, Stage::Live))),
    // That nothing follows these two is not verified.
    (&["CANCELLED"], Book((SubscriptionStatus::Canceled, Stage::Live))),
    (&["EXPIRED"], Book((SubscriptionStatus::Expired, Stage::Live))),
]);

/// Where an authorisation, capture or sale stands.
#[derive(Clone, Copy, PartialEq)]
pub enum PaymentStatus {
    Pending,
    Declined,
    Authorized,
    Voided,
    Completed,
    /// Completed, and changed since by money that went back. That money has objects of its own.
    CompletedEarlier,
}

/// v1 writes the statuses of authorisations, captures and refunds in lower case.
pub const AUTHORIZATION_STATUSES: Catalog<PaymentStatus> = Catalog(&[
    (&["PENDING"], Book(PaymentStatus::Pending)),
    (
        &["DENIED", "DECLINED", "FAILED"],
        Book(PaymentStatus::Declined),
    ),
    (
        &["CREATED", "AUTHORIZED", "CAPTURED", "PARTIALLY_CAPTURED"],
        Book(PaymentStatus::Authorized),
    ),
    (&["VOIDED", "EXPIRED"], Book(PaymentStatus::Voided)),
]);

pub const CAPTURE_STATUSES: Catalog<PaymentStatus> = Catalog(&[
    (&["PENDING"], Book(PaymentStatus::Pending)),
    (
        &["DENIED", "DECLINED", "FAILED"],
        Book(PaymentStatus::Declined),
    ),
    (&["COMPLETED"], Book(PaymentStatus::Completed)),
    (
        &["PARTIALLY_REFUNDED", "REFUNDED", "REVERSED"],
        Book(PaymentStatus::CompletedEarlier),
    ),
]);

#[derive(Clone, Copy, PartialEq)]
pub enum RefundStatus {
    Stands,
    Failed,
}

pub const REFUND_STATUSES: Catalog<RefundStatus> = Catalog(&[
    // As at Stripe, a pending refund has left the balance.
    (&["PENDING", "COMPLETED"], Book(RefundStatus::Stands)),
    (&["FAILED", "CANCELLED"], Book(RefundStatus::Failed)),
]);

/// Only the end of a dispute says that money should have moved. Its movements are read in any
/// status.
pub const DISPUTE_STATUSES: Catalog<()> = Catalog(&[
    (&["RESOLVED"], Book(())),
    (
        &[
            "OPEN",
            "WAITING_FOR_BUYER_RESPONSE",
            "WAITING_FOR_SELLER_RESPONSE",
            "UNDER_REVIEW",
            "OTHER",
        ],
        Ignore("nothing is decided yet"),
    ),
]);

/// Whether the seller gets back what a dispute took.
#[derive(Clone, Copy, PartialEq)]
pub enum MoneyBack {
    Due,
    /// The outcome does not say who bears the loss.
    Possible,
}

/// An unknown outcome is read as [`MoneyBack::Possible`].
pub const DISPUTE_OUTCOMES: Catalog<MoneyBack> = Catalog(&[
    (
        &["RESOLVED_SELLER_FAVOUR", "CANCELED_BY_BUYER"],
        Book(MoneyBack::Due),
    ),
    (
        &["RESOLVED_WITH_PAYOUT", "DENIED", "ACCEPTED", "NONE"],
        Book(MoneyBack::Possible),
    ),
    (
        &["RESOLVED_BUYER_FAVOUR"],
        Ignore("its money leaves as a reversal, a refund or a chargeback row"),
    ),
]);

pub const MOVEMENT_PARTIES: Catalog<()> = Catalog(&[
    (&["SELLER"], Book(())),
    (
        &["BUYER", "PAYMENT_PROCESSOR"],
        Ignore("not the merchant's balance"),
    ),
]);

pub const MOVEMENT_REASONS: Catalog<()> = Catalog(&[
    (&["DISPUTE_SETTLEMENT"], Book(())),
    (
        &[
            "DISPUTE_SETTLEMENT_FEE",
            "DISPUTE_FEE",
            "CHARGEBACK_FEE",
            "REVERSED_TRANSACTION_FEE",
        ],
        Ignore("a fee, and the ledger holds gross amounts"),
    ),
]);

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Debit,
    Credit,
}

pub const MOVEMENT_TYPES: Catalog<Direction> = Catalog(&[
    (&["DEBIT"], Book(Direction::Debit)),
    (&["CREDIT"], Book(Direction::Credit)),
]);

/// What a row of the transaction search is.
#[derive(Clone, Copy, PartialEq)]
pub enum RowKind {
    Sale,
    Refund,
    Reversal,
    Chargeback,
    ChargebackReturned,
}

/// The two digits after the `T` are a code's group. Where a whole group is of one nature, a new
/// code in it is handled like the rest. A code that is not here opens a mismatch.
pub const ROW_CODES: Catalog<RowKind> = Catalog(&[
    (&["T0008"], Ignore("postage")),
    (&["T0014"], Ignore("a rebate, which is no sale")),
    (&["T0016"], Mismatch("a third party has recouped money")),
    (
        &["T0017"],
        Ignore("a transfer between the merchant's own stores"),
    ),
    (
        &[
            "T0000", "T0001", "T0002", "T0003", "T0004", "T0005", "T0006", "T0007", "T0009",
            "T0010", "T0011", "T0012", "T0013", "T0015", "T0018", "T0019", "T0021", "T00*",
        ],
        Book(RowKind::Sale),
    ),
    (
        &["T01*", "T1108", "T1109"],
        Ignore("a fee or its return, and the ledger holds gross amounts"),
    ),
    (
        &["T02*"],
        Ignore("a conversion between the account's currencies"),
    ),
    (
        &["T03*", "T07*", "T1104"],
        Ignore("the merchant funds the account, or that is undone"),
    ),
    (
        &["T04*", "T06*", "T17*", "T1101"],
        Ignore("a withdrawal, or its return"),
    ),
    (
        &["T05*", "T10*", "T1102", "T1119"],
        Ignore("the merchant's own spending, or its return"),
    ),
    (
        &["T0805"],
        Mismatch("a protection payout, which may return the money of a dispute"),
    ),
    (
        &["T08*", "T09*", "T14*", "T1103", "T1117", "T1204"],
        Ignore("a bonus, incentive or dividend"),
    ),
    (&["T1106"], Book(RowKind::Reversal)),
    (&["T1107"], Book(RowKind::Refund)),
    (
        &["T1110", "T1111"],
        Ignore("a dispute's hold or its release; a loss has a row of its own"),
    ),
    (&["T1114", "T1115"], Ignore("a payout comes back")),
    (
        &["T1113"],
        Mismatch("a credit to a customer that refunds no payment"),
    ),
    (
        &["T1100", "T1112", "T1116", "T1118"],
        Mismatch("a reversal that may undo a sale"),
    ),
    (&["T1201", "T1207"], Book(RowKind::Chargeback)),
    (
        &["T1202", "T1205", "T1208"],
        Book(RowKind::ChargebackReturned),
    ),
    (
        &["T1200", "T1203", "T1900"],
        Mismatch("an adjustment of the account"),
    ),
    (&["T13*"], Ignore("an authorisation, which moves no money")),
    (
        &["T15*", "T21*", "T1105"],
        Ignore("a hold or reserve, or its release"),
    ),
    (
        &["T16*", "T18*", "T97*"],
        Ignore("credit or financing, or its repayment"),
    ),
    (
        &["T20*", "T22*", "T50*"],
        Ignore("a transfer between balances, or a delayed disbursement"),
    ),
    (&["T23*"], Ignore("tax withheld from the balance")),
    (&["T9800"], Ignore("shown only for information")),
    (
        &["T3000", "T9900"],
        Mismatch("a transaction that PayPal does not classify"),
    ),
]);

#[derive(Clone, Copy, PartialEq)]
pub enum RowStatus {
    Pending,
    Denied,
    Succeeded,
    /// It succeeded, and all of its money has gone back since.
    Undone,
}

pub const ROW_STATUSES: Catalog<RowStatus> = Catalog(&[
    (&["P"], Book(RowStatus::Pending)),
    (&["D"], Book(RowStatus::Denied)),
    (&["S"], Book(RowStatus::Succeeded)),
    (&["V"], Book(RowStatus::Undone)),
]);
