//! Square's read API: its keys and limits, and which requests serve which purpose.

mod billing;
pub(super) mod client;
mod finding;
mod listing;
mod lookup;

use futures_util::FutureExt;

use super::Square;
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::providers::api::{
    Answers, ApiDefaults, ApiFuture, ApiSession, BillingApi, IdShape, ListPage, ListQuery,
    LookupTarget, ReadApi,
};
use crate::providers::json::Object;

const REQUESTS_PER_SECOND: u32 = 10;

impl ReadApi for Square {
    fn defaults(&self, mode: Mode) -> ApiDefaults {
        let base_url = match mode {
            Mode::Live => "https://connect.squareup.com",
            Mode::Test => "https://connect.squareupsandbox.com",
        };
        ApiDefaults::new(base_url, REQUESTS_PER_SECOND)
    }

    fn check_key(&self, key: &str, _: Mode) -> Result<(), &'static str> {
        if key.contains("sq0id") || key.contains("sq0cs") {
            return Err("is an application ID or secret. Use an access token");
        }
        Ok(())
    }

    fn billing(&self) -> Option<&'static dyn BillingApi> {
        Some(&billing::SquareBilling)
    }

    fn error_code(&self, error: &Object) -> Result<String, Failure> {
        error.get("errors").only_object()?.get("code").id()
    }

    fn key_holder<'a>(&self, session: &'a ApiSession) -> ApiFuture<'a, Option<String>> {
        lookup::seller_of_token(session).boxed()
    }

    fn look_up<'a>(
        &self,
        session: &'a ApiSession,
        target: &'a LookupTarget,
    ) -> ApiFuture<'a, Answers> {
        lookup::look_up(session, &target.id).boxed()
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

    fn movements_not_in_lookup(&self) -> &'static [Movement] {
        &[Movement::Dispute]
    }

    fn listings(&self) -> &'static [&'static str] {
        listing::LISTINGS
    }

    fn list<'a>(&self, session: &'a ApiSession, query: &'a ListQuery) -> ApiFuture<'a, ListPage> {
        listing::list(session, query).boxed()
    }
}
