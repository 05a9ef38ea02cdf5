//! The API versions that the stand-in speaks: one for each change that matters to a ledger.

const DATE_LENGTH: usize = "2019-05-16".len();

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    clap::ValueEnum,
    serde::Serialize,
    serde::Deserialize,
)]
pub enum ApiVersion {
    /// Charges lack `amount_captured`; refunds and disputes lack `payment_intent`
    #[value(name = "2019-05-16")]
    V2019,
    /// PaymentIntents embed their charges, and charges their refunds
    #[value(name = "2020-08-27")]
    V2020,
    /// A new refund shows only in its charge's total
    #[value(name = "2024-04-10")]
    V2024,
    /// Every refund has events; a released hold still shows as a refund
    #[value(name = "2024-10-28.acacia")]
    Acacia,
    /// A released hold is no refund, and a payment does not name its invoice
    #[default]
    #[value(name = "2025-03-31.basil")]
    Basil,
}

impl ApiVersion {
    /// Oldest first.
    pub const ALL: [Self; 5] = [
        Self::V2019,
        Self::V2020,
        Self::V2024,
        Self::Acacia,
        Self::Basil,
    ];

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::V2019 => "2019-05-16",
            Self::V2020 => "2020-08-27",
            Self::V2024 => "2024-04-10",
            Self::Acacia => "2024-10-28.acacia",
            Self::Basil => "2025-03-31.basil",
        }
    }

    /// The version in which to answer a `Stripe-Version` header: the latest that is not newer.
    pub(super) fn for_header(header: Option<&str>) -> Self {
        let Some(asked) = header else {
            return Self::default();
        };
        let is_not_newer = |known: &Self| known.as_str()[..DATE_LENGTH] <= *asked;
        Self::ALL
            .into_iter()
            .rfind(is_not_newer)
            .unwrap_or(Self::V2019)
    }

    pub(super) fn has_amount_captured(self) -> bool {
        self >= Self::V2020
    }

    pub(super) fn names_the_intent_everywhere(self) -> bool {
        self >= Self::V2020
    }

    pub(super) fn embeds_lists(self) -> bool {
        self < Self::V2024
    }

    pub(super) fn captures_asynchronously(self) -> bool {
        self >= Self::V2024
    }

    pub(super) fn has_refund_events(self) -> bool {
        self >= Self::Acacia
    }

    pub(super) fn has_invoice_payments(self) -> bool {
        self >= Self::Basil
    }

    pub(super) fn shows_release_as_refund(self) -> bool {
        self < Self::Basil
    }
}
