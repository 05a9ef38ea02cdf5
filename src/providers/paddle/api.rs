//! Paddle's read API: its keys and limits, and which requests serve which purpose.

mod billing;
pub(super) mod client;
mod listing;
mod lookup;

use futures_util::FutureExt;

use super::Paddle;
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::providers::api::{
    Answers, ApiDefaults, ApiFuture, ApiSession, BillingApi, IdShape, KeyPrefixes, ListPage,
    ListQuery, LookupTarget, ReadApi,
};
use crate::providers::json::Object;

/// Paddle allows 240 requests a minute from one address.
const REQUESTS_PER_SECOND: u32 = 3;
const KEY_PREFIXES: KeyPrefixes = KeyPrefixes {
    live: "pdl_live_",
    test: "pdl_sdbx_",
};

impl ReadApi for Paddle {
    fn defaults(&self, mode: Mode) -> ApiDefaults {
        let base_url = match mode {
            Mode::Live => "https://api.paddle.com",
            Mode::Test => "https://sandbox-api.paddle.com",
        };
        ApiDefaults::new(base_url, REQUESTS_PER_SECOND)
    }

    fn check_key(&self, key: &str, mode: Mode) -> Result<(), &'static str> {
        if key.starts_with("pdl_ntfset_") {
            return Err("is a destination's secret key. Use an API key");
        }
        KEY_PREFIXES.check(key, mode)
    }

    fn billing(&self) -> Option<&'static dyn BillingApi> {
        Some(&billing::PaddleBilling)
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

    fn id_shape(&self, id: &str, _: Mode) -> IdShape {
        IdShape::own_if(id.starts_with("txn_"))
    }

    fn listings(&self) -> &'static [&'static str] {
        listing::LISTINGS
    }

    fn list<'a>(&self, session: &'a ApiSession, query: &'a ListQuery) -> ApiFuture<'a, ListPage> {
        listing::list(session, query).boxed()
    }
}
