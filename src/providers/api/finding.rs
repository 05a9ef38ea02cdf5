//! What a provider can tell from an ID or an order's reference that somebody has typed.

use crate::domain::failure::{Failure, Reason};

/// Whether an ID can be a provider's, as far as its spelling tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IdShape {
    /// It has one of the provider's own prefixes.
    Own,
    /// The provider's IDs have no mark, and this may be one.
    Possible,
    Foreign,
}

impl IdShape {
    pub(in crate::providers) fn own_if(has_prefix: bool) -> Self {
        if has_prefix { Self::Own } else { Self::Foreign }
    }

    pub(in crate::providers) fn possible_if(fits: bool) -> Self {
        if fits { Self::Possible } else { Self::Foreign }
    }
}

/// A search for the payments of one order.
pub struct ReferenceQuery<'a> {
    pub reference: &'a str,
    /// The endpoint's path to the reference.
    pub reference_from: Option<&'a str>,
}

/// The API has answered, and has no payment to show. `cause` is for whoever asked.
pub fn no_payment(cause: &str) -> Failure {
    Failure::Permanent(Reason::NotFound, cause.to_owned())
}
