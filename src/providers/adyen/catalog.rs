//! Adyen's event codes, payment methods and platform types, and what is done with each.

use super::change::PaymentChange;
use crate::providers::catalog::Catalog;
use crate::providers::catalog::Handling::{Book, Ignore, Mismatch};

/// The `eventCode` of a standard webhook's item, as it reads with `success` true.
pub const EVENT_CODES: Catalog<PaymentChange> = Catalog(&[
    (&["AUTHORISATION"], Book(PaymentChange::Authorised)),
    (&["AUTHORISATION_ADJUSTMENT"], Book(PaymentChange::Adjusted)),
    (
        &["CANCELLATION", "TECHNICAL_CANCEL"],
        Book(PaymentChange::Cancelled),
    ),
    (&["EXPIRE"], Book(PaymentChange::Expired)),
    (&["OFFER_CLOSED"], Book(PaymentChange::OfferClosed)),
    (
        &["CANCEL_OR_REFUND"],
        Book(PaymentChange::CancelledOrRefunded),
    ),
    (&["CAPTURE"], Book(PaymentChange::Captured)),
    (&["CAPTURE_FAILED"], Book(PaymentChange::CaptureFailed)),
    (
        &["REFUND", "REFUND_WITH_DATA"],
        Book(PaymentChange::Refunded),
    ),
    (
        &["REFUND_FAILED", "REFUNDED_REVERSED"],
        Book(PaymentChange::RefundFailed),
    ),
    (&["CHARGEBACK"], Book(PaymentChange::ChargedBack)),
    (
        &["CHARGEBACK_REVERSED"],
        Book(PaymentChange::ChargebackReversed),
    ),
    (
        &["SECOND_CHARGEBACK"],
        Book(PaymentChange::ChargedBackAgain),
    ),
    (
        &["SETTLED_REVERSED"],
        Mismatch("Adyen took back a settled sale whose money never reached it"),
    ),
    (
        &["VOID_PENDING_REFUND"],
        Mismatch("a refund at a terminal was called off"),
    ),
    (
        &["HANDLED_EXTERNALLY"],
        Mismatch("the payment was completed outside Adyen"),
    ),
    (
        &["SCHEME_ARBITRATION_WON", "SCHEME_ARBITRATION_LOST"],
        Mismatch(
            "the card scheme has ruled on a dispute, and it is not known which event moves its \
             money",
        ),
    ),
    (
        &[
            "NOTIFICATION_OF_FRAUD",
            "NOTIFICATION_OF_CHARGEBACK",
            "REQUEST_FOR_INFORMATION",
            "INFORMATION_SUPPLIED",
            "DISPUTE_DEFENSE_PERIOD_ENDED",
            "ISSUER_COMMENTS",
            "ISSUER_RESPONSE_TIMEFRAME_EXPIRED",
            "PREARBITRATION_OPEN",
            "PREARBITRATION_ACCEPTED",
            "PREARBITRATION_DECLINED",
            "PREARBITRATION_ISSUER_WITHDRAWN",
            "PREARBITRATION_WON",
            "PREARBITRATION_LOST",
            "SCHEME_ARBITRATION",
        ],
        Ignore("a stage of a dispute, whose money moves with the three chargeback events"),
    ),
    (
        &["POSTPONED_REFUND"],
        Ignore("the refund waits for the capture, and then sends REFUND"),
    ),
    (
        &["REFUND_NOT_CLEARED"],
        Ignore("the shopper has the refund, which stays booked"),
    ),
    (
        &["ORDER_OPENED", "ORDER_CLOSED"],
        Ignore("an order only groups payments, which have their own events"),
    ),
    (
        &[
            "AUTORESCUE",
            "AUTORESCUE_NEXT_ATTEMPT",
            "CANCEL_AUTORESCUE",
            "PROCESS_RETRY",
        ],
        Ignore("each new attempt at a refused payment sends its own AUTHORISATION"),
    ),
    (
        &["MANUAL_REVIEW_ACCEPT", "MANUAL_REVIEW_REJECT"],
        Ignore("the capture, cancellation or refund that follows a review has its own event"),
    ),
    (
        &[
            "PENDING",
            "AUTHENTICATION",
            "AUTHORISE_REFERRAL",
            "FRAUD_ONLY",
        ],
        Ignore("a step before the authorisation, which has its own event"),
    ),
    (
        &["DONATION"],
        Ignore("the money goes to the charity's account"),
    ),
    (
        &[
            "PAYOUT_THIRDPARTY",
            "PAYOUT_DECLINE",
            "PAYOUT_EXPIRE",
            "PAIDOUT_REVERSED",
            "FUND_TRANSFER",
        ],
        Ignore("a payout or transfer from the merchant's balance, which belongs to no payment"),
    ),
    (
        &[
            "RECURRING_CONTRACT",
            "DEACTIVATE_RECURRING",
            "DISABLE_RECURRING",
            "ACH_NOTIFICATION_OF_CHANGE",
            "DIRECT_DEBIT_NOTICE_OF_CHANGE_NOTIFICATION",
        ],
        Ignore("stored payment details have changed"),
    ),
    (&[REPORT_AVAILABLE], Ignore("a report can be downloaded")),
]);

/// The event code that says that a report can be downloaded.
pub const REPORT_AVAILABLE: &str = "REPORT_AVAILABLE";

