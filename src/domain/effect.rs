//! What an event did. It is stored in the column `outcome`.

use strum::{EnumString, IntoStaticStr};

/// What an event did, or why it did nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Effect {
    /// It moved money.
    Booked,
    /// It changed the payment and moved no money.
    Updated,
    /// Other events had already told as much.
    NoChange,
    /// It is not about a payment.
    NoPayment,
    /// It may move money that belongs to no payment, and has opened a mismatch.
    Unbooked,
    /// It is of the other mode, and needs no operator: it is a test, or that mode has it too.
    WrongMode,
    /// It is a refund or dispute that came before its capture.
    AwaitsCapture,
    /// It does not tell enough, and the provider is being asked.
    AwaitsLookup,
    /// The provider was asked, and its answer is another event.
    LookedUp,
    /// It came early, and took effect once its payment was captured or canceled.
    AppliedLate,
    /// It is held, since an earlier event of its payment is a dead letter.
    BehindDeadLetter,
    /// It gave an order its terms.
    Registered,
}
