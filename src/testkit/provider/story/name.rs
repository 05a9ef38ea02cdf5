//! The names of the stories, which `send --story` takes.

// A name's position is part of its stories' IDs, so a new name goes at the end.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize, serde::Deserialize,
)]
pub enum StoryName {
    /// A card payment succeeds
    Paid,
    /// A card is declined
    Declined,
    /// A card is declined, and a second attempt succeeds
    DeclinedThenPaid,
    /// The amount is put on hold, and not captured
    Authorized,
    /// A hold is released
    Canceled,
    /// 70% of a hold is captured, and the rest released
    PartialCapture,
    /// A hold is captured in three parts
    Multicapture,
    /// A bank debit is pending, then succeeds
    BankDebit,
    /// A payment is refunded in full
    Refunded,
    /// 20% of a payment is refunded, then another 30%
    PartialRefunds,
    /// A refund is made, then fails
    FailedRefund,
    /// A dispute takes the money, which is then returned
    DisputeWon,
    /// A dispute takes the money for good
    DisputeLost,
    /// A shop's usual mix of the above
    Mixed,
    /// Arbitrary valid stories, in several currencies and sub-accounts
    Random,
    /// A card payment succeeds, and none of its webhooks arrives
    LostWebhook,
    /// A payment succeeds, and the bank takes it back
    FailedCapture,
    /// A tenth of a sale from 90 days ago is refunded, and only the refund's webhooks are sent
    OldSaleRefunded,
    /// A bank payment completes five days after it began
    SlowPayment,
    /// A capture fails, and is made again under the same ID
    Recaptured,
    /// A refund fails, and is made again under the same ID
    RefundRetried,
    /// A refund is held back or in progress before it goes through
    SlowRefund,
    /// A gift card or house account pays and is refunded, which moves no money
    StoredValue,
    /// A hold is lowered to 70%, and captured
    AdjustedHold,
    /// A payment that would capture by itself is canceled in time
    CanceledBeforeCapture,
    /// An order waits to be paid in cash on delivery
    CashOnDelivery,
    /// A dispute is won, and its money returns at another exchange rate
    ConvertedDispute,
    /// The provider itself pays for a dispute, and returns the seller's money
    DisputePaidOut,
    /// A method that has no separate capture pays, such as iDEAL
    InstantMethod,
    /// An offer is closed as unpaid, and is paid after all
    ClosedOffer,
    /// A platform's sale also shows in the account that it is transferred to
    DestinationCharge,
    /// A payment's events come through its account's organisation
    OrganizationEvents,
    /// A payment is told of only by its link, invoice or QR code
    PaymentLink,
    /// Part of a payment is a discount, which may be wallet points or a promotion
    WalletPoints,
    /// The provider's simulator makes a payment up, which only a test endpoint books
    Simulated,
    /// A payment is made wholly in a wallet's points
    PaidInPoints,
    /// A chargeback is told as a cancellation
    CanceledByChargeback,
    /// An invoice is lowered by a credit, and the rest is paid
    CreditedInvoice,
}
