//! Stripe's read API: its keys and limits, and which requests serve which purpose.

mod billing;
pub(super) mod client;
mod finding;
mod listing;
mod lookup;

use futures_util::FutureExt;

use super::{Stripe, thin};
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::providers::api::{
    Answers, ApiDefaults, ApiFuture, ApiSession, BillingApi, IdShape, KeyPrefixes, ListPage,
    ListQuery, LookupTarget, ReadApi, ReferenceQuery,
};
use crate::providers::json::Object;

const REQUESTS_PER_SECOND: u32 = 20;
/// Stripe allows this many reads for each payment of the last 30 days.
const READS_PER_PAYMENT: i64 = 500;
/// Any account is allowed this many reads in 30 days.
const LEAST_MONTHLY_READS: i64 = 10_000;
/// These follow a key's `sk_` or `rk_`.
const KEY_PREFIXES: KeyPrefixes = KeyPrefixes {
    live: "live_",
    test: "test_",
};

impl ReadApi for Stripe {
    fn defaults(&self, _: Mode) -> ApiDefaults {
        ApiDefaults::new("https://api.stripe.com", REQUESTS_PER_SECOND)
    }

    fn check_key(&self, key: &str, mode: Mode) -> Result<(), &'static str> {
        let Some(after_kind) = key.strip_prefix("sk_").or(key.strip_prefix("rk_")) else {
            return Err("is not a Stripe API key. Use a restricted key (rk_…) with read access");
        };
        KEY_PREFIXES.check(after_kind, mode)
    }

    fn monthly_reads(&self, payments: i64) -> i64 {
        (READS_PER_PAYMENT * payments).max(LEAST_MONTHLY_READS)
    }

    fn reads_connected_accounts(&self) -> bool {
        true
    }

    fn billing(&self) -> Option<&'static dyn BillingApi> {
        Some(&billing::StripeBilling)
    }

    fn error_code(&self, error: &Object) -> Result<String, Failure> {
        let code = error.at("/error/code", |code| code.id());
        code.or_else(|_| error.at("/error/type", |kind| kind.id()))
    }

    fn look_up<'a>(
        &self,
        session: &'a ApiSession,
        target: &'a LookupTarget,
    ) -> ApiFuture<'a, Answers> {
        lookup::look_up(session, target).boxed()
    }

    fn id_shape(&self, id: &str, mode: Mode) -> IdShape {
        finding::id_shape(id, mode)
    }

    fn targets_of<'a>(&self, _: &'a ApiSession, id: &'a str) -> ApiFuture<'a, Vec<LookupTarget>> {
        std::future::ready(Ok(vec![finding::target_of(id)])).boxed()
    }

    fn check_search(&self, reference_from: Option<&str>) -> Result<(), &'static str> {
        match finding::metadata_key(reference_from) {
            Some(_) => Ok(()),
            None => Err("Stripe searches only metadata, and `reference_from` names no key of it"),
        }
    }

    fn search<'a>(
        &self,
        session: &'a ApiSession,
        query: &'a ReferenceQuery,
    ) -> ApiFuture<'a, Vec<LookupTarget>> {
        finding::search(session, query).boxed()
    }

    fn is_behind(&self, notice: &[u8], answers: &Answers) -> Option<bool> {
        thin::are_answers_behind(notice, answers)
    }

    fn listings(&self) -> &'static [&'static str] {
        listing::LISTINGS
    }

    fn list<'a>(&self, session: &'a ApiSession, query: &'a ListQuery) -> ApiFuture<'a, ListPage> {
        listing::list(session, query).boxed()
    }
}
