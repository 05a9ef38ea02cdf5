//! The causes of a refusal, as logs, metrics and `refusals list` name them.

use strum::{Display, IntoStaticStr, VariantArray};

/// Why a request was not accepted.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum RefusalCause {
    NoHeader,
    Malformed,
    NoMatch,
    OtherEndpointsKey,
    BasicAuth,
    ReusedSignature,
    ExpiredKey,
    Stale,
    Ahead,
    AddressNotAllowed,
    UntrustedProxy,
    NoForwardedAddress,
    TooLarge,
    TooSlow,
    Compressed,
    Declined,
    UnknownEndpoint,
    Unavailable,
}
