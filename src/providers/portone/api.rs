//! PortOne's read API: its keys and limits, and which requests serve which purpose.

mod client;
mod lag;
mod listing;
mod lookup;

use futures_util::FutureExt;

use super::PortOne;
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::providers::api::{
    Answers, ApiDefaults, ApiFuture, ApiSession, IdShape, ListPage, ListQuery, LookupTarget,
    ReadApi, ReferenceQuery,
};
use crate::providers::json::Object;

const REQUESTS_PER_SECOND: u32 = 20;

impl ReadApi for PortOne {
    fn defaults(&self, _: Mode) -> ApiDefaults {
        ApiDefaults::new("https://api.portone.io", REQUESTS_PER_SECOND)
    }

    fn check_key(&self, key: &str, _: Mode) -> Result<(), &'static str> {
        if key.starts_with("whsec_") {
            return Err("is the webhook secret. Use the V2 API secret");
        }
        Ok(())
    }

    fn error_code(&self, error: &Object) -> Result<String, Failure> {
        error.get("type").id()
    }

    fn may_lack_new_objects(&self) -> bool {
        true
    }

    fn has_stores(&self) -> bool {
        true
    }

    /// A target's kind tells only in which store to look.
    fn is_payment(&self, _: &LookupTarget) -> bool {
        true
    }

    fn look_up<'a>(
        &self,
        session: &'a ApiSession,
        target: &'a LookupTarget,
    ) -> ApiFuture<'a, Answers> {
        lookup::look_up(session, target).boxed()
    }

    /// The merchant chooses a payment's ID.
    fn id_shape(&self, _: &str, _: Mode) -> IdShape {
        IdShape::Possible
    }

    fn check_search(&self, _: Option<&str>) -> Result<(), &'static str> {
        Ok(())
    }

    /// A payment's ID is its reference.
    fn search<'a>(
        &self,
        _: &'a ApiSession,
        query: &'a ReferenceQuery,
    ) -> ApiFuture<'a, Vec<LookupTarget>> {
        std::future::ready(Ok(vec![LookupTarget::payment(query.reference)])).boxed()
    }

    fn is_behind(&self, notice: &[u8], answers: &Answers) -> Option<bool> {
        lag::is_behind(notice, answers).ok()
    }

    fn listings(&self) -> &'static [&'static str] {
        &["payments"]
    }

    fn list<'a>(&self, session: &'a ApiSession, query: &'a ListQuery) -> ApiFuture<'a, ListPage> {
        listing::list(session, query).boxed()
    }
}