/// When a payment method's money is taken.
#[derive(Clone, Copy, PartialEq)]
pub enum MethodCapture {
    /// The authorisation takes it, whatever the account's setting is. No `CAPTURE` follows.
    Immediate,
    /// A capture takes it, which is automatic or manual as the account's setting says.
    Separate,
    /// A capture takes it, but nothing tells whether it was the merchant's money already.
    GiftCard,
}

/// An item's `paymentMethod`, in lower case.
pub const PAYMENT_METHODS: Catalog<MethodCapture> = Catalog(&[
    (
        &[
            "bcmc*",
            "banktransfer*",
            "boleto*",
            "dotpay",
            "onlinebanking_in",
            "paybybank_*",
            "pix",
            "upi*",
            "wallet_in",
        ],
        Mismatch("Adyen's own libraries disagree on whether it has a separate capture"),
    ),
    // Bank payments.
    (
        &[
            "ideal",
            "directebanking",
            "giropay",
            "eps",
            "ebanking_fi",
            "entercash",
            "onlinebanking_cz",
            "onlinebanking_pl",
            "onlinebanking_sk",
            "molpay_*",
            "paybybank",
            "paynow*",
            "payto",
            "trustly",
            "iris",
        ],
        Book(MethodCapture::Immediate),
    ),
    // Wallets.
    (
        &[
            "alipay*",
            "atome",
            "bizum",
            "blik*",
            "dana",
            "gcash",
            "grabpay_*",
            "kakaopay",
            "kcp_*",
            "mbway",
            "momo_*",
            "swish",
            "touchngo",
            "wechatpay*",
        ],
        Book(MethodCapture::Immediate),
    ),
    // Vouchers.
    (
        &["doku_*", "econtext_*", "multibanco", "oxxo", "paysafecard"],
        Book(MethodCapture::Immediate),
    ),
    // Cards, with their variants, such as `visadebit` and `mc_applepay`.
    (
        &[
            "accel",
            "amex*",
            "carnet",
            "cartebancaire*",
            "cup*",
            "dankort",
            "diners*",
            "discover*",
            "eftpos_australia",
            "electron*",
            "elo*",
            "girocard*",
            "hiper*",
            "jcb*",
            "laser",
            "maestro*",
            "mc*",
            "nyce",
            "pulse",
            "scheme",
            "star",
            "uatp",
            "visa*",
            "vpay*",
        ],
        Book(MethodCapture::Separate),
    ),
    (
        &["givex", "svs", "valuelink"],
        Book(MethodCapture::GiftCard),
    ),
    // Wallets that can hold money.
    (
        &[
            "amazonpay",
            "applepay",
            "cashapp",
            "clicktopay",
            "googlepay",
            "mobilepay",
            "paypal*",
            "paywithgoogle",
            "twint*",
            "vipps",
        ],
        Book(MethodCapture::Separate),
    ),
    // Direct debits, invoices and instalments.
    (
        &[
            "ach",
            "affirm*",
            "afterpay*",
            "alma",
            "clearpay*",
            "directdebit_gb",
            "facilypay*",
            "klarna*",
            "oney*",
            "paybright",
            "paypo",
            "ratepay*",
            "riverty*",
            "scalapay*",
            "sepadirectdebit",
            "walley*",
            "zip*",
        ],
        Book(MethodCapture::Separate),
    ),
]);

/// The type of a webhook that is signed whole. None is booked: a shopper's payment, and all that
/// happens to it, also comes as a standard webhook.
pub const PLATFORM_TYPES: Catalog<()> = Catalog(&[
    (
        &[
            "balancePlatform.transfer.*",
            "balancePlatform.transaction.*",
            "balancePlatform.incomingTransfer.*",
            "balancePlatform.outgoingTransfer.*",
            "balancePlatform.payment.*",
            "balancePlatform.balanceAccount*",
            "balancePlatform.balancePlatformPayoutSchedule.*",
            "balancePlatform.negativeBalanceCompensationWarning.*",
        ],
        Ignore(
            "it is about a balance account, where a payment's money is split, spent or paid out",
        ),
    ),
    (
        &["balancePlatform.grants.*", "balancePlatform.capital.*"],
        Ignore("a loan is no sale"),
    ),
    (
        &[
            "balancePlatform.authentication.*",
            "balancePlatform.authorisation.*",
            "balancePlatform.cardorder.*",
            "balancePlatform.dispute.*",
            "balancePlatform.networkToken.*",
            "balancePlatform.paymentInstrument.*",
        ],
        Ignore("it is about a card or account that the platform has issued"),
    ),
    (
        &[
            "balancePlatform.accountHolder.*",
            "balancePlatform.mandate.*",
            "balancePlatform.report.*",
            "balancePlatform.score.*",
        ],
        Ignore("the platform's own records have changed"),
    ),
    (
        &[
            "merchant.*",
            "paymentMethod.*",
            "paymentMethodRequest.*",
            "terminalAssignment.*",
            "terminalBoarding.*",
            "terminalSettings.*",
        ],
        Ignore("an account's or terminal's settings have changed"),
    ),
    (
        &["recurring.token.*"],
        Ignore("stored payment details have changed"),
    ),
    (
        &[
            "ACCOUNT_*",
            "BENEFICIARY_SETUP",
            "COMPENSATE_NEGATIVE_BALANCE",
            "DIRECT_DEBIT_INITIATED",
            "PAYMENT_FAILURE",
            "REFUND_FUNDS_TRANSFER",
            REPORT_AVAILABLE,
            "SCHEDULED_REFUNDS",
            "TRANSFER_FUNDS",
        ],
        Ignore("it is about a classic platform's accounts, and the money between them"),
    ),
]);
