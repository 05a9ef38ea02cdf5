//! The traits of a provider that are plain data, and that the rest of the service acts on.

use std::time::Duration;

/// What a provider's webhooks are like, and how far they can be trusted.
#[derive(Clone, Copy)]
pub struct Profile {
    /// Its events reach the ledger. Otherwise they are only stored and forwarded.
    pub is_booked: bool,
    /// Its events can be about money, whether or not they are booked.
    pub tells_of_money: bool,
    /// Its events, its API or its signing key show whether money is live.
    pub shows_mode: bool,
    /// Only an unsigned field shows the mode, and the same signature is good at any URL.
    pub mode_can_be_altered: bool,
    /// All merchants' events are verified with one key, which thus says nothing of the account.
    pub shares_keys: bool,
    /// Every payment names its merchant, and so is booked in a sub-account, also where there is only
    /// one. Otherwise a sub-account is a connected account.
    pub always_has_sub_account: bool,
    /// An event about money may be forged, or of the other mode, until a look-up has confirmed it.
    pub needs_confirming: bool,
    /// The signature covers the time at which it was made.
    pub signs_time: bool,
    /// The signature covers the event's identity, so a captured request cannot count twice.
    pub signs_id: bool,
    /// How far the signing time may be from our clock. It follows the provider's retry contract.
    pub tolerance: Option<Duration>,
    /// A refusal would also hold back other events: those of a batch, or of a queue that it blocks.
    pub refusal_blocks_others: bool,
    /// Its secrets are chosen by people, or are documents, so they can hold blanks.
    pub secrets_may_hold_blanks: bool,
    /// The endpoint settings that it takes, of those that only some providers have.
    pub settings: &'static [&'static str],
    /// The body of a success answer, which is the same for a duplicate.
    pub acknowledgement: &'static str,
}

impl Profile {
    /// A payment provider that signs each attempt anew, with its time.
    pub(super) const USUAL: Self = Self {
        is_booked: true,
        tells_of_money: true,
        shows_mode: true,
        mode_can_be_altered: false,
        shares_keys: false,
        always_has_sub_account: false,
        needs_confirming: false,
        signs_time: true,
        signs_id: true,
        tolerance: Some(Duration::from_secs(300)),
        refusal_blocks_others: false,
        secrets_may_hold_blanks: false,
        settings: &[],
        acknowledgement: "{\"received\":true}",
    };

    /// A payment provider whose signature covers no time.
    pub(super) const UNTIMED: Self = Self {
        signs_time: false,
        tolerance: None,
        ..Self::USUAL
    };
}
