//! What a provider can do that can be asked about its payments.

use std::time::Duration;

use chrono::TimeDelta;
use futures_util::FutureExt;

use super::answers::Answers;
use super::billing_api::BillingApi;
use super::finding::{IdShape, ReferenceQuery};
use super::listing::{ListPage, ListQuery};
use super::session::{ApiFuture, ApiSession};
use super::target::LookupTarget;
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::providers::json::Object;

const USUAL_TIMEOUT: Duration = Duration::from_secs(20);

/// The routes of a provider's API, and how to read what they give.
pub trait ReadApi: Sync {
    // Setting up.

    fn defaults(&self, mode: Mode) -> ApiDefaults;

    /// Says what is wrong with text that cannot be an API key for this mode.
    fn check_key(&self, key: &str, mode: Mode) -> Result<(), &'static str>;

    /// How many reads the provider allows in 30 days to an account with this many payments in them.
    fn monthly_reads(&self, _payments: i64) -> i64 {
        i64::MAX
    }

    /// Whether one key reads several stores, so that [`ApiSession::stores`] must say which of them
    /// are the account's.
    fn has_stores(&self) -> bool {
        false
    }

    /// Whether a request can name the [`ApiSession::sub_account`] that it is about.
    fn reads_connected_accounts(&self) -> bool {
        false
    }

    /// The sub-account that the key belongs to, if the key reads that one and nothing else.
    fn key_holder<'a>(&self, _session: &'a ApiSession) -> ApiFuture<'a, Option<String>> {
        std::future::ready(Ok(None)).boxed()
    }

    /// `None` for a provider that has no subscriptions or invoices.
    fn billing(&self) -> Option<&'static dyn BillingApi> {
        None
    }

    // Errors.

    /// The provider's own code for an error. Its message is not used, since it can quote the key.
    fn error_code(&self, error: &Object) -> Result<String, Failure>;

    /// Whether an error with this code is temporary, whatever its HTTP status says.
    fn asks_to_try_again(&self, _error_code: &str) -> bool {
        false
    }

    /// Whether a 404 can mean that the API has yet to learn of what a webhook has just named.
    fn may_lack_new_objects(&self) -> bool {
        false
    }

    // Look-ups.

    /// Everything about the target's payment, paged to the end.
    fn look_up<'a>(
        &self,
        session: &'a ApiSession,
        target: &'a LookupTarget,
    ) -> ApiFuture<'a, Answers>;

    /// A look-up of a payment that we hold as unfinished. What it finds has happened lately, even
    /// where the provider gives it no date.
    fn look_up_unfinished<'a>(
        &self,
        session: &'a ApiSession,
        target: &'a LookupTarget,
    ) -> ApiFuture<'a, Answers> {
        self.look_up(session, target)
    }

    /// The kind of target that has no route of its own, and that its payment has as an alias. Such
    /// a target is looked up as that payment. [`Self::look_up`] gets it only while no payment has
    /// shown it.
    fn alias_kind(&self) -> Option<&'static str> {
        None
    }

    /// Whether the target is of the [`Self::alias_kind`].
    fn is_alias(&self, target: &LookupTarget) -> bool {
        self.alias_kind()
            .is_some_and(|kind| target.kind.as_deref() == Some(kind))
    }

    /// Whether the target's ID is a payment's own.
    fn is_payment(&self, target: &LookupTarget) -> bool {
        target.kind.is_none()
    }

    // Finding what somebody asks for.

    /// Whether the ID can be one that [`Self::targets_of`] takes. No read is spent on any other.
    fn id_shape(&self, id: &str, mode: Mode) -> IdShape;

    /// What to look up for an ID that we do not know. It can be a payment's, or that of an object
    /// which leads to payments, such as the provider's own order.
    fn targets_of<'a>(
        &self,
        _session: &'a ApiSession,
        id: &'a str,
    ) -> ApiFuture<'a, Vec<LookupTarget>> {
        std::future::ready(Ok(vec![LookupTarget::payment(id)])).boxed()
    }

    /// Says why [`Self::search`] is of no use to an endpoint with this `reference_from`.
    fn check_search(&self, _reference_from: Option<&str>) -> Result<(), &'static str> {
        Err("this provider has no search by an order's reference")
    }

    /// What to look up for the merchant's own order reference.
    fn search<'a>(
        &self,
        _session: &'a ApiSession,
        _query: &'a ReferenceQuery,
    ) -> ApiFuture<'a, Vec<LookupTarget>> {
        std::future::ready(Ok(Vec::new())).boxed()
    }

    // Comparing an answer with a webhook.

    /// Whether a look-up's answer does not yet show what this signed notice tells of. `None` where
    /// the two cannot be compared.
    fn is_behind(&self, _notice: &[u8], _answers: &Answers) -> Option<bool> {
        None
    }

    /// The look-up that brings the provider's own copy of an event. It is for an event that books
    /// nothing but tells of money, where the signature is too weak to forward it on.
    fn copy_to_ask_for(&self, _event_id: &str, _event_type: &str) -> Option<LookupTarget> {
        None
    }

    /// Whether the answer to [`Self::copy_to_ask_for`] is the event with this body.
    fn matches_copy(&self, _body: &[u8], _answers: &Answers) -> bool {
        false
    }

    // Reconciliation.

    /// The lists that a reconciliation reads, in order.
    fn listings(&self) -> &'static [&'static str];

    /// One page of one of the [`Self::listings`].
    fn list<'a>(&self, session: &'a ApiSession, query: &'a ListQuery) -> ApiFuture<'a, ListPage>;

    /// The movements that the API cannot list by payment. Its listings give them as
    /// [`ListPage::parts`].
    fn movements_not_in_lookup(&self) -> &'static [Movement] {
        &[]
    }

    /// For how long an unfinished payment can still move money that no listing would show. Until
    /// then each reconciliation looks it up again.
    fn revisit_for(&self) -> TimeDelta {
        TimeDelta::zero()
    }

    /// How far the lists can be behind, and with them the time that is known to be reconciled.
    fn longest_list_lag(&self) -> TimeDelta {
        TimeDelta::zero()
    }
}

/// How the API is called unless the configuration says otherwise.
pub struct ApiDefaults {
    pub base_url: &'static str,
    /// Requests a second.
    pub rate: u32,
    pub timeout: Duration,
}

impl ApiDefaults {
    pub fn new(base_url: &'static str, rate: u32) -> Self {
        Self {
            base_url,
            rate,
            timeout: USUAL_TIMEOUT,
        }
    }
}

/// How a provider's API keys begin, where that names their mode.
pub struct KeyPrefixes {
    pub live: &'static str,
    pub test: &'static str,
}

impl KeyPrefixes {
    /// Refuses a key that says it is for the other mode.
    pub fn check(&self, key: &str, mode: Mode) -> Result<(), &'static str> {
        match mode {
            Mode::Live if key.starts_with(self.test) => Err(
                "is a test key, but the endpoint is live. Use a live key, or set mode = \"test\"",
            ),
            Mode::Test if key.starts_with(self.live) => {
                Err("is a live key, but the endpoint has mode = \"test\". Use a test key")
            }
            _ => Ok(()),
        }
    }
}
