//! The registry of stand-ins, one for each payment provider.
//!
//! To add one, implement [`StandIn`] in a file or folder of its own, and list it in this file: as
//! a module, as a [`Dialect`], in [`Dialect::ALL`] and in `stand_in`. `send`, the read API and the
//! tests of every provider then pick it up. `razorpay` is a model of medium size.

pub(super) mod common;
mod dialect;
mod interface;
mod settling;
#[cfg(test)]
mod tests;

mod adyen;
mod paddle;
mod paypal;
mod portone;
mod razorpay;
mod square;
pub mod stripe;
mod toss;

use serde::{Deserialize, Serialize};

pub use adyen::LargeReport as LargeAdyenReport;
use interface::StandIn;
use stripe::ApiVersion;

/// Names a stand-in, with the account settings that change what it sends.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dialect {
    Stripe(ApiVersion),
    Toss,
    PortOne,
    Adyen { automatic_capture: bool },
    PayPal,
    Square,
    Razorpay,
    Paddle,
}

impl Dialect {
    /// Stripe comes first.
    pub const ALL: [Self; 9] = [
        Self::Stripe(ApiVersion::Basil),
        Self::Toss,
        Self::PortOne,
        Self::Adyen {
            automatic_capture: true,
        },
        Self::Adyen {
            automatic_capture: false,
        },
        Self::PayPal,
        Self::Square,
        Self::Razorpay,
        Self::Paddle,
    ];

    /// Those that keep subscriptions, with Stripe in both of its shapes.
    pub const WITH_BILLING: [Self; 6] = [
        Self::Stripe(ApiVersion::Basil),
        Self::Stripe(ApiVersion::Acacia),
        Self::PayPal,
        Self::Square,
        Self::Razorpay,
        Self::Paddle,
    ];

    pub(super) fn stand_in(self) -> Box<dyn StandIn> {
        match self {
            Self::Stripe(version) => Box::new(stripe::Stripe { version }),
            Self::Toss => Box::new(toss::Toss),
            Self::PortOne => Box::new(portone::PortOne),
            Self::Adyen { automatic_capture } => Box::new(adyen::Adyen { automatic_capture }),
            Self::PayPal => Box::new(paypal::PayPal),
            Self::Square => Box::new(square::Square),
            Self::Razorpay => Box::new(razorpay::Razorpay),
            Self::Paddle => Box::new(paddle::Paddle),
        }
    }
}
