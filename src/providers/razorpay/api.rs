//! Razorpay's read API: its keys and limits, and which requests serve which purpose.

mod billing;
pub(super) mod client;
mod finding;
mod listing;
mod lookup;

use chrono::TimeDelta;
use futures_util::FutureExt;

use super::Razorpay;
use super::catalog::LONGEST_UNFINISHED;
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::providers::api::{
    Answers, ApiDefaults, ApiFuture, ApiSession, BillingApi, IdShape, KeyPrefixes, ListPage,
    ListQuery, LookupTarget, ReadApi, ReferenceQuery,
};
use crate::providers::json::Object;

const REQUESTS_PER_SECOND: u32 = 10;
const KEY_PREFIXES: KeyPrefixes = KeyPrefixes {
    live: "rzp_live_",
    test: "rzp_test_",
};

impl ReadApi for Razorpay {
    fn defaults(&self, _: Mode) -> ApiDefaults {
        ApiDefaults::new("https://api.razorpay.com", REQUESTS_PER_SECOND)
    }

    fn check_key(&self, key: &str, mode: Mode) -> Result<(), &'static str> {
        if !key.starts_with("rzp_") || !key.contains(':') {
            return Err("needs the key's ID and its secret, as rzp_live_…:SECRET");
        }
        KEY_PREFIXES.check(key, mode)
    }

    fn billing(&self) -> Option<&'static dyn BillingApi> {
        Some(&billing::RazorpayBilling)
    }

    fn error_code(&self, error: &Object) -> Result<String, Failure> {
        error.at("/error/code", |code| code.id())
    }

    fn look_up<'a>(
        &self,
        session: &'a ApiSession,
        target: &'a LookupTarget,
    ) -> ApiFuture<'a, Answers> {
        lookup::look_up(session, &target.id).boxed()
    }

    fn look_up_unfinished<'a>(
        &self,
        session: &'a ApiSession,
        target: &'a LookupTarget,
    ) -> ApiFuture<'a, Answers> {
        lookup::look_up_unfinished(session, &target.id).boxed()
    }

    fn id_shape(&self, id: &str, _: Mode) -> IdShape {
        finding::id_shape(id)
    }

    fn targets_of<'a>(
        &self,
        session: &'a ApiSession,
        id: &'a str,
    ) -> ApiFuture<'a, Vec<LookupTarget>> {
        finding::targets_of(session, id).boxed()
    }

    fn check_search(&self, _: Option<&str>) -> Result<(), &'static str> {
        Ok(())
    }

    fn search<'a>(
        &self,
        session: &'a ApiSession,
        query: &'a ReferenceQuery,
    ) -> ApiFuture<'a, Vec<LookupTarget>> {
        finding::search(session, query.reference).boxed()
    }

    fn is_behind(&self, notice: &[u8], answers: &Answers) -> Option<bool> {
        lookup::lacks_refund_failure(notice, answers).ok()
    }

    fn movements_not_in_lookup(&self) -> &'static [Movement] {
        &[Movement::Dispute]
    }

    fn revisit_for(&self) -> TimeDelta {
        LONGEST_UNFINISHED
    }

    fn listings(&self) -> &'static [&'static str] {
        listing::LISTINGS
    }

    fn list<'a>(&self, session: &'a ApiSession, query: &'a ListQuery) -> ApiFuture<'a, ListPage> {
        listing::list(session, query).boxed()
    }
}
